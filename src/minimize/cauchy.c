#include "minimize/cauchy.h"

static const double NEAR_ENOUGH = 1.1; /* a ratio of steps */
static const double SUFFICIENT_FALL = 0.01;

enum {
    MOST_ROUNDS = 60
};

/* On one piece the model is value + slope t + curvature t^2 / 2, and its linear part gz - gg t. */
typedef struct parabola {
    double value, slope, curvature;
} parabola;

static parabola parabola_on(corrie_compact *compact, const corrie_path_piece *piece) {
    const double *a = compact->gradient, *b = compact->crossing;
    return (parabola){piece->gz + (compact->theta * piece->zz - corrie_compact_product(compact, b, b)) / 2,
                      corrie_compact_product(compact, a, b) - piece->gg,
                      compact->theta * piece->gg - corrie_compact_product(compact, a, a)};
}

static corrie_status partition(corrie_descent *descent, const corrie_history *history, double step, double *changes,
                               corrie_path_piece *piece) {
    const corrie_minimize_pass pass = {CORRIE_PARTITION, *descent->space, descent->at, .step = step};
    const corrie_history_job job = {*descent->space, descent->at, *history};
    corrie_minimize_each(&descent->ledger, descent->space->count, &pass, piece);
    if (history->count > 0)
        CORRIE_STEPS(descent->context, corrie_history)->regroup(&descent->ledger, &job, changes);
    return corrie_ledger_read(&descent->ledger);
}

/* From the unknowns that were free for the last step. */
static double first_guess(corrie_compact *compact, double gg) {
    const double step =
        gg / (compact->theta * gg - corrie_compact_product(compact, compact->gradient, compact->gradient));
    return step > 0 && isfinite(step) ? step : 1 / compact->theta;
}

corrie_status corrie_find_cauchy_point(corrie_descent *descent, const corrie_history *history, corrie_compact *compact,
                                       double *changes, double *step) {
    *step = NAN;
    if (!corrie_compact_factor_middle(compact))
        return CORRIE_OK;
    double guess = first_guess(compact, descent->arrival.gg), low = 0, high = INFINITY;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        corrie_path_piece piece;
        CORRIE_TRY(partition(descent, history, guess, changes, &piece));
        corrie_compact_regroup(compact, changes);
        const parabola model = parabola_on(compact, &piece);
        const double least = piece.gg > 0 && model.curvature > 0 ? -model.slope / model.curvature : guess;
        const double t = fmax(piece.start, fmin(least, 1 / piece.end_rate));
        const bool falls =
            model.value + t * (model.slope + t * model.curvature / 2) <= SUFFICIENT_FALL * (piece.gz - t * piece.gg);
        if (falls && least > t)
            low = t;
        else
            high = falls ? t : fmin(t, guess);
        if (falls && ((least <= NEAR_ENOUGH * t && t <= NEAR_ENOUGH * least) || high <= NEAR_ENOUGH * low)) {
            *step = t;
            break;
        }
        guess = least > low && least < high ? least : low > 0 ? sqrt(low * high) : high / 4;
    }
    return CORRIE_OK;
}
