/* Orders a symmetric pattern and predicts its factor, on host threads, in memory proportional to the pattern's. Nothing
 * here touches the GPU, and no result depends on the number of threads. */
#ifndef CORRIE_ORDERING_ORDERING_H
#define CORRIE_ORDERING_ORDERING_H

#include "core/memory.h"
#include "corrie/ordering.h"

CORRIE_BEGIN_C

/* The block pattern of a symmetric matrix, in host memory. Node v stands for sizes[v] consecutive rows and columns, and
 * an entry for a full block. Each row's indices are in range and strictly rising. Diagonal blocks count as present. */
typedef struct corrie_pattern {
    int32_t nodes;
    const int64_t *offsets; /* nodes + 1 */
    const int32_t *indices;
    const int32_t *sizes; /* each at least 1, with a sum below 2^31; NULL if all are 1 */
    bool is_symmetric;    /* both triangles are there, which saves time; otherwise only the lower one is read */
} corrie_pattern;

/* An undirected graph without loops. Each edge is listed at both ends, in any order. */
typedef struct corrie_graph {
    int32_t vertices;
    int64_t *offsets; /* vertices + 1 */
    int32_t *neighbours;
    int32_t *weights; /* the number of matrix columns that each vertex stands for */
} corrie_graph;

/* An order of elimination and its tree. Nodes with the same neighbours may have been merged into one vertex, and
 * vertices renumbered. A "step" eliminates one vertex, and steps are numbered in a postorder of the tree. */
typedef struct corrie_elimination {
    corrie_arena arena;
    corrie_ordering_method ordering; /* the one taken: never AUTO */
    int32_t columns;                 /* the sum of the nodes' sizes */
    int64_t factor_nonzeros;         /* of L, with its diagonal */
    double factor_flops;             /* the sum of the squares of L's column counts */
    int64_t tree_height;             /* the most columns on a path from a leaf to a root */

    corrie_graph graph;
    int32_t *member_offsets; /* vertex v is columns members[member_offsets[v] .. member_offsets[v + 1]) of the matrix */
    int32_t *members;        /* both are NULL if vertex v is column v */

    int32_t *order;  /* the vertex of each step */
    int32_t *parent; /* the parent of each step, or -1 */
    int32_t *below;  /* the rows of L under each step's diagonal block */
} corrie_elimination;

/* Column k of vertex v, in the matrix's numbering. */
static inline int32_t corrie_elimination_column(const corrie_elimination *elimination, int32_t v, int32_t k) {
    return elimination->members ? elimination->members[elimination->member_offsets[v] + k] : v;
}

/* The entries of `width` dense columns of L that have `below` rows under their diagonal block. */
static inline int64_t corrie_trapezoid_entries(int64_t width, int64_t below) {
    return width * (width + 1) / 2 + width * below;
}

/* The sum of the squares of those columns' counts. */
static inline double corrie_trapezoid_flops(double width, double below) {
    return width * (below * (below + width + 1) + (width + 1) * (2 * width + 1) * (1.0 / 6));
}

/* The names of the corrie_ordering_method values, then NULL: the `choices` of an option. */
extern const char *const corrie_ordering_names[];

/* `given` is read only for CORRIE_ORDERING_GIVEN: given[k] is the k-th node to eliminate, from 0. One that is not a
 * permutation is CORRIE_INVALID_DATA, with the position. Independent steps may be swapped, which changes no fill. The
 * pattern is not needed afterwards. Release *elimination whether or not this succeeds. */
corrie_status corrie_elimination_find(corrie_context *context, const corrie_pattern *pattern,
                                      corrie_ordering_method ordering, const int32_t *given,
                                      corrie_elimination *elimination);

/* Accepts one that is all zero. */
void corrie_elimination_release(corrie_elimination *elimination);

CORRIE_END_C

#endif
