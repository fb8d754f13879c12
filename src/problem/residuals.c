/* A problem's residual tables, and the constants that they share. */
#include <string.h>

#include "core/text.h"
#include "problem/callbacks.h"
#include "problem/evaluator.h"
#include "problem/weights.h"

static corrie_status find_table_of_formulas(const corrie_change *change, int *number) {
    if (change->problem->callbacks)
        return CORRIE_FAIL(change->problem->context, CORRIE_INVALID_ARGUMENT,
                           "this problem's residuals come from its callbacks");
    return corrie_find_residual_table(change, number);
}

/* An argument's columns among a table's data. */
static corrie_array data_view(const corrie_problem *problem, const corrie_model_residual *residual,
                              const corrie_residual_table *table, const corrie_model_argument *argument) {
    const char *first = (const char *)table->data + (size_t)argument->place * corrie_real_size(problem->precision);
    corrie_array view = corrie_reals_view(problem, first, table->rows, argument->size);
    view.row_stride = residual->data_size;
    return view;
}

static corrie_status check_argument(corrie_change *change, const corrie_model_argument *argument,
                                    const corrie_array *array, int64_t rows) {
    corrie_format(change->label, sizeof change->label, "argument '%s' of table '%s'", argument->name, change->table);
    return corrie_array_check(change->problem->context, array, rows, argument->variable < 0 ? argument->size : 1,
                              change->label);
}

static corrie_status copy_indices(const corrie_change *change, const corrie_array *given, int32_t *indices) {
    corrie_context *context = change->problem->context;
    const corrie_array view = corrie_backend_array(context, indices, CORRIE_INT32, given->rows, 1);
    CORRIE_TRY(corrie_array_copy(context, &view, given));
    if (change->index_base == 1)
        corrie_index_each(context, given->rows, &(corrie_index_job){CORRIE_REBASE, .rebase = {indices}});
    return CORRIE_OK;
}

static corrie_status check_arrays(const corrie_change *change, const corrie_model_residual *residual,
                                  int64_t kept_rows) {
    corrie_context *context = change->problem->context;
    if (change->array_count != residual->argument_count || !change->arrays)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "table '%s' takes %d arrays, one per argument, not %d",
                           change->table, residual->argument_count, change->arrays ? change->array_count : 0);
    if (change->index_base != 0 && change->index_base != 1)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "index_base must be 0 or 1, not %d", change->index_base);
    if (change->arrays[0].rows > CORRIE_MAX_RESIDUAL_ROWS - kept_rows)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "table '%s' would have more rows than the limit of 2^30",
                           change->table);
    return CORRIE_OK;
}

/* Takes the memory of a table of made->rows rows, and copies the first `kept_rows` from the old one. */
static corrie_status begin_table(corrie_change *change, const corrie_model_residual *residual,
                                 const corrie_residual_table *old, int64_t kept_rows, corrie_residual_table *made) {
    corrie_context *context = change->problem->context;
    made->data = corrie_new_reals(change, made->rows, residual->data_size).data;
    for (int s = 0; s < residual->slot_count; s++)
        made->indices[s] = corrie_backend_alloc(&change->scratch, made->rows, sizeof(int32_t));
    CORRIE_TRY(change->scratch.status);
    corrie_copy(context, made->data, old->data,
                (size_t)(kept_rows * residual->data_size) * corrie_real_size(change->problem->precision));
    for (int s = 0; s < residual->slot_count; s++)
        corrie_copy(context, made->indices[s], old->indices[s], (size_t)kept_rows * sizeof(int32_t));
    return CORRIE_OK;
}

static corrie_status copy_arguments(corrie_change *change, const corrie_model_residual *residual, int64_t first,
                                    const corrie_residual_table *made) {
    for (int a = 0; a < residual->argument_count; a++) {
        const corrie_model_argument *argument = &residual->arguments[a];
        const corrie_array *given = &change->arrays[a];
        CORRIE_TRY(check_argument(change, argument, given, made->rows - first));
        if (argument->variable >= 0) {
            CORRIE_TRY(copy_indices(change, given, made->indices[argument->place] + first));
        } else {
            const corrie_array columns =
                corrie_rows_of(data_view(change->problem, residual, made, argument), first, given->rows);
            CORRIE_TRY(corrie_copy_values(change, &columns, given, argument->manifold));
        }
    }
    return CORRIE_OK;
}

static corrie_status set_residuals(corrie_change *change) {
    corrie_problem *problem = change->problem;
    int t = 0;
    CORRIE_TRY(find_table_of_formulas(change, &t));
    const corrie_model_residual *residual = &problem->model->residuals[t];
    corrie_residual_table *table = &problem->residuals[t];
    const int64_t first = change->appends ? table->rows : 0;
    CORRIE_TRY(check_arrays(change, residual, first));

    const int64_t added = corrie_max(change->arrays[0].rows, 0);
    corrie_residual_table made = {(int32_t)(first + added), change->index_base, .weighting = table->weighting};
    CORRIE_TRY(begin_table(change, residual, table, first, &made));
    CORRIE_TRY(copy_arguments(change, residual, first, &made));
    if (change->appends)
        CORRIE_TRY(corrie_weights_extend(change, residual->size, first, added, change->extra, &made.weighting));
    else if (made.weighting.by_row)
        made.weighting = (corrie_weighting){.loss = made.weighting.loss, .loss_scale = made.weighting.loss_scale};

    corrie_problem_forget_analysis(problem);
    corrie_weights_replace(problem, table, &made.weighting);
    corrie_free(&problem->arena, table->data);
    for (int s = 0; s < residual->slot_count; s++)
        corrie_free(&problem->arena, table->indices[s]);
    *table = made;
    corrie_arena_adopt(&problem->arena, &change->scratch);
    return CORRIE_OK;
}

/* Overwrites `to` only once the new values have passed their checks. */
static corrie_status overwrite(corrie_change *change, const corrie_array *to, corrie_manifold manifold) {
    const corrie_array checked = corrie_new_reals(change, to->rows, to->cols);
    CORRIE_TRY(change->scratch.status);
    CORRIE_TRY(corrie_copy_values(change, &checked, change->arrays, manifold));
    return corrie_array_copy(change->problem->context, to, &checked);
}

static corrie_status set_data(corrie_change *change) {
    corrie_problem *problem = change->problem;
    int t = 0;
    CORRIE_TRY(find_table_of_formulas(change, &t));
    const corrie_model_residual *residual = &problem->model->residuals[t];
    const corrie_residual_table *table = &problem->residuals[t];
    const char *name = change->argument ? change->argument : "";
    for (const corrie_model_argument *argument = residual->arguments;
         argument < residual->arguments + residual->argument_count; argument++) {
        if (argument->variable >= 0 || strcmp(argument->name, name) != 0)
            continue;
        CORRIE_TRY(check_argument(change, argument, change->arrays, table->rows));
        if (table->rows == 0)
            return CORRIE_OK;
        const corrie_array columns = data_view(problem, residual, table, argument);
        return overwrite(change, &columns, argument->manifold);
    }
    return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "table '%s' has no data argument '%s'", change->table,
                       name);
}

static corrie_status set_constant(corrie_change *change) {
    corrie_problem *problem = change->problem;
    for (int c = 0; c < problem->model->constant_count; c++) {
        const corrie_model_constant *constant = &problem->model->constants[c];
        if (strcmp(constant->name, change->table) != 0)
            continue;
        corrie_format(change->label, sizeof change->label, "constant '%s'", constant->name);
        CORRIE_TRY(corrie_array_check(problem->context, change->arrays, 1, constant->size, change->label));
        const char *first = (char *)problem->constants + (size_t)constant->place * corrie_real_size(problem->precision);
        const corrie_array place = corrie_reals_view(problem, first, 1, constant->size);
        CORRIE_TRY(overwrite(change, &place, constant->manifold));
        problem->is_constant_set[c] = true;
        return CORRIE_OK;
    }
    return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the model has no constant '%s'", change->table);
}

static corrie_status get_residuals(corrie_change *change) {
    corrie_problem *problem = change->problem;
    int t = 0;
    CORRIE_TRY(corrie_find_residual_table(change, &t));
    const int64_t rows = problem->residuals[t].rows, size = problem->model->residuals[t].size;
    CORRIE_TRY(corrie_check_result_array(change, rows, size));
    const corrie_array residuals = corrie_new_reals(change, rows, size);
    CORRIE_TRY(change->scratch.status);
    if (problem->callbacks) {
        CORRIE_TRY(corrie_callbacks_residuals(problem, residuals.data));
    } else {
        CORRIE_TRY(corrie_evaluator_attach(problem));
        corrie_evaluate_plain_residuals(problem->evaluator, t, residuals.data);
    }
    return corrie_array_copy(problem->context, change->arrays, &residuals);
}

corrie_status corrie_problem_set_residuals(corrie_problem *problem, const char *table, const corrie_array *arguments,
                                           int argument_count, int index_base) {
    return corrie_change_run(set_residuals, (corrie_change){problem, table, .arrays = arguments,
                                                            .array_count = argument_count, .index_base = index_base});
}

corrie_status corrie_problem_add_residuals(corrie_problem *problem, const char *table, const corrie_array *arguments,
                                           int argument_count, int index_base, const corrie_array *weights) {
    return corrie_change_run(set_residuals,
                             (corrie_change){problem, table, .arrays = arguments, .extra = weights,
                                             .array_count = argument_count, .index_base = index_base, .appends = true});
}

corrie_status corrie_problem_set_data(corrie_problem *problem, const char *table, const char *argument,
                                      const corrie_array *values) {
    return corrie_change_run(set_data, (corrie_change){problem, table, argument, .arrays = values});
}

corrie_status corrie_problem_set_constant(corrie_problem *problem, const char *name, const corrie_array *value) {
    return corrie_change_run(set_constant, (corrie_change){problem, name, .arrays = value});
}

corrie_status corrie_problem_get_residuals(corrie_problem *problem, const char *table, const corrie_array *residuals) {
    return corrie_change_run(get_residuals, (corrie_change){problem, table, .arrays = residuals, .only_reads = true});
}
