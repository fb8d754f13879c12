#include "core/launch.cuh"
#include "direct/entries.h"

/* The last of `count` rising starts that is at most `item`. */
static __device__ int64_t range_holding(const int64_t *starts, int64_t count, int64_t item) {
    int64_t low = 0;
    for (; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= item ? count / 2 : 0;
    return low;
}

static __global__ void place_values(corrie_forest forest, corrie_entry_source source, int64_t *places) {
    const int64_t k = corrie_thread_index();
    if (k >= source.values)
        return;
    const int64_t block = source.block_starts ? range_holding(source.block_starts, source.blocks, k) : k;
    const int32_t node = (int32_t)range_holding(source.offsets, source.nodes, block);
    places[k] =
        corrie_place_value(&forest, &source, node, block, source.block_starts ? k - source.block_starts[block] : 0);
}

static __global__ void scatter_values(corrie_forest forest, corrie_scatter values) {
    if (corrie_thread_index() < values.count)
        corrie_scatter_value(&forest, &values, corrie_thread_index());
}

static __global__ void list_each_column(corrie_forest forest, corrie_factor_columns columns) {
    if (corrie_thread_index() < forest.columns)
        corrie_list_column(&forest, &columns, (int32_t)corrie_thread_index());
}

static void place(corrie_context *context, const corrie_forest *forest, const corrie_entry_source *source,
                  int64_t *places) {
    corrie_launch_each(context, place_values, source->values, *forest, *source, places);
}

static void scatter(corrie_context *context, const corrie_forest *forest, const corrie_scatter *values) {
    corrie_launch_each(context, scatter_values, values->count, *forest, *values);
}

static void list_columns(corrie_context *context, const corrie_forest *forest, const corrie_factor_columns *columns) {
    corrie_launch_each(context, list_each_column, forest->columns, *forest, *columns);
}

const corrie_entry_steps corrie_entry_cuda = {place, scatter, list_columns};
