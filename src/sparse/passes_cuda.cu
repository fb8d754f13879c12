#include "dense/reduce.cuh"
#include "sparse/passes.h"

enum {
    BLOCKS_PER_MULTIPROCESSOR = 16
};

static __global__ void __launch_bounds__(CORRIE_BLOCK)
    pass_kernel(corrie_pass pass, corrie_pass_data data, int64_t count, int64_t *flag) {
    int64_t first = CORRIE_NO_FLAG;
    for (int64_t i = corrie_thread_index(); i < count; i += corrie_grid_threads())
        if (corrie_pass_item(pass, &data, i))
            first = corrie_min(first, i);
    if (first != CORRIE_NO_FLAG && first < *(volatile int64_t *)flag)
        atomicMin((unsigned long long *)flag, (unsigned long long)first);
}

static void run(corrie_context *context, corrie_pass pass, const corrie_pass_data *data, int64_t count, int64_t *flag) {
    const int64_t blocks = corrie_min(corrie_ceil_div(count, CORRIE_BLOCK),
                                      (int64_t)BLOCKS_PER_MULTIPROCESSOR * context->gpu.multiprocessors);
    corrie_launch(context, pass_kernel, (unsigned)blocks, CORRIE_BLOCK, 0, pass, *data, count, flag);
}

const corrie_assembly_steps corrie_assembly_cuda = {run};
