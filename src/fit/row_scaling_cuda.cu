#include "core/launch.cuh"
#include "fit/row_scaling_items.h"

static __global__ void scaling_items(const __grid_constant__ corrie_scaling_pass pass, int64_t count) {
    if (corrie_thread_index() < count)
        corrie_scaling_item(&pass, corrie_thread_index());
}

static void each(corrie_context *context, int64_t count, const corrie_scaling_pass *pass) {
    corrie_launch_each(context, scaling_items, count, *pass, count);
}

const corrie_scaling_steps corrie_scaling_cuda = {each};
