/* The passes over integers that analyse a problem's structure. Each is written once, for one item, and a back end runs
 * it for all items in parallel. */
#ifndef CORRIE_PROBLEM_INDEXING_H
#define CORRIE_PROBLEM_INDEXING_H

#include "core/context.h"

CORRIE_BEGIN_C

enum {
    CORRIE_SEGMENTS_PER_ITEM = 64, /* of CORRIE_MEASURE_SEGMENTS, which ends each item with atomics */
    CORRIE_MAX_SEGMENT_CHUNKS = 512
};

typedef enum corrie_index_pass {
    CORRIE_REBASE,
    CORRIE_FIND_FREE,
    CORRIE_CHECK_INDICES,
    CORRIE_GATHER_INDICES,
    CORRIE_INVERT_ORDER,
    CORRIE_FIND_STARTS,
    CORRIE_MEASURE_SEGMENTS,
    CORRIE_COUNT_CHUNKS,
    CORRIE_PLACE_CHUNKS
} corrie_index_pass;

typedef struct corrie_index_findings {
    uint64_t first_bad; /* all ones if there is none */
    uint64_t sorted;    /* all ones, or 0 */
} corrie_index_findings;

/* Integer sums do not depend on their order, so these two may be gathered with atomics. */
typedef struct corrie_segment_sizes {
    uint64_t longest, sum_of_squares;
} corrie_segment_sizes;

typedef struct corrie_index_job {
    corrie_index_pass pass;
    union {
        struct {
            int32_t *indices;
        } rebase;
        struct {
            const uint8_t *fixed;
            int32_t *any_free;
        } find_free;
        struct {
            const int32_t *indices;
            int32_t limit;
            corrie_index_findings *findings;
        } check;
        struct {
            const int32_t *order, *from;
            int32_t *to;
        } permute;
        struct {
            const int32_t *sorted_keys;
            int32_t key_count;
            int32_t *start;
        } find_starts;
        struct {
            const int32_t *start;
            int32_t count;
            corrie_segment_sizes *sizes;
        } measure;
        struct {
            const int32_t *start;
            int32_t count, chunk_length;
            int32_t *first_chunk, *chunk_start, *chunk_segment;
        } chunks;
    };
} corrie_index_job;

/* Queues the job for items 0 to count - 1. */
void corrie_index_each(corrie_context *context, int64_t count, const corrie_index_job *job);

typedef struct corrie_index_steps {
    void (*each)(corrie_context *context, int64_t count, const corrie_index_job *job);
} corrie_index_steps;

extern const corrie_index_steps corrie_index_cpu, corrie_index_cuda;

CORRIE_END_C

#endif
