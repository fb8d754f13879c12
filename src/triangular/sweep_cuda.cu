/* Level sets on the GPU, and a solve in the same pass (after Dufrechou and Ezzatti, IPDPS 2018).
 *
 * A warp takes a tile of 32 turns, a lane to each row. A row's outer entries name rows before the tile, whose levels
 * and unknowns it polls. Its inner entries name rows of the tile, which pass theirs by shuffles. No row waits for one
 * that it does not need, since a tile may hold the end of one line of a grid and the start of the next.
 *
 * Tiles are handed out in turn by a ticket, so a warp waits only for warps that are running. */
#include "core/element.h"
#include "triangular/lanes.cuh"

enum {
    SWEEP_BLOCK = 128,
    BLOCKS_PER_MULTIPROCESSOR = 16,
    BATCH = 4,           /* entries that a lane polls at once */
    LONGEST_ALONE = 64,  /* outer entries that a lane reads without the warp's help */
    SHORT_MEAN_ROW = 16, /* entries */
    POLL_NANOSECONDS = 20,
    PENDING_LEVEL = -2 /* -1 stands in for an entry that a batch lacks */
};

template <typename Real>
struct sweep_job {
    corrie_triangle_view view;
    sweep_space space;
    const Real *b;
    Real *x;
    int32_t *levels;
    bool follow_chains;

    __device__ __forceinline__ int position(short_span span, int k) const {
        return view.upper ? span.first - k : span.first + k;
    }
    __device__ __forceinline__ int column(short_span span, int k) const {
        return __ldg(view.csr.columns + position(span, k));
    }
    __device__ __forceinline__ Real value(short_span span, int k) const {
        return __ldg((const Real *)view.csr.values + position(span, k));
    }
};

template <typename Real>
static __global__ void prepare_kernel(const __grid_constant__ sweep_job<Real> job) {
    const int turn = (int)corrie_thread_index();
    bool linked = false;
    if (turn == 0)
        *job.space.tally = {0, 0, {CORRIE_NO_ROW, CORRIE_NO_ROW, CORRIE_NO_ROW}, 0, 0};
    if (turn < job.view.csr.rows) {
        const int row = corrie_turn(&job.view, turn);
        const corrie_row_span found = corrie_span_of_row(&job.view, row);
        const short_span span = {(int32_t)found.first, (uint32_t)found.length, found.has_diagonal};
        job.space.spans[turn] = span;
        job.levels[row] = PENDING_LEVEL;
        if (job.b)
            job.x[row] = pending_value<Real>();
        linked = found.length > 0 && corrie_turn(&job.view, job.column(span, found.length - 1)) == turn - 1;
    }
    const unsigned links = __ballot_sync(CORRIE_ALL_LANES, linked);
    if (lane_index() == 0 && turn < job.view.csr.rows)
        job.space.links[turn / CORRIE_WARP] = links;
}

/* A few outer entries, polled together and then used in order, so that timing cannot change a sum. Most warps are
 * polling at any moment, so a poll must take few instructions from those at work. */
template <typename Real, bool SOLVE>
struct entry_batch {
    int columns[BATCH], levels[BATCH];
    Real values[BATCH], unknowns[BATCH];

    __device__ __forceinline__ void load(const sweep_job<Real> &job, short_span span, int first, int stride, int end) {
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const bool exists = first + k * stride < end;
            columns[k] = exists ? job.column(span, first + k * stride) : 0;
            values[k] = SOLVE && exists ? job.value(span, first + k * stride) : 0;
            levels[k] = exists ? PENDING_LEVEL : -1;
            unknowns[k] = 0;
        }
    }

    /* Returns whether all have arrived. */
    __device__ __forceinline__ bool poll(const sweep_job<Real> &job) {
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (levels[k] == PENDING_LEVEL) {
                levels[k] = look(job.levels + columns[k]);
                unknowns[k] = SOLVE ? look(job.x + columns[k]) : 0;
            }
        }
        int least = 0;
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            levels[k] = SOLVE && top_of(unknowns[k]) == PENDING_TOP ? PENDING_LEVEL : levels[k];
            least = min(least, levels[k]);
        }
        return least != PENDING_LEVEL;
    }

    __device__ __forceinline__ void use(int &level, Real &sum) const {
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            level = max(level, levels[k] + 1);
            sum = fma(-values[k], unknowns[k], sum);
        }
    }
};

/* A lane's row. Sets of the tile's rows have a bit for each lane. */
template <typename Real>
struct tile_row {
    short_span span;
    int outer;      /* the number of outer entries, which come first */
    int used;       /* of those, so far */
    unsigned needs; /* the rows that its inner entries name */
    unsigned reach; /* itself, those rows, the rows that they need, and so on */
    int level;
    Real sum, x;
    divisor<Real> diagonal;
};

/* Brings a short row into the cache, so that no step waits for memory. */
template <typename Value>
static __device__ __forceinline__ void prefetch_row(const Value *first, int length, bool backwards) {
    for (int k = BATCH; k < min(length, (int)LONGEST_ALONE); k += 32 / sizeof(Value))
        prefetch(backwards ? first - k : first + k);
}

template <typename Real, bool SOLVE>
static __device__ __forceinline__ tile_row<Real> open_row(const sweep_job<Real> &job, int first_turn, bool exists) {
    const int turn = first_turn + lane_index(), number = corrie_turn(&job.view, turn);
    tile_row<Real> row = {};
    if (exists)
        row.span = job.space.spans[turn];
    const int length = (int)row.span.length;
    prefetch_row(job.view.csr.columns + row.span.first, length, job.view.upper);
    Real diagonal = !exists || job.view.unit;
    if (SOLVE && exists) {
        prefetch_row((const Real *)job.view.csr.values + row.span.first, length, job.view.upper);
        row.sum = job.b[number];
        if (row.span.has_diagonal && !job.view.unit)
            diagonal = job.value(row.span, length);
    }
    for (row.outer = length; row.outer > 0; row.outer--) {
        const int lane = corrie_turn(&job.view, job.column(row.span, row.outer - 1)) - first_turn;
        if (lane < 0)
            break;
        row.needs |= 1U << lane;
    }
    if (SOLVE) {
        row.diagonal = {diagonal, 1 / diagonal};
        if (diagonal == 0)
            lower_fault(&job.space.tally->faults.zero_row, number);
    }
    return row;
}

/* A chain is a run of rows that each need the one before. Sets `reach`, and returns whether every inner entry stays
 * within its own chain, as in a grid. */
template <typename Real>
static __device__ __forceinline__ bool find_reach(tile_row<Real> &row) {
    const unsigned self = 1U << lane_index(), up_to_self = self | (self - 1);
    const unsigned heads = __ballot_sync(CORRIE_ALL_LANES, !(row.needs & self >> 1));
    row.reach = up_to_self & (CORRIE_ALL_LANES << (31 - __clz((int)(heads & up_to_self))));
    if (!__any_sync(CORRIE_ALL_LANES, row.needs & ~row.reach))
        return true;
    for (unsigned left = warp_or(row.needs); left; left &= left - 1) {
        const unsigned further = __shfl_sync(CORRIE_ALL_LANES, row.reach, lowest_bit(left));
        row.reach |= (row.needs & left & -left) ? further : 0;
    }
    return false;
}

/* The warp reads each long row together. It leaves the last entries, which are the likeliest to be late. */
template <typename Real, bool SOLVE>
static __device__ __forceinline__ void help_long_rows(const sweep_job<Real> &job, tile_row<Real> &row) {
    for (unsigned left = __ballot_sync(CORRIE_ALL_LANES, row.outer > LONGEST_ALONE); left; left &= left - 1) {
        const int owner = lowest_bit(left), end = __shfl_sync(CORRIE_ALL_LANES, row.outer, owner) - CORRIE_WARP;
        const short_span span = {__shfl_sync(CORRIE_ALL_LANES, row.span.first, owner), 0, 0};
        corrie_long_sum total = {0, 0};
        int level = 0;
        for (int first = lane_index(); first < end; first += BATCH * CORRIE_WARP) {
            entry_batch<Real, SOLVE> batch;
            batch.load(job, span, first, CORRIE_WARP, end);
            Real sum = 0;
            while (!batch.poll(job))
                __nanosleep(POLL_NANOSECONDS);
            batch.use(level, sum);
            corrie_add_to_long_sum(&total, sum);
        }
        level = warp_max(level);
        const double sum = SOLVE ? corrie_warp_sum(total.sum + total.lost) : 0;
        if (lane_index() == owner) {
            row.level = level;
            row.sum = (Real)(row.sum + sum);
            row.used = end;
        }
    }
}

/* Along a chain, level[i] is the greatest of level[j] + i - j for j up to i, which a scan finds in five steps. */
template <typename Real>
static __device__ __forceinline__ void scan_chains(tile_row<Real> &row, bool ready) {
    const int before = __popc(row.reach) - 1;
    int level = row.level;
#pragma unroll
    for (int distance = 1; distance < CORRIE_WARP; distance *= 2) {
        const int other = __shfl_up_sync(CORRIE_ALL_LANES, level, distance);
        level = distance <= before ? max(level, other + distance) : level;
    }
    row.level = ready ? level : row.level;
}

/* Where rows need only the row before, x[i] = c[i] - m[i] x[i - 1]. A shuffle takes three times as long as that step,
 * so one lane runs through the whole tile instead. Adding 0 to c keeps a row that is not needed out of a zero's sign.
 */
template <typename Real>
static __device__ __forceinline__ void run_chains(tile_row<Real> &row, Real multiplier, bool ready) {
    struct __align__(2 * sizeof(Real)) step {
        Real constant, multiplier;
    };
    __shared__ step steps[SWEEP_BLOCK];
    __shared__ Real results[SWEEP_BLOCK];
    steps[threadIdx.x] = ready ? step{row.diagonal.template divide<false>(row.sum) + 0, multiplier} : step{row.x, 0};
    __syncwarp();
    if (lane_index() == 0) {
        Real x = 0;
#pragma unroll
        for (unsigned first = 0; first < CORRIE_WARP; first += 4) {
            const step *at = steps + threadIdx.x + first;
            const step next[] = {at[0], at[1], at[2], at[3]};
#pragma unroll
            for (int k = 0; k < 4; k++)
                results[threadIdx.x + first + k] = x = fma(-next[k].multiplier, x, next[k].constant);
        }
    }
    __syncwarp();
    row.x = ready ? results[threadIdx.x] : row.x;
}

/* Finishes the rows that are ready, in any tile. Rows are passed on in turn, so each is finished by the time that it is
 * needed. A branch costs more than a step, so steps are skipped only in fours. */
template <typename Real, bool SOLVE, bool CAREFUL>
static __device__ __forceinline__ void pass_within_tile(const sweep_job<Real> &job, tile_row<Real> &row, bool ready) {
    const int direction = job.view.upper ? -1 : 1;
    unsigned needs = ready ? row.needs : 0;
    const Real *next = SOLVE ? (const Real *)job.view.csr.values + job.position(row.span, row.outer) : nullptr;
    Real value = SOLVE && needs ? __ldg(next) : 0;
    if (SOLVE && ready)
        row.x = row.diagonal.template divide<CAREFUL>(row.sum);
    int first = 0;
    for (unsigned left = warp_or(needs); left; left >>= 4, needs >>= 4, first += 4) {
        if (!(left & 15))
            continue;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const bool needed = needs >> k & 1;
            const Real x = SOLVE ? __shfl_sync(CORRIE_ALL_LANES, row.x, first + k) : 0;
            const int level = __shfl_sync(CORRIE_ALL_LANES, row.level, first + k);
            if (needed)
                row.level = max(row.level, level + 1);
            if (SOLVE && needed) {
                row.sum = fma(-value, x, row.sum);
                row.x = CAREFUL ? row.sum / row.diagonal.diagonal : row.sum * row.diagonal.reciprocal;
            }
            next += SOLVE && needed ? direction : 0;
            if (SOLVE && needed && needs >> k > 1)
                value = __ldg(next);
        }
    }
}

enum tile_kind {
    CHAINS,
    TANGLED,
    EXTREME /* in a diagonal */
};

/* Sets `reach`, and for a solve by chains the multiplier. */
template <typename Real, bool SOLVE>
static __device__ __forceinline__ tile_kind study_tile(const sweep_job<Real> &job, tile_row<Real> &row,
                                                       Real &multiplier) {
    const bool only_chains = find_reach(row);
    if (!SOLVE)
        return only_chains ? CHAINS : TANGLED;
    const Real value = row.needs ? job.value(row.span, row.outer) : 0;
    multiplier = value * row.diagonal.reciprocal;
    if (__any_sync(CORRIE_ALL_LANES, !is_moderate(row.diagonal.diagonal)))
        return EXTREME;
    /* With a large multiplier, c could overflow where x does not. */
    const bool is_mild = value == 0 || (is_moderate(multiplier) && fabs(multiplier) < 1024);
    const bool is_link = is_mild && !(row.needs & ~(1U << lane_index() >> 1));
    return __all_sync(CORRIE_ALL_LANES, is_link) ? CHAINS : TANGLED;
}

/* Returns the lane's level. */
template <typename Real, bool SOLVE>
static __device__ __forceinline__ int sweep_tile(const sweep_job<Real> &job, int first_turn, int end_turn) {
    const int turn = first_turn + lane_index(), number = corrie_turn(&job.view, turn);
    bool open = turn < end_turn;
    tile_row<Real> row = open_row<Real, SOLVE>(job, first_turn, open);
    Real multiplier = 0;
    const tile_kind kind = study_tile<Real, SOLVE>(job, row, multiplier);
    help_long_rows<Real, SOLVE>(job, row);
    entry_batch<Real, SOLVE> batch;
    batch.load(job, row.span, row.used, 1, row.outer);
    for (bool is_first = true; __any_sync(CORRIE_ALL_LANES, open); is_first = false) {
        bool moves;
        while (!__any_sync(CORRIE_ALL_LANES, (moves = batch.poll(job) && row.used < row.outer) || is_first))
            __nanosleep(POLL_NANOSECONDS);
        if (moves) {
            batch.use(row.level, row.sum);
            row.used += BATCH;
        }
        if (moves && row.used < row.outer)
            batch.load(job, row.span, row.used, 1, row.outer);
        const unsigned waiting = __ballot_sync(CORRIE_ALL_LANES, row.used < row.outer);
        const bool ready = open && !(row.reach & waiting);
        if (!__any_sync(CORRIE_ALL_LANES, ready))
            continue;
        if (kind == CHAINS) {
            scan_chains(row, ready);
            if (SOLVE)
                run_chains(row, multiplier, ready);
        } else if (!SOLVE || kind == TANGLED) {
            pass_within_tile<Real, SOLVE, false>(job, row, ready);
        } else {
            pass_within_tile<Real, SOLVE, true>(job, row, ready);
        }
        if (ready) {
            if (SOLVE)
                show(job.x + number, settled(row.x));
            show(job.levels + number, row.level);
            open = false;
        }
    }
    if (SOLVE && !corrie_is_finite(row.x))
        lower_fault(&job.space.tally->faults.overflow_turn, turn);
    return row.level;
}

/* Only the tiles that have warps can make progress, and along a chain only one of those. So where tiles outnumber
 * warps, one warp follows a chain to its end. A tile's share of the turns then starts after any chain that comes in
 * from a whole tile before it. This returns that start, or -1 if the tile lies within a chain and has no share. */
static __device__ __forceinline__ int start_of_share(const unsigned *links, int tile, int rows) {
    if (tile * CORRIE_WARP >= rows)
        return rows;
    const unsigned own = links[tile], before = tile > 0 ? links[tile - 1] : 0;
    if (own == CORRIE_ALL_LANES)
        return -1;
    return tile * CORRIE_WARP + (before == CORRIE_ALL_LANES ? lowest_bit(~own) : 0);
}

static __device__ __forceinline__ int end_of_share(const unsigned *links, int tile, int rows) {
    for (int next = tile + 1;; next += CORRIE_WARP) {
        const int start = start_of_share(links, next + lane_index(), rows);
        const unsigned starts = __ballot_sync(CORRIE_ALL_LANES, start >= 0);
        if (starts)
            return __shfl_sync(CORRIE_ALL_LANES, start, lowest_bit(starts));
    }
}

template <typename Real, bool SOLVE>
static __global__ void __launch_bounds__(SWEEP_BLOCK, SOLVE ? 6 : 12)
    sweep_kernel(const __grid_constant__ sweep_job<Real> job) {
    const int rows = (int)job.view.csr.rows;
    int deepest = -1;
    for (;;) {
        const unsigned ticket = lane_index() == 0 ? atomicAdd(&job.space.tally->ticket, 1U) : 0;
        const int tile = (int)__shfl_sync(CORRIE_ALL_LANES, ticket, 0);
        if (tile * CORRIE_WARP >= rows)
            break;
        int turn = job.follow_chains ? start_of_share(job.space.links, tile, rows) : tile * CORRIE_WARP;
        if (turn < 0)
            continue;
        const int end = job.follow_chains ? end_of_share(job.space.links, tile, rows) : min(turn + CORRIE_WARP, rows);
        for (; turn < end; turn += CORRIE_WARP)
            deepest = max(deepest, sweep_tile<Real, SOLVE>(job, turn, end));
    }
    deepest = warp_max(deepest);
    if (lane_index() == 0 && deepest >= look(&job.space.tally->level_count))
        atomicMax(&job.space.tally->level_count, deepest + 1);
}

template <typename Real, bool SOLVE>
static void launch_sweep(const corrie_triangle_view *view, const corrie_sweep *given, const sweep_space *space) {
    corrie_context *context = view->csr.place;
    const int64_t wanted = corrie_ceil_div(view->csr.rows, SWEEP_BLOCK);
    const int64_t resident = (int64_t)BLOCKS_PER_MULTIPROCESSOR * context->gpu.multiprocessors;
    const bool follow_chains = wanted > resident && view->csr.count <= SHORT_MEAN_ROW * view->csr.rows;
    const sweep_job<Real> job = {*view, *space, (const Real *)given->b, (Real *)given->x, given->levels, follow_chains};
    corrie_launch_each(context, prepare_kernel<Real>, view->csr.rows, job);
    corrie_launch(context, sweep_kernel<Real, SOLVE>, (unsigned)corrie_min(wanted, resident), SWEEP_BLOCK, 0, job);
}

corrie_status corrie_queue_sweep(const corrie_triangle_view *view, const corrie_sweep *job, corrie_arena *scratch,
                                 sweep_space *space) {
    const int64_t rows = view->csr.rows;
    const int64_t bytes =
        sizeof *space->tally + rows * sizeof *space->spans + (rows / CORRIE_WARP + 1) * sizeof(unsigned);
    space->tally = (sweep_tally *)corrie_backend_alloc(scratch, bytes, 1);
    CORRIE_TRY(scratch->status);
    space->spans = (short_span *)(space->tally + 1);
    space->links = (unsigned *)(space->spans + rows);
    if (!job->b)
        launch_sweep<float, false>(view, job, space);
    else if (view->csr.single)
        launch_sweep<float, true>(view, job, space);
    else
        launch_sweep<double, true>(view, job, space);
    return CORRIE_OK;
}

corrie_status corrie_sweep_on_gpu(const corrie_triangle_view *view, corrie_arena *scratch, corrie_sweep *job) {
    sweep_space space;
    sweep_tally tally;
    CORRIE_TRY(corrie_queue_sweep(view, job, scratch, &space));
    CORRIE_TRY(corrie_download(scratch->context, &tally, space.tally, sizeof tally));
    job->level_count = tally.level_count;
    job->faults = tally.faults;
    return CORRIE_OK;
}
