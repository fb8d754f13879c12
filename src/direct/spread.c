/* A part is factored like any forest. After each phase, the updates of its roots go to their parents' ranks; a forward
 * solve sends its vectors the same way, and a backward solve sends solutions down. */
#include "direct/spread_state.h"

/* ---- Along the edges ---- */

typedef enum cargo {
    UPDATES,
    FORWARD_VECTORS,
    SOLUTIONS /* the only one that goes down; it travels where the forward vector did */
} cargo;

static char *work_at(const corrie_phase *own, int64_t element) {
    return own->work + CORRIE_SOLVE_WORK_HEAD + element * (int64_t)corrie_real_size(own->forest.vector_precision);
}

static char *hold_of(const corrie_edge *end, cargo kind, int64_t *bytes) {
    const corrie_forest *forest = &end->at->forest;
    if (kind == UPDATES) {
        const int64_t size = (int64_t)corrie_real_size(forest->precision);
        *bytes = corrie_update_size(&end->front) * size;
        return (char *)forest->store + end->front.update * size;
    }
    *bytes = (end->front.order - end->front.width) * (int64_t)corrie_real_size(forest->vector_precision);
    return work_at(end->at, 2 * (int64_t)forest->columns + end->front.rows);
}

/* Copies the solutions of each guest's rows to its hold, or those in each root's hold to their rows. */
static void shuffle_solutions(const corrie_spread_factor *factor, int child_phase, bool of_guests) {
    for (const corrie_edge *end = factor->edges; end < factor->edges + factor->edge_count; end++) {
        if (end->link.child_phase != child_phase || end->link.is_guest != of_guests)
            continue;
        const corrie_forest *forest = &end->at->forest;
        int64_t bytes;
        char *hold = hold_of(end, SOLUTIONS, &bytes), *solutions = work_at(end->at, forest->columns);
        corrie_shuffle_run(factor->group->context,
                           (corrie_shuffle){of_guests ? CORRIE_GATHER : CORRIE_SCATTER, forest->vector_precision,
                                            end->front.order - end->front.width, forest->rows + end->front.rows,
                                            of_guests ? solutions : hold, of_guests ? hold : solutions});
    }
}

/* Carries cargo along the edges whose children are of one phase. */
static corrie_status carry(const corrie_spread_factor *factor, int child_phase, cargo kind) {
    corrie_group *group = factor->group;
    int count = 0;
    for (const corrie_edge *end = factor->edges; end < factor->edges + factor->edge_count; end++) {
        if (end->link.child_phase != child_phase)
            continue;
        int64_t bytes;
        char *hold = hold_of(end, kind, &bytes);
        const bool sends = end->link.is_guest == (kind == SOLUTIONS);
        if (end->link.peer != group->rank)
            factor->swaps[count++] = sends ? (corrie_swap){end->link.peer, hold, .sent_bytes = bytes}
                                           : (corrie_swap){end->link.peer, .received = hold, .received_bytes = bytes};
        else if (sends)
            corrie_copy(group->context, hold_of(end + (end->link.is_guest ? -1 : 1), kind, &bytes), hold,
                        (size_t)bytes);
    }
    return count > 0 ? corrie_swap_backend(group, factor->swaps, count) : CORRIE_OK;
}

static corrie_status fetch(corrie_route *route, const void *own, void *taken) {
    CORRIE_TRY(corrie_route_start(route, own, taken));
    return corrie_route_finish(route, taken);
}

/* ---- Factoring and solving ---- */

static char *values_of(const corrie_spread_factor *factor, int phase_number) {
    int64_t before = 0;
    for (int number = 0; number < phase_number; number++)
        before += factor->phases[number].part.sizes.entries;
    return (char *)factor->values + (size_t)before * corrie_real_size(factor->settings.precision);
}

static corrie_status take_values(corrie_spread_factor *factor, const void *values) {
    if (factor->sum.offsets) {
        CORRIE_TRY(corrie_route_start_back(&factor->term_route, values));
        CORRIE_TRY(corrie_route_finish_back(&factor->term_route, NULL));
        corrie_fill_bytes(factor->group->context, factor->values, 0,
                          (size_t)factor->value_count * corrie_real_size(factor->settings.precision));
        corrie_route_add_given(&factor->term_route, factor->values);
        return CORRIE_OK;
    }
    for (int number = 0; number < factor->phase_count; number++)
        CORRIE_TRY(fetch(&factor->phases[number].entry_route, values, values_of(factor, number)));
    return CORRIE_OK;
}

corrie_status corrie_spread_factorise(corrie_spread_factor *factor, const void *values, int32_t *failed_column) {
    CORRIE_TRY(take_values(factor, values));
    for (int number = 0; number < factor->phase_count; number++) {
        const corrie_phase *own = &factor->phases[number];
        if (own->cholesky)
            CORRIE_TRY(corrie_cholesky_factor(own->cholesky, values_of(factor, number), NULL));
        CORRIE_TRY(carry(factor, number, UPDATES));
    }
    if (failed_column) {
        corrie_cholesky_outcome outcome;
        CORRIE_TRY(corrie_spread_read_outcome(factor, &outcome));
        corrie_upload(factor->group->context, failed_column, &(int32_t){(int32_t)outcome.failed_column},
                      sizeof *failed_column);
    }
    return CORRIE_OK;
}

static void sweep(corrie_context *context, const corrie_phase *own, bool forward) {
    if (!own->cholesky)
        return;
    corrie_forest half = own->forest;
    half.has_known_values = true;
    if (forward) {
        half.sweep_count = half.forward_sweeps;
    } else {
        half.sweeps += half.forward_sweeps;
        half.sweep_count -= half.forward_sweeps;
        half.forward_sweeps = 0;
    }
    CORRIE_STEPS(context, corrie_forest)->solve(context, &half, 1, own->vector, own->vector, own->work);
}

/* The vectors have `bytes`, of which this rank's start at `first`. */
static corrie_status solve_column(corrie_spread_factor *factor, const char *b, char *x, size_t first, size_t bytes) {
    corrie_context *context = factor->group->context;
    corrie_phase *const end = factor->phases + factor->phase_count;
    for (corrie_phase *own = factor->phases; own < end; own++) {
        CORRIE_TRY(fetch(&own->unknown_route, b + first, own->vector));
        if (own->cholesky)
            corrie_fill_bytes(context, own->work, 0xff, (size_t)corrie_solve_work_bytes(&own->forest, 1));
    }
    for (int number = 0; number < factor->phase_count; number++) {
        sweep(context, &factor->phases[number], true);
        CORRIE_TRY(carry(factor, number, FORWARD_VECTORS));
    }
    for (int number = factor->phase_count - 1; number >= 0; number--) {
        shuffle_solutions(factor, number, true);
        CORRIE_TRY(carry(factor, number, SOLUTIONS));
        shuffle_solutions(factor, number, false);
        sweep(context, &factor->phases[number], false);
    }
    corrie_fill_bytes(context, x, 0, bytes);
    for (corrie_phase *own = factor->phases; own < end; own++) {
        CORRIE_TRY(corrie_route_start_back(&own->unknown_route, own->vector));
        CORRIE_TRY(corrie_route_finish_back(&own->unknown_route, x + first));
    }
    return CORRIE_OK;
}

/* Of whole vectors, each rank solves for its range, and adding zeros then gives the others that. */
corrie_status corrie_spread_solve(corrie_spread_factor *factor, int64_t count, const void *b, void *x) {
    const corrie_precision precision = factor->settings.precision;
    const corrie_range own = corrie_range_of(factor->group, factor->rows.starts);
    const bool are_whole = factor->sum.offsets != NULL;
    const size_t size = corrie_real_size(precision), bytes = (size_t)(are_whole ? own.total : own.count) * size;
    for (size_t k = 0; k < (size_t)count; k++)
        CORRIE_TRY(solve_column(factor, (const char *)b + k * bytes, (char *)x + k * bytes,
                                are_whole ? (size_t)own.first * size : 0, bytes));
    return are_whole ? corrie_group_add(factor->group, x, count * own.total, precision) : CORRIE_OK;
}

/* A failure in the earliest phase is not the result of another. */
corrie_status corrie_spread_read_outcome(corrie_spread_factor *factor, corrie_cholesky_outcome *outcome) {
    double sums[2] = {0};
    int64_t failure = -1;
    for (int64_t number = factor->phase_count - 1; number >= 0; number--) {
        const corrie_phase *own = &factor->phases[number];
        if (!own->cholesky)
            continue;
        CORRIE_TRY(corrie_cholesky_read_outcome(own->cholesky, outcome));
        sums[0] += (double)outcome->replaced_pivots;
        sums[1] += outcome->log_determinant;
        if (outcome->failed_column >= 0)
            failure = number * (INT64_C(1) << 32) + own->unknowns[outcome->failed_column];
    }
    CORRIE_TRY(corrie_group_sum(factor->group, sums, CORRIE_COUNT_OF(sums)));
    CORRIE_TRY(corrie_group_first(factor->group, &failure));
    *outcome = (corrie_cholesky_outcome){failure < 0 ? -1 : failure & INT32_MAX, (int64_t)sums[0], sums[1]};
    return CORRIE_OK;
}
