#include "support/fitting.h"

test_problem test_problem_open(corrie_context *context, const char *model_text, corrie_precision precision) {
    test_problem test = {.context = context, .report.size = sizeof(corrie_fit_report)};
    corrie_fit_options_init(&test.options, sizeof test.options);
    assert_ok(context, corrie_model_create(context, model_text, NULL, &test.model));
    assert_ok(context, corrie_problem_create(context, test.model, precision, &test.problem));
    return test;
}

test_problem test_problem_of_bundle(corrie_context *context, const corrie_bundle *bundle, corrie_precision precision) {
    const test_problem test = test_problem_open(context, test_bal_model, precision);
    assert_ok(context, corrie_problem_set_variables(test.problem, "camera", &bundle->cameras));
    assert_ok(context, corrie_problem_set_variables(test.problem, "point", &bundle->points));
    assert_ok(context, corrie_problem_set_residuals(test.problem, "reprojection", bundle->observations, 3, 0));
    return test;
}

void test_problem_close(test_problem *test) {
    corrie_problem_destroy(test->problem);
    corrie_model_destroy(test->model);
}

void test_set_variables(test_problem *test, const char *table, const double *values, int64_t rows, int64_t cols) {
    const corrie_array array = corrie_host_array(values, CORRIE_FLOAT64, rows, cols);
    assert_ok(test->context, corrie_problem_set_variables(test->problem, table, &array));
}

void test_get_variables(test_problem *test, const char *table, double *values, int64_t rows, int64_t cols) {
    const corrie_array array = corrie_host_array(values, CORRIE_FLOAT64, rows, cols);
    assert_ok(test->context, corrie_problem_get_variables(test->problem, table, &array));
}

corrie_status test_set_residuals(test_problem *test, const char *table, const double *rows, int64_t row_count,
                                 const int *widths) {
    corrie_array arguments[8];
    int count = 0, width = 0;
    for (; widths[count]; width += widths[count++])
        arguments[count] = corrie_host_array(rows + width, CORRIE_FLOAT64, row_count, widths[count]);
    for (int a = 0; a < count; a++)
        arguments[a].row_stride = width;
    return corrie_problem_set_residuals(test->problem, table, arguments, count, 0);
}

corrie_status test_fit(test_problem *test) {
    return corrie_fit(test->problem, &test->options, &test->report);
}
