#include "dense/rows_items.h"

enum {
    TERMS_PER_TASK = 8192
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

const corrie_row_sum_steps corrie_row_sum_cpu = {sum};

void corrie_sum_rows(corrie_context *context, const corrie_row_sums *job) {
    if (job->count == 0)
        return;
    const int64_t usual_length =
        job->kind == CORRIE_PIECE_SUMS ? job->pieces.length / job->count : job->rows.entries / job->rows.count;
    CORRIE_STEPS(context, corrie_row_sum)->sum(context, job, usual_length);
}
