/* Moving a problem's variables: along their manifolds, and within their bounds.
 *
 * Bounds are kept by projection with an active set (Bertsekas, 1982). At each new point, the unknowns that the gradient
 * presses against a bound are frozen; the step is found for the rest, and cut off at the bounds. A short enough step
 * follows the projected gradient and so lowers the cost, and the steps vanish only where the conditions of Karush, Kuhn
 * and Tucker hold. */
#ifndef CORRIE_FIT_MOTION_H
#define CORRIE_FIT_MOTION_H

#include "fit/system.h"

typedef struct corrie_mover {
    corrie_system *system;
    bool has_bounds;
    double inset; /* values keep this share of a bound's size away from it, and at least its square */
    void *work;   /* with bounds: the gradient, and later the step that was taken */
    uint8_t *frozen;
} corrie_mover;

/* Also moves free components that lie outside their bounds onto them. */
corrie_status corrie_mover_start(corrie_arena *arena, corrie_system *system, corrie_mover *mover);

/* Sets the inset, and moves the values within it. */
void corrie_mover_confine(corrie_mover *mover, double inset);

/* Call it after each evaluation of the Jacobian. `negligible` is a fall in cost that is lost in rounding. */
corrie_status corrie_mover_freeze(corrie_mover *mover, double negligible);

/* Sets the trial values to the values plus `length` times `step`. Tallies the magnitude and the step's square, which is
 * NaN if the step failed. With bounds, also tallies the slope and the curvature of what is left of it. */
corrie_status corrie_mover_try(corrie_mover *mover, const void *step, double length, const int32_t *failed_column);

void corrie_mover_accept(corrie_mover *mover);

#endif
