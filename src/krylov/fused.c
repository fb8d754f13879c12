/* Sharing a small matrix's rows among the blocks of a kernel. */
#include "krylov/fused.h"

enum {
    ROW_WORK = 3, /* a row costs about as much as three entries */
    WORK_OF_A_BLOCK = 2 * CORRIE_FUSED_THREADS
};

/* What a block has of shared memory, and what it must keep for a row. */
typedef struct budget {
    int64_t room, row_bytes;
} budget;

static int64_t shared_bytes_of(budget limits, int64_t rows, int64_t entries, bool with_entries) {
    const int64_t entry_bytes = CORRIE_FUSED_PRODUCT_BYTES + (with_entries ? CORRIE_FUSED_ENTRY_BYTES : 0);
    return corrie_round_up(8 + rows * limits.row_bytes + entries * entry_bytes, 8);
}

int corrie_fused_blocks(const corrie_matrix_facts *facts, int one_block_work) {
    if (!corrie_on_gpu(facts->context) || !facts->has_entries || facts->half || facts->streamed || facts->group)
        return 0;
    const int64_t work = facts->nonzeros + ROW_WORK * corrie_max(facts->rows, facts->cols);
    const int64_t most = corrie_min(facts->context->gpu.multiprocessors, CORRIE_FUSED_THREADS);
    if (work <= (int64_t)one_block_work * CORRIE_FUSED_THREADS)
        return 1;
    return (int)corrie_min(corrie_ceil_div(work, WORK_OF_A_BLOCK), most);
}

/* Gives each block its share of the work that is left. Returns the shared memory to ask for, or 0 if a block's rows do
 * not fit. */
static int64_t share_rows(const int64_t *offsets, int64_t rows, int blocks, budget limits, int32_t *first_rows) {
    int64_t row = 0, bytes = 0;
    for (int block = 0; block < blocks; block++) {
        const int64_t first = row, left = offsets[rows] - offsets[first] + ROW_WORK * (rows - first);
        const int64_t share = corrie_ceil_div(left, blocks - block);
        while (row < rows && offsets[row] - offsets[first] + ROW_WORK * (row - first) < share)
            row++;
        if (block + 1 < blocks && row > first + 1 && offsets[row] - offsets[row - 1] > share)
            row--; /* an enormous row gets a block to itself */
        first_rows[block] = (int32_t)first;
        if (shared_bytes_of(limits, row - first, offsets[row] - offsets[first], false) > limits.room)
            return 0;
        bytes = corrie_max(bytes, shared_bytes_of(limits, row - first, offsets[row] - offsets[first], true));
    }
    first_rows[blocks] = (int32_t)rows;
    return corrie_min(bytes, limits.room);
}

static corrie_status plan(corrie_arena *arena, corrie_matrix *matrix, int blocks, budget limits, corrie_arena *scratch,
                          corrie_fused_rows *fused) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    corrie_csr_pattern pattern;
    CORRIE_TRY(corrie_matrix_host_pattern(matrix, scratch, &pattern));
    int32_t *first_rows = corrie_host_alloc(scratch, blocks + 1, sizeof *first_rows);
    int32_t *offsets = corrie_host_alloc(scratch, facts->rows + 1, sizeof *offsets);
    CORRIE_TRY(scratch->status);
    fused->shared_bytes = share_rows(pattern.offsets, facts->rows, blocks, limits, first_rows);
    if (fused->shared_bytes == 0)
        return CORRIE_OK;
    for (int64_t row = 0; row <= facts->rows; row++)
        offsets[row] = (int32_t)pattern.offsets[row];
    fused->blocks = blocks;
    fused->first_rows = corrie_backend_clone(arena, first_rows, blocks + 1, sizeof *first_rows);
    fused->offsets = corrie_backend_clone(arena, offsets, facts->rows + 1, sizeof *offsets);
    fused->columns = corrie_backend_clone(arena, pattern.columns, facts->nonzeros, sizeof *pattern.columns);
    fused->values = corrie_backend_alloc(arena, facts->nonzeros, corrie_real_size(facts->precision));
    return arena->status;
}

corrie_status corrie_fused_rows_init(corrie_arena *arena, corrie_matrix *matrix, int blocks, int vectors, int64_t room,
                                     corrie_fused_rows *rows) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    const budget limits = {room / 8 * 8, 8 * (int64_t)vectors + 4};
    *rows = (corrie_fused_rows){0};
    if (shared_bytes_of(limits, facts->rows, facts->nonzeros, false) > blocks * room || facts->streamed ||
        !corrie_memory_fits(facts->context, 12 * facts->nonzeros + 96 * corrie_max(facts->rows, facts->cols) + 65536))
        return CORRIE_OK;
    corrie_arena scratch = {.context = facts->context};
    const corrie_status status = plan(arena, matrix, blocks, limits, &scratch, rows);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_fused_rows_refresh(const corrie_fused_rows *rows, corrie_matrix *matrix) {
    return rows->blocks > 0 ? corrie_matrix_copy_values(matrix, rows->values) : CORRIE_OK;
}
