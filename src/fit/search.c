/* Searching along a Gauss-Newton step with the cost's slope, r'J d. Each point takes a Jacobian, and the last one
 * serves the next step. */
#include "linesearch/search.h"
#include "fit/run.h"

/* Near a root at which J is singular, the best step is two or three times Newton's. */
static const double LONGEST_STEP = 4, DECREASE = 1e-4, WOLFE_CURVATURE = 0.9, BRENT_CURVATURE = 0.01;

enum {
    MOST_EVALUATIONS = 30
};

typedef struct path {
    corrie_mover *mover;
    const void *step;
    double sums[CORRIE_SUM_COUNT]; /* of the last point */
} path;

static corrie_status evaluate(void *data, corrie_line_point *point) {
    path *along = data;
    CORRIE_TRY(corrie_mover_probe(along->mover, along->step, point->step));
    CORRIE_TRY(corrie_tally_read(along->mover->system->tally, along->sums));
    point->value = isnan(along->sums[CORRIE_SUM_STEP_SQUARE]) ? NAN : along->sums[CORRIE_SUM_COST];
    point->slope = along->sums[CORRIE_SUM_SLOPE];
    return CORRIE_OK;
}

corrie_status corrie_run_search(corrie_fit_run *run, const corrie_proposal *proposal, corrie_trial *trial) {
    const bool is_brent = run->options.line_search == CORRIE_LINE_SEARCH_BRENT;
    path along = {&run->mover, .step = proposal->step};
    const corrie_line line = {.evaluate = evaluate,
                              .data = &along,
                              .value = run->report.final_cost,
                              .slope = proposal->slope,
                              .first_step = 1,
                              .longest_step = LONGEST_STEP,
                              .decrease = DECREASE,
                              .curvature = is_brent ? BRENT_CURVATURE : WOLFE_CURVATURE,
                              .max_evaluations = MOST_EVALUATIONS};
    corrie_line_result result;
    run->linearisation = CORRIE_JACOBIAN_STALE;
    CORRIE_TRY((is_brent ? corrie_search_brent : corrie_search_wolfe)(&line, &result));
    const double length = result.point.step;
    *trial = (corrie_trial){
        .cost = line.value,
        .trial_cost = result.point.value,
        .slope = length * proposal->slope,
        .curvature = length * length * proposal->curvature,
        .magnitude = along.sums[CORRIE_SUM_MAGNITUDE],
        .step_square = along.sums[CORRIE_SUM_STEP_SQUARE],
        .has_step = result.point.value < line.value,
        .is_searched = true,
    };
    return CORRIE_OK;
}
