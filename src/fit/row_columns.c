#include "fit/row_columns.h"

corrie_status corrie_row_columns_init(corrie_arena *arena, const corrie_rows *jacobian,
                                      const corrie_row_vectors *vectors, corrie_row_columns *columns) {
    *columns = (corrie_row_columns){arena->context, jacobian, .vectors = vectors};
    CORRIE_TRY(corrie_transpose_pattern(arena, jacobian, &columns->transpose));
    columns->transpose.rows.values =
        corrie_backend_alloc(arena, jacobian->entries, jacobian->single ? sizeof(float) : sizeof(double));
    return arena->status;
}

void corrie_row_columns_summarise(corrie_row_columns *columns) {
    corrie_context *context = columns->context;
    const corrie_rows *jacobian = columns->jacobian, *transposed = &columns->transpose.rows;
    const corrie_row_vectors *vectors = columns->vectors;
    corrie_transpose_values(context, jacobian, &columns->transpose);
    corrie_sum_rows(context, &(corrie_row_sums){CORRIE_ROW_NORMS, vectors->n, vectors->norms, .rows = *transposed});
    corrie_sum_rows(context, &(corrie_row_sums){CORRIE_ROW_PRODUCTS, vectors->n, vectors->gradient, *transposed,
                                                .products = {jacobian->right, jacobian->single}});
    columns->revision++;
}
