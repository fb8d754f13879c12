#include "core/launch.cuh"
#include "problem/row_items.h"

static __global__ void row_items(const __grid_constant__ corrie_row_pass pass, int64_t count) {
    if (corrie_thread_index() < count)
        corrie_row_item(&pass, corrie_thread_index());
}

static void each(corrie_context *context, int64_t count, const corrie_row_pass *pass) {
    corrie_launch_each(context, row_items, count, *pass, count);
}

const corrie_row_pass_steps corrie_row_pass_cuda = {each};
