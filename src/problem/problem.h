/* The inside of a problem: its tables as they were given, in back-end memory. */
#ifndef CORRIE_PROBLEM_PROBLEM_H
#define CORRIE_PROBLEM_PROBLEM_H

#include "corrie/problem.h"
#include "model/model.h"
#include "problem/sharing.h"
#include "problem/weighting.jit.cuh"

CORRIE_BEGIN_C

enum {
    CORRIE_MAX_RESIDUAL_ROWS = 1 << 30 /* in one table; kernels may then step past the end in 32 bits */
};

typedef struct corrie_variable_table {
    int32_t rows;
    int size, tangent_size; /* the components of a variable, and its unknowns */
    void *values;           /* rows x size reals */
    void *trial;            /* as many again, for a solver's trial step; accepting it swaps the two */
    uint8_t *fixed;         /* rows x tangent_size, or NULL if nothing is */
    bool all_fixed;
    void *lower, *upper; /* rows x size reals each, or both NULL */
} corrie_variable_table;

typedef struct corrie_residual_table {
    int32_t rows;
    int index_base;
    int32_t *indices[CORRIE_MAX_SLOTS]; /* for each slot, the variable of each row, from 0 */
    void *data;                         /* rows x data_size reals */
    corrie_weighting weighting;
} corrie_residual_table;

typedef enum corrie_triangularity {
    CORRIE_PERHAPS_TRIANGULAR,
    CORRIE_TRIANGULAR,
    CORRIE_NOT_TRIANGULAR
} corrie_triangularity;

struct corrie_problem {
    corrie_arena arena;
    corrie_context *context;
    const corrie_model *model;
    corrie_precision precision;
    corrie_variable_table variables[CORRIE_MAX_TABLES];
    corrie_residual_table residuals[CORRIE_MAX_TABLES];
    void *constants; /* the model's constant_size reals */
    bool *is_constant_set;
    bool is_being_solved;
    corrie_sharing sharing;

    /* Or NULL. Such a problem's model has the variable table "x" and the residual table "f", both of size 1 and with
     * their rows set; the latter has no indices, and its formula is never used. It has no evaluator. */
    struct corrie_callback_state *callbacks;
    struct corrie_objective_state *objective; /* or NULL. Then there are callbacks too, and "f" is a cost table */

    /* Made on first use, and dropped when the structure changes. */
    struct corrie_evaluator *evaluator;
    void *solver_state;
    int solver_state_kind;
    corrie_triangularity triangularity; /* of the Jacobian; what is fixed, and weights that mix rows, bear on it too */
    void (*destroy_solver_state)(void *state);
};

/* Refuses a call from inside a fit of the problem. */
corrie_status corrie_problem_check_idle(const corrie_problem *problem);

/* Refuses a problem whose model has a cost table. `what` needs a sum of squares. */
corrie_status corrie_problem_check_least_squares(const corrie_problem *problem, const char *what);

/* The components of all its residuals. */
int64_t corrie_problem_residual_count(const corrie_problem *problem);

/* The first drops the solver's state, and the second the evaluator too. */
void corrie_problem_forget_solver(corrie_problem *problem);
void corrie_problem_forget_analysis(corrie_problem *problem);

CORRIE_END_C

#endif
