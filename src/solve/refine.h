/* Checking a direct solution by its true residual, and iterative refinement (Wilkinson, 1963). */
#ifndef CORRIE_SOLVE_REFINE_H
#define CORRIE_SOLVE_REFINE_H

#include "dense/reduce.h"
#include "solve/method.h"

CORRIE_BEGIN_C

/* A factor of about A + shift I. */
typedef struct corrie_refinement {
    const corrie_linear_system *system;
    const void *values;     /* A's, in back-end memory */
    double *greatest_entry; /* their greatest magnitude; if it is negative, it is found and kept there */
    bool inexact;           /* the factor is in a lower precision, or of a matrix that was altered */
    corrie_status (*solve)(void *state, void *x); /* queues x = inverse(factor) x */
    void *state;
} corrie_refinement;

/* Checks each column of x, and refines those that need it. The arguments and outcome are as for a method's `solve`. */
corrie_status corrie_refine(const corrie_refinement *refinement, int64_t count, const void *b, void *x,
                            corrie_solver_report *report);

/* Of one column, in back-end memory. */
typedef struct corrie_residual_sizes {
    double greatest[3]; /* magnitudes in r, x and b; infinite if one is NaN */
    double residual_norm, rhs_norm;
} corrie_residual_sizes;

/* Both queue their work, and only ever raise `greatest`. */
typedef struct corrie_refine_steps {
    /* Turns r from A x into b - (A + shift I) x. */
    void (*finish_residual)(const corrie_vectors *vectors, double shift, const void *b, const void *x, void *r,
                            double greatest[3]);
    void (*find_greatest)(const corrie_vectors *vectors, const void *x, double *greatest);
} corrie_refine_steps;

extern const corrie_refine_steps corrie_refine_cpu, corrie_refine_cuda;

CORRIE_SHARED double corrie_raise(double greatest, double value) {
    const double size = value == value ? fabs(value) : INFINITY;
    return size > greatest ? size : greatest;
}

CORRIE_END_C

#endif
