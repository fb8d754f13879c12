#include "fit/trial.h"

#include <math.h>

double corrie_gain_ratio(const corrie_trial *trial) {
    const double predicted = corrie_predicted_fall(trial);
    if (!trial->has_step || !(predicted > 0) || !isfinite(trial->trial_cost))
        return 0;
    return (trial->cost - trial->trial_cost) / predicted;
}

double corrie_residual_rounding(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    return isfinite(trial->magnitude) ? rule->rounding * sqrt(trial->magnitude) : 0;
}

/* Moving the m residuals by a length e, in no particular direction, changes the cost by about e |r| / sqrt(m) + e^2
 * / 2. */
double corrie_cost_resolution(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    const double error = corrie_residual_rounding(rule, trial);
    return error * sqrt(2 * trial->cost / (double)rule->residual_count) + error * error / 2 +
           4 * rule->rounding * trial->cost;
}

/* The rounding of data and of a formula's own terms is not seen: a large constant that cancels can make it far greater
 * than the variables'. This allows for three lost digits in single precision, and six in double. */
bool corrie_may_be_rounding(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    const corrie_stopping_rule coarse = {rule->tolerance, fmax(1024 * rule->rounding, 1e-10), rule->residual_count};
    return trial->potential <= fmax(rule->tolerance * trial->cost, corrie_cost_resolution(&coarse, trial));
}

/* A small gradient can hide a long fall along a flat valley. There the step is restrained and the model predicts well,
 * so that the steps are about to grow; the fit then goes on. */
corrie_convergence corrie_convergence_of(const corrie_stopping_rule *rule, const corrie_trial *trial) {
    if (!trial->has_step || !isfinite(trial->potential) || (trial->is_restrained && corrie_gain_ratio(trial) > 0.75))
        return CORRIE_NOT_CONVERGED;
    const double actual = trial->cost - trial->trial_cost;
    const double fall = fmax(fabs(trial->potential), isfinite(actual) ? actual : 0);
    if (fall <= rule->tolerance * trial->cost)
        return CORRIE_WITHIN_TOLERANCE;
    return fall <= corrie_cost_resolution(rule, trial) ? CORRIE_WITHIN_ROUNDING : CORRIE_NOT_CONVERGED;
}
