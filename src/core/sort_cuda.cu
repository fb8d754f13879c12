/* The one file that includes CUB, which compiles slowly. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "core/launch.cuh"
#include "core/sort.h"

/* A CUB routine is called twice: without work space to learn how much it needs, and then to run. */
template <typename Routine>
static corrie_status run_with_work_space(corrie_arena *scratch, const char *doing, Routine routine) {
    size_t bytes = 0;
    CORRIE_TRY(corrie_cuda_check(scratch->context, routine(nullptr, bytes), doing));
    void *work = corrie_backend_alloc(scratch, (int64_t)bytes, 1);
    CORRIE_TRY(scratch->status);
    return corrie_cuda_check(scratch->context, routine(work, bytes), doing);
}

static __global__ void count_up(int32_t *values, int64_t count) {
    const int64_t k = corrie_thread_index();
    if (k < count)
        values[k] = (int32_t)k;
}

template <typename Key>
static corrie_status sort_by(corrie_arena *scratch, const corrie_sort *sort, const int32_t *values) {
    return run_with_work_space(scratch, "sorting", [&](void *work, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(work, bytes, (const Key *)sort->keys, (Key *)sort->sorted_keys, values,
                                               sort->sorted_values, (int)sort->count, 0, sort->key_bits,
                                               corrie_stream(scratch->context));
    });
}

static corrie_status sort_pairs(corrie_arena *scratch, const corrie_sort *sort) {
    const int32_t *values = sort->values;
    if (!values) {
        int32_t *numbers = (int32_t *)corrie_backend_alloc(scratch, sort->count, sizeof(int32_t));
        CORRIE_TRY(scratch->status);
        corrie_launch_each(scratch->context, count_up, sort->count, numbers, sort->count);
        values = numbers;
    }
    return sort->key_type == CORRIE_INT64 ? sort_by<uint64_t>(scratch, sort, values)
                                          : sort_by<uint32_t>(scratch, sort, values);
}

template <typename Integer>
static corrie_status scan(corrie_arena *scratch, Integer *values, int64_t count) {
    return run_with_work_space(scratch, "summing", [&](void *work, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(work, bytes, values, values, count, corrie_stream(scratch->context));
    });
}

static corrie_status exclusive_scan(corrie_arena *scratch, corrie_type type, void *values, int64_t count) {
    return type == CORRIE_INT64 ? scan(scratch, (uint64_t *)values, count) : scan(scratch, (uint32_t *)values, count);
}

const corrie_sort_steps corrie_sort_cuda = {sort_pairs, exclusive_scan};
