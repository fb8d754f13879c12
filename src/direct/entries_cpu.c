#include "direct/entries.h"

enum {
    PARALLEL_ENTRIES = 15000
};

static void place_row(const corrie_forest *forest, const corrie_entry_source *source, int32_t node, int64_t *places) {
    for (int64_t block = source->offsets[node]; block < source->offsets[node + 1]; block++) {
        const int64_t start = source->block_starts ? source->block_starts[block] : block;
        const int64_t end = source->block_starts ? source->block_starts[block + 1] : block + 1;
        for (int64_t k = start; k < end; k++)
            places[k] = corrie_place_value(forest, source, node, block, k - start);
    }
}

static void place(corrie_context *context, const corrie_forest *forest, const corrie_entry_source *source,
                  int64_t *places) {
#pragma omp parallel for num_threads(context->threads) schedule(guided) if (source->values > PARALLEL_ENTRIES)
    for (int32_t node = 0; node < source->nodes; node++)
        place_row(forest, source, node, places);
}

static void scatter(corrie_context *context, const corrie_forest *forest, const corrie_scatter *values) {
#pragma omp parallel for num_threads(context->threads) schedule(static, 8192) if (values->count > PARALLEL_ENTRIES)
    for (int64_t k = 0; k < values->count; k++)
        corrie_scatter_value(forest, values, k);
}

static void list_columns(corrie_context *context, const corrie_forest *forest, const corrie_factor_columns *columns) {
#pragma omp parallel for num_threads(context->threads) schedule(dynamic, 64) if (forest->entries > PARALLEL_ENTRIES)
    for (int32_t column = 0; column < forest->columns; column++)
        corrie_list_column(forest, columns, column);
}

const corrie_entry_steps corrie_entry_cpu = {place, scatter, list_columns};
