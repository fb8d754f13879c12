/* Z L' = I on the GPU: one persistent kernel, in which a block computes a tile of Z,
 *
 *     Z[r, c] = (I[r, c] - sum over k < c of Z[r, k] L[c, k]') inverse(L[c, c])'.
 *
 * A tile depends only on those to its left. The signals are a ticket, and then for each row of tiles the number that it
 * has finished. */
#include "dense/fronts_cuda.cuh"
#include "dense/inverse_cuda.cuh"

enum {
    STRIDE = CORRIE_INVERSE_SHIFT, /* in strips, so that a product reads runs of memory, and few pages */
    COLUMNS_ABREAST = 4 /* of tall tiles: they are handed out together, so that Z's rows are shared in the L2 cache */
};

/* A diagonal tile of L, and the inverses of its 8 x 8 diagonal blocks. */
template <typename Real>
constexpr size_t DIAGONAL_BYTES = sizeof(Real) * TILE *(PITCH<Real> + 8);

/* Shared memory must be free. It ends with a barrier. */
template <typename Real>
static __device__ __forceinline__ void fetch_diagonal(Real *diagonal, const Real *from) {
    start_block_copy<TILE>(diagonal, from + copy_column<Real>() * STRIDE + copy_row<Real>(), STRIDE, TILE);
    end_copy_group();
    await_copies<0>();
    __syncthreads();
    invert_diagonal_blocks(diagonal, TILE, diagonal + TILE * PITCH<Real>);
    __syncthreads();
}

/* With `has_room`, L's diagonal tile has shared memory of its own, and is made ready before the wait for other tiles.
 */
template <typename Shape>
static __device__ __forceinline__ void solve_tile(const corrie_inversion &inversion, int row, int column,
                                                  bool has_room) {
    using Real = typename Shape::Real;
    const int top = row * Shape::ROWS, left = column * TILE;
    Real *shared = (Real *)corrie_dynamic_shared, *diagonal = shared + (has_room ? STAGES * Shape::STAGE : 0);
    Real *z = (Real *)inversion.work + corrie_work_row(&inversion, top);
    const Real *l = (const Real *)inversion.work + corrie_work_row(&inversion, CORRIE_INVERSE_SHIFT + left);
    int32_t *finished = (int32_t *)inversion.signals + 1 + row;
    if (has_room)
        fetch_diagonal(diagonal, l + left * STRIDE);

    typename Shape::sums c = {};
    for (int done = top; done < left;) {
        const int ready = top + TILE * await_counters(finished, finished, (done - top) / TILE + 1);
        add_product<Shape, Real>(c, shared, z + done * STRIDE, l + done * STRIDE, STRIDE, ready - done);
        done = ready;
    }
    if (!has_room) {
        __syncthreads();
        fetch_diagonal(diagonal, l + left * STRIDE);
    }

    const int from_diagonal = top + pair_row<Shape>() - left - 2 * lane_t();
#pragma unroll
    for (int slab = 0; slab < Shape::SLABS; slab++) {
#pragma unroll
        for (int s = 0; s < STRIPS; s++)
#pragma unroll
            for (int e = 0; e < 4; e++)
                c[slab][s][e] = (from_diagonal == 8 * s + e % 2 - 16 * slab - e / 2) - c[slab][s][e];
        eliminate_below<Shape::EXACT>(c[slab], diagonal, diagonal + TILE * PITCH<Real>, TILE);
    }
    Real *at = z + (left + 2 * lane_t()) * STRIDE + pair_row<Shape>();
#pragma unroll
    for (int s = 0; s < STRIPS; s++) {
        store_column(c, s, 0, at + 8 * s * STRIDE);
        store_column(c, s, 1, at + (8 * s + 1) * STRIDE);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        release_writes();
        atomicAdd(finished, 1);
    }
}

/* Tickets run through groups of `abreast` columns of tiles, and through a group by rows, the longest sums first. */
template <typename Shape>
static __global__ void __launch_bounds__(TILE_THREADS, 2)
    solve_tiles(corrie_inversion inversion, int abreast, bool has_room) {
    const int columns = inversion.order / TILE;
    const auto tickets_of = [&](int first) {
        return abreast * ((min(first + abreast, columns) * TILE + Shape::ROWS - 1) / Shape::ROWS);
    };
    follow_previous_kernel();
    for (int first = 0, passed = 0;;) {
        const int ticket = take_ticket((int32_t *)inversion.signals);
        for (; first < columns && ticket - passed >= tickets_of(first); first += abreast)
            passed += tickets_of(first);
        if (first >= columns)
            return;
        const int row = (ticket - passed) / abreast, column = first + (ticket - passed) % abreast;
        if (column < columns && column * TILE >= row * Shape::ROWS)
            solve_tile<Shape>(inversion, row, column, has_room);
    }
}

template <typename Shape>
static void launch_solve(corrie_context *context, const corrie_inversion *inversion, int abreast) {
    const size_t roomy = Shape::SHARED_BYTES + DIAGONAL_BYTES<typename Shape::Real>;
    const bool has_room = 2 * (int64_t)roomy < context->gpu.shared_memory_limit;
    const int64_t columns = inversion->order / TILE;
    const int64_t blocks = corrie_min(columns * (columns + 1) / 2, (int64_t)2 * context->gpu.multiprocessors);
    launch_in_chain(context, solve_tiles<Shape>, (unsigned)blocks, TILE_THREADS, has_room ? roomy : Shape::SHARED_BYTES,
                    false, *inversion, abreast, has_room);
}

/* A row of tiles is a chain, which tall tiles make twice as slow, so they need many rows to repay it. */
template <typename Real>
static void substitute_as(corrie_context *context, const corrie_inversion *inversion) {
    if (suits_exact_tiles(inversion))
        launch_solve<exact_tile<Real>>(context, inversion, 1);
    else if (suits_tall_tiles(context, inversion, (int64_t)inversion->order * inversion->order / 6))
        launch_solve<tall_tile<Real>>(context, inversion, COLUMNS_ABREAST);
    else
        launch_solve<square_tile<Real>>(context, inversion, 1);
}

void corrie_substitute_cuda(corrie_context *context, const corrie_inversion *inversion) {
    (inversion->precision == CORRIE_SINGLE ? substitute_as<float> : substitute_as<double>)(context, inversion);
}

void corrie_plan_substitution(corrie_inversion *inversion) {
    inversion->in_strips = true;
    inversion->signal_bytes = (1 + inversion->order / TILE) * (int64_t)sizeof(int32_t);
}
