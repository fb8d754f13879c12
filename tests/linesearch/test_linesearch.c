#include <math.h>

#include "linesearch/search.h"
#include "support/support.h"

typedef corrie_status search_function(const corrie_line *line, corrie_line_result *result);
static search_function *const searches[] = {corrie_search_wolfe, corrie_search_brent};

typedef enum curve_shape {
    HUMP,
    QUINTIC,
    RIPPLES,
    PARABOLA,
    BARRIER,
    CLIFF,
    FLAT_IN_ROUNDING,
    RISING,
    STRAIGHT
} curve_shape;

typedef struct curve {
    curve_shape shape;
    double last_step;
} curve;

/* The first three are More and Thuente's. */
static corrie_line_point point_on(curve_shape shape, double t) {
    const double u = t + 0.004, beta = 0.01, wave = 39 * M_PI / 2;
    const bool is_bend = fabs(t - 1) < beta;
    switch (shape) {
    case HUMP:
        return (corrie_line_point){t, -t / (t * t + 2), (t * t - 2) / pow(t * t + 2, 2)};
    case QUINTIC:
        return (corrie_line_point){t, pow(u, 5) - 2 * pow(u, 4), 5 * pow(u, 4) - 8 * pow(u, 3)};
    case RIPPLES:
        return (corrie_line_point){
            t, (is_bend ? pow(t - 1, 2) / (2 * beta) + beta / 2 : fabs(t - 1)) + (1 - beta) / wave * sin(wave * t),
            (is_bend ? (t - 1) / beta : copysign(1, t - 1)) + (1 - beta) * cos(wave * t)};
    case PARABOLA:
        return (corrie_line_point){t, (t - 3) * (t - 3), 2 * (t - 3)};
    case BARRIER:
        return (corrie_line_point){t, -3 * t - log(1 - t), -3 + 1 / (1 - t)};
    case CLIFF:
        return (corrie_line_point){t, t < 1 ? -t : NAN, -1};
    case FLAT_IN_ROUNDING:
        return (corrie_line_point){t, 1 + 1e-20 * (t - 3) * (t - 3), 2e-20 * (t - 3)};
    case RISING:
        return (corrie_line_point){t, 1 + t, -1};
    default:
        return (corrie_line_point){t, -t, -1};
    }
}

static corrie_status evaluate(void *data, corrie_line_point *point) {
    curve *on = data;
    on->last_step = point->step;
    *point = point_on(on->shape, point->step);
    return CORRIE_OK;
}

static corrie_line_result search(int method, curve_shape shape, double first_step, double longest_step) {
    curve on = {shape, 0};
    const corrie_line_point start = point_on(shape, 0);
    const corrie_line line = {
        evaluate, &on, start.value, start.slope, first_step, longest_step, 1e-3, 0.1, 1e-15 * fabs(start.value), 40};
    corrie_line_result result;
    assert_int_equal(searches[method](&line, &result), CORRIE_OK);
    assert_true(result.evaluations <= line.max_evaluations + 1);
    assert_true(result.point.step == (result.outcome == CORRIE_LINE_FAILED ? 0 : on.last_step));
    return result;
}

static void meets_the_strong_wolfe_conditions(void **state) {
    (void)state;
    for (int method = 0; method < 2; method++)
        for (curve_shape shape = HUMP; shape <= PARABOLA; shape++)
            for (int power = -3; power <= 3; power += 2) {
                const corrie_line_result result = search(method, shape, pow(10, power), INFINITY);
                const corrie_line_point start = point_on(shape, 0), end = point_on(shape, result.point.step);
                assert_int_equal(result.outcome, CORRIE_LINE_FOUND);
                assert_true(end.value <= start.value + 1e-3 * end.step * start.slope);
                assert_true(fabs(end.slope) <= -0.1 * start.slope);
                assert_true(method > 0 || result.evaluations <= 14);
            }
}

static void finds_a_parabolas_minimum_at_once(void **state) {
    (void)state;
    for (int method = 0; method < 2; method++) {
        const corrie_line_result result = search(method, PARABOLA, 100, INFINITY);
        assert_near(result.point.step, 3, 1e-12);
        assert_int_equal(result.evaluations, 2);
    }
}

static void keeps_inside_the_domain_and_the_longest_step(void **state) {
    (void)state;
    for (int method = 0; method < 2; method++) {
        for (curve_shape shape = BARRIER; shape <= CLIFF; shape++) {
            const corrie_line_result result = search(method, shape, 1e30, INFINITY);
            assert_int_not_equal(result.outcome, CORRIE_LINE_FAILED);
            assert_true(result.point.step < 1 && result.point.value < 0);
        }
        const corrie_line_result result = search(method, STRAIGHT, 1, 50);
        assert_true(result.outcome == CORRIE_LINE_FOUND && result.point.step == 50);
    }
}

static void follows_slopes_below_the_resolution_but_not_against_the_values(void **state) {
    (void)state;
    for (int method = 0; method < 2; method++) {
        assert_near(search(method, FLAT_IN_ROUNDING, 1, INFINITY).point.step, 3, 0.3);
        assert_int_equal(search(method, RISING, 1, INFINITY).outcome, CORRIE_LINE_FAILED);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(meets_the_strong_wolfe_conditions),
    cmocka_unit_test(finds_a_parabolas_minimum_at_once),
    cmocka_unit_test(keeps_inside_the_domain_and_the_longest_step),
    cmocka_unit_test(follows_slopes_below_the_resolution_but_not_against_the_values),
};

const test_suite suite_linesearch = {TEST_SUITE(tests), .host_only = true};
