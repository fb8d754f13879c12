/* The factorisation of a forest of fronts on the CPU. A thread computes a tile in a buffer of its own. */
#include "dense/fronts_cpu.h"

#include <omp.h>
#include <string.h>

#include "dense/blas.h"

/* A factorisation smaller than this does not repay loading OpenBLAS, nor a product smaller than this calling it. */
#define BLAS_FLOPS 1e9
#define BLAS_PRODUCT (48 * 48 * 48)

enum {
    COLUMN_GROUP = 4 /* columns of a product that are held in registers together */
};

/* A task's tile, and the buffer in which it is computed. */
typedef struct tile_job {
    const corrie_forest *forest;
    const corrie_blas *blas;
    corrie_pivot_limits limits;
    corrie_pivot_record record; /* of this thread's tasks */
    void *buffer;
    int pitch; /* between the buffer's columns: `rows`, rounded up to whole vectors */

    const corrie_front *front;
    int row, column; /* in tiles */
    int top, left;   /* in entries */
    int rows, columns, pivots;
    bool diagonal;
} tile_job;

/* Waits until a counter is at least `least`. */
static void await_counter(const int32_t *counter, int32_t least) {
    for (int turns = 0; __atomic_load_n(counter, __ATOMIC_ACQUIRE) < least;)
        corrie_pause(&turns);
}

/* Waits until a row of tiles has finished its tile in this column. */
static void await_tile(const tile_job *job, int row, int column) {
    await_counter(job->forest->counters + job->front->counter + 1 + row, column + 1);
}

static void choose_tile(tile_job *job, corrie_tile task) {
    const int32_t tile = job->forest->tile;
    job->front = job->forest->fronts + task.front;
    job->row = task.row;
    job->column = task.column;
    job->top = task.row * tile;
    job->left = task.column * tile;
    job->rows = corrie_tile_part(job->top, job->front->order, tile);
    job->columns = corrie_tile_part(job->left, job->front->order, tile);
    job->pivots = corrie_tile_part(job->left, job->front->width, tile);
    job->diagonal = task.row == task.column;
}

static void announce(const tile_job *job) {
    int32_t *counters = job->forest->counters;
    if (job->pivots > 0 && job->front->order > job->forest->tile)
        __atomic_store_n(counters + job->front->counter + 1 + job->row, job->column + 1, __ATOMIC_RELEASE);
    if (job->pivots < job->columns)
        __atomic_fetch_add(counters + job->front->parent_counter, 1, __ATOMIC_RELEASE);
}

/* The root that a pivot leaves on L's diagonal. */
static double take_pivot(tile_job *job, double pivot, int j) {
    if (pivot >= job->limits.least && pivot <= job->limits.greatest)
        return sqrt(pivot);
    if (pivot < job->limits.least && job->forest->pivot_floor > 0)
        job->record.replaced++;
    else
        job->record.failure = corrie_max(job->record.failure, INT32_MAX - (job->front->first + job->left + j));
    return job->limits.root;
}

static void record_logarithm(tile_job *job, double logarithm) {
    int64_t coarse, fine;
    corrie_log_to_fixed(logarithm, &coarse, &fine);
    job->record.log_coarse += coarse;
    job->record.log_fine += fine;
}

#define REAL double
#define TYPED(name) name##_double
#include "dense/fronts_cpu.inc"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_float
#include "dense/fronts_cpu.inc"
#undef REAL
#undef TYPED

static void merge_record(corrie_pivot_record *total, const corrie_pivot_record *part) {
#pragma omp critical(corrie_pivot_record)
    {
        total->log_coarse += part->log_coarse;
        total->log_fine += part->log_fine;
        total->failure = corrie_max(total->failure, part->failure);
        total->replaced += part->replaced;
    }
}

static void work(const corrie_forest *forest, const corrie_blas *blas, const corrie_tile *tasks, int32_t count,
                 int32_t *tickets, void *buffer) {
    tile_job job = {.forest = forest, .blas = blas, .limits = corrie_forest_pivot_limits(forest), .buffer = buffer};
    for (int32_t ticket; (ticket = __atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED)) < count;) {
        choose_tile(&job, tasks[ticket]);
        if (forest->precision == CORRIE_SINGLE)
            compute_tile_float(&job);
        else
            compute_tile_double(&job);
    }
    merge_record(forest->record, &job.record);
}

static corrie_status factor(corrie_context *context, const corrie_forest *forest, int64_t first, int32_t count,
                            int32_t ticket) {
    const bool large = forest->flops >= BLAS_FLOPS;
    const int wanted = corrie_threads_for(context, forest->flops + 50 * forest->entries, 4e5);
    const int threads = large ? corrie_min(wanted, CORRIE_BLAS_THREADS) : wanted;
    const size_t buffer_bytes = (size_t)(forest->tile + 16) * (forest->tile + COLUMN_GROUP) * sizeof(double);
    corrie_arena scratch = {.context = context};
    char *buffers = corrie_host_alloc(&scratch, threads, buffer_bytes);
    if (!buffers)
        return scratch.status;
    const corrie_blas *blas = large ? corrie_blas_borrow() : NULL;
#pragma omp parallel num_threads(corrie_team_of(context, threads))
    if (omp_get_thread_num() < threads)
        work(forest, blas, forest->tiles + first, count, forest->counters + ticket,
             buffers + (size_t)omp_get_thread_num() * buffer_bytes);
    corrie_blas_return(blas);
    corrie_arena_release(&scratch);
    return CORRIE_OK;
}

static void report(corrie_context *context, const corrie_forest *forest, int32_t *failed_column) {
    (void)context;
    *failed_column = corrie_callers_failed_column(forest);
}

const corrie_forest_steps corrie_forest_cpu = {factor, report, corrie_forest_solve_cpu};
