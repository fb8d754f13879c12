/* Making a split matrix, and giving it new values. A rank's rows are assembled whole on the host, and then divided. */
#include "sparse/split.h"

#include "core/array.h"
#include "core/options.h"
#include "sparse/matrix_state.h"

enum {
    OWN,
    BORDER
};

corrie_status corrie_split_create(corrie_context *context, bool are_triplets, corrie_entries entries,
                                  const corrie_matrix_options *options, corrie_matrix **matrix) {
    entries.group = context ? corrie_group_of(context) : NULL;
    corrie_status status = corrie_matrix_from_entries(context, are_triplets, entries, options, matrix);
    status = corrie_group_conclude(entries.group, status);
    if (status != CORRIE_OK && matrix) {
        corrie_matrix_destroy(*matrix);
        *matrix = NULL;
    }
    return status;
}

corrie_status corrie_split_check_options(corrie_context *context, const corrie_matrix_options *given) {
    corrie_matrix_options options;
    CORRIE_TRY(corrie_options_read(context, corrie_matrix_option_table(), given, &options));
    if (options.mirror == CORRIE_TRIANGLE_NONE && !options.half_storage)
        return CORRIE_OK;
    return CORRIE_FAIL(context, CORRIE_UNSUPPORTED, "`%s` is not for several ranks: each gives its whole rows",
                       options.half_storage ? "half_storage" : "mirror");
}

void corrie_split_ranges(const corrie_matrix *matrix, corrie_range *rows, corrie_range *cols) {
    const corrie_matrix_facts *facts = &matrix->facts;
    *rows = facts->group ? corrie_range_of(facts->group, matrix->split->row_starts)
                         : (corrie_range){0, facts->rows, facts->rows};
    *cols = facts->group ? corrie_range_of(facts->group, matrix->split->col_starts)
                         : (corrie_range){0, facts->cols, facts->cols};
}

static corrie_status find_shape(corrie_matrix *matrix, const corrie_entries *entries) {
    corrie_matrix_facts *facts = &matrix->facts;
    corrie_group *group = facts->group;
    corrie_split *split = matrix->split;
    CORRIE_TRY(corrie_group_check_options(group, corrie_matrix_option_table(), &entries->options));
    CORRIE_TRY(corrie_group_check_same(group, (uint64_t)entries->cols, "the matrix's number of columns"));
    CORRIE_TRY(corrie_slices_find(group, &matrix->arena, entries->rows, &split->row_starts));
    facts->total_rows = split->row_starts[group->ranks];
    if (facts->total_rows > INT32_MAX)
        return CORRIE_FAIL(facts->context, CORRIE_TOO_LARGE, "the ranks have %lld rows: the limit is 2^31 - 1",
                           (long long)facts->total_rows);
    split->col_starts = corrie_host_alloc(&matrix->arena, group->ranks + 1, sizeof *split->col_starts);
    CORRIE_TRY(matrix->arena.status);
    for (int rank = 0; rank <= group->ranks; rank++)
        split->col_starts[rank] =
            facts->total_rows == entries->cols ? split->row_starts[rank] : entries->cols * rank / group->ranks;
    facts->cols = split->col_starts[group->rank + 1] - split->col_starts[group->rank];
    return CORRIE_OK;
}

/* A bit for each column of the whole matrix, and the number that are set before each word of them. */
typedef struct ghost_set {
    uint64_t *words;
    int32_t *before;
} ghost_set;

static int32_t ghost_number(const ghost_set *ghosts, int32_t column) {
    const uint64_t earlier = ghosts->words[column / 64] & ((UINT64_C(1) << column % 64) - 1);
    return ghosts->before[column / 64] + __builtin_popcountll(earlier);
}

/* Marks the border's entries and columns, and counts its rows and entries. */
static void find_border(const corrie_matrix *matrix, const corrie_csr *whole, const ghost_set *ghosts,
                        corrie_csr *border) {
    const int64_t first = matrix->split->col_starts[matrix->facts.group->rank], end = first + matrix->facts.cols;
    for (int64_t row = 0; row < whole->rows; row++) {
        const int64_t before = border->count;
        for (int64_t k = whole->offsets[row]; k < whole->offsets[row + 1]; k++) {
            const int32_t column = whole->columns[k];
            matrix->split->is_in_border[k] = column < first || column >= end;
            if (matrix->split->is_in_border[k]) {
                ghosts->words[column / 64] |= UINT64_C(1) << column % 64;
                border->count++;
            }
        }
        border->rows += border->count > before;
    }
    for (int64_t word = 0; word < corrie_ceil_div(whole->cols, 64); word++) {
        ghosts->before[word] = (int32_t)border->cols;
        border->cols += __builtin_popcountll(ghosts->words[word]);
    }
}

static void divide_columns(const corrie_matrix *matrix, const corrie_csr *whole, const ghost_set *ghosts,
                           const corrie_csr blocks[2]) {
    const corrie_split *split = matrix->split;
    const int64_t first = split->col_starts[matrix->facts.group->rank];
    int64_t own = 0, border = 0, edge = 0;
    for (int64_t row = 0; row < whole->rows; row++) {
        for (int64_t k = whole->offsets[row]; k < whole->offsets[row + 1]; k++) {
            if (split->is_in_border[k]) {
                const int32_t ghost = blocks[BORDER].columns[border++] = ghost_number(ghosts, whole->columns[k]);
                split->ghost_columns[ghost] = whole->columns[k];
            } else {
                blocks[OWN].columns[own++] = (int32_t)(whole->columns[k] - first);
            }
        }
        blocks[OWN].offsets[row + 1] = own;
        if (border > blocks[BORDER].offsets[edge]) {
            split->edge_rows[edge] = (int32_t)row;
            blocks[BORDER].offsets[++edge] = border;
        }
    }
}

static corrie_status divide_pattern(corrie_matrix *matrix, const corrie_csr *whole, corrie_arena *divided,
                                    corrie_csr blocks[2]) {
    corrie_split *split = matrix->split;
    const int64_t words = corrie_ceil_div(whole->cols, 64);
    const ghost_set ghosts = {corrie_host_zeros(divided, words, sizeof(uint64_t)),
                              corrie_host_alloc(divided, words, sizeof(int32_t))};
    split->is_in_border = corrie_host_alloc(&matrix->arena, whole->count, 1);
    CORRIE_TRY(divided->status);
    CORRIE_TRY(matrix->arena.status);
    find_border(matrix, whole, &ghosts, &blocks[BORDER]);
    blocks[OWN] =
        (corrie_csr){.rows = whole->rows, .cols = matrix->facts.cols, .count = whole->count - blocks[BORDER].count};
    for (corrie_csr *block = blocks; block <= blocks + BORDER; block++) {
        block->offsets = corrie_host_zeros(divided, block->rows + 1, sizeof *block->offsets);
        block->columns = corrie_host_alloc(divided, block->count, sizeof *block->columns);
    }
    split->edge_rows = corrie_host_alloc(&matrix->arena, blocks[BORDER].rows, sizeof *split->edge_rows);
    split->ghost_columns = corrie_host_alloc(&matrix->arena, blocks[BORDER].cols, sizeof *split->ghost_columns);
    CORRIE_TRY(divided->status);
    CORRIE_TRY(matrix->arena.status);
    divide_columns(matrix, whole, &ghosts, blocks);
    return CORRIE_OK;
}

static corrie_status divide_values(const corrie_split *split, const corrie_csr *whole, int64_t own_count,
                                   corrie_arena *divided, corrie_array values[2]) {
    const corrie_type type = whole->single ? CORRIE_FLOAT32 : CORRIE_FLOAT64;
    const size_t size = corrie_type_size(type);
    char *all = corrie_host_alloc(divided, whole->count, size);
    CORRIE_TRY(divided->status);
    int64_t next[2] = {0, own_count};
    for (int64_t k = 0; k < whole->count; k++)
        corrie_set_real(all, next[split->is_in_border[k]]++, corrie_real_at(whole->values, k, whole->single),
                        whole->single);
    values[OWN] = corrie_host_array(all, type, own_count, 1);
    values[BORDER] = corrie_host_array(all + (size_t)own_count * size, type, whole->count - own_count, 1);
    return CORRIE_OK;
}

static corrie_status assemble_and_divide(corrie_matrix *matrix, const corrie_entries *entries, corrie_arena *scratch,
                                         corrie_arena *divided, corrie_csr blocks[2], corrie_array values[2]) {
    corrie_context *context = matrix->facts.context;
    corrie_csr whole;
    CORRIE_TRY(corrie_matrix_open_scratch(matrix, INT64_MAX, scratch));
    CORRIE_TRY(corrie_check_room_for_rows(scratch->context, entries));
    matrix->assembly.arena.context = scratch->context;
    CORRIE_TRY(corrie_assemble_pattern(context, entries, 0, scratch, &matrix->assembly, &whole));
    CORRIE_TRY(corrie_assemble_values(context, entries->values, &matrix->assembly, scratch, &whole));
    matrix->facts.nonzeros = whole.count;
    CORRIE_TRY(divide_pattern(matrix, &whole, divided, blocks));
    return divide_values(matrix->split, &whole, blocks[OWN].count, divided, values);
}

static corrie_status store_block(const corrie_matrix_facts *facts, const corrie_csr *block, const corrie_array *values,
                                 corrie_matrix **stored) {
    const corrie_array offsets = corrie_host_array(block->offsets, CORRIE_INT64, block->rows + 1, 1);
    const corrie_array columns = corrie_host_array(block->columns, CORRIE_INT32, block->count, 1);
    const corrie_entries entries = {.rows = block->rows,
                                    .cols = block->cols,
                                    .offsets = &offsets,
                                    .col_indices = &columns,
                                    .values = values,
                                    .options = {.precision = facts->precision}};
    return corrie_matrix_create(facts->context, &entries, stored);
}

static corrie_status connect(corrie_matrix *matrix) {
    corrie_split *split = matrix->split;
    corrie_matrix_facts *facts = &matrix->facts;
    const corrie_matrix_facts *border = &split->border->facts;
    const size_t size = corrie_real_size(facts->precision);
    split->own->facts.index_base = facts->index_base + split->row_starts[facts->group->rank];
    facts->has_entries = true;
    facts->streamed = split->own->facts.streamed || border->streamed;
    split->backend_edge_rows = corrie_backend_clone(&matrix->arena, split->edge_rows, border->rows, sizeof(int32_t));
    split->ghosts = corrie_backend_alloc(&matrix->arena, border->cols, size);
    split->edge_y = corrie_backend_zeros(&matrix->arena, border->rows, size);
    split->edge_x = corrie_backend_alloc(&matrix->arena, border->rows, size);
    split->edge_dot = corrie_backend_zeros(&matrix->arena, 1, sizeof *split->edge_dot);
    CORRIE_TRY(matrix->arena.status);
    split->total_nonzeros = facts->nonzeros;
    CORRIE_TRY(corrie_group_total(facts->group, &split->total_nonzeros));
    return corrie_route_create(&matrix->arena, facts->group, facts->precision, split->col_starts, NULL,
                               split->ghost_columns, border->cols, &split->halo);
}

corrie_status corrie_split_fill(corrie_matrix *matrix, const corrie_entries *entries) {
    corrie_context *context = matrix->facts.context;
    const int64_t before = context->memory_in_use;
    matrix->facts.group = entries->group;
    corrie_split *split = matrix->split = corrie_host_zeros(&matrix->arena, 1, sizeof *split);
    CORRIE_TRY(matrix->arena.status);
    CORRIE_TRY(find_shape(matrix, entries));

    corrie_arena scratch = {0}, divided = {.context = context};
    corrie_csr blocks[2] = {{0}};
    corrie_array values[2];
    corrie_status status = assemble_and_divide(matrix, entries, &scratch, &divided, blocks, values);
    status = corrie_matrix_close_scratch(matrix, &scratch, status);
    if (status == CORRIE_OK)
        status = store_block(&matrix->facts, &blocks[OWN], &values[OWN], &split->own);
    if (status == CORRIE_OK)
        status = store_block(&matrix->facts, &blocks[BORDER], &values[BORDER], &split->border);
    corrie_arena_release(&divided);
    CORRIE_TRY(status);
    CORRIE_TRY(connect(matrix));
    matrix->resident_bytes = context->memory_in_use - before;
    return CORRIE_OK;
}

/* No rank changes its values before all have checked theirs. */
static corrie_status replace_values(corrie_matrix *matrix, const corrie_array *values, corrie_arena *scratch) {
    const corrie_split *split = matrix->split;
    corrie_csr whole = {.place = scratch->context, .count = matrix->facts.nonzeros, .single = matrix->vectors.single};
    corrie_array divided[2];
    CORRIE_TRY(corrie_assemble_values(matrix->facts.context, values, &matrix->assembly, scratch, &whole));
    CORRIE_TRY(divide_values(split, &whole, split->own->facts.nonzeros, scratch, divided));
    CORRIE_TRY(corrie_group_meet(matrix->facts.group));
    matrix->facts.version++;
    CORRIE_TRY(corrie_matrix_replace_values(split->own, &divided[OWN]));
    return corrie_matrix_replace_values(split->border, &divided[BORDER]);
}

corrie_status corrie_split_replace_values(corrie_matrix *matrix, const corrie_array *values) {
    corrie_arena scratch = {.context = matrix->assembly.arena.context};
    return corrie_matrix_close_scratch(matrix, &scratch, replace_values(matrix, values, &scratch));
}
