/* The one-kernel iteration of LSQR and LSMR. A product needs only the elements of a vector, and its norm only
 * afterwards. So a block has two warps beside its workers: while they gather, one meets the other blocks for the norm,
 * and one makes the rotations of the iteration before.
 *
 *     workers                          messenger             keeper
 *     terms of A v                     v'v, y'y
 *     u, d
 *     terms of A'u                     u'u + d'd             rotations, tests
 *     v, h, hbar, x
 *
 * The end is thus known only after u has moved on, but nothing needs u after the end. A place in the mail is written
 * again only after a meeting to which all its readers have come since. */
#include "krylov/bidiagonal_fused.h"
#include "krylov/fused.cuh"

enum {
    MESSENGER = WARPS,
    KEEPER = WARPS + 1,
    BOXES = 5 /* that a lane of the messenger reads at once */
};

/* A vector: the block's own elements, and the mail for those of all blocks. */
struct spread_vector {
    typedef double letter;
    double *own, *mail;
    int first, stamp;

    __device__ double open(double seen) const {
        return trimmed(seen);
    }

    __device__ void set(int i, double value) const {
        own[i] = trimmed(value);
        if (gridDim.x > 1)
            post(mail + first + i, value, stamp);
    }
};

struct block_state {
    block_rows rows, cols;
    spread_vector u, v;
    double *x, *h, *hbar, *d, *damping, *norm, *inverse_norm;
    double2 *boxes;
};

/* What the three roles tell each other. */
struct notice_board {
    corrie_bidiagonal_scalars scalars;
    double parts[2][WARPS];
    double product[2], of_t, of_v, beta_square;
};

static __device__ block_state lay_out_block(const corrie_bidiagonal_fused &fused, const corrie_bidiagonal_work &work) {
    block_state own;
    own.rows = lay_out(fused.rows, corrie_dynamic_shared, 1, work.rows.single);
    own.cols = lay_out(fused.cols, corrie_dynamic_shared + fused.rows.shared_bytes, CORRIE_FUSED_COLUMN_VECTORS,
                       work.rows.single);
    own.boxes = (double2 *)fused.mail;
    own.u = {own.rows.vector(0), fused.mail + 4 * gridDim.x, own.rows.first, 0};
    own.v = {own.cols.vector(0), own.u.mail + work.rows.count, own.cols.first, 1};
    own.x = own.cols.vector(1);
    own.h = own.cols.vector(2);
    own.hbar = own.cols.vector(3);
    own.d = own.cols.vector(4);
    own.damping = own.cols.vector(5);
    own.norm = own.cols.vector(6);
    own.inverse_norm = own.cols.vector(7);
    return own;
}

static __device__ void load(const block_state &own, const corrie_bidiagonal_work &work) {
    const bool single = work.rows.single;
    for (int i = (int)threadIdx.x; i < own.rows.count; i += (int)blockDim.x)
        own.u.own[i] = corrie_real_at(work.u, own.rows.first + i, single);
    for (int i = (int)threadIdx.x; i < own.cols.count; i += (int)blockDim.x) {
        const int column = own.cols.first + i;
        own.v.set(i, corrie_real_at(work.v, column, single));
        own.x[i] = corrie_real_at(work.factors.x, column, single);
        own.h[i] = corrie_real_at(work.h, column, single);
        own.hbar[i] = work.hbar ? corrie_real_at(work.hbar, column, single) : 0;
        own.d[i] = work.d ? corrie_real_at(work.d, column, single) : 0;
        own.damping[i] = work.d ? corrie_bidiagonal_damping_at(&work, column, single) : 0;
        own.norm[i] = corrie_column_norm_at(&work, column, single);
        own.inverse_norm[i] = 1 / own.norm[i];
    }
}

static __device__ void store(const block_state &own, const corrie_bidiagonal_work &work) {
    const bool single = work.rows.single;
    for (int i = (int)threadIdx.x; i < own.rows.count; i += (int)blockDim.x)
        corrie_set_real(work.u, own.rows.first + i, own.u.own[i], single);
    for (int i = (int)threadIdx.x; i < own.cols.count; i += (int)blockDim.x) {
        const int column = own.cols.first + i;
        corrie_set_real(work.v, column, own.v.own[i], single);
        corrie_set_real(work.factors.x, column, own.x[i], single);
        corrie_set_real(work.h, column, own.h[i], single);
        if (work.hbar)
            corrie_set_real(work.hbar, column, own.hbar[i], single);
        if (work.d)
            corrie_set_real(work.d, column, own.d[i], single);
    }
}

static __device__ void leave_part(notice_board &board, int k, double sum) {
    sum = corrie_warp_sum(sum);
    if (threadIdx.x % CORRIE_WARP == 0)
        board.parts[k][threadIdx.x / CORRIE_WARP] = sum;
}

/* The messenger's two sums over the grid, with the same bits in every block. */
static __device__ double2 meet(const notice_board &board, double2 *boxes, int stamp) {
    static_assert(2 * WARPS == CORRIE_WARP, "a lane takes one part");
    const int lane = (int)threadIdx.x % CORRIE_WARP, blocks = (int)gridDim.x;
    double part = board.parts[lane / WARPS][lane % WARPS];
    for (int distance = WARPS / 2; distance > 0; distance /= 2)
        part += __shfl_xor_sync(CORRIE_ALL_LANES, part, distance);
    const double2 own =
        make_double2(__shfl_sync(CORRIE_ALL_LANES, part, 0), __shfl_sync(CORRIE_ALL_LANES, part, WARPS));
    if (blocks == 1)
        return own;
    if (lane == 0)
        post(boxes + blockIdx.x, own.x, own.y, stamp);
    double2 sums = make_double2(0, 0);
    for (int first = lane; first < blocks; first += BOXES * CORRIE_WARP) {
        double2 seen[BOXES] = {};
        int places[BOXES];
        bool awaited[BOXES];
#pragma unroll
        for (int k = 0; k < BOXES; k++) {
            places[k] = first + k * CORRIE_WARP;
            awaited[k] = places[k] < blocks;
        }
        collect_together(boxes, places, awaited, stamp, seen);
#pragma unroll
        for (int k = 0; k < BOXES; k++) {
            sums.x += trimmed(seen[k].x);
            sums.y += trimmed(seen[k].y);
        }
    }
    return make_double2(corrie_warp_sum(sums.x), corrie_warp_sum(sums.y));
}

static __device__ void find_alpha(const block_state &own, notice_board &board, int stamp) {
    const double2 sums = meet(board, own.boxes, stamp);
    if (threadIdx.x % CORRIE_WARP != 0)
        return;
    board.product[0] = sums.x > 0 ? rsqrt(sums.x) : 0;
    board.product[1] = -sums.x * board.product[0] * board.of_t;
    board.scalars.sums[CORRIE_BIDIAGONAL_UU] = board.beta_square;
    board.scalars.sums[CORRIE_BIDIAGONAL_DD] = 0;
    board.scalars.sums[CORRIE_BIDIAGONAL_VV] = sums.x;
    board.scalars.sums[CORRIE_BIDIAGONAL_YY] = sums.y;
}

static __device__ void find_beta(const block_state &own, notice_board &board, int stamp) {
    const double square = meet(board, own.boxes + gridDim.x, stamp).x;
    if (threadIdx.x % CORRIE_WARP != 0)
        return;
    board.beta_square = square;
    board.of_t = square > 0 ? rsqrt(square) : 0;
    board.of_v = -square * board.of_t * board.product[0];
}

static __device__ void make_u(const block_state &own, notice_board &board, bool damped) {
    const double of_product = board.product[0], of_old = board.product[1];
    double square = 0;
    sum_rows(own.rows, [&](int i, double product) {
        const double u = of_product * product + of_old * own.u.own[i];
        own.u.set(i, u);
        square += u * u;
    });
    for (int i = (int)threadIdx.x; damped && i < own.cols.count; i += THREADS) {
        const double d = own.d[i] = of_product * (own.damping[i] * own.v.own[i]) + of_old * own.d[i];
        square += d * d;
    }
    leave_part(board, 0, square);
}

static __device__ void advance(const block_state &own, notice_board &board) {
    corrie_bidiagonal_factors factors = board.scalars.factors;
    factors.of_t = board.of_t;
    factors.of_v = board.of_v;
    double sums[2] = {};
    sum_rows(own.cols, [&](int i, double t) {
        corrie_column_state column = {own.x[i], own.v.own[i], own.h[i], own.hbar[i]};
        corrie_bidiagonal_update(&factors, &column);
        own.v.set(i, corrie_bidiagonal_next_v(&factors, own.norm[i], own.inverse_norm[i], t + own.damping[i] * own.d[i],
                                              column.v, column.x, sums));
        own.x[i] = column.x;
        own.h[i] = column.h;
        own.hbar[i] = column.hbar;
    });
    leave_part(board, 0, sums[0]);
    leave_part(board, 1, sums[1]);
}

static __device__ __noinline__ void rotate(notice_board &board, bool lsmr) {
    corrie_bidiagonal_rotate(&board.scalars, lsmr);
}

/* Each pass of the loop ends one iteration and begins the next. */
static __device__ void run_iterations(block_state &own, notice_board &board, int count, bool lsmr, bool damped) {
    const int role = (int)threadIdx.x / CORRIE_WARP;
    for (int done = 0;; done++) {
        const bool working = role < WARPS && done < count;
        if (working)
            multiply_entries(own.rows, own.cols, own.v);
        else if (role == MESSENGER && done > 0)
            find_alpha(own, board, own.u.stamp);
        __syncthreads();
        own.u.stamp ^= 1;
        if (working)
            make_u(own, board, damped);
        __syncthreads();
        if (working)
            multiply_entries(own.cols, own.rows, own.u);
        else if (role == MESSENGER && done < count)
            find_beta(own, board, own.u.stamp);
        else if (threadIdx.x == KEEPER * CORRIE_WARP && done > 0)
            rotate(board, lsmr);
        __syncthreads();
        if (done == count || board.scalars.record.stop)
            return;
        own.v.stamp ^= 1;
        if (working)
            advance(own, board);
        __syncthreads();
    }
}

static __global__ void __launch_bounds__(THREADS + 2 * CORRIE_WARP, 1)
    fused_kernel(corrie_bidiagonal_fused fused, corrie_bidiagonal_work work, int count) {
    __shared__ notice_board board;
    if (work.scalars->record.stop)
        return;
    work.factors = work.scalars->factors;
    if (threadIdx.x == 0) {
        board.scalars = *work.scalars;
        board.product[0] = work.factors.product[0];
        board.product[1] = work.factors.product[1];
    }
    if (threadIdx.x < WARPS)
        board.parts[1][threadIdx.x] = 0;
    block_state own = lay_out_block(fused, work);
    load(own, work);
    __syncthreads();

    run_iterations(own, board, count, work.hbar != nullptr, work.d != nullptr);

    store(own, work);
    if (corrie_thread_index() == 0)
        *work.scalars = board.scalars;
}

static void iterate(const corrie_bidiagonal_fused *fused, const corrie_bidiagonal_work *work, int64_t count) {
    corrie_context *context = work->rows.context;
    const int blocks = fused->rows.blocks;
    corrie_fill_bytes(context, fused->mail, 0,
                      (size_t)(4 * (int64_t)blocks + work->rows.count + work->cols.count) * sizeof *fused->mail);
    launch_together(context, fused_kernel, blocks, THREADS + 2 * CORRIE_WARP,
                    fused->rows.shared_bytes + fused->cols.shared_bytes, *fused, *work, (int)count);
}

corrie_bidiagonal_fused_run *const corrie_bidiagonal_fused_iterate = iterate;
