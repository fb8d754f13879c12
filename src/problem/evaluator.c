#include "problem/evaluator.h"

#include <math.h>

_Static_assert(CORRIE_COUNT_OF(((corrie_evaluation *)0)->slots) == CORRIE_MAX_SLOTS, "a kernel takes every slot");

static const corrie_evaluator_steps *steps_of(const corrie_evaluator *evaluator) {
    return CORRIE_STEPS(evaluator->problem->context, corrie_evaluator);
}

static corrie_status build(corrie_evaluator *evaluator) {
    corrie_arena *arena = &evaluator->arena;
    CORRIE_TRY(corrie_layout_build(arena, evaluator->problem, &evaluator->layout));
    /* In one trial step, each residual table is evaluated twice and summed once more, each variable table is summed,
     * and so are the elimination and the factorisation. */
    const int tables = evaluator->layout.table_count;
    CORRIE_TRY(
        corrie_tally_create(arena, 3 * tables + evaluator->problem->model->variable_count + 2, &evaluator->tally));
    evaluator->first_bad = corrie_backend_alloc(arena, tables, sizeof *evaluator->first_bad);
    CORRIE_TRY(arena->status);
    return steps_of(evaluator)->prepare(evaluator);
}

corrie_status corrie_evaluator_attach(corrie_problem *problem) {
    if (problem->evaluator)
        return CORRIE_OK;
    corrie_arena arena = {.context = problem->context};
    corrie_evaluator *evaluator = corrie_host_alloc(&arena, 1, sizeof *evaluator);
    CORRIE_TRY(arena.status);
    *evaluator = (corrie_evaluator){.arena = arena, .problem = problem};
    const corrie_status status = build(evaluator);
    if (status == CORRIE_OK)
        problem->evaluator = evaluator;
    else
        corrie_evaluator_destroy(evaluator);
    return status;
}

void corrie_evaluator_destroy(corrie_evaluator *evaluator) {
    if (evaluator)
        corrie_arena_release(&evaluator->arena);
}

corrie_status corrie_evaluator_reserve_jacobian(corrie_evaluator *evaluator) {
    if (evaluator->has_jacobian)
        return CORRIE_OK;
    const corrie_precision precision = evaluator->problem->precision;
    corrie_arena room = {.context = evaluator->problem->context};
    for (int t = 0; t < evaluator->layout.table_count; t++) {
        corrie_table_layout *table = &evaluator->layout.tables[t];
        table->residuals = corrie_backend_alloc(&room, (int64_t)table->rows * table->size, corrie_real_size(precision));
        for (corrie_slot_layout *slot = table->slots; slot < table->slots + table->slot_count; slot++)
            if (slot->active)
                slot->jacobian =
                    steps_of(evaluator)->new_jacobian(&room, precision, table->rows, table->size * slot->size);
    }
    const corrie_status status = room.status;
    evaluator->has_jacobian = status == CORRIE_OK;
    if (evaluator->has_jacobian)
        corrie_arena_adopt(&evaluator->arena, &room);
    corrie_arena_release(&room);
    return status;
}

static void evaluate_table(corrie_evaluator *evaluator, int t, corrie_evaluation_kind kind) {
    const corrie_problem *problem = evaluator->problem;
    const corrie_table_layout *table = &evaluator->layout.tables[t];
    const bool at_trial = kind == CORRIE_COST_AT_TRIAL;
    const int pieces = corrie_tally_pieces(table->rows, steps_of(evaluator)->rows_per_piece);
    corrie_evaluation arguments = {
        .rows = table->rows,
        .given_row = table->given_row,
        .data = problem->residuals[table->number].data,
        .residuals = table->residuals,
        .costs = corrie_tally_take(&evaluator->tally, at_trial ? CORRIE_SUM_TRIAL_COST : CORRIE_SUM_COST, 1, pieces),
        .first_bad = at_trial ? NULL : (unsigned long long *)evaluator->first_bad + t,
    };
    for (int s = 0; s < table->slot_count; s++) {
        const corrie_slot_layout *slot = &table->slots[s];
        const corrie_variable_table *variables = &problem->variables[slot->variable];
        arguments.slots[s] = (corrie_evaluated_slot){at_trial && slot->active ? variables->trial : variables->values,
                                                     variables->fixed, slot->index, slot->position, slot->jacobian};
    }
    steps_of(evaluator)->evaluate(evaluator, t, kind == CORRIE_JACOBIAN_AT_VALUES, &arguments, pieces);
}

void corrie_evaluate(corrie_evaluator *evaluator, corrie_evaluation_kind kind) {
    const int tables = evaluator->layout.table_count;
    if (kind != CORRIE_COST_AT_TRIAL)
        corrie_fill_bytes(evaluator->problem->context, evaluator->first_bad, 0xff, (size_t)tables * sizeof(uint64_t));
    for (int t = 0; t < tables; t++)
        evaluate_table(evaluator, t, kind);
}

corrie_status corrie_evaluator_explain(corrie_evaluator *evaluator, corrie_status status) {
    corrie_context *context = evaluator->problem->context;
    const corrie_layout *layout = &evaluator->layout;
    uint64_t first_bad[CORRIE_MAX_TABLES];
    CORRIE_TRY(
        corrie_download(context, first_bad, evaluator->first_bad, (size_t)layout->table_count * sizeof(uint64_t)));
    for (int t = 0; t < layout->table_count; t++)
        if (first_bad[t] != UINT64_MAX)
            return CORRIE_FAIL(context, status, "table '%s', row %lld (counted from 0): %s is not finite",
                               evaluator->problem->model->residuals[layout->tables[t].number].name,
                               (long long)(first_bad[t] / 2),
                               first_bad[t] % 2 ? "a derivative" : "the residual, or its square,");
    return CORRIE_FAIL(context, status, "the cost overflows: scale the residuals down");
}

corrie_status corrie_evaluate_checked(corrie_evaluator *evaluator, corrie_evaluation_kind kind, double *cost) {
    evaluator->tally.used = 0; /* a failed solve may have left sums unread */
    corrie_evaluate(evaluator, kind);
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_tally_read(&evaluator->tally, sums));
    *cost = sums[CORRIE_SUM_COST];
    return isfinite(*cost) ? CORRIE_OK : corrie_evaluator_explain(evaluator, CORRIE_INVALID_DATA);
}
