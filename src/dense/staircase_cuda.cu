/* The factorisation of staircase.h on the GPU. A round is one kernel that reduces blocks in registers, and one that
 * applies them to the strips on their right, on the tensor cores. */
#include "dense/instructions.cuh"
#include "dense/staircase.cuh"

enum {
    PANEL = CORRIE_QR_PANEL,
    CHUNK = 8,        /* rows of a thread, or of a product, that are taken together */
    UPDATE_WARPS = 4, /* the most that share a strip */
};

/* A lane holds a column of the block, and the warps take its rows in turn. */
template <typename Real, int WARPS>
struct block_memory {
    alignas(16) Real x[WARPS][PANEL];           /* the present column under its diagonal, as each warp holds it */
    alignas(16) Real products[PANEL][PANEL];    /* V'V, right of its diagonal */
    Real dots[2][WARPS][PANEL], tops[2][PANEL]; /* odd and even columns take turns, which saves a barrier */
    Real taus[PANEL];
};

/* Calls `work` for each of a thread's rows, apart from whole chunks under the block's last. */
template <int WARPS, typename Work>
static __device__ __forceinline__ void for_rows(int rows, Work work) {
#pragma unroll
    for (int first = 0; first < PANEL; first += CHUNK) {
        if (first * WARPS < rows) {
#pragma unroll
            for (int r = first; r < first + CHUNK; r++)
                work(r);
        }
    }
}

/* Row i of T follows from T[i][j] = -tau[j] * sum over k < j of T[i][k] V'V[k][j]. Lane i finds it. */
template <typename Real, int WARPS>
static __device__ __forceinline__ void find_triangle(const block_memory<Real, WARPS> &shared, int reflections,
                                                     Real *packed) {
    const int lane = (int)threadIdx.x;
    Real sums[PANEL];
#pragma unroll
    for (int j = 0; j < PANEL; j++)
        sums[j] = j == lane ? -1 : 0;
#pragma unroll
    for (int k = 0; k < PANEL; k++) {
        if (k >= reflections)
            break;
        const Real entry = -shared.taus[k] * sums[k];
        if (lane <= k)
            packed[corrie_qr_packed(lane, k)] = entry;
#pragma unroll
        for (int j = k + 1; j < PANEL; j++)
            sums[j] += entry * shared.products[k][j];
    }
}

/* Each column takes one barrier: its products with all the columns give its length, the update of the later ones, and
 * V'V for the earlier ones. Columns of V are scaled only at the end. */
template <typename Real, int WARPS>
static __global__ void __launch_bounds__(WARPS *CORRIE_WARP) factor_blocks(corrie_qr_forest forest, int32_t first) {
    constexpr int TOP_ROWS = PANEL / WARPS; /* those of a thread that can be on the diagonal */
    __shared__ block_memory<Real, WARPS> shared;
    const int lane = (int)threadIdx.x % CORRIE_WARP, warp = (int)threadIdx.x / CORRIE_WARP;
    const corrie_qr_view view = corrie_qr_view_of(&forest, first + (int32_t)blockIdx.x);
    const int rows = view.block.rows;
    Real *store = (Real *)forest.store, *x = shared.x[warp];
    const auto is_own = [&](int i) { return i < rows && lane < view.columns && lane >= corrie_qr_row_start(&view, i); };

    Real a[PANEL] = {};
    for_rows<WARPS>(rows, [&](int r) {
        a[r] = store[corrie_qr_row_place(&view, min(r * WARPS + warp, rows - 1)) + min(lane, view.columns - 1)];
    });
    const double own_floor = lane < view.pivots ? forest.floors[view.front.first + view.corner + lane] : -1;
    for_rows<WARPS>(rows, [&](int r) { a[r] = is_own(r * WARPS + warp) ? a[r] : 0; });
    Real own_scale = 0;
    bool is_dead = false;

    for (int j = 0; j < view.reflections; j++) {
        const int diagonal = warp == j % WARPS ? j / WARPS : -1;
        if (lane == j)
            for_rows<WARPS>(rows, [&](int r) { x[r] = r >= TOP_ROWS || r * WARPS + warp > j ? a[r] : 0; });
        __syncwarp();
        Real sums[4] = {}, top = 0;
        for_rows<WARPS>(rows, [&](int r) { sums[r % 4] += x[r] * a[r]; });
        shared.dots[j % 2][warp][lane] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        if (diagonal >= 0) {
#pragma unroll
            for (int r = 0; r < TOP_ROWS; r++)
                top = r == diagonal ? a[r] : top;
            shared.tops[j % 2][lane] = top;
        }
        __syncthreads();

        Real dot = shared.dots[j % 2][0][lane], alpha = shared.tops[j % 2][j];
#pragma unroll
        for (int w = 1; w < WARPS; w++)
            dot += shared.dots[j % 2][w][lane];
        top = shared.tops[j % 2][lane];
        Real square = __shfl_sync(CORRIE_ALL_LANES, dot, j);
        if (__any_sync(CORRIE_ALL_LANES, lane == j && (double)alpha * alpha + square <= own_floor)) {
            const int spare = view.block.spare + j;
            if (lane == j) {
                is_dead = true;
                for_rows<WARPS>(rows, [&](int r) {
                    const int i = r * WARPS + warp;
                    x[r] = i == spare && i > j;
                    a[r] = i > j ? x[r] : a[r];
                });
            }
            __syncwarp();
            alpha = dot = 0;
            square = spare > j && spare < rows;
        }

        const corrie_qr_reflector reflector = corrie_qr_reflector_of(alpha, square, sizeof(Real) == sizeof(float));
        const Real scale = (Real)reflector.scale, product = top + scale * dot;
        const Real lost = lane > j ? (Real)reflector.tau * product : 0, factor = scale * lost;
        for_rows<WARPS>(rows, [&](int r) { a[r] -= factor * x[r]; });
        if (diagonal >= 0) {
            top = lane == j ? (Real)reflector.beta : top - lost;
#pragma unroll
            for (int r = 0; r < TOP_ROWS; r++)
                a[r] = r == diagonal ? top : a[r];
            shared.products[lane][j] = own_scale * product;
            shared.taus[j] = (Real)reflector.tau;
        }
        own_scale = lane == j ? scale : own_scale;
        __syncwarp();
    }

    for_rows<WARPS>(rows, [&](int r) {
        const int i = r * WARPS + warp;
        const Real diagonal = is_dead ? (Real)INFINITY : a[r]; /* which makes its unknown exactly 0 */
        if (is_own(i))
            store[corrie_qr_row_place(&view, i) + lane] = i > lane ? own_scale * a[r] : i == lane ? diagonal : a[r];
    });
    if (is_dead && warp == 0)
        atomicAdd((unsigned long long *)forest.dead, 1);
    if (view.pivots < view.passed_end && lane >= view.pivots && lane < view.columns) {
        const corrie_qr_target<Real> target(forest, view.front, view.corner + lane);
#pragma unroll
        for (int r = 0; r < TOP_ROWS; r++) {
            const int i = r * WARPS + warp;
            if (i >= view.pivots && i < view.passed_end && i <= lane)
                target.at(corrie_qr_parent_row(&forest, &view.front, view.corner + i)) = a[r];
        }
    }
    __syncthreads();
    if (warp == 0)
        find_triangle(shared, view.reflections, (Real *)forest.triangles + view.block.triangle);
}

/* The block that a task belongs to, by a search that looks at 32 places at once. */
static __device__ int32_t block_of_task(const int32_t *first_task, int32_t begin, int32_t end, int32_t task) {
    while (end - begin > 1) {
        const int32_t step = (end - begin + CORRIE_WARP - 1) / CORRIE_WARP;
        const int64_t at = begin + (int64_t)(threadIdx.x % CORRIE_WARP) * step;
        const int before = __popc(__ballot_sync(CORRIE_ALL_LANES, at < end && first_task[at] <= task)) - 1;
        begin += before * step;
        end = min(end - begin, step) + begin;
    }
    return begin;
}

template <typename Real>
struct alignas(2 * sizeof(Real)) entry_pair {
    Real first, second;
};

/* Entries (i, j) and (i, j + 1) of V, from a row that is loaded whatever i is. */
template <typename Real>
static __device__ __forceinline__ entry_pair<Real> load_reflections(const corrie_qr_view &view, const Real *row, int i,
                                                                    int j) {
    const entry_pair<Real> stored = *(const entry_pair<Real> *)(row + j);
    return {corrie_qr_reflection_entry(view, i, j, stored.first),
            corrie_qr_reflection_entry(view, i, j + 1, stored.second)};
}

/* The column of V for index n of product q. Products 2k and 2k + 1 share each pair that is loaded. */
static __device__ __forceinline__ int column_of(int q, int n) {
    return q / 2 * 16 + 2 * n + q % 2;
}

/* C -= V T' V'C for one strip, as its transpose, so that each product's result is the next one's left operand. The
 * strip's columns 2g and 2g + 1 are the products' rows g and g + 8. The warps take chunks of rows in turn. */
template <typename Real>
static __global__ void __launch_bounds__(UPDATE_WARPS *CORRIE_WARP)
    update_strips(corrie_qr_forest forest, int32_t begin, int32_t end, int32_t first_task) {
    using pair = entry_pair<Real>;
    const int lane = (int)threadIdx.x % CORRIE_WARP, g = lane / 4, t = lane % 4;
    const int warp = (int)threadIdx.x / CORRIE_WARP, warps = (int)blockDim.x / CORRIE_WARP;
    const int32_t task = first_task + (int32_t)blockIdx.x, block = block_of_task(forest.first_task, begin, end, task);
    const corrie_qr_view view = corrie_qr_view_of(&forest, block);
    const int rows = view.block.rows;
    const int32_t column = view.corner + PANEL + (task - forest.first_task[block]) * CORRIE_QR_STRIP;
    const int count = min(CORRIE_QR_STRIP, view.front.order - column);
    const int64_t pitch = corrie_qr_pitch(&view.front, column / PANEL);
    Real *strip = (Real *)forest.store + corrie_qr_place(&forest, &view.front, 0, column);
    Real *own = strip + (2 * g < count ? 2 * g : 0);
    const Real *panel = (const Real *)forest.store + view.panel.offset;
    const Real *packed = (const Real *)forest.triangles + view.block.triangle;
    const auto row_of = [&](int i) { return (int64_t)corrie_qr_row(&view, min(i, rows - 1)); };
    if (warp == 0)
        prefetch(packed + min(lane * 17, corrie_qr_packed(0, view.reflections) - 1));

    Real w[4][4] = {};
#pragma unroll 2
    for (int i = warp * CHUNK + t; i - t < rows; i += warps * CHUNK) {
        const int64_t upper = row_of(i), lower = row_of(i + 4);
        const pair above = *(const pair *)(own + upper * pitch), under = *(const pair *)(own + lower * pitch);
        const Real c[4] = {above.first, above.second, under.first, under.second};
#pragma unroll
        for (int q = 0; q < 4; q += 2) {
            const pair p = load_reflections(view, panel + upper * PANEL, i, column_of(q, g));
            const pair s = load_reflections(view, panel + lower * PANEL, i + 4, column_of(q, g));
            multiply_add(w[q], c, {p.first, s.first});
            multiply_add(w[q + 1], c, {p.second, s.second});
        }
    }
    if (warps > 1) {
        Real(*parts)[16][CORRIE_WARP] = (Real(*)[16][CORRIE_WARP])corrie_dynamic_shared;
#pragma unroll
        for (int e = 0; e < 16; e++)
            parts[warp][e][lane] = w[e / 4][e % 4];
        __syncthreads();
#pragma unroll
        for (int e = 0; e < 16; e++) {
            w[e / 4][e % 4] = parts[0][e][lane];
#pragma unroll
            for (int other = 1; other < UPDATE_WARPS; other++)
                w[e / 4][e % 4] += parts[other][e][lane];
        }
    }

    Real u[4][4] = {};
#pragma unroll
    for (int out = 0; out < 4; out++) {
        const int j = column_of(out, g), stored = min(j, view.reflections - 1);
#pragma unroll
        for (int q = 0; q <= (out | 1); q++) {
            Real b[2];
#pragma unroll
            for (int half = 0; half < 2; half++) {
                const int k = column_of(q, 2 * t + half);
                const Real entry = packed[corrie_qr_packed(min(k, stored), stored)];
                b[half] = k <= j && j == stored ? -entry : 0;
            }
            multiply_add(u[out], {w[q][0], w[q][2], w[q][1], w[q][3]}, b);
        }
    }

#pragma unroll 2
    for (int first = warp * CHUNK; first < rows; first += warps * CHUNK) {
        const int i = first + t, across = first + g / 2 + g % 2 * 4;
        pair *upper = (pair *)(own + row_of(i) * pitch), *lower = (pair *)(own + row_of(i + 4) * pitch);
        const Real *reflections = panel + row_of(across) * PANEL;
        const pair above = *upper, under = *lower;
        Real c[4] = {above.first, under.first, above.second, under.second}, more[4] = {};
#pragma unroll
        for (int q = 0; q < 4; q += 2) {
            const pair p = load_reflections(view, reflections, across, column_of(q, 2 * t));
            const pair s = load_reflections(view, reflections, across, column_of(q, 2 * t + 1));
            multiply_add(c, {u[q][0], u[q][2], u[q][1], u[q][3]}, {p.first, s.first});
            multiply_add(more, {u[q + 1][0], u[q + 1][2], u[q + 1][1], u[q + 1][3]}, {p.second, s.second});
        }
        if (2 * g < count && i < rows)
            *upper = {c[0] + more[0], c[2] + more[2]};
        if (2 * g < count && i + 4 < rows)
            *lower = {c[1] + more[1], c[3] + more[3]};
    }

    if (view.pivots >= view.passed_end)
        return;
    __syncthreads();
    const int j = lane % CORRIE_QR_STRIP;
    if (j >= count)
        return;
    const corrie_qr_target<Real> target(forest, view.front, column + j);
#pragma unroll 4
    for (int i = view.pivots + (int)threadIdx.x / CORRIE_QR_STRIP; i < view.passed_end; i += 2 * warps)
        target.at(corrie_qr_parent_row(&forest, &view.front, view.corner + i)) = strip[(view.corner + i) * pitch + j];
}

template <typename Real>
static void factor_round(corrie_context *context, const corrie_qr_forest *forest, const corrie_qr_round *round) {
    void (*const kernels[CORRIE_QR_CLASSES])(corrie_qr_forest, int32_t) = {
        factor_blocks<Real, 1>, factor_blocks<Real, 2>, factor_blocks<Real, 4>, factor_blocks<Real, 8>};
    const int32_t *blocks = round->blocks, *tasks = round->tasks;
    corrie_qr_for_classes(context, round, 1, [&](int32_t begin, int32_t end, int size) {
        corrie_launch(context, kernels[size], (unsigned)(end - begin), CORRIE_WARP << size, 0, *forest, begin);
    });

    /* A block of up to 64 rows takes one warp to a strip, if there are enough strips to fill the device. */
    const int split = tasks[2] > 8 * context->gpu.multiprocessors ? 2 : 0, all = CORRIE_QR_CLASSES;
    corrie_launch(context, update_strips<Real>, (unsigned)tasks[split], CORRIE_WARP, 0, *forest, blocks[0],
                  blocks[split], 0);
    corrie_launch(context, update_strips<Real>, (unsigned)(tasks[all] - tasks[split]), UPDATE_WARPS * CORRIE_WARP,
                  UPDATE_WARPS * 16 * CORRIE_WARP * sizeof(Real), *forest, blocks[split], blocks[all], tasks[split]);
}

static void factor(corrie_context *context, const corrie_qr_forest *forest) {
    for (int32_t k = 0; k < forest->round_count; k++)
        (forest->single ? factor_round<float> : factor_round<double>)(context, forest, forest->rounds + k);
}

const corrie_staircase_steps corrie_staircase_cuda = {factor, corrie_qr_reflect_cuda, corrie_qr_substitute_back_cuda,
                                                      corrie_qr_substitute_forward_cuda};
