/* Both triangular solves with a forest of fronts, in one persistent kernel. A warp takes a small front, and a block one
 * row or column of tiles of a large one. Each fetches its part of L first, and then polls the values that it needs. */
#include "dense/sweep_large.cuh"
#include "dense/sweep_small.cuh"

enum {
    THREADS = WARPS * CORRIE_WARP,
    BLOCKS_PER_MULTIPROCESSOR = 3
};

template <typename Real>
union sweep_memory {
    char small[CORRIE_BUNDLE_BYTES];
    large_memory<Real> large;
};

/* Neighbouring tickets do the same task for different right-hand sides, so that they share L in the cache. */
template <typename Stored, typename Real>
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    run_sweeps(corrie_forest forest, int count, const Real *b, Real *x, char *work) {
    __shared__ sweep_memory<Real> memory;
    __shared__ corrie_front fronts[WARPS];
    const int warp = threadIdx.x / CORRIE_WARP;
    for (int32_t ticket; (ticket = take_ticket((int32_t *)work) + 1) < forest.sweep_count * count;) {
        const int64_t side = ticket % count, n = forest.columns;
        Real *y = (Real *)(work + CORRIE_SOLVE_WORK_HEAD) + side * corrie_solve_work_length(&forest);
        const vectors<Real> v = {b + side * n, x + side * n, y, y + n, y + 2 * n};
        const corrie_sweep *sweep = forest.sweeps + ticket / count;
        const bool forward = ticket / count < forest.forward_sweeps;
        const int tile = sweep->tile, index = sweep->fronts[tile < 0 ? warp : 0];
        char *room = memory.small + sweep->rooms[warp];
        if (index < 0)
            continue;
        if (lane_index() == 0)
            fronts[warp] = forest.fronts[index];
        __syncwarp();
        if (tile < 0 && forward)
            forward_small<Stored>(room, forest, fronts[warp], v);
        else if (tile < 0)
            backward_small<Stored>(room, forest, fronts[warp], v);
        else if (forward)
            forward_large<Stored>(memory.large, forest, fronts[warp], v, tile);
        else
            backward_large<Stored>(memory.large, forest, fronts[warp], v, tile);
    }
}

template <typename Stored, typename Real>
static void launch_sweeps(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                          void *work) {
    const int blocks = (int)corrie_min((int64_t)forest->sweep_count * count,
                                       (int64_t)context->gpu.multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    corrie_launch(context, run_sweeps<Stored, Real>, blocks, THREADS, 0, *forest, count, (const Real *)b, (Real *)x,
                  (char *)work);
}

void corrie_forest_solve_cuda(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                              void *work) {
    corrie_fill_bytes(context, work, 0xff, corrie_solve_unknown_bytes(forest, count)); /* the ticket becomes -1 */
    if (forest->precision == CORRIE_DOUBLE)
        launch_sweeps<double, double>(context, forest, count, b, x, work);
    else if (forest->vector_precision == CORRIE_DOUBLE)
        launch_sweeps<float, double>(context, forest, count, b, x, work);
    else
        launch_sweeps<float, float>(context, forest, count, b, x, work);
}
