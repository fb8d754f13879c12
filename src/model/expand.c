#include "model/expand.h"

#include <math.h>

#include "model/poses.h"

enum {
    COMPARISONS_PER_STEP = 64 /* of names, when one is looked up */
};

typedef struct binding {
    corrie_name name;
    corrie_value value;
    const struct binding *outer;
} binding;

/* A residual or function that is being expanded. */
typedef struct frame {
    const corrie_declaration *declaration;
    const binding *bindings; /* the newest first, so that it hides the others */
    const struct frame *caller;
} frame;

typedef struct expander {
    corrie_builder *builder;
    corrie_source *source;
    const corrie_declaration *declarations;
    int declaration_count;
    const corrie_value *constants;
    frame *frame;
    int depth;
} expander;

static corrie_status resolve_builtin_type(corrie_source *source, corrie_type_syntax type,
                                          corrie_resolved_type *resolved) {
    corrie_manifold manifold = CORRIE_MANIFOLD_REAL;
    while (corrie_manifold_name(manifold) && !corrie_name_is(type.name, corrie_manifold_name(manifold)))
        manifold++;
    if (!corrie_manifold_name(manifold))
        return SYNTAX_ERROR(source, type.name.at, "unknown type '%.*s'", NAME_ARGUMENTS(type.name));
    if (manifold == CORRIE_MANIFOLD_UNIT && (type.shape.rank != 1 || type.shape.rows < 2))
        return SYNTAX_ERROR(source, type.name.at, "a unit vector needs one size of 2 or more, as in unit[3]");
    if (type.shape.rank > 0 && (manifold == CORRIE_MANIFOLD_ANGLE || corrie_is_group(manifold)))
        return SYNTAX_ERROR(source, type.name.at, "the type '%s' takes no size", corrie_manifold_name(manifold));
    resolved->manifold = manifold;
    resolved->shape = corrie_is_group(manifold) ? corrie_group_shape(manifold) : type.shape;
    return CORRIE_OK;
}

corrie_status corrie_resolve_type(corrie_source *source, const corrie_declaration *declarations,
                                  corrie_type_syntax type, corrie_resolved_type *resolved) {
    resolved->table = corrie_find_declaration(declarations, DECLARATION_VARIABLE, type.name);
    if (resolved->table && type.shape.rank > 0)
        return SYNTAX_ERROR(source, type.name.at, "an argument refers to one row of '%.*s'; add an argument for each",
                            NAME_ARGUMENTS(type.name));
    return resolve_builtin_type(source, resolved->table ? resolved->table->type : type, resolved);
}

static corrie_status expand(expander *x, const corrie_expression *e, corrie_value *result);

/* The builder, with its errors pointing to `at`. */
static corrie_builder *builder_at(const expander *x, const char *at) {
    x->builder->at = at;
    return x->builder;
}

static corrie_status bind(expander *x, corrie_name name, corrie_value value) {
    binding *newest = corrie_source_alloc(x->source, sizeof *newest);
    if (!newest)
        return CORRIE_OUT_OF_MEMORY;
    *newest = (binding){name, value, x->frame->bindings};
    x->frame->bindings = newest;
    return CORRIE_OK;
}

/* NULL if there is none. */
static const corrie_value *find_constant(const expander *x, corrie_name name) {
    const corrie_value *next = x->constants;
    for (const corrie_declaration *d = x->declarations; d; d = d->next) {
        if (d->kind == DECLARATION_CONSTANT && corrie_names_equal(d->name, name))
            return next;
        next += d->kind == DECLARATION_CONSTANT;
    }
    return NULL;
}

static corrie_status expand_name(expander *x, corrie_name name, corrie_value *result) {
    corrie_builder *builder = builder_at(x, name.at);
    int comparisons = 0;
    for (const binding *b = x->frame->bindings; b; b = b->outer, comparisons++) {
        if (corrie_names_equal(b->name, name)) {
            *result = b->value;
            return corrie_builder_spend(builder, comparisons / COMPARISONS_PER_STEP);
        }
    }
    CORRIE_TRY(corrie_builder_spend(builder, (comparisons + x->declaration_count) / COMPARISONS_PER_STEP));
    const corrie_value *constant = find_constant(x, name);
    if (constant) {
        *result = *constant;
        return CORRIE_OK;
    }
    if (corrie_find_declaration(x->declarations, DECLARATION_VARIABLE, name))
        return SYNTAX_ERROR(x->source, name.at, "'%.*s' is a table; reach its rows through an argument of that type",
                            NAME_ARGUMENTS(name));
    if (corrie_name_is(name, "pi"))
        return corrie_value_scalar(builder, corrie_graph_constant(builder->graph, M_PI), result);
    if (corrie_is_builtin(name) || corrie_find_declaration(x->declarations, DECLARATION_FUNCTION, name))
        return SYNTAX_ERROR(x->source, name.at, "'%.*s' is a function; give it arguments", NAME_ARGUMENTS(name));
    return SYNTAX_ERROR(x->source, name.at, "unknown name '%.*s'", NAME_ARGUMENTS(name));
}

/* An index or a bound. An omitted one keeps the value that *integer has. */
static corrie_status expand_integer(expander *x, const corrie_expression *e, int *integer) {
    if (e->kind == EXPRESSION_OMITTED)
        return CORRIE_OK;
    corrie_value value;
    CORRIE_TRY(expand(x, e, &value));
    const corrie_node node = x->builder->graph->nodes[value.items[0]];
    if (value.shape.rank > 0 || node.op != OP_CONSTANT || node.value != floor(node.value))
        return SYNTAX_ERROR(x->source, e->at, "expected a whole number that depends on no variable or data");
    if (fabs(node.value) > 1e9)
        return LIMIT_ERROR(x->source, e->at, "an index or a bound may be at most 1e9 in size");
    *integer = (int)node.value;
    return CORRIE_OK;
}

typedef struct range {
    int start, end;
    bool kept; /* a slice keeps its dimension, and an index drops it */
} range;

static corrie_status expand_subscript(expander *x, const corrie_expression *e, int size, range *r) {
    *r = (range){0, size, !e || e->kind == EXPRESSION_SLICE};
    if (!e)
        return CORRIE_OK;
    if (r->kept) {
        CORRIE_TRY(expand_integer(x, e->parts, &r->start));
        CORRIE_TRY(expand_integer(x, e->parts->next, &r->end));
        if (r->start < 0 || r->start >= r->end || r->end > size)
            return SYNTAX_ERROR(x->source, e->at, "the slice %d:%d is empty or outside 0:%d", r->start, r->end, size);
        return CORRIE_OK;
    }
    CORRIE_TRY(expand_integer(x, e, &r->start));
    r->end = r->start + 1;
    if (r->start < 0 || r->start >= size)
        return SYNTAX_ERROR(x->source, e->at, "the index %d is outside 0 to %d", r->start, size - 1);
    return CORRIE_OK;
}

static corrie_status expand_index(expander *x, const corrie_expression *e, corrie_value *result) {
    corrie_value whole;
    CORRIE_TRY(expand(x, e->parts, &whole));
    const corrie_expression *first = e->parts->next, *second = first->next;
    const corrie_expression *const subscripts[] = {first, second, second ? second->next : NULL};
    const corrie_expression *extra = subscripts[whole.shape.rank];
    if (extra) {
        const corrie_type_name name = corrie_name_type(whole.shape, CORRIE_MANIFOLD_REAL);
        return SYNTAX_ERROR(x->source, extra->at, "too many indices for a %s", name.text);
    }
    range rows, columns;
    CORRIE_TRY(expand_subscript(x, first, whole.shape.rows, &rows));
    CORRIE_TRY(expand_subscript(x, second, whole.shape.columns, &columns));
    const int rank = rows.kept + (columns.kept && whole.shape.rank == 2);
    const int height = rows.end - rows.start, width = columns.end - columns.start;
    const corrie_shape shape = rank == 2 ? (corrie_shape){2, height, width} : (corrie_shape){rank, height * width, 1};
    CORRIE_TRY(corrie_value_make(builder_at(x, e->at), shape, result));
    for (int i = 0; i < height; i++) {
        for (int j = 0; j < width; j++)
            result->items[i * width + j] = whole.items[(rows.start + i) * whole.shape.columns + columns.start + j];
    }
    return CORRIE_OK;
}

static int count_parts(const corrie_expression *e) {
    int count = 0;
    for (const corrie_expression *part = e->parts; part; part = part->next)
        count++;
    return count;
}

/* Stores element k of `count`: scalars make a vector, and vectors the rows of a matrix. */
static corrie_status store_element(corrie_builder *builder, corrie_value element, int k, int count,
                                   corrie_value *list) {
    const int width = element.shape.rows;
    const corrie_shape shape = {element.shape.rank + 1, count, width};
    if (shape.rank > 2 || (k > 0 && !corrie_shapes_equal(shape, list->shape)))
        return SYNTAX_ERROR(builder->source, builder->at,
                            "a list holds scalars, or vectors of one length; concat() joins other values");
    if (k == 0)
        CORRIE_TRY(corrie_value_make(builder, shape, list));
    memcpy(list->items + (size_t)k * (size_t)width, element.items, (size_t)width * sizeof *element.items);
    return CORRIE_OK;
}

/* The list of a `for`'s elements, or their sum. */
static corrie_status expand_for(expander *x, const corrie_expression *e, bool summed, corrie_value *result) {
    int start = 0, end = 0;
    CORRIE_TRY(expand_integer(x, e->parts->next, &start));
    CORRIE_TRY(expand_integer(x, e->parts->next->next, &end));
    if (start >= end && !summed)
        return SYNTAX_ERROR(x->source, e->parts->next->at, "the range %d:%d is empty", start, end);
    binding counter = {.name = e->name, .outer = x->frame->bindings};
    corrie_status status = corrie_value_scalar(x->builder, NODE_ZERO, result);
    x->frame->bindings = &counter;
    for (int i = start; i < end && status == CORRIE_OK; i++) {
        corrie_value element;
        corrie_builder *builder = builder_at(x, e->name.at);
        status = corrie_value_scalar(builder, corrie_graph_constant(builder->graph, i), &counter.value);
        if (status == CORRIE_OK)
            status = expand(x, e->parts, &element);
        if (status == CORRIE_OK && summed)
            status = corrie_value_join(builder_at(x, e->at), '+', *result, element, result);
        else if (status == CORRIE_OK)
            status = store_element(builder_at(x, e->at), element, i - start, end - start, result);
    }
    x->frame->bindings = counter.outer;
    return status;
}

static corrie_status expand_list(expander *x, const corrie_expression *e, corrie_value *result) {
    if (!e->parts)
        return SYNTAX_ERROR(x->source, e->at, "a list cannot be empty");
    if (e->parts->kind == EXPRESSION_FOR)
        return expand(x, e->parts, result);
    const int count = count_parts(e);
    int k = 0;
    for (const corrie_expression *part = e->parts; part; part = part->next) {
        corrie_value element;
        CORRIE_TRY(expand(x, part, &element));
        CORRIE_TRY(store_element(builder_at(x, part->at), element, k++, count, result));
    }
    return CORRIE_OK;
}

static corrie_status expand_statements(expander *x, const corrie_value *arguments, corrie_value *result) {
    const corrie_declaration *d = x->frame->declaration;
    for (const corrie_parameter *p = d->parameters; p; p = p->next)
        CORRIE_TRY(bind(x, p->name, *arguments++));
    for (const corrie_assignment *a = d->assignments; a; a = a->next) {
        corrie_value value;
        CORRIE_TRY(expand(x, a->value, &value));
        CORRIE_TRY(bind(x, a->name, value));
    }
    return expand(x, d->result, result);
}

static corrie_status expand_body(expander *x, const corrie_declaration *d, const corrie_value *arguments,
                                 corrie_value *result) {
    frame *caller = x->frame;
    frame callee = {.declaration = d, .caller = caller};
    x->frame = &callee;
    const corrie_status status = expand_statements(x, arguments, result);
    x->frame = caller;
    return status;
}

/* An argument whose type is not a group's is taken as plain numbers. */
static corrie_status check_argument(expander *x, const corrie_parameter *p, corrie_value *given, const char *at) {
    if (p->type.name.length == 0)
        return CORRIE_OK;
    corrie_resolved_type type;
    CORRIE_TRY(corrie_resolve_type(x->source, x->declarations, p->type, &type));
    const corrie_type_name wanted = corrie_name_type(type.shape, type.manifold);
    const corrie_type_name found = corrie_name_type(given->shape, given->group);
    if (corrie_is_group(type.manifold) ? type.manifold != given->group : !corrie_shapes_equal(type.shape, given->shape))
        return SYNTAX_ERROR(x->source, at, "argument '%.*s' must be %s, not %s", NAME_ARGUMENTS(p->name), wanted.text,
                            found.text);
    if (!corrie_is_group(type.manifold))
        *given = (corrie_value){.shape = given->shape, .items = given->items};
    return corrie_builder_spend(x->builder, x->declaration_count / COMPARISONS_PER_STEP);
}

static corrie_status check_call(expander *x, const corrie_expression *e, const corrie_declaration *function,
                                corrie_value *arguments) {
    for (const frame *f = x->frame; f; f = f->caller) {
        if (f->declaration == function)
            return SYNTAX_ERROR(x->source, e->at, "'%.*s' calls itself, which a model cannot do",
                                NAME_ARGUMENTS(e->name));
    }
    if (count_parts(e) != function->parameter_count)
        return SYNTAX_ERROR(x->source, e->at, "'%.*s' takes %d argument%s, not %d", NAME_ARGUMENTS(e->name),
                            function->parameter_count, function->parameter_count == 1 ? "" : "s", count_parts(e));
    const corrie_parameter *p = function->parameters;
    for (const corrie_expression *part = e->parts; part; part = part->next, p = p->next)
        CORRIE_TRY(check_argument(x, p, arguments++, part->at));
    return CORRIE_OK;
}

static corrie_status expand_call(expander *x, const corrie_expression *e, corrie_value *result) {
    CORRIE_TRY(corrie_builder_spend(builder_at(x, e->at), x->declaration_count / COMPARISONS_PER_STEP));
    const corrie_declaration *function = corrie_find_declaration(x->declarations, DECLARATION_FUNCTION, e->name);
    if (!function && corrie_name_is(e->name, "sum") && e->parts && e->parts->kind == EXPRESSION_FOR)
        return expand_for(x, e->parts, true, result);

    corrie_value *arguments = corrie_source_alloc(x->source, (size_t)count_parts(e) * sizeof *arguments);
    if (!arguments)
        return CORRIE_OUT_OF_MEMORY;
    int count = 0;
    for (const corrie_expression *part = e->parts; part; part = part->next)
        CORRIE_TRY(expand(x, part, &arguments[count++]));
    if (!function)
        return corrie_call_builtin(builder_at(x, e->at), e->name, count, arguments, result);
    CORRIE_TRY(check_call(x, e, function, arguments));
    return expand_body(x, function, arguments, result);
}

static corrie_status expand_chain(expander *x, const corrie_expression *e, corrie_value *result) {
    CORRIE_TRY(expand(x, e->parts, result));
    for (const corrie_expression *part = e->parts->next; part; part = part->next) {
        corrie_value operand;
        CORRIE_TRY(expand(x, part, &operand));
        CORRIE_TRY(corrie_join_poses(builder_at(x, part->joiner_at), part->joiner, *result, operand, result));
    }
    return CORRIE_OK;
}

/* `not a` is a == 0, and a missing operand is 0. */
static corrie_status expand_prefix(expander *x, const corrie_expression *e, corrie_value *result) {
    corrie_value operand;
    CORRIE_TRY(expand(x, e->parts, &operand));
    const corrie_scalar_rule rule = {.op = e->kind == EXPRESSION_NOT ? OP_EQUAL : OP_NEG};
    return corrie_value_map(builder_at(x, e->at), rule, 1, &operand, result);
}

static corrie_status expand_by_kind(expander *x, const corrie_expression *e, corrie_value *result) {
    switch (e->kind) {
    case EXPRESSION_NUMBER:
        return corrie_value_scalar(x->builder, corrie_graph_constant(x->builder->graph, e->number), result);
    case EXPRESSION_NAME:
        return expand_name(x, e->name, result);
    case EXPRESSION_CHAIN:
        return expand_chain(x, e, result);
    case EXPRESSION_CALL:
        return expand_call(x, e, result);
    case EXPRESSION_LIST:
        return expand_list(x, e, result);
    case EXPRESSION_FOR:
        return expand_for(x, e, false, result);
    case EXPRESSION_INDEX:
        return expand_index(x, e, result);
    default:
        return expand_prefix(x, e, result);
    }
}

static corrie_status expand(expander *x, const corrie_expression *e, corrie_value *result) {
    if (x->depth == CORRIE_MAX_EXPANSION_DEPTH)
        return LIMIT_ERROR(x->source, e->at, "operations and calls may be nested at most %d deep", x->depth);
    CORRIE_TRY(corrie_builder_spend(builder_at(x, e->at), 1));
    x->depth++;
    const corrie_status status = expand_by_kind(x, e, result);
    x->depth--;
    CORRIE_TRY(status);
    return corrie_builder_spend(builder_at(x, e->at), 0);
}

corrie_status corrie_expand(corrie_builder *builder, const corrie_declaration *declarations,
                            const corrie_declaration *residual, const corrie_value *arguments, corrie_value *result) {
    expander x = {.builder = builder,
                  .source = builder->source,
                  .declarations = declarations,
                  .constants = arguments + residual->parameter_count};
    for (const corrie_declaration *d = declarations; d; d = d->next)
        x.declaration_count++;
    return expand_body(&x, residual, arguments, result);
}
