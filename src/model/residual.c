#include "model/residual.h"

#include "model/derivative.h"

typedef struct compiler {
    corrie_builder *builder;
    corrie_graph graph;
    corrie_arena scratch;
    corrie_model_residual *residual;
    corrie_value *arguments;
    corrie_value result;
    int unknown_count; /* the components of all slots */
    corrie_node_id *unknowns;
    corrie_node_id *derivatives, *outputs;
} compiler;

/* Makes the inputs of the slots, or those of the data. */
static corrie_status make_inputs(compiler *c, const corrie_declaration *declarations, const corrie_parameter *p,
                                 bool slots) {
    for (int k = 0; p; p = p->next, k++) {
        if ((c->residual->arguments[k].variable >= 0) != slots)
            continue;
        corrie_shape shape;
        const corrie_declaration *table;
        CORRIE_TRY(corrie_resolve_type(c->builder->source, declarations, p->type, &shape, &table));
        CORRIE_TRY(corrie_value_make(c->builder, shape, &c->arguments[k]));
        for (int i = 0; i < corrie_shape_size(shape); i++) {
            c->arguments[k].items[i] = corrie_graph_input(&c->graph, slots);
            if (slots)
                c->unknowns[c->unknown_count++] = c->arguments[k].items[i];
        }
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
        const int width = r->arguments[k].variable >= 0 ? r->arguments[k].size : 0;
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

static corrie_status compile(compiler *c, const corrie_declaration *declarations, const corrie_declaration *d,
                             corrie_arena *arena) {
    corrie_model_residual *r = c->residual;
    c->arguments = corrie_host_alloc(&c->scratch, r->argument_count, sizeof *c->arguments);
    c->unknowns =
        corrie_host_alloc(&c->scratch, (int64_t)r->slot_count * CORRIE_MAX_VARIABLE_SIZE, sizeof *c->unknowns);
    CORRIE_TRY(c->scratch.status);
    CORRIE_TRY(corrie_graph_init(&c->graph, &c->scratch));
    CORRIE_TRY(make_inputs(c, declarations, d->parameters, true));
    CORRIE_TRY(make_inputs(c, declarations, d->parameters, false));
    CORRIE_TRY(corrie_expand(c->builder, declarations, d, c->arguments, &c->result));
    r->size = corrie_shape_size(c->result.shape);
    if (r->size > CORRIE_MAX_RESIDUAL_SIZE)
        return LIMIT_ERROR(c->builder->source, d->result->at, "a residual may have at most %d components, not %d",
                           CORRIE_MAX_RESIDUAL_SIZE, r->size);
    CORRIE_TRY(corrie_graph_schedule(&c->graph, r->size, c->result.items, arena, &r->value));
    return compile_jacobian(c, d->name, arena);
}

corrie_status corrie_compile_residual(corrie_builder *builder, const corrie_declaration *declarations,
                                      const corrie_declaration *declaration, corrie_arena *arena,
                                      corrie_model_residual *residual) {
    compiler c = {.builder = builder, .scratch = {.context = arena->context}, .residual = residual};
    builder->graph = &c.graph;
    builder->at = declaration->name.at;
    const corrie_status status = compile(&c, declarations, declaration, arena);
    builder->graph = NULL;
    corrie_arena_release(&c.scratch);
    return status;
}
