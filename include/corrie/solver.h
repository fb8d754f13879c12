/* Solving A x = b, or minimising |b - Ax|. docs/linear.md is the manual. */
#ifndef CORRIE_SOLVER_H
#define CORRIE_SOLVER_H

#include "corrie/matrix.h"
#include "corrie/ordering.h"

/* The analysis, factor or preconditioner of one matrix, which must outlive it. */
typedef struct corrie_solver corrie_solver;

typedef enum corrie_solver_method {
    CORRIE_SOLVE_AUTO = 0,
    CORRIE_SOLVE_CG = 1,       /* conjugate gradients, for a symmetric positive definite matrix */
    CORRIE_SOLVE_CHOLESKY = 2, /* for a symmetric positive definite matrix */
    CORRIE_SOLVE_TRIANGULAR = 3,
    CORRIE_SOLVE_BICGSTAB = 4, /* for a square matrix */
    CORRIE_SOLVE_GMRES = 5,    /* for a square matrix */
    CORRIE_SOLVE_LSQR = 6,     /* least squares, as are the next two */
    CORRIE_SOLVE_LSMR = 7,
    CORRIE_SOLVE_QR = 8
} corrie_solver_method;

typedef enum corrie_preconditioner {
    CORRIE_PRECONDITIONER_AUTO = 0, /* `precondition` if given; else Jacobi; none for a matrix of callbacks */
    CORRIE_PRECONDITIONER_NONE = 1,
    CORRIE_PRECONDITIONER_JACOBI = 2, /* for LSQR and LSMR, columns are scaled to length 1 */
    CORRIE_PRECONDITIONER_BLOCK_JACOBI = 3,
    CORRIE_PRECONDITIONER_CALLBACK = 4,
    CORRIE_PRECONDITIONER_IC0 = 5, /* incomplete Cholesky with no fill */
    CORRIE_PRECONDITIONER_ILU0 = 6 /* incomplete LU with no fill */
} corrie_preconditioner;

/* Only the library makes these, and they may grow. */
typedef struct corrie_solver_iteration {
    int64_t rhs; /* the column of b, from 0 */
    int64_t iteration;
    double relative_residual; /* the method's own estimate */
    double seconds;           /* since this column was begun */
} corrie_solver_iteration;

/* An option that the chosen method cannot honour is an error. With CORRIE_SOLVE_AUTO, it decides the choice. */
typedef struct corrie_solver_options {
    uint64_t size;
    corrie_solver_method method;
    corrie_triangle triangle; /* use only this triangle of A; CG and Cholesky mirror it, and auto does not */
    double tolerance;         /* on |b - Ax| / |b|; CORRIE_AUTO: for an iterative method 1e-8, or 1e-4 in single */
    int64_t max_iterations;   /* or steps of refinement; CORRIE_AUTO: the default on the method's page */

    /* Iterative methods. */
    corrie_preconditioner preconditioner;
    int32_t use_guess;                  /* start from x, not from 0 */
    int64_t block_size;                 /* of block-Jacobi, 1 to 32; CORRIE_AUTO: from the pattern */
    corrie_apply_callback precondition; /* y = inverse(M) x; for CG, M is symmetric positive definite */
    void *precondition_data;
    int64_t restart; /* of GMRES, from 1 to 1,000 iterations; or CORRIE_AUTO */

    /* Cholesky. QR takes `ordering` and `permutation` too, for its columns. */
    corrie_ordering_method ordering;
    int32_t single_factor;           /* factor in single precision, and refine the solution to the matrix's */
    const corrie_array *permutation; /* or NULL: row k of the reordered matrix is row permutation[k] of A */
    double shift;                    /* solve with A + shift I */
    double pivot_floor;              /* if positive, a pivot below it is replaced, and counted */
    double pivot_replacement;        /* what it is replaced by; CORRIE_AUTO: `pivot_floor` */

    /* Triangular. */
    int32_t transposed;    /* solve A'x = b */
    int32_t unit_diagonal; /* take the diagonal as ones, whatever is stored */

    /* Least squares. */
    double damping;         /* minimise |b - Ax|^2 + damping^2 |x|^2 */
    double condition_limit; /* LSQR and LSMR stop when their estimate of A's condition passes it; or CORRIE_AUTO */
    double rank_tolerance;  /* QR takes a column as dependent if less than this share of it is new; or CORRIE_AUTO */

    /* Called on the calling thread, at least every 1,024 iterations. Return non-zero to cancel. */
    int (*progress)(void *progress_data, const corrie_solver_iteration *iteration, void *stream);
    void *progress_data;
} corrie_solver_options;

CORRIE_API void corrie_solver_options_init(corrie_solver_options *options, size_t size);
CORRIE_API const corrie_option_table *corrie_solver_option_table(void);

/* The string lives as long as the solver. A figure that does not apply is 0. */
typedef struct corrie_solver_report {
    uint64_t size;
    corrie_solver_method method;          /* the one that ran */
    corrie_preconditioner preconditioner; /* the one that ran */
    const char *method_reason;

    /* The true residual b - Ax. Each is the greatest over the right-hand sides. */
    int64_t iterations;
    double residual_norm, relative_residual;

    double setup_seconds; /* the analysis and the last refresh */
    double solve_seconds;

    /* Cholesky. QR gives `ordering` and `factor_nonzeros` too. */
    corrie_ordering_method ordering; /* the one that ran */
    int32_t single_factor;
    int64_t factor_nonzeros; /* of L or R, without padding */
    int64_t replaced_pivots;
    int64_t failed_column; /* of the pivot that stopped any method, in the matrix's numbering; otherwise -1 */
    double log_determinant;

    int64_t levels;              /* of a triangular solve */
    double preconditioner_shift; /* IC(0) broke down unless it factored A + this times the diagonal of A */

    /* Least squares. */
    double normal_residual_norm;   /* the true |A'(b - Ax) - damping^2 x| */
    double matrix_norm, condition; /* LSQR's and LSMR's estimates, of A as damped and scaled */
    double solution_norm;
    int64_t rank; /* by QR */
} corrie_solver_report;

/* Chooses a method, analyses the pattern, and refreshes. After a status below 200, such as
 * CORRIE_NOT_POSITIVE_DEFINITE, *solver is set, and can be refreshed with other values; after any other it is NULL.
 * Blocks. */
CORRIE_API corrie_status corrie_solver_create(corrie_matrix *matrix, const corrie_solver_options *options,
                                              corrie_solver **solver);
CORRIE_API void corrie_solver_destroy(corrie_solver *solver);

/* Makes the factor or preconditioner again from the matrix's present values. A solve does so itself if they have
 * changed. Blocks. */
CORRIE_API corrie_status corrie_solver_refresh(corrie_solver *solver);

/* b and x have one column for each right-hand side, and may be the same array. CORRIE_OK means that every column
 * converged. If an iteration ends with another status below 200, x holds its last iterate, or for BiCGStab and
 * GMRES the one with the least residual. With a matrix in double precision, an x of float32 gets the solution rounded:
 * the report is of the unrounded one, and an overflow is CORRIE_SINGULAR. Blocks. */
CORRIE_API corrie_status corrie_solver_solve(corrie_solver *solver, const corrie_array *b, const corrie_array *x,
                                             corrie_solver_report *report);

/* The report as it stands, after the last refresh or solve. Set report->size first. */
CORRIE_API void corrie_solver_describe(const corrie_solver *solver, corrie_solver_report *report);

#endif
