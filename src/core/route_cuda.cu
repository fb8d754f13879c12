#include "core/launch.cuh"
#include "core/route.h"

static __global__ void shuffle_elements(corrie_shuffle shuffle) {
    if (corrie_thread_index() < shuffle.count)
        corrie_shuffle_item(&shuffle, corrie_thread_index());
}

static void run(corrie_context *context, const corrie_shuffle *shuffle) {
    corrie_launch_each(context, shuffle_elements, shuffle->count, *shuffle);
}

const corrie_shuffle_steps corrie_shuffle_cuda = {run};
