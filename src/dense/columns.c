#include "dense/columns.h"

corrie_status corrie_columns_open(corrie_arena *scratch, const corrie_array *array, corrie_type type, int needs,
                                  corrie_columns *columns) {
    corrie_context *context = scratch->context;
    *columns = (corrie_columns){corrie_backend_array(context, array->data, type, array->rows, array->cols), array};
    corrie_array *plain = &columns->plain;
    plain->row_stride = 1;
    plain->col_stride = array->rows;
    if (!(needs & CORRIE_COLUMNS_APART) && array->data && array->type == type && array->location == plain->location &&
        (array->rows <= 1 || array->row_stride == 1) && (array->cols <= 1 || array->col_stride == array->rows))
        return CORRIE_OK;
    plain->data = corrie_backend_alloc(scratch, array->rows * array->cols, corrie_type_size(type));
    CORRIE_TRY(scratch->status);
    return needs & CORRIE_COLUMNS_READ ? corrie_array_copy(context, plain, array) : CORRIE_OK;
}

corrie_status corrie_columns_store(corrie_context *context, const corrie_columns *columns) {
    if (columns->plain.data == columns->given->data)
        return CORRIE_OK;
    return corrie_array_copy(context, columns->given, &columns->plain);
}

bool corrie_columns_overlap(const corrie_columns *first, const corrie_columns *second) {
    return (uintptr_t)first->plain.data < (uintptr_t)corrie_column(second, second->plain.cols) &&
           (uintptr_t)second->plain.data < (uintptr_t)corrie_column(first, first->plain.cols);
}

corrie_status corrie_check_real_output(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                       const char *what) {
    CORRIE_TRY(corrie_array_check_output(context, array, rows, cols, what));
    if (array->type == CORRIE_FLOAT64 || array->type == CORRIE_FLOAT32)
        return CORRIE_OK;
    return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s must hold float64 or float32", what);
}
