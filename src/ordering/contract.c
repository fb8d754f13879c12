/* Contracts a graph by clusters of a vertex and its free neighbours. These shrink it about fourfold, where pairs need
 * two levels for that and give cuts no better. Chunks form their clusters at once, each from its own vertices. */
#include "ordering/multilevel.h"

enum {
    NONE = -1,
    FREE = -1,
    MAX_CANDIDATES = 32,
    MAX_MEMBERS = 8,  /* when a cluster is formed; vertices that are left alone may join it later */
    MIN_CLUSTERS = 20 /* none grows past this share of the weight, so that the coarsest graph has even cuts */
};

/* An entry of a hash table of one cluster's edges. It is empty if it is another cluster's, so nothing is ever cleared.
 */
typedef struct slot {
    int32_t cluster, end;
    uint32_t strength;
} slot;

/* The fine vertices [begin, end), and the clusters that start from them. */
typedef struct chunk {
    int32_t begin, end;
    int32_t clusters, first_cluster;
    int32_t deferred;    /* vertices that have most of their neighbours in other chunks */
    int64_t most_edges;  /* of one cluster's members */
    int64_t edges, room; /* of all its clusters: first their members', then their own; and where those go */
    slot *slots;
    int slot_bits;
} chunk;

/* Until the clusters are numbered, coarse_of[] holds each one's first member, its "seed", or FREE. */
typedef struct matching {
    const corrie_level *fine;
    corrie_contraction *result;
    int32_t max_weight;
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

/* `candidates` are places in v's list of neighbours. Those tied to it at least half as strongly as the best join it. */
CORRIE_ALWAYS_INLINE void start_cluster(const matching *m, chunk *c, int32_t v, const int32_t *candidates,
                                        int32_t count, bool has_strengths) {
    const corrie_level *fine = m->fine;
    const int64_t start = fine->vertices[v].start;
    int64_t strongest = 0;
    for (int32_t k = 0; has_strengths && k < count; k++)
        strongest = corrie_max(strongest, fine->strengths[start + candidates[k]]);
    m->result->coarse_of[v] = v;
    m->result->next_member[v] = NONE;
    m->weights[v] = fine->vertices[v].weight;
    m->seeds[c->begin + c->clusters++] = v;
    for (int32_t k = 0, members = 1; k < count && members < MAX_MEMBERS; k++) {
        const int32_t u = fine->neighbours[start + candidates[k]];
        const bool is_strong = !has_strengths || 2 * (int64_t)fine->strengths[start + candidates[k]] >= strongest;
        if (is_strong && fine->vertices[u].weight <= m->max_weight - m->weights[v]) {
            enlist(m, v, u);
            members++;
        }
    }
}

/* Puts v in a cluster within [begin, end), unless most of its neighbours lie outside. */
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
    if (count > 0 || !join_neighbour(m, v, begin, end))
        start_cluster(m, c, v, candidates, count, has_strengths);
    return true;
}

/* The variant sets where the sweep starts, and so how the clusters fall. */
static void match_chunk(const matching *m, chunk *shared) {
    chunk c = *shared;
    int32_t *coarse_of = m->result->coarse_of;
    for (int32_t v = c.begin; v < c.end; v++)
        coarse_of[v] = FREE;
    const int32_t count = c.end - c.begin, first = corrie_spread(m->variant, count);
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
        int64_t edges = 0;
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
    c->most_edges = most;
}

/* Lists the edges that leave a cluster's members, and returns how many they are. */
CORRIE_ALWAYS_INLINE int32_t list_edges(const corrie_level *fine, const corrie_contraction *result, int32_t cluster,
                                        int32_t *ends, uint32_t *strengths, bool has_strengths) {
    int32_t count = 0;
    for (int32_t v = result->first_member[cluster]; v != NONE; v = result->next_member[v]) {
        const corrie_level_vertex vertex = fine->vertices[v];
        for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
            const int32_t end = result->coarse_of[fine->neighbours[e]];
            ends[count] = end;
            if (has_strengths)
                strengths[count] = fine->strengths[e];
            count += end != cluster;
        }
    }
    return count;
}

/* Sums in place the edges that have the same end, with no branch on whether an end is new. Returns how many are left.
 */
CORRIE_ALWAYS_INLINE int32_t merge_edges(const chunk *c, int32_t cluster, int32_t count, int32_t *ends,
                                         uint32_t *strengths, bool has_strengths) {
    slot *slots = c->slots;
    const uint32_t mask = (uint32_t)((1ULL << c->slot_bits) - 1), shift = 32 - c->slot_bits;
    int32_t distinct = 0;
    for (int32_t k = 0; k < count; k++) {
        const int32_t end = ends[k];
        uint32_t at = ((uint32_t)end * CORRIE_GOLDEN) >> shift;
        while (__builtin_expect((slots[at].cluster == cluster) & (slots[at].end != end), 0))
            at = (at + 1) & mask;
        const bool is_new = slots[at].cluster != cluster;
        slots[at].cluster = cluster;
        slots[at].end = end;
        slots[at].strength = (slots[at].strength & ((uint32_t)is_new - 1)) + (has_strengths ? strengths[k] : 1);
        ends[distinct] = (int32_t)at;
        distinct += is_new;
    }
    for (int32_t k = 0; k < distinct; k++) {
        const slot found = slots[(uint32_t)ends[k]];
        ends[k] = found.end;
        strengths[k] = found.strength;
    }
    return distinct;
}

CORRIE_ALWAYS_INLINE void contract_clusters(const matching *m, chunk *c, bool has_strengths) {
    const corrie_level fine = *m->fine;
    const corrie_contraction result = *m->result;
    int64_t next = c->room;
    memset(c->slots, NONE, sizeof *c->slots << c->slot_bits);
    for (int32_t cluster = c->first_cluster, last = cluster + c->clusters; cluster < last; cluster++) {
        int32_t *ends = result.coarse.neighbours + next;
        uint32_t *strengths = result.coarse.strengths + next;
        const int32_t listed = list_edges(&fine, &result, cluster, ends, strengths, has_strengths);
        const int32_t degree = merge_edges(c, cluster, listed, ends, strengths, has_strengths);
        result.coarse.vertices[cluster].start = next;
        result.coarse.vertices[cluster].degree = degree;
        next += degree;
    }
    c->edges = next - c->room;
}

static void contract_chunk(const matching *m, chunk *c) {
    if (m->fine->strengths)
        contract_clusters(m, c, true);
    else
        contract_clusters(m, c, false);
}

/* Clang 14 crashes unless `step` is shared. */
static void for_each_chunk(void (*step)(const matching *, chunk *), const matching *m, chunk *parts, int chunks,
                           int tasks) {
#pragma omp taskloop num_tasks(tasks) if (tasks > 1) shared(step)
    for (int c = 0; c < chunks; c++)
        step(m, &parts[c]);
}

static corrie_status make_vertices(const matching *m, chunk *parts, int chunks, corrie_scratch *scratch) {
    corrie_level *coarse = &m->result->coarse;
    for_each_chunk(match_chunk, m, parts, chunks, chunks);
    for (chunk *c = parts; c < parts + chunks; c++) {
        match_deferred(m, c);
        c->first_cluster = coarse->count;
        coarse->count += c->clusters;
    }
    m->result->first_member = corrie_scratch_take(scratch, coarse->count, sizeof *m->result->first_member);
    coarse->vertices = corrie_scratch_take(scratch, coarse->count, sizeof *coarse->vertices);
    CORRIE_TRY(scratch->overflow.status);
    for_each_chunk(number_clusters, m, parts, chunks, corrie_chunk_count(m->fine->count / 2, chunks));
    return CORRIE_OK;
}

static corrie_status make_edges(const matching *m, chunk *parts, int chunks, corrie_scratch *scratch) {
    corrie_level *coarse = &m->result->coarse;
    int64_t room = 0;
    for (chunk *c = parts; c < parts + chunks; c++) {
        if (c->most_edges > INT32_MAX)
            return CORRIE_FAIL(scratch->overflow.context, CORRIE_TOO_LARGE,
                               "the matrix has too many entries for nested dissection");
        const uint64_t most_ends = (uint64_t)corrie_min(c->most_edges, coarse->count);
        c->slot_bits = (int)corrie_min(32, 64 - __builtin_clzll(2 * most_ends + 128));
        c->slots = corrie_scratch_take(scratch, (int64_t)1 << c->slot_bits, sizeof *c->slots);
        c->room = room;
        room += c->edges;
    }
    coarse->neighbours = corrie_scratch_take(scratch, room, sizeof *coarse->neighbours);
    coarse->strengths = corrie_scratch_take(scratch, room, sizeof *coarse->strengths);
    CORRIE_TRY(scratch->overflow.status);
    for_each_chunk(contract_chunk, m, parts, chunks, chunks);
    for (int c = 0; c < chunks; c++)
        coarse->edges += parts[c].edges;
    return CORRIE_OK;
}

corrie_status corrie_level_contract(const corrie_level *fine, uint32_t variant, corrie_scratch *scratch,
                                    corrie_contraction *contraction) {
    const int32_t n = fine->count;
    *contraction = (corrie_contraction){.coarse = {.weight = fine->weight, .max_chunks = fine->max_chunks}};
    matching m = {fine, contraction, .max_weight = fine->weight / MIN_CLUSTERS + 1, .variant = variant};
    contraction->coarse_of = corrie_scratch_take(scratch, n, sizeof *contraction->coarse_of);
    contraction->next_member = corrie_scratch_take(scratch, n, sizeof *contraction->next_member);
    m.seeds = corrie_scratch_take(scratch, n, sizeof *m.seeds);
    m.weights = corrie_scratch_take(scratch, n, sizeof *m.weights);
    CORRIE_TRY(scratch->overflow.status);

    const int chunks = corrie_chunk_count(n + fine->edges, fine->max_chunks);
    chunk parts[CORRIE_MAX_CHUNKS];
    for (int c = 0; c < chunks; c++)
        parts[c] = (chunk){.begin = corrie_share_start(n, c, chunks), .end = corrie_share_start(n, c + 1, chunks)};
    CORRIE_TRY(make_vertices(&m, parts, chunks, scratch));
    return make_edges(&m, parts, chunks, scratch);
}
