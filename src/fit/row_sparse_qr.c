#include "fit/row_sparse_qr.h"

#include "direct/qr.h"

struct corrie_row_sparse_qr {
    corrie_arena arena;
    const corrie_row_columns *columns;
    corrie_sparse_qr *factor;
    corrie_rows scaled; /* J S, with rising columns and no repeats */
    int32_t *sources;   /* of its entries, among the transpose's */
    double *rhs, *roots, *ones;
};

void corrie_row_sparse_qr_destroy(corrie_row_sparse_qr *qr) {
    if (!qr)
        return;
    corrie_sparse_qr_destroy(qr->factor);
    corrie_arena_release(&qr->arena);
}

/* A column's repeats lie together, and only the first is not zero. */
static corrie_status list_columns(corrie_arena *scratch, const corrie_rows *transposed, corrie_row_lists *lists,
                                  int32_t **sources) {
    corrie_rows given;
    CORRIE_TRY(corrie_rows_host_pattern(scratch, transposed, &given));
    *lists = (corrie_row_lists){(int32_t)given.count, given.width,
                                corrie_host_zeros(scratch, given.count + 1, sizeof *lists->offsets),
                                corrie_host_alloc(scratch, given.entries, sizeof *lists->indices)};
    *sources = corrie_host_alloc(scratch, given.entries, sizeof **sources);
    CORRIE_TRY(scratch->status);
    for (int64_t j = 0, count = 0; j < given.count; j++) {
        const int64_t start = corrie_rows_start(&given, j);
        for (int64_t k = 0; k < corrie_rows_length(&given, j); k++) {
            const int32_t row = corrie_rows_column(&given, start, k);
            if (k > 0 && row == lists->indices[count - 1])
                continue;
            lists->indices[count] = row;
            (*sources)[count++] = (int32_t)(start + k);
        }
        lists->offsets[j + 1] = count;
    }
    return CORRIE_OK;
}

static corrie_status take_memory(corrie_row_sparse_qr *qr, corrie_arena *scratch, const corrie_row_lists *rows,
                                 const int32_t *sources) {
    corrie_arena *arena = &qr->arena;
    const int64_t m = rows->rows, n = rows->cols, entries = rows->offsets[m];
    double *ones = corrie_host_alloc(scratch, n, sizeof *ones);
    CORRIE_TRY(scratch->status);
    for (int64_t j = 0; j < n; j++)
        ones[j] = 1;
    qr->scaled = (corrie_rows){.count = m,
                               .entries = entries,
                               .width = rows->cols,
                               .offsets = corrie_backend_clone(arena, rows->offsets, m + 1, sizeof *rows->offsets),
                               .columns = corrie_backend_clone(arena, rows->indices, entries, sizeof *rows->indices),
                               .values = corrie_backend_alloc(arena, entries, sizeof(double))};
    qr->sources = corrie_backend_clone(arena, sources, entries, sizeof *sources);
    qr->ones = corrie_backend_clone(arena, ones, n, sizeof *ones);
    qr->rhs = corrie_backend_alloc(arena, m + n, sizeof *qr->rhs);
    qr->roots = corrie_backend_alloc(arena, n, sizeof *qr->roots);
    return arena->status;
}

static corrie_status build(corrie_row_sparse_qr *qr, corrie_arena *scratch) {
    corrie_row_lists rows, columns;
    int32_t *sources = NULL, *origins = NULL;
    const corrie_rows *jacobian = qr->columns->jacobian;
    CORRIE_TRY(corrie_sparse_qr_check_size(scratch->context, jacobian->count, jacobian->width, jacobian->entries));
    CORRIE_TRY(list_columns(scratch, &qr->columns->transpose.rows, &columns, &sources));
    CORRIE_TRY(corrie_row_lists_transpose(scratch, &columns, &rows, &origins));
    for (int64_t e = 0; e < rows.offsets[rows.rows]; e++)
        origins[e] = sources[origins[e]];
    CORRIE_TRY(take_memory(qr, scratch, &rows, origins));
    CORRIE_TRY(corrie_sparse_qr_create(scratch->context, &rows, &columns,
                                       &(corrie_sparse_qr_settings){CORRIE_DOUBLE, .is_damped = true}, &qr->factor));
    return corrie_sparse_qr_check_room(qr->factor, 0);
}

corrie_status corrie_row_sparse_qr_create(const corrie_row_columns *columns, corrie_row_sparse_qr **qr) {
    corrie_arena arena = {.context = columns->context}, scratch = arena;
    corrie_row_sparse_qr *made = corrie_host_alloc(&arena, 1, sizeof *made);
    CORRIE_TRY(arena.status);
    *made = (corrie_row_sparse_qr){arena, .columns = columns};
    const corrie_status status = build(made, &scratch);
    corrie_arena_release(&scratch);
    if (status == CORRIE_OK)
        *qr = made;
    else
        corrie_row_sparse_qr_destroy(made);
    return status;
}

corrie_status corrie_row_sparse_qr_solve(corrie_row_sparse_qr *qr, double rank_tolerance) {
    corrie_context *context = qr->arena.context;
    const corrie_row_vectors *vectors = qr->columns->vectors;
    const corrie_rows *jacobian = qr->columns->jacobian;
    corrie_scaling_pass_each(
        context, jacobian->count + vectors->n,
        &(corrie_scaling_pass){CORRIE_STACK_RIGHT, *vectors, .stack = {*jacobian, qr->rhs, qr->roots}});
    corrie_scaling_pass_each(context, qr->scaled.entries,
                             &(corrie_scaling_pass){CORRIE_SCALE_ENTRIES, *vectors,
                                                    .entries = {qr->columns->transpose.rows, qr->scaled, qr->sources}});
    corrie_sparse_qr_outcome outcome;
    CORRIE_TRY(corrie_sparse_qr_factor(
        qr->factor, &(corrie_sparse_qr_values){qr->scaled, qr->roots, qr->ones, rank_tolerance}, &outcome));
    double least = 1;
    if (rank_tolerance > 0 && outcome.dead == 0)
        CORRIE_TRY(corrie_sparse_qr_least_singular_value(qr->factor, &least));
    if (outcome.dead > 0 || least <= rank_tolerance)
        corrie_fill_bytes(context, vectors->failed, 0, sizeof *vectors->failed);
    else
        corrie_sparse_qr_solve(qr->factor, qr->rhs, NULL, vectors->solution);
    return CORRIE_OK;
}
