/* Multifrontal QR factorisation, [A; D] P = Q R, where D is diagonal or absent.
 *
 *     corrie_sparse_qr_create(context, &rows, &columns, &settings, &qr);   analyses; takes no back-end memory
 *     ... look at corrie_sparse_qr_predict(), and perhaps choose another method ...
 *     corrie_sparse_qr_factor(qr, &values, &outcome);                      as often as the values change
 *     corrie_sparse_qr_solve(qr, b, NULL, x);
 *
 * Values and vectors are in back-end memory and in double precision, whatever the factor's. Call these between
 * corrie_enter() and corrie_leave(). */
#ifndef CORRIE_DIRECT_QR_H
#define CORRIE_DIRECT_QR_H

#include "dense/rows.h"
#include "ordering/columns.h"

typedef struct corrie_sparse_qr corrie_sparse_qr;

typedef struct corrie_sparse_qr_settings {
    corrie_precision precision;
    corrie_ordering_method ordering;
    const int32_t *given; /* for CORRIE_ORDERING_GIVEN */
    bool is_damped;       /* there is a D */
} corrie_sparse_qr_settings;

/* A forecast from the pattern and the kind of device. If the factor is far too large, the figures are lower bounds. */
typedef struct corrie_sparse_qr_cost {
    corrie_ordering_method ordering; /* the one taken */
    int64_t factor_nonzeros;         /* of R, without padding */
    int64_t bytes;                   /* of back-end memory */
    double flops, factor_seconds, solve_seconds;
} corrie_sparse_qr_cost;

/* Refuses a matrix that 32-bit numbers cannot index. It must pass this before a factor is created. */
corrie_status corrie_sparse_qr_check_size(corrie_context *context, int64_t rows, int64_t cols, int64_t entries);

/* `columns` is the transpose of `rows`, and neither is needed afterwards. A factor that is too large is refused only
 * when it is asked for. Destroy *made whether or not this succeeds. */
corrie_status corrie_sparse_qr_create(corrie_context *context, const corrie_row_lists *rows,
                                      const corrie_row_lists *columns, const corrie_sparse_qr_settings *settings,
                                      corrie_sparse_qr **made);
void corrie_sparse_qr_destroy(corrie_sparse_qr *qr);

corrie_sparse_qr_cost corrie_sparse_qr_predict(const corrie_sparse_qr *qr);

/* CORRIE_OUT_OF_MEMORY, with the reason, unless what the factor has yet to take and `extra` bytes can be had.
 * CORRIE_TOO_LARGE if A'A was seen to pass its limit. */
corrie_status corrie_sparse_qr_check_room(const corrie_sparse_qr *qr, int64_t extra);

/* The greatest entry of each column of [A; D] is near 1, or is 0. */
typedef struct corrie_sparse_qr_values {
    corrie_rows rows;
    const double *damping; /* the diagonal of D */
    const double *lengths; /* of A's columns */
    double tolerance;      /* a column is dead if what the earlier ones leave of it is at most this share */
} corrie_sparse_qr_values;

typedef struct corrie_sparse_qr_outcome {
    uint64_t dead;      /* columns */
    double least_pivot; /* of the others, as a share of its column's length */
} corrie_sparse_qr_outcome;

/* The first dead columns that are ever found make the factor larger. Waits. */
corrie_status corrie_sparse_qr_factor(corrie_sparse_qr *qr, const corrie_sparse_qr_values *values,
                                      corrie_sparse_qr_outcome *outcome);

/* An estimate, from above, for the live columns scaled to length 1. The values' `lengths` must still hold. Waits. */
corrie_status corrie_sparse_qr_least_singular_value(corrie_sparse_qr *qr, double *value);

/* Queues the x that minimises |[b; tail] - [A; D] x|, and is 0 in dead columns. A NULL `tail` is 0. */
void corrie_sparse_qr_solve(corrie_sparse_qr *qr, const double *b, const double *tail, double *x);

/* Queues the shortest [x; tail] for which A'x + D tail = b, apart from dead columns. `tail` is NULL without a D. */
void corrie_sparse_qr_solve_transposed(corrie_sparse_qr *qr, const double *b, double *x, double *tail);

#endif
