#include "dense/reduce.cuh"

enum {
    LOADS = 4,           /* of each vector that a thread has in flight */
    ONE_BLOCK_ITEMS = 12 /* a thread; up to here, one block is quicker than a meeting of several */
};

static unsigned sum_blocks(const corrie_vectors *vectors) {
    return vectors->count <= ONE_BLOCK_ITEMS * CORRIE_VECTOR_BLOCK ? 1 : corrie_vector_blocks(vectors, LOADS);
}

template <bool SINGLE>
static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK)
    dot_kernel(int64_t count, const void *x, const void *y, corrie_sum_space *space, double *dot, const int32_t *stop) {
    if (stop && *stop)
        return;
    double sum[1] = {0};
    for (int64_t first = (int64_t)blockIdx.x * CORRIE_VECTOR_BLOCK * LOADS + threadIdx.x; first < count;
         first += corrie_grid_threads() * LOADS) {
        double left[LOADS], right[LOADS];
        for (int k = 0; k < LOADS; k++) {
            const int64_t i = first + k * CORRIE_VECTOR_BLOCK;
            left[k] = i < count ? corrie_real_at(x, i, SINGLE) : 0;
            right[k] = i < count ? corrie_real_at(y, i, SINGLE) : 0;
        }
        for (int k = 0; k < LOADS; k++)
            sum[0] += left[k] * right[k];
    }
    if (corrie_grid_sums(sum, space))
        *dot = sum[0];
}

static void dot(const corrie_vectors *vectors, const void *x, const void *y, double *result, const int32_t *stop) {
    corrie_launch(vectors->context, vectors->single ? dot_kernel<true> : dot_kernel<false>, sum_blocks(vectors),
                  CORRIE_VECTOR_BLOCK, 0, vectors->count, x, y, vectors->space, result, stop);
}

template <bool SINGLE>
static __global__ void __launch_bounds__(CORRIE_VECTOR_BLOCK)
    squares_kernel(int64_t count, const void *x, corrie_sum_space *space, bool root, double *result) {
    double sums[CORRIE_SQUARE_SUMS] = {};
#pragma unroll LOADS
    for (int64_t i = corrie_thread_index(); i < count; i += corrie_grid_threads())
        corrie_add_square(corrie_real_at(x, i, SINGLE), sums);
    if (!corrie_grid_sums(sums, space))
        return;
    if (root)
        *result = corrie_norm_of(sums);
    else
        for (int k = 0; k < CORRIE_SQUARE_SUMS; k++)
            result[k] = sums[k];
}

static void squares(const corrie_vectors *vectors, const void *x, bool root, double *result) {
    corrie_launch(vectors->context, vectors->single ? squares_kernel<true> : squares_kernel<false>, sum_blocks(vectors),
                  CORRIE_VECTOR_BLOCK, 0, vectors->count, x, vectors->space, root, result);
}

static __global__ void combine_kernel(int64_t count, bool single, double alpha, const void *x, double beta, void *y) {
    const int64_t i = corrie_thread_index();
    if (i >= count)
        return;
    const double kept = beta == 0 ? 0 : beta * corrie_real_at(y, i, single);
    corrie_set_real(y, i, alpha * corrie_real_at(x, i, single) + kept, single);
}

static void combine(const corrie_vectors *vectors, double alpha, const void *x, double beta, void *y) {
    corrie_launch_each(vectors->context, combine_kernel, vectors->count, vectors->count, vectors->single, alpha, x,
                       beta, y);
}

const corrie_vector_steps corrie_vector_cuda = {dot, squares, combine};
