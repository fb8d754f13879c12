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
    corrie_matrix *matrix; /* with `options.triangle` already applied */
    corrie_solver_options options;
} corrie_linear_system;

/* A forecast from the pattern and the kind of device, never from a clock. */
typedef struct corrie_method_cost {
    double refresh_seconds;
    double solve_seconds; /* for one right-hand side; for an iterative method, of one iteration */
    int64_t bytes;        /* of back-end memory that refreshing and solving will take */
} corrie_method_cost;

typedef struct corrie_linear_method {
    /* The work that needs only the pattern. It refuses, by name, every option that it cannot honour. Even on failure
     * *state is NULL or can be destroyed. */
    corrie_status (*create)(const corrie_linear_system *system, void **state);

    void (*predict)(const void *state, corrie_method_cost *cost);

    /* The work that needs the values: a factor or a preconditioner. After a failure it may be called again. */
    corrie_status (*refresh)(void *state);

    /* Solves for `count` >= 1 finite right-hand sides. b and x are back-end memory of the matrix's precision, column
     * after column with no gaps, and do not overlap; with `use_guess`, x holds the guess. It sets the report's
     * `iterations` and residuals. `report` is NULL if the caller wants none. */
    corrie_status (*solve)(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report);

    /* Sets the report's `method`, `method_reason`, and the facts of the last refresh. */
    void (*describe)(const void *state, corrie_solver_report *report);

    /* Accepts NULL. */
    void (*destroy)(void *state);

    /* The Cholesky factor of the last refresh, or NULL. A method that never has one leaves this out. */
    struct corrie_cholesky *(*cholesky)(void *state);
} corrie_linear_method;

extern const corrie_linear_method corrie_method_auto, corrie_method_cg, corrie_method_cholesky;

/* The name of a set option that only this method honours, or NULL. */
const char *corrie_option_for_cg(const corrie_solver_options *options);
const char *corrie_option_for_cholesky(const corrie_solver_options *options);

/* Before a solve is started again. Accepts NULL. */
static inline void corrie_forget_residuals(corrie_solver_report *report) {
    if (report) {
        report->iterations = 0;
        report->residual_norm = report->relative_residual = 0;
    }
}

const corrie_matrix_facts *corrie_solver_facts(const corrie_solver *solver);

/* The factor of the matrix's present values, or CORRIE_UNSUPPORTED if the method has none. */
corrie_status corrie_solver_cholesky(corrie_solver *solver, struct corrie_cholesky **cholesky);

/* The table of a method. The automatic choice is a method too, which wraps the others. */
const corrie_linear_method *corrie_linear_method_of(corrie_solver_method method);

CORRIE_END_C

#endif
