/* Preconditioned conjugate gradients over an operator. */
#ifndef CORRIE_KRYLOV_CG_H
#define CORRIE_KRYLOV_CG_H

#include "core/operator.h"

CORRIE_BEGIN_C

/* The work vectors of one system, kept between solves. */
typedef struct corrie_cg corrie_cg;
struct corrie_cg_work;

typedef struct corrie_cg_settings {
    double tolerance; /* on |b - Ax| / |b| */
    int64_t max_iterations;
    bool use_guess; /* start from x, not from 0 */

    /* If positive, also stop at the first iteration k with k (q[k] - q[k-1]) / q[k] below this, where q is the
     * quadratic x'Ax / 2 - b'x (Nash and Sofer). That is for inexact Newton steps, so the true residual is then not
     * computed. */
    double model_tolerance;

    /* May be NULL. Called after each batch of iterations, with the recurrence's |r| / |b|. Non-zero cancels. */
    int (*progress)(void *progress_data, int64_t iteration, double relative_residual);
    void *progress_data;
} corrie_cg_settings;

typedef struct corrie_cg_result {
    int64_t iterations;
    double residual_norm, rhs_norm;
} corrie_cg_result;

/* The operators are copied, and their states borrowed. `preconditioner` may be NULL. */
corrie_status corrie_cg_create(corrie_context *context, const corrie_operator *matrix,
                               const corrie_operator *preconditioner, corrie_cg **cg);
void corrie_cg_destroy(corrie_cg *cg);

/* What a system may add, before its first solve. All is borrowed. */
typedef struct corrie_cg_extras {
    /* A diagonal preconditioner in back-end memory, in place of the operator: it costs no pass of its own. */
    const void *inverse_diagonal;
    corrie_reduction reduction;

    /* Queues up to `count` whole iterations in place of the separate steps. */
    void (*iterate)(void *iterate_state, const struct corrie_cg_work *work, int64_t count);
    void *iterate_state;
} corrie_cg_extras;

void corrie_cg_extend(corrie_cg *cg, const corrie_cg_extras *extras);

/* b and x are in back-end memory. After CORRIE_ITERATION_LIMIT, CORRIE_STALLED or CORRIE_NOT_POSITIVE_DEFINITE, x is
 * the last iterate and the result is filled in. Waits. */
corrie_status corrie_cg_solve(corrie_cg *cg, const corrie_cg_settings *settings, const void *b, void *x,
                              corrie_cg_result *result);

CORRIE_END_C

#endif
