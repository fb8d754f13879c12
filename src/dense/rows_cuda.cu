#include "core/launch.cuh"
#include "dense/rows_items.h"

enum {
    USUAL_TERMS_PER_LANE = 8,
    MOST_TERMS_PER_LANE = 128,
    TILE = 64, /* a block of `pair_tiles` has TILE x TILE sums, and a thread SIDE x SIDE */
    SIDE = 4,
    SPAN = 32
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

static __device__ void load_span(const corrie_rows &rows, int64_t first_row, int64_t first, double (*span)[SPAN + 1]) {
    for (int e = (int)threadIdx.x; e < TILE * SPAN; e += CORRIE_BLOCK) {
        const int64_t row = first_row + e / SPAN, k = first + e % SPAN;
        span[e / SPAN][e % SPAN] =
            row < rows.count && k < rows.width ? corrie_rows_value(&rows, row * rows.width + k) : 0;
    }
}

static __global__ void __launch_bounds__(CORRIE_BLOCK) pair_tiles(corrie_rows rows, double *sums) {
    __shared__ double a[TILE][SPAN + 1], b[TILE][SPAN + 1];
    constexpr int STEP = TILE / SIDE;
    if (blockIdx.x < blockIdx.y)
        return;
    const int down = (int)threadIdx.x / STEP, across = (int)threadIdx.x % STEP;
    const int64_t i = (int64_t)blockIdx.y * TILE, j = (int64_t)blockIdx.x * TILE;
    double square[SIDE * SIDE] = {};
    for (int64_t first = 0; first < rows.width; first += SPAN) {
        load_span(rows, i, first, a);
        load_span(rows, j, first, b);
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < SPAN; k++)
#pragma unroll
            for (int e = 0; e < SIDE * SIDE; e++)
                square[e] += a[down + e / SIDE * STEP][k] * b[across + e % SIDE * STEP][k];
        __syncthreads();
    }
#pragma unroll
    for (int e = 0; e < SIDE * SIDE; e++) {
        const int64_t row = i + down + e / SIDE * STEP, other = j + across + e % SIDE * STEP;
        if (row < rows.count && other < rows.count)
            sums[row * rows.count + other] = square[e];
    }
}

static void all_pairs(corrie_context *context, const corrie_rows *rows, double *sums) {
    const unsigned tiles = (unsigned)corrie_ceil_div(rows->count, TILE);
    corrie_launch(context, pair_tiles, dim3(tiles, tiles), CORRIE_BLOCK, 0, *rows, sums);
}

const corrie_row_sum_steps corrie_row_sum_cuda = {sum, all_pairs};
