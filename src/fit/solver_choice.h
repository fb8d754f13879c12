/* Chooses and runs the solver of the reduced system. */
#ifndef CORRIE_FIT_SOLVER_CHOICE_H
#define CORRIE_FIT_SOLVER_CHOICE_H

#include "fit/explicit.h"
#include "fit/forecast.h"
#include "fit/implicit.h"
#include "fit/system.h"

/* Start one with the first two members set. */
typedef struct corrie_solver_choice {
    corrie_schur *schur;
    int32_t *failed_column; /* in back-end memory */

    /* Made when first needed, and kept between fits. */
    corrie_implicit *implicit;
    corrie_pairs pairs;
    corrie_explicit *dense, *sparse;

    /* Of the present fit. None of it depends on earlier ones. */
    corrie_forecast forecast;
    corrie_linear_solver solver;
    const char *reason;
    bool may_switch;
    int64_t max_linear_iterations;
    double last_pcg_seconds, pcg_excess_seconds; /* both forecast from iteration counts */
    double setup_seconds;                        /* spent on changing solver */
} corrie_solver_choice;

void corrie_solver_choice_release(corrie_solver_choice *choice);

corrie_status corrie_solver_choice_begin(corrie_solver_choice *choice, const corrie_fit_options *options);

/* Sets the kept part of the step, after corrie_schur_reduce(). */
corrie_status corrie_solver_choice_solve(corrie_solver_choice *choice, bool accurate, corrie_step_outcome *outcome);

#endif
