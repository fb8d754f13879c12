/* Setting and reading a problem's tables. A setter builds the new table in a scratch arena and swaps it in last, so
 * that a failure changes nothing. */
#include "problem/problem.h"

#include <string.h>

#include "core/array.h"
#include "core/text.h"
#include "problem/evaluator.h"
#include "problem/indexing.h"

enum {
    LABEL_SIZE = 200
};

/* One call of a setter. */
typedef struct table_change {
    corrie_problem *problem;
    corrie_arena scratch;
    const char *table, *argument;
    const corrie_array *arrays;
    int array_count, index_base;
} table_change;

corrie_status corrie_problem_create(corrie_context *context, const corrie_model *model, corrie_precision precision,
                                    corrie_problem **problem) {
    if (problem)
        *problem = NULL;
    CORRIE_TRY(corrie_context_check(context));
    if (!model || !problem)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a problem needs a model, and a place to be returned");
    if (precision != CORRIE_DOUBLE && precision != CORRIE_SINGLE)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "precision must be CORRIE_DOUBLE or CORRIE_SINGLE");
    corrie_arena arena = {.context = context};
    corrie_problem *made = corrie_host_alloc(&arena, 1, sizeof *made);
    CORRIE_TRY(arena.status);
    *made = (corrie_problem){.arena = arena, .context = context, .model = model, .precision = precision};
    for (int v = 0; v < model->variable_count; v++)
        made->variables[v].size = made->variables[v].tangent_size = model->variables[v].size;
    *problem = made;
    return CORRIE_OK;
}

void corrie_problem_forget_analysis(corrie_problem *problem) {
    if (problem->solver_state)
        problem->destroy_solver_state(problem->solver_state);
    problem->solver_state = NULL;
    corrie_evaluator_destroy(problem->evaluator);
    problem->evaluator = NULL;
}

void corrie_problem_destroy(corrie_problem *problem) {
    if (!problem)
        return;
    corrie_context *context = problem->context;
    const int caller_device = corrie_enter(context);
    corrie_problem_forget_analysis(problem);
    corrie_arena_release(&problem->arena);
    (void)corrie_leave(context, caller_device, CORRIE_OK);
}

static corrie_status find_variables(corrie_problem *problem, const char *name, corrie_variable_table **table) {
    for (int v = 0; name && v < problem->model->variable_count; v++)
        if (strcmp(problem->model->variables[v].name, name) == 0) {
            *table = &problem->variables[v];
            return CORRIE_OK;
        }
    return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the model has no variable table '%s'",
                       name ? name : "");
}

static corrie_status find_residuals(const corrie_problem *problem, const char *name, int *number) {
    for (*number = 0; name && *number < problem->model->residual_count; ++*number)
        if (strcmp(problem->model->residuals[*number].name, name) == 0)
            return CORRIE_OK;
    return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the model has no residual table '%s'",
                       name ? name : "");
}

static corrie_array reals_view(const corrie_problem *problem, const void *data, int64_t rows, int64_t cols) {
    return corrie_backend_array(problem->context, data, corrie_real_type(problem->precision), rows, cols);
}

static void *new_reals(table_change *change, int64_t rows, int64_t cols) {
    return corrie_backend_alloc(&change->scratch, rows * cols, corrie_real_size(change->problem->precision));
}

static corrie_status copy_finite(corrie_context *context, const corrie_array *to, const corrie_array *from,
                                 const char *label) {
    CORRIE_TRY(corrie_array_copy(context, to, from));
    return corrie_array_check_finite(context, to, label);
}

static corrie_status check_unknown_count(const corrie_problem *problem, const corrie_variable_table *table,
                                         int64_t rows) {
    int64_t unknowns = rows * table->size;
    for (int v = 0; v < problem->model->variable_count; v++)
        if (&problem->variables[v] != table)
            unknowns += (int64_t)problem->variables[v].rows * problem->variables[v].size;
    if (unknowns > INT32_MAX)
        return CORRIE_FAIL(problem->context, CORRIE_TOO_LARGE,
                           "the problem would have %lld unknowns: the limit is 2^31 - 1", (long long)unknowns);
    return CORRIE_OK;
}

static corrie_status set_variables(table_change *change) {
    corrie_problem *problem = change->problem;
    corrie_variable_table *table = NULL;
    CORRIE_TRY(find_variables(problem, change->table, &table));
    char label[LABEL_SIZE];
    corrie_format(label, sizeof label, "table '%s'", change->table);
    CORRIE_TRY(corrie_array_check(problem->context, change->arrays, -1, table->size, label));
    const int64_t rows = change->arrays->rows;
    CORRIE_TRY(check_unknown_count(problem, table, rows));

    const corrie_array values = reals_view(problem, new_reals(change, rows, table->size), rows, table->size);
    void *trial = rows == table->rows ? table->trial : new_reals(change, rows, table->size);
    CORRIE_TRY(change->scratch.status);
    CORRIE_TRY(copy_finite(problem->context, &values, change->arrays, label));

    corrie_free(&problem->arena, table->values);
    if (rows != table->rows) {
        corrie_problem_forget_analysis(problem);
        corrie_free(&problem->arena, table->trial);
        corrie_free(&problem->arena, table->fixed);
        *table = (corrie_variable_table){
            .rows = (int32_t)rows, .size = table->size, .tangent_size = table->tangent_size, .trial = trial};
    }
    table->values = values.data;
    corrie_arena_adopt(&problem->arena, &change->scratch);
    return CORRIE_OK;
}

static corrie_status get_variables(table_change *change) {
    corrie_problem *problem = change->problem;
    corrie_variable_table *table = NULL;
    CORRIE_TRY(find_variables(problem, change->table, &table));
    char label[LABEL_SIZE];
    corrie_format(label, sizeof label, "the array for table '%s'", change->table);
    CORRIE_TRY(corrie_array_check_output(problem->context, change->arrays, table->rows, table->size, label));
    if (change->arrays->type != CORRIE_FLOAT64 && change->arrays->type != CORRIE_FLOAT32)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "%s must hold floating-point numbers", label);
    const corrie_array values = reals_view(problem, table->values, table->rows, table->size);
    return corrie_array_copy(problem->context, change->arrays, &values);
}

static corrie_status copy_mask(table_change *change, const corrie_variable_table *table, uint8_t **fixed,
                               bool *all_fixed) {
    corrie_context *context = change->problem->context;
    const corrie_array *given = change->arrays;
    char label[LABEL_SIZE];
    corrie_format(label, sizeof label, "the mask of table '%s'", change->table);
    CORRIE_TRY(corrie_array_check(context, given, given->rows == 1 ? 1 : table->rows,
                                  given->cols == 1 ? 1 : table->size, label));
    corrie_array spread = *given;
    spread.row_stride = given->rows == 1 ? 0 : given->row_stride;
    spread.col_stride = given->cols == 1 ? 0 : given->col_stride;
    spread.rows = table->rows;
    spread.cols = table->size;

    const int64_t count = spread.rows * spread.cols;
    *fixed = corrie_backend_alloc(&change->scratch, count, 1);
    int32_t *any_free = corrie_backend_zeros(&change->scratch, 1, sizeof *any_free), found = 0;
    CORRIE_TRY(change->scratch.status);
    const corrie_array mask = corrie_backend_array(context, *fixed, CORRIE_UINT8, spread.rows, spread.cols);
    CORRIE_TRY(corrie_array_copy(context, &mask, &spread));
    corrie_index_each(context, count, &(corrie_index_job){CORRIE_FIND_FREE, .find_free = {*fixed, any_free}});
    CORRIE_TRY(corrie_download(context, &found, any_free, sizeof found));
    corrie_free(&change->scratch, any_free);
    *all_fixed = !found;
    return CORRIE_OK;
}

static corrie_status set_fixed(table_change *change) {
    corrie_problem *problem = change->problem;
    corrie_variable_table *table = NULL;
    CORRIE_TRY(find_variables(problem, change->table, &table));
    uint8_t *fixed = NULL;
    bool all_fixed = false;
    if (change->arrays && table->rows == 0)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT,
                           "table '%s' has no rows: set its variables before fixing them", change->table);
    if (change->arrays)
        CORRIE_TRY(copy_mask(change, table, &fixed, &all_fixed));
    if (all_fixed != table->all_fixed)
        corrie_problem_forget_analysis(problem);
    corrie_free(&problem->arena, table->fixed);
    table->fixed = fixed;
    table->all_fixed = all_fixed;
    corrie_arena_adopt(&problem->arena, &change->scratch);
    return CORRIE_OK;
}

/* An argument's columns among a table's data. */
static corrie_array data_view(const corrie_problem *problem, const corrie_model_residual *residual,
                              const corrie_residual_table *table, const corrie_model_argument *argument) {
    const char *first = (const char *)table->data + (size_t)argument->place * corrie_real_size(problem->precision);
    corrie_array view = reals_view(problem, first, table->rows, argument->size);
    view.row_stride = residual->data_size;
    return view;
}

static corrie_status check_argument(const table_change *change, const corrie_model_argument *argument,
                                    const corrie_array *array, int64_t rows, char label[LABEL_SIZE]) {
    corrie_format(label, LABEL_SIZE, "argument '%s' of table '%s'", argument->name, change->table);
    return corrie_array_check(change->problem->context, array, rows, argument->variable < 0 ? argument->size : 1,
                              label);
}

static corrie_status copy_indices(table_change *change, const corrie_array *given, int32_t **indices) {
    corrie_context *context = change->problem->context;
    *indices = corrie_backend_alloc(&change->scratch, given->rows, sizeof **indices);
    CORRIE_TRY(change->scratch.status);
    const corrie_array view = corrie_backend_array(context, *indices, CORRIE_INT32, given->rows, 1);
    CORRIE_TRY(corrie_array_copy(context, &view, given));
    if (change->index_base == 1)
        corrie_index_each(context, given->rows, &(corrie_index_job){CORRIE_REBASE, .rebase = {*indices}});
    return CORRIE_OK;
}

static corrie_status check_residual_arrays(const table_change *change, const corrie_model_residual *residual) {
    corrie_context *context = change->problem->context;
    if (change->array_count != residual->argument_count || !change->arrays)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "table '%s' takes %d arrays, one per argument, not %d",
                           change->table, residual->argument_count, change->arrays ? change->array_count : 0);
    if (change->index_base != 0 && change->index_base != 1)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "index_base must be 0 or 1, not %d", change->index_base);
    if (change->arrays[0].rows > CORRIE_MAX_RESIDUAL_ROWS)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "table '%s' has %lld rows: the limit is 2^30", change->table,
                           (long long)change->arrays[0].rows);
    return CORRIE_OK;
}

static corrie_status set_residuals(table_change *change) {
    corrie_problem *problem = change->problem;
    int number = 0;
    CORRIE_TRY(find_residuals(problem, change->table, &number));
    const corrie_model_residual *residual = &problem->model->residuals[number];
    CORRIE_TRY(check_residual_arrays(change, residual));

    corrie_residual_table made = {.rows = (int32_t)corrie_max(change->arrays[0].rows, 0),
                                  .index_base = change->index_base};
    made.data = new_reals(change, made.rows, residual->data_size);
    CORRIE_TRY(change->scratch.status);
    for (int a = 0; a < residual->argument_count; a++) {
        const corrie_model_argument *argument = &residual->arguments[a];
        char label[LABEL_SIZE];
        CORRIE_TRY(check_argument(change, argument, &change->arrays[a], made.rows, label));
        if (argument->variable >= 0) {
            CORRIE_TRY(copy_indices(change, &change->arrays[a], &made.indices[argument->place]));
        } else {
            const corrie_array columns = data_view(problem, residual, &made, argument);
            CORRIE_TRY(copy_finite(problem->context, &columns, &change->arrays[a], label));
        }
    }

    corrie_problem_forget_analysis(problem);
    corrie_residual_table *table = &problem->residuals[number];
    corrie_free(&problem->arena, table->data);
    for (int s = 0; s < residual->slot_count; s++)
        corrie_free(&problem->arena, table->indices[s]);
    *table = made;
    corrie_arena_adopt(&problem->arena, &change->scratch);
    return CORRIE_OK;
}

static corrie_status set_data(table_change *change) {
    corrie_problem *problem = change->problem;
    int number = 0;
    CORRIE_TRY(find_residuals(problem, change->table, &number));
    const corrie_model_residual *residual = &problem->model->residuals[number];
    const corrie_residual_table *table = &problem->residuals[number];
    const char *name = change->argument ? change->argument : "";
    for (int a = 0; a < residual->argument_count; a++) {
        const corrie_model_argument *argument = &residual->arguments[a];
        if (argument->variable >= 0 || strcmp(argument->name, name) != 0)
            continue;
        char label[LABEL_SIZE];
        CORRIE_TRY(check_argument(change, argument, change->arrays, table->rows, label));
        if (table->rows == 0)
            return CORRIE_OK;
        const corrie_array checked =
            reals_view(problem, new_reals(change, table->rows, argument->size), table->rows, argument->size);
        CORRIE_TRY(change->scratch.status);
        CORRIE_TRY(copy_finite(problem->context, &checked, change->arrays, label));
        const corrie_array columns = data_view(problem, residual, table, argument);
        return corrie_array_copy(problem->context, &columns, &checked);
    }
    return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "table '%s' has no data argument '%s'", change->table,
                       name);
}

static corrie_status run(corrie_status (*apply)(table_change *), table_change change) {
    if (!change.problem)
        return CORRIE_INVALID_ARGUMENT;
    corrie_context *context = change.problem->context;
    const int caller_device = corrie_enter(context);
    change.scratch.context = context;
    const corrie_status status = apply(&change);
    corrie_arena_release(&change.scratch);
    return corrie_leave(context, caller_device, status);
}

corrie_status corrie_problem_set_variables(corrie_problem *problem, const char *table, const corrie_array *values) {
    return run(set_variables, (table_change){problem, .table = table, .arrays = values});
}

corrie_status corrie_problem_get_variables(corrie_problem *problem, const char *table, const corrie_array *values) {
    return run(get_variables, (table_change){problem, .table = table, .arrays = values});
}

corrie_status corrie_problem_set_fixed(corrie_problem *problem, const char *table, const corrie_array *mask) {
    return run(set_fixed, (table_change){problem, .table = table, .arrays = mask});
}

corrie_status corrie_problem_set_residuals(corrie_problem *problem, const char *table, const corrie_array *arguments,
                                           int argument_count, int index_base) {
    return run(set_residuals, (table_change){problem, .table = table, .arrays = arguments,
                                             .array_count = argument_count, .index_base = index_base});
}

corrie_status corrie_problem_set_data(corrie_problem *problem, const char *table, const char *argument,
                                      const corrie_array *values) {
    return run(set_data, (table_change){problem, .table = table, .argument = argument, .arrays = values});
}

static corrie_status evaluate_cost(corrie_problem *problem, double *cost) {
    if (!cost)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "`cost` is NULL");
    CORRIE_TRY(corrie_evaluator_attach(problem));
    return corrie_evaluate_checked(problem->evaluator, CORRIE_COST_AT_VALUES, cost);
}

corrie_status corrie_problem_cost(corrie_problem *problem, double *cost) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    const int caller_device = corrie_enter(problem->context);
    return corrie_leave(problem->context, caller_device, evaluate_cost(problem, cost));
}
