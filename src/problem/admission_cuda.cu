#include "core/launch.cuh"
#include "problem/admission_items.h"

static __global__ void admit_rows(const __grid_constant__ corrie_admission job) {
    if (corrie_thread_index() < job.from.rows)
        corrie_admission_item(&job, corrie_thread_index());
}

static void each(corrie_context *context, const corrie_admission *job) {
    corrie_launch_each(context, admit_rows, job->from.rows, *job);
}

const corrie_admission_steps corrie_admission_cuda = {each};
