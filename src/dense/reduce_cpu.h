/* Loops over CPU threads whose sums have the same bits at any thread count. */
#ifndef CORRIE_DENSE_REDUCE_CPU_H
#define CORRIE_DENSE_REDUCE_CPU_H

#include "dense/reduce.h"

/* Does the work of the items from `begin` up to `end`, and adds to `sums`, which start at 0. */
typedef void corrie_part_work(const void *data, int64_t begin, int64_t end, double *sums);

/* Splits `count` items into parts that depend on the count alone, shares them among the threads, and adds the parts'
 * first `sum_count` sums in order. */
void corrie_run_parts(const corrie_context *context, int64_t count, corrie_part_work *work, const void *data,
                      int sum_count, double *sums);

typedef void corrie_item_work(const void *data, int64_t i, bool single, double *sums);

/* The body of a corrie_part_work, for an inline `work`. Each lane has sums of its own, so that the loop vectorises. */
CORRIE_ALWAYS_INLINE void corrie_run_lanes(corrie_item_work *work, const void *data, int64_t begin, int64_t end,
                                           bool single, double *sums) {
    enum {
        LANES = 16
    };
    double lane_sums[CORRIE_MOST_SUMS][LANES] = {{0}};
    int64_t i = begin;
    for (; i + LANES <= end; i += LANES) {
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
        for (int lane = 0; lane < LANES; lane++) {
            double own[CORRIE_MOST_SUMS] = {lane_sums[0][lane], lane_sums[1][lane], lane_sums[2][lane]};
            work(data, i + lane, single, own);
            for (int k = 0; k < CORRIE_MOST_SUMS; k++)
                lane_sums[k][lane] = own[k];
        }
    }
    for (; i < end; i++)
        work(data, i, single, sums);
    for (int k = 0; k < CORRIE_MOST_SUMS; k++)
        for (int lane = 0; lane < LANES; lane++)
            sums[k] += lane_sums[k][lane];
}

/* The same, compiled once for each precision. */
CORRIE_ALWAYS_INLINE void corrie_run_items(corrie_item_work *work, const void *data, int64_t begin, int64_t end,
                                           bool single, double *sums) {
    if (single)
        corrie_run_lanes(work, data, begin, end, true, sums);
    else
        corrie_run_lanes(work, data, begin, end, false, sums);
}

#endif
