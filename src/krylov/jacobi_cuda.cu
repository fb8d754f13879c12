#include "dense/reduce.cuh"
#include "krylov/jacobi.h"

static __global__ void invert_kernel(corrie_jacobi jacobi) {
    const int64_t first = corrie_thread_index() * jacobi.block_size;
    if (first >= jacobi.vectors.count)
        return;
    const int64_t failed = corrie_jacobi_invert_block(&jacobi, first);
    if (failed != INT64_MAX)
        atomicMin((unsigned long long *)jacobi.failed_row, (unsigned long long)failed);
}

static void invert(const corrie_jacobi *jacobi) {
    corrie_launch_each(jacobi->vectors.context, invert_kernel,
                       corrie_ceil_div(jacobi->vectors.count, jacobi->block_size), *jacobi);
}

static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK)
    apply_kernel(corrie_jacobi jacobi, const void *x, void *y, double *dot, const int32_t *stop) {
    if (stop && *stop)
        return;
    double sum[1] = {0};
    for (int64_t row = corrie_thread_index(); row < jacobi.vectors.count; row += corrie_grid_threads())
        sum[0] += corrie_jacobi_apply_row(&jacobi, x, y, (int32_t)row);
    if (dot && corrie_grid_sums(sum, jacobi.vectors.space))
        *dot = sum[0];
}

static void apply_dot(const corrie_jacobi *jacobi, const void *x, void *y, double *dot, const int32_t *stop) {
    corrie_launch(jacobi->vectors.context, apply_kernel, corrie_vector_blocks(&jacobi->vectors, 1), CORRIE_VECTOR_BLOCK,
                  0, *jacobi, x, y, dot, stop);
}

const corrie_jacobi_steps corrie_jacobi_cuda = {invert, apply_dot};
