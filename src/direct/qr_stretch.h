/* A dense row would make A'A dense. Stretching cuts it into s short ones, chained by s - 1 new unknowns t:
 *
 *     sqrt(s) a_k'x + t_k - t_(k-1) = b / sqrt(s)
 *
 * The best t shares the residual evenly among them, and their squares then add up to (a'x - b)^2, so the least-squares
 * problem is the same (Adlers and Bjorck, Numer. Linear Algebra Appl. 7, 2000). */
#ifndef CORRIE_DIRECT_QR_STRETCH_H
#define CORRIE_DIRECT_QR_STRETCH_H

#include "direct/qr.h"

typedef struct corrie_stretch {
    corrie_context *context;
    int32_t given_rows, given_cols;
    corrie_row_lists rows; /* the pieces of a row take its place, and the new columns follow the old */

    /* These and `rows` are in host memory until corrie_stretch_upload(). */
    int32_t *entry_origin, *row_origin; /* -1 for an entry of a new column */
    double *entry_weight, *row_weight;
    int64_t *first_piece; /* given_rows + 1 */
    int32_t *pieces;      /* 0, 1, 2, ... */

    double *values, *damping, *lengths;
    double *by_row, *by_column, *tail; /* work space for the stretched vectors */
} corrie_stretch;

/* The length from which rows are worth stretching, or 0 if none is. */
int64_t corrie_stretch_threshold(const corrie_row_lists *rows);

/* The rows without those, in the arena. */
corrie_status corrie_stretch_leave_out(corrie_arena *arena, const corrie_row_lists *rows, int64_t threshold,
                                       corrie_row_lists *sparse);

/* A piece takes columns that are neighbours in `sparse_order`, an elimination of the other rows, so it adds little
 * fill.
 */
corrie_status corrie_stretch_rows(corrie_arena *arena, const corrie_row_lists *rows, int64_t threshold,
                                  const corrie_elimination *sparse_order, corrie_stretch *stretch);

int64_t corrie_stretch_bytes(const corrie_stretch *stretch);
corrie_status corrie_stretch_upload(corrie_arena *arena, const corrie_stretch *on_host, corrie_stretch *uploaded);

/* These queue work. */
corrie_sparse_qr_values corrie_stretch_values(const corrie_stretch *stretch, const corrie_sparse_qr_values *given);

/* by_row = E b, and x = E' by_row, where E shares out each row among its pieces. */
void corrie_stretch_spread(const corrie_stretch *stretch, const double *b);
void corrie_stretch_collect(const corrie_stretch *stretch, double *x);

/* Copies a vector of the given columns to `padded`, with zeros for the new ones. Returns `padded`, or NULL for NULL. */
double *corrie_stretch_pad(const corrie_stretch *stretch, const double *given, double *padded);

#endif
