/* Reading NIST's form of regression. */
#include <stdio.h>
#include <string.h>

#include "core/base.h"
#include "io/fixtures.h"

static const char sample[] = "NIST/ITL StRD\n  Starting Values (lines 9 to 10)\nData:  1 Response\n"
                             "Model: Made Up Class\n  2 Parameters (b1 and b2)\n  k = 2.5E0\n"
                             "  log[y] = b1 * arctan[k*x] /\n     (b2 + k2)**2  +  e\n"
                             "  Starting values   Certified Values\n  Start 1  Start 2  Parameter  Deviation\n"
                             "  b1 = 1 2 3.0E+00 4\n  b2 = 5 6 7 8\n\nResidual Sum of Squares: 1.5E-01\n"
                             "Number of Observations: 2\n\nData: y x k2\n 1 2 3\n 4 5 6\n";

static void every_part_is_read(void **state) {
    corrie_regression *r;
    assert_ok(*state, parse_regression(*state, sample, strlen(sample), &r));
    assert_string_equal(r->formula, "log(y) ~ b1 * arctan((2.5E0)*x) / (b2 + k2)**2");
    assert_string_equal(r->parameter_names[1], "b2");
    assert_string_equal(r->column_names[2], "k2");
    const corrie_array *rows[] = {&r->starts[0], &r->starts[1], &r->certified_values, &r->certified_errors};
    for (int k = 0; k < 4; k++)
        assert_same_array(
            rows[k], (const corrie_array[]){corrie_host_array((const double[]){k + 1, k + 5}, CORRIE_FLOAT64, 1, 2)});
    const corrie_array data = corrie_host_array((const double[]){1, 2, 3, 4, 5, 6}, CORRIE_FLOAT64, 2, 3);
    assert_same_array(&r->data, &data);
    assert_near(r->certified_sum_of_squares, 0.15, 0);
    corrie_regression_destroy(r);
}

static void faults_name_their_line(void **state) {
    static const struct {
        const char *part;
        refusal instead;
    } cases[] = {
        {"log[y] =", {"", CORRIE_SYNTAX_ERROR, "in:9: expected the model's equation"}},
        {"7 8", {"7", CORRIE_SYNTAX_ERROR, "in:12: expected the certified standard deviation"}},
        {"7 8", {"7 8 9", CORRIE_SYNTAX_ERROR, "in:12: expected the end of the line"}},
        {"Residual Sum", {"Sum", CORRIE_SYNTAX_ERROR, "residual sum of squares"}},
        {"ions: 2", {"ions: 2000000000", CORRIE_SYNTAX_ERROR, "is cut off"}},
        {"ions: 2", {"ions: 1000000000000", CORRIE_TOO_LARGE, "in:15:"}},
        {"ions: 2", {"ions: 1", CORRIE_SYNTAX_ERROR, "is too long"}},
        {"3\n 4", {"\n3 4", CORRIE_SYNTAX_ERROR, "in:18: expected an observed value"}},
        {" 4 5", {" 4 inf", CORRIE_INVALID_DATA, "in:19:"}},
        {"NIST/ITL", {"Other", CORRIE_UNSUPPORTED, "not a NIST"}},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        char text[sizeof sample + 32];
        const char *at = strstr(sample, cases[k].part);
        snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sample), sample, cases[k].instead.text,
                 at + strlen(cases[k].part));
        corrie_regression *r;
        assert_fails(*state, parse_regression(*state, text, strlen(text), &r), cases[k].instead.status,
                     cases[k].instead.message);
        assert_null(r);
    }
}

static void every_truncation_is_refused(void **state) {
    for (size_t size = 0; size + 1 < strlen(sample); size++) {
        corrie_regression *r;
        assert_int_equal(parse_regression(*state, sample, size, &r) / 100, 2);
        assert_non_null(strstr(corrie_context_message(*state), "in:"));
    }
}

static corrie_status read_sample(corrie_context *context) {
    corrie_regression *r;
    const corrie_status status = parse_regression(context, sample, strlen(sample), &r);
    corrie_regression_destroy(r);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, read_sample);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_part_is_read),
    cmocka_unit_test(faults_name_their_line),
    cmocka_unit_test(every_truncation_is_refused),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_regressions = {TEST_SUITE(tests), .host_only = true};
