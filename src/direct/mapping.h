/* Sharing the supernodes of a factor among ranks. The work goes in phases, with updates sent up the tree after each. */
#ifndef CORRIE_DIRECT_MAPPING_H
#define CORRIE_DIRECT_MAPPING_H

#include "direct/symbolic.h"

/* A supernode's parent is in its own part, or in one of a later phase. */
typedef struct corrie_mapping {
    int ranks, phases;
    int32_t *part_of; /* each supernode's phase * ranks + rank */
} corrie_mapping;

/* The mapping is in the arena's host memory. */
corrie_status corrie_mapping_find(corrie_arena *arena, const corrie_symbolic *symbolic, int ranks,
                                  corrie_mapping *mapping);

#endif
