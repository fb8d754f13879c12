#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/backend.h"

void test_check_status(const corrie_context *context, corrie_status actual, corrie_status expected,
                       const char *part_of_message, const char *file, int line) {
    if (actual == expected && strstr(corrie_context_message(context), part_of_message))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", corrie_status_name(expected), part_of_message,
                corrie_status_name(actual), corrie_context_message(context));
    _fail(file, line);
}

void test_check_near(double actual, double expected, double tolerance, const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%.17g differs from %.17g by more than %.3g\n", actual, expected, tolerance);
    _fail(file, line);
}

corrie_context_options test_options_like(const corrie_context *context) {
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = context->backend;
    return options;
}

const char *test_data_path(const char *relative) {
    static char path[4096];
    const char *folder = getenv("CORRIE_TEST_DATA");
    if (!folder)
        folder = "../shared/data";
    if (access(folder, R_OK) != 0)
        skip();
    assert_true(snprintf(path, sizeof path, "%s/%s", folder, relative) < (int)sizeof path);
    return path;
}

bool test_is_quick(void) {
    const char *setting = getenv("CORRIE_TEST_QUICK");
    return setting && *setting && strcmp(setting, "0") != 0;
}

/* SplitMix64 (Steele, Lea and Flood). */
uint64_t test_random(uint64_t *seed) {
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

double test_uniform(uint64_t *seed, double low, double high) {
    return low + (high - low) * ldexp((double)(test_random(seed) >> 11), -53);
}

double test_normal(uint64_t *seed) {
    const double radius = sqrt(-2 * log(1 - test_uniform(seed, 0, 1)));
    return radius * cos(test_uniform(seed, 0, 2 * M_PI));
}

static void *allocate_or_fail(void *data, size_t bytes, corrie_location location, void *stream) {
    (void)stream;
    test_allocator *allocator = data;
    if (__atomic_fetch_sub(&allocator->until_failure, 1, __ATOMIC_RELAXED) == 0)
        return NULL;
    void *memory = NULL;
    if (location == CORRIE_DEVICE)
        memory = corrie_cuda_allocate(allocator->context, bytes, false);
    else if (posix_memalign(&memory, 64, bytes) != 0)
        return NULL;
    __atomic_add_fetch(&allocator->live, memory != NULL, __ATOMIC_RELAXED);
    return memory;
}

static void release_counted(void *data, void *memory, size_t bytes, corrie_location location, void *stream) {
    (void)bytes, (void)stream;
    test_allocator *allocator = data;
    __atomic_sub_fetch(&allocator->live, 1, __ATOMIC_RELAXED);
    if (location == CORRIE_DEVICE)
        corrie_cuda_release(allocator->context, memory, false);
    else
        free(memory);
}

corrie_context_options test_failing_options(const corrie_context *context, test_allocator *allocator) {
    *allocator = (test_allocator){.until_failure = -1};
    corrie_context_options options = test_options_like(context);
    options.allocate = allocate_or_fail;
    options.release = release_counted;
    options.allocator_data = allocator;
    return options;
}

/* One context serves all rounds, which also shows that it stays usable. */
void test_fail_each_allocation(const corrie_context *context, corrie_status (*job)(corrie_context *context)) {
    test_allocator allocator;
    const corrie_context_options options = test_failing_options(context, &allocator);
    assert_int_equal(corrie_context_create(&options, &allocator.context), CORRIE_OK);
    int64_t round = 0;
    for (bool failed = true; failed; round++) {
        allocator.until_failure = round;
        const corrie_status status = job(allocator.context);
        failed = allocator.until_failure < 0;
        if (status != CORRIE_OK)
            assert_fails(allocator.context, status, failed ? CORRIE_OUT_OF_MEMORY : CORRIE_OK, "memory");
        assert_int_equal(allocator.context->memory_in_use, 0);
    }
    corrie_context_destroy(allocator.context);
    assert_int_equal(allocator.live, 0);
    assert_true(round > 1);
}
