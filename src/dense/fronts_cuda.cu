/* The factorisation of a forest of fronts on the GPU: one persistent kernel, in which a block computes a tile. */
#include "dense/fronts_cuda.cuh"
#include "dense/tile.cuh"

enum {
    BLOCKS_PER_MULTIPROCESSOR = 3
};

/* Where a task's tile lies in its front. */
struct tile_place {
    int row, column; /* in tiles */
    int top, left;   /* in entries */
    int rows, columns, pivots;
};

static __device__ __forceinline__ tile_place place_of(const corrie_front &front, corrie_tile task) {
    const int top = task.row * TILE, left = task.column * TILE;
    return {task.row,
            task.column,
            top,
            left,
            corrie_tile_part(top, front.order, TILE),
            corrie_tile_part(left, front.order, TILE),
            corrie_tile_part(left, front.width, TILE)};
}

/* Starts copying the pivot columns of the tile whose first row is `top`. */
template <typename Real>
static __device__ __forceinline__ void start_panel_copy(Real *tile, const corrie_forest &forest,
                                                        const corrie_front &front, const tile_place &place, int top) {
    const int row = top + copy_row<Real>(), column = copy_column<Real>();
    const int64_t start = front.panel + corrie_packed_column(front.stride, forest.packing, place.left + column) + row;
    start_block_copy<TILE>(tile, (const Real *)forest.store + start,
                           corrie_packed_stride(front.stride, forest.packing, place.left),
                           row < front.order ? place.pivots - column : 0);
    end_copy_group();
}

/* The part of a child's update that falls in a tile. */
struct child_part {
    int64_t update, rows;
    int below, top, bottom, left, right;
};

/* Warps take the part's columns in turn. All loads are in flight before the first is used. */
template <typename Real>
static __device__ __forceinline__ void add_child(Real *tile, const corrie_forest &forest, const child_part &part) {
    constexpr int most = TILE / TILE_WARPS;
    const int lane = threadIdx.x % CORRIE_WARP, first = part.left + threadIdx.x / CORRIE_WARP;
    const int32_t *relative = forest.relative + part.rows;
    const int upper = part.top + lane, lower = upper + CORRIE_WARP, own = first + lane * TILE_WARPS;
    Real *upper_place = tile + (upper < part.bottom ? relative[upper] & (TILE - 1) : 0);
    Real *lower_place = tile + (lower < part.bottom ? relative[lower] & (TILE - 1) : 0);
    const int own_place = own < part.right ? (relative[own] & (TILE - 1)) * PITCH<Real> : 0;
    const int64_t origin = corrie_update_column(part.below, first);
    const Real *update = (const Real *)forest.store + part.update + origin + upper;
    const int own_start = (int)(corrie_update_column(part.below, own) - origin);

    /* How far past the warp's first column the part reaches, and how far each of the lane's rows does. */
    const int reach = part.right - 1 - first;
    const int upper_reach = upper < part.bottom ? min(upper - first, reach) : -1;
    const int lower_reach = lower < part.bottom ? min(lower - first, reach) : -1;
    Real values[most][2] = {};
#pragma unroll
    for (int q = 0; q < most; q++) {
        if (q % 4 == 0 && q * TILE_WARPS > reach)
            break;
        const Real *column = update + __shfl_sync(CORRIE_ALL_LANES, own_start, q);
        values[q][0] = q * TILE_WARPS <= upper_reach ? __ldcg(column) : 0;
        values[q][1] = q * TILE_WARPS <= lower_reach ? __ldcg(column + CORRIE_WARP) : 0;
    }
    __syncthreads(); /* the child before has been added */
#pragma unroll
    for (int q = 0; q < most; q += 4) {
        if (q * TILE_WARPS > reach)
            break;
        int places[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            places[k] = __shfl_sync(CORRIE_ALL_LANES, own_place, q + k);
            values[q + k][0] += (q + k) * TILE_WARPS <= upper_reach ? upper_place[places[k]] : 0;
            values[q + k][1] += (q + k) * TILE_WARPS <= lower_reach ? lower_place[places[k]] : 0;
        }
#pragma unroll
        for (int k = 0; k < 4; k++) {
            if ((q + k) * TILE_WARPS <= upper_reach)
                upper_place[places[k]] = values[q + k][0];
            if ((q + k) * TILE_WARPS <= lower_reach)
                lower_place[places[k]] = values[q + k][1];
        }
    }
}

static __device__ __forceinline__ child_part find_part(const corrie_forest &forest, const corrie_front &front,
                                                       const tile_place &place, int child) {
    if (child >= front.children)
        return {};
    const corrie_child found = forest.children[front.first_child + child];
    const int below = (int)found.below;
    return {found.update,
            found.rows,
            below,
            corrie_child_cut(forest.cuts, &front, TILE, child, below, place.row),
            corrie_child_cut(forest.cuts, &front, TILE, child, below, place.row + 1),
            corrie_child_cut(forest.cuts, &front, TILE, child, below, place.column),
            corrie_child_cut(forest.cuts, &front, TILE, child, below, place.column + 1)};
}

static __device__ __forceinline__ child_part part_of_lane(const child_part &part, int lane) {
    return {__shfl_sync(CORRIE_ALL_LANES, part.update, lane), __shfl_sync(CORRIE_ALL_LANES, part.rows, lane),
            __shfl_sync(CORRIE_ALL_LANES, part.below, lane),  __shfl_sync(CORRIE_ALL_LANES, part.top, lane),
            __shfl_sync(CORRIE_ALL_LANES, part.bottom, lane), __shfl_sync(CORRIE_ALL_LANES, part.left, lane),
            __shfl_sync(CORRIE_ALL_LANES, part.right, lane)};
}

/* Leaves in shared memory the tile's entries of the matrix, plus the shift, plus the children's updates in order. */
template <typename Real>
static __device__ __forceinline__ void assemble(Real *tile, const corrie_forest &forest, const corrie_front &front,
                                                const tile_place &place) {
    start_panel_copy(tile, forest, front, place, place.top);
    for (int first = 0; first < front.children; first += CORRIE_WARP) {
        const child_part part = find_part(forest, front, place, first + threadIdx.x % CORRIE_WARP);
        if (first == 0) {
            const int32_t *arrived = forest.counters + front.counter;
            await_counters(arrived, arrived, front.awaited);
            await_copies<0>();
        }
        for (unsigned touching = __ballot_sync(CORRIE_ALL_LANES, part.top < part.bottom && part.left < part.right);
             touching; touching &= touching - 1)
            add_child(tile, forest, part_of_lane(part, __ffs((int)touching) - 1));
    }
    await_copies<0>();
    __syncthreads();
    if (forest.shift != 0 && place.row == place.column) {
        if ((int)threadIdx.x < place.pivots)
            tile[threadIdx.x * (PITCH<Real> + 1)] += (Real)forest.shift;
        __syncthreads();
    }
}

/* Subtracts the products of the panel's columns to the left of the tile, as they become ready. */
template <typename Real>
static __device__ __forceinline__ void subtract_earlier_columns(Real (&c)[STRIPS][4], Real *shared,
                                                                const corrie_forest &forest, const corrie_front &front,
                                                                const tile_place &place) {
    for (int done = 0; done < min(front.width, place.left);) {
        const int32_t *finished = forest.counters + front.counter + 1;
        const int tiles = await_counters(finished + place.row, finished + place.column, done / TILE + 1);
        const int ready = min(min(front.width, place.left), TILE * tiles);
        const int wanted = place.row == place.column ? min(place.columns, warp_row() + 16) : place.columns;
        const panel_rows<Real> rows = {(const Real *)forest.store + front.panel,
                                       front.stride,
                                       forest.packing,
                                       place.top,
                                       place.rows,
                                       place.left,
                                       place.columns};
        subtract_product(c, shared, rows, done, ready, warp_row() < place.rows ? (wanted + 7) / 8 : 0);
        done = ready;
    }
}

/* Writes the tile's pivot columns to the panel, and the others to the update. */
template <typename Real>
static __device__ __forceinline__ void store_tile(const Real (&c)[STRIPS][4], const corrie_forest &forest,
                                                  const corrie_front &front, const tile_place &place) {
    /* Each lane finds the start of two columns, and the others ask it. */
    const int own = place.left + threadIdx.x % CORRIE_WARP * 2, order = front.order;
    const int64_t starts[2] = {corrie_front_column(&front, forest.packing, own),
                               corrie_front_column(&front, forest.packing, own + 1)};
    const int i = place.top + warp_row() + lane_g(), reach = i - place.left - 2 * lane_t(), columns = place.columns;
    const int upper_reach = i < order ? reach : -1, lower_reach = i + 8 < order ? reach + 8 : -1;
    Real *row = (Real *)forest.store + i;
#pragma unroll
    for (int s = 0; s < STRIPS; s++) {
        if (s % 2 == 0 && 8 * s >= columns)
            break;
#pragma unroll
        for (int e = 0; e < 2; e++) {
            Real *at = row + __shfl_sync(CORRIE_ALL_LANES, starts[e], 4 * s + lane_t());
            if (8 * s + e <= upper_reach)
                at[0] = c[s][e];
            if (8 * s + e <= lower_reach)
                at[8] = c[s][2 + e];
        }
    }
}

static __device__ __forceinline__ void announce(const corrie_forest &forest, const corrie_front &front,
                                                const tile_place &place) {
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    release_writes();
    if (place.pivots > 0 && front.order > TILE)
        atomicAdd(forest.counters + front.counter + 1 + place.row, 1);
    if (place.pivots < place.columns)
        atomicAdd(forest.counters + front.parent_counter, 1);
}

/* The last warp adds the logarithms of a factored tile's diagonal to the record. */
template <typename Real>
static __device__ __forceinline__ void record_logarithms(const Real *tile, int pivots, corrie_pivot_record *record) {
    const int lane = (int)threadIdx.x - (TILE_THREADS - CORRIE_WARP);
    if (lane < 0)
        return;
    double product = 1; /* of two square roots of normal numbers, so it is in range */
    for (int j = lane; j < pivots; j += CORRIE_WARP)
        product *= tile[j * (PITCH<Real> + 1)];
    int64_t coarse, fine;
    corrie_log_to_fixed(corrie_warp_sum(log(product)), &coarse, &fine);
    if (lane < 2)
        atomicAdd((unsigned long long *)(lane == 0 ? &record->log_coarse : &record->log_fine),
                  (unsigned long long)(lane == 0 ? coarse : fine));
}

template <typename Real>
static __device__ __forceinline__ void compute_tile(Real *tile, const corrie_forest &forest, const corrie_front &front,
                                                    const tile_place &place, const pivot_rule<Real> &rule) {
    const bool factors = place.row == place.column && place.pivots > 0;
    Real c[STRIPS][4];
    assemble(tile, forest, front, place);
    if (place.column > 0 || !factors) {
#pragma unroll
        for (int s = 0; s < STRIPS; s++)
            read_strip(c[s], tile, s);
        subtract_earlier_columns(c, tile, forest, front, place);
        if (factors) {
            __syncthreads();
#pragma unroll
            for (int s = 0; s < STRIPS; s++)
                write_strip(c[s], tile, s);
        }
    }
    if (factors) {
        factor_tile(tile, place.columns, place.pivots, rule, forest.record, front.first + place.left);
#pragma unroll
        for (int s = 0; s < STRIPS; s++)
            read_strip(c[s], tile, s);
        update_later_strips(c, tile, place.columns, place.pivots);
    } else if (place.pivots > 0) {
        const int32_t *finished = forest.counters + front.counter + 1 + place.column;
        Real *inverses = tile + TILE * PITCH<Real>;
        await_counters(finished, finished, place.column + 1);
        start_panel_copy(tile, forest, front, place, place.left);
        await_copies<0>();
        __syncthreads();
        invert_diagonal_blocks(tile, place.pivots, inverses);
        __syncthreads();
        if (warp_row() < place.rows)
            eliminate_below(c, tile, inverses, place.pivots);
    }
    if (warp_row() < place.rows)
        store_tile(c, forest, front, place);
    announce(forest, front, place);
    if (factors)
        record_logarithms(tile, place.pivots, forest.record);
}

template <typename Real>
static __global__ void __launch_bounds__(TILE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    factor_tiles(corrie_forest forest, pivot_rule<Real> rule, const corrie_tile *tasks, int32_t count,
                 int32_t *tickets) {
    __shared__ corrie_front front; /* registers are too scarce to hold these two */
    __shared__ tile_place place;
    for (int32_t ticket; (ticket = take_ticket(tickets)) < count;) {
        if (threadIdx.x == 0) {
            const corrie_tile task = tasks[ticket];
            front = forest.fronts[task.front];
            place = place_of(front, task);
        }
        __syncthreads();
        compute_tile((Real *)corrie_dynamic_shared, forest, front, place, rule);
    }
}

template <typename Real>
static void launch_factor(corrie_context *context, const corrie_forest *forest, int64_t first, int32_t count,
                          int32_t ticket) {
    const corrie_pivot_limits limits = corrie_forest_pivot_limits(forest);
    const pivot_rule<Real> rule = {(Real)limits.least, (Real)limits.greatest, (Real)limits.root,
                                   (Real)(1 / limits.root), forest->pivot_floor > 0};
    const int blocks = (int)corrie_min(count, (int64_t)context->gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    corrie_launch(context, factor_tiles<Real>, blocks, TILE_THREADS, TILE_SHARED_BYTES<Real>, *forest, rule,
                  forest->tiles + first, count, forest->counters + ticket);
}

static corrie_status factor(corrie_context *context, const corrie_forest *forest, int64_t first, int32_t count,
                            int32_t ticket) {
    if (forest->precision == CORRIE_SINGLE)
        launch_factor<float>(context, forest, first, count, ticket);
    else
        launch_factor<double>(context, forest, first, count, ticket);
    return CORRIE_OK;
}

static __global__ void report_failure(corrie_forest forest, int32_t *failed_column) {
    *failed_column = corrie_callers_failed_column(&forest);
}

static void report(corrie_context *context, const corrie_forest *forest, int32_t *failed_column) {
    corrie_launch(context, report_failure, 1, 1, 0, *forest, failed_column);
}

const corrie_forest_steps corrie_forest_cuda = {factor, report, corrie_forest_solve_cuda};
