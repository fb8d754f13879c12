/* The options by which a caller orders a direct method's columns. */
#ifndef CORRIE_SOLVE_PERMUTATION_H
#define CORRIE_SOLVE_PERMUTATION_H

#include "solve/method.h"

/* Refuses an `ordering` and a `permutation` that contradict each other. */
corrie_status corrie_check_ordering_options(const corrie_linear_system *system);

/* Copies `count` numbers that start at `base` to the arena's host memory, where they start at 0. A failure leaves the
 * arena's status alone. */
corrie_status corrie_read_permutation(corrie_arena *arena, const corrie_array *permutation, int64_t count, int64_t base,
                                      const int32_t **order);

#endif
