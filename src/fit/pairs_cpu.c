#include "fit/pair_items.h"

static void each(corrie_context *context, int64_t count, const corrie_pair_job *job) {
#pragma omp parallel for num_threads(context->threads) schedule(static, 4096) if (count > 4096)
    for (int64_t k = 0; k < count; k++)
        corrie_pair_item(job, k);
}

const corrie_pair_steps corrie_pair_cpu = {each};
