/* A block is a leaf, with its tile in shared memory. At step k a team of lanes takes each later column. Every team
 * works out the reflection for itself, so that a step needs only one barrier. */
#include "core/launch.cuh"
#include "dense/qr.h"

enum {
    TILE_LENGTH = 5376, /* doubles: five blocks then share a multiprocessor's memory on an H100 */
    MOST_TILE_ROWS = 768,
    LEAVES_PER_MULTIPROCESSOR = 5
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int RESIDENT_LEAVES = 1024 / CORRIE_BLOCK; /* all the threads that such a multiprocessor holds */
#else
constexpr int RESIDENT_LEAVES = LEAVES_PER_MULTIPROCESSOR;
#endif

static __device__ double team_sum(double value, int lanes) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(CORRIE_ALL_LANES, value, distance);
    return value;
}

static __device__ double scale_for(double alpha, const double *x, int length, int lane, int lanes) {
    double largest = fabs(alpha);
    for (int i = lane; i < length; i += lanes)
        largest = fmax(largest, fabs(x[i]));
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        largest = fmax(largest, __shfl_xor_sync(CORRIE_ALL_LANES, largest, distance));
    return corrie_qr_scale(largest);
}

/* x'x and x'a, with x scaled. */
static __device__ double2 products(const double *x, double scale, const double *a, int length, int lane, int lanes) {
    double square = 0, dot = 0;
#pragma unroll 4
    for (int i = lane; i < length; i += lanes) {
        const double scaled = x[i] * scale;
        square += scaled * scaled;
        dot += scaled * a[i];
    }
    return make_double2(team_sum(square, lanes), team_sum(dot, lanes));
}

/* Returns R's new diagonal entry. Whole warps call it; a team past the last column reads x again and writes nothing. */
static __device__ double reflect_column(const corrie_rows &triangles, int k, double *tile, int pitch, int length,
                                        int lanes) {
    const int lane = (int)threadIdx.x % lanes, own = k + 1 + (int)threadIdx.x / lanes;
    const bool has_column = own <= triangles.width;
    const double *x = tile + k * pitch, alpha = *corrie_qr_entry(&triangles, blockIdx.x, k, k);
    double *a = tile + (has_column ? own : k) * pitch;
    double *top = corrie_qr_entry(&triangles, blockIdx.x, k, has_column ? own : k);
    double new_top = *top, scale = 1;
    double2 sums = products(x, scale, a, length, lane, lanes);
    if (!corrie_qr_is_safe(alpha * alpha + sums.x)) {
        scale = scale_for(alpha, x, length, lane, lanes);
        if (scale == 0)
            return alpha;
        sums = products(x, scale, a, length, lane, lanes);
    }
    const corrie_reflection reflection = corrie_reflection_of(alpha * scale, sums.x);
    const double multiple = corrie_reflect(reflection, sums.y, &new_top);
    __syncwarp();
    if (has_column && lane == 0)
        *top = new_top;
#pragma unroll 4
    for (int i = lane; has_column && i < length; i += lanes)
        a[i] -= multiple * (x[i] * scale);
    return reflection.beta / scale;
}

static __global__ void __launch_bounds__(CORRIE_BLOCK, RESIDENT_LEAVES)
    reduce_leaves(corrie_rows rows, int64_t leaf_rows, corrie_rows triangles, int tile_rows, int pitch, int lanes) {
    double *tile = (double *)corrie_dynamic_shared;
    const int width = rows.width, thread = (int)threadIdx.x;
    const int first_team = thread / CORRIE_WARP * CORRIE_WARP / lanes;
    for (int e = thread; e < width * (width + 1); e += CORRIE_BLOCK)
        *corrie_qr_entry(&triangles, blockIdx.x, e / (width + 1), e % (width + 1)) = 0;

    const int64_t end = corrie_min((blockIdx.x + 1) * leaf_rows, rows.count);
    for (int64_t begin = blockIdx.x * leaf_rows; begin < end; begin += tile_rows) {
        const int length = (int)corrie_min(tile_rows, end - begin), sharers = max(1, CORRIE_BLOCK / length);
        for (int e = thread; e < pitch * (width + 1); e += CORRIE_BLOCK)
            tile[e] = 0;
        __syncthreads();
        for (int i = thread; i < length * sharers; i += CORRIE_BLOCK)
            corrie_qr_load_row(&rows, begin + i / sharers, i % sharers, sharers, tile + i / sharers, pitch);
        __syncthreads();
        for (int k = 0; k < width; k++) {
            const double diagonal =
                k + first_team < width ? reflect_column(triangles, k, tile, pitch, length, lanes) : 0;
            __syncthreads();
            if (thread == 0)
                *corrie_qr_entry(&triangles, blockIdx.x, k, k) = diagonal;
        }
    }
}

static int lanes_for(int32_t width) {
    int lanes = CORRIE_WARP;
    while (lanes * width > CORRIE_BLOCK)
        lanes /= 2;
    return lanes;
}

/* With columns a multiple of 16 doubles long, this gap after each puts neighbouring teams on different banks. */
static int gap_for(int32_t width) {
    return lanes_for(width) % 16;
}

static int tile_rows_for(int32_t width) {
    return (int)corrie_min(MOST_TILE_ROWS, (TILE_LENGTH / (width + 1) - gap_for(width)) / 16 * 16);
}

static void reduce(corrie_context *context, const corrie_rows *rows, corrie_qr_cut cut, const corrie_rows *triangles) {
    const int32_t width = rows->width;
    const int tile_rows = (int)corrie_min(tile_rows_for(width), corrie_round_up(rows->count + 1, 16));
    const int pitch = tile_rows + gap_for(width);
    corrie_launch(context, reduce_leaves, (unsigned)cut.leaves, CORRIE_BLOCK, sizeof(double) * pitch * (width + 1),
                  *rows, cut.leaf_rows, *triangles, tile_rows, pitch, lanes_for(width));
}

static corrie_qr_cut limits(const corrie_context *context, int32_t width) {
    return {(int64_t)context->gpu.multiprocessors * LEAVES_PER_MULTIPROCESSOR, tile_rows_for(width)};
}

const corrie_qr_steps corrie_qr_cuda = {limits, reduce};
