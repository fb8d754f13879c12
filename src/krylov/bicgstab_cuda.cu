#include "dense/reduce.cuh"
#include "krylov/bicgstab_steps.h"

template <corrie_bicgstab_step STEP, bool SINGLE>
static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK) step_kernel(corrie_bicgstab_work work) {
    work.factors = work.scalars->factors;
    if (work.scalars->record.stop)
        return;
    double sums[CORRIE_MOST_SUMS] = {};
    for (int64_t i = corrie_thread_index(); i < work.vectors.count; i += corrie_grid_threads())
        corrie_bicgstab_item(&work, STEP, i, SINGLE, sums);
    if (corrie_grid_sums(sums, work.vectors.space))
        corrie_bicgstab_note(&work, STEP, sums);
}

template <bool SINGLE>
static void launch(const corrie_bicgstab_work *work, corrie_bicgstab_step step) {
    void (*const kernels[])(corrie_bicgstab_work) = {
        step_kernel<CORRIE_BICGSTAB_START, SINGLE>, step_kernel<CORRIE_BICGSTAB_PROJECT, SINGLE>,
        step_kernel<CORRIE_BICGSTAB_HALVE, SINGLE>, step_kernel<CORRIE_BICGSTAB_WEIGH, SINGLE>,
        step_kernel<CORRIE_BICGSTAB_TURN, SINGLE>};
    corrie_launch(work->vectors.context, kernels[step], corrie_vector_blocks(&work->vectors, 1), CORRIE_VECTOR_BLOCK, 0,
                  *work);
}

static void run(const corrie_bicgstab_work *work, corrie_bicgstab_step step) {
    (work->vectors.single ? launch<true> : launch<false>)(work, step);
}

static __global__ void conclude_kernel(corrie_bicgstab_work work, corrie_bicgstab_step step) {
    if (!work.scalars->record.stop)
        corrie_bicgstab_conclude(&work, step);
}

static void conclude(const corrie_bicgstab_work *work, corrie_bicgstab_step step) {
    corrie_launch(work->vectors.context, conclude_kernel, 1, 1, 0, *work, step);
}

const corrie_bicgstab_steps corrie_bicgstab_cuda = {run, conclude};
