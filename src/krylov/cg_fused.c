/* Sharing a small matrix's rows among the blocks of the one-kernel iteration. */
#include "krylov/cg_fused.h"

#if !CORRIE_WITH_CUDA
corrie_cg_fused_run *const corrie_cg_fused_iterate = NULL;
#endif

enum {
    ROW_WORK = 3,                               /* a row costs about as much as three entries */
    ONE_BLOCK_WORK = 28 * CORRIE_FUSED_THREADS, /* up to here, meeting other blocks costs more than they save */
    WORK_OF_A_BLOCK = 2 * CORRIE_FUSED_THREADS
};

static int64_t shared_bytes_of(int64_t rows, int64_t entries, bool with_entries) {
    return 8 + rows * CORRIE_FUSED_ROW_BYTES +
           entries * (CORRIE_FUSED_PRODUCT_BYTES + (with_entries ? CORRIE_FUSED_ENTRY_BYTES : 0));
}

static int block_count(const corrie_context *context, int64_t work) {
    const int64_t most = corrie_min(context->gpu.multiprocessors, CORRIE_FUSED_THREADS);
    return work <= ONE_BLOCK_WORK ? 1 : (int)corrie_min(corrie_ceil_div(work, WORK_OF_A_BLOCK), most);
}

/* Gives each block its share of the work that is left. Returns the shared memory to ask for, or 0 if a block's rows do
 * not fit in `room`. */
static int64_t share_rows(const int64_t *offsets, int64_t rows, int blocks, int64_t room, int32_t *first_rows) {
    int64_t row = 0, bytes = 0;
    for (int block = 0; block < blocks; block++) {
        const int64_t first = row, left = offsets[rows] - offsets[first] + ROW_WORK * (rows - first);
        const int64_t share = corrie_ceil_div(left, blocks - block);
        while (row < rows && offsets[row] - offsets[first] + ROW_WORK * (row - first) < share)
            row++;
        if (block + 1 < blocks && row > first + 1 && offsets[row] - offsets[row - 1] > share)
            row--; /* an enormous row gets a block to itself */
        first_rows[block] = (int32_t)first;
        if (shared_bytes_of(row - first, offsets[row] - offsets[first], false) > room)
            return 0;
        bytes = corrie_max(bytes, shared_bytes_of(row - first, offsets[row] - offsets[first], true));
    }
    first_rows[blocks] = (int32_t)rows;
    return corrie_min(bytes, room);
}

static corrie_status plan(corrie_arena *arena, corrie_matrix *matrix, int blocks, int64_t room, corrie_arena *scratch,
                          corrie_cg_fused *fused) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    corrie_csr_pattern pattern;
    CORRIE_TRY(corrie_matrix_host_pattern(matrix, scratch, &pattern));
    int32_t *first_rows = corrie_host_alloc(scratch, blocks + 1, sizeof *first_rows);
    int32_t *offsets = corrie_host_alloc(scratch, facts->rows + 1, sizeof *offsets);
    CORRIE_TRY(scratch->status);
    fused->shared_bytes = share_rows(pattern.offsets, facts->rows, blocks, room, first_rows);
    if (fused->shared_bytes == 0)
        return CORRIE_OK;
    for (int64_t row = 0; row <= facts->rows; row++)
        offsets[row] = (int32_t)pattern.offsets[row];
    fused->blocks = blocks;
    fused->first_rows = corrie_backend_clone(arena, first_rows, blocks + 1, sizeof *first_rows);
    fused->offsets = corrie_backend_clone(arena, offsets, facts->rows + 1, sizeof *offsets);
    fused->columns = corrie_backend_clone(arena, pattern.columns, facts->nonzeros, sizeof *pattern.columns);
    fused->values = corrie_backend_alloc(arena, facts->nonzeros, corrie_real_size(facts->precision));
    fused->mail = corrie_backend_alloc(arena, 2 * (int64_t)blocks + facts->rows, 2 * sizeof *fused->mail);
    return arena->status;
}

corrie_status corrie_cg_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_cg_fused *fused) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    corrie_context *context = facts->context;
    *fused = (corrie_cg_fused){0};
    if (!corrie_on_gpu(context) || !facts->has_entries || facts->half || facts->streamed)
        return CORRIE_OK;
    const int blocks = block_count(context, facts->nonzeros + ROW_WORK * facts->rows);
    const int64_t room = context->gpu.shared_memory_limit - CORRIE_FUSED_STATIC_BYTES;
    if (shared_bytes_of(facts->rows, facts->nonzeros, false) > blocks * room ||
        !corrie_memory_fits(context, 12 * facts->nonzeros + 96 * facts->rows + 65536))
        return CORRIE_OK;
    corrie_arena scratch = {.context = context};
    const corrie_status status = plan(arena, matrix, blocks, room, &scratch, fused);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_cg_fused_refresh(const corrie_cg_fused *fused, corrie_matrix *matrix) {
    return fused->blocks > 0 ? corrie_matrix_copy_values(matrix, fused->values) : CORRIE_OK;
}
