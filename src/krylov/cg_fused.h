/* Conjugate gradients in one kernel; see fused.h. The blocks meet twice in an iteration. */
#ifndef CORRIE_KRYLOV_CG_FUSED_H
#define CORRIE_KRYLOV_CG_FUSED_H

#include "krylov/cg_steps.h"
#include "krylov/fused.h"

CORRIE_BEGIN_C

enum {
    CORRIE_CG_FUSED_VECTORS = 5
};

typedef struct corrie_cg_fused {
    corrie_fused_rows rows;
    double *mail; /* in device memory, pairs of numbers: two for each block, then one for each row */
} corrie_cg_fused;

/* Its memory is the arena's. Waits. */
corrie_status corrie_cg_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_cg_fused *fused);

/* The `iterate` of corrie_cg_extras, for no preconditioner or a diagonal one. NULL in a build without CUDA. */
typedef void corrie_cg_fused_run(void *fused, const corrie_cg_work *work, int64_t count);
extern corrie_cg_fused_run *const corrie_cg_fused_iterate;

CORRIE_END_C

#endif
