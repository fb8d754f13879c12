/* Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): number a separator last, and treat the two sides alike,
 * as independent tasks. Small pieces, and those that have no good cut, are ordered by minimum degree. */
#include "ordering/dissection.h"
#include "ordering/level_sets.h"

#include <math.h>
#include <omp.h>

typedef struct dissection {
    int32_t vertices;
    int32_t leaf_size; /* pieces no larger go to minimum degree */
    int32_t task_size; /* pieces no larger stay on one thread */
    corrie_distances distances;
    corrie_contraction kept; /* the first of the whole graph, unless it has dense vertices */
    corrie_scratch lasting;  /* holds that */
    corrie_scratch *desks;   /* by thread: for small pieces, so that they stay in its cache */
    corrie_status status;
} dissection;

/* A piece, and what its ancestors have learnt. */
typedef struct job {
    corrie_piece piece;
    corrie_scratch space; /* from which nothing has been taken */
    double trusted_ratio; /* if the last search lost to a level set: that one's separator_ratio(); otherwise 0 */
    int defeats;          /* how often a search has beaten the level sets */
} job;

/* Sorts the piece by side, keeping the order within each, and counts the sides' vertices. */
static corrie_status sort_by_side(const corrie_piece *piece, const uint8_t *side, int max_chunks,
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

static corrie_status search_for_cut(dissection *d, const corrie_piece *piece, int max_chunks, corrie_scratch *scratch,
                                    corrie_cut *cut) {
    corrie_level level;
    corrie_contraction first;
    CORRIE_TRY(corrie_level_extract(piece, max_chunks, scratch, &level));
    if (level.count == d->vertices && level.count == piece->graph->vertices && 1) {
        CORRIE_TRY(corrie_level_contract(&level, 0, &d->lasting, &first));
        if (first.coarse.edges < level.edges / 3) /* the clusters are compact, as on a mesh */
            d->kept = first;
        return corrie_cut_find(&level, &first, scratch, cut);
    }
    if (d->kept.coarse.count == 0 || level.count < 200)
        return corrie_cut_find(&level, NULL, scratch, cut);
    CORRIE_TRY(corrie_contraction_inherit(piece, &level, &d->kept, scratch, &first));
    return corrie_cut_find(&level, &first, scratch, cut);
}

/* The distances are measured during the first search, which leaves some threads idle. */
static corrie_status search_and_measure(dissection *d, const corrie_piece *whole, int max_chunks,
                                        corrie_scratch *scratch, corrie_cut *cut) {
    for (int k = 0; k < d->distances.count; k++) {
#pragma omp task
        corrie_distances_measure(whole, &d->distances, k);
    }
    const corrie_status status = search_for_cut(d, whole, max_chunks, scratch, cut);
#pragma omp taskwait
    corrie_distances_prune(whole, &d->distances);
    return status;
}

/* As a mesh is dissected, good separators shrink at least as fast as the square root of their pieces. */
static double separator_ratio(const int32_t weights[3]) {
    return weights[CORRIE_SEPARATOR] / sqrt((double)weights[0] + weights[1] + weights[CORRIE_SEPARATOR]);
}

/* Leaves `counts` zero if there is no cut worth making. */
static corrie_status bisect(dissection *d, job *j, corrie_scratch *scratch, int32_t counts[3]) {
    const corrie_piece *piece = &j->piece;
    const int32_t n = piece->end - piece->begin;
    const int max_chunks = (int)corrie_min(CORRIE_MAX_CHUNKS, 1 + (int64_t)n * 32 / d->vertices);
    corrie_cut cut = {0};
    corrie_level_set set = {0};
    if (n == d->vertices)
        CORRIE_TRY(search_and_measure(d, piece, max_chunks, scratch, &cut));
    if (d->distances.count > 0 && j->defeats < 2)
        CORRIE_TRY(corrie_level_set_find(piece, &d->distances, max_chunks, scratch, &set));
    const float set_cost = corrie_cut_cost(set.weights);
    const bool is_trusted = set_cost < INFINITY && separator_ratio(set.weights) <= 0.01 * 110 * j->trusted_ratio;
    if (n < d->vertices && n > d->leaf_size && !is_trusted)
        CORRIE_TRY(search_for_cut(d, piece, max_chunks, scratch, &cut));

    if (set_cost < 0.01f * 105 * corrie_cut_cost(cut.weights)) {
        cut.side = corrie_scratch_take(scratch, n, sizeof *cut.side);
        CORRIE_TRY(scratch->overflow.status);
        corrie_level_set_sides(piece, &set, max_chunks, cut.side);
        memcpy(cut.weights, set.weights, sizeof cut.weights);
        if (!is_trusted)
            j->trusted_ratio = separator_ratio(set.weights);
    } else {
        j->trusted_ratio = 0;
        j->defeats++;
    }
    if (corrie_cut_cost(cut.weights) == INFINITY || cut.weights[CORRIE_SEPARATOR] / 2 > cut.weights[0] + cut.weights[1])
        return CORRIE_OK;
    return sort_by_side(piece, cut.side, max_chunks, scratch, counts);
}

/* Bisects the piece, or else orders it and leaves `counts` zero. */
static corrie_status cut_or_order(dissection *d, job *j, const corrie_scratch *space, int32_t counts[3]) {
    corrie_status status = CORRIE_OK;
    if (j->piece.end - j->piece.begin > (j->trusted_ratio > 0 ? corrie_min(200, d->leaf_size) : d->leaf_size)) {
        corrie_scratch scratch = *space;
        status = bisect(d, j, &scratch, counts);
        corrie_scratch_release(&scratch);
    }
    if (status == CORRIE_OK && counts[0] == 0) {
        corrie_scratch scratch = *space;
        status = corrie_minimum_degree(&j->piece, 50, &scratch);
        corrie_scratch_release(&scratch);
    }
    return status;
}

/* Takes the larger of the job's own space and the thread's desk. After any failure it does nothing. */
static void take_step(dissection *d, job *j, int32_t counts[3]) {
    if (__atomic_load_n(&d->status, __ATOMIC_RELAXED) != CORRIE_OK)
        return;
    corrie_scratch *desk = &d->desks[omp_get_thread_num()];
    const bool at_desk = desk->end - desk->next > j->space.end - j->space.next;
    const corrie_scratch before = *desk;
    if (at_desk)
        desk->next = desk->end; /* the thread may run another task while this one waits */
    const corrie_status status = cut_or_order(d, j, at_desk ? &before : &j->space, counts);
    if (at_desk)
        *desk = before;
    if (status != CORRIE_OK)
        __atomic_store_n(&d->status, status, __ATOMIC_RELAXED);
}

/* Only the smaller side is a call, so the stack holds at most log2(n) of them. */
static void dissect(dissection *d, job j) {
    for (;;) {
        int32_t counts[3] = {0};
        take_step(d, &j, counts);
        if (counts[0] == 0)
            return;
        const int small = counts[1] < counts[0];
        const int32_t both = counts[0] + counts[1];
        job sides[2] = {j, j};
        sides[0].piece.end = sides[1].piece.begin = j.piece.begin + counts[0];
        sides[1].piece.end = j.piece.begin + both;
        job smaller = sides[small];
        j = sides[!small];
        smaller.space = corrie_scratch_lend(&j.space, 0, counts[small], both);
        j.space = corrie_scratch_lend(&j.space, counts[small], both, both);
        if (both > d->task_size) {
#pragma omp task firstprivate(d, smaller)
            dissect(d, smaller);
        } else {
            dissect(d, smaller);
        }
    }
}

/* The shared space is about what the first search needs. A desk holds the same for a small share of the graph. */
static corrie_status prepare(dissection *d, job *whole, corrie_arena *arena) {
    const int threads = omp_get_num_threads();
    const int64_t size = corrie_graph_size(whole->piece.graph);
    const int64_t bytes = corrie_round_up(64 * (int64_t)d->vertices + 12 * size, 64);
    const int64_t desk_bytes = corrie_round_up(corrie_min(bytes / 16, 1024 << 10), 64) + (128 << 10);
    char *memory = corrie_host_alloc(arena, bytes + threads * desk_bytes, 1);
    d->desks = corrie_host_alloc(arena, threads, sizeof *d->desks);
    CORRIE_TRY(arena->status);
    whole->space = (corrie_scratch){memory, memory + bytes, {.context = arena->context}};
    for (int t = 0; t < threads; t++) {
        char *desk = memory + bytes + t * desk_bytes;
        d->desks[t] = (corrie_scratch){desk, desk + desk_bytes, {.context = arena->context}};
    }
    d->task_size = d->vertices / (16 * threads);
    return d->vertices > d->leaf_size ? corrie_distances_plan(&whole->piece, arena, &d->distances) : CORRIE_OK;
}

corrie_status corrie_dissect(corrie_context *context, const corrie_piece *piece) {
    const int32_t n = piece->end - piece->begin;
    corrie_arena arena = {.context = context};
    dissection d = {.vertices = n, .lasting = {.overflow = arena}};
    d.leaf_size = (int32_t)corrie_max(CORRIE_SMALLEST_LEAF, corrie_min(1500, n / 256));
    job whole = {.piece = *piece};
    d.status = prepare(&d, &whole, &arena);
#pragma omp taskgroup
    dissect(&d, whole);
    corrie_scratch_release(&d.lasting);
    corrie_arena_release(&arena);
    return d.status;
}
