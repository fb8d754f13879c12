#include <string.h>

#include "dense/rows_items.h"

enum {
    TERMS_PER_TASK = 8192,
    SIDE = 3,  /* of the square of sums that is kept in registers */
    BAND = 24, /* rows that a task keeps in the cache, */
    SPAN = 512 /* this many entries of each at a time */
};

static void sum_range(const corrie_row_sums *given, int64_t begin, int64_t end) {
    const corrie_row_sums job = *given; /* which no store can then reach */
    for (int64_t item = begin; item < end; item++) {
        const corrie_terms terms = corrie_terms_of(&job, item);
        if (terms.length >= 0)
            corrie_store_sum(&job, item, corrie_sum_terms(&job, item, terms, 0, 1));
    }
}

static void sum(corrie_context *context, const corrie_row_sums *job, int64_t usual_length) {
    if (job->stop && *job->stop)
        return;
    const int64_t task = corrie_ceil_div(TERMS_PER_TASK, usual_length + 1);
#pragma omp parallel for num_threads(context->threads) schedule(dynamic) if (job->count > 2 * task)
    for (int64_t begin = 0; begin < job->count; begin += task)
        sum_range(job, begin, corrie_min(begin + task, job->count));
}

/* Adds one span's products of the rows from i with those from j. A row past the last stands for the last. */
CORRIE_ALWAYS_INLINE void add_square(const corrie_rows *rows, bool single, int64_t i, int64_t j, int64_t first,
                                     double *sums) {
    const int64_t n = rows->count, end = corrie_min(first + SPAN, rows->width);
    const void *values = rows->values;
    int64_t a[SIDE], b[SIDE];
    for (int p = 0; p < SIDE; p++) {
        a[p] = corrie_min(i + p, n - 1) * rows->width;
        b[p] = corrie_min(j + p, n - 1) * rows->width;
    }
    double s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0, s8 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3, s4, s5, s6, s7, s8)
    for (int64_t k = first; k < end; k++) {
        const double x = corrie_real_at(values, b[0] + k, single), y = corrie_real_at(values, b[1] + k, single);
        const double z = corrie_real_at(values, b[2] + k, single), u = corrie_real_at(values, a[0] + k, single);
        const double v = corrie_real_at(values, a[1] + k, single), w = corrie_real_at(values, a[2] + k, single);
        s0 += u * x, s1 += u * y, s2 += u * z;
        s3 += v * x, s4 += v * y, s5 += v * z;
        s6 += w * x, s7 += w * y, s8 += w * z;
    }
    const double square[SIDE][SIDE] = {{s0, s1, s2}, {s3, s4, s5}, {s6, s7, s8}};
    for (int p = 0; p < SIDE && i + p < n; p++)
        for (int q = 0; q < SIDE && j + q < n; q++)
            sums[(i + p) * n + j + q] += square[p][q];
}

CORRIE_VECTORISED static void pair_band(const corrie_rows *rows, int64_t begin, double *sums) {
    const int64_t n = rows->count, end = corrie_min(begin + BAND, n);
    memset(sums + begin * n, 0, (size_t)((end - begin) * n) * sizeof *sums);
    for (int64_t first = 0; first < rows->width; first += SPAN)
        for (int64_t j = begin; j < n; j += SIDE)
            for (int64_t i = begin; i < end && i <= j; i += SIDE) {
                if (rows->single)
                    add_square(rows, true, i, j, first, sums);
                else
                    add_square(rows, false, i, j, first, sums);
            }
}

static void all_pairs(corrie_context *context, const corrie_rows *rows, double *sums) {
#pragma omp parallel for num_threads(context->threads) schedule(dynamic) if (rows->count > BAND)
    for (int64_t begin = 0; begin < rows->count; begin += BAND)
        pair_band(rows, begin, sums);
}

const corrie_row_sum_steps corrie_row_sum_cpu = {sum, all_pairs};

void corrie_sum_rows(corrie_context *context, const corrie_row_sums *job) {
    if (job->count == 0)
        return;
    const int64_t usual_length =
        job->kind == CORRIE_PIECE_SUMS ? job->pieces.length / job->count : job->rows.entries / job->rows.count;
    if (job->kind == CORRIE_ROW_PAIRS && !job->pairs.first && !job->rows.columns)
        CORRIE_STEPS(context, corrie_row_sum)->all_pairs(context, &job->rows, job->sums);
    else
        CORRIE_STEPS(context, corrie_row_sum)->sum(context, job, usual_length);
}
