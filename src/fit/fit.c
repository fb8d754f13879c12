/* The one loop of every method: linearise, propose a step, try it, judge it. The host decides from a few sums. */
#include <float.h>
#include <math.h>

#include "core/options.h"
#include "fit/continuation.h"
#include "fit/ending.h"
#include "fit/leap.h"
#include "fit/scales.h"

static const corrie_strategy_steps *const methods[] = {[CORRIE_FIT_LM] = &corrie_levenberg_marquardt,
                                                       [CORRIE_FIT_GAUSS_NEWTON] = &corrie_gauss_newton,
                                                       [CORRIE_FIT_DOGLEG] = &corrie_dogleg};

static const int CRAWLING_STEPS = 5;

/* A step that gains less than this has met the floor of a valley, and not a wall. If the fit seemed to have converged
 * before, that is as good a sign of a minimum. */
static const double BENT_GAIN = 0.9;

/* With coarse unknowns held, the rest get this many rejections in a row, and this fall in cost. */
static const int HOLDING_REJECTIONS = 6;
static const double HOLDING_FALL = 1e-14;

/* They also get this many steps in a row that gain little, and yet far more than was predicted. Such steps are lost in
 * sums with the huge unknowns, so the Jacobian shows a curvature that the cost lacks. */
static const int SWALLOWED_STEPS = 20;

/* A narrow Jacobian's products with the residuals are stored in single precision too, and must stay in its range. */
static const double LEAST_NARROW_COST = 1e-50, MOST_NARROW_COST = 1e60;

static corrie_status start_method(corrie_fit_run *run, corrie_fit_method method) {
    const bool is_newton = run->system->solver == CORRIE_LINEAR_TRIANGULAR;
    run->report.method = method;
    run->method = methods[method];
    run->system->may_be_narrow = method == CORRIE_FIT_LM && !run->mover.has_bounds;
    run->strategy =
        (corrie_strategy){run->system, &run->arena, .rounding = run->rule.rounding, .has_bounds = run->mover.has_bounds,
                          .can_fall_back = is_newton && run->options.method == CORRIE_FIT_AUTO};
    return run->method->start(&run->strategy);
}

static corrie_status set_up(corrie_fit_run *run) {
    CORRIE_TRY(corrie_system_open(run->problem, &run->options, &run->system));
    corrie_system *system = run->system;
    const double rounding = run->problem->precision == CORRIE_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
    run->rule = (corrie_stopping_rule){run->options.tolerance, rounding, system->residual_count};
    const bool is_small = system->unknowns->total <= CORRIE_FEW_UNKNOWNS;
    if (run->rule.tolerance == CORRIE_AUTO)
        run->rule.tolerance = is_small ? 1e-12 : 1e-6;
    if (run->options.max_iterations == CORRIE_AUTO)
        run->options.max_iterations = is_small ? 10000 : 1000;
    CORRIE_TRY(corrie_mover_start(&run->arena, system, &run->mover));
    CORRIE_TRY(corrie_note_first_sizes(run));
    const corrie_fit_method usual =
        system->solver == CORRIE_LINEAR_TRIANGULAR ? CORRIE_FIT_GAUSS_NEWTON : CORRIE_FIT_LM;
    CORRIE_TRY(start_method(run, run->options.method == CORRIE_FIT_AUTO ? usual : run->options.method));
    run->report.setup_seconds = corrie_run_seconds(run);

    CORRIE_TRY(corrie_run_linearise(run, CORRIE_INVALID_DATA, &run->report.initial_cost));
    run->report.final_cost = run->report.initial_cost;
    return corrie_run_tell_progress(run, (corrie_fit_iteration){.damping = run->strategy.damping, .accepted = 1});
}

static corrie_status check_may_go_on(const corrie_fit_run *run) {
    corrie_context *context = run->problem->context;
    if (run->report.iterations == run->options.max_iterations)
        return CORRIE_FAIL(context, CORRIE_ITERATION_LIMIT, "not converged after %lld iterations",
                           (long long)run->report.iterations);
    if (run->strategy.is_exhausted)
        return CORRIE_FAIL(context, CORRIE_STALLED,
                           "no step lowers the cost, though its gradient is not small: the model may not be smooth or "
                           "finite here, or its derivatives may be wrong");
    return CORRIE_OK;
}

/* Towards a root at which J is singular, even the least damping ends by holding the steps to a crawl; and if the root
 * is 0, rounding the variables never sets a floor either. Steps that are held back by old scales, or by a trust region,
 * soon grow or fail. */
static bool crawls_to_zero(const corrie_fit_run *run, const corrie_trial *trial, double damping,
                           double last_potential) {
    const double rounding = run->rule.rounding;
    return corrie_gain_ratio(trial) > 0.75 && trial->is_restrained && damping <= 4 * rounding &&
           trial->potential <= fmin(0.01 * trial->cost, last_potential) &&
           trial->cost <= rounding * rounding * run->report.initial_cost;
}

static bool is_swallowed(const corrie_trial *trial) {
    return corrie_gain_ratio(trial) > 1.5 && trial->trial_cost > 0.99 * trial->cost;
}

/* A fall that would count as convergence is not worth a search. `last` is the trial before this one. */
static bool is_worth_searching(const corrie_fit_run *run, const corrie_proposal *proposal, corrie_trial last) {
    last.cost = run->report.final_cost;
    last.potential = corrie_proposed_fall(proposal);
    const corrie_line_search search = run->options.line_search;
    return (search == CORRIE_LINE_SEARCH_WOLFE || search == CORRIE_LINE_SEARCH_BRENT) && proposal->length == 1 &&
           run->strategy.damping == 0 && !corrie_may_be_rounding(&run->rule, &last);
}

/* What the loop knows from earlier trials. */
typedef struct progress {
    corrie_trial trial;
    corrie_convergence convergence;
    int rejections;                      /* since the method last had a new point or new scales */
    double most_potential;               /* of those trials */
    int crawling_steps, swallowed_steps; /* in a row */
    double explored_cost;                /* where larger scales were last sought; or 0 */
} progress;

static corrie_status propose_and_try(corrie_fit_run *run, progress *past, corrie_proposal *proposal) {
    corrie_trial *trial = &past->trial;
    CORRIE_TRY(corrie_run_arrive(run));
    /* A rough step may be small only because it is rough, so an accurate one must confirm convergence. */
    CORRIE_TRY(run->method->propose(&run->strategy, past->rejections == 0, past->convergence != CORRIE_NOT_CONVERGED,
                                    proposal));
    return is_worth_searching(run, proposal, *trial) ? corrie_run_search(run, proposal, trial)
                                                     : corrie_run_try(run, proposal, trial);
}

/* A Jacobian in single precision gets no second chance. If it gave no step at all, that says nothing of the damping, so
 * the step is found again. */
static corrie_status find_trial(corrie_fit_run *run, progress *past, corrie_proposal *proposal) {
    corrie_trial *trial = &past->trial;
    if (!(run->report.final_cost > LEAST_NARROW_COST && run->report.final_cost < MOST_NARROW_COST))
        run->system->may_be_narrow = false;
    CORRIE_TRY(propose_and_try(run, past, proposal));
    if (proposal->outcome.is_narrow && !(trial->has_step && corrie_predicted_fall(trial) > 0)) {
        run->system->may_be_narrow = false;
        CORRIE_TRY(propose_and_try(run, past, proposal));
    }
    CORRIE_TRY(corrie_run_refine(run, trial));
    if (corrie_gain_ratio(trial) <= CORRIE_LEAST_GAIN)
        run->system->may_be_narrow = false;
    return CORRIE_OK;
}

static corrie_status take_step(corrie_fit_run *run, progress *past) {
    corrie_trial *trial = &past->trial;
    const double last_potential = trial->potential;
    corrie_proposal proposal;
    CORRIE_TRY(find_trial(run, past, &proposal));
    const double damping = run->strategy.damping;
    const bool accepted = run->method->judge(&run->strategy, &proposal, trial);
    past->most_potential = fmax(past->rejections == 0 ? 0 : past->most_potential, trial->potential);
    past->rejections = accepted ? 0 : past->rejections + 1;
    CORRIE_TRY(corrie_run_conclude(run, &proposal, trial, damping, accepted));
    if (accepted && corrie_gain_ratio(trial) < BENT_GAIN && !isnan(run->doubted_cost))
        run->doubted_cost = run->report.final_cost;
    past->swallowed_steps = corrie_is_holding(run) && is_swallowed(trial) ? past->swallowed_steps + 1 : 0;
    past->crawling_steps = crawls_to_zero(run, trial, damping, last_potential) ? past->crawling_steps + 1 : 0;
    if (past->crawling_steps == CRAWLING_STEPS)
        return corrie_stop_at_minimum(run, "the residuals have fallen below the rounding error of the first ones", 0);

    past->convergence = corrie_convergence_of(&run->rule, trial);
    if (past->convergence == CORRIE_NOT_CONVERGED && run->strategy.is_exhausted && past->most_potential > 0) {
        /* Where a derivative vanishes at the minimum, new scales promise a fall that no step can find. */
        trial->potential = fmin(past->most_potential, run->doubted_cost - run->report.final_cost);
        past->rejections = 0;
        return corrie_finish(run, CORRIE_WITHIN_ROUNDING, *trial);
    }
    if (past->convergence == CORRIE_NOT_CONVERGED || proposal.outcome.is_rough)
        return CORRIE_OK;
    past->rejections = 0;
    return corrie_finish(run, past->convergence, *trial);
}

/* Starts an exhausted method again if its scales were at fault. That is tried once at each point. */
static corrie_status revive(corrie_fit_run *run, progress *past) {
    if (run->report.method == CORRIE_FIT_GAUSS_NEWTON || run->report.final_cost == past->explored_cost ||
        run->report.iterations == run->options.max_iterations)
        return CORRIE_OK;
    corrie_exploration found;
    *past = (progress){.explored_cost = run->report.final_cost};
    CORRIE_TRY(corrie_explore_scales(run, &found));
    if (found == CORRIE_FOUND_NOTHING)
        return CORRIE_OK;
    CORRIE_TRY(run->method->start(&run->strategy));
    if (found == CORRIE_FOUND_SCALES)
        run->strategy.damping = 1; /* the scales stand for the curvature that J lacks */
    return CORRIE_OK;
}

static bool has_settled_fine_unknowns(const corrie_fit_run *run, const progress *past) {
    return past->rejections == HOLDING_REJECTIONS || past->swallowed_steps == SWALLOWED_STEPS ||
           run->strategy.is_exhausted || run->report.final_cost <= HOLDING_FALL * run->holding_cost;
}

static corrie_status iterate(corrie_fit_run *run) {
    progress past = {0};
    while (!run->report.stop_reason && !(run->report.stop_reason = corrie_solved_outright(run))) {
        if (run->system->unknowns->total == 0)
            return corrie_stop_at_minimum(run, "no variable is free", 0);
        if (corrie_is_holding(run) && has_settled_fine_unknowns(run, &past))
            return corrie_stop_holding(run);
        if (run->strategy.is_exhausted)
            CORRIE_TRY(revive(run, &past));
        CORRIE_TRY(check_may_go_on(run));
        CORRIE_TRY(take_step(run, &past));
    }
    return CORRIE_OK;
}

static bool is_stuck(corrie_status status) {
    return status == CORRIE_STALLED || status == CORRIE_SINGULAR;
}

/* A fit that sticks while it settles its fine unknowns had converged before. */
static corrie_status descend(corrie_fit_run *run) {
    const corrie_status status = iterate(run);
    return is_stuck(status) && corrie_is_holding(run) ? corrie_stop_holding(run) : status;
}

static corrie_status descend_afresh(corrie_fit_run *run, corrie_fit_method method) {
    run->linearisation = CORRIE_JACOBIAN_STALE;
    run->doubted_cost = NAN;
    CORRIE_TRY(start_method(run, method));
    return descend(run);
}

/* Where Newton's method sticks, continuation tries again from the start, and then LM from the best point. The
 * flow leads to a root, so it is of no use if that lies outside the bounds. */
static corrie_status solve_triangular(corrie_fit_run *run) {
    corrie_snapshot start;
    CORRIE_TRY(corrie_mover_snapshot(&run->arena, &run->mover, &start));
    corrie_status status = descend(run);
    if (!is_stuck(status))
        return status;
    bool has_arrived = false;
    if (!run->strategy.is_blocked)
        CORRIE_TRY(corrie_follow_flow(run, &start, &has_arrived));
    if (has_arrived)
        status = descend_afresh(run, CORRIE_FIT_GAUSS_NEWTON);
    if (!is_stuck(status))
        return status;
    const double before = corrie_run_seconds(run);
    CORRIE_TRY(corrie_system_fall_back(run->system, &run->options));
    run->report.setup_seconds += corrie_run_seconds(run) - before;
    return descend_afresh(run, CORRIE_FIT_LM);
}

static void finish_report(corrie_fit_run *run, corrie_status status) {
    corrie_fit_report *report = &run->report;
    const corrie_system *system = run->system;
    if (system) {
        report->eliminated_table = system->eliminated_table;
        report->linear_solver = system->solver;
        report->linear_solver_reason = system->reason;
        report->setup_seconds += system->setup_seconds;
        report->cost_evaluations = system->cost_evaluations;
        report->jacobian_evaluations = system->jacobian_evaluations;
    }
    if (status != CORRIE_OK)
        report->stop_reason = corrie_status_name(status);
    report->compile_seconds = corrie_run_compile_seconds(run);
    report->solve_seconds = corrie_run_seconds(run) - report->setup_seconds;
}

static corrie_status read_options(corrie_context *context, const corrie_fit_options *given,
                                  corrie_fit_options *options) {
    CORRIE_TRY(corrie_options_read(context, corrie_fit_option_table(), given, options));
    const bool is_iterative = corrie_is_iterative(options->linear_solver);
    const bool may_iterate = options->linear_solver == CORRIE_LINEAR_AUTO || is_iterative;
    const bool is_damped = options->method == CORRIE_FIT_LM || options->method == CORRIE_FIT_DOGLEG;
    if (options->max_linear_iterations != CORRIE_AUTO && !may_iterate)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "max_linear_iterations applies to pcg and lsmr, not to a factorisation");
    if (options->residual_tolerance != CORRIE_AUTO && !options->equations)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "residual_tolerance applies only when equations is set");
    if (options->method == CORRIE_FIT_GAUSS_NEWTON && is_iterative)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "gauss-newton needs a factorisation, as pcg and lsmr cannot tell that a system is singular");
    if (is_damped && options->linear_solver == CORRIE_LINEAR_TRIANGULAR)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "a triangular solve has no damping, so its method is auto or gauss-newton");
    if (options->line_search != CORRIE_LINE_SEARCH_AUTO && options->method != CORRIE_FIT_GAUSS_NEWTON)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "line_search applies only to the method gauss-newton");
    return CORRIE_OK;
}

static corrie_status run_fit(corrie_problem *problem, const corrie_fit_options *options, corrie_fit_report *report) {
    corrie_context *context = problem->context;
    corrie_fit_run run = {problem,
                          {.context = context},
                          .doubted_cost = NAN,
                          .undamped_cost = NAN,
                          .holding_cost = NAN,
                          .start_seconds = corrie_seconds(),
                          .start_compile_seconds = context->compile_seconds};
    CORRIE_TRY(corrie_problem_check_least_squares(problem, "fit"));
    CORRIE_TRY(corrie_report_check(context, report));
    CORRIE_TRY(read_options(context, options, &run.options));
    run.report = (corrie_fit_report){
        .method = run.options.method, .linear_solver_reason = "", .initial_cost = NAN, .final_cost = NAN};

    const int caller_device = corrie_enter(context);
    problem->is_being_solved = true;
    corrie_status status = set_up(&run);
    if (status == CORRIE_OK)
        status = run.strategy.can_fall_back ? solve_triangular(&run) : descend(&run);
    problem->is_being_solved = false;
    finish_report(&run, status);
    corrie_report_write(report, &run.report, sizeof run.report);
    corrie_arena_release(&run.arena);
    return corrie_leave(context, caller_device, status);
}

corrie_status corrie_fit(corrie_problem *problem, const corrie_fit_options *options, corrie_fit_report *report) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    CORRIE_TRY(corrie_problem_check_idle(problem));
    return corrie_system_close(problem, run_fit(problem, options, report));
}
