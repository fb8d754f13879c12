/* Line searches, on the host. Each looks along a descent direction for a step that lowers a function enough and
 * flattens its slope: the strong Wolfe conditions.
 *
 *     value(step) <= value(0) + decrease * step * slope(0)        |slope(step)| <= curvature * |slope(0)| */
#ifndef CORRIE_LINESEARCH_SEARCH_H
#define CORRIE_LINESEARCH_SEARCH_H

#include "core/base.h"

typedef struct corrie_line_point {
    double step, value, slope;
} corrie_line_point;

typedef struct corrie_line {
    /* Fills in the value and the slope at point->step. If either is not finite, the search keeps to shorter steps. Any
     * status but CORRIE_OK ends the search with that status. */
    corrie_status (*evaluate)(void *data, corrie_line_point *point);
    void *data;

    double value, slope;             /* at step 0; the slope is negative */
    double first_step, longest_step; /* both positive; the second may be INFINITY */
    double decrease, curvature;      /* 0 < decrease < curvature < 1 */

    /* Values this near to the first one may differ from it by rounding alone, and the slopes then stand in for them. It
     * may be 0. */
    double resolution;
    int max_evaluations; /* one more may be spent on returning to the best point */
} corrie_line;

typedef enum corrie_line_outcome {
    CORRIE_LINE_FOUND, /* both conditions hold, or the first holds at the longest step */
    CORRIE_LINE_FELL,  /* no such step was found, but this one lowers the value by more than the resolution */
    CORRIE_LINE_FAILED /* no step does; the point is the start */
} corrie_line_outcome;

/* Unless the search failed, its last evaluation was at `point`, so what that left behind belongs to the point. */
typedef struct corrie_line_result {
    corrie_line_outcome outcome;
    corrie_line_point point;
    int evaluations;
} corrie_line_result;

/* More and Thuente's search. With a curvature of 0.9 it most often takes the first step. */
corrie_status corrie_search_wolfe(const corrie_line *line, corrie_line_result *result);

/* Brackets a minimum and closes in on it by Brent's method with derivatives. It suits a small curvature, such as 0.01.
 */
corrie_status corrie_search_brent(const corrie_line *line, corrie_line_result *result);

#endif
