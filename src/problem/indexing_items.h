/* One item of each pass of indexing.h. */
#ifndef CORRIE_PROBLEM_INDEXING_ITEMS_H
#define CORRIE_PROBLEM_INDEXING_ITEMS_H

#include "core/atomic.h"
#include "core/search.h"
#include "problem/indexing.h"

CORRIE_SHARED void check_index(const corrie_index_job *job, int64_t row) {
    const int32_t *indices = job->check.indices;
    if (indices[row] < 0 || indices[row] >= job->check.limit)
        corrie_atomic_lower(&job->check.findings->first_bad, (uint64_t)row);
    if (row > 0 && indices[row] < indices[row - 1])
        corrie_atomic_lower(&job->check.findings->sorted, 0);
}

CORRIE_SHARED void measure_segments(const corrie_index_job *job, int64_t item) {
    const int64_t stride = corrie_ceil_div(job->measure.count, CORRIE_SEGMENTS_PER_ITEM);
    uint64_t longest = 0, squares = 0;
    for (int64_t s = item; s < job->measure.count; s += stride) {
        const uint64_t length = (uint64_t)(job->measure.start[s + 1] - job->measure.start[s]);
        longest = length > longest ? length : longest;
        squares += length * length;
    }
    corrie_atomic_raise(&job->measure.sizes->longest, longest);
    corrie_atomic_add(&job->measure.sizes->sum_of_squares, squares);
}

/* A very long segment takes longer chunks, so that adding up their sums stays quick. */
CORRIE_SHARED int64_t chunk_length_of(const corrie_index_job *job, int64_t length) {
    return corrie_max(job->chunks.chunk_length,
                      corrie_round_up(corrie_ceil_div(length, CORRIE_MAX_SEGMENT_CHUNKS), 32));
}

CORRIE_SHARED void count_chunks(const corrie_index_job *job, int64_t segment) {
    const int32_t *start = job->chunks.start;
    const int64_t length = segment < job->chunks.count ? start[segment + 1] - start[segment] : 0;
    job->chunks.first_chunk[segment] = (int32_t)corrie_ceil_div(length, corrie_max(1, chunk_length_of(job, length)));
}

/* Chunks past the last real one are empty, and are given to segment 0. */
CORRIE_SHARED void place_chunk(const corrie_index_job *job, int64_t chunk) {
    const int32_t *start = job->chunks.start, *first_chunk = job->chunks.first_chunk;
    const int32_t segment = (int32_t)corrie_first_index_from(first_chunk, 0, job->chunks.count + 1, chunk + 1) - 1;
    const bool is_real = segment < job->chunks.count;
    const int64_t length = is_real ? chunk_length_of(job, start[segment + 1] - start[segment]) : 0;
    job->chunks.chunk_start[chunk] = (int32_t)(start[segment] + (chunk - first_chunk[segment]) * length);
    job->chunks.chunk_segment[chunk] = is_real ? segment : 0;
}

CORRIE_SHARED void corrie_index_item(const corrie_index_job *job, int64_t k) {
    switch (job->pass) {
    case CORRIE_REBASE:
        job->rebase.indices[k] -= job->rebase.indices[k] > INT32_MIN;
        break;
    case CORRIE_FIND_FREE:
        if (!job->find_free.fixed[k])
            *job->find_free.any_free = 1;
        break;
    case CORRIE_CHECK_INDICES:
        check_index(job, k);
        break;
    case CORRIE_GATHER_INDICES:
        job->permute.to[k] = job->permute.from[job->permute.order[k]];
        break;
    case CORRIE_INVERT_ORDER:
        job->permute.to[job->permute.order[k]] = (int32_t)k;
        break;
    case CORRIE_FIND_STARTS:
        job->find_starts.start[k] =
            (int32_t)corrie_first_index_from(job->find_starts.sorted_keys, 0, job->find_starts.key_count, k);
        break;
    case CORRIE_MEASURE_SEGMENTS:
        measure_segments(job, k);
        break;
    case CORRIE_COUNT_CHUNKS:
        count_chunks(job, k);
        break;
    case CORRIE_PLACE_CHUNKS:
        place_chunk(job, k);
        break;
    }
}

#endif
