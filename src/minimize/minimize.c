/* The one loop of every method: aim, search along the line, learn from the step. */
#include "core/array.h"
#include "core/options.h"
#include "minimize/stopping.h"
#include "problem/change.h"

static const corrie_minimize_method_steps *const methods[] = {[CORRIE_MINIMIZE_LBFGSB] = &corrie_lbfgsb,
                                                              [CORRIE_MINIMIZE_BFGS] = &corrie_bfgs,
                                                              [CORRIE_MINIMIZE_POLAK_RIBIERE] = &corrie_polak_ribiere};

enum {
    USUAL_PAIRS = 10
};

typedef struct minimisation {
    corrie_descent descent;
    corrie_watch watch;
    corrie_minimize_report report;
    double start_seconds, start_compile_seconds;
} minimisation;

static double compile_seconds(const minimisation *run) {
    return run->descent.context->compile_seconds - run->start_compile_seconds;
}

static double elapsed_seconds(const minimisation *run) {
    return corrie_seconds() - run->start_seconds - compile_seconds(run);
}

static corrie_status tell_progress(const minimisation *run) {
    const corrie_descent *descent = &run->descent;
    const corrie_minimize_options *options = &descent->options;
    const corrie_minimize_iteration iteration = {run->watch.iteration, descent->cost, elapsed_seconds(run),
                                                 descent->arrival.projected_gradient, descent->landscape.evaluations};
    if (options->progress && options->progress(options->progress_data, &iteration, descent->context->stream))
        return CORRIE_FAIL(descent->context, CORRIE_CANCELLED, "cancelled after %lld iterations",
                           (long long)iteration.iteration);
    return CORRIE_OK;
}

static corrie_status check_may_go_on(const minimisation *run) {
    const corrie_descent *descent = &run->descent;
    const int64_t most = descent->options.max_evaluations, evaluations = descent->landscape.evaluations;
    if (descent->cost < -1e50 * (1 + fabs(run->watch.first_cost) + run->watch.first_gradient))
        return CORRIE_FAIL(descent->context, CORRIE_STALLED,
                           "the cost has fallen to %.3g, and seems to have no minimum", descent->cost);
    if (run->watch.iteration >= descent->options.max_iterations || (most != CORRIE_AUTO && evaluations >= most))
        return CORRIE_FAIL(descent->context, CORRIE_ITERATION_LIMIT,
                           "not converged after %lld iterations and %lld evaluations: the projected gradient is %.3g",
                           (long long)run->watch.iteration, (long long)evaluations,
                           descent->arrival.projected_gradient);
    return CORRIE_OK;
}

/* Whether the objective may have left its gradient as it found it. The check would move fixed entries. */
static bool was_never_filled(const minimisation *run) {
    const corrie_descent *descent = &run->descent;
    const corrie_problem *problem = descent->landscape.problem;
    return run->watch.first_gradient == 0 && descent->arrival.yy + descent->arrival.held_yy == 0 &&
           problem->objective && !problem->variables[0].fixed && !descent->landscape.has_differences;
}

/* A wrong gradient may vanish too. If the last step cast doubt on it, it is checked back along that step. */
static corrie_status confirm(minimisation *run) {
    if (was_never_filled(run)) {
        CORRIE_TRY(corrie_descent_aim_anywhere(&run->descent));
        return corrie_check_gradient(&run->watch, &run->descent, 0, 1e-3);
    }
    if (!run->watch.is_suspect || isnan(run->watch.last_step))
        return CORRIE_OK;
    const double longest = fmax(run->watch.last_step / 2, 1e-3 / sqrt(run->descent.aim.square));
    return corrie_check_gradient(&run->watch, &run->descent, run->descent.arrival.slope, -longest);
}

/* The direction is the steepest, and no step along it helps. */
static corrie_status give_up(minimisation *run) {
    corrie_descent *descent = &run->descent;
    CORRIE_TRY(corrie_check_gradient(&run->watch, descent, descent->aim.slope, 0.125));
    CORRIE_TRY(corrie_test_convergence(&run->watch, descent, true, &run->report.stop_reason));
    if (run->report.stop_reason)
        return CORRIE_OK;
    return CORRIE_FAIL(
        descent->context, CORRIE_STALLED,
        "no step lowers the cost, though the projected gradient is %.3g: the cost may be badly scaled, "
        "noisy, or not smooth or finite here, or the tolerance may be below the gradient's rounding error",
        descent->arrival.projected_gradient);
}

static bool has_forward_differences(const corrie_landscape *landscape) {
    return landscape->problem->objective && landscape->has_differences &&
           landscape->differences == CORRIE_FORWARD_DIFFERENCES;
}

static corrie_status take_central_differences(minimisation *run) {
    run->descent.landscape.differences = CORRIE_CENTRAL_DIFFERENCES;
    run->watch.progress_at = run->watch.calm_since = run->watch.iteration;
    run->watch.last_step = NAN;
    CORRIE_TRY(corrie_descent_refresh(&run->descent));
    if (run->watch.first_gradient == 0)
        run->watch = corrie_watch_start(&run->descent);
    return CORRIE_OK;
}

static corrie_status take_step(minimisation *run, bool afresh, corrie_line_result *line) {
    run->watch.last_cost = run->descent.cost;
    run->watch.last_step = NAN;
    CORRIE_TRY(run->descent.method->aim(&run->descent, afresh));
    if (!corrie_watch_is_idle(&run->watch))
        CORRIE_TRY(corrie_descent_step(&run->descent, line));
    if (line->outcome == CORRIE_LINE_FAILED)
        return CORRIE_OK;
    corrie_watch_step(&run->watch, &run->descent, line);
    return tell_progress(run);
}

/* After a failed search the method starts afresh, once. Forward differences are given up at the first sign that they
 * mislead. They are too rough to end on in single precision, or if all are 0, as when rounding has swallowed them. */
static corrie_status iterate(minimisation *run) {
    corrie_descent *descent = &run->descent;
    CORRIE_TRY(tell_progress(run));
    for (bool afresh = true;;) {
        const bool is_rough = has_forward_differences(&descent->landscape);
        CORRIE_TRY(corrie_test_convergence(&run->watch, descent, false, &run->report.stop_reason));
        const bool is_blind = descent->space->count > 0 && descent->arrival.projected_gradient == 0;
        if (run->report.stop_reason && !(is_rough && (descent->space->single || is_blind)))
            return confirm(run);
        corrie_line_result line = {.outcome = CORRIE_LINE_FAILED};
        if (!run->report.stop_reason) {
            CORRIE_TRY(check_may_go_on(run));
            afresh = afresh || corrie_watch_is_idle(&run->watch);
            CORRIE_TRY(take_step(run, afresh, &line));
        }
        if (is_rough && line.outcome != CORRIE_LINE_FOUND) {
            CORRIE_TRY(take_central_differences(run));
            afresh = true;
        } else if (afresh && line.outcome == CORRIE_LINE_FAILED) {
            return give_up(run);
        } else {
            afresh = line.outcome == CORRIE_LINE_FAILED;
        }
    }
}

/* An objective that has failed or cancelled has left its trial's totals booked. */
static corrie_status deliver(minimisation *run) {
    corrie_descent *descent = &run->descent;
    corrie_context *context = descent->context;
    corrie_minimize_report *report = &run->report;
    corrie_survey survey = {0};
    corrie_ledger_clear(&descent->ledger);
    if (descent->space->lower)
        CORRIE_TRY(corrie_descent_survey(descent, &survey));
    report->active_bounds = (int64_t)survey.active_bounds;
    if (descent->options.gradient) {
        const double zero = 0;
        const int64_t n = descent->options.gradient->rows;
        corrie_array gradient = corrie_backend_array(context, descent->at.gradient,
                                                     corrie_real_type(descent->landscape.problem->precision), n, 1);
        if (descent->space->count == 0) /* all are fixed */
            gradient = (corrie_array){(void *)&zero, CORRIE_FLOAT64, CORRIE_HOST, n, 1, 0, 0};
        CORRIE_TRY(corrie_array_copy(context, descent->options.gradient, &gradient));
    }
    return descent->method->finish ? descent->method->finish(descent, report) : CORRIE_OK;
}

static corrie_status run_to_end(minimisation *run, corrie_problem *problem) {
    corrie_descent *descent = &run->descent;
    corrie_minimize_report *report = &run->report;
    CORRIE_TRY(corrie_descent_open(descent, problem));
    report->setup_seconds = elapsed_seconds(run);
    CORRIE_TRY(corrie_descent_begin(descent));
    run->watch = corrie_watch_start(descent);
    const corrie_status status = iterate(run);
    report->iterations = run->watch.iteration;
    report->initial_cost = run->watch.first_cost;
    report->final_cost = descent->cost;
    report->projected_gradient = descent->arrival.projected_gradient;
    if (status < CORRIE_INVALID_ARGUMENT)
        CORRIE_TRY(deliver(run));
    return status;
}

static corrie_status check_result(const corrie_problem *problem, const corrie_array *array, bool is_offered,
                                  int64_t rows, int64_t cols, const char *name) {
    if (array && !(problem->callbacks && is_offered))
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "`%s` is no result of this %s", name,
                           is_offered ? "problem, which has no callbacks" : "method");
    return array ? corrie_reals_check_output(problem->context, array, rows, cols, name) : CORRIE_OK;
}

static corrie_status read_options(const corrie_problem *problem, const corrie_minimize_options *given,
                                  corrie_minimize_options *options) {
    CORRIE_TRY(corrie_options_read(problem->context, corrie_minimize_option_table(), given, options));
    const bool is_limited = options->method == CORRIE_MINIMIZE_LBFGSB;
    if (options->max_pairs != CORRIE_AUTO && !is_limited)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "max_pairs applies only to the method lbfgsb");
    if (options->max_pairs == CORRIE_AUTO)
        options->max_pairs = USUAL_PAIRS;
    if (options->line_search == CORRIE_LINE_SEARCH_AUTO)
        options->line_search = CORRIE_LINE_SEARCH_WOLFE;
    const int64_t n = problem->variables[0].rows;
    CORRIE_TRY(check_result(problem, options->gradient, true, n, 1, "gradient"));
    CORRIE_TRY(check_result(problem, options->pairs, is_limited, 2 * options->max_pairs, n, "pairs"));
    return check_result(problem, options->inverse_hessian, options->method == CORRIE_MINIMIZE_BFGS, n, n,
                        "inverse_hessian");
}

static corrie_status minimize(corrie_problem *problem, const corrie_minimize_options *options,
                              corrie_minimize_report *report) {
    corrie_context *context = problem->context;
    minimisation run = {{context, .arena = {.context = context}},
                        .start_seconds = corrie_seconds(),
                        .start_compile_seconds = context->compile_seconds};
    corrie_descent *descent = &run.descent;
    CORRIE_TRY(corrie_problem_check_idle(problem));
    if (problem->sharing.group)
        return CORRIE_FAIL(context, CORRIE_UNSUPPORTED, "a problem that is shared among ranks can only be fitted");
    CORRIE_TRY(corrie_report_check(context, report));
    CORRIE_TRY(read_options(problem, options, &descent->options));
    descent->method = methods[descent->options.method];
    run.report = (corrie_minimize_report){.method = descent->options.method,
                                          .line_search = descent->options.line_search,
                                          .initial_cost = NAN,
                                          .final_cost = NAN,
                                          .projected_gradient = NAN};
    problem->is_being_solved = true;
    const corrie_status status = run_to_end(&run, problem);
    problem->is_being_solved = false;
    corrie_landscape_close(&descent->landscape);
    corrie_arena_release(&descent->arena);
    if (status != CORRIE_OK)
        run.report.stop_reason = corrie_status_name(status);
    run.report.evaluations = descent->landscape.evaluations;
    run.report.compile_seconds = compile_seconds(&run);
    run.report.solve_seconds = elapsed_seconds(&run) - run.report.setup_seconds;
    corrie_report_write(report, &run.report, sizeof run.report);
    return status;
}

corrie_status corrie_minimize(corrie_problem *problem, const corrie_minimize_options *options,
                              corrie_minimize_report *report) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    const int caller_device = corrie_enter(problem->context);
    return corrie_leave(problem->context, caller_device, minimize(problem, options, report));
}
