/* The GPU's steps of an inversion: the passes in and out, and Gauss-Jordan's updates. */
#include "dense/inverse_cuda.cuh"

enum {
    BAND = CORRIE_INVERSE_BAND,
    BAND_STEP = CORRIE_BLOCK / BAND,
    BAND_TURNS = BAND / BAND_STEP,
    SHORTEST_TALL_ORDER = 1024,
    GATHER_DEPTH = 8,
    TILES_ABREAST = 16 /* columns of tiles that are updated together, so that T's rows are shared in the L2 cache */
};

static corrie_status plan(corrie_context *context, corrie_inversion *inversion, bool triangular) {
    const int granule = inversion->n > SHORTEST_TALL_ORDER ? tall_tile<double>::ROWS : TILE;
    inversion->order = (int32_t)corrie_round_up(inversion->n, granule);
    if (!triangular)
        return corrie_plan_panels(context, inversion);
    corrie_plan_substitution(inversion);
    return CORRIE_OK;
}

/* ---- In and out ---- */

/* A thread's element of a tile at one of its turns. A warp lies along the view's shorter stride. */
static __device__ __forceinline__ int2 tile_element(const corrie_array &view, int turn) {
    const int along = threadIdx.x % BAND, across = threadIdx.x / BAND + turn * BAND_STEP;
    return llabs(view.row_stride) < llabs(view.col_stride) ? make_int2(along, across) : make_int2(across, along);
}

/* No load has a condition, so all are in flight together: an element that is not wanted reads the first. */
template <typename Real>
static __device__ __forceinline__ void read_tile(Real (*tile)[BAND + 1], const corrie_transfer &t, int top, int left) {
    __shared__ int64_t offsets[2][BAND];
    if (threadIdx.x < 2 * BAND) {
        const bool is_row = threadIdx.x < BAND;
        const int index = min((is_row ? top : left) + (int)threadIdx.x % BAND, (int)t.from.rows - 1);
        const int32_t *places = is_row ? t.from_rows : t.from_cols;
        offsets[!is_row][threadIdx.x % BAND] =
            (places ? places[index] : index) * (is_row ? t.from.row_stride : t.from.col_stride);
    }
    __syncthreads();
    Real values[BAND_TURNS];
#pragma unroll
    for (int turn = 0; turn < BAND_TURNS; turn++) {
        const int2 at = tile_element(t.from, turn);
        const bool wanted = corrie_transfer_reads(&t, top + at.x, left + at.y);
        values[turn] = ((const Real *)t.from.data)[wanted ? offsets[0][at.x] + offsets[1][at.y] : 0];
    }
#pragma unroll
    for (int turn = 0; turn < BAND_TURNS; turn++) {
        const int2 at = tile_element(t.from, turn);
        tile[at.x][at.y] =
            corrie_transfer_reads(&t, top + at.x, left + at.y) ? values[turn] : top + at.x == left + at.y;
    }
    __syncthreads();
}

template <typename Real>
static __device__ __forceinline__ double sum_column(const Real (*tile)[BAND + 1]) {
    double sum = 0;
#pragma unroll
    for (int turn = 0; turn < BAND_TURNS; turn++)
        sum += fabs((double)tile[4 * (threadIdx.x % 4) + turn % 4 + turn / 4 * 16][threadIdx.x / 4]);
    sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, 1);
    return sum + __shfl_xor_sync(CORRIE_ALL_LANES, sum, 2);
}

template <typename Real>
static __global__ void __launch_bounds__(CORRIE_BLOCK, 3)
    transfer_tiles(corrie_inversion inversion, corrie_transfer t) {
    __shared__ Real tile[BAND][BAND + 1];
    const int top = blockIdx.y * BAND, left = blockIdx.x * BAND;
    const bool is_zero = t.lower && left > top;
    if (t.is_result)
        t.from.data = (Real *)t.from.data + corrie_work_row(&inversion, left) - left;
    else
        t.to.data = (Real *)t.to.data + corrie_work_row(&inversion, top) - top;
    follow_previous_kernel();
    if (!is_zero)
        read_tile(tile, t, top, left);
    if (t.to.data && (!is_zero || t.is_result)) {
#pragma unroll
        for (int turn = 0; turn < BAND_TURNS; turn++) {
            const int2 at = tile_element(t.to, turn);
            if (top + at.x < t.to.rows && left + at.y < t.to.cols)
                ((Real *)t.to.data)[(top + at.x) * t.to.row_stride + (left + at.y) * t.to.col_stride] =
                    is_zero ? 0 : tile[at.x][at.y];
        }
    }
    const double sum = is_zero ? 0 : sum_column<Real>(tile);
    if (threadIdx.x % 4 == 0)
        corrie_band_sums(&inversion, t.is_result, blockIdx.y)[left + threadIdx.x / 4] = sum;
}

static void transfer(corrie_context *context, const corrie_inversion *inversion, const corrie_transfer *t) {
    const unsigned tiles = (unsigned)corrie_ceil_div(t->to.rows, BAND);
    launch_in_chain(context, inversion->precision == CORRIE_SINGLE ? transfer_tiles<float> : transfer_tiles<double>,
                    dim3(tiles, tiles), CORRIE_BLOCK, 0, false, *inversion, *t);
}

/* Magnitudes, and then NaN, have the order of their bits. */
static __global__ void find_largest_sums(corrie_inversion inversion) {
    const int col = (int)corrie_thread_index();
    follow_previous_kernel();
    long long bits =
        col < inversion.n ? __double_as_longlong(corrie_column_sum(&inversion, blockIdx.y, col)) & INT64_MAX : 0;
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        bits = max(bits, __shfl_xor_sync(CORRIE_ALL_LANES, bits, distance));
    if (threadIdx.x % CORRIE_WARP == 0)
        atomicMax((long long *)&inversion.record->norms[blockIdx.y], bits);
}

static void find_norms(corrie_context *context, const corrie_inversion *inversion) {
    launch_in_chain(context, find_largest_sums, dim3((unsigned)corrie_ceil_div(inversion->n, BAND), 2), BAND, 0, false,
                    *inversion);
}

/* ---- Updates ---- */

template <typename Real>
static __global__ void take_pivot_rows(corrie_inversion inversion, corrie_column_update columns) {
    const int index = blockIdx.y * CORRIE_WARP + threadIdx.x % CORRIE_WARP;
    const int k = blockIdx.x * GATHER_DEPTH + threadIdx.x / CORRIE_WARP;
    follow_previous_kernel();
    Real *to = (Real *)inversion.pivot_rows + k * inversion.stride + index;
    if (index >= corrie_updated_count(columns)) { /* the update reads whole tiles */
        *to = 0;
        return;
    }
    Real *from = (Real *)inversion.work + corrie_updated_column(columns, index) * inversion.stride +
                 inversion.pivots[columns.part + k];
    *to = *from;
    *from = 0;
}

template <typename Shape>
static __global__ void __launch_bounds__(TILE_THREADS, 4 - Shape::SLABS)
    update_tiles(corrie_inversion inversion, corrie_column_update columns) {
    using Real = typename Shape::Real;
    const int top = blockIdx.y * Shape::ROWS, left = (blockIdx.z * gridDim.x + blockIdx.x) * TILE;
    const int count = corrie_updated_count(columns);
    Real *rows = (Real *)inversion.work + top;
    const auto strip_at = [&](int strip) {
        const int column = corrie_updated_column(columns, min(left + 8 * strip, count - 8)) + 2 * lane_t();
        return rows + column * inversion.stride + pair_row<Shape>();
    };
    follow_previous_kernel();
    if (left >= count)
        return;
    typename Shape::sums c;
#pragma unroll
    for (int s = 0; s < STRIPS; s++) {
        load_column(c, s, 0, strip_at(s));
        load_column(c, s, 1, strip_at(s) + inversion.stride);
    }
    add_product<Shape, Real>(c, (Real *)corrie_dynamic_shared, rows + columns.part * inversion.stride,
                             (const Real *)inversion.pivot_rows + left, (int)inversion.stride,
                             columns.part_end - columns.part);
#pragma unroll
    for (int s = 0; s < STRIPS; s++)
        if (left + 8 * s < count) {
            store_column(c, s, 0, strip_at(s));
            store_column(c, s, 1, strip_at(s) + inversion.stride);
        }
}

template <typename Shape>
static void launch_update(corrie_context *context, const corrie_inversion *inversion, corrie_column_update columns) {
    const int64_t across = corrie_ceil_div(corrie_updated_count(columns), TILE);
    const int64_t groups = corrie_ceil_div(across, TILES_ABREAST);
    const dim3 grid((unsigned)corrie_ceil_div(across, groups), inversion->order / Shape::ROWS, (unsigned)groups);
    launch_in_chain(context, update_tiles<Shape>, grid, TILE_THREADS, Shape::SHARED_BYTES, false, *inversion, columns);
}

template <typename Real>
static void update_as(corrie_context *context, const corrie_inversion *inversion, corrie_column_update columns) {
    const int32_t count = corrie_updated_count(columns);
    const dim3 grid((columns.part_end - columns.part) / GATHER_DEPTH,
                    (unsigned)corrie_round_up(count, TILE) / CORRIE_WARP);
    launch_in_chain(context, take_pivot_rows<Real>, grid, GATHER_DEPTH * CORRIE_WARP, 0, false, *inversion, columns);
    if (suits_exact_tiles(inversion))
        launch_update<exact_tile<Real>>(context, inversion, columns);
    else if (suits_tall_tiles(context, inversion, (int64_t)inversion->order * count))
        launch_update<tall_tile<Real>>(context, inversion, columns);
    else
        launch_update<square_tile<Real>>(context, inversion, columns);
}

static void update(corrie_context *context, const corrie_inversion *inversion, corrie_column_update columns) {
    (inversion->precision == CORRIE_SINGLE ? update_as<float> : update_as<double>)(context, inversion, columns);
}

const corrie_inverse_steps corrie_inverse_cuda = {
    plan, transfer, find_norms, corrie_substitute_cuda, corrie_eliminate_panel_cuda, update};
