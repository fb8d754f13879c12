/* Short ways to state a problem in tests. */
#ifndef CORRIE_TESTS_FITTING_H
#define CORRIE_TESTS_FITTING_H

#include "support/support.h"

typedef struct test_problem {
    corrie_context *context;
    corrie_model *model;
    corrie_problem *problem;
    corrie_fit_options options;
    corrie_fit_report report;
} test_problem;

test_problem test_problem_open(corrie_context *context, const char *model_text, corrie_precision precision);
test_problem test_problem_of_bundle(corrie_context *context, const corrie_bundle *bundle, corrie_precision precision);
void test_problem_close(test_problem *test);

void test_set_variables(test_problem *test, const char *table, const double *values, int64_t rows, int64_t cols);
void test_get_variables(test_problem *test, const char *table, double *values, int64_t rows, int64_t cols);

/* From one table of doubles whose columns are the arguments in order; `widths` lists their sizes and ends with 0. */
corrie_status test_set_residuals(test_problem *test, const char *table, const double *rows, int64_t row_count,
                                 const int *widths);

/* With the problem's own options and report. */
corrie_status test_fit(test_problem *test);

#endif
