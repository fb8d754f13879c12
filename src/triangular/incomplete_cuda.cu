/* Incomplete factorisation on the GPU, a warp to each row. Rows are handed out by level, with a ticket, so a warp waits
 * only for warps that are running. A row announces that it is finished with the position of its diagonal. */
#include "triangular/incomplete_row.h"
#include "triangular/warp.cuh"

enum {
    ROWS_PER_BLOCK = CORRIE_BLOCK / CORRIE_WARP,
    POLL_NANOSECONDS = 40
};

/* Returns where the diagonal is, or would be. A row that lacks it has failed, and only has to finish. */
static __device__ int64_t factor_row(const corrie_elimination &job, int32_t row) {
    const corrie_csr *csr = &job.csr;
    const corrie_entry_run own = {csr->offsets[row], csr->offsets[row + 1]};
    const int64_t diagonal = corrie_first_index_from(csr->columns, own.begin, own.end, row);
    if (diagonal == own.end || csr->columns[diagonal] != row) {
        corrie_atomic_lower(job.failed_row, (uint64_t)row);
        return own.end;
    }
    const double given = corrie_factor_value(csr, diagonal);
    for (int64_t at = own.begin; at < diagonal; at++) {
        const int32_t other = csr->columns[at];
        const int64_t other_end = csr->offsets[other + 1];
        int32_t pivot;
        while ((pivot = look(job.work + other)) < 0)
            __nanosleep(POLL_NANOSECONDS);
        __threadfence();
        if (pivot == other_end)
            continue;
        const double multiplier = corrie_multiplier(csr, at, corrie_factor_value(csr, pivot));
        corrie_subtract_run(csr, {at + 1, own.end}, {pivot + 1, other_end}, multiplier, lane_index(), CORRIE_WARP);
        __syncwarp();
        if (lane_index() == 0)
            corrie_set_real(csr->values, at, multiplier, csr->single);
    }
    const double pivot = corrie_pivot_of(&job, row, given, corrie_factor_value(csr, diagonal));
    __syncwarp();
    for (int64_t at = diagonal + lane_index(); job.cholesky && at < own.end; at += CORRIE_WARP)
        corrie_set_real(csr->values, at, at == diagonal ? pivot : corrie_multiplier(csr, at, pivot), csr->single);
    return diagonal;
}

/* Reads and writes each row, and for each entry left of the diagonal reads the upper part of another. */
static __global__ void __launch_bounds__(CORRIE_BLOCK) factor_kernel(const __grid_constant__ corrie_elimination job) {
    __shared__ int ticket;
    if (threadIdx.x == 0)
        ticket = atomicAdd(job.work + job.csr.rows, 1) + 1; /* it starts at -1, as the rows' words do */
    __syncthreads();
    const int64_t place = (int64_t)ticket * ROWS_PER_BLOCK + threadIdx.x / CORRIE_WARP;
    if (place >= job.csr.rows)
        return;
    const int32_t row = job.order[place];
    const int64_t diagonal = factor_row(job, row);
    __threadfence();
    __syncwarp();
    if (lane_index() == 0)
        *(volatile int32_t *)(job.work + row) = (int32_t)diagonal;
}

static void factor(const corrie_elimination *job) {
    corrie_fill_bytes(job->csr.place, job->work, 0xff, (size_t)(job->csr.rows + 1) * sizeof *job->work);
    corrie_launch_each(job->csr.place, factor_kernel, job->csr.rows * CORRIE_WARP, *job);
}

const corrie_elimination_steps corrie_elimination_cuda = {factor};
