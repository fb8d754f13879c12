/* The graphs of a hierarchy: the finest from a piece, and each other by matching and contraction. */
#include "ordering/multilevel.h"

enum {
    NONE = -1,
    FREE = -2 /* the next member of a vertex that is in no cluster yet */
};

static int64_t count_edges(const corrie_piece *piece, int32_t begin, int32_t end) {
    int64_t edges = 0;
    for (int32_t i = begin; i < end; i++)
        edges += corrie_graph_degree(piece->graph, piece->order[piece->begin + i]);
    return edges;
}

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

/* The fine vertices [begin, end), and the clusters that start from them. */
typedef struct chunk {
    int32_t begin, end;
    int32_t clusters, first_cluster;
    int32_t deferred;    /* vertices whose best partner lies in another chunk */
    int32_t most_edges;  /* of one cluster's members */
    int64_t edges, room; /* of all its clusters: first their members', then their own; and where those go */
    int32_t *slots;
    int slot_bits;
} chunk;

typedef struct matching {
    const corrie_level *fine;
    corrie_contraction *result;
    int32_t max_weight;
    uint32_t variant;
    int32_t *seeds; /* a chunk lists its clusters' first members from its `begin` on */
} matching;

/* The free neighbour of v that is tied to it most strongly for its weight, or NONE. Vertices outside [begin, end) are
 * taken to be free, but lose ties. */
CORRIE_ALWAYS_INLINE int32_t best_partner(const matching *m, int32_t v, int32_t room, int32_t begin, int32_t end,
                                          bool has_strengths) {
    const corrie_level *fine = m->fine;
    const corrie_level_vertex vertex = fine->vertices[v];
    const int32_t *next_member = m->result->next_member;
    uint64_t best = 0;
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
        const int32_t u = fine->neighbours[e], weight = fine->vertices[u].weight;
        const bool inside = (uint32_t)(u - begin) < (uint32_t)(end - begin);
        const bool available = ((next_member[inside ? u : v] == FREE) | !inside) & (weight <= room);
        const float strength = has_strengths ? fine->strengths[e] : 1, rating = strength * strength / (float)weight;
        uint32_t rank;
        memcpy(&rank, &rating, sizeof rank);
        rank = (rank & ~0xffffU) + ((uint32_t)inside << 15) + (((uint32_t)(u ^ v) * m->variant) >> 9);
        const uint64_t key = ((uint64_t)rank << 32 | (uint32_t)~u) & -(uint64_t)available;
        best = key > best ? key : best;
    }
    return best == 0 ? NONE : (int32_t) ~(uint32_t)best;
}

/* Makes a cluster of v and its best partners in [begin, end), unless the very best is outside. */
CORRIE_ALWAYS_INLINE bool form_cluster(const matching *m, chunk *c, int32_t v, int32_t begin, int32_t end,
                                       bool has_strengths) {
    const corrie_level_vertex *vertices = m->fine->vertices;
    int32_t *next_member = m->result->next_member;
    int32_t room = m->max_weight - vertices[v].weight, last = v;
    int64_t edges = vertices[v].degree;
    for (int members = 1; members < 2; members++) {
        const int32_t u = best_partner(m, 0 ? last : v, room, begin, end, has_strengths);
        if (u < begin || u >= end) {
            if (u != NONE && last == v)
                return false;
            break;
        }
        next_member[last] = u;
        next_member[u] = NONE;
        last = u;
        room -= vertices[u].weight;
        edges += vertices[u].degree;
    }
    next_member[last] = NONE;
    m->seeds[c->begin + c->clusters++] = v;
    c->edges += edges + 1;
    c->most_edges = (int32_t)corrie_max(c->most_edges, corrie_min(edges, m->fine->count));
    return true;
}

/* The deferred vertices are listed in coarse_of[], which is not yet in use. */
static void match_chunk(const matching *m, chunk *shared) {
    chunk c = *shared;
    int32_t *next_member = m->result->next_member;
    for (int32_t v = c.begin; v < c.end; v++)
        next_member[v] = FREE;
    for (int32_t v = c.begin; v < c.end; v++) {
        if (next_member[v] == FREE && !(m->fine->strengths ? form_cluster(m, &c, v, c.begin, c.end, true)
                                                           : form_cluster(m, &c, v, c.begin, c.end, false)))
            m->result->coarse_of[c.begin + c.deferred++] = v;
    }
    *shared = c;
}

static void match_deferred(const matching *m, chunk *c) {
    for (int32_t k = 0; k < c->deferred; k++) {
        const int32_t v = m->result->coarse_of[c->begin + k];
        if (m->result->next_member[v] == FREE)
            form_cluster(m, c, v, 0, m->fine->count, m->fine->strengths != NULL);
    }
}

static void number_clusters(const matching *m, const chunk *c) {
    const corrie_contraction *result = m->result;
    for (int32_t k = 0; k < c->clusters; k++) {
        const int32_t cluster = c->first_cluster + k;
        result->first_member[cluster] = m->seeds[c->begin + k];
        for (int32_t v = m->seeds[c->begin + k]; v != NONE; v = result->next_member[v])
            result->coarse_of[v] = cluster;
    }
}

/* Sums the edges of each cluster's members by their far ends. A hash table gives each end's place among the chunk's
 * edges; places before the present cluster's count as empty, so the table is never cleared. The cluster's first place
 * collects the edges inside it, and is then skipped. No branch depends on whether an end is new. */
CORRIE_ALWAYS_INLINE void contract_clusters(const matching *m, chunk *c, bool has_strengths) {
    const corrie_level fine = *m->fine;
    const corrie_contraction result = *m->result;
    int32_t *ends = result.coarse.neighbours + c->room, *slots = c->slots, next = 0;
    float *strengths = result.coarse.strengths + c->room;
    const uint32_t mask = (uint32_t)((1ULL << c->slot_bits) - 1), shift = 32 - c->slot_bits;
    memset(slots, NONE, ((size_t)mask + 1) * sizeof *slots);
    for (int32_t cluster = c->first_cluster, last = cluster + c->clusters; cluster < last; cluster++) {
        const int32_t start = next++;
        int32_t weight = 0;
        slots[((uint32_t)cluster * 0x9e3779b1U) >> shift] = start;
        ends[start] = cluster;
        strengths[start] = 0;
        for (int32_t v = result.first_member[cluster]; v != NONE; v = result.next_member[v]) {
            const corrie_level_vertex vertex = fine.vertices[v];
            weight += vertex.weight;
            for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
                const int32_t end = result.coarse_of[fine.neighbours[e]];
                ends[next] = end;
                strengths[next] = 0;
                uint32_t slot = ((uint32_t)end * 0x9e3779b1U) >> shift;
                int32_t place;
                for (;; slot = (slot + 1) & mask) {
                    place = slots[slot];
                    place ^= (place ^ next) & -(int32_t)(place < start);
                    if (__builtin_expect(ends[place] == end, 1))
                        break;
                }
                slots[slot] = place;
                strengths[place] += has_strengths ? fine.strengths[e] : 1;
                next += place == next;
            }
        }
        result.coarse.vertices[cluster] = (corrie_level_vertex){c->room + start + 1, next - start - 1, weight};
    }
    c->edges = next - c->clusters;
}

static void contract_chunk(const matching *m, chunk *c) {
    if (m->fine->strengths)
        contract_clusters(m, c, true);
    else
        contract_clusters(m, c, false);
}

/* Gives each chunk its numbers, its room for edges and its hash table. */
static corrie_status lay_out(corrie_contraction *result, chunk *parts, int chunks, corrie_scratch *scratch) {
    corrie_level *coarse = &result->coarse;
    int64_t room = 0;
    for (chunk *c = parts; c < parts + chunks; c++) {
        if (c->edges > INT32_MAX)
            return CORRIE_FAIL(scratch->overflow.context, CORRIE_TOO_LARGE,
                               "the matrix has too many entries for nested dissection");
        c->first_cluster = coarse->count;
        c->room = room;
        c->slot_bits = (int)corrie_min(32, 64 - __builtin_clzll(4 * (uint64_t)c->most_edges + 512));
        c->slots = corrie_scratch_take(scratch, (int64_t)1 << c->slot_bits, sizeof *c->slots);
        coarse->count += c->clusters;
        room += c->edges;
    }
    result->first_member = corrie_scratch_take(scratch, coarse->count, sizeof *result->first_member);
    coarse->vertices = corrie_scratch_take(scratch, coarse->count, sizeof *coarse->vertices);
    coarse->neighbours = corrie_scratch_take(scratch, room, sizeof *coarse->neighbours);
    coarse->strengths = corrie_scratch_take(scratch, room, sizeof *coarse->strengths);
    return scratch->overflow.status;
}

corrie_status corrie_level_contract(const corrie_level *fine, int32_t max_weight, uint32_t variant,
                                    corrie_scratch *scratch, corrie_contraction *contraction) {
    const int32_t n = fine->count;
    *contraction = (corrie_contraction){.coarse = {.weight = fine->weight, .max_chunks = fine->max_chunks}};
    contraction->coarse_of = corrie_scratch_take(scratch, n, sizeof *contraction->coarse_of);
    contraction->next_member = corrie_scratch_take(scratch, n, sizeof *contraction->next_member);
    const matching m = {fine, contraction, max_weight, variant * 0x9e3779b1U,
                        corrie_scratch_take(scratch, n, sizeof(int32_t))};
    CORRIE_TRY(scratch->overflow.status);

    const int chunks = corrie_chunk_count(n + fine->edges, fine->max_chunks);
    chunk parts[CORRIE_MAX_CHUNKS];
    for (int c = 0; c < chunks; c++)
        parts[c] = (chunk){.begin = corrie_share_start(n, c, chunks), .end = corrie_share_start(n, c + 1, chunks)};
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        match_chunk(&m, &parts[c]);
    for (int c = 0; c < chunks; c++)
        match_deferred(&m, &parts[c]);

    CORRIE_TRY(lay_out(contraction, parts, chunks, scratch));
    const int numberers = corrie_chunk_count(n / 2, chunks);
#pragma omp taskloop num_tasks(numberers) if (numberers > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        number_clusters(&m, &parts[c]);
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        contract_chunk(&m, &parts[c]);
    for (int c = 0; c < chunks; c++)
        contraction->coarse.edges += parts[c].edges;
    return CORRIE_OK;
}
