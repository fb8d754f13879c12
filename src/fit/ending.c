#include "fit/ending.h"

#include "fit/root.h"
#include "fit/scales.h"
#include "problem/differences.h"

static const char within_rounding[] = "the cost can fall by no more than its rounding error";

/* An unknown is fine if its term of the magnitude is below this share of the mean. */
static const double FINE_SHARE = 1e-4;

const char *corrie_solved_outright(const corrie_fit_run *run) {
    if (run->report.final_cost == 0)
        return "the cost is zero";
    return run->options.equations && corrie_run_residual_norm(run) <= corrie_root_tolerance(run)
               ? "the residuals are within the tolerance"
               : NULL;
}

static corrie_status check_no_leap(corrie_fit_run *run, double rounding) {
    bool has_leapt = false;
    CORRIE_TRY(corrie_is_excused_by_leap(run, rounding, &has_leapt));
    if (!has_leapt)
        return CORRIE_OK;
    return CORRIE_FAIL(run->problem->context, CORRIE_STALLED,
                       "some variables have leapt to values so huge that rounding them changes the derivatives: start "
                       "elsewhere, or give them bounds");
}

corrie_status corrie_stop_at_minimum(corrie_fit_run *run, const char *reason, double rounding) {
    if (!run->options.equations)
        CORRIE_TRY(check_no_leap(run, rounding));
    const double norm = corrie_run_residual_norm(run);
    bool may_stop = !run->options.equations || corrie_solved_outright(run);
    if (!may_stop)
        CORRIE_TRY(corrie_is_all_rounding(run, rounding, CORRIE_SPREAD_ROUNDING, &may_stop));
    if (!may_stop)
        CORRIE_TRY(corrie_seek_hidden_root(run, rounding, &may_stop));
    if (!may_stop)
        return CORRIE_FAIL(run->problem->context, CORRIE_NOT_A_ROOT, "not a root: the residuals' norm is %.3g, and %s",
                           norm, reason);
    run->report.stop_reason = reason;
    return CORRIE_OK;
}

corrie_status corrie_stop_holding(corrie_fit_run *run) {
    return corrie_stop_at_minimum(run, within_rounding, 0);
}

/* The cost is flat at a minimum, so it settles only half of the variables' digits. The gradient settles the rest: once
 * the cost can no longer judge steps, short undamped ones are taken on the model's word for as long as they keep
 * shrinking. */
static corrie_status polish(corrie_fit_run *run) {
    corrie_system *system = run->system;
    const corrie_step_request request = {4 * run->rule.rounding, 1, .accurate = true};
    for (double last_fall = INFINITY; run->report.iterations < run->options.max_iterations;) {
        CORRIE_TRY(corrie_run_arrive(run));
        corrie_proposal proposal = {.step = system->step, .length = 1};
        corrie_trial trial;
        CORRIE_TRY(system->steps->solve(system, &request, &proposal.outcome));
        CORRIE_TRY(corrie_run_try(run, &proposal, &trial));
        const double fall = corrie_predicted_fall(&trial), noise = corrie_residual_rounding(&run->rule, &trial);
        const bool accepts = fall > 0 && fall < 0.8 * last_fall &&
                             trial.step_square <= sqrt(run->rule.rounding) * trial.magnitude &&
                             trial.trial_cost <= trial.cost + 4 * corrie_cost_resolution(&run->rule, &trial);
        CORRIE_TRY(corrie_run_conclude(run, &proposal, &trial, request.damping, accepts));
        if (!accepts || fall <= fmax(run->rule.tolerance * trial.cost, noise * noise))
            break;
        last_fall = fall;
    }
    return CORRIE_OK;
}

/* Scales that are far too large not only excuse a fall as rounding, but hide one by holding their variables still. */
static corrie_status doubt_scales(corrie_fit_run *run, corrie_trial *trial, bool *goes_on) {
    const corrie_trial stale = *trial, unscaled = {.cost = trial->cost, .potential = trial->potential};
    const bool is_suspect = corrie_run_is_coarse(run, corrie_residual_rounding(&run->rule, trial));
    if (!run->options.equations && !is_suspect && corrie_may_be_rounding(&run->rule, &unscaled))
        return CORRIE_OK;
    CORRIE_TRY(corrie_measure_afresh(run, &trial->magnitude));
    *goes_on = !corrie_may_be_rounding(&run->rule, trial);
    if (!*goes_on && is_suspect && trial->magnitude < 1e-6 * stale.magnitude && !run->strategy.is_exhausted) {
        run->doubted_cost = run->report.final_cost;
        *goes_on = true;
    }
    return CORRIE_OK;
}

/* A damping of lambda hides directions whose singular values are far below its root. The normal equations cannot see
 * those anyway, but QR and LSMR can. Rounding gives a free gauge singular values near epsilon, and the false fall that
 * they promise is allowed for. */
static corrie_status doubt_damping(corrie_fit_run *run, const corrie_trial *trial, bool *goes_on) {
    const double cost = run->report.final_cost, margin = corrie_rank_margin(&run->strategy);
    const double least_fall =
        fmax(fmax(run->rule.tolerance, 16 / (margin * margin)) * cost, corrie_cost_resolution(&run->rule, trial));
    if (corrie_squares_condition(run->system->solver) || run->report.method == CORRIE_FIT_GAUSS_NEWTON ||
        least_fall >= cost || run->undamped_cost - cost <= least_fall)
        return CORRIE_OK;
    const corrie_step_request request = {corrie_faintest_damping(&run->strategy), 1, .accurate = true};
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_run_arrive(run));
    CORRIE_TRY(corrie_run_solve_aside(run, &request, sums));
    *goes_on = -sums[CORRIE_SUM_SLOPE] - sums[CORRIE_SUM_CURVATURE] / 2 > least_fall;
    if (!*goes_on)
        return CORRIE_OK;
    run->undamped_cost = run->doubted_cost = cost;
    CORRIE_TRY(run->method->start(&run->strategy));
    run->strategy.damping = run->strategy.least_damping = request.damping;
    return CORRIE_OK;
}

/* The rounding of a huge variable hides what the small ones could still gain, and its steps, which are lost when they
 * are added, spoil the gain ratio. So the fit goes on with the coarse unknowns held. */
static corrie_status doubt_rounding(corrie_fit_run *run, const corrie_trial *trial, bool *goes_on) {
    const double negligible = fmax(run->rule.tolerance, fmax(1e-9, 64 * run->rule.rounding)) * run->report.final_cost;
    if (corrie_cost_resolution(&run->rule, trial) <= negligible || run->report.final_cost == 0 ||
        !(trial->magnitude > 0) || run->report.iterations == run->options.max_iterations)
        return CORRIE_OK;
    const double finest = FINE_SHARE * trial->magnitude / (double)run->system->unknowns->total;
    CORRIE_TRY(corrie_mover_hold_coarse(&run->arena, &run->mover, finest, goes_on));
    if (!*goes_on)
        return CORRIE_OK;
    run->holding_cost = fmax(run->holding_cost, run->report.final_cost);
    run->held_rounding = fmax(run->held_rounding, corrie_residual_rounding(&run->rule, trial));
    if (run->linearisation == CORRIE_JACOBIAN_READY)
        run->linearisation = CORRIE_JACOBIAN_EVALUATED;
    corrie_system_forget_scales(run->system);
    return run->method->start(&run->strategy);
}

/* A column whose squares all underflow has no scale, and so its unknown has had no step. */
static corrie_status check_underflow(corrie_fit_run *run, const corrie_trial *trial) {
    const double negligible = 16 * fmax(run->rule.tolerance * trial->cost, corrie_cost_resolution(&run->rule, trial));
    const corrie_problem *problem = run->problem;
    int variable = -1;
    if (run->system->solver != CORRIE_LINEAR_DENSE_QR)
        CORRIE_TRY(corrie_mover_find_underflow(&run->mover, negligible, &variable));
    if (variable < 0)
        return CORRIE_OK;
    return CORRIE_FAIL(
        problem->context, CORRIE_STALLED,
        "table '%s': some derivatives are so small that their squares underflow, so their variables cannot "
        "move: give those larger units%s",
        problem->model->variables[variable].name,
        problem->precision == CORRIE_SINGLE ? ", or use double precision" : "");
}

corrie_status corrie_finish(corrie_fit_run *run, corrie_convergence convergence, corrie_trial trial) {
    bool goes_on = false;
    CORRIE_TRY(doubt_scales(run, &trial, &goes_on));
    if (!goes_on)
        CORRIE_TRY(doubt_damping(run, &trial, &goes_on));
    if (goes_on)
        return CORRIE_OK;
    if (!corrie_is_holding(run))
        CORRIE_TRY(check_underflow(run, &trial));
    if (trial.potential == 0 && run->report.final_cost == run->report.initial_cost)
        CORRIE_TRY(corrie_check_lost_steps(run->problem));
    const double noise = corrie_residual_rounding(&run->rule, &trial);
    if (convergence == CORRIE_WITHIN_TOLERANCE && corrie_is_holding(run))
        return corrie_stop_holding(run);
    if (convergence == CORRIE_WITHIN_TOLERANCE)
        return corrie_stop_at_minimum(run, "the cost can fall by no more than the tolerance", noise);
    if (trial.potential > noise * noise && !corrie_is_iterative(run->system->solver))
        CORRIE_TRY(polish(run));
    bool is_root = corrie_solved_outright(run);
    if (!is_root && run->options.equations) /* holding would only spread the rounding of such a root */
        CORRIE_TRY(corrie_is_all_rounding(run, noise, CORRIE_OWN_ROUNDING, &is_root));
    if (!is_root && run->options.equations && !corrie_is_holding(run))
        CORRIE_TRY(corrie_seek_hidden_root(run, noise, &is_root));
    if (is_root) {
        run->report.stop_reason = within_rounding;
        return CORRIE_OK;
    }
    CORRIE_TRY(doubt_rounding(run, &trial, &goes_on));
    return goes_on ? CORRIE_OK : corrie_stop_at_minimum(run, within_rounding, noise);
}
