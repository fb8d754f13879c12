/* The steps of conjugate gradients, and the arithmetic that both back ends share. An iteration is
 *
 *     product   q = A p,  curvature = p'q
 *     advance   alpha = r'z / curvature,  r -= alpha q,  new r'r and r'z      reads r, q, d; writes r
 *     turn      x += alpha p,  p = z + (new r'z / r'z) p,  the stopping tests  reads x, p, r, d; writes x, p
 *
 * with z = inverse(M) r; a diagonal M is applied on the fly, as z = d r. All but x are held multiplied by a power of
 * two near 1 / |b|, so that no sum overflows. No step writes a scalar on which its own loop depends, so one thread can
 * keep the scalars while the others work. */
#ifndef CORRIE_KRYLOV_CG_STEPS_H
#define CORRIE_KRYLOV_CG_STEPS_H

#include "krylov/record.h"

CORRIE_BEGIN_C

/* The places of the sums over a new residual. */
enum {
    CORRIE_CG_RR,
    CORRIE_CG_RZ,
    CORRIE_CG_MODEL,                   /* at a start */
    CORRIE_CG_CHANGE = CORRIE_CG_MODEL /* in an iteration: the square of |alpha q| */
};

/* In back-end memory. */
typedef struct corrie_cg_scalars {
    corrie_krylov_goal goal;
    double rhs_squares[CORRIE_SQUARE_SUMS];
    double scale, scaled_rhs_norm;
    double curvature, sums[CORRIE_MOST_SUMS];
    double alpha, old_rr, old_rz; /* kept by `advance` */
    double rr, rz, model;         /* kept by `turn`, as are the next two */
    int64_t iterations;
    int32_t stop;
    int32_t advanced; /* whether this iteration's `advance` ran */
} corrie_cg_scalars;

typedef struct corrie_cg_work {
    corrie_vectors vectors;
    corrie_cg_scalars *scalars;
    void *r, *p, *q;
    void *z;                      /* r, unless the preconditioner is an operator */
    const void *inverse_diagonal; /* or NULL */
} corrie_cg_work;

/* A residual to be taken. With `from_x`, q holds A x; without, x is set to 0. */
typedef struct corrie_cg_start {
    const void *b;
    void *x;
    bool from_x;
} corrie_cg_start;

typedef struct corrie_cg_steps {
    void (*residual)(const corrie_cg_work *work, const corrie_cg_start *start);

    /* After a new residual: sets p = z and the goal, and tests it. */
    void (*aim)(const corrie_cg_work *work, const corrie_krylov_goal *goal, int64_t iterations);
    void (*advance)(const corrie_cg_work *work);
    void (*turn)(const corrie_cg_work *work);
} corrie_cg_steps;

extern const corrie_cg_steps corrie_cg_cpu, corrie_cg_cuda;

CORRIE_SHARED double corrie_cg_scale(const corrie_cg_scalars *scalars) {
    return corrie_krylov_scale(corrie_norm_of(scalars->rhs_squares));
}

CORRIE_SHARED void corrie_cg_residual_item(const corrie_cg_work *work, const corrie_cg_start *start, double scale,
                                           int64_t i, bool single, double *sums) {
    const bool from_x = start->from_x && scale != 0;
    const double b = corrie_real_at(start->b, i, single);
    const double r = scale * (from_x ? b - corrie_real_at(work->q, i, single) : b);
    if (from_x)
        sums[CORRIE_CG_MODEL] -= 0.5 * scale * corrie_real_at(start->x, i, single) * (scale * b + r);
    else
        corrie_set_real(start->x, i, 0, single);
    corrie_set_real(work->r, i, r, single);
    sums[CORRIE_CG_RR] += r * r;
    sums[CORRIE_CG_RZ] += r * (r * corrie_diagonal_at(work->inverse_diagonal, i, single));
}

CORRIE_SHARED double corrie_cg_z_at(const corrie_cg_work *work, int64_t i, bool single) {
    return corrie_real_at(work->z, i, single) * corrie_diagonal_at(work->inverse_diagonal, i, single);
}

CORRIE_SHARED void corrie_cg_advance_item(const corrie_cg_work *work, double alpha, int64_t i, bool single,
                                          double *sums) {
    const double d = corrie_diagonal_at(work->inverse_diagonal, i, single);
    const double change = alpha * corrie_real_at(work->q, i, single), r = corrie_real_at(work->r, i, single) - change;
    corrie_set_real(work->r, i, r, single);
    sums[CORRIE_CG_CHANGE] += change * change;
    sums[CORRIE_CG_RR] += r * r;
    sums[CORRIE_CG_RZ] += r * (r * d);
}

/* |r| rises and falls from step to step, and is often least part of the way along one. If the last step misses the
 * tolerance but a point on its line meets it, this is the share of the step to take back, and the iteration ends there.
 * Otherwise it is 0. With c = alpha q, |r + t c| is least at t = -r'c / c'c, and r'c follows from the three norms. */
CORRIE_SHARED double corrie_cg_retreat(const corrie_cg_scalars *scalars) {
    const double rr = scalars->sums[CORRIE_CG_RR], cc = scalars->sums[CORRIE_CG_CHANGE];
    const double rc = 0.5 * (scalars->old_rr - rr - cc), wanted = scalars->goal.tolerance * scalars->scaled_rhs_norm;
    const double excess = rr - wanted * wanted;
    const bool reaches = excess > 0 && excess * cc < rc * rc && rc * rc <= rr * cc;
    return reaches && !(scalars->goal.model_tolerance > 0) ? -rc / cc : 0;
}

/* The coefficients of `turn`. */
typedef struct corrie_cg_turning {
    void *x;
    double step, beta;
} corrie_cg_turning;

CORRIE_SHARED corrie_cg_turning corrie_cg_turning_of(const corrie_cg_scalars *scalars) {
    const corrie_cg_turning turning = {scalars->goal.x,
                                       (1 - corrie_cg_retreat(scalars)) * scalars->alpha / scalars->scale,
                                       scalars->sums[CORRIE_CG_RZ] / scalars->old_rz};
    return turning;
}

CORRIE_SHARED void corrie_cg_turn_item(const corrie_cg_work *work, const corrie_cg_turning *turning, int64_t i,
                                       bool single) {
    const double p = corrie_real_at(work->p, i, single), z = corrie_cg_z_at(work, i, single);
    corrie_set_real(turning->x, i, corrie_real_at(turning->x, i, single) + turning->step * p, single);
    corrie_set_real(work->p, i, z + turning->beta * p, single);
}

CORRIE_SHARED corrie_krylov_stop corrie_cg_test(const corrie_cg_scalars *scalars) {
    const double wanted = scalars->goal.tolerance * scalars->scaled_rhs_norm;
    if (scalars->rr <= wanted * wanted)
        return CORRIE_KRYLOV_SMALL_RESIDUAL;
    if (!isfinite(scalars->rr) || !isfinite(scalars->rz))
        return CORRIE_KRYLOV_NOT_FINITE;
    if (scalars->rz <= 0)
        return CORRIE_KRYLOV_INDEFINITE_PRECONDITIONER;
    return scalars->iterations >= scalars->goal.max_iterations ? CORRIE_KRYLOV_LIMIT : CORRIE_KRYLOV_RUNNING;
}

CORRIE_SHARED void corrie_cg_note_aim(corrie_cg_scalars *scalars, const corrie_krylov_goal *goal, int64_t iterations) {
    scalars->goal = *goal;
    scalars->iterations = iterations;
    scalars->scale = corrie_cg_scale(scalars);
    scalars->scaled_rhs_norm = scalars->scale * corrie_norm_of(scalars->rhs_squares);
    scalars->rr = scalars->sums[CORRIE_CG_RR];
    scalars->rz = scalars->sums[CORRIE_CG_RZ];
    scalars->model = scalars->sums[CORRIE_CG_MODEL];
    scalars->stop = (int32_t)corrie_cg_test(scalars);
}

CORRIE_SHARED bool corrie_cg_may_advance(const corrie_cg_scalars *scalars) {
    return !scalars->stop && scalars->curvature > 0 && isfinite(scalars->curvature);
}

CORRIE_SHARED void corrie_cg_note_advance(corrie_cg_scalars *scalars) {
    scalars->advanced = corrie_cg_may_advance(scalars);
    if (scalars->advanced) {
        scalars->alpha = scalars->rz / scalars->curvature;
        scalars->old_rr = scalars->rr;
        scalars->old_rz = scalars->rz;
    } else if (!scalars->stop) {
        scalars->stop = isfinite(scalars->curvature) ? CORRIE_KRYLOV_INDEFINITE_MATRIX : CORRIE_KRYLOV_NOT_FINITE;
    }
}

CORRIE_SHARED void corrie_cg_note_turn(corrie_cg_scalars *scalars) {
    const double fall = 0.5 * scalars->alpha * scalars->old_rz;
    scalars->model -= fall;
    scalars->rr = scalars->sums[CORRIE_CG_RR];
    scalars->rz = scalars->sums[CORRIE_CG_RZ];
    scalars->iterations++;
    corrie_krylov_stop stop = corrie_cg_retreat(scalars) != 0 ? CORRIE_KRYLOV_SMALL_RESIDUAL : corrie_cg_test(scalars);
    if ((stop == CORRIE_KRYLOV_RUNNING || stop == CORRIE_KRYLOV_LIMIT) &&
        corrie_krylov_is_flat(&scalars->goal, scalars->iterations, fall, scalars->model))
        stop = CORRIE_KRYLOV_FLAT_MODEL;
    scalars->stop = (int32_t)stop;
}

CORRIE_END_C

#endif
