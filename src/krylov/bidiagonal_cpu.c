#include "dense/reduce_cpu.h"
#include "krylov/bidiagonal_steps.h"

/* Each part works on a copy, which the compiler can keep in registers. */
typedef struct step_job {
    corrie_bidiagonal_work work;
    corrie_bidiagonal_step step;
} step_job;

CORRIE_ALWAYS_INLINE void advance_item(const void *work, int64_t i, bool single, double *sums) {
    corrie_bidiagonal_column_item(work, CORRIE_BIDIAGONAL_ADVANCE, i, single, sums);
}

CORRIE_VECTORISED static void advance_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const corrie_bidiagonal_work work = ((const step_job *)data)->work;
    corrie_run_items(advance_item, &work, begin, end, work.cols.single, sums);
}

static void other_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const step_job job = *(const step_job *)data;
    double own[2] = {0};
    for (int64_t i = begin; i < end; i++)
        corrie_bidiagonal_item(&job.work, job.step, i, job.work.cols.single, own);
    sums[0] = own[0];
    sums[1] = own[1];
}

static void run(const corrie_bidiagonal_work *work, corrie_bidiagonal_step step) {
    step_job job = {*work, step};
    double sums[2];
    if (!corrie_bidiagonal_prepare(&job.work, step))
        return;
    corrie_run_parts(work->cols.context, corrie_bidiagonal_count(work, step),
                     step == CORRIE_BIDIAGONAL_ADVANCE ? advance_part : other_part, &job, 2, sums);
    corrie_bidiagonal_note(work, step, sums);
}

const corrie_bidiagonal_steps corrie_bidiagonal_cpu = {.run = run};
