/* Weights as a problem holds them: see weighting.jit.cuh. */
#ifndef CORRIE_PROBLEM_WEIGHTS_H
#define CORRIE_PROBLEM_WEIGHTS_H

#include "problem/change.h"

/* Extends *weighting, that of `old_rows` rows of a residual of this size, to `added_rows` more. `given` may be NULL.
 * New factors are in the scratch arena. */
corrie_status corrie_weights_extend(corrie_change *change, int size, int64_t old_rows, int64_t added_rows,
                                    const corrie_array *given, corrie_weighting *weighting);

/* Gives the table its new weighting, and frees the factors that it no longer uses. */
void corrie_weights_replace(corrie_problem *problem, corrie_residual_table *table, const corrie_weighting *weighting);

#endif
