#include "problem/row_items.h"

static void each(corrie_context *context, int64_t count, const corrie_row_pass *pass) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (count > 4096)
    for (int64_t item = 0; item < count; item++)
        corrie_row_item(pass, item);
}

const corrie_row_pass_steps corrie_row_pass_cpu = {each};

void corrie_row_pass_each(corrie_context *context, int64_t count, const corrie_row_pass *pass) {
    CORRIE_STEPS(context, corrie_row_pass)->each(context, count, pass);
}
