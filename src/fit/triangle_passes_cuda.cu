#include "core/launch.cuh"
#include "fit/triangle_items.h"

static __global__ void triangle_items(corrie_triangle_pass_kind kind, int64_t count,
                                      const __grid_constant__ corrie_triangle_arrays arrays) {
    if (corrie_thread_index() < count)
        corrie_triangle_item(kind, &arrays, corrie_thread_index());
}

static void each(corrie_context *context, corrie_triangle_pass_kind kind, int64_t count,
                 const corrie_triangle_arrays *arrays) {
    corrie_launch_each(context, triangle_items, count, kind, count, *arrays);
}

const corrie_triangle_pass_steps corrie_triangle_pass_cuda = {each};
