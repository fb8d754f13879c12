#include "dense/reduce.cuh"
#include "krylov/bidiagonal_steps.h"

enum {
    THREADS = 512,
    RESIDENT_BLOCKS = 2
};

static __device__ __forceinline__ void run_step(corrie_bidiagonal_work &work, corrie_bidiagonal_step step,
                                                bool single) {
    if (!corrie_bidiagonal_prepare(&work, step))
        return;
    const int64_t count = corrie_bidiagonal_count(&work, step);
    double sums[2] = {};
    for (int64_t i = corrie_thread_index(); i < count; i += corrie_grid_threads())
        corrie_bidiagonal_item(&work, step, i, single, sums);
    if (corrie_grid_sums(sums, work.cols.space))
        corrie_bidiagonal_note(&work, step, sums);
}

template <bool SINGLE>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) advance_kernel(corrie_bidiagonal_work work) {
    run_step(work, CORRIE_BIDIAGONAL_ADVANCE, SINGLE);
}

static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    step_kernel(corrie_bidiagonal_work work, corrie_bidiagonal_step step) {
    run_step(work, step, work.cols.single);
}

static void run(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step) {
    corrie_context *context = work->cols.context;
    const int64_t wanted = corrie_ceil_div(corrie_bidiagonal_count(work, step), THREADS);
    const unsigned blocks = (unsigned)corrie_max(1, corrie_min(wanted, RESIDENT_BLOCKS * context->gpu.multiprocessors));
    if (step == CORRIE_BIDIAGONAL_ADVANCE)
        corrie_launch(context, work->cols.single ? advance_kernel<true> : advance_kernel<false>, blocks, THREADS, 0,
                      *work);
    else
        corrie_launch(context, step_kernel, blocks, THREADS, 0, *work, step);
}

const corrie_bidiagonal_steps corrie_bidiagonal_cuda = {run};
