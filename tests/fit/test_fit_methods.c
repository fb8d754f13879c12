/* Every method, by QR and by Cholesky: minima, bounds and roots. */
#include <math.h>
#include <stdio.h>

#include "core/context.h"
#include "support/fitting.h"

/* These problems are small, so the automatic solver is QR. */
static const struct {
    corrie_fit_method method;
    corrie_linear_solver solver;
    corrie_line_search search;
} settings[] = {
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_SPARSE_CHOLESKY, CORRIE_LINE_SEARCH_AUTO},
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_AUTO, CORRIE_LINE_SEARCH_WOLFE},
    {CORRIE_FIT_LM, CORRIE_LINEAR_AUTO, 0},
    {CORRIE_FIT_LM, CORRIE_LINEAR_SPARSE_CHOLESKY, 0},
    {CORRIE_FIT_DOGLEG, CORRIE_LINEAR_AUTO, 0},
    {CORRIE_FIT_DOGLEG, CORRIE_LINEAR_SPARSE_CHOLESKY, 0},
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_AUTO, CORRIE_LINE_SEARCH_BACKTRACKING},
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_AUTO, CORRIE_LINE_SEARCH_BRENT},
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_SPARSE_CHOLESKY, CORRIE_LINE_SEARCH_WOLFE},
    {CORRIE_FIT_GAUSS_NEWTON, CORRIE_LINEAR_SPARSE_CHOLESKY, CORRIE_LINE_SEARCH_BRENT},
};

static int setting_count(void) {
    return test_is_quick() ? 6 : CORRIE_COUNT_OF(settings);
}

static void choose(test_problem *test, int setting) {
    test->options.method = settings[setting].method;
    test->options.linear_solver = settings[setting].solver;
    test->options.line_search = settings[setting].search;
}

/* Rosenbrock's valley, with the residual z added. Its minimum is at (1, 1). */
static test_problem open_valley(corrie_context *context, double z) {
    test_problem test = test_problem_open(
        context, "variable v: real[2]\nresidual f(p: v, z: real) { return [10 * (p[1] - p[0]^2), 1 - p[0], z] }",
        CORRIE_DOUBLE);
    test_set_variables(&test, "v", (double[]){-1.2, 1}, 1, 2);
    assert_ok(context, test_set_residuals(&test, "f", (double[]){0, z}, 1, (int[]){1, 1, 0}));
    return test;
}

static void check_valley(test_problem *test, double x0, double y0, corrie_status status, double x, double y) {
    for (int setting = 0; setting < setting_count(); setting++) {
        double p[2] = {x0, y0};
        choose(test, setting);
        test_set_variables(test, "v", p, 1, 2);
        assert_fails(test->context, test_fit(test), status, "");
        assert_int_equal(test->report.method, test->options.method);
        assert_true(test->report.jacobian_evaluations > 0);
        assert_true(test->options.line_search == CORRIE_LINE_SEARCH_WOLFE ||
                    test->options.line_search == CORRIE_LINE_SEARCH_BRENT ||
                    test->report.cost_evaluations == test->report.iterations);
        test_get_variables(test, "v", p, 1, 2);
        assert_near(p[0], x, 1e-6);
        assert_near(p[1], y, 1e-6);
    }
}

static void each_method_follows_the_valley(void **state) {
    test_problem test = open_valley(*state, 0.5);
    check_valley(&test, -1.2, 1, CORRIE_OK, 1, 1);
    test_problem_close(&test);
}

static int insist_on_feasibility(void *data, const corrie_fit_iteration *iteration, void *stream) {
    (void)iteration, (void)stream;
    test_problem *test = data;
    double p[2];
    test_get_variables(test, "v", p, 1, 2);
    assert_true(p[0] >= -1.2 && p[0] <= 0.5);
    assert_fails(test->context, corrie_problem_set_bounds(test->problem, "v", NULL, NULL), CORRIE_INVALID_ARGUMENT,
                 "being fitted");
    return 0;
}

static void a_start_on_or_past_a_bound_reaches_a_minimum_on_one(void **state) {
    test_problem test = open_valley(*state, 0);
    const corrie_array lower = corrie_host_array((double[]){-1.2, -INFINITY}, CORRIE_FLOAT64, 1, 2);
    const corrie_array upper = corrie_host_array((double[]){0.5, INFINITY}, CORRIE_FLOAT64, 1, 2);
    assert_fails(*state, corrie_problem_set_bounds(test.problem, "v", &upper, &lower), CORRIE_INVALID_DATA,
                 "no finite number");
    assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, &upper));
    test.options.progress = insist_on_feasibility;
    test.options.progress_data = &test;
    check_valley(&test, -1.2, 1, CORRIE_OK, 0.5, 0.25);
    check_valley(&test, 7, -3, CORRIE_OK, 0.5, 0.25);
    check_valley(&test, nextafter(0.5, 0), 0.25, CORRIE_OK, 0.5, 0.25);
    test_problem_close(&test);
}

enum {
    N = 12,
    TERMS = 30
};

/* A row is three unknowns' numbers, their coefficients, and a target. */
static void check_optimality(const double *x, double rows[TERMS][7]) {
    double gradient[N] = {0};
    for (int i = 0; i < TERMS; i++) {
        double r = -rows[i][6];
        for (int k = 0; k < 3; k++)
            r += rows[i][3 + k] * x[(int)rows[i][k]];
        for (int k = 0; k < 3; k++)
            gradient[(int)rows[i][k]] += rows[i][3 + k] * r;
    }
    for (int j = 0; j < N; j++) {
        assert_true(x[j] >= 0 && x[j] <= 0.5);
        assert_near(fmin(0.5, fmax(0, x[j] - gradient[j])), x[j], 1e-5);
    }
}

static const char three_terms[] =
    "variable v: real\nresidual f(a: v, b: v, c: v, k: real[4]) { return k[0]*a + k[1]*b + k[2]*c - k[3] }";

/* These are convex, so a point that the projected gradient does not move is the minimum. */
static void bounded_linear_problems_meet_the_optimality_conditions(void **state) {
    test_problem test = test_problem_open(*state, three_terms, CORRIE_DOUBLE);
    for (uint64_t round = 0; round < (test_is_quick() ? 2 : 20); round++) {
        uint64_t seed = round;
        double rows[TERMS][7], x[N];
        for (int k = 0; k < TERMS * 7; k++)
            rows[k / 7][k % 7] = k % 7 == 0  ? k / 7 % N
                                 : k % 7 < 3 ? (double)(test_random(&seed) % N)
                                             : 1 + 0.5 * test_normal(&seed);
        assert_ok(*state, test_set_residuals(&test, "f", rows[0], TERMS, (int[]){1, 1, 1, 4, 0}));
        for (int setting = 0; setting < setting_count(); setting++) {
            test_set_variables(&test, "v", (double[N]){0}, N, 1);
            const corrie_array lower = corrie_host_array((double[]){0}, CORRIE_FLOAT64, 1, 1);
            const corrie_array upper = corrie_host_array((double[]){0.5}, CORRIE_FLOAT64, 1, 1);
            assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, &upper));
            choose(&test, setting);
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", x, N, 1);
            check_optimality(x, rows);
        }
    }
    test_problem_close(&test);
}

/* In each group of three the columns are nearly parallel, so an undamped step runs far past the bounds. */
static void gauss_newton_does_not_jam_near_a_bound(void **state) {
    test_problem test = test_problem_open(*state, three_terms, CORRIE_DOUBLE);
    const corrie_array lower = corrie_host_array((double[]){0}, CORRIE_FLOAT64, 1, 1);
    const corrie_array upper = corrie_host_array((double[]){0.5}, CORRIE_FLOAT64, 1, 1);
    test.options.method = CORRIE_FIT_GAUSS_NEWTON;
    for (uint64_t round = 0; round < (test_is_quick() ? 1 : corrie_on_gpu(*state) ? 10 : 200); round++) {
        uint64_t seed = round;
        double rows[TERMS][7], start[N], x[N];
        for (int k = 0; k < TERMS * 7; k++)
            rows[k / 7][k % 7] = k % 7 < 3 ? k / 7 * 3 % N + k % 7 : 1 + (k % 7 < 6 ? 0.02 : 0.5) * test_normal(&seed);
        for (int j = 0; j < N; j++)
            start[j] = test_uniform(&seed, 0, 0.5);
        assert_ok(*state, test_set_residuals(&test, "f", rows[0], TERMS, (int[]){1, 1, 1, 4, 0}));
        for (int search = 0; search < 3; search++) {
            test_set_variables(&test, "v", start, N, 1);
            assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, &upper));
            test.options.line_search = (corrie_line_search)search;
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", x, N, 1);
            check_optimality(x, rows);
        }
    }
    test_problem_close(&test);
}

/* On one unknown, the minimum along the first step is the answer. */
static void brents_search_finds_the_minimum_along_a_step(void **state) {
    test_problem test =
        test_problem_open(*state, "variable v: real\nresidual f(x: v) { return [atan(x - 1), 0.5] }", CORRIE_DOUBLE);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    test.options.method = CORRIE_FIT_GAUSS_NEWTON;
    for (int search = 1; search < 3; search++) {
        double x = 3;
        test.options.line_search = (corrie_line_search)search;
        test.options.max_iterations = 1;
        test_set_variables(&test, "v", &x, 1, 1);
        assert_fails(*state, test_fit(&test), CORRIE_ITERATION_LIMIT, "");
        test_get_variables(&test, "v", &x, 1, 1);
        const double slope = fabs(atan(x - 1) / (1 + (x - 1) * (x - 1))), first_slope = atan(2) / 5;
        assert_true(fabs(x - 1) < 2 && slope <= (search == CORRIE_LINE_SEARCH_BRENT ? 0.01 : 0.9) * first_slope);
    }
    test.options.method = CORRIE_FIT_LM;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "line_search");
    test_problem_close(&test);
}

/* A stiff curve leaves a floor a point at a time, and each exact step leaves the free points with no gradient. The
 * problem is convex, so a fit with no tolerance gives the one minimum. */
static void a_vanishing_gradient_freezes_nothing_far_from_its_bound(void **state) {
    enum {
        POINTS = 300
    };
    test_problem test = test_problem_open(*state,
                                          "variable v: real\nresidual near(a: v, z: real) { return a - z }\n"
                                          "residual bend(a: v, b: v, c: v) { return 300 * (a - 2 * b + c) }",
                                          CORRIE_DOUBLE);
    for (uint64_t round = 0; round < (test_is_quick() ? 1 : 6); round++) {
        uint64_t seed = round;
        double near[POINTS][2], bend[POINTS][3];
        for (int i = 0; i < POINTS; i++) {
            near[i][0] = bend[i][0] = i, bend[i][1] = i + 1, bend[i][2] = i + 2;
            near[i][1] = sin(12.0 * i / POINTS) + 0.1 * test_normal(&seed);
        }
        test_set_variables(&test, "v", (double[POINTS]){0}, POINTS, 1);
        const corrie_array lower = corrie_host_array((double[]){0}, CORRIE_FLOAT64, 1, 1);
        assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, NULL));
        assert_ok(*state, test_set_residuals(&test, "near", near[0], POINTS, (int[]){1, 1, 0}));
        assert_ok(*state, test_set_residuals(&test, "bend", bend[0], POINTS - 2, (int[]){1, 1, 1, 0}));
        test.options.tolerance = CORRIE_AUTO;
        assert_ok(*state, test_fit(&test));
        assert_in_range(test.report.iterations, 1, 60);
        const double cost = test.report.final_cost;
        test.options.tolerance = 0;
        assert_ok(*state, test_fit(&test));
        assert_near(cost, test.report.final_cost, 2e-6 * cost);
    }
    test_problem_close(&test);
}

static void only_a_small_residual_is_a_root(void **state) {
    test_problem test = open_valley(*state, 0);
    test.options.equations = 1;
    check_valley(&test, -1.2, 1, CORRIE_OK, 1, 1);
    assert_near(test.report.final_cost, 0, 1e-20);
    const corrie_array offset = corrie_host_array((double[]){1e-6}, CORRIE_FLOAT64, 1, 1);
    assert_ok(*state, corrie_problem_set_data(test.problem, "f", "z", &offset));
    check_valley(&test, -1.2, 1, CORRIE_NOT_A_ROOT, 1, 1);
    test.options.residual_tolerance = 1.01e-6;
    check_valley(&test, -1.2, 1, CORRIE_OK, 1, 1);
    test.options.equations = 0;
    assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "residual_tolerance");
    test_problem_close(&test);
}

static void gauss_newton_reports_a_free_gauge_and_the_others_converge(void **state) {
    test_problem test = test_problem_open(
        *state, "variable v: real\nresidual f(a: v, b: v, z: real) { return z * sin(a - b) - 0.1 }", CORRIE_DOUBLE);
    assert_ok(*state,
              test_set_residuals(&test, "f", (double[]){0, 1, 0.7, 1, 2, 1.3, 0, 2, 0.9}, 3, (int[]){1, 1, 1, 0}));
    double cost = NAN;
    for (int setting = 0; setting < setting_count(); setting++) {
        double x[3] = {0.3, 0.2, 0.15};
        choose(&test, setting);
        test_set_variables(&test, "v", x, 3, 1);
        const bool is_undamped = test.options.method == CORRIE_FIT_GAUSS_NEWTON;
        assert_fails(*state, test_fit(&test), is_undamped ? CORRIE_SINGULAR : CORRIE_OK, is_undamped ? "singular" : "");
        test_get_variables(&test, "v", x, 3, 1);
        assert_true(is_undamped == (x[0] == 0.3 && x[1] == 0.2 && x[2] == 0.15));
        cost = is_undamped ? cost : test.report.final_cost;
    }
    const corrie_array first = corrie_host_array((uint8_t[]){1, 0, 0}, CORRIE_UINT8, 3, 1);
    test_set_variables(&test, "v", (double[]){0.3, 0.2, 0.15}, 3, 1);
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", &first));
    choose(&test, 0);
    assert_ok(*state, test_fit(&test));
    assert_near(test.report.final_cost, cost, 1e-10 * cost);
    test_problem_close(&test);
}

static void a_derivative_may_vanish_at_the_minimum(void **state) {
    test_problem test = test_problem_open(
        *state, "variable v: real[2]\nresidual f(p: v) { return [p[0]^2 + 1, p[1]^3 - 8] }", CORRIE_DOUBLE);
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0}, 1, (int[]){1, 0}));
    for (int setting = 0; setting < setting_count(); setting++) {
        double p[2] = {2, 30};
        choose(&test, setting);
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
    for (int setting = 0; setting < setting_count(); setting++) {
        choose(&test, setting);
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
        for (int setting = 0; setting < (test_is_quick() ? 1 : 10) * setting_count(); setting++) {
            double p[2] = {test_uniform(&seed, 2, 4), test_uniform(&seed, -1.5, -0.5)}, y[SAMPLES];
            for (int i = 0; i < SAMPLES; i++)
                y[i] = 1000 + 3 * exp(-i * 0.08) + (is_single ? 1e-4 : 1e-13) * test_normal(&seed);
            const corrie_array data = corrie_host_array(y, CORRIE_FLOAT64, SAMPLES, 1);
            assert_ok(*state, corrie_problem_set_data(test.problem, "f", "y", &data));
            choose(&test, setting % setting_count());
            test_set_variables(&test, "v", p, 1, 2);
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", p, 1, 2);
            assert_near(p[0], 3, is_single ? 1e-3 : 1e-11);
            assert_near(p[1], -1, is_single ? 1e-3 : 1e-11);
        }
        test_problem_close(&test);
    }
}

static void a_derivative_may_be_infinite_on_a_bound(void **state) {
    const corrie_array lower = corrie_host_array((double[]){0, -INFINITY}, CORRIE_FLOAT64, 1, 2);
    const corrie_array upper = corrie_host_array((double[]){INFINITY, 1}, CORRIE_FLOAT64, 1, 2);
    for (int is_single = 0; is_single < 2; is_single++) {
        test_problem test = test_problem_open(
            *state, "variable v: real[2]\nresidual f(p: v, z: real) { return [sqrt(p[0]) - z, sqrt(1 - p[1]) - z] }",
            is_single ? CORRIE_SINGLE : CORRIE_DOUBLE);
        for (int k = 0; k < 2 * setting_count(); k++) {
            const bool starts_on_bounds = k >= setting_count();
            double p[2] = {starts_on_bounds ? 0 : 2, starts_on_bounds ? 1 : -3};
            choose(&test, k % setting_count());
            test_set_variables(&test, "v", p, 1, 2);
            assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", &lower, &upper));
            assert_ok(*state,
                      test_set_residuals(&test, "f", (double[]){0, starts_on_bounds ? 2 : -1}, 1, (int[]){1, 1, 0}));
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "v", p, 1, 2);
            assert_true(p[0] >= 0 && p[1] <= 1);
            assert_near(p[0], starts_on_bounds ? 4 : 0, is_single ? 1e-5 : 1e-12);
            assert_near(p[1], starts_on_bounds ? -3 : 1, is_single ? 1e-5 : 1e-12);
        }
        test_problem_close(&test);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_method_follows_the_valley),
    cmocka_unit_test(a_start_on_or_past_a_bound_reaches_a_minimum_on_one),
    cmocka_unit_test(bounded_linear_problems_meet_the_optimality_conditions),
    cmocka_unit_test(gauss_newton_does_not_jam_near_a_bound),
    cmocka_unit_test(brents_search_finds_the_minimum_along_a_step),
    cmocka_unit_test(a_vanishing_gradient_freezes_nothing_far_from_its_bound),
    cmocka_unit_test(only_a_small_residual_is_a_root),
    cmocka_unit_test(gauss_newton_reports_a_free_gauge_and_the_others_converge),
    cmocka_unit_test(a_derivative_may_vanish_at_the_minimum),
    cmocka_unit_test(powells_singular_function_ends_promptly),
    cmocka_unit_test(a_jump_stalls_every_method),
    cmocka_unit_test(a_derivative_may_be_infinite_on_a_bound),
    cmocka_unit_test(scales_from_a_far_start_neither_end_nor_stall_a_fit),
    cmocka_unit_test(a_long_fall_ends_at_the_minimum),
    cmocka_unit_test(rounding_in_a_large_constant_is_no_stall),
};

const test_suite suite_fit_methods = {TEST_SUITE(tests)};
