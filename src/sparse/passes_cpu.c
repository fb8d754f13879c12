#include "sparse/passes.h"

enum {
    SERIAL_ITEMS = 16384
};

static void run(corrie_context *context, corrie_pass pass, const corrie_pass_data *data, int64_t count, int64_t *flag) {
    int64_t first = *flag;
#pragma omp parallel for schedule(static) reduction(min : first) num_threads(context->threads) if (count > SERIAL_ITEMS)
    for (int64_t i = 0; i < count; i++)
        if (corrie_pass_item(pass, data, i))
            first = corrie_min(first, i);
    *flag = first;
}

const corrie_assembly_steps corrie_assembly_cpu = {.run = run};
