/* Derivatives of a graph, as more nodes of the same graph. */
#ifndef CORRIE_MODEL_DERIVATIVE_H
#define CORRIE_MODEL_DERIVATIVE_H

#include "model/graph.h"

/* The differential of a node: scale x the sum of partial x d(operand), over the edges whose guard holds. */
typedef struct corrie_edge {
    corrie_node_id operand, partial, guard;
} corrie_edge;

typedef struct corrie_differential {
    int edge_count;
    corrie_edge edges[2];
    corrie_node_id scale;
    bool steep;     /* a partial may be infinite where the value is finite, as that of sqrt is at 0 */
    bool overflows; /* the value and its partial may be infinite, as exp's are, in a formula that is finite */
} corrie_differential;

/* It has edges only to operands that vary. */
corrie_differential corrie_differential_of(corrie_graph *graph, corrie_node_id id);

typedef enum corrie_sweep {
    CORRIE_REVERSE, /* a pass for each output */
    CORRIE_FORWARD  /* a pass for each input */
} corrie_sweep;

/* jacobian[i * input_count + j] = d outputs[i] / d inputs[j]. CORRIE_TOO_LARGE comes without a message. */
corrie_status corrie_differentiate(corrie_graph *graph, corrie_sweep sweep, int output_count,
                                   const corrie_node_id *outputs, int input_count, const corrie_node_id *inputs,
                                   corrie_node_id *jacobian);

#endif
