/* A problem's life, and what concerns it as a whole. */
#include "problem/problem.h"

#include "problem/callbacks.h"
#include "problem/evaluator.h"
#include "problem/objective.h"

static corrie_status build(corrie_context *context, const corrie_model *model, corrie_precision precision,
                           corrie_problem **problem) {
    corrie_arena arena = {.context = context};
    corrie_problem *made = corrie_host_alloc(&arena, 1, sizeof *made);
    bool *is_constant_set = corrie_host_zeros(&arena, model->constant_count, sizeof(bool));
    void *constants =
        model->constant_count ? corrie_backend_alloc(&arena, model->constant_size, corrie_real_size(precision)) : NULL;
    const corrie_status status = arena.status;
    if (status != CORRIE_OK) {
        corrie_arena_release(&arena);
        return status;
    }
    *made =
        (corrie_problem){arena, context, model, precision, .constants = constants, .is_constant_set = is_constant_set};
    for (int v = 0; v < model->variable_count; v++)
        made->variables[v] =
            (corrie_variable_table){.size = model->variables[v].size, .tangent_size = model->variables[v].tangent_size};
    for (int t = 0; t < model->residual_count; t++)
        made->residuals[t].weighting.loss_scale = 1;
    *problem = made;
    return CORRIE_OK;
}

corrie_status corrie_problem_create(corrie_context *context, const corrie_model *model, corrie_precision precision,
                                    corrie_problem **problem) {
    if (problem)
        *problem = NULL;
    CORRIE_TRY(corrie_context_check(context));
    if (!model || !problem)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a problem needs a model, and a place to be returned");
    if (precision != CORRIE_DOUBLE && precision != CORRIE_SINGLE)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "precision must be CORRIE_DOUBLE or CORRIE_SINGLE");
    const int caller_device = corrie_enter(context);
    return corrie_leave(context, caller_device, build(context, model, precision, problem));
}

void corrie_problem_forget_solver(corrie_problem *problem) {
    if (problem->solver_state)
        problem->destroy_solver_state(problem->solver_state);
    problem->solver_state = NULL;
}

void corrie_problem_forget_analysis(corrie_problem *problem) {
    corrie_problem_forget_solver(problem);
    corrie_evaluator_destroy(problem->evaluator);
    problem->evaluator = NULL;
    problem->triangularity = CORRIE_PERHAPS_TRIANGULAR;
}

void corrie_problem_destroy(corrie_problem *problem) {
    if (!problem)
        return;
    corrie_context *context = problem->context;
    const int caller_device = corrie_enter(context);
    corrie_problem_forget_analysis(problem);
    corrie_callbacks_destroy(problem->callbacks);
    corrie_arena_release(&problem->arena);
    (void)corrie_leave(context, caller_device, CORRIE_OK);
}

corrie_status corrie_problem_check_idle(const corrie_problem *problem) {
    if (problem->is_being_solved)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT,
                           "a callback may not change or fit the problem that is being fitted");
    return CORRIE_OK;
}

corrie_status corrie_problem_check_least_squares(const corrie_problem *problem, const char *what) {
    for (int t = 0; t < problem->model->residual_count; t++)
        if (problem->model->residuals[t].is_cost)
            return CORRIE_FAIL(problem->context, CORRIE_UNSUPPORTED,
                               "%s needs a sum of squares, but '%s' is a cost table: use minimize", what,
                               problem->model->residuals[t].name);
    return CORRIE_OK;
}

int64_t corrie_problem_residual_count(const corrie_problem *problem) {
    int64_t count = 0;
    for (int t = 0; t < problem->model->residual_count; t++)
        count += (int64_t)problem->residuals[t].rows * problem->model->residuals[t].size;
    return count;
}

corrie_status corrie_problem_rows(corrie_problem *problem, const char *table, int64_t *rows) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    if (!table || !rows)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "`table` or `rows` is NULL");
    const int number = corrie_model_find_table(problem->model, table), variables = problem->model->variable_count;
    if (number < 0)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the model has no table '%s'", table);
    *rows = number < variables ? problem->variables[number].rows : problem->residuals[number - variables].rows;
    return CORRIE_OK;
}

static corrie_status evaluate_cost(corrie_problem *problem, double *cost) {
    if (!cost)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "`cost` is NULL");
    if (problem->objective)
        return corrie_objective_cost(problem, cost);
    if (problem->callbacks)
        return corrie_callbacks_cost(problem, cost);
    CORRIE_TRY(corrie_evaluator_attach(problem));
    return corrie_evaluate_checked(problem->evaluator, CORRIE_COST_AT_VALUES, cost);
}

corrie_status corrie_problem_cost(corrie_problem *problem, double *cost) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    const int caller_device = corrie_enter(problem->context);
    return corrie_leave(problem->context, caller_device, evaluate_cost(problem, cost));
}
