/* Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): number a separator last, and treat the two sides alike,
 * as independent tasks. Small pieces, and those that have no good cut, are ordered by minimum degree. */
#include "ordering/dissection.h"
#include "ordering/multilevel.h"

#include <math.h>

typedef struct dissection {
    int32_t vertices;
    int32_t leaf_size; /* pieces no larger go to minimum degree */
    int32_t task_size; /* pieces no larger stay on one thread */
    corrie_status status;
} dissection;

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
            piece->position[vertices[i]] = place;
        }
    }
    return CORRIE_OK;
}

/* Leaves `counts` zero if there is no cut worth making. */
static corrie_status bisect(const dissection *d, const corrie_piece *piece, corrie_scratch *scratch,
                            int32_t counts[3]) {
    const int32_t n = piece->end - piece->begin;
    const int max_chunks = (int)corrie_min(CORRIE_MAX_CHUNKS, 1 + (int64_t)n * 32 / d->vertices);
    corrie_level level;
    corrie_cut cut;
    CORRIE_TRY(corrie_level_extract(piece, max_chunks, scratch, &level));
    CORRIE_TRY(corrie_cut_find(&level, n > 4000 ? 4 : 1, scratch, &cut));
    if (corrie_cut_cost(cut.weights) == INFINITY || cut.weights[CORRIE_SEPARATOR] > level.weight / 3 * 2)
        return CORRIE_OK;
    return sort_by_side(piece, cut.side, max_chunks, scratch, counts);
}

/* Bisects the piece, or else orders it and leaves `counts` zero, as it also does after a failure. */
static void take_step(dissection *d, const corrie_piece *piece, const corrie_scratch *space, int32_t counts[3]) {
    corrie_status status = __atomic_load_n(&d->status, __ATOMIC_RELAXED);
    if (status == CORRIE_OK && piece->end - piece->begin > d->leaf_size) {
        corrie_scratch scratch = *space;
        status = bisect(d, piece, &scratch, counts);
        corrie_scratch_release(&scratch);
    }
    if (status == CORRIE_OK && counts[0] == 0) {
        corrie_scratch scratch = *space;
        status = corrie_minimum_degree(piece, 200, &scratch);
        corrie_scratch_release(&scratch);
    }
    if (status != CORRIE_OK)
        __atomic_store_n(&d->status, status, __ATOMIC_RELAXED);
}

/* Only the smaller side is a call, so the stack holds at most log2(n) of them. `space` has taken nothing. */
static void dissect(dissection *d, corrie_piece piece, corrie_scratch space) {
    for (;;) {
        int32_t counts[3] = {0};
        take_step(d, &piece, &space, counts);
        if (counts[0] == 0)
            return;
        corrie_piece sides[2] = {piece, piece};
        sides[0].end = sides[1].begin = piece.begin + counts[0];
        sides[1].end = sides[1].begin + counts[1];
        const int small = counts[1] < counts[0];
        const int32_t both = counts[0] + counts[1];
        const corrie_piece smaller = sides[small];
        if (both > d->task_size) {
            const corrie_scratch lent = corrie_scratch_lend(&space, 0, counts[small], both);
            space = corrie_scratch_lend(&space, counts[small], both, both);
#pragma omp task firstprivate(d, smaller, lent)
            dissect(d, smaller, lent);
        } else {
            dissect(d, smaller, space);
        }
        piece = sides[!small];
    }
}

corrie_status corrie_dissect(corrie_context *context, const corrie_piece *piece) {
    const int32_t n = piece->end - piece->begin;
    dissection d = {.vertices = n, .leaf_size = 200};
    d.task_size = n / (16 * context->threads);

    /* About what the first hierarchy needs, and a little for each task. Pages that are not touched cost nothing. */
    const int64_t bytes = 160 * (int64_t)n + 32 * corrie_graph_size(piece->graph) +
                          65536 * corrie_min(32 * (int64_t)context->threads, 1 + 2 * (int64_t)n / d.leaf_size);
    corrie_arena arena = {.context = context};
    char *memory = corrie_host_alloc(&arena, bytes, 1);
    CORRIE_TRY(arena.status);
#pragma omp taskgroup
    dissect(&d, *piece, (corrie_scratch){memory, memory + bytes, {.context = context}});
    corrie_arena_release(&arena);
    return d.status;
}
