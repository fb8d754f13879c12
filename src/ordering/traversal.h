/* Passes over a forest, from the leaves or from the roots, on all threads.
 *
 * Each thread takes a range of the nodes. A node is "local" if it has a parent whose whole subtree lies in one range.
 * The rest, the "top", are visited by one thread; they are few if subtrees are numbered together. So the children of
 * one node are always visited in order, by one thread, and a visit may write to its node's parent. */
#ifndef CORRIE_ORDERING_TRAVERSAL_H
#define CORRIE_ORDERING_TRAVERSAL_H

#include "ordering/graph.h"

typedef struct corrie_traversal {
    int32_t count;
    int team;
    uint8_t *is_top;
} corrie_traversal;

/* parent[i] is above i, or is -1. */
corrie_status corrie_traversal_init(corrie_traversal *traversal, const int32_t *parent, int32_t count, int team,
                                    corrie_arena *arena);

/* Visits the nodes [begin, end): rising on the way up, and falling on the way down. */
typedef void (*corrie_traversal_visit)(const void *data, int32_t begin, int32_t end);

/* Children are visited before their parents on the way up, and after them on the way down. */
void corrie_traversal_up(const corrie_traversal *traversal, corrie_traversal_visit visit, const void *data);
void corrie_traversal_down(const corrie_traversal *traversal, corrie_traversal_visit visit, const void *data);

#endif
