/* Solves the reduced system by conjugate gradients without forming it. The preconditioner is its block diagonal, less
 * the terms that couple two rows or two slots, which leaves it positive definite. */
#ifndef CORRIE_FIT_IMPLICIT_H
#define CORRIE_FIT_IMPLICIT_H

#include "fit/schur.h"
#include "krylov/cg.h"

typedef struct corrie_implicit corrie_implicit;

corrie_status corrie_implicit_create(corrie_schur *schur, corrie_implicit **implicit);
void corrie_implicit_destroy(corrie_implicit *implicit);

/* Sets the kept part of the step. The statuses are those of corrie_krylov_solve(). Waits. */
corrie_status corrie_implicit_solve(corrie_implicit *implicit, const corrie_krylov_settings *settings,
                                    corrie_krylov_result *result);

#endif
