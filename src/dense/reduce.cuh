/* Sums over a whole grid, in a fixed order and in one kernel: the last block to arrive adds up the parts of all. */
#ifndef CORRIE_DENSE_REDUCE_CUH
#define CORRIE_DENSE_REDUCE_CUH

#include "core/launch.cuh"
#include "dense/reduce.h"

/* A loop over a vector runs in few, large blocks, so that the last has few parts to add. */
enum {
    CORRIE_VECTOR_BLOCK = 1024
};

static inline unsigned corrie_vector_blocks(const corrie_vectors *vectors, int items_per_thread) {
    const int64_t wanted = corrie_ceil_div(vectors->count, (int64_t)CORRIE_VECTOR_BLOCK * items_per_thread);
    const int64_t resident = corrie_min(2 * (int64_t)vectors->context->gpu.multiprocessors, CORRIE_MOST_PARTS);
    return (unsigned)corrie_max(1, corrie_min(wanted, resident));
}

static __device__ inline int64_t corrie_grid_threads() {
    return (int64_t)gridDim.x * blockDim.x;
}

/* The sums over a block, in its first warp. The block must synchronise between two calls. */
template <int COUNT>
static __device__ inline void corrie_block_sums(double (&sums)[COUNT]) {
    __shared__ double warp_sums[COUNT][CORRIE_WARP];
    for (int k = 0; k < COUNT; k++) {
        sums[k] = corrie_warp_sum(sums[k]);
        if (threadIdx.x % CORRIE_WARP == 0)
            warp_sums[k][threadIdx.x / CORRIE_WARP] = sums[k];
    }
    __syncthreads();
    if (threadIdx.x < CORRIE_WARP)
        for (int k = 0; k < COUNT; k++)
            sums[k] = corrie_warp_sum(threadIdx.x < blockDim.x / CORRIE_WARP ? warp_sums[k][threadIdx.x] : 0.0);
}

/* A part is left as the complement of its bits, which only one NaN would make 0. So the word shows its own arrival, and
 * no fence is needed. Taking it leaves the place clear. */
static __device__ inline void corrie_leave_part(long long *place, double part) {
    const long long word = ~__double_as_longlong(part);
    *(volatile long long *)place = word == 0 ? 1 : word;
}

/* The block that leaves it must be running already. */
static __device__ inline double corrie_take_part(long long *place) {
    long long word;
    while ((word = *(volatile long long *)place) == 0)
        __nanosleep(0);
    *place = 0;
    return __longlong_as_double(~word);
}

/* Every thread of the grid calls it once. It returns true in one of them, which then holds the sums. */
template <int COUNT>
static __device__ inline bool corrie_grid_sums(double (&sums)[COUNT], corrie_sum_space *space) {
    __shared__ bool last;
    const unsigned ticket = threadIdx.x == 0 && gridDim.x > 1 ? atomicInc(&space->arrived, gridDim.x - 1) : 0;
    corrie_block_sums(sums);
    if (gridDim.x == 1)
        return threadIdx.x == 0;
    if (threadIdx.x == 0) {
        for (int k = 0; k < COUNT; k++)
            corrie_leave_part(&space->parts[k][blockIdx.x], sums[k]);
        last = ticket == gridDim.x - 1;
    }
    __syncthreads();
    if (!last)
        return false;
    for (int k = 0; k < COUNT; k++) {
        sums[k] = 0;
        for (unsigned part = threadIdx.x; part < gridDim.x; part += blockDim.x)
            sums[k] += corrie_take_part(&space->parts[k][part]);
    }
    corrie_block_sums(sums);
    return threadIdx.x == 0;
}

#endif
