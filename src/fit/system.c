/* Choosing the kind of system, and keeping it with its problem. */
#include "fit/system.h"

#include <math.h>

/* Up to here a dense QR takes a small part of a second on one core. */
static const double MOST_QR_MULTIPLICATIONS = 1e9;

typedef enum system_kind {
    ROWS,
    BLOCKS,
    BLOCKS_WITH_ELIMINATION
} system_kind;

static system_kind choose_kind(const corrie_problem *problem, const corrie_fit_options *options) {
    const corrie_linear_solver solver = options->linear_solver;
    if (problem->callbacks || (solver != CORRIE_LINEAR_AUTO && !corrie_squares_condition(solver)))
        return ROWS;
    if (problem->sharing.group)
        return BLOCKS_WITH_ELIMINATION;
    const double unknowns = problem->evaluator->layout.unknowns.count;
    const double multiplications = (double)corrie_problem_residual_count(problem) * unknowns * unknowns;
    const bool is_small = unknowns > 0 && unknowns <= CORRIE_FEW_UNKNOWNS && multiplications <= MOST_QR_MULTIPLICATIONS;
    if (options->linear_solver == CORRIE_LINEAR_AUTO && is_small)
        return ROWS;
    return options->eliminate ? BLOCKS_WITH_ELIMINATION : BLOCKS;
}

static void keep(corrie_problem *problem, corrie_system *system, system_kind kind) {
    problem->solver_state = system;
    problem->solver_state_kind = (int)kind;
    problem->destroy_solver_state = system->steps->destroy;
}

static corrie_status attach(corrie_problem *problem, system_kind kind) {
    if (problem->solver_state && problem->solver_state_kind == (int)kind)
        return CORRIE_OK;
    corrie_problem_forget_solver(problem);
    corrie_system *system = NULL;
    CORRIE_TRY(kind == ROWS ? corrie_row_system_create(problem, &system)
                            : corrie_block_system_create(problem, kind == BLOCKS_WITH_ELIMINATION, &system));
    keep(problem, system, kind);
    return CORRIE_OK;
}

static corrie_status meet_other_ranks(corrie_problem *problem, const corrie_fit_options *options) {
    const corrie_linear_solver solver = options->linear_solver;
    CORRIE_TRY(corrie_group_check_options(problem->sharing.group, corrie_fit_option_table(), options));
    if (solver != CORRIE_LINEAR_AUTO && solver != CORRIE_LINEAR_PCG && solver != CORRIE_LINEAR_DENSE_CHOLESKY &&
        solver != CORRIE_LINEAR_SPARSE_CHOLESKY)
        return CORRIE_FAIL(problem->context, CORRIE_UNSUPPORTED,
                           "on several ranks, `linear_solver` is pcg, dense-cholesky or sparse-cholesky");
    if (!options->eliminate && problem->sharing.split >= 0)
        return CORRIE_FAIL(problem->context, CORRIE_UNSUPPORTED, "a table that is split among ranks needs `eliminate`");
    return corrie_sharing_take_census(problem);
}

/* There may be an equation for each variable, fixed or not. Most fits have more, and so pay nothing for the search. */
static bool seeks_triangle(const corrie_problem *problem, const corrie_fit_options *options) {
    if (options->linear_solver != CORRIE_LINEAR_AUTO)
        return options->linear_solver == CORRIE_LINEAR_TRIANGULAR;
    if (problem->sharing.group)
        return false;
    int64_t components = 0;
    bool has_bounds = false; /* a minimum on one needs the fall-back */
    for (int v = 0; v < problem->model->variable_count; v++) {
        components += (int64_t)problem->variables[v].rows * problem->variables[v].tangent_size;
        has_bounds |= problem->variables[v].lower != NULL;
    }
    return (options->method == CORRIE_FIT_AUTO || (options->method == CORRIE_FIT_GAUSS_NEWTON && !has_bounds)) &&
           problem->triangularity != CORRIE_NOT_TRIANGULAR && corrie_problem_residual_count(problem) <= components;
}

/* A block system that an earlier fit left is given up only for a triangle. */
static corrie_status find_triangle(corrie_problem *problem, system_kind otherwise) {
    if (otherwise == ROWS || (problem->solver_state && problem->solver_state_kind == ROWS)) {
        CORRIE_TRY(attach(problem, ROWS));
        return corrie_row_system_find_triangle(problem->solver_state);
    }
    corrie_system *rows = NULL;
    CORRIE_TRY(corrie_row_system_create(problem, &rows));
    const corrie_status status = corrie_row_system_find_triangle(rows);
    if (status == CORRIE_OK && problem->triangularity == CORRIE_TRIANGULAR) {
        corrie_problem_forget_solver(problem);
        keep(problem, rows, ROWS);
    } else {
        rows->steps->destroy(rows);
    }
    return status;
}

/* Attaches a system, and sets the solver if it is triangular. A search that was not asked for must not fail the fit for
 * its size. */
static corrie_status choose_system(corrie_problem *problem, corrie_fit_options *options) {
    const system_kind kind = choose_kind(problem, options);
    const bool is_asked = options->linear_solver == CORRIE_LINEAR_TRIANGULAR;
    if (!seeks_triangle(problem, options))
        return attach(problem, kind);
    const corrie_status status = find_triangle(problem, kind);
    if (is_asked || (status != CORRIE_OUT_OF_MEMORY && status != CORRIE_TOO_LARGE))
        CORRIE_TRY(status);
    if (status == CORRIE_OK && problem->triangularity == CORRIE_TRIANGULAR) {
        options->linear_solver = CORRIE_LINEAR_TRIANGULAR;
        return CORRIE_OK;
    }
    if (is_asked)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT,
                           "`linear_solver` is triangular, but no order of the residuals and free variables makes the "
                           "Jacobian's pattern so");
    return attach(problem, kind);
}

void corrie_system_forget_scales(corrie_system *system) {
    corrie_fill_bytes(system->problem->context, system->scale, 0,
                      (size_t)system->unknowns->count * corrie_real_size(system->problem->precision));
}

corrie_status corrie_system_fall_back(corrie_system *system, const corrie_fit_options *options) {
    corrie_fit_options damped = *options;
    damped.linear_solver = CORRIE_LINEAR_AUTO;
    corrie_system_forget_scales(system); /* they may make a far bound seem reached */
    return system->steps->begin(system, &damped);
}

corrie_status corrie_system_open(corrie_problem *problem, const corrie_fit_options *options, corrie_system **system) {
    if (problem->sharing.group)
        CORRIE_TRY(meet_other_ranks(problem, options));
    if (!problem->callbacks)
        CORRIE_TRY(corrie_evaluator_attach(problem));
    corrie_fit_options chosen = *options;
    CORRIE_TRY(choose_system(problem, &chosen));
    corrie_system *ready = problem->solver_state;
    ready->tally->used = 0; /* a failed fit may have left sums unread */
    ready->tally->group = problem->sharing.group;
    ready->cost_evaluations = ready->jacobian_evaluations = 0;
    corrie_system_forget_scales(ready);
    CORRIE_TRY(ready->steps->begin(ready, &chosen));
    if (chosen.linear_solver != options->linear_solver)
        ready->reason = "the Jacobian is triangular";
    *system = ready;
    return CORRIE_OK;
}

corrie_status corrie_system_close(corrie_problem *problem, corrie_status status) {
    if (!problem->sharing.group)
        return status;
    if (problem->evaluator)
        problem->evaluator->tally.group = NULL;
    status = corrie_group_conclude(problem->sharing.group, status);
    const int caller_device = corrie_enter(problem->context);
    if (status >= CORRIE_INVALID_ARGUMENT) /* the ranks may have got unequally far */
        corrie_problem_forget_solver(problem);
    return corrie_leave(problem->context, caller_device, status);
}

corrie_status corrie_system_read(corrie_system *system, double sums[CORRIE_SUM_COUNT]) {
    CORRIE_TRY(corrie_tally_read(system->tally, sums));
    return isfinite(sums[CORRIE_SUM_COST]) ? CORRIE_OK : system->steps->explain(system, CORRIE_STALLED);
}
