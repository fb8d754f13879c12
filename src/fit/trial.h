/* What a trial step showed, and whether that ends the fit. */
#ifndef CORRIE_FIT_TRIAL_H
#define CORRIE_FIT_TRIAL_H

#include "core/base.h"

typedef struct corrie_trial {
    double cost, trial_cost;
    double slope, curvature;       /* r'J d and |J d|^2 */
    double magnitude, step_square; /* x'D x and d'D d */
    bool has_step;                 /* the linear solver did not fail */
    bool is_searched;              /* a line search with derivatives chose its length, and has judged it */

    /* A step is small either because the minimum is near or because its strategy restrains it, and only the first is
     * convergence. So the strategy says how far the cost could still fall, by a measure that its restraint cannot
     * shrink; and whether the restraint, not the curvature, is what bounds this step. */
    double potential;
    bool is_restrained;
} corrie_trial;

/* The fall in cost that the linear model predicts. */
static inline double corrie_predicted_fall(const corrie_trial *trial) {
    return -trial->slope - trial->curvature / 2;
}

/* The actual fall over the predicted one; 0 if there was no usable step. */
double corrie_gain_ratio(const corrie_trial *trial);

typedef struct corrie_stopping_rule {
    double tolerance;
    double rounding; /* the precision's epsilon */
    int64_t residual_count;
} corrie_stopping_rule;

/* The length by which rounding the variables moves the residuals. */
double corrie_residual_rounding(const corrie_stopping_rule *rule, const corrie_trial *trial);

/* The least change in cost that can be told from rounding. */
double corrie_cost_resolution(const corrie_stopping_rule *rule, const corrie_trial *trial);

/* Whether the trial's potential is within the tolerance, or within a generous bound on the rounding errors. */
bool corrie_may_be_rounding(const corrie_stopping_rule *rule, const corrie_trial *trial);

typedef enum corrie_convergence {
    CORRIE_NOT_CONVERGED,
    CORRIE_WITHIN_TOLERANCE,
    CORRIE_WITHIN_ROUNDING
} corrie_convergence;

/* Whether the trial shows that a minimum has been reached. */
corrie_convergence corrie_convergence_of(const corrie_stopping_rule *rule, const corrie_trial *trial);

#endif
