/* The graphs of a hierarchy: the finest from a piece, and each other by matching and contraction. */
#include "ordering/multilevel.h"

enum {
    NONE = -1,
    FREE = -1,
    MAX_CANDIDATES = 32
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

typedef struct slot {
    int32_t cluster, end;
    uint32_t strength;
} slot;

/* The fine vertices [begin, end), and the clusters that start from them. */
typedef struct chunk {
    int32_t begin, end;
    int32_t clusters, first_cluster;
    int32_t deferred;    /* vertices that have most of their neighbours in other chunks */
    int32_t most_edges;  /* of one cluster's members */
    int64_t edges, room; /* of all its clusters: first their members', then their own; and where those go */
    slot *slots;
    int slot_bits;
} chunk;

/* Until the clusters are numbered, coarse_of[] holds each one's first member, its "seed", or FREE. */
typedef struct matching {
    const corrie_level *fine;
    corrie_contraction *result;
    int32_t max_weight, max_members;
    uint32_t variant;
    int32_t *seeds;   /* a chunk lists its seeds from its `begin` up, and its deferred vertices from its `end` down */
    int32_t *weights; /* by seed */
} matching;

static inline void enlist(const matching *m, int32_t seed, int32_t v) {
    m->result->coarse_of[v] = seed;
    m->result->next_member[v] = m->result->next_member[seed];
    m->result->next_member[seed] = v;
    m->weights[seed] += m->fine->vertices[v].weight;
}

/* Adds v to the cluster in [begin, end) that it is tied to most strongly for its weight, if any has room. */
static bool join_neighbour(const matching *m, int32_t v, int32_t begin, int32_t end) {
    const corrie_level *fine = m->fine;
    const corrie_level_vertex vertex = fine->vertices[v];
    int32_t best = NONE;
    float best_rating = 0;
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
        const int32_t u = fine->neighbours[e], seed = u >= begin && u < end ? m->result->coarse_of[u] : FREE;
        if (seed == FREE || m->weights[seed] > m->max_weight - vertex.weight)
            continue;
        const float rating = (fine->strengths ? fine->strengths[e] : 1) / (float)m->weights[seed];
        best = rating > best_rating ? seed : best;
        best_rating = rating > best_rating ? rating : best_rating;
    }
    if (best != NONE)
        enlist(m, best, v);
    return best != NONE;
}

/* Makes a cluster of v and those of its free neighbours in [begin, end) that are tied to it most strongly. Returns
 * false if most of its neighbours lie outside. */
CORRIE_ALWAYS_INLINE bool form_cluster(const matching *m, chunk *c, int32_t v, int32_t begin, int32_t end,
                                       bool has_strengths) {
    const corrie_level *fine = m->fine;
    const corrie_level_vertex vertex = fine->vertices[v];
    const int32_t *neighbours = fine->neighbours + vertex.start;
    int32_t *coarse_of = m->result->coarse_of, candidates[MAX_CANDIDATES + 1], count = 0, outside = 0;
    for (int32_t k = 0; k < vertex.degree; k++) {
        const bool inside = (uint32_t)(neighbours[k] - begin) < (uint32_t)(end - begin);
        candidates[count] = k;
        count += (coarse_of[inside ? neighbours[k] : v] == FREE) & inside & (count < MAX_CANDIDATES);
        outside += !inside;
    }
    if (outside > vertex.degree / 2)
        return false;
    if (count == 0 && 1 && join_neighbour(m, v, begin, end))
        return true;

    float ratings[MAX_CANDIDATES], least = 0;
    for (int32_t k = 0; has_strengths && k < count; k++) {
        ratings[k] = fine->strengths[vertex.start + candidates[k]];
        if (0)
            ratings[k] *= ratings[k] / (float)fine->vertices[neighbours[candidates[k]]].weight;
        least = ratings[k] > least ? ratings[k] : least;
    }
    least *= m->max_members == 2 ? 1 : 0.01f * 50;
    coarse_of[v] = v;
    m->result->next_member[v] = NONE;
    m->weights[v] = vertex.weight;
    m->seeds[c->begin + c->clusters++] = v;
    for (int32_t k = 0, members = 1; k < count && members < m->max_members; k++) {
        const int32_t u = neighbours[candidates[k]];
        if ((!has_strengths || ratings[k] >= least) && fine->vertices[u].weight <= m->max_weight - m->weights[v]) {
            enlist(m, v, u);
            members++;
        }
    }
    return true;
}

/* The variant sets where the sweep starts, and so how the clusters fall. */
static void match_chunk(const matching *m, chunk *shared) {
    chunk c = *shared;
    int32_t *coarse_of = m->result->coarse_of;
    for (int32_t v = c.begin; v < c.end; v++)
        coarse_of[v] = FREE;
    const int32_t count = c.end - c.begin, first = (int32_t)(((uint64_t)m->variant * (uint32_t)count) >> 32);
    for (int32_t k = first - count; k < first; k++) {
        const int32_t v = k < 0 ? c.end + k : c.begin + k;
        if (coarse_of[v] == FREE && !(m->fine->strengths ? form_cluster(m, &c, v, c.begin, c.end, true)
                                                         : form_cluster(m, &c, v, c.begin, c.end, false)))
            m->seeds[c.end - ++c.deferred] = v;
    }
    *shared = c;
}

/* The newest is taken first, so the seeds never overrun those that still wait. */
static void match_deferred(const matching *m, chunk *c) {
    for (; c->deferred > 0; c->deferred--) {
        const int32_t v = m->seeds[c->end - c->deferred];
        if (m->result->coarse_of[v] == FREE)
            form_cluster(m, c, v, 0, m->fine->count, m->fine->strengths != NULL);
    }
}

static void number_clusters(const matching *m, chunk *c) {
    const corrie_contraction result = *m->result;
    int64_t total = 0, most = 0;
    for (int32_t k = 0; k < c->clusters; k++) {
        const int32_t cluster = c->first_cluster + k, seed = m->seeds[c->begin + k];
        int64_t edges = 1;
        result.first_member[cluster] = seed;
        result.coarse.vertices[cluster].weight = m->weights[seed];
        for (int32_t v = seed; v != NONE; v = result.next_member[v]) {
            result.coarse_of[v] = cluster;
            edges += m->fine->vertices[v].degree;
        }
        total += edges;
        most = corrie_max(most, edges);
    }
    c->edges = total;
    c->most_edges = (int32_t)corrie_min(most, result.coarse.count);
}

/* Sums the edges of each cluster's members by their far ends. A hash table gives each end's place among the chunk's
 * edges; places before the present cluster's count as empty, so the table is never cleared. The cluster's first place
 * collects the edges inside it, and is then skipped. No branch depends on whether an end is new. */
CORRIE_ALWAYS_INLINE void contract_clusters(const matching *m, chunk *c, bool has_strengths) {
    const corrie_level fine = *m->fine;
    const corrie_contraction result = *m->result;
    int32_t *ends = result.coarse.neighbours + c->room, next = 0;
    uint32_t *strengths = result.coarse.strengths + c->room;
    slot *slots = c->slots;
    const uint32_t mask = (uint32_t)((1ULL << c->slot_bits) - 1), shift = 32 - c->slot_bits;
    memset(slots, NONE, ((size_t)mask + 1) * sizeof *slots);
    for (int32_t cluster = c->first_cluster, last = cluster + c->clusters; cluster < last; cluster++) {
        const int32_t start = next;
        for (int32_t v = result.first_member[cluster]; v != NONE; v = result.next_member[v]) {
            const corrie_level_vertex vertex = fine.vertices[v];
            for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
                const int32_t end = result.coarse_of[fine.neighbours[e]];
                ends[next] = end;
                if (has_strengths)
                    strengths[next] = fine.strengths[e];
                next += end != cluster;
            }
        }
        const int32_t listed = next;
        next = start;
        for (int32_t k = start; k < listed; k++) {
            const int32_t end = ends[k];
            const uint32_t strength = has_strengths ? strengths[k] : 1;
            uint32_t at = ((uint32_t)end * 0x9e3779b1U) >> shift;
            while (__builtin_expect((slots[at].cluster == cluster) & (slots[at].end != end), 0))
                at = (at + 1) & mask;
            const bool is_new = slots[at].cluster != cluster;
            slots[at].cluster = cluster;
            slots[at].end = end;
            slots[at].strength = (slots[at].strength & ((uint32_t)is_new - 1)) + strength;
            ends[next] = (int32_t)at;
            next += is_new;
        }
        for (int32_t k = start; k < next; k++) {
            strengths[k] = slots[ends[k]].strength;
            ends[k] = slots[ends[k]].end;
        }
        result.coarse.vertices[cluster].start = c->room + start;
        result.coarse.vertices[cluster].degree = next - start;
    }
    c->edges = next;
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
        c->room = room;
        c->slot_bits = (int)corrie_min(32, 64 - __builtin_clzll(2 * (uint64_t)c->most_edges + 128));
        c->slots = corrie_scratch_take(scratch, (int64_t)1 << c->slot_bits, sizeof *c->slots);
        room += c->edges;
    }
    coarse->neighbours = corrie_scratch_take(scratch, room, sizeof *coarse->neighbours);
    coarse->strengths = corrie_scratch_take(scratch, room, sizeof *coarse->strengths);
    return scratch->overflow.status;
}

corrie_status corrie_level_contract(const corrie_level *fine, uint32_t variant, corrie_scratch *scratch,
                                    corrie_contraction *contraction) {
    const int32_t n = fine->count;
    *contraction = (corrie_contraction){.coarse = {.weight = fine->weight, .max_chunks = fine->max_chunks}};
    contraction->coarse_of = corrie_scratch_take(scratch, n, sizeof *contraction->coarse_of);
    contraction->next_member = corrie_scratch_take(scratch, n, sizeof *contraction->next_member);
    const matching m = {fine,
                        contraction,
                        fine->weight / 20 + 1,
                        n < 0 ? 2 : 8,
                        variant * 0x9e3779b1U,
                        corrie_scratch_take(scratch, n, sizeof(int32_t)),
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

    corrie_level *coarse = &contraction->coarse;
    for (int c = 0; c < chunks; coarse->count += parts[c++].clusters)
        parts[c].first_cluster = coarse->count;
    contraction->first_member = corrie_scratch_take(scratch, coarse->count, sizeof *contraction->first_member);
    coarse->vertices = corrie_scratch_take(scratch, coarse->count, sizeof *coarse->vertices);
    CORRIE_TRY(scratch->overflow.status);
    const int numberers = corrie_chunk_count(n / 2, chunks);
#pragma omp taskloop num_tasks(numberers) if (numberers > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        number_clusters(&m, &parts[c]);
    CORRIE_TRY(lay_out(contraction, parts, chunks, scratch));
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(parts)
    for (int c = 0; c < chunks; c++)
        contract_chunk(&m, &parts[c]);
    for (int c = 0; c < chunks; c++)
        contraction->coarse.edges += parts[c].edges;
    return CORRIE_OK;
}
