/* Nested dissection. */
#ifndef CORRIE_ORDERING_DISSECTION_H
#define CORRIE_ORDERING_DISSECTION_H

#include "ordering/minimum_degree.h"

enum {
    CORRIE_SMALLEST_LEAF = 64 /* no piece with so few vertices is cut */
};

/* Reorders the piece's part of `order`, and spoils that of `position`. It makes OpenMP tasks, and waits for them: call
 * it from one thread of a parallel region. */
corrie_status corrie_dissect(corrie_context *context, const corrie_piece *piece);

#endif
