#include "core/launch.cuh"
#include "direct/qr_passes.h"

static __global__ void __launch_bounds__(CORRIE_BLOCK) run_items(corrie_qr_pass pass) {
    if (corrie_thread_index() < pass.count)
        corrie_qr_pass_item(&pass, corrie_thread_index());
}

static void run(corrie_context *context, const corrie_qr_pass *pass) {
    corrie_launch_each(context, run_items, pass->count, *pass);
}

const corrie_qr_pass_steps corrie_qr_pass_cuda = {run};
