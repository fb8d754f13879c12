/* The steps of an inversion on the CPU. Threads take fixed tiles, and OpenBLAS only multiplies within one, so the bits
 * do not depend on the number of threads, as they do in a threaded LAPACK. */
#include <math.h>

#include "dense/blas.h"
#include "dense/inverse.h"

enum {
    GRANULE = 16,     /* whole vectors, in either precision */
    COLUMN_GROUP = 4, /* columns of a product that are held in registers together */
    PANEL = 8,
    STRIP = 64,        /* rows of Z that a thread solves for together */
    UPDATE_TILE = 256, /* rows and columns of W that a thread updates together */
    PLAIN_DEPTH = 64,  /* terms of a product without BLAS that stay in the cache together */
    BLAS_DEPTH = 16    /* fewer terms do not repay a call */
};

_Static_assert((int)STRIP <= (int)CORRIE_INVERSE_SHIFT, "Z's diagonal tiles must be clear of L");

#define REAL double
#define TYPED(name) name##_double
#include "dense/inverse_cpu.inc"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_float
#include "dense/inverse_cpu.inc"
#undef REAL
#undef TYPED

static corrie_status plan(corrie_context *context, corrie_inversion *inversion, bool triangular) {
    (void)context;
    (void)triangular;
    inversion->order = (int32_t)corrie_round_up(inversion->n, GRANULE);
    inversion->panel = PANEL;
    return CORRIE_OK;
}

static void transfer(corrie_context *context, const corrie_inversion *inversion, const corrie_transfer *t) {
    (void)context;
#pragma omp parallel for schedule(dynamic) num_threads(inversion->threads)
    for (int32_t top = 0; top < (int32_t)t->to.rows; top += CORRIE_INVERSE_BAND)
        for (int32_t left = 0; left < t->to.cols; left += CORRIE_INVERSE_BAND)
            (inversion->precision == CORRIE_SINGLE ? transfer_tile_float : transfer_tile_double)(inversion, t, top,
                                                                                                 left);
}

static void find_norms(corrie_context *context, const corrie_inversion *inversion) {
    (void)context;
    for (int which = 0; which < 2; which++) {
        double *norm = &inversion->record->norms[which];
        for (int32_t col = 0; col < inversion->n; col++) {
            const double sum = corrie_column_sum(inversion, which, col);
            *norm = isnan(sum) || sum > *norm ? sum : *norm;
        }
    }
}

static void substitute(corrie_context *context, const corrie_inversion *inversion) {
    (void)context;
#pragma omp parallel for schedule(dynamic) num_threads(inversion->threads)
    for (int32_t top = 0; top < inversion->order; top += STRIP)
        (inversion->precision == CORRIE_SINGLE ? solve_strip_float : solve_strip_double)(inversion, top);
}

static void eliminate_panel(corrie_context *context, const corrie_inversion *inversion, int32_t first) {
    (void)context;
    for (int32_t column = first; column < first + PANEL; column++)
        (inversion->precision == CORRIE_SINGLE ? eliminate_float : eliminate_double)(inversion, first, column);
}

static void update(corrie_context *context, const corrie_inversion *inversion, corrie_column_update columns) {
    (void)context;
    const bool single = inversion->precision == CORRIE_SINGLE;
    const int32_t count = corrie_updated_count(columns), before = columns.part - columns.begin;
    const int32_t tiles_before = (int32_t)corrie_ceil_div(before, UPDATE_TILE);
    const int32_t tiles = tiles_before + (int32_t)corrie_ceil_div(count - before, UPDATE_TILE);
    const int64_t products = (int64_t)inversion->order * count * (columns.part_end - columns.part);
#pragma omp parallel num_threads(inversion->threads) if (products > 1 << 20)
    {
#pragma omp for schedule(static)
        for (int32_t index = 0; index < count; index += PANEL)
            (single ? take_pivot_rows_float : take_pivot_rows_double)(inversion, columns, index);
#pragma omp for schedule(dynamic) collapse(2) nowait
        for (int32_t tile = 0; tile < tiles; tile++)
            for (int32_t top = 0; top < inversion->order; top += UPDATE_TILE) {
                const int32_t index =
                    tile < tiles_before ? tile * UPDATE_TILE : before + (tile - tiles_before) * UPDATE_TILE;
                const int32_t width = (int32_t)corrie_min(UPDATE_TILE, (tile < tiles_before ? before : count) - index);
                (single ? update_tile_float : update_tile_double)(inversion, columns, top, index, width);
            }
    }
}

const corrie_inverse_steps corrie_inverse_cpu = {plan, transfer, find_norms, substitute, eliminate_panel, update};
