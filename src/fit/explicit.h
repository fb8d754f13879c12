/* Forms the reduced system from its pair lists, and solves it by dense or sparse Cholesky factorisation. */
#ifndef CORRIE_FIT_EXPLICIT_H
#define CORRIE_FIT_EXPLICIT_H

#include "direct/cholesky.h"
#include "fit/pairs.h"

typedef struct corrie_explicit corrie_explicit;

/* A sparse system is ordered here, but its memory is not yet taken. The schur and the pairs are borrowed. */
corrie_status corrie_explicit_create(corrie_schur *schur, const corrie_pairs *pairs, bool sparse,
                                     corrie_explicit **system);
void corrie_explicit_destroy(corrie_explicit *system);

/* The forecast for a sparse system, the matrix's own memory included. */
corrie_cholesky_cost corrie_explicit_predict(const corrie_explicit *system);

/* Whether several ranks each hold a part of the factor, and not the whole. */
bool corrie_explicit_is_spread(const corrie_explicit *system);

/* Takes the memory, if it has not yet. After a failure the system can only be destroyed. */
corrie_status corrie_explicit_prepare(corrie_explicit *system);

/* Queues the work that sets the kept part of the step, and *failed_column in back-end memory. */
corrie_status corrie_explicit_solve(corrie_explicit *system, int32_t *failed_column);

#endif
