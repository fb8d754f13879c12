#include <math.h>

#include "core/array.h"
#include "support/support.h"

static void strides_and_types_are_converted_both_ways(void **state) {
    corrie_context *context = *state;
    corrie_arena arena = {.context = context};
    const int64_t by_columns[6] = {1, 2, 3, 4, 5, 6};
    const corrie_array reversed = {(void *)(by_columns + 2), CORRIE_INT64, CORRIE_HOST, 3, 2, -1, 3};
    const corrie_array held = corrie_backend_array(context, corrie_backend_alloc(&arena, 6, 4), CORRIE_FLOAT32, 3, 2);
    assert_ok(context, corrie_array_check(context, &reversed, 3, 2, "input"));
    assert_ok(context, corrie_array_copy(context, &held, &reversed));

    double padded[9] = {0};
    const corrie_array output = {padded, CORRIE_FLOAT64, CORRIE_HOST, 3, 2, 3, 1};
    assert_ok(context, corrie_array_copy(context, &output, &held));
    const double expected[9] = {3, 6, 0, 2, 5, 0, 1, 4, 0};
    assert_memory_equal(padded, expected, sizeof expected);
    corrie_arena_release(&arena);
}

static void indices_that_do_not_fit_never_wrap(void **state) {
    corrie_context *context = *state;
    corrie_arena arena = {.context = context};
    const double values[4] = {7, 0x1p32 + 1, 0.5, NAN};
    const corrie_array input = corrie_host_array(values, CORRIE_FLOAT64, 4, 1);
    const corrie_array held = corrie_backend_array(context, corrie_backend_alloc(&arena, 4, 4), CORRIE_INT32, 4, 1);
    assert_ok(context, corrie_array_copy(context, &held, &input));
    int32_t result[4];
    assert_ok(context, corrie_download(context, result, held.data, sizeof result));
    const int32_t expected[4] = {7, INT32_MIN, INT32_MIN, INT32_MIN};
    assert_memory_equal(result, expected, sizeof expected);
    corrie_arena_release(&arena);
}

static void large_copies_arrive_whole(void **state) {
    corrie_context *context = *state;
    corrie_arena arena = {.context = context};
    const int64_t count = 2700001; /* more than the staging ring holds */
    uint64_t *sent = corrie_host_alloc(&arena, count, 8), *received = corrie_host_zeros(&arena, count, 8), seed = 1;
    for (int64_t k = 0; k < count; k++)
        sent[k] = test_random(&seed);
    const void *held = corrie_backend_clone(&arena, sent, count, 8);
    assert_ok(context, corrie_download(context, received, held, (size_t)count * 8));
    assert_memory_equal(sent, received, (size_t)count * 8);
    corrie_arena_release(&arena);
}

static void bad_views_are_refused(void **state) {
    corrie_context *context = *state;
    corrie_arena arena = {.context = context};
    double values[6] = {0, 0, 0, INFINITY, 0, NAN};
    corrie_array view = corrie_host_array(values, CORRIE_FLOAT64, 3, 2);
    assert_fails(context, corrie_array_check(context, &view, 3, 3, "x"), CORRIE_INVALID_ARGUMENT, "x has 2 columns");
    view.row_stride = 1;
    assert_fails(context, corrie_array_check_output(context, &view, 3, 2, "x"), CORRIE_INVALID_ARGUMENT, "overlap");
    view = corrie_device_array(values, CORRIE_FLOAT64, 3, 2);
    assert_fails(context, corrie_array_check(context, &view, 3, 2, "x"), CORRIE_INVALID_ARGUMENT, "device memory");
    view = corrie_backend_array(context, corrie_backend_clone(&arena, values, 6, 8), CORRIE_FLOAT64, 3, 2);
    assert_fails(context, corrie_array_check_finite(context, &view, "x"), CORRIE_INVALID_DATA, "row 1, column 1");
    corrie_arena_release(&arena);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(strides_and_types_are_converted_both_ways),
    cmocka_unit_test(indices_that_do_not_fit_never_wrap),
    cmocka_unit_test(large_copies_arrive_whole),
    cmocka_unit_test(bad_views_are_refused),
};

const test_suite suite_array = {TEST_SUITE(tests)};
