/* Both triangular solves with a forest of fronts, in one persistent kernel. A warp takes a small front, and a block one
 * row or column of tiles of a large one. Each fetches its part of L first, and then polls the values that it needs. */
#include "dense/fronts_cuda.cuh"

enum {
    TILE = CORRIE_GPU_TILE,
    WARPS = CORRIE_BUNDLE,
    THREADS = WARPS * CORRIE_WARP,
    SHARE = TILE / WARPS, /* a warp's columns of a tile */
    PITCH = TILE + 1,
    BLOCKS_PER_MULTIPROCESSOR = 3
};

/* The vectors of one right-hand side. */
template <typename Real>
struct vectors {
    const Real *b;
    Real *x, *y, *z, *passed;
};

template <typename Stored, typename Real>
union sweep_memory {
    Real small[WARPS][CORRIE_SMALL_ORDER];
    struct {
        Stored diagonal[TILE * PITCH];
        Real sums[WARPS][TILE], start[TILE];
    } large;
};

static __device__ __forceinline__ bool is_pending(double value) {
    return __double_as_longlong(value) == -1;
}

static __device__ __forceinline__ bool is_pending(float value) {
    return __float_as_int(value) == -1;
}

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

template <typename Real>
static __device__ __forceinline__ void publish(Real *at, Real value) {
    *(volatile Real *)at = is_pending(value) ? (Real)NAN : value;
}

static __device__ __forceinline__ int lane_index() {
    return threadIdx.x % CORRIE_WARP;
}

/* Substitution by a warp, whose lanes hold entries lane, lane + 32, ... of w, and the reciprocals of their diagonal
 * entries in `scale`. Rows are scaled beforehand, so that one step's chain is an exchange and a multiply-add. Forwards,
 * the first `pivots` of `rows` entries are solved for and the rest are updated. */
template <bool Backward, int Held, typename Stored, typename Real>
static __device__ __forceinline__ void substitute(Real (&w)[Held], const Real (&scale)[Held], const Stored *l,
                                                  int stride, int rows, int pivots) {
    constexpr int batch = 8 / Held;
#pragma unroll
    for (int h = 0; h < Held; h++)
        w[h] *= scale[h];
#pragma unroll
    for (int turn = 0; turn < Held; turn++) {
        const int source = Backward ? Held - 1 - turn : turn;
        const int batches = (corrie_tile_part(source * CORRIE_WARP, pivots, CORRIE_WARP) + batch - 1) / batch;
#pragma unroll 2
        for (int n = 0; n < batches; n++) {
            const int first = source * CORRIE_WARP + (Backward ? (batches - n) * batch - 1 : n * batch);
            Real factors[batch][Held];
#pragma unroll
            for (int q = 0; q < batch; q++)
#pragma unroll
                for (int h = Backward ? 0 : source; h < (Backward ? source + 1 : Held); h++) {
                    const int j = Backward ? first - q : first + q, i = lane_index() + h * CORRIE_WARP;
                    const bool coupled = j < pivots && (Backward ? i < j : i > j && i < rows);
                    factors[q][h] = coupled ? l[Backward ? i * stride + j : j * stride + i] * scale[h] : 0;
                }
#pragma unroll
            for (int q = 0; q < batch; q++) {
                const Real solved =
                    __shfl_sync(CORRIE_ALL_LANES, w[source], (Backward ? first - q : first + q) % CORRIE_WARP);
#pragma unroll
                for (int h = Backward ? 0 : source; h < (Backward ? source + 1 : Held); h++)
                    w[h] -= factors[q][h] * solved;
            }
        }
    }
}

template <int Held, typename Stored, typename Real>
static __device__ __forceinline__ void invert_diagonal(Real (&scale)[Held], const Stored *l, int stride, int pivots) {
#pragma unroll
    for (int h = 0; h < Held; h++) {
        const int i = lane_index() + h * CORRIE_WARP;
        scale[h] = i < pivots ? 1 / (Real)l[i * (stride + 1)] : 1;
    }
}

/* A warp sets w to the right-hand side of the front's rows of tiles `first` to `end`: b, plus what the children pass.
 */
template <typename Real>
static __device__ __forceinline__ void gather_right_side(Real *w, const corrie_forest &forest,
                                                         const corrie_front &front, const vectors<Real> &v, int first,
                                                         int end) {
    const int top = first * TILE, lane = lane_index();
    for (int i = top + lane; i < min(front.order, end * TILE); i += CORRIE_WARP)
        w[i - top] = i < front.width ? v.b[corrie_callers_column(&forest, front.first + i)] : 0;
    __syncwarp();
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

template <typename Stored>
static __device__ __forceinline__ const Stored *fetch_small_panel(const corrie_forest &forest,
                                                                  const corrie_front &front) {
    constexpr int sector = 32 / sizeof(Stored);
    const Stored *l = (const Stored *)forest.store + front.panel;
    for (int k = lane_index() * sector; k < front.width * front.stride; k += CORRIE_WARP * sector)
        prefetch(l + k);
    return l;
}

template <typename Stored, typename Real>
static __device__ __forceinline__ void forward_small(Real *w, const corrie_forest &forest, const corrie_front &front,
                                                     const vectors<Real> &v) {
    const Stored *l = fetch_small_panel<Stored>(forest, front);
    const int lane = lane_index();
    Real scale[1];
    invert_diagonal(scale, l, front.stride, front.width);
    gather_right_side(w, forest, front, v, 0, corrie_tile_count(front.order, TILE));
    Real head[1] = {lane < front.order ? w[lane] : 0};
    substitute<false>(head, scale, l, front.stride, front.order, front.width);
    publish_forward(front, v, lane, head[0]);
    w[lane] = head[0];
    __syncwarp();
    for (int i = CORRIE_WARP + lane; i < front.order; i += CORRIE_WARP) {
        Real sum = w[i];
#pragma unroll 8
        for (int j = 0; j < front.width; j++)
            sum -= l[j * front.stride + i] * w[j];
        publish_forward(front, v, i, sum);
    }
}

template <typename Stored, typename Real>
static __device__ __forceinline__ void backward_small(Real *w, const corrie_forest &forest, const corrie_front &front,
                                                      const vectors<Real> &v) {
    const Stored *l = fetch_small_panel<Stored>(forest, front);
    const int lane = lane_index(), width = front.width;
    const Real *y = lane < width ? v.y + front.first + lane : nullptr;
    const int destination = lane < width ? corrie_callers_column(&forest, front.first + lane) : 0;
    Real head[1] = {peek(y)}, scale[1];
    invert_diagonal(scale, l, front.stride, width);
    head[0] = await_value(y, head[0]);
    for (int i = width + lane; i < front.order; i += 2 * CORRIE_WARP) {
        const Real *const at[2] = {solution_of(forest, front, v, i, 0),
                                   solution_of(forest, front, v, i + CORRIE_WARP, 0)};
        Real values[2];
        await_pair(at, values);
        w[i] = values[0];
        if (at[1])
            w[i + CORRIE_WARP] = values[1];
    }
    __syncwarp();

    /* The lanes form as many groups of `span` as fit, which take the rows in turn. */
    const int span = width <= 8 ? 8 : width <= 16 ? 16 : CORRIE_WARP, j = lane % span;
    Real sum = 0;
    if (j < width) {
#pragma unroll 8
        for (int i = width + lane / span; i < front.order; i += CORRIE_WARP / span)
            sum += l[j * front.stride + i] * w[i];
    }
    for (int distance = span; distance < CORRIE_WARP; distance *= 2)
        sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, distance);
    head[0] -= sum;
    substitute<true>(head, scale, l, front.stride, width, width);
    if (lane < width) {
        publish(v.z + front.first + lane, head[0]);
        v.x[destination] = head[0];
    }
}

/* Loads a warp's columns (warp, warp + 8, ...) of the tile at (top, left), with zeros outside the panel. */
template <typename Stored>
static __device__ __forceinline__ void load_share(Stored (&l)[SHARE][2], const corrie_forest &forest,
                                                  const corrie_front &front, int top, int left) {
    const int i = top + lane_index(), j = left + threadIdx.x / CORRIE_WARP;
    const int64_t step = (int64_t)WARPS * corrie_packed_stride(front.stride, forest.packing, left);
    const Stored *at =
        (const Stored *)forest.store + front.panel + corrie_packed_column(front.stride, forest.packing, j) + i;
#pragma unroll
    for (int q = 0; q < SHARE; q++, at += step)
#pragma unroll
        for (int h = 0; h < 2; h++)
            l[q][h] =
                j + q * WARPS < front.width && i + h * CORRIE_WARP < front.order ? __ldcg(at + h * CORRIE_WARP) : 0;
}

/* Copies a diagonal tile to shared memory, and inverts its diagonal. It is a barrier. */
template <typename Stored, typename Real>
static __device__ __forceinline__ void stage_diagonal(Stored *diagonal, Real (&scale)[2], const corrie_forest &forest,
                                                      const corrie_front &front, int top) {
    Stored l[SHARE][2];
    load_share(l, forest, front, top, top);
#pragma unroll
    for (int q = 0; q < SHARE; q++)
#pragma unroll
        for (int h = 0; h < 2; h++)
            diagonal[(threadIdx.x / CORRIE_WARP + q * WARPS) * PITCH + lane_index() + h * CORRIE_WARP] = l[q][h];
    __syncthreads();
    if (threadIdx.x < CORRIE_WARP)
        invert_diagonal(scale, diagonal, PITCH, corrie_tile_part(top, front.width, TILE));
}

template <typename Stored, typename Real>
static __device__ __forceinline__ void forward_large(sweep_memory<Stored, Real> &memory, const corrie_forest &forest,
                                                     const corrie_front &front, const vectors<Real> &v, int tile) {
    const int lane = lane_index(), warp = threadIdx.x / CORRIE_WARP, top = tile * TILE;
    const int rows = corrie_tile_part(top, front.order, TILE), pivots = corrie_tile_part(top, front.width, TILE);
    Real scale[2] = {1, 1}, sums[2] = {};
    if (pivots > 0)
        stage_diagonal(memory.large.diagonal, scale, forest, front, top);
    if (warp == WARPS - 1)
        gather_right_side(memory.large.start, forest, front, v, tile, tile + 1);
    for (int left = 0; left < min(top, front.width); left += TILE) {
        Stored l[SHARE][2];
        load_share(l, forest, front, top, left);
        const int j = left + warp + lane * WARPS;
        const Real *y = lane < SHARE && j < front.width ? v.y + front.first + j : nullptr;
        const Real own = await_value(y, peek(y));
#pragma unroll
        for (int q = 0; q < SHARE; q++) {
            const Real solved = __shfl_sync(CORRIE_ALL_LANES, own, q);
            sums[0] += l[q][0] * solved;
            sums[1] += l[q][1] * solved;
        }
    }
    memory.large.sums[warp][lane] = sums[0];
    memory.large.sums[warp][lane + CORRIE_WARP] = sums[1];
    __syncthreads();
    if (warp > 0)
        return;
    Real w[2];
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const int i = lane + h * CORRIE_WARP;
        w[h] = i < rows ? memory.large.start[i] : 0;
#pragma unroll
        for (int other = 0; other < WARPS; other++)
            w[h] -= memory.large.sums[other][i];
    }
    substitute<false>(w, scale, memory.large.diagonal, PITCH, rows, pivots);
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
static __device__ __forceinline__ void backward_large(sweep_memory<Stored, Real> &memory, const corrie_forest &forest,
                                                      const corrie_front &front, const vectors<Real> &v, int tile) {
    const int lane = lane_index(), warp = threadIdx.x / CORRIE_WARP, left = tile * TILE;
    const int pivots = corrie_tile_part(left, front.width, TILE), first = left + pivots;
    Real scale[2] = {1, 1}, sums[SHARE] = {};
    stage_diagonal(memory.large.diagonal, scale, forest, front, left);
    if ((int)threadIdx.x < pivots) {
        const Real *y = v.y + front.first + left + threadIdx.x;
        memory.large.start[threadIdx.x] = await_value(y, peek(y));
    }
    for (int top = (front.order - 1) / TILE * TILE; min(top + TILE, front.order) > first; top -= TILE) {
        const Real *const at[2] = {solution_of(forest, front, v, top + lane, first),
                                   solution_of(forest, front, v, top + lane + CORRIE_WARP, first)};
        Stored l[SHARE][2];
        load_share(l, forest, front, top, left);
        Real z[2];
        await_pair(at, z);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            sums[q] += (at[0] ? l[q][0] * z[0] : 0) + (at[1] ? l[q][1] * z[1] : 0);
    }
    const Real sum = sum_each(sums);
    if (lane % 4 == 0)
        memory.large.sums[0][warp + lane / 4 * WARPS] = sum;
    __syncthreads();
    if (warp > 0)
        return;
    Real w[2];
#pragma unroll
    for (int h = 0; h < 2; h++) {
        const int j = lane + h * CORRIE_WARP;
        w[h] = j < pivots ? memory.large.start[j] - memory.large.sums[0][j] : 0;
    }
    substitute<true>(w, scale, memory.large.diagonal, PITCH, pivots, pivots);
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

/* Neighbouring tickets do the same task for different right-hand sides, so that they share L in the cache. */
template <typename Stored, typename Real>
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    run_sweeps(corrie_forest forest, int count, const Real *b, Real *x, char *work) {
    __shared__ sweep_memory<Stored, Real> memory;
    __shared__ corrie_front fronts[WARPS];
    const int warp = threadIdx.x / CORRIE_WARP;
    for (int32_t ticket; (ticket = take_ticket((int32_t *)work) + 1) < forest.sweep_count * count;) {
        const int64_t side = ticket % count, n = forest.columns;
        Real *y = (Real *)(work + CORRIE_SOLVE_WORK_HEAD) + side * corrie_solve_work_length(&forest);
        const vectors<Real> v = {b + side * n, x + side * n, y, y + n, y + 2 * n};
        const corrie_sweep *sweep = forest.sweeps + ticket / count;
        const bool forward = ticket / count < forest.forward_sweeps;
        const int tile = sweep->tile, index = sweep->fronts[tile < 0 ? warp : 0];
        if (index < 0)
            continue;
        if (lane_index() == 0)
            fronts[warp] = forest.fronts[index];
        __syncwarp();
        if (tile < 0 && forward)
            forward_small<Stored>(memory.small[warp], forest, fronts[warp], v);
        else if (tile < 0)
            backward_small<Stored>(memory.small[warp], forest, fronts[warp], v);
        else if (forward)
            forward_large(memory, forest, fronts[warp], v, tile);
        else
            backward_large(memory, forest, fronts[warp], v, tile);
    }
}

template <typename Stored, typename Real>
static void launch_sweeps(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                          void *work) {
    const int blocks = (int)corrie_min((int64_t)forest->sweep_count * count,
                                       (int64_t)context->gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    corrie_launch(context, run_sweeps<Stored, Real>, blocks, THREADS, 0, *forest, count, (const Real *)b, (Real *)x,
                  (char *)work);
}

void corrie_forest_solve_cuda(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                              void *work) {
    corrie_fill_bytes(context, work, 0xff, (size_t)corrie_solve_work_bytes(forest, count)); /* the ticket becomes -1 */
    if (forest->precision == CORRIE_DOUBLE)
        launch_sweeps<double, double>(context, forest, count, b, x, work);
    else if (forest->vector_precision == CORRIE_DOUBLE)
        launch_sweeps<float, double>(context, forest, count, b, x, work);
    else
        launch_sweeps<float, float>(context, forest, count, b, x, work);
}
