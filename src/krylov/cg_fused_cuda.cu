/* The one-kernel iteration of conjugate gradients. A block needs other blocks' rows of p = z + beta p for its product.
 * It makes them itself from their z and last p, which they publish before the meeting that yields beta; that saves a
 * third meeting. */
#include "krylov/cg_fused.h"
#include "krylov/fused.cuh"

struct block_state : block_rows {
    double *x, *r, *p, *q, *d;
};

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

static __device__ double next_p(double z, double p, double beta) {
    return trimmed(fma(beta, p, z));
}

struct spread_p {
    typedef double2 letter;
    const double *own;
    const double2 *mail;
    double beta;
    int stamp;

    __device__ double open(double2 pair) const {
        return next_p(trimmed(pair.x), trimmed(pair.y), beta);
    }
};

/* Every thread keeps the scalars for itself, and all come to the same decisions. */
static __device__ void run_iterations(const block_state &own, double2 *pairs, meetings &grid,
                                      corrie_cg_scalars &scalars, int count) {
    const double unscale = 1 / scalars.scale; /* exact, for a power of two */
    double beta = 0;
    for (int stamp = 1; count > 0 && !scalars.stop; count--, stamp = 1 - stamp) {
        multiply_entries(own, own, spread_p{own.p, pairs, beta, stamp});
        __syncthreads();
        double over_q[2] = {};
        sum_rows(own, [&](int row, double q) {
            own.q[row] = q;
            over_q[0] += own.p[row] * q;
            over_q[1] += q * q;
        });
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
    const block_rows rows = lay_out(fused.rows, corrie_dynamic_shared, CORRIE_CG_FUSED_VECTORS, single);
    const block_state own = {rows, rows.vector(0), rows.vector(1), rows.vector(2), rows.vector(3), rows.vector(4)};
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
                      (size_t)(2 * (int64_t)fused->rows.blocks + work->vectors.count) * sizeof(double2));
    launch_together(context, fused_kernel, fused->rows.blocks, THREADS, fused->rows.shared_bytes, *fused, *work,
                    (int)count);
}

corrie_cg_fused_run *const corrie_cg_fused_iterate = iterate;
