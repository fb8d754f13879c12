#include "problem/objective.h"

#include <math.h>
#include <string.h>

#include "core/array.h"
#include "core/options.h"

static const char *const location_names[] = {"host", "device", NULL};
static const char *const difference_names[] = {"forward", "central", NULL};

static const corrie_objective defaults = {
    .size = sizeof(corrie_objective), .has_gradient = 1, .relative_step = CORRIE_AUTO, .typical_size = 1};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_objective, variable_count), .kind = CORRIE_OPTION_INTEGER, .maximum = INT32_MAX - 1,
     .help = "the length of x"},
    {CORRIE_OPTION_OF(corrie_objective, location), .kind = CORRIE_OPTION_CHOICE, .choices = location_names,
     .help = "where the callback's arrays lie"},
    {CORRIE_OPTION_OF(corrie_objective, has_gradient), .kind = CORRIE_OPTION_FLAG,
     .help = "the callback gives the gradient"},
    {CORRIE_OPTION_OF(corrie_objective, differences), .kind = CORRIE_OPTION_CHOICE, .choices = difference_names,
     .help = "the finite differences that stand in for a missing gradient"},
    {CORRIE_OPTION_OF(corrie_objective, relative_step), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1, .minimum = 1e-15,
     .maximum = 1, .help = "a difference's step, as a share of the variable's size"},
    {CORRIE_OPTION_OF(corrie_objective, typical_size), .kind = CORRIE_OPTION_REAL, .minimum = 1e-290,
     .maximum = INFINITY, .help = "the least size that a variable counts as having"},
};

static const corrie_option_table option_table = {"corrie_objective", sizeof defaults, &defaults, option_list,
                                                 .count = CORRIE_COUNT_OF(option_list)};

const corrie_option_table *corrie_objective_option_table(void) {
    return &option_table;
}

void corrie_objective_init(corrie_objective *objective, size_t size) {
    corrie_options_init(&option_table, objective, size);
}

static corrie_array packed_like(const corrie_array *x, void *data, int64_t rows) {
    return (corrie_array){data, x->type, x->location, rows, 1, 1, 1};
}

static int give_value(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    const corrie_objective *given = &((corrie_objective_state *)data)->given;
    return given->evaluate(given->data, x, result, NULL, stream);
}

static int give_gradient(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    const corrie_objective_state *state = data;
    const corrie_array value = packed_like(x, state->spare_value, 1), gradient = packed_like(x, result->data, x->rows);
    return state->given.evaluate(state->given.data, x, &value, &gradient, stream);
}

corrie_status corrie_objective_call(corrie_problem *problem, const void *x, void *value, void *gradient) {
    corrie_context *context = problem->context;
    corrie_callback_state *state = problem->callbacks;
    const corrie_objective *given = &problem->objective->given;
    const corrie_type type = corrie_real_type(problem->precision);
    const size_t bytes = (size_t)given->variable_count * corrie_type_size(type);
    const bool is_staged = corrie_on_gpu(context) && given->location == CORRIE_HOST;
    corrie_array input = corrie_backend_array(context, x, type, given->variable_count, 1);
    if (is_staged) {
        CORRIE_TRY(corrie_download(context, state->host_x, x, bytes));
        input = corrie_host_array(state->host_x, type, input.rows, 1);
        memset(state->host_result, 0, bytes);
    } else {
        corrie_fill_bytes(context, gradient, 0, bytes);
    }
    const corrie_array value_view = packed_like(&input, is_staged ? problem->objective->spare_value : value, 1);
    const corrie_array gradient_view = packed_like(&input, is_staged ? state->host_result : gradient, input.rows);
    state->is_calling = true;
    const int outcome = given->evaluate(given->data, &input, &value_view, &gradient_view, context->stream);
    state->is_calling = false;
    CORRIE_TRY(corrie_callback_status(context, "evaluate", outcome));
    if (is_staged) {
        corrie_upload(context, value, value_view.data, corrie_type_size(type));
        corrie_upload(context, gradient, state->host_result, bytes);
    }
    return CORRIE_OK;
}

corrie_status corrie_objective_cost(corrie_problem *problem, double *cost) {
    corrie_context *context = problem->context;
    CORRIE_TRY(corrie_callbacks_start_at_values(problem));
    const corrie_array value =
        corrie_backend_array(context, problem->callbacks->residuals, corrie_real_type(problem->precision), 1, 1);
    const corrie_array result = corrie_host_array(cost, CORRIE_FLOAT64, 1, 1);
    CORRIE_TRY(corrie_array_copy(context, &result, &value));
    return isfinite(*cost) ? CORRIE_OK : CORRIE_FAIL(context, CORRIE_INVALID_DATA, "the objective is not finite");
}

static corrie_status attach(corrie_problem *problem, const corrie_objective *given) {
    corrie_callback_state *callbacks = problem->callbacks;
    corrie_arena *arena = &callbacks->arena;
    corrie_objective_state *state = corrie_host_alloc(arena, 1, sizeof *state);
    void *value = (given->location == CORRIE_HOST ? corrie_host_zeros : corrie_backend_zeros)(arena, 1, sizeof(double));
    CORRIE_TRY(arena->status);
    *state = (corrie_objective_state){*given, value};
    callbacks->given.data = problem->objective = state;
    callbacks->model->residuals[0].is_cost = true;
    return CORRIE_OK;
}

corrie_status corrie_problem_create_from_objective(corrie_context *context, const corrie_objective *objective,
                                                   corrie_precision precision, corrie_problem **problem) {
    if (problem)
        *problem = NULL;
    CORRIE_TRY(corrie_context_check(context));
    corrie_objective given;
    CORRIE_TRY(corrie_options_read(context, &option_table, objective, &given));
    if (!given.evaluate || !problem)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "an objective needs `evaluate`, and a place to be returned");
    corrie_callbacks callbacks;
    corrie_callbacks_init(&callbacks, sizeof callbacks);
    callbacks.variable_count = given.variable_count;
    callbacks.residual_count = 1;
    callbacks.residuals = give_value;
    callbacks.jacobian = given.has_gradient ? give_gradient : NULL;
    callbacks.location = given.location;
    callbacks.differences = given.differences;
    callbacks.relative_step = given.relative_step;
    callbacks.typical_size = given.typical_size;
    CORRIE_TRY(corrie_problem_create_from_callbacks(context, &callbacks, precision, problem));
    const int caller_device = corrie_enter(context);
    const corrie_status status = corrie_leave(context, caller_device, attach(*problem, &given));
    if (status != CORRIE_OK) {
        corrie_problem_destroy(*problem);
        *problem = NULL;
    }
    return status;
}
