#include "history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flags.h"
#include "interrupt.h"

const char *linear_solver_name(corrie_linear_solver solver) {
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

int history_on_step(void *data, const corrie_fit_iteration *iteration, void *stream) {
    (void)stream;
    history *h = data;
    h->is_incomplete = !make_room(h);
    if (h->is_incomplete)
        return 1;
    corrie_fit_iteration *step = &h->steps[h->count++];
    *step = *iteration;
    step->seconds += h->seconds_before_fit;
    if (h->is_shown && !h->is_descent)
        show_step(step);
    return interrupt_is_pending();
}

int history_on_descent(void *data, const corrie_minimize_iteration *iteration, void *stream) {
    const history *h = data;
    int64_t period = 1;
    while (period * 20 < iteration->iteration)
        period *= 10;
    if (h->is_shown && iteration->iteration == 0)
        fprintf(stderr, "%7s %17s %9s %9s %11s\n", "step", "cost", "seconds", "gradient", "evaluations");
    if (h->is_shown && iteration->iteration % period == 0)
        fprintf(stderr, "%7" PRId64 " %17.10e %9.3f %9.2e %11" PRId64 "\n", iteration->iteration, iteration->cost,
                iteration->seconds + h->seconds_before_fit, iteration->projected_gradient, iteration->evaluations);
    const corrie_fit_iteration step = {
        .iteration = iteration->iteration, .cost = iteration->cost, .seconds = iteration->seconds};
    return history_on_step(data, &step, stream);
}

void history_report(const history *h, report *r) {
    report_begin_list(r, "history");
    for (size_t i = 0; i < h->count; i++) {
        report_begin_object(r, NULL);
        report_integer(r, "iteration", h->steps[i].iteration);
        report_real(r, "cost", h->steps[i].cost);
        report_seconds(r, "seconds", h->steps[i].seconds);
        if (!h->is_descent) {
            report_boolean(r, "accepted", h->steps[i].accepted);
            report_integer(r, "linear_iterations", h->steps[i].linear_iterations);
        }
        report_end(r);
    }
    report_end(r);
}
