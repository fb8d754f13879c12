/* A problem whose cost comes from the caller's objective. It is a problem of callbacks whose one residual is the value,
 * and whose Jacobian is the gradient, so differences and their check need nothing of their own. */
#ifndef CORRIE_PROBLEM_OBJECTIVE_H
#define CORRIE_PROBLEM_OBJECTIVE_H

#include "corrie/minimize.h"
#include "problem/callbacks.h"

typedef struct corrie_objective_state {
    corrie_objective given;
    void *spare_value; /* at the objective's location, for when only the gradient is wanted */
} corrie_objective_state;

/* One call of an objective that has a gradient, on back-end reals. */
corrie_status corrie_objective_call(corrie_problem *problem, const void *x, void *value, void *gradient);

/* As corrie_problem_cost(). */
corrie_status corrie_objective_cost(corrie_problem *problem, double *cost);

#endif
