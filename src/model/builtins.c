/* The functions of plain values. C's own come from the table of operations. */
#include "model/builtins.h"

#include <limits.h>

#include "model/poses.h"

static corrie_status each_component(const corrie_call *c, corrie_value *result) {
    return corrie_value_map(c->builder, c->function->rule, c->count, c->arguments, result);
}

/* A choice between two members of a group is one too. */
static corrie_status where(const corrie_call *c, corrie_value *result) {
    CORRIE_TRY(each_component(c, result));
    if (c->arguments[0].shape.rank == 0 && c->arguments[1].group == c->arguments[2].group)
        result->group = c->arguments[1].group;
    return CORRIE_OK;
}

/* With one argument, over its components; with more, between them, component by component. */
static corrie_status reduce(const corrie_call *c, corrie_value *result) {
    const corrie_value first = c->arguments[0];
    const int count = c->count > 1 ? c->count : corrie_shape_size(first.shape);
    const corrie_shape scalar = {0, 1, 1};
    *result = c->count > 1 ? first : (corrie_value){.shape = scalar, .items = first.items};
    for (int k = 1; k < count; k++) {
        const corrie_value pair[] = {*result, c->count > 1 ? c->arguments[k]
                                                           : (corrie_value){.shape = scalar, .items = first.items + k}};
        CORRIE_TRY(corrie_value_map(c->builder, c->function->rule, 2, pair, result));
    }
    return CORRIE_OK;
}

static corrie_node_id if_less_or_nan(corrie_graph *graph, corrie_node_id left, corrie_node_id right,
                                     corrie_node_id maybe_nan) {
    const corrie_node_id less = corrie_graph_binary(graph, OP_LESS_EQUAL, left, right);
    return corrie_graph_binary(graph, OP_OR, less, corrie_graph_binary(graph, OP_NOT_EQUAL, maybe_nan, maybe_nan));
}

/* min and max pass a NaN on; fmin and fmax ignore it, as in C. */
static corrie_node_id smaller(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return node_select(graph, if_less_or_nan(graph, a, b, a), a, b);
}

static corrie_node_id larger(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return node_select(graph, if_less_or_nan(graph, b, a, a), a, b);
}

static corrie_node_id smaller_number(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return node_select(graph, if_less_or_nan(graph, a, b, b), a, b);
}

static corrie_node_id larger_number(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return node_select(graph, if_less_or_nan(graph, b, a, b), a, b);
}

static corrie_node_id sign(corrie_graph *graph, corrie_node_id a, corrie_node_id unused) {
    (void)unused;
    const corrie_node_id positive = corrie_graph_binary(graph, OP_LESS, NODE_ZERO, a);
    return node_sub(graph, positive, corrie_graph_binary(graph, OP_LESS, a, NODE_ZERO));
}

static corrie_node_id wrap(corrie_graph *graph, corrie_node_id a, corrie_node_id unused) {
    (void)unused;
    return corrie_wrap(graph, a);
}

static corrie_status dot(const corrie_call *c, corrie_value *result) {
    for (int k = 0; k < 2; k++) {
        if (c->arguments[k].shape.rank != 1)
            return corrie_wrong_argument(c, k, "a vector");
    }
    return corrie_value_join(c->builder, '@', c->arguments[0], c->arguments[1], result);
}

/* Its derivative at the zero vector is taken as 0. */
static corrie_status norm(const corrie_call *c, corrie_value *result) {
    const corrie_value v = c->arguments[0];
    CORRIE_TRY(corrie_builder_spend(c->builder, 2 * (int64_t)corrie_shape_size(v.shape)));
    const corrie_node_id square = corrie_dot_nodes(c->graph, corrie_shape_size(v.shape), v.items, v.items);
    const corrie_node_id root = corrie_graph_unary(c->graph, OP_SQRT, square);
    const corrie_node_id half_inverse = node_scale(c->graph, 0.5, node_over(c->graph, 1, root));
    const corrie_node_id slope = node_select(c->graph, root, half_inverse, NODE_ZERO);
    return corrie_value_scalar(c->builder, corrie_graph_apply(c->graph, OP_CHAIN, root, square, slope), result);
}

static corrie_status unit(const corrie_call *c, corrie_value *result) {
    const corrie_value v = c->arguments[0];
    if (v.shape.rank != 1)
        return corrie_wrong_argument(c, 0, "a vector");
    CORRIE_TRY(corrie_value_make(c->builder, v.shape, result));
    corrie_normalise_nodes(c->graph, v.shape.rows, v.items, result->items);
    return CORRIE_OK;
}

static corrie_status cross(const corrie_call *c, corrie_value *result) {
    const corrie_shape space = {1, 3, 1};
    for (int k = 0; k < 2; k++) {
        if (!corrie_shapes_equal(c->arguments[k].shape, space))
            return corrie_wrong_argument(c, k, "real[3]");
    }
    CORRIE_TRY(corrie_value_make(c->builder, space, result));
    const corrie_vector3 product =
        corrie_cross(c->graph, corrie_vector3_at(c->arguments[0].items), corrie_vector3_at(c->arguments[1].items));
    memcpy(result->items, product.at, sizeof product.at);
    return CORRIE_OK;
}

static corrie_status transpose(const corrie_call *c, corrie_value *result) {
    const corrie_value m = c->arguments[0];
    if (m.shape.rank != 2)
        return corrie_wrong_argument(c, 0, "a matrix");
    CORRIE_TRY(corrie_value_make(c->builder, (corrie_shape){2, m.shape.columns, m.shape.rows}, result));
    for (int i = 0; i < m.shape.rows; i++) {
        for (int j = 0; j < m.shape.columns; j++)
            result->items[j * m.shape.rows + i] = m.items[i * m.shape.columns + j];
    }
    return CORRIE_OK;
}

static corrie_status concat(const corrie_call *c, corrie_value *result) {
    int size = 0;
    for (int k = 0; k < c->count && size <= CORRIE_MAX_COMPONENTS; k++)
        size += corrie_shape_size(c->arguments[k].shape);
    CORRIE_TRY(corrie_value_make(c->builder, (corrie_shape){1, size, 1}, result));
    corrie_node_id *next = result->items;
    for (int k = 0; k < c->count; k++) {
        for (int i = 0; i < corrie_shape_size(c->arguments[k].shape); i++)
            *next++ = c->arguments[k].items[i];
    }
    return CORRIE_OK;
}

static const corrie_builtin builtins[] = {
    {"where", 3, 3, where, {.op = OP_SELECT}},
    {"abs", 1, 1, each_component, {.op = OP_FABS}},
    {"sign", 1, 1, each_component, {.formula = sign}},
    {"pow", 2, 2, each_component, {.formula = corrie_graph_power}},
    {"fmin", 2, 2, each_component, {.formula = smaller_number}},
    {"fmax", 2, 2, each_component, {.formula = larger_number}},
    {"min", 1, INT_MAX, reduce, {.formula = smaller}},
    {"max", 1, INT_MAX, reduce, {.formula = larger}},
    {"sum", 1, 1, reduce, {.op = OP_ADD}},
    {"dot", 2, 2, dot, {0}},
    {"norm", 1, 1, norm, {0}},
    {"cross", 2, 2, cross, {0}},
    {"unit", 1, 1, unit, {0}},
    {"wrap", 1, 1, each_component, {.formula = wrap}},
    {"transpose", 1, 1, transpose, {0}},
    {"concat", 1, INT_MAX, concat, {0}},
    {"arcsin", 1, 1, each_component, {.op = OP_ASIN}},
    {"arccos", 1, 1, each_component, {.op = OP_ACOS}},
    {"arctan", 1, 1, each_component, {.op = OP_ATAN}},
    {"arctan2", 2, 2, each_component, {.op = OP_ATAN2}},
    {"arcsinh", 1, 1, each_component, {.op = OP_ASINH}},
    {"arccosh", 1, 1, each_component, {.op = OP_ACOSH}},
    {"arctanh", 1, 1, each_component, {.op = OP_ATANH}},
    {0},
};

static bool find_in(const corrie_builtin *table, corrie_name name, corrie_builtin *found) {
    while (table->name && !corrie_name_is(name, table->name))
        table++;
    *found = *table;
    return table->name;
}

static bool find_builtin(corrie_name name, corrie_builtin *found) {
    if (find_in(builtins, name, found) || find_in(corrie_pose_builtins, name, found))
        return true;
    for (corrie_op op = 0; op < OP_COUNT; op++) {
        const corrie_op_info *info = &corrie_ops[op];
        *found = (corrie_builtin){info->name, info->operand_count, info->operand_count, each_component, {.op = op}};
        if (found->name && corrie_name_is(name, found->name))
            return true;
    }
    return false;
}

bool corrie_is_builtin(corrie_name name) {
    corrie_builtin function;
    return find_builtin(name, &function);
}

corrie_status corrie_call_builtin(corrie_builder *builder, corrie_name name, int count, const corrie_value *arguments,
                                  corrie_value *result) {
    corrie_builtin function;
    if (!find_builtin(name, &function))
        return SYNTAX_ERROR(builder->source, name.at, "unknown function '%.*s'", NAME_ARGUMENTS(name));
    if (count < function.least || count > function.most)
        return SYNTAX_ERROR(builder->source, name.at, "'%s' takes %s%d argument%s, not %d", function.name,
                            function.most > function.least ? "at least " : "", function.least,
                            function.least == 1 ? "" : "s", count);
    const corrie_call c = {builder, builder->graph, &function, count, arguments};
    return function.build(&c, result);
}
