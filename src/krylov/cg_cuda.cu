#include "dense/reduce.cuh"
#include "krylov/cg_steps.h"

template <typename... Parameters, typename... Arguments>
static void launch(const corrie_cg_work *work, void (*kernel)(corrie_cg_work, Parameters...), Arguments... arguments) {
    corrie_launch(work->vectors.context, kernel, corrie_vector_blocks(&work->vectors, 1), CORRIE_VECTOR_BLOCK, 0, *work,
                  arguments...);
}

template <int COUNT>
static __device__ void keep_sums(const corrie_cg_work &work, double (&sums)[COUNT]) {
    if (corrie_grid_sums(sums, work.vectors.space))
        for (int k = 0; k < COUNT; k++)
            work.scalars->sums[k] = sums[k];
}

static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK)
    residual_kernel(corrie_cg_work work, corrie_cg_start start) {
    const double scale = corrie_cg_scale(work.scalars);
    double sums[3] = {};
    for (int64_t i = corrie_thread_index(); i < work.vectors.count; i += corrie_grid_threads())
        corrie_cg_residual_item(&work, &start, scale, i, work.vectors.single, sums);
    keep_sums(work, sums);
}

static void residual(const corrie_cg_work *work, const corrie_cg_start *start) {
    launch(work, residual_kernel, *start);
}

static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK)
    aim_kernel(corrie_cg_work work, corrie_krylov_goal goal, int64_t iterations) {
    if (corrie_thread_index() == 0)
        corrie_cg_note_aim(work.scalars, &goal, iterations);
    for (int64_t i = corrie_thread_index(); i < work.vectors.count; i += corrie_grid_threads())
        corrie_set_real(work.p, i, corrie_cg_z_at(&work, i, work.vectors.single), work.vectors.single);
}

static void aim(const corrie_cg_work *work, const corrie_krylov_goal *goal, int64_t iterations) {
    launch(work, aim_kernel, *goal, iterations);
}

/* It runs backwards, between two steps that run forwards, so that each begins on what the last left in the cache. */
template <bool SINGLE>
static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK) advance_kernel(corrie_cg_work work) {
    const bool may_advance = corrie_cg_may_advance(work.scalars);
    const double rz = work.scalars->rz, curvature = work.scalars->curvature;
    if (corrie_thread_index() == 0)
        corrie_cg_note_advance(work.scalars);
    if (!may_advance)
        return;
    const double alpha = rz / curvature;
    double sums[3] = {};
    const int64_t last_block = (work.vectors.count - 1) / CORRIE_VECTOR_BLOCK;
    for (int64_t i = (last_block - blockIdx.x) * CORRIE_VECTOR_BLOCK + threadIdx.x; i >= 0; i -= corrie_grid_threads())
        if (i < work.vectors.count)
            corrie_cg_advance_item(&work, alpha, i, SINGLE, sums);
    keep_sums(work, sums);
}

static void advance(const corrie_cg_work *work) {
    launch(work, work->vectors.single ? advance_kernel<true> : advance_kernel<false>);
}

template <bool SINGLE>
static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK) turn_kernel(corrie_cg_work work) {
    if (!work.scalars->advanced)
        return;
    const corrie_cg_turning turning = corrie_cg_turning_of(work.scalars);
    for (int64_t i = corrie_thread_index(); i < work.vectors.count; i += corrie_grid_threads())
        corrie_cg_turn_item(&work, &turning, i, SINGLE);
    if (corrie_thread_index() == corrie_grid_threads() - 1) /* the last thread has the least to do */
        corrie_cg_note_turn(work.scalars);
}

static void turn(const corrie_cg_work *work) {
    launch(work, work->vectors.single ? turn_kernel<true> : turn_kernel<false>);
}

const corrie_cg_steps corrie_cg_cuda = {residual, aim, advance, turn};
