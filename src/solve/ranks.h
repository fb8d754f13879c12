/* What corrie_solver adds for a matrix that is split among ranks. */
#ifndef CORRIE_SOLVE_RANKS_H
#define CORRIE_SOLVE_RANKS_H

#include "solve/method.h"

/* It must stay in its place for the solver's life. */
typedef struct corrie_solver_ranks {
    corrie_group *group;
    const char *reason; /* for a method that was chosen here, or NULL */
    int (*progress)(void *progress_data, const corrie_solver_iteration *iteration, void *stream); /* the caller's */
    void *progress_data;
} corrie_solver_ranks;

/* Refuses what ranks cannot do, settles the method, and makes a cancellation on one rank reach all. */
corrie_status corrie_solver_ranks_begin(corrie_linear_system *system, corrie_method_set allowed,
                                        corrie_solver_ranks *ranks);

#endif
