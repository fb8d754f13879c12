/* Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): number a separator last, and treat the two sides alike,
 * as independent tasks. Small pieces, and those that have no good cut, are ordered by minimum degree. */
#include "ordering/dissection.h"
#include "ordering/bisection.h"

#include <omp.h>

enum {
    LEAF_PATIENCE = 50,
    TASKS_PER_THREAD = 16,
    SMALLEST_DESK = 128 << 10,
    LARGEST_DESK = 1 << 20
};

typedef struct dissection {
    corrie_bisector bisector;
    int32_t task_size;     /* pieces no larger stay on one thread */
    corrie_scratch *desks; /* by thread: memory for small pieces, which so stay in its cache */
    corrie_status status;
} dissection;

typedef struct job {
    corrie_piece piece;
    corrie_lineage lineage;
    corrie_scratch space; /* from which nothing has been taken */
} job;

/* Bisects the piece, or else orders it and leaves `counts` zero. */
static corrie_status cut_or_order(dissection *d, job *j, const corrie_scratch *space, int32_t counts[3]) {
    corrie_scratch scratch = *space;
    corrie_status status = corrie_bisect(&d->bisector, &j->piece, &j->lineage, &scratch, counts);
    corrie_scratch_release(&scratch);
    if (status == CORRIE_OK && counts[0] == 0) {
        scratch = *space;
        status = corrie_minimum_degree(&j->piece, LEAF_PATIENCE, &scratch);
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

/* The shared space is about what the first search needs. */
static corrie_status share_out_memory(dissection *d, job *whole, corrie_arena *arena) {
    const int threads = omp_get_num_threads();
    const corrie_graph *graph = whole->piece.graph;
    const int64_t bytes = corrie_round_up(64 * (int64_t)graph->vertices + 12 * corrie_graph_size(graph), 64);
    const int64_t desk_bytes = corrie_round_up(corrie_min(SMALLEST_DESK + bytes / 16, LARGEST_DESK), 64);
    char *memory = corrie_host_alloc(arena, bytes + threads * desk_bytes, 1);
    d->desks = corrie_host_alloc(arena, threads, sizeof *d->desks);
    CORRIE_TRY(arena->status);
    whole->space = (corrie_scratch){memory, memory + bytes, {.context = arena->context}};
    for (int t = 0; t < threads; t++) {
        char *desk = memory + bytes + t * desk_bytes;
        d->desks[t] = (corrie_scratch){desk, desk + desk_bytes, {.context = arena->context}};
    }
    return CORRIE_OK;
}

corrie_status corrie_dissect(corrie_context *context, const corrie_piece *piece) {
    corrie_arena arena = {.context = context};
    dissection d = {.task_size = (piece->end - piece->begin) / (TASKS_PER_THREAD * omp_get_num_threads())};
    job whole = {.piece = *piece};
    d.status = share_out_memory(&d, &whole, &arena);
    if (d.status == CORRIE_OK)
        d.status = corrie_bisector_init(&d.bisector, context, piece);
    if (d.status == CORRIE_OK) {
#pragma omp taskgroup
        dissect(&d, whole);
    }
    corrie_bisector_release(&d.bisector);
    corrie_arena_release(&arena);
    return d.status;
}
