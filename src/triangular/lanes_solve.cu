/* Solving with a triangle in lanes; lanes.cuh has the form.
 *
 * A block solves a part. Its warps take the slices in rotation, so that while one is at work the others are loading
 * theirs. There are no barriers: a lane polls the unknowns that it needs, in shared memory or in x itself. Parts are
 * handed out in turn by a ticket, so a block waits only for blocks that are running. */
#include "core/element.h"
#include "triangular/lanes.cuh"

enum {
    SOLVE_BLOCK = 1024,
    SOLVE_WARPS = SOLVE_BLOCK / CORRIE_WARP,
    NEAR_SLICES = 4, /* a warp that is further than this ahead of the work sleeps between polls */
    SLEEP_NANOSECONDS = 100,
    MOST_BLOCKS = 1 << 30
};

template <typename Real>
struct solve_job {
    corrie_triangle_view view;
    lane_form form;
    corrie_triangular_faults *faults;
    const Real *b;
    Real *x, *residual;
    const int32_t *stop;
};

/* A block's share of the work. */
template <typename Real>
struct part_work {
    const Real *b;
    Real *x;
    int first_turn;
    Real *cells;
    corrie_long_sum *carries; /* from each warp to the next, within a row of several slices; pending when empty */
    volatile int *front;      /* a slice that was finished lately */
};

template <typename Real>
static __global__ void mark_pending_kernel(const __grid_constant__ solve_job<Real> job, int64_t count) {
    if (job.stop && *job.stop)
        return;
    if (corrie_thread_index() == 0)
        *job.form.ticket = 0;
    for (int64_t k = corrie_thread_index(); k < count; k += (int64_t)gridDim.x * blockDim.x)
        job.x[k] = pending_value<Real>();
}

/* One lane of each slice of a long row adds its sum to the carry. Returns the row's whole sum from the last. */
static __device__ __noinline__ double carry_sum(corrie_long_sum *carries, bool continues, bool unfinished, double sum) {
    const int warp = (int)threadIdx.x / CORRIE_WARP;
    volatile corrie_long_sum *in = carries + (warp + SOLVE_WARPS - 1) % SOLVE_WARPS, *out = carries + warp;
    corrie_long_sum total = {0, 0};
    if (continues) {
        while (is_pending(total.sum = in->sum) || is_pending(total.lost = in->lost))
            give_way();
        in->sum = pending_value<double>();
        in->lost = pending_value<double>();
    }
    corrie_add_to_long_sum(&total, sum);
    if (unfinished) {
        while (!is_pending(out->sum) || !is_pending(out->lost))
            give_way();
        publish((double *)&out->sum, total.sum);
        publish((double *)&out->lost, total.lost);
    }
    return total.sum + total.lost;
}

/* Waits until the lanes that are `active` have their unknowns. */
template <typename Real>
static __device__ __forceinline__ void await_unknowns(const part_work<Real> &work, const lane_pattern &pattern,
                                                      int slice, bool active, Real (&unknowns)[LANE_ENTRIES]) {
    for (;;) {
        bool missing = false;
#pragma unroll
        for (int k = 0; k < LANE_ENTRIES; k++) {
            if (active && pattern.columns[k] < 0)
                unknowns[k] = look(work.cells + ~pattern.columns[k]);
            missing |= is_pending(unknowns[k]);
        }
        if (!__any_sync(CORRIE_ALL_LANES, active && missing))
            return;
        if (slice - *work.front > NEAR_SLICES)
            __nanosleep(SLEEP_NANOSECONDS);
        give_way();
#pragma unroll
        for (int k = 0; k < LANE_ENTRIES; k++)
            if (pattern.columns[k] >= 0 && is_pending(unknowns[k]))
                unknowns[k] = look(work.x + pattern.columns[k]);
    }
}

template <typename Real>
static __device__ __forceinline__ void solve_slice(const solve_job<Real> &job, const part_work<Real> &work, int slice,
                                                   const lane_pattern &pattern, const lane_values<Real> &values) {
    const int width = pattern.idle ? 1 : 1 << pattern.row_class, widest = warp_max(width);
    const bool leads = !pattern.idle && (lane_index() & (width - 1)) == 0;
    const int turn = work.first_turn + (int)pattern.place, row = corrie_turn(&job.view, turn);
    const Real b = leads && !pattern.continues ? work.b[row] : 0;
    Real unknowns[LANE_ENTRIES], x = 0;
#pragma unroll
    for (int k = 0; k < LANE_ENTRIES; k++)
        unknowns[k] = pattern.columns[k] >= 0 ? look(work.x + pattern.columns[k]) : 0;
    divisor<Real> diagonal;
    diagonal.set(values.diagonal);

    const unsigned own_step = pattern.idle ? 0 : 1U << pattern.step;
    for (unsigned steps = warp_or(own_step); steps; steps &= steps - 1) {
        const bool active = own_step & steps & -steps;
        await_unknowns(work, pattern, slice, active, unknowns);
        Real sum = b;
#pragma unroll
        for (int k = 0; k < LANE_ENTRIES; k++)
            sum = fma(-values.entries[k], unknowns[k], sum);
        for (int distance = 1; distance < widest; distance *= 2) {
            const Real other = __shfl_xor_sync(CORRIE_ALL_LANES, sum, distance);
            sum = distance < width ? sum + other : sum;
        }
        if (active && leads) {
            if (pattern.continues || pattern.unfinished)
                sum = (Real)carry_sum(work.carries, pattern.continues, pattern.unfinished, sum);
            if (!pattern.unfinished && job.residual) {
                job.residual[row] = fma(-values.diagonal, work.cells[pattern.place + 1], sum);
            } else if (!pattern.unfinished) {
                x = diagonal.divide(sum);
                publish(work.cells + pattern.place + 1, x);
                publish(work.x + row, x);
            }
        }
        __syncwarp();
    }
    if (lane_index() == 0)
        *work.front = slice;
    if (!corrie_is_finite(x))
        lower_fault(&job.faults->overflow_turn, turn);
}

template <typename Real>
static __global__ void __launch_bounds__(SOLVE_BLOCK) solve_kernel(const __grid_constant__ solve_job<Real> job) {
    __shared__ corrie_long_sum carries[SOLVE_WARPS];
    __shared__ unsigned ticket;
    __shared__ int front;
    if (job.stop && *job.stop)
        return;
    const lane_form &form = job.form;
    if (threadIdx.x == 0) {
        ticket = form.part_count > 1 && !job.residual ? atomicAdd(form.ticket, 1U) : blockIdx.x;
        front = 0;
    }
    __syncthreads();
    const int part = (int)(ticket % form.part_count), rows = (int)job.view.csr.rows;
    const int64_t column = (int64_t)(ticket / form.part_count) * rows;
    const part_work<Real> work = {job.b + column, job.x + column, part * form.part_rows, (Real *)corrie_dynamic_shared,
                                  carries,        &front};
    const part_slices slices = form.parts[part];
    for (int place = (int)threadIdx.x; place < min(form.part_rows, rows - work.first_turn); place += SOLVE_BLOCK)
        work.cells[place + 1] =
            job.residual ? work.x[corrie_turn(&job.view, work.first_turn + place)] : pending_value<Real>();
    if (threadIdx.x == 0)
        work.cells[0] = 0;
    if (threadIdx.x < SOLVE_WARPS)
        carries[threadIdx.x] = {pending_value<double>(), pending_value<double>()};

    /* The next pattern is loaded early, so that all else that a slice needs can be asked for at once. */
    int slice = (int)threadIdx.x / CORRIE_WARP;
    int64_t lane = (int64_t)slices.first * CORRIE_WARP + threadIdx.x;
    lane_pattern next = {};
    if (slice < (int)slices.count)
        next = form.patterns[lane];
    __syncthreads();
    for (; slice < (int)slices.count; slice += SOLVE_WARPS, lane += SOLVE_BLOCK) {
        const lane_pattern pattern = next;
        const lane_values<Real> values = ((const lane_values<Real> *)form.values)[lane];
        if (slice + SOLVE_WARPS < (int)slices.count)
            next = form.patterns[lane + SOLVE_BLOCK];
        solve_slice(job, work, slice, pattern, values);
    }
}

/* Right-hand sides are solved side by side, each by its own blocks. */
template <typename Real>
static void launch_solve(const gpu_triangular *self, const corrie_substitution *given) {
    corrie_context *context = self->base.arena.context;
    const lane_form &form = self->form;
    const int64_t rows = self->base.view.csr.rows, at_once = MOST_BLOCKS / form.part_count;
    for (int64_t first = 0; first < given->count; first += at_once) {
        const int64_t count = corrie_min(at_once, given->count - first);
        const solve_job<Real> job = {self->base.view,
                                     form,
                                     self->base.faults,
                                     (const Real *)given->b + first * rows,
                                     (Real *)given->x + first * rows,
                                     (Real *)given->residual,
                                     given->stop};
        const int64_t blocks =
            corrie_min(corrie_ceil_div(count * rows, CORRIE_BLOCK), 8 * context->gpu.multiprocessors);
        if (form.part_count > 1 && !given->residual)
            corrie_launch(context, mark_pending_kernel<Real>, (unsigned)blocks, CORRIE_BLOCK, 0, job, count * rows);
        corrie_launch(context, solve_kernel<Real>, (unsigned)(count * form.part_count), SOLVE_BLOCK,
                      (size_t)(form.part_rows + 1) * sizeof(Real), job);
    }
}

static void substitute(corrie_triangular *base, const corrie_substitution *job) {
    if (base->view.csr.single)
        launch_solve<float>((const gpu_triangular *)base, job);
    else
        launch_solve<double>((const gpu_triangular *)base, job);
}

const corrie_triangular_steps corrie_triangular_cuda = {sizeof(gpu_triangular), corrie_sweep_on_gpu, corrie_pack_lanes,
                                                        corrie_fill_lanes, substitute};
