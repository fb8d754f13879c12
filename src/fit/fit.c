/* The one loop of every method: linearise, propose a step, try it, judge it. The host decides from a few sums. */
#include <float.h>
#include <math.h>

#include "core/options.h"
#include "fit/motion.h"
#include "fit/strategy.h"

static const corrie_strategy_steps *const methods[] = {[CORRIE_FIT_LM] = &corrie_levenberg_marquardt,
                                                       [CORRIE_FIT_GAUSS_NEWTON] = &corrie_gauss_newton,
                                                       [CORRIE_FIT_DOGLEG] = &corrie_dogleg};

typedef struct fit {
    corrie_problem *problem;
    corrie_arena arena;
    corrie_fit_options options;
    corrie_fit_report report;
    corrie_system *system;
    corrie_mover mover;
    corrie_strategy strategy;
    corrie_stopping_rule rule;
    double doubted_cost; /* at which the fit went on with new scales though it seemed to have converged; or NaN */
    double start_seconds, start_compile_seconds;
} fit;

static double compile_seconds(const fit *run) {
    return run->problem->context->compile_seconds - run->start_compile_seconds;
}

static double elapsed_seconds(const fit *run) {
    return corrie_seconds() - run->start_seconds - compile_seconds(run);
}

static corrie_status tell_progress(const fit *run, corrie_fit_iteration iteration) {
    corrie_context *context = run->problem->context;
    iteration.iteration = run->report.iterations;
    iteration.cost = run->report.final_cost;
    iteration.seconds = elapsed_seconds(run);
    iteration.linear_solver = run->system->solver;
    bool cancels =
        run->options.progress && run->options.progress(run->options.progress_data, &iteration, context->stream);
    CORRIE_TRY(corrie_group_any(run->problem->sharing.group, &cancels));
    if (cancels)
        return CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled after %lld iterations",
                           (long long)iteration.iteration);
    return CORRIE_OK;
}

/* Evaluates the Jacobian, and waits to fail with `failure` if it is not finite. A bound often marks the edge of a
 * formula's domain, as with sqrt(x) and x >= 0; if so, the fit keeps just inside the bounds from here on. */
static corrie_status linearise_and_check(fit *run, corrie_status failure, double *cost) {
    corrie_system *system = run->system;
    for (;; corrie_mover_confine(&run->mover, run->rule.rounding)) {
        double sums[CORRIE_SUM_COUNT];
        CORRIE_TRY(system->steps->evaluate(system, CORRIE_JACOBIAN_AT_VALUES));
        CORRIE_TRY(corrie_tally_read(system->tally, sums));
        if (isfinite(sums[CORRIE_SUM_COST])) {
            *cost = sums[CORRIE_SUM_COST];
            return CORRIE_OK;
        }
        if (!run->mover.has_bounds || run->mover.inset > 0)
            return system->steps->explain(system, failure);
    }
}

static corrie_status set_up(fit *run) {
    CORRIE_TRY(corrie_system_open(run->problem, &run->options, &run->system));
    corrie_system *system = run->system;
    const double rounding = run->problem->precision == CORRIE_DOUBLE ? DBL_EPSILON : FLT_EPSILON;
    run->rule = (corrie_stopping_rule){run->options.tolerance, rounding, system->residual_count};
    const bool is_small = system->unknowns->total <= CORRIE_FEW_UNKNOWNS;
    if (run->rule.tolerance == CORRIE_AUTO)
        run->rule.tolerance = is_small ? 1e-12 : 1e-6;
    if (run->options.max_iterations == CORRIE_AUTO)
        run->options.max_iterations = is_small ? 10000 : 1000;
    run->strategy = (corrie_strategy){system, &run->arena, .rounding = rounding};
    CORRIE_TRY(methods[run->options.method]->start(&run->strategy));
    CORRIE_TRY(corrie_mover_start(&run->arena, system, &run->mover));
    run->report.setup_seconds = elapsed_seconds(run);

    CORRIE_TRY(linearise_and_check(run, CORRIE_INVALID_DATA, &run->report.initial_cost));
    run->report.final_cost = run->report.initial_cost;
    return CORRIE_OK;
}

static void complete_proposal(corrie_proposal *proposal, const double *sums) {
    proposal->slope += sums[CORRIE_SUM_SLOPE];
    proposal->curvature += sums[CORRIE_SUM_CURVATURE];
}

/* Without bounds the step is taken as proposed, and one download tells all. */
static corrie_status try_proposal(fit *run, corrie_proposal *proposal, corrie_trial *trial) {
    corrie_system *system = run->system;
    const bool may_be_cut = run->mover.has_bounds;
    double sums[CORRIE_SUM_COUNT];
    if (may_be_cut) {
        CORRIE_TRY(corrie_system_read(system, sums));
        complete_proposal(proposal, sums);
    }
    CORRIE_TRY(corrie_mover_try(&run->mover, proposal->step, proposal->length, proposal->outcome.failed_column));
    CORRIE_TRY(system->steps->evaluate(system, CORRIE_COST_AT_TRIAL));
    CORRIE_TRY(corrie_system_read(system, sums));
    if (!may_be_cut)
        complete_proposal(proposal, sums);
    *trial = (corrie_trial){
        .cost = run->report.final_cost,
        .trial_cost = sums[CORRIE_SUM_TRIAL_COST],
        .slope = may_be_cut ? sums[CORRIE_SUM_SLOPE] : proposal->slope,
        .curvature = may_be_cut ? sums[CORRIE_SUM_CURVATURE] : proposal->curvature,
        .magnitude = sums[CORRIE_SUM_MAGNITUDE],
        .step_square = sums[CORRIE_SUM_STEP_SQUARE],
        .has_step = !isnan(sums[CORRIE_SUM_STEP_SQUARE]),
    };
    run->report.iterations++;
    run->report.linear_iterations += proposal->outcome.linear_iterations;
    return CORRIE_OK;
}

static double residual_norm(const fit *run) {
    return sqrt(2 * run->report.final_cost);
}

static double root_tolerance(const fit *run) {
    if (run->options.residual_tolerance != CORRIE_AUTO)
        return run->options.residual_tolerance;
    return (run->problem->precision == CORRIE_DOUBLE ? 1e-10 : 1e-5) * fmin(1, sqrt(2 * run->report.initial_cost));
}

static const char *solved_outright(const fit *run) {
    if (run->report.final_cost == 0)
        return "the cost is zero";
    return run->options.equations && residual_norm(run) <= root_tolerance(run)
               ? "the residuals are within the tolerance"
               : NULL;
}

/* Ends the fit at a minimum. `rounding` is the length by which rounding the variables moves the residuals. */
static corrie_status stop_at_minimum(fit *run, const char *reason, double rounding) {
    const bool is_rounding = run->options.residual_tolerance == CORRIE_AUTO && residual_norm(run) <= 16 * rounding;
    if (run->options.equations && !solved_outright(run) && !is_rounding)
        return CORRIE_FAIL(run->problem->context, CORRIE_NOT_A_ROOT, "not a root: the residuals' norm is %.3g, and %s",
                           residual_norm(run), reason);
    run->report.stop_reason = reason;
    return CORRIE_OK;
}

static corrie_status check_may_go_on(const fit *run) {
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

/* Linearises at the values, which have just been accepted. The first Jacobian came with the first cost. */
static corrie_status arrive(fit *run) {
    if (run->report.iterations > 0 && run->mover.has_bounds && run->mover.inset == 0) {
        double cost = 0;
        CORRIE_TRY(linearise_and_check(run, CORRIE_STALLED, &cost));
        if (run->mover.inset > 0)
            run->report.final_cost = cost;
    } else if (run->report.iterations > 0) {
        CORRIE_TRY(run->system->steps->evaluate(run->system, CORRIE_JACOBIAN_AT_VALUES));
    }
    return corrie_mover_freeze(&run->mover, 4 * run->rule.rounding * run->report.final_cost);
}

static corrie_status conclude(fit *run, const corrie_proposal *proposal, const corrie_trial *trial, double damping,
                              bool accepted) {
    if (accepted) {
        corrie_mover_accept(&run->mover);
        run->report.final_cost = fmin(trial->cost, trial->trial_cost); /* polishing may raise it by a rounding error */
    }
    return tell_progress(run, (corrie_fit_iteration){.damping = damping,
                                                     .gain_ratio = corrie_gain_ratio(trial),
                                                     .linear_iterations = proposal->outcome.linear_iterations,
                                                     .accepted = accepted});
}

/* The cost is flat at a minimum, so it settles only half of the variables' digits. The gradient settles the rest: once
 * the cost can no longer judge steps, short undamped ones are taken on the model's word for as long as they keep
 * shrinking. */
static corrie_status polish(fit *run, bool moved) {
    corrie_system *system = run->system;
    const corrie_step_request request = {4 * run->rule.rounding, 1, .accurate = true};
    for (double last_fall = INFINITY; run->report.iterations < run->options.max_iterations; moved = true) {
        if (moved)
            CORRIE_TRY(arrive(run));
        corrie_proposal proposal = {.step = system->step, .length = 1};
        corrie_trial trial;
        CORRIE_TRY(system->steps->solve(system, &request, &proposal.outcome));
        CORRIE_TRY(try_proposal(run, &proposal, &trial));
        const double fall = corrie_predicted_fall(&trial), noise = corrie_residual_rounding(&run->rule, &trial);
        const bool accepts = fall > 0 && fall < 0.8 * last_fall &&
                             trial.step_square <= sqrt(run->rule.rounding) * trial.magnitude &&
                             trial.trial_cost <= trial.cost + 4 * corrie_cost_resolution(&run->rule, &trial);
        CORRIE_TRY(conclude(run, &proposal, &trial, request.damping, accepts));
        if (!accepts || fall <= fmax(run->rule.tolerance * trial.cost, noise * noise))
            break;
        last_fall = fall;
    }
    return CORRIE_OK;
}

/* The scales remember larger Jacobians, so the magnitude may overstate the rounding errors by any factor. This sets
 * both from the Jacobian at the values. */
static corrie_status measure_afresh(fit *run, bool moved, corrie_trial *trial) {
    corrie_system *system = run->system;
    corrie_step_outcome outcome;
    double sums[CORRIE_SUM_COUNT];
    if (moved)
        CORRIE_TRY(arrive(run));
    CORRIE_TRY(system->steps->solve(system, &(corrie_step_request){.damping = 1, .scale_memory = 0}, &outcome));
    run->report.linear_iterations += outcome.linear_iterations;
    CORRIE_TRY(corrie_system_read(system, sums));
    CORRIE_TRY(corrie_mover_try(&run->mover, system->step, 0, NULL));
    CORRIE_TRY(corrie_system_read(system, sums));
    trial->magnitude = sums[CORRIE_SUM_MAGNITUDE];
    return CORRIE_OK;
}

static bool rounding_seems_large(const fit *run, const corrie_trial *trial) {
    return corrie_residual_rounding(&run->rule, trial) > sqrt(run->rule.rounding) * residual_norm(run);
}

/* Sets the stop reason, unless the convergence rested on scales that are out of date. Scales that are far too large
 * not only excuse a fall as rounding, but hide one by holding their variables still. */
static corrie_status finish(fit *run, corrie_convergence convergence, corrie_trial trial, bool moved) {
    const corrie_trial stale = trial, unscaled = {.cost = trial.cost, .potential = trial.potential};
    const bool is_suspect = rounding_seems_large(run, &trial);
    if (run->options.equations || is_suspect || !corrie_may_be_rounding(&run->rule, &unscaled)) {
        CORRIE_TRY(measure_afresh(run, moved, &trial));
        moved = false;
        if (!corrie_may_be_rounding(&run->rule, &trial))
            return CORRIE_OK;
        if (is_suspect && trial.magnitude < 1e-6 * stale.magnitude && !run->strategy.is_exhausted) {
            run->doubted_cost = run->report.final_cost;
            return CORRIE_OK;
        }
    }
    const double noise = corrie_residual_rounding(&run->rule, &trial);
    if (convergence == CORRIE_WITHIN_TOLERANCE)
        return stop_at_minimum(run, "the cost can fall by no more than the tolerance", noise);
    if (trial.potential > noise * noise && run->system->solver != CORRIE_LINEAR_PCG)
        CORRIE_TRY(polish(run, moved));
    return stop_at_minimum(run, "the cost can fall by no more than its rounding error", noise);
}

/* Towards a root at which J is singular, even the least damping ends by holding the steps to a crawl; and if the root
 * is 0, rounding the variables never sets a floor either. */
static bool crawls_to_zero(const fit *run, const corrie_trial *trial, double damping) {
    const double rounding = run->rule.rounding;
    return trial->has_step && trial->is_restrained && damping <= 4 * rounding &&
           trial->potential <= 0.01 * trial->cost && trial->cost <= rounding * rounding * run->report.initial_cost;
}

static corrie_status iterate(fit *run) {
    const corrie_strategy_steps *method = methods[run->options.method];
    CORRIE_TRY(tell_progress(run, (corrie_fit_iteration){.damping = run->strategy.damping, .accepted = 1}));
    corrie_convergence convergence = CORRIE_NOT_CONVERGED;
    double most_potential = 0; /* of the trials from the present point */
    for (bool moved = true; !(run->report.stop_reason = solved_outright(run));) {
        if (run->system->unknowns->total == 0)
            return stop_at_minimum(run, "no variable is free", 0);
        CORRIE_TRY(check_may_go_on(run));
        if (moved)
            CORRIE_TRY(arrive(run));

        /* A rough step may be small only because it is rough, so an accurate one must confirm convergence. */
        corrie_proposal proposal;
        corrie_trial trial;
        CORRIE_TRY(method->propose(&run->strategy, moved, convergence != CORRIE_NOT_CONVERGED, &proposal));
        CORRIE_TRY(try_proposal(run, &proposal, &trial));
        const double damping = run->strategy.damping;
        most_potential = moved ? 0 : most_potential;
        moved = method->judge(&run->strategy, &proposal, &trial);
        most_potential = fmax(most_potential, trial.potential);
        CORRIE_TRY(conclude(run, &proposal, &trial, damping, moved));
        if (crawls_to_zero(run, &trial, damping))
            return stop_at_minimum(run, "the residuals have fallen below the rounding error of the first ones", 0);
        convergence = corrie_convergence_of(&run->rule, &trial);
        if (convergence == CORRIE_NOT_CONVERGED && run->strategy.is_exhausted && most_potential > 0) {
            /* Where a derivative vanishes at the minimum, new scales promise a fall that no step can find. */
            trial.potential = fmin(most_potential, run->doubted_cost - run->report.final_cost);
            CORRIE_TRY(finish(run, CORRIE_WITHIN_ROUNDING, trial, moved));
        } else if (convergence != CORRIE_NOT_CONVERGED && !proposal.outcome.is_rough) {
            CORRIE_TRY(finish(run, convergence, trial, moved));
            moved = true; /* if the fit goes on, it has new scales */
        }
        if (run->report.stop_reason)
            break;
    }
    return CORRIE_OK;
}

static void finish_report(fit *run, corrie_status status) {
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
    report->compile_seconds = compile_seconds(run);
    report->solve_seconds = elapsed_seconds(run) - report->setup_seconds;
}

static corrie_status read_options(corrie_context *context, const corrie_fit_options *given,
                                  corrie_fit_options *options) {
    CORRIE_TRY(corrie_options_read(context, corrie_fit_option_table(), given, options));
    const bool may_iterate =
        options->linear_solver == CORRIE_LINEAR_AUTO || options->linear_solver == CORRIE_LINEAR_PCG;
    if (options->max_linear_iterations != CORRIE_AUTO && !may_iterate)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "max_linear_iterations applies to pcg, not to a factorisation");
    if (options->residual_tolerance != CORRIE_AUTO && !options->equations)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "residual_tolerance applies only when equations is set");
    if (options->method == CORRIE_FIT_GAUSS_NEWTON && options->linear_solver == CORRIE_LINEAR_PCG)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "gauss-newton needs a factorisation, as pcg cannot tell that a system is singular");
    return CORRIE_OK;
}

static corrie_status run_fit(corrie_problem *problem, const corrie_fit_options *options, corrie_fit_report *report) {
    corrie_context *context = problem->context;
    fit run = {problem,
               {.context = context},
               .doubted_cost = NAN,
               .start_seconds = corrie_seconds(),
               .start_compile_seconds = context->compile_seconds};
    CORRIE_TRY(corrie_report_check(context, report));
    CORRIE_TRY(read_options(context, options, &run.options));
    run.report = (corrie_fit_report){
        .method = run.options.method, .linear_solver_reason = "", .initial_cost = NAN, .final_cost = NAN};

    const int caller_device = corrie_enter(context);
    problem->is_being_solved = true;
    corrie_status status = set_up(&run);
    if (status == CORRIE_OK)
        status = iterate(&run);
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
