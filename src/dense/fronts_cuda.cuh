/* What the GPU's factorisation and solves share. */
#ifndef CORRIE_DENSE_FRONTS_CUDA_CUH
#define CORRIE_DENSE_FRONTS_CUDA_CUH

#include "dense/fronts.h"
#include "dense/instructions.cuh"

enum {
    POLL_NANOSECONDS = 20
};

/* The block's next ticket. It is a barrier, so shared memory is free afterwards. */
static __device__ __forceinline__ int32_t take_ticket(int32_t *counter) {
    __shared__ int32_t ticket;
    __syncthreads();
    if (threadIdx.x == 0)
        ticket = atomicAdd(counter, 1);
    __syncthreads();
    return ticket;
}

/* Waits until two counters are both at least `least`, and returns the smaller. It is a barrier. */
static __device__ __forceinline__ int await_counters(const int32_t *one, const int32_t *other, int least) {
    __shared__ int reached[2];
    __syncthreads();
    if (threadIdx.x < 2) {
        int value;
        while ((value = acquire_counter(threadIdx.x == 0 ? one : other)) < least)
            __nanosleep(POLL_NANOSECONDS);
        reached[threadIdx.x] = value;
    }
    __syncthreads();
    return min(reached[0], reached[1]);
}

void corrie_forest_solve_cuda(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                              void *work);

#endif
