/* Products with a split matrix. */
#include "sparse/matrix_state.h"
#include "sparse/split.h"

static void multiply(const corrie_matrix *block, corrie_product product) {
    block->steps->multiply(block->storage, &product);
}

static void shuffle_edge(const corrie_matrix *matrix, corrie_shuffle_kind kind, const void *from, void *to) {
    const corrie_split *split = matrix->split;
    corrie_shuffle_run(matrix->facts.context, (corrie_shuffle){kind, matrix->facts.precision, split->border->facts.rows,
                                                               split->backend_edge_rows, from, to});
}

/* The dot product is this rank's term. After a stop the messages still go, as the host does not know of it. */
static corrie_status multiply_plain(corrie_matrix *matrix, const corrie_product *product) {
    corrie_split *split = matrix->split;
    CORRIE_TRY(corrie_route_start(&split->halo, product->x, split->ghosts));
    multiply(split->own, *product);
    CORRIE_TRY(corrie_route_finish(&split->halo, split->ghosts));
    if (split->border->facts.rows == 0)
        return CORRIE_OK;
    multiply(split->border, (corrie_product){.x = split->ghosts, .y = split->edge_y, .alpha = product->alpha});
    shuffle_edge(matrix, CORRIE_SCATTER_ADD, split->edge_y, product->y);
    if (product->dot) {
        const corrie_vectors one_double = {matrix->facts.context, .count = 1};
        shuffle_edge(matrix, CORRIE_GATHER, product->x, split->edge_x);
        corrie_vector_dot(&split->border->vectors, split->edge_x, split->edge_y, split->edge_dot, NULL);
        corrie_vector_combine(&one_double, 1, split->edge_dot, 1, product->dot);
    }
    return CORRIE_OK;
}

/* The border's sums go to the columns' owners while the own block is multiplied. */
static corrie_status multiply_transposed(corrie_matrix *matrix, const corrie_product *product) {
    corrie_split *split = matrix->split;
    corrie_matrix *own, *border;
    CORRIE_TRY(corrie_matrix_transposed(split->own, &own));
    CORRIE_TRY(corrie_matrix_transposed(split->border, &border));
    shuffle_edge(matrix, CORRIE_GATHER, product->x, split->edge_x);
    multiply(border, (corrie_product){.x = split->edge_x, .y = split->ghosts, .alpha = product->alpha});
    CORRIE_TRY(corrie_route_start_back(&split->halo, split->ghosts));
    multiply(own, *product);
    return corrie_route_finish_back(&split->halo, product->y);
}

corrie_status corrie_split_product(corrie_matrix *matrix, bool transposed, const corrie_product *product) {
    return transposed ? multiply_transposed(matrix, product) : multiply_plain(matrix, product);
}

static corrie_status apply_dot(void *state, const void *x, void *y, double *dot, const int32_t *stop) {
    (void)stop;
    return multiply_plain(state, &(corrie_product){.x = x, .y = y, .alpha = 1, .dot = dot});
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    return apply_dot(state, x, y, NULL, stop);
}

static corrie_status apply_transposed(void *state, const void *x, void *y, const int32_t *stop) {
    (void)stop;
    return multiply_transposed(state, &(corrie_product){.x = x, .y = y, .alpha = 1});
}

corrie_operator corrie_split_operator(corrie_matrix *matrix, bool transposed) {
    const corrie_matrix_facts *facts = &matrix->facts;
    return (corrie_operator){.rows = transposed ? facts->cols : facts->rows,
                             .cols = transposed ? facts->rows : facts->cols,
                             .precision = facts->precision,
                             .state = matrix,
                             .apply = transposed ? apply_transposed : apply,
                             .apply_dot = !transposed && facts->total_rows == facts->total_cols ? apply_dot : NULL};
}
