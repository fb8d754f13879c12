/* corrie fit */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "bundle.h"
#include "fix.h"
#include "interrupt.h"

/* For --device auto: a fit of typical length on a CPU of several cores. */
static const double cpu_seconds_per_observation_and_step = 2e-7;
static const double typical_steps = 25;

/* The steps so far, with their seconds counted from the start of set-up. */
typedef struct history {
    corrie_fit_iteration *steps;
    size_t count, capacity;
    double seconds_before_fit;
    bool is_shown, is_incomplete;
} history;

static void declare_flags(job *j) {
    flags_add(&j->flags, "output", "PATH", "write the fitted problem; an ending of .gz or .bz2 compresses it");
    flags_add(&j->flags, "fix", "TABLE[ROWS,COMPONENTS]",
              "hold values as they are: camera, camera[0], point[10:20] or camera[:,6:9]; may be repeated")
        ->repeats = true;
    flags_add_table(&j->flags, corrie_fit_option_table(), &j->fit_options, NULL);
    flags_add_field(&j->flags, corrie_matrix_option_table(), &j->matrix_options, "precision");
    job_declare_device(j);
    flags_add_field(&j->flags, corrie_file_option_table(), &j->file_options, "max_file_size");
    flags_add(&j->flags, "quiet", NULL, "show no progress");
}

static const char *linear_solver_name(corrie_linear_solver solver) {
    return choice_name(corrie_fit_option_table(), "linear_solver", (int)solver);
}

static void show_step(const corrie_fit_iteration *step) {
    if (step->iteration == 0)
        fprintf(stderr, "%5s %17s %9s %9s %9s %7s\n%5d %17.10e %9.3f\n", "step", "cost", "seconds", "damping", "gain",
                "linear", 0, step->cost, step->seconds);
    else
        fprintf(stderr, "%5" PRId64 " %17.10e %9.3f %9.2e %9.3g %7" PRId64 "  %s%s\n", step->iteration, step->cost,
                step->seconds, step->damping, step->gain_ratio, step->linear_iterations,
                linear_solver_name(step->linear_solver), step->accepted ? "" : ", rejected");
}

static bool make_room(history *h) {
    if (h->count < h->capacity)
        return true;
    const size_t capacity = 2 * h->capacity + 64;
    corrie_fit_iteration *steps = realloc(h->steps, capacity * sizeof *steps);
    if (!steps)
        return false;
    h->steps = steps;
    h->capacity = capacity;
    return true;
}

static int on_step(void *data, const corrie_fit_iteration *iteration, void *stream) {
    (void)stream;
    history *h = data;
    h->is_incomplete = !make_room(h);
    if (h->is_incomplete)
        return 1;
    corrie_fit_iteration *step = &h->steps[h->count++];
    *step = *iteration;
    step->seconds += h->seconds_before_fit;
    if (h->is_shown)
        show_step(step);
    return interrupt_is_pending();
}

static void report_history(report *r, const history *h) {
    report_begin_list(r, "history");
    for (size_t i = 0; i < h->count; i++) {
        report_begin_object(r, NULL);
        report_integer(r, "iteration", h->steps[i].iteration);
        report_real(r, "cost", h->steps[i].cost);
        report_seconds(r, "seconds", h->steps[i].seconds);
        report_boolean(r, "accepted", h->steps[i].accepted);
        report_integer(r, "linear_iterations", h->steps[i].linear_iterations);
        report_end(r);
    }
    report_end(r);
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

static corrie_status read_problem(job *j, bundle_problem *b) {
    const double began = clock_seconds();
    corrie_file *file = NULL;
    TRY(job_open_file(j, flags_text(&j->flags, NULL, 0), &file));
    const corrie_status status = check_host(j, corrie_file_read_bundle(file, &b->tables));
    corrie_file_destroy(file);
    j->seconds.read = clock_seconds() - began;
    return status;
}

static corrie_status set_up(job *j, bundle_problem *b) {
    const corrie_bundle *t = b->tables;
    const int64_t limit = j->fit_options.max_iterations;
    const double steps = limit == CORRIE_AUTO ? typical_steps : fmin(typical_steps, (double)limit + 1);
    TRY(job_choose_device(j, cpu_seconds_per_observation_and_step * (double)t->observations[0].rows * steps));
    TRY(bundle_set_up(j, j->matrix_options.precision, b));

    const double began = clock_seconds();
    const variable_table tables[] = {{"camera", t->cameras.rows, t->cameras.cols},
                                     {"point", t->points.rows, t->points.cols}};
    TRY(fix_variables(j, b->problem, tables, 2));
    j->seconds.setup += clock_seconds() - began;
    return CORRIE_OK;
}

static corrie_status write_result(job *j, const bundle_problem *b) {
    const char *path = flags_text(&j->flags, "output", 0);
    if (!path)
        return CORRIE_OK;
    const double began = clock_seconds();
    TRY(bundle_fetch(j, b));
    return job_wrote(j, began, corrie_write_bundle(j->host, path, b->tables));
}

static corrie_status fit(job *j, bundle_problem *b, history *h) {
    TRY(job_start(j));
    TRY(job_check_output(j, (const corrie_file_format[]){CORRIE_FORMAT_BAL, CORRIE_FORMAT_UNKNOWN}));
    TRY(read_problem(j, b));
    bundle_report_sizes(j, b->tables);
    TRY(set_up(j, b));

    h->seconds_before_fit = j->seconds.setup;
    j->fit_options.progress = on_step;
    j->fit_options.progress_data = h;
    corrie_fit_report result = {.size = sizeof result};
    interrupt_hold();
    const corrie_status status = check_device(j, corrie_fit(b->problem, &j->fit_options, &result));
    if (h->is_incomplete)
        return job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the history");
    if (status >= CORRIE_INVALID_ARGUMENT)
        return status;

    report_fit(j, &result);
    const corrie_status written = has_answer(status) ? write_result(j, b) : CORRIE_OK;
    job_report_usage(j);
    if (j->report.json)
        report_history(&j->report, h);
    return written == CORRIE_OK ? status : written;
}

static corrie_status run(job *j) {
    bundle_problem b = {0};
    history h = {.is_shown = !flags_given(&j->flags, "quiet")};
    const corrie_status status = fit(j, &b, &h);
    free(h.steps);
    bundle_free(&b);
    return status;
}

const command fit_command = {
    .name = "fit",
    .operands = "FILE",
    .summary = "Fit a bundle-adjustment problem in the BAL format",
    .success = "converged",
    .least_operands = 1,
    .most_operands = 1,
    .declare_flags = declare_flags,
    .run = run,
};
