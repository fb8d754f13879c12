/* One step of dissection: chooses between a level set and a multilevel search, and divides a piece. */
#ifndef CORRIE_ORDERING_BISECTION_H
#define CORRIE_ORDERING_BISECTION_H

#include "ordering/level_sets.h"

/* What the first bisection, of the whole graph, leaves for the others to read. */
typedef struct corrie_bisector {
    int32_t vertices;
    int32_t leaf_size; /* pieces no larger do not repay a search */
    corrie_distances distances;
    corrie_contraction kept; /* has no vertices unless the pieces are to inherit it */
    corrie_scratch *memory;
} corrie_bisector;

/* What a piece's ancestors have learnt of the level sets. It starts as zeros. */
typedef struct corrie_lineage {
    double trusted_ratio; /* if a level set won the last contest: its weight over the root of its piece's */
    int defeats;
} corrie_lineage;

/* `memory` is for what the bisector keeps. */
corrie_status corrie_bisector_init(corrie_bisector *bisector, const corrie_piece *whole, corrie_scratch *memory);

/* Sorts the piece into two sides and a separator, and counts their vertices. `counts` is left as it was if the piece is
 * small or has no cut worth making. The whole graph comes first; after it, pieces may be cut at once. */
corrie_status corrie_bisect(corrie_bisector *bisector, const corrie_piece *piece, corrie_lineage *lineage,
                            corrie_scratch *scratch, int32_t counts[3]);

#endif
