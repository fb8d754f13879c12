/* With G the diagonal of J at the start, the flow G x' = -r(x) ends at the root if each equation is monotone in its own
 * unknown, as in an upwind scheme, whatever minima the cost has on the way. An implicit Euler step along it solves
 *
 *     (J + shift G) d = -r,
 *
 * which is still triangular, and becomes Newton's step as the shift vanishes (Kelley and Keyes, SIAM J. Numer. Anal.
 * 35, 1998). The cost may rise, so a step is judged by how far the new residuals miss those of the linear model. */
#include "fit/continuation.h"

#include "fit/ending.h"
#include "fit/row_triangle.h"

static const double FIRST_SHIFT = 1, LEAST_SHIFT = 1e-6, MOST_SHIFT = 1e8;
static const double AIMED_MISS = 0.25, WORST_MISS = 0.5; /* as shares of the residuals' norm */

/* It has arrived when the shift is that small, or the cost this share of what Newton's method reached. */
static const double ARRIVED_COST = 1e-8;

/* It gives up after this many trials that do not lower the least cost on the path by a hundredth. */
static const int PATIENCE = 50;

typedef struct flow {
    corrie_fit_run *run;
    corrie_row_triangle *triangle;
    corrie_snapshot *best;
    double shift, cost, marked_cost, goal;
    int slow_steps;
} flow;

/* The caller sees only the best values. */
static corrie_status tell_progress(const flow *path, bool is_best) {
    corrie_fit_run *run = path->run;
    run->report.iterations++;
    corrie_mover_exchange(&run->mover, path->best);
    const corrie_status status =
        corrie_run_tell_progress(run, (corrie_fit_iteration){.damping = path->shift, .accepted = is_best});
    corrie_mover_exchange(&run->mover, path->best);
    return status;
}

/* Leaves the system with the Jacobian at the trial. */
static corrie_status try_step(const flow *path, double *cost, double *miss) {
    corrie_system *system = path->run->system;
    corrie_step_outcome outcome;
    double sums[CORRIE_SUM_COUNT];
    CORRIE_TRY(system->steps->solve(system, &(corrie_step_request){.scale_memory = 1, .shift = path->shift}, &outcome));
    CORRIE_TRY(corrie_tally_read(system->tally, sums));
    *cost = *miss = NAN;
    if (!isfinite(sums[CORRIE_SUM_CURVATURE]))
        return CORRIE_OK;
    CORRIE_TRY(corrie_mover_probe(&path->run->mover, system->step, 1));
    CORRIE_TRY(corrie_tally_read(system->tally, sums));
    *cost = sums[CORRIE_SUM_COST];
    return isfinite(*cost) ? corrie_row_triangle_miss(path->triangle, miss) : CORRIE_OK;
}

static corrie_status take_step(flow *path) {
    corrie_fit_run *run = path->run;
    double cost = 0, miss = 0;
    CORRIE_TRY(try_step(path, &cost, &miss));
    const bool accepts = miss <= WORST_MISS, is_best = accepts && cost < run->report.final_cost;
    if (accepts) {
        corrie_mover_accept(&run->mover);
        path->cost = cost;
    }
    if (is_best) {
        corrie_mover_save(&run->mover, path->best);
        run->report.final_cost = cost;
    }
    CORRIE_TRY(tell_progress(path, is_best));
    path->slow_steps++;
    if (path->cost <= 0.99 * path->marked_cost) {
        path->marked_cost = path->cost;
        path->slow_steps = 0;
    }
    path->shift *= accepts ? fmax(0.2, fmin(1.3, sqrt(miss / AIMED_MISS))) : miss < 10 * WORST_MISS ? 1.5 : 2.5;
    return accepts ? CORRIE_OK : corrie_run_linearise(run, CORRIE_STALLED, &cost);
}

static bool is_near_root(const flow *path) {
    return path->shift <= LEAST_SHIFT || path->cost <= path->goal || corrie_solved_outright(path->run);
}

static corrie_status follow(flow *path) {
    corrie_fit_run *run = path->run;
    CORRIE_TRY(corrie_run_linearise(run, CORRIE_STALLED, &path->cost));
    CORRIE_TRY(corrie_row_triangle_mark_diagonal(path->triangle));
    path->marked_cost = path->cost;
    /* A quarter of the iterations is left for the methods that follow. */
    const int64_t limit = run->options.max_iterations - run->options.max_iterations / 4;
    while (!is_near_root(path) && path->shift < MOST_SHIFT && path->slow_steps < PATIENCE &&
           run->report.iterations < limit)
        CORRIE_TRY(take_step(path));
    return CORRIE_OK;
}

corrie_status corrie_follow_flow(corrie_fit_run *run, corrie_snapshot *start, bool *has_arrived) {
    const double stuck_cost = run->report.final_cost;
    flow path = {run, corrie_row_system_triangle(run->system), start, .shift = FIRST_SHIFT,
                 .goal = ARRIVED_COST * stuck_cost};
    corrie_mover_exchange(&run->mover, start);
    corrie_mover_confine(&run->mover, run->mover.inset);
    const corrie_status status = follow(&path);
    corrie_mover_exchange(&run->mover, start);
    run->linearisation = CORRIE_JACOBIAN_STALE;
    *has_arrived = is_near_root(&path) && run->report.final_cost < 0.99 * stuck_cost;
    return status;
}
