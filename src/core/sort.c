#include "core/sort.h"

corrie_status corrie_sort_pairs(corrie_context *context, const corrie_sort *sort) {
    if (sort->count > INT32_MAX)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "cannot sort %lld items: the limit is 2^31 - 1",
                           (long long)sort->count);
    if (sort->count == 0)
        return CORRIE_OK;
    corrie_arena scratch = {.context = context};
    const corrie_status status = CORRIE_STEPS(context, corrie_sort)->sort_pairs(&scratch, sort);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_exclusive_scan(corrie_context *context, corrie_type type, void *values, int64_t count) {
    if (count == 0)
        return CORRIE_OK;
    corrie_arena scratch = {.context = context};
    const corrie_status status = CORRIE_STEPS(context, corrie_sort)->exclusive_scan(&scratch, type, values, count);
    corrie_arena_release(&scratch);
    return status;
}
