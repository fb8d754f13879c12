/* Scalars, vectors and matrices whose components are nodes of a graph, and the operators on them. */
#ifndef CORRIE_MODEL_VALUE_H
#define CORRIE_MODEL_VALUE_H

#include "corrie/model.h"
#include "model/geometry.h"
#include "model/syntax.h"

enum {
    CORRIE_MAX_STEPS = 2000000 /* to expand a whole model's functions and ranges: about one for each scalar operation */
};

typedef struct corrie_value {
    corrie_shape shape;
    corrie_node_id *items;
    corrie_manifold group;   /* so3, se2 or se3; or else real, since formulas take angles and unit vectors as numbers */
    const corrie_pose *pose; /* the same element of that group; if NULL, it is found from the items */
} corrie_value;

static inline bool corrie_is_group(corrie_manifold manifold) {
    return manifold == CORRIE_MANIFOLD_SO3 || manifold == CORRIE_MANIFOLD_SE2 || manifold == CORRIE_MANIFOLD_SE3;
}

typedef struct corrie_builder {
    corrie_source *source;
    corrie_graph *graph;
    int64_t steps;
    const char *at; /* the place that errors point to */
} corrie_builder;

/* Counts work towards CORRIE_MAX_STEPS, and reports any failure of the graph. */
corrie_status corrie_builder_spend(corrie_builder *builder, int64_t steps);

/* A plain value, whose components are NODE_ZERO. */
corrie_status corrie_value_make(corrie_builder *builder, corrie_shape shape, corrie_value *value);
corrie_status corrie_value_scalar(corrie_builder *builder, corrie_node_id node, corrie_value *value);

static inline bool corrie_shapes_equal(corrie_shape a, corrie_shape b) {
    return a.rank == b.rank && a.rows == b.rows && a.columns == b.columns;
}

/* A type as it is written, for messages. */
typedef struct corrie_type_name {
    char text[32];
} corrie_type_name;

corrie_type_name corrie_name_type(corrie_shape shape, corrie_manifold group);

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

#endif
