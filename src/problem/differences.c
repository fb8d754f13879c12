#include "problem/differences.h"

#include <math.h>

#include "core/rounding.h"
#include "problem/transpose.h"

/* A lost step grows by this factor at a time, up to the variable's own size. The first that is not lost may change only
 * the residuals' last bits, so it grows further, for three more digits. So long a step must be central: a forward one
 * would take curvature for a slope. */
static const double GROWTH = 32, FURTHER_GROWTH = 1024, WIDEST_STEP = 1;

typedef struct corrie_colour_effect {
    uint64_t has_moved, has_changed;
} colour_effect;

/* Gives each column in turn the least colour that no earlier column in any of its rows has. `taken_for` has a place for
 * each colour. */
static int32_t colour_greedily(const corrie_rows *rows, const corrie_rows *columns, int32_t *taken_for,
                               int32_t *colours) {
    int32_t count = 0;
    for (int32_t j = 0; j < rows->width; j++) {
        for (int64_t k = columns->offsets[j]; k < columns->offsets[j + 1]; k++)
            for (int64_t e = rows->offsets[columns->columns[k]]; rows->columns[e] < j; e++)
                taken_for[colours[rows->columns[e]]] = j;
        int32_t colour = 0;
        while (colour < count && taken_for[colour] == j)
            colour++;
        if (colour == count)
            taken_for[count++] = j;
        colours[j] = colour;
    }
    return count;
}

static corrie_status colour_columns(corrie_callback_state *state, corrie_arena *scratch) {
    const int32_t n = state->pattern.width;
    corrie_transpose transpose;
    corrie_rows rows, columns;
    CORRIE_TRY(corrie_transpose_pattern(scratch, &state->pattern, &transpose));
    CORRIE_TRY(corrie_rows_host_pattern(scratch, &state->pattern, &rows));
    CORRIE_TRY(corrie_rows_host_pattern(scratch, &transpose.rows, &columns));
    int32_t *colours = corrie_host_alloc(scratch, n, sizeof *colours);
    int32_t *taken_for = corrie_host_alloc(scratch, n, sizeof *taken_for);
    CORRIE_TRY(scratch->status);
    const int32_t count = colour_greedily(&rows, &columns, taken_for, colours);
    corrie_arena kept = {.context = scratch->context};
    state->colours = corrie_backend_clone(&kept, colours, n, sizeof *colours);
    CORRIE_TRY(kept.status);
    corrie_arena_adopt(&state->arena, &kept);
    state->colour_count = count;
    return CORRIE_OK;
}

static corrie_status find_colours(corrie_callback_state *state) {
    if (!state->pattern.columns)
        state->colour_count = state->pattern.width;
    if (!state->pattern.columns || state->colours)
        return CORRIE_OK;
    corrie_arena scratch = {.context = state->arena.context};
    const corrie_status status = colour_columns(state, &scratch);
    corrie_arena_release(&scratch);
    return status;
}

static corrie_status make_colour_records(corrie_callback_state *state) {
    if (state->effects)
        return CORRIE_OK;
    corrie_arena kept = {.context = state->arena.context};
    colour_effect *effects = corrie_backend_zeros(&kept, state->colour_count, sizeof *effects);
    bool *is_widened = corrie_host_zeros(&kept, state->colour_count, sizeof *is_widened);
    const corrie_status status = kept.status;
    if (status != CORRIE_OK) {
        corrie_arena_release(&kept);
        return status;
    }
    corrie_arena_adopt(&state->arena, &kept);
    state->effects = effects;
    state->is_widened = is_widened;
    return CORRIE_OK;
}

/* These balance the truncation error against the rounding error. The caller's step is for the caller's differences. */
static double relative_step(const corrie_problem *problem, corrie_differences differences) {
    const corrie_callbacks *given = &problem->callbacks->given;
    const double epsilon = corrie_epsilon(problem->precision == CORRIE_SINGLE);
    const double usual = differences == CORRIE_CENTRAL_DIFFERENCES ? cbrt(epsilon) : sqrt(epsilon);
    return differences == given->differences && given->relative_step != CORRIE_AUTO ? given->relative_step
                                                                                    : fmax(usual, given->relative_step);
}

corrie_status corrie_probe_start(corrie_problem *problem, corrie_arena *scratch, corrie_differences differences,
                                 corrie_probe *probe) {
    corrie_callback_state *state = problem->callbacks;
    const corrie_variable_table *table = &problem->variables[0];
    const size_t size = corrie_real_size(problem->precision);
    CORRIE_TRY(find_colours(state));
    CORRIE_TRY(make_colour_records(state));
    *probe = (corrie_probe){.x = state->point,
                            .lower = table->lower,
                            .upper = table->upper,
                            .fixed = table->fixed,
                            .colours = state->colours,
                            .relative_step = relative_step(problem, differences),
                            .typical_size = state->given.typical_size,
                            .is_central = differences == CORRIE_CENTRAL_DIFFERENCES,
                            .end = table->all_fixed ? 0 : table->rows,
                            .skipped = -1,
                            .residuals = state->residuals};
    probe->moved = corrie_backend_alloc(scratch, table->rows, size);
    for (int side = 0; side <= probe->is_central; side++)
        probe->results[side] = corrie_backend_alloc(scratch, state->pattern.count, size);
    return scratch->status;
}

corrie_status corrie_probe_evaluate(corrie_problem *problem, const corrie_probe *probe) {
    const corrie_rows *pattern = &problem->callbacks->pattern;
    for (int side = 0; side <= probe->is_central; side++) {
        corrie_row_pass_each(problem->context, pattern->width,
                             &(corrie_row_pass){CORRIE_MOVE_VARIABLES, *pattern, .differences = {*probe, side}});
        CORRIE_TRY(corrie_call_residuals(problem, probe->moved, probe->results[side]));
    }
    return CORRIE_OK;
}

/* Sets the entries of the columns that moved. */
static void take_differences(corrie_problem *problem, const corrie_probe *probe, const corrie_rows *rows) {
    corrie_row_pass_each(problem->context, rows->columns ? rows->entries : rows->count,
                         &(corrie_row_pass){CORRIE_TAKE_DIFFERENCES, *rows, .differences = {*probe}});
}

/* Raises *flag if any variable moved. The probe's point goes back to x. */
static void note_move(corrie_problem *problem, const corrie_probe *probe, uint64_t *flag) {
    const corrie_rows *pattern = &problem->callbacks->pattern;
    corrie_row_pass_each(problem->context, pattern->width,
                         &(corrie_row_pass){CORRIE_FIND_CHANGE, *pattern, .change = {probe->x, probe->moved, flag}});
}

/* Raises *flag if any residual changed by more than its rounding. Only such rows are ranked if they have no entries. */
static void note_change(corrie_problem *problem, corrie_probe probe, uint64_t *flag) {
    const corrie_rows *pattern = &problem->callbacks->pattern;
    const corrie_rows empty = {.count = pattern->count, .single = pattern->single};
    probe.end = 0;
    if (!probe.is_central)
        probe.results[1] = problem->callbacks->residuals;
    corrie_row_pass_each(problem->context, empty.count,
                         &(corrie_row_pass){CORRIE_RANK_ROWS, empty, .differences = {probe, .worst = flag}});
}

/* ---- Wider steps ---- */

static corrie_status check_results(corrie_problem *problem, corrie_arena *scratch, const corrie_probe *probe,
                                   bool *are_finite) {
    const corrie_callback_state *state = problem->callbacks;
    double *factors = corrie_backend_alloc(scratch, state->pattern.count, sizeof *factors);
    double *costs = corrie_backend_alloc(scratch, state->pattern.count, sizeof *costs);
    CORRIE_TRY(scratch->status);
    corrie_fill_bytes(problem->context, state->flag, 0xff, sizeof *state->flag);
    for (int side = 0; side <= probe->is_central; side++)
        corrie_row_pass_each(problem->context, state->pattern.count,
                             &(corrie_row_pass){CORRIE_WEIGH_RESIDUALS, state->pattern,
                                                .weigh = {.residuals = probe->results[side],
                                                          .factors = factors,
                                                          .costs = costs,
                                                          .first_bad = state->flag}});
    uint64_t first_bad = 0;
    CORRIE_TRY(corrie_download(problem->context, &first_bad, state->flag, sizeof first_bad));
    *are_finite = first_bad == UINT64_MAX;
    return CORRIE_OK;
}

typedef enum step_outcome {
    STEP_IS_LOST,
    STEP_SHOWS,
    STEP_LEAVES_DOMAIN
} step_outcome;

/* Sets the colour's entries if the results are finite, unless `rows` is NULL. */
static corrie_status try_step(corrie_problem *problem, const corrie_probe *probe, const corrie_rows *rows,
                              step_outcome *outcome) {
    uint64_t *flag = problem->callbacks->flag, has_changed = 0;
    bool are_finite = false;
    *outcome = STEP_LEAVES_DOMAIN;
    CORRIE_TRY(corrie_probe_evaluate(problem, probe));
    corrie_arena scratch = {.context = problem->context};
    const corrie_status status = check_results(problem, &scratch, probe, &are_finite);
    corrie_arena_release(&scratch);
    if (status != CORRIE_OK || !are_finite)
        return status;
    if (rows)
        take_differences(problem, probe, rows);
    corrie_fill_bytes(problem->context, flag, 0, sizeof *flag);
    note_change(problem, *probe, flag);
    CORRIE_TRY(corrie_download(problem->context, &has_changed, flag, sizeof has_changed));
    *outcome = has_changed ? STEP_SHOWS : STEP_IS_LOST;
    return CORRIE_OK;
}

/* Lengthens the probe's step for as long as it is lost, and can grow. */
static corrie_status grow_step(corrie_problem *problem, corrie_probe *probe, const corrie_rows *rows,
                               step_outcome *outcome) {
    while (*outcome == STEP_IS_LOST && probe->relative_step < WIDEST_STEP) {
        probe->relative_step = fmin(GROWTH * probe->relative_step, WIDEST_STEP);
        CORRIE_TRY(try_step(problem, probe, rows, outcome));
    }
    return CORRIE_OK;
}

/* The step is sought anew at each point, as the variables' sizes may have changed by many orders. */
static corrie_status probe_widely(corrie_problem *problem, corrie_probe probe, const corrie_rows *rows) {
    step_outcome outcome;
    CORRIE_TRY(try_step(problem, &probe, rows, &outcome));
    CORRIE_TRY(grow_step(problem, &probe, rows, &outcome));
    if (outcome != STEP_SHOWS)
        return CORRIE_OK;
    corrie_arena scratch = {.context = problem->context};
    probe.relative_step = fmin(FURTHER_GROWTH * probe.relative_step, WIDEST_STEP);
    probe.is_central = true;
    probe.results[1] = corrie_backend_alloc(&scratch, rows->count, corrie_real_size(problem->precision));
    const corrie_status status =
        scratch.status == CORRIE_OK ? try_step(problem, &probe, rows, &outcome) : scratch.status;
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_find_lost_steps(corrie_problem *problem, corrie_arena *scratch, bool **is_lost,
                                     bool *are_all_lost) {
    const corrie_callback_state *state = problem->callbacks;
    colour_effect *effects = corrie_host_alloc(scratch, state->colour_count, sizeof *effects);
    bool *flags = corrie_host_alloc(scratch, state->colour_count, sizeof *flags);
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(
        corrie_download(problem->context, effects, state->effects, (size_t)state->colour_count * sizeof *effects));
    *are_all_lost = true;
    for (int32_t colour = 0; colour < state->colour_count; colour++) {
        flags[colour] = effects[colour].has_moved && !effects[colour].has_changed && !state->is_widened[colour];
        if (flags[colour])
            *is_lost = flags;
        if (effects[colour].has_changed || state->is_widened[colour])
            *are_all_lost = false;
    }
    return CORRIE_OK;
}

corrie_status corrie_widen_lost_steps(corrie_problem *problem, corrie_arena *scratch, const bool *is_lost,
                                      bool *has_widened) {
    corrie_callback_state *state = problem->callbacks;
    corrie_probe usual;
    CORRIE_TRY(corrie_probe_start(problem, scratch, state->given.differences, &usual));
    for (usual.colour = 0; usual.colour < state->colour_count; usual.colour++) {
        if (!is_lost[usual.colour])
            continue;
        corrie_probe probe = usual;
        step_outcome outcome = STEP_IS_LOST;
        CORRIE_TRY(grow_step(problem, &probe, NULL, &outcome));
        if (outcome == STEP_SHOWS)
            *has_widened = state->is_widened[usual.colour] = true;
    }
    return CORRIE_OK;
}

/* ---- All colours ---- */

static corrie_status probe_colour(corrie_problem *problem, const corrie_probe *probe, const corrie_rows *rows) {
    colour_effect *effect = &problem->callbacks->effects[probe->colour];
    CORRIE_TRY(corrie_probe_evaluate(problem, probe));
    take_differences(problem, probe, rows);
    note_move(problem, probe, &effect->has_moved);
    note_change(problem, *probe, &effect->has_changed);
    return CORRIE_OK;
}

corrie_status corrie_probe_all(corrie_problem *problem, corrie_probe probe, const corrie_rows *rows) {
    const corrie_callback_state *state = problem->callbacks;
    corrie_fill_bytes(problem->context, rows->values, 0, (size_t)rows->entries * corrie_real_size(problem->precision));
    corrie_fill_bytes(problem->context, state->effects, 0, (size_t)state->colour_count * sizeof *state->effects);
    for (probe.colour = 0; probe.colour < state->colour_count; probe.colour++)
        CORRIE_TRY(state->is_widened[probe.colour] ? probe_widely(problem, probe, rows)
                                                   : probe_colour(problem, &probe, rows));
    return CORRIE_OK;
}
