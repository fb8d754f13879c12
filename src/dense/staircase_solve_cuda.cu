/* The solves of staircase.h on the GPU: Q by rounds, and R by levels with a front to each block of threads. */
#include "dense/staircase.cuh"

enum {
    PANEL = CORRIE_QR_PANEL,
    MOST_THREADS = 1024
};

/* Lane j's sum over the warp's terms[j], in 31 exchanges. */
template <int HALF = PANEL / 2>
static __device__ __forceinline__ double sum_across(double (&terms)[PANEL]) {
    const bool is_upper = threadIdx.x & HALF;
#pragma unroll
    for (int k = 0; k < HALF; k++) {
        const double lower = terms[k], upper = terms[k + HALF];
        terms[k] = (is_upper ? upper : lower) + __shfl_xor_sync(CORRIE_ALL_LANES, is_upper ? lower : upper, HALF);
    }
    if constexpr (HALF > 1)
        return sum_across<HALF / 2>(terms);
    else
        return terms[0];
}

/* y -= V T V'y, or with T'. A warp holds 32 rows of V, with a column to a lane, and thread i has element i of y. */
template <typename Real>
static __global__ void __launch_bounds__(CORRIE_QR_BLOCK_ROWS)
    reflect_blocks(corrie_qr_forest forest, int32_t first, bool transposed, double *y) {
    __shared__ double elements[CORRIE_QR_BLOCK_ROWS], parts[CORRIE_QR_BLOCK_ROWS], sums[PANEL];
    __shared__ Real packed[PANEL * (PANEL + 1) / 2];
    const corrie_qr_view view = corrie_qr_view_of(&forest, first + (int32_t)blockIdx.x);
    const int i = (int)threadIdx.x, lane = i % CORRIE_WARP, top = i - lane, rows = view.block.rows;
    __shared__ corrie_qr_span spans[CORRIE_QR_BLOCK_ROWS];
    spans[i] = corrie_qr_span_of(view, i);
    __syncwarp();
    const Real *column = (const Real *)forest.store + view.panel.offset + min(lane, view.columns - 1);
    double v[PANEL];
#pragma unroll
    for (int r = 0; r < PANEL; r++)
        v[r] = column[(int64_t)spans[top + r].row * view.pitch];
#pragma unroll 6
    for (int k = i; k < corrie_qr_packed(0, view.reflections); k += (int)blockDim.x)
        packed[k] = ((const Real *)forest.triangles)[view.block.triangle + k];
    double *own = y + view.front.vector + spans[i].row, *above = own;
    if (i >= view.pivots && i < view.passed_end)
        above =
            y + forest.fronts[view.front.parent].vector + corrie_qr_parent_row(&forest, &view.front, view.corner + i);
    const double element = elements[i] = i < rows ? *(transposed ? own : above) : 0;
    __syncwarp();

    double part = 0;
#pragma unroll
    for (int r = 0; r < PANEL; r++) {
        v[r] = corrie_qr_reflection_entry(spans[top + r], top + r, lane, v[r]);
        part += v[r] * elements[top + r];
    }
    parts[i] = part;
    __syncthreads();
    if (i < PANEL) {
        for (int k = i + PANEL; k < rows + lane; k += PANEL)
            part += parts[k];
        sums[i] = part;
    }
    __syncthreads();
    if (top >= rows)
        return;

    double weight = 0;
    const int end = lane >= view.reflections ? 0 : transposed ? lane + 1 : view.reflections;
#pragma unroll 8
    for (int k = transposed ? 0 : lane; k < end; k++)
        weight += sums[k] * packed[transposed ? corrie_qr_packed(k, lane) : corrie_qr_packed(lane, k)];
#pragma unroll
    for (int r = 0; r < PANEL; r++)
        v[r] *= weight;
    const double reflected = element - sum_across(v);
    if (i < rows)
        *(transposed ? above : own) = reflected;
}

void corrie_qr_reflect_cuda(corrie_context *context, const corrie_qr_forest *forest, bool transposed, double *y) {
    const auto kernel = forest->single ? reflect_blocks<float> : reflect_blocks<double>;
    for (int32_t k = 0; k < forest->round_count; k++) {
        const corrie_qr_round *round = forest->rounds + (transposed ? k : forest->round_count - 1 - k);
        corrie_qr_for_classes(context, round, 2, [&](int32_t begin, int32_t end, int size) {
            corrie_launch(context, kernel, (unsigned)(end - begin), CORRIE_WARP << size, 0, *forest, begin, transposed,
                          y);
        });
    }
}

/* Copies the pivots' rows of a panel's diagonal block. */
template <typename Real>
static __device__ void load_diagonal(const corrie_qr_forest &forest, const corrie_qr_front &front, int32_t panel,
                                     double (*tile)[PANEL + 1]) {
    const int lane = (int)threadIdx.x % CORRIE_WARP, pitch = corrie_qr_pitch(&front, panel);
    const Real *corner = (const Real *)forest.store + corrie_qr_place(&forest, &front, panel * PANEL, panel * PANEL);
#pragma unroll 4
    for (int e = (int)threadIdx.x; e < corrie_qr_share(front.width, panel) * PANEL; e += (int)blockDim.x)
        tile[e / PANEL][lane] = corner[e / PANEL * pitch + min(lane, pitch - 1)];
}

/* own -= the first `count` rows of a panel, times `known`. Four lanes share a row. */
template <typename Real>
static __device__ void subtract_panel(const Real *rows, int64_t pitch, int columns, int32_t count, const double *known,
                                      double *own) {
    const int part = (int)threadIdx.x % 4;
#pragma unroll 2
    for (int32_t top = (int32_t)threadIdx.x / CORRIE_WARP * 8; top < count; top += (int32_t)blockDim.x / 4) {
        const int32_t i = top + (int32_t)threadIdx.x % CORRIE_WARP / 4;
        const Real *row = rows + min(i, count - 1) * pitch;
        double sum = 0;
#pragma unroll
        for (int j = 0; j < PANEL; j += 4)
            sum += row[min(j + part, columns - 1)] * known[j + part];
        sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, 1);
        sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, 2);
        if (part == 0 && i < count)
            own[i] -= sum;
    }
}

/* Panels are taken from the last, and each is subtracted from the rows above it. x holds the pending sums. */
template <typename Real>
static __global__ void __launch_bounds__(MOST_THREADS, 1)
    substitute_back(corrie_qr_forest forest, int32_t first, const double *y, double *x) {
    __shared__ double tile[PANEL][PANEL + 1], known[PANEL];
    const corrie_qr_front front = forest.fronts[forest.by_level[first + blockIdx.x]];
    const int lane = (int)threadIdx.x, threads = (int)blockDim.x;
    double *own = x + front.first;
    for (int32_t i = lane; i < front.width; i += threads)
        own[i] = y[front.vector + i];
    for (int32_t panel = (front.order - 1) / PANEL; panel >= 0; panel--) {
        const int32_t corner = panel * PANEL, above = min(corner, front.width);
        const int columns = corrie_qr_share(front.order, panel), pivots = corrie_qr_share(front.width, panel);
        const int64_t pitch = corrie_qr_pitch(&front, panel);
        const Real *rows = (const Real *)forest.store + corrie_qr_place(&forest, &front, 0, corner);
        load_diagonal<Real>(forest, front, panel, tile);
        __syncthreads();
        if (lane < CORRIE_WARP) {
            const double inverse = lane < pivots ? 1 / tile[lane][lane] : 1;
            double value = lane < columns ? x[corrie_qr_column(&forest, &front, corner + lane)] : 0;
#pragma unroll 4
            for (int j = pivots > 0 ? columns - 1 : 0; j > 0; j--) {
                const double entry = lane < min(j, pivots) ? tile[lane][j] : 0;
                value -= entry * __shfl_sync(CORRIE_ALL_LANES, value * inverse, j);
            }
            known[lane] = value * inverse;
            if (lane < pivots)
                own[corner + lane] = value * inverse;
        }
        __syncthreads();
        subtract_panel(rows, pitch, columns, above, known, own);
    }
}

/* The children's terms are added in their order. Then a thread subtracts each panel of pivots from a later column. */
template <typename Real>
static __global__ void __launch_bounds__(MOST_THREADS, 1)
    substitute_forward(corrie_qr_forest forest, int32_t first, double *x, double *passed, double *y) {
    __shared__ double tile[PANEL][PANEL + 1], known[PANEL];
    const int32_t s = forest.by_level[first + blockIdx.x], lane = (int32_t)threadIdx.x, threads = (int32_t)blockDim.x;
    const corrie_qr_front front = forest.fronts[s];
    for (int32_t j = lane; j < front.order - front.width; j += threads)
        passed[front.below + j] = 0;
    for (int32_t k = forest.child_offsets[s]; k < forest.child_offsets[s + 1]; k++) {
        const corrie_qr_front *child = forest.fronts + forest.children[k];
        __syncthreads();
        for (int64_t at = child->below + lane; at < child->below + child->order - child->width; at += threads)
            *corrie_qr_pending(&front, forest.relative[at], x, passed) += passed[at];
    }
    for (int32_t panel = 0, corner = 0; corner < front.width; panel++, corner += PANEL) {
        const int pivots = corrie_qr_share(front.width, panel);
        load_diagonal<Real>(forest, front, panel, tile);
        __syncthreads();
        if (lane < CORRIE_WARP) {
            const double inverse = lane < pivots ? 1 / tile[lane][lane] : 0;
            double own = lane < pivots ? x[front.first + corner + lane] : 0;
            for (int i = 0; i < pivots - 1; i++) {
                const double earlier = __shfl_sync(CORRIE_ALL_LANES, own * inverse, i);
                own -= lane > i && lane < pivots ? tile[i][lane] * earlier : 0;
            }
            if (lane < pivots)
                x[front.first + corner + lane] = y[front.vector + corner + lane] = known[lane] = own * inverse;
        }
        __syncthreads();
        for (int32_t j = corner + pivots + lane; j < front.order; j += threads) {
            const Real *column = (const Real *)forest.store + corrie_qr_place(&forest, &front, corner, j);
            const int pitch = corrie_qr_pitch(&front, j / PANEL);
            double sum = 0;
#pragma unroll 8
            for (int i = 0; i < pivots; i++)
                sum += column[i * pitch] * known[i];
            *corrie_qr_pending(&front, j, x, passed) -= sum;
        }
    }
}

/* Many fronts fill the device with few threads each. */
static unsigned threads_for(const corrie_context *context, const corrie_qr_level *level) {
    const int64_t share = 4L * MOST_THREADS * context->gpu.multiprocessors / (level->end - level->begin);
    const int64_t wanted = corrie_min(corrie_max(share, 4 * CORRIE_WARP), 8L * level->greatest_order);
    return (unsigned)corrie_min(corrie_round_up(wanted, CORRIE_WARP), MOST_THREADS);
}

void corrie_qr_substitute_back_cuda(corrie_context *context, const corrie_qr_forest *forest, const double *y,
                                    double *x) {
    const auto kernel = forest->single ? substitute_back<float> : substitute_back<double>;
    for (int32_t k = forest->level_count - 1; k >= 0; k--) {
        const corrie_qr_level *level = forest->levels + k;
        corrie_launch(context, kernel, (unsigned)(level->end - level->begin), threads_for(context, level), 0, *forest,
                      level->begin, y, x);
    }
}

void corrie_qr_substitute_forward_cuda(corrie_context *context, const corrie_qr_forest *forest, double *x,
                                       double *passed, double *y) {
    const auto kernel = forest->single ? substitute_forward<float> : substitute_forward<double>;
    for (const corrie_qr_level *level = forest->levels; level < forest->levels + forest->level_count; level++)
        corrie_launch(context, kernel, (unsigned)(level->end - level->begin), threads_for(context, level), 0, *forest,
                      level->begin, x, passed, y);
}
