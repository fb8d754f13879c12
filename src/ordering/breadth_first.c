/* Breadth-first search, and the renumbering of a scattered graph in its order. With neighbours far apart, nearly every
 * step of the ordering misses the cache, and chunks of vertices have too few edges of their own to be contracted at
 * once. */
#include "ordering/graph.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_TO_RENUMBER = 200000, /* vertices and edges */
    SAMPLES = 256,
    NEAR_SHARE = 16, /* neighbours are near if their numbers differ by less than this share of all */
    LOOKAHEAD = 8
};

/* Searches from the vertex at queue[begin], whose distance is set, and returns the queue's new end. */
static int32_t search_component(const corrie_graph *graph, int32_t begin, int32_t *distance, int32_t *queue) {
    const int64_t *offsets = graph->offsets;
    const int32_t *neighbours = graph->neighbours;
    int32_t end = begin + 1;
    for (int32_t k = begin; k < end; k++) {
        if (end - k > 2 * LOOKAHEAD) {
            __builtin_prefetch(&offsets[queue[k + 2 * LOOKAHEAD]]);
            __builtin_prefetch(&neighbours[offsets[queue[k + LOOKAHEAD]]]);
        }
        const int32_t v = queue[k], next = distance[v] + 1;
        for (int64_t e = offsets[v], last = offsets[v + 1]; e < last; e++) {
            const int32_t u = neighbours[e];
            if (distance[u] == CORRIE_UNREACHED) {
                distance[u] = next;
                queue[end++] = u;
            }
        }
    }
    return end;
}

void corrie_graph_search(const corrie_graph *graph, int32_t root, int32_t *distance, int32_t *queue) {
    for (int32_t end = 0, unseen = 0; root < graph->vertices; root = unseen) {
        distance[root] = end == 0 ? 0 : distance[queue[end - 1]] + 1;
        queue[end] = root;
        end = search_component(graph, end, distance, queue);
        while (unseen < graph->vertices && distance[unseen] != CORRIE_UNREACHED)
            unseen++;
    }
}

static bool is_scattered(const corrie_graph *graph) {
    int far = 0;
    for (uint32_t k = 0; k < SAMPLES; k++) {
        const int32_t v = corrie_spread(k, graph->vertices), degree = corrie_graph_degree(graph, v);
        if (degree > 0)
            far += abs(graph->neighbours[graph->offsets[v] + k % degree] - v) > graph->vertices / NEAR_SHARE;
    }
    return far > SAMPLES / 2;
}

/* Vertex k of `to` is vertex old[k] of `from`, and number[] is the inverse of old[]. */
static void copy_renumbered(const corrie_elimination *from, const int32_t *old, int32_t *number,
                            corrie_elimination *to) {
    const corrie_graph *source = &from->graph, *graph = &to->graph;
    const int32_t n = graph->vertices;
#pragma omp parallel for num_threads(from->arena.context->threads) schedule(static)
    for (int32_t k = 0; k < n; k++) {
        number[old[k]] = k;
        graph->weights[k] = source->weights[old[k]];
        graph->offsets[k + 1] = corrie_graph_degree(source, old[k]);
    }
    graph->offsets[0] = to->member_offsets[0] = 0;
    for (int32_t k = 0; k < n; k++) {
        graph->offsets[k + 1] += graph->offsets[k];
        to->member_offsets[k + 1] = to->member_offsets[k] + graph->weights[k];
    }
#pragma omp parallel for num_threads(from->arena.context->threads) schedule(static)
    for (int32_t v = 0; v < n; v++) {
        int32_t *out = graph->neighbours + graph->offsets[number[v]];
        for (int64_t e = source->offsets[v]; e < source->offsets[v + 1]; e++)
            *out++ = number[source->neighbours[e]];
        for (int32_t m = 0; m < source->weights[v]; m++)
            to->members[to->member_offsets[number[v]] + m] = corrie_elimination_column(from, v, m);
    }
}

corrie_status corrie_elimination_localise(corrie_elimination *elimination) {
    const int64_t n = elimination->graph.vertices;
    if (corrie_graph_size(&elimination->graph) < SMALLEST_TO_RENUMBER || !is_scattered(&elimination->graph))
        return CORRIE_OK;
    corrie_elimination local = *elimination;
    local.arena = (corrie_arena){.context = elimination->arena.context};
    local.graph.offsets = corrie_host_alloc(&local.arena, n + 1, sizeof *local.graph.offsets);
    local.graph.neighbours = corrie_host_alloc(&local.arena, elimination->graph.offsets[n], sizeof(int32_t));
    local.graph.weights = corrie_host_alloc(&local.arena, n, sizeof *local.graph.weights);
    local.member_offsets = corrie_host_alloc(&local.arena, n + 1, sizeof *local.member_offsets);
    local.members = corrie_host_alloc(&local.arena, local.columns, sizeof *local.members);
    int32_t *distance = corrie_host_alloc(&local.arena, 2 * n, sizeof *distance);
    if (!distance) {
        corrie_arena_release(&local.arena);
        return CORRIE_OUT_OF_MEMORY;
    }
    memset(distance, CORRIE_UNREACHED, (size_t)n * sizeof *distance);
    corrie_graph_search(&elimination->graph, 0, distance, distance + n);
    copy_renumbered(elimination, distance + n, distance, &local);
    corrie_free(&local.arena, distance);
    corrie_arena_release(&elimination->arena);
    *elimination = local;
    return CORRIE_OK;
}
