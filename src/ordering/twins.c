/* Merges twins: adjacent nodes whose other neighbours are the same, such as the unknowns at one point of a mesh. Some
 * order of least fill eliminates twins together (Ashcraft, SIAM J. Sci. Comput. 16, 1995), and with three to a point
 * the graph has a ninth of the edges. */
#include "ordering/graph.h"

#include <string.h>

static inline uint32_t scramble(int32_t v) {
    const uint32_t product = (uint32_t)v * CORRIE_GOLDEN;
    return product ^ (product >> 15);
}

/* Twins have the same sum over themselves and their neighbours. */
static uint32_t fingerprint(const corrie_graph *graph, int32_t v) {
    uint32_t sum = scramble(v);
    for (int64_t e = graph->offsets[v]; e < graph->offsets[v + 1]; e++)
        sum += scramble(graph->neighbours[e]);
    return sum;
}

/* u < v is neighbour number `at` of v. The lists of twins differ only in that u's lacks u and v's lacks v. */
static bool are_twins(const corrie_graph *graph, int32_t u, int32_t v, int32_t at) {
    const int32_t degree = corrie_graph_degree(graph, v);
    const int32_t *of_u = graph->neighbours + graph->offsets[u], *of_v = graph->neighbours + graph->offsets[v];
    if (corrie_graph_degree(graph, u) != degree || memcmp(of_u, of_v, (size_t)at * sizeof *of_u) != 0)
        return false;
    while (at + 1 < degree && of_u[at] == of_v[at + 1] && of_u[at] < v)
        at++;
    return of_u[at] == v && memcmp(of_u + at + 1, of_v + at + 1, (size_t)(degree - at - 1) * sizeof *of_u) == 0;
}

static int32_t first_twin(const corrie_graph *graph, const uint32_t *fingerprints, int32_t v) {
    const int32_t *neighbours = graph->neighbours + graph->offsets[v], degree = corrie_graph_degree(graph, v);
    for (int32_t k = 0; k < degree && neighbours[k] < v; k++)
        if (fingerprints[neighbours[k]] == fingerprints[v] && are_twins(graph, neighbours[k], v, k))
            return neighbours[k];
    return v;
}

/* Sets each node's leader, the first of its twins, and returns the number of leaders. */
static int32_t find_leaders(const corrie_graph *graph, uint32_t *fingerprints, int32_t *leader, int team) {
    int32_t leaders = 0;
#pragma omp parallel num_threads(team)
    {
#pragma omp for schedule(static)
        for (int32_t v = 0; v < graph->vertices; v++)
            fingerprints[v] = fingerprint(graph, v);
#pragma omp for schedule(static) reduction(+ : leaders) nowait
        for (int32_t v = 0; v < graph->vertices; v++) {
            leader[v] = first_twin(graph, fingerprints, v);
            leaders += leader[v] == v;
        }
    }
    return leaders;
}

/* The neighbours of a leader that are leaders, as vertices. `out` may be NULL, to count them. */
static int32_t merged_neighbours(const corrie_graph *nodes, const int32_t *leader, const int32_t *vertex_of, int32_t v,
                                 int32_t *out) {
    int32_t count = 0;
    for (int64_t e = nodes->offsets[v]; e < nodes->offsets[v + 1]; e++) {
        const int32_t u = nodes->neighbours[e];
        if (out && leader[u] == u)
            out[count] = vertex_of[u];
        count += leader[u] == u;
    }
    return count;
}

/* merged->vertices is the number of leaders. */
static corrie_status merge(corrie_arena *arena, const corrie_graph *nodes, const int32_t *leader, int32_t *vertex_of,
                           int team, corrie_graph *merged) {
    merged->offsets = corrie_host_zeros(arena, (int64_t)merged->vertices + 1, sizeof *merged->offsets);
    merged->weights = corrie_host_zeros(arena, merged->vertices, sizeof *merged->weights);
    CORRIE_TRY(arena->status);
    for (int32_t v = 0, next = 0; v < nodes->vertices; v++) {
        vertex_of[v] = leader[v] == v ? next++ : vertex_of[leader[v]];
        merged->weights[vertex_of[v]] += nodes->weights[v];
    }
#pragma omp parallel for num_threads(team) schedule(static)
    for (int32_t v = 0; v < nodes->vertices; v++)
        if (leader[v] == v)
            merged->offsets[vertex_of[v] + 1] = merged_neighbours(nodes, leader, vertex_of, v, NULL);
    for (int32_t v = 0; v < merged->vertices; v++)
        merged->offsets[v + 1] += merged->offsets[v];

    merged->neighbours = corrie_host_alloc(arena, merged->offsets[merged->vertices], sizeof *merged->neighbours);
    CORRIE_TRY(arena->status);
#pragma omp parallel for num_threads(team) schedule(static)
    for (int32_t v = 0; v < nodes->vertices; v++)
        if (leader[v] == v)
            merged_neighbours(nodes, leader, vertex_of, v, merged->neighbours + merged->offsets[vertex_of[v]]);
    return CORRIE_OK;
}

/* `vertex_of` is NULL if node v is vertex v. */
static corrie_status list_members(corrie_elimination *elimination, const corrie_graph *nodes,
                                  const int32_t *vertex_of) {
    const corrie_graph *graph = &elimination->graph;
    int32_t *offsets = corrie_host_alloc(&elimination->arena, (int64_t)graph->vertices + 1, sizeof *offsets);
    int32_t *members = corrie_host_alloc(&elimination->arena, elimination->columns, sizeof *members);
    CORRIE_TRY(elimination->arena.status);
    offsets[0] = 0;
    for (int32_t v = 0, start = 0; v < graph->vertices; start += graph->weights[v++])
        offsets[v + 1] = start; /* it moves to the vertex's end as the members are written */
    for (int32_t node = 0, column = 0; node < nodes->vertices; node++)
        for (int32_t k = 0; k < nodes->weights[node]; k++)
            members[offsets[(vertex_of ? vertex_of[node] : node) + 1]++] = column++;
    elimination->member_offsets = offsets;
    elimination->members = members;
    return CORRIE_OK;
}

/* Leaves elimination->graph empty if fewer than one node in twenty would go. */
static corrie_status try_merging(corrie_elimination *elimination, const corrie_graph *nodes, corrie_arena *work) {
    int32_t *leader = corrie_host_alloc(work, nodes->vertices, sizeof *leader);
    int32_t *spare = corrie_host_alloc(work, nodes->vertices, sizeof *spare);
    CORRIE_TRY(work->status);
    const int team = corrie_graph_team(work->context, corrie_graph_size(nodes));
    const int32_t leaders = find_leaders(nodes, (uint32_t *)spare, leader, team);
    if (leaders >= nodes->vertices - nodes->vertices / 20)
        return CORRIE_OK;
    elimination->graph.vertices = leaders;
    CORRIE_TRY(merge(&elimination->arena, nodes, leader, spare, team, &elimination->graph));
    return list_members(elimination, nodes, spare);
}

corrie_status corrie_elimination_set_graph(corrie_elimination *elimination, const corrie_pattern *pattern,
                                           bool merge_twins) {
    corrie_arena of_nodes = {.context = elimination->arena.context}, work = of_nodes;
    corrie_graph nodes = {0};
    corrie_pattern blocked = *pattern;
    corrie_status status = merge_twins ? corrie_pattern_find_blocks(pattern, &work, &blocked) : CORRIE_OK;
    if (status == CORRIE_OK)
        status = corrie_graph_from_pattern(&of_nodes, &blocked, &nodes);
    if (status == CORRIE_OK && merge_twins)
        status = try_merging(elimination, &nodes, &work);
    if (status == CORRIE_OK && elimination->graph.vertices == 0) {
        elimination->graph = nodes;
        corrie_arena_adopt(&elimination->arena, &of_nodes);
        if (elimination->columns > nodes.vertices)
            status = list_members(elimination, &nodes, NULL);
    }
    corrie_arena_release(&work);
    corrie_arena_release(&of_nodes);
    return status;
}
