#include "ordering/patterns.h"

#include <math.h>
#include <stdlib.h>

static void *resized(void *memory, int64_t count, size_t size) {
    memory = realloc(memory, ((size_t)count + 1) * size);
    if (!memory)
        abort();
    return memory;
}

void test_graph_join(test_graph *graph, int32_t i, int32_t j) {
    if (graph->count + 2 > graph->room) {
        graph->room = 2 * graph->room + 64;
        graph->entries = resized(graph->entries, graph->room, sizeof *graph->entries);
    }
    graph->entries[graph->count++] = (int64_t)i * graph->nodes + j;
    graph->entries[graph->count++] = (int64_t)j * graph->nodes + i;
}

void test_graph_add_grid(test_graph *graph, int32_t first, int32_t x, int32_t y, int32_t z) {
    for (int32_t k = 0; k < x * y * z; k++) {
        if (k % x + 1 < x)
            test_graph_join(graph, first + k, first + k + 1);
        if (k / x % y + 1 < y)
            test_graph_join(graph, first + k, first + k + x);
        if (k / (x * y) + 1 < z)
            test_graph_join(graph, first + k, first + k + x * y);
    }
}

void test_graph_add_clique(test_graph *graph, int32_t first, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        for (int32_t j = 0; j <= i; j++)
            test_graph_join(graph, first + i, first + j);
}

void test_graph_add_random(test_graph *graph, int64_t edges, double skew, uint64_t *seed) {
    for (int64_t k = 0; k < edges && graph->nodes > 0; k++) {
        const int32_t i = (int32_t)(test_random(seed) % (uint64_t)graph->nodes);
        test_graph_join(graph, i, (int32_t)(graph->nodes * pow(test_uniform(seed, 0, 1), skew)));
    }
}

void test_graph_copy_nodes(test_graph *graph, int32_t copies) {
    test_graph copy = {.nodes = graph->nodes * copies};
    for (int32_t v = 0; v < graph->nodes; v++)
        test_graph_add_clique(&copy, v * copies, copies);
    for (int64_t k = 0; k < graph->count; k += 2) {
        const int32_t i = (int32_t)(graph->entries[k] / graph->nodes), j = (int32_t)(graph->entries[k] % graph->nodes);
        for (int32_t c = 0; c < copies * copies; c++)
            test_graph_join(&copy, i * copies + c / copies, j * copies + c % copies);
    }
    test_graph_free(graph);
    *graph = copy;
}

int32_t *test_random_permutation(int32_t count, uint64_t *seed) {
    int32_t *permutation = resized(NULL, count, sizeof *permutation);
    for (int32_t k = 0; k < count; k++) {
        const int32_t other = (int32_t)(test_random(seed) % (uint64_t)(k + 1));
        permutation[k] = k;
        permutation[k] = permutation[other];
        permutation[other] = k;
    }
    return permutation;
}

void test_graph_shuffle(test_graph *graph, uint64_t *seed) {
    const int64_t n = graph->nodes;
    int32_t *number = test_random_permutation(graph->nodes, seed);
    for (int64_t k = 0; k < graph->count; k++)
        graph->entries[k] = number[graph->entries[k] / n] * n + number[graph->entries[k] % n];
    free(number);
}

void test_graph_draw_sizes(test_graph *graph, int32_t largest, uint64_t *seed) {
    graph->sizes = resized(graph->sizes, graph->nodes, sizeof *graph->sizes);
    for (int32_t v = 0; v < graph->nodes; v++)
        graph->sizes[v] = 1 + (int32_t)(test_random(seed) % (uint64_t)largest);
}

static int compare_entries(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

corrie_pattern test_graph_pattern(test_graph *graph, bool is_symmetric) {
    const int64_t n = graph->nodes;
    if (graph->count > 0)
        qsort(graph->entries, (size_t)graph->count, sizeof *graph->entries, compare_entries);
    graph->offsets = resized(graph->offsets, n + 1, sizeof *graph->offsets);
    graph->indices = resized(graph->indices, graph->count, sizeof *graph->indices);
    int64_t kept = 0;
    graph->offsets[0] = 0;
    for (int64_t row = 0, k = 0; row < n; row++) {
        for (; k < graph->count && graph->entries[k] < (row + 1) * n; k++) {
            const int64_t column = graph->entries[k] - row * n;
            if ((k == 0 || graph->entries[k] != graph->entries[k - 1]) && (is_symmetric || column <= row))
                graph->indices[kept++] = (int32_t)column;
        }
        graph->offsets[row + 1] = kept;
    }
    return (corrie_pattern){graph->nodes, graph->offsets, graph->indices, graph->sizes, is_symmetric};
}

void test_graph_free(test_graph *graph) {
    free(graph->entries);
    free(graph->offsets);
    free(graph->indices);
    free(graph->sizes);
    *graph = (test_graph){0};
}
