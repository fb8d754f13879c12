/* A dense matrix is a forest of one front, all of whose columns are pivots. */
#include "dense/cholesky.h"

#include "dense/fronts.h"

enum {
    LARGEST_ORDER = 1 << 21 /* tiles are numbered in 16 bits */
};

struct corrie_dense_cholesky {
    corrie_arena arena;
    corrie_forest forest;
    int64_t stride;
    int32_t tile_count;
    size_t state_bytes; /* the record and the counters */
    void *work;
};

/* Columns start on cache lines, and never a large power of two apart, where they would share cache sets. */
static int64_t choose_stride(int64_t n) {
    const int64_t stride = corrie_round_up(n, 16);
    return stride % 256 == 0 ? stride + 16 : stride;
}

static corrie_status list_tasks(corrie_dense_cholesky *cholesky, const corrie_front *front, corrie_arena *scratch) {
    corrie_forest *forest = &cholesky->forest;
    const int32_t count = corrie_tile_count(front->order, forest->tile);
    cholesky->tile_count = count * (count + 1) / 2;
    forest->forward_sweeps = count;
    forest->sweep_count = 2 * count;
    corrie_tile *tiles = corrie_host_alloc(scratch, cholesky->tile_count, sizeof *tiles);
    corrie_sweep *sweeps = corrie_host_alloc(scratch, forest->sweep_count, sizeof *sweeps);
    CORRIE_TRY(scratch->status);

    corrie_tile *end = tiles;
    for (int32_t k = 0; k < count; k++) {
        end = corrie_list_stage(front, 0, k, forest->tile, end);
        sweeps[k] = sweeps[2 * count - 1 - k] = (corrie_sweep){.tile = k};
    }
    forest->fronts = corrie_backend_clone(&cholesky->arena, front, 1, sizeof *front);
    forest->tiles = corrie_backend_clone(&cholesky->arena, tiles, cholesky->tile_count, sizeof *tiles);
    forest->sweeps = corrie_backend_clone(&cholesky->arena, sweeps, forest->sweep_count, sizeof *sweeps);
    return cholesky->arena.status;
}

static corrie_status build(corrie_dense_cholesky *cholesky, corrie_precision precision, int32_t n) {
    corrie_arena *arena = &cholesky->arena;
    corrie_forest *forest = &cholesky->forest;
    const double flops = (double)n * n * n / 3;
    cholesky->stride = choose_stride(n);
    *forest = (corrie_forest){.precision = precision,
                              .vector_precision = precision,
                              .tile = corrie_forest_tile(arena->context, flops),
                              .packing = CORRIE_UNPACKED,
                              .columns = n,
                              .flops = flops,
                              .entries = (double)n * n / 2};
    const size_t counters = 2 + (size_t)corrie_tile_count(n, forest->tile); /* the ticket, then the front's */
    cholesky->state_bytes = sizeof *forest->record + counters * sizeof *forest->counters;
    forest->store = corrie_backend_alloc(arena, cholesky->stride * n + CORRIE_STORE_SLACK, corrie_real_size(precision));
    forest->record = corrie_backend_alloc(arena, (int64_t)cholesky->state_bytes, 1);
    cholesky->work = corrie_backend_alloc(arena, corrie_solve_work_bytes(forest, 1), 1);
    CORRIE_TRY(arena->status);
    forest->counters = (int32_t *)(forest->record + 1);

    const corrie_front front = {.width = n, .order = n, .stride = (int32_t)cholesky->stride, .counter = 1};
    corrie_arena scratch = {.context = arena->context};
    const corrie_status status = list_tasks(cholesky, &front, &scratch);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_dense_cholesky_create(corrie_context *context, corrie_precision precision, int64_t n,
                                           corrie_dense_cholesky **cholesky) {
    *cholesky = NULL;
    if (n > LARGEST_ORDER)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "a dense matrix of order %lld is past the limit of %d",
                           (long long)n, LARGEST_ORDER);
    corrie_arena arena = {.context = context};
    corrie_dense_cholesky *made = corrie_host_zeros(&arena, 1, sizeof *made);
    if (!made)
        return arena.status;
    made->arena = arena;
    const corrie_status status = build(made, precision, (int32_t)n);
    if (status == CORRIE_OK)
        *cholesky = made;
    else
        corrie_dense_cholesky_destroy(made);
    return status;
}

void corrie_dense_cholesky_destroy(corrie_dense_cholesky *cholesky) {
    if (cholesky)
        corrie_arena_release(&cholesky->arena);
}

void *corrie_dense_cholesky_clear(corrie_dense_cholesky *cholesky, int64_t *stride) {
    const corrie_forest *forest = &cholesky->forest;
    corrie_fill_bytes(cholesky->arena.context, forest->store, 0,
                      (size_t)(cholesky->stride * forest->columns) * corrie_real_size(forest->precision));
    *stride = cholesky->stride;
    return forest->store;
}

corrie_status corrie_dense_cholesky_solve(corrie_dense_cholesky *cholesky, void *x, int32_t *failed_column) {
    corrie_context *context = cholesky->arena.context;
    const corrie_forest_steps *steps = CORRIE_STEPS(context, corrie_forest);
    const corrie_forest *forest = &cholesky->forest;
    corrie_fill_bytes(context, forest->record, 0, cholesky->state_bytes);
    CORRIE_TRY(steps->factor(context, forest, 0, cholesky->tile_count, 0));
    steps->report(context, forest, failed_column);
    steps->solve(context, forest, 1, x, x, cholesky->work);
    return CORRIE_OK;
}
