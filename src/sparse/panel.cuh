/* Finding a lane's row in a slice; panel.h has the format. The whole warp calls each of these. */
#ifndef CORRIE_SPARSE_PANEL_CUH
#define CORRIE_SPARSE_PANEL_CUH

#include "dense/reduce.cuh"
#include "sparse/panel.h"

static __device__ inline int corrie_lane() {
    return (int)(threadIdx.x % CORRIE_WARP);
}

static __device__ inline int corrie_sum_of_lanes_below(int value) {
    int sum = value;
    for (int distance = 1; distance < CORRIE_WARP; distance *= 2) {
        const int other = __shfl_up_sync(CORRIE_ALL_LANES, sum, distance);
        sum += corrie_lane() >= distance ? other : 0;
    }
    return sum - value;
}

/* The last lane whose `start` is at most `place`, where the starts do not fall and the first is 0. */
static __device__ inline int corrie_last_lane_up_to(int start, int place) {
    int lane = 0;
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        lane += __shfl_sync(CORRIE_ALL_LANES, start, lane + distance) <= place ? distance : 0;
    return lane;
}

static __device__ inline int corrie_length_in_slice(corrie_slice_row row) {
    return row.length == CORRIE_LONG_ROW ? 0 : row.length;
}

/* Where the row's list begins among the slice's distances. In a plain slice, also among its values. */
static __device__ inline int corrie_list_start(corrie_slice_row row) {
    const int before = corrie_sum_of_lanes_below(row.leader == corrie_lane() ? corrie_length_in_slice(row) : 0);
    return __shfl_sync(CORRIE_ALL_LANES, before, row.leader);
}

/* The position of the lane's next value in a stencil slice, if it has one. `next` begins as the slice's first. */
static __device__ inline int corrie_stencil_step(int &next, bool has_entry) {
    const unsigned active = __ballot_sync(CORRIE_ALL_LANES, has_entry);
    const int position = next + __popc(active & ((1U << corrie_lane()) - 1));
    next += __popc(active);
    return position;
}

#endif
