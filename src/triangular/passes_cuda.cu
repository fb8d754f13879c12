#include "core/launch.cuh"
#include "triangular/passes.h"

static __global__ void pattern_kernel(const __grid_constant__ corrie_pattern_job job, int64_t count) {
    if (corrie_thread_index() < count)
        corrie_pattern_item(&job, corrie_thread_index());
}

static void each(corrie_context *context, const corrie_pattern_job *job, int64_t count) {
    corrie_launch_each(context, pattern_kernel, count, *job, count);
}

const corrie_pattern_steps corrie_pattern_cuda = {each};
