/* How many iterations PCG will need cannot be told from a problem's structure. So unless a factorisation is plainly
 * cheap, PCG starts, and each stage on the way to one (listing pairs, ordering, taking memory) is paid for once PCG has
 * lost that much time to it. No problem then takes much longer than with the better of the two. */
#include "fit/stepper.h"

#include <math.h>

static const double CHEAP_ITERATIONS = 8;
static const double ROUGH_MODEL_TOLERANCE = 0.1;
static const double ACCURATE_MODEL_TOLERANCE = 1e-4;

enum {
    DEFAULT_LINEAR_ITERATIONS = 500,
    LEAST_TRIAL_ITERATIONS = 20
};

static void destroy(void *state) {
    corrie_stepper *stepper = state;
    corrie_explicit_destroy(stepper->dense);
    corrie_explicit_destroy(stepper->sparse);
    corrie_arena_release(&stepper->pairs.arena);
    corrie_implicit_destroy(stepper->implicit);
    corrie_schur_destroy(stepper->schur);
    corrie_arena_release(&stepper->arena);
}

static corrie_status attach(corrie_problem *problem, bool eliminate) {
    corrie_stepper *stepper = problem->solver_state;
    if (stepper && stepper->eliminate == eliminate)
        return CORRIE_OK;
    if (stepper)
        destroy(stepper);
    problem->solver_state = NULL;

    corrie_arena arena = {.context = problem->context};
    stepper = corrie_host_alloc(&arena, 1, sizeof *stepper);
    CORRIE_TRY(arena.status);
    *stepper = (corrie_stepper){.arena = arena, .eliminate = eliminate};
    stepper->failed_column = corrie_backend_alloc(&stepper->arena, 1, sizeof(int32_t));
    corrie_status status = stepper->arena.status;
    if (status == CORRIE_OK)
        status = corrie_schur_create(problem->evaluator, eliminate, &stepper->schur);
    if (status != CORRIE_OK) {
        destroy(stepper);
        return status;
    }
    stepper->forecast = corrie_forecast_solvers(stepper->schur);
    problem->solver_state = stepper;
    problem->destroy_solver_state = destroy;
    return CORRIE_OK;
}

static corrie_status list_pairs(corrie_stepper *stepper) {
    return stepper->pairs.lists ? CORRIE_OK : corrie_pairs_list(stepper->schur, &stepper->pairs);
}

static corrie_status analyse(corrie_stepper *stepper, bool sparse) {
    corrie_explicit **system = sparse ? &stepper->sparse : &stepper->dense;
    CORRIE_TRY(list_pairs(stepper));
    return *system ? CORRIE_OK : corrie_explicit_create(stepper->schur, &stepper->pairs, sparse, system);
}

static corrie_status prepare_factorisation(corrie_stepper *stepper, bool sparse) {
    corrie_explicit **system = sparse ? &stepper->sparse : &stepper->dense;
    CORRIE_TRY(analyse(stepper, sparse));
    const corrie_status status = corrie_explicit_prepare(*system);
    if (status != CORRIE_OK) {
        corrie_explicit_destroy(*system);
        *system = NULL;
    }
    return status;
}

static corrie_status use(corrie_stepper *stepper, corrie_linear_solver solver, const char *reason) {
    if (stepper->schur->size > 0 && solver != CORRIE_LINEAR_PCG)
        CORRIE_TRY(prepare_factorisation(stepper, solver == CORRIE_LINEAR_SPARSE_CHOLESKY));
    else if (stepper->schur->size > 0 && !stepper->implicit)
        CORRIE_TRY(corrie_implicit_create(stepper->schur, &stepper->implicit));
    stepper->solver = solver;
    stepper->reason = reason;
    stepper->may_switch = false;
    return CORRIE_OK;
}

/* A factorisation that the user did not ask for must not fail the fit for its size. */
static corrie_status or_pcg(corrie_stepper *stepper, corrie_status status) {
    if (status != CORRIE_OUT_OF_MEMORY && status != CORRIE_TOO_LARGE)
        return status;
    corrie_explicit_destroy(stepper->dense);
    corrie_explicit_destroy(stepper->sparse);
    corrie_arena_release(&stepper->pairs.arena);
    stepper->dense = stepper->sparse = NULL;
    stepper->pairs = (corrie_pairs){0};
    return use(stepper, CORRIE_LINEAR_PCG, "a factorisation does not fit in memory");
}

static corrie_status choose_first(corrie_stepper *stepper) {
    const corrie_forecast *time = &stepper->forecast;
    if (stepper->schur->size == 0)
        return use(stepper, CORRIE_LINEAR_DENSE_CHOLESKY, "no unknowns are left after elimination");
    if (time->listing / 4 + time->forming + time->dense <= CHEAP_ITERATIONS * time->iteration)
        return or_pcg(stepper, use(stepper, CORRIE_LINEAR_DENSE_CHOLESKY, "the reduced system is small"));
    CORRIE_TRY(use(stepper, CORRIE_LINEAR_PCG, "it needs too few iterations for a factorisation to pay"));
    stepper->may_switch = isfinite(time->listing);
    if (!stepper->may_switch)
        stepper->reason = "the reduced system has too many terms to be formed";
    return CORRIE_OK;
}

corrie_status corrie_stepper_begin(corrie_problem *problem, const corrie_fit_options *options,
                                   corrie_stepper **stepper) {
    CORRIE_TRY(attach(problem, options->eliminate));
    corrie_stepper *ready = *stepper = problem->solver_state;
    ready->max_linear_iterations =
        options->max_linear_iterations == CORRIE_AUTO ? DEFAULT_LINEAR_ITERATIONS : options->max_linear_iterations;
    ready->last_pcg_seconds = ready->pcg_excess_seconds = ready->setup_seconds = 0;
    corrie_fill_bytes(problem->context, ready->schur->scale, 0,
                      (size_t)ready->schur->unknown_count * corrie_real_size(problem->precision));
    return options->linear_solver == CORRIE_LINEAR_AUTO ? choose_first(ready)
                                                        : use(ready, options->linear_solver, "asked for");
}

/* Takes as many stages towards a factorisation as PCG's losses have paid for. */
static corrie_status consider_switching(corrie_stepper *stepper) {
    static const char reason[] = "conjugate gradients came to need more time than a factorisation";
    const corrie_forecast *time = &stepper->forecast;
    const double affordable = stepper->last_pcg_seconds - time->forming, lost = stepper->pcg_excess_seconds;
    if (affordable <= 0 || lost < time->listing)
        return CORRIE_OK;
    CORRIE_TRY(list_pairs(stepper));

    const double analysis = corrie_forecast_analysis(&stepper->pairs);
    double sparse = INFINITY;
    if (lost >= time->listing + analysis && time->dense > analysis / 8) {
        CORRIE_TRY(analyse(stepper, true));
        const corrie_cholesky_cost cost = corrie_explicit_predict(stepper->sparse);
        sparse = lost >= cost.prepare_seconds ? cost.factor_seconds + cost.solve_seconds : INFINITY;
    }
    if (sparse < fmin(affordable, time->dense))
        return use(stepper, CORRIE_LINEAR_SPARSE_CHOLESKY, reason);
    return time->dense < affordable ? use(stepper, CORRIE_LINEAR_DENSE_CHOLESKY, reason) : CORRIE_OK;
}

/* While a factorisation may still take over, no one solve runs much past the point of paying for it. */
static int64_t iteration_limit(const corrie_stepper *stepper, bool accurate) {
    const corrie_forecast *time = &stepper->forecast;
    const double enough = 2 * (time->listing + time->forming) + stepper->pcg_excess_seconds;
    if (!stepper->may_switch || accurate)
        return stepper->max_linear_iterations;
    return (int64_t)fmin((double)stepper->max_linear_iterations,
                         fmax(LEAST_TRIAL_ITERATIONS, enough / time->iteration));
}

static corrie_status solve_iteratively(corrie_stepper *stepper, bool accurate, corrie_step_outcome *outcome) {
    const corrie_cg_settings settings = {
        .tolerance = stepper->schur->precision == CORRIE_DOUBLE ? 1e-14 : 1e-7,
        .max_iterations = iteration_limit(stepper, accurate),
        .model_tolerance = accurate ? ACCURATE_MODEL_TOLERANCE : ROUGH_MODEL_TOLERANCE,
    };
    corrie_cg_result result = {0};
    const corrie_status status = corrie_implicit_solve(stepper->implicit, &settings, &result);
    *outcome = (corrie_step_outcome){result.iterations, .is_rough = !accurate};
    stepper->last_pcg_seconds = (double)result.iterations * stepper->forecast.iteration;
    stepper->pcg_excess_seconds += fmax(0, stepper->last_pcg_seconds - stepper->forecast.forming);

    /* Every iterate lowers the model, so one cut short is still a step. A breakdown counts as a failed pivot. */
    const bool is_step = status == CORRIE_OK || status == CORRIE_ITERATION_LIMIT || status == CORRIE_STALLED;
    if (!is_step && status != CORRIE_NOT_POSITIVE_DEFINITE && status != CORRIE_INVALID_DATA)
        return status;
    if (!is_step)
        corrie_fill_bytes(stepper->schur->context, stepper->failed_column, 0, sizeof(int32_t));
    corrie_schur_finish_step(stepper->schur, is_step ? NULL : stepper->failed_column);
    return CORRIE_OK;
}

corrie_status corrie_stepper_step(corrie_stepper *stepper, const corrie_step_request *request,
                                  corrie_step_outcome *outcome) {
    corrie_schur *schur = stepper->schur;
    corrie_schur_reduce(schur, request->damping, request->scale_memory);
    if (stepper->may_switch) {
        const double start = corrie_seconds() - schur->context->compile_seconds;
        CORRIE_TRY(or_pcg(stepper, consider_switching(stepper)));
        stepper->setup_seconds += corrie_seconds() - schur->context->compile_seconds - start;
    }
    *outcome = (corrie_step_outcome){0};
    if (schur->size == 0) {
        corrie_schur_finish_step(schur, NULL);
        return CORRIE_OK;
    }
    if (stepper->solver == CORRIE_LINEAR_PCG)
        return solve_iteratively(stepper, request->accurate, outcome);
    corrie_explicit *system = stepper->solver == CORRIE_LINEAR_DENSE_CHOLESKY ? stepper->dense : stepper->sparse;
    CORRIE_TRY(corrie_explicit_solve(system, stepper->failed_column));
    corrie_schur_finish_step(schur, stepper->failed_column);
    return CORRIE_OK;
}
