/* A graph of scalar operations, in which equal expressions are one node. Operands come before their users. */
#ifndef CORRIE_MODEL_GRAPH_H
#define CORRIE_MODEL_GRAPH_H

#include "model/operation.h"
#include "model/program.h"

enum {
    CORRIE_MAX_NODES = 200000 /* of one residual with its derivatives */
};

typedef int32_t corrie_node_id;

enum {
    NODE_ZERO, /* these two constants are in every graph */
    NODE_ONE
};

typedef struct corrie_node {
    corrie_op op;
    corrie_node_id operands[3];
    double value; /* a constant's, or an input's number */
    bool varies;  /* it may have a derivative with respect to a variable */
} corrie_node;

/* Once memory or room runs out, every request gives NODE_ZERO: a run of requests needs one check at its end. */
typedef struct corrie_graph {
    corrie_arena *arena;
    corrie_node *nodes; /* moves as it grows */
    int count, capacity;
    int input_count;
    corrie_node_id *buckets; /* 2 x capacity, by open addressing */
    bool full;
} corrie_graph;

corrie_status corrie_graph_init(corrie_graph *graph, corrie_arena *arena);

/* CORRIE_TOO_LARGE comes without a message. */
corrie_status corrie_graph_status(const corrie_graph *graph);

/* Forgets all but the first `count` nodes, and that the graph was full. */
void corrie_graph_truncate(corrie_graph *graph, int count);

/* The first two add a new input, and a new component of a step. */
corrie_node_id corrie_graph_input(corrie_graph *graph, bool varies);
corrie_node_id corrie_graph_step(corrie_graph *graph);
corrie_node_id corrie_graph_constant(corrie_graph *graph, double value);

/* An operation, simplified only in ways that change nothing but the sign of a zero. Unused operands are NODE_ZERO. */
corrie_node_id corrie_graph_apply(corrie_graph *graph, corrie_op op, corrie_node_id a, corrie_node_id b,
                                  corrie_node_id c);

/* a^b. Small integer powers become products. */
corrie_node_id corrie_graph_power(corrie_graph *graph, corrie_node_id a, corrie_node_id b);

static inline bool corrie_graph_is_constant(const corrie_graph *graph, corrie_node_id id) {
    return graph->nodes[id].op == OP_CONSTANT;
}

static inline corrie_node_id corrie_graph_unary(corrie_graph *graph, corrie_op op, corrie_node_id a) {
    return corrie_graph_apply(graph, op, a, NODE_ZERO, NODE_ZERO);
}

static inline corrie_node_id corrie_graph_binary(corrie_graph *graph, corrie_op op, corrie_node_id a,
                                                 corrie_node_id b) {
    return corrie_graph_apply(graph, op, a, b, NODE_ZERO);
}

/* Short forms, for writing formulas. Nodes are numbered in the order of their making, and that order decides how a
 * program rounds, so formulas give the same bits within a build but need not between compilers. */
static inline corrie_node_id node_add(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return corrie_graph_binary(graph, OP_ADD, a, b);
}

static inline corrie_node_id node_sub(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return corrie_graph_binary(graph, OP_SUB, a, b);
}

static inline corrie_node_id node_mul(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return corrie_graph_binary(graph, OP_MUL, a, b);
}

static inline corrie_node_id node_neg(corrie_graph *graph, corrie_node_id a) {
    return corrie_graph_unary(graph, OP_NEG, a);
}

static inline corrie_node_id node_scale(corrie_graph *graph, double factor, corrie_node_id a) {
    return node_mul(graph, corrie_graph_constant(graph, factor), a);
}

static inline corrie_node_id node_over(corrie_graph *graph, double numerator, corrie_node_id a) {
    return corrie_graph_binary(graph, OP_DIV, corrie_graph_constant(graph, numerator), a);
}

static inline corrie_node_id node_select(corrie_graph *graph, corrie_node_id test, corrie_node_id a, corrie_node_id b) {
    return corrie_graph_apply(graph, OP_SELECT, test, a, b);
}

/* The program that computes `outputs` from the graph's inputs, in the memory of `arena`. */
corrie_status corrie_graph_schedule(const corrie_graph *graph, int output_count, const corrie_node_id *outputs,
                                    corrie_arena *arena, corrie_program *program);

#endif
