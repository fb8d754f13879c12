/* A piece as a graph of its own, and its division by a cut. */
#include "ordering/multilevel.h"

static int64_t count_edges(const corrie_piece *piece, int32_t begin, int32_t end) {
    int64_t edges = 0;
    for (int32_t i = begin; i < end; i++)
        edges += corrie_graph_degree(piece->graph, piece->order[piece->begin + i]);
    return edges;
}

/* What a chunk has of the level: where its edges start, how many they are, and its vertices' weight. */
typedef struct extracted {
    int64_t start, edges;
    int32_t weight;
} extracted;

static void extract_chunk(const corrie_piece *piece, const corrie_level *level, int32_t begin, int32_t end,
                          extracted *chunk) {
    const corrie_graph graph = *piece->graph;
    const int32_t first = piece->begin, count = level->count, *position = piece->position;
    int32_t *neighbours = level->neighbours, weight = 0;
    int64_t next = chunk->start;
    for (int32_t i = begin; i < end; i++) {
        const int32_t v = piece->order[first + i];
        const int64_t start = next;
        for (int64_t e = graph.offsets[v], last = graph.offsets[v + 1]; e < last; e++) {
            const int32_t u = position[graph.neighbours[e]] - first;
            neighbours[next] = u;
            next += u < count;
        }
        level->vertices[i] = (corrie_level_vertex){start, (int32_t)(next - start), graph.weights[v]};
        weight += graph.weights[v];
    }
    chunk->edges = next - chunk->start;
    chunk->weight = weight;
}

corrie_status corrie_level_extract(const corrie_piece *piece, int max_chunks, corrie_scratch *scratch,
                                   corrie_level *level) {
    const int32_t n = piece->end - piece->begin;
    const int64_t work = n * (corrie_graph_size(piece->graph) / piece->graph->vertices);
    const int counters = corrie_chunk_count(n / 4, max_chunks), chunks = corrie_chunk_count(work, max_chunks);
    extracted parts[CORRIE_MAX_CHUNKS];
#pragma omp taskloop num_tasks(counters) if (counters > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        parts[c].edges = count_edges(piece, corrie_share_start(n, c, chunks), corrie_share_start(n, c + 1, chunks));
    int64_t room = 0;
    for (int c = 0; c < chunks; room += parts[c++].edges)
        parts[c].start = room;

    *level = (corrie_level){.count = n, .max_chunks = max_chunks};
    level->vertices = corrie_scratch_take(scratch, n, sizeof *level->vertices);
    level->neighbours = corrie_scratch_take(scratch, room, sizeof *level->neighbours);
    CORRIE_TRY(scratch->overflow.status);
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        extract_chunk(piece, level, corrie_share_start(n, c, chunks), corrie_share_start(n, c + 1, chunks), &parts[c]);
    for (int c = 0; c < chunks; c++) {
        level->edges += parts[c].edges;
        level->weight += parts[c].weight;
    }
    return CORRIE_OK;
}

corrie_status corrie_piece_divide(const corrie_piece *piece, const uint8_t *side, int max_chunks,
                                  corrie_scratch *scratch, int32_t counts[3]) {
    const int32_t n = piece->end - piece->begin;
    const int chunks = corrie_chunk_count(n / 2, max_chunks);
    int32_t next[CORRIE_MAX_CHUNKS][3], *vertices = corrie_scratch_take(scratch, n, sizeof *vertices);
    CORRIE_TRY(scratch->overflow.status);
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(next)
    for (int c = 0; c < chunks; c++) {
        const int32_t begin = corrie_share_start(n, c, chunks), end = corrie_share_start(n, c + 1, chunks);
        int32_t ones = 0, twos = 0;
        for (int32_t i = begin; i < end; i++) {
            vertices[i] = piece->order[piece->begin + i];
            ones += side[i] & 1;
            twos += side[i] >> 1;
        }
        next[c][0] = end - begin - ones - twos;
        next[c][1] = ones;
        next[c][2] = twos;
    }
    for (int32_t s = 0, start = piece->begin; s < 3; start += counts[s++]) {
        counts[s] = 0;
        for (int c = 0; c < chunks; c++) {
            const int32_t count = next[c][s];
            next[c][s] = start + counts[s];
            counts[s] += count;
        }
    }
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(next)
    for (int c = 0; c < chunks; c++) {
        int32_t places[3] = {next[c][0], next[c][1], next[c][2]};
        for (int32_t i = corrie_share_start(n, c, chunks), end = corrie_share_start(n, c + 1, chunks); i < end; i++) {
            const int32_t place = places[side[i]]++;
            piece->order[place] = vertices[i];
            __atomic_store_n(&piece->position[vertices[i]], place, __ATOMIC_RELAXED);
        }
    }
    return CORRIE_OK;
}
