#include "krylov/bidiagonal_fused.h"

#if !CORRIE_WITH_CUDA
corrie_bidiagonal_fused_run *const corrie_bidiagonal_fused_iterate = NULL;
#endif

enum {
    ONE_BLOCK_WORK = 14
};

corrie_status corrie_bidiagonal_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_bidiagonal_fused *fused) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    const int blocks = corrie_fused_blocks(facts, ONE_BLOCK_WORK);
    const int64_t room = corrie_fused_room(facts->context) / 2;
    corrie_arena own = {.context = facts->context};
    corrie_matrix *transposed = NULL;
    *fused = (corrie_bidiagonal_fused){0};
    corrie_status status = corrie_fused_rows_init(&own, matrix, blocks, 1, room, &fused->rows);
    if (status == CORRIE_OK && fused->rows.blocks > 0)
        status = corrie_matrix_transposed(matrix, &transposed);
    if (status == CORRIE_OK && transposed)
        status = corrie_fused_rows_init(&own, transposed, blocks, CORRIE_FUSED_COLUMN_VECTORS, room, &fused->cols);
    if (status == CORRIE_OK && fused->cols.blocks > 0) {
        corrie_arena_adopt(arena, &own);
        fused->mail = corrie_backend_alloc(arena, 4 * (int64_t)blocks + facts->rows + facts->cols, sizeof *fused->mail);
        return arena->status;
    }
    corrie_arena_release(&own);
    return status;
}

corrie_status corrie_bidiagonal_fused_refresh(const corrie_bidiagonal_fused *fused, corrie_matrix *matrix) {
    if (fused->cols.blocks == 0)
        return CORRIE_OK;
    CORRIE_TRY(corrie_fused_rows_refresh(&fused->rows, matrix));
    CORRIE_TRY(corrie_matrix_transposed(matrix, &matrix));
    return corrie_fused_rows_refresh(&fused->cols, matrix);
}
