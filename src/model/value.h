/* Scalars, vectors and matrices whose components are nodes of a graph, and the built-in operations on them. */
#ifndef CORRIE_MODEL_VALUE_H
#define CORRIE_MODEL_VALUE_H

#include "model/graph.h"
#include "model/syntax.h"

enum {
    CORRIE_MAX_STEPS = 2000000 /* to expand a whole model's functions and ranges: about one for each scalar operation */
};

typedef struct corrie_value {
    corrie_shape shape;
    corrie_node_id *items;
} corrie_value;

typedef struct corrie_builder {
    corrie_source *source;
    corrie_graph *graph;
    int64_t steps;
    const char *at; /* the place that errors point to */
} corrie_builder;

/* Counts work towards CORRIE_MAX_STEPS, and reports any failure of the graph. */
corrie_status corrie_builder_spend(corrie_builder *builder, int64_t steps);

/* Its components are NODE_ZERO. */
corrie_status corrie_value_make(corrie_builder *builder, corrie_shape shape, corrie_value *value);
corrie_status corrie_value_scalar(corrie_builder *builder, corrie_node_id node, corrie_value *value);

static inline bool corrie_shapes_equal(corrie_shape a, corrie_shape b) {
    return a.rank == b.rank && a.rows == b.rows && a.columns == b.columns;
}

/* A shape as its type is written, for messages. */
typedef struct corrie_shape_name {
    char text[32];
} corrie_shape_name;

corrie_shape_name corrie_name_shape(corrie_shape shape);

/* A scalar operation: `op` itself if `formula` is NULL. */
typedef struct corrie_scalar_rule {
    corrie_op op;
    corrie_node_id (*formula)(corrie_graph *graph, corrie_node_id a, corrie_node_id b);
} corrie_scalar_rule;

/* Applies a rule to each component of up to three operands, which are scalars or share one shape. */
corrie_status corrie_value_map(corrie_builder *builder, corrie_scalar_rule rule, int count,
                               const corrie_value *operands, corrie_value *result);

/* a JOINER b, where the joiner is a token's kind. */
corrie_status corrie_value_join(corrie_builder *builder, int joiner, corrie_value a, corrie_value b,
                                corrie_value *result);

corrie_node_id corrie_dot_nodes(corrie_graph *graph, int count, const corrie_node_id *a, const corrie_node_id *b);
void corrie_cross_nodes(corrie_graph *graph, const corrie_node_id a[3], const corrie_node_id b[3],
                        corrie_node_id result[3]);
void corrie_rotate_nodes(corrie_graph *graph, const corrie_node_id w[3], const corrie_node_id p[3],
                         corrie_node_id result[3]);

bool corrie_is_builtin(corrie_name name);

/* Calls the built-in function of that name, or says that there is none. */
corrie_status corrie_call_builtin(corrie_builder *builder, corrie_name name, int count, const corrie_value *arguments,
                                  corrie_value *result);

#endif
