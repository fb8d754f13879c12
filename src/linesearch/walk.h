/* What both searches share: evaluating, judging a point, and ending. */
#ifndef CORRIE_LINESEARCH_WALK_H
#define CORRIE_LINESEARCH_WALK_H

#include "linesearch/search.h"

/* `rise` is the value less that at step 0, and infinite where the function is not finite. */
typedef struct corrie_sample {
    double step, rise, slope;
} corrie_sample;

typedef struct corrie_walk {
    const corrie_line *line;
    corrie_line_result *result;
    corrie_line_point lowest;
    double retreat; /* the share of the way to go towards a point that is not finite */
} corrie_walk;

corrie_walk corrie_walk_start(const corrie_line *line, corrie_line_result *result);
corrie_status corrie_walk_to(corrie_walk *walk, double step, corrie_sample *sample);

/* The first Wolfe condition. */
static inline bool corrie_falls_enough(const corrie_line *line, const corrie_sample *sample) {
    return sample->rise <= line->decrease * sample->step * line->slope;
}

/* Whether the search ends at the sample just taken, and if so sets the outcome. `far` is the far end of the bracket. */
bool corrie_walk_arrives(corrie_walk *walk, const corrie_sample *sample, const corrie_sample *far);

/* The step to try between a finite point and one that is not. Each retreat in a row is bolder than the last. */
double corrie_walk_retreat(corrie_walk *walk, double finite_step, double other_step);

/* Whether another evaluation is allowed, and could tell anything new about the interval between two steps. */
bool corrie_walk_may_go_on(const corrie_walk *walk, double a, double b);

/* Ends a search that has not arrived, at the lowest point seen. */
corrie_status corrie_walk_settle(corrie_walk *walk);

#endif
