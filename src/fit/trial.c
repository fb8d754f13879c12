#include "fit/trial.h"

#include <math.h>

double corrie_gain_ratio(const corrie_trial *trial) {
    const double predicted = corrie_predicted_fall(trial);
    if (!trial->has_step || !(predicted > 0) || !isfinite(trial->trial_cost))
        return 0;
    return (trial->cost - trial->trial_cost) / predicted;
}

/* The least change in cost that can be told from rounding. Rounding the variables moves the residuals by a vector of
 * length e = epsilon sqrt(x'D x), in no particular direction. That changes the cost by about e |r| / sqrt(m) + e^2 / 2.
 */
static double resolution(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    const double error = rule->rounding * sqrt(trial->magnitude);
    const double change = error * sqrt(2 * trial->cost / (double)rule->residual_count) + error * error / 2;
    return (isfinite(change) ? change : 0) + 4 * rule->rounding * trial->cost;
}

/* A step is small either because the minimum is near or because the damping is large, and only the first will do.
 *
 * With g the gradient, large damping makes the predicted fall about g'inverse(D) g / lambda. Multiplied by 1 + lambda
 * it therefore measures the scaled gradient whatever the damping, and a tiny rejected step proves nothing.
 *
 * A small gradient can still hide a long fall along a flat valley. There the damping does most of the work of bounding
 * the step (lambda d'D d = -slope - curvature exceeds the curvature), and the model predicts well, so that the damping
 * is about to fall and the steps to grow. The fit then goes on. */
const char *corrie_convergence(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    if (!trial->has_step)
        return NULL;
    const double predicted = fabs(corrie_predicted_fall(trial)), actual = trial->cost - trial->trial_cost;
    const double fall = fmax(predicted * (1 + trial->damping), isfinite(actual) ? actual : 0);
    if (!isfinite(predicted))
        return NULL;
    const bool is_held_back = -trial->slope > 2 * trial->curvature && corrie_gain_ratio(trial) > 0.75;
    if (is_held_back)
        return NULL;
    if (fall <= rule->tolerance * trial->cost)
        return "the cost can fall by no more than the tolerance";
    return fall <= resolution(rule, trial) ? "the cost can fall by no more than its rounding error" : NULL;
}
