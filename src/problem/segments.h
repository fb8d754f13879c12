/* Sums over runs of a sorted list, without atomics. The list is cut into segments, one for each result, and these into
 * chunks of bounded length. One pass sums each chunk and a second adds up each segment's chunks, both in a fixed order,
 * so the work is even however uneven the segments are. */
#ifndef CORRIE_PROBLEM_SEGMENTS_H
#define CORRIE_PROBLEM_SEGMENTS_H

#include "core/memory.h"

CORRIE_BEGIN_C

/* The arrays are in back-end memory. */
typedef struct corrie_segments {
    int32_t count, item_count;
    int32_t *start; /* count + 1 */

    int32_t chunk_count;    /* a bound, known without waiting for the device: the last chunks may be empty */
    int32_t *first_chunk;   /* count + 1 */
    int32_t *chunk_start;   /* chunk_count + 1 */
    int32_t *chunk_segment; /* chunk_count + 1 */
    int lanes;              /* GPU threads that share a chunk: a power of two up to a warp */
} corrie_segments;

/* Segment s is the run of keys equal to s. */
corrie_status corrie_segments_find(corrie_arena *arena, const int32_t *sorted_keys, int32_t key_count, int32_t count,
                                   corrie_segments *segments);

/* Cuts the segments into chunks. `items_per_lane` is what a GPU thread should sum before it joins its neighbours: more
 * where joining costs more. */
corrie_status corrie_segments_cut(corrie_arena *arena, int items_per_lane, corrie_segments *segments);

/* The number of GPU threads, a power of two up to a warp, that gives each about `items_per_lane` of `items`. */
int corrie_lanes_for(double items, int items_per_lane);

CORRIE_END_C

#endif
