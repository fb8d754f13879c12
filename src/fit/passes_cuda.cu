#include "core/launch.cuh"
#include "fit/pass_items.h"

template <int KIND>
static __global__ void pass_items(const __grid_constant__ corrie_pass pass, int64_t count, double *partials) {
    if (pass.stop && *pass.stop)
        return;
    corrie_two_sums total = {0, 0};
    for (int64_t k = corrie_thread_index(); k < count; k += (int64_t)gridDim.x * blockDim.x) {
        const corrie_two_sums item = corrie_pass_item((corrie_pass_kind)KIND, &pass, k);
        total.first += item.first;
        total.second += item.second;
    }
    if (!partials)
        return;
    const double first = corrie_block_sum(total.first), second = corrie_block_sum(total.second);
    if (threadIdx.x < 2)
        partials[2 * blockIdx.x + threadIdx.x] = threadIdx.x == 0 ? first : second;
}

/* Each kind has a kernel of its own, so that it takes only the registers that it needs. */
template <int KIND>
static void run(corrie_context *context, int64_t count, const corrie_pass *pass, int pieces, double *partials) {
    const unsigned blocks = partials ? pieces : (unsigned)corrie_ceil_div(count, CORRIE_BLOCK);
    if (pass->kind == KIND)
        corrie_launch(context, pass_items<KIND>, blocks, CORRIE_BLOCK, 0, *pass, count, partials);
    else if constexpr (KIND + 1 < CORRIE_PASS_COUNT)
        run<KIND + 1>(context, count, pass, pieces, partials);
}

/* A block of threads to a matrix, which lies in shared memory, followed by a copy of the pivot's column. */
static __global__ void invert_blocks(corrie_block_inversion job) {
    const int size = job.table.size, elements = size * size;
    double *block = (double *)corrie_dynamic_shared, *column = block + elements;
    double *stored = job.blocks + (int64_t)blockIdx.x * elements;
    for (int e = threadIdx.x; e < elements; e += blockDim.x) {
        const int i = max(e / size, e % size), j = min(e / size, e % size);
        block[e] = stored[i * size + j] + (i == j ? damping_of(&job, blockIdx.x, i) : 0);
    }
    for (int k = 0; k < size; k++) {
        const double damping = damping_of(&job, blockIdx.x, k);
        __syncthreads();
        for (int i = threadIdx.x; i < size; i += blockDim.x)
            column[i] = block[k * size + i];
        __syncthreads();
        for (int e = threadIdx.x; e < elements; e += blockDim.x)
            block[e] = swept(block[e], e / size, e % size, k, column, damping);
    }
    for (int e = threadIdx.x; e < elements; e += blockDim.x)
        stored[e] = -block[e];
}

static void invert(corrie_context *context, const corrie_block_inversion *job) {
    const int64_t size = job->table.size;
    const int threads = (int)corrie_min(CORRIE_BLOCK, corrie_round_up(size * size, CORRIE_WARP));
    corrie_launch(context, invert_blocks, job->table.rows, threads, (size_t)(size * (size + 1)) * sizeof(double), *job);
}

const corrie_pass_steps corrie_pass_cuda = {run<0>, invert};
