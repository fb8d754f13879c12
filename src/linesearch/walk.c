#include "linesearch/walk.h"

#include <math.h>

static const double FIRST_RETREAT = 0.5, BOLDEST_RETREAT = 1e-8;
static const double NARROWEST_BRACKET = 1e-10; /* as a share of the step */

corrie_walk corrie_walk_start(const corrie_line *line, corrie_line_result *result) {
    *result = (corrie_line_result){CORRIE_LINE_FAILED, {0, line->value, line->slope}, 0};
    return (corrie_walk){line, result, result->point, FIRST_RETREAT};
}

/* Where the values are lost in rounding the slopes are not, and the trapezoid rule gives the rise (Hager and Zhang,
 * SIAM J. Optim. 16, 2005). It is believed only if it says too that the rise is that small. */
static double rise_to(const corrie_line *line, const corrie_line_point *point) {
    const double measured = point->value - line->value, estimated = point->step * (line->slope + point->slope) / 2;
    return fabs(measured) <= line->resolution && fabs(estimated) <= 2 * line->resolution ? estimated : measured;
}

corrie_status corrie_walk_to(corrie_walk *walk, double step, corrie_sample *sample) {
    corrie_line_point *point = &walk->result->point;
    *point = (corrie_line_point){step, NAN, NAN};
    walk->result->evaluations++;
    CORRIE_TRY(walk->line->evaluate(walk->line->data, point));
    *sample = (corrie_sample){step, INFINITY, NAN};
    if (isfinite(point->value) && isfinite(point->slope)) {
        *sample = (corrie_sample){step, rise_to(walk->line, point), point->slope};
        walk->retreat = FIRST_RETREAT;
        if (point->value < walk->lowest.value)
            walk->lowest = *point;
    }
    return CORRIE_OK;
}

/* A function that still falls towards the edge of its domain is not followed to that edge, where it would be stuck. */
bool corrie_walk_arrives(corrie_walk *walk, const corrie_sample *sample, const corrie_sample *far) {
    const corrie_line *line = walk->line;
    if (!corrie_falls_enough(line, sample))
        return false;
    const bool is_flat = fabs(sample->slope) <= -line->curvature * line->slope;
    if (is_flat || (sample->slope < 0 && sample->step == line->longest_step))
        walk->result->outcome = CORRIE_LINE_FOUND;
    else if (sample->slope < 0 && isinf(far->rise) && -sample->rise > 2 * line->resolution)
        walk->result->outcome = CORRIE_LINE_FELL;
    return walk->result->outcome != CORRIE_LINE_FAILED;
}

double corrie_walk_retreat(corrie_walk *walk, double finite_step, double other_step) {
    const double share = walk->retreat;
    walk->retreat = fmax(share * share, BOLDEST_RETREAT);
    return finite_step + share * (other_step - finite_step);
}

bool corrie_walk_may_go_on(const corrie_walk *walk, double a, double b) {
    return walk->result->evaluations < walk->line->max_evaluations && fabs(a - b) > NARROWEST_BRACKET * fmax(a, b);
}

corrie_status corrie_walk_settle(corrie_walk *walk) {
    const corrie_line *line = walk->line;
    corrie_line_result *result = walk->result;
    const double highest = line->value - line->resolution;
    corrie_sample again;
    if (walk->lowest.value < highest && result->point.step != walk->lowest.step)
        CORRIE_TRY(corrie_walk_to(walk, walk->lowest.step, &again));
    if (result->point.value < highest && isfinite(result->point.value) && isfinite(result->point.slope))
        result->outcome = CORRIE_LINE_FELL;
    else
        result->point = (corrie_line_point){0, line->value, line->slope};
    return CORRIE_OK;
}
