/* The part of a factor that one rank makes in one phase, as a forest in a numbering of its own.
 *
 * Its pivots come first, and then the later columns that its fronts reach. A root may have an update, which is for
 * another part. A child in another part appears as a "guest": a front with no pivots and no children, after the rest.
 */
#ifndef CORRIE_DIRECT_PARTS_H
#define CORRIE_DIRECT_PARTS_H

#include "direct/mapping.h"

/* One end of an edge of the tree that joins two parts. */
typedef struct corrie_link {
    int32_t child;       /* in the whole tree */
    int32_t child_phase; /* after which the update is sent */
    int32_t peer;        /* the rank at the other end */
    int32_t front;       /* the root, or the guest */
    int32_t is_guest;
} corrie_link;

typedef struct corrie_part_sizes {
    int64_t fronts, pivots, columns, rows, blocks, entries, links;
    double factor_entries, factor_flops;
} corrie_part_sizes;

/* The arrays lie in one block of host memory, which can be sent as it is. */
typedef struct corrie_part {
    corrie_part_sizes sizes;
    void *block;
    int64_t bytes;
    corrie_symbolic symbolic;    /* the tree and the rows; `permutation` gives each pivot's place in `unknowns` */
    int64_t *unknowns;           /* the matrix's columns that are its pivots, rising */
    int64_t *block_numbers;      /* the blocks of the pattern that lie in those columns of the factor, rising */
    corrie_front_entry *entries; /* where each of their values does; in supernode -1 if it is above the diagonal */
    corrie_link *links;
} corrie_part;

/* Takes the block for part->sizes from an arena, and points the arrays into it. */
corrie_status corrie_part_allocate(corrie_arena *arena, corrie_part *part);

/* A whole factor, ready to be cut. */
typedef struct corrie_carver {
    const corrie_pattern *pattern; /* a lower triangle */
    const corrie_symbolic *symbolic;
    corrie_mapping mapping;
    int32_t *node_starts;                  /* each node's first scalar row; NULL if every node has one */
    int64_t *block_starts, *block_numbers; /* by part */
    int32_t *local_front, *local_column;   /* in the part that is being cut; -1 for a column outside it */
} corrie_carver;

corrie_status corrie_carver_init(corrie_arena *arena, const corrie_pattern *pattern, const corrie_symbolic *symbolic,
                                 int ranks, corrie_carver *carver);

/* Makes the part phase * ranks + rank, which may have no fronts. */
corrie_status corrie_carve(const corrie_carver *carver, int32_t number, corrie_arena *arena, corrie_part *part);

#endif
