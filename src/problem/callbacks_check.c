/* Checking a Jacobian against central differences, a colour at a time. A dependence that the pattern lacks shows as a
 * change in a row that has no entry of the colour, or as an error in the entry that it has. Bisecting the colour's
 * columns then names it. */
#include "core/options.h"
#include "problem/differences.h"

typedef struct checker {
    corrie_problem *problem;
    corrie_arena scratch;
    corrie_rows given, wider;
    corrie_probe probe;
    corrie_comparison *comparison; /* in back-end memory */
} checker;

static corrie_status set_up(checker *job) {
    corrie_problem *problem = job->problem;
    const size_t size = corrie_real_size(problem->precision);
    CORRIE_TRY(corrie_callbacks_start_at_values(problem));
    job->given = job->wider = problem->callbacks->pattern;
    job->given.values = corrie_backend_alloc(&job->scratch, job->given.entries, size);
    job->wider.values = corrie_backend_alloc(&job->scratch, job->given.entries, size);
    job->comparison = corrie_backend_alloc(&job->scratch, 1, sizeof *job->comparison);
    CORRIE_TRY(corrie_probe_start(problem, &job->scratch, CORRIE_CENTRAL_DIFFERENCES, &job->probe));

    /* With steps in other proportions, a column that the pattern lacks spoils its neighbour's entry differently. */
    corrie_probe other = job->probe;
    other.is_uneven = true;
    CORRIE_TRY(problem->callbacks->given.jacobian
                   ? corrie_callbacks_jacobian(problem, CORRIE_CENTRAL_DIFFERENCES, &job->given)
                   : corrie_probe_all(problem, other, &job->given));
    other = job->probe;
    other.relative_step *= 2;
    return corrie_probe_all(problem, other, &job->wider);
}

static corrie_row_pass pass_of(const checker *job, corrie_row_pass_kind kind, int64_t row) {
    return (corrie_row_pass){
        kind, job->given,
        .differences = {job->probe, 0, job->wider.values, job->problem->callbacks->flag, row, job->comparison}};
}

/* Leaves the probe at that row's colour. *row is -1 if nothing was compared. */
static corrie_status find_worst_row(checker *job, int64_t *row) {
    corrie_context *context = job->problem->context;
    const corrie_callback_state *state = job->problem->callbacks;
    uint64_t worst = 0;
    int32_t worst_colour = 0;
    corrie_fill_bytes(context, state->flag, 0, sizeof *state->flag);
    for (job->probe.colour = 0; job->probe.colour < state->colour_count; job->probe.colour++) {
        CORRIE_TRY(corrie_probe_evaluate(job->problem, &job->probe));
        const corrie_row_pass pass = pass_of(job, CORRIE_RANK_ROWS, 0);
        corrie_row_pass_each(context, job->given.count, &pass);
        uint64_t seen = 0;
        CORRIE_TRY(corrie_download(context, &seen, state->flag, sizeof seen));
        worst_colour = seen > worst ? job->probe.colour : worst_colour;
        worst = seen;
    }
    job->probe.colour = worst_colour;
    *row = worst ? (int64_t) ~(uint32_t)worst : -1;
    return CORRIE_OK;
}

static corrie_status compare(checker *job, int64_t row, int32_t begin, int32_t end, corrie_comparison *result) {
    job->probe.begin = begin;
    job->probe.end = end;
    CORRIE_TRY(corrie_probe_evaluate(job->problem, &job->probe));
    const corrie_row_pass pass = pass_of(job, CORRIE_COMPARE_ROW, row);
    corrie_row_pass_each(job->problem->context, 1, &pass);
    return corrie_download(job->problem->context, result, job->comparison, sizeof *result);
}

/* Replaces *worst if the row depends on another column of the colour. */
static corrie_status look_for_missing_entry(checker *job, int64_t row, corrie_comparison *worst) {
    int32_t begin = 0, end = job->given.width;
    corrie_comparison found;
    job->probe.skipped = (int32_t)worst->column;
    CORRIE_TRY(compare(job, row, begin, end, &found));
    if (!found.has_changed)
        return CORRIE_OK;
    while (end - begin > 1) {
        const int32_t middle = begin + (end - begin) / 2;
        CORRIE_TRY(compare(job, row, begin, middle, &found));
        *(found.has_changed ? &end : &begin) = middle;
    }
    CORRIE_TRY(compare(job, row, begin, end, worst));
    worst->column = begin;
    worst->error = 1;
    return CORRIE_OK;
}

static corrie_status check_jacobian(checker *job, corrie_jacobian_check *check) {
    corrie_comparison worst = {.column = -1};
    int64_t row = -1;
    CORRIE_TRY(set_up(job));
    CORRIE_TRY(find_worst_row(job, &row));
    if (row >= 0)
        CORRIE_TRY(compare(job, row, 0, job->given.width, &worst));
    if (job->given.columns && worst.error > 0 && isfinite(worst.error))
        CORRIE_TRY(look_for_missing_entry(job, row, &worst));
    const corrie_jacobian_check result = {0, row, worst.column, worst.given, worst.estimated, worst.error};
    corrie_report_write(check, &result, sizeof result);
    return CORRIE_OK;
}

corrie_status corrie_problem_check_jacobian(corrie_problem *problem, corrie_jacobian_check *check) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    corrie_context *context = problem->context;
    if (!check)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the check needs a place to be returned");
    CORRIE_TRY(corrie_report_check(context, check));
    const int caller_device = corrie_enter(context);
    checker job = {problem, .scratch.context = context};
    const corrie_status status = check_jacobian(&job, check);
    corrie_arena_release(&job.scratch);
    return corrie_leave(context, caller_device, status);
}
