/* Split matrices: products, every method, and failures on one rank. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ranks.h"

/* A whole matrix, which every rank has. */
typedef struct entries {
    int64_t rows, cols, count;
    int32_t *row, *col;
    double *value;
} entries;

static entries room_for(int64_t rows, int64_t cols, int64_t count) {
    return (entries){rows, cols, 0, test_memory(count, 4), test_memory(count, 4), test_memory(count, 8)};
}

static void put(entries *a, int64_t row, int64_t col, double value) {
    a->row[a->count] = (int32_t)row;
    a->col[a->count] = (int32_t)col;
    a->value[a->count++] = value;
}

/* Adds a spring between two unknowns, which repeats their diagonal entries. */
static void join(entries *a, int64_t i, int64_t j, double stiffness) {
    put(a, i, j, -stiffness);
    put(a, j, i, -stiffness);
    put(a, i, i, stiffness);
    put(a, j, j, stiffness);
}

typedef enum shape {
    GRID,
    CHAIN,
    STARS, /* a few hubs that touch all the rest */
    DIAGONAL,
    SCATTERED,
    SHAPES
} shape;

static entries definite(shape kind, int64_t n) {
    entries a = room_for(n, n, 17 * n);
    const int64_t side = (int64_t)sqrt((double)n);
    uint64_t seed = 1;
    for (int64_t i = 0; i < n; i++) {
        put(&a, i, i, test_uniform(&seed, 0.05, 0.1));
        if ((kind == CHAIN && i > 0) || (kind == GRID && i % side > 0))
            join(&a, i, i - 1, test_uniform(&seed, 0.5, 1));
        if (kind == GRID && i >= side)
            join(&a, i, i - side, test_uniform(&seed, 0.5, 1));
        for (int64_t k = 0; k < 3 && i > 3 && (kind == STARS || kind == SCATTERED); k++)
            join(&a, i, kind == STARS ? k : (int64_t)(test_random(&seed) % (uint64_t)i), test_uniform(&seed, 0.5, 1));
    }
    return a;
}

/* Of full rank, and well conditioned. */
static entries general(int64_t rows, int64_t cols) {
    entries a = room_for(rows, cols, 5 * rows);
    uint64_t seed = 2;
    for (int64_t i = 0; i < rows && cols > 0; i++) {
        put(&a, i, i % cols, 6);
        for (int k = 0; k < 4; k++)
            put(&a, i, (int64_t)(test_random(&seed) % (uint64_t)cols), test_uniform(&seed, -1, 1));
    }
    return a;
}

/* The shares are uneven, and of four ranks the second has none. */
static int64_t first_row_of(const ranks *r, int rank, int64_t rows) {
    const int place = r->count == 4 && rank == 2 ? 1 : rank;
    return rank == r->count ? rows : rows * place * (place + 3) / ((int64_t)r->count * (r->count + 3));
}

static entries own_rows(const ranks *r, const entries *a) {
    const int64_t first = first_row_of(r, r->rank, a->rows), end = first_row_of(r, r->rank + 1, a->rows);
    entries own = room_for(end - first, a->cols, a->count);
    for (int64_t k = 0; k < a->count; k++)
        if (a->row[k] >= first && a->row[k] < end)
            put(&own, a->row[k] - first, a->col[k], a->value[k]);
    return own;
}

static corrie_array doubles(const double *data, int64_t rows, int64_t cols) {
    return corrie_host_array(data, CORRIE_FLOAT64, rows, cols);
}

/* In a context of one process this is the ordinary call. */
static corrie_status create(corrie_context *context, const entries *a, corrie_precision precision,
                            corrie_matrix **matrix) {
    const corrie_array rows = corrie_host_array(a->row, CORRIE_INT32, a->count, 1);
    const corrie_array cols = corrie_host_array(a->col, CORRIE_INT32, a->count, 1);
    const corrie_array values = doubles(a->value, a->count, 1);
    corrie_matrix_options options;
    corrie_matrix_options_init(&options, sizeof options);
    options.precision = precision;
    return corrie_mpi_matrix_from_triplets(context, a->rows, a->cols, &rows, &cols, &values, &options, matrix);
}

static corrie_matrix *split(const ranks *r, const entries *a, corrie_precision precision) {
    const entries own = own_rows(r, a);
    corrie_matrix *matrix = NULL;
    assert_ok(r->context, create(r->context, &own, precision, &matrix));
    return matrix;
}

static double *random_values(int64_t count, uint64_t seed) {
    double *values = test_memory(count, sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = test_uniform(&seed, -1, 1);
    return values;
}

static corrie_array part_of(const double *whole, corrie_mpi_range range, int64_t cols) {
    return doubles(whole + range.first * cols, range.count, cols);
}

static void assert_same_part(const double *actual, const double *expected, corrie_mpi_range range, int64_t cols,
                             double tolerance) {
    double size = 0;
    for (int64_t k = 0; k < range.total * cols; k++)
        size = fmax(size, fabs(expected[k]));
    for (int64_t k = range.first * cols; k < (range.first + range.count) * cols; k++)
        assert_near(actual[k], expected[k], tolerance * size);
}

static void check_products(const ranks *r, const entries *a, corrie_precision precision) {
    corrie_matrix *matrix = split(r, a, precision);
    corrie_mpi_range ranges[2];
    corrie_mpi_matrix_ranges(matrix, &ranges[0], &ranges[1]);
    assert_true(ranges[0].total == a->rows && ranges[1].total == a->cols);
    for (int turned = 0; turned < 2; turned++) {
        const corrie_mpi_range in = ranges[!turned], out = ranges[turned];
        const double *x = random_values(2 * in.total, 3);
        double *y = random_values(2 * out.total, 4), *expected = random_values(2 * out.total, 4);
        for (int64_t k = 0; k < 2 * a->count; k++) {
            const int64_t row = 2 * (int64_t)a->row[k / 2] + k % 2, col = 2 * (int64_t)a->col[k / 2] + k % 2;
            expected[turned ? col : row] += 3 * a->value[k / 2] * x[turned ? row : col];
        }
        const corrie_array own_x = part_of(x, in, 2), own_y = part_of(y, out, 2);
        assert_ok(r->context,
                  (turned ? corrie_matrix_multiply_transposed : corrie_matrix_multiply)(matrix, 3, &own_x, 1, &own_y));
        assert_same_part(y, expected, out, 2, precision == CORRIE_SINGLE ? 1e-6 : 1e-14);
    }
    corrie_matrix_destroy(matrix);
}

static void multiplies(const ranks *r) {
    static const int64_t shapes[][2] = {{0, 0}, {1, 1},     {2, 2},    {1, 7},   {7, 1},
                                        {5, 0}, {131, 131}, {300, 70}, {70, 300}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        const entries a = general(shapes[k][0], shapes[k][1]);
        check_products(r, &a, k % 2 ? CORRIE_SINGLE : CORRIE_DOUBLE);
    }
}

static corrie_solver_options options_for(corrie_solver_method method) {
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = method;
    options.tolerance = method == CORRIE_SOLVE_CHOLESKY ? CORRIE_AUTO : 1e-12;
    return options;
}

/* b and x are whole, and only this rank's parts are used. */
static corrie_status solve(corrie_matrix *matrix, const corrie_solver_options *options, int64_t sides, const double *b,
                           double *x, corrie_solver_report *report) {
    corrie_mpi_range rows, cols;
    corrie_mpi_matrix_ranges(matrix, &rows, &cols);
    const corrie_array own_b = part_of(b, rows, sides), own_x = part_of(x, cols, sides);
    corrie_solver *solver = NULL;
    *report = (corrie_solver_report){.size = sizeof *report};
    corrie_status status = corrie_solver_create(matrix, options, &solver);
    if (status == CORRIE_OK)
        status = corrie_solver_solve(solver, &own_b, &own_x, report);
    corrie_solver_describe(solver, report);
    corrie_solver_destroy(solver);
    return status;
}

/* Rank 0 has the whole matrix too. Both matrices are destroyed. */
static void compare_matrices(const ranks *r, corrie_matrix *matrix, corrie_matrix *whole,
                             const corrie_solver_options *options, int64_t sides, double tolerance) {
    corrie_mpi_range rows, cols;
    corrie_mpi_matrix_ranges(matrix, &rows, &cols);
    const double *b = random_values(sides * rows.total, 5);
    double *x = test_memory(sides * cols.total, sizeof *x), *expected = test_memory(sides * cols.total, sizeof *x);
    corrie_solver_report report, single;
    assert_ok(r->context, solve(matrix, options, sides, b, x, &report));
    corrie_solver_options chosen = *options;
    chosen.method = report.method;
    if (r->rank == 0)
        assert_ok(r->alone, solve(whole, &chosen, sides, b, expected, &single));
    copy_from_first(r, expected, (size_t)(sides * cols.total) * sizeof *x);
    copy_from_first(r, &single, sizeof single);
    assert_same_part(x, expected, cols, sides, r->count == 1 ? 0 : tolerance);
    if (options->method == CORRIE_SOLVE_CHOLESKY) {
        assert_int_equal(report.factor_nonzeros, single.factor_nonzeros);
        assert_near(report.log_determinant, single.log_determinant,
                    (report.single_factor ? 1e-6 : 1e-11) * (double)rows.total);
    } else if (options->preconditioner <= CORRIE_PRECONDITIONER_JACOBI) {
        assert_near((double)report.iterations, (double)single.iterations, 3 + 0.1 * (double)single.iterations);
        assert_near(report.relative_residual, single.relative_residual, 10 * options->tolerance);
    }
    corrie_matrix_destroy(matrix);
    corrie_matrix_destroy(whole);
}

static void compare(const ranks *r, const entries *a, corrie_precision precision, const corrie_solver_options *options,
                    double tolerance) {
    corrie_matrix *whole = NULL;
    if (r->rank == 0)
        assert_ok(r->alone, create(r->alone, a, precision, &whole));
    compare_matrices(r, split(r, a, precision), whole, options, options->method == CORRIE_SOLVE_CHOLESKY ? 2 : 1,
                     tolerance);
}

static void iterates(const ranks *r) {
    static const struct {
        corrie_solver_method method;
        corrie_preconditioner preconditioner;
    } cases[] = {
        {CORRIE_SOLVE_CG, CORRIE_PRECONDITIONER_JACOBI},  {CORRIE_SOLVE_CG, CORRIE_PRECONDITIONER_BLOCK_JACOBI},
        {CORRIE_SOLVE_CG, CORRIE_PRECONDITIONER_IC0},     {CORRIE_SOLVE_BICGSTAB, CORRIE_PRECONDITIONER_ILU0},
        {CORRIE_SOLVE_GMRES, CORRIE_PRECONDITIONER_NONE}, {CORRIE_SOLVE_AUTO, CORRIE_PRECONDITIONER_AUTO}};
    const int64_t n = is_brief(r) ? 7 : 60;
    const entries symmetric = definite(SCATTERED, n), unsymmetric = general(n, n);
    for (size_t k = 0; k < sizeof cases / sizeof *cases - (r->count == 1); k++) {
        corrie_solver_options options = options_for(cases[k].method);
        options.preconditioner = cases[k].preconditioner;
        compare(r, cases[k].method == CORRIE_SOLVE_CG ? &symmetric : &unsymmetric, CORRIE_DOUBLE, &options, 1e-9);
    }
    corrie_solver_options rough = options_for(CORRIE_SOLVE_CG);
    rough.tolerance = 1e-4;
    compare(r, &symmetric, CORRIE_SINGLE, &rough, 1e-2);
}

static void solves_least_squares(const ranks *r) {
    const entries tall = is_brief(r) ? general(9, 4) : general(90, 40),
                  wide = is_brief(r) ? general(3, 7) : general(30, 70);
    for (int k = 0; k < 4; k++) {
        corrie_solver_options options = options_for(k % 2 ? CORRIE_SOLVE_LSMR : CORRIE_SOLVE_LSQR);
        options.damping = k == 1 ? 2 : 0;
        options.preconditioner = k == 1 || k == 2 ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_AUTO;
        compare(r, k == 3 ? &wide : &tall, CORRIE_DOUBLE, &options, 1e-9);
    }
}

static void factors_every_shape_of_tree(const ranks *r) {
    for (shape kind = 0; kind < (is_brief(r) ? CHAIN : SHAPES); kind++) {
        const entries a = definite(kind, is_brief(r) ? 150 : kind == SCATTERED ? 600 : 2500);
        corrie_solver_options options = options_for(CORRIE_SOLVE_CHOLESKY);
        compare(r, &a, CORRIE_DOUBLE, &options, 1e-11);
        options.ordering = kind == CHAIN || kind == GRID ? CORRIE_ORDERING_NATURAL : CORRIE_ORDERING_MINIMUM_DEGREE;
        options.single_factor = kind == GRID;
        options.shift = kind == CHAIN;
        compare(r, &a, kind == DIAGONAL ? CORRIE_SINGLE : CORRIE_DOUBLE, &options, kind == DIAGONAL ? 1e-6 : 1e-11);
    }
}

/* In the natural order the tree is a chain. */
static void no_rank_holds_the_factor(const ranks *r) {
    const entries a = definite(GRID, 6400);
    corrie_matrix *matrix = split(r, &a, CORRIE_DOUBLE), *whole = NULL;
    assert_ok(r->alone, create(r->alone, &a, CORRIE_DOUBLE, &whole));
    for (int natural = 0; natural < 2; natural++) {
        corrie_solver_options options = options_for(CORRIE_SOLVE_CHOLESKY);
        options.ordering = natural ? CORRIE_ORDERING_NATURAL : CORRIE_ORDERING_AUTO;
        corrie_solver *solvers[2];
        corrie_context_info own = {.size = sizeof own}, single = own;
        assert_ok(r->context, corrie_solver_create(matrix, &options, &solvers[0]));
        assert_ok(r->alone, corrie_solver_create(whole, &options, &solvers[1]));
        corrie_context_describe(r->context, &own);
        corrie_context_describe(r->alone, &single);
        assert_true((double)own.memory_in_use < 0.6 * (double)single.memory_in_use);
        corrie_solver_destroy(solvers[0]);
        corrie_solver_destroy(solvers[1]);
    }
    corrie_matrix_destroy(matrix);
    corrie_matrix_destroy(whole);
}

static void has_more_ranks_than_rows(const ranks *r) {
    static const corrie_solver_method methods[] = {CORRIE_SOLVE_CG, CORRIE_SOLVE_CHOLESKY, CORRIE_SOLVE_LSQR,
                                                   CORRIE_SOLVE_GMRES, CORRIE_SOLVE_BICGSTAB};
    for (int64_t n = is_brief(r) ? 2 : 0; n < 3; n++)
        for (size_t k = 0; k < sizeof methods / sizeof *methods; k++) {
            const entries a = definite(CHAIN, n);
            const corrie_solver_options options = options_for(methods[k]);
            compare(r, &a, CORRIE_DOUBLE, &options, 1e-10);
        }
}

static void read_matrix(corrie_context *context, const char *path, corrie_matrix **matrix) {
    corrie_file *file = NULL;
    corrie_triplets *own = NULL;
    assert_ok(context, corrie_mpi_file_open(context, path, NULL, &file));
    assert_ok(context, corrie_mpi_read_triplets(file, &own, NULL));
    assert_ok(context, corrie_mpi_matrix_from_triplets(context, own->rows, own->cols, &own->row_indices,
                                                       &own->col_indices, &own->values, NULL, matrix));
    corrie_triplets_destroy(own);
    corrie_file_destroy(file);
}

static void solves_real_matrices(const ranks *r) {
    static const struct {
        const char *path;
        corrie_solver_method method;
        double tolerance;
    } cases[] = {{"matrices/spd/crystm01.mtx.gz", CORRIE_SOLVE_CG, 1e-10},
                 {"matrices/spd/bcsstk14.mtx.gz", CORRIE_SOLVE_CHOLESKY, 1e-10},
                 {"matrices/spd/1138_bus.mtx.gz", CORRIE_SOLVE_CHOLESKY, 1e-9},
                 {"matrices/spd/nasa4704.mtx.gz", CORRIE_SOLVE_CHOLESKY, 1e-8},
                 {"matrices/least-squares/well1850.mtx.gz", CORRIE_SOLVE_LSQR, 1e-8}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases && public_file(cases[k].path); k++) {
        corrie_matrix *matrix = NULL, *whole = NULL;
        const corrie_solver_options options = options_for(cases[k].method);
        read_matrix(r->context, public_file(cases[k].path), &matrix);
        if (r->rank == 0)
            read_matrix(r->alone, public_file(cases[k].path), &whole);
        compare_matrices(r, matrix, whole, &options, 1, cases[k].tolerance);
    }
}

/* The matrix turns indefinite in its last row, is refused a NaN, and then is twice what it was. */
static void takes_new_values(const ranks *r) {
    const entries a = definite(GRID, 64), own = own_rows(r, &a);
    const double *b = random_values(a.rows, 6);
    double *values = test_memory(own.count, sizeof *values), *x = test_memory(2 * a.rows, sizeof *x);
    const corrie_array view = doubles(values, own.count, 1);
    for (corrie_solver_method method = is_brief(r) ? CORRIE_SOLVE_CHOLESKY : CORRIE_SOLVE_CG;
         method <= CORRIE_SOLVE_CHOLESKY; method++) {
        const corrie_solver_options options = options_for(method);
        corrie_matrix *matrix = split(r, &a, CORRIE_DOUBLE);
        corrie_solver *solver = NULL;
        corrie_solver_report report = {.size = sizeof report};
        corrie_mpi_range rows;
        corrie_mpi_matrix_ranges(matrix, &rows, NULL);
        const corrie_array own_b = part_of(b, rows, 1), first = part_of(x, rows, 1),
                           second = part_of(x + a.rows, rows, 1);
        assert_ok(r->context, corrie_solver_create(matrix, &options, &solver));
        assert_ok(r->context, corrie_solver_solve(solver, &own_b, &first, NULL));
        for (int64_t k = 0; k < own.count; k++)
            values[k] = own.col[k] == 63 && own.row[k] + rows.first == 63 ? -1 : own.value[k];
        assert_ok(r->context, corrie_matrix_set_values(matrix, &view));
        assert_fails(r->context, corrie_solver_solve(solver, &own_b, &second, &report), CORRIE_NOT_POSITIVE_DEFINITE,
                     " 63 ");
        assert_int_equal(report.failed_column, 63);
        for (int64_t k = 0; k < own.count; k++)
            values[k] = 2 * own.value[k];
        assert_ok(r->context, corrie_matrix_set_values(matrix, &view));
        for (int64_t k = 0; k < own.count; k++)
            values[k] = is_last(r) ? NAN : 0;
        assert_fails(r->context, corrie_matrix_set_values(matrix, &view), CORRIE_INVALID_DATA, "not finite");
        assert_ok(r->context, corrie_solver_solve(solver, &own_b, &second, is_last(r) ? &report : NULL));
        for (int64_t k = rows.first; k < rows.first + rows.count; k++)
            assert_near(2 * x[a.rows + k], x[k], 1e-9);
        corrie_solver_destroy(solver);
        corrie_matrix_destroy(matrix);
    }
}

static void refuses_one_ranks_bad_matrix(const ranks *r) {
    char place[32];
    snprintf(place, sizeof place, "(on rank %d)", r->count - 1);
    entries a = definite(GRID, 64), own = own_rows(r, &a);
    corrie_matrix *matrix = NULL;
    own.col[0] += is_last(r) ? 1000 : 0;
    assert_fails(r->context, create(r->context, &own, CORRIE_DOUBLE, &matrix), CORRIE_INVALID_DATA, place);
    assert_null(matrix);
    own.cols += is_last(r) ? 1000 : 0;
    assert_fails(r->context, create(r->context, &own, CORRIE_DOUBLE, &matrix), CORRIE_INVALID_ARGUMENT,
                 "number of columns");

    put(&a, 63, 0, 1);
    matrix = split(r, &a, CORRIE_DOUBLE);
    corrie_solver *solver = NULL;
    double norm;
    for (corrie_solver_method method = CORRIE_SOLVE_CG; method <= CORRIE_SOLVE_CHOLESKY; method++) {
        const corrie_solver_options options = options_for(method);
        assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_INVALID_DATA,
                     "(63, 0) differs");
    }
    corrie_solver_options options = options_for(CORRIE_SOLVE_QR);
    assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_UNSUPPORTED, "on several ranks");
    options = options_for(is_last(r) ? CORRIE_SOLVE_LSQR : CORRIE_SOLVE_GMRES);
    assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_INVALID_ARGUMENT,
                 "differ in their options");
    assert_fails(r->context, corrie_matrix_frobenius_norm(matrix, &norm), CORRIE_UNSUPPORTED, "no rank has all");
    corrie_matrix_destroy(matrix);
}

static int cancel_at_third(void *data, const corrie_solver_iteration *iteration, void *stream) {
    (void)data, (void)stream;
    return iteration->iteration >= 3;
}

static int fail_if_asked(void *data, const void *x, void *y, void *stream) {
    (void)x, (void)y, (void)stream;
    return *(const bool *)data ? 7 : 0;
}

static void stops_all_ranks_for_one(const ranks *r) {
    const entries a = definite(GRID, 64);
    corrie_matrix *matrix = split(r, &a, CORRIE_DOUBLE);
    double *b = random_values(a.rows, 7), *x = test_memory(a.rows, sizeof *x);
    corrie_solver_report report;
    corrie_solver_options options = options_for(CORRIE_SOLVE_CG);
    options.progress = is_last(r) ? cancel_at_third : NULL;
    assert_fails(r->context, solve(matrix, &options, 1, b, x, &report), CORRIE_CANCELLED, "cancelled");
    assert_int_equal(report.iterations, 4);

    bool fails = is_last(r); /* while the others go on to a product, and wait for its halo */
    options = options_for(CORRIE_SOLVE_BICGSTAB);
    options.precondition = fail_if_asked;
    options.precondition_data = &fails;
    assert_fails(r->context, solve(matrix, &options, 1, b, x, &report), CORRIE_CALLBACK_FAILED, "returned 7");

    b[63] = NAN;
    for (corrie_solver_method method = CORRIE_SOLVE_CG; method <= CORRIE_SOLVE_CHOLESKY; method++) {
        options = options_for(method);
        assert_fails(r->context, solve(matrix, &options, 1, b, x, &report), CORRIE_INVALID_DATA, "(on rank ");
    }

    b[63] = 1; /* a rank of the caller's gives up, and skips two calls */
    for (int k = 0; k < 2 && !is_last(r); k++)
        assert_fails(r->context, solve(matrix, &options, 1, b, x, &report), CORRIE_FILE_ERROR, "no input (on rank ");
    assert_fails(r->context, corrie_mpi_agree(r->context, is_last(r) ? CORRIE_FILE_ERROR : CORRIE_OK, "no input"),
                 CORRIE_FILE_ERROR, "no input (on rank ");
    assert_ok(r->context, solve(matrix, &options, 1, b, x, &report));
    corrie_matrix_destroy(matrix);
}

static void gathers_and_scatters(const ranks *r) {
    const int64_t first = first_row_of(r, r->rank, 50), count = first_row_of(r, r->rank + 1, 50) - first;
    const double *whole = random_values(100, 8);
    double *own = test_memory(2 * count, sizeof *own), *gathered = test_memory(100, sizeof *own);
    const corrie_array from = doubles(whole, 50, 2), to = doubles(gathered, 50, 2),
                       short_of_one = doubles(gathered, 49, 2);
    const corrie_array by_columns = {own, CORRIE_FLOAT64, CORRIE_HOST, count, 2, 1, count};
    assert_ok(r->context, corrie_mpi_move_rows(r->context, r->rank == 0 ? &from : NULL, &by_columns));
    for (int64_t k = 0; k < count; k++)
        assert_true(own[count + k] == whole[2 * (first + k) + 1]);
    assert_ok(r->context, corrie_mpi_move_rows(r->context, &by_columns, is_last(r) ? &to : NULL));
    assert_true(!is_last(r) || memcmp((const char *)gathered, (const char *)whole, 100 * sizeof *whole) == 0);
    assert_fails(r->context, corrie_mpi_move_rows(r->context, &by_columns, is_last(r) ? &short_of_one : NULL),
                 CORRIE_INVALID_ARGUMENT, "49");
}

typedef struct solve_job {
    entries own;
    corrie_solver_options options;
    double *b, *x;
} solve_job;

static corrie_status create_and_solve(const ranks *r, const void *data) {
    const solve_job *job = data;
    corrie_matrix *matrix = NULL;
    corrie_solver_report report;
    corrie_status status = create(r->context, &job->own, CORRIE_DOUBLE, &matrix);
    if (status == CORRIE_OK)
        status = solve(matrix, &job->options, 1, job->b, job->x, &report);
    corrie_matrix_destroy(matrix);
    return status;
}

static void solve_survives_each_failed_allocation(const ranks *r) {
    static const corrie_solver_method methods[] = {CORRIE_SOLVE_AUTO, CORRIE_SOLVE_CHOLESKY, CORRIE_SOLVE_LSQR};
    for (size_t k = 0; k < sizeof methods / sizeof *methods; k++) {
        const entries a = methods[k] == CORRIE_SOLVE_LSQR ? general(20, 3) : definite(GRID, k ? 100 : 4);
        const solve_job job = {own_rows(r, &a), options_for(methods[k]), random_values(a.rows, 9),
                               test_memory(a.cols, 8)};
        fail_each_allocation_on_a_rank(r, create_and_solve, &job);
    }
}

const ranks_test solving_tests[] = {
    RANKS_TEST(multiplies, 1, 99),
    RANKS_TEST(iterates, 1, 99),
    RANKS_TEST(solves_least_squares, 1, 99),
    RANKS_TEST(factors_every_shape_of_tree, 1, 99),
    RANKS_TEST(no_rank_holds_the_factor, 4, 4),
    RANKS_TEST(has_more_ranks_than_rows, 3, 99),
    RANKS_TEST(solves_real_matrices, 1, 99),
    RANKS_TEST(takes_new_values, 2, 3),
    RANKS_TEST(refuses_one_ranks_bad_matrix, 2, 99),
    RANKS_TEST(stops_all_ranks_for_one, 2, 99),
    RANKS_TEST(gathers_and_scatters, 1, 99),
    RANKS_TEST(solve_survives_each_failed_allocation, 3, 3),
    {0},
};
