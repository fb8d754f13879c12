/* Mending the scales D, where what they remember of the Jacobian is too large or too small. These wait, and
 * spoil the step. */
#ifndef CORRIE_FIT_SCALES_H
#define CORRIE_FIT_SCALES_H

#include "fit/run.h"

/* Sets them from the Jacobian at the values alone, and gives x'D x. Older ones may overstate the rounding errors by any
 * factor. */
corrie_status corrie_measure_afresh(corrie_fit_run *run, double *magnitude);

typedef enum corrie_exploration {
    CORRIE_FOUND_NOTHING,
    CORRIE_FOUND_SCALES, /* some have grown much */
    CORRIE_FOUND_DIP     /* the values have moved to a lower cost, which counts as a step */
} corrie_exploration;

/* Raises the scales to those of Jacobians nearby, unless they would hide a fall that it sees on the way. */
corrie_status corrie_explore_scales(corrie_fit_run *run, corrie_exploration *found);

#endif
