/* c += A B' for a block of warps, with A and B streamed from global memory. It is tile.cuh's product for operands that
 * lie apart, and for tiles tall enough that the L2 cache can feed the tensor cores. */
#ifndef CORRIE_DENSE_PRODUCT_CUH
#define CORRIE_DENSE_PRODUCT_CUH

#include "dense/tile.cuh"

/* A warp holds `Slabs` slabs of 16 x 64, each as the strips of tile.cuh, except that a lane's two rows are neighbours:
 * 2g and 2g + 1. Warps lie `Down` by `Across`. */
template <typename Scalar, int Slabs, int Down = TILE_WARPS, int Across = 1>
struct product_shape {
    using Real = Scalar;
    using sums = Real[Slabs][STRIPS][4];
    static constexpr int SLABS = Slabs, DOWN = Down, ROWS = 16 * Slabs * Down, COLUMNS = TILE * Across;
    static constexpr int THREADS = CORRIE_WARP * Down * Across;
    static constexpr int A_PITCH = ROWS + PITCH<Real> - TILE, B_PITCH = COLUMNS + PITCH<Real> - TILE;
    static constexpr int STAGE = CHUNK * (A_PITCH + B_PITCH);
    static constexpr size_t SHARED_BYTES = sizeof(Real) * STAGES * STAGE;
};

template <typename Real>
struct alignas(2 * sizeof(Real)) row_pair {
    Real upper, lower;
};

/* The first row of a lane's pair in its first slab, and the first column of its warp. */
template <typename Shape>
static __device__ __forceinline__ int pair_row() {
    return (int)threadIdx.x / CORRIE_WARP % Shape::DOWN * 16 * Shape::SLABS + 2 * lane_g();
}

template <typename Shape>
static __device__ __forceinline__ int warp_column() {
    return (int)threadIdx.x / (CORRIE_WARP * Shape::DOWN) * TILE;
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

/* How a block's threads copy a chunk of an operand of `Rows` rows, in pieces of 16 bytes. */
template <typename Real, int Rows, int Threads>
struct chunk_copy {
    static constexpr int PIECE = 16 / sizeof(Real), STEP = Threads * PIECE / Rows,
                         SHARED_PITCH = Rows + PITCH<Real> - TILE;
    const Real *from;
    int place, column;

    __device__ __forceinline__ chunk_copy(const Real *operand, int stride) {
        const int row = (int)threadIdx.x * PIECE % Rows;
        column = (int)threadIdx.x * PIECE / Rows;
        from = operand + column * stride + row;
        place = column * SHARED_PITCH + row;
    }

    __device__ __forceinline__ void start_next(Real *shared, int stride, int columns_left) {
#pragma unroll
        for (int j = 0; j < CHUNK; j += STEP)
            start_copy(shared + place + j * SHARED_PITCH, from + j * stride, j < columns_left - column);
        from += CHUNK * stride;
    }
};

template <typename Shape, typename Real>
static __device__ __forceinline__ void add_eight(typename Shape::sums &c, const Real *a, const Real *b) {
    Real left[Shape::SLABS][4];
#pragma unroll
    for (int slab = 0; slab < Shape::SLABS; slab++)
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const row_pair<Real> pair = *(const row_pair<Real> *)(a + 16 * slab + 4 * half * Shape::A_PITCH);
            left[slab][2 * half] = pair.upper;
            left[slab][2 * half + 1] = pair.lower;
        }
#pragma unroll
    for (int s = 0; s < STRIPS; s++) {
        const Real right[2] = {b[8 * s], b[8 * s + 4 * Shape::B_PITCH]};
#pragma unroll
        for (int slab = 0; slab < Shape::SLABS; slab++)
            multiply_add(c[slab][s], left[slab], right);
    }
}

/* A and B have `depth` columns, `stride` apart. Shared memory must be free, and is in use until the next barrier. */
template <typename Shape, typename Real>
static __device__ __forceinline__ void add_product(typename Shape::sums &c, Real *shared, const Real *a, const Real *b,
                                                   int stride, int depth) {
    constexpr int b_start = CHUNK * Shape::A_PITCH;
    chunk_copy<Real, Shape::ROWS, Shape::THREADS> a_copy(a, stride);
    chunk_copy<Real, Shape::COLUMNS, Shape::THREADS> b_copy(b, stride);
    const auto start_stage = [&](int stage, int columns_left) {
        if (columns_left > 0) {
            a_copy.start_next(shared + stage * Shape::STAGE, stride, columns_left);
            b_copy.start_next(shared + stage * Shape::STAGE + b_start, stride, columns_left);
        }
        end_copy_group();
    };
#pragma unroll 1
    for (int stage = 0; stage < STAGES - 1; stage++)
        start_stage(stage, depth - stage * CHUNK);
    const Real *a_lane = shared + lane_t() * Shape::A_PITCH + pair_row<Shape>();
    const Real *b_lane = shared + b_start + lane_t() * Shape::B_PITCH + warp_column<Shape>() + lane_g();
#pragma unroll 1
    for (int stage = 0; depth > 0; depth -= CHUNK, stage = stage + 1 == STAGES ? 0 : stage + 1) {
        const Real *a_stage = a_lane + stage * Shape::STAGE, *b_stage = b_lane + stage * Shape::STAGE;
        await_copies<STAGES - 2>();
        __syncthreads();
        add_eight<Shape>(c, a_stage, b_stage);
        start_stage(stage == 0 ? STAGES - 1 : stage - 1, depth - (STAGES - 1) * CHUNK);
        add_eight<Shape>(c, a_stage + 8 * Shape::A_PITCH, b_stage + 8 * Shape::B_PITCH);
    }
}

#endif
