/* Telling a minimum or a root from a stall, where the last steps are misleading. */
#include <math.h>
#include <stdio.h>

#include "core/base.h"
#include "fit/settings.h"

static void only_a_small_residual_is_a_root(void **state) {
    test_problem test = test_open_valley(*state, 0);
    test.options.equations = 1;
    test_check_valley(&test, -1.2, 1, CORRIE_OK, 1, 1);
    assert_near(test.report.final_cost, 0, 1e-20);
    const corrie_array offset = corrie_host_array((double[]){1e-6}, CORRIE_FLOAT64, 1, 1);
    assert_ok(*state, corrie_problem_set_data(test.problem, "f", "z", &offset));
    test_check_valley(&test, -1.2, 1, CORRIE_NOT_A_ROOT, 1, 1);
    test.options.residual_tolerance = 1.01e-6;
    test_check_valley(&test, -1.2, 1, CORRIE_OK, 1, 1);
    test.options.equations = 0;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "residual_tolerance");
    test_problem_close(&test);
}

static void a_derivative_may_vanish_at_the_minimum(void **state) {
    test_problem test = test_problem_open(
        *state, "variable v: real[2]\nresidual f(p: v) { return [p[0]^2 + 1, p[1]^3 - 8] }", CORRIE_DOUBLE);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    for (int setting = 0; setting < test_setting_count(); setting++) {
        double p[2] = {2, 30};
        test_choose_setting(&test, setting);
        if (test.options.method == CORRIE_FIT_GAUSS_NEWTON) /* its step is unbounded there */
            continue;
        test_set_variables(&test, "v", p, 1, 2);
        assert_ok(*state, test_fit(&test));
        test_get_variables(&test, "v", p, 1, 2);
        assert_near(p[0], 0, 1e-5);
        assert_near(p[1], 2, 1e-5);
    }
    test_problem_close(&test);
}

/* No earlier Jacobian gives these a scale. In the last, that must not keep the second unknown from moving. */
static void a_fit_may_start_where_a_derivative_all_but_vanishes(void **state) {
    static const struct {
        const char *residuals;
        double start[2], cost;
    } cases[] = {{"cos(p[0]) + 2, p[1]^2 + 1", {3.141592653589793, 1e-30}, 1},
                 {"p[0]^4 - p[0]^2 + 1, p[1]", {0.7071067811865476, 0}, 0.28125},
                 {"cos(p[0]) + 2, p[1]", {3.1415926, 0}, 0.5},
                 {"2 - exp(-(1e9 * p[0])^2) / 10, p[1]", {1e-25, 0}, 1.805},
                 {"p[0]^2 + 1, p[1] - 1", {1e-20, 5}, 0.5}};
    for (int k = 0; k < (test_is_quick() ? 1 : CORRIE_COUNT_OF(cases)); k++) {
        char text[256];
        snprintf(text, sizeof text, "variable v: real[2]\nresidual f(p: v) { return [%s] }", cases[k].residuals);
        test_problem test = test_problem_open(*state, text, CORRIE_DOUBLE);
        assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
        for (int setting = 0; setting < test_setting_count(); setting += test_is_quick() ? 3 : 1) {
            test_choose_setting(&test, setting);
            if (test.options.method == CORRIE_FIT_GAUSS_NEWTON)
                continue;
            test_set_variables(&test, "v", cases[k].start, 1, 2);
            assert_ok(*state, test_fit(&test));
            assert_near(test.report.final_cost, cases[k].cost, 1e-11);
        }
        test_problem_close(&test);
    }
}

static test_problem open_pair(corrie_context *context, const char *residuals, corrie_precision precision) {
    char text[256];
    snprintf(text, sizeof text, "variable v: real[2]\nresidual f(p: v) { return [%s] }", residuals);
    test_problem test = test_problem_open(context, text, precision);
    assert_ok(context, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    return test;
}

/* None has a root. The first step from a stationary point goes to where the period is lost in rounding. */
static void a_leap_to_huge_values_is_neither_root_nor_minimum(void **state) {
    static const struct {
        const char *residuals;
        corrie_precision precision;
        double start[2], least_cost;
    } cases[] = {{"sin(p[0]) - 2, p[1]", CORRIE_DOUBLE, {-M_PI / 2, 0}, 0.5},
                 {"cos(p[0]) + 2, p[1] - 1000", CORRIE_SINGLE, {1e-7, 0}, 0.5},
                 {"sin(p[0]^2) + 1.5, p[1]", CORRIE_DOUBLE, {1e-15, 0}, 0.125},
                 {"cos(p[0]) + 2, p[1] - 1e6 - 0.3", CORRIE_SINGLE, {3, 1e6 + 100}, 0.5},
                 {"sin(p[0]) - 2, p[1] - 1e15 - 0.3", CORRIE_DOUBLE, {-M_PI / 2, 1e15 + 100}, 0.5},
                 {"sin(p[0]^2) + 1.5, p[1] - 1e15 - 0.3", CORRIE_DOUBLE, {1e-7, 1e15 + 100}, 0.125}};
    static const corrie_fit_method methods[] = {CORRIE_FIT_AUTO, CORRIE_FIT_LM, CORRIE_FIT_DOGLEG};
    for (int k = 0; k < (test_is_quick() ? 1 : CORRIE_COUNT_OF(cases)); k++) {
        test_problem test = open_pair(*state, cases[k].residuals, cases[k].precision);
        test.options.max_iterations = 200;
        for (int setting = test_is_quick() ? 4 : 0; setting < 2 * CORRIE_COUNT_OF(methods); setting++) {
            test.options.method = methods[setting / 2];
            test.options.equations = setting % 2;
            test_set_variables(&test, "v", cases[k].start, 1, 2);
            const corrie_status status = test_fit(&test);
            if (status == CORRIE_OK && !test.options.equations)
                assert_near(test.report.final_cost, cases[k].least_cost, 0.01);
            else
                assert_true(status == CORRIE_STALLED || status == CORRIE_NOT_A_ROOT);
        }
        test_problem_close(&test);
    }
}

/* From so far below the data, a step either overflows or gains less than rounding. The data are exact. */
static void a_wall_beyond_a_plateau_is_no_minimum(void **state) {
    static const struct {
        corrie_precision precision;
        double height;
    } cases[] = {
        {CORRIE_DOUBLE, 17}, {CORRIE_DOUBLE, 21}, {CORRIE_DOUBLE, 30}, {CORRIE_SINGLE, 8}, {CORRIE_SINGLE, 11}};
    for (int k = 0; k < (test_is_quick() ? 1 : CORRIE_COUNT_OF(cases)); k++) {
        char residuals[128];
        snprintf(residuals, sizeof residuals, "exp(p[0] + p[1]) - 1e%g, exp(p[0] + 3 * p[1]) - 4e%g", cases[k].height,
                 cases[k].height);
        test_problem test = open_pair(*state, residuals, cases[k].precision);
        for (int dogleg = 0; dogleg < (test_is_quick() ? 1 : 2); dogleg++) {
            double p[2] = {0, 0};
            test.options.method = dogleg ? CORRIE_FIT_DOGLEG : CORRIE_FIT_LM;
            test_set_variables(&test, "v", p, 1, 2);
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", p, 1, 2);
            assert_near(p[0], cases[k].height * M_LN10 - M_LN2, 1e-4);
            assert_near(p[1], M_LN2, 1e-4);
        }
        test_problem_close(&test);
    }
}

/* Which unknowns a bound holds depends on the scales, which the search for a dip changes. */
static void a_dip_is_found_within_bounds(void **state) {
    test_problem test = open_pair(*state, "exp(p[0]) - 3, exp(p[1]) - 5", CORRIE_SINGLE);
    const corrie_array lower = corrie_host_array((double[]){-70, -70}, CORRIE_FLOAT64, 1, 2);
    const corrie_array upper = corrie_host_array((double[]){4, 4}, CORRIE_FLOAT64, 1, 2);
    double p[2] = {-17, -23};
    test_set_variables(&test, "v", p, 1, 2);
    assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, &upper));
    assert_ok(*state, test_fit(&test));
    test_get_variables(&test, "v", p, 1, 2);
    assert_near(p[0], log(3), 1e-5);
    assert_near(p[1], log(5), 1e-5);
    test_problem_close(&test);
}

/* Its residual is rounding error, and yet not small against the first one. */
static void a_root_may_be_huge_though_the_start_is_not(void **state) {
    test_problem test = open_pair(*state, "p[0] - 1e13 * p[1] + 0.3, p[1] - 1.1", CORRIE_DOUBLE);
    for (int equations = 0; equations < 2; equations++) {
        double p[2] = {0, 0};
        test.options.equations = equations;
        test.options.method = CORRIE_FIT_GAUSS_NEWTON;
        test_set_variables(&test, "v", p, 1, 2);
        assert_ok(*state, test_fit(&test));
        test_get_variables(&test, "v", p, 1, 2);
        assert_near(p[0], 1.1e13 - 0.3, 0.01);
    }
    test_problem_close(&test);
}

static void powells_singular_function_ends_promptly(void **state) {
    test_problem test = test_problem_open(*state,
                                          "variable v: real[4]\nresidual f(x: v) { return [x[0] + 10*x[1], sqrt(5) * "
                                          "(x[2] - x[3]), (x[1] - 2*x[2])^2, sqrt(10) * (x[0] - x[3])^2] }",
                                          CORRIE_DOUBLE);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    for (int dogleg = 0; dogleg < 2; dogleg++) {
        test.options.method = dogleg ? CORRIE_FIT_DOGLEG : CORRIE_FIT_LM;
        test.options.max_iterations = 500;
        test_set_variables(&test, "v", (double[]){3, -1, 0, 1}, 1, 4);
        assert_ok(*state, test_fit(&test));
        assert_near(test.report.final_cost, 0, 1e-29);
    }
    test_problem_close(&test);
}

static void a_jump_stalls_every_method(void **state) {
    test_problem test = test_problem_open(
        *state, "variable v: real\nresidual f(x: v) { return where(x < 1, x + 10, x) }", CORRIE_DOUBLE);
    test_set_variables(&test, "v", (double[]){1}, 1, 1);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    for (int setting = 0; setting < test_setting_count(); setting++) {
        test_choose_setting(&test, setting);
        assert_fails(*state, test_fit(&test), CORRIE_STALLED, "gradient is not small");
    }
    test_problem_close(&test);
}

enum {
    SAMPLES = 50
};

/* A curve in x with two parameters p, and samples of offset + 3 exp(-x). */
static test_problem open_curve(corrie_context *context, const char *curve, corrie_precision precision, double offset) {
    char text[256];
    snprintf(text, sizeof text, "variable v: real[2]\nresidual f(p: v, x: real, y: real) { return %s - y }", curve);
    test_problem test = test_problem_open(context, text, precision);
    double rows[SAMPLES][3] = {{0}};
    for (int i = 0; i < SAMPLES; i++) {
        rows[i][1] = i * 0.08;
        rows[i][2] = offset + 3 * exp(-rows[i][1]);
    }
    assert_ok(context, test_set_residuals(&test, "f", rows[0], SAMPLES, (int[]){1, 1, 1, 0}));
    return test;
}

/* Each falls from a start where the Jacobian is larger by dozens of powers of ten. In the first, the rate must still
 * move once the amplitude is all but 0; in the second, the derivative vanishes at the minimum. */
static void scales_from_a_far_start_neither_end_nor_stall_a_fit(void **state) {
    test_problem growth = open_curve(*state, "p[0] * exp(p[1] * x)", CORRIE_DOUBLE, 0);
    test_problem bowl =
        test_problem_open(*state, "variable v: real\nresidual f(x: v) { return exp(x) + exp(10 - x) }", CORRIE_DOUBLE);
    assert_ok(*state, test_set_residuals(&bowl, "f", (double[]){0}, 1, (int[]){1, 0}));
    for (int dogleg = 0; dogleg < 2; dogleg++) {
        growth.options.method = bowl.options.method = dogleg ? CORRIE_FIT_DOGLEG : CORRIE_FIT_LM;
        test_set_variables(&growth, "v", (double[]){1, 20}, 1, 2);
        assert_ok(*state, test_fit(&growth));
        assert_near(growth.report.final_cost, 0, 1e-20);
        test_set_variables(&bowl, "v", (double[]){dogleg ? 20 : 200}, 1, 1);
        assert_ok(*state, test_fit(&bowl));
        assert_near(bowl.report.final_cost, 2 * exp(10), 1e-5);
    }
    test_problem_close(&growth);
    test_problem_close(&bowl);
}

/* The cost falls by far more than the precision, with the least damping, and yet its minimum is not 0. */
static void a_long_fall_ends_at_the_minimum(void **state) {
    test_problem test = open_curve(*state, "p[0]^3 * x", CORRIE_DOUBLE, 0);
    assert_ok(*state, corrie_problem_set_loss(test.problem, "f", CORRIE_LOSS_HUBER, 0.01));
    test_set_variables(&test, "v", (double[]){1, 0}, 1, 2);
    assert_ok(*state, test_fit(&test));
    const double least = test.report.final_cost;
    test_set_variables(&test, "v", (double[]){1e12, 0}, 1, 2);
    assert_ok(*state, test_fit(&test));
    assert_near(test.report.final_cost, least, 1e-9 * least);
    test_problem_close(&test);
}

static void rounding_in_a_large_constant_is_no_stall(void **state) {
    for (int is_single = 0; is_single < 2; is_single++) {
        test_problem test =
            open_curve(*state, "1000 + p[0] * exp(p[1] * x)", is_single ? CORRIE_SINGLE : CORRIE_DOUBLE, 1000);
        uint64_t seed = 1;
        for (int setting = 0; setting < (test_is_quick() ? 1 : 10) * test_setting_count(); setting++) {
            double p[2] = {test_uniform(&seed, 2, 4), test_uniform(&seed, -1.5, -0.5)}, y[SAMPLES];
            for (int i = 0; i < SAMPLES; i++)
                y[i] = 1000 + 3 * exp(-i * 0.08) + (is_single ? 1e-4 : 1e-13) * test_normal(&seed);
            const corrie_array data = corrie_host_array(y, CORRIE_FLOAT64, SAMPLES, 1);
            assert_ok(*state, corrie_problem_set_data(test.problem, "f", "y", &data));
            test_choose_setting(&test, setting % test_setting_count());
            test_set_variables(&test, "v", p, 1, 2);
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", p, 1, 2);
            assert_near(p[0], 3, is_single ? 1e-3 : 1e-11);
            assert_near(p[1], -1, is_single ? 1e-3 : 1e-11);
        }
        test_problem_close(&test);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(only_a_small_residual_is_a_root),
    cmocka_unit_test(a_derivative_may_vanish_at_the_minimum),
    cmocka_unit_test(a_fit_may_start_where_a_derivative_all_but_vanishes),
    cmocka_unit_test(a_leap_to_huge_values_is_neither_root_nor_minimum),
    cmocka_unit_test(a_wall_beyond_a_plateau_is_no_minimum),
    cmocka_unit_test(a_dip_is_found_within_bounds),
    cmocka_unit_test(a_root_may_be_huge_though_the_start_is_not),
    cmocka_unit_test(powells_singular_function_ends_promptly),
    cmocka_unit_test(a_jump_stalls_every_method),
    cmocka_unit_test(scales_from_a_far_start_neither_end_nor_stall_a_fit),
    cmocka_unit_test(a_long_fall_ends_at_the_minimum),
    cmocka_unit_test(rounding_in_a_large_constant_is_no_stall),
};

const test_suite suite_fit_ending = {TEST_SUITE(tests)};
