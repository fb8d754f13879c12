/* Sorting and prefix sums of integers in back-end memory. Nothing here waits for the stream. */
#ifndef CORRIE_CORE_SORT_H
#define CORRIE_CORE_SORT_H

#include "core/memory.h"

CORRIE_BEGIN_C

/* A stable sort of at most 2^31 - 1 (key, value) pairs, whose keys are below 2^key_bits. `key_type` is CORRIE_INT32 or
 * CORRIE_INT64. The inputs are kept, and must not overlap the outputs. NULL `values` stands for 0, 1, 2, ... */
typedef struct corrie_sort {
    int64_t count;
    corrie_type key_type;
    int key_bits;
    const void *keys;
    const int32_t *values;
    void *sorted_keys;
    int32_t *sorted_values;
} corrie_sort;

corrie_status corrie_sort_pairs(corrie_context *context, const corrie_sort *sort);

/* Replaces each of `count` integers, CORRIE_INT32 or CORRIE_INT64, by the sum of those before it. For the total too,
 * scan one element more; its value does not matter. */
corrie_status corrie_exclusive_scan(corrie_context *context, corrie_type type, void *values, int64_t count);

/* The bits needed by keys below `limit`; at least 1. */
static inline int corrie_bits_below(int64_t limit) {
    return limit <= 2 ? 1 : 64 - __builtin_clzll((unsigned long long)limit - 1);
}

/* What each back end supplies. */
typedef struct corrie_sort_steps {
    corrie_status (*sort_pairs)(corrie_arena *scratch, const corrie_sort *sort);
    corrie_status (*exclusive_scan)(corrie_arena *scratch, corrie_type type, void *values, int64_t count);
} corrie_sort_steps;

extern const corrie_sort_steps corrie_sort_cpu, corrie_sort_cuda;

CORRIE_END_C

#endif
