#include "core/sort.h"
#include "support/support.h"

static const int64_t sizes[] = {0, 1, 31, 33, 1025, 40000};

static void check_sort(corrie_context *context, int64_t count, int key_bits) {
    corrie_arena arena = {.context = context};
    const bool wide = key_bits > 31;
    uint64_t *keys = corrie_host_alloc(&arena, count, 8), seed = (uint64_t)count;
    uint32_t *narrow = corrie_host_alloc(&arena, count, 4);
    for (int64_t k = 0; k < count; k++) {
        keys[k] = test_random(&seed) >> (64 - key_bits);
        narrow[k] = (uint32_t)keys[k];
    }
    const corrie_sort sort = {
        .count = count,
        .key_type = wide ? CORRIE_INT64 : CORRIE_INT32,
        .key_bits = key_bits,
        .keys = corrie_backend_clone(&arena, wide ? (void *)keys : (void *)narrow, count, wide ? 8 : 4),
        .sorted_keys = corrie_backend_alloc(&arena, count, 8),
        .sorted_values = corrie_backend_alloc(&arena, count, 4),
    };
    assert_ok(context, corrie_sort_pairs(context, &sort));
    int32_t *order = corrie_host_alloc(&arena, count, 4);
    assert_ok(context, corrie_download(context, order, sort.sorted_values, (size_t)count * 4));
    for (int64_t k = 1; k < count; k++) { /* strictly rising in (key, place), so also a permutation */
        assert_in_range(order[k], 0, count - 1);
        assert_true(keys[order[k - 1]] < keys[order[k]] ||
                    (keys[order[k - 1]] == keys[order[k]] && order[k - 1] < order[k]));
    }
    corrie_arena_release(&arena);
}

static void sorting_is_stable(void **state) {
    static const int bits[] = {1, 12, 31, 45};
    for (int s = 0; s < CORRIE_COUNT_OF(sizes); s++)
        for (int b = 0; b < CORRIE_COUNT_OF(bits); b++)
            check_sort(*state, sizes[s], bits[b]);
}

static void scans_match_the_closed_form(void **state) {
    corrie_context *context = *state;
    for (int s = 0; s < CORRIE_COUNT_OF(sizes); s++) {
        corrie_arena arena = {.context = context};
        int64_t *values = corrie_host_alloc(&arena, sizes[s], 8);
        for (int64_t k = 0; k < sizes[s]; k++)
            values[k] = k << 20;
        void *held = corrie_backend_clone(&arena, values, sizes[s], 8);
        assert_ok(context, corrie_exclusive_scan(context, CORRIE_INT64, held, sizes[s]));
        assert_ok(context, corrie_download(context, values, held, (size_t)sizes[s] * 8));
        for (int64_t k = 0; k < sizes[s]; k++)
            assert_int_equal(values[k], (k * (k - 1) / 2) << 20);
        corrie_arena_release(&arena);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(sorting_is_stable),
    cmocka_unit_test(scans_match_the_closed_form),
};

const test_suite suite_sort = {TEST_SUITE(tests)};
