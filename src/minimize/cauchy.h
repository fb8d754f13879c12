/* The Cauchy point of L-BFGS-B: a minimum of the quadratic model along the projected path x(t) = P(x - t g).
 *
 * The path bends wherever an unknown meets its bound, and the usual search sorts those breakpoints and visits each in
 * turn. This one guesses t instead. One pass then splits the unknowns into the free and the held, and sums the rows of
 * the history for the few that have changed sides, which gives the model exactly on the piece of the path about t. If
 * that piece's parabola has its minimum near t, the search is over; if not, that minimum is the next guess. Only the
 * split matters to the step, and a sufficient fall is all that convergence needs (Lin and More, SIAM J. Optim. 9,
 * 1999).
 */
#ifndef CORRIE_MINIMIZE_CAUCHY_H
#define CORRIE_MINIMIZE_CAUCHY_H

#include "minimize/compact.h"
#include "minimize/descent.h"

/* Sets the space's states and brings `compact` up to date with them. `changes` is room on the host for the history's
 * `regroup`. *step is t, or NaN if rounding has spoilt the model. Waits. */
corrie_status corrie_find_cauchy_point(corrie_descent *descent, const corrie_history *history, corrie_compact *compact,
                                       double *changes, double *step);

#endif
