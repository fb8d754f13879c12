/* The public dot product and norm. */
#include "corrie/matrix.h"
#include "dense/columns.h"
#include "dense/reduce.h"

/* x'y, or without y the norm of x. */
static corrie_status sum_over(corrie_arena *scratch, const corrie_array *x, const corrie_array *y, bool is_dot,
                              const corrie_array *result) {
    corrie_context *context = scratch->context;
    CORRIE_TRY(corrie_array_check(context, x, -1, 1, "x"));
    if (is_dot)
        CORRIE_TRY(corrie_array_check(context, y, x->rows, 1, "y"));
    CORRIE_TRY(corrie_check_real_output(context, result, 1, 1, "result"));
    const bool single = x->type == CORRIE_FLOAT32 && (!is_dot || y->type == CORRIE_FLOAT32);
    const corrie_precision precision = single ? CORRIE_SINGLE : CORRIE_DOUBLE;

    corrie_vectors vectors;
    corrie_columns left, right, sum;
    CORRIE_TRY(corrie_vectors_init(context, x->rows, precision, &vectors));
    CORRIE_TRY(corrie_columns_open(scratch, result, CORRIE_FLOAT64, 0, &sum));
    CORRIE_TRY(corrie_columns_open(scratch, x, corrie_real_type(precision), CORRIE_COLUMNS_READ, &left));
    if (is_dot) {
        CORRIE_TRY(corrie_columns_open(scratch, y, corrie_real_type(precision), CORRIE_COLUMNS_READ, &right));
        corrie_vector_dot(&vectors, left.plain.data, right.plain.data, sum.plain.data, NULL);
    } else {
        corrie_vector_norm(&vectors, left.plain.data, sum.plain.data);
    }
    return corrie_columns_store(context, &sum);
}

static corrie_status call(corrie_context *context, const corrie_array *x, const corrie_array *y, bool is_dot,
                          const corrie_array *result) {
    CORRIE_TRY(corrie_context_check(context));
    const int caller_device = corrie_enter(context);
    corrie_arena scratch = {.context = context};
    const corrie_status status = sum_over(&scratch, x, y, is_dot, result);
    corrie_arena_release(&scratch);
    return corrie_leave(context, caller_device, status);
}

corrie_status corrie_dot(corrie_context *context, const corrie_array *x, const corrie_array *y,
                         const corrie_array *result) {
    return call(context, x, y, true, result);
}

corrie_status corrie_norm(corrie_context *context, const corrie_array *x, const corrie_array *result) {
    return call(context, x, NULL, false, result);
}
