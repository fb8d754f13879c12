/* Partial Cholesky factorisation of a forest of dense fronts, and solves with the result. A dense matrix is one front.
 *
 * A front is a symmetric matrix F whose first `width` columns are eliminated:
 *
 *     [F11    ]   [L11    ] [I    ] [L11' L21']
 *     [F21 F22] = [L21  I ] [    U] [      I  ]
 *
 * The panel [L11; L21] is kept. The update U is added to the parent's front. The width may be 0. Fronts are cut into
 * square tiles, and one task computes one tile from start to finish (left-looking), so every sum has a fixed order.
 * Workers take tasks from a list by an atomic ticket. A task waits only for tasks that come earlier in the list, so
 * none can wait for ever. */
#ifndef CORRIE_DENSE_FRONTS_H
#define CORRIE_DENSE_FRONTS_H

#include <math.h>

#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_GPU_TILE = 64,
    CORRIE_LARGEST_TILE = 256,
    CORRIE_UNPACKED = 1 << 30, /* as `packing`: plain columns */
    CORRIE_STORE_SLACK = 64,   /* elements after the last panel that vector loads may read */

    /* A solve takes small fronts in bundles, which on the GPU share a block and its memory. */
    CORRIE_BUNDLE = 8,
    CORRIE_BUNDLE_BYTES = 40 << 10,
    CORRIE_SMALL_WIDTH = 32,
    CORRIE_SMALL_ORDER = 256,
    CORRIE_SMALL_PANEL = 2048,
    CORRIE_SMALL_BATCH = 4 /* columns */
};

typedef struct corrie_front {
    int64_t panel, update; /* offsets in the store; the panel's and `stride` are multiples of 16 bytes */
    int64_t rows;          /* the offset of its order - width lower rows in rows[] and relative[] */
    int64_t cuts;          /* the offset in cuts[] of its children's tables */
    int32_t first;         /* its first column in the factor */
    int32_t width, order, stride;
    int32_t first_child, children; /* a range of children[] */

    /* counters[counter] counts its children's finished tiles of update, up to `awaited`. After it, one counter for each
     * row of tiles counts that row's finished tiles of panel. */
    int32_t counter, awaited;
    int32_t parent_counter;
} corrie_front;

/* What a parent needs of a child. */
typedef struct corrie_child {
    int64_t update, rows;
    int64_t below;
} corrie_child;

typedef struct corrie_tile {
    int32_t front;
    uint16_t row, column;
} corrie_tile;

/* A task of a solve: one row (forward) or column (backward) of tiles of fronts[0]; or, if `tile` is negative, whole
 * small fronts that are independent of each other, with -1 in the spare places. */
typedef struct corrie_sweep {
    int32_t tile;
    int32_t fronts[CORRIE_BUNDLE];
    uint16_t rooms[CORRIE_BUNDLE]; /* where each starts in the bundle's bytes */
} corrie_sweep;

/* What a factorisation finds. Every field is an order-free sum or maximum, so that atomics give the same bits. */
typedef struct corrie_pivot_record {
    int64_t log_coarse, log_fine; /* the sum of the logarithms of L's diagonal, in fixed point */
    int32_t failure;              /* INT32_MAX less the first column whose pivot failed; 0 if none did */
    int32_t replaced;
} corrie_pivot_record;

/* All pointers are to back-end memory. */
typedef struct corrie_forest {
    corrie_precision precision;        /* of the store */
    corrie_precision vector_precision; /* of a solve; never lower */
    int32_t tile;                      /* a power of two */
    int32_t packing;                   /* of the panels: `tile` or CORRIE_UNPACKED */
    int32_t columns;
    int64_t lower_rows; /* the length of rows[] */
    double flops, entries;
    double shift, pivot_floor, pivot_replacement;

    void *store;
    const corrie_front *fronts;
    const corrie_child *children;
    const int32_t *rows;        /* each lower row's number in the factor */
    const int32_t *relative;    /* and in the parent's front */
    const int32_t *cuts;        /* for each child and inner edge of its parent's tiles: its rows before that edge */
    const int32_t *permutation; /* the caller's number of each column, or NULL */

    const corrie_tile *tiles;
    const corrie_sweep *sweeps;
    int32_t forward_sweeps, sweep_count;
    bool has_known_values; /* the caller has marked a solve's work as pending, and then filled in some of it */

    corrie_pivot_record *record; /* it and the counters are zero when a factorisation starts */
    int32_t *counters;
} corrie_forest;

typedef struct corrie_forest_steps {
    /* Queues `count` tasks from tiles[first]. counters[ticket] hands them out. */
    corrie_status (*factor)(corrie_context *context, const corrie_forest *forest, int64_t first, int32_t count,
                            int32_t ticket);

    /* Queues *failed_column = corrie_callers_failed_column(). */
    void (*report)(corrie_context *context, const corrie_forest *forest, int32_t *failed_column);

    /* Queues x = inverse(A) b for `count` columns; x may be b. `work` has corrie_solve_work_bytes(). */
    void (*solve)(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x, void *work);
} corrie_forest_steps;

extern const corrie_forest_steps corrie_forest_cpu, corrie_forest_cuda;

/* The side of the tiles for a factorisation of this much work. */
int32_t corrie_forest_tile(const corrie_context *context, double flops);

/* A pivot outside [least, greatest] gives way to the square of `root`. It has failed, unless it is below a floor. */
typedef struct corrie_pivot_limits {
    double least, greatest, root;
} corrie_pivot_limits;

corrie_pivot_limits corrie_forest_pivot_limits(const corrie_forest *forest);

/* A guest stands for a front of another forest. Its update, and what it passes up in a solve, are put in place for it.
 */
static inline bool corrie_front_is_guest(const corrie_front *front) {
    return front->width == 0 && front->children == 0;
}

/* A front is worked in stages: one for each column of tiles that holds pivots, then one for all the rest, if any. A
 * guest has none. */
int32_t corrie_front_stages(const corrie_front *front, int32_t tile);

/* Lists the tiles of one stage of fronts[index], and returns the end of the list. */
corrie_tile *corrie_list_stage(const corrie_front *fronts, int32_t index, int32_t stage, int32_t tile,
                               corrie_tile *list);

/* Entry (i, j) of a lower trapezoid is at this offset plus i. Each run of `packing` columns leaves out the rows above
 * its first, so that its columns are corrie_packed_stride() apart. */
CORRIE_SHARED int64_t corrie_packed_column(int32_t stride, int32_t packing, int32_t j) {
    const int64_t skipped = j & -packing;
    return (int64_t)j * stride - skipped * (j - skipped + 1 + (skipped - packing) / 2);
}

CORRIE_SHARED int32_t corrie_packed_stride(int32_t stride, int32_t packing, int32_t j) {
    return stride - (j & -packing);
}

CORRIE_SHARED int64_t corrie_packed_size(int32_t stride, int32_t packing, int32_t columns) {
    return columns == 0 ? 0 : corrie_packed_column(stride, packing, columns - 1) + stride;
}

/* An update needs no alignment, so it is packed tightly. */
CORRIE_SHARED int64_t corrie_update_column(int32_t order, int32_t j) {
    return (int64_t)j * (2 * order - j - 1) / 2;
}

CORRIE_SHARED int64_t corrie_update_size(const corrie_front *front) {
    const int64_t order = front->order - front->width;
    return order * (order + 1) / 2;
}

/* Entry (i, j) of a front is at this offset in the store plus i: in the panel, or in the update. */
CORRIE_SHARED int64_t corrie_front_column(const corrie_front *front, int32_t packing, int32_t j) {
    if (j < front->width)
        return front->panel + corrie_packed_column(front->stride, packing, j);
    return front->update + corrie_update_column(front->order - front->width, j - front->width) - front->width;
}

/* How many of the `tile` indices from `start` are below `end`. */
CORRIE_SHARED int32_t corrie_tile_part(int32_t start, int32_t end, int32_t tile) {
    return end - start > tile ? tile : end > start ? end - start : 0;
}

CORRIE_SHARED int32_t corrie_tile_count(int32_t order, int32_t tile) {
    return order <= tile ? order > 0 : (order + tile - 1) / tile; /* most fronts are spared the division */
}

/* The number of rows of the front's `child`-th child, which has `below`, that fall before row `edge` of its tiles. */
CORRIE_SHARED int32_t corrie_child_cut(const int32_t *cuts, const corrie_front *front, int32_t tile, int32_t child,
                                       int32_t below, int32_t edge) {
    const int32_t inner_edges = corrie_tile_count(front->order, tile) - 1;
    if (edge == 0 || edge > inner_edges)
        return edge == 0 ? 0 : below;
    return cuts[front->cuts + (int64_t)child * inner_edges + edge - 1];
}

CORRIE_SHARED bool corrie_front_is_small(const corrie_front *front) {
    return front->width > 0 && front->width <= CORRIE_SMALL_WIDTH && front->order <= CORRIE_SMALL_ORDER &&
           front->width * front->order <= CORRIE_SMALL_PANEL;
}

CORRIE_SHARED int32_t corrie_small_panel_length(const corrie_front *front) {
    return ((front->width + CORRIE_SMALL_BATCH - 1) & -CORRIE_SMALL_BATCH) * front->stride;
}

/* A small front's room in a bundle: its panel, and a vector of at least CORRIE_SMALL_WIDTH. */
static inline int32_t corrie_small_bytes(const corrie_front *front, corrie_precision precision) {
    return corrie_small_panel_length(front) * (int32_t)corrie_real_size(precision) +
           (int32_t)corrie_round_up(front->order, CORRIE_SMALL_WIDTH) * (int32_t)sizeof(double);
}

/* The number in the factor of a front's row i. */
CORRIE_SHARED int32_t corrie_front_row(const corrie_forest *forest, const corrie_front *front, int32_t i) {
    return i < front->width ? front->first + i : forest->rows[front->rows + (i - front->width)];
}

CORRIE_SHARED int32_t corrie_callers_column(const corrie_forest *forest, int32_t column) {
    return forest->permutation ? forest->permutation[column] : column;
}

/* The column of the first pivot that failed, or -1. */
CORRIE_SHARED int32_t corrie_callers_failed_column(const corrie_forest *forest) {
    const int32_t failure = forest->record->failure;
    return failure == 0 ? -1 : corrie_callers_column(forest, INT32_MAX - failure);
}

CORRIE_SHARED void corrie_log_to_fixed(double logarithm, int64_t *coarse, int64_t *fine) {
    const double whole = rint(logarithm * 0x1p20);
    *coarse = (int64_t)whole;
    *fine = (int64_t)((logarithm - whole * 0x1p-20) * 0x1p52);
}

CORRIE_SHARED double corrie_log_determinant(const corrie_pivot_record *record) {
    return 2 * ((double)record->log_coarse * 0x1p-20 + (double)record->log_fine * 0x1p-52);
}

/* For each right-hand side a solve keeps y = inverse(L) b, z = inverse(L') y, and what each front passes up to its
 * parent. All start as a NaN with every bit set, which no result is, so one load fetches a value and its readiness. */
CORRIE_SHARED int64_t corrie_solve_work_length(const corrie_forest *forest) {
    return 2 * (int64_t)forest->columns + forest->lower_rows;
}

/* The vectors come after a line that holds the ticket. */
enum {
    CORRIE_SOLVE_WORK_HEAD = 128
};

CORRIE_SHARED int64_t corrie_solve_work_bytes(const corrie_forest *forest, int64_t count) {
    return CORRIE_SOLVE_WORK_HEAD +
           count * corrie_solve_work_length(forest) * (int64_t)corrie_real_size(forest->vector_precision);
}

/* The bytes at the start of the work that a solve sets to all ones. */
static inline size_t corrie_solve_unknown_bytes(const corrie_forest *forest, int64_t count) {
    return (size_t)corrie_solve_work_bytes(forest, forest->has_known_values ? 0 : count);
}

CORRIE_END_C

#endif
