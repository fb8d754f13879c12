#include "minimize/partials.cuh"
#include "minimize/pass_items.h"

enum {
    ANY_KIND = CORRIE_MINIMIZE_PASS_COUNT
};

/* As many as leave each thread the registers that it needs. */
static constexpr __host__ __device__ int blocks_at_once(int kind, bool bounded) {
    return kind == CORRIE_PARTITION || (kind == CORRIE_ARRIVE && !bounded) ? 5 : 4;
}

/* The passes of every iteration get kernels of their own, in which KIND, SINGLE and BOUNDED count. */
template <int KIND, bool SINGLE, bool BOUNDED>
static __global__ void __launch_bounds__(CORRIE_BLOCK, blocks_at_once(KIND, BOUNDED))
    minimize_items(const __grid_constant__ corrie_minimize_pass pass, int64_t count, double *partials) {
    const bool is_any = KIND == ANY_KIND;
    const corrie_minimize_pass_kind kind = is_any ? pass.kind : (corrie_minimize_pass_kind)KIND;
    const corrie_form form = {is_any ? pass.space.single : SINGLE, is_any ? pass.space.lower != nullptr : BOUNDED};
    if (is_any && (kind == CORRIE_ARRIVE || kind == CORRIE_PARTITION))
        return;
    corrie_findings found = {};
#pragma unroll 1
    for (int64_t i = corrie_thread_index(); i < count; i += (int64_t)gridDim.x * blockDim.x)
        corrie_minimize_item(kind, &pass, i, form, &found);
    const corrie_findings_shape shape = corrie_findings_shape_of(kind, form.bounded);
    if (partials)
        leave_partials(found.at, shape.width, shape.maxima, partials);
}

template <int KIND, bool BOUNDED>
static auto kernel_for(bool single) {
    return single ? minimize_items<KIND, true, BOUNDED> : minimize_items<KIND, false, BOUNDED>;
}

static void each(corrie_ledger *ledger, int64_t count, const corrie_minimize_pass *pass, double *findings) {
    const bool single = pass->space.single, bounded = pass->space.lower != nullptr;
    auto kernel = minimize_items<ANY_KIND, false, false>;
    if (pass->kind == CORRIE_ARRIVE)
        kernel = bounded ? kernel_for<CORRIE_ARRIVE, true>(single) : kernel_for<CORRIE_ARRIVE, false>(single);
    if (pass->kind == CORRIE_PARTITION)
        kernel = kernel_for<CORRIE_PARTITION, true>(single);
    const corrie_findings_shape shape = corrie_findings_shape_of(pass->kind, bounded);
    const int blocks = blocks_for(ledger->context, count, blocks_at_once(pass->kind, bounded));
    double *partials = findings ? corrie_ledger_take(ledger, findings, shape.width, shape.maxima, blocks) : nullptr;
    corrie_launch(ledger->context, kernel, blocks, threads_for(count), 0, *pass, count, partials);
}

const corrie_minimize_pass_steps corrie_minimize_pass_cuda = {each};
