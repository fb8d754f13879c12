/* Arithmetic on one 64 x 64 tile by a block of four warps. In registers, warp w holds rows 16w to 16w + 15, as eight
 * results of multiply_add() side by side. In shared memory a tile lies column after column. */
#ifndef CORRIE_DENSE_TILE_CUH
#define CORRIE_DENSE_TILE_CUH

#include "dense/fronts.h"
#include "dense/instructions.cuh"

enum {
    TILE = CORRIE_GPU_TILE,
    TILE_THREADS = 128,
    TILE_WARPS = TILE_THREADS / CORRIE_WARP,
    STRIPS = TILE / 8, /* of eight columns */
    CHUNK = 16,        /* columns of each operand in one stage of a product's pipeline */
    STAGES = 3
};

/* The distance between columns in shared memory, at which a warp's loads of operands miss each other's banks. */
template <typename Real>
constexpr int PITCH = TILE + 32 / sizeof(Real);

template <typename Real>
constexpr size_t TILE_SHARED_BYTES = sizeof(Real) * STAGES * 2 * CHUNK *PITCH<Real>;

/* A lane's first row in the tile, and its g and t of multiply_add(). */
static __device__ __forceinline__ int lane_g() {
    return threadIdx.x % CORRIE_WARP / 4;
}

static __device__ __forceinline__ int lane_t() {
    return threadIdx.x % 4;
}

static __device__ __forceinline__ int warp_row() {
    return threadIdx.x / CORRIE_WARP * 16;
}

/* A block is copied in pieces of 16 bytes. A thread has the piece at copy_row() in every COPY_STEP-th column. */
template <typename Real>
constexpr int COPY_STEP = TILE_THREADS * 16 / (TILE * sizeof(Real));

template <typename Real>
static __device__ __forceinline__ int copy_row() {
    return threadIdx.x * (16 / sizeof(Real)) % TILE;
}

template <typename Real>
static __device__ __forceinline__ int copy_column() {
    return threadIdx.x * (16 / sizeof(Real)) / TILE;
}

/* Starts copying this thread's pieces of `Columns` columns, the first of which is at `from`. Those that lie `present`
 * or more columns after it become zeros. */
template <int Columns, typename Real>
static __device__ __forceinline__ void start_block_copy(Real *shared, const Real *from, int stride, int present) {
    shared += copy_column<Real>() * PITCH<Real> + copy_row<Real>();
#pragma unroll
    for (int j = 0; j < Columns; j += COPY_STEP<Real>)
        start_copy(shared + j * PITCH<Real>, from + j * stride, j < present);
}

template <typename Real>
static __device__ __forceinline__ void read_strip(Real (&c)[4], const Real *tile, int strip) {
    const Real *at = tile + (8 * strip + 2 * lane_t()) * PITCH<Real> + warp_row() + lane_g();
#pragma unroll
    for (int e = 0; e < 4; e++)
        c[e] = at[e % 2 * PITCH<Real> + e / 2 * 8];
}

template <typename Real>
static __device__ __forceinline__ void write_strip(const Real (&c)[4], Real *tile, int strip) {
    Real *at = tile + (8 * strip + 2 * lane_t()) * PITCH<Real> + warp_row() + lane_g();
#pragma unroll
    for (int e = 0; e < 4; e++)
        at[e % 2 * PITCH<Real> + e / 2 * 8] = c[e];
}

/* c -= a b' over eight columns in shared memory, for the first `strips` strips. */
template <typename Real>
static __device__ __forceinline__ void subtract_eight(Real (&c)[STRIPS][4], const Real *a, const Real *b, int strips) {
    constexpr int half = 4 * PITCH<Real>;
    const int place = lane_t() * PITCH<Real> + lane_g();
    a += place + warp_row();
    b += place;
    const Real left[4] = {-a[0], -a[8], -a[half], -a[half + 8]};
#pragma unroll
    for (int s = 0; s < STRIPS; s++)
        if (s < strips) {
            const Real right[2] = {b[8 * s], b[8 * s + half]};
            multiply_add(c[s], left, right);
        }
}

/* Two rows of tiles of a panel, over a range of its columns. */
template <typename Real>
struct panel_rows {
    const Real *panel;
    int stride, packing;
    int a_first, a_rows, b_first, b_rows;
};

/* A thread's place in two rows of tiles as their columns are fetched. */
template <typename Real>
struct chunk_cursor {
    const Real *a;
    int b_offset, stride, packing, column;
    int a_end, b_end; /* of the columns that it copies, less copy_column(); 0 if its row is outside the tile */
};

template <typename Real>
static __device__ __forceinline__ chunk_cursor<Real> cursor_at(const panel_rows<Real> &rows, int begin, int end) {
    const int row = copy_row<Real>(), column = copy_column<Real>();
    return {rows.panel + corrie_packed_column(rows.stride, rows.packing, begin + column) + rows.a_first + row,
            rows.b_first - rows.a_first,
            corrie_packed_stride(rows.stride, rows.packing, begin),
            rows.packing,
            begin,
            row < rows.a_rows ? end - column : 0,
            row < rows.b_rows ? end - column : 0};
}

template <typename Real>
static __device__ __forceinline__ void start_chunk(Real *stage, chunk_cursor<Real> &at, int end) {
    if (at.column < end) {
        start_block_copy<CHUNK>(stage, at.a, at.stride, at.a_end - at.column);
        if (at.b_offset != 0)
            start_block_copy<CHUNK>(stage + CHUNK * PITCH<Real>, at.a + at.b_offset, at.stride, at.b_end - at.column);
    }
    end_copy_group();
    at.column += CHUNK;
    const int dropped = at.column & (at.packing - 1) ? 0 : TILE; /* rows, at the start of a packed run */
    at.a += CHUNK * at.stride - dropped * (1 + copy_column<Real>());
    at.stride -= dropped;
}

/* c -= A B', where A and B are columns `begin` to `end` of two rows of tiles. Shared memory must be free, and is in use
 * until the next barrier. */
template <typename Real>
static __device__ __forceinline__ void subtract_product(Real (&c)[STRIPS][4], Real *shared,
                                                        const panel_rows<Real> &rows, int begin, int end, int strips) {
    constexpr int stage_size = 2 * CHUNK * PITCH<Real>, eight = 8 * PITCH<Real>;
    chunk_cursor<Real> at = cursor_at(rows, begin, end);
#pragma unroll 1
    for (int s = 0; s < STAGES - 1; s++)
        start_chunk(shared + s * stage_size, at, end);
    for (int stage = 0; at.column < end + (STAGES - 1) * CHUNK; stage = stage + 1 == STAGES ? 0 : stage + 1) {
        await_copies<STAGES - 2>();
        __syncthreads();
        start_chunk(shared + (stage == 0 ? STAGES - 1 : stage - 1) * stage_size, at, end);
        const Real *a = shared + stage * stage_size, *b = at.b_offset == 0 ? a : a + CHUNK * PITCH<Real>;
        if (strips == STRIPS) {
            subtract_eight(c, a, b, STRIPS);
            subtract_eight(c, a + eight, b + eight, STRIPS);
        } else {
            subtract_eight(c, a, b, strips);
            subtract_eight(c, a + eight, b + eight, strips);
        }
    }
}

/* A pivot outside [least, greatest] gives way to one with this root and inverse root. */
template <typename Real>
struct pivot_rule {
    Real least, greatest, root, inverse_root;
    bool replaces; /* whether a pivot below `least` is no failure */
};

/* Eliminates the first `pivots` columns of a strip from one row, x. Every thread factors the 8 x 8 diagonal block for
 * itself, so that the chain from one pivot to the next never leaves its registers. Unless `Careful`, it only says
 * whether all pivots were within the rule, and x is meaningless if not. */
template <bool Careful, typename Real>
static __device__ __forceinline__ bool eliminate_row(Real (&x)[8], const Real *block, int row, int pivots,
                                                     const pivot_rule<Real> &rule, corrie_pivot_record *record,
                                                     int first_column) {
    Real d[8][8];
#pragma unroll
    for (int j = 0; j < 8; j++) {
        x[j] = block[j * PITCH<Real> + row];
#pragma unroll
        for (int i = j; i < 8; i++)
            d[j][i] = block[j * PITCH<Real> + i];
    }
    bool sound = true;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        const bool is_pivot = j < pivots, bad = is_pivot & !((d[j][j] >= rule.least) & (d[j][j] <= rule.greatest));
        const Real guess = inverse_root(d[j][j]);
        const Real scale = !is_pivot ? 0 : Careful && bad ? rule.inverse_root : guess, scaled = x[j] * scale;
#pragma unroll
        for (int i = j + 1; i < 8; i++)
            d[j][i] *= scale;
#pragma unroll
        for (int k = j + 1; k < 8; k++) {
#pragma unroll
            for (int i = k; i < 8; i++)
                d[k][i] -= d[j][i] * d[j][k];
            x[k] -= scaled * d[j][k];
        }
        x[j] = is_pivot ? scaled : x[j];
        sound &= !bad;
        if (Careful && bad && row == j) {
            x[j] = rule.root;
            if (rule.replaces && d[j][j] < rule.least)
                atomicAdd(&record->replaced, 1);
            else
                atomicMax(&record->failure, INT32_MAX - (first_column + (int)threadIdx.x));
        }
    }
    return sound;
}

/* Subtracts from 16 rows of a strip of a diagonal tile the products of the tile's columns `begin` to `end`. */
template <typename Real>
static __device__ __forceinline__ void update_strip(Real *tile, int strip, int top, int begin, int end) {
    constexpr int half = 4 * PITCH<Real>;
    const int lower = top + 8 < TILE ? 8 : 0; /* past the tile's edge, the upper rows are done twice */
    Real *at = tile + (8 * strip + 2 * lane_t()) * PITCH<Real> + top + lane_g();
    Real c[4] = {at[0], at[PITCH<Real>], at[lower], at[PITCH<Real> + lower]};
    const Real *a = tile + (begin + lane_t()) * PITCH<Real> + lane_g() + top, *b = a - top + 8 * strip;
#pragma unroll 2
    for (int k = begin; k < end; k += 8, a += 2 * half, b += 2 * half) {
        const Real left[4] = {-a[0], -a[lower], -a[half], -a[half + lower]}, right[2] = {b[0], b[half]};
        multiply_add(c, left, right);
    }
#pragma unroll
    for (int e = 0; e < 4; e++)
        at[e % 2 * PITCH<Real> + e / 2 * lower] = c[e];
}

/* Two warps eliminate a strip, with a thread for each row, while the other two bring the next strip up to date with all
 * the columns before this one. */
template <typename Real>
static __device__ __forceinline__ void eliminate_strip(Real *tile, int strip, int order, int pivots,
                                                       const pivot_rule<Real> &rule, corrie_pivot_record *record,
                                                       int first_column) {
    Real *block = tile + 8 * strip * (PITCH<Real> + 1), x[8] = {};
    const int row = (int)threadIdx.x - 8 * strip, next = 8 * strip + 8;
    const bool eliminates = row >= 0 && (int)threadIdx.x < order;
    if (eliminates) {
        if (!eliminate_row<false>(x, block, row, pivots - 8 * strip, rule, record, first_column))
            eliminate_row<true>(x, block, row, pivots - 8 * strip, rule, record, first_column);
    } else if (threadIdx.x >= TILE && strip > 0 && next < pivots) {
#pragma unroll 1
        for (int top = next + warp_row() - 32; top < order; top += 32)
            update_strip(tile, strip + 1, top, 0, 8 * strip);
    }
    if (eliminates && row >= 8) {
#pragma unroll
        for (int j = 0; j < 8; j++)
            block[j * PITCH<Real> + row] = x[j];
    }
    __syncthreads(); /* the diagonal block has been read */
    if (eliminates && row < 8) {
#pragma unroll
        for (int j = 0; j < 8; j++)
            block[j * PITCH<Real> + row] = x[j];
    }
}

/* Eliminates the first `pivots` of the `order` columns of a diagonal tile in shared memory, in the strips that hold
 * them. What lies above the diagonal is spoilt, and never reaches what lies below. It ends with a barrier. */
template <typename Real>
static __device__ __forceinline__ void factor_tile(Real *tile, int order, int pivots, const pivot_rule<Real> &rule,
                                                   corrie_pivot_record *record, int first_column) {
#pragma unroll 1
    for (int strip = 0; 8 * strip < pivots; strip++) {
        const int top = 8 * strip + warp_row();
        if (strip > 0 && top < order)
            update_strip(tile, strip, top, 8 * strip - 8, 8 * strip);
        __syncthreads();
        eliminate_strip(tile, strip, order, pivots, rule, record, first_column);
    }
    __syncthreads();
}

/* Then subtracts the pivot columns' products from the later strips, in registers. The columns that share a strip with
 * the last pivot are finite below the diagonal, so zeros in one operand leave them out. */
template <typename Real>
static __device__ __forceinline__ void update_later_strips(Real (&c)[STRIPS][4], const Real *tile, int order,
                                                           int pivots) {
    constexpr int half = 4 * PITCH<Real>;
    const int end = min(order, warp_row() + 16);
    if (warp_row() >= order || ((pivots + 7) & -8) >= end)
        return;
    const Real *b = tile + lane_t() * PITCH<Real> + lane_g();
#pragma unroll 1
    for (int k = lane_t(); k - lane_t() < pivots; k += 8, b += 2 * half) {
        const Real *a = b + warp_row();
        const Real left[4] = {k < pivots ? -a[0] : 0, k < pivots ? -a[8] : 0, k + 4 < pivots ? -a[half] : 0,
                              k + 4 < pivots ? -a[half + 8] : 0};
#pragma unroll
        for (int s = 1; s < STRIPS; s++)
            if (8 * s >= pivots && 8 * s < end) {
                const Real right[2] = {b[8 * s], b[8 * s + half]};
                multiply_add(c[s], left, right);
            }
    }
}

/* Inverts the eight 8 x 8 diagonal blocks of a factored tile, a thread to a column. The columns after the last pivot
 * are zero, and count as the identity's. Blocks this small keep the error of a panel close to that of substitution. */
template <typename Real>
static __device__ __forceinline__ void invert_diagonal_blocks(const Real *tile, int pivots, Real *inverses) {
    if (threadIdx.x >= TILE)
        return;
    const int start = threadIdx.x / 8 * 8, column = threadIdx.x % 8;
    const Real *block = tile + start * (PITCH<Real> + 1);
    const Real own = (int)threadIdx.x < pivots ? 1 / block[column * (PITCH<Real> + 1)] : 1;
    Real x[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        Real sum = i == column;
#pragma unroll
        for (int k = 0; k < i; k++)
            sum -= block[k * PITCH<Real> + i] * x[k];
        x[i] = sum * __shfl_sync(CORRIE_ALL_LANES, own, start % CORRIE_WARP + i);
        inverses[(start + i) * 8 + column] = x[i];
    }
}

/* Unless `Exact`, single precision may lose two bits to the tensor cores. */
template <bool Exact, typename Real>
static __device__ __forceinline__ void multiply_add_as(Real (&c)[4], const Real (&a)[4], const Real (&b)[2]) {
    if constexpr (Exact && sizeof(Real) == sizeof(float))
        multiply_add_portable(c, a, b);
    else
        multiply_add(c, a, b);
}

/* Eliminates the pivots of the factored diagonal tile from a tile below it, wholly in each warp's registers. */
template <bool Exact = false, typename Real>
static __device__ __forceinline__ void eliminate_below(Real (&c)[STRIPS][4], const Real *tile, const Real *inverses,
                                                       int pivots) {
#pragma unroll
    for (int s = 0; s < STRIPS; s++) {
        if (8 * s >= pivots)
            break;
        const Real *inverse = inverses + (8 * s + lane_g()) * 8 + 2 * lane_t();
        const Real given[4] = {c[s][0], c[s][2], c[s][1], c[s][3]}, by[2] = {inverse[0], inverse[1]};
        c[s][0] = c[s][1] = c[s][2] = c[s][3] = 0;
        multiply_add_as<Exact>(c[s], given, by);
        const Real left[4] = {-c[s][0], -c[s][2], -c[s][1], -c[s][3]};
        const Real *column = tile + (8 * s + 2 * lane_t()) * PITCH<Real> + lane_g();
#pragma unroll
        for (int later = s + 1; later < STRIPS; later++) {
            const Real right[2] = {column[8 * later], column[8 * later + PITCH<Real>]};
            multiply_add_as<Exact>(c[later], left, right);
        }
    }
}

#endif
