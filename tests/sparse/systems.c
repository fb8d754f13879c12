#include "sparse/systems.h"

#include <math.h>

test_entries test_entries_empty(corrie_context *context, int64_t rows, int64_t cols) {
    return (test_entries){.arena = {.context = context}, .rows = rows, .cols = cols};
}

void test_entries_add(test_entries *a, int64_t row, int64_t col, double value) {
    if (a->count == a->capacity) {
        a->capacity = 2 * a->capacity + 64;
        a->row = corrie_host_resize(&a->arena, a->row, a->capacity, sizeof *a->row);
        a->col = corrie_host_resize(&a->arena, a->col, a->capacity, sizeof *a->col);
        a->value = corrie_host_resize(&a->arena, a->value, a->capacity, sizeof *a->value);
        assert_ok(a->arena.context, a->arena.status);
    }
    a->row[a->count] = (int32_t)row;
    a->col[a->count] = (int32_t)col;
    a->value[a->count++] = value;
}

void test_entries_free(test_entries *a) {
    corrie_arena_release(&a->arena);
}

test_entries test_entries_ragged(corrie_context *context, int64_t rows, int64_t cols, uint64_t seed) {
    test_entries a = test_entries_empty(context, rows, cols);
    for (int64_t row = rows - 1; row >= 0 && cols > 0; row--) {
        const uint64_t most = row % 401 == 0 ? 3000 : row % 37 == 5 ? 150 : 9;
        for (uint64_t k = row == 0 ? most : test_random(&seed) % most; k > 0; k--) {
            const int64_t col = (int64_t)(test_random(&seed) % (uint64_t)cols);
            test_entries_add(&a, row, col, test_normal(&seed));
        }
    }
    return a;
}

static void add_block(test_entries *a, int unknowns, int64_t i, int64_t j, double weight) {
    for (int u = 0; u < unknowns; u++)
        for (int v = 0; v < unknowns; v++)
            test_entries_add(a, i * unknowns + u, j * unknowns + v, weight * (u == v ? 1 : 0.8));
}

static void add_edge(test_entries *a, int unknowns, int64_t i, int64_t j, double *degrees, uint64_t *seed) {
    const double weight = test_uniform(seed, 0.5, 2);
    add_block(a, unknowns, i, j, -weight);
    add_block(a, unknowns, j, i, -weight);
    degrees[i] += weight;
    degrees[j] += weight;
}

test_entries test_entries_grid(corrie_context *context, int64_t nodes, int width, int unknowns, bool hub) {
    test_entries a = test_entries_empty(context, nodes * unknowns, nodes * unknowns);
    double *degrees = corrie_host_zeros(&a.arena, nodes, sizeof *degrees);
    uint64_t seed = 3;
    for (int64_t i = 0; i < nodes; i++) {
        if (i % width > 0)
            add_edge(&a, unknowns, i, i - 1, degrees, &seed);
        if (i >= width)
            add_edge(&a, unknowns, i, i - width, degrees, &seed);
        if (hub && (i < nodes / 3 - width || i > nodes / 3 + width))
            add_edge(&a, unknowns, i, nodes / 3, degrees, &seed);
    }
    for (int64_t i = 0; i < nodes; i++)
        add_block(&a, unknowns, i, i, degrees[i] + test_uniform(&seed, 1, 9));
    return a;
}

corrie_status test_entries_to_matrix(corrie_context *context, const test_entries *a,
                                     const corrie_matrix_options *options, corrie_matrix **matrix) {
    const corrie_array rows = corrie_host_array(a->row, CORRIE_INT32, a->count, 1);
    const corrie_array cols = corrie_host_array(a->col, CORRIE_INT32, a->count, 1);
    const corrie_array values = corrie_host_array(a->value, CORRIE_FLOAT64, a->count, 1);
    return corrie_matrix_from_triplets(context, a->rows, a->cols, &rows, &cols, &values, options, matrix);
}

double *test_entries_vector(test_entries *a, int64_t count, uint64_t seed) {
    double *x = corrie_host_alloc(&a->arena, count, sizeof *x);
    for (int64_t i = 0; i < count; i++)
        x[i] = test_uniform(&seed, -1, 1);
    return x;
}

double *test_entries_times(test_entries *a, bool transposed, const double *x) {
    double *y = corrie_host_zeros(&a->arena, transposed ? a->cols : a->rows, sizeof *y);
    for (int64_t k = 0; k < a->count; k++)
        y[transposed ? a->col[k] : a->row[k]] += a->value[k] * x[transposed ? a->row[k] : a->col[k]];
    return y;
}

double test_entries_residual(test_entries *a, const double *b, const double *x) {
    const double *product = test_entries_times(a, false, x);
    double residual = 0, rhs = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        residual = hypot(residual, b[i] - product[i]);
        rhs = hypot(rhs, b[i]);
    }
    return residual / rhs;
}

static void check_product(corrie_context *context, test_entries *a, corrie_matrix *matrix, bool transposed,
                          double alpha, double beta) {
    const int64_t in = transposed ? a->rows : a->cols, out = transposed ? a->cols : a->rows;
    const double *x = test_entries_vector(a, in, 5), *before = test_entries_vector(a, out, 6);
    const double *product = test_entries_times(a, transposed, x);
    const corrie_matrix_info info = test_matrix_info(matrix);
    double *y = test_entries_vector(a, out, 6), size = 1;
    for (int64_t i = 0; i < out; i++) {
        y[i] = beta == 0 ? NAN : y[i];
        size = fmax(size, fabs(product[i]));
    }
    const corrie_array x_view = corrie_host_array(x, CORRIE_FLOAT64, in, 1);
    const corrie_array y_view = corrie_host_array(y, CORRIE_FLOAT64, out, 1);
    assert_ok(context, (transposed ? corrie_matrix_multiply_transposed : corrie_matrix_multiply)(matrix, alpha, &x_view,
                                                                                                 beta, &y_view));
    for (int64_t i = 0; i < out; i++)
        assert_near(y[i], alpha * product[i] + beta * before[i],
                    size * (info.precision == CORRIE_SINGLE ? 1e-4 : 1e-12));
}

void test_entries_check_products(corrie_context *context, test_entries *a, corrie_matrix *matrix) {
    for (int transposed = 0; transposed < 2; transposed++) {
        check_product(context, a, matrix, transposed, 2, -0.5);
        check_product(context, a, matrix, transposed, 1, 0);
    }
}

corrie_matrix_options test_matrix_options(void) {
    corrie_matrix_options options;
    corrie_matrix_options_init(&options, sizeof options);
    return options;
}

corrie_matrix_info test_matrix_info(const corrie_matrix *matrix) {
    corrie_matrix_info info = {.size = sizeof info};
    corrie_matrix_describe(matrix, &info);
    return info;
}

corrie_status test_solve_vector(corrie_solver *solver, int64_t rows, const double *b, double *x,
                                corrie_solver_report *report) {
    const corrie_array b_view = corrie_host_array(b, CORRIE_FLOAT64, rows, 1);
    const corrie_array x_view = corrie_host_array(x, CORRIE_FLOAT64, rows, 1);
    if (report)
        report->size = sizeof *report;
    return corrie_solver_solve(solver, &b_view, &x_view, report);
}

corrie_solver_options test_cg_options(void) {
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = CORRIE_SOLVE_CG;
    return options;
}
