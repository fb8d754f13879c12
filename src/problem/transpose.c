#include "problem/transpose.h"

#include "core/sort.h"
#include "problem/row_passes.h"

static void run(corrie_context *context, corrie_row_pass_kind kind, int64_t count, const corrie_rows *rows,
                const corrie_transpose *transpose) {
    corrie_row_pass_each(context, count,
                         &(corrie_row_pass){kind, *rows, .transpose = {transpose->rows, transpose->order}});
}

corrie_status corrie_transpose_pattern(corrie_arena *arena, const corrie_rows *rows, corrie_transpose *transpose) {
    corrie_rows *to = &transpose->rows;
    *transpose = (corrie_transpose){.rows = {rows->width, rows->entries, (int32_t)rows->count, rows->single}};
    if (!rows->columns)
        return CORRIE_OK;
    to->offsets = corrie_backend_alloc(arena, to->count + 1, sizeof *to->offsets);
    to->columns = corrie_backend_alloc(arena, to->entries, sizeof *to->columns);
    transpose->order = corrie_backend_alloc(arena, to->entries, sizeof *transpose->order);
    CORRIE_TRY(arena->status);
    CORRIE_TRY(
        corrie_sort_pairs(arena->context, &(corrie_sort){rows->entries, CORRIE_INT32, corrie_bits_below(rows->width),
                                                         rows->columns, NULL, to->columns, transpose->order}));
    run(arena->context, CORRIE_FIND_COLUMN_STARTS, to->count + 1, rows, transpose);
    run(arena->context, CORRIE_TRANSPOSE_PATTERN, to->entries, rows, transpose);
    return CORRIE_OK;
}

void corrie_transpose_values(corrie_context *context, const corrie_rows *rows, const corrie_transpose *transpose) {
    run(context, CORRIE_TRANSPOSE_VALUES, rows->entries, rows, transpose);
}

corrie_status corrie_rows_host_pattern(corrie_arena *arena, const corrie_rows *rows, corrie_rows *on_host) {
    corrie_context *context = arena->context;
    *on_host = *rows;
    if (!rows->columns || !corrie_on_gpu(context))
        return CORRIE_OK;
    on_host->offsets = corrie_host_alloc(arena, rows->count + 1, sizeof *rows->offsets);
    on_host->columns = corrie_host_alloc(arena, rows->entries, sizeof *rows->columns);
    CORRIE_TRY(arena->status);
    CORRIE_TRY(corrie_download(context, on_host->offsets, rows->offsets, (size_t)(rows->count + 1) * sizeof(int64_t)));
    return corrie_download(context, on_host->columns, rows->columns, (size_t)rows->entries * sizeof(int32_t));
}
