#include "problem/segments.h"

#include "core/sort.h"
#include "problem/indexing.h"

enum {
    CPU_CHUNK_LENGTH = 256,
    WARP = 32,
    THREADS_PER_MULTIPROCESSOR = 1024 /* enough to hide memory's latency */
};

corrie_status corrie_segments_find(corrie_arena *arena, const int32_t *sorted_keys, int32_t key_count, int32_t count,
                                   corrie_segments *segments) {
    *segments = (corrie_segments){.count = count, .item_count = key_count};
    segments->start = corrie_backend_alloc(arena, (int64_t)count + 1, sizeof(int32_t));
    CORRIE_TRY(arena->status);
    const corrie_index_job job = {CORRIE_FIND_STARTS, .find_starts = {sorted_keys, key_count, segments->start}};
    corrie_index_each(arena->context, (int64_t)count + 1, &job);
    return CORRIE_OK;
}

int corrie_lanes_for(double items, int items_per_lane) {
    int lanes = 1;
    while (lanes < WARP && 1.5 * lanes * items_per_lane <= items)
        lanes *= 2;
    return lanes;
}

/* A list too short to fill the GPU is spread more thinly, as its time is that of the longest chunk. */
static int32_t choose_gpu_chunks(const corrie_gpu *gpu, int items_per_lane, corrie_segments *segments) {
    const int64_t threads = (int64_t)gpu->multiprocessors * THREADS_PER_MULTIPROCESSOR;
    const int per_lane = (int)corrie_min(items_per_lane, corrie_ceil_div(corrie_max(segments->item_count, 1), threads));
    segments->lanes = corrie_lanes_for((double)segments->item_count / segments->count, per_lane);
    return segments->lanes * 2 * (per_lane + 1);
}

corrie_status corrie_segments_cut(corrie_arena *arena, int items_per_lane, corrie_segments *segments) {
    corrie_context *context = arena->context;
    const int32_t length =
        corrie_on_gpu(context) ? choose_gpu_chunks(&context->gpu, items_per_lane, segments) : CPU_CHUNK_LENGTH;
    const int64_t count = segments->count;
    segments->chunk_count = (int32_t)corrie_min(segments->item_count, count + segments->item_count / length);
    segments->first_chunk = corrie_backend_alloc(arena, count + 1, sizeof(int32_t));
    segments->chunk_start = corrie_backend_alloc(arena, (int64_t)segments->chunk_count + 1, sizeof(int32_t));
    segments->chunk_segment = corrie_backend_alloc(arena, (int64_t)segments->chunk_count + 1, sizeof(int32_t));
    CORRIE_TRY(arena->status);

    corrie_index_job job = {CORRIE_COUNT_CHUNKS,
                            .chunks = {segments->start, segments->count, length, segments->first_chunk,
                                       segments->chunk_start, segments->chunk_segment}};
    corrie_index_each(context, count + 1, &job);
    CORRIE_TRY(corrie_exclusive_scan(context, CORRIE_INT32, segments->first_chunk, count + 1));
    job.pass = CORRIE_PLACE_CHUNKS;
    corrie_index_each(context, (int64_t)segments->chunk_count + 1, &job);
    return CORRIE_OK;
}
