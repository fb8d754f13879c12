/* Separators from distances. The vertices at one distance from a landmark separate the nearer from the farther, in the
 * whole graph and in every piece of it, so a few searches at the start give each piece cuts for the price of a
 * histogram. On irregular meshes these are poor. On lattices they are the diagonal planes, which have fewer vertices
 * than any that local refinement reliably finds. */
#ifndef CORRIE_ORDERING_LEVEL_SETS_H
#define CORRIE_ORDERING_LEVEL_SETS_H

#include "ordering/multilevel.h"

enum {
    CORRIE_MAX_LANDMARKS = 8
};

typedef struct corrie_distances {
    int count;
    int32_t landmarks[CORRIE_MAX_LANDMARKS];
    int32_t *from[CORRIE_MAX_LANDMARKS]; /* by vertex */
} corrie_distances;

/* Picks vertices of least degree, the corners of a lattice, or none unless most vertices have the same degree. */
corrie_status corrie_distances_plan(const corrie_piece *whole, corrie_scratch *scratch, corrie_distances *distances);

/* Searches from landmark k. Searches may run at once, while the piece stays as it is. */
void corrie_distances_measure(const corrie_piece *whole, const corrie_distances *distances, int k);

/* Drops the landmarks whose level sets seem to be another's. */
void corrie_distances_prune(const corrie_piece *whole, corrie_distances *distances);

typedef struct corrie_level_set {
    const int32_t *distance;
    int32_t value;
    int32_t weights[3];
} corrie_level_set;

/* The level set of least cost, which may be infinite. */
corrie_status corrie_level_set_find(const corrie_piece *piece, const corrie_distances *distances, int max_chunks,
                                    corrie_scratch *scratch, corrie_level_set *best);

void corrie_level_set_sides(const corrie_piece *piece, const corrie_level_set *set, int max_chunks, uint8_t *side);

#endif
