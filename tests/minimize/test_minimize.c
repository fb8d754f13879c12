/* Minimising callbacks: bounds, precisions, faults in the objective, and the contract of the call. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "minimize/objectives.h"

/* A chain of springs on a bed, with a load that makes waves: convex, so its only KKT point is the minimum. */
static double chain(const void *data, int64_t n, const double *x, double *gradient) {
    const double scale = data ? *(const double *)data : 1;
    double sum = 0;
    for (int64_t i = 0; i < n; i++) {
        const double load = sin(0.7 * (double)i) + cos(0.05 * (double)i), stretch = i > 0 ? x[i] - x[i - 1] : 0;
        sum += x[i] * x[i] * (0.5 + 0.1 * x[i] * x[i]) - load * x[i] + stretch * stretch;
        gradient[i] += scale * (x[i] * (1 + 0.4 * x[i] * x[i]) - load + 2 * stretch);
        gradient[i > 0 ? i - 1 : 0] -= scale * 2 * stretch;
    }
    return scale * sum;
}

/* Checks the conditions of Karush, Kuhn and Tucker, and the report's count of active bounds. */
static void check_stationary(const test_minimum *test, const double *x, double tolerance) {
    double *gradient = calloc((size_t)test->n + 1, sizeof *gradient);
    const double cost = test->function(test->data, test->n, x, gradient);
    int64_t active = 0;
    for (int64_t i = 0; i < test->n; i++) {
        const bool at_lower = test->lower && x[i] == test->lower[i], at_upper = test->lower && x[i] == test->upper[i];
        active += at_lower || at_upper;
        assert_true((at_lower || gradient[i] <= tolerance) && (at_upper || gradient[i] >= -tolerance));
    }
    assert_int_equal(test->report.active_bounds, active);
    assert_near(test->report.final_cost, cost, 1e-6 * fabs(cost) + 1e-30);
    free(gradient);
}

static void check_box(corrie_context *context, int64_t n, int64_t history, corrie_precision precision, uint64_t seed) {
    double *x = malloc(3 * (size_t)n * sizeof *x), *lower = x + n, *upper = lower + n;
    for (int64_t i = 0; i < n; i++) {
        const uint64_t kind = test_random(&seed) % 8;
        lower[i] = kind < 2 ? -INFINITY : (float)test_uniform(&seed, -1, 0);
        upper[i] = kind == 7 ? lower[i] : kind % 3 ? (float)test_uniform(&seed, 0, 1) : INFINITY;
        x[i] = test_uniform(&seed, -2, 2);
    }
    test_minimum test = test_minimum_of(context, chain, NULL, n);
    test.lower = lower;
    test.upper = upper;
    test.precision = precision;
    test.options.max_pairs = history;
    test.options.line_search = seed % 4 ? CORRIE_LINE_SEARCH_WOLFE : CORRIE_LINE_SEARCH_BRENT;
    test.options.tolerance = precision == CORRIE_SINGLE ? 1e-4 : 1e-11;
    assert_ok(context, test_minimize(&test, x));
    check_stationary(&test, x, 2 * test.options.tolerance);
    assert_true(test.report.iterations < 80); /* steepest descent would take hundreds */
    free(x);
}

static void reaches_the_minimum_in_any_box(void **state) {
    static const int64_t sizes[] = {1, 33, 2, 31, 1025, 20001};
    for (int k = 0; k < (test_is_quick() ? 2 : 6); k++) {
        check_box(*state, sizes[k], CORRIE_AUTO, CORRIE_DOUBLE, (uint64_t)k + 1);
        check_box(*state, sizes[k], 1 + k, CORRIE_SINGLE, (uint64_t)k + 11);
    }
}

/* The GPU takes a long history in several groups, tiles and batches. */
static void takes_the_same_steps_as_the_cpu_with_a_long_history(void **state) {
    enum {
        N = 70
    };
    corrie_context_options options = test_options_like(*state);
    corrie_context *cpu = NULL;
    options.backend = CORRIE_BACKEND_CPU;
    options.threads = 1;
    assert_ok(NULL, corrie_context_create(&options, &cpu));
    double x[2][N], lower[N], upper[N];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < N; i++) {
            x[side][i] = i % 2 ? 0.5 : -1.2;
            lower[i] = -1.5;
            upper[i] = i % 7 == 6 ? 0.9 : 2;
        }
        test_minimum test = test_minimum_of(side ? cpu : *state, test_rosenbrock, NULL, N);
        test.lower = lower;
        test.upper = upper;
        test.options.max_pairs = 35;
        test.options.max_iterations = 40;
        assert_int_equal(test_minimize(&test, x[side]), CORRIE_ITERATION_LIMIT);
        assert_int_equal(test.report.pair_count, 35);
    }
    for (int i = 0; i < N; i++)
        assert_near(x[0][i], x[1][i], 1e-6);
    corrie_context_destroy(cpu);
}

static void the_default_test_suits_any_scale(void **state) {
    static const double scales[] = {1e-12, 1e12, 1, 1e-100, 1e100};
    for (int k = 0; k < (test_is_quick() ? 1 : 5); k++)
        for (int method = 0; method < TEST_METHODS; method++)
            for (int precision = 0; precision < (k < 3 ? 2 : 1); precision++) {
                double x[9] = {0};
                test_minimum test = test_minimum_of(*state, chain, &scales[k], 9);
                test.options.method = method;
                test.precision = precision;
                for (int again = 0; again < 2; again++) { /* the second starts at the minimum */
                    assert_ok(*state, test_minimize(&test, x));
                    check_stationary(&test, x, (precision == CORRIE_SINGLE ? 2e-3 : 2e-5) * scales[k]);
                }
            }
}

static double entropy(const void *data, int64_t n, const double *x, double *gradient) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++) {
        sum += x[i] * (log(x[i]) + 5 + (double)i);
        gradient[i] = log(x[i]) + 6 + (double)i;
    }
    *(int *)data += isnan(sum);
    return sum;
}

static void a_nan_shortens_the_step_but_is_refused_at_the_start(void **state) {
    for (int k = 0; k < 2 * TEST_METHODS; k++) {
        int refusals = 0;
        double x[2] = {0.3, 0.2};
        test_minimum test = test_minimum_of(*state, entropy, &refusals, 2);
        test.options.method = k / 2;
        test.options.line_search = k % 2 ? CORRIE_LINE_SEARCH_BRENT : CORRIE_LINE_SEARCH_WOLFE;
        assert_ok(*state, test_minimize(&test, x));
        assert_true(refusals > 0);
        assert_near(x[1], exp(-7), 1e-8);
        x[1] = -1;
        assert_fails(*state, test_minimize(&test, x), CORRIE_INVALID_DATA, "nan at the start");
        assert_true(x[1] == -1);
    }
}

typedef enum fault {
    WRONG_SIGN,
    MISSING_TERM,
    SHIFTED,
    SWAPPED,
    UNFILLED,
    FAULTS
} fault;

static double faulty(const void *data, int64_t n, const double *x, double *gradient) {
    const fault kind = *(const fault *)data;
    const double value = test_rosenbrock(NULL, n, x, gradient), first = gradient[0];
    gradient[0] = (double[]){-first, first + 2 * (1 - x[0]), first + 0.5, gradient[1], 0}[kind];
    gradient[1] = (double[]){-gradient[1], gradient[1], gradient[1], first, 0}[kind];
    return value;
}

static void a_wrong_gradient_is_named(void **state) {
    static const double lower[] = {-2, -2}, upper[] = {2, 2};
    for (fault kind = 0; kind < (test_is_quick() ? 1 : FAULTS); kind++)
        for (int k = 0; k < 2 * TEST_METHODS + 1; k++) {
            double x[2] = {-1.2, 1};
            test_minimum test = test_minimum_of(*state, faulty, &kind, 2);
            test.options.method = k / 2 % TEST_METHODS;
            test.options.line_search = k % 2 ? CORRIE_LINE_SEARCH_BRENT : CORRIE_LINE_SEARCH_WOLFE;
            test.lower = k == 2 * TEST_METHODS ? lower : NULL;
            test.upper = upper;
            assert_fails(*state, test_minimize(&test, x), CORRIE_WRONG_GRADIENT, "the gradient is wrong");
            assert_true(test.report.final_cost <= test.report.initial_cost * (1 + 1e-10));
        }
}

static double kinked(const void *data, int64_t n, const double *x, double *gradient) {
    (void)data, (void)n;
    gradient[0] = copysign(1, x[0] - 0.3);
    return 1 + fabs(x[0] - 0.3);
}

static double sloping(const void *data, int64_t n, const double *x, double *gradient) {
    (void)data, (void)n;
    gradient[0] = -1;
    return -x[0];
}

static void a_kink_and_an_endless_slope_stall(void **state) {
    for (int method = 0; method < (test_is_quick() ? 1 : TEST_METHODS); method++) {
        double x = 2;
        test_minimum test = test_minimum_of(*state, kinked, NULL, 1);
        test.options.method = method;
        assert_fails(*state, test_minimize(&test, &x), CORRIE_STALLED, "not smooth");
        assert_near(x, 0.3, 1e-9);
        test.function = sloping;
        assert_fails(*state, test_minimize(&test, &x), CORRIE_STALLED, "no minimum");
    }
}

static void a_gradient_that_is_slightly_off_does_not_creep_for_ever(void **state) {
    if (test_is_quick())
        skip();
    double x[5] = {-1, -1, -1, -1, -1};
    test_minimum test = test_minimum_of(*state, test_rosenbrock, NULL, 5);
    test.objective.has_gradient = 0;
    test.objective.differences = CORRIE_CENTRAL_DIFFERENCES;
    test.options.method = CORRIE_MINIMIZE_POLAK_RIBIERE;
    test.options.tolerance = 0;
    test.options.max_iterations = 1000;
    assert_int_equal(test_minimize(&test, x), CORRIE_STALLED);
    assert_near(x[4], 1, 1e-6);
}

static void differences_stand_in_and_fixed_entries_stay(void **state) {
    static const double lower[] = {-2, 5, -2, -2}, upper[] = {0.8, 6, 2, 2};
    for (int has_gradient = 0; has_gradient < 2; has_gradient++) {
        double x[4] = {-1.2, 1, 0, 0};
        test_minimum test = test_minimum_of(*state, test_rosenbrock, NULL, 4);
        test.objective.has_gradient = has_gradient;
        test.fixed = (const uint8_t[]){0, 1, 0, 0};
        assert_ok(*state, test_minimize(&test, x));
        assert_true(x[1] == 1);
        assert_near(x[3], 1, 1e-5);
        test.fixed = (const uint8_t[]){1, 1, 1, 1};
        assert_ok(*state, test_minimize(&test, x));
        assert_int_equal(test.calls, 1);
        test.fixed = NULL;
        test.lower = lower;
        test.upper = upper;
        assert_ok(*state, test_minimize(&test, x));
        check_stationary(&test, x, 1e-3);
    }
}

static int stop_at_third(void *data, const corrie_minimize_iteration *iteration, void *stream) {
    (void)stream;
    double *last_cost = data;
    assert_true(iteration->cost < *last_cost);
    *last_cost = iteration->cost;
    return iteration->iteration == 3;
}

static void every_way_of_stopping_leaves_the_last_point(void **state) {
    static const corrie_status endings[] = {CORRIE_CANCELLED, CORRIE_CANCELLED, CORRIE_ITERATION_LIMIT,
                                            CORRIE_ITERATION_LIMIT, CORRIE_OK};
    for (int way = 0; way < 5; way++) {
        double x[2] = {-1.2, 1}, gradient[2] = {0}, expected[2] = {0}, last_cost = INFINITY;
        const corrie_array result = corrie_host_array(gradient, CORRIE_FLOAT64, 2, 1);
        test_minimum test = test_minimum_of(*state, test_rosenbrock, NULL, 2);
        test.options.gradient = &result;
        test.options.progress = way == 0 ? stop_at_third : NULL;
        test.options.progress_data = &last_cost;
        test.stop_at_call = way == 1 ? 6 : 0;
        test.options.max_iterations = way == 2 ? 0 : 1000;
        test.options.max_evaluations = way == 3 ? 5 : CORRIE_AUTO;
        test.options.cost_tolerance = way == 4 ? 0.01 : CORRIE_AUTO;
        assert_int_equal(test_minimize(&test, x), endings[way]);
        assert_true(test.report.final_cost == test_rosenbrock(NULL, 2, x, expected) && test.report.iterations < 10);
        assert_true(gradient[0] == expected[0] && gradient[1] == expected[1]);
    }
}

static void refuses_what_a_method_cannot_honour(void **state) {
    double x[2] = {0};
    const corrie_array square = corrie_host_array((double[4]){0}, CORRIE_FLOAT64, 2, 2);
    test_minimum test = test_minimum_of(*state, test_rosenbrock, NULL, 2);
    test.options.inverse_hessian = &square;
    assert_fails(*state, test_minimize(&test, x), CORRIE_INVALID_ARGUMENT, "no result of this method");
    test.options.method = CORRIE_MINIMIZE_BFGS;
    test.options.max_pairs = 5;
    assert_fails(*state, test_minimize(&test, x), CORRIE_INVALID_ARGUMENT, "max_pairs applies only");
    test.options.max_pairs = CORRIE_AUTO;
    test.lower = test.upper = (const double[]){0, 0};
    assert_fails(*state, test_minimize(&test, x), CORRIE_INVALID_ARGUMENT, "only the method lbfgsb takes bounds");
    test = test_minimum_of(*state, test_rosenbrock, NULL, 20001);
    test.options.method = CORRIE_MINIMIZE_BFGS;
    double *many = calloc(20001, sizeof *many);
    assert_fails(*state, test_minimize(&test, many), CORRIE_TOO_LARGE, "at most 20000");
    free(many);
    test.n = 0;
    assert_ok(*state, test_minimize(&test, x));
}

/* Its arrays are in the back end's memory. */
static int rosenbrock_in_place(void *context, const corrie_array *x, const corrie_array *value,
                               const corrie_array *gradient, void *stream) {
    (void)stream;
    double point[2], slopes[2] = {0};
    assert_int_equal(x->location, corrie_on_gpu(context) ? CORRIE_DEVICE : CORRIE_HOST);
    assert_ok(context, corrie_download(context, point, x->data, sizeof point));
    const double cost = test_rosenbrock(NULL, 2, point, slopes);
    corrie_upload(context, value->data, &cost, sizeof cost);
    if (gradient)
        corrie_upload(context, gradient->data, slopes, sizeof slopes);
    return CORRIE_CALLBACK_GO_ON;
}

static void an_objective_is_a_problem_but_no_fit(void **state) {
    corrie_context *context = *state;
    corrie_objective objective;
    corrie_problem *problem = NULL;
    corrie_objective_init(&objective, sizeof objective);
    assert_fails(context, corrie_problem_create_from_objective(context, &objective, CORRIE_DOUBLE, &problem),
                 CORRIE_INVALID_ARGUMENT, "needs `evaluate`");
    objective.variable_count = 2;
    objective.evaluate = rosenbrock_in_place;
    objective.data = context;
    objective.location = corrie_on_gpu(context) ? CORRIE_DEVICE : CORRIE_HOST;
    assert_ok(context, corrie_problem_create_from_objective(context, &objective, CORRIE_DOUBLE, &problem));
    double cost = 0;
    corrie_jacobian_check check = {.size = sizeof check};
    assert_ok(context, corrie_problem_cost(problem, &cost));
    assert_ok(context, corrie_problem_check_jacobian(problem, &check));
    assert_true(cost == 1 && check.error < 1e-6);
    assert_fails(context, corrie_fit(problem, NULL, NULL), CORRIE_UNSUPPORTED, "'f' is a cost table");
    assert_ok(context, corrie_minimize(problem, NULL, NULL));
    assert_ok(context, corrie_problem_cost(problem, &cost));
    assert_true(cost < 1e-16);
    corrie_problem_destroy(problem);
}

static corrie_status minimise_by_each_method(corrie_context *context) {
    for (int method = 0; method < TEST_METHODS; method++) {
        double x[1] = {0};
        test_minimum test = test_minimum_of(context, chain, NULL, 1);
        test.options.method = method;
        test.options.tolerance = 0.5;
        test.lower = method == CORRIE_MINIMIZE_LBFGSB ? (const double[]){-1} : NULL;
        test.upper = (const double[]){0.7};
        CORRIE_TRY(test_minimize(&test, x));
    }
    return CORRIE_OK;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, minimise_by_each_method);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(reaches_the_minimum_in_any_box),
    cmocka_unit_test(takes_the_same_steps_as_the_cpu_with_a_long_history),
    cmocka_unit_test(the_default_test_suits_any_scale),
    cmocka_unit_test(a_nan_shortens_the_step_but_is_refused_at_the_start),
    cmocka_unit_test(a_wrong_gradient_is_named),
    cmocka_unit_test(a_kink_and_an_endless_slope_stall),
    cmocka_unit_test(a_gradient_that_is_slightly_off_does_not_creep_for_ever),
    cmocka_unit_test(differences_stand_in_and_fixed_entries_stay),
    cmocka_unit_test(every_way_of_stopping_leaves_the_last_point),
    cmocka_unit_test(refuses_what_a_method_cannot_honour),
    cmocka_unit_test(an_objective_is_a_problem_but_no_fit),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_minimize = {TEST_SUITE(tests)};
