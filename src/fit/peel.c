/* A row with one column left is that column's equation, so the column can come next, and leaves all its other rows.
 * This is the singleton phase of sparse LU, and takes one pass over the entries. */
#include "fit/peel.h"

/* With one column left, the exclusive or of those left is that column. */
typedef struct row_rest {
    int32_t count, columns;
} row_rest;

typedef struct peeling {
    const corrie_rows *columns;
    row_rest *rows;
    int32_t *ready, *places;
    int32_t placed;
} peeling;

/* Going on at once with the rows that become ready keeps to one part of memory. Rows past `first` wait for their turn.
 */
static void peel_from(peeling *state, int32_t first) {
    const int64_t *offsets = state->columns->offsets;
    state->ready[0] = first;
    for (int32_t waiting = 1; waiting > 0;) {
        const row_rest row = state->rows[state->ready[--waiting]];
        if (row.count != 1)
            continue;
        state->places[row.columns] = state->placed++;
        for (int64_t e = offsets[row.columns]; e < offsets[row.columns + 1]; e++) {
            const int32_t other = state->columns->columns[e];
            state->rows[other].columns ^= row.columns;
            if (--state->rows[other].count == 1 && other < first)
                state->ready[waiting++] = other;
        }
    }
}

corrie_status corrie_peel(corrie_arena *scratch, const corrie_rows *columns, int32_t *places) {
    peeling state = {columns, corrie_host_zeros(scratch, columns->width, sizeof *state.rows),
                     corrie_host_alloc(scratch, columns->width, sizeof *state.ready), .places = places};
    CORRIE_TRY(scratch->status);
    for (int32_t j = 0; j < columns->count; j++) {
        places[j] = -1;
        for (int64_t e = columns->offsets[j]; e < columns->offsets[j + 1]; e++) {
            state.rows[columns->columns[e]].count++;
            state.rows[columns->columns[e]].columns ^= j;
        }
    }
    for (int32_t row = 0; row < columns->width; row++)
        peel_from(&state, row);
    for (int32_t j = 0; j < columns->count; j++)
        if (places[j] < 0)
            places[j] = state.placed++;
    return CORRIE_OK;
}
