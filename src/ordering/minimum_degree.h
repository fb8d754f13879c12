/* Greedy ordering of a graph, or of a piece of one. */
#ifndef CORRIE_ORDERING_MINIMUM_DEGREE_H
#define CORRIE_ORDERING_MINIMUM_DEGREE_H

#include "ordering/graph.h"
#include "ordering/scratch.h"

/* The vertices order[begin .. end) of a graph. `position` is the inverse of `order`. Every neighbour outside the piece
 * comes after it, and no other thread changes its position. */
typedef struct corrie_piece {
    const corrie_graph *graph;
    int32_t *order, *position;
    int32_t begin, end;
    int32_t horizon; /* the vertices from this position on are dense, and are overlooked */
} corrie_piece;

/* Reorders the piece's part of `order`, allowing for the fill towards its neighbours; `position` is left as it was.
 * After about `patience` operations for each edge, the vertices that are left are taken as they then rank. */
corrie_status corrie_minimum_degree(const corrie_piece *piece, double patience, corrie_scratch *scratch);

#endif
