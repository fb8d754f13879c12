#include <math.h>

#include "core/options.h"
#include "corrie/fit.h"

static const char *const method_names[] = {"auto", "lm", "gauss-newton", "dogleg", NULL};
static const char *const linear_solver_names[] = {
    "auto", "dense-cholesky", "pcg", "sparse-cholesky", "dense-qr", "sparse-qr", "lsmr", "triangular", NULL};
static const char *const line_search_names[] = {"auto", "wolfe", "brent", "backtracking", NULL};

static const corrie_fit_options defaults = {
    .size = sizeof(corrie_fit_options),
    .max_iterations = CORRIE_AUTO,
    .tolerance = CORRIE_AUTO,
    .max_linear_iterations = CORRIE_AUTO,
    .eliminate = 1,
    .residual_tolerance = CORRIE_AUTO,
};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_fit_options, method), .kind = CORRIE_OPTION_CHOICE, .choices = method_names,
     .help = "how steps are chosen"},
    {CORRIE_OPTION_OF(corrie_fit_options, linear_solver), .kind = CORRIE_OPTION_CHOICE, .choices = linear_solver_names,
     .help = "how each step's linear system is solved"},
    {CORRIE_OPTION_OF(corrie_fit_options, line_search), .kind = CORRIE_OPTION_CHOICE, .choices = line_search_names,
     .help = "how gauss-newton finds the length of a step; auto is backtracking"},
    {CORRIE_OPTION_OF(corrie_fit_options, max_iterations), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1,
     .maximum = INFINITY, .help = "the most trial steps"},
    {CORRIE_OPTION_OF(corrie_fit_options, tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1, .maximum = 1,
     .help = "stop when the cost can fall by no more than this share of itself"},
    {CORRIE_OPTION_OF(corrie_fit_options, max_linear_iterations), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1,
     .minimum = 1, .maximum = INT32_MAX, .help = "the most iterations of pcg or lsmr in one step"},
    {CORRIE_OPTION_OF(corrie_fit_options, eliminate), .kind = CORRIE_OPTION_FLAG,
     .help = "take the Schur complement of a table, where one allows it"},
    {CORRIE_OPTION_OF(corrie_fit_options, equations), .kind = CORRIE_OPTION_FLAG,
     .help = "seek a root: only a small residual counts as converged"},
    {CORRIE_OPTION_OF(corrie_fit_options, residual_tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = INFINITY, .help = "the largest norm of the residuals at a root"},
};

static const corrie_option_table option_table = {"corrie_fit_options",
                                                 sizeof defaults,
                                                 &defaults,
                                                 option_list,
                                                 .count = CORRIE_COUNT_OF(option_list),
                                                 .reserved_offset = offsetof(corrie_fit_options, reserved)};

const corrie_option_table *corrie_fit_option_table(void) {
    return &option_table;
}

void corrie_fit_options_init(corrie_fit_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}
