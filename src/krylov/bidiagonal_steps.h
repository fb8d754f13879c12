/* The steps of LSQR (Paige and Saunders, ACM TOMS 8, 1982) and LSMR (Fong and Saunders, SIAM J. Sci. Comput. 33, 2011),
 * and the arithmetic that both back ends share. With L the diagonal of the damping and C that of the column norms, they
 * bidiagonalise B = [A; L] inverse(C). An iteration is
 *
 *     product   u = A v / alpha - (alpha / beta) u,  u'u         in one pass if the operator can
 *     damp      d = L v / alpha - (alpha / beta) d,  d'd         only with damping; the new beta^2 is u'u + d'd
 *     product   t = A'u
 *     advance   v = inverse(C^2) (t + L d) / new beta - (new beta / alpha) v,  new alpha = |C v|;  also the last
 *               iteration's update of x                          reads t, v, h, hbar, x; writes the last four
 *
 * and then the rotations and the tests. No vector is normalised, as that would take a pass; v, h and hbar are held
 * divided by C, like x. The update of x needs the new alpha, so it waits for the next `advance`, which reads v anyway,
 * or for `settle`. */
#ifndef CORRIE_KRYLOV_BIDIAGONAL_STEPS_H
#define CORRIE_KRYLOV_BIDIAGONAL_STEPS_H

#include "krylov/record.h"

CORRIE_BEGIN_C

typedef enum corrie_bidiagonal_step {
    CORRIE_BIDIAGONAL_BLEND, /* what is left of the first product, after one that only gave A v */
    CORRIE_BIDIAGONAL_DAMP,
    CORRIE_BIDIAGONAL_ADVANCE,
    CORRIE_BIDIAGONAL_SETTLE,
    CORRIE_BIDIAGONAL_DAMP_RESIDUAL, /* d = -scale L x, t += L d */
    CORRIE_BIDIAGONAL_FIRST,         /* the first v, from that t */
    CORRIE_BIDIAGONAL_ROTATE         /* no loop: the end of `advance`, where its sums must be reduced first */
} corrie_bidiagonal_step;

/* The places of the sums. y is scale C x. */
enum {
    CORRIE_BIDIAGONAL_UU,
    CORRIE_BIDIAGONAL_DD,
    CORRIE_BIDIAGONAL_VV,
    CORRIE_BIDIAGONAL_YY,
    CORRIE_BIDIAGONAL_SUMS
};

/* All that the loops take from the scalars. */
typedef struct corrie_bidiagonal_factors {
    double product[2];          /* 1 / alpha and -alpha / beta */
    double of_t, of_v;          /* in the new v */
    double of_hbar, step, of_h; /* hbar = h - of_hbar hbar, x += step hbar, h = v / alpha - of_h h; LSQR's hbar is h */
    double scale, unscale, damping;
    double gain, inverse_gain; /* C, if there are no column norms: it keeps sums in range whatever A's scale */
    void *x;
} corrie_bidiagonal_factors;

/* The names are Fong and Saunders's, and `first` stands for their beta with two dots. */
typedef struct corrie_rotations {
    double alpha_bar, first;
    double rho, rho_bar, c_bar, s_bar, zeta, zeta_bar;
    double beta_dot, rho_dot, tau_tilde, theta_tilde;
} corrie_rotations;

/* Of B. `norm` is the greatest |B v|, so it is at most the 2-norm, and the tests that use it imply Paige and
 * Saunders's, which use the Frobenius norm. The last two start again with each run. */
typedef struct corrie_bidiagonal_estimates {
    double norm, frobenius, condition;
    double frobenius_square, inverse_square, h_square; /* of the bidiagonal, of its inverse, and of LSQR's h */
} corrie_bidiagonal_estimates;

/* In back-end memory. */
typedef struct corrie_bidiagonal_scalars {
    corrie_krylov_record record;
    corrie_krylov_goal goal;
    double scaled_rhs_norm, rounding, least_tolerance, condition_limit;
    double sums[CORRIE_BIDIAGONAL_SUMS];
    double alpha;
    corrie_bidiagonal_factors factors;
    corrie_rotations rotations;
    corrie_bidiagonal_estimates estimates;
} corrie_bidiagonal_scalars;

typedef struct corrie_bidiagonal_work {
    corrie_vectors rows, cols;
    corrie_bidiagonal_scalars *scalars;
    void *u, *plain_product; /* the second is NULL if the operator fuses the first product */
    void *v, *t, *h;
    void *hbar, *d; /* NULL for LSQR, and without damping */
    const void *damping_weights, *column_norms;
    bool reduced;                      /* whether sums pass through a hook */
    corrie_bidiagonal_factors factors; /* a loop's own copy */
} corrie_bidiagonal_work;

typedef struct corrie_bidiagonal_steps {
    void (*run)(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step);
} corrie_bidiagonal_steps;

extern const corrie_bidiagonal_steps corrie_bidiagonal_cpu, corrie_bidiagonal_cuda;

CORRIE_SHARED double corrie_inverse_or_zero(double value) {
    return value > 0 ? 1 / value : 0;
}

CORRIE_SHARED double corrie_bidiagonal_beta(const corrie_bidiagonal_scalars *scalars) {
    return sqrt(scalars->sums[CORRIE_BIDIAGONAL_UU] + scalars->sums[CORRIE_BIDIAGONAL_DD]);
}

CORRIE_SHARED int64_t corrie_bidiagonal_count(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step) {
    if (step == CORRIE_BIDIAGONAL_ROTATE)
        return 0;
    return step == CORRIE_BIDIAGONAL_BLEND ? work->rows.count : work->cols.count;
}

/* Fetches the factors, and says whether the step is to run. */
CORRIE_SHARED bool corrie_bidiagonal_prepare(corrie_bidiagonal_work *work, corrie_bidiagonal_step step) {
    const corrie_bidiagonal_scalars *scalars = work->scalars;
    work->factors = scalars->factors;
    if (step == CORRIE_BIDIAGONAL_ADVANCE) {
        const double beta = corrie_bidiagonal_beta(scalars);
        work->factors.of_t = corrie_inverse_or_zero(beta);
        work->factors.of_v = -beta * work->factors.product[0];
    }
    return !scalars->record.stop || step == CORRIE_BIDIAGONAL_SETTLE;
}

CORRIE_SHARED double corrie_bidiagonal_damping_at(const corrie_bidiagonal_work *work, int64_t i, bool single) {
    return work->factors.damping * corrie_diagonal_at(work->damping_weights, i, single);
}

/* An element of the new v from that of the gradient g = t + L d; it adds to the two sums. */
CORRIE_SHARED double corrie_bidiagonal_next_v(const corrie_bidiagonal_factors *factors, double norm,
                                              double inverse_norm, double g, double v, double x, double *sums) {
    const double scaled = factors->of_t * (g * inverse_norm) + factors->of_v * (v * norm),
                 y = x * factors->scale * norm;
    sums[0] += scaled * scaled;
    sums[1] += y * y;
    return scaled * inverse_norm;
}

/* The elements of a column. */
typedef struct corrie_column_state {
    double x, v, h, hbar;
} corrie_column_state;

CORRIE_SHARED void corrie_bidiagonal_update(const corrie_bidiagonal_factors *factors, corrie_column_state *column) {
    column->hbar = column->h - factors->of_hbar * column->hbar;
    column->x += factors->step * column->hbar * factors->unscale;
    column->h = factors->product[0] * column->v - factors->of_h * column->h;
}

CORRIE_SHARED double corrie_column_norm_at(const corrie_bidiagonal_work *work, int64_t i, bool single) {
    const double norm = work->column_norms ? corrie_real_at(work->column_norms, i, single) : 0;
    return norm > 0 ? norm : work->factors.gain;
}

/* It reads all before it writes, so that its loads are in flight together. */
CORRIE_SHARED void corrie_bidiagonal_column_item(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step,
                                                 int64_t i, bool single, double *sums) {
    const corrie_bidiagonal_factors *factors = &work->factors;
    const bool first = step == CORRIE_BIDIAGONAL_FIRST;
    corrie_column_state column = {corrie_real_at(factors->x, i, single), first ? 0 : corrie_real_at(work->v, i, single),
                                  first ? 0 : corrie_real_at(work->h, i, single),
                                  first || !work->hbar ? 0 : corrie_real_at(work->hbar, i, single)};
    double g = corrie_real_at(work->t, i, single);
    const double norm = corrie_column_norm_at(work, i, single);
    if (work->d && !first)
        g += corrie_bidiagonal_damping_at(work, i, single) * corrie_real_at(work->d, i, single);
    if (!first) {
        corrie_bidiagonal_update(factors, &column);
        corrie_set_real(factors->x, i, column.x, single);
    }
    if (step == CORRIE_BIDIAGONAL_SETTLE)
        return;
    const double inverse_norm = work->column_norms ? 1 / norm : factors->inverse_gain;
    corrie_set_real(work->v, i, corrie_bidiagonal_next_v(factors, norm, inverse_norm, g, column.v, column.x, sums),
                    single);
    corrie_set_real(work->h, i, column.h, single);
    if (work->hbar)
        corrie_set_real(work->hbar, i, column.hbar, single);
}

CORRIE_SHARED void corrie_bidiagonal_blend(const corrie_bidiagonal_factors *factors, double product, void *vector,
                                           int64_t i, bool single, double *sums) {
    const double value = factors->product[0] * product + factors->product[1] * corrie_real_at(vector, i, single);
    corrie_set_real(vector, i, value, single);
    sums[0] += value * value;
}

CORRIE_SHARED void corrie_bidiagonal_item(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step, int64_t i,
                                          bool single, double *sums) {
    const corrie_bidiagonal_factors *factors = &work->factors;
    if (step == CORRIE_BIDIAGONAL_BLEND) {
        corrie_bidiagonal_blend(factors, corrie_real_at(work->plain_product, i, single), work->u, i, single, sums);
    } else if (step == CORRIE_BIDIAGONAL_DAMP) {
        const double product = corrie_bidiagonal_damping_at(work, i, single) * corrie_real_at(work->v, i, single);
        corrie_bidiagonal_blend(factors, product, work->d, i, single, sums);
    } else if (step == CORRIE_BIDIAGONAL_DAMP_RESIDUAL) {
        const double damping = corrie_bidiagonal_damping_at(work, i, single);
        const double d = -damping * (factors->scale * corrie_real_at(factors->x, i, single));
        corrie_set_real(work->t, i, corrie_real_at(work->t, i, single) + damping * d, single);
        corrie_set_real(work->d, i, d, single);
    } else {
        corrie_bidiagonal_column_item(work, step, i, single, sums);
    }
}

/* The norms of r and B'r. */
typedef struct corrie_residual_norms {
    double residual, gradient;
} corrie_residual_norms;

/* The second rotation, and the third, which only serves the estimate of |r|. `hat` is what the first made of `first`.
 */
CORRIE_SHARED corrie_residual_norms corrie_lsmr_rotate(corrie_rotations *r, double rho, double theta, double hat,
                                                       corrie_bidiagonal_factors *factors) {
    const double theta_bar = r->s_bar * rho, turned = r->c_bar * rho, old_zeta = r->zeta;
    const double rho_bar = sqrt(turned * turned + theta * theta), inverse = 1 / rho_bar;
    factors->of_hbar = theta_bar * rho / (r->rho * r->rho_bar);
    r->rho = rho;
    r->rho_bar = rho_bar;
    r->c_bar = turned * inverse;
    r->s_bar = theta * inverse;
    r->zeta = r->c_bar * r->zeta_bar;
    r->zeta_bar *= -r->s_bar;
    factors->step = r->zeta * inverse / rho;

    const double over_tilde = 1 / sqrt(r->rho_dot * r->rho_dot + theta_bar * theta_bar);
    const double c = r->rho_dot * over_tilde, s = theta_bar * over_tilde;
    r->tau_tilde = (old_zeta - r->theta_tilde * r->tau_tilde) * over_tilde;
    r->theta_tilde = s * rho_bar;
    r->rho_dot = c * rho_bar;
    r->beta_dot = c * hat - s * r->beta_dot;
    const double gap = r->beta_dot - (r->zeta - r->theta_tilde * r->tau_tilde) / r->rho_dot;
    const corrie_residual_norms norms = {sqrt(gap * gap + r->first * r->first), fabs(r->zeta_bar)};
    return norms;
}

/* The columns of the bidiagonal's inverse are LSQR's h / rho, and each v is orthogonal to the last h. */
CORRIE_SHARED void corrie_bidiagonal_estimate(corrie_bidiagonal_estimates *estimates, double column_square,
                                              double inverse_rho, double of_h) {
    estimates->frobenius_square += column_square;
    estimates->inverse_square += estimates->h_square * inverse_rho * inverse_rho;
    estimates->h_square = 1 + of_h * of_h * estimates->h_square;
    estimates->norm = fmax(estimates->norm, sqrt(column_square));
    estimates->frobenius = fmax(estimates->frobenius, sqrt(estimates->frobenius_square));
    estimates->condition = fmax(estimates->condition, sqrt(estimates->frobenius_square * estimates->inverse_square));
}

CORRIE_SHARED void corrie_bidiagonal_test(corrie_bidiagonal_scalars *scalars, corrie_residual_norms norms) {
    corrie_krylov_record *record = &scalars->record;
    const double before = record->relative_residual, now = norms.residual / scalars->scaled_rhs_norm;
    const double norm = scalars->estimates.norm, tolerance = scalars->goal.tolerance;
    const double noise = scalars->rounding * norm * sqrt(scalars->sums[CORRIE_BIDIAGONAL_YY]);
    corrie_krylov_note_iteration(record, &scalars->goal, now);
    if (record->stop != CORRIE_KRYLOV_RUNNING && record->stop != CORRIE_KRYLOV_LIMIT)
        return;
    if (norms.residual <= tolerance * scalars->scaled_rhs_norm + noise)
        record->stop = CORRIE_KRYLOV_SMALL_RESIDUAL;
    else if (norms.gradient <= fmax(tolerance, scalars->least_tolerance) * norm * norms.residual)
        record->stop = CORRIE_KRYLOV_SMALL_GRADIENT;
    else if (corrie_krylov_is_flat(&scalars->goal, record->iterations, (before - now) * (before + now), now * now - 1))
        record->stop = CORRIE_KRYLOV_FLAT_MODEL;
    else if (scalars->condition_limit > 0 && scalars->estimates.condition > scalars->condition_limit)
        record->stop = CORRIE_KRYLOV_ILL_CONDITIONED;
}

/* Takes in a new column of the bidiagonal. The first rotation, which makes it upper, is the same in both methods. */
CORRIE_SHARED void corrie_bidiagonal_rotate(corrie_bidiagonal_scalars *scalars, bool lsmr) {
    corrie_rotations *r = &scalars->rotations;
    corrie_bidiagonal_factors *factors = &scalars->factors;
    const double beta = corrie_bidiagonal_beta(scalars), alpha = sqrt(scalars->sums[CORRIE_BIDIAGONAL_VV]);
    const double rho = sqrt(r->alpha_bar * r->alpha_bar + beta * beta), inverse_rho = 1 / rho;
    if (!isfinite(alpha) || !isfinite(rho) || !isfinite(inverse_rho)) {
        factors->step = 0;
        scalars->record.stop = CORRIE_KRYLOV_NOT_FINITE;
        return;
    }
    const double c = r->alpha_bar * inverse_rho, s = beta * inverse_rho, theta = s * alpha, hat = c * r->first;
    r->alpha_bar = c * alpha;
    r->first *= -s;
    factors->step = hat * inverse_rho;
    factors->of_h = theta * inverse_rho;
    factors->product[0] = corrie_inverse_or_zero(alpha);
    factors->product[1] = -alpha * corrie_inverse_or_zero(beta);
    corrie_bidiagonal_estimate(&scalars->estimates, scalars->alpha * scalars->alpha + beta * beta, inverse_rho,
                               factors->of_h);
    scalars->alpha = alpha;
    const corrie_residual_norms lsqr = {fabs(r->first), fabs(r->first * r->alpha_bar)};
    corrie_bidiagonal_test(scalars, lsmr ? corrie_lsmr_rotate(r, rho, theta, hat, factors) : lsqr);
}

/* What one thread does with a step's two sums, after its loop. */
CORRIE_SHARED void corrie_bidiagonal_note(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step,
                                          const double *sums) {
    double *kept = work->scalars->sums;
    if (step == CORRIE_BIDIAGONAL_BLEND || step == CORRIE_BIDIAGONAL_DAMP)
        kept[step == CORRIE_BIDIAGONAL_BLEND ? CORRIE_BIDIAGONAL_UU : CORRIE_BIDIAGONAL_DD] = sums[0];
    if (step == CORRIE_BIDIAGONAL_ADVANCE || step == CORRIE_BIDIAGONAL_FIRST) {
        kept[CORRIE_BIDIAGONAL_VV] = sums[0];
        kept[CORRIE_BIDIAGONAL_YY] = sums[1];
    }
    if (step == (work->reduced ? CORRIE_BIDIAGONAL_ROTATE : CORRIE_BIDIAGONAL_ADVANCE)) {
        corrie_bidiagonal_scalars scalars = *work->scalars; /* a kernel then waits for memory only once */
        corrie_bidiagonal_rotate(&scalars, work->hbar != NULL);
        *work->scalars = scalars;
    }
}

CORRIE_END_C

#endif
