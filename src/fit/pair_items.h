/* One item of each pass of pairs.h. */
#ifndef CORRIE_FIT_PAIR_ITEMS_H
#define CORRIE_FIT_PAIR_ITEMS_H

#include "fit/pairs.h"

CORRIE_SHARED void write_pair(const corrie_pair_job *job, int64_t place, int32_t i, int32_t j) {
    const int64_t key = job->variable_a[i] * job->variables_b + job->variable_b[j];
    if (job->has_wide_keys)
        ((int64_t *)job->keys)[place] = key;
    else
        ((int32_t *)job->keys)[place] = (int32_t)key;
    job->unsorted_pairs[2 * place] = i;
    job->unsorted_pairs[2 * place + 1] = j;
}

/* Counts the pairs of row i, and writes them if that is the pass. */
CORRIE_SHARED int32_t visit_pairs(const corrie_pair_job *job, int32_t i) {
    const int32_t first = job->start_b ? job->start_b[job->eliminated_a[i]] : i;
    const int32_t end = job->start_b ? job->start_b[job->eliminated_a[i] + 1] : i + 1;
    int32_t count = 0;
    for (int32_t j = first; j < end; j++) {
        if (job->is_one_table && job->variable_a[i] < job->variable_b[j])
            continue;
        if (job->pass == CORRIE_WRITE_PAIRS)
            write_pair(job, (int64_t)job->first_pair[i] + count, i, j);
        count++;
    }
    return count;
}

/* Once the keys are sorted. The end of the list counts as the start of one more block. */
CORRIE_SHARED bool starts_block(const corrie_pair_job *job, int64_t k) {
    if (k == 0 || k == job->pair_count)
        return true;
    return job->has_wide_keys ? ((const int64_t *)job->keys)[k] != ((const int64_t *)job->keys)[k - 1]
                              : ((const int32_t *)job->keys)[k] != ((const int32_t *)job->keys)[k - 1];
}

CORRIE_SHARED void mark_block(const corrie_pair_job *job, int64_t k) {
    job->block_of[k] = starts_block(job, k);
    if (k < job->pair_count) {
        const int32_t *pair = job->unsorted_pairs + 2 * (int64_t)job->order[k];
        const int32_t i = pair[0], j = pair[1];
        job->pairs[2 * k] = i;
        job->pairs[2 * k + 1] = j;
    }
}

CORRIE_SHARED void place_block(const corrie_pair_job *job, int64_t k) {
    if (!starts_block(job, k))
        return;
    const int64_t block = job->block_of[k];
    job->block_start[block] = (int32_t)k;
    if (k < job->pair_count) {
        job->variable_pairs[2 * block] = job->variable_a[job->pairs[2 * k]];
        job->variable_pairs[2 * block + 1] = job->variable_b[job->pairs[2 * k + 1]];
    }
}

CORRIE_SHARED void corrie_pair_item(const corrie_pair_job *job, int64_t k) {
    switch (job->pass) {
    case CORRIE_COUNT_PAIRS:
        job->first_pair[k] = k < job->rows ? visit_pairs(job, (int32_t)k) : 0;
        break;
    case CORRIE_WRITE_PAIRS:
        visit_pairs(job, (int32_t)k);
        break;
    case CORRIE_MARK_BLOCKS:
        mark_block(job, k);
        break;
    case CORRIE_PLACE_BLOCKS:
        place_block(job, k);
        break;
    }
}

#endif
