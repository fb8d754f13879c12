/* The factorisation of staircase.h on the GPU. A round is one kernel that reduces blocks in registers, and one that
 * applies them to the strips on their right, on the tensor cores. */
#include "dense/instructions.cuh"
#include "dense/staircase.cuh"

enum {
    PANEL = CORRIE_QR_PANEL,
    CHUNK = 8, /* the rows of one product */
    CHUNKS = PANEL / CHUNK,
    UPDATE_WARPS = 4 /* the most that share a strip */
};

template <typename Real, int WARPS>
struct block_memory {
    alignas(16) Real x[WARPS][PANEL];            /* the present column under its diagonal, as each warp holds it */
    alignas(16) Real products[PANEL][PANEL + 4]; /* V'V, right of its diagonal */
    Real dots[2][WARPS][PANEL], tops[2][PANEL];  /* odd and even columns take turns, which saves a barrier */
    Real taus[PANEL];
    double floors[PANEL];
    corrie_qr_span spans[WARPS][PANEL];
};

/* As corrie_qr_reflector_of(), without the long latencies of a root and a quotient. */
template <typename Real>
static __device__ __forceinline__ void find_reflector(Real alpha, Real square, Real &beta, Real &tau, Real &scale) {
    const bool is_needed = square > (Real)corrie_qr_negligible(sizeof(Real) == sizeof(float));
    const Real total = alpha * alpha + square, inverse = inverse_root(total), norm = total * inverse;
    const Real top = fabs(alpha) + norm;
    beta = is_needed ? -copysign(norm, alpha) : alpha;
    tau = is_needed ? 1 + fabs(alpha) * inverse : 0;
    scale = is_needed ? copysign(inverse_root(top * top), alpha) : 0;
}

/* Copies to the parent what the block's rows of R have in one column, from row `first` by `step`s, as far as `end`.
 * `top` is that column's entry in the block's first row. */
template <typename Real>
static __device__ __forceinline__ void pass_on(const corrie_qr_forest &forest, const corrie_qr_view &view,
                                               int32_t column, const Real *top, int64_t pitch, int first, int step,
                                               int end) {
    if (view.pivots + first >= end)
        return;
    const corrie_qr_front *parent = forest.fronts + view.front.parent;
    const int32_t above = corrie_qr_parent_column(&forest, &view.front, column);
    const int64_t parent_pitch = corrie_qr_pitch(parent, above / PANEL);
    Real *target = (Real *)forest.store + corrie_qr_place(&forest, parent, 0, above);
    for (int i = view.pivots + first; i < end; i += 4 * step) {
        int32_t rows[4];
        Real values[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const int row = i + k * step < end ? i + k * step : i;
            rows[k] = corrie_qr_parent_row(&forest, &view.front, view.corner + row);
            values[k] = top[row * pitch];
        }
#pragma unroll
        for (int k = 0; k < 4; k++)
            target[rows[k] * parent_pitch] = values[k];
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

/* A lane holds a column of the block, and the warps take its rows in turn. A row that reaches the diagonal is finished,
 * and the warp's others move up, so that registers are only ever named by constants.
 *
 * Each column takes one barrier: its products with all the columns give its length, the update of the later ones, and
 * V'V for the earlier ones. Columns of V are scaled only as they are stored. */
template <typename Real, int WARPS>
static __global__ void __launch_bounds__(WARPS *CORRIE_WARP, WARPS < 8 ? 12 / WARPS : 1)
    factor_blocks(corrie_qr_forest forest, int32_t first) {
    __shared__ block_memory<Real, WARPS> shared;
    const int lane = (int)threadIdx.x % CORRIE_WARP, warp = (int)threadIdx.x / CORRIE_WARP;
    const corrie_qr_view view = corrie_qr_view_of(&forest, first + (int32_t)blockIdx.x);
    Real *column = (Real *)forest.store + view.panel.offset + min(lane, view.columns - 1), *x = shared.x[warp];
    Real *corner = column + (int64_t)corrie_qr_row(&view, 0) * view.pitch;
    const corrie_qr_span *spans = shared.spans[warp];
    shared.spans[warp][lane] = corrie_qr_span_of(view, lane * WARPS + warp);
    if (warp == 0)
        shared.floors[lane] = lane < view.pivots ? forest.floors[view.front.first + view.corner + lane] : -1;
    __syncwarp();

    Real a[PANEL], own_scale = 0;
#pragma unroll
    for (int r = 0; r < PANEL; r++)
        a[r] = column[(int64_t)spans[r].row * view.pitch];
#pragma unroll
    for (int r = 0; r < PANEL; r++)
        a[r] = lane >= spans[r].start && lane < view.columns ? a[r] : 0;

    int next = warp; /* the row that a[0] is */
    for (int j = 0; j < view.reflections; j++) {
        const bool has_diagonal = j == next;
        if (has_diagonal) {
            shared.tops[j % 2][lane] = a[0];
            a[0] = 0;
        }
        if (lane == j) {
#pragma unroll
            for (int r = 0; r < PANEL; r++)
                x[r] = a[r];
        }
        __syncwarp();
        Real sums[4] = {};
#pragma unroll
        for (int r = 0; r < PANEL; r++)
            sums[r % 4] += x[r] * a[r];
        shared.dots[j % 2][warp][lane] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        __syncthreads();

        Real parts[2] = {shared.dots[j % 2][0][lane], WARPS > 1 ? shared.dots[j % 2][1 % WARPS][lane] : 0};
#pragma unroll
        for (int w = 2; w < WARPS; w++)
            parts[w % 2] += shared.dots[j % 2][w][lane];
        const Real top = shared.tops[j % 2][lane];
        Real dot = parts[0] + parts[1], alpha = shared.tops[j % 2][j], square = __shfl_sync(CORRIE_ALL_LANES, dot, j);
        const bool is_dead = alpha * alpha + square <= shared.floors[j];
        if (is_dead) {
            const int spare = view.block.spare + j;
            const bool is_moved = spare > j && spare < view.block.rows;
            x[lane] = is_moved && lane * WARPS + next == spare;
            __syncwarp();
            if (lane == j) {
#pragma unroll
                for (int r = 0; r < PANEL; r++)
                    a[r] = x[r];
            }
            if (threadIdx.x == 0)
                atomicAdd((unsigned long long *)forest.dead, 1);
            alpha = dot = 0;
            square = is_moved;
        }

        Real beta, tau, scale;
        find_reflector(alpha, square, beta, tau, scale);
        const Real product = top + scale * dot, weight = lane > j ? tau * scale : 0, factor = weight * product;
        if (!has_diagonal) {
#pragma unroll
            for (int r = 0; r < PANEL; r++)
                a[r] -= factor * x[r];
        } else {
#pragma unroll
            for (int r = 1; r < PANEL; r++)
                a[r - 1] = a[r] - factor * x[r];
            a[PANEL - 1] = 0;
            next += WARPS;
            const Real pivot = is_dead ? (Real)INFINITY : beta; /* which makes its unknown exactly 0 */
            if (lane < view.columns && (lane >= j || !view.block.merges))
                corner[j * view.pitch] = lane < j ? own_scale * top : lane == j ? pivot : top - tau * product;
            shared.products[lane][j] = own_scale * product;
            if (lane == 0)
                shared.taus[j] = tau;
        }
        own_scale = lane == j ? scale : own_scale;
        __syncwarp();
    }

    __syncthreads();
    const int finished = next / WARPS;
    if (lane < view.columns) {
#pragma unroll
        for (int r = 0; r < PANEL; r++) {
            const corrie_qr_span span = spans[(r + finished) % PANEL];
            if (r + finished < PANEL && lane >= span.start)
                column[(int64_t)span.row * view.pitch] = own_scale * a[r];
        }
    }
    if (lane < view.columns && (warp > 0 || WARPS == 1))
        pass_on(forest, view, view.corner + lane, corner, view.pitch, max(warp - 1, 0), max(WARPS - 1, 1),
                min(view.passed_end, lane + 1));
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

/* Entries (i, j) and (i, j + 1) of V, given what the store holds there. */
template <typename Real>
static __device__ __forceinline__ entry_pair<Real> reflection_pair(corrie_qr_span span, int i, int j,
                                                                   entry_pair<Real> stored) {
    return {corrie_qr_reflection_entry(span, i, j, stored.first),
            corrie_qr_reflection_entry(span, i, j + 1, stored.second)};
}

/* The column of V for index n of product q. Products 2k and 2k + 1 share each pair that is loaded. */
static __device__ __forceinline__ int column_of(int q, int n) {
    return q / 2 * 16 + 2 * n + q % 2;
}

/* C -= V T' V'C for one strip, as its transpose, so that each product's result is the next one's left operand. The
 * strip's columns 2g and 2g + 1 are the products' rows g and g + 8. The warps take runs of 32 rows in turn,
 * and load a whole run before they use any of it. */
template <typename Real>
static __global__ void __launch_bounds__(UPDATE_WARPS *CORRIE_WARP, 3)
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
    __shared__ corrie_qr_span spans[CORRIE_QR_BLOCK_ROWS];
    for (int first = warp * PANEL; first < rows; first += warps * PANEL)
        spans[first + lane] = corrie_qr_span_of(view, first + lane);
    __syncwarp();
    const auto in_strip = [&](int i) { return (pair *)(own + spans[i].row * pitch); };
    const auto in_panel = [&](int i, int j) { return *(const pair *)(panel + (int64_t)spans[i].row * PANEL + j); };
    if (warp == 0)
        prefetch(packed + min(lane * 17, corrie_qr_packed(0, view.reflections) - 1));

    Real w[4][4] = {};
    for (int first = warp * PANEL; first < rows; first += warps * PANEL) {
        pair c[2 * CHUNKS], v[2 * CHUNKS][2];
#pragma unroll
        for (int k = 0; k < 2 * CHUNKS; k++) {
            c[k] = *in_strip(first + 4 * k + t);
            v[k][0] = in_panel(first + 4 * k + t, column_of(0, g));
            v[k][1] = in_panel(first + 4 * k + t, column_of(2, g));
        }
#pragma unroll
        for (int k = 0; k < 2 * CHUNKS; k += 2) {
            const int i = first + 4 * k + t;
            const Real left[4] = {c[k].first, c[k].second, c[k + 1].first, c[k + 1].second};
#pragma unroll
            for (int q = 0; q < 4; q += 2) {
                const pair upper = reflection_pair(spans[i], i, column_of(q, g), v[k][q / 2]);
                const pair lower = reflection_pair(spans[i + 4], i + 4, column_of(q, g), v[k + 1][q / 2]);
                multiply_add(w[q], left, {upper.first, lower.first});
                multiply_add(w[q + 1], left, {upper.second, lower.second});
            }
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

    const int across = g / 2 + g % 2 * 4; /* the row of a chunk that is the products' column g */
    for (int first = warp * PANEL; first < rows; first += warps * PANEL) {
        pair c[2 * CHUNKS], v[CHUNKS][4];
#pragma unroll
        for (int k = 0; k < 2 * CHUNKS; k++)
            c[k] = *in_strip(first + 4 * k + t);
#pragma unroll
        for (int e = 0; e < 4 * CHUNKS; e++)
            v[e / 4][e % 4] = in_panel(first + e / 4 * CHUNK + across, column_of(e & 2, 2 * t + e % 2));
#pragma unroll
        for (int k = 0; k < CHUNKS; k++) {
            const int i = first + k * CHUNK + t, other = first + k * CHUNK + across;
            Real sums[4] = {c[2 * k].first, c[2 * k + 1].first, c[2 * k].second, c[2 * k + 1].second};
#pragma unroll
            for (int q = 0; q < 4; q += 2) {
                const pair p = reflection_pair(spans[other], other, column_of(q, 2 * t), v[k][q]);
                const pair s = reflection_pair(spans[other], other, column_of(q, 2 * t + 1), v[k][q + 1]);
                multiply_add(sums, {u[q][0], u[q][2], u[q][1], u[q][3]}, {p.first, s.first});
                multiply_add(sums, {u[q + 1][0], u[q + 1][2], u[q + 1][1], u[q + 1][3]}, {p.second, s.second});
            }
            if (2 * g < count && i < rows)
                *in_strip(i) = {sums[0], sums[2]};
            if (2 * g < count && i + 4 < rows)
                *in_strip(i + 4) = {sums[1], sums[3]};
        }
    }

    if (view.pivots >= view.passed_end)
        return;
    __syncthreads();
    const int j = lane % CORRIE_QR_STRIP;
    if (j < count)
        pass_on(forest, view, column + j, strip + view.corner * pitch + j, pitch, (int)threadIdx.x / CORRIE_QR_STRIP,
                2 * warps, view.passed_end);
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
