/* Calling a problem's callbacks, and weighting what they give. */
#include <string.h>

#include "core/array.h"
#include "problem/callbacks.h"
#include "problem/change.h"
#include "problem/differences.h"

enum {
    ROWS_PER_PIECE = 1024
};

static size_t bytes_of(const corrie_problem *problem, int64_t reals) {
    return (size_t)reals * corrie_real_size(problem->precision);
}

static corrie_array jacobian_view(const corrie_problem *problem, const void *values) {
    const corrie_callback_state *state = problem->callbacks;
    const corrie_rows *pattern = &state->pattern;
    return corrie_backend_array(problem->context, values, corrie_real_type(problem->precision),
                                pattern->columns ? state->given_count : pattern->count,
                                pattern->columns ? 1 : pattern->width);
}

corrie_status corrie_callback_status(corrie_context *context, const char *name, int result) {
    if (result == CORRIE_CALLBACK_GO_ON)
        return CORRIE_OK;
    if (result == CORRIE_CALLBACK_STOP)
        return CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled by the `%s` callback", name);
    return CORRIE_FAIL(context, CORRIE_CALLBACK_FAILED, "the `%s` callback failed with %d", name, result);
}

static corrie_status call(corrie_problem *problem, corrie_callback function, const char *name, const void *x,
                          const corrie_array *result) {
    corrie_context *context = problem->context;
    corrie_callback_state *state = problem->callbacks;
    const size_t result_bytes = bytes_of(problem, result->rows * result->cols);
    corrie_array input = corrie_backend_array(context, x, result->type, state->pattern.width, 1), output = *result;
    if (state->host_x) {
        CORRIE_TRY(corrie_download(context, state->host_x, x, bytes_of(problem, input.rows)));
        input = corrie_host_array(state->host_x, result->type, input.rows, 1);
        output = corrie_host_array(state->host_result, result->type, result->rows, result->cols);
        memset(output.data, 0, result_bytes);
    } else {
        corrie_fill_bytes(context, output.data, 0, result_bytes);
    }
    const bool was_being_solved = problem->is_being_solved;
    problem->is_being_solved = state->is_calling = true;
    const int outcome = function(state->given.data, &input, &output, context->stream);
    state->is_calling = false;
    problem->is_being_solved = was_being_solved;
    CORRIE_TRY(corrie_callback_status(context, problem->objective ? "evaluate" : name, outcome));
    if (state->host_x)
        corrie_upload(context, result->data, state->host_result, result_bytes);
    return CORRIE_OK;
}

corrie_status corrie_call_residuals(corrie_problem *problem, const void *x, void *residuals) {
    const corrie_array result = corrie_backend_array(problem->context, residuals, corrie_real_type(problem->precision),
                                                     problem->callbacks->pattern.count, 1);
    return call(problem, problem->callbacks->given.residuals, "residuals", x, &result);
}

static corrie_status call_jacobian(corrie_problem *problem, void *given_values) {
    const corrie_array result = jacobian_view(problem, given_values);
    return call(problem, problem->callbacks->given.jacobian, "jacobian", problem->callbacks->point, &result);
}

corrie_status corrie_callbacks_begin(corrie_problem *problem) {
    if (!problem->callbacks)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the problem has a model, not callbacks");
    if (problem->callbacks->is_calling)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "a callback may not use its own problem");
    problem->callbacks->is_known = false;
    return CORRIE_OK;
}

/* With `may_be_known`, it waits to learn whether the call can be saved, as after an accepted step. */
static corrie_status visit(corrie_problem *problem, const void *x, bool may_be_known) {
    corrie_context *context = problem->context;
    corrie_callback_state *state = problem->callbacks;
    uint64_t changed = 1;
    if (may_be_known && state->is_known) {
        corrie_fill_bytes(context, state->flag, 0, sizeof *state->flag);
        corrie_row_pass_each(
            context, state->pattern.width,
            &(corrie_row_pass){CORRIE_FIND_CHANGE, state->pattern, .change = {x, state->point, state->flag}});
        CORRIE_TRY(corrie_download(context, &changed, state->flag, sizeof changed));
    } else {
        corrie_copy(context, state->point, x, bytes_of(problem, state->pattern.width));
    }
    state->is_known = false;
    if (changed)
        CORRIE_TRY(corrie_call_residuals(problem, state->point, state->residuals));
    state->is_known = true;
    return CORRIE_OK;
}

corrie_status corrie_callbacks_visit_values(corrie_problem *problem) {
    return visit(problem, problem->variables[0].values, true);
}

corrie_status corrie_callbacks_start_at_values(corrie_problem *problem) {
    CORRIE_TRY(corrie_callbacks_begin(problem));
    return visit(problem, problem->variables[0].values, false);
}

static corrie_status call_and_merge(corrie_problem *problem, corrie_arena *scratch, const corrie_rows *rows) {
    const corrie_callback_state *state = problem->callbacks;
    if (!state->sources.order)
        return call_jacobian(problem, rows->values);
    void *given = corrie_backend_alloc(scratch, state->given_count, corrie_real_size(problem->precision));
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(call_jacobian(problem, given));
    corrie_row_pass_each(problem->context, rows->entries,
                         &(corrie_row_pass){CORRIE_MERGE_ENTRIES, *rows, .merge = {state->sources, given}});
    return CORRIE_OK;
}

static corrie_status differentiate(corrie_problem *problem, corrie_arena *scratch, corrie_differences differences,
                                   const corrie_rows *rows) {
    corrie_probe probe;
    CORRIE_TRY(corrie_probe_start(problem, scratch, differences, &probe));
    return corrie_probe_all(problem, probe, rows);
}

corrie_status corrie_callbacks_jacobian(corrie_problem *problem, corrie_differences differences,
                                        const corrie_rows *rows) {
    corrie_arena scratch = {.context = problem->context};
    const corrie_status status = problem->callbacks->given.jacobian
                                     ? call_and_merge(problem, &scratch, rows)
                                     : differentiate(problem, &scratch, differences, rows);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_callbacks_evaluate(corrie_problem *problem, corrie_evaluation_kind kind, corrie_tally *tally,
                                        corrie_differences differences, const corrie_rows *rows) {
    corrie_context *context = problem->context;
    corrie_callback_state *state = problem->callbacks;
    const corrie_variable_table *table = &problem->variables[0];
    const bool at_trial = kind == CORRIE_COST_AT_TRIAL, with_jacobian = kind == CORRIE_JACOBIAN_AT_VALUES;
    CORRIE_TRY(visit(problem, at_trial ? table->trial : table->values, with_jacobian));
    if (!at_trial)
        corrie_fill_bytes(context, state->first_bad, 0xff, sizeof *state->first_bad);
    corrie_row_pass pass = {CORRIE_WEIGH_RESIDUALS, with_jacobian ? *rows : state->pattern,
                            .weigh = {problem->residuals[0].weighting, state->residuals, table->fixed, state->factors,
                                      state->costs, at_trial ? NULL : state->first_bad}};
    corrie_row_pass_each(context, state->pattern.count, &pass);
    if (with_jacobian && rows->width > 0) {
        CORRIE_TRY(corrie_callbacks_jacobian(problem, differences, rows));
        pass.kind = CORRIE_WEIGH_ENTRIES;
        corrie_row_pass_each(context, rows->entries, &pass);
    }
    const int pieces = corrie_tally_pieces(state->pattern.count, ROWS_PER_PIECE);
    double *sums = corrie_tally_take(tally, at_trial ? CORRIE_SUM_TRIAL_COST : CORRIE_SUM_COST, 1, pieces);
    corrie_sum_rows(
        context, &(corrie_row_sums){CORRIE_PIECE_SUMS, pieces, sums, .pieces = {state->pattern.count, state->costs}});
    return CORRIE_OK;
}

corrie_status corrie_callbacks_explain(corrie_problem *problem, corrie_status status) {
    uint64_t first_bad = 0;
    CORRIE_TRY(corrie_download(problem->context, &first_bad, problem->callbacks->first_bad, sizeof first_bad));
    if (first_bad == UINT64_MAX)
        return CORRIE_FAIL(problem->context, status, "the cost overflows: scale the residuals down");
    return CORRIE_FAIL(problem->context, status, "table 'f', row %lld (counted from 0): %s is not finite",
                       (long long)(first_bad / 2), first_bad % 2 ? "a derivative" : "the residual, or its square,");
}

static corrie_status find_cost(corrie_problem *problem, corrie_arena *scratch, double *cost) {
    corrie_tally tally;
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_callbacks_begin(problem));
    CORRIE_TRY(corrie_tally_create(scratch, 1, &tally));
    CORRIE_TRY(corrie_callbacks_evaluate(problem, CORRIE_COST_AT_VALUES, &tally, CORRIE_FORWARD_DIFFERENCES, NULL));
    CORRIE_TRY(corrie_tally_read(&tally, sums));
    *cost = sums[CORRIE_SUM_COST];
    return isfinite(*cost) ? CORRIE_OK : corrie_callbacks_explain(problem, CORRIE_INVALID_DATA);
}

corrie_status corrie_callbacks_cost(corrie_problem *problem, double *cost) {
    corrie_arena scratch = {.context = problem->context};
    const corrie_status status = find_cost(problem, &scratch, cost);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_callbacks_residuals(corrie_problem *problem, void *residuals) {
    CORRIE_TRY(corrie_callbacks_begin(problem));
    return corrie_call_residuals(problem, problem->variables[0].values, residuals);
}

static corrie_status spread_differences(corrie_problem *problem, corrie_arena *scratch, void *given) {
    const corrie_callback_state *state = problem->callbacks;
    corrie_rows rows = state->pattern;
    rows.values = corrie_backend_alloc(scratch, rows.entries, corrie_real_size(problem->precision));
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(differentiate(problem, scratch, state->given.differences, &rows));
    corrie_row_pass_each(problem->context, rows.entries,
                         &(corrie_row_pass){CORRIE_SPREAD_ENTRIES, rows, .merge = {state->sources, given}});
    return CORRIE_OK;
}

static corrie_status get_jacobian(corrie_problem *problem, corrie_arena *scratch, const corrie_array *jacobian) {
    CORRIE_TRY(corrie_callbacks_begin(problem));
    const corrie_callback_state *state = problem->callbacks;
    void *given = corrie_backend_zeros(scratch, state->given_count, corrie_real_size(problem->precision));
    CORRIE_TRY(scratch->status);
    const corrie_array view = jacobian_view(problem, given);
    CORRIE_TRY(corrie_reals_check_output(problem->context, jacobian, view.rows, view.cols, "the Jacobian's array"));
    CORRIE_TRY(corrie_callbacks_start_at_values(problem));
    CORRIE_TRY(state->given.jacobian ? call_jacobian(problem, given) : spread_differences(problem, scratch, given));
    CORRIE_TRY(corrie_array_copy(problem->context, jacobian, &view));
    return corrie_wait(problem->context);
}

corrie_status corrie_problem_get_jacobian(corrie_problem *problem, const corrie_array *jacobian) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    const int caller_device = corrie_enter(problem->context);
    corrie_arena scratch = {.context = problem->context};
    const corrie_status status = get_jacobian(problem, &scratch, jacobian);
    corrie_arena_release(&scratch);
    return corrie_leave(problem->context, caller_device, status);
}
