/* Each list is sorted by row and column already, so a row of the pattern is a merge of the lists' next blocks. */
#include "fit/block_pattern.h"

#include "core/slices.h"

typedef struct list_cursor {
    const int32_t *variable_pairs;
    int64_t count;
    int32_t first_row, first_column; /* the nodes of the two tables' first variables */
    int64_t *offsets;                /* NULL for another rank's blocks */
    int64_t next;
} list_cursor;

typedef struct merge {
    corrie_block_pattern *blocks;
    list_cursor *cursors;
    int cursor_count;
    int32_t *indices;
    int64_t entry_count;
} merge;

/* The node of the list's next block if that is in this row, and otherwise INT32_MAX. */
static int32_t next_column(const list_cursor *cursor, int32_t row) {
    if (cursor->next == cursor->count || cursor->first_row + cursor->variable_pairs[2 * cursor->next] != row)
        return INT32_MAX;
    return cursor->first_column + cursor->variable_pairs[2 * cursor->next + 1];
}

static void merge_row(merge *state, int32_t row) {
    corrie_block_pattern *blocks = state->blocks;
    for (int32_t column = -1; column != row;) {
        column = row;
        for (int c = 0; c < state->cursor_count; c++)
            column = (int32_t)corrie_min(column, next_column(&state->cursors[c], row));
        for (list_cursor *cursor = state->cursors; cursor < state->cursors + state->cursor_count; cursor++)
            if (next_column(cursor, row) == column) {
                if (cursor->offsets)
                    cursor->offsets[cursor->next] = blocks->value_count;
                cursor->next++;
            }
        blocks->diagonal_offsets[row] = blocks->value_count; /* the row's last block is the diagonal one */
        blocks->value_count += (int64_t)blocks->pattern.sizes[row] * blocks->pattern.sizes[column];
        state->indices[state->entry_count++] = column;
    }
}

static corrie_status open_cursors(corrie_arena *arena, const corrie_pairs *pairs, merge *state, int64_t *block_count) {
    for (int k = 0; k < pairs->list_count; k++) {
        const corrie_pair_list *list = &pairs->lists[k];
        const int64_t count = list->segments.count;
        int32_t *variable_pairs = corrie_host_alloc(arena, count, 2 * sizeof(int32_t));
        state->blocks->list_offsets[k] = corrie_host_alloc(arena, count, sizeof(int64_t));
        CORRIE_TRY(arena->status);
        CORRIE_TRY(
            corrie_download(arena->context, variable_pairs, list->variable_pairs, (size_t)count * 2 * sizeof(int32_t)));
        state->cursors[state->cursor_count++] = (list_cursor){variable_pairs,
                                                              count,
                                                              list->a->unknowns->first_node,
                                                              list->b->unknowns->first_node,
                                                              state->blocks->list_offsets[k],
                                                              0};
        *block_count += count;
    }
    return CORRIE_OK;
}

static corrie_status merge_rows(corrie_arena *arena, merge *state, int64_t *offsets, int64_t most_entries) {
    corrie_block_pattern *blocks = state->blocks;
    blocks->pattern.indices = state->indices = corrie_host_alloc(arena, most_entries, sizeof(int32_t));
    CORRIE_TRY(arena->status);
    offsets[0] = state->entry_count = blocks->value_count = 0;
    for (int32_t row = 0; row < blocks->pattern.nodes; row++) {
        merge_row(state, row);
        offsets[row + 1] = state->entry_count;
    }
    return CORRIE_OK;
}

/* Each rank's pattern becomes one more list of every rank, and the merge is done again. */
static corrie_status merge_ranks(corrie_arena *arena, corrie_group *group, merge *state, int64_t *offsets) {
    int64_t *starts = NULL;
    CORRIE_TRY(corrie_slices_find(group, arena, state->entry_count, &starts));
    const int64_t total = starts[group->ranks];
    int32_t(*own)[2] = corrie_host_alloc(arena, state->entry_count, sizeof *own);
    int32_t(*all)[2] = corrie_host_alloc(arena, total, sizeof *all);
    CORRIE_TRY(arena->status);
    for (int32_t row = 0; row < state->blocks->pattern.nodes; row++)
        for (int64_t k = offsets[row]; k < offsets[row + 1]; k++) {
            own[k][0] = row;
            own[k][1] = state->indices[k];
        }
    CORRIE_TRY(corrie_slices_move(group, (corrie_slice){starts[group->rank], state->entry_count, own},
                                  (corrie_slice){0, total, all}, sizeof *own));
    for (int c = 0; c < state->cursor_count; c++)
        state->cursors[c].next = 0;
    for (int rank = 0; rank < group->ranks; rank++)
        state->cursors[state->cursor_count++] =
            (list_cursor){all[starts[rank]], .count = starts[rank + 1] - starts[rank]};
    CORRIE_TRY(merge_rows(arena, state, offsets, total));
    const int64_t nodes = state->blocks->pattern.nodes;
    state->blocks->overlap = (double)(total - group->ranks * nodes) / (double)corrie_max(state->entry_count - nodes, 1);
    return CORRIE_OK;
}

corrie_status corrie_block_pattern_find(corrie_arena *arena, const corrie_schur *schur, const corrie_pairs *pairs,
                                        corrie_block_pattern *blocks) {
    const int32_t nodes = schur->node_count;
    int32_t *sizes = corrie_host_alloc(arena, nodes, sizeof *sizes);
    int64_t *offsets = corrie_host_alloc(arena, (int64_t)nodes + 1, sizeof *offsets);
    *blocks = (corrie_block_pattern){.pattern = {.nodes = nodes, .offsets = offsets, .sizes = sizes}};
    blocks->diagonal_offsets = corrie_host_alloc(arena, nodes, sizeof(int64_t));
    blocks->list_offsets = corrie_host_alloc(arena, pairs->list_count, sizeof(int64_t *));
    const int most_cursors = pairs->list_count + (schur->group ? schur->group->ranks : 0);
    merge state = {blocks, .cursors = corrie_host_alloc(arena, most_cursors, sizeof(list_cursor))};
    CORRIE_TRY(arena->status);
    int64_t most_entries = nodes;
    CORRIE_TRY(open_cursors(arena, pairs, &state, &most_entries));
    for (const corrie_unknown_table *table = schur->tables; table < schur->tables + schur->kept_count; table++)
        for (int32_t row = 0; row < table->rows; row++)
            sizes[table->first_node + row] = table->size;
    CORRIE_TRY(merge_rows(arena, &state, offsets, most_entries));
    return schur->group ? merge_ranks(arena, schur->group, &state, offsets) : CORRIE_OK;
}
