/* Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): number a separator last, and treat the two sides alike,
 * as independent tasks. Small pieces, and those that have no good cut, are ordered by minimum degree. */
#include "ordering/dissection.h"
#include "ordering/bisection.h"

#include <omp.h>

enum {
    LEAF_PATIENCE = 50,
    TASKS_PER_THREAD = 16
};

typedef struct dissection {
    corrie_bisector bisector;
    int32_t task_size; /* pieces no larger stay on one thread */
    corrie_status status;
} dissection;

typedef struct job {
    corrie_piece piece;
    corrie_lineage lineage;
    corrie_scratch space; /* from which nothing has been taken */
} job;

/* Bisects the piece, or else orders it and leaves `counts` zero, as it also does after any failure. */
static void take_step(dissection *d, job *j, int32_t counts[3]) {
    if (__atomic_load_n(&d->status, __ATOMIC_RELAXED) != CORRIE_OK)
        return;
    corrie_scratch scratch = j->space;
    corrie_status status = corrie_bisect(&d->bisector, &j->piece, &j->lineage, &scratch, counts);
    corrie_scratch_release(&scratch);
    if (status == CORRIE_OK && counts[0] == 0) {
        scratch = j->space;
        status = corrie_minimum_degree(&j->piece, LEAF_PATIENCE, &scratch);
        corrie_scratch_release(&scratch);
    }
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
        if (both > d->task_size) {
            smaller.space = corrie_scratch_lend(&j.space, 0, counts[small], both);
            j.space = corrie_scratch_lend(&j.space, counts[small], both, both);
#pragma omp task firstprivate(d, smaller)
            dissect(d, smaller);
        } else {
            dissect(d, smaller);
        }
    }
}

corrie_status corrie_dissect(corrie_context *context, const corrie_piece *piece) {
    /* About what the first search needs, and as much again for what the bisector keeps. */
    const int64_t bytes = 2 * (48 * (int64_t)piece->graph->vertices + 10 * corrie_graph_size(piece->graph));
    corrie_arena arena = {.context = context};
    char *memory = corrie_host_alloc(&arena, bytes, 1);
    CORRIE_TRY(arena.status);
    const corrie_scratch all = {memory, memory + bytes, {.context = context}};
    corrie_scratch kept = corrie_scratch_lend(&all, 1, 2, 2);
    dissection d = {.task_size = (piece->end - piece->begin) / (TASKS_PER_THREAD * omp_get_num_threads())};
    d.status = corrie_bisector_init(&d.bisector, piece, &kept);
#pragma omp taskgroup
    dissect(&d, (job){.piece = *piece, .space = corrie_scratch_lend(&all, 0, 1, 2)});
    corrie_scratch_release(&kept);
    corrie_arena_release(&arena);
    return d.status;
}
