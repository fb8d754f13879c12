/* The graph of a pattern. */
#include "ordering/graph.h"

#include <string.h>

enum {
    BLOCK_ROWS = 64
};

/* The lower triangle is mirrored without atomics or sorting: each thread owns a range of columns, and reads the rows in
 * order. `leftmost` lets it pass over the blocks of rows that have nothing in its range. */
typedef struct mirror {
    const corrie_pattern *pattern;
    corrie_graph *graph;
    int32_t *left_count; /* of each row: its entries left of the diagonal */
    int32_t *filled;     /* of each vertex: its neighbours so far */
    int32_t *leftmost;   /* of each block of rows: its least column */
} mirror;

static int32_t block_end(const corrie_pattern *pattern, int32_t block) {
    return (int32_t)corrie_min(pattern->nodes, ((int64_t)block + 1) * BLOCK_ROWS);
}

static void measure_block(const mirror *m, int32_t block) {
    const corrie_pattern *pattern = m->pattern;
    int32_t leftmost = pattern->nodes;
    for (int32_t i = block * BLOCK_ROWS, end = block_end(pattern, block); i < end; i++) {
        const int32_t *row = pattern->indices + pattern->offsets[i];
        const int32_t length = (int32_t)(pattern->offsets[i + 1] - pattern->offsets[i]);
        const int32_t left = corrie_count_below(row, length, i);
        m->left_count[i] = left;
        m->filled[i] = pattern->is_symmetric ? length - (left < length && row[left] == i) : left;
        m->graph->weights[i] = pattern->sizes ? pattern->sizes[i] : 1;
        if (left > 0 && row[0] < leftmost)
            leftmost = row[0];
    }
    m->leftmost[block] = leftmost;
}

/* Counts the mirror images of the entries in columns [begin, end), and with `store` writes them too. */
CORRIE_ALWAYS_INLINE void mirror_columns(const mirror *m, int32_t begin, int32_t end, bool store) {
    const corrie_pattern *pattern = m->pattern;
    const int64_t *offsets = m->graph->offsets;
    int32_t *neighbours = m->graph->neighbours, *filled = m->filled;
    for (int32_t block = begin / BLOCK_ROWS; block < corrie_ceil_div(pattern->nodes, BLOCK_ROWS); block++) {
        if (m->leftmost[block] >= end)
            continue;
        for (int32_t i = block * BLOCK_ROWS, last = block_end(pattern, block); i < last; i++) {
            const int32_t *row = pattern->indices + pattern->offsets[i], left = m->left_count[i];
            for (int32_t k = corrie_count_below(row, left, begin); k < left && row[k] < end; k++) {
                const int32_t j = row[k], slot = filled[j]++;
                if (store)
                    neighbours[offsets[j] + slot] = i;
            }
        }
    }
}

/* Copies what the rows themselves hold of their vertices' neighbours. */
static void copy_rows(const mirror *m, int32_t begin, int32_t end) {
    const corrie_pattern *pattern = m->pattern;
    for (int32_t i = begin; i < end; i++) {
        const int32_t left = m->left_count[i];
        const int32_t right = pattern->is_symmetric ? corrie_graph_degree(m->graph, i) - left : 0;
        int32_t *to = m->graph->neighbours + m->graph->offsets[i];
        if (left > 0)
            memcpy(to, pattern->indices + pattern->offsets[i], (size_t)left * sizeof *to);
        if (right > 0)
            memcpy(to + left, pattern->indices + pattern->offsets[i + 1] - right, (size_t)right * sizeof *to);
        m->filled[i] = left;
    }
}

static void count_neighbours(const mirror *m, int team) {
    const int32_t n = m->pattern->nodes, blocks = (int32_t)corrie_ceil_div(n, BLOCK_ROWS);
#pragma omp parallel for num_threads(team) schedule(static)
    for (int32_t block = 0; block < blocks; block++)
        measure_block(m, block);
    if (!m->pattern->is_symmetric) {
#pragma omp parallel for num_threads(team) schedule(static)
        for (int t = 0; t < team; t++)
            mirror_columns(m, corrie_share_start(n, t, team), corrie_share_start(n, t + 1, team), false);
    }
    int64_t total = 0;
    for (int32_t v = 0; v < n; v++) {
        m->graph->offsets[v] = total;
        total += m->filled[v];
    }
    m->graph->offsets[n] = total;
}

static void store_neighbours(const mirror *m, int team) {
    const int32_t n = m->pattern->nodes;
#pragma omp parallel for num_threads(team) schedule(static)
    for (int t = 0; t < team; t++) {
        const int32_t begin = corrie_share_start(n, t, team), end = corrie_share_start(n, t + 1, team);
        copy_rows(m, begin, end);
        if (!m->pattern->is_symmetric)
            mirror_columns(m, begin, end, true);
    }
}

corrie_status corrie_graph_from_pattern(corrie_arena *arena, const corrie_pattern *pattern, corrie_graph *graph) {
    const int64_t n = pattern->nodes;
    const int team = corrie_graph_team(arena->context, n + pattern->offsets[n]);
    graph->vertices = pattern->nodes;
    graph->offsets = corrie_host_alloc(arena, n + 1, sizeof *graph->offsets);
    graph->weights = corrie_host_alloc(arena, n, sizeof *graph->weights);
    int32_t *work = corrie_host_alloc(arena, 2 * n + corrie_ceil_div(n, BLOCK_ROWS), sizeof *work);
    CORRIE_TRY(arena->status);

    const mirror m = {pattern, graph, .left_count = work, .filled = work + n, .leftmost = work + 2 * n};
    count_neighbours(&m, team);
    graph->neighbours = corrie_host_alloc(arena, graph->offsets[n], sizeof *graph->neighbours);
    CORRIE_TRY(arena->status);
    store_neighbours(&m, team);
    corrie_free(arena, work);
    return CORRIE_OK;
}
