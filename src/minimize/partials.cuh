/* The shape of a kernel that loops over a vector, and how its blocks leave their findings for the ledger. */
#ifndef CORRIE_MINIMIZE_PARTIALS_CUH
#define CORRIE_MINIMIZE_PARTIALS_CUH

#include "core/launch.cuh"
#include "minimize/box.h"

static inline int threads_for(int64_t count) {
    return (int)corrie_min(CORRIE_BLOCK, corrie_round_up(corrie_max(count, 1), CORRIE_WARP));
}

/* No more than run at once, so that all end together. */
static inline int blocks_for(const corrie_context *context, int64_t count, int blocks_per_multiprocessor) {
    const int64_t resident =
        corrie_min(CORRIE_MOST_PIECES, (int64_t)context->gpu.multiprocessors * blocks_per_multiprocessor);
    return (int)corrie_max(1, corrie_min(resident, corrie_ceil_div(count, CORRIE_BLOCK)));
}

static __device__ inline double joined(double a, double b, bool is_maximum) {
    return is_maximum ? larger(a, b) : a + b;
}

static __device__ inline double joined_over_warp(double value, bool is_maximum) {
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        value = joined(value, __shfl_xor_sync(CORRIE_ALL_LANES, value, distance), is_maximum);
    return value;
}

/* Joins the first `width` of each thread's values over the block, as piece blockIdx.x. All must call it, once. */
template <int MOST>
static __device__ inline void leave_partials(const double (&values)[MOST], int width, int maxima, double *partials) {
    __shared__ double of_warps[CORRIE_BLOCK / CORRIE_WARP][MOST];
#pragma unroll
    for (int k = 0; k < MOST; k++)
        if (k < width) {
            const double value = joined_over_warp(values[k], k < maxima);
            if (threadIdx.x % CORRIE_WARP == 0)
                of_warps[threadIdx.x / CORRIE_WARP][k] = value;
        }
    __syncthreads();
    const int k = (int)threadIdx.x;
    if (k >= width)
        return;
    double value = of_warps[0][k];
    for (unsigned warp = 1; warp < blockDim.x / CORRIE_WARP; warp++)
        value = joined(value, of_warps[warp][k], k < maxima);
    partials[(int64_t)k * gridDim.x + blockIdx.x] = value;
}

#endif
