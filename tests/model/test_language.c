/* What formulas mean, against plain C. */
#include <math.h>
#include <string.h>

#include "model/evaluate.h"

static const double x = 0.7, y = -1.3, z = 2.1, d[] = {0.25, -2, 3};

static void check_values(corrie_context *context, const char *body, int count, const double *expected) {
    corrie_model *model = formula_model(context, 3, body);
    const corrie_model_residual *r = model->residuals;
    assert_int_equal(r->size, count);
    const double inputs[] = {x, y, z, d[0], d[1], d[2]};
    double outputs[4 * CORRIE_MAX_RESIDUAL_SIZE];
    for (int run = 0; run < 4; run++) {
        const bool single = run % 2;
        interpret(context, run < 2 ? &r->value : &r->jacobian, single ? CORRIE_SINGLE : CORRIE_DOUBLE, 1, inputs,
                  outputs);
        for (int k = 0; k < count; k++) {
            if (!agrees(outputs[k], expected[k], single ? 2e-6 : 4e-15))
                fail_msg("component %d of \"%s\" is %.17g, not %.17g", k, body, outputs[k], expected[k]);
        }
    }
    corrie_model_destroy(model);
}

#define CHECK(formula, ...)                                                                                            \
    check_values(*state, "x = v[0]; y = v[1]; z = v[2]\n" formula, CORRIE_COUNT_OF(((double[]){__VA_ARGS__})),         \
                 (double[]){__VA_ARGS__})

static void operators_follow_their_precedence(void **state) {
    CHECK("return [x + y * z, x - y - z, x / y / z, x / y * z, (x + y) * z]", x + y * z, x - y - z, x / y / z,
          x / y * z, (x + y) * z);
    CHECK("return [-y^2, -2^2, 2^3^2, 2**-x, x * -y, --x, +x, -x - y]", -y * y, -4, 512, pow(2, -x), x * -y, x, x,
          -x - y);
    CHECK("return [y^3, y^-3, y^0, y^17, y^d[2], z^0.5, z^1.5, pow(y, 2)]", pow(y, 3), pow(y, -3), 1, pow(y, 17),
          pow(y, 3), sqrt(z), pow(z, 1.5), y * y);
    CHECK("return [1., .5, 1e2, 2.5E-1, 1e+1, pi, x / 4, 1 / x]", 1, 0.5, 100, 0.25, 10, M_PI, x / 4, 1 / x);
}

static void tests_give_one_or_zero(void **state) {
    CHECK("return [x < y, x > y, x <= x, x >= z, x == x, x != x, x + 1 > 2 * x]", 0, 1, 1, 0, 1, 0, 1);
    CHECK("return [x > 0 and y > 0, x > 0 or y > 0, not x > 1, not x, 1 or 0 and 0]", 0, 1, 1, 0, 1);
    CHECK("return where(v > 0, v, d)", x, d[1], z);
    CHECK("return [where(1, x, y), where(0, x, y), where(x > 0, 3, 4)]", x, y, 3);
}

static void functions_are_those_of_c(void **state) {
    CHECK("return [sqrt(x), cbrt(y), exp(y), exp2(y), expm1(x), log(x), log2(x), log10(x), log1p(x)]", sqrt(x), cbrt(y),
          exp(y), exp2(y), expm1(x), log(x), log2(x), log10(x), log1p(x));
    CHECK("return [sin(y), cos(y), tan(x), asin(x), acos(x), atan(y), atan2(x, y), hypot(x, y), cos(1)]", sin(y),
          cos(y), tan(x), asin(x), acos(x), atan(y), atan2(x, y), hypot(x, y), cos(1));
    CHECK("return [sinh(y), cosh(y), tanh(y), asinh(y), acosh(z), atanh(x), erf(x), erfc(x), tgamma(z), lgamma(y)]",
          sinh(y), cosh(y), tanh(y), asinh(y), acosh(z), atanh(x), erf(x), erfc(x), tgamma(z), lgamma(y));
    CHECK("return [abs(y), fabs(y), floor(y), ceil(y), round(x), trunc(y), sign(y), sign(x - x), copysign(x, y)]", -y,
          -y, -2, -1, 1, -1, -1, 0, -x);
    CHECK("return [fmod(z, y), remainder(z, y), min(x, y), max(x, y, z), min(v), fmin(x, y), fmax(x, y)]", fmod(z, y),
          remainder(z, y), y, z, y, y, x);
}

static void a_nan_is_not_simplified_away(void **state) {
    CHECK("n = sqrt(y); return [0 * n, n - n, n / n, min(n, x), min(x, n), max(n, x), max(x, n), 1 / (x - x)]", NAN,
          NAN, NAN, NAN, NAN, NAN, NAN, INFINITY);
    CHECK("n = sqrt(y); return [fmin(n, x), fmin(x, n), fmax(n, x), fmax(x, n)]", x, x, x, x);
}

static void vectors_work_by_components(void **state) {
    CHECK("return 2 * v + d / z - 1", 2 * x + d[0] / z - 1, 2 * y + d[1] / z - 1, 2 * z + d[2] / z - 1);
    CHECK("return concat(v[1:], v[:1], v[1:2], v[:][1 + 1], -v[:2] / -z)", y, z, x, y, z, x / z, y / z);
    CHECK("return cross(v, d)", y * d[2] - z * d[1], z * d[0] - x * d[2], x * d[1] - y * d[0]);
    CHECK("return [dot(v, d), norm(v), norm(y), sum(v)]", x * d[0] + y * d[1] + z * d[2], sqrt(x * x + y * y + z * z),
          -y, x + y + z);
}

static void ranges_are_unrolled(void **state) {
    CHECK("return sum(v[i] * x^i for i in 0:3)", x + y * x + z * x * x);
    CHECK("return sum(sum(v[j] for j in 0:i) for i in 0:3)", x + x + y);
    CHECK("return sum(i * v for i in -1:3)", 2 * x, 2 * y, 2 * z);
    CHECK("i = 5; w = [v[i + 1] - v[i] for i in 0:2]; return concat(w, i, max(-v[i] for i in 0:3))", y - x, z - y, 5,
          -y);
}

static void matrices_are_stored_by_rows(void **state) {
    CHECK("m = [v, d]; return concat(m[1], m[:, 2], m[0, 1], m[1][0], m[:, 1:])", d[0], d[1], d[2], z, d[2], y, d[0], y,
          z, d[1], d[2]);
    CHECK("return transpose([v, d])", x, d[0], y, d[1], z, d[2]);
    CHECK("m = [[x, y], [z, 2]]; return concat(m @ [1, 3], [1, 3] @ m, m @ m, m[0] @ m[1])", x + 3 * y, z + 6,
          x + 3 * z, y + 6, x * x + y * z, x * y + 2 * y, z * x + 2 * z, z * y + 4, x * z + 2 * y);
}

static void names_hide_built_in_ones(void **state) {
    CHECK("pi = 3; exp = 2; in = 1; for = 4; return = 5\nreturn [pi, exp(exp), in, for, return]", 3, exp(2), 1, 4, 5);
    CHECK("`Time (s)` = x; `not` = y; \xce\xb8 = z; x = x + 1; return [`Time (s)`, `not`, \xce\xb8, `x`]", x, y, z,
          x + 1);
}

/* The first output of a model of two inputs, at (x, y). */
static double value_of_text(corrie_context *context, const char *text) {
    corrie_model *model;
    assert_ok(context, corrie_model_create(context, text, NULL, &model));
    double value;
    interpret(context, &model->residuals->value, CORRIE_DOUBLE, 1, (double[]){x, y}, &value);
    corrie_model_destroy(model);
    return value;
}

static void functions_may_come_in_any_order(void **state) {
    const char *text = "residual r(b: real, a: angle) { return sin(a) + twice([a, b])[1] + one() }\n"
                       "function sin(a: angle) { b = 10; return twice(a) + b }\n"
                       "function twice(a) { return 2 * a }\n"
                       "function one() { return 1 }\n"
                       "variable angle: real\n";
    assert_near(value_of_text(*state, text), 2 * x + 10 + 2 * y + 1, 1e-14);
}

static void layout_does_not_matter(void **state) {
    static const char *const texts[] = {
        "variable t:real;residual r(a:t,b:real){return a-b}",
        "\xef\xbb\xbfvariable t: real\r\nresidual r(a: t, b: real) {\r\n\tc = a # note\r\n\treturn c - b\r\n}\r\n",
        "# caf\xe9\rvariable t: real\rresidual r(a: t, b: real) {\rc = a\rreturn c - b\r}",
        "\n variable t : real \n\nresidual r(\n a: t, # one\n b: real,\n)\n{\nc =\na -\n\nb\nreturn (\nc\n)\n}\n",
        "variable\xc2\xa0t: real\nresidual r(a: t, b: real) { return a \xe2\x88\x92 b; } # no line end"};
    for (int k = 0; k < CORRIE_COUNT_OF(texts); k++)
        assert_near(value_of_text(*state, texts[k]), x - y, 0);
}

static void sine_and_cosine_are_accurate_at_any_size(void **state) {
    enum {
        ROWS = 4000
    };
    static double inputs[ROWS][4], outputs[ROWS][2];
    corrie_model *model = formula_model(*state, 1, "return [sin(v[0]), cos(v[0])]");
    uint64_t seed = 1;
    for (int single = 0; single < 2; single++) {
        for (int k = 0; k < ROWS; k++) {
            const double angle = test_normal(&seed) * pow(10, test_uniform(&seed, -3, k % 16 ? 7 : 30));
            const double hard = k % 2 ? angle : round(angle) * M_PI_2;
            inputs[k][0] = single ? (float)hard : hard;
        }
        inputs[1][0] = INFINITY;
        inputs[3][0] = NAN;
        interpret(*state, &model->residuals->value, single ? CORRIE_SINGLE : CORRIE_DOUBLE, ROWS, *inputs, *outputs);
        for (int k = 0; k < 2 * ROWS; k++) {
            const double expected = (k % 2 ? cos : sin)(inputs[k / 2][0]);
            assert_true(agrees(outputs[k / 2][k % 2], expected, fabs(expected) * (single ? 0x1p-22 : 0x1p-51)));
        }
    }
    corrie_model_destroy(model);
}

static void a_model_describes_its_tables(void **state) {
    const char *text = "variable a: real[2, 3]\n"
                       "residual `first one`(w: real[2], p: b, k: real, q: a) { return q @ [p, k, 1] - w }\n"
                       "variable b: real\n";
    corrie_model *model;
    assert_ok(*state, corrie_model_create(*state, text, NULL, &model));
    assert_int_equal(corrie_model_table_count(model), 3);
    assert_int_equal(corrie_model_find_table(model, "b"), 1);
    assert_int_equal(corrie_model_find_table(model, "first one"), 2);
    assert_int_equal(corrie_model_find_table(model, "w"), -1);

    corrie_table_info table = {.size = sizeof table};
    assert_int_equal(corrie_model_describe_table(model, 0, &table), CORRIE_OK);
    assert_string_equal(table.name, "a");
    assert_true(table.kind == CORRIE_VARIABLE_TABLE && table.components == 6 && table.columns == 6 && !table.arguments);
    assert_int_equal(corrie_model_describe_table(model, 2, &table), CORRIE_OK);
    assert_true(table.kind == CORRIE_RESIDUAL_TABLE && table.components == 2 && table.columns == 5);
    assert_int_equal(table.arguments, 4);

    corrie_argument_info argument = {.size = sizeof argument};
    for (int k = 0; k < 4; k++) {
        assert_int_equal(corrie_model_describe_argument(model, 2, k, &argument), CORRIE_OK);
        assert_int_equal(argument.name[0], "wpkq"[k]);
        assert_int_equal(argument.table, ((int[]){-1, 1, -1, 0})[k]);
        assert_int_equal(argument.columns, k == 0 ? 2 : 1);
    }
    assert_int_equal(corrie_model_describe_argument(model, 2, 4, &argument), CORRIE_INVALID_ARGUMENT);
    assert_int_equal(corrie_model_describe_argument(model, 0, 0, &argument), CORRIE_INVALID_ARGUMENT);
    assert_int_equal(corrie_model_describe_table(model, 3, &table), CORRIE_INVALID_ARGUMENT);
    assert_int_equal(corrie_model_describe_table(model, 0, &(corrie_table_info){0}), CORRIE_INVALID_ARGUMENT);

    /* The slots p and q come first, then the data; the derivatives follow the residual, slot by slot. */
    const double inputs[] = {2, 1, 2, 3, 4, 5, 6, 10, 20, 7};
    const double expected[] = {9, 29, 1, 4, 2, 7, 1, 0, 0, 0, 0, 0, 0, 2, 7, 1};
    double outputs[CORRIE_COUNT_OF(expected)];
    assert_int_equal(model->residuals->jacobian.output_count, CORRIE_COUNT_OF(expected));
    interpret(*state, &model->residuals->jacobian, CORRIE_DOUBLE, 1, inputs, outputs);
    assert_memory_equal(outputs, expected, sizeof expected);
    corrie_model_destroy(model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(operators_follow_their_precedence),
    cmocka_unit_test(tests_give_one_or_zero),
    cmocka_unit_test(functions_are_those_of_c),
    cmocka_unit_test(a_nan_is_not_simplified_away),
    cmocka_unit_test(vectors_work_by_components),
    cmocka_unit_test(ranges_are_unrolled),
    cmocka_unit_test(matrices_are_stored_by_rows),
    cmocka_unit_test(names_hide_built_in_ones),
    cmocka_unit_test(functions_may_come_in_any_order),
    cmocka_unit_test(layout_does_not_matter),
    cmocka_unit_test(sine_and_cosine_are_accurate_at_any_size),
    cmocka_unit_test(a_model_describes_its_tables),
};

const test_suite suite_language = {TEST_SUITE(tests), .host_only = true};
