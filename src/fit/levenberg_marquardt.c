/* Levenberg-Marquardt, with the damping steered by the gain ratio as in Nielsen, "Damping parameter in Marquardt's
 * method" (1999). */
#include <math.h>

#include "fit/strategy.h"

static const double FIRST_DAMPING = 1e-4, MOST_DAMPING = 1e24;

static corrie_status start(corrie_strategy *strategy) {
    strategy->damping = FIRST_DAMPING;
    strategy->lm.least_damping = 4 * strategy->rounding;
    strategy->lm.growth = 2;
    return CORRIE_OK;
}

static corrie_status propose(corrie_strategy *strategy, bool is_new_point, bool accurate, corrie_proposal *proposal) {
    corrie_system *system = strategy->system;
    const corrie_step_request request = {strategy->damping, is_new_point ? CORRIE_SCALE_MEMORY : 1,
                                         .accurate = accurate};
    *proposal = (corrie_proposal){.step = system->step, .length = 1};
    return system->steps->solve(system, &request, &proposal->outcome);
}

static double factor_after_acceptance(double gain) {
    const double excess = 2 * gain - 1;
    return fmax(1.0 / 3, 1 - excess * excess * excess);
}

/* With g the gradient, large damping makes the predicted fall about g'inverse(D) g / lambda. Multiplied by 1 + lambda
 * it therefore measures the scaled gradient whatever the damping, and a tiny rejected step proves nothing. The damping
 * is what bounds a step if lambda d'D d, which is -slope - curvature, exceeds the curvature. */
static bool judge(corrie_strategy *strategy, const corrie_proposal *proposal, corrie_trial *trial) {
    trial->potential = corrie_proposed_fall(proposal) * (1 + strategy->damping);
    trial->is_restrained = -proposal->slope > 2 * proposal->curvature;

    const double gain = corrie_gain_ratio(trial);
    const bool accepts = gain > CORRIE_LEAST_GAIN;
    if (!trial->has_step)
        strategy->lm.least_damping = fmin(FIRST_DAMPING, 4 * strategy->damping);
    const double factor = accepts ? factor_after_acceptance(gain) : strategy->lm.growth;
    strategy->damping = fmax(strategy->lm.least_damping, strategy->damping * factor);
    strategy->lm.growth = accepts ? 2 : 2 * strategy->lm.growth;
    strategy->is_exhausted = strategy->damping > MOST_DAMPING;
    return accepts;
}

const corrie_strategy_steps corrie_levenberg_marquardt = {start, propose, judge};
