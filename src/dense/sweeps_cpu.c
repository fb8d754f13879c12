/* Both triangular solves with a forest of fronts on the CPU. Threads poll the values that they need. */
#include <omp.h>
#include <string.h>

#include "dense/fronts_cpu.h"

enum {
    LONGEST = CORRIE_LARGEST_TILE > CORRIE_SMALL_ORDER ? CORRIE_LARGEST_TILE : CORRIE_SMALL_ORDER
};

/* One front and one right-hand side. */
typedef struct sweep_job {
    const corrie_forest *forest;
    const corrie_front *front;
    const void *b;
    void *x, *work;
} sweep_job;

#define STORED double
#define REAL double
#define BITS int64_t
#define TYPED(name) name##_double
#include "dense/sweeps_cpu.inc"
#undef STORED
#undef TYPED

#define STORED float
#define TYPED(name) name##_mixed
#include "dense/sweeps_cpu.inc"
#undef REAL
#undef BITS
#undef TYPED

#define REAL float
#define BITS int32_t
#define TYPED(name) name##_float
#include "dense/sweeps_cpu.inc"

/* Works on a front's rows (forward) or columns (backward) of tiles from `first` to `end`. */
typedef void sweep_step(const sweep_job *job, int first, int end);

static sweep_step *choose_step(const corrie_forest *forest, bool forward) {
    if (forest->precision == CORRIE_DOUBLE)
        return forward ? forward_double : backward_double;
    if (forest->vector_precision == CORRIE_DOUBLE)
        return forward ? forward_mixed : backward_mixed;
    return forward ? forward_float : backward_float;
}

static void run_sweep(const corrie_forest *forest, int32_t index, int count, const char *b, char *x, char *work) {
    const corrie_sweep *sweep = forest->sweeps + index;
    const size_t size = corrie_real_size(forest->vector_precision), bytes = (size_t)forest->columns * size;
    sweep_step *step = choose_step(forest, index < forest->forward_sweeps);
    for (int k = 0; k < (sweep->tile < 0 ? CORRIE_BUNDLE : 1) && sweep->fronts[k] >= 0; k++) {
        const corrie_front *front = forest->fronts + sweep->fronts[k];
        for (int side = 0; side < count; side++) {
            const sweep_job job = {forest, front, b + side * bytes, x + side * bytes,
                                   work + corrie_solve_work_bytes(forest, side)};
            if (sweep->tile < 0)
                step(&job, 0, corrie_tile_count(front->order, forest->tile));
            else
                step(&job, sweep->tile, sweep->tile + 1);
        }
    }
}

void corrie_forest_solve_cpu(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                             void *work) {
    int32_t tickets = 0;
    corrie_fill_bytes(context, work, 0xff, corrie_solve_unknown_bytes(forest, count));
    const int workers = corrie_threads_for(context, forest->entries * count, 1.5e4);
#pragma omp parallel num_threads(corrie_team_of(context, workers))
    if (omp_get_thread_num() < workers)
        for (int32_t ticket; (ticket = __atomic_fetch_add(&tickets, 1, __ATOMIC_RELAXED)) < forest->sweep_count;)
            run_sweep(forest, ticket, count, b, x, work);
}
