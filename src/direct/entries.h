/* Single entries on their way into the fronts' panels, and out again as the columns of L. */
#ifndef CORRIE_DIRECT_ENTRIES_H
#define CORRIE_DIRECT_ENTRIES_H

#include "dense/fronts.h"
#include "dense/reduce.h"
#include "direct/symbolic.h"

CORRIE_BEGIN_C

/* A block pattern and its place in the factor, in back-end memory. */
typedef struct corrie_entry_source {
    int32_t nodes;
    int64_t blocks, values;
    const int64_t *offsets;
    const int32_t *indices;
    const int32_t *node_starts;  /* nodes + 1: each node's first scalar row; NULL if every node has one */
    const int64_t *block_starts; /* blocks + 1: each block's first value; NULL likewise */
    corrie_front_map map;
} corrie_entry_source;

/* L by columns, in back-end memory. While `rows` is NULL, offsets[j] receives the length of column j. */
typedef struct corrie_factor_columns {
    int32_t front_count, base;
    int64_t *offsets;
    int32_t *rows;
    double *values;
} corrie_factor_columns;

/* The values whose places are from `begin` to `end`. */
typedef struct corrie_scatter {
    int64_t count, begin, end;
    const int64_t *places;
    const void *values; /* in the forest's `vector_precision` */
} corrie_scatter;

/* Each queues its work. */
typedef struct corrie_entry_steps {
    /* Finds each value's offset in the store, or -1 for one above the diagonal. */
    void (*place)(corrie_context *context, const corrie_forest *forest, const corrie_entry_source *source,
                  int64_t *places);
    void (*scatter)(corrie_context *context, const corrie_forest *forest, const corrie_scatter *scatter);
    void (*list_columns)(corrie_context *context, const corrie_forest *forest, const corrie_factor_columns *columns);
} corrie_entry_steps;

extern const corrie_entry_steps corrie_entry_cpu, corrie_entry_cuda;

/* The place of the k-th value of a block in the row of `node`. */
CORRIE_SHARED int64_t corrie_place_value(const corrie_forest *forest, const corrie_entry_source *source, int32_t node,
                                         int64_t block, int64_t k) {
    int32_t i = node, j = source->indices[block];
    if (source->node_starts) {
        const int32_t width = source->node_starts[j + 1] - source->node_starts[j];
        i = source->node_starts[i] + (int32_t)(k / width);
        j = source->node_starts[j] + (int32_t)(k % width);
    }
    if (j > i)
        return -1;
    const corrie_front_entry entry = corrie_front_locate(&source->map, i, j);
    const corrie_front *front = forest->fronts + entry.supernode;
    return front->panel + corrie_packed_column(front->stride, forest->packing, entry.column) + entry.row;
}

CORRIE_SHARED void corrie_scatter_value(const corrie_forest *forest, const corrie_scatter *scatter, int64_t k) {
    const int64_t place = scatter->places[k];
    if (place < scatter->begin || place >= scatter->end)
        return;
    const double value = corrie_real_at(scatter->values, k, forest->vector_precision == CORRIE_SINGLE);
    corrie_set_real(forest->store, place, value, forest->precision == CORRIE_SINGLE);
}

/* Counts or lists the entries of a column of L that are not zero, which leaves out those that amalgamation added. */
CORRIE_SHARED void corrie_list_column(const corrie_forest *forest, const corrie_factor_columns *columns,
                                      int32_t column) {
    const corrie_front *front = forest->fronts;
    for (int32_t count = columns->front_count; count > 1; count -= count / 2)
        front += front[count / 2].first <= column ? count / 2 : 0;
    const int32_t j = column - front->first;
    const int64_t start = front->panel + corrie_packed_column(front->stride, forest->packing, j);
    int64_t next = columns->rows ? columns->offsets[column] - columns->base : 0;
    for (int32_t i = j; i < front->order; i++) {
        const double value = corrie_real_at(forest->store, start + i, forest->precision == CORRIE_SINGLE);
        if (value != 0 && columns->rows) {
            columns->rows[next] = columns->base + corrie_front_row(forest, front, i);
            columns->values[next] = value;
        }
        next += value != 0;
    }
    if (!columns->rows)
        columns->offsets[column] = next;
}

CORRIE_END_C

#endif
