/* The block pattern of the reduced system, on the host: the union of the pair lists' blocks, and the diagonal.
 * With several ranks it is the union of all their lists, so that their values can be added. */
#ifndef CORRIE_FIT_BLOCK_PATTERN_H
#define CORRIE_FIT_BLOCK_PATTERN_H

#include "fit/pairs.h"
#include "ordering/ordering.h"

/* Blocks lie one after another in the pattern's order. */
typedef struct corrie_block_pattern {
    corrie_pattern pattern; /* the lower triangle */
    int64_t value_count;
    double overlap; /* with several ranks: how many of them have a term of the average block below the diagonal */
    int64_t *diagonal_offsets; /* where each node's diagonal block begins among the values */
    int64_t **list_offsets;    /* and each block of each list */
} corrie_block_pattern;

/* Everything is in the arena's host memory. Waits. */
corrie_status corrie_block_pattern_find(corrie_arena *arena, const corrie_schur *schur, const corrie_pairs *pairs,
                                        corrie_block_pattern *blocks);

#endif
