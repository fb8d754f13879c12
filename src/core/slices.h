/* Lists in host memory that are spread over a group's ranks, and moving their elements. The group must not be NULL. */
#ifndef CORRIE_CORE_SLICES_H
#define CORRIE_CORE_SLICES_H

#include "core/group.h"

CORRIE_BEGIN_C

/* A range of a list, and where it is held. */
typedef struct corrie_slice {
    int64_t first, count;
    void *elements;
} corrie_slice;

/* This rank has `count` of `total` elements, from `first`. */
typedef struct corrie_range {
    int64_t first, count, total;
} corrie_range;

static inline corrie_range corrie_range_of(const corrie_group *group, const int64_t *starts) {
    const corrie_range range = {starts[group->rank], starts[group->rank + 1] - starts[group->rank],
                                starts[group->ranks]};
    return range;
}

/* If each rank in turn has `count` elements of a list, rank r has those from (*starts)[r] up to (*starts)[r + 1]. */
corrie_status corrie_slices_find(corrie_group *group, corrie_arena *arena, int64_t count, int64_t **starts);

/* The rank that has an element. */
int corrie_slices_owner(const int64_t *starts, int ranks, int64_t element);

/* Cuts the keys from 0 up to `limit` into a range for each rank. Each key weighs `key_weight`, and 1 more each time
 * that a rank lists it; the ranges get nearly equal weights. */
corrie_status corrie_slices_balance(corrie_group *group, corrie_arena *arena, const int32_t *keys, int64_t count,
                                    int64_t limit, int key_weight, int64_t **starts);

/* Fills each rank's `wanted` from the ranks' `held`, which do not overlap. Elements have `size` bytes. */
corrie_status corrie_slices_move(corrie_group *group, corrie_slice held, corrie_slice wanted, size_t size);

/* Each rank sends rank r the elements from sent_starts[r] up to sent_starts[r + 1] of a list. This finds the like
 * starts of the list that it receives, in the order of the senders. */
corrie_status corrie_slices_announce(corrie_group *group, corrie_arena *arena, const int64_t *sent_starts,
                                     int64_t **received_starts);
corrie_status corrie_slices_deal(corrie_group *group, const int64_t *sent_starts, const void *sent,
                                 const int64_t *received_starts, void *received, size_t size);

/* corrie_mpi_move_rows(). The context need not have a group. */
corrie_status corrie_move_rows(corrie_context *context, const corrie_array *from, const corrie_array *to);

CORRIE_END_C

#endif
