/* A piece's first contraction, taken from that of the whole graph. */
#include "ordering/multilevel.h"

enum {
    NONE = -1,
    LONGEST_WALK = 64 /* the mean size of the cluster that a vertex is in */
};

typedef struct heir {
    corrie_piece piece;
    const corrie_level *fine;
    const corrie_contraction *kept;
    corrie_contraction *result;
    int32_t *leaders; /* a chunk lists its clusters' first members from its `begin` on */
} heir;

/* The fine vertices [begin, end), and the clusters whose first members they are. */
typedef struct chunk {
    int32_t begin, end;
    int32_t clusters, first_cluster;
    int64_t edges, room;
} chunk;

/* Each vertex of a piece walks along its cluster's members, and a hub gathers thousands. Weights stand in for their
 * numbers, which would take a pass over the fine graph to count. */
bool corrie_contraction_is_compact(const corrie_level *fine, const corrie_contraction *contraction) {
    const corrie_level *coarse = &contraction->coarse;
    if (coarse->edges >= fine->edges / 3)
        return false;
    int64_t squares = 0;
    for (int32_t cluster = 0; cluster < coarse->count; cluster++)
        squares += (int64_t)coarse->vertices[cluster].weight * coarse->vertices[cluster].weight;
    const double mean_weight = (double)fine->weight / fine->count;
    return (double)squares <= LONGEST_WALK * mean_weight * fine->weight;
}

/* The place in the piece of the first member from v on that is in it, or NONE. The others may be on the move in other
 * threads, but never into this piece. */
static inline int32_t next_inside(const heir *h, int32_t v) {
    for (; v != NONE; v = h->kept->next_member[v]) {
        const int32_t position = __atomic_load_n(&h->piece.position[v], __ATOMIC_RELAXED);
        if ((uint32_t)(position - h->piece.begin) < (uint32_t)h->fine->count)
            return position - h->piece.begin;
    }
    return NONE;
}

static void find_leaders(const heir *h, chunk *c) {
    const corrie_contraction *kept = h->kept;
    int32_t *leaders = h->leaders + c->begin, count = 0;
    for (int32_t i = c->begin; i < c->end; i++) {
        leaders[count] = i;
        count += next_inside(h, kept->first_member[kept->coarse_of[h->piece.order[h->piece.begin + i]]]) == i;
    }
    c->clusters = count;
}

/* Each cluster gets, for now, the edges that it has in the whole graph. */
static void link_members(const heir *h, chunk *c) {
    const int32_t *vertices = h->piece.order + h->piece.begin;
    const corrie_contraction result = *h->result;
    int64_t edges = 0;
    for (int32_t k = 0; k < c->clusters; k++) {
        const int32_t cluster = c->first_cluster + k, leader = h->leaders[c->begin + k];
        corrie_level_vertex vertex = h->kept->coarse.vertices[h->kept->coarse_of[vertices[leader]]];
        vertex.weight = 0;
        for (int32_t i = leader; i != NONE;) {
            const int32_t next = next_inside(h, h->kept->next_member[vertices[i]]);
            vertex.weight += h->fine->vertices[i].weight;
            result.coarse_of[i] = cluster;
            result.next_member[i] = next;
            i = next;
        }
        result.first_member[cluster] = leader;
        result.coarse.vertices[cluster] = vertex;
        edges += vertex.degree;
    }
    c->edges = edges;
}

static void copy_edges(const heir *h, chunk *c) {
    const corrie_level from = h->kept->coarse, to = h->result->coarse;
    int64_t next = c->room;
    for (int32_t cluster = c->first_cluster, last = cluster + c->clusters; cluster < last; cluster++) {
        const corrie_level_vertex vertex = to.vertices[cluster];
        const int64_t start = next;
        for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
            const int32_t member = next_inside(h, h->kept->first_member[from.neighbours[e]]);
            if (member != NONE) {
                to.neighbours[next] = h->result->coarse_of[member];
                to.strengths[next++] = from.strengths[e];
            }
        }
        to.vertices[cluster] = (corrie_level_vertex){start, (int32_t)(next - start), vertex.weight};
    }
    c->edges = next - c->room;
}

/* Clang 14 crashes unless `step` is shared. */
static void for_each_chunk(void (*step)(const heir *, chunk *), const heir *h, chunk *parts, int chunks) {
#pragma omp taskloop grainsize(1) if (chunks > 1) shared(step)
    for (int c = 0; c < chunks; c++)
        step(h, &parts[c]);
}

corrie_status corrie_contraction_inherit(const corrie_piece *piece, const corrie_level *fine,
                                         const corrie_contraction *kept, corrie_scratch *scratch,
                                         corrie_contraction *contraction) {
    const int32_t n = fine->count;
    corrie_level *coarse = &contraction->coarse;
    *contraction = (corrie_contraction){.coarse = {.weight = fine->weight, .max_chunks = fine->max_chunks}};
    contraction->coarse_of = corrie_scratch_take(scratch, n, sizeof *contraction->coarse_of);
    contraction->next_member = corrie_scratch_take(scratch, n, sizeof *contraction->next_member);
    const heir h = {*piece, fine, kept, contraction, corrie_scratch_take(scratch, n, sizeof(int32_t))};
    CORRIE_TRY(scratch->overflow.status);
    const int chunks = corrie_chunk_count(n, fine->max_chunks);
    chunk parts[CORRIE_MAX_CHUNKS];
    for (int c = 0; c < chunks; c++)
        parts[c] = (chunk){.begin = corrie_share_start(n, c, chunks), .end = corrie_share_start(n, c + 1, chunks)};
    for_each_chunk(find_leaders, &h, parts, chunks);

    for (int c = 0; c < chunks; coarse->count += parts[c++].clusters)
        parts[c].first_cluster = coarse->count;
    contraction->first_member = corrie_scratch_take(scratch, coarse->count, sizeof *contraction->first_member);
    coarse->vertices = corrie_scratch_take(scratch, coarse->count, sizeof *coarse->vertices);
    CORRIE_TRY(scratch->overflow.status);
    for_each_chunk(link_members, &h, parts, chunks);

    int64_t room = 0;
    for (int c = 0; c < chunks; room += parts[c++].edges)
        parts[c].room = room;
    coarse->neighbours = corrie_scratch_take(scratch, room, sizeof *coarse->neighbours);
    coarse->strengths = corrie_scratch_take(scratch, room, sizeof *coarse->strengths);
    CORRIE_TRY(scratch->overflow.status);
    for_each_chunk(copy_edges, &h, parts, chunks);
    for (int c = 0; c < chunks; c++)
        coarse->edges += parts[c].edges;
    return CORRIE_OK;
}
