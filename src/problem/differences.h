/* Finite differences of a problem's callback, around its known point. Columns that share no row have one colour, and
 * are found from one evaluation (Curtis, Powell and Reid, 1974). */
#ifndef CORRIE_PROBLEM_DIFFERENCES_H
#define CORRIE_PROBLEM_DIFFERENCES_H

#include "problem/callbacks.h"

/* Colours the columns if they are not yet, and makes a probe of all those of colour 0. */
corrie_status corrie_probe_start(corrie_problem *problem, corrie_arena *scratch, corrie_differences differences,
                                 corrie_probe *probe);

/* Evaluates the residuals at the probe's points. */
corrie_status corrie_probe_evaluate(corrie_problem *problem, const corrie_probe *probe);

/* Sets all entries, colour after colour. Those of fixed columns are 0. */
corrie_status corrie_probe_all(corrie_problem *problem, corrie_probe probe, const corrie_rows *rows);

/* For a fit whose gradient is 0 at the start. CORRIE_STALLED if its differences are all 0 and a slope of 1 would have
 * been lost in the residuals' rounding too. Accepts any problem. Waits. */
corrie_status corrie_check_lost_steps(corrie_problem *problem);

#endif
