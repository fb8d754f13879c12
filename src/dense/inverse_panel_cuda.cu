/* Gauss-Jordan's panel on the GPU. It lies in registers, a few rows to a thread, for all its steps. A step is a
 * tournament whose entrants carry their rows with them: first within each warp, then within the block, and then, if the
 * panel has several blocks, among those, through mailboxes that all of them poll. */
#include "dense/inverse_cuda.cuh"

enum {
    THREADS = 256,
    WARPS = THREADS / CORRIE_WARP,
    WIDEST_PANEL = CORRIE_WARP,
    ROW_BITS = 20,
    ROW_MASK = (1 << ROW_BITS) - 1,
    LETTERS_AT_ONCE = 4
};

/* A row's claim to be the pivot: the leading 31 bits of its entry's magnitude, plus 1, and below them its number,
 * complemented so that the first of equals wins. A row that has been a pivot has 0. */
typedef unsigned long long claim;

static __device__ __forceinline__ unsigned magnitude_key(double x) {
    return ((unsigned)__double2hiint(x) & INT32_MAX) + 1;
}

static __device__ __forceinline__ unsigned magnitude_key(float x) {
    return (__float_as_uint(x) & INT32_MAX) + 1;
}

static __device__ __forceinline__ int claimed_row(claim c) {
    return ~(int)c & ROW_MASK;
}

static __device__ __forceinline__ unsigned warp_max(unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(CORRIE_ALL_LANES, value, distance));
    return value;
#else
    return __reduce_max_sync(CORRIE_ALL_LANES, value);
#endif
}

/* An entrant for each warp. */
template <typename Real, int Width>
struct alignas(16) heat {
    Real rows[WARPS][Width];
    claim claims[WARPS];

    __device__ __forceinline__ claim best() const {
        return max(max(max(claims[0], claims[1]), max(claims[2], claims[3])),
                   max(max(claims[4], claims[5]), max(claims[6], claims[7])));
    }
};

/* ---- Between blocks ---- */

/* One entry of a block's best row, with the row's claim. The claim's spare bits hold a stamp of the step. A letter is
 * written and read whole, so it needs no flag and no fence. */
struct alignas(16) letter {
    double value;
    claim stamped;
};

static __device__ __forceinline__ void post(letter *to, letter l) {
#if __CUDA_ARCH__ >= 750
    asm volatile("{.reg .b128 l; mov.b128 l, {%1, %2}; st.relaxed.gpu.global.b128 [%0], l;}" ::"l"(to),
                 "l"(__double_as_longlong(l.value)), "l"(l.stamped)
                 : "memory");
#else
    *to = l;
#endif
}

static __device__ __forceinline__ letter peek(const letter *from) {
#if __CUDA_ARCH__ >= 750
    long long value;
    claim stamped;
    asm volatile("{.reg .b128 l; ld.relaxed.gpu.global.b128 l, [%2]; mov.b128 {%0, %1}, l;}"
                 : "=l"(value), "=l"(stamped)
                 : "l"(from)
                 : "memory");
    return {__longlong_as_double(value), stamped};
#else
    return {*(const volatile double *)&from->value, *(const volatile claim *)&from->stamped};
#endif
}

/* The best of the letters of every WARPS-th block from `first`, once they all bear the stamp. */
static __device__ __forceinline__ letter collect(const letter *mailbox, int first, unsigned stamp) {
    letter best = {0, stamp};
    while (first < (int)gridDim.x) {
        letter letters[LETTERS_AT_ONCE];
        unsigned stale = 0;
#pragma unroll
        for (int k = 0; k < LETTERS_AT_ONCE; k++)
            letters[k] = first + k * WARPS < (int)gridDim.x ? peek(mailbox + (first + k * WARPS) * WIDEST_PANEL) : best;
#pragma unroll
        for (int k = 0; k < LETTERS_AT_ONCE; k++)
            stale |= ((unsigned)letters[k].stamped ^ stamp) & ~ROW_MASK;
        if (stale) {
#ifndef __CUDA_ARCH__
            __nanosleep(0); /* a GPU has all the blocks running, and any sleep would lengthen every step */
#endif
            continue;
        }
#pragma unroll
        for (int k = 0; k < LETTERS_AT_ONCE; k++)
            best = letters[k].stamped > best.stamped ? letters[k] : best;
        first += LETTERS_AT_ONCE * WARPS;
    }
    return best;
}

/* Posts the block's winner, and fills `final` from all the blocks'. No block gets two steps ahead of another, so two
 * sets of mailboxes are enough. It ends with a barrier. */
template <typename Real, int Width>
static __device__ __forceinline__ void hold_final(heat<Real, Width> &final, const heat<Real, Width> &own,
                                                  letter *mailboxes, int column) {
    const int warp = threadIdx.x / CORRIE_WARP, lane = threadIdx.x % CORRIE_WARP;
    const unsigned stamp = (unsigned)(column + 1) << ROW_BITS;
    letter *mailbox = mailboxes + column % 2 * gridDim.x * WIDEST_PANEL + lane;
    if (warp == 0 && lane < Width) {
        const claim best = own.best();
        post(mailbox + blockIdx.x * WIDEST_PANEL,
             {own.rows[claimed_row(best) / CORRIE_WARP % WARPS][lane], best | stamp});
    }
    __syncwarp();
    if (lane < Width) {
        const letter best = collect(mailbox, warp, stamp);
        final.rows[warp][lane] = (Real)best.value;
        if (lane == 0)
            final.claims[warp] = best.stamped;
    }
    __syncthreads();
}

/* ---- A thread's rows ---- */

/* Each step turns the rows by one place, so that the column to eliminate is always the first and the loop over steps
 * need not be unrolled. A pivot's row is divided by it only at the end. */
template <typename Real, int Rows, int Width>
struct panel_share {
    Real x[Rows][Width], pivot[Rows];
    int column[Rows]; /* of which the row is the pivot: UNTAKEN, or EARLIER if not in this panel */
    enum {
        UNTAKEN = -1,
        EARLIER = -2
    };

    static __device__ __forceinline__ int row(int r) {
        return (blockIdx.x * Rows + r) * THREADS + threadIdx.x;
    }

    __device__ __forceinline__ void load(const corrie_inversion &inversion, int first) {
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            const int at = min(row(r), inversion.order - 1);
            const Real *from = (const Real *)inversion.work + first * inversion.stride + at;
            column[r] = inversion.taken[at] | (at != row(r)) ? EARLIER : UNTAKEN;
            pivot[r] = 1;
#pragma unroll
            for (int j = 0; j < Width; j++)
                x[r][j] = from[j * (int)inversion.stride];
        }
    }

    __device__ __forceinline__ claim best_in_warp() const {
        unsigned key = 0, tie = 0;
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            const unsigned own = column[r] == UNTAKEN ? magnitude_key(x[r][0]) : 0;
            tie = r == 0 || own > key ? ~row(r) & ROW_MASK : tie;
            key = max(key, own);
        }
        const unsigned best = warp_max(key);
        return (claim)best << 32 | warp_max(key == best ? tie : 0);
    }

    __device__ __forceinline__ void enter(heat<Real, Width> &h, claim best) const {
#pragma unroll
        for (int r = 0; r < Rows; r++)
            if (row(r) == claimed_row(best)) {
                h.claims[threadIdx.x / CORRIE_WARP] = best;
#pragma unroll
                for (int j = 0; j < Width; j++)
                    h.rows[threadIdx.x / CORRIE_WARP][j] = x[r][j];
            }
    }

    /* One correction makes the multiplier the rounded quotient, so that equal rows cancel. */
    __device__ __forceinline__ void eliminate(const Real *winner, int winning_row, int step_column) {
        const row_pair<Real> *pairs = (const row_pair<Real> *)winner;
        Real p[Width];
#pragma unroll
        for (int j = 0; j < Width; j += 2) {
            const row_pair<Real> pair = pairs[j / 2];
            p[j] = pair.upper;
            p[j + 1] = pair.lower;
        }
        const Real inverse = 1 / p[0];
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            const bool won = row(r) == winning_row;
            const Real entry = won ? 0 : -x[r][0], guess = entry * inverse;
            const Real multiplier = fma(fma(-guess, p[0], entry), inverse, guess);
#pragma unroll
            for (int j = 1; j < Width; j++)
                x[r][j - 1] = fma(multiplier, p[j], x[r][j]);
            x[r][Width - 1] = won ? 1 : multiplier;
            pivot[r] = won ? p[0] : pivot[r];
            column[r] = won ? step_column : column[r];
        }
    }

    __device__ __forceinline__ void store(const corrie_inversion &inversion, int first) const {
#pragma unroll
        for (int r = 0; r < Rows; r++) {
            if (row(r) >= inversion.order)
                continue;
            Real *to = (Real *)inversion.work + first * inversion.stride + row(r);
            const Real scale = 1 / pivot[r];
#pragma unroll
            for (int j = 0; j < Width; j++)
                to[j * (int)inversion.stride] = x[r][j] * scale;
            if (column[r] < 0)
                continue;
            inversion.pivots[column[r]] = row(r);
            inversion.places[row(r)] = column[r];
            inversion.taken[row(r)] = 1;
            if (pivot[r] == 0)
                atomicMax(&inversion.record->failure, INT32_MAX - column[r]);
        }
    }
};

template <typename Real, int Rows, int Width>
static __global__ void __launch_bounds__(THREADS, 1) eliminate_panel(corrie_inversion inversion, int first) {
    __shared__ heat<Real, Width> heats[2];
    panel_share<Real, Rows, Width> share;
    follow_previous_kernel();
    share.load(inversion, first);
    claim entrant = share.best_in_warp();
#pragma unroll 1
    for (int column = first; column < first + Width; column++) {
        const bool alone = gridDim.x == 1;
        heat<Real, Width> &own = heats[alone ? column % 2 : 0], &final = alone ? own : heats[1];
        share.enter(own, entrant);
        __syncthreads();
        if (!alone)
            hold_final(final, own, (letter *)inversion.signals, column);
        const unsigned row = claimed_row(final.best());
        share.eliminate(final.rows[(alone ? row / CORRIE_WARP : row / (Rows * THREADS)) % WARPS], row, column);
        entrant = share.best_in_warp();
    }
    share.store(inversion, first);
}

/* ---- Launching ---- */

struct panel_shape {
    int rows, width;
    void (*kernels[2])(corrie_inversion, int); /* for each precision */
};

template <int Rows, int Width>
static constexpr panel_shape shape_of() {
    return {Rows, Width, {eliminate_panel<double, Rows, Width>, eliminate_panel<float, Rows, Width>}};
}

static const panel_shape shapes[] = {shape_of<1, 32>(), shape_of<2, 32>(), shape_of<4, 16>(), shape_of<8, 8>()};

static int count_blocks(const corrie_inversion *inversion, const panel_shape *shape) {
    return (int)corrie_ceil_div(inversion->order, shape->rows * THREADS);
}

/* One block is fastest if it can hold a wide enough panel. Otherwise a step takes longer with more rows to a thread,
 * and with more blocks than one round of polling reads. NULL if the GPU cannot hold any shape. */
static const panel_shape *choose_shape(const corrie_context *context, const corrie_inversion *inversion) {
    const int polled = min(LETTERS_AT_ONCE * WARPS, context->gpu.multiprocessors);
    for (const panel_shape &shape : shapes)
        if (count_blocks(inversion, &shape) == 1 && shape.width >= CHUNK)
            return &shape;
    if (count_blocks(inversion, shapes) <= polled)
        return shapes;
    for (const panel_shape &shape : shapes)
        if (shape.rows > 1 && count_blocks(inversion, &shape) <= context->gpu.multiprocessors)
            return &shape;
    return NULL;
}

corrie_status corrie_plan_panels(corrie_context *context, corrie_inversion *inversion) {
    const panel_shape *shape = choose_shape(context, inversion);
    if (!shape)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "an inverse of order %d is past this GPU's limit of %d",
                           inversion->n,
                           shapes[CORRIE_COUNT_OF(shapes) - 1].rows * THREADS * context->gpu.multiprocessors);
    inversion->panel = shape->width;
    inversion->signal_bytes = 2 * count_blocks(inversion, shape) * WIDEST_PANEL * (int64_t)sizeof(letter);
    return CORRIE_OK;
}

void corrie_eliminate_panel_cuda(corrie_context *context, const corrie_inversion *inversion, int32_t first) {
    const panel_shape *shape = choose_shape(context, inversion);
    const int blocks = count_blocks(inversion, shape);
    launch_in_chain(context, shape->kernels[inversion->precision], blocks, THREADS, 0, blocks > 1, *inversion, first);
}
