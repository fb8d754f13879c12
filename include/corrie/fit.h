/* Minimising a problem's cost. docs/fitting.md gives the methods and the stopping rule. */
#ifndef CORRIE_FIT_H
#define CORRIE_FIT_H

#include "corrie/line_search.h"
#include "corrie/problem.h"

typedef enum corrie_fit_method {
    CORRIE_FIT_AUTO = 0, /* LM; but if the Jacobian is triangular, Newton's method for as long as it does well */
    CORRIE_FIT_LM = 1,   /* Levenberg-Marquardt */
    CORRIE_FIT_GAUSS_NEWTON = 2, /* with a line search; a singular system ends it */
    CORRIE_FIT_DOGLEG = 3
} corrie_fit_method;

/* How a step's linear system is solved, after a table has been eliminated if one can be. */
typedef enum corrie_linear_solver {
    CORRIE_LINEAR_AUTO = 0,
    CORRIE_LINEAR_DENSE_CHOLESKY = 1,
    CORRIE_LINEAR_PCG = 2, /* conjugate gradients with a block-Jacobi preconditioner; the matrix is never formed */
    CORRIE_LINEAR_SPARSE_CHOLESKY = 3,
    CORRIE_LINEAR_DENSE_QR = 4, /* for few unknowns; like the next two, it does not square the condition number */
    CORRIE_LINEAR_SPARSE_QR = 5,
    CORRIE_LINEAR_LSMR = 6,
    CORRIE_LINEAR_TRIANGULAR = 7 /* for Newton's method, where the Jacobian is triangular in some order */
} corrie_linear_solver;

/* One trial step; iteration 0 is the start. Only the library makes these, and they may grow. */
typedef struct corrie_fit_iteration {
    int64_t iteration;
    double cost;    /* the lowest so far */
    double seconds; /* since the call began, compiling left out */
    double damping;
    double gain_ratio; /* the actual fall in cost over the predicted one */
    int64_t linear_iterations;
    corrie_linear_solver linear_solver;
    int32_t accepted;
} corrie_fit_iteration;

typedef struct corrie_fit_options {
    uint64_t size;
    corrie_fit_method method;
    corrie_linear_solver linear_solver;
    int64_t max_iterations; /* trial steps; CORRIE_AUTO chooses by size */
    double tolerance;       /* on the relative fall in cost; CORRIE_AUTO chooses by size */
    int64_t max_linear_iterations;
    int32_t eliminate; /* whether to take the Schur complement of a table, where one allows it */

    /* Seek a root: only a small residual is converged, and any other minimum is CORRIE_NOT_A_ROOT. Small is a norm of
     * at most `residual_tolerance`. CORRIE_AUTO allows 1e-10 (in single precision 1e-5) times the smaller of 1 and the
     * first norm, or else the residuals' rounding error. */
    int32_t equations;
    double residual_tolerance;

    /* Called on the calling thread at the start and after each trial step. Return non-zero to cancel. It may read the
     * problem's variables, but not change the problem. */
    int (*progress)(void *progress_data, const corrie_fit_iteration *iteration, void *stream);
    void *progress_data;

    corrie_line_search line_search; /* of Gauss-Newton */
    int32_t reserved;               /* 0 */
} corrie_fit_options;

CORRIE_API void corrie_fit_options_init(corrie_fit_options *options, size_t size);
CORRIE_API const corrie_option_table *corrie_fit_option_table(void);

/* The strings are valid until the problem is next changed, fitted or destroyed. */
typedef struct corrie_fit_report {
    uint64_t size;
    corrie_fit_method method;           /* of the last step; Newton's is CORRIE_FIT_GAUSS_NEWTON */
    corrie_linear_solver linear_solver; /* likewise */
    const char *linear_solver_reason;
    const char *eliminated_table; /* or NULL */
    const char *stop_reason;      /* the test that ended the fit */
    int64_t iterations;
    int64_t linear_iterations;
    double initial_cost, final_cost;
    double compile_seconds, setup_seconds, solve_seconds;
    int64_t cost_evaluations, jacobian_evaluations; /* the second kind gives the cost too */
} corrie_fit_report;

/* Moves the problem's variables to a minimum of its cost. CORRIE_OK means converged. Whatever the status, the variables
 * hold the best values found. Blocks. */
CORRIE_API corrie_status corrie_fit(corrie_problem *problem, const corrie_fit_options *options,
                                    corrie_fit_report *report);

#endif
