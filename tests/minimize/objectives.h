/* Short ways to minimise a function of host arrays in tests. */
#ifndef CORRIE_TESTS_OBJECTIVES_H
#define CORRIE_TESTS_OBJECTIVES_H

#include "support/support.h"

enum {
    TEST_METHODS = 3
};

/* Returns the value, and fills the gradient, which starts as zeros. */
typedef double test_function(const void *data, int64_t n, const double *x, double *gradient);

typedef struct test_minimum {
    corrie_context *context;
    test_function *function;
    const void *data;
    int64_t n;
    corrie_precision precision;
    corrie_objective objective;
    corrie_minimize_options options;
    corrie_minimize_report report;
    const double *lower, *upper; /* a point outside them fails the test */
    const uint8_t *fixed;
    int64_t calls, stop_at_call;
} test_minimum;

test_minimum test_minimum_of(corrie_context *context, test_function *function, const void *data, int64_t n);

/* Moves x from the start to the result. */
corrie_status test_minimize(test_minimum *test, double *x);

double test_rosenbrock(const void *data, int64_t n, const double *x, double *gradient);

#endif
