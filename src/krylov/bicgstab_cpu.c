#include "dense/reduce_cpu.h"
#include "krylov/bicgstab_steps.h"

typedef struct step_job {
    corrie_bicgstab_work work;
    corrie_bicgstab_step step;
} step_job;

CORRIE_ALWAYS_INLINE void item(const void *data, int64_t i, bool single, double *sums) {
    const step_job *job = data;
    corrie_bicgstab_item(&job->work, job->step, i, single, sums);
}

/* It works on a copy, in which the step is a constant. */
CORRIE_ALWAYS_INLINE void run_step(const step_job *job, corrie_bicgstab_step step, int64_t begin, int64_t end,
                                   double *sums) {
    const step_job own = {job->work, step};
    corrie_run_items(item, &own, begin, end, own.work.vectors.single, sums);
}

CORRIE_VECTORISED static void part(const void *data, int64_t begin, int64_t end, double *sums) {
    const step_job *job = data;
    if (job->step == CORRIE_BICGSTAB_PROJECT)
        run_step(job, CORRIE_BICGSTAB_PROJECT, begin, end, sums);
    else if (job->step == CORRIE_BICGSTAB_HALVE)
        run_step(job, CORRIE_BICGSTAB_HALVE, begin, end, sums);
    else if (job->step == CORRIE_BICGSTAB_WEIGH)
        run_step(job, CORRIE_BICGSTAB_WEIGH, begin, end, sums);
    else if (job->step == CORRIE_BICGSTAB_TURN)
        run_step(job, CORRIE_BICGSTAB_TURN, begin, end, sums);
    else
        for (int64_t i = begin; i < end; i++)
            corrie_bicgstab_item(&job->work, CORRIE_BICGSTAB_START, i, job->work.vectors.single, sums);
}

static void run(const corrie_bicgstab_work *work, corrie_bicgstab_step step) {
    if (work->scalars->record.stop)
        return;
    step_job job = {*work, step};
    job.work.factors = work->scalars->factors;
    double sums[CORRIE_MOST_SUMS];
    corrie_run_parts(work->vectors.context, work->vectors.count, part, &job, CORRIE_MOST_SUMS, sums);
    corrie_bicgstab_note(work, step, sums);
}

static void conclude(const corrie_bicgstab_work *work, corrie_bicgstab_step step) {
    if (!work->scalars->record.stop)
        corrie_bicgstab_conclude(work, step);
}

const corrie_bicgstab_steps corrie_bicgstab_cpu = {.run = run, .conclude = conclude};
