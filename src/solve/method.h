/* The table through which corrie_solver runs a linear method. The solver checks the arguments, selects the device,
 * converts b and x, keeps the times, and refreshes a method whose matrix has changed. */
#ifndef CORRIE_SOLVE_METHOD_H
#define CORRIE_SOLVE_METHOD_H

#include "corrie/solver.h"
#include "sparse/matrix.h"

CORRIE_BEGIN_C

/* It outlives the method's state. `options.permutation` is valid only during `create`. */
typedef struct corrie_linear_system {
    corrie_context *context;
    corrie_matrix *matrix; /* for CG and Cholesky, with `options.triangle` already mirrored */
    corrie_solver_options options;
} corrie_linear_system;

/* A forecast from the pattern and the kind of device, never from a clock. */
typedef struct corrie_method_cost {
    double refresh_seconds;
    double solve_seconds; /* for one right-hand side; for an iterative method, of one iteration */
    int64_t bytes;        /* of back-end memory that refreshing and solving will take */
} corrie_method_cost;

typedef struct corrie_linear_method {
    /* The work that needs only the pattern. The method honours every option that is set (methods.c), and suits the
     * matrix's shape. Even on failure *state is NULL or can be destroyed. */
    corrie_status (*create)(const corrie_linear_system *system, void **state);

    /* The automatic method leaves this out. */
    void (*predict)(const void *state, corrie_method_cost *cost);

    /* The work that needs the values: a factor or a preconditioner. After a failure it may be called again. */
    corrie_status (*refresh)(void *state);

    /* Solves for `count` >= 1 finite right-hand sides. b and x are back-end memory of the matrix's precision, column
     * after column with no gaps, and do not overlap; with `use_guess`, x holds the guess. It sets the report's
     * `iterations` and residuals. `report` is NULL if the caller wants none. */
    corrie_status (*solve)(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report);

    /* After a solve, the greatest |b - Ax| / (|b| + |x|) with each row divided by its diagonal entry; or 0, if it has
     * no diagonal or no memory for that. Only CG has this, as only a definite matrix has a diagonal that measures its
     * rows. Waits. */
    corrie_status (*scaled_residual)(void *state, int64_t count, const void *b, const void *x, double *ratio);

    /* Sets the report's `method`, `method_reason`, and the facts of the last refresh. */
    void (*describe)(const void *state, corrie_solver_report *report);

    /* Accepts NULL. */
    void (*destroy)(void *state);

    /* The Cholesky factor of the last refresh, or NULL. A method that never has one leaves this out. */
    struct corrie_cholesky *(*cholesky)(void *state);

    /* Its `solve` refuses a b that is not finite, before it writes x, so the solver need not wait to do so. */
    bool checks_b;
} corrie_linear_method;

extern const corrie_linear_method corrie_method_auto, corrie_method_cg, corrie_method_cholesky,
    corrie_method_triangular, corrie_method_bicgstab, corrie_method_gmres, corrie_method_lsqr, corrie_method_lsmr,
    corrie_method_qr;

extern const char *const corrie_method_names[];

/* A set of methods has the bit 1 << m for each corrie_solver_method m. */
typedef unsigned corrie_method_set;

static inline bool corrie_method_is_in(corrie_solver_method method, corrie_method_set set) {
    return (set >> method & 1U) != 0;
}

/* The methods that the options and the matrix's shape allow: only one, unless the method is CORRIE_SOLVE_AUTO. If there
 * is none, it fails and names the cause. *deciding becomes the name of the last option that narrowed the set, or NULL.
 */
corrie_status corrie_allowed_methods(const corrie_linear_system *system, corrie_method_set *allowed,
                                     const char **deciding);

/* Refuses an `ordering` and a `permutation` that contradict each other. */
corrie_status corrie_check_ordering_options(const corrie_linear_system *system);

/* Before a solve is started again. Accepts NULL. */
static inline void corrie_forget_residuals(corrie_solver_report *report) {
    if (report) {
        report->iterations = 0;
        report->residual_norm = report->relative_residual = report->normal_residual_norm = 0;
        report->matrix_norm = report->condition = report->solution_norm = 0;
    }
}

const corrie_matrix_facts *corrie_solver_facts(const corrie_solver *solver);

/* The factor of the matrix's present values, or CORRIE_UNSUPPORTED if the method has none. */
corrie_status corrie_solver_cholesky(corrie_solver *solver, struct corrie_cholesky **cholesky);

/* The table of a method. The automatic choice is a method too, which wraps the others. */
const corrie_linear_method *corrie_linear_method_of(corrie_solver_method method);

CORRIE_END_C

#endif
