/* Conjugate gradients (Hestenes and Stiefel, 1952); cg_steps.h has the recurrence. Fitting makes many short solves, so
 * one starts without a wait. */
#include "krylov/cg.h"

#include "krylov/cg_steps.h"
#include "krylov/driver.h"

typedef struct cg_state {
    corrie_krylov base;
    const corrie_cg_steps *steps;
    corrie_cg_extras extras;
    corrie_cg_work work;
} cg_state;

static corrie_status apply_and_dot(const cg_state *cg, const corrie_operator *op, const void *x, void *y, double *dot,
                                   const int32_t *stop) {
    if (op->apply_dot)
        return op->apply_dot(op->state, x, y, dot, stop);
    CORRIE_TRY(op->apply(op->state, x, y, stop));
    corrie_vector_dot(&cg->work.vectors, x, y, dot, stop);
    return CORRIE_OK;
}

/* Completes the sums over a new residual. */
static corrie_status precondition(const cg_state *cg, const int32_t *stop) {
    const corrie_cg_work *work = &cg->work;
    if (cg->base.companion.apply)
        CORRIE_TRY(apply_and_dot(cg, &cg->base.companion, work->r, work->z, &work->scalars->sums[CORRIE_CG_RZ], stop));
    return corrie_reduce(&cg->base.reduction, work->scalars->sums, CORRIE_MOST_SUMS);
}

static corrie_status queue_iteration(corrie_krylov *base) {
    const cg_state *cg = (cg_state *)base;
    const corrie_cg_work *work = &cg->work;
    corrie_cg_scalars *scalars = work->scalars;
    CORRIE_TRY(apply_and_dot(cg, &base->matrix, work->p, work->q, &scalars->curvature, &scalars->stop));
    CORRIE_TRY(corrie_reduce(&base->reduction, &scalars->curvature, 1));
    cg->steps->advance(work);
    CORRIE_TRY(precondition(cg, &scalars->stop));
    cg->steps->turn(work);
    return CORRIE_OK;
}

static void queue_fused(corrie_krylov *base, int64_t count) {
    const cg_state *cg = (cg_state *)base;
    cg->extras.iterate(cg->extras.iterate_state, &cg->work, count);
}

static corrie_status look(corrie_krylov *base) {
    corrie_cg_scalars seen;
    CORRIE_TRY(corrie_download(base->context, &seen, ((cg_state *)base)->work.scalars, sizeof seen));
    base->error = seen.scale == 0 ? 0 : sqrt(seen.sums[CORRIE_CG_RR]) / seen.scaled_rhs_norm;
    base->seen = (corrie_krylov_record){seen.iterations, base->error, seen.stop};
    base->result.rhs_norm = corrie_norm_of(seen.rhs_squares);
    return CORRIE_OK;
}

static corrie_status queue_residual(const cg_state *cg, bool from_x) {
    const corrie_krylov *base = &cg->base;
    if (from_x)
        CORRIE_TRY(base->matrix.apply(base->matrix.state, base->goal.x, cg->work.q, NULL));
    cg->steps->residual(&cg->work, &(corrie_cg_start){.b = base->b, .x = base->goal.x, .from_x = from_x});
    return CORRIE_OK;
}

static corrie_status start(const cg_state *cg, bool from_x) {
    CORRIE_TRY(queue_residual(cg, from_x));
    CORRIE_TRY(precondition(cg, NULL));
    cg->steps->aim(&cg->work, &cg->base.goal, cg->base.seen.iterations);
    return CORRIE_OK;
}

static corrie_status begin(corrie_krylov *base) {
    const cg_state *cg = (cg_state *)base;
    corrie_vector_squares(&base->rows, base->b, cg->work.scalars->rhs_squares);
    CORRIE_TRY(corrie_reduce(&base->reduction, cg->work.scalars->rhs_squares, CORRIE_SQUARE_SUMS));
    return start(cg, base->settings->use_guess);
}

static corrie_status measure(corrie_krylov *base, bool from_x) {
    const cg_state *cg = (cg_state *)base;
    CORRIE_TRY(queue_residual(cg, from_x));
    CORRIE_TRY(corrie_reduce(&base->reduction, cg->work.scalars->sums, 1));
    return look(base);
}

static corrie_status restart(corrie_krylov *base) {
    return start((cg_state *)base, true);
}

static const corrie_krylov_method method = {.size = sizeof(cg_state),
                                            .begin = begin,
                                            .queue_iteration = queue_iteration,
                                            .queue_fused = queue_fused,
                                            .look = look,
                                            .measure = measure,
                                            .restart = restart};

static void allocate_work(cg_state *cg) {
    corrie_krylov *base = &cg->base;
    corrie_cg_work *work = &cg->work;
    cg->steps = CORRIE_STEPS(base->context, corrie_cg);
    work->vectors = base->rows;
    work->scalars = corrie_backend_zeros(&base->arena, 1, sizeof *work->scalars);
    work->r = corrie_krylov_vector(base, &base->rows);
    work->p = corrie_krylov_vector(base, &base->rows);
    work->q = corrie_krylov_vector(base, &base->rows);
    work->z = base->companion.apply ? work->q : work->r; /* q is spent by the time that z is made */
}

corrie_status corrie_cg_create(corrie_context *context, const corrie_operator *matrix,
                               const corrie_operator *preconditioner, corrie_krylov **krylov) {
    const corrie_status status = corrie_krylov_create(context, &method, matrix, preconditioner, krylov);
    if (status == CORRIE_OK)
        allocate_work((cg_state *)*krylov);
    return corrie_krylov_finish(status, krylov);
}

void corrie_cg_extend(corrie_krylov *krylov, const corrie_cg_extras *extras) {
    cg_state *cg = (cg_state *)krylov;
    cg->extras = *extras;
    cg->work.inverse_diagonal = extras->inverse_diagonal;
    krylov->reduction = extras->reduction;
    krylov->fused = extras->iterate != NULL;
}
