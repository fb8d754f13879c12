/* Brent's minimisation with derivatives ("Algorithms for Minimization without Derivatives", 1973, chapter 5, with the
 * parabola replaced by a secant on the slopes).
 *
 * Strides grow until a minimum lies between `best` and `far`. Each trial is then the root of the slope by a secant
 * through the best point and one of the two before it, if that lies in the bracket and moves less than half as far as
 * the trial before last did. Otherwise it halves the bracket. */
#include <math.h>

#include "linesearch/walk.h"

static const double LEAST_GROWTH = 0.1, MOST_GROWTH = 20; /* of a stride, before there is a bracket */

typedef struct bracket {
    corrie_sample best, far; /* the function falls from the first towards the second */
    corrie_sample others[2]; /* the latest finite points but the best */
    bool is_closed;
    double moves[2]; /* the last two */
} bracket;

static double secant_move(const corrie_sample *from, const corrie_sample *other) {
    return (other->step - from->step) * from->slope / (from->slope - other->slope);
}

static void take_in(bracket *known, const corrie_line *line, corrie_sample trial) {
    corrie_sample other = trial;
    bool is_far = true;
    if (trial.rise <= known->best.rise && corrie_falls_enough(line, &trial)) {
        other = known->best;
        known->best = trial;
        is_far = (trial.slope < 0) != (other.slope < 0);
    }
    if (is_far) {
        known->far = other;
        known->is_closed = true;
    }
    if (isfinite(other.rise)) {
        known->others[1] = known->others[0];
        known->others[0] = other;
    }
}

static double stride_on(const bracket *known) {
    const double stride = known->best.step - known->others[0].step, move = secant_move(&known->best, &known->others[0]);
    return known->best.step + (move > 0 ? fmax(LEAST_GROWTH * stride, fmin(move, MOST_GROWTH * stride)) : 4 * stride);
}

/* Halving would take long to come back from a first step that is far too long, so a bracket that still begins at 0 is
 * cut at the minimum of a parabola, within limits. */
static double cut_share(const bracket *known) {
    const double fall = -known->best.slope * known->far.step;
    return known->best.step > 0 ? 0.5 : fmin(0.5, fmax(0.01, fall / (2 * (known->far.rise + fall))));
}

static double close_in(bracket *known) {
    const double width = known->far.step - known->best.step;
    double move = INFINITY;
    for (int k = 0; k < 2; k++) {
        const double secant = secant_move(&known->best, &known->others[k]), share = secant / width;
        if (share > 1e-6 && share < 1 && fabs(secant) < fabs(move))
            move = secant;
    }
    const bool trusts_secant = fabs(move) < known->moves[1] / 2;
    known->moves[1] = trusts_secant ? known->moves[0] : fabs(width);
    move = trusts_secant ? move : cut_share(known) * width;
    known->moves[0] = fabs(move);
    return known->best.step + move;
}

corrie_status corrie_search_brent(const corrie_line *line, corrie_line_result *result) {
    corrie_walk walk = corrie_walk_start(line, result);
    const corrie_sample start = {0, 0, line->slope};
    bracket known = {start, start, {start, start}, false, {INFINITY, INFINITY}};
    for (double step = fmin(line->first_step, line->longest_step);;) {
        corrie_sample trial;
        CORRIE_TRY(corrie_walk_to(&walk, step, &trial));
        if (corrie_walk_arrives(&walk, &trial, &known.far))
            return CORRIE_OK;
        take_in(&known, line, trial);
        if (isinf(trial.rise))
            step = corrie_walk_retreat(&walk, known.best.step, trial.step);
        else
            step = known.is_closed ? close_in(&known) : fmin(stride_on(&known), line->longest_step);
        if (!corrie_walk_may_go_on(&walk, known.best.step, known.is_closed ? known.far.step : step))
            return corrie_walk_settle(&walk);
    }
}
