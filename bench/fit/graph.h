/* A pose graph for the fitting benchmark, and the check of an answer. */
#ifndef CORRIE_BENCH_FIT_GRAPH_H
#define CORRIE_BENCH_FIT_GRAPH_H

#include "corrie/corrie.h"

/* The cost of a graph at other poses and landmarks, in double precision and by none of the library's code. */
double bench_graph_cost(const corrie_pose_graph *graph, const double *poses, const double *landmarks);

#endif
