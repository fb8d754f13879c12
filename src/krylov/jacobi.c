#include "krylov/jacobi.h"

#include <string.h>

enum {
    LARGEST_NODE = 8,
    PLAIN_BLOCK = 4
};

corrie_status corrie_jacobi_init(corrie_arena *arena, const corrie_matrix_facts *facts, int block_size, bool definite,
                                 corrie_jacobi *jacobi) {
    CORRIE_TRY(corrie_vectors_init(facts->context, facts->rows, facts->precision, &jacobi->vectors));
    jacobi->block_size = block_size;
    jacobi->definite = definite;
    jacobi->inverse = corrie_backend_alloc(arena, facts->rows * block_size, corrie_real_size(facts->precision));
    jacobi->failed_row = corrie_backend_alloc(arena, 1, sizeof *jacobi->failed_row);
    return arena->status;
}

corrie_status corrie_jacobi_refresh(const corrie_jacobi *jacobi, corrie_matrix *matrix, int64_t *failed_row) {
    corrie_context *context = jacobi->vectors.context;
    int64_t row = INT64_MAX;
    CORRIE_TRY(corrie_matrix_diagonal_blocks(matrix, jacobi->block_size, jacobi->inverse));
    corrie_upload(context, jacobi->failed_row, &row, sizeof row);
    CORRIE_STEPS(context, corrie_jacobi)->invert(jacobi);
    CORRIE_TRY(corrie_download(context, &row, jacobi->failed_row, sizeof row));
    if (row == INT64_MAX)
        return CORRIE_OK;
    *failed_row = row;
    return CORRIE_FAIL(context, CORRIE_NOT_POSITIVE_DEFINITE,
                       "the matrix is not positive definite: the %s in row %lld is not positive",
                       jacobi->block_size == 1 ? "diagonal entry" : "diagonal block's pivot",
                       (long long)(row + corrie_matrix_facts_of(matrix)->index_base));
}

static corrie_status apply_dot(void *state, const void *x, void *y, double *dot, const int32_t *stop) {
    const corrie_jacobi *jacobi = state;
    CORRIE_STEPS(jacobi->vectors.context, corrie_jacobi)->apply_dot(jacobi, x, y, dot, stop);
    return CORRIE_OK;
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    return apply_dot(state, x, y, NULL, stop);
}

corrie_operator corrie_jacobi_operator(corrie_jacobi *jacobi) {
    return (corrie_operator){.rows = jacobi->vectors.count,
                             .cols = jacobi->vectors.count,
                             .precision = jacobi->vectors.single ? CORRIE_SINGLE : CORRIE_DOUBLE,
                             .capturable = true,
                             .state = jacobi,
                             .apply = apply,
                             .apply_dot = apply_dot};
}

static bool repeats_row_before(const corrie_csr_pattern *pattern, int64_t row) {
    const int64_t *at = pattern->offsets + row, length = at[1] - at[0];
    return length == at[0] - at[-1] &&
           memcmp(pattern->columns + at[0], pattern->columns + at[-1], (size_t)length * sizeof *pattern->columns) == 0;
}

/* The unknowns of a node have the same columns. A size fits if nine in ten of the rows inside its blocks say so. */
static int node_size(const corrie_csr_pattern *pattern, int64_t rows) {
    int64_t repeats[LARGEST_NODE + 1] = {0};
    for (int64_t row = 1; row < rows; row++)
        if (repeats_row_before(pattern, row))
            for (int size = 2; size <= LARGEST_NODE; size++)
                repeats[size] += row % size != 0;
    for (int size = LARGEST_NODE; size >= 2; size--)
        if (10 * repeats[size] >= 9 * (rows - corrie_ceil_div(rows, size)))
            return size;
    return PLAIN_BLOCK;
}

corrie_status corrie_jacobi_block_size(corrie_matrix *matrix, int *block_size) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    *block_size = PLAIN_BLOCK;
    if (facts->half) /* the whole pattern would take the memory that half storage saves */
        return CORRIE_OK;
    corrie_arena scratch = {.context = facts->context};
    corrie_csr_pattern pattern;
    const corrie_status status = corrie_matrix_host_pattern(matrix, &scratch, &pattern);
    if (status == CORRIE_OK)
        *block_size = node_size(&pattern, facts->rows);
    corrie_arena_release(&scratch);
    return status;
}
