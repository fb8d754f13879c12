/* Derivatives, against finite differences and known values. */
#include <math.h>

#include "model/evaluate.h"

enum {
    MOST_INPUTS = 16,
    MOST_OUTPUTS = 128
};

/* Central differences of fourth order. */
static void check_by_differences(corrie_context *context, int unknowns, const char *body, const double *inputs) {
    corrie_model *model = formula_model(context, unknowns, body);
    const corrie_model_residual *r = model->residuals;
    const double step = 1e-4, offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
    double exact[MOST_OUTPUTS], moved[MOST_INPUTS], values[MOST_OUTPUTS];
    interpret(context, &r->jacobian, CORRIE_DOUBLE, 1, inputs, exact);
    for (int j = 0; j < unknowns; j++) {
        double slopes[MOST_OUTPUTS] = {0};
        for (int s = 0; s < CORRIE_COUNT_OF(offsets); s++) {
            for (int k = 0; k < r->value.input_count; k++)
                moved[k] = inputs[k] + (k == j ? offsets[s] * step : 0);
            interpret(context, &r->value, CORRIE_DOUBLE, 1, moved, values);
            for (int i = 0; i < r->size; i++)
                slopes[i] += weights[s] * values[i] / (12 * step);
        }
        for (int i = 0; i < r->size; i++) {
            const double slope = exact[r->size + i * unknowns + j];
            if (!isfinite(slope) || !agrees(slope, slopes[i], 1e-8))
                fail_msg("derivative (%d, %d) is %.12g, not %.12g, in %s", i, j, slope, slopes[i], body);
        }
    }
    corrie_model_destroy(model);
}

static void each_operation_has_its_derivative(void **state) {
    static const char *const bodies[] = {
        "return [sqrt(v[0]), cbrt(v[1]), exp(v[1]), exp2(v[1]), expm1(v[1]), log(v[0]), log2(v[0]), log10(v[0])]",
        "return [log1p(v[0]), sin(v[1]), cos(v[1]), tan(v[0]), asin(v[0]), acos(v[0]), atan(v[1])]",
        "return [sinh(v[1]), cosh(v[1]), tanh(v[1]), asinh(v[1]), acosh(v[2]), atanh(v[0]), erf(v[0]), erfc(v[0])]",
        "return concat(tgamma(v), lgamma(v), lgamma(20 * v[2]), abs(v), floor(v), sign(v), v > 0)",
        "return [v[0]^v[1], 2^v[1], v[2]^1.5, v[1]^d[2], v[1]^-3, v[1]^19 / 100, v[0]^v[0], v[0] / v[0], v[0] - v[0]]",
        "return [atan2(v[0], v[1]), hypot(v[0], v[1]), fmod(v[2], v[1]), remainder(v[2], v[1]), copysign(v[0], v[1])]",
        "return concat(min(v), max(v), fmin(v, d), fmax(v, d), v / v[1], -v / -v[2], d / v[0], v / d[1], v / norm(v))",
        "return concat(rotate(v, v * d), rotate(d, v), rotate(3 * v, d), rotate([0.1, 0.2, 0.3], v), 1, d[0])"};
    for (int k = 0; k < CORRIE_COUNT_OF(bodies); k++)
        check_by_differences(*state, 3, bodies[k], (double[]){0.7, -1.3, 2.2, 0.25, -2, 3});
}

/* Wide residuals are differentiated in reverse, and tall ones with shared parts forward. */
static void random_formulas_agree_with_differences(void **state) {
    uint64_t seed = 2;
    for (int round = 0; round < (test_is_quick() ? 100 : 1000); round++) {
        const int unknowns = 1 + round % 6, size = 1 + round / 6 % 5;
        corrie_arena arena = {.context = *state};
        corrie_text body = {.arena = &arena};
        for (int list = 0; list < 2; list++) {
            corrie_text_append(&body, list ? "return [" : "v = [");
            for (int k = 0; k < (list ? size : unknowns); k++) {
                append_random_formula(&body, &seed, unknowns, 2 + list);
                corrie_text_append(&body, ", ");
            }
            corrie_text_append(&body, "]\n");
        }
        double inputs[MOST_INPUTS];
        for (int k = 0; k < MOST_INPUTS; k++)
            inputs[k] = test_uniform(&seed, -1, 1);
        check_by_differences(*state, unknowns, body.data, inputs);
        corrie_arena_release(&arena);
    }
}

/* The value and slope of a formula of x. As one of many multiples it is differentiated forward, and as a function of
 * many unknowns in reverse. */
static void check_both_sweeps(corrie_context *context, const char *formula, double x, double value, double slope) {
    for (int reverse = 0; reverse < 2; reverse++) {
        const int unknowns = reverse ? 32 : 1, size = reverse ? 1 : 32;
        char body[256];
        corrie_format(body, sizeof body, "x = sum(v); return [(%s) * k for k in 1:%d]", formula, size + 1);
        corrie_model *model = formula_model(context, unknowns, body);
        for (corrie_precision precision = CORRIE_DOUBLE; precision <= CORRIE_SINGLE; precision++) {
            double outputs[MOST_OUTPUTS];
            interpret(context, &model->residuals->jacobian, precision, 1, (double[35]){x}, outputs);
            if (!agrees(outputs[0], value, 1e-6) || !agrees(outputs[size], slope, 1e-6))
                fail_msg("%s gives %g with the slope %g at %g", body, outputs[0], outputs[size], x);
        }
        corrie_model_destroy(model);
    }
}

static void the_branch_not_taken_poisons_nothing(void **state) {
    check_both_sweeps(*state, "where(x > 0, sqrt(x), 3 * x)", -4, -12, 3);
    check_both_sweeps(*state, "where(x > 0, sqrt(x), 3 * x)", 4, 2, 0.25);
    check_both_sweeps(*state, "where(x == 0, 1 + x, sin(x) / x)", 0, 1, 1);
    check_both_sweeps(*state, "where(x > 0, x * log(x), 0) + where(x > 1, log(x)^2, x)", -2, -2, 1);
    check_both_sweeps(*state, "where(x > 0, where(x < 5, log(x), 0), where(x < -5, log(x), 2 * x))", -2, -4, 2);
    check_both_sweeps(*state, "where(x > 0, log(x) * where(x < 5, x, 2 * x), x * x)", -2, 4, -4);
    check_both_sweeps(*state, "where(x < 10, exp(x), x) + x", 1000, 2000, 2);
    check_both_sweeps(*state, "fmax(log(x), x)", -1, -1, 1);
    check_both_sweeps(*state, "where(x < 0, log(x) * x, 0)", -1, NAN, NAN);
}

/* The data are 0 here. */
static void an_infinite_slope_of_something_constant_is_harmless(void **state) {
    check_both_sweeps(*state, "sqrt(x * d[0]) + x", 2, 2, 1);
    check_both_sweeps(*state, "(d[0] / x)^(x / 4) + x", 2, 2, 1);
    check_both_sweeps(*state, "d[0]^x + x^d[0]", 2, 1, 0);
    check_both_sweeps(*state, "x^d[0]", 0, 1, 0);
    check_both_sweeps(*state, "norm([x, 2 * x]) + hypot(x, x) + x", 0, 0, 1);
    check_both_sweeps(*state, "sqrt(x)", 0, 0, INFINITY);
}

static void an_overflow_that_the_formula_absorbs_is_harmless(void **state) {
    check_both_sweeps(*state, "x / (1 + exp(3 * x)) + x", 1000, 1000, 1);
    check_both_sweeps(*state, "1 / (1 + 2^x) + 1 / cosh(x) + tanh(x)", 2000, 1, 0);
    check_both_sweeps(*state, "exp(-exp(x))", 1000, 0, 0);
}

static int jacobian_operations(corrie_context *context, int unknowns, const char *body) {
    corrie_model *model = formula_model(context, unknowns, body);
    const int operations = model->residuals->jacobian.operation_count;
    corrie_model_destroy(model);
    return operations;
}

/* Either Jacobian would take over 300 operations by the wrong sweep. */
static void programs_are_short(void **state) {
    assert_in_range(jacobian_operations(*state, 16, "return sin(sin(sin(sin(sin(sin(dot(v, v)^9))))))"), 1, 90);
    assert_in_range(jacobian_operations(*state, 1, "y = sin(sin(sin(sin(sin(v[0]))))); return [k * y for k in 0:64]"),
                    1, 150);
    corrie_model *model;
    assert_ok(*state, corrie_model_create(*state, test_bal_model, NULL, &model));
    assert_in_range(model->residuals->value.operation_count, 1, 60);
    assert_in_range(model->residuals->jacobian.operation_count, 1, 250);
    assert_in_range(model->residuals->jacobian.register_count, 1, 60); /* they fit a cache of 32 KiB */
    corrie_model_destroy(model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_operation_has_its_derivative),
    cmocka_unit_test(random_formulas_agree_with_differences),
    cmocka_unit_test(the_branch_not_taken_poisons_nothing),
    cmocka_unit_test(an_infinite_slope_of_something_constant_is_harmless),
    cmocka_unit_test(an_overflow_that_the_formula_absorbs_is_harmless),
    cmocka_unit_test(programs_are_short),
};

const test_suite suite_derivatives = {TEST_SUITE(tests), .host_only = true};
