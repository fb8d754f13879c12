#include <string.h>

#include "dense/reduce_cpu.h"
#include "krylov/gmres_steps.h"

enum {
    TILE = CORRIE_GMRES_TILE,
    SERIAL_PARTS = 2
};

typedef enum pass_kind {
    PROJECT,
    PROJECT_AGAIN,
    EXTEND,
    COMBINE
} pass_kind;

typedef struct pass {
    const corrie_gmres_work *work;
    pass_kind kind;
    int count;
    const double *weights; /* of the vectors to take from w, or NULL */
    double factor;         /* of what is left */
} pass;

typedef struct tile_job {
    const double *tile;
    const void *vector;
} tile_job;

CORRIE_ALWAYS_INLINE void dot_item(const void *data, int64_t i, bool single, double *sums) {
    const tile_job *job = data;
    sums[0] += job->tile[i] * corrie_real_at(job->vector, i, single);
}

CORRIE_ALWAYS_INLINE const void *basis_at(const corrie_gmres_work *work, int k, int64_t first, bool single) {
    return (const char *)work->basis + (k * work->stride + first) * (single ? 4 : 8);
}

CORRIE_ALWAYS_INLINE void project_tile(const pass *job, const double *tile, int64_t first, int length, bool single,
                                       double *sums) {
    double sum = 0;
    for (int i = 0; i < length; i++) {
        const double value = job->factor * tile[i];
        sum += job->kind == PROJECT ? fabs(value) : value * value;
    }
    sums[0] += sum;
    for (int k = 0; k < job->count; k++) {
        double dot[CORRIE_MOST_SUMS] = {0};
        corrie_run_lanes(dot_item, &(tile_job){tile, basis_at(job->work, k, first, single)}, 0, length, single, dot);
        sums[k + 1] += dot[0];
    }
}

CORRIE_ALWAYS_INLINE void run_tile(const pass *job, int64_t first, int length, bool single, double *sums) {
    const corrie_gmres_work work = *job->work;
    double tile[TILE];
    for (int i = 0; i < length; i++)
        tile[i] = job->kind == COMBINE ? 0 : corrie_real_at(work.w, first + i, single);
    for (int k = 0; job->weights && k < job->count; k++) {
        const void *vector = basis_at(&work, k, first, single);
        for (int i = 0; i < length; i++)
            tile[i] -= job->weights[k] * corrie_real_at(vector, i, single);
    }
    for (int i = 0; i < length && job->kind == PROJECT_AGAIN; i++)
        corrie_set_real(work.w, first + i, tile[i], single);
    for (int i = 0; i < length && job->kind == EXTEND; i++)
        corrie_gmres_extend_item(&work, job->count, first + i, job->factor * tile[i], single);
    for (int i = 0; i < length && job->kind == COMBINE; i++)
        corrie_gmres_set_z(&work, first + i, -tile[i], single);
    if (job->kind == PROJECT || job->kind == PROJECT_AGAIN)
        project_tile(job, tile, first, length, single, sums);
}

CORRIE_VECTORISED static void run_part(const pass *job, int64_t part) {
    const corrie_gmres_work *work = job->work;
    const int64_t count = work->vectors.count, tiles = corrie_ceil_div(count, TILE);
    double *sums = memset(work->parts + part * (work->restart + 1), 0, (size_t)(job->count + 1) * sizeof *sums);
    for (int64_t tile = tiles * part / work->part_count; tile < tiles * (part + 1) / work->part_count; tile++) {
        const int length = (int)corrie_min(TILE, count - tile * TILE);
        if (work->vectors.single)
            run_tile(job, tile * TILE, length, true, sums);
        else
            run_tile(job, tile * TILE, length, false, sums);
    }
}

static void run_pass(const pass *job) {
    const int parts = job->work->part_count;
#pragma omp parallel for schedule(static) num_threads(job->work->vectors.context->threads) if (parts > SERIAL_PARTS)
    for (int part = 0; part < parts; part++)
        run_part(job, part);
}

static void project(const corrie_gmres_work *work, bool again) {
    corrie_gmres_scalars *scalars = work->scalars;
    if (!again)
        scalars->in_use = scalars->record.stop ? 0 : scalars->known;
    const int count = scalars->in_use;
    if (count == 0)
        return;
    run_pass(again ? &(pass){work, PROJECT_AGAIN, count, work->sums[0] + 1, corrie_gmres_gain(work)}
                   : &(pass){work, PROJECT, count, NULL, 1});
    for (int k = 0; k <= count; k++) {
        work->sums[again][k] = 0;
        for (int64_t part = 0; part < work->part_count; part++)
            work->sums[again][k] += work->parts[part * (work->restart + 1) + k];
    }
}

static void extend(const corrie_gmres_work *work) {
    const int count = work->scalars->in_use;
    if (count == 0)
        return;
    const corrie_gmres_remainder left =
        corrie_gmres_remainder_of(work->sums[1], count, corrie_gmres_gain(work), work->vectors.single);
    if (count < work->restart && left.norm > 0)
        run_pass(&(pass){work, EXTEND, count, left.corrections > 0 ? work->sums[1] + 1 : NULL, 1 / left.norm});
    for (int k = 1; k <= left.corrections; k++)
        work->sums[0][k] += work->sums[1][k];
    corrie_gmres_note_column(work, count, work->sums[0] + 1, left.norm, work->cosines, work->sines);
}

static void combine(const corrie_gmres_work *work, int count) {
    run_pass(&(pass){work, COMBINE, count, work->sums[0], 1});
}

const corrie_gmres_steps corrie_gmres_cpu = {.project = project, .extend = extend, .combine = combine};
