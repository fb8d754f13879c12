/* A block takes a tile of w at a time. To subtract, a thread takes an element and all vectors; for the dots, a warp
 * takes a vector and the whole tile, which the cache still holds. */
#include "dense/reduce.cuh"
#include "krylov/gmres_steps.h"

enum {
    THREADS = CORRIE_GMRES_TILE,
    WARPS = THREADS / CORRIE_WARP,
    RESIDENT_BLOCKS = 2
};

static __device__ void stage(double *to, const double *from, int count) {
    for (int k = (int)threadIdx.x; k < count; k += THREADS)
        to[k] = from[k];
}

template <typename Scalar>
static __device__ double weighted_sum(const corrie_gmres_work &work, const double *weights, int count, int64_t i) {
    const Scalar *elements = (const Scalar *)work.basis + i;
    double sum = 0;
#pragma unroll 8
    for (int k = 0; k < count; k++)
        sum += weights[k] * elements[k * work.stride];
    return sum;
}

/* The tile is 0 past the end, where the last element of the vector is read again. */
template <typename Scalar>
static __device__ void add_dots(const corrie_gmres_work &work, const double *tile, int64_t first, int count,
                                double *dots) {
    const int lane = (int)threadIdx.x % CORRIE_WARP, last = (int)corrie_min(THREADS, work.vectors.count - first) - 1;
    for (int k = (int)threadIdx.x / CORRIE_WARP; k < count; k += WARPS) {
        const Scalar *vector = (const Scalar *)work.basis + k * work.stride + first;
        Scalar elements[WARPS];
#pragma unroll
        for (int j = 0; j < WARPS; j++)
            elements[j] = __ldcs(vector + min(j * CORRIE_WARP + lane, last));
        double dot = 0;
#pragma unroll
        for (int j = 0; j < WARPS; j++)
            dot += elements[j] * tile[j * CORRIE_WARP + lane];
        dot = corrie_warp_sum(dot);
        if (lane == 0)
            dots[k] += dot;
    }
}

/* The last block to arrive adds up the parts of all. */
static __device__ void join_parts(const corrie_gmres_work &work, const double *own, int count, double *sums) {
    __shared__ bool last;
    for (int k = (int)threadIdx.x; k < count; k += THREADS)
        work.parts[k * gridDim.x + blockIdx.x] = own[k];
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) {
        last = atomicInc(&work.vectors.space->arrived, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    for (int k = (int)threadIdx.x / CORRIE_WARP; last && k < count; k += WARPS) {
        double sum = 0;
#pragma unroll 4
        for (unsigned part = threadIdx.x % CORRIE_WARP; part < gridDim.x; part += CORRIE_WARP)
            sum += __ldcg(work.parts + k * gridDim.x + part);
        sum = corrie_warp_sum(sum);
        if (threadIdx.x % CORRIE_WARP == 0)
            sums[k] = sum;
    }
}

template <typename Scalar>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) project_kernel(corrie_gmres_work work, bool again) {
    __shared__ double tile[THREADS];
    const int count = again ? work.scalars->in_use : work.scalars->record.stop ? 0 : work.scalars->known;
    if (!again && corrie_thread_index() == 0)
        work.scalars->in_use = count;
    if (count == 0)
        return;
    double *sums = (double *)corrie_dynamic_shared, *weights = sums + count + 1;
    for (int k = (int)threadIdx.x; k <= count; k += THREADS)
        sums[k] = 0;
    stage(weights, work.sums[0] + 1, again ? count : 0);
    const double gain = again ? corrie_gmres_gain(&work) : 1;
    __syncthreads();

    Scalar *w = (Scalar *)work.w;
    double size = 0;
    for (int64_t first = (int64_t)blockIdx.x * THREADS; first < work.vectors.count; first += corrie_grid_threads()) {
        const int64_t i = first + threadIdx.x;
        Scalar value = i < work.vectors.count ? w[i] : 0;
        if (again && i < work.vectors.count)
            w[i] = value = (Scalar)(value - weighted_sum<Scalar>(work, weights, count, i));
        size += again ? (gain * value) * (gain * value) : fabs((double)value);
        __syncthreads();
        tile[threadIdx.x] = value;
        __syncthreads();
        add_dots<Scalar>(work, tile, first, count, sums + 1);
    }
    size = corrie_block_sum(size);
    if (threadIdx.x == 0)
        sums[0] = size;
    join_parts(work, sums, count + 1, again ? work.sums[1] : work.sums[0]);
}

static size_t shared_bytes(const corrie_gmres_work *work, int arrays) {
    return (size_t)arrays * (size_t)(work->restart + 1) * sizeof(double);
}

static void project(const corrie_gmres_work *work, bool again) {
    corrie_launch(work->vectors.context, work->vectors.single ? project_kernel<float> : project_kernel<double>,
                  (unsigned)work->part_count, THREADS, shared_bytes(work, 2), *work, again);
}

static __device__ void keep_scalars(const corrie_gmres_work &work, double *g, int count, corrie_gmres_remainder left) {
    double *column = g + count + 1, *cosines = column + count, *sines = cosines + count;
    for (int k = (int)threadIdx.x; k < count; k += THREADS)
        column[k] = work.sums[0][k + 1] + (k < left.corrections ? g[k + 1] : 0);
    stage(cosines, work.cosines, count - 1);
    stage(sines, work.sines, count - 1);
    __syncthreads();
    if (threadIdx.x == 0)
        corrie_gmres_note_column(&work, count, column, left.norm, cosines, sines);
}

/* The first block keeps the scalars while the others work. */
template <typename Scalar>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS + 1) extend_kernel(corrie_gmres_work work) {
    const int count = work.scalars->in_use;
    if (count == 0)
        return;
    double *g = (double *)corrie_dynamic_shared;
    stage(g, work.sums[1], count + 1);
    const double gain = corrie_gmres_gain(&work);
    __syncthreads();
    constexpr bool single = sizeof(Scalar) == sizeof(float);
    const corrie_gmres_remainder left = corrie_gmres_remainder_of(g, count, gain, single);
    const double inverse = 1 / left.norm;
    if (blockIdx.x == 0)
        return keep_scalars(work, g, count, left);
    if (count == work.restart || !(left.norm > 0))
        return;
    for (int64_t i = corrie_thread_index() - THREADS; i < work.vectors.count; i += corrie_grid_threads() - THREADS) {
        const double value = ((const Scalar *)work.w)[i] - weighted_sum<Scalar>(work, g + 1, left.corrections, i);
        corrie_gmres_extend_item(&work, count, i, inverse * value, single);
    }
}

static void extend(const corrie_gmres_work *work) {
    corrie_launch(work->vectors.context, work->vectors.single ? extend_kernel<float> : extend_kernel<double>,
                  (unsigned)work->part_count + 1, THREADS, shared_bytes(work, 4), *work);
}

template <typename Scalar>
static __global__ void combine_kernel(corrie_gmres_work work, int count) {
    const int64_t i = corrie_thread_index();
    if (i < work.vectors.count)
        corrie_gmres_set_z(&work, i, weighted_sum<Scalar>(work, work.sums[0], count, i),
                           sizeof(Scalar) == sizeof(float));
}

static void combine(const corrie_gmres_work *work, int count) {
    corrie_launch_each(work->vectors.context, work->vectors.single ? combine_kernel<float> : combine_kernel<double>,
                       work->vectors.count, *work, count);
}

const corrie_gmres_steps corrie_gmres_cuda = {project, extend, combine};
