/* When a descent has converged, when it is stuck, and whether its gradient is to be believed. */
#ifndef CORRIE_MINIMIZE_STOPPING_H
#define CORRIE_MINIMIZE_STOPPING_H

#include "minimize/descent.h"

typedef struct corrie_watch {
    double first_cost, first_gradient;
    int64_t iteration;
    double last_cost; /* before the last step */
    double last_step; /* NaN once the direction is another */

    int64_t calm_since; /* the cost has fallen by only `calm_fall` since this iteration */
    double calm_fall;

    int64_t progress_at; /* the last iteration to better one of these marks clearly */
    double cost_mark, gradient_mark;

    bool is_suspect; /* the last fall that rounding did not hide was not what the slopes foretold */
} corrie_watch;

corrie_watch corrie_watch_start(const corrie_descent *descent);

/* Takes in the step that has just been accepted. */
void corrie_watch_step(corrie_watch *watch, const corrie_descent *descent, const corrie_line_result *line);

/* Whether steps are still being taken, but have long achieved nothing. */
bool corrie_watch_is_idle(const corrie_watch *watch);

/* Sets *reason to the test of convergence that holds, or to NULL. A descent that `is_stuck` can go no further, and is
 * allowed a gradient that rounding could explain. May wait. */
corrie_status corrie_test_convergence(const corrie_watch *watch, corrie_descent *descent, bool is_stuck,
                                      const char **reason);

/* Compares differences of the cost with its slopes, at steps along the direction from `longest` down; a negative one
 * goes backwards. Fails with CORRIE_WRONG_GRADIENT if they steadily disagree by more than a converged gradient could.
 */
corrie_status corrie_check_gradient(const corrie_watch *watch, corrie_descent *descent, double slope, double longest);

#endif
