/* Least squares by QR. J is reduced once to [R c], which then stands in for it: |J d| = |R d| and J'r = R'c. */
#ifndef CORRIE_FIT_ROW_QR_H
#define CORRIE_FIT_ROW_QR_H

#include "fit/row_scaling.h"

typedef struct corrie_row_qr {
    corrie_context *context;
    corrie_rows triangle; /* [R c] */
    corrie_rows stack;    /* scaled, above the damping */
    corrie_rows damped, inverse;
    double *work;
} corrie_row_qr;

/* The memory is the arena's. */
corrie_status corrie_row_qr_init(corrie_arena *arena, const corrie_rows *jacobian, corrie_row_qr *qr);

/* These queue their work. */
void corrie_row_qr_reduce(const corrie_row_qr *qr, const corrie_rows *jacobian);

/* Sets the norms and the gradient. */
void corrie_row_qr_summarise(const corrie_row_qr *qr, const corrie_row_vectors *vectors);

/* Factors the scaled and damped system, and sets the solution. */
void corrie_row_qr_solve(const corrie_row_qr *qr, const corrie_row_vectors *vectors);

/* Inverts that factor, and fails a column that is within `tolerance` of the span of the others. */
void corrie_row_qr_invert(const corrie_row_qr *qr, const corrie_row_vectors *vectors, double tolerance);

/* The least angle between a column and the others' span that rounding J to this precision cannot account for. */
double corrie_rank_tolerance(corrie_precision precision);

#endif
