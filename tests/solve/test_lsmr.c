/* corrie_solver with LSQR and LSMR. Residuals and gradients are taken from the triplets. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "solve/at_hand.h"

static corrie_solver_options options_for(int k) {
    return options_for_method(k % 2 ? CORRIE_SOLVE_LSMR : CORRIE_SOLVE_LSQR);
}

static double norm_of(const double *vector, int64_t count) {
    double norm = 0;
    for (int64_t i = 0; i < count; i++)
        norm = hypot(norm, vector[i]);
    return norm;
}

typedef struct truth {
    double residual, gradient, frobenius;
} truth;

static truth truth_of(system_at_hand *system, double damping) {
    test_entries *a = &system->a;
    double *r = test_entries_times(a, false, system->x);
    for (int64_t i = 0; i < a->rows; i++)
        r[i] = system->b[i] - r[i];
    double *gradient = test_entries_times(a, true, r);
    for (int64_t j = 0; j < a->cols; j++)
        gradient[j] -= damping * damping * system->x[j];
    return (truth){norm_of(r, a->rows), norm_of(gradient, a->cols), norm_of(a->value, a->count)};
}

/* One of Paige and Saunders's tests holds, and the report is true. */
static void check_solution(system_at_hand *system, double damping, double tolerance) {
    const truth is = truth_of(system, damping);
    const double rhs = norm_of(system->b, system->a.rows), length = norm_of(system->x, system->a.cols);
    const double whole = hypot(is.residual, damping * length), norm = hypot(is.frobenius, damping);
    assert_true(whole <= 2 * tolerance * rhs || is.gradient <= 2 * tolerance * norm * whole);
    assert_near(system->report.residual_norm, is.residual, 0.1 * tolerance * rhs);
    assert_near(system->report.normal_residual_norm, is.gradient, 0.1 * tolerance * norm * rhs);
    assert_near(system->report.solution_norm, length, tolerance * length);
}

static void solves_in_every_variant(void **state) {
    for (int k = 0; k < 16; k++) {
        corrie_matrix_options storage = test_matrix_options();
        corrie_solver_options options = options_for(k);
        storage.precision = k & 2 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        options.damping = k & 4 ? 0.7 : 0;
        options.preconditioner = k & 8 ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_NONE;
        options.use_guess = k % 3 == 0;
        system_at_hand system = open_system(*state, generate_entries(*state, "slopes-5"), &storage);
        assert_ok(*state, solve_system(&system, options));
        check_solution(&system, options.damping, k & 2 ? 1e-4 : 1e-8);
        assert_int_equal(system.report.method, options.method);
        assert_int_equal(system.report.preconditioner, options.preconditioner);
        assert_true(system.report.iterations <= 40);
        close_system(&system);
    }
}

/* On the GPU: one block, several, long rows, and then too large for one kernel. */
static void solves_at_awkward_sizes(void **state) {
    const int64_t large = test_is_quick() ? 9001 : 400001;
    const int64_t shapes[][2] = {{0, 3},   {3, 0},    {1, 1},    {1, 40},     {40, 1},     {33, 31},
                                 {31, 33}, {1025, 9}, {9, 1025}, {3000, 900}, {large, 700}};
    for (int k = 0; k < CORRIE_COUNT_OF(shapes); k++) {
        corrie_solver_options options = options_for(k + 1);
        options.tolerance = shapes[k][0] < 2000 ? 1e-9 : 1e-3;
        system_at_hand system = open_system(*state, test_entries_ragged(*state, shapes[k][0], shapes[k][1], 4), NULL);
        assert_ok(*state, solve_system(&system, options));
        check_solution(&system, 0, options.tolerance);
        close_system(&system);
    }
}

/* Short rows have a kernel of their own, and a long run is replayed. */
static void solves_large_surveys(void **state) {
    for (int k = 0; k < 2; k++) {
        const char *names[2][2] = {{"rays-500", "slopes-700"}, {"rays-70", "slopes-90"}};
        corrie_solver_options options = options_for(k);
        options.damping = test_is_quick() ? 3 : 0.5;
        options.tolerance = test_is_quick() ? 1e-3 : 1e-8;
        system_at_hand system = open_system(*state, generate_entries(*state, names[test_is_quick()][k]), NULL);
        assert_ok(*state, solve_system(&system, options));
        check_solution(&system, options.damping, options.tolerance);
        close_system(&system);
    }
}

static test_entries dense_entries(corrie_context *context, int rows, int cols, const double *values) {
    test_entries a = test_entries_empty(context, rows, cols);
    for (int k = 0; k < rows * cols; k++)
        if (values[k] != 0)
            test_entries_add(&a, k / cols, k % cols, values[k]);
    return a;
}

/* Every solution has x[0] + 2 x[1] = 5, and nothing holds x[2]. */
static void finds_the_shortest_solution(void **state) {
    const double values[] = {1, 2, 0, 1, 2, 0, 0, 0, 0, 1, 2, 0}, b[] = {5, 4, 7, 6};
    for (int k = 0; k < 4; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, k & 2 ? 4 : 1, 3, values), NULL);
        system.b = (double *)b;
        corrie_solver_options options = options_for(k);
        assert_ok(*state, solve_system(&system, options));
        assert_near(hypot(system.x[0] - 1, system.x[1] - 2), 0, 1e-12);
        assert_true(system.x[2] == 0);
        options.preconditioner = CORRIE_PRECONDITIONER_JACOBI;
        assert_ok(*state, solve_system(&system, options));
        assert_near(hypot(system.x[0] - 2.5, system.x[1] - 1.25), 0, 1e-12);
        assert_true(system.x[2] == 0);
        close_system(&system);
    }
}

/* Unscaled, the second column would be overlooked. New values change the choice, both ways. */
static void scales_columns_that_differ_widely(void **state) {
    const double values[] = {1, 1, 1, -1, 1, 0}, b[] = {4, 0, 5};
    for (int k = 0; k < 2; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, 3, 2, values), NULL);
        system.b = (double *)b;
        const corrie_solver_options options = options_for(k);
        corrie_solver *solver = NULL;
        assert_ok(*state, corrie_solver_create(system.matrix, &options, &solver));
        for (int round = 0; round < 3; round++) {
            const double length = round == 1 ? 1e-12 : round + 1;
            system.a.value[1] = length;
            system.a.value[3] = -length;
            renew_values(*state, &system);
            assert_ok(*state, solve_with(&system, solver));
            assert_near(hypot(system.x[0] - 3, system.x[1] * length - 2), 0, 1e-10);
            assert_int_equal(system.report.preconditioner,
                             round == 1 ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_NONE);
        }
        corrie_solver_destroy(solver);
        close_system(&system);
    }
}

/* Scaled, the test would pass at (2.5, 1.25), as the damping has little say in it. */
static void an_empty_column_with_damping_brings_no_scaling(void **state) {
    const double values[] = {1, 2, 0, 0, 0, 0}, b[] = {5, 7};
    for (int k = 0; k < 2; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, 2, 3, values), NULL);
        system.b = (double *)b;
        corrie_solver_options options = options_for(k);
        options.damping = 1e-5;
        assert_ok(*state, solve_system(&system, options));
        assert_near(hypot(system.x[0] - 1, system.x[1] - 2), 0, 1e-8);
        close_system(&system);
    }
}

/* The guess stays in the null space, and the rounding in Ax is then larger than b. */
static void a_huge_guess_excuses_no_residual(void **state) {
    const double values[] = {0.3, 0.7, -1.1}, b[] = {M_PI};
    for (int k = 0; k < 2; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, 1, 3, values), NULL);
        system.b = (double *)b;
        for (int j = 0; j < 3; j++)
            system.x[j] = 1e20 * (j + 1);
        corrie_solver_options options = options_for(k);
        options.use_guess = 1;
        assert_int_equal(solve_system(&system, options), CORRIE_STALLED);
        close_system(&system);
    }
}

/* Scaled, orthogonal columns need one iteration, but only if their norms are right. */
static void measures_long_columns(void **state) {
    const int starts[] = {0, 3, 1200, 1456, 1713, 3000};
    test_entries a = test_entries_empty(*state, 3000, 5);
    for (int j = 0; j < 5; j++)
        for (int i = starts[j]; i < starts[j + 1]; i++)
            test_entries_add(&a, i, j, (2 + cos(i)) * pow(1e60, j - 2));
    system_at_hand system = open_system(*state, a, NULL);
    assert_ok(*state, solve_system(&system, options_for(1)));
    assert_int_equal(system.report.iterations, 1);
    close_system(&system);
}

/* A diagonal of 1 to 4 is known wholly after four iterations. */
static void estimates_the_norm_and_condition(void **state) {
    const double values[20] = {[0] = 1, [5] = 2, [10] = 3, [15] = 4};
    for (int k = 0; k < 2; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, 5, 4, values), NULL);
        corrie_solver_options options = options_for(k);
        assert_ok(*state, solve_system(&system, options));
        assert_int_equal(system.report.iterations, 4);
        assert_near(system.report.matrix_norm, sqrt(30), 1e-9);
        assert_near(system.report.condition, sqrt(30 * (1 + 1 / 4.0 + 1 / 9.0 + 1 / 16.0)), 1e-9);
        options.condition_limit = 1.5;
        assert_fails(*state, solve_system(&system, options), CORRIE_STALLED, "limit of 1.5 in iteration 2");
        close_system(&system);
    }
}

static void stops_cleanly_when_there_is_little_to_do(void **state) {
    const double values[] = {2, 0, 0, 2, 0, 0}, sides[][3] = {{0, 0, 0}, {0, 0, 1}, {2, 4, 0}, {2, 4, 9}};
    for (int k = 0; k < 8; k++) {
        system_at_hand system = open_system(*state, dense_entries(*state, 3, 2, values), NULL);
        system.b = (double *)sides[k / 2];
        corrie_solver_options options = options_for(k);
        for (options.use_guess = 0; options.use_guess < 2; options.use_guess++) {
            assert_ok(*state, solve_system(&system, options));
            assert_near(hypot(system.x[0] - system.b[0] / 2, system.x[1] - system.b[1] / 2), 0, 1e-14);
            assert_true(system.report.iterations <= (k >= 4));
            assert_near(system.report.residual_norm, system.b[2], 1e-14);
        }
        close_system(&system);
    }
}

static void is_indifferent_to_scale(void **state) {
    const double scales[][2] = {{1, 1}, {1e150, 1e150}, {1e-150, 1e-150}, {1e-150, 1e150}, {1e150, 1e-150}};
    double first[16];
    for (int k = 0; k < CORRIE_COUNT_OF(scales); k++) {
        test_entries a = generate_entries(*state, "slopes-4");
        for (int64_t e = 0; e < a.count; e++)
            a.value[e] *= scales[k][0];
        system_at_hand system = open_system(*state, a, NULL);
        for (int64_t i = 0; i < a.rows; i++)
            system.b[i] *= scales[k][1];
        corrie_solver_options options = options_for(k);
        options.damping = 0.1 * scales[k][0];
        options.preconditioner = k < 3 ? CORRIE_PRECONDITIONER_NONE : CORRIE_PRECONDITIONER_JACOBI;
        assert_ok(*state, solve_system(&system, options));
        for (int j = 0; j < 16; j++) {
            first[j] = k == 0 ? system.x[j] : first[j];
            assert_near(system.x[j] * (scales[k][0] / scales[k][1]), first[j], 1e-5);
        }
        close_system(&system);
    }
}

/* With a residual of 1e-9 |b|, rounding keeps the true A'r far above tolerance |A| |r|. */
static void allows_for_rounding_but_not_beyond(void **state) {
    system_at_hand system = open_system(*state, generate_entries(*state, "slopes-4"), NULL);
    const double *product = test_entries_times(&system.a, false, system.x), first = system.x[0];
    for (int64_t i = 0; i < system.a.rows; i++)
        system.b[i] = product[i] + 1e-9 * system.b[i];
    for (int k = 0; k < 2; k++) {
        corrie_solver_options options = options_for(k);
        options.tolerance = 1e-12;
        assert_ok(*state, solve_system(&system, options));
        assert_near(system.x[0], first, 1e-7);
        options.tolerance = 1e-30;
        assert_fails(*state, solve_system(&system, options), CORRIE_STALLED, "rounding holds");
        assert_near(system.x[0], first, 1e-7);
    }
    close_system(&system);
}

static int note_and_cancel(void *estimate, const corrie_solver_iteration *iteration, void *stream) {
    (void)stream;
    *(double *)estimate = iteration->relative_residual;
    return iteration->iteration >= 7;
}

/* LSQR's iterate has the least residual in the Krylov space, and LSMR's the least gradient. */
static void keeps_the_last_iterate(void **state) {
    system_at_hand system = open_system(*state, generate_entries(*state, "rays-9"), NULL);
    truth after[2];
    for (int k = 0; k < 2; k++) {
        double estimate = 0;
        corrie_solver_options options = options_for(k);
        options.max_iterations = 7;
        options.progress = note_and_cancel;
        options.progress_data = &estimate;
        assert_int_equal(solve_system(&system, options), CORRIE_CANCELLED);
        assert_int_equal(system.report.iterations, 7);
        assert_near(estimate, system_residual(&system), 1e-12);
        after[k] = truth_of(&system, 0);
        assert_near(system.report.normal_residual_norm, after[k].gradient, 1e-12);
    }
    assert_true(after[0].residual < after[1].residual && after[1].gradient < after[0].gradient);
    close_system(&system);
}

static void solves_several_columns(void **state) {
    const double values[] = {1, 1, 1, -1, 1, 0}, b[3][3] = {{4, 0, 5}, {0, 0, 0}, {1, 1, 1}};
    const double expected[] = {3, 2, 0, 0, 1, 0};
    system_at_hand system = open_system(*state, dense_entries(*state, 3, 2, values), NULL);
    double x[6], by_rows[3][3];
    for (int k = 0; k < 9; k++)
        by_rows[k % 3][k / 3] = b[k / 3][k % 3];
    const corrie_array b_view = corrie_host_array(by_rows, CORRIE_FLOAT64, 3, 3),
                       x_view = corrie_host_array(x, CORRIE_FLOAT64, 2, 3);
    const corrie_solver_options options = options_for(1);
    corrie_solver *solver = NULL;
    assert_ok(*state, corrie_solver_create(system.matrix, &options, &solver));
    assert_ok(*state, corrie_solver_solve(solver, &b_view, &x_view, NULL));
    for (int k = 0; k < 6; k++)
        assert_near(x[k % 2 * 3 + k / 2], expected[k], 1e-12);
    corrie_solver_destroy(solver);
    close_system(&system);
}

/* Both the matrix and its transpose are streamed, and the columns are measured on the host. */
static void solves_out_of_core(void **state) {
    if (!corrie_on_gpu(*state))
        skip();
    test_entries a = test_entries_empty(*state, 2000, 300);
    for (int row = 0; row < a.rows; row++)
        for (int k = 0; k < 24; k++)
            test_entries_add(&a, row, (row + 11 * k) % 300, k == 0 ? 9 : cos(row * (k + 0.5)));
    corrie_context_options limited = test_options_like(*state);
    limited.memory_limit = 400000;
    corrie_context *context = NULL;
    assert_int_equal(corrie_context_create(&limited, &context), CORRIE_OK);
    system_at_hand system = open_system(context, a, NULL);
    assert_true(test_matrix_info(system.matrix).streamed_bytes > 0);
    corrie_solver_options options = options_for(1);
    options.preconditioner = CORRIE_PRECONDITIONER_JACOBI;
    options.tolerance = 1e-4;
    assert_ok(context, solve_system(&system, options));
    check_solution(&system, 0, options.tolerance);
    close_system(&system);
    corrie_context_destroy(context);
}

static void read_real_rhs(corrie_context *context, system_at_hand *system, const char *field) {
    char name[200];
    assert_true(snprintf(name, sizeof name, "least-squares/%.*s", (int)strcspn(field, "\t"), field) > 0);
    const bool is_file = strstr(name, ".mtx") != NULL;
    for (int64_t i = 0; i < system->a.rows; i++)
        system->b[i] = is_file ? 0 : (double)(1 + i % 7);
    if (!is_file)
        return;
    test_entries b = read_entries(context, name);
    for (int64_t k = 0; k < b.count; k++)
        system->b[b.row[k]] = b.value[k];
    test_entries_free(&b);
}

static void solves_the_real_matrices(void **state) {
    enum {
        LEAST_RESIDUAL = 14,
        RHS = 15
    };
    FILE *index = fopen(test_data_path("matrices/INDEX.tsv"), "r");
    assert_non_null(index);
    int solved = 0;
    for (char line[4096]; fgets(line, sizeof line, index);) {
        const double least = strtod(index_field(line, LEAST_RESIDUAL), NULL);
        const char *rhs = index_field(line, RHS), *shortest = strstr(line, "min-norm |x|=");
        line[strcspn(line, "\t")] = '\0';
        if (!strstr(line, "least-squares/") || strstr(line, "_b.") || (test_is_quick() && !strstr(line, "ash219")))
            continue;
        system_at_hand system = open_system(*state, read_entries(*state, line), NULL);
        read_real_rhs(*state, &system, rhs);
        for (int k = 0; k < 2; k++, solved++) {
            corrie_solver_options options = options_for(k);
            options.tolerance = 1e-10;
            assert_ok(*state, solve_system(&system, options));
            const double rhs_norm = norm_of(system.b, system.a.rows);
            assert_near(truth_of(&system, 0).residual, least, least < 1e-8 * rhs_norm ? 1e-8 * rhs_norm : 1e-6 * least);
            if (shortest)
                assert_near(norm_of(system.x, system.a.cols) / strtod(strchr(shortest, '=') + 1, NULL), 1, 1e-6);
        }
        close_system(&system);
    }
    assert_int_equal(fclose(index), 0);
    assert_true(solved >= (test_is_quick() ? 2 : 14));
}

static corrie_status use_everything(corrie_context *context) {
    int32_t rows[] = {0, 1, 2, 2}, cols[] = {0, 1, 0, 1};
    double values[] = {2, 4, 1, 1}, b[] = {1, 2, 3}, x[2];
    system_at_hand system = {
        .a = {.rows = 3, .cols = 2, .count = 4, .row = rows, .col = cols, .value = values}, .b = b, .x = x};
    corrie_solver_options options = options_for(1);
    options.damping = 1;
    options.preconditioner = CORRIE_PRECONDITIONER_JACOBI;
    corrie_status status = test_entries_to_matrix(context, &system.a, NULL, &system.matrix);
    status = status ? status : solve_system(&system, options);
    corrie_matrix_destroy(system.matrix);
    return status;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, use_everything);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(solves_in_every_variant),
    cmocka_unit_test(solves_at_awkward_sizes),
    cmocka_unit_test(solves_large_surveys),
    cmocka_unit_test(finds_the_shortest_solution),
    cmocka_unit_test(scales_columns_that_differ_widely),
    cmocka_unit_test(an_empty_column_with_damping_brings_no_scaling),
    cmocka_unit_test(a_huge_guess_excuses_no_residual),
    cmocka_unit_test(measures_long_columns),
    cmocka_unit_test(estimates_the_norm_and_condition),
    cmocka_unit_test(stops_cleanly_when_there_is_little_to_do),
    cmocka_unit_test(is_indifferent_to_scale),
    cmocka_unit_test(allows_for_rounding_but_not_beyond),
    cmocka_unit_test(keeps_the_last_iterate),
    cmocka_unit_test(solves_several_columns),
    cmocka_unit_test(solves_out_of_core),
    cmocka_unit_test(solves_the_real_matrices),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_lsmr = {TEST_SUITE(tests)};
