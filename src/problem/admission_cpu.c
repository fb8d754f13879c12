#include "problem/admission_items.h"

static void each(corrie_context *context, const corrie_admission *job) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (job->from.rows > 1024)
    for (int64_t row = 0; row < job->from.rows; row++)
        corrie_admission_item(job, row);
}

const corrie_admission_steps corrie_admission_cpu = {each};
