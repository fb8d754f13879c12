/* Cholesky factorisation of one dense matrix in back-end memory. */
#ifndef CORRIE_DENSE_CHOLESKY_H
#define CORRIE_DENSE_CHOLESKY_H

#include "core/memory.h"

CORRIE_BEGIN_C

/* The matrix and work space of one size. */
typedef struct corrie_dense_cholesky corrie_dense_cholesky;

corrie_status corrie_dense_cholesky_create(corrie_context *context, corrie_precision precision, int64_t n,
                                           corrie_dense_cholesky **cholesky);
void corrie_dense_cholesky_destroy(corrie_dense_cholesky *cholesky);

/* Queues the clearing of the matrix, and returns it to be filled: entry (i, j), for i >= j, is at i + j * *stride. What
 * is written above the diagonal is ignored. */
void *corrie_dense_cholesky_clear(corrie_dense_cholesky *cholesky, int64_t *stride);

/* Queues the factorisation, and then x = inverse(A) x. *failed_column, in back-end memory, becomes -1, or the first
 * column whose pivot is not positive; x is then meaningless. Does not wait. */
corrie_status corrie_dense_cholesky_solve(corrie_dense_cholesky *cholesky, void *x, int32_t *failed_column);

CORRIE_END_C

#endif
