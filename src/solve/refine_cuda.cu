#include "core/launch.cuh"
#include "solve/refine.h"

/* Magnitudes are in the same order as their bits, so an integer maximum serves. */
static __device__ void raise_to(double *greatest, double size) {
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        size = fmax(size, __shfl_xor_sync(CORRIE_ALL_LANES, size, distance));
    if (threadIdx.x % CORRIE_WARP == 0)
        atomicMax((unsigned long long *)greatest, (unsigned long long)__double_as_longlong(size));
}

static __global__ void finish_each(int64_t count, bool single, double shift, const void *b, const void *x, void *r,
                                   double *greatest) {
    double found[3] = {};
    for (int64_t i = corrie_thread_index(); i < count; i += (int64_t)gridDim.x * blockDim.x) {
        const double right = corrie_real_at(b, i, single), solution = corrie_real_at(x, i, single);
        const double residual = right - corrie_real_at(r, i, single) - shift * solution;
        corrie_set_real(r, i, residual, single);
        found[0] = corrie_raise(found[0], residual);
        found[1] = corrie_raise(found[1], solution);
        found[2] = corrie_raise(found[2], right);
    }
    for (int k = 0; k < 3; k++)
        raise_to(greatest + k, found[k]);
}

static __global__ void scan_each(int64_t count, bool single, const void *x, double *greatest) {
    double found = 0;
#pragma unroll 4
    for (int64_t i = corrie_thread_index(); i < count; i += (int64_t)gridDim.x * blockDim.x)
        found = corrie_raise(found, corrie_real_at(x, i, single));
    raise_to(greatest, found);
}

static int64_t thread_count(const corrie_vectors *vectors) {
    return corrie_min(corrie_ceil_div(vectors->count, 2), 4 * CORRIE_BLOCK * vectors->context->gpu.multiprocessors);
}

static void finish_residual(const corrie_vectors *vectors, double shift, const void *b, const void *x, void *r,
                            double greatest[3]) {
    corrie_launch_each(vectors->context, finish_each, thread_count(vectors), vectors->count, vectors->single, shift, b,
                       x, r, greatest);
}

static void find_greatest(const corrie_vectors *vectors, const void *x, double *greatest) {
    corrie_launch_each(vectors->context, scan_each, thread_count(vectors), vectors->count, vectors->single, x,
                       greatest);
}

const corrie_refine_steps corrie_refine_cuda = {finish_residual, find_greatest};
