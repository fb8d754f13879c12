/* Gauss-Newton with a backtracking line search (Nocedal and Wright, "Numerical Optimization", sections 3.5 and 10.3).
 */
#include <math.h>

#include "fit/strategy.h"

static const double SHORTEST_LENGTH = 1e-20;

corrie_status corrie_find_newton_step(corrie_strategy *strategy, const corrie_step_request *request, bool *found) {
    corrie_system *system = strategy->system;
    corrie_step_outcome outcome = {0};
    double sums[CORRIE_SUM_COUNT];
    int32_t failed_column = -1;
    CORRIE_TRY(system->steps->solve(system, request, &outcome));
    CORRIE_TRY(corrie_system_read(system, sums));
    if (outcome.failed_column)
        CORRIE_TRY(
            corrie_download(system->problem->context, &failed_column, outcome.failed_column, sizeof failed_column));
    outcome.failed_column = NULL;
    strategy->newton = (corrie_proposal){system->step, 1, sums[CORRIE_SUM_SLOPE], sums[CORRIE_SUM_CURVATURE], outcome};
    *found = failed_column < 0 && isfinite(corrie_proposed_fall(&strategy->newton));
    return CORRIE_OK;
}

static corrie_status start(corrie_strategy *strategy) {
    strategy->line.is_rank_checked = false;
    return CORRIE_OK;
}

/* A free gauge is there from the start, so the rank is checked once; what turns singular later fails a pivot. */
static corrie_status find_direction(corrie_strategy *strategy, bool accurate) {
    corrie_step_request request = {0, CORRIE_SCALE_MEMORY, accurate, .checks_rank = true};
    bool found = true;
    if (!strategy->line.is_rank_checked)
        CORRIE_TRY(corrie_find_newton_step(strategy, &request, &found));
    strategy->line.is_rank_checked = true;
    request.checks_rank = false;
    if (found)
        CORRIE_TRY(corrie_find_newton_step(strategy, &request, &found));
    if (!found)
        return CORRIE_FAIL(strategy->system->problem->context, CORRIE_SINGULAR,
                           "the Jacobian is singular, so there is no Gauss-Newton step: fix enough variables to "
                           "determine the rest, or use lm");
    return CORRIE_OK;
}

static corrie_status propose(corrie_strategy *strategy, bool is_new_point, bool accurate, corrie_proposal *proposal) {
    strategy->newton.outcome.linear_iterations = 0;
    if (is_new_point || (accurate && strategy->newton.outcome.is_rough)) {
        CORRIE_TRY(find_direction(strategy, accurate));
        strategy->line.length = 1;
    }
    *proposal = strategy->newton;
    proposal->length = strategy->line.length;
    proposal->slope *= proposal->length;
    proposal->curvature *= proposal->length * proposal->length;
    return CORRIE_OK;
}

/* After a rejection, the next length is the minimum of the parabola with the cost and slope at 0 and the trial's cost.
 */
static bool judge(corrie_strategy *strategy, const corrie_proposal *proposal, corrie_trial *trial) {
    trial->potential = corrie_proposed_fall(&strategy->newton);
    if (corrie_gain_ratio(trial) > CORRIE_LEAST_GAIN)
        return true;
    const double share = -proposal->slope / (2 * (trial->trial_cost - trial->cost - proposal->slope));
    strategy->line.length *= fmin(0.5, fmax(0.1, share)); /* 0.1 if it is NaN */
    strategy->is_exhausted = strategy->line.length < SHORTEST_LENGTH;
    return false;
}

const corrie_strategy_steps corrie_gauss_newton = {start, propose, judge};
