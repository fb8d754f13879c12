#include "core/launch.cuh"
#include "problem/gradient_items.h"

template <bool SINGLE>
static __global__ void gradient_items(corrie_gradient_job job, int64_t count) {
    job.single = SINGLE; /* a constant, so that no load has a condition */
    if (corrie_thread_index() < count)
        corrie_gradient_item(&job, corrie_thread_index());
}

static void each(corrie_context *context, int64_t count, const corrie_gradient_job *job) {
    corrie_launch_each(context, job->single ? gradient_items<true> : gradient_items<false>, count, *job, count);
}

const corrie_gradient_steps corrie_gradient_cuda = {each};
