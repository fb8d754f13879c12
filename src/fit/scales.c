/* Beside a minimum of r = r0 + h x^2 / 2, the derivative h x says nothing of the cost's curvature, which is r0 h. Steps
 * that are measured by it leap, and promise a fall that is not there. A fit that comes from afar remembers larger
 * derivatives, but one that starts there has none. Where the cost has risen by a share s, the derivative's square is
 * s r0 h: so a Jacobian from there gives a scale that has the units of the curvature, and errs on the small side, which
 * can hide no true fall. A kink, a jump or a wrong derivative gives no larger scale, and so still stalls the fit.
 *
 * The rise may instead be a wall beyond a narrow dip, as when an exponential starts far below its data. Every trial
 * then either overshoots or gains less than rounding, and the wall's scales would hide the dip. So a dip is sought
 * first. */
#include "fit/scales.h"

static const double PROBED_RISE = 0.01; /* as a share of the cost */
static const double LEAST_GROWTH = 16;  /* of the squared derivative along the step */

/* Each round serves the unknowns that leap furthest. */
static const int MOST_ROUNDS = 8;

static const int MOST_HALVINGS = 1024, DIP_BISECTIONS = 12;

static const corrie_step_request gradient_step = {.damping = 1, .scale_memory = 1};

corrie_status corrie_measure_afresh(corrie_fit_run *run, double *magnitude) {
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(corrie_run_arrive(run));
    CORRIE_TRY(corrie_run_solve_aside(run, &(corrie_step_request){.damping = 1, .scale_memory = 0}, sums));
    CORRIE_TRY(corrie_mover_try(&run->mover, run->system->step, 0, NULL));
    CORRIE_TRY(corrie_system_read(run->system, sums));
    *magnitude = sums[CORRIE_SUM_MAGNITUDE];
    return CORRIE_OK;
}

/* What the trials along one step have shown. */
typedef struct ray {
    double length;     /* a power of two that just keeps the rise within its limit */
    double dip_length; /* to the lowest point, if it is lower than rounding and the tolerance explain; or 0 */
    corrie_trial dip;
} ray;

static corrie_status try_length(corrie_fit_run *run, double length, corrie_trial *trial) {
    return corrie_run_try(run, &(corrie_proposal){.step = run->system->step, .length = length}, trial);
}

static bool has_changed_cost(const corrie_fit_run *run, corrie_trial trial) {
    trial.potential = fabs(trial.trial_cost - trial.cost);
    return !corrie_may_be_rounding(&run->rule, &trial);
}

static corrie_status look_along(corrie_fit_run *run, double length, ray *seen, corrie_trial *trial) {
    CORRIE_TRY(try_length(run, length, trial));
    if (trial->trial_cost < seen->dip.trial_cost && has_changed_cost(run, *trial)) {
        seen->dip_length = length;
        seen->dip = *trial;
    }
    return CORRIE_OK;
}

/* Bisects for the number of halvings, and then nearby for the foot of the wall, which is where a dip ends. */
static corrie_status survey(corrie_fit_run *run, ray *seen) {
    *seen = (ray){.dip.trial_cost = run->report.final_cost};
    int too_few = -1, enough = MOST_HALVINGS;
    corrie_trial trial;
    while (enough - too_few > 1) {
        const int halvings = too_few < 0 ? 0 : (too_few + enough) / 2;
        CORRIE_TRY(look_along(run, ldexp(1, -halvings), seen, &trial));
        *(trial.trial_cost <= (1 + PROBED_RISE) * trial.cost ? &enough : &too_few) = halvings;
    }
    seen->length = ldexp(1, -enough);
    double before_wall = 0;
    for (int bisection = 0; bisection < DIP_BISECTIONS && enough > 0; bisection++) {
        const double length = before_wall + ldexp(seen->length, -bisection);
        CORRIE_TRY(look_along(run, length, seen, &trial));
        if (trial.trial_cost <= trial.cost || !has_changed_cost(run, trial))
            before_wall = length;
    }
    return CORRIE_OK;
}

/* The step is still the one that was surveyed. Scales from the plateau are of no use in the dip. */
static corrie_status enter_dip(corrie_fit_run *run, const ray *seen) {
    corrie_trial again;
    CORRIE_TRY(try_length(run, seen->dip_length, &again));
    corrie_system_forget_scales(run->system);
    return corrie_run_conclude(run, &(corrie_proposal){0}, &seen->dip, gradient_step.damping, true);
}

/* A solve takes the scales from whichever Jacobian the system has. The step d has |J d|^2 + d'D d = -r'J d. */
static corrie_status probe_once(corrie_fit_run *run, corrie_exploration *found) {
    double here[CORRIE_SUM_COUNT], there[CORRIE_SUM_COUNT];
    ray seen;
    *found = CORRIE_FOUND_NOTHING;
    CORRIE_TRY(corrie_run_arrive(run));
    CORRIE_TRY(corrie_run_solve_aside(run, &gradient_step, here));
    CORRIE_TRY(survey(run, &seen));
    run->linearisation = CORRIE_JACOBIAN_STALE;
    CORRIE_TRY(corrie_mover_probe(&run->mover, run->system->step, seen.length));
    CORRIE_TRY(corrie_tally_read(run->system->tally, there));
    if (!(isfinite(there[CORRIE_SUM_COST]) && there[CORRIE_SUM_CURVATURE] > LEAST_GROWTH * -here[CORRIE_SUM_SLOPE]))
        return CORRIE_OK;
    *found = seen.dip_length > 0 ? CORRIE_FOUND_DIP : CORRIE_FOUND_SCALES;
    return seen.dip_length > 0 ? enter_dip(run, &seen) : corrie_run_solve_aside(run, &gradient_step, there);
}

corrie_status corrie_explore_scales(corrie_fit_run *run, corrie_exploration *found) {
    corrie_exploration last = CORRIE_FOUND_SCALES;
    *found = CORRIE_FOUND_NOTHING;
    for (int round = 0; round < MOST_ROUNDS && last == CORRIE_FOUND_SCALES; round++) {
        CORRIE_TRY(probe_once(run, &last));
        *found = last == CORRIE_FOUND_NOTHING ? *found : last;
    }
    return CORRIE_OK;
}
