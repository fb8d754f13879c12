/* Solves with a small front, by one warp, from a copy of its panel in shared memory. */
#ifndef CORRIE_DENSE_SWEEP_SMALL_CUH
#define CORRIE_DENSE_SWEEP_SMALL_CUH

#include "dense/sweep.cuh"

/* The panel is followed by columns of zeros up to a whole batch, and then by the front's vector. */
template <typename Stored, typename Real>
struct small_front {
    Stored *l;
    Real *w;
    int width, order, stride;
};

template <typename Stored, typename Real>
static __device__ __forceinline__ small_front<Stored, Real> start_small(char *room, const corrie_forest &forest,
                                                                        const corrie_front &front) {
    constexpr int piece = 16 / sizeof(Stored);
    const Stored *panel = (const Stored *)forest.store + front.panel;
    const int length = front.width * front.stride, padded = corrie_small_panel_length(&front);
    Stored *l = (Stored *)room;
    for (int k = lane_index() * piece; k < padded; k += CORRIE_WARP * piece)
        start_copy(l + k, panel + k, k < length);
    end_copy_group();
    return {l, (Real *)(l + padded), front.width, front.order, front.stride};
}

/* Waits for the panel, and takes out its diagonal, of which each lane returns its reciprocal, or else `otherwise`. What
 * lies above the diagonal is zero already. */
template <typename Stored, typename Real>
static __device__ __forceinline__ Real take_diagonal(const small_front<Stored, Real> &f, Real otherwise) {
    await_copies<0>();
    __syncwarp();
    Real scale = otherwise;
    if (lane_index() < f.width) {
        scale = 1 / (Real)f.l[lane_index() * (f.stride + 1)];
        f.l[lane_index() * (f.stride + 1)] = 0;
    }
    __syncwarp();
    return scale;
}

/* Substitution with an entry of w in each lane. Its coefficients are `step` apart from `row` on, and are scaled
 * beforehand, so that the chain from one unknown to the next is an exchange and a multiply-add. */
template <bool Backward, typename Stored, typename Real>
static __device__ __forceinline__ Real substitute(Real w, Real scale, const Stored *row, int step, int count) {
    constexpr int batch = CORRIE_SMALL_BATCH, direction = Backward ? -1 : 1;
    const int batches = (count + batch - 1) / batch;
    int j = Backward ? batches * batch - 1 : 0;
    Stored next[batch];
#pragma unroll
    for (int q = 0; q < batch; q++)
        next[q] = row[(j + direction * q) * step];
    w *= scale;
#pragma unroll 1
    for (int left = batches; left > 0; left--, j += direction * batch) {
        const Stored *ahead = row + (left > 1 ? j + direction * batch : j) * step;
#pragma unroll
        for (int q = 0; q < batch; q++) {
            const Real solved = __shfl_sync(CORRIE_ALL_LANES, w, j + direction * q), coefficient = next[q] * scale;
            next[q] = ahead[direction * q * step];
            w -= coefficient * solved;
        }
    }
    return w;
}

template <typename Stored, typename Real>
static __device__ __forceinline__ void forward_small(char *room, const corrie_forest &forest, const corrie_front &front,
                                                     const vectors<Real> &v) {
    const small_front<Stored, Real> f = start_small<Stored, Real>(room, forest, front);
    const int lane = lane_index();
    start_right_side(f.w, forest, front, v, 0, max(f.order, CORRIE_WARP));
    const Real scale = take_diagonal(f, (Real)(lane < f.order));
    add_children(f.w, forest, front, v, 0, corrie_tile_count(f.order, TILE));
    const Real head = substitute<false>(f.w[lane], scale, f.l + min(lane, f.order - 1), f.stride, f.width);
    publish_forward(front, v, lane, head);
    f.w[lane] = head;
    __syncwarp();
    for (int i = CORRIE_WARP + lane; i < f.order; i += 2 * CORRIE_WARP) {
        const int other = min(i + CORRIE_WARP, f.order - 1);
        Real sums[2] = {f.w[i], f.w[other]};
#pragma unroll 2
        for (int j = 0; j < f.width; j += CORRIE_SMALL_BATCH)
#pragma unroll
            for (int q = j; q < j + CORRIE_SMALL_BATCH; q++) {
                sums[0] -= f.l[q * f.stride + i] * f.w[q];
                sums[1] -= f.l[q * f.stride + other] * f.w[q];
            }
        publish_forward(front, v, i, sums[0]);
        publish_forward(front, v, i + CORRIE_WARP, sums[1]);
    }
}

/* The product of a column of the panel with w, below the pivots, in that column's lane. The lanes form as many groups
 * as the width allows, which take the rows in turn. */
template <typename Stored, typename Real>
static __device__ __forceinline__ Real lower_product(const small_front<Stored, Real> &f) {
    const int shift = f.width <= 8 ? 3 : f.width <= 16 ? 4 : 5, groups = CORRIE_WARP >> shift;
    const Stored *column = f.l + min(lane_index() & ((1 << shift) - 1), f.width - 1) * f.stride;
    Real sums[4] = {};
    for (int i = f.width + (lane_index() >> shift); i < f.order; i += 8 * groups)
#pragma unroll
        for (int q = 0; q < 8; q++)
            if (i + q * groups < f.order)
                sums[q % 4] += column[i + q * groups] * f.w[i + q * groups];
    Real sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (int distance = 1 << shift; distance < CORRIE_WARP; distance *= 2)
        sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, distance);
    return sum;
}

/* Rows are taken from the last upwards, which is the order in which their solutions appear. */
template <typename Stored, typename Real>
static __device__ __forceinline__ void backward_small(char *room, const corrie_forest &forest,
                                                      const corrie_front &front, const vectors<Real> &v) {
    const small_front<Stored, Real> f = start_small<Stored, Real>(room, forest, front);
    const int lane = lane_index();
    const Real *y = lane < f.width ? v.y + front.first + lane : nullptr;
    const int destination = lane < f.width ? corrie_callers_column(&forest, front.first + lane) : 0;
    Real head = peek(y);
    int i = f.width + ((f.order - f.width - 1) & -TILE) + lane;
    const Real *at[2] = {solution_of(forest, front, v, i, f.width),
                         solution_of(forest, front, v, i + CORRIE_WARP, f.width)};
    const Real scale = take_diagonal(f, (Real)0);
    head = await_value(y, head);
    for (; i >= f.width; i -= TILE) {
        const Real *const now[2] = {at[0], at[1]};
        at[0] = solution_of(forest, front, v, i - TILE, f.width);
        at[1] = solution_of(forest, front, v, i - CORRIE_WARP, f.width);
        Real values[2];
        await_pair(now, values);
        for (int h = 0; h < 2; h++)
            if (now[h])
                f.w[i + h * CORRIE_WARP] = values[h];
    }
    __syncwarp();
    head = substitute<true>(head - lower_product(f), scale, f.l + min(lane, f.width - 1) * f.stride, 1, f.width);
    if (lane < f.width) {
        publish(v.z + front.first + lane, head);
        v.x[destination] = head;
    }
}

#endif
