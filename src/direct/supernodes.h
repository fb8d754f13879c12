/* The first half of the symbolic analysis: which columns form a supernode. */
#ifndef CORRIE_DIRECT_SUPERNODES_H
#define CORRIE_DIRECT_SUPERNODES_H

#include "direct/symbolic.h"

/* Fills the permutation, `first`, `parent`, `row_offsets` and the sizes. column_of[v] is the first column of vertex v,
 * and vertex_at[] is its inverse at those columns. */
corrie_status corrie_supernodes_find(const corrie_elimination *elimination, const corrie_amalgamation *amalgamation,
                                     corrie_symbolic *symbolic, int32_t *column_of, int32_t *vertex_at);

#endif
