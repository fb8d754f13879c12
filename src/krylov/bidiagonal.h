/* LSQR and LSMR, which minimise |Ax - b|^2 + |damping W x|^2 through Golub and Kahan's bidiagonalisation. The damping
 * is of x itself, whatever the guess and the scaling.
 *
 * Let B be A with the damping's rows below it and its columns scaled, y the scaled x, and r the residual of all rows.
 * The iteration has converged when |r| <= tolerance |b| or |B'r| <= tolerance |B| |r|, where |r| is given the
 * benefit of a few roundings of |B| |y|. */
#ifndef CORRIE_KRYLOV_BIDIAGONAL_H
#define CORRIE_KRYLOV_BIDIAGONAL_H

#include "krylov/krylov.h"

CORRIE_BEGIN_C

/* The operators are copied. Their states and the vectors, which are in back-end memory and have the operators'
 * precision, are borrowed, and their values may change between solves. */
typedef struct corrie_bidiagonal_system {
    corrie_operator matrix, transposed; /* b has matrix.rows elements, and x has transposed.rows */
    bool lsmr;                          /* or else LSQR */
    bool damped;                        /* whether any solve will have damping */
    const void *damping_weights;        /* the diagonal of W; NULL for ones */

    /* Or NULL. Each column is divided by its element, for which 0 counts as 1. The norms of the columns, damping
     * included, serve best. Of many solutions, the method then finds that with the least |y|, not the least |x|. */
    const void *column_norms;
    corrie_reduction reduction;
    const struct corrie_bidiagonal_fused *fused; /* or NULL: the same matrix, ready to iterate in one kernel */
} corrie_bidiagonal_system;

corrie_status corrie_bidiagonal_create(corrie_context *context, const corrie_bidiagonal_system *system,
                                       corrie_krylov **krylov);

CORRIE_END_C

#endif
