/* Ending a fit, and the doubts that make it go on instead. A fit has converged once its stop reason is set. */
#ifndef CORRIE_FIT_ENDING_H
#define CORRIE_FIT_ENDING_H

#include "fit/run.h"

/* The stop reason if the cost alone gives one, or else NULL. */
const char *corrie_solved_outright(const corrie_fit_run *run);

/* Ends the fit at a minimum. `rounding` is the length by which rounding the variables moves the residuals. */
corrie_status corrie_stop_at_minimum(corrie_fit_run *run, const char *reason, double rounding);

/* Ends a fit whose trial showed convergence, unless that proves to be false. */
corrie_status corrie_finish(corrie_fit_run *run, corrie_convergence convergence, corrie_trial trial);

/* Whether the fit has converged but for its fine unknowns, and is settling those. */
static inline bool corrie_is_holding(const corrie_fit_run *run) {
    return !isnan(run->holding_cost);
}

corrie_status corrie_stop_holding(corrie_fit_run *run);

#endif
