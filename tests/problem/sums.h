/* Problems of callbacks whose answers are known: f[i] is the sum over row i's entries of c (g(x[j]) - g(root[j])), plus
 * shift[i], where g(x) = x + bend sin(x). */
#ifndef CORRIE_TESTS_PROBLEM_SUMS_H
#define CORRIE_TESTS_PROBLEM_SUMS_H

#include "support/support.h"

typedef struct test_sums {
    corrie_context *context;
    int m, n, count;
    int32_t *offsets, *columns;
    double *c, *root, *shift, bend;

    /* How it is opened. */
    corrie_callbacks callbacks;
    corrie_precision precision;
    bool is_dense, by_differences;
    int wrong_entry, hidden_entry; /* -1, or one whose derivative is doubled, and one left out of the pattern */

    /* What the residuals' callback does. */
    int calls, last_call, last_result; /* call number `last_call` returns `last_result` */
    double lowest, highest;            /* of the variables that it has seen */
    double domain;                     /* f[0] is NaN if x[0] is above this */

    corrie_problem *problem;
    corrie_fit_options options;
    corrie_fit_report report;
} test_sums;

/* With room for `most` rows and as many entries, and with none yet. */
test_sums *test_sums_new(corrie_context *context, int n, int most);
void test_sums_add(test_sums *sums, int column, double c);
void test_sums_end_row(test_sums *sums, double shift);

/* Full rank and well conditioned, with unsorted and repeated columns and some empty rows. */
test_sums *test_sums_random(corrie_context *context, int n, uint64_t seed);

/* Makes the problem anew. */
corrie_status test_sums_open(test_sums *sums);
void test_sums_free(test_sums *sums);

void test_sums_set_all(test_sums *sums, double x);
corrie_status test_sums_fit(test_sums *sums);

/* The present x, valid until the next call; and its largest distance from the root. */
const double *test_sums_x(test_sums *sums);
double test_sums_error(test_sums *sums);

#endif
