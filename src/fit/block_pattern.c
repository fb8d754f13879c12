/* Each list is sorted by row and column already, so a row of the pattern is a merge of the lists' next blocks. */
#include "fit/block_pattern.h"

typedef struct list_cursor {
    const corrie_pair_list *list;
    const int32_t *variable_pairs;
    int64_t *offsets;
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
    const corrie_pair_list *list = cursor->list;
    if (cursor->next == list->segments.count ||
        list->a->unknowns->first_node + cursor->variable_pairs[2 * cursor->next] != row)
        return INT32_MAX;
    return list->b->unknowns->first_node + cursor->variable_pairs[2 * cursor->next + 1];
}

static void merge_row(merge *state, int32_t row) {
    corrie_block_pattern *blocks = state->blocks;
    for (int32_t column = -1; column != row;) {
        column = row;
        for (int c = 0; c < state->cursor_count; c++)
            column = (int32_t)corrie_min(column, next_column(&state->cursors[c], row));
        for (list_cursor *cursor = state->cursors; cursor < state->cursors + state->cursor_count; cursor++)
            if (next_column(cursor, row) == column)
                cursor->offsets[cursor->next++] = blocks->value_count;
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
        state->cursors[state->cursor_count++] = (list_cursor){list, variable_pairs, state->blocks->list_offsets[k], 0};
        *block_count += count;
    }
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
    merge state = {blocks, .cursors = corrie_host_alloc(arena, pairs->list_count, sizeof(list_cursor))};
    CORRIE_TRY(arena->status);
    int64_t most_entries = nodes;
    CORRIE_TRY(open_cursors(arena, pairs, &state, &most_entries));
    blocks->pattern.indices = state.indices = corrie_host_alloc(arena, most_entries, sizeof(int32_t));
    CORRIE_TRY(arena->status);

    for (const corrie_unknown_table *table = schur->tables; table < schur->tables + schur->kept_count; table++)
        for (int32_t row = 0; row < table->rows; row++)
            sizes[table->first_node + row] = table->size;
    offsets[0] = 0;
    for (int32_t row = 0; row < nodes; row++) {
        merge_row(&state, row);
        offsets[row + 1] = state.entry_count;
    }
    return CORRIE_OK;
}
