#include "problem/tally.h"

corrie_status corrie_tally_create(corrie_arena *arena, int launches, corrie_tally *tally) {
    const int64_t capacity = (int64_t)launches * 2 * CORRIE_TALLY_PIECES;
    *tally = (corrie_tally){.context = arena->context};
    tally->partials = corrie_backend_alloc(arena, capacity, sizeof(double));
    tally->downloaded = corrie_host_alloc(arena, capacity, sizeof(double));
    tally->sum_of = corrie_host_alloc(arena, capacity, 1);
    return arena->status;
}

int corrie_tally_pieces(int64_t items, int64_t items_per_piece) {
    return (int)corrie_min(CORRIE_TALLY_PIECES, corrie_ceil_div(items, items_per_piece));
}

double *corrie_tally_take(corrie_tally *tally, corrie_sum first, int width, int pieces) {
    if (first == CORRIE_SUM_COUNT)
        return NULL;
    double *room = tally->partials + tally->used;
    for (int piece = 0; piece < pieces; piece++)
        for (int k = 0; k < width; k++)
            tally->sum_of[tally->used++] = (uint8_t)(first + k);
    return room;
}

corrie_status corrie_tally_read(corrie_tally *tally, double sums[CORRIE_SUM_COUNT]) {
    const int used = tally->used;
    tally->used = 0;
    for (int sum = 0; sum < CORRIE_SUM_COUNT; sum++)
        sums[sum] = 0;
    CORRIE_TRY(corrie_download(tally->context, tally->downloaded, tally->partials, (size_t)used * sizeof(double)));
    for (int k = 0; k < used; k++)
        sums[tally->sum_of[k]] += tally->downloaded[k];
    return corrie_group_sum(tally->group, sums, CORRIE_SUM_COUNT);
}
