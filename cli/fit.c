/* corrie fit */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "estimates.h"
#include "interrupt.h"
#include "plot.h"
#include "ranks.h"
#include "results.h"

/* For --device auto: a fit of typical length on a CPU of several cores. */
static const double cpu_seconds_per_derivative_and_step = 8.3e-9;
static const double typical_steps = 25;

static void declare_flags(job *j) {
    flags *set = &j->flags;
    task_declare_flags(j);
    flags_add(set, "standard-errors", "PATH", "write each variable's standard errors");
    flags_add(set, "plot", "FILE.svg", "draw the data and curve, or the graph before and after, and the cost");
    flags_add_table(set, corrie_fit_option_table(), &j->fit_options, NULL);
    flags_add_field(set, corrie_matrix_option_table(), &j->matrix_options, "precision");
    job_declare_device(j);
    flags_add_table(set, corrie_file_option_table(), &j->file_options, NULL);
    flags_add(set, "quiet", NULL, "show no progress");
}

static void print_forms(FILE *out) {
    fputs("  corrie fit FILE                                  BAL, g2o, TORO or NIST StRD\n"
          "  corrie fit 'y ~ a*exp(-b*x)' data.csv --start a=1,b=0.1\n"
          "  corrie fit MODEL.corrie NAME=FILE...             a table, or a row of numbers, for each name\n\n"
          "--start, --loss, --bounds, --fix and --weights may be repeated.\n\n",
          out);
}

/* Some paths hold a tilde too. */
static bool is_formula(const job *j, const char *operand) {
    if (access(operand, F_OK) == 0)
        return false;
    return strchr(operand, '~') ? operand[0] != '~' || flags_given(&j->flags, "start")
                                : flags_given(&j->flags, "start") && strchr(operand, '=');
}

static corrie_status prepare(job *j, task *t) {
    TRY(job_start(j));
    const char *first = flags_text(&j->flags, NULL, 0);
    if (job_is_shared(j) && !is_formula(j, first) && !is_model_path(first) && !flags_text(&j->flags, NULL, 1))
        TRY(j->ranks->open_task(j, t, first));
    if (!t->kind)
        TRY(task_choose_kind(j, t, is_formula(j, first)));
    if (t->kind->output_formats)
        TRY(job_check_output(j, t->kind->output_formats));
    TRY(task_read(j, t));
    if (job_leads(j)) {
        TRY(results_plan(j, t));
        TRY(plot_plan(j, t));
    }
    const int64_t limit = j->fit_options.max_iterations;
    const double steps = limit == CORRIE_AUTO ? typical_steps : fmin(typical_steps, (double)limit + 1);
    TRY(job_choose_device(j, cpu_seconds_per_derivative_and_step * task_count_derivatives(t) * steps));
    return job_is_shared(j) ? j->ranks->set_up_task(j, t) : task_set_up(j, t, j->matrix_options.precision);
}

static void report_fit(job *j, const corrie_fit_report *fit) {
    report *r = &j->report;
    report_string(r, "precision",
                  choice_name(corrie_matrix_option_table(), "precision", (int)j->matrix_options.precision));
    report_string(r, "method", choice_name(corrie_fit_option_table(), "method", (int)fit->method));
    report_string(r, "eliminated_table", fit->eliminated_table);
    report_string(r, "linear_solver", linear_solver_name(fit->linear_solver));
    report_string(r, "linear_solver_reason", fit->linear_solver_reason);
    report_string(r, "stop_reason", fit->stop_reason);
    report_integer(r, "iterations", fit->iterations);
    report_integer(r, "linear_iterations", fit->linear_iterations);
    report_real(r, "initial_cost", fit->initial_cost);
    report_real(r, "final_cost", fit->final_cost);
    j->seconds.compile += fit->compile_seconds;
    j->seconds.setup += fit->setup_seconds;
    j->seconds.solve += fit->solve_seconds;
}

/* Keeps the fit's message unless something here fails. Standard errors that cannot be had do not stop the writing. */
static corrie_status deliver(job *j, task *t, const history *h, corrie_status outcome) {
    const corrie_status estimated = estimates_report(j, t, outcome);
    if (!has_answer(outcome))
        return estimated;
    const double began = clock_seconds();
    corrie_status status = job_is_shared(j) ? j->ranks->collect_results(j, t) : CORRIE_OK;
    if (status == CORRIE_OK && job_leads(j))
        status = results_write(j, t);
    if (status == CORRIE_OK && job_leads(j))
        status = plot_write(j, t, h);
    j->seconds.write = clock_seconds() - began;
    return status == CORRIE_OK ? estimated : status;
}

static corrie_status fit(job *j, task *t, history *h) {
    TRY(prepare(j, t));
    h->seconds_before_fit = j->seconds.setup;
    j->fit_options.progress = history_on_step;
    j->fit_options.progress_data = h;
    corrie_fit_report result = {.size = sizeof result};
    interrupt_hold();
    const corrie_status status = check_device(j, corrie_fit(t->problem, &j->fit_options, &result));
    if (h->is_incomplete)
        return job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the history");
    if (status >= CORRIE_INVALID_ARGUMENT)
        return status;

    report_fit(j, &result);
    const corrie_status delivered = deliver(j, t, h, status);
    job_report_usage(j);
    if (j->report.json)
        history_report(h, &j->report);
    return delivered == CORRIE_OK ? status : delivered;
}

static corrie_status run(job *j) {
    task t = {0};
    history h = {.is_shown = !flags_given(&j->flags, "quiet")};
    const corrie_status status = fit(j, &t, &h);
    free(h.steps);
    task_free(&t);
    return status;
}

const command fit_command = {
    .name = "fit",
    .operands = "PROBLEM [TABLES]",
    .summary = "Solve a non-linear least-squares problem",
    .success = "converged",
    .least_operands = 1,
    .most_operands = INT32_MAX,
    .declare_flags = declare_flags,
    .print_more_help = print_forms,
    .run = run,
};
