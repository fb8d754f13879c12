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

/* A step is lost if it moved variables and changed no residual by more than its rounding. *is_lost gets a host flag for
 * each colour whose usual step was lost in the last differences, or stays NULL if there is none. */
corrie_status corrie_find_lost_steps(corrie_problem *problem, corrie_arena *scratch, bool **is_lost,
                                     bool *are_all_lost);

/* Marks as widened those of these colours for which a longer step is not lost. */
corrie_status corrie_widen_lost_steps(corrie_problem *problem, corrie_arena *scratch, const bool *is_lost,
                                      bool *has_widened);

#endif
