/* A matrix so small that launches would cost more than its products iterates within one kernel. Each block keeps a run
 * of its rows in shared memory. */
#ifndef CORRIE_KRYLOV_FUSED_H
#define CORRIE_KRYLOV_FUSED_H

#include "sparse/matrix.h"

CORRIE_BEGIN_C

enum {
    CORRIE_FUSED_THREADS = 512, /* that work on a block's rows; also the most blocks */

    /* Shared memory. */
    CORRIE_FUSED_STATIC_BYTES = 2048,
    CORRIE_FUSED_PRODUCT_BYTES = 8,
    CORRIE_FUSED_ENTRY_BYTES = 8 + 4 /* more, if the block keeps its entries too */
};

/* The arrays are in device memory. */
typedef struct corrie_fused_rows {
    int blocks;           /* 0 if the matrix does not suit */
    int64_t shared_bytes; /* a multiple of 8 */
    int32_t *first_rows;  /* of each block, and the end */
    int32_t *offsets, *columns;
    void *values;
} corrie_fused_rows;

/* How many blocks should share a matrix, or 0 if it cannot be shared. One takes up to `one_block_work` entries for each
 * of its threads, as meeting other blocks would cost more than they save. */
int corrie_fused_blocks(const corrie_matrix_facts *facts, int one_block_work);

/* The dynamic shared memory that a block can have. */
static inline int64_t corrie_fused_room(const corrie_context *context) {
    return context->gpu.shared_memory_limit - CORRIE_FUSED_STATIC_BYTES;
}

/* A row has `vectors` numbers beside it in shared memory, of which a block has `room` bytes for this matrix. The memory
 * is the arena's. Waits. */
corrie_status corrie_fused_rows_init(corrie_arena *arena, corrie_matrix *matrix, int blocks, int vectors, int64_t room,
                                     corrie_fused_rows *rows);

/* Takes the matrix's present values. */
corrie_status corrie_fused_rows_refresh(const corrie_fused_rows *rows, corrie_matrix *matrix);

CORRIE_END_C

#endif
