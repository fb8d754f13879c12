/* The trust-region loop: linearise, step, judge. The host decides once per trial step, from one download of sums. */
#include <float.h>
#include <math.h>

#include "core/options.h"
#include "fit/damping.h"
#include "fit/stepper.h"

/* A column's scale may fall by this factor with each accepted step, and no faster: a derivative that passes through
 * zero must not leave its variable undamped. */
static const double SCALE_MEMORY = 0.1;

enum {
    SMALL_PROBLEM = 100 /* unknowns: such fits are cheap, and their parameters are wanted to many digits */
};

typedef struct fit {
    corrie_problem *problem;
    corrie_fit_options options;
    corrie_fit_report report;
    corrie_stepper *stepper;
    corrie_stopping_rule rule;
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
    iteration.linear_solver = run->stepper->solver;
    if (run->options.progress && run->options.progress(run->options.progress_data, &iteration, context->stream))
        return CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled after %lld iterations",
                           (long long)iteration.iteration);
    return CORRIE_OK;
}

static corrie_stopping_rule choose_rule(const fit *run) {
    const corrie_layout *layout = &run->problem->evaluator->layout;
    corrie_stopping_rule rule = {run->options.tolerance,
                                 run->problem->precision == CORRIE_DOUBLE ? DBL_EPSILON : FLT_EPSILON, 0};
    if (rule.tolerance == CORRIE_AUTO)
        rule.tolerance = run->stepper->schur->unknown_count <= SMALL_PROBLEM ? 1e-12 : 1e-6;
    for (int t = 0; t < layout->table_count; t++)
        rule.residual_count += (int64_t)layout->tables[t].rows * layout->tables[t].size;
    return rule;
}

static corrie_status set_up(fit *run) {
    CORRIE_TRY(corrie_evaluator_attach(run->problem));
    CORRIE_TRY(corrie_stepper_begin(run->problem, &run->options, &run->stepper));
    run->rule = choose_rule(run);
    run->report.setup_seconds = elapsed_seconds(run);
    CORRIE_TRY(corrie_evaluate_checked(run->problem->evaluator, CORRIE_JACOBIAN_AT_VALUES, &run->report.initial_cost));
    run->report.final_cost = run->report.initial_cost;
    return CORRIE_OK;
}

static corrie_status try_step(fit *run, const corrie_step_request *request, corrie_step_outcome *outcome,
                              corrie_trial *trial) {
    corrie_evaluator *evaluator = run->problem->evaluator;
    CORRIE_TRY(corrie_stepper_step(run->stepper, request, outcome));
    corrie_evaluate(evaluator, CORRIE_COST_AT_TRIAL);
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_tally_read(&evaluator->tally, sums));
    if (!isfinite(sums[CORRIE_SUM_COST])) /* the last step reached a point with no derivative */
        return corrie_evaluator_explain(evaluator, CORRIE_STALLED);
    *trial = (corrie_trial){
        .damping = request->damping,
        .cost = run->report.final_cost,
        .trial_cost = sums[CORRIE_SUM_TRIAL_COST],
        .slope = sums[CORRIE_SUM_SLOPE],
        .curvature = sums[CORRIE_SUM_CURVATURE],
        .magnitude = sums[CORRIE_SUM_MAGNITUDE],
        .has_step = sums[CORRIE_SUM_FAILURES] == 0,
    };
    run->report.iterations++;
    run->report.linear_iterations += outcome->linear_iterations;
    return CORRIE_OK;
}

static void accept(fit *run, const corrie_trial *trial) {
    corrie_problem *problem = run->problem;
    for (int v = 0; v < problem->model->variable_count; v++)
        if (problem->evaluator->layout.is_active[v]) {
            corrie_variable_table *table = &problem->variables[v];
            void *old_values = table->values;
            table->values = table->trial;
            table->trial = old_values;
        }
    run->report.final_cost = trial->trial_cost;
}

static const char *nothing_to_gain(const fit *run) {
    if (run->report.final_cost == 0)
        return "the cost is zero";
    return run->stepper->schur->unknown_count == 0 ? "no variable is free" : NULL;
}

static corrie_status iterate(fit *run) {
    corrie_context *context = run->problem->context;
    corrie_fit_report *report = &run->report;
    corrie_damping damping = corrie_damping_start(run->rule.rounding);
    corrie_step_request request = {0};
    bool moved = false;
    CORRIE_TRY(tell_progress(run, (corrie_fit_iteration){.damping = damping.value, .accepted = 1}));

    while (!report->stop_reason && !(report->stop_reason = nothing_to_gain(run))) {
        if (report->iterations == run->options.max_iterations)
            return CORRIE_FAIL(context, CORRIE_ITERATION_LIMIT, "not converged after %lld iterations",
                               (long long)report->iterations);
        if (corrie_damping_is_exhausted(&damping))
            return CORRIE_FAIL(context, CORRIE_STALLED,
                               "no step lowers the cost, though its gradient is not small: the model may not be smooth "
                               "or finite here");
        if (moved)
            corrie_evaluate(run->problem->evaluator, CORRIE_JACOBIAN_AT_VALUES);
        request.damping = damping.value;
        request.scale_memory = moved ? SCALE_MEMORY : 1;
        corrie_step_outcome outcome;
        corrie_trial trial;
        CORRIE_TRY(try_step(run, &request, &outcome, &trial));

        moved = corrie_damping_update(&damping, &trial);
        if (moved)
            accept(run, &trial);
        /* A rough step may be small only because it is rough, so an accurate one must confirm it. */
        const char *converged = corrie_convergence(&run->rule, &trial);
        request.accurate = converged != NULL;
        CORRIE_TRY(tell_progress(run, (corrie_fit_iteration){.damping = trial.damping,
                                                             .gain_ratio = corrie_gain_ratio(&trial),
                                                             .linear_iterations = outcome.linear_iterations,
                                                             .accepted = moved}));
        report->stop_reason = outcome.is_rough ? NULL : converged;
    }
    return CORRIE_OK;
}

static void finish_report(fit *run, corrie_status status) {
    corrie_fit_report *report = &run->report;
    const corrie_stepper *stepper = run->stepper;
    if (stepper && stepper->reason) {
        const corrie_unknown_table *eliminated = stepper->schur->eliminated;
        report->eliminated_table = eliminated ? run->problem->model->variables[eliminated->variable].name : NULL;
        report->linear_solver = stepper->solver;
        report->linear_solver_reason = stepper->reason;
        report->setup_seconds += stepper->setup_seconds;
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
                           "max_linear_iterations applies to pcg, not to a Cholesky factorisation");
    return CORRIE_OK;
}

corrie_status corrie_fit(corrie_problem *problem, const corrie_fit_options *options, corrie_fit_report *report) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    corrie_context *context = problem->context;
    fit run = {problem, .start_seconds = corrie_seconds(), .start_compile_seconds = context->compile_seconds};
    CORRIE_TRY(corrie_report_check(context, report));
    CORRIE_TRY(read_options(context, options, &run.options));
    run.report = (corrie_fit_report){
        .method = run.options.method, .linear_solver_reason = "", .initial_cost = NAN, .final_cost = NAN};

    const int caller_device = corrie_enter(context);
    corrie_status status = set_up(&run);
    if (status == CORRIE_OK)
        status = iterate(&run);
    finish_report(&run, status);
    corrie_report_write(report, &run.report, sizeof run.report);
    return corrie_leave(context, caller_device, status);
}
