#include "krylov/cg_fused.h"

#if !CORRIE_WITH_CUDA
corrie_cg_fused_run *const corrie_cg_fused_iterate = NULL;
#endif

enum {
    ONE_BLOCK_WORK = 28
};

corrie_status corrie_cg_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_cg_fused *fused) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    const int blocks = corrie_fused_blocks(facts, ONE_BLOCK_WORK);
    CORRIE_TRY(corrie_fused_rows_init(arena, matrix, blocks, CORRIE_CG_FUSED_VECTORS, corrie_fused_room(facts->context),
                                      &fused->rows));
    if (fused->rows.blocks > 0)
        fused->mail = corrie_backend_alloc(arena, 2 * (int64_t)blocks + facts->rows, 2 * sizeof *fused->mail);
    return arena->status;
}
