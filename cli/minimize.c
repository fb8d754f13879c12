/* corrie minimize */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "estimates.h"
#include "history.h"
#include "interrupt.h"
#include "results.h"

/* For --device auto: a descent of typical length on a CPU of several cores. */
static const double cpu_seconds_per_derivative_and_step = 3e-9;
static const double typical_steps = 500;

static void declare_flags(job *j) {
    task_declare_flags(j);
    flags_add_table(&j->flags, corrie_minimize_option_table(), &j->minimize_options, NULL);
    flags_add_field(&j->flags, corrie_matrix_option_table(), &j->matrix_options, "precision");
    job_declare_device(j);
    flags_add_table(&j->flags, corrie_file_option_table(), &j->file_options, NULL);
    flags_add(&j->flags, "quiet", NULL, "show no progress");
}

static void print_forms(FILE *out) {
    fputs("  corrie minimize '100*(y-x^2)^2+(1-x)^2' --start x=-1.2,y=1\n"
          "  corrie minimize 'log(s)+((t-m)/s)^2/2' data.csv --start m=0,s=1    summed over the table's rows\n"
          "  corrie minimize MODEL.corrie NAME=FILE...                          a table, or a row of numbers, for each "
          "name\n\n"
          "It also takes any problem that corrie fit does.\n"
          "--start, --loss, --bounds, --fix and --weights may be repeated.\n\n",
          out);
}

/* What is no file is a formula if it has a start, or an operator that paths seldom hold. */
static bool is_formula(const job *j, const char *operand) {
    if (access(operand, F_OK) == 0 || strcmp(operand, "-") == 0 || is_model_path(operand))
        return false;
    const char *start = flags_text(&j->flags, "start", 0);
    return (start && strchr(start, '=')) || strpbrk(operand, "^*+(");
}

static corrie_status prepare(job *j, task *t) {
    const char *first = flags_text(&j->flags, NULL, 0);
    TRY(job_start(j));
    TRY(task_choose_kind(j, t, is_formula(j, first)));
    t->is_cost_formula = t->kind == &formula_task && !strchr(first, '~');
    if (t->kind->output_formats)
        TRY(job_check_output(j, t->kind->output_formats));
    TRY(task_read(j, t));
    TRY(results_plan(j, t));
    const double steps = fmin(typical_steps, (double)j->minimize_options.max_iterations + 1);
    TRY(job_choose_device(j, cpu_seconds_per_derivative_and_step * task_count_derivatives(t) * steps));
    return task_set_up(j, t, j->matrix_options.precision);
}

static void report_minimum(job *j, const corrie_minimize_report *result) {
    report *r = &j->report;
    report_string(r, "precision",
                  choice_name(corrie_matrix_option_table(), "precision", (int)j->matrix_options.precision));
    report_string(r, "method", choice_name(corrie_minimize_option_table(), "method", (int)result->method));
    report_string(r, "line_search",
                  choice_name(corrie_minimize_option_table(), "line_search", (int)result->line_search));
    report_string(r, "stop_reason", result->stop_reason);
    report_integer(r, "iterations", result->iterations);
    report_integer(r, "evaluations", result->evaluations);
    report_real(r, "initial_cost", result->initial_cost);
    report_real(r, "final_cost", result->final_cost);
    report_real(r, "projected_gradient", result->projected_gradient);
    report_integer(r, "active_bounds", result->active_bounds);
    j->seconds.compile += result->compile_seconds;
    j->seconds.setup += result->setup_seconds;
    j->seconds.solve += result->solve_seconds;
}

/* Keeps the minimiser's message unless something here fails. */
static corrie_status deliver(job *j, task *t, corrie_status outcome) {
    const corrie_status estimated = estimates_report(j, t, outcome);
    const double began = clock_seconds();
    const corrie_status status = results_write(j, t);
    j->seconds.write = clock_seconds() - began;
    return status == CORRIE_OK ? estimated : status;
}

static corrie_status minimize(job *j, task *t, history *h) {
    TRY(prepare(j, t));
    h->seconds_before_fit = j->seconds.setup;
    j->minimize_options.progress = history_on_descent;
    j->minimize_options.progress_data = h;
    corrie_minimize_report result = {.size = sizeof result};
    interrupt_hold();
    const corrie_status status = check_device(j, corrie_minimize(t->problem, &j->minimize_options, &result));
    if (h->is_incomplete)
        return job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the history");
    if (status >= CORRIE_INVALID_ARGUMENT)
        return status;

    report_minimum(j, &result);
    const corrie_status delivered = deliver(j, t, status);
    job_report_usage(j);
    if (j->report.json)
        history_report(h, &j->report);
    return delivered == CORRIE_OK ? status : delivered;
}

static corrie_status run(job *j) {
    task t = {0};
    history h = {.is_shown = !flags_given(&j->flags, "quiet"), .is_descent = true};
    const corrie_status status = minimize(j, &t, &h);
    free(h.steps);
    task_free(&t);
    return status;
}

const command minimize_command = {
    .name = "minimize",
    .operands = "PROBLEM [TABLES]",
    .summary = "Minimise any smooth cost",
    .success = "converged",
    .least_operands = 1,
    .most_operands = INT32_MAX,
    .declare_flags = declare_flags,
    .print_more_help = print_forms,
    .run = run,
};
