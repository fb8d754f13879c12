#include "problem/gradient_items.h"

static void each(corrie_context *context, int64_t count, const corrie_gradient_job *job) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (count > 4096)
    for (int64_t k = 0; k < count; k++)
        corrie_gradient_item(job, k);
}

const corrie_gradient_steps corrie_gradient_cpu = {each};
