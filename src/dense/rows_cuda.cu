#include "core/launch.cuh"
#include "dense/rows_items.h"

enum {
    USUAL_TERMS_PER_LANE = 8,
    MOST_TERMS_PER_LANE = 128
};

/* `lanes` neighbouring threads share a sum. One that is far longer than usual, as for a variable that every residual
 * uses, is put aside, and then taken by the whole block. */
static __global__ void __launch_bounds__(CORRIE_BLOCK) sum_rows(corrie_row_sums job, int lanes) {
    __shared__ bool is_long[CORRIE_BLOCK];
    if (job.stop && *job.stop)
        return;
    const int teams = CORRIE_BLOCK / lanes, team = (int)threadIdx.x / lanes, lane = (int)threadIdx.x % lanes;
    const int64_t first_item = (int64_t)blockIdx.x * teams, item = first_item + team;
    const corrie_terms terms = item < job.count ? corrie_terms_of(&job, item) : corrie_terms{0, -1, 0, 0};
    const bool put_aside = terms.length > MOST_TERMS_PER_LANE * lanes;

    double sum = terms.length < 0 || put_aside ? 0 : corrie_sum_terms(&job, item, terms, lane, lanes);
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(CORRIE_ALL_LANES, sum, distance);
    if (lane == 0) {
        is_long[team] = put_aside;
        if (terms.length >= 0 && !put_aside)
            corrie_store_sum(&job, item, sum);
    }
    if (!__syncthreads_or(put_aside))
        return;

    for (int t = 0; t < teams; t++) {
        if (!is_long[t])
            continue;
        const int64_t taken = first_item + t;
        sum = corrie_sum_terms(&job, taken, corrie_terms_of(&job, taken), (int)threadIdx.x, CORRIE_BLOCK);
        sum = corrie_block_sum(sum);
        if (threadIdx.x == 0)
            corrie_store_sum(&job, taken, sum);
    }
}

static void sum(corrie_context *context, const corrie_row_sums *job, int64_t usual_length) {
    int lanes = 1;
    while (lanes < CORRIE_WARP && lanes * USUAL_TERMS_PER_LANE < usual_length)
        lanes *= 2;
    corrie_launch_each(context, sum_rows, job->count * lanes, *job, lanes);
}

const corrie_row_sum_steps corrie_row_sum_cuda = {sum};
