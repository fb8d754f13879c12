/* Solves with one row or column of tiles of a large front, by a block. Each warp has eight columns of every tile.
 *
 * While it waits, the block turns the diagonal tile into L = M D, where D is L's 8 x 8 diagonal blocks. M then has
 * identities on its diagonal, so a substitution takes eight steps and not 64. In their place it holds inverse(D). */
#ifndef CORRIE_DENSE_SWEEP_LARGE_CUH
#define CORRIE_DENSE_SWEEP_LARGE_CUH

#include "dense/sweep.cuh"

enum {
    WARPS = CORRIE_BUNDLE,
    SHARE = TILE / WARPS,
    PITCH = TILE + 1
};

template <typename Real>
struct large_memory {
    alignas(16) Real sums[WARPS][TILE], w[TILE];
    Real m[TILE * PITCH];
};

static __device__ __forceinline__ int share_start() {
    return threadIdx.x / CORRIE_WARP * SHARE;
}

template <typename Stored>
static __device__ __forceinline__ const Stored *panel_entry(const corrie_forest &forest, const corrie_front &front,
                                                            int i, int j) {
    return (const Stored *)forest.store + front.panel + corrie_packed_column(front.stride, forest.packing, j) + i;
}

/* Loads the warp's columns of the tile at (top, left), two rows to a lane, with zeros outside the panel. */
template <typename Stored>
static __device__ __forceinline__ void load_share(Stored (&l)[SHARE][2], const corrie_forest &forest,
                                                  const corrie_front &front, int top, int left) {
    const int i = top + lane_index(), j = left + share_start();
    const int stride = corrie_packed_stride(front.stride, forest.packing, left);
    const Stored *at = panel_entry<Stored>(forest, front, i, j);
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const int columns = i + h * CORRIE_WARP < front.order ? front.width - j : 0;
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            l[q][h] = q < columns ? __ldcg(at + q * stride + h * CORRIE_WARP) : 0;
    }
}

/* Asks for a tile that will be wanted soon, a quarter of a column to a thread. */
template <typename Stored>
static __device__ __forceinline__ void prefetch_tile(const corrie_forest &forest, const corrie_front &front, int top,
                                                     int left) {
    const int i = top + threadIdx.x % 4 * (TILE / 4), j = left + threadIdx.x / 4;
    if (left < top && j < front.width && i < front.order)
        prefetch(panel_entry<Stored>(forest, front, i, j));
}

/* Columns after the last pivot count as the identity's. The result is for after the next barrier. */
template <typename Stored, typename Real>
static __device__ __forceinline__ void stage_diagonal(large_memory<Real> &memory, const corrie_forest &forest,
                                                      const corrie_front &front, int top) {
    const int start = share_start(), pivots = front.width - top - start;
    if (pivots <= 0)
        return;
    Stored l[SHARE][2];
    load_share(l, forest, front, top, top);
    Real(*d)[SHARE] = (Real(*)[SHARE])memory.sums[start / SHARE]; /* by rows, with reciprocals on the diagonal */
    const int own = lane_index() - start % CORRIE_WARP, half = start / CORRIE_WARP;
    if (own >= 0 && own < SHARE) {
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            d[own][q] = half ? l[q][1] : l[q][0];
        d[own][own] = own < pivots ? 1 / d[own][own] : 1;
    }
    __syncwarp();
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const int row = lane_index() + h * CORRIE_WARP - start;
        Real x[SHARE];
#pragma unroll
        for (int q = SHARE - 1; q >= 0; q--) {
            Real sum = row < SHARE ? row == q : l[q][h];
#pragma unroll
            for (int k = SHARE - 1; k > q; k--)
                sum -= x[k] * d[k][q];
            x[q] = sum * d[q][q];
            memory.m[(start + q) * PITCH + start + row] = x[q];
        }
    }
    __syncwarp();
}

/* The product of eight coefficients, `step` apart, with eight entries of a vector. */
template <typename Real>
static __device__ __forceinline__ Real dot_eight(const Real *coefficients, int step, const Real *vector) {
    Real sums[2] = {};
#pragma unroll
    for (int q = 0; q < SHARE; q++)
        sums[q % 2] += coefficients[q * step] * vector[q];
    return sums[0] + sums[1];
}

/* w = inverse(D) w, or its transpose, where `memory.w` also holds w. */
template <bool Transposed, typename Real>
static __device__ __forceinline__ void apply_inverse(Real (&w)[2], const large_memory<Real> &memory, int pivots) {
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const int i = lane_index() + h * CORRIE_WARP, start = i & -SHARE;
        if (start < pivots)
            w[h] = Transposed ? dot_eight(memory.m + i * PITCH + start, 1, memory.w + start)
                              : dot_eight(memory.m + start * PITCH + i, PITCH, memory.w + start);
    }
}

/* w = inverse(M) w, or its transpose, by one warp. Forwards, the blocks that hold pivots are left in `memory.w` too. */
template <bool Transposed, typename Real>
static __device__ __forceinline__ void substitute_blocks(Real (&w)[2], large_memory<Real> &memory, int pivots) {
#pragma unroll
    for (int turn = 0; turn < TILE; turn += SHARE) {
        const int start = Transposed ? TILE - SHARE - turn : turn, half = start / CORRIE_WARP;
        if (start >= pivots || (Transposed && start == 0))
            continue;
        if ((lane_index() & -SHARE) == start % CORRIE_WARP)
            memory.w[half * CORRIE_WARP + lane_index()] = w[half];
        __syncwarp();
#pragma unroll
        for (int h = Transposed ? 0 : (start + SHARE) / CORRIE_WARP;
             h < (Transposed ? (start - 1) / CORRIE_WARP + 1 : 2); h++) {
            const int i = lane_index() + h * CORRIE_WARP;
            const Real sum = Transposed ? dot_eight(memory.m + min(i, start) * PITCH + start, 1, memory.w + start)
                                        : dot_eight(memory.m + start * PITCH + i, PITCH, memory.w + start);
            w[h] -= (Transposed ? i < start : i >= start + SHARE) ? sum : 0;
        }
    }
}

template <typename Stored, typename Real>
static __device__ __forceinline__ void forward_large(large_memory<Real> &memory, const corrie_forest &forest,
                                                     const corrie_front &front, const vectors<Real> &v, int tile) {
    const int lane = lane_index(), warp = threadIdx.x / CORRIE_WARP, top = tile * TILE;
    prefetch_tile<Stored>(forest, front, top, 0);
    stage_diagonal<Stored>(memory, forest, front, top);
    if (warp == WARPS - 1) {
        start_right_side(memory.w, forest, front, v, top, top + TILE);
        add_children(memory.w, forest, front, v, tile, tile + 1);
    }
    Real sums[2] = {};
    for (int left = 0; left < top && left + share_start() < front.width; left += TILE) {
        const int j = left + share_start() + lane;
        const Real *y = lane < SHARE && j < front.width ? v.y + front.first + j : nullptr;
        Stored l[SHARE][2];
        load_share(l, forest, front, top, left);
        const Real seen = peek(y);
        prefetch_tile<Stored>(forest, front, top, left + TILE);
        const Real own = await_value(y, seen);
#pragma unroll
        for (int q = 0; q < SHARE; q++) {
            const Real solved = __shfl_sync(CORRIE_ALL_LANES, own, q);
            sums[0] += l[q][0] * solved;
            sums[1] += l[q][1] * solved;
        }
    }
    memory.sums[warp][lane] = sums[0];
    memory.sums[warp][lane + CORRIE_WARP] = sums[1];
    __syncthreads();
    if (warp > 0)
        return;
    Real w[2];
#pragma unroll
    for (int h = 0; h < 2; h++) {
        w[h] = memory.w[lane + h * CORRIE_WARP];
#pragma unroll
        for (int other = 0; other < WARPS; other += 2)
            w[h] -= memory.sums[other][lane + h * CORRIE_WARP] + memory.sums[other + 1][lane + h * CORRIE_WARP];
    }
    const int pivots = corrie_tile_part(top, front.width, TILE);
    substitute_blocks<false>(w, memory, pivots);
    apply_inverse<false>(w, memory, pivots);
    publish_forward(front, v, top + lane, w[0]);
    publish_forward(front, v, top + lane + CORRIE_WARP, w[1]);
}

/* The warp's sum of sums[q], in lanes 4q to 4q + 3. Each exchange halves the number of sums that a lane keeps. */
template <typename Real>
static __device__ __forceinline__ Real sum_each(Real (&sums)[SHARE]) {
#pragma unroll
    for (int kept = SHARE / 2; kept > 0; kept /= 2) {
        const bool upper = lane_index() & 4 * kept;
#pragma unroll
        for (int q = 0; q < kept; q++)
            sums[q] = (upper ? sums[q + kept] : sums[q]) +
                      __shfl_xor_sync(CORRIE_ALL_LANES, upper ? sums[q] : sums[q + kept], 4 * kept);
    }
    sums[0] += __shfl_xor_sync(CORRIE_ALL_LANES, sums[0], 2);
    return sums[0] + __shfl_xor_sync(CORRIE_ALL_LANES, sums[0], 1);
}

/* Rows are taken from the last upwards, which is the order in which their solutions appear. */
template <typename Stored, typename Real>
static __device__ __forceinline__ void backward_large(large_memory<Real> &memory, const corrie_forest &forest,
                                                      const corrie_front &front, const vectors<Real> &v, int tile) {
    const int lane = lane_index(), left = tile * TILE, last = (front.order - 1) & -TILE;
    const int pivots = corrie_tile_part(left, front.width, TILE), first = left + pivots, own = share_start() + lane / 4;
    const Real *at[2] = {solution_of(forest, front, v, last + lane, first),
                         solution_of(forest, front, v, last + lane + CORRIE_WARP, first)};
    const Real *y = own < pivots ? v.y + front.first + left + own : nullptr;
    Real right = peek(y), sums[SHARE] = {};
    prefetch_tile<Stored>(forest, front, last, left);
    stage_diagonal<Stored>(memory, forest, front, left);
    right = await_value(y, right);
    for (int top = last; share_start() < pivots && min(top + TILE, front.order) > first; top -= TILE) {
        const Real *const now[2] = {at[0], at[1]};
        Stored l[SHARE][2];
        load_share(l, forest, front, top, left);
        at[0] = solution_of(forest, front, v, top - TILE + lane, first);
        at[1] = solution_of(forest, front, v, top - CORRIE_WARP + lane, first);
        prefetch_tile<Stored>(forest, front, top - TILE, left);
        Real z[2];
        await_pair(now, z);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            sums[q] += l[q][0] * z[0] + l[q][1] * z[1];
    }
    right -= sum_each(sums);
    if (lane % 4 == 0)
        memory.w[own] = right;
    __syncthreads();
    if (threadIdx.x >= CORRIE_WARP)
        return;
    Real w[2] = {};
    apply_inverse<true>(w, memory, pivots);
    __syncwarp();
    substitute_blocks<true>(w, memory, pivots);
    const int column = front.first + left + lane;
#pragma unroll
    for (int h = 0; h < 2; h++)
        if (lane + h * CORRIE_WARP < pivots)
            publish(v.z + column + h * CORRIE_WARP, w[h]);
#pragma unroll
    for (int h = 0; h < 2; h++)
        if (lane + h * CORRIE_WARP < pivots)
            v.x[corrie_callers_column(&forest, column + h * CORRIE_WARP)] = w[h];
}

#endif
