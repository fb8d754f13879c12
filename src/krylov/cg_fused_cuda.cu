/* The one-kernel iteration. It computes in double whatever the precision, as it waits on latency and not on bytes.
 *
 * A block needs other blocks' rows of p = z + beta p for its product. It makes them itself from their z and last p,
 * which they publish before the meeting that yields beta; that saves a third meeting.
 *
 * Every number that passes between blocks gives up its last bit to a stamp, which flips each time that its place is
 * used. So one load brings both the news and the data, and no fence is needed. */
#include "core/launch.cuh"
#include "krylov/cg_fused.h"

enum {
    THREADS = CORRIE_FUSED_THREADS,
    WARPS = THREADS / CORRIE_WARP,
    BATCH = 4 /* gathers that a thread has in flight */
};

struct block_rows {
    int first, count, entries;
    int lanes; /* that sum a row */
    double *x, *r, *p, *q, *d, *products;
    int32_t *offsets;
    const int32_t *columns;
    const void *values;
    bool single_values;

    __device__ bool holds(int row) const {
        return (unsigned)(row - first) < (unsigned)count;
    }
};

/* The value as its readers will have it. */
static __device__ double trimmed(double value) {
    return __longlong_as_double(__double_as_longlong(value) & ~1LL);
}

static __device__ void post(double2 *to, double first, double second, int stamp) {
    const long long x = (__double_as_longlong(first) & ~1LL) | stamp, y = (__double_as_longlong(second) & ~1LL) | stamp;
#if __CUDA_ARCH__ >= 750
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(to), "l"(x), "l"(y) : "memory");
#else
    ((volatile long long *)to)[0] = x;
    ((volatile long long *)to)[1] = y;
#endif
}

static __device__ double2 peek(const double2 *from) {
    double2 pair;
#if __CUDA_ARCH__ >= 750
    asm volatile("ld.relaxed.gpu.global.v2.f64 {%0, %1}, [%2];" : "=d"(pair.x), "=d"(pair.y) : "l"(from));
#else
    pair = make_double2(((const volatile double *)from)[0], ((const volatile double *)from)[1]);
#endif
    return pair;
}

/* `seen` is a first look at the place. */
static __device__ double2 collect(const double2 *from, double2 seen, int stamp) {
    while (((__double_as_longlong(seen.x) ^ stamp) | (__double_as_longlong(seen.y) ^ stamp)) & 1) {
        __nanosleep(0);
        seen = peek(from);
    }
    return make_double2(trimmed(seen.x), trimmed(seen.y));
}

/* The sums over the first `warps` warps, in every thread. Two calls in a row must use different `parts`. */
static __device__ void sum_over_warps(double (&sums)[2], int warps, double (&parts)[2][WARPS]) {
    const int warp = (int)threadIdx.x / CORRIE_WARP, lane = (int)threadIdx.x % CORRIE_WARP;
    if (warp < warps)
        for (int k = 0; k < 2; k++) {
            sums[k] = corrie_warp_sum(sums[k]);
            if (lane == 0)
                parts[k][warp] = sums[k];
        }
    __syncthreads();
    for (int k = 0; k < 2; k++) {
        sums[k] = 0;
#pragma unroll
        for (int four = 0; four < WARPS; four += 4)
            sums[k] += four + lane % 4 < warps ? parts[k][four + lane % 4] : 0;
        sums[k] += __shfl_xor_sync(CORRIE_ALL_LANES, sums[k], 1);
        sums[k] += __shfl_xor_sync(CORRIE_ALL_LANES, sums[k], 2);
    }
}

/* Meetings alternate between two sets of boxes, which start clear: nobody can be two meetings ahead of a reader. */
struct meetings {
    double2 *mail;
    int held;

    /* Two sums over the grid, with the same bits in every thread. */
    __device__ void sum(double (&sums)[2]) {
        __shared__ double parts[2][2][WARPS];
        const int set = held % 2, stamp = 1 - held / 2 % 2;
        held++;
        sum_over_warps(sums, WARPS, parts[gridDim.x == 1 ? set : 0]);
        if (gridDim.x == 1)
            return;
        double2 *boxes = mail + set * gridDim.x, pair = make_double2(0, 0);
        if (threadIdx.x == THREADS - 1)
            post(boxes + blockIdx.x, sums[0], sums[1], stamp);
        if (threadIdx.x < gridDim.x)
            pair = collect(boxes + threadIdx.x, peek(boxes + threadIdx.x), stamp);
        sums[0] = pair.x;
        sums[1] = pair.y;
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

static __device__ double next_p(double z, double p, double beta) {
    return trimmed(fma(beta, p, z));
}

/* The block's own rows of p are already in shared memory. */
static __device__ void multiply_entries(const block_rows &own, const double2 *pairs, double beta, int stamp) {
    for (int first = (int)threadIdx.x; first < own.entries; first += BATCH * THREADS) {
        double2 seen[BATCH];
        double values[BATCH];
        int columns[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int entry = min(first + k * THREADS, own.entries - 1);
            columns[k] = own.columns[entry];
            values[k] = corrie_real_at(own.values, entry, own.single_values);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (first + k * THREADS < own.entries && !own.holds(columns[k]))
                seen[k] = peek(pairs + columns[k]);
#pragma unroll
        for (int k = 0; k < BATCH && first + k * THREADS < own.entries; k++) {
            double p;
            if (own.holds(columns[k])) {
                p = own.p[columns[k] - own.first];
            } else {
                const double2 pair = collect(pairs + columns[k], seen[k], stamp);
                p = next_p(pair.x, pair.y, beta);
            }
            own.products[first + k * THREADS] = values[k] * p;
        }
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

/* Sets q, and adds the thread's parts of p'q and q'q to `sums`. */
static __device__ void sum_rows(const block_rows &own, double (&sums)[2]) {
    const int limit = own.count == 1 && own.entries > 2 * THREADS ? fold_single_row(own) : own.entries;
    const int lane = (int)threadIdx.x & (own.lanes - 1), shift = __ffs(own.lanes) - 1;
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
            sums[0] += own.p[row] * sum;
            sums[1] += sum * sum;
        }
    }
}

/* Every thread keeps the scalars for itself, and all come to the same decisions. */
static __device__ void run_iterations(const block_rows &own, double2 *pairs, meetings &grid, corrie_cg_scalars &scalars,
                                      int count) {
    const double unscale = 1 / scalars.scale; /* exact, for a power of two */
    double beta = 0;
    for (int stamp = 1; count > 0 && !scalars.stop; count--, stamp = 1 - stamp) {
        multiply_entries(own, pairs, beta, stamp);
        double over_q[2] = {};
        sum_rows(own, over_q);
        grid.sum(over_q);
        scalars.curvature = over_q[0];
        corrie_cg_note_advance(&scalars);
        if (!scalars.advanced)
            return;

        double sums[2] = {};
        for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
            const double r = own.r[i] -= scalars.alpha * own.q[i], z = r * own.d[i];

            if (gridDim.x > 1)
                post(pairs + own.first + i, z, own.p[i], 1 - stamp);
            sums[CORRIE_CG_RR] += r * r;
            sums[CORRIE_CG_RZ] += r * z;
        }
        grid.sum(sums);
        scalars.sums[CORRIE_CG_RR] = sums[CORRIE_CG_RR];
        scalars.sums[CORRIE_CG_RZ] = sums[CORRIE_CG_RZ];
        scalars.sums[CORRIE_CG_CHANGE] = scalars.alpha * (scalars.alpha * over_q[1]);
        beta = sums[CORRIE_CG_RZ] / scalars.old_rz;
        const double step = (1 - corrie_cg_retreat(&scalars)) * scalars.alpha * unscale;
        for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
            own.x[i] += step * own.p[i];
            own.p[i] = next_p(trimmed(own.r[i] * own.d[i]), own.p[i], beta);
        }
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
    double2 *pairs = (double2 *)fused.mail + 2 * gridDim.x;
    for (int i = (int)threadIdx.x; i < own.count; i += THREADS) {
        own.x[i] = corrie_real_at(scalars.goal.x, own.first + i, single);
        own.r[i] = corrie_real_at(work.r, own.first + i, single);
        own.p[i] = trimmed(corrie_real_at(work.p, own.first + i, single));
        own.d[i] = corrie_diagonal_at(work.inverse_diagonal, own.first + i, single);
        post(pairs + own.first + i, own.p[i], 0, 1);
    }
    __syncthreads();
    meetings grid = {(double2 *)fused.mail, 0};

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
    corrie_fill_bytes(context, fused->mail, 0,
                      (size_t)(2 * (int64_t)fused->blocks + work->vectors.count) * sizeof(double2));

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
