/* The one-kernel iteration. It computes in double whatever the precision, as it waits on latency and not on bytes.
 *
 * A block needs other blocks' rows of p = z + beta p for its product. It makes them itself from their z and last p,
 * which they publish before the meeting that yields beta; that saves a third meeting. */
#include "core/launch.cuh"
#include "krylov/cg_fused.h"

enum {
    THREADS = CORRIE_FUSED_THREADS,
    WARPS = THREADS / CORRIE_WARP,
    BATCH = 4 /* gathers that a thread has in flight */
};

/* Half of a double and the number of the meeting, in one word, so that one load brings both news and data. */
typedef unsigned long long letter;

struct block_rows {
    int first, count, entries;
    int lanes; /* that sum a row */
    double *x, *r, *p, *q, *d, *products;
    int32_t *offsets;
    const int32_t *columns;
    const void *values;
    bool single_values;
};

static __device__ void post(letter *to, double value, unsigned meeting) {
    const letter bits = (letter)__double_as_longlong(value), stamp = (letter)meeting << 32;
    ((volatile letter *)to)[0] = stamp | bits >> 32;
    ((volatile letter *)to)[1] = stamp | (bits & 0xffffffffU);
}

template <int COUNT>
static __device__ void collect(const letter *from, unsigned meeting, double (&values)[COUNT]) {
    letter words[2 * COUNT];
    for (;;) {
        bool arrived = true;
        for (int k = 0; k < 2 * COUNT; k++)
            words[k] = ((const volatile letter *)from)[k];
        for (int k = 0; k < 2 * COUNT; k++)
            arrived &= words[k] >> 32 == meeting;
        if (arrived)
            break;
        __nanosleep(0);
    }
    for (int k = 0; k < COUNT; k++)
        values[k] = __longlong_as_double((long long)(words[2 * k] << 32 | (words[2 * k + 1] & 0xffffffffU)));
}

/* The sums over the first `warps` warps, in every thread. Two calls in a row must use different `parts`. */
template <int COUNT>
static __device__ void sum_over_warps(double (&sums)[COUNT], int warps, double (&parts)[2][WARPS]) {
    const int warp = (int)threadIdx.x / CORRIE_WARP, lane = (int)threadIdx.x % CORRIE_WARP;
    if (warp < warps)
        for (int k = 0; k < COUNT; k++) {
            sums[k] = corrie_warp_sum(sums[k]);
            if (lane == 0)
                parts[k][warp] = sums[k];
        }
    __syncthreads();
    for (int k = 0; k < COUNT; k++) {
        double halves[2] = {0, 0};
#pragma unroll
        for (int other = 0; other < WARPS; other++)
            if (other < warps)
                halves[other % 2] += parts[k][other];
        sums[k] = halves[0] + halves[1];
    }
}

/* Meetings count from 1, and alternate between two sets of boxes: nobody can be two meetings ahead of a reader. */
struct meetings {
    letter *mail;
    unsigned held;

    /* The sums over the grid, with the same bits in every thread. With PUBLISH, earlier writes become visible too. */
    template <bool PUBLISH, int COUNT>
    __device__ void sum(double (&sums)[COUNT]) {
        __shared__ double parts[2][2][WARPS];
        held++;
        sum_over_warps(sums, WARPS, parts[gridDim.x == 1 ? held % 2 : 0]);
        if (gridDim.x == 1)
            return;
        letter *boxes = mail + (size_t)(held % 2) * gridDim.x * 4;
        if (threadIdx.x == THREADS - 1) {
            if (PUBLISH)
                __threadfence();
            for (int k = 0; k < COUNT; k++)
                post(boxes + 4 * blockIdx.x + 2 * k, sums[k], held);
        }
        for (int k = 0; k < COUNT; k++)
            sums[k] = 0;
        if (threadIdx.x < gridDim.x) {
            collect(boxes + 4 * threadIdx.x, held, sums);
            if (PUBLISH)
                __threadfence();
        }
        sum_over_warps(sums, ((int)gridDim.x + CORRIE_WARP - 1) / CORRIE_WARP, parts[1]);
    }
};

/* The entries stay in device memory if the block has no room for them. */
static __device__ block_rows lay_out(const corrie_cg_fused &fused, bool single) {
    block_rows own;
    own.first = fused.first_rows[blockIdx.x];
    own.count = fused.first_rows[blockIdx.x + 1] - own.first;
    const int first_entry = fused.offsets[own.first];
    own.entries = fused.offsets[own.first + own.count] - first_entry;
    for (own.lanes = 1;
         own.lanes < CORRIE_WARP && 2 * own.lanes * own.count <= THREADS && 8 * own.lanes * own.count < own.entries;)
        own.lanes *= 2;

    own.x = (double *)corrie_dynamic_shared;
    own.r = own.x + own.count;
    own.p = own.r + own.count;
    own.q = own.p + own.count;
    own.d = own.q + own.count;
    own.products = own.d + own.count;
    own.offsets = (int32_t *)(own.products + own.entries);
    for (int i = (int)threadIdx.x; i <= own.count; i += THREADS)
        own.offsets[i] = fused.offsets[own.first + i] - first_entry;

    own.columns = fused.columns + first_entry;
    own.values = (const char *)fused.values + (size_t)first_entry * (single ? 4 : 8);
    own.single_values = single;
    double *values = (double *)(own.offsets + (own.count + 2) / 2 * 2);
    if ((char *)values - corrie_dynamic_shared + (int64_t)own.entries * CORRIE_FUSED_ENTRY_BYTES > fused.shared_bytes)
        return own;
    int32_t *columns = (int32_t *)(values + own.entries);
    for (int entry = (int)threadIdx.x; entry < own.entries; entry += THREADS) {
        values[entry] = corrie_real_at(own.values, entry, single);
        columns[entry] = own.columns[entry];
    }
    own.columns = columns;
    own.values = values;
    own.single_values = false;
    return own;
}

/* The block's own rows of p are already in shared memory. */
static __device__ void multiply_entries(const block_rows &own, const double2 *pairs, double beta) {
    for (int first = (int)threadIdx.x; first < own.entries; first += BATCH * THREADS) {
        double2 pair[BATCH];
        double value[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int entry = first + k * THREADS;
            if (entry >= own.entries)
                continue;
            const int column = own.columns[entry];
            const bool is_own = (unsigned)(column - own.first) < (unsigned)own.count;
            pair[k] = is_own ? make_double2(own.p[column - own.first], 0) : __ldcg(pairs + column);
            value[k] = corrie_real_at(own.values, entry, own.single_values);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (first + k * THREADS < own.entries)
                own.products[first + k * THREADS] = value[k] * fma(beta, pair[k].y, pair[k].x);
    }
    __syncthreads();
}

/* A block of one row first folds its products into one for each thread. */
static __device__ int fold_single_row(const block_rows &own) {
    double sum = 0;
#pragma unroll 4
    for (int entry = (int)threadIdx.x; entry < own.entries; entry += THREADS)
        sum += own.products[entry];
    own.products[threadIdx.x] = sum;
    __syncthreads();
    return THREADS;
}

/* Sets q, and returns the thread's part of p'q. */
static __device__ double sum_rows(const block_rows &own) {
    const int limit = own.count == 1 && own.entries > 2 * THREADS ? fold_single_row(own) : own.entries;
    const int lane = (int)threadIdx.x & (own.lanes - 1), shift = __ffs(own.lanes) - 1;
    double curvature = 0;
    for (int first = 0; first < own.count; first += THREADS >> shift) {
        const int row = first + ((int)threadIdx.x >> shift);
        const int begin = own.offsets[min(row, own.count)], end = min(own.offsets[min(row + 1, own.count)], limit);
        double sum = 0;
#pragma unroll 4
        for (int entry = begin + lane; entry < end; entry += own.lanes)
            sum += own.products[entry];
        for (int distance = own.lanes / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, distance);
        if (lane == 0 && row < own.count) {
            own.q[row] = sum;
            curvature += own.p[row] * sum;
        }
    }
    return curvature;
}

/* Every thread keeps the scalars for itself, and all come to the same decisions. */
static __device__ void run_iterations(const block_rows &own, double2 *pairs, meetings &grid, corrie_cg_scalars &scalars,
                                      int count) {
    const double unscale = 1 / scalars.scale; /* exact, for a power of two */
    double beta = 0;
    for (; count > 0 && !scalars.stop; count--) {
        multiply_entries(own, pairs, beta);
        double curvature[1] = {sum_rows(own)};
        grid.sum<false>(curvature);
        scalars.curvature = curvature[0];
        corrie_cg_note_advance(&scalars);
        if (!scalars.advanced)
            return;

        double sums[2] = {};
        for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
            const double r = own.r[i] -= scalars.alpha * own.q[i], z = r * own.d[i];
            own.x[i] += scalars.alpha * unscale * own.p[i];
            if (gridDim.x > 1)
                __stcg(pairs + own.first + i, make_double2(z, own.p[i]));
            sums[CORRIE_CG_RR] += r * r;
            sums[CORRIE_CG_RZ] += r * z;
        }
        grid.sum<true>(sums);
        scalars.sums[CORRIE_CG_RR] = sums[CORRIE_CG_RR];
        scalars.sums[CORRIE_CG_RZ] = sums[CORRIE_CG_RZ];
        beta = sums[CORRIE_CG_RZ] / scalars.old_rz;
        for (int i = (int)threadIdx.x; i < own.count; i += THREADS)
            own.p[i] = fma(beta, own.p[i], own.r[i] * own.d[i]);
        corrie_cg_note_turn(&scalars);
        __syncthreads();
    }
}

static __global__ void __launch_bounds__(THREADS, 1)
    fused_kernel(corrie_cg_fused fused, corrie_cg_work work, int count) {
    corrie_cg_scalars scalars = *work.scalars;
    if (scalars.stop)
        return;
    const bool single = work.vectors.single;
    const block_rows own = lay_out(fused, single);
    double2 *pairs = (double2 *)fused.pairs;
    for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
        own.x[i] = corrie_real_at(scalars.goal.x, own.first + i, single);
        own.r[i] = corrie_real_at(work.r, own.first + i, single);
        own.p[i] = corrie_real_at(work.p, own.first + i, single);
        own.d[i] = corrie_cg_diagonal_at(&work, own.first + i, single);
        __stcg(pairs + own.first + i, make_double2(own.p[i], 0));
    }
    meetings grid = {(letter *)fused.mail, 0};
    double nothing[1] = {};
    grid.sum<true>(nothing);

    run_iterations(own, pairs, grid, scalars, count);

    for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
        corrie_set_real(scalars.goal.x, own.first + i, own.x[i], single);
        corrie_set_real(work.r, own.first + i, own.r[i], single);
        corrie_set_real(work.p, own.first + i, own.p[i], single);
    }
    if (corrie_thread_index() == 0)
        *work.scalars = scalars;
}

static void iterate(void *state, const corrie_cg_work *work, int64_t count) {
    const corrie_cg_fused *fused = (const corrie_cg_fused *)state;
    corrie_context *context = work->vectors.context;
    corrie_fill_bytes(context, fused->mail, 0, (size_t)fused->blocks * CORRIE_FUSED_MAIL_BYTES);

    /* Always the most, as other threads may be launching the kernel for other matrices. */
    const char *doing = "launching conjugate gradients";
    corrie_cuda_note(context,
                     cudaFuncSetAttribute(fused_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)(context->gpu.shared_memory_limit - CORRIE_FUSED_STATIC_BYTES)),
                     doing);
    cudaLaunchAttribute together = {};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    cudaLaunchConfig_t config = {};
    config.gridDim = (unsigned)fused->blocks;
    config.blockDim = THREADS;
    config.dynamicSmemBytes = (size_t)fused->shared_bytes;
    config.stream = corrie_stream(context);
    config.attrs = &together;
    config.numAttrs = 1;
    corrie_cuda_note(context, cudaLaunchKernelEx(&config, fused_kernel, *fused, *work, (int)count), doing);
}

corrie_cg_fused_run *const corrie_cg_fused_iterate = iterate;
