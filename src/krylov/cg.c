/* Conjugate gradients (Hestenes and Stiefel, 1952); cg_steps.h has the recurrence. The steps test for the end
 * themselves and do nothing after it, so the host queues a batch of iterations and then reads one record. */
#include "krylov/cg.h"

#include <float.h>

#include "core/replay.h"
#include "krylov/cg_steps.h"

enum {
    RECORDED_ITERATIONS = 4,
    RECORD_AFTER = 48, /* iterations of all solves together: recording costs as much as it saves on that many */
    LONGEST_BATCH = 128,
    LONGEST_UNSKIPPED_BATCH = 8, /* for operators that may go on working after the end */
    LONGEST_FUSED_BATCH = 1024,
    MOST_SETBACKS = 3
};

/* The recurrence aims at this share of the tolerance, to leave room for its drift from b - Ax. */
static const double AIM = 0.999;

struct corrie_cg {
    corrie_arena arena;
    corrie_context *context;
    const corrie_cg_steps *steps;
    corrie_operator matrix, preconditioner;
    corrie_cg_extras extras;
    corrie_cg_work work;
    corrie_replay replay;
    int64_t iterations_queued;
};

/* One solve. */
typedef struct cg_run {
    corrie_cg *cg;
    const corrie_cg_settings *settings;
    const void *b;
    corrie_cg_goal goal;
    corrie_cg_scalars seen;
} cg_run;

static corrie_status allocate_work(corrie_cg *cg) {
    corrie_cg_work *work = &cg->work;
    const int64_t count = cg->matrix.rows;
    const size_t size = corrie_real_size(cg->matrix.precision);
    CORRIE_TRY(corrie_vectors_init(cg->context, count, cg->matrix.precision, &work->vectors));
    work->scalars = corrie_backend_zeros(&cg->arena, 1, sizeof *work->scalars);
    work->r = corrie_backend_alloc(&cg->arena, count, size);
    work->p = corrie_backend_alloc(&cg->arena, count, size);
    work->q = corrie_backend_alloc(&cg->arena, count, size);
    work->z = cg->preconditioner.apply ? work->q : work->r; /* q is spent by the time that z is made */
    return cg->arena.status;
}

corrie_status corrie_cg_create(corrie_context *context, const corrie_operator *matrix,
                               const corrie_operator *preconditioner, corrie_cg **cg) {
    corrie_arena arena = {.context = context};
    corrie_cg *made = corrie_host_alloc(&arena, 1, sizeof *made);
    *cg = NULL;
    if (!made)
        return arena.status;
    *made = (corrie_cg){.arena = arena,
                        .context = context,
                        .steps = CORRIE_STEPS(context, corrie_cg),
                        .matrix = *matrix,
                        .preconditioner = preconditioner ? *preconditioner : (corrie_operator){.capturable = true}};
    const corrie_status status = allocate_work(made);
    if (status == CORRIE_OK)
        *cg = made;
    else
        corrie_cg_destroy(made);
    return status;
}

void corrie_cg_destroy(corrie_cg *cg) {
    if (!cg)
        return;
    corrie_replay_release(cg->context, &cg->replay);
    corrie_arena_release(&cg->arena);
}

void corrie_cg_extend(corrie_cg *cg, const corrie_cg_extras *extras) {
    cg->extras = *extras;
    cg->work.inverse_diagonal = extras->inverse_diagonal;
}

static corrie_status apply_and_dot(const corrie_cg *cg, const corrie_operator *op, const void *x, void *y, double *dot,
                                   const int32_t *stop) {
    if (op->apply_dot)
        return op->apply_dot(op->state, x, y, dot, stop);
    CORRIE_TRY(op->apply(op->state, x, y, stop));
    corrie_vector_dot(&cg->work.vectors, x, y, dot, stop);
    return CORRIE_OK;
}

/* Completes the sums over a new residual. */
static corrie_status precondition(const corrie_cg *cg, const int32_t *stop) {
    const corrie_cg_work *work = &cg->work;
    if (cg->preconditioner.apply)
        CORRIE_TRY(apply_and_dot(cg, &cg->preconditioner, work->r, work->z, &work->scalars->sums[CORRIE_CG_RZ], stop));
    return corrie_reduce(&cg->extras.reduction, work->scalars->sums, CORRIE_MOST_SUMS);
}

static corrie_status queue_iteration(const corrie_cg *cg) {
    const corrie_cg_work *work = &cg->work;
    corrie_cg_scalars *scalars = work->scalars;
    CORRIE_TRY(apply_and_dot(cg, &cg->matrix, work->p, work->q, &scalars->curvature, &scalars->stop));
    CORRIE_TRY(corrie_reduce(&cg->extras.reduction, &scalars->curvature, 1));
    cg->steps->advance(work);
    CORRIE_TRY(precondition(cg, &scalars->stop));
    cg->steps->turn(work);
    return CORRIE_OK;
}

static corrie_status queue_recorded_iterations(void *cg) {
    for (int k = 0; k < RECORDED_ITERATIONS; k++)
        CORRIE_TRY(queue_iteration(cg));
    return CORRIE_OK;
}

static bool is_capturable(const corrie_cg *cg) {
    return cg->matrix.capturable && cg->preconditioner.capturable && !cg->extras.reduction.combine;
}

static corrie_status queue_batch(corrie_cg *cg, int64_t count) {
    if (cg->extras.iterate) {
        cg->extras.iterate(cg->extras.iterate_state, &cg->work, count);
        return CORRIE_OK;
    }
    if (is_capturable(cg) && cg->iterations_queued >= RECORD_AFTER)
        for (; count >= RECORDED_ITERATIONS; count -= RECORDED_ITERATIONS)
            CORRIE_TRY(corrie_replay_run(cg->context, &cg->replay, queue_recorded_iterations, cg));
    cg->iterations_queued += count;
    for (; count > 0; count--)
        CORRIE_TRY(queue_iteration(cg));
    return CORRIE_OK;
}

/* A look at the scalars costs about as much as one idle iteration, so batches grow with the iterations done. */
static int64_t batch_length(const corrie_cg *cg, int64_t done, int64_t limit) {
    if (!corrie_on_gpu(cg->context))
        return 1;
    int64_t length = LONGEST_FUSED_BATCH;
    if (!cg->extras.iterate)
        length = is_capturable(cg) ? corrie_min(corrie_round_up(1 + done / 2, RECORDED_ITERATIONS), LONGEST_BATCH)
                                   : corrie_min(2 + done / 16, LONGEST_UNSKIPPED_BATCH);
    return corrie_min(length, limit - done);
}

static double relative_residual(const cg_run *run) {
    return run->seen.scale == 0 ? 0 : sqrt(run->seen.sums[CORRIE_CG_RR]) / run->seen.scaled_rhs_norm;
}

static corrie_status look(cg_run *run) {
    return corrie_download(run->cg->context, &run->seen, run->cg->work.scalars, sizeof run->seen);
}

static corrie_status iterate_until_stopped(cg_run *run) {
    const corrie_cg_settings *settings = run->settings;
    do {
        CORRIE_TRY(queue_batch(run->cg, batch_length(run->cg, run->seen.iterations, settings->max_iterations)));
        CORRIE_TRY(look(run));
        if (settings->progress &&
            settings->progress(settings->progress_data, run->seen.iterations, relative_residual(run)) &&
            !run->seen.stop)
            return CORRIE_OK;
    } while (!run->seen.stop);
    return CORRIE_OK;
}

static corrie_status queue_residual(const cg_run *run, bool from_x) {
    const corrie_cg *cg = run->cg;
    if (from_x)
        CORRIE_TRY(cg->matrix.apply(cg->matrix.state, run->goal.x, cg->work.q, NULL));
    cg->steps->residual(&cg->work, &(corrie_cg_start){.b = run->b, .x = run->goal.x, .from_x = from_x});
    return CORRIE_OK;
}

static corrie_status start(const cg_run *run, bool from_x) {
    const corrie_cg *cg = run->cg;
    CORRIE_TRY(queue_residual(run, from_x));
    CORRIE_TRY(precondition(cg, NULL));
    cg->steps->aim(&cg->work, &run->goal, run->seen.iterations);
    return CORRIE_OK;
}

/* Replaces r by b - Ax. */
static corrie_status look_at_true_residual(cg_run *run) {
    const corrie_cg *cg = run->cg;
    CORRIE_TRY(queue_residual(run, true));
    CORRIE_TRY(corrie_reduce(&cg->extras.reduction, cg->work.scalars->sums, 1));
    return look(run);
}

/* The recurrence has passed the tolerance and b - Ax has not, so the iteration starts again from x. It aims as far
 * below the tolerance as it ended above, within bounds. */
static corrie_status try_again(cg_run *run) {
    const double tolerance = run->settings->tolerance, actual = relative_residual(run);
    run->goal.tolerance = fmax(tolerance * fmax(AIM * tolerance / actual, 0.5), 1e-3 * actual);
    return start(run, true);
}

static corrie_status explain(const cg_run *run) {
    corrie_context *context = run->cg->context;
    const long long iterations = run->seen.iterations;
    switch ((corrie_cg_stop)run->seen.stop) {
    case CORRIE_CG_RUNNING:
        return CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled after %lld iterations", iterations);
    case CORRIE_CG_LIMIT:
        return CORRIE_FAIL(context, CORRIE_ITERATION_LIMIT,
                           "the limit of %lld iterations was reached at a relative residual of %.3g", iterations,
                           relative_residual(run));
    case CORRIE_CG_INDEFINITE_MATRIX:
        return CORRIE_FAIL(context, CORRIE_NOT_POSITIVE_DEFINITE,
                           "the matrix is not positive definite: iteration %lld found a direction p with p'Ap <= 0",
                           iterations + 1);
    case CORRIE_CG_INDEFINITE_PRECONDITIONER:
        return CORRIE_FAIL(context, CORRIE_NOT_POSITIVE_DEFINITE,
                           "the preconditioner is not positive definite, as iteration %lld found", iterations + 1);
    case CORRIE_CG_NOT_FINITE:
        return CORRIE_FAIL(context, CORRIE_STALLED, "iteration %lld met a number that is not finite", iterations + 1);
    default:
        return CORRIE_OK;
    }
}

static corrie_status solve_to_true_residual(cg_run *run) {
    const double tolerance = run->settings->tolerance;
    double best = INFINITY;
    for (int setbacks = 0;;) {
        CORRIE_TRY(iterate_until_stopped(run));

        CORRIE_TRY(look_at_true_residual(run));
        const double actual = relative_residual(run);
        if (actual <= tolerance)
            return CORRIE_OK;
        if (run->seen.stop != CORRIE_CG_SMALL_RESIDUAL)
            return explain(run);
        setbacks += !(actual < 0.7 * best);
        if (setbacks >= MOST_SETBACKS)
            return CORRIE_FAIL(run->cg->context, CORRIE_STALLED,
                               "rounding holds the relative residual at %.3g, above the tolerance of %.3g", actual,
                               tolerance);
        CORRIE_TRY(try_again(run));
        best = fmin(best, actual);
    }
}

static corrie_status solve(cg_run *run) {
    const corrie_cg *cg = run->cg;
    corrie_vector_squares(&cg->work.vectors, run->b, cg->work.scalars->rhs_squares);
    CORRIE_TRY(corrie_reduce(&cg->extras.reduction, cg->work.scalars->rhs_squares, CORRIE_SQUARE_SUMS));
    CORRIE_TRY(start(run, run->settings->use_guess));
    if (!(run->settings->model_tolerance > 0))
        return solve_to_true_residual(run);
    CORRIE_TRY(iterate_until_stopped(run));
    return explain(run);
}

corrie_status corrie_cg_solve(corrie_cg *cg, const corrie_cg_settings *settings, const void *b, void *x,
                              corrie_cg_result *result) {
    /* Far below rounding the recurrence means nothing, and would go on until it underflowed. */
    const double least_tolerance = 0.01 * (cg->work.vectors.single ? FLT_EPSILON : DBL_EPSILON);
    cg_run run = {.cg = cg,
                  .settings = settings,
                  .b = b,
                  .goal = {.x = x,
                           .tolerance = fmax(AIM * settings->tolerance, least_tolerance),
                           .model_tolerance = settings->model_tolerance,
                           .max_iterations = settings->max_iterations}};
    const corrie_status status = solve(&run);
    const double rhs_norm = corrie_norm_of(run.seen.rhs_squares);
    *result = (corrie_cg_result){
        .iterations = run.seen.iterations, .residual_norm = relative_residual(&run) * rhs_norm, .rhs_norm = rhs_norm};
    return status;
}
