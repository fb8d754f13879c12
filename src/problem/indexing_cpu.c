#include "problem/indexing_items.h"

static void each(corrie_context *context, int64_t count, const corrie_index_job *job) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (count > 4096)
    for (int64_t k = 0; k < count; k++)
        corrie_index_item(job, k);
}

const corrie_index_steps corrie_index_cpu = {each};

void corrie_index_each(corrie_context *context, int64_t count, const corrie_index_job *job) {
    CORRIE_STEPS(context, corrie_index)->each(context, count, job);
}
