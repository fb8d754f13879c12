#include "fit/motion.h"

#include "fit/passes.h"

static corrie_pass pass_over(const corrie_mover *mover, corrie_pass_kind kind, const corrie_unknown_table *table) {
    const corrie_problem *problem = mover->system->problem;
    const corrie_motion motion = {
        .table = problem->variables[table->variable],
        .manifold = problem->model->variables[table->variable].manifold,
        .first_unknown = table->first_unknown,
        .scale = mover->system->scale,
        .inset = mover->inset,
    };
    return (corrie_pass){kind, problem->precision, .motion = motion};
}

void corrie_mover_confine(corrie_mover *mover, double inset) {
    const corrie_unknowns *unknowns = mover->system->unknowns;
    mover->inset = inset;
    for (const corrie_unknown_table *table = unknowns->tables; table < unknowns->tables + unknowns->table_count;
         table++) {
        const corrie_pass pass = pass_over(mover, CORRIE_CLAMP, table);
        if (pass.motion.table.lower) {
            mover->has_bounds = true;
            corrie_pass_each(mover->system->problem->context, (int64_t)table->rows * table->size, &pass);
        }
    }
}

corrie_status corrie_mover_start(corrie_arena *arena, corrie_system *system, corrie_mover *mover) {
    const corrie_unknowns *unknowns = system->unknowns;
    *mover = (corrie_mover){.system = system, .has_bounds = system->problem->sharing.census.has_bounds};
    corrie_mover_confine(mover, 0);
    if (mover->has_bounds) {
        mover->work = corrie_backend_alloc(arena, unknowns->count, corrie_real_size(system->problem->precision));
        mover->frozen = corrie_backend_alloc(arena, unknowns->count, 1);
    }
    return arena->status;
}

corrie_status corrie_mover_freeze(corrie_mover *mover, double negligible) {
    corrie_system *system = mover->system;
    const corrie_unknowns *unknowns = system->unknowns;
    if (!mover->has_bounds)
        return CORRIE_OK;
    CORRIE_TRY(system->steps->gradient(system, mover->work));
    for (const corrie_unknown_table *table = unknowns->tables; table < unknowns->tables + unknowns->table_count;
         table++) {
        corrie_pass pass = pass_over(mover, CORRIE_FIND_FROZEN, table);
        pass.motion.gradient = mover->work;
        pass.motion.negligible = negligible;
        pass.motion.frozen = mover->frozen;
        corrie_pass_each(system->problem->context, (int64_t)table->rows * table->size, &pass);
    }
    return system->steps->freeze(system, mover->frozen);
}

corrie_status corrie_mover_try(corrie_mover *mover, const void *step, double length, const int32_t *failed_column) {
    corrie_system *system = mover->system;
    const corrie_unknowns *unknowns = system->unknowns;
    for (const corrie_unknown_table *table = unknowns->tables; table < unknowns->tables + unknowns->table_count;
         table++) {
        const bool is_flat = system->problem->model->variables[table->variable].manifold == CORRIE_MANIFOLD_REAL;
        corrie_pass pass = pass_over(mover, is_flat ? CORRIE_ADD_STEP : CORRIE_RETRACT_STEP, table);
        pass.motion.step = step;
        pass.motion.length = length;
        pass.motion.taken = mover->work;
        pass.motion.failed_column = failed_column;
        const int mark = system->tally->used;
        corrie_pass_sum(system->tally, CORRIE_SUM_MAGNITUDE, (int64_t)table->rows * (is_flat ? table->size : 1), &pass);
        if (table->first_unknown < unknowns->unsplit)
            corrie_tally_count_once(system->tally, mark);
    }
    return mover->has_bounds ? system->steps->measure(system, mover->work) : CORRIE_OK;
}

void corrie_mover_accept(corrie_mover *mover) {
    const corrie_unknowns *unknowns = mover->system->unknowns;
    for (int k = 0; k < unknowns->table_count; k++) {
        corrie_variable_table *table = &mover->system->problem->variables[unknowns->tables[k].variable];
        void *old_values = table->values;
        table->values = table->trial;
        table->trial = old_values;
    }
}
