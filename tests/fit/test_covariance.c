/* Covariance, against closed forms. */
#include <math.h>
#include <stdlib.h>

#include "problem/sums.h"
#include "support/fitting.h"

static corrie_covariance *covariance_of(corrie_context *context, corrie_problem *problem, int64_t degrees_of_freedom) {
    corrie_covariance *covariance = NULL;
    corrie_covariance_report report = {.size = sizeof report};
    double cost = 0;
    assert_ok(context, corrie_covariance_create(problem, &covariance, &report));
    assert_ok(context, corrie_problem_cost(problem, &cost));
    assert_near(report.chi_square, 2 * cost, 1e-6 * cost);
    assert_int_equal(report.degrees_of_freedom, degrees_of_freedom);
    return covariance;
}

static void assert_singular(corrie_context *context, corrie_problem *problem, const char *words) {
    corrie_covariance *covariance = NULL;
    corrie_covariance_report report = {.size = sizeof report, .chi_square = -1};
    assert_fails(context, corrie_covariance_create(problem, &covariance, &report), CORRIE_SINGULAR, words);
    assert_true(!covariance && report.chi_square >= 0);
}

static test_problem open_line(corrie_context *context, corrie_precision precision, double origin) {
    test_problem test = test_problem_open(context,
                                          "variable a: real\nvariable b: real\nvariable spare: real[2]\n"
                                          "residual f(p: a, q: b, t: real) { return p + q * t - 1 }",
                                          precision);
    test_set_variables(&test, "a", (double[]){0}, 1, 1);
    test_set_variables(&test, "b", (double[]){0}, 1, 1);
    const double rows[] = {0, 0, origin - 1, 0, 0, origin, 0, 0, origin + 2};
    assert_ok(context, test_set_residuals(&test, "f", rows, 3, (int[]){1, 1, 1, 0}));
    const corrie_array weights = corrie_host_array((double[]){2, 5, 1}, CORRIE_FLOAT64, 3, 1);
    assert_ok(context, corrie_problem_set_weights(test.problem, "f", &weights));
    return test;
}

/* The weights sum to 8, the weighted mean of t is the origin, and its weighted sum of squares about that is 6. At 1e9
 * the normal equations would be singular. */
static void a_weighted_line_far_from_zero(void **state) {
    for (int k = 0; k < 3; k++) {
        const double origin = (double[]){3, 1e9, 30}[k], tolerance = k == 0 ? 1e-14 : 1e-5;
        test_problem test = open_line(*state, k == 2 ? CORRIE_SINGLE : CORRIE_DOUBLE, origin);
        corrie_covariance *covariance = covariance_of(*state, test.problem, 1);
        test_set_variables(&test, "a", (double[]){1, 2}, 2, 1); /* which must not reach the covariance */
        double value = 0;
        const corrie_array result = corrie_host_array(&value, CORRIE_FLOAT64, 1, 1);
        assert_ok(*state, corrie_covariance_standard_errors(covariance, "a", &result));
        assert_near(value / sqrt(1.0 / 8 + origin * origin / 6), 1, tolerance);
        assert_ok(*state, corrie_covariance_standard_errors(covariance, "b", &result));
        assert_near(value, sqrt(1.0 / 6), tolerance);
        assert_ok(*state, corrie_covariance_block(covariance, "a", NULL, "b", NULL, &result));
        assert_near(value / origin, -1.0 / 6, tolerance);
        corrie_covariance_destroy(covariance);
        test_problem_close(&test);
    }
}

static void fixed_tables_are_zero_and_unused_ones_singular(void **state) {
    test_problem test = open_line(*state, CORRIE_DOUBLE, 3);
    const corrie_array all = corrie_host_array((uint8_t[]){1}, CORRIE_UINT8, 1, 1);
    double value = 1;
    const corrie_array result = corrie_host_array(&value, CORRIE_FLOAT64, 1, 1);
    test_set_variables(&test, "spare", (double[]){1, 2}, 1, 2);
    assert_singular(*state, test.problem, "no residual uses table 'spare'");
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "spare", &all));
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "b", &all));
    corrie_covariance *covariance = covariance_of(*state, test.problem, 2);
    assert_ok(*state, corrie_covariance_block(covariance, "a", NULL, "b", NULL, &result));
    assert_true(value == 0);
    assert_ok(*state, corrie_covariance_block(covariance, "a", NULL, "a", NULL, &result));
    assert_near(value, 1.0 / 8, 1e-15);

    const corrie_array past_end = corrie_host_array((int32_t[]){1}, CORRIE_INT32, 1, 1);
    assert_fails(*state, corrie_covariance_block(covariance, "a", &past_end, "a", NULL, &result), CORRIE_INVALID_DATA,
                 "not a row of table 'a'");
    assert_fails(*state, corrie_covariance_standard_errors(covariance, "f", &result), CORRIE_INVALID_ARGUMENT,
                 "no variable table 'f'");
    assert_fails(*state, corrie_covariance_standard_errors(covariance, "spare", &result), CORRIE_INVALID_ARGUMENT,
                 "errors");
    assert_fails(*state, corrie_covariance_standard_errors(covariance, "a", &past_end), CORRIE_INVALID_ARGUMENT,
                 "floating");
    corrie_covariance_destroy(covariance);

    assert_ok(*state, corrie_problem_set_fixed(test.problem, "a", &all));
    corrie_covariance_destroy(covariance_of(*state, test.problem, 3));
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "a", NULL));
    test_set_variables(&test, "a", (double[]){1, 2}, 2, 1);
    assert_singular(*state, test.problem, "table 'a', row 1, component 0 (counted from 0) changes no residual");
    test_problem_close(&test);
}

/* A random walk from a fixed start, whose steps have the variance 1/4: C[i][j] = min(i, j) / 4. */
static void check_walk(corrie_context *context, int n, bool by_differences) {
    test_sums *sums = test_sums_new(context, n, 2 * n);
    for (int i = 1; i < n; i++) {
        test_sums_add(sums, i, 2);
        test_sums_add(sums, i - 1, -2);
        test_sums_end_row(sums, 0);
    }
    sums->by_differences = by_differences;
    assert_ok(context, test_sums_open(sums));
    assert_singular(context, sums->problem, "can be traded against other unknowns");
    double *values = calloc(3 * (size_t)n, sizeof *values);
    const corrie_array column = corrie_host_array(values, CORRIE_FLOAT64, n, 1);
    values[0] = 1;
    assert_ok(context, corrie_problem_set_fixed(sums->problem, "x", &column));
    corrie_covariance *covariance = covariance_of(context, sums->problem, 0);
    assert_ok(context, corrie_covariance_standard_errors(covariance, "x", &column));
    for (int i = 0; i < n; i++)
        assert_near(values[i], sqrt(i / 4.0), 1e-8 * i);

    const int32_t chosen[] = {n - 1, 0, 5};
    const corrie_array rows = corrie_host_array(chosen, CORRIE_INT32, 3, 1);
    const corrie_array wide = corrie_host_array(values, CORRIE_FLOAT64, 3, n);
    assert_ok(context, corrie_covariance_block(covariance, "x", &rows, "x", NULL, &wide));
    for (int k = 0; k < 3 * n; k++) {
        const int32_t row = chosen[k / n];
        assert_near(values[k], fmin(row, k % n) / 4, 1e-8 * row);
    }
    corrie_covariance_destroy(covariance);
    free(values);
    test_sums_free(sums);
}

static void a_random_walk_by_qr_and_by_cholesky(void **state) {
    check_walk(*state, 20, false);
    check_walk(*state, 128, true);
    check_walk(*state, 129, true);
    if (!test_is_quick())
        check_walk(*state, 3000, false); /* in more than one batch */
}

static void the_noise_of_differences_is_not_taken_for_rank(void **state) {
    test_sums *sums = test_sums_new(*state, 2, 20);
    for (int i = 0; i < 10; i++) {
        test_sums_add(sums, 0, 1 + sin(i));
        test_sums_add(sums, 1, 0.3 * (1 + sin(i)));
        test_sums_end_row(sums, i);
    }
    sums->bend = 0.3;
    for (int form = 0; form < 4; form++) {
        sums->by_differences = form & 1;
        sums->precision = form & 2 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        assert_ok(*state, test_sums_open(sums));
        assert_singular(*state, sums->problem, "table 'x', row 1");
    }
    test_sums_free(sums);
}

/* Each rotation turns the three axes. A step d moves axis v by d x v, so J'J = 2 I whatever the rotation is. */
static void rotations_have_three_components(void **state) {
    enum {
        MOST = 50
    };
    static const char text[] = "variable q: so3\nresidual f(r: q, v: real[3]) { return rotate(r, v) - v }";
    double values[MOST][4], rows[3 * MOST][4] = {{0}}, block[6][3];
    uint64_t seed = 1;
    for (int k = 0; k < 4 * MOST; k++)
        values[k / 4][k % 4] = test_normal(&seed);
    for (int i = 0; i < 3 * MOST; i++) {
        rows[i][0] = floor(i / 3.0);
        rows[i][1 + i % 3] = 1 + rows[i][0];
    }
    for (int count = 4; count <= MOST; count += MOST - 4) {
        test_problem test = test_problem_open(*state, text, CORRIE_DOUBLE);
        test_set_variables(&test, "q", values[0], count, 4);
        assert_ok(*state, test_set_residuals(&test, "f", rows[0], 3 * (int64_t)count, (int[]){1, 3, 0}));
        corrie_covariance *covariance = covariance_of(*state, test.problem, 6 * (int64_t)count);
        int size = 0;
        assert_ok(*state, corrie_covariance_tangent_size(covariance, "q", &size));
        assert_int_equal(size, 3);
        const corrie_array two = corrie_host_array((int64_t[]){1, 3}, CORRIE_INT64, 2, 1);
        const corrie_array one = corrie_host_array((double[]){3}, CORRIE_FLOAT64, 1, 1);
        const corrie_array result = corrie_host_array(block, CORRIE_FLOAT64, 6, 3);
        assert_ok(*state, corrie_covariance_block(covariance, "q", &two, "q", &one, &result));
        for (int k = 0; k < 18; k++)
            assert_near(block[k / 3][k % 3], k / 3 == 3 + k % 3 ? 1.0 / (2 * 4 * 4) : 0, 1e-15);
        corrie_covariance_destroy(covariance);
        test_problem_close(&test);
    }
}

static corrie_status find_a_block_by_cholesky(corrie_context *context) {
    test_sums *sums = test_sums_random(context, 130, 2);
    corrie_covariance *covariance = NULL;
    double value = 0;
    const corrie_array row = corrie_host_array((int32_t[]){7}, CORRIE_INT32, 1, 1);
    const corrie_array result = corrie_host_array(&value, CORRIE_FLOAT64, 1, 1);
    corrie_status status = test_sums_open(sums);
    if (status == CORRIE_OK)
        status = corrie_covariance_create(sums->problem, &covariance, NULL);
    if (status == CORRIE_OK)
        status = corrie_covariance_block(covariance, "x", &row, "x", &row, &result);
    corrie_covariance_destroy(covariance);
    test_sums_free(sums);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, find_a_block_by_cholesky);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_weighted_line_far_from_zero),
    cmocka_unit_test(fixed_tables_are_zero_and_unused_ones_singular),
    cmocka_unit_test(a_random_walk_by_qr_and_by_cholesky),
    cmocka_unit_test(the_noise_of_differences_is_not_taken_for_rank),
    cmocka_unit_test(rotations_have_three_components),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_covariance = {TEST_SUITE(tests)};
