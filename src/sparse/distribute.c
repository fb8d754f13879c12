/* Entries that rise by rows or by columns need no sorting to be transposed or mirrored: if each, and its image, is
 * appended to its row in turn, every row rises. Threads take shares of the entries, and count them first. */
#include "sparse/distribute.h"

#include <string.h>

enum {
    PARALLEL_ENTRIES = 20000,
    MOST_ROWS_PER_ENTRY = 4 /* a counter for each row would cost an emptier matrix more than sorting */
};

enum {
    RISES_BY_ROWS = 1,
    RISES_BY_COLUMNS = 2
};

typedef struct distribution {
    corrie_pass_data given;
    int shares, team;
    int32_t *next; /* for each share and row: its entries there, and then the place of its next within the row */
    int64_t *offsets;
    int32_t *columns, *sources;
} distribution;

typedef struct position {
    int32_t row, column;
} position;

/* *line is the row or column of an earlier entry, if there are offsets. */
CORRIE_ALWAYS_INLINE position position_of(const corrie_pass_data *given, int64_t entry, int32_t *line) {
    if (!given->offsets)
        return (position){given->row_indices[entry], given->col_indices[entry]};
    while (given->offsets[*line + 1] <= entry)
        ++*line;
    return given->by_columns ? (position){given->row_indices[entry], *line}
                             : (position){*line, given->col_indices[entry]};
}

static inline int order_of(position a, position b) {
    const int64_t rows = (int64_t)b.row - a.row, columns = (int64_t)b.column - a.column, large = INT64_C(1) << 31;
    return (rows * large + columns > 0) * RISES_BY_ROWS | (columns * large + rows > 0) * RISES_BY_COLUMNS;
}

CORRIE_ALWAYS_INLINE void append(const distribution *d, int32_t *next, position at, int64_t entry, bool store) {
    const int32_t within = next[at.row]++;
    if (store) {
        d->columns[d->offsets[at.row] + within] = at.column;
        d->sources[d->offsets[at.row] + within] = (int32_t)entry;
    }
}

/* Counts a share's entries or stores them. Counting returns the ways in which they rise, and stops if there is none. */
CORRIE_ALWAYS_INLINE int visit_share(distribution d, int share, bool store) {
    const corrie_pass_data *given = &d.given;
    const int64_t begin = given->given_count * share / d.shares, end = given->given_count * (share + 1) / d.shares;
    int32_t *next = d.next + share * given->csr.rows, line = 0;
    position last = {-1, -1};
    if (begin > 0) {
        line = given->offsets ? (int32_t)corrie_row_of_entry(given->offsets, corrie_pass_lines(given), begin - 1) : 0;
        last = position_of(given, begin - 1, &line);
    }
    if (!store)
        memset(next, 0, (size_t)given->csr.rows * sizeof *next);
    int order = RISES_BY_ROWS | RISES_BY_COLUMNS;
    for (int64_t entry = begin; entry < end && order; entry++) {
        const position at = position_of(given, entry, &line), image = {at.column, at.row};
        if (!store)
            order &= order_of(last, at);
        last = at;
        if (given->mirror == CORRIE_TRIANGLE_NONE) {
            append(&d, next, at, entry, store);
        } else if (given->mirror == CORRIE_TRIANGLE_LOWER ? at.column <= at.row : at.column >= at.row) {
            append(&d, next, given->half && at.column < at.row ? image : at, entry, store);
            if (!given->half && at.column != at.row)
                append(&d, next, image, entry, store);
        }
    }
    return order;
}

static bool count_entries(const distribution *d) {
    int order = RISES_BY_ROWS | RISES_BY_COLUMNS;
#pragma omp parallel for num_threads(d->team) schedule(static) reduction(& : order)
    for (int share = 0; share < d->shares; share++)
        order &= visit_share(*d, share, false);
    return order != 0;
}

static void find_offsets(const distribution *d) {
    const int64_t rows = d->given.csr.rows;
#pragma omp parallel for num_threads(d->team) schedule(static)
    for (int64_t row = 0; row < rows; row++) {
        int32_t length = 0;
        for (int32_t *next = d->next + row; next < d->next + d->shares * rows; next += rows) {
            length += *next;
            *next = length - *next;
        }
        d->offsets[row + 1] = length;
    }
    d->offsets[0] = 0;
    for (int64_t row = 0; row < rows; row++)
        d->offsets[row + 1] += d->offsets[row];
}

static corrie_status store_entries(distribution *d, corrie_arena *scratch, corrie_assembly *assembly, corrie_csr *csr) {
    d->offsets = corrie_backend_alloc(scratch, csr->rows + 1, sizeof *d->offsets);
    CORRIE_TRY(scratch->status);
    find_offsets(d);
    const int64_t count = d->offsets[csr->rows];
    d->columns = corrie_backend_alloc(scratch, count, sizeof *d->columns);
    CORRIE_TRY(scratch->status);
    d->sources = corrie_backend_alloc(&assembly->arena, count, sizeof *d->sources);
    CORRIE_TRY(assembly->arena.status);
#pragma omp parallel for num_threads(d->team) schedule(static)
    for (int share = 0; share < d->shares; share++)
        visit_share(*d, share, true);
    assembly->sources = d->sources;
    assembly->source_count = csr->count = count;
    csr->offsets = d->offsets;
    csr->columns = d->columns;
    return CORRIE_OK;
}

corrie_status corrie_distribute_entries(const corrie_pass_data *given, corrie_arena *scratch, corrie_assembly *assembly,
                                        corrie_csr *csr) {
    if (csr->rows == 0 || csr->rows > MOST_ROWS_PER_ENTRY * given->given_count)
        return CORRIE_OK;
    distribution d = {.given = *given, .team = given->given_count < PARALLEL_ENTRIES ? 1 : scratch->context->threads};
    d.shares = (int)corrie_min(d.team, 1 + 2 * given->given_count / csr->rows);
    d.next = corrie_backend_alloc(scratch, d.shares * csr->rows, sizeof *d.next);
    CORRIE_TRY(scratch->status);
    const corrie_status status = count_entries(&d) ? store_entries(&d, scratch, assembly, csr) : CORRIE_OK;
    corrie_free(scratch, d.next);
    return status;
}
