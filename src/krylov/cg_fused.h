/* Conjugate gradients in one kernel, for a matrix so small that launches would cost more than its products. Each block
 * keeps a run of rows in shared memory, and the blocks meet twice in an iteration. */
#ifndef CORRIE_KRYLOV_CG_FUSED_H
#define CORRIE_KRYLOV_CG_FUSED_H

#include "krylov/cg_steps.h"
#include "sparse/matrix.h"

CORRIE_BEGIN_C

enum {
    CORRIE_FUSED_THREADS = 512, /* in a block; also the most blocks */

    /* Shared memory. */
    CORRIE_FUSED_STATIC_BYTES = 2048,
    CORRIE_FUSED_ROW_BYTES = 5 * 8 + 4,
    CORRIE_FUSED_PRODUCT_BYTES = 8,
    CORRIE_FUSED_ENTRY_BYTES = 8 + 4 /* more, if the block keeps its entries too */
};

/* All in device memory. */
typedef struct corrie_cg_fused {
    int blocks; /* 0 if the matrix does not suit */
    int64_t shared_bytes;
    int32_t *first_rows; /* of each block, and the end */
    int32_t *offsets, *columns;
    void *values;
    double *mail; /* pairs of numbers: two for each block, then one for each row */
} corrie_cg_fused;

/* Its memory is the arena's. Waits. */
corrie_status corrie_cg_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_cg_fused *fused);
corrie_status corrie_cg_fused_refresh(const corrie_cg_fused *fused, corrie_matrix *matrix);

/* The `iterate` of corrie_cg_extras, for no preconditioner or a diagonal one. NULL in a build without CUDA. */
typedef void corrie_cg_fused_run(void *fused, const corrie_cg_work *work, int64_t count);
extern corrie_cg_fused_run *const corrie_cg_fused_iterate;

CORRIE_END_C

#endif
