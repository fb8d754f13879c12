/* The parts of a multilevel search for a vertex separator (Hendrickson and Rothberg, SIAM J. Sci. Comput. 20, 1998):
 * contract the graph again and again, cut the smallest one, and improve the cut on the way back.
 *
 * Loops over a large graph are split into "chunks", which run as OpenMP tasks. How many there are depends on the graph
 * alone, so the result does not depend on the threads. */
#ifndef CORRIE_ORDERING_MULTILEVEL_H
#define CORRIE_ORDERING_MULTILEVEL_H

#include "ordering/bucket_queue.h"
#include "ordering/minimum_degree.h"

enum {
    CORRIE_MAX_CHUNKS = 32,
    CORRIE_CHUNK_WORK = 12000 /* vertices and edges: enough to repay making a task */
};

typedef struct corrie_level_vertex {
    int64_t start; /* of its edges; there may be gaps between vertices */
    int32_t degree, weight;
} corrie_level_vertex;

/* One graph of the hierarchy. */
typedef struct corrie_level {
    int32_t count;
    int32_t weight; /* of all its vertices */
    int64_t edges;  /* counted at both ends */
    int max_chunks; /* its fair share of the threads */
    corrie_level_vertex *vertices;
    int32_t *neighbours;
    uint32_t *strengths; /* beside the neighbours: how many edges each stands for; NULL if one */
} corrie_level;

static inline int corrie_chunk_count(int64_t work, int max_chunks) {
    return (int)corrie_max(1, corrie_min(max_chunks, work / CORRIE_CHUNK_WORK));
}

/* A coarser graph, and the vertices of the finer one that each of its own stands for. */
typedef struct corrie_contraction {
    corrie_level coarse;
    int32_t *coarse_of;    /* by fine vertex */
    int32_t *first_member; /* by coarse vertex */
    int32_t *next_member;  /* by fine vertex; -1 ends a list */
} corrie_contraction;

/* The graph of a piece, without its halo. Vertex i is order[begin + i]. */
corrie_status corrie_level_extract(const corrie_piece *piece, int max_chunks, corrie_scratch *scratch,
                                   corrie_level *level);

/* Merges neighbours into clusters, none of which has much of the weight. Each `variant` gives another contraction. */
corrie_status corrie_level_contract(const corrie_level *fine, uint32_t variant, corrie_scratch *scratch,
                                    corrie_contraction *contraction);

/* Whether it took away most edges and has small clusters, as on a mesh. Only then is it worth inheriting. */
bool corrie_contraction_is_compact(const corrie_level *fine, const corrie_contraction *contraction);

/* Contraction is most of a search's cost, and the first is most of that, so the pieces inherit the whole graph's,
 * `kept`. This gives the part of it that the piece has members of. Two clusters stay joined even if only outside the
 * piece. */
corrie_status corrie_contraction_inherit(const corrie_piece *piece, const corrie_level *fine,
                                         const corrie_contraction *kept, corrie_scratch *scratch,
                                         corrie_contraction *contraction);

enum {
    CORRIE_SEPARATOR = 2 /* the other sides are 0 and 1 */
};

/* No edge joins side 0 to side 1. */
typedef struct corrie_cut {
    uint8_t *side;
    int32_t *separator; /* its vertices; there is room for all the graph's */
    int32_t separator_count;
    int32_t weights[3];
} corrie_cut;

/* Sorts the piece by side, keeping the order within each, and counts the sides' vertices. */
corrie_status corrie_piece_divide(const corrie_piece *piece, const uint8_t *side, int max_chunks,
                                  corrie_scratch *scratch, int32_t counts[3]);

/* The lower the better. It is infinite for a cut that is too lopsided to use. */
float corrie_cut_cost(const int32_t weights[3]);

/* Room to improve cuts of graphs up to some size. */
typedef struct corrie_refiner {
    corrie_bucket_link *links;
    int32_t *losses, *moves;
    bool is_hasty; /* makes few, short passes */
} corrie_refiner;

corrie_status corrie_refiner_init(corrie_refiner *refiner, int32_t vertices, corrie_scratch *scratch);

/* Moves the separator while that lowers the cost. */
void corrie_cut_refine(const corrie_level *level, const corrie_refiner *refiner, corrie_cut *cut);

/* Grows side 0 greedily from one vertex, and keeps the best cut on the way. */
void corrie_cut_grow(const corrie_level *level, const corrie_refiner *refiner, int32_t seed, corrie_cut *cut);

/* A good cut, in memory from `scratch`; its cost is infinite if none was found. `first` is a contraction of the level
 * to start with, or NULL. A hasty search spends little on refinement. */
corrie_status corrie_cut_find(const corrie_level *level, const corrie_contraction *first, bool is_hasty,
                              corrie_scratch *scratch, corrie_cut *cut);

#endif
