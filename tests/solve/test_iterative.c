/* corrie_solver with conjugate gradients. Residuals are taken from the triplets. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "solve/at_hand.h"

static void solves_with_each_preconditioner(void **state) {
    corrie_matrix_options storage = test_matrix_options();
    for (int k = 0; k < 3; k++) {
        storage.precision = k == 1 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        storage.half_storage = k == 2;
        system_at_hand system = open_system(*state, test_entries_grid(*state, 111, 10, 3, false), &storage);
        corrie_solver_options options = test_cg_options();
        int64_t slower = INT64_MAX;
        for (int kind = CORRIE_PRECONDITIONER_NONE; kind <= CORRIE_PRECONDITIONER_BLOCK_JACOBI; kind++) {
            options.preconditioner = (corrie_preconditioner)kind;
            options.block_size = k == 2 && kind == CORRIE_PRECONDITIONER_BLOCK_JACOBI ? 6 : CORRIE_AUTO;
            assert_ok(*state, solve_system(&system, options));
            assert_true(system_residual(&system) <= (k == 1 ? 1.01e-4 : 1e-8));
            assert_near(system.report.relative_residual / system_residual(&system), 1, 0.05);
            assert_int_equal(system.report.preconditioner, kind);
            assert_true(system.report.iterations < slower);
            slower = system.report.iterations;
        }
        close_system(&system);
    }
}

/* On the GPU: one block, several blocks, a block for one row, and then too large for one kernel. */
static void solves_at_awkward_sizes(void **state) {
    const int64_t sizes[] = {0, 1, 31, 33, 1025, 2500, 4001, test_is_quick() ? 12001 : 500001};
    for (int k = 0; k < CORRIE_COUNT_OF(sizes); k++) {
        system_at_hand system = open_system(*state, test_entries_grid(*state, sizes[k], 50, 1, sizes[k] > 4000), NULL);
        assert_ok(*state, solve_system(&system, test_cg_options()));
        assert_true(sizes[k] == 0 || system_residual(&system) <= 1e-8);
        close_system(&system);
    }
}

static void stops_cleanly_when_there_is_little_to_do(void **state) {
    test_entries diagonal = test_entries_empty(*state, 40, 40);
    for (int i = 0; i < 40; i++)
        test_entries_add(&diagonal, i, i, ldexp(1, i % 5));
    system_at_hand system = open_system(*state, diagonal, NULL);
    corrie_solver_options options = test_cg_options();
    assert_ok(*state, solve_system(&system, options));
    assert_int_equal(system.report.iterations, 1);
    assert_near(system_residual(&system), 0, 1e-15);

    options.use_guess = 1;
    assert_ok(*state, solve_system(&system, options));
    assert_int_equal(system.report.iterations, 0);
    assert_near(system_residual(&system), 0, 1e-15);

    memset(system.b, 0, 40 * sizeof *system.b);
    assert_ok(*state, solve_system(&system, options));
    assert_memory_equal(system.x, system.b, 40 * sizeof *system.b);
    assert_near(system.report.relative_residual, 0, 0);
    close_system(&system);
}

static void is_indifferent_to_scale(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 60, 8, 1, false), NULL);
    corrie_solver_options options = test_cg_options();
    const double factors[] = {1e150, 1e-300};
    for (int k = 0; k < 2; k++) {
        for (int64_t i = 0; i < system.a.count; i++)
            system.a.value[i] *= factors[k];
        for (int64_t i = 0; i < system.a.rows; i++)
            system.b[i] *= factors[k];
        renew_values(*state, &system);
        for (int kind = CORRIE_PRECONDITIONER_NONE; kind <= CORRIE_PRECONDITIONER_BLOCK_JACOBI; kind++) {
            options.preconditioner = (corrie_preconditioner)kind;
            assert_ok(*state, solve_system(&system, options));
            assert_true(system_residual(&system) <= 1e-8 && system_residual(&system) > 1e-11);
        }
    }
    close_system(&system);
}

static void solves_several_columns_in_place(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 50, 8, 1, false), NULL);
    const double *b = test_entries_vector(&system.a, 150, 9);
    double *x = test_entries_vector(&system.a, 150, 9);
    corrie_array view = {x, CORRIE_FLOAT64, CORRIE_HOST, 50, 3, 1, 50};
    const corrie_solver_options options = test_cg_options();
    corrie_solver *solver = NULL;
    assert_ok(*state, corrie_solver_create(system.matrix, &options, &solver));
    assert_ok(*state, corrie_solver_solve(solver, &view, &view, NULL));
    for (int at = 0; at < 150; at += 50)
        assert_true(test_entries_residual(&system.a, b + at, x + at) <= 1e-8);
    x[107] = INFINITY;
    assert_fails(*state, corrie_solver_solve(solver, &view, &view, NULL), CORRIE_INVALID_DATA, "row 7");
    corrie_solver_destroy(solver);
    close_system(&system);
}

static void survives_an_indefinite_matrix(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 80, 8, 1, false), NULL);
    double *last_diagonal = &system.a.value[system.a.count - 1];
    const corrie_solver_options options = test_cg_options();
    corrie_solver *solver = NULL;
    *last_diagonal = -1;
    renew_values(*state, &system);
    assert_fails(*state, corrie_solver_create(system.matrix, &options, &solver), CORRIE_NOT_POSITIVE_DEFINITE,
                 "row 79");
    assert_fails(*state, test_solve_vector(solver, 80, system.b, system.x, &system.report),
                 CORRIE_NOT_POSITIVE_DEFINITE, "row 79");
    assert_int_equal(system.report.failed_column, 79);

    *last_diagonal = 1e-3;
    renew_values(*state, &system);
    assert_ok(*state, corrie_solver_refresh(solver));
    assert_fails(*state, test_solve_vector(solver, 80, system.b, system.x, NULL), CORRIE_NOT_POSITIVE_DEFINITE, "p'Ap");

    *last_diagonal = 20;
    renew_values(*state, &system);
    assert_ok(*state, test_solve_vector(solver, 80, system.b, system.x, NULL)); /* with no refresh asked for */
    assert_true(system_residual(&system) <= 1e-8);
    corrie_solver_destroy(solver);
    close_system(&system);
}

static void needs_symmetry_or_a_triangle(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 80, 8, 1, false), NULL);
    corrie_solver_options options = test_cg_options();
    options.triangle = CORRIE_TRIANGLE_UPPER;
    corrie_solver *solver = NULL;
    assert_ok(*state, corrie_solver_create(system.matrix, &options, &solver));
    system.a.value[0] = system.a.value[1] / 2; /* entry (1, 0), from entry (0, 1) */
    system.a.value[1] /= 4;
    renew_values(*state, &system);
    assert_fails(*state, solve_system(&system, test_cg_options()), CORRIE_INVALID_DATA, "entry (0, 1) differs");
    assert_ok(*state, test_solve_vector(solver, 80, system.b, system.x, NULL));
    system.a.value[0] = system.a.value[1];
    assert_true(system_residual(&system) <= 1e-8);
    corrie_solver_destroy(solver);
    close_system(&system);
}

static int cancel_at_once(void *data, const corrie_solver_iteration *iteration, void *stream) {
    (void)stream;
    *(int64_t *)data = iteration->iteration;
    return 1;
}

static void keeps_the_last_iterate(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 80, 8, 1, false), NULL);
    corrie_solver_options options = test_cg_options();
    options.max_iterations = 3;
    assert_fails(*state, solve_system(&system, options), CORRIE_ITERATION_LIMIT, "limit of 3");
    assert_near(system.report.relative_residual, system_residual(&system), 1e-14);

    int64_t seen = 0;
    options = test_cg_options();
    options.block_size = 2;
    options.progress = cancel_at_once;
    options.progress_data = &seen;
    assert_fails(*state, solve_system(&system, options), CORRIE_CANCELLED, "cancelled");
    assert_int_equal(system.report.iterations, seen);
    assert_near(system.report.relative_residual, system_residual(&system), 1e-14);
    close_system(&system);
}

static void cancels_the_columns_that_remain(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 1, 1, 1, false), NULL);
    int64_t seen = 0;
    corrie_solver_options options = test_cg_options();
    options.progress = cancel_at_once;
    options.progress_data = &seen;
    double x[] = {1, 1};
    const corrie_array view = corrie_host_array(x, CORRIE_FLOAT64, 1, 2);
    corrie_solver *solver = NULL;
    assert_ok(*state, corrie_solver_create(system.matrix, &options, &solver));
    assert_fails(*state, corrie_solver_solve(solver, &view, &view, NULL), CORRIE_CANCELLED, "right-hand side 1");
    assert_near(x[0] * system.a.value[0], 1, 1e-14);
    assert_near(x[1], 0, 0);
    corrie_solver_destroy(solver);
    close_system(&system);
}

static void refuses_options_that_it_cannot_honour(void **state) {
    system_at_hand system = open_system(*state, test_entries_grid(*state, 4, 2, 1, false), NULL);
    corrie_solver_options options = test_cg_options();
    options.shift = 1;
    assert_fails(*state, solve_system(&system, options), CORRIE_INVALID_ARGUMENT, "shift");
    options = test_cg_options();
    options.preconditioner = CORRIE_PRECONDITIONER_CALLBACK;
    assert_fails(*state, solve_system(&system, options), CORRIE_INVALID_ARGUMENT, "precondition");
    options.preconditioner = CORRIE_PRECONDITIONER_JACOBI;
    options.block_size = 2;
    assert_fails(*state, solve_system(&system, options), CORRIE_INVALID_ARGUMENT, "block_size");
    close_system(&system);
}

static void has_the_same_bits_at_any_thread_count(void **state) {
    const int64_t rows = corrie_on_gpu(*state) && test_is_quick() ? 2000 : 30000;
    double *first = NULL;
    test_entries holder = test_entries_empty(*state, 0, 0);
    for (int k = 0; k < 4; k++) {
        corrie_context_options options = test_options_like(*state);
        options.threads = k % 2 ? 3 : 1;
        corrie_matrix_options storage = test_matrix_options();
        storage.half_storage = k >= 2 && !corrie_on_gpu(*state);
        corrie_context *context = NULL;
        assert_ok(context, corrie_context_create(&options, &context));
        system_at_hand system = open_system(context, test_entries_grid(context, rows, 100, 1, true), &storage);
        assert_ok(context, solve_system(&system, test_cg_options()));
        if (k % 2 == 0)
            first = memcpy(test_entries_vector(&holder, rows, 0), system.x, (size_t)rows * sizeof *first);
        assert_memory_equal(first, system.x, (size_t)rows * sizeof *first);
        close_system(&system);
        corrie_context_destroy(context);
    }
    test_entries_free(&holder);
}

static void check_real_system(corrie_context *context, const char *name, double reference_iterations) {
    system_at_hand system = open_system(context, read_entries(context, name), NULL);
    for (int64_t i = 0; i < system.a.rows; i++)
        system.x[i] = 1;
    system.b = test_entries_times(&system.a, false, system.x);
    const corrie_status status = solve_system(&system, test_cg_options());
    if (status == CORRIE_STALLED && strstr(name, "nos7")) { /* its residual is at the level of rounding */
        assert_true(system.report.relative_residual > 1e-8);
    } else {
        assert_ok(context, status);
        assert_true(system.report.relative_residual <= 1e-8);
        assert_true(strstr(name, "nos7") || (double)system.report.iterations <= 1.2 * reference_iterations);
    }
    assert_true(system_residual(&system) <= (strstr(name, "nos7") ? 1e-7 : 1.01e-8));
    close_system(&system);
}

static double field_of(const char *line, int field) {
    return strtod(index_field(line, field), NULL);
}

static void solves_the_real_matrices(void **state) {
    enum {
        NONZEROS = 4,
        ITERATIONS = 12
    };
    FILE *index = fopen(test_data_path("matrices/INDEX.tsv"), "r");
    assert_non_null(index);
    int solved = 0;
    for (char line[4096]; fgets(line, sizeof line, index);) {
        const double iterations = field_of(line, ITERATIONS), work = iterations * field_of(line, NONZEROS);
        if (strncmp(line, "spd/", 4) != 0 || (test_is_quick() && work > 1e6))
            continue;
        line[strcspn(line, "\t")] = '\0';
        check_real_system(*state, line, iterations);
        solved++;
    }
    assert_int_equal(fclose(index), 0);
    assert_true(solved >= 2);
}

static corrie_status use_everything(corrie_context *context) {
    const int32_t rows[] = {1, 0, 1, 0, 1}, cols[] = {1, 0, 0, 1, 1};
    double values[] = {2, 4, 1, 1, 1}, b[] = {1, 2}, x[2], norm = 0;
    const test_entries a = {
        .rows = 2, .cols = 2, .count = 5, .row = (int32_t *)rows, .col = (int32_t *)cols, .value = values};
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT64, 5, 1),
                       view = corrie_host_array(b, CORRIE_FLOAT64, 2, 1);
    corrie_status status = CORRIE_OK;
    for (int k = 0; k < 2 && status == CORRIE_OK; k++) {
        corrie_matrix_options storage = test_matrix_options();
        corrie_solver_options options = test_cg_options();
        storage.half_storage = k;
        options.triangle = CORRIE_TRIANGLE_LOWER;
        options.preconditioner = k ? CORRIE_PRECONDITIONER_BLOCK_JACOBI : CORRIE_PRECONDITIONER_JACOBI;
        corrie_matrix *matrix = NULL;
        corrie_solver *solver = NULL;
        status = test_entries_to_matrix(context, &a, &storage, &matrix);
        status = status ? status : corrie_solver_create(matrix, &options, &solver);
        status = status ? status : corrie_matrix_set_values(matrix, &value_view);
        status = status ? status : test_solve_vector(solver, 2, b, x, NULL);
        status = status ? status : corrie_matrix_multiply_transposed(matrix, 1, &view, 0, &view);
        status = status ? status : corrie_matrix_frobenius_norm(matrix, &norm);
        corrie_solver_destroy(solver);
        corrie_matrix_destroy(matrix);
    }
    return status;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, use_everything);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(solves_with_each_preconditioner),
    cmocka_unit_test(solves_at_awkward_sizes),
    cmocka_unit_test(stops_cleanly_when_there_is_little_to_do),
    cmocka_unit_test(is_indifferent_to_scale),
    cmocka_unit_test(solves_several_columns_in_place),
    cmocka_unit_test(survives_an_indefinite_matrix),
    cmocka_unit_test(needs_symmetry_or_a_triangle),
    cmocka_unit_test(keeps_the_last_iterate),
    cmocka_unit_test(cancels_the_columns_that_remain),
    cmocka_unit_test(refuses_options_that_it_cannot_honour),
    cmocka_unit_test(has_the_same_bits_at_any_thread_count),
    cmocka_unit_test(solves_the_real_matrices),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_iterative = {TEST_SUITE(tests)};
