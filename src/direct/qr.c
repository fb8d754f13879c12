/* The life of a QR factor: its analysis, its memory, and the passes around the steps of dense/staircase.h. */
#include "direct/qr.h"

#include "direct/cost.h"
#include "direct/qr_passes.h"
#include "direct/qr_plan.h"
#include "direct/qr_stretch.h"

/* The greatest lower triangle of A'A that is ordered, which takes some 24 bytes of host memory for each entry. */
#define MOST_NORMAL_ENTRIES (1LL << 30)

#define HEAVY_ENTRY_FLOPS 3e5

struct corrie_sparse_qr {
    corrie_arena arena;
    corrie_sparse_qr_settings settings;
    corrie_sparse_qr_cost cost;
    int32_t rows, cols;  /* after stretching */
    int64_t longest_row; /* likewise */
    bool is_stretched;
    bool is_analysed;   /* false if the factor was seen to be too large */
    bool is_past_limit; /* of MOST_NORMAL_ENTRIES */

    corrie_stretch host_stretch;
    corrie_symbolic symbolic;
    corrie_qr_leads leads;
    corrie_qr_plan plan;

    corrie_arena memory; /* of all that follows; empty until the factor is prepared */
    corrie_qr_forest forest;
    corrie_qr_map map;
    corrie_stretch stretch;
    const int32_t *permutation;
    double *by_front, *by_column, *passed;
    corrie_sparse_qr_outcome *queued; /* with the inverse of the least pivot */
    const double *lengths;            /* those of the last values */
};

static int64_t real_size(const corrie_sparse_qr *qr) {
    return (int64_t)corrie_real_size(qr->settings.precision);
}

static void forecast(corrie_sparse_qr *qr, double flops, double entries, double rounds) {
    corrie_sparse_qr_forecast(qr->arena.context, qr->settings.precision, flops, entries, rounds, &qr->cost);
}

/* All that is known is that R has this many entries. */
static void give_up(corrie_sparse_qr *qr, int64_t nonzeros) {
    const double entries = (double)nonzeros, columns = fmax(qr->cols, 1);
    qr->cost.factor_nonzeros = nonzeros;
    qr->cost.bytes = (int64_t)fmin(entries * (double)real_size(qr), 0x1p61);
    forecast(qr, 2 * entries * entries / columns, entries, entries / columns / CORRIE_QR_PANEL);
}

static corrie_status shape(corrie_sparse_qr *qr, bool with_spares) {
    const corrie_symbolic *symbolic = &qr->symbolic;
    const corrie_qr_plan *plan = &qr->plan;
    corrie_arena_release(&qr->plan.arena);
    qr->plan.fronts = NULL;
    corrie_qr_plan made;
    const corrie_status status = corrie_qr_plan_shape(symbolic, qr->leads.count, with_spares, &made);
    if (status != CORRIE_OK) {
        corrie_arena_release(&made.arena);
        return status;
    }
    qr->plan = made;
    const int64_t entries = plan->store_length + plan->triangles_length;
    qr->cost.bytes = entries * real_size(qr) + 8 * plan->vector_length +
                     20 * symbolic->row_offsets[symbolic->supernodes] + 8LL * qr->rows + 32LL * qr->cols +
                     (int64_t)(sizeof(corrie_qr_front) + 12) * (symbolic->supernodes + 1) +
                     (int64_t)sizeof(corrie_qr_panel) * plan->panel_count +
                     (int64_t)(sizeof(corrie_qr_block) + 4) * plan->block_count +
                     (qr->is_stretched ? corrie_stretch_bytes(&qr->host_stretch) : 0);
    forecast(qr, plan->flops, (double)entries, plan->round_count);
    return CORRIE_OK;
}

/* The separators of A'A are thicker than a mesh's, which would set the automatic ordering to try minimum degree too.
 * That runs on one thread, and takes longer than a GPU's factorisation unless there is very much work for each entry.
 */
static corrie_status find_order(const corrie_sparse_qr *qr, const corrie_pattern *pattern,
                                corrie_elimination *elimination) {
    corrie_context *context = qr->arena.context;
    if (qr->settings.ordering == CORRIE_ORDERING_AUTO && corrie_on_gpu(context)) {
        CORRIE_TRY(corrie_elimination_find(context, pattern, CORRIE_ORDERING_DISSECTION, NULL, elimination));
        if (elimination->factor_flops <=
            HEAVY_ENTRY_FLOPS * (double)(pattern->nodes + pattern->offsets[pattern->nodes]))
            return CORRIE_OK;
        corrie_elimination_release(elimination);
    }
    return corrie_elimination_find(context, pattern, qr->settings.ordering, qr->settings.given, elimination);
}

/* Leaves elimination->order NULL if A'A alone has too many entries. */
static corrie_status order_columns(corrie_sparse_qr *qr, const corrie_row_lists *rows, const corrie_row_lists *columns,
                                   corrie_elimination *elimination) {
    corrie_context *context = qr->arena.context;
    corrie_arena work = {.context = context};
    qr->longest_row = 0;
    double pairs = 0;
    for (int32_t i = 0; i < rows->rows; i++) {
        const int64_t length = rows->offsets[i + 1] - rows->offsets[i];
        qr->longest_row = corrie_max(qr->longest_row, length);
        pairs += (double)(length * length) / 2;
    }
    int64_t most = MOST_NORMAL_ENTRIES;
    if (!corrie_memory_fits(context, (int64_t)fmin(pairs, (double)most) * real_size(qr)))
        most = corrie_min(most, corrie_max(corrie_memory_available(context), 0) / real_size(qr));
    corrie_pattern pattern;
    corrie_status status = corrie_column_pattern(&work, rows, columns, most, &pattern);
    if (status == CORRIE_OK && pattern.indices) {
        status = find_order(qr, &pattern, elimination);
    } else if (status == CORRIE_OK) {
        const int64_t off_diagonal = corrie_max(most + 1, qr->longest_row * (qr->longest_row - 1) / 2);
        qr->is_past_limit = off_diagonal > MOST_NORMAL_ENTRIES;
        give_up(qr, off_diagonal + qr->longest_row);
    }
    corrie_arena_release(&work);
    return status;
}

/* Stretches the dense rows, unless the others are hopeless already. */
static corrie_status stretch_rows(corrie_sparse_qr *qr, const corrie_row_lists *rows, int64_t threshold,
                                  corrie_arena *work, corrie_elimination *elimination) {
    corrie_row_lists sparse, columns;
    CORRIE_TRY(corrie_stretch_leave_out(work, rows, threshold, &sparse));
    CORRIE_TRY(corrie_row_lists_transpose(work, &sparse, &columns, NULL));
    CORRIE_TRY(order_columns(qr, &sparse, &columns, elimination));
    if (!elimination->order)
        return CORRIE_OK;
    if (!corrie_memory_fits(work->context, elimination->factor_nonzeros * real_size(qr))) {
        give_up(qr, elimination->factor_nonzeros);
        return CORRIE_OK;
    }
    CORRIE_TRY(corrie_stretch_rows(&qr->arena, rows, threshold, elimination, &qr->host_stretch));
    corrie_elimination_release(elimination);
    elimination->order = NULL;
    corrie_arena_release(work);
    qr->is_stretched = true;
    qr->rows = qr->host_stretch.rows.rows;
    qr->cols = qr->host_stretch.rows.cols;
    return CORRIE_OK;
}

static corrie_status analyse(corrie_sparse_qr *qr, const corrie_row_lists *rows, corrie_row_lists columns,
                             corrie_arena *work, corrie_elimination *elimination) {
    corrie_amalgamation amalgamation = {.zeros = 256, .fraction = 0.1};
    const corrie_ordering_method ordering = qr->settings.ordering;
    const bool is_fixed = ordering == CORRIE_ORDERING_GIVEN || ordering == CORRIE_ORDERING_NATURAL;
    const int64_t threshold = is_fixed ? 0 : corrie_stretch_threshold(rows);
    if (threshold > 0) {
        CORRIE_TRY(stretch_rows(qr, rows, threshold, work, elimination));
        if (!qr->is_stretched)
            return CORRIE_OK;
        rows = &qr->host_stretch.rows;
        CORRIE_TRY(corrie_row_lists_transpose(work, rows, &columns, NULL));
    }
    CORRIE_TRY(order_columns(qr, rows, &columns, elimination));
    if (!elimination->order)
        return CORRIE_OK;
    qr->cost.ordering = elimination->ordering;
    give_up(qr, elimination->factor_nonzeros);
    if (!corrie_memory_fits(work->context, qr->cost.bytes))
        return CORRIE_OK;
    CORRIE_TRY(corrie_symbolic_analyse(elimination, &amalgamation, &qr->symbolic));
    CORRIE_TRY(corrie_qr_find_leads(&qr->arena, rows, &columns, qr->symbolic.position, &qr->leads));
    qr->is_analysed = true;
    return shape(qr, qr->settings.is_damped);
}

/* A front can hold every row, and a spare row for each column. */
corrie_status corrie_sparse_qr_check_size(corrie_context *context, int64_t rows, int64_t cols, int64_t entries) {
    if (corrie_max(entries, rows + cols) < INT32_MAX)
        return CORRIE_OK;
    return CORRIE_FAIL(context, CORRIE_TOO_LARGE,
                       "QR takes at most 2^31 - 2 entries, and as many rows and columns together; the matrix is "
                       "%lld x %lld with %lld",
                       (long long)rows, (long long)cols, (long long)entries);
}

corrie_status corrie_sparse_qr_create(corrie_context *context, const corrie_row_lists *rows,
                                      const corrie_row_lists *columns, const corrie_sparse_qr_settings *settings,
                                      corrie_sparse_qr **made) {
    corrie_arena arena = {.context = context}, work = arena;
    corrie_sparse_qr *qr = *made = corrie_host_alloc(&arena, 1, sizeof *qr);
    if (!qr)
        return arena.status;
    *qr = (corrie_sparse_qr){arena, *settings, .rows = rows->rows, .cols = rows->cols, .memory = work};
    corrie_elimination elimination = {0};
    const corrie_status status = analyse(qr, rows, *columns, &work, &elimination);
    corrie_elimination_release(&elimination);
    corrie_arena_release(&work);
    return status;
}

void corrie_sparse_qr_destroy(corrie_sparse_qr *qr) {
    if (!qr)
        return;
    corrie_arena_release(&qr->memory);
    corrie_arena_release(&qr->plan.arena);
    corrie_symbolic_release(&qr->symbolic);
    corrie_arena_release(&qr->arena);
}

corrie_sparse_qr_cost corrie_sparse_qr_predict(const corrie_sparse_qr *qr) {
    return qr->cost;
}

static bool is_prepared(const corrie_sparse_qr *qr) {
    return qr->memory.newest != NULL;
}

corrie_status corrie_sparse_qr_check_room(const corrie_sparse_qr *qr, int64_t extra) {
    corrie_context *context = qr->arena.context;
    const long long bytes = extra + (is_prepared(qr) ? 0 : qr->cost.bytes), nonzeros = qr->cost.factor_nonzeros;
    const bool fits = corrie_memory_fits(context, bytes);
    if (fits && qr->is_analysed)
        return CORRIE_OK;
    if (qr->is_past_limit)
        return CORRIE_FAIL(
            context, CORRIE_TOO_LARGE,
            "A'A has more than %lld entries in a triangle, which is QR's limit; the longest row has %lld",
            MOST_NORMAL_ENTRIES, (long long)qr->longest_row);
    const char *bound = qr->is_analysed ? "" : "at least ";
    return CORRIE_FAIL(context, CORRIE_OUT_OF_MEMORY,
                       "out of memory: the QR factor has %s%lld non-zeros in R and needs %s%lld bytes, but %s%lld "
                       "are free; the longest row has %lld entries",
                       bound, nonzeros, bound, bytes, fits ? "they were not free at its analysis, though " : "",
                       (long long)corrie_memory_available(context), (long long)qr->longest_row);
}

/* The CPU reads the analysis where it lies. */
static const void *share(corrie_sparse_qr *qr, const void *host, int64_t count, size_t size) {
    return corrie_on_gpu(qr->arena.context) ? corrie_backend_clone(&qr->memory, host, count, size) : host;
}

static corrie_status take_memory(corrie_sparse_qr *qr) {
    const corrie_symbolic *symbolic = &qr->symbolic;
    const corrie_qr_plan *plan = &qr->plan;
    const int64_t fronts = symbolic->supernodes, below = symbolic->row_offsets[fronts];
    corrie_arena *memory = &qr->memory;
    qr->queued = corrie_backend_alloc(memory, 1, sizeof *qr->queued);
    qr->forest =
        (corrie_qr_forest){.single = qr->settings.precision == CORRIE_SINGLE,
                           .has_spares = plan->has_spares,
                           .round_count = plan->round_count,
                           .level_count = symbolic->levels,
                           .store_length = plan->store_length,
                           .rounds = plan->rounds,
                           .levels = plan->levels,
                           .fronts = share(qr, plan->fronts, fronts, sizeof *plan->fronts),
                           .panels = share(qr, plan->panels, plan->panel_count, sizeof *plan->panels),
                           .blocks = share(qr, plan->blocks, plan->block_count, sizeof *plan->blocks),
                           .first_task = share(qr, plan->first_task, plan->block_count, sizeof(int32_t)),
                           .by_level = share(qr, symbolic->by_level, fronts, sizeof(int32_t)),
                           .child_offsets = share(qr, symbolic->child_offsets, fronts + 1, sizeof(int32_t)),
                           .children = share(qr, symbolic->children, fronts, sizeof(int32_t)),
                           .columns = share(qr, symbolic->rows, below, sizeof(int32_t)),
                           .relative = share(qr, symbolic->relative, below, sizeof(int32_t)),
                           .destination = share(qr, plan->destination, below, sizeof(int32_t)),
                           .store = corrie_backend_alloc(memory, plan->store_length, (size_t)real_size(qr)),
                           .triangles = corrie_backend_alloc(memory, plan->triangles_length, (size_t)real_size(qr)),
                           .floors = corrie_backend_alloc(memory, qr->cols, sizeof(double)),
                           .dead = (uint64_t *)qr->queued};
    qr->map = (corrie_qr_map){.lead = share(qr, qr->leads.lead, qr->rows, sizeof(int32_t)),
                              .number = share(qr, qr->leads.number, qr->rows, sizeof(int32_t)),
                              .position = share(qr, symbolic->position, qr->cols, sizeof(int32_t)),
                              .front_of = share(qr, symbolic->supernode_of, qr->cols, sizeof(int32_t)),
                              .first_row = share(qr, plan->first_row, qr->cols, sizeof(int32_t))};
    qr->permutation = share(qr, symbolic->permutation, qr->cols, sizeof(int32_t));
    qr->by_front = corrie_backend_alloc(memory, plan->vector_length, sizeof(double));
    qr->by_column = corrie_backend_alloc(memory, qr->cols, sizeof(double));
    qr->passed = corrie_backend_alloc(memory, below, sizeof(double));
    return qr->is_stretched ? corrie_stretch_upload(memory, &qr->host_stretch, &qr->stretch) : memory->status;
}

/* After a failure, the next attempt plans afresh. */
static corrie_status prepare(corrie_sparse_qr *qr, bool with_spares) {
    corrie_arena_release(&qr->memory);
    if (qr->is_analysed && (!qr->plan.fronts || qr->plan.blocks || with_spares > qr->plan.has_spares))
        CORRIE_TRY(shape(qr, with_spares));
    CORRIE_TRY(corrie_sparse_qr_check_room(qr, 0));
    corrie_status status = corrie_qr_plan_schedule(&qr->symbolic, &qr->plan);
    if (status == CORRIE_OK)
        status = take_memory(qr);
    if (status != CORRIE_OK) {
        corrie_arena_release(&qr->memory);
        qr->plan.fronts = NULL;
    }
    return status;
}

static void run(const corrie_sparse_qr *qr, corrie_qr_pass pass) {
    pass.forest = qr->forest;
    pass.map = qr->map;
    corrie_qr_run(qr->arena.context, &pass);
}

static corrie_status factor(corrie_sparse_qr *qr, const corrie_sparse_qr_values *given,
                            corrie_sparse_qr_outcome *outcome) {
    corrie_context *context = qr->arena.context;
    const corrie_qr_forest *forest = &qr->forest;
    const corrie_sparse_qr_values values = qr->is_stretched ? corrie_stretch_values(&qr->stretch, given) : *given;
    corrie_fill_bytes(context, forest->store, 0, (size_t)(forest->store_length * real_size(qr)));
    corrie_fill_bytes(context, qr->queued, 0, sizeof *qr->queued);
    qr->lengths = values.lengths;
    run(qr, (corrie_qr_pass){CORRIE_QR_ENTER_ROW, qr->rows, .rows = values.rows});
    run(qr, (corrie_qr_pass){CORRIE_QR_ENTER_COLUMN, qr->cols, .from = values.damping, .factor = values.lengths,
                             .scalar = values.tolerance});
    CORRIE_STEPS(context, corrie_staircase)->factor(context, forest);
    run(qr, (corrie_qr_pass){CORRIE_QR_CHECK_PIVOT, qr->cols, &qr->queued->least_pivot, .factor = values.lengths});
    CORRIE_TRY(corrie_download(context, outcome, qr->queued, sizeof *outcome));
    outcome->least_pivot = 1 / outcome->least_pivot;
    return CORRIE_OK;
}

/* Spare rows can multiply the work for a square matrix, so they are added only once they are needed. */
corrie_status corrie_sparse_qr_factor(corrie_sparse_qr *qr, const corrie_sparse_qr_values *values,
                                      corrie_sparse_qr_outcome *outcome) {
    if (!is_prepared(qr))
        CORRIE_TRY(prepare(qr, qr->settings.is_damped));
    CORRIE_TRY(factor(qr, values, outcome));
    if (outcome->dead == 0 || qr->forest.has_spares)
        return CORRIE_OK;
    CORRIE_TRY(prepare(qr, true));
    return factor(qr, values, outcome);
}

/* One step of inverse iteration with R'R. */
corrie_status corrie_sparse_qr_least_singular_value(corrie_sparse_qr *qr, double *value) {
    corrie_context *context = qr->arena.context;
    const corrie_staircase_steps *steps = CORRIE_STEPS(context, corrie_staircase);
    double *x = qr->by_column, *queued = (double *)qr->queued, norms[2];
    corrie_vectors vectors;
    CORRIE_TRY(corrie_vectors_init(context, qr->cols, CORRIE_DOUBLE, &vectors));
    run(qr, (corrie_qr_pass){CORRIE_QR_PROBE, qr->cols, x, .factor = qr->lengths, .index = qr->permutation});
    steps->substitute_forward(context, &qr->forest, x, qr->passed, qr->by_front);
    corrie_vector_norm(&vectors, x, queued);
    steps->substitute_back(context, &qr->forest, qr->by_front, x);
    run(qr, (corrie_qr_pass){CORRIE_QR_SCALE, qr->cols, x, .factor = qr->lengths, .index = qr->permutation});
    corrie_vector_norm(&vectors, x, queued + 1);
    CORRIE_TRY(corrie_download(context, norms, queued, sizeof norms));
    *value = isfinite(norms[1]) ? norms[0] / norms[1] : 0;
    return CORRIE_OK;
}

void corrie_sparse_qr_solve(corrie_sparse_qr *qr, const double *b, const double *tail, double *x) {
    corrie_context *context = qr->arena.context;
    const corrie_staircase_steps *steps = CORRIE_STEPS(context, corrie_staircase);
    const corrie_stretch *stretch = &qr->stretch;
    if (qr->is_stretched) {
        corrie_stretch_spread(stretch, b);
        b = stretch->by_row;
        tail = corrie_stretch_pad(stretch, tail, stretch->tail);
    }
    run(qr, (corrie_qr_pass){CORRIE_QR_LOAD_ROW, qr->rows, qr->by_front, .from = b});
    if (qr->forest.has_spares)
        run(qr, (corrie_qr_pass){CORRIE_QR_LOAD_SPARE, qr->cols, qr->by_front, .from = tail});
    steps->reflect(context, &qr->forest, true, qr->by_front);
    steps->substitute_back(context, &qr->forest, qr->by_front, qr->by_column);
    corrie_qr_gather(context, qr->is_stretched ? stretch->given_cols : qr->cols, NULL, qr->by_column, qr->map.position,
                     x);
}

void corrie_sparse_qr_solve_transposed(corrie_sparse_qr *qr, const double *b, double *x, double *tail) {
    corrie_context *context = qr->arena.context;
    const corrie_staircase_steps *steps = CORRIE_STEPS(context, corrie_staircase);
    const corrie_stretch *stretch = &qr->stretch;
    if (qr->is_stretched)
        b = corrie_stretch_pad(stretch, b, stretch->by_column);
    corrie_qr_gather(context, qr->cols, NULL, b, qr->permutation, qr->by_column);
    corrie_fill_bytes(context, qr->by_front, 0, (size_t)qr->plan.vector_length * sizeof *qr->by_front);
    steps->substitute_forward(context, &qr->forest, qr->by_column, qr->passed, qr->by_front);
    steps->reflect(context, &qr->forest, false, qr->by_front);
    run(qr,
        (corrie_qr_pass){CORRIE_QR_READ_ROW, qr->rows, qr->is_stretched ? stretch->by_row : x, .from = qr->by_front});
    if (qr->is_stretched)
        corrie_stretch_collect(stretch, x);
    if (tail)
        run(qr, (corrie_qr_pass){CORRIE_QR_READ_SPARE, qr->is_stretched ? stretch->given_cols : qr->cols, tail,
                                 .from = qr->by_front});
}
