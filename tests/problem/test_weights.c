/* Weights, losses and added rows, against costs and gradients written out in plain C. */
#include <math.h>
#include <string.h>

#include "core/base.h"
#include "support/fitting.h"

enum {
    ROWS = 70,
    POINTS = 5,
    M = 3
};

static const char model[] = "variable v: real[2]\n"
                            "residual f(x: v, z: real[3]) { return [x[0], x[1] * x[0], sin(x[1])] - z }";
static const int widths[] = {1, M, 0};

typedef struct example {
    double x[POINTS][2], rows[ROWS][1 + M];
    double information[ROWS][M * M]; /* what the given weights stand for */
    corrie_loss loss;
    double scale;
} example;

static example make_example(void) {
    example made = {.scale = 0.7};
    uint64_t seed = 11;
    for (int p = 0; p < POINTS; p++)
        made.x[p][0] = made.x[p][1] = 0.9;
    for (int i = 0; i < ROWS; i++) {
        made.rows[i][0] = (double)(test_random(&seed) % POINTS);
        for (int k = 0; k < M; k++) {
            made.rows[i][1 + k] = 0.8 + (i % 9 == 0 ? 2 : 0.2) * test_normal(&seed);
            made.information[i][k * M + k] = 1;
        }
    }
    return made;
}

static void residual_of(const example *e, int i, double *r) {
    const double *x = e->x[(int)e->rows[i][0]], *z = e->rows[i] + 1;
    r[0] = x[0] - z[0], r[1] = x[1] * x[0] - z[1], r[2] = sin(x[1]) - z[2];
}

static double rho(corrie_loss loss, double a, double s) {
    const double values[] = {s, s <= a * a ? s : 2 * a * sqrt(s) - a * a, a * a * log(1 + s / (a * a)),
                             2 * a * a * (sqrt(1 + s / (a * a)) - 1),
                             a * a / 3 * (1 - pow(fmax(0, 1 - s / (a * a)), 3))};
    return values[loss];
}

static double cost_of(const example *e) {
    double cost = 0;
    for (int i = 0; i < ROWS; i++) {
        double r[M], s = 0;
        residual_of(e, i, r);
        for (int k = 0; k < M * M; k++)
            s += r[k / M] * e->information[i][k] * r[k % M];
        cost += rho(e->loss, e->scale, s) / 2;
    }
    return cost;
}

static test_problem open_example(corrie_context *context, const example *e, int rows) {
    test_problem test = test_problem_open(context, model, CORRIE_DOUBLE);
    test_set_variables(&test, "v", e->x[0], POINTS, 2);
    assert_ok(context, test_set_residuals(&test, "f", e->rows[0], rows, widths));
    return test;
}

/* The fit must end where the plain cost agrees with it and is flat, and give back the plain residuals. */
static void check_fit(test_problem *test, example *e) {
    test->options.tolerance = 0;
    assert_ok(test->context, test_fit(test));
    assert_near(test->report.initial_cost, cost_of(e), 1e-12 * cost_of(e));
    test_get_variables(test, "v", e->x[0], POINTS, 2);
    assert_near(test->report.final_cost, cost_of(e), 1e-12 * cost_of(e));
    for (int k = 0; k < 2 * POINTS; k++) {
        example up = *e, down = *e;
        up.x[k / 2][k % 2] += 1e-6;
        down.x[k / 2][k % 2] -= 1e-6;
        assert_near((cost_of(&up) - cost_of(&down)) / 2e-6, 0, 2e-5);
    }
    double residuals[ROWS][M], expected[M];
    const corrie_array output = corrie_host_array(residuals, CORRIE_FLOAT64, ROWS, M);
    assert_ok(test->context, corrie_problem_get_residuals(test->problem, "f", &output));
    for (int k = 0; k < ROWS * M; k++) {
        residual_of(e, k / M, expected);
        assert_near(residuals[k / M][k % M], expected[k % M], 1e-14);
    }
}

/* Random weights of a width, written to `given`. Every other matrix is singular. */
static void draw_weights(example *e, int width, int first, int end, bool by_row, double *given) {
    for (int i = first; i < end; i++, given += width) {
        uint64_t seed = by_row ? 100 + i : 7;
        double b[M * M];
        for (int k = 0; k < M * M; k++)
            b[k] = i % 2 && by_row && k < M ? 0 : test_normal(&seed);
        double *w = memset(e->information[i], 0, sizeof e->information[i]);
        for (int k = 0; k < M * M * M && width > M; k++)
            w[k / M] += b[k % M * M + k / M / M] * b[k % M * M + k / M % M];
        for (int k = 0; k < M && width <= M; k++)
            w[k * M + k] = fabs(b[M + k % width]);
        for (int k = 0; k < width; k++)
            given[k] = width > M ? w[k] : w[k * M + k];
    }
}

static void every_form_of_weight_and_loss_reaches_a_stationary_point(void **state) {
    static const int weight_widths[] = {1, M, M * M};
    example e = make_example();
    test_problem test = open_example(*state, &e, ROWS);
    double given[ROWS * M * M];
    for (int round = 0; round < 6; round++) {
        const int width = weight_widths[round / 2], by_row = round % 2;
        draw_weights(&e, width, 0, ROWS, by_row, given);
        const corrie_array weights = corrie_host_array(given, CORRIE_FLOAT64, by_row ? ROWS : 1, width);
        assert_ok(*state, corrie_problem_set_weights(test.problem, "f", &weights));
        e.loss = (corrie_loss)(1 + round % 4);
        assert_ok(*state, corrie_problem_set_loss(test.problem, "f", e.loss, e.scale));
        test.options.linear_solver = round % 3 ? CORRIE_LINEAR_DENSE_CHOLESKY : CORRIE_LINEAR_AUTO;
        check_fit(&test, &e);
    }
    e = make_example();
    test_set_variables(&test, "v", e.x[0], POINTS, 2);
    assert_ok(*state, corrie_problem_set_weights(test.problem, "f", NULL));
    assert_ok(*state, corrie_problem_set_loss(test.problem, "f", CORRIE_LOSS_NONE, 0));
    check_fit(&test, &e);
    test_problem_close(&test);
}

static corrie_status add_rows(const test_problem *test, const example *e, int first, int count,
                              const corrie_array *weights) {
    const corrie_array arguments[] = {{(void *)e->rows[first], CORRIE_FLOAT64, CORRIE_HOST, count, 1, 1 + M, 1},
                                      {(void *)(e->rows[first] + 1), CORRIE_FLOAT64, CORRIE_HOST, count, M, 1 + M, 1}};
    return corrie_problem_add_residuals(test->problem, "f", arguments, 2, 0, weights);
}

static void a_solved_problem_takes_more_rows(void **state) {
    example e = make_example();
    test_problem test = open_example(*state, &e, 30);
    assert_ok(*state, test_fit(&test));
    test_get_variables(&test, "v", e.x[0], POINTS, 2);

    double given[ROWS * M * M];
    draw_weights(&e, M * M, 30, 50, true, given);
    corrie_array weights = corrie_host_array(given, CORRIE_FLOAT64, 20, (int64_t)M * M);
    assert_ok(*state, add_rows(&test, &e, 30, 20, &weights));
    weights.cols = 1;
    assert_fails(*state, add_rows(&test, &e, 50, 20, &weights), CORRIE_INVALID_ARGUMENT, "9 columns so far");
    assert_ok(*state, add_rows(&test, &e, 50, 20, NULL));
    int64_t rows = 0;
    assert_ok(*state, corrie_problem_rows(test.problem, "f", &rows));
    assert_int_equal(rows, ROWS);
    check_fit(&test, &e);
    test_problem_close(&test);
}

static void added_variables_are_free_and_the_old_ones_stay_held(void **state) {
    test_problem test =
        test_problem_open(*state, "variable v: real\nresidual f(x: v, z: real) { return x - z }", CORRIE_DOUBLE);
    test_set_variables(&test, "v", (double[]){1, 2}, 2, 1);
    const corrie_array first = corrie_host_array((double[]){1, 0}, CORRIE_FLOAT64, 2, 1);
    const corrie_array three = corrie_host_array((double[]){3}, CORRIE_FLOAT64, 1, 1);
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", &first));
    assert_ok(*state, corrie_problem_set_bounds(test.problem, "v", NULL, &three));
    assert_ok(*state, corrie_problem_add_variables(test.problem, "v", &three));
    assert_ok(*state, test_set_residuals(&test, "f", (double[]){0, 9, 1, 9, 2, 9}, 3, (int[]){1, 1, 0}));
    assert_ok(*state, test_fit(&test));
    double x[3];
    test_get_variables(&test, "v", x, 3, 1);
    assert_true(x[0] == 1 && x[1] == 3);
    assert_near(x[2], 9, 1e-5);
    test_problem_close(&test);
}

static void bad_weights_and_losses_are_refused(void **state) {
    static const struct {
        double values[2 * M * M];
        int rows, cols;
        const char *message;
    } cases[] = {
        {{1, -1}, 2, 1, "row 1 (counted from 0): a weight is negative"},
        {{1, 0, 0, 0, 1, 2, 0, 2, 1}, 1, 9, "not symmetric and positive semidefinite"},
        {{1, 0.5, 0, 0, 1, 0, 0, 0, 1}, 1, 9, "not symmetric and positive semidefinite"},
        {{0, 1, 0, 1, 0, 0, 0, 0, 0}, 1, 9, "not symmetric and positive semidefinite"},
        {{1, NAN, 1}, 1, 3, "not finite"},
        {{1, 1}, 1, 2, "have 2 columns"},
        {{1, 1, 1}, 3, 1, "3 rows, not 2"},
    };
    const example e = make_example();
    test_problem test = open_example(*state, &e, 2);
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        const corrie_array weights = corrie_host_array(cases[k].values, CORRIE_FLOAT64, cases[k].rows, cases[k].cols);
        assert_fails(*state, corrie_problem_set_weights(test.problem, "f", &weights),
                     k < 5 ? CORRIE_INVALID_DATA : CORRIE_INVALID_ARGUMENT, cases[k].message);
    }
    assert_fails(*state, corrie_problem_set_loss(test.problem, "f", CORRIE_LOSS_HUBER, 0), CORRIE_INVALID_ARGUMENT,
                 "scale");
    assert_fails(*state, corrie_problem_set_loss(test.problem, "f", (corrie_loss)5, 1), CORRIE_INVALID_ARGUMENT,
                 "no loss");
    test_problem_close(&test);
}

static corrie_status weigh_grow_and_fit(const test_problem *test) {
    const example e = make_example();
    const corrie_array x = corrie_host_array(e.x, CORRIE_FLOAT64, POINTS, 2),
                       one = corrie_host_array(e.information, CORRIE_FLOAT64, 1, (int64_t)M * M);
    const corrie_array upper = corrie_host_array(e.x, CORRIE_FLOAT64, 1, 1);
    CORRIE_TRY(corrie_problem_add_variables(test->problem, "v", &x));
    CORRIE_TRY(corrie_problem_set_bounds(test->problem, "v", NULL, &upper));
    CORRIE_TRY(corrie_problem_add_variables(test->problem, "v", &x));
    CORRIE_TRY(add_rows(test, &e, 0, 5, NULL));
    CORRIE_TRY(add_rows(test, &e, 5, 5, &one));
    CORRIE_TRY(corrie_problem_set_weights(test->problem, "f", &one));
    corrie_fit_options options;
    corrie_fit_options_init(&options, sizeof options);
    options.method = CORRIE_FIT_DOGLEG;
    options.tolerance = 0.5;
    return corrie_fit(test->problem, &options, NULL);
}

static corrie_model *shared_model;

static corrie_status whole_job(corrie_context *context) {
    test_problem test = {.context = context};
    CORRIE_TRY(corrie_problem_create(context, shared_model, CORRIE_DOUBLE, &test.problem));
    const corrie_status status = weigh_grow_and_fit(&test);
    corrie_problem_destroy(test.problem);
    return status;
}

static void each_allocation_may_fail(void **state) {
    assert_ok(*state, corrie_model_create(*state, model, NULL, &shared_model));
    test_fail_each_allocation(*state, whole_job);
    corrie_model_destroy(shared_model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_form_of_weight_and_loss_reaches_a_stationary_point),
    cmocka_unit_test(a_solved_problem_takes_more_rows),
    cmocka_unit_test(added_variables_are_free_and_the_old_ones_stay_held),
    cmocka_unit_test(bad_weights_and_losses_are_refused),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_weights = {TEST_SUITE(tests)};
