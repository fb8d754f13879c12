/* Products with a matrix: as an operator, and for callers. */
#include "dense/columns.h"
#include "sparse/matrix_state.h"
#include "sparse/split.h"

static corrie_status call_back(const corrie_matrix *matrix, bool transposed, const void *x, void *y) {
    corrie_context *context = matrix->facts.context;
    const int code =
        (transposed ? matrix->apply_transposed : matrix->apply)(matrix->callback_data, x, y, context->stream);
    return code == 0 ? CORRIE_OK
                     : CORRIE_FAIL(context, CORRIE_CALLBACK_FAILED, "the matrix's callback returned %d", code);
}

static corrie_status apply_dot(void *state, const void *x, void *y, double *dot, const int32_t *stop) {
    const corrie_matrix *matrix = state;
    matrix->steps->multiply(matrix->storage, &(corrie_product){.x = x, .y = y, .alpha = 1, .dot = dot, .stop = stop});
    return CORRIE_OK;
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_matrix *matrix = state;
    return matrix->storage ? apply_dot(state, x, y, NULL, stop) : call_back(matrix, false, x, y);
}

static corrie_status apply_update(void *state, const void *x, void *y, const double *factors, double *square,
                                  const int32_t *stop) {
    const corrie_matrix *matrix = state;
    matrix->steps->multiply(matrix->storage,
                            &(corrie_product){.x = x, .y = y, .factors = factors, .dot = square, .stop = stop});
    return CORRIE_OK;
}

corrie_operator corrie_matrix_operator(corrie_matrix *matrix) {
    if (matrix->split)
        return corrie_split_operator(matrix, false);
    const corrie_matrix_facts *facts = &matrix->facts;
    return (corrie_operator){.rows = facts->rows,
                             .cols = facts->cols,
                             .precision = facts->precision,
                             .capturable = facts->has_entries && !facts->streamed,
                             .state = matrix,
                             .apply = apply,
                             .apply_dot = facts->has_entries && facts->rows == facts->cols ? apply_dot : NULL,
                             .apply_update = matrix->storage && matrix->storage->updates ? apply_update : NULL};
}

static corrie_status check_transposable(const corrie_matrix *matrix) {
    if (matrix->facts.has_entries || matrix->apply_transposed)
        return CORRIE_OK;
    return CORRIE_FAIL(matrix->facts.context, CORRIE_UNSUPPORTED, "the matrix was given no `apply_transposed`");
}

static corrie_status call_back_transposed(void *state, const void *x, void *y, const int32_t *stop) {
    (void)stop;
    return call_back(state, true, x, y);
}

corrie_status corrie_matrix_transposed_operator(corrie_matrix *matrix, corrie_operator *transposed) {
    CORRIE_TRY(check_transposable(matrix));
    if (matrix->split) {
        *transposed = corrie_split_operator(matrix, true);
        return CORRIE_OK;
    }
    if (matrix->storage)
        CORRIE_TRY(corrie_matrix_transposed(matrix, &matrix));
    *transposed = corrie_matrix_operator(matrix);
    if (!matrix->storage) {
        transposed->rows = matrix->facts.cols;
        transposed->cols = matrix->facts.rows;
        transposed->apply = call_back_transposed;
    }
    return CORRIE_OK;
}

static corrie_status callback_product(const corrie_matrix *matrix, bool transposed, const corrie_product *product) {
    if (product->alpha == 1 && product->beta == 0)
        return call_back(matrix, transposed, product->x, product->y);
    corrie_vectors vectors = matrix->vectors;
    vectors.count = transposed ? matrix->facts.cols : matrix->facts.rows;
    corrie_arena scratch = {.context = vectors.context};
    void *plain = corrie_backend_alloc(&scratch, vectors.count, corrie_real_size(matrix->facts.precision));
    const corrie_status status = plain ? call_back(matrix, transposed, product->x, plain) : scratch.status;
    if (status == CORRIE_OK)
        corrie_vector_combine(&vectors, product->alpha, plain, product->beta, product->y);
    corrie_arena_release(&scratch);
    return status;
}

static corrie_status run_product(corrie_matrix *matrix, bool transposed, const corrie_product *product) {
    if (matrix->split)
        return corrie_split_product(matrix, transposed, product);
    if (!matrix->storage)
        return callback_product(matrix, transposed, product);
    if (transposed)
        CORRIE_TRY(corrie_matrix_transposed(matrix, &matrix));
    matrix->steps->multiply(matrix->storage, product);
    return CORRIE_OK;
}

corrie_status corrie_matrix_product(corrie_matrix *matrix, double alpha, const void *x, double beta, void *y) {
    return run_product(matrix, false, &(corrie_product){.x = x, .y = y, .alpha = alpha, .beta = beta});
}

static corrie_status multiply_columns(corrie_matrix *matrix, bool transposed, corrie_product product,
                                      const corrie_array *x, const corrie_array *y, corrie_arena *scratch) {
    const corrie_matrix_facts *facts = &matrix->facts;
    corrie_context *context = facts->context;
    if (transposed)
        CORRIE_TRY(check_transposable(matrix));
    CORRIE_TRY(corrie_array_check(context, x, transposed ? facts->rows : facts->cols, -1, "x"));
    CORRIE_TRY(corrie_check_real_output(context, y, transposed ? facts->cols : facts->rows, x->cols, "y"));
    const corrie_type type = corrie_real_type(facts->precision);
    corrie_columns in, out;
    CORRIE_TRY(corrie_columns_open(scratch, x, type, CORRIE_COLUMNS_READ, &in));
    CORRIE_TRY(corrie_columns_open(scratch, y, type, product.beta == 0 ? 0 : CORRIE_COLUMNS_READ, &out));
    if (corrie_columns_overlap(&in, &out))
        CORRIE_TRY(corrie_columns_open(scratch, x, type, CORRIE_COLUMNS_READ | CORRIE_COLUMNS_APART, &in));
    CORRIE_TRY(
        corrie_group_check_same(facts->group, 2 * (uint64_t)x->cols + transposed, "the product that they ask for"));
    for (int64_t k = 0; k < x->cols && (y->rows > 0 || facts->group); k++) {
        product.x = corrie_column(&in, k);
        product.y = corrie_column(&out, k);
        CORRIE_TRY(run_product(matrix, transposed, &product));
    }
    return corrie_columns_store(context, &out);
}

static corrie_status multiply(corrie_matrix *matrix, bool transposed, double alpha, const corrie_array *x, double beta,
                              const corrie_array *y) {
    if (!matrix)
        return CORRIE_INVALID_ARGUMENT;
    corrie_arena scratch = {.context = matrix->facts.context};
    const int caller_device = corrie_enter(scratch.context);
    const corrie_status status =
        multiply_columns(matrix, transposed, (corrie_product){.alpha = alpha, .beta = beta}, x, y, &scratch);
    corrie_arena_release(&scratch);
    return corrie_group_conclude(matrix->facts.group, corrie_leave(scratch.context, caller_device, status));
}

corrie_status corrie_matrix_multiply(corrie_matrix *matrix, double alpha, const corrie_array *x, double beta,
                                     const corrie_array *y) {
    return multiply(matrix, false, alpha, x, beta, y);
}

corrie_status corrie_matrix_multiply_transposed(corrie_matrix *matrix, double alpha, const corrie_array *x, double beta,
                                                const corrie_array *y) {
    return multiply(matrix, true, alpha, x, beta, y);
}
