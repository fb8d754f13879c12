/* The inside of a problem that is given by callbacks. */
#ifndef CORRIE_PROBLEM_CALLBACKS_H
#define CORRIE_PROBLEM_CALLBACKS_H

#include "corrie/callbacks.h"
#include "problem/problem.h"

CORRIE_BEGIN_C

typedef struct corrie_callback_state corrie_callback_state;

/* Destroys the problem's model too. Accepts NULL. */
void corrie_callbacks_destroy(corrie_callback_state *callbacks);

/* As corrie_problem_cost(). */
corrie_status corrie_callbacks_cost(corrie_problem *problem, double *cost);

/* Writes the residuals at the values, before weights and loss, to back-end reals. */
corrie_status corrie_callbacks_residuals(corrie_problem *problem, void *residuals);

CORRIE_END_C

#endif
