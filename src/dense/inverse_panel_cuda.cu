/* Gauss-Jordan's panel on the GPU. It lies in registers, a few rows to a thread, for all its steps. In a step, each
 * block finds its best row. If the panel has several blocks, each then posts that whole row to the others, so that
 * choosing the pivot and fetching its row take one exchange. */
#include "dense/inverse_cuda.cuh"

enum {
    THREADS = 256,
    WARPS = THREADS / CORRIE_WARP,
    WIDEST_PANEL = CORRIE_WARP,
    PLACE_MASK = (1 << 11) - 1, /* holds a row's place in its block */
    ROW_BITS = 20,
    ROW_MASK = (1 << ROW_BITS) - 1,
    LETTERS_AT_ONCE = 4
};

/* A row's claim to be the pivot is one word: a set bit, the leading 20 bits of its entry's magnitude, and its place,
 * complemented so that the first of equals wins. A row that has been a pivot claims 0. */
static __device__ __forceinline__ unsigned claim_of(double x, int place) {
    return ((unsigned)__double2hiint(x) | 1U << 31 | PLACE_MASK) ^ place;
}

static __device__ __forceinline__ unsigned claim_of(float x, int place) {
    return (__float_as_uint(x) | 1U << 31 | PLACE_MASK) ^ place;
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

template <typename Word>
static __device__ __forceinline__ Word best_of(const Word (&words)[WARPS]) {
    return max(max(max(words[0], words[1]), max(words[2], words[3])),
               max(max(words[4], words[5]), max(words[6], words[7])));
}

/* ---- Between blocks ---- */

/* One entry of a block's best row. From the top, its label holds the claim's magnitude, a stamp of the step, and the
 * row, complemented. A letter is written and read whole, so it needs no flag and no fence. */
struct alignas(16) letter {
    double value;
    unsigned long long label;
};

template <typename Real, int Width>
struct alignas(16) step_memory {
    Real own[Width], collected[WARPS][Width];
    unsigned claims[WARPS];
    unsigned long long labels[WARPS];
};

static __device__ __forceinline__ void post(letter *to, letter l) {
#if __CUDA_ARCH__ >= 750
    asm volatile("{.reg .b128 l; mov.b128 l, {%1, %2}; st.relaxed.gpu.global.b128 [%0], l;}" ::"l"(to),
                 "l"(__double_as_longlong(l.value)), "l"(l.label)
                 : "memory");
#else
    *to = l;
#endif
}

static __device__ __forceinline__ letter peek(const letter *from) {
#if __CUDA_ARCH__ >= 750
    long long value;
    unsigned long long label;
    asm volatile("{.reg .b128 l; ld.relaxed.gpu.global.b128 l, [%2]; mov.b128 {%0, %1}, l;}"
                 : "=l"(value), "=l"(label)
                 : "l"(from)
                 : "memory");
    return {__longlong_as_double(value), label};
#else
    return {*(const volatile double *)&from->value, *(const volatile unsigned long long *)&from->label};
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
            stale |= ((unsigned)letters[k].label ^ stamp) & ~ROW_MASK;
        if (stale) {
#ifndef __CUDA_ARCH__
            __nanosleep(0); /* a GPU has all the blocks running, and any sleep would lengthen every step */
#endif
            continue;
        }
#pragma unroll
        for (int k = 0; k < LETTERS_AT_ONCE; k++)
            best = letters[k].label > best.label ? letters[k] : best;
        first += LETTERS_AT_ONCE * WARPS;
    }
    return best;
}

/* The warp that wrote the block's best row posts it, and all collect the blocks' rows. Returns the pivot's row number.
 * No block gets two steps ahead of another, so two sets of mailboxes are enough. */
template <typename Real, int Width>
static __device__ __forceinline__ int exchange(step_memory<Real, Width> &memory, letter *mailboxes, int column,
                                               unsigned claim, int row) {
    const int warp = threadIdx.x / CORRIE_WARP, lane = threadIdx.x % CORRIE_WARP;
    const unsigned stamp = (unsigned)(column % (1 << 11) + 1) << ROW_BITS;
    letter *mailbox = mailboxes + column % 2 * gridDim.x * WIDEST_PANEL + lane;
    __syncwarp();
    if (warp == row / CORRIE_WARP % WARPS && lane < Width) {
        const letter l = {memory.own[lane],
                          (unsigned long long)(claim & ~PLACE_MASK) << 32 | stamp | (~row & ROW_MASK)};
        post(mailbox + blockIdx.x * WIDEST_PANEL, l);
    }
    __syncwarp();
    if (lane < Width) {
        const letter best = collect(mailbox, warp, stamp);
        memory.collected[warp][lane] = (Real)best.value;
        if (lane == 0)
            memory.labels[warp] = best.label;
    }
    __syncthreads();
    return ~(int)best_of(memory.labels) & ROW_MASK;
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

    __device__ __forceinline__ unsigned best_in_warp() const {
        unsigned best = 0;
#pragma unroll
        for (int r = 0; r < Rows; r++)
            best = max(best, column[r] == UNTAKEN ? claim_of(x[r][0], r * THREADS + threadIdx.x) : 0);
        return warp_max(best);
    }

    __device__ __forceinline__ void write_row(Real *to, int wanted) const {
#pragma unroll
        for (int r = 0; r < Rows; r++)
            if (row(r) == wanted) {
#pragma unroll
                for (int j = 0; j < Width; j += 2)
                    *(row_pair<Real> *)(to + j) = {x[r][j], x[r][j + 1]};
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
    __shared__ step_memory<Real, Width> memory;
    panel_share<Real, Rows, Width> share;
    follow_previous_kernel();
    share.load(inversion, first);
    unsigned claim = share.best_in_warp();
#pragma unroll 1
    for (int column = first; column < first + Width; column++) {
        if (threadIdx.x % CORRIE_WARP == 0)
            memory.claims[threadIdx.x / CORRIE_WARP] = claim;
        __syncthreads();
        claim = best_of(memory.claims);
        int row = blockIdx.x * Rows * THREADS + (~claim & (Rows * THREADS - 1));
        share.write_row(memory.own, row);
        const Real *pivot_row = memory.own;
        if (gridDim.x == 1) {
            __syncthreads();
        } else {
            row = exchange(memory, (letter *)inversion.signals, column, claim, row);
            pivot_row = memory.collected[(unsigned)row / (Rows * THREADS) % WARPS];
        }
        share.eliminate(pivot_row, row, column);
        claim = share.best_in_warp();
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
