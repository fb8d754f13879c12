#include "dense/reduce_cpu.h"

#include <string.h>

enum {
    MOST_PARTS = 512,
    LEAST_PART = 2048,
    SERIAL_PARTS = 4 /* so few do not repay waking the threads */
};

void corrie_run_parts(const corrie_context *context, int64_t count, corrie_part_work *work, const void *data,
                      int sum_count, double *sums) {
    const int64_t length = corrie_max(LEAST_PART, corrie_round_up(corrie_ceil_div(count, MOST_PARTS), 64));
    const int64_t parts = corrie_ceil_div(count, length);
    double part_sums[MOST_PARTS][CORRIE_MOST_SUMS];
#pragma omp parallel for schedule(static) num_threads(context->threads) if (parts > SERIAL_PARTS)
    for (int64_t part = 0; part < parts; part++) {
        double own[CORRIE_MOST_SUMS] = {0};
        work(data, part * length, corrie_min(count, (part + 1) * length), own);
        memcpy(part_sums[part], own, sizeof own);
    }
    for (int k = 0; k < sum_count; k++) {
        sums[k] = 0;
        for (int64_t part = 0; part < parts; part++)
            sums[k] += part_sums[part][k];
    }
}

typedef struct operands {
    const void *x, *y;
    void *result;
    double alpha, beta;
    bool single;
} operands;

CORRIE_ALWAYS_INLINE void dot_item(const void *data, int64_t i, bool single, double *sums) {
    const operands *job = data;
    sums[0] += corrie_real_at(job->x, i, single) * corrie_real_at(job->y, i, single);
}

CORRIE_VECTORISED static void dot_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const operands job = *(const operands *)data;
    corrie_run_items(dot_item, &job, begin, end, job.single, sums);
}

static void dot(const corrie_vectors *vectors, const void *x, const void *y, double *result, const int32_t *stop) {
    const operands job = {.x = x, .y = y, .single = vectors->single};
    if (!stop || !*stop)
        corrie_run_parts(vectors->context, vectors->count, dot_part, &job, 1, result);
}

CORRIE_ALWAYS_INLINE void square_item(const void *data, int64_t i, bool single, double *sums) {
    corrie_add_square(corrie_real_at(data, i, single), sums);
}

CORRIE_VECTORISED static void square_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const operands *job = data;
    corrie_run_items(square_item, job->x, begin, end, job->single, sums);
}

static void squares(const corrie_vectors *vectors, const void *x, bool root, double *result) {
    const operands job = {.x = x, .single = vectors->single};
    double sums[CORRIE_SQUARE_SUMS];
    corrie_run_parts(vectors->context, vectors->count, square_part, &job, CORRIE_SQUARE_SUMS, sums);
    if (root)
        *result = corrie_norm_of(sums);
    else
        memcpy(result, sums, sizeof sums);
}

CORRIE_ALWAYS_INLINE void combine_item(const void *data, int64_t i, bool single, double *sums) {
    const operands *job = data;
    (void)sums;
    const double kept = job->beta == 0 ? 0 : job->beta * corrie_real_at(job->result, i, single);
    corrie_set_real(job->result, i, job->alpha * corrie_real_at(job->x, i, single) + kept, single);
}

CORRIE_VECTORISED static void combine_part(const void *data, int64_t begin, int64_t end, double *sums) {
    const operands job = *(const operands *)data;
    corrie_run_items(combine_item, &job, begin, end, job.single, sums);
}

static void combine(const corrie_vectors *vectors, double alpha, const void *x, double beta, void *y) {
    const operands job = {.x = x, .result = y, .alpha = alpha, .beta = beta, .single = vectors->single};
    corrie_run_parts(vectors->context, vectors->count, combine_part, &job, 0, NULL);
}

const corrie_vector_steps corrie_vector_cpu = {.dot = dot, .squares = squares, .combine = combine};
