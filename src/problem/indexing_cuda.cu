#include "core/launch.cuh"
#include "problem/indexing_items.h"

static __global__ void index_items(corrie_index_job job, int64_t count) {
    if (corrie_thread_index() < count)
        corrie_index_item(&job, corrie_thread_index());
}

static void each(corrie_context *context, int64_t count, const corrie_index_job *job) {
    corrie_launch_each(context, index_items, count, *job, count);
}

const corrie_index_steps corrie_index_cuda = {each};
