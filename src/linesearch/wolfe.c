/* More and Thuente, "Line search algorithms with guaranteed sufficient decrease", ACM TOMS 20, 1994.
 *
 * `low` is the best step so far, and the function falls from it towards `far`. Each trial comes from a cubic and a
 * quadratic through `low` and the last trial. */
#include <math.h>

#include "linesearch/walk.h"

static const double LEAST_GROWTH = 1.1, MOST_GROWTH = 4; /* of a stride, before there is a bracket */
static const double LEAST_SHRINKING = 0.66;              /* of the bracket, in two trials */

typedef struct interval {
    corrie_sample low, far;
    bool is_bracket;
    double widths[2]; /* after the last two trials */
} interval;

/* The minimum of the cubic with the values and slopes of both; NaN if it has none. */
static double cubic_minimum(const corrie_sample *a, const corrie_sample *b) {
    const double width = b->step - a->step, bend = a->slope + b->slope - 3 * (b->rise - a->rise) / width;
    const double scale = fmax(fabs(bend), fmax(fabs(a->slope), fabs(b->slope)));
    const double root =
        copysign(scale * sqrt((bend / scale) * (bend / scale) - (a->slope / scale) * (b->slope / scale)), width);
    return a->step + width * (root - a->slope + bend) / (2 * root - a->slope + b->slope);
}

/* The minimum of the parabola with both values and the slope of `a`. */
static double quadratic_minimum(const corrie_sample *a, const corrie_sample *b) {
    const double width = b->step - a->step;
    return a->step + width * a->slope / (2 * (a->slope - (b->rise - a->rise) / width));
}

static double secant_minimum(const corrie_sample *a, const corrie_sample *b) {
    return b->step + (a->step - b->step) * b->slope / (b->slope - a->slope);
}

static double nearer(double to, double a, double b) {
    return fabs(a - to) < fabs(b - to) ? a : b;
}

static double farther(double from, double a, double b) {
    return fabs(a - from) > fabs(b - from) ? a : b;
}

/* The trial is lower and still falling, but less steeply. */
static double extrapolate(const interval *known, const corrie_sample *trial) {
    const double at = trial->step, stride = at - known->low.step;
    const double end = known->is_bracket ? known->far.step : at + MOST_GROWTH * stride;
    const double secant = secant_minimum(&known->low, trial), minimum = cubic_minimum(&known->low, trial);
    const double cubic = (minimum - at) * stride > 0 ? minimum : end;
    if (!known->is_bracket)
        return fmax(at + LEAST_GROWTH * stride, fmin(end, farther(at, cubic, secant)));
    return nearer(at, nearer(at, cubic, secant), at + LEAST_SHRINKING * (end - at));
}

/* The paper's four cases. The result may be NaN. */
static double interpolate(const interval *known, const corrie_sample *trial) {
    const corrie_sample *low = &known->low;
    if (trial->rise > low->rise) {
        const double cubic = cubic_minimum(low, trial), quadratic = quadratic_minimum(low, trial);
        if (isnan(cubic))
            return quadratic;
        return fabs(cubic - low->step) < fabs(quadratic - low->step) ? cubic : (cubic + quadratic) / 2;
    }
    if ((trial->slope < 0) != (low->slope < 0))
        return farther(trial->step, cubic_minimum(low, trial), secant_minimum(low, trial));
    if (fabs(trial->slope) < fabs(low->slope))
        return extrapolate(known, trial);
    return known->is_bracket ? cubic_minimum(trial, &known->far)
                             : trial->step + MOST_GROWTH * (trial->step - low->step);
}

static corrie_sample tilted(corrie_sample sample, double slope) {
    return (corrie_sample){sample.step, sample.rise - slope * sample.step, sample.slope - slope};
}

/* Takes the trial into the interval, and proposes the next. Both look at the function less a line of slope `tilt`. */
static double advance(interval *known, const corrie_sample *trial, double tilt) {
    const interval seen = {tilted(known->low, tilt), tilted(known->far, tilt), .is_bracket = known->is_bracket};
    const corrie_sample seen_trial = tilted(*trial, tilt);
    const double step = interpolate(&seen, &seen_trial);
    if (seen_trial.rise > seen.low.rise) {
        known->far = *trial;
        known->is_bracket = true;
        return step;
    }
    if ((seen_trial.slope < 0) != (seen.low.slope < 0)) {
        known->far = known->low;
        known->is_bracket = true;
    }
    known->low = *trial;
    return step;
}

/* Bisects if the step is not inside the bracket, or if that shrinks too slowly. After an enormous value the polynomials
 * hug `low` so closely that the step would change nothing, so it keeps a distance. */
static double safeguard(interval *known, double step) {
    const double low = known->low.step, width = known->far.step - low, share = (step - low) / width;
    const bool is_slow = fabs(width) >= LEAST_SHRINKING * known->widths[1];
    known->widths[1] = known->widths[0];
    known->widths[0] = fabs(width);
    return low + width * (is_slow || !(share >= 0 && share < 1) ? 0.5 : fmax(share, 1e-6));
}

corrie_status corrie_search_wolfe(const corrie_line *line, corrie_line_result *result) {
    corrie_walk walk = corrie_walk_start(line, result);
    interval known = {{0, 0, line->slope}, {0, 0, line->slope}, false, {INFINITY, INFINITY}};
    for (double step = fmin(line->first_step, line->longest_step);;) {
        corrie_sample trial;
        CORRIE_TRY(corrie_walk_to(&walk, step, &trial));
        if (corrie_walk_arrives(&walk, &trial, &known.far))
            return CORRIE_OK;
        const bool falls_too_little = trial.rise <= known.low.rise && !corrie_falls_enough(line, &trial);
        step = advance(&known, &trial, falls_too_little ? line->decrease * line->slope : 0);
        if (isinf(trial.rise))
            step = corrie_walk_retreat(&walk, known.low.step, trial.step);
        else
            step = known.is_bracket ? safeguard(&known, step) : fmin(step, line->longest_step);
        if (!corrie_walk_may_go_on(&walk, known.low.step, known.is_bracket ? known.far.step : step))
            return corrie_walk_settle(&walk);
    }
}
