/* What the tasks of a solve on the GPU share: passing values between them, and gathering a front's right-hand side. */
#ifndef CORRIE_DENSE_SWEEP_CUH
#define CORRIE_DENSE_SWEEP_CUH

#include "dense/fronts_cuda.cuh"
#include "dense/pending.cuh"

enum {
    TILE = CORRIE_GPU_TILE
};

/* The vectors of one right-hand side. */
template <typename Real>
struct vectors {
    const Real *b;
    Real *x, *y, *z, *passed;
};

template <typename Real>
static __device__ __forceinline__ Real peek(const Real *at) {
    return at ? *(const volatile Real *)at : 0;
}

/* The value at `at`, of which `seen` is an earlier peek; 0 for NULL. */
template <typename Real>
static __device__ __forceinline__ Real await_value(const Real *at, Real seen) {
    while (is_pending(seen)) {
        __nanosleep(POLL_NANOSECONDS);
        seen = *(const volatile Real *)at;
    }
    return seen;
}

template <typename Real>
static __device__ __forceinline__ void await_pair(const Real *const (&at)[2], Real (&values)[2]) {
    for (;;) {
        values[0] = peek(at[0]);
        values[1] = peek(at[1]);
        if (!is_pending(values[0]) && !is_pending(values[1]))
            return;
        __nanosleep(POLL_NANOSECONDS);
    }
}

/* A warp sets w to b in the front's rows from `top` to `bottom`. */
template <typename Real>
static __device__ __forceinline__ void start_right_side(Real *w, const corrie_forest &forest, const corrie_front &front,
                                                        const vectors<Real> &v, int top, int bottom) {
    for (int i = top + lane_index(); i < bottom; i += CORRIE_WARP)
        w[i - top] = i < front.width ? v.b[corrie_callers_column(&forest, front.first + i)] : 0;
    __syncwarp();
}

/* It then adds what the children pass to the rows of tiles `first` to `end`. */
template <typename Real>
static __device__ __forceinline__ void add_children(Real *w, const corrie_forest &forest, const corrie_front &front,
                                                    const vectors<Real> &v, int first, int end) {
    const int top = first * TILE, lane = lane_index();
    for (int child = lane; child - lane < front.children; child += CORRIE_WARP) {
        int64_t own_start = 0;
        int own_count = 0;
        if (child < front.children) {
            const corrie_child found = forest.children[front.first_child + child];
            const int cut = corrie_child_cut(forest.cuts, &front, TILE, child, (int)found.below, first);
            own_count = corrie_child_cut(forest.cuts, &front, TILE, child, (int)found.below, end) - cut;
            own_start = found.rows + cut;
        }
        for (unsigned left = __ballot_sync(CORRIE_ALL_LANES, own_count > 0); left; left &= left - 1) {
            const int64_t start = __shfl_sync(CORRIE_ALL_LANES, own_start, __ffs((int)left) - 1);
            const int count = __shfl_sync(CORRIE_ALL_LANES, own_count, __ffs((int)left) - 1);
            for (int i = lane; i < count; i += 2 * CORRIE_WARP) {
                const bool both = i + CORRIE_WARP < count;
                const int32_t *relative = forest.relative + start + i;
                const int places[2] = {relative[0] - top, both ? relative[CORRIE_WARP] - top : 0};
                const Real *const at[2] = {v.passed + start + i, both ? v.passed + start + i + CORRIE_WARP : nullptr};
                Real values[2];
                await_pair(at, values);
                w[places[0]] += values[0];
                if (both)
                    w[places[1]] += values[1];
            }
            __syncwarp();
        }
    }
}

template <typename Real>
static __device__ __forceinline__ void publish_forward(const corrie_front &front, const vectors<Real> &v, int i,
                                                       Real value) {
    if (i < front.order)
        publish(i < front.width ? v.y + front.first + i : v.passed + front.rows + (i - front.width), value);
}

/* Where the solution of the front's row i appears, or NULL unless first <= i < order. */
template <typename Real>
static __device__ __forceinline__ const Real *solution_of(const corrie_forest &forest, const corrie_front &front,
                                                          const vectors<Real> &v, int i, int first) {
    if (i < first || i >= front.order)
        return nullptr;
    return v.z + corrie_front_row(&forest, &front, i);
}

#endif
