#include "minimize/partials.cuh"

/* A warp to a total. */
static __global__ void add_up_totals(const __grid_constant__ corrie_ledger ledger) {
    const int64_t total = corrie_thread_index() / CORRIE_WARP;
    if (total >= ledger.width)
        return;
    int64_t k = total;
    const corrie_ledger_entry *entry = ledger.entries;
    for (; k >= entry->width; entry++)
        k -= entry->width;
    const bool is_maximum = k < entry->maxima;
    const int64_t first = k * entry->pieces;
    double value = is_maximum ? -INFINITY : 0;
#pragma unroll 8
    for (int piece = threadIdx.x % CORRIE_WARP; piece < entry->pieces; piece += CORRIE_WARP)
        value = joined(value, corrie_real_at(entry->partials, first + piece, entry->single), is_maximum);
    value = joined_over_warp(value, is_maximum);
    if (threadIdx.x % CORRIE_WARP == 0)
        ledger.totals[total] = value;
}

static void add_up(const corrie_ledger *ledger) {
    corrie_launch(ledger->context, add_up_totals, (unsigned)corrie_ceil_div(ledger->width, 2), 2 * CORRIE_WARP, 0,
                  *ledger);
}

const corrie_ledger_steps corrie_ledger_cuda = {add_up};
