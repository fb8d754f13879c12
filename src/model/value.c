#include "model/value.h"

#include "core/text.h"

corrie_status corrie_builder_spend(corrie_builder *builder, int64_t steps) {
    builder->steps += steps;
    if (builder->graph->full)
        return LIMIT_ERROR(builder->source, builder->at, "a residual may have at most %d operations", CORRIE_MAX_NODES);
    CORRIE_TRY(corrie_graph_status(builder->graph));
    if (builder->steps > CORRIE_MAX_STEPS)
        return LIMIT_ERROR(builder->source, builder->at,
                           "the model's functions and ranges expand to more than %d steps", CORRIE_MAX_STEPS);
    return CORRIE_OK;
}

corrie_status corrie_value_make(corrie_builder *builder, corrie_shape shape, corrie_value *value) {
    const int64_t size = (int64_t)shape.rows * shape.columns;
    if (size > CORRIE_MAX_COMPONENTS)
        return LIMIT_ERROR(builder->source, builder->at, "a value may have at most %d components",
                           CORRIE_MAX_COMPONENTS);
    CORRIE_TRY(corrie_builder_spend(builder, size));
    *value = (corrie_value){.shape = shape,
                            .items = corrie_source_alloc(builder->source, (size_t)size * sizeof *value->items)};
    return value->items ? CORRIE_OK : CORRIE_OUT_OF_MEMORY;
}

corrie_status corrie_value_scalar(corrie_builder *builder, corrie_node_id node, corrie_value *value) {
    CORRIE_TRY(corrie_value_make(builder, (corrie_shape){0, 1, 1}, value));
    value->items[0] = node;
    return CORRIE_OK;
}

corrie_type_name corrie_name_type(corrie_shape shape, corrie_manifold group) {
    corrie_type_name name = {"real"};
    if (corrie_is_group(group))
        corrie_format(name.text, sizeof name.text, "%s", corrie_manifold_name(group));
    else if (shape.rank == 1)
        corrie_format(name.text, sizeof name.text, "real[%d]", shape.rows);
    else if (shape.rank == 2)
        corrie_format(name.text, sizeof name.text, "real[%d, %d]", shape.rows, shape.columns);
    return name;
}

static corrie_status mismatch(corrie_builder *builder, corrie_shape a, corrie_shape b) {
    const corrie_type_name first = corrie_name_type(a, CORRIE_MANIFOLD_REAL),
                           second = corrie_name_type(b, CORRIE_MANIFOLD_REAL);
    return SYNTAX_ERROR(builder->source, builder->at, "the shapes %s and %s do not match", first.text, second.text);
}

corrie_status corrie_value_map(corrie_builder *builder, corrie_scalar_rule rule, int count,
                               const corrie_value *operands, corrie_value *result) {
    corrie_shape shape = operands[0].shape;
    for (int k = 1; k < count; k++) {
        if (shape.rank == 0)
            shape = operands[k].shape;
        if (operands[k].shape.rank > 0 && !corrie_shapes_equal(shape, operands[k].shape))
            return mismatch(builder, shape, operands[k].shape);
    }
    CORRIE_TRY(corrie_value_make(builder, shape, result));
    for (int i = 0; i < corrie_shape_size(shape); i++) {
        corrie_node_id x[3] = {NODE_ZERO, NODE_ZERO, NODE_ZERO};
        for (int k = 0; k < count; k++)
            x[k] = operands[k].items[operands[k].shape.rank > 0 ? i : 0];
        result->items[i] = rule.formula ? rule.formula(builder->graph, x[0], x[1])
                                        : corrie_graph_apply(builder->graph, rule.op, x[0], x[1], x[2]);
    }
    return CORRIE_OK;
}

/* A vector counts as a row on the left and as a column on the right. */
static corrie_status matrix_product(corrie_builder *builder, corrie_value a, corrie_value b, corrie_value *result) {
    if (a.shape.rank == 0 || b.shape.rank == 0)
        return SYNTAX_ERROR(builder->source, builder->at, "'@' multiplies vectors and matrices; use '*' with a scalar");
    const int rows = a.shape.rank == 2 ? a.shape.rows : 1, inner = b.shape.rows, columns = b.shape.columns;
    if (corrie_shape_size(a.shape) != rows * inner)
        return mismatch(builder, a.shape, b.shape);
    const int rank = a.shape.rank + b.shape.rank - 2;
    CORRIE_TRY(corrie_value_make(
        builder, rank == 2 ? (corrie_shape){2, rows, columns} : (corrie_shape){rank, rows * columns, 1}, result));
    CORRIE_TRY(corrie_builder_spend(builder, 2 * (int64_t)rows * inner * columns));
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            corrie_node_id sum = NODE_ZERO;
            for (int k = 0; k < inner; k++)
                sum = node_add(builder->graph, sum,
                               node_mul(builder->graph, a.items[i * inner + k], b.items[k * columns + j]));
            result->items[i * columns + j] = sum;
        }
    }
    return CORRIE_OK;
}

/* The components of a vector share the reciprocal of a divisor that varies, as their derivatives do anyway. */
static corrie_node_id shared_quotient(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return corrie_graph_apply(graph, OP_QUOTIENT, a, b, node_over(graph, 1, b));
}

corrie_status corrie_value_join(corrie_builder *builder, int joiner, corrie_value a, corrie_value b,
                                corrie_value *result) {
    static const struct {
        int joiner;
        corrie_op op;
    } operators[] = {{'+', OP_ADD},
                     {'-', OP_SUB},
                     {'*', OP_MUL},
                     {'/', OP_DIV},
                     {'<', OP_LESS},
                     {'>', OP_LESS},
                     {TOKEN_LESS_EQUAL, OP_LESS_EQUAL},
                     {TOKEN_GREATER_EQUAL, OP_LESS_EQUAL},
                     {TOKEN_EQUAL, OP_EQUAL},
                     {TOKEN_NOT_EQUAL, OP_NOT_EQUAL},
                     {TOKEN_AND, OP_AND},
                     {TOKEN_OR, OP_OR}};
    if (joiner == '@')
        return matrix_product(builder, a, b, result);
    corrie_scalar_rule rule = {.formula = corrie_graph_power};
    for (int k = 0; k < CORRIE_COUNT_OF(operators); k++) {
        if (operators[k].joiner == joiner)
            rule = (corrie_scalar_rule){.op = operators[k].op};
    }
    if (joiner == '/' && corrie_shape_size(a.shape) > 1 && b.shape.rank == 0)
        rule.formula = shared_quotient;
    const bool swap = joiner == '>' || joiner == TOKEN_GREATER_EQUAL;
    const corrie_value operands[] = {swap ? b : a, swap ? a : b};
    return corrie_value_map(builder, rule, 2, operands, result);
}
