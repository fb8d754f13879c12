/* The operator interface: all that a Krylov method sees of a matrix or a preconditioner. */
#ifndef CORRIE_CORE_OPERATOR_H
#define CORRIE_CORE_OPERATOR_H

#include "core/context.h"

CORRIE_BEGIN_C

/* Vectors, `dot` and `stop` are in back-end memory, and x and y do not overlap. `stop` may be NULL; where it points to
 * a non-zero flag when the work runs, the result is not needed, and the work should be skipped. */
typedef struct corrie_operator {
    int64_t rows, cols;
    corrie_precision precision;
    bool capturable; /* its calls only queue work on the context's stream, so that they can be replayed */
    void *state;

    /* y = A x. */
    corrie_status (*apply)(void *state, const void *x, void *y, const int32_t *stop);

    /* y = A x and *dot = x'y, summed in double and in a fixed order. NULL if the operator cannot fuse them. */
    corrie_status (*apply_dot)(void *state, const void *x, void *y, double *dot, const int32_t *stop);

    /* y = factors[0] A x + factors[1] y and *square = y'y, both in back-end memory. NULL if it cannot fuse them. */
    corrie_status (*apply_update)(void *state, const void *x, void *y, const double *factors, double *square,
                                  const int32_t *stop);
} corrie_operator;

/* Every sum passes through this hook before it is used. It is empty on one device; where vectors are split among
 * processes, it adds up their `count` sums in back-end memory, in place. */
typedef struct corrie_reduction {
    corrie_status (*combine)(void *state, double *sums, int count);
    void *state;
} corrie_reduction;

static inline corrie_status corrie_reduce(const corrie_reduction *reduction, double *sums, int count) {
    return reduction->combine ? reduction->combine(reduction->state, sums, count) : CORRIE_OK;
}

CORRIE_END_C

#endif
