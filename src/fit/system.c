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
    if (problem->callbacks || options->linear_solver == CORRIE_LINEAR_DENSE_QR)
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

static corrie_status attach(corrie_problem *problem, system_kind kind) {
    if (problem->solver_state && problem->solver_state_kind == (int)kind)
        return CORRIE_OK;
    corrie_problem_forget_solver(problem);
    corrie_system *system = NULL;
    CORRIE_TRY(kind == ROWS ? corrie_row_system_create(problem, &system)
                            : corrie_block_system_create(problem, kind == BLOCKS_WITH_ELIMINATION, &system));
    problem->solver_state = system;
    problem->solver_state_kind = (int)kind;
    problem->destroy_solver_state = system->steps->destroy;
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

corrie_status corrie_system_open(corrie_problem *problem, const corrie_fit_options *options, corrie_system **system) {
    if (problem->sharing.group)
        CORRIE_TRY(meet_other_ranks(problem, options));
    if (!problem->callbacks)
        CORRIE_TRY(corrie_evaluator_attach(problem));
    CORRIE_TRY(attach(problem, choose_kind(problem, options)));
    corrie_system *ready = problem->solver_state;
    ready->tally->used = 0; /* a failed fit may have left sums unread */
    ready->tally->group = problem->sharing.group;
    ready->cost_evaluations = ready->jacobian_evaluations = 0;
    corrie_fill_bytes(problem->context, ready->scale, 0,
                      (size_t)ready->unknowns->count * corrie_real_size(problem->precision));
    CORRIE_TRY(ready->steps->begin(ready, options));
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
