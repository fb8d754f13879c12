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
    if (h->is_shown)
        show_step(step);
    return interrupt_is_pending();
}

void history_report(const history *h, report *r) {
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
