/* What the Krylov methods of corrie_solver share: their settings, right-hand sides, reports and forecasts. */
#ifndef CORRIE_SOLVE_ITERATIVE_H
#define CORRIE_SOLVE_ITERATIVE_H

#include "krylov/krylov.h"
#include "solve/method.h"

/* The first member of a method's state. */
typedef struct corrie_iterative {
    corrie_arena arena;
    const corrie_linear_system *system;
    const corrie_matrix_facts *facts;
    corrie_solver_method method;
    corrie_preconditioner preconditioner;

    /* Made by a refresh, so that a forecast takes no memory. */
    corrie_arena work_arena;
    corrie_krylov *krylov;

    int64_t rhs; /* being solved */
    double rhs_start;
    bool cancelled;
} corrie_iterative;

/* Makes a state of `size` bytes, whose other members are zero. */
corrie_status corrie_iterative_create(const corrie_linear_system *system, corrie_solver_method method, size_t size,
                                      void **state);

/* Lets go of what a refresh made. */
void corrie_iterative_drop_work(corrie_iterative *self);

/* What an iteration does. */
typedef struct corrie_iteration_load {
    int products, kernels;
    int64_t elements_moved, elements_kept; /* of vectors */
} corrie_iteration_load;

corrie_method_cost corrie_iterative_cost(const corrie_iterative *self, corrie_iteration_load load);

/* These serve in a corrie_linear_method. */
corrie_status corrie_iterative_solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report);
void corrie_iterative_describe(const void *state, corrie_solver_report *report);
void corrie_iterative_destroy(void *state);

#endif
