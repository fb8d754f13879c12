/* Powell's dogleg (Nocedal and Wright, "Numerical Optimization", section 4.1). The path runs from 0 along the scaled
 * steepest descent c = -inverse(D) g to the model's minimum on that line, the Cauchy point, and on to the Gauss-Newton
 * step p. The step is where it leaves the trust region, so a rejection costs no new linear solve. */
#include <math.h>

#include "fit/passes.h"
#include "fit/strategy.h"

/* A little damping gives p a meaning where J is singular. */
static const double MOST_DAMPING = 1, SMALLEST_SHARE = 1e-20, LONGEST_CAUCHY_SHARE = 100;

static double usual_damping(const corrie_strategy *strategy) {
    return fmax(1e-12, 16 * strategy->rounding);
}

/* Few parameters are often strongly non-linear, and from a far start an undamped p points to where J is all but
 * singular. So they begin with more damping, which fades slowly while the region holds the steps back. */
static corrie_status start(corrie_strategy *strategy) {
    const corrie_system *system = strategy->system;
    const size_t real_size = corrie_real_size(system->problem->precision);
    strategy->damping =
        system->unknowns->total <= CORRIE_FEW_UNKNOWNS ? CORRIE_CAUTIOUS_DAMPING : usual_damping(strategy);
    strategy->least_damping = 4 * strategy->rounding;
    strategy->is_exhausted = false;
    strategy->dogleg.radius = INFINITY;
    strategy->dogleg.newton_square = 0;
    if (strategy->dogleg.step)
        return CORRIE_OK;
    strategy->dogleg.descent = corrie_backend_alloc(strategy->arena, system->unknowns->count, real_size);
    strategy->dogleg.step = corrie_backend_alloc(strategy->arena, system->unknowns->count, real_size);
    return strategy->arena->status;
}

static corrie_pass pass_of(const corrie_strategy *strategy, corrie_pass_kind kind, double descent_share,
                           double newton_share) {
    const corrie_system *system = strategy->system;
    return (corrie_pass){kind, system->problem->precision,
                         .dogleg = {system->scale, system->step, strategy->dogleg.descent, strategy->dogleg.step,
                                    descent_share, newton_share}};
}

/* A rank leaves the sums over the unknowns that all ranks hold to the first of them. */
static void turn_gradient_to_descent(const corrie_strategy *strategy) {
    const corrie_system *system = strategy->system;
    const int64_t uncounted = corrie_group_leads(system->tally->group) ? 0 : system->unknowns->unsplit;
    const size_t bytes = (size_t)uncounted * corrie_real_size(system->problem->precision);
    corrie_pass pass = pass_of(strategy, CORRIE_STEEPEST_DESCENT, 0, 0);
    if (uncounted > 0)
        corrie_pass_each(system->problem->context, uncounted, &pass);
    pass.dogleg.scale = (const char *)pass.dogleg.scale + bytes;
    pass.dogleg.newton = (const char *)pass.dogleg.newton + bytes;
    pass.dogleg.descent = (char *)pass.dogleg.descent + bytes;
    corrie_pass_sum(system->tally, CORRIE_SUM_STEP_SQUARE, system->unknowns->count - uncounted, &pass);
}

static corrie_status find_corner_and_end(corrie_strategy *strategy, bool accurate) {
    corrie_system *system = strategy->system;
    const bool was_restrained = sqrt(strategy->dogleg.newton_square) > strategy->dogleg.radius;
    corrie_step_request request = {strategy->damping, was_restrained ? 1 : CORRIE_SCALE_MEMORY, .accurate = accurate};
    bool found = false;
    while (!found) {
        if (request.damping > MOST_DAMPING)
            return CORRIE_FAIL(system->problem->context, CORRIE_SINGULAR,
                               "the linear system cannot be solved, even with damping");
        strategy->damping = request.damping;
        CORRIE_TRY(corrie_find_newton_step(strategy, &request, &found));
        request.damping *= 10;
        request.scale_memory = 1;
    }
    CORRIE_TRY(system->steps->gradient(system, strategy->dogleg.descent));
    turn_gradient_to_descent(strategy);
    CORRIE_TRY(system->steps->measure(system, strategy->dogleg.descent));
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_system_read(system, sums));
    strategy->dogleg.newton_square = sums[CORRIE_SUM_STEP_SQUARE];
    strategy->dogleg.gradient_square = sums[CORRIE_SUM_GRADIENT_SQUARE];
    strategy->dogleg.descent_curvature = sums[CORRIE_SUM_CURVATURE];
    return CORRIE_OK;
}

/* The multiple of c that is the Cauchy point. */
static double cauchy_share(const corrie_strategy *strategy) {
    const double curvature = strategy->dogleg.descent_curvature;
    return curvature > 0 ? strategy->dogleg.gradient_square / curvature : 0;
}

/* With a the Cauchy point, the second leg a + t (p - a) meets the boundary at a root of a quadratic in t. */
static corrie_pass step_to_boundary(const corrie_strategy *strategy) {
    const double radius = strategy->dogleg.radius, share = cauchy_share(strategy);
    const double aa = share * share * strategy->dogleg.gradient_square, ap = -share * strategy->newton.slope;
    if (aa >= radius * radius)
        return pass_of(strategy, CORRIE_COMBINE, radius / sqrt(strategy->dogleg.gradient_square), 0);
    const double leg = strategy->dogleg.newton_square - 2 * ap + aa, along = ap - aa, room = radius * radius - aa;
    const double t = room / (along + sqrt(along * along + leg * room));
    return pass_of(strategy, CORRIE_COMBINE, (1 - t) * share, t);
}

static corrie_status propose(corrie_strategy *strategy, bool is_new_point, bool accurate, corrie_proposal *proposal) {
    corrie_system *system = strategy->system;
    strategy->newton.outcome.linear_iterations = 0;
    if (is_new_point || (accurate && strategy->newton.outcome.is_rough))
        CORRIE_TRY(find_corner_and_end(strategy, accurate));
    *proposal = strategy->newton;
    if (sqrt(strategy->dogleg.newton_square) <= strategy->dogleg.radius)
        return CORRIE_OK;
    const corrie_pass pass = step_to_boundary(strategy);
    corrie_pass_each(system->problem->context, system->unknowns->count, &pass);
    *proposal = (corrie_proposal){strategy->dogleg.step, 1, .outcome = strategy->newton.outcome};
    return system->steps->measure(system, proposal->step);
}

/* The fall to the Cauchy point measures the scaled gradient, however small the region has become. That point runs off
 * where J vanishes at the minimum, so its distance is capped by the scales, which remember J. */
static bool judge(corrie_strategy *strategy, const corrie_proposal *proposal, corrie_trial *trial) {
    const double share = fmin(cauchy_share(strategy), LONGEST_CAUCHY_SHARE);
    trial->potential = fmax(corrie_proposed_fall(proposal), share * strategy->dogleg.gradient_square / 2);
    const bool is_damped = -strategy->newton.slope > 2 * strategy->newton.curvature;
    trial->is_restrained = proposal->step == strategy->dogleg.step || is_damped;

    const double gain = corrie_gain_ratio(trial), newton_length = sqrt(strategy->dogleg.newton_square);
    const double length = fmin(strategy->dogleg.radius, newton_length);
    const bool accepts = gain > corrie_least_gain(strategy, trial);
    if (gain < 0.25 || !accepts)
        strategy->dogleg.radius = length / 2;
    else if (gain > 0.75)
        strategy->dogleg.radius = fmax(strategy->dogleg.radius, 3 * length);
    strategy->is_exhausted = strategy->dogleg.radius <= SMALLEST_SHARE * sqrt(trial->cost);
    const bool is_whole = proposal->step != strategy->dogleg.step;
    const bool damping_hinders = is_damped && gain > 0.75 && is_whole;
    if (accepts && damping_hinders)
        corrie_allow_less_damping(strategy);
    if (accepts && (damping_hinders || strategy->damping > usual_damping(strategy)))
        strategy->damping = fmax(strategy->least_damping, strategy->damping / (is_whole ? 10 : 1.5));
    return accepts;
}

const corrie_strategy_steps corrie_dogleg = {start, propose, judge};
