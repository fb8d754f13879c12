#include "model/residual.h"

#include "model/derivative.h"
#include "model/poses.h"

typedef struct compiler {
    corrie_builder *builder;
    corrie_graph graph;
    corrie_arena scratch;
    corrie_model_residual *residual;
    corrie_value *arguments; /* and then the constants */
    corrie_value result;
    int unknown_count; /* the components of all slots' tangents */
    corrie_node_id *unknowns;
    corrie_node_id *derivatives, *outputs;
} compiler;

/* Makes a variable's curved part vary with new components of the step; the inputs of that part do not vary. */
static corrie_status attach_step(compiler *c, corrie_manifold manifold, corrie_value *value) {
    const int size = corrie_shape_size(value->shape), first = corrie_manifold_additive_size(manifold, size);
    const corrie_node_id *step = c->unknowns + c->unknown_count;
    for (int k = first; k < size - 1; k++)
        c->unknowns[c->unknown_count++] = corrie_graph_step(&c->graph);
    if (manifold == CORRIE_MANIFOLD_UNIT) {
        corrie_unit_with_step(&c->graph, size, step, value->items);
        return CORRIE_OK;
    }
    corrie_pose pose = {.translation = corrie_vector3_at(value->items), .turn = corrie_vector3_at(step)};
    memcpy(pose.q, value->items + first, sizeof pose.q);
    return corrie_value_of_pose(c->builder, manifold, &pose, value);
}

static corrie_status make_input(compiler *c, const corrie_declaration *declarations, corrie_type_syntax syntax,
                                corrie_value *value) {
    corrie_resolved_type type;
    CORRIE_TRY(corrie_resolve_type(c->builder->source, declarations, syntax, &type));
    CORRIE_TRY(corrie_value_make(c->builder, type.shape, value));
    value->group = corrie_is_group(type.manifold) ? type.manifold : CORRIE_MANIFOLD_REAL;
    const bool has_unit_part = corrie_manifold_has_unit_part(type.manifold);
    const int size = corrie_shape_size(type.shape);
    const int unknowns = has_unit_part ? corrie_manifold_additive_size(type.manifold, size) : size;
    for (int i = 0; i < size; i++) {
        const bool unknown = type.table && i < unknowns;
        value->items[i] = corrie_graph_input(&c->graph, unknown);
        if (unknown)
            c->unknowns[c->unknown_count++] = value->items[i];
    }
    return type.table && has_unit_part ? attach_step(c, type.manifold, value) : CORRIE_OK;
}

/* In the order that model.h promises: slots, data, constants. */
static corrie_status make_inputs(compiler *c, const corrie_declaration *declarations,
                                 const corrie_declaration *residual) {
    for (int data = 0; data < 2; data++) {
        int k = 0;
        for (const corrie_parameter *p = residual->parameters; p; p = p->next, k++) {
            if ((c->residual->arguments[k].variable < 0) == data)
                CORRIE_TRY(make_input(c, declarations, p->type, &c->arguments[k]));
        }
    }
    corrie_value *constant = c->arguments + residual->parameter_count;
    for (const corrie_declaration *d = declarations; d; d = d->next) {
        if (d->kind == DECLARATION_CONSTANT)
            CORRIE_TRY(make_input(c, NULL, d->type, constant++));
    }
    return CORRIE_OK;
}

/* The outputs in the order that model.h promises. Returns their number. */
static int arrange_outputs(const compiler *c) {
    const corrie_model_residual *r = c->residual;
    int count = 0, first_column = 0;
    for (int i = 0; i < r->size; i++)
        c->outputs[count++] = c->result.items[i];
    for (int k = 0; k < r->argument_count; k++) {
        const corrie_model_argument *a = &r->arguments[k];
        const int width = a->variable >= 0 ? corrie_manifold_tangent_size(a->manifold, a->size) : 0;
        for (int i = 0; i < r->size; i++) {
            for (int j = 0; j < width; j++)
                c->outputs[count++] = c->derivatives[i * c->unknown_count + first_column + j];
        }
        first_column += width;
    }
    return count;
}

/* Keeps the Jacobian's program by this sweep, in `kept`, if it fits and is shorter than the one there. */
static corrie_status try_sweep(compiler *c, corrie_sweep sweep, corrie_arena *kept) {
    const int node_count = c->graph.count;
    corrie_arena arena = {.context = kept->context};
    corrie_program program, *best = &c->residual->jacobian;
    corrie_status status = corrie_differentiate(&c->graph, sweep, c->residual->size, c->result.items, c->unknown_count,
                                                c->unknowns, c->derivatives);
    if (status == CORRIE_OK)
        status = corrie_graph_schedule(&c->graph, arrange_outputs(c), c->outputs, &arena, &program);
    if (status == CORRIE_OK && (best->output_count == 0 || program.operation_count < best->operation_count)) {
        *best = program;
        corrie_arena_release(kept);
        corrie_arena_adopt(kept, &arena);
    }
    corrie_arena_release(&arena);
    corrie_graph_truncate(&c->graph, node_count);
    return status == CORRIE_TOO_LARGE ? CORRIE_OK : status;
}

static corrie_status compile_jacobian(compiler *c, corrie_name name, corrie_arena *arena) {
    const int size = c->residual->size;
    c->derivatives = corrie_host_alloc(&c->scratch, (int64_t)size * c->unknown_count, sizeof *c->derivatives);
    c->outputs = corrie_host_alloc(&c->scratch, (int64_t)size * (c->unknown_count + 1), sizeof *c->outputs);
    CORRIE_TRY(c->scratch.status);

    corrie_arena kept = {.context = arena->context};
    corrie_status status = try_sweep(c, CORRIE_REVERSE, &kept);
    if (status == CORRIE_OK && c->unknown_count <= 2 * size + 16) /* with more, it has no chance worth its time */
        status = try_sweep(c, CORRIE_FORWARD, &kept);
    corrie_arena_adopt(arena, &kept);
    if (status == CORRIE_OK && c->residual->jacobian.output_count == 0)
        return LIMIT_ERROR(c->builder->source, name.at, "with its derivatives, '%.*s' has more than %d operations",
                           NAME_ARGUMENTS(name), CORRIE_MAX_NODES);
    return status;
}

static corrie_status sum_result(compiler *c) {
    const corrie_value terms = c->result;
    CORRIE_TRY(corrie_value_make(c->builder, (corrie_shape){0, 1, 1}, &c->result));
    c->result.items[0] = NODE_ZERO;
    for (int i = 0; i < corrie_shape_size(terms.shape); i++)
        c->result.items[0] = node_add(&c->graph, c->result.items[0], terms.items[i]);
    return corrie_builder_spend(c->builder, corrie_shape_size(terms.shape));
}

static corrie_status compile(compiler *c, const corrie_declaration *declarations, const corrie_declaration *d,
                             corrie_model *model) {
    corrie_model_residual *r = c->residual;
    c->arguments = corrie_host_alloc(&c->scratch, r->argument_count + model->constant_count, sizeof *c->arguments);
    c->unknowns =
        corrie_host_alloc(&c->scratch, (int64_t)r->slot_count * CORRIE_MAX_VARIABLE_SIZE, sizeof *c->unknowns);
    CORRIE_TRY(c->scratch.status);
    CORRIE_TRY(corrie_graph_init(&c->graph, &c->scratch));
    CORRIE_TRY(make_inputs(c, declarations, d));
    CORRIE_TRY(corrie_expand(c->builder, declarations, d, c->arguments, &c->result));
    if (r->is_cost)
        CORRIE_TRY(sum_result(c));
    r->size = corrie_shape_size(c->result.shape);
    if (r->size > CORRIE_MAX_RESIDUAL_SIZE)
        return LIMIT_ERROR(c->builder->source, d->result->at, "a residual may have at most %d components, not %d",
                           CORRIE_MAX_RESIDUAL_SIZE, r->size);
    CORRIE_TRY(corrie_graph_schedule(&c->graph, r->size, c->result.items, &model->arena, &r->value));
    return compile_jacobian(c, d->name, &model->arena);
}

corrie_status corrie_compile_residual(corrie_builder *builder, const corrie_declaration *declarations,
                                      const corrie_declaration *declaration, corrie_model *model,
                                      corrie_model_residual *residual) {
    compiler c = {.builder = builder, .scratch = {.context = model->arena.context}, .residual = residual};
    builder->graph = &c.graph;
    builder->at = declaration->name.at;
    const corrie_status status = compile(&c, declarations, declaration, model);
    builder->graph = NULL;
    corrie_arena_release(&c.scratch);
    return status;
}
