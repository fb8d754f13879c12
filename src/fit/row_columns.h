/* A row system's Jacobian by columns. */
#ifndef CORRIE_FIT_ROW_COLUMNS_H
#define CORRIE_FIT_ROW_COLUMNS_H

#include "fit/row_scaling.h"
#include "problem/transpose.h"

typedef struct corrie_row_columns {
    corrie_context *context;
    const corrie_rows *jacobian;
    const corrie_row_vectors *vectors;
    corrie_transpose transpose;
    int64_t revision; /* rises with each new J */
} corrie_row_columns;

/* `jacobian` and `vectors` are borrowed, and the memory is the arena's. */
corrie_status corrie_row_columns_init(corrie_arena *arena, const corrie_rows *jacobian,
                                      const corrie_row_vectors *vectors, corrie_row_columns *columns);

/* Takes J's new values, and sets the norms and the gradient. It only queues work. */
void corrie_row_columns_summarise(corrie_row_columns *columns);

#endif
