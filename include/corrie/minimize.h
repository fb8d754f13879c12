/* Minimising any smooth cost from its gradient. docs/minimize.md gives the methods and the stopping rule. */
#ifndef CORRIE_MINIMIZE_H
#define CORRIE_MINIMIZE_H

#include "corrie/callbacks.h"
#include "corrie/line_search.h"

/* Reads `x`, n x 1, and writes `value`, 1 x 1. Unless `gradient` is NULL it also fills that, n x 1, which starts as
 * zeros. All three are in the problem's precision and at the objective's location. In all else it is as a
 * corrie_callback: it returns a corrie_callback_result, and a value that is not finite makes the step shorter. */
typedef int (*corrie_objective_callback)(void *data, const corrie_array *x, const corrie_array *value,
                                         const corrie_array *gradient, void *stream);

typedef struct corrie_objective {
    uint64_t size;
    int64_t variable_count; /* n */
    corrie_objective_callback evaluate;
    void *data;               /* borrowed for the problem's life */
    corrie_location location; /* of the callback's arrays; the default is the host */

    /* 1 by default. With 0, `gradient` is always NULL, and finite differences stand in, as in corrie_callbacks. */
    int32_t has_gradient;
    corrie_differences differences;
    double relative_step, typical_size;
} corrie_objective;

CORRIE_API void corrie_objective_init(corrie_objective *objective, size_t size);
CORRIE_API const corrie_option_table *corrie_objective_option_table(void);

/* Makes a problem of callbacks with a variable table "x" of n rows, all 0 at first, and a cost table "f" of one row.
 * Its Jacobian is the gradient, which corrie_problem_check_jacobian() can therefore check. Calls no callback. Blocks.
 */
CORRIE_API corrie_status corrie_problem_create_from_objective(corrie_context *context,
                                                              const corrie_objective *objective,
                                                              corrie_precision precision, corrie_problem **problem);

typedef enum corrie_minimize_method {
    CORRIE_MINIMIZE_LBFGSB = 0, /* the only one that takes bounds; without them it is plain L-BFGS */
    CORRIE_MINIMIZE_BFGS = 1,   /* keeps a dense matrix, for at most 20,000 unknowns */
    CORRIE_MINIMIZE_POLAK_RIBIERE = 2
} corrie_minimize_method;

/* One step; iteration 0 is the start. Only the library makes these, and they may grow. */
typedef struct corrie_minimize_iteration {
    int64_t iteration;
    double cost;
    double seconds;            /* since the call began, compiling left out */
    double projected_gradient; /* the largest component of the move from x to x - gradient, cut off at the bounds */
    int64_t evaluations;       /* so far */
} corrie_minimize_iteration;

typedef struct corrie_minimize_options {
    uint64_t size;
    corrie_minimize_method method;
    corrie_line_search line_search;
    int64_t max_iterations;
    int64_t max_evaluations;      /* tested between iterations; CORRIE_AUTO is no limit */
    int64_t max_line_evaluations; /* in one line search */
    int64_t max_pairs;            /* of vectors, that L-BFGS-B keeps; CORRIE_AUTO is 10 */

    /* Converged is a projected gradient of at most `tolerance`; CORRIE_AUTO chooses a test that suits the problem's
     * scale. So is a step that lowers the cost by at most cost_tolerance * max(|cost|, 1). With 0 that test passes only
     * a cost that can fall no further, and CORRIE_AUTO leaves it out. */
    double tolerance, cost_tolerance;

    /* Called on the calling thread at the start and after each step. Return non-zero to cancel. It may read the
     * problem's variables, but not change the problem. */
    int (*progress)(void *progress_data, const corrie_minimize_iteration *iteration, void *stream);
    void *progress_data;

    /* More results, for a problem of callbacks. Each may be NULL, and is written whenever the method has run. */
    const corrie_array *gradient;        /* n x 1 */
    const corrie_array *inverse_hessian; /* n x n: the estimate of BFGS */
    const corrie_array *pairs;           /* 2 max_pairs x n: a step, its change of gradient, and so on, oldest first */
} corrie_minimize_options;

CORRIE_API void corrie_minimize_options_init(corrie_minimize_options *options, size_t size);
CORRIE_API const corrie_option_table *corrie_minimize_option_table(void);

typedef struct corrie_minimize_report {
    uint64_t size;
    corrie_minimize_method method;
    corrie_line_search line_search; /* the one that ran */
    const char *stop_reason;        /* static text: the test that ended it */
    int64_t iterations;
    int64_t evaluations; /* of the cost and its gradient together */
    double initial_cost, final_cost;
    double projected_gradient;
    int64_t active_bounds; /* the free components that end on a bound */
    int64_t pair_count;    /* that L-BFGS-B held at the end */
    double compile_seconds, setup_seconds, solve_seconds;
} corrie_minimize_report;

/* Moves any problem's variables to a minimum of its cost. CORRIE_OK means converged. CORRIE_WRONG_GRADIENT means that
 * differences of the cost contradict its gradient. Whatever the status, the variables hold the last point accepted,
 * which is the best to within the cost's rounding error. Blocks. */
CORRIE_API corrie_status corrie_minimize(corrie_problem *problem, const corrie_minimize_options *options,
                                         corrie_minimize_report *report);

#endif
