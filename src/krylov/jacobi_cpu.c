#include "dense/reduce_cpu.h"
#include "krylov/jacobi.h"

enum {
    SERIAL_ROWS = 16384
};

static void invert(const corrie_jacobi *jacobi) {
    const int64_t rows = jacobi->vectors.count;
    int64_t failed = *jacobi->failed_row;
#pragma omp parallel for reduction(min : failed) num_threads(jacobi->vectors.context->threads) if (rows > SERIAL_ROWS)
    for (int64_t first = 0; first < rows; first += jacobi->block_size)
        failed = corrie_min(failed, corrie_jacobi_invert_block(jacobi, first));
    *jacobi->failed_row = failed;
}

typedef struct apply_job {
    corrie_jacobi jacobi;
    const void *x;
    void *y;
} apply_job;

static void apply_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const apply_job job = *(const apply_job *)data;
    for (int64_t row = begin; row < end; row++)
        sums[0] += corrie_jacobi_apply_row(&job.jacobi, job.x, job.y, (int32_t)row);
}

static void apply_dot(const corrie_jacobi *jacobi, const void *x, void *y, double *dot, const int32_t *stop) {
    if (!stop || !*stop)
        corrie_run_parts(jacobi->vectors.context, jacobi->vectors.count, apply_part, &(apply_job){*jacobi, x, y},
                         dot ? 1 : 0, dot);
}

const corrie_jacobi_steps corrie_jacobi_cpu = {.invert = invert, .apply_dot = apply_dot};
