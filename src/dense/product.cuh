/* c += A B' for a block of warps, with A and B streamed from global memory. It is tile.cuh's product for operands that
 * lie apart, and for tiles tall enough that the L2 cache can feed the tensor cores. */
#ifndef CORRIE_DENSE_PRODUCT_CUH
#define CORRIE_DENSE_PRODUCT_CUH

#include "dense/tile.cuh"

/* A warp holds `Slabs` slabs of 16 x 64, each as the strips of tile.cuh, except that a lane's two rows are neighbours:
 * 2g and 2g + 1. */
template <typename Scalar, int Slabs, bool Exact = false>
struct product_shape {
    using Real = Scalar;
    using sums = Real[Slabs][STRIPS][4];
    static constexpr int SLABS = Slabs, ROWS = TILE * Slabs;
    static constexpr bool EXACT = Exact;
    static constexpr int A_PITCH = ROWS + PITCH<Real> - TILE, STAGE = CHUNK * (A_PITCH + PITCH<Real>);
    static constexpr size_t SHARED_BYTES = sizeof(Real) * STAGES * STAGE;
};

template <typename Real>
struct alignas(2 * sizeof(Real)) row_pair {
    Real upper, lower;
};

/* The first row of a lane's pair in its first slab. */
template <typename Shape>
static __device__ __forceinline__ int pair_row() {
    return warp_row() * Shape::SLABS + 2 * lane_g();
}

/* Moves a lane's part of column 2t + `odd` of a strip. `at` is the place of its first pair there. */
template <typename Real, int Slabs>
static __device__ __forceinline__ void load_column(Real (&c)[Slabs][STRIPS][4], int strip, int odd, const Real *at) {
#pragma unroll
    for (int slab = 0; slab < Slabs; slab++) {
        const row_pair<Real> pair = *(const row_pair<Real> *)(at + 16 * slab);
        c[slab][strip][odd] = pair.upper;
        c[slab][strip][2 + odd] = pair.lower;
    }
}

template <typename Real, int Slabs>
static __device__ __forceinline__ void store_column(const Real (&c)[Slabs][STRIPS][4], int strip, int odd, Real *at) {
#pragma unroll
    for (int slab = 0; slab < Slabs; slab++)
        *(row_pair<Real> *)(at + 16 * slab) = {c[slab][strip][odd], c[slab][strip][2 + odd]};
}

/* A thread's place in an operand of `Rows` rows, whose chunks are copied in pieces of 16 bytes. */
template <typename Real, int Rows>
struct operand_cursor {
    static constexpr int PIECE = 16 / sizeof(Real), STEP = TILE_THREADS * PIECE / Rows, PIECES = CHUNK / STEP;
    static constexpr int SHARED_PITCH = Rows + PITCH<Real> - TILE;
    const Real *from;
    int place, columns_left;

    __device__ __forceinline__ operand_cursor(const Real *operand, int stride, int depth) {
        const int row = (int)(threadIdx.x * PIECE % Rows), column = (int)(threadIdx.x * PIECE / Rows);
        from = operand + column * stride + row;
        place = column * SHARED_PITCH + row;
        columns_left = depth - column;
    }

    /* Pieces are started in order. Those past the operand's end become zeros. */
    __device__ __forceinline__ void start_piece(Real *shared, int stride, int piece) {
        start_copy(shared + place + piece * STEP * SHARED_PITCH, from, piece * STEP < columns_left);
        from += STEP * stride;
        columns_left -= piece == PIECES - 1 ? CHUNK : 0;
    }
};

/* A chunk is multiplied in turns, each of one strip over eight columns. A warp issues its instructions in order, so the
 * tensor cores stay busy only if the other work is spread between the turns: operands are read AHEAD turns early, even
 * across the barrier, and each turn starts one piece of a later chunk. */
template <typename Shape>
struct product_pipeline {
    using Real = typename Shape::Real;
    using a_cursor = operand_cursor<Real, Shape::ROWS>;
    using b_cursor = operand_cursor<Real, TILE>;
    static constexpr int TURNS = 2 * STRIPS, AHEAD = 4 / Shape::SLABS, B_START = CHUNK * Shape::A_PITCH;
    static_assert(a_cursor::PIECES + b_cursor::PIECES <= TURNS - AHEAD, "the copies must start before the barrier");

    a_cursor a;
    b_cursor b;
    int stride;
    Real left[2][Shape::SLABS][4], right[TURNS][2];

    __device__ __forceinline__ void start_piece(Real *stage, int turn) {
        if (turn < a_cursor::PIECES)
            a.start_piece(stage, stride, turn);
        else if (turn < a_cursor::PIECES + b_cursor::PIECES)
            b.start_piece(stage + B_START, stride, turn - a_cursor::PIECES);
        if (turn == a_cursor::PIECES + b_cursor::PIECES - 1)
            end_copy_group();
    }

    __device__ __forceinline__ void read_operands(const Real *stage, int turn) {
        const int column = turn / STRIPS * 8 + lane_t();
        const Real *b_at = stage + B_START + column * PITCH<Real> + turn % STRIPS * 8 + lane_g();
        right[turn][0] = b_at[0];
        right[turn][1] = b_at[4 * PITCH<Real>];
        if (turn % STRIPS != 0)
            return;
#pragma unroll
        for (int k = 0; k < 2 * Shape::SLABS; k++) {
            const Real *a_at = stage + (column + k % 2 * 4) * Shape::A_PITCH + pair_row<Shape>() + k / 2 * 16;
            const row_pair<Real> pair = *(const row_pair<Real> *)a_at;
            left[turn / STRIPS][k / 2][k % 2 * 2] = pair.upper;
            left[turn / STRIPS][k / 2][k % 2 * 2 + 1] = pair.lower;
        }
    }

    __device__ __forceinline__ void add_chunk(typename Shape::sums &c, Real *spent, const Real *stage,
                                              const Real *next) {
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            if (turn + AHEAD == TURNS) {
                await_copies<STAGES - 2>();
                __syncthreads();
            }
            read_operands(turn + AHEAD < TURNS ? stage : next, (turn + AHEAD) % TURNS);
            start_piece(spent, turn);
#pragma unroll
            for (int slab = 0; slab < Shape::SLABS; slab++)
                multiply_add_as<Shape::EXACT>(c[slab][turn % STRIPS], left[turn / STRIPS][slab], right[turn]);
        }
    }
};

/* A and B have `depth` columns, `stride` apart. Shared memory must be free, and is in use until the next barrier. */
template <typename Shape, typename Real>
static __device__ __forceinline__ void add_product(typename Shape::sums &c, Real *shared, const Real *a, const Real *b,
                                                   int stride, int depth) {
    using pipeline = product_pipeline<Shape>;
    constexpr int last = (STAGES - 1) * Shape::STAGE;
    pipeline p = {{a, stride, depth}, {b, stride, depth}, stride};
#pragma unroll 1
    for (int stage = 0; stage < last; stage += Shape::STAGE)
#pragma unroll
        for (int turn = 0; turn < pipeline::TURNS; turn++)
            p.start_piece(shared + stage, turn);
    await_copies<STAGES - 2>();
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < pipeline::AHEAD; turn++)
        p.read_operands(shared, turn);
#pragma unroll 1
    for (int spent = last, stage = 0; depth > 0; depth -= CHUNK) {
        const int next = stage == last ? 0 : stage + Shape::STAGE;
        p.add_chunk(c, shared + spent, shared + stage, shared + next);
        spent = stage;
        stage = next;
    }
    await_copies<0>();
}

#endif
