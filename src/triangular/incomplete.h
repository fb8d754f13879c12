/* Incomplete factors with no fill, as preconditioners. Call these between corrie_enter() and corrie_leave(). */
#ifndef CORRIE_TRIANGULAR_INCOMPLETE_H
#define CORRIE_TRIANGULAR_INCOMPLETE_H

#include "sparse/matrix.h"

CORRIE_BEGIN_C

typedef struct corrie_incomplete corrie_incomplete;

typedef enum corrie_incomplete_kind {
    CORRIE_INCOMPLETE_CHOLESKY, /* IC(0), of a matrix that is known to be symmetric */
    CORRIE_INCOMPLETE_LU        /* ILU(0), without pivoting */
} corrie_incomplete_kind;

/* Analyses the pattern of a square matrix, which must outlive the result. A matrix of callbacks is refused. On failure
 * *incomplete is NULL. It may wait. */
corrie_status corrie_incomplete_create(corrie_matrix *matrix, corrie_incomplete_kind kind,
                                       corrie_incomplete **incomplete);

/* Accepts NULL. */
void corrie_incomplete_destroy(corrie_incomplete *incomplete);

/* Factors the matrix's present values. Where IC(0) breaks down, it factors A + shift diag(A) instead, with a shift that
 * grows until it succeeds. A diagonal entry that is not positive is CORRIE_NOT_POSITIVE_DEFINITE for IC(0), and a pivot
 * that is zero, missing or not finite is CORRIE_SINGULAR for ILU(0); the message names the row. After a failure it may
 * be called again. Waits. */
corrie_status corrie_incomplete_refresh(corrie_incomplete *incomplete);

/* Of the last refresh: the shift, 0 if none was needed; and the row that failed, counted from 0, or else -1. */
double corrie_incomplete_shift(const corrie_incomplete *incomplete);
int64_t corrie_incomplete_failed_row(const corrie_incomplete *incomplete);

/* y = inverse(L U) x, after a refresh that succeeded. It is capturable, has no `apply_dot`, and stays valid across
 * refreshes. */
corrie_operator corrie_incomplete_operator(corrie_incomplete *incomplete);

CORRIE_END_C

#endif
