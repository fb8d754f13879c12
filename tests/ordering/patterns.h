/* Symmetric patterns for the tests of orderings and of the symbolic analysis. */
#ifndef CORRIE_TESTS_ORDERING_PATTERNS_H
#define CORRIE_TESTS_ORDERING_PATTERNS_H

#include "ordering/ordering.h"
#include "support/support.h"

/* Start one as {.nodes = n}. Edges may come in any order, twice, or as loops. */
typedef struct test_graph {
    int32_t nodes;
    int64_t count, room;
    int64_t *entries; /* row * nodes + column, in both triangles */
    int64_t *offsets;
    int32_t *indices, *sizes;
} test_graph;

void test_graph_join(test_graph *graph, int32_t i, int32_t j);

/* Joins each point of an x by y by z grid, numbered from `first`, to the next along each axis. */
void test_graph_add_grid(test_graph *graph, int32_t first, int32_t x, int32_t y, int32_t z);
void test_graph_add_clique(test_graph *graph, int32_t first, int32_t count);

/* About `edges` random ones. A larger `skew` makes a few nodes take more of them. */
void test_graph_add_random(test_graph *graph, int64_t edges, double skew, uint64_t *seed);

/* Replaces each node by `copies` twins. */
void test_graph_copy_nodes(test_graph *graph, int32_t copies);
void test_graph_shuffle(test_graph *graph, uint64_t *seed);
void test_graph_draw_sizes(test_graph *graph, int32_t largest, uint64_t *seed);

/* Both triangles, or only the lower. It is valid until the graph is next used. */
corrie_pattern test_graph_pattern(test_graph *graph, bool is_symmetric);
void test_graph_free(test_graph *graph);

/* The caller frees it. */
int32_t *test_random_permutation(int32_t count, uint64_t *seed);

#endif
