/* The pattern of A'A, whose Cholesky factor has the structure of the R of A = Q R. No result depends on the threads. */
#ifndef CORRIE_ORDERING_COLUMNS_H
#define CORRIE_ORDERING_COLUMNS_H

#include "ordering/ordering.h"

CORRIE_BEGIN_C

/* The rows of a matrix of any shape, in host memory. Each row's indices rise, and there are fewer than 2^31 in all. */
typedef struct corrie_row_lists {
    int32_t rows, cols;
    int64_t *offsets;
    int32_t *indices;
} corrie_row_lists;

/* Unless `origin` is NULL, (*origin)[k] becomes the entry of `lists` that is entry k of the transpose. */
corrie_status corrie_row_lists_transpose(corrie_arena *arena, const corrie_row_lists *lists,
                                         corrie_row_lists *transposed, int32_t **origin);

/* The entries of A'A that are off its diagonal. If its lower triangle has more than `most`, counting stops, and
 * pattern->indices is NULL. */
corrie_status corrie_column_pattern(corrie_arena *arena, const corrie_row_lists *rows, const corrie_row_lists *columns,
                                    int64_t most, corrie_pattern *pattern);

CORRIE_END_C

#endif
