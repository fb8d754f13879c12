/* A Jacobian by columns, and its pattern on the host. */
#ifndef CORRIE_PROBLEM_TRANSPOSE_H
#define CORRIE_PROBLEM_TRANSPOSE_H

#include "dense/rows.h"

typedef struct corrie_transpose {
    corrie_rows rows; /* the columns of each never fall */
    int32_t *order;
} corrie_transpose;

/* Sets all but the values, in the arena's memory. */
corrie_status corrie_transpose_pattern(corrie_arena *arena, const corrie_rows *rows, corrie_transpose *transpose);

/* Queues the copying of the values, to memory that the caller has put in transpose->rows. */
void corrie_transpose_values(corrie_context *context, const corrie_rows *rows, const corrie_transpose *transpose);

/* The pattern where the host can read it: in the arena's memory, unless it is there already. Waits. */
corrie_status corrie_rows_host_pattern(corrie_arena *arena, const corrie_rows *rows, corrie_rows *on_host);

#endif
