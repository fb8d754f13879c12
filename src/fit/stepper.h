/* Finds damped steps, and chooses the linear solver that does so. */
#ifndef CORRIE_FIT_STEPPER_H
#define CORRIE_FIT_STEPPER_H

#include "corrie/fit.h"
#include "fit/explicit.h"
#include "fit/forecast.h"
#include "fit/implicit.h"

/* What is worth keeping between fits stays with the problem; its parts are made when first needed. */
typedef struct corrie_stepper {
    corrie_arena arena;
    bool eliminate;
    corrie_schur *schur;
    corrie_forecast forecast;
    corrie_implicit *implicit;
    corrie_pairs pairs;
    corrie_explicit *dense, *sparse;
    int32_t *failed_column;

    /* Of the present fit. None of it depends on earlier ones. */
    corrie_linear_solver solver;
    const char *reason;
    bool may_switch;
    int64_t max_linear_iterations;
    double last_pcg_seconds, pcg_excess_seconds; /* both forecast from iteration counts */
    double setup_seconds;                        /* spent on changing solver */
} corrie_stepper;

typedef struct corrie_step_request {
    double damping, scale_memory; /* see corrie_schur_reduce() */
    bool accurate;                /* an iterative solver should go well past its usual rough answer */
} corrie_step_request;

typedef struct corrie_step_outcome {
    int64_t linear_iterations;
    bool is_rough; /* it may fall well short of the linear system's solution */
} corrie_step_outcome;

/* Gives the problem's stepper, ready for a new fit. The problem must have an evaluator. */
corrie_status corrie_stepper_begin(corrie_problem *problem, const corrie_fit_options *options,
                                   corrie_stepper **stepper);

/* Queues a step from the evaluator's Jacobian, as far as corrie_schur_finish_step(). */
corrie_status corrie_stepper_step(corrie_stepper *stepper, const corrie_step_request *request,
                                  corrie_step_outcome *outcome);

#endif
