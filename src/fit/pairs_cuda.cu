#include "core/launch.cuh"
#include "fit/pair_items.h"

static __global__ void pair_items(corrie_pair_job job, int64_t count) {
    if (corrie_thread_index() < count)
        corrie_pair_item(&job, corrie_thread_index());
}

static void each(corrie_context *context, int64_t count, const corrie_pair_job *job) {
    corrie_launch_each(context, pair_items, count, *job, count);
}

const corrie_pair_steps corrie_pair_cuda = {each};
