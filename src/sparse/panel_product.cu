/* The product with a panel: one kernel, whose warps take the segments and then the slices in turn. The matrix is read
 * once and marked to leave the cache first, so that x stays there. */
#include "sparse/panel.cuh"

template <typename Scalar>
struct product_job {
    corrie_panel_view view;
    corrie_row_parts parts;
    const Scalar *x;
    Scalar *y;
    Scalar alpha, beta;
    double *dot;
    corrie_sum_space *space;
    const int32_t *stop;
};

/* What a lane has gathered of a row. */
template <typename Scalar>
struct row_sum {
    int row;
    Scalar own_x; /* x[row], if the dot or the mirror images need it */
    Scalar sum, diagonal_term;
};

template <bool HALF, typename Scalar>
static __device__ row_sum<Scalar> begin_row(const product_job<Scalar> &job, int row_in_panel) {
    const int row = job.view.first_row + min(row_in_panel, job.view.rows - 1);
    return {row, HALF || job.dot ? __ldg(job.x + row) : 0, 0, 0};
}

/* Adds the first `count` of a batch of entries. All their loads are in flight together. */
template <bool HALF, int BATCH, typename Scalar>
static __device__ void add_entries(const product_job<Scalar> &job, row_sum<Scalar> &row, int count,
                                   const Scalar (&values)[BATCH], const int (&columns)[BATCH]) {
    Scalar factors[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        factors[k] = k < count ? __ldg(job.x + columns[k]) : 0;
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        row.sum += values[k] * factors[k];
        if (!HALF || k >= count)
            continue;
        if (columns[k] == row.row)
            row.diagonal_term = values[k] * row.own_x;
        else
            atomicAdd(job.y + columns[k], job.alpha * row.own_x * values[k]);
    }
}

/* The part of x'Ax that a row's entries give, with their mirror images. */
template <bool HALF, typename Scalar>
static __device__ double dot_part(const row_sum<Scalar> &row) {
    return (double)row.own_x * (HALF ? 2.0 * row.sum - row.diagonal_term : row.sum);
}

template <bool HALF, typename Scalar>
static __device__ void finish_row(const product_job<Scalar> &job, int row, Scalar sum) {
    if (HALF)
        atomicAdd(job.y + row, job.alpha * sum);
    else
        job.y[row] = job.beta == 0 ? job.alpha * sum : job.alpha * sum + job.beta * job.y[row];
}

template <bool HALF, int BATCH, typename Scalar, typename Index>
static __device__ void add_slice(const product_job<Scalar> &job, row_sum<Scalar> &row, corrie_slice_cursor at,
                                 const Index *distances, int origin) {
    for (int done = 0; __any_sync(CORRIE_ALL_LANES, done < at.length); done += BATCH) {
        Scalar values[BATCH];
        int columns[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            corrie_slice_step(at, done + k);
            const bool active = done + k < at.length;
            columns[k] = active ? (int)__ldcs(distances + at.index) : 0;
            values[k] = active ? __ldcs((const Scalar *)job.view.values + at.value) : 0;
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            columns[k] += origin;
        add_entries<HALF>(job, row, at.length - done, values, columns);
    }
}

template <bool HALF, int BATCH, typename Scalar>
static __device__ double multiply_slice(const product_job<Scalar> &job, int index, corrie_slice slice,
                                        corrie_slice_row shape) {
    const int row_in_panel = index * CORRIE_SLICE_ROWS + corrie_lane(), origin = slice.anchor + corrie_lane();
    row_sum<Scalar> row = begin_row<HALF>(job, row_in_panel);
    const corrie_slice_cursor at = corrie_slice_begin(slice.first_value, shape);
    const int32_t *words = job.view.words + slice.first_word;
    if (slice.narrow)
        add_slice<HALF, BATCH>(job, row, at, (const uint16_t *)words, origin);
    else
        add_slice<HALF, BATCH>(job, row, at, words, origin);
    if (row_in_panel < job.view.rows && shape.length != CORRIE_LONG_ROW)
        finish_row<HALF>(job, row.row, row.sum);
    return dot_part<HALF>(row);
}

/* The last warp of a row to arrive adds up the sums of all, in order. Returns whether this was it. */
template <typename Scalar>
static __device__ bool join_parts(const corrie_row_parts &parts, int index, const corrie_segment &segment,
                                  Scalar &sum) {
    bool last = false;
    if (corrie_lane() == 0) {
        parts.sums[index] = sum;
        __threadfence();
        last = atomicInc(parts.arrived + segment.first_part, segment.parts - 1) == (unsigned)segment.parts - 1;
    }
    if (!__any_sync(CORRIE_ALL_LANES, last))
        return false;
    __threadfence();
    double total = 0;
    for (int part = corrie_lane(); part < segment.parts; part += CORRIE_WARP)
        total += __ldcg(parts.sums + segment.first_part + part);
    sum = (Scalar)corrie_warp_sum(total);
    return true;
}

template <bool HALF, int BATCH, typename Scalar>
static __device__ double multiply_segment(const product_job<Scalar> &job, int index) {
    const corrie_segment segment = job.view.segments[index];
    row_sum<Scalar> row = begin_row<HALF>(job, segment.row);
    for (int first = corrie_lane(); first < segment.count; first += BATCH * CORRIE_WARP) {
        const int count = (segment.count - first + CORRIE_WARP - 1) / CORRIE_WARP;
        Scalar values[BATCH];
        int columns[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int entry = first + k * CORRIE_WARP;
            columns[k] = k < count ? __ldcs(job.view.words + segment.first_word + entry) : 0;
            values[k] = k < count ? __ldcs((const Scalar *)job.view.values + segment.first_value + entry) : 0;
        }
        add_entries<HALF>(job, row, count, values, columns);
    }
    Scalar sum = corrie_warp_sum(row.sum);
    if ((HALF || segment.parts == 1 || join_parts(job.parts, index, segment, sum)) && corrie_lane() == 0)
        finish_row<HALF>(job, row.row, sum);
    return dot_part<HALF>(row);
}

template <typename Scalar, bool HALF, int BATCH, int RESIDENT>
static __global__ void __launch_bounds__(CORRIE_BLOCK, RESIDENT) product_kernel(product_job<Scalar> job) {
    if (job.stop && *job.stop)
        return;
    const corrie_panel_view &view = job.view;
    const int warps = (int)(gridDim.x * (CORRIE_BLOCK / CORRIE_WARP));
    int index = (int)(corrie_thread_index() / CORRIE_WARP);
    double dot[1] = {0};
    for (; index < view.segment_count; index += warps)
        dot[0] += multiply_segment<HALF, BATCH>(job, index);

    /* Each slice's description is fetched while the one before is multiplied. */
    index -= view.segment_count;
    const int last = view.slice_count - 1;
    corrie_slice slice = view.slices[min(index, last)];
    corrie_slice_row shape = view.slice_rows[min(index, last) * CORRIE_SLICE_ROWS + corrie_lane()];
    for (; index <= last; index += warps) {
        const int next = min(index + warps, last);
        const corrie_slice next_slice = view.slices[next];
        const corrie_slice_row next_shape = view.slice_rows[next * CORRIE_SLICE_ROWS + corrie_lane()];
        dot[0] += multiply_slice<HALF, BATCH>(job, index, slice, shape);
        slice = next_slice;
        shape = next_shape;
    }
    if (job.dot && corrie_grid_sums(dot, job.space))
        *job.dot = (view.first_row == 0 ? 0 : *job.dot) + dot[0];
}

template <typename Scalar, bool HALF, int BATCH, int RESIDENT>
static void launch(const corrie_storage *storage, const product_job<Scalar> &job) {
    corrie_context *context = storage->vectors.context;
    const int64_t wanted =
        corrie_ceil_div((int64_t)job.view.slice_count + job.view.segment_count, CORRIE_BLOCK / CORRIE_WARP);
    const int64_t resident = corrie_min((int64_t)RESIDENT * context->gpu.multiprocessors, CORRIE_MOST_PARTS);
    corrie_launch(context, product_kernel<Scalar, HALF, BATCH, RESIDENT>, (unsigned)corrie_min(wanted, resident),
                  CORRIE_BLOCK, 0, job);
}

template <typename Scalar>
static void multiply(const corrie_storage *storage, const corrie_panel_view *view, const corrie_row_parts *parts,
                     const corrie_product *product) {
    const product_job<Scalar> job = {*view,
                                     *parts,
                                     (const Scalar *)product->x,
                                     (Scalar *)product->y,
                                     (Scalar)product->alpha,
                                     (Scalar)product->beta,
                                     product->dot,
                                     storage->vectors.space,
                                     product->stop};
    if (storage->half)
        launch<Scalar, true, 4, 4>(storage, job);
    else
        launch<Scalar, false, 8, 4>(storage, job);
}

void corrie_panel_multiply(const corrie_storage *storage, const corrie_panel_view *view, const corrie_row_parts *parts,
                           const corrie_product *product) {
    (storage->vectors.single ? multiply<float> : multiply<double>)(storage, view, parts, product);
}
