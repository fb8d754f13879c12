/* Stepping through a slice; panel.h has the format. */
#ifndef CORRIE_SPARSE_PANEL_CUH
#define CORRIE_SPARSE_PANEL_CUH

#include "dense/reduce.cuh"
#include "sparse/panel.h"

static __device__ inline int corrie_lane() {
    return (int)(threadIdx.x % CORRIE_WARP);
}

/* A lane's place in a slice. */
struct corrie_slice_cursor {
    int length;
    unsigned lanes_below, leaders, leaders_below;
    int value_base, index_base; /* where the entries of the next step begin */
    int value, index;           /* the lane's own, at this step; `index` counts from the slice's first */
};

/* The whole warp calls both of these. */
static __device__ inline corrie_slice_cursor corrie_slice_begin(int first_value, corrie_slice_row row) {
    corrie_slice_cursor at;
    at.length = row.length == CORRIE_LONG_ROW ? 0 : row.length;
    at.lanes_below = (1U << corrie_lane()) - 1;
    at.leaders = __ballot_sync(CORRIE_ALL_LANES, row.leader == corrie_lane());
    at.leaders_below = at.leaders & ((1U << row.leader) - 1);
    at.value_base = at.value = first_value;
    at.index_base = at.index = 0;
    return at;
}

/* Moves to step k, for k = 0, 1, 2, ... in turn. Returns the lanes that have an entry there. */
static __device__ inline unsigned corrie_slice_step(corrie_slice_cursor &at, int k) {
    const unsigned active = __ballot_sync(CORRIE_ALL_LANES, k < at.length);
    at.value = at.value_base + __popc(active & at.lanes_below);
    at.index = at.index_base + __popc(active & at.leaders_below);
    at.value_base += __popc(active);
    at.index_base += __popc(active & at.leaders);
    return active;
}

#endif
