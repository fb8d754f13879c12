#include "dense/reduce_cpu.h"
#include "krylov/cg_steps.h"

/* Each part works on a copy, which the compiler can keep in registers. */
typedef struct step_job {
    corrie_cg_work work;
    corrie_cg_start start;
    corrie_cg_turning turning;
    double scale, alpha;
} step_job;

static void run(const step_job *job, corrie_part_work *part, int sum_count) {
    const corrie_vectors *vectors = &job->work.vectors;
    corrie_run_parts(vectors->context, vectors->count, part, job, sum_count, job->work.scalars->sums);
}

static void residual_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const step_job job = *(const step_job *)data;
    for (int64_t i = begin; i < end; i++)
        corrie_cg_residual_item(&job.work, &job.start, job.scale, i, job.work.vectors.single, sums);
}

static void residual(const corrie_cg_work *work, const corrie_cg_start *start) {
    run(&(step_job){.work = *work, .start = *start, .scale = corrie_cg_scale(work->scalars)}, residual_part, 3);
}

static void restart_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const corrie_cg_work work = ((const step_job *)data)->work;
    (void)sums;
    for (int64_t i = begin; i < end; i++)
        corrie_set_real(work.p, i, corrie_cg_z_at(&work, i, work.vectors.single), work.vectors.single);
}

static void aim(const corrie_cg_work *work, const corrie_krylov_goal *goal, int64_t iterations) {
    corrie_cg_note_aim(work->scalars, goal, iterations);
    run(&(step_job){.work = *work}, restart_part, 0);
}

CORRIE_ALWAYS_INLINE void advance_item(const void *data, int64_t i, bool single, double *sums) {
    const step_job *job = data;
    corrie_cg_advance_item(&job->work, job->alpha, i, single, sums);
}

CORRIE_VECTORISED static void advance_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const step_job job = *(const step_job *)data;
    corrie_run_items(advance_item, &job, begin, end, job.work.vectors.single, sums);
}

static void advance(const corrie_cg_work *work) {
    corrie_cg_note_advance(work->scalars);
    if (work->scalars->advanced)
        run(&(step_job){.work = *work, .alpha = work->scalars->alpha}, advance_part, 3);
}

CORRIE_ALWAYS_INLINE void turn_item(const void *data, int64_t i, bool single, double *sums) {
    const step_job *job = data;
    (void)sums;
    corrie_cg_turn_item(&job->work, &job->turning, i, single);
}

CORRIE_VECTORISED static void turn_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const step_job job = *(const step_job *)data;
    corrie_run_items(turn_item, &job, begin, end, job.work.vectors.single, sums);
}

static void turn(const corrie_cg_work *work) {
    if (!work->scalars->advanced)
        return;
    run(&(step_job){.work = *work, .turning = corrie_cg_turning_of(work->scalars)}, turn_part, 0);
    corrie_cg_note_turn(work->scalars);
}

const corrie_cg_steps corrie_cg_cpu = {.residual = residual, .aim = aim, .advance = advance, .turn = turn};
