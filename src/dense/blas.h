/* OpenBLAS's matrix products, for callers that bring their own threads.
 *
 * OpenBLAS starts a thread for each core as soon as it is loaded, and they spin for a while. So it is not linked, but
 * opened when a factorisation on the CPU is large enough to gain by it. */
#ifndef CORRIE_DENSE_BLAS_H
#define CORRIE_DENSE_BLAS_H

#include "core/base.h"

enum {
    CORRIE_BLAS_THREADS = 64 /* the most callers at once that OpenBLAS's usual builds have buffers for */
};

typedef struct corrie_blas corrie_blas;

/* Holds OpenBLAS to one thread a call. NULL if it is absent, or has no kernels for this processor. */
const corrie_blas *corrie_blas_borrow(void);

/* When the last borrower returns it, the program's own thread setting is restored. Accepts NULL. */
void corrie_blas_return(const corrie_blas *blas);

/* A matrix of either precision, column after column. */
typedef struct corrie_operand {
    const void *data;
    int stride;
} corrie_operand;

/* C -= A B', where C is m x n and A is m x k. With `lower`, B is A's first n rows and only C's lower part is needed. */
void corrie_blas_subtract(const corrie_blas *blas, corrie_precision precision, int m, int n, int k, corrie_operand a,
                          corrie_operand b, void *c, int c_stride, bool lower);

#endif
