/* Awkward problems, whose answers are known in closed form. */
#include <math.h>
#include <stdio.h>

#include "core/base.h"
#include "support/fitting.h"

static const int one_slot[] = {1, 1, 0}, two_slots[] = {1, 1, 1, 0};

/* One unknown x, and one residual: a formula of x and of the datum z. */
static test_problem open_scalar(corrie_context *context, const char *formula, double x, double z) {
    char text[256];
    snprintf(text, sizeof text, "variable v: real\nresidual f(x: v, z: real) { return %s }", formula);
    test_problem test = test_problem_open(context, text, CORRIE_DOUBLE);
    test_set_variables(&test, "v", &x, 1, 1);
    assert_ok(context, test_set_residuals(&test, "f", (double[]){0, z}, 1, one_slot));
    return test;
}

static double scalar_of(test_problem *test) {
    double x = NAN;
    test_get_variables(test, "v", &x, 1, 1);
    return x;
}

static int count_rejections(void *data, const corrie_fit_iteration *iteration, void *stream) {
    (void)stream;
    *(int *)data += !iteration->accepted;
    return 0;
}

static void a_start_that_is_not_finite_is_refused_with_its_row(void **state) {
    test_problem test = open_scalar(*state, "sqrt(x) - z", 1, 0);
    test_set_variables(&test, "v", (double[]){4, -1, 0}, 3, 1);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){2, 1, 0, 1, 1, 1}, 3, one_slot));
    double cost = 0;
    assert_fails(*state, corrie_problem_cost(test.problem, &cost), CORRIE_INVALID_DATA,
                 "table 'f', row 2 (counted from 0): the residual");
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_DATA, "table 'f', row 0 (counted from 0): a derivative");

    /* The derivative of a fixed component does not matter. */
    test_set_variables(&test, "v", (double[]){4, 9, 0}, 3, 1);
    const corrie_array mask = corrie_host_array((uint8_t[]){0, 0, 1}, CORRIE_UINT8, 3, 1);
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", &mask));
    assert_ok(*state, test_fit(&test));
    assert_near(test.report.final_cost, 0.5, 1e-12);
    test_problem_close(&test);
}

static void a_trial_that_is_not_finite_is_rejected(void **state) {
    test_problem test = open_scalar(*state, "sqrt(x) - z", 100, 0.5); /* the first step leads to -90 */
    int rejections = 0;
    test.options.progress = count_rejections;
    test.options.progress_data = &rejections;
    assert_ok(*state, test_fit(&test));
    assert_true(rejections > 0);
    assert_near(scalar_of(&test), 0.25, 1e-12);
    test_problem_close(&test);
}

static void huge_damping_is_not_convergence(void **state) {
    /* The cost jumps up just below the start, where its slope leads. */
    test_problem test = open_scalar(*state, "where(x < z, x + 10, x)", 1, 1);
    for (int loose = 0; loose < 2; loose++) {
        test.options.tolerance = loose ? 0.01 : 0;
        assert_fails(*state, test_fit(&test), CORRIE_STALLED, "gradient is not small");
        assert_near(scalar_of(&test), 1, 0);
    }
    test_problem_close(&test);
}

static void a_flat_valley_is_followed_to_its_end(void **state) {
    /* Along x + y = 0 the first damping allows a fall of 1e-10 of the cost; the whole fall is all of it. */
    test_problem test = test_problem_open(
        *state, "variable v: real[2]\nresidual f(p: v, z: real) { return [p[0] + p[1], 1e-7 * (p[0] - p[1]) - z] }",
        CORRIE_DOUBLE);
    test_set_variables(&test, "v", (double[]){0, 0}, 1, 2);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0, 1}, 1, one_slot));
    test.options.tolerance = 1e-6;
    assert_ok(*state, test_fit(&test));
    assert_near(test.report.final_cost, 0, 1e-12);
    test_problem_close(&test);
}

static const char differences[] = "variable v: real\nvariable unused: real[2]\n"
                                  "residual gap(a: v, b: v, z: real) { return a - b - z }\n"
                                  "residual product(a: v, b: v, z: real) { return a * b - z }\n";

/* A chain with a free gauge, far from the origin. Its length needs 64-bit keys for its pairs. */
static void map_coordinates_with_nothing_fixed(void **state) {
    const int n = test_is_quick() ? 1025 : 50000;
    double *x = test_calloc(n, sizeof(double)), *rows = test_calloc(3 * (size_t)n, sizeof(double));
    uint64_t seed = 3;
    for (int64_t i = 0; i < n; i++) {
        x[i] = 5e6 + (double)i * 0.125 + test_uniform(&seed, -1, 1);
        rows[3 * i] = (double)(i + 1), rows[3 * i + 1] = (double)i, rows[3 * i + 2] = 0.125;
    }
    test_problem test = test_problem_open(*state, differences, CORRIE_DOUBLE);
    test_set_variables(&test, "v", x, n, 1);
    assert_ok(*state, test_set_residuals(&test, "gap", rows, n - 1, two_slots));
    assert_ok(*state, test_fit(&test));
    assert_int_equal(test.report.linear_solver, CORRIE_LINEAR_SPARSE_CHOLESKY);
    assert_null(test.report.eliminated_table);
    test_get_variables(&test, "v", x, n, 1);
    for (int i = 1; i < n; i++)
        assert_near(x[i] - x[i - 1], 0.125, 1e-8);
    test_problem_close(&test);
    test_free(x);
    test_free(rows);
}

static void a_variable_twice_in_a_row_and_one_in_none(void **state) {
    static const corrie_linear_solver solvers[] = {CORRIE_LINEAR_DENSE_CHOLESKY, CORRIE_LINEAR_SPARSE_CHOLESKY,
                                                   CORRIE_LINEAR_PCG};
    test_problem test = test_problem_open(*state, differences, CORRIE_DOUBLE);
    test_set_variables(&test, "unused", (double[]){1e300, -0.0}, 1, 2);
    assert_ok(*state, test_set_residuals(&test, "product", (double[]){1, 1, 2}, 1, two_slots));
    for (int k = 0; k < CORRIE_COUNT_OF(solvers); k++) {
        double x[2] = {1e300, 1}, unused[2];
        test_set_variables(&test, "v", x, 2, 1);
        test.options.linear_solver = solvers[k];
        assert_ok(*state, test_fit(&test));
        assert_in_range(test.report.iterations, 1, 10); /* half the derivative would take far longer */
        test_get_variables(&test, "v", x, 2, 1);
        test_get_variables(&test, "unused", unused, 1, 2);
        assert_near(x[1], sqrt(2), 1e-15);
        assert_true(x[0] == 1e300 && unused[0] == 1e300 && signbit(unused[1]));
    }
    test_problem_close(&test);
}

static void one_variable_shared_by_very_many_rows(void **state) {
    const int n = test_is_quick() ? 20000 : 1000000;
    double *rows = test_calloc(2 * (size_t)n, sizeof(double));
    for (int i = 0; i < n; i++)
        rows[2 * i + 1] = i;
    test_problem test = open_scalar(*state, "x - z", 0, 0);
    assert_ok(*state, test_set_residuals(&test, "f", rows, n, one_slot));
    assert_ok(*state, test_fit(&test));
    assert_null(test.report.eliminated_table); /* a few threads would have had all the rows */
    assert_near(scalar_of(&test), (n - 1) / 2.0, 1e-7 * n);
    test_problem_close(&test);
    test_free(rows);
}

static void nothing_to_do_is_converged(void **state) {
    test_problem test = test_problem_open(*state, differences, CORRIE_DOUBLE);
    assert_ok(*state, test_fit(&test));
    assert_string_equal(test.report.stop_reason, "the cost is zero");
    test_set_variables(&test, "v", (double[]){3, 1}, 2, 1);
    assert_ok(*state, test_set_residuals(&test, "gap", (double[]){0, 1, 0}, 1, two_slots));
    const corrie_array all = corrie_host_array((uint8_t[]){1}, CORRIE_UINT8, 1, 1);
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", &all));
    assert_ok(*state, test_fit(&test));
    assert_string_equal(test.report.stop_reason, "no variable is free");
    assert_near(test.report.final_cost, 2, 0);

    /* At an exact stationary point the step is zero. */
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", NULL));
    assert_ok(*state, test_set_residuals(&test, "gap", (double[]){0, 1, 1, 0, 1, 3}, 2, two_slots));
    for (int iterative = 0; iterative < 2; iterative++) {
        test.options.linear_solver = iterative ? CORRIE_LINEAR_PCG : CORRIE_LINEAR_AUTO;
        assert_ok(*state, test_fit(&test));
        assert_near(test.report.final_cost, 1, 0);
    }
    test_problem_close(&test);
}

static int cancel_at_two(void *data, const corrie_fit_iteration *iteration, void *stream) {
    (void)stream;
    test_problem *test = data;
    assert_near(pow(sqrt(scalar_of(test)) - 3, 2) / 2, iteration->cost, 1e-12);
    return iteration->iteration == 2;
}

static void cancelling_keeps_the_best_values(void **state) {
    test_problem test = open_scalar(*state, "sqrt(x) - z", 7, 3);
    test.options.progress = cancel_at_two;
    test.options.progress_data = &test;
    assert_fails(*state, test_fit(&test), CORRIE_CANCELLED, "2 iterations");
    double cost = 0;
    assert_ok(*state, corrie_problem_cost(test.problem, &cost));
    assert_near(cost, test.report.final_cost, 0);
    assert_true(cost < test.report.initial_cost / 100);
    test_problem_close(&test);
}

static void options_that_cannot_be_honoured_are_refused(void **state) {
    test_problem test = open_scalar(*state, "x - z", 0, 1);
    test.options.linear_solver = CORRIE_LINEAR_DENSE_CHOLESKY;
    test.options.max_linear_iterations = 5;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "max_linear_iterations");
    test.options.tolerance = NAN;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "tolerance");
    test.report.size = 0;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "report");
    test_problem_close(&test);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_start_that_is_not_finite_is_refused_with_its_row),
    cmocka_unit_test(a_trial_that_is_not_finite_is_rejected),
    cmocka_unit_test(huge_damping_is_not_convergence),
    cmocka_unit_test(a_flat_valley_is_followed_to_its_end),
    cmocka_unit_test(map_coordinates_with_nothing_fixed),
    cmocka_unit_test(a_variable_twice_in_a_row_and_one_in_none),
    cmocka_unit_test(one_variable_shared_by_very_many_rows),
    cmocka_unit_test(nothing_to_do_is_converged),
    cmocka_unit_test(cancelling_keeps_the_best_values),
    cmocka_unit_test(options_that_cannot_be_honoured_are_refused),
};

const test_suite suite_fit_pitfalls = {TEST_SUITE(tests)};
