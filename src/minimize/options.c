#include <math.h>

#include "core/options.h"
#include "corrie/minimize.h"

static const char *const method_names[] = {"lbfgsb", "bfgs", "polak-ribiere", NULL};
static const char *const search_names[] = {"auto", "wolfe", "brent", NULL};

static const corrie_minimize_options defaults = {
    .size = sizeof(corrie_minimize_options),
    .max_iterations = 100000,
    .max_evaluations = CORRIE_AUTO,
    .max_line_evaluations = 30,
    .max_pairs = CORRIE_AUTO,
    .tolerance = CORRIE_AUTO,
    .cost_tolerance = CORRIE_AUTO,
};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_minimize_options, method), .kind = CORRIE_OPTION_CHOICE, .choices = method_names,
     .help = "how directions are chosen"},
    {CORRIE_OPTION_OF(corrie_minimize_options, line_search), .kind = CORRIE_OPTION_CHOICE, .choices = search_names,
     .help = "how the length of a step is chosen; auto is wolfe"},
    {CORRIE_OPTION_OF(corrie_minimize_options, max_iterations), .kind = CORRIE_OPTION_INTEGER, .maximum = INFINITY,
     .help = "the most steps"},
    {CORRIE_OPTION_OF(corrie_minimize_options, max_evaluations), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1,
     .maximum = INFINITY, .help = "begin no step after so many evaluations"},
    {CORRIE_OPTION_OF(corrie_minimize_options, max_line_evaluations), .kind = CORRIE_OPTION_INTEGER, .minimum = 1,
     .maximum = 10000, .help = "the most evaluations in one line search"},
    {CORRIE_OPTION_OF(corrie_minimize_options, max_pairs), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1,
     .minimum = 1, .maximum = 20000,
     .help = "the pairs of steps and changes of gradient that lbfgsb keeps; auto is 10"},
    {CORRIE_OPTION_OF(corrie_minimize_options, tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = INFINITY, .help = "stop when no component of the projected gradient is larger"},
    {CORRIE_OPTION_OF(corrie_minimize_options, cost_tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = INFINITY, .help = "also stop when a step lowers the cost by at most this times max(|cost|, 1)"},
};

static const corrie_option_table option_table = {"corrie_minimize_options", sizeof defaults, &defaults, option_list,
                                                 .count = CORRIE_COUNT_OF(option_list)};

const corrie_option_table *corrie_minimize_option_table(void) {
    return &option_table;
}

void corrie_minimize_options_init(corrie_minimize_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}
