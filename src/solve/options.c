#include <float.h>

#include "core/options.h"
#include "ordering/ordering.h"
#include "solve/method.h"

const char *const corrie_method_names[] = {"auto",  "cg",   "cholesky", "triangular", "bicgstab",
                                           "gmres", "lsqr", "lsmr",     "qr",         NULL};
static const char *const preconditioner_names[] = {"auto",     "none", "jacobi", "block-jacobi",
                                                   "callback", "ic0",  "ilu0",   NULL};

static const corrie_solver_options default_options = {
    .size = sizeof(corrie_solver_options),
    .tolerance = CORRIE_AUTO,
    .max_iterations = CORRIE_AUTO,
    .block_size = CORRIE_AUTO,
    .restart = CORRIE_AUTO,
    .pivot_replacement = CORRIE_AUTO,
    .condition_limit = CORRIE_AUTO,
    .rank_tolerance = CORRIE_AUTO,
};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_solver_options, method), .kind = CORRIE_OPTION_CHOICE, .choices = corrie_method_names,
     .help = "how to solve"},
    {CORRIE_OPTION_OF(corrie_solver_options, triangle), .kind = CORRIE_OPTION_CHOICE, .choices = corrie_triangle_names,
     .help = "use only this triangle of the matrix"},
    {CORRIE_OPTION_OF(corrie_solver_options, tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = DBL_MAX, .help = "the relative residual to reach"},
    {CORRIE_OPTION_OF(corrie_solver_options, max_iterations), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1,
     .maximum = 1e18, .help = "the most iterations for each right-hand side"},
    {CORRIE_OPTION_OF(corrie_solver_options, preconditioner), .kind = CORRIE_OPTION_CHOICE,
     .choices = preconditioner_names, .help = "for an iterative method"},
    {CORRIE_OPTION_OF(corrie_solver_options, use_guess), .kind = CORRIE_OPTION_FLAG,
     .help = "start an iterative method from the x given"},
    {CORRIE_OPTION_OF(corrie_solver_options, block_size), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1, .minimum = 1,
     .maximum = 32, .help = "rows in a block of block-jacobi"},
    {CORRIE_OPTION_OF(corrie_solver_options, restart), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1, .minimum = 1,
     .maximum = 1000, .help = "iterations between GMRES's restarts"},
    {CORRIE_OPTION_OF(corrie_solver_options, ordering), .kind = CORRIE_OPTION_CHOICE, .choices = corrie_ordering_names,
     .help = "the fill-reducing ordering for Cholesky or QR"},
    {CORRIE_OPTION_OF(corrie_solver_options, single_factor), .kind = CORRIE_OPTION_FLAG,
     .help = "factor in single precision, and refine"},
    {CORRIE_OPTION_OF(corrie_solver_options, shift), .kind = CORRIE_OPTION_REAL, .minimum = -DBL_MAX,
     .maximum = DBL_MAX, .help = "added to the diagonal for Cholesky"},
    {CORRIE_OPTION_OF(corrie_solver_options, pivot_floor), .kind = CORRIE_OPTION_REAL, .maximum = DBL_MAX,
     .help = "if positive, Cholesky replaces a pivot below this"},
    {CORRIE_OPTION_OF(corrie_solver_options, pivot_replacement), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .minimum = DBL_MIN, .maximum = DBL_MAX, .help = "what such a pivot becomes"},
    {CORRIE_OPTION_OF(corrie_solver_options, transposed), .kind = CORRIE_OPTION_FLAG,
     .help = "solve with the transpose of a triangle"},
    {CORRIE_OPTION_OF(corrie_solver_options, unit_diagonal), .kind = CORRIE_OPTION_FLAG,
     .help = "take a triangle's diagonal as ones"},
    {CORRIE_OPTION_OF(corrie_solver_options, damping), .kind = CORRIE_OPTION_REAL, .maximum = DBL_MAX,
     .help = "least squares adds the square of this times |x|"},
    {CORRIE_OPTION_OF(corrie_solver_options, condition_limit), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .minimum = 1, .maximum = DBL_MAX, .help = "LSQR and LSMR stop at this estimate of the condition number"},
    {CORRIE_OPTION_OF(corrie_solver_options, rank_tolerance), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = 1, .help = "QR takes a column as dependent if less than this share of it is new"},
};

static const corrie_option_table option_table = {"corrie_solver_options", sizeof default_options, &default_options,
                                                 option_list, .count = CORRIE_COUNT_OF(option_list)};

const corrie_option_table *corrie_solver_option_table(void) {
    return &option_table;
}

void corrie_solver_options_init(corrie_solver_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}
