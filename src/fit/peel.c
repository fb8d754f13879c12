/* A row with one column left is that column's equation, so the column can come next, and leaves all its other rows.
 * This is the singleton phase of sparse LU, and takes one pass over the entries. */
#include "fit/peel.h"

enum {
    BATCH = 32
};

/* With one column left, the exclusive or of those left is that column. */
typedef struct row_rest {
    int32_t count, columns;
} row_rest;

typedef struct peeling {
    const int64_t *offsets; /* of the columns, */
    const int32_t *members; /* and their rows */
    row_rest *rows;
    int32_t *queue, *places; /* a column is queued by each row that is left with it alone */
    int32_t queued, placed;
} peeling;

static void place(peeling *state, int32_t column) {
    if (state->places[column] >= 0)
        return;
    state->places[column] = state->placed++;
    for (int64_t e = state->offsets[column]; e < state->offsets[column + 1]; e++) {
        row_rest *row = &state->rows[state->members[e]];
        row->columns ^= column;
        if (--row->count == 1)
            state->queue[state->queued++] = row->columns;
    }
}

/* In a scattered order each column waits for memory three times in turn, so a batch waits together. */
static void place_batch(peeling *state, const int32_t *columns, int32_t count) {
    for (int32_t k = 0; k < count; k++) {
        __builtin_prefetch(&state->places[columns[k]]);
        __builtin_prefetch(&state->members[state->offsets[columns[k]]]);
    }
    for (int32_t k = 0; k < count; k++)
        for (int64_t e = state->offsets[columns[k]];
             e < corrie_min(state->offsets[columns[k] + 1], state->offsets[columns[k]] + BATCH); e++)
            __builtin_prefetch(&state->rows[state->members[e]]);
    for (int32_t k = 0; k < count; k++)
        place(state, columns[k]);
}

corrie_status corrie_peel(corrie_arena *scratch, const corrie_rows *columns, int32_t *places) {
    peeling state = {columns->offsets, columns->columns, corrie_host_zeros(scratch, columns->width, sizeof *state.rows),
                     corrie_host_alloc(scratch, columns->width, sizeof *state.queue), .places = places};
    CORRIE_TRY(scratch->status);
    for (int32_t j = 0; j < columns->count; j++) {
        places[j] = -1;
        for (int64_t e = state.offsets[j]; e < state.offsets[j + 1]; e++) {
            state.rows[state.members[e]].count++;
            state.rows[state.members[e]].columns ^= j;
        }
    }
    for (int32_t row = 0; row < columns->width; row++)
        if (state.rows[row].count == 1)
            state.queue[state.queued++] = state.rows[row].columns;
    for (int32_t first = 0, count = 0; first < state.queued; first += count) {
        count = (int32_t)corrie_min(BATCH, state.queued - first);
        place_batch(&state, state.queue + first, count);
    }
    for (int32_t j = 0; j < columns->count; j++)
        if (places[j] < 0)
            places[j] = state.placed++;
    return CORRIE_OK;
}
