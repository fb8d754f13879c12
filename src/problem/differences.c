#include "problem/differences.h"

#include <math.h>

#include "core/rounding.h"
#include "dense/reduce.h"
#include "problem/transpose.h"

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

/* Sets the entries of the columns that move. */
static corrie_status probe_colour(corrie_problem *problem, const corrie_probe *probe, const corrie_rows *rows) {
    CORRIE_TRY(corrie_probe_evaluate(problem, probe));
    corrie_row_pass_each(problem->context, rows->columns ? rows->entries : rows->count,
                         &(corrie_row_pass){CORRIE_TAKE_DIFFERENCES, *rows, .differences = {*probe}});
    return CORRIE_OK;
}

corrie_status corrie_probe_all(corrie_problem *problem, corrie_probe probe, const corrie_rows *rows) {
    corrie_fill_bytes(problem->context, rows->values, 0, (size_t)rows->entries * corrie_real_size(problem->precision));
    for (probe.colour = 0; probe.colour < problem->callbacks->colour_count; probe.colour++)
        CORRIE_TRY(probe_colour(problem, &probe, rows));
    return CORRIE_OK;
}

static corrie_status measure(corrie_problem *problem, corrie_arena *scratch, const void *values, int64_t count,
                             double *norm) {
    corrie_vectors vectors;
    CORRIE_TRY(corrie_vectors_init(problem->context, count, problem->precision, &vectors));
    double *queued = corrie_backend_alloc(scratch, 1, sizeof *queued);
    CORRIE_TRY(scratch->status);
    corrie_vector_norm(&vectors, values, queued);
    return corrie_download(problem->context, norm, queued, sizeof *norm);
}

static corrie_status check_lost_steps(corrie_problem *problem, corrie_arena *scratch) {
    const corrie_callback_state *state = problem->callbacks;
    const corrie_differences differences = state->given.differences;
    corrie_rows rows = state->pattern;
    double residual = 0, slopes = 0;
    CORRIE_TRY(corrie_callbacks_visit_values(problem));
    CORRIE_TRY(measure(problem, scratch, state->residuals, rows.count, &residual));
    residual /= sqrt((double)rows.count);
    if (corrie_epsilon(rows.single) * residual <= relative_step(problem, differences) * state->given.typical_size)
        return CORRIE_OK;
    rows.values = corrie_backend_alloc(scratch, rows.entries, corrie_real_size(problem->precision));
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(corrie_callbacks_jacobian(problem, differences, &rows));
    CORRIE_TRY(measure(problem, scratch, rows.values, rows.entries, &slopes));
    if (slopes != 0)
        return CORRIE_OK;
    return CORRIE_FAIL(
        problem->context, CORRIE_STALLED,
        "the finite differences are all 0, but residuals of size %.3g may lose such short steps in their "
        "rounding: raise `typical_size` or `relative_step`, start nearer, or give the derivatives",
        residual);
}

corrie_status corrie_check_lost_steps(corrie_problem *problem) {
    const corrie_callback_state *state = problem->callbacks;
    if (!state || state->given.jacobian || state->pattern.entries == 0)
        return CORRIE_OK;
    corrie_arena scratch = {.context = problem->context};
    const corrie_status status = check_lost_steps(problem, &scratch);
    corrie_arena_release(&scratch);
    return status;
}
