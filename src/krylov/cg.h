/* Preconditioned conjugate gradients over an operator. */
#ifndef CORRIE_KRYLOV_CG_H
#define CORRIE_KRYLOV_CG_H

#include "krylov/krylov.h"

CORRIE_BEGIN_C

struct corrie_cg_work;

/* The operators are copied, and their states borrowed. `preconditioner` may be NULL. */
corrie_status corrie_cg_create(corrie_context *context, const corrie_operator *matrix,
                               const corrie_operator *preconditioner, corrie_krylov **krylov);

/* What a system may add, before its first solve. All is borrowed. */
typedef struct corrie_cg_extras {
    /* A diagonal preconditioner in back-end memory, in place of the operator: it costs no pass of its own. */
    const void *inverse_diagonal;
    corrie_reduction reduction;

    /* Queues up to `count` whole iterations in place of the separate steps. */
    void (*iterate)(void *iterate_state, const struct corrie_cg_work *work, int64_t count);
    void *iterate_state;
} corrie_cg_extras;

void corrie_cg_extend(corrie_krylov *krylov, const corrie_cg_extras *extras);

CORRIE_END_C

#endif
