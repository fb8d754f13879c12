/* What every C test uses. */
#ifndef CORRIE_TESTS_SUPPORT_H
#define CORRIE_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "corrie/corrie.h"

/* Each test runs once per back end, or is skipped where that is absent. *state is a fresh corrie_context of that back
 * end, and must hold no memory when the test ends. A host-only suite runs on the CPU alone. */
typedef struct test_suite {
    const struct CMUnitTest *tests;
    size_t count;
    bool host_only;
} test_suite;

#define TEST_SUITE(array) .tests = (array), .count = sizeof(array) / sizeof((array)[0])

/* The text of models/bal.corrie. */
extern const char test_bal_model[];

/* Checks a call's status, and prints the context's message if it is not the one expected. */
#define assert_ok(context, call) test_check_status(context, call, CORRIE_OK, "", __FILE__, __LINE__)
#define assert_fails(context, call, status, part_of_message)                                                           \
    test_check_status(context, call, status, part_of_message, __FILE__, __LINE__)
void test_check_status(const corrie_context *context, corrie_status actual, corrie_status expected,
                       const char *part_of_message, const char *file, int line);

/* |actual - expected| <= tolerance; NaN never passes. */
#define assert_near(actual, expected, tolerance) test_check_near(actual, expected, tolerance, __FILE__, __LINE__)
void test_check_near(double actual, double expected, double tolerance, const char *file, int line);

/* Default options on the back end of `context`, for tests that need a second context. */
corrie_context_options test_options_like(const corrie_context *context);

/* The path of a file of the public test data, valid until the next call. Skips the test if the data is absent. */
const char *test_data_path(const char *relative);

/* Whether the run should leave out its larger cases, as under sanitizers and the emulator (CORRIE_TEST_QUICK). */
bool test_is_quick(void);

/* Seeded random numbers: any bits, uniform in [low, high), and standard normal. */
uint64_t test_random(uint64_t *seed);
double test_uniform(uint64_t *seed, double low, double high);
double test_normal(uint64_t *seed);

/* It refuses one request, after `until_failure` others. Its context must be set before the GPU is asked for memory. */
typedef struct test_allocator {
    corrie_context *context;
    int64_t until_failure, live;
} test_allocator;

/* Options like those of `context`, with an allocator that refuses nothing yet. */
corrie_context_options test_failing_options(const corrie_context *context, test_allocator *allocator);

/* Runs `job` in a context like `context` with its first allocation failing, then its second, and so on to its last. The
 * job must return CORRIE_OUT_OF_MEMORY or CORRIE_OK, having freed all that it made. */
void test_fail_each_allocation(const corrie_context *context, corrie_status (*job)(corrie_context *context));

#endif
