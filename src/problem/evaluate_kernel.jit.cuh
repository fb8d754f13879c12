/* One residual table's evaluation, a thread to a row: either the residuals, or one slot's Jacobian in that slot's
 * order. Working each row out again for each slot costs far less than scattering its blocks. The compiler drops what a
 * kernel does not store.
 *
 * The source before this defines formula(); the sizes M (of a residual), INPUTS, OUTPUTS, DATA and CONSTANTS; WIDTH and
 * HAS_LOSS, from the weighting; IS_COST; FOR_EACH_SLOT, which lists each slot's number, size and first input; and SLOT,
 * which is -1 or the slot whose block of D columns begins at FIRST_OUTPUT. With a SLOT of -2 the kernel gives each
 * row's cost and gradient, and FOR_EACH_BLOCK lists each slot's number, columns and first output. */

template <int N>
INLINE void gather(real *inputs, const void *table, int row) {
    const packed<N> values = load<N>(table, row);
    UNROLLED for (int j = 0; j < N; j++) inputs[j] = values.at[j];
}

#define GATHER(s, size, input) gather<size>(in + input, arguments.slots[s].values, arguments.slots[s].index[row]);

INLINE void evaluate_row(const corrie_evaluation &arguments, int row, int given_row, real *out) {
    real in[INPUTS];
    FOR_EACH_SLOT(GATHER)
#if DATA > 0
    gather<DATA>(in + INPUTS - CONSTANTS - DATA, arguments.data, given_row);
#endif
#if CONSTANTS > 0
    gather<CONSTANTS>(in + INPUTS - CONSTANTS, arguments.constants, 0);
#endif
    formula(in, out);
}

/* U times a block of N columns. */
template <int N>
INLINE packed<M * N> weighted(const corrie_weighting &weighting, int given_row, const real *block) {
    packed<M *N> result = {};
#if WIDTH > M
    const packed<WIDTH> *factor = (const packed<WIDTH> *)weighting.factors + (weighting.by_row ? given_row : 0);
    constexpr int AT_ONCE = M <= 12 ? M * M : 1; /* unrolling a large one would take minutes to compile */
#pragma unroll AT_ONCE
    for (int e = 0; e < M * M; e++) {
        UNROLLED for (int j = 0; j < N; j++) result.at[e / M * N + j] += factor->at[e] * block[e % M * N + j];
    }
#elif WIDTH > 0
    const packed<WIDTH> factor = load<WIDTH>(weighting.factors, weighting.by_row ? given_row : 0);
    UNROLLED for (int e = 0; e < M * N; e++) result.at[e] = factor.at[e / N % WIDTH] * block[e];
#else
    UNROLLED for (int e = 0; e < M * N; e++) result.at[e] = block[e];
#endif
    return result;
}

INLINE corrie_loss_value loss_of(const corrie_weighting &weighting, const packed<M> &residual) {
    double square = 0;
    UNROLLED for (int k = 0; k < M; k++) square += (double)residual.at[k] * residual.at[k];
    return corrie_apply_loss(HAS_LOSS ? weighting.loss : 0, weighting.loss_scale, square);
}

#if SLOT == -2

/* Stores a slot's part of J'r, or for a cost table of J. Returns 0, or NaN if that is not finite. */
template <int D>
INLINE real store_gradient(const corrie_evaluation &arguments, const corrie_evaluated_slot &slot, int row,
                           int given_row, const packed<M> &pull, const real *derivatives) {
    if (!slot.gradient)
        return 0;
    const packed<M *D> block = weighted<D>(arguments.weighting, given_row, derivatives);
    packed<D> gradient = {};
    UNROLLED for (int e = 0; e < M * D; e++) gradient.at[e % D] += pull.at[e / D] * block.at[e];
    if (slot.fixed) {
        const unsigned char *fixed = slot.fixed + (long long)slot.index[row] * D;
        UNROLLED for (int j = 0; j < D; j++) gradient.at[j] = fixed[j] ? 0 : gradient.at[j];
    }
    store(slot.gradient, row, gradient);
    real probe = 0;
    UNROLLED for (int j = 0; j < D; j++) probe += 0 * gradient.at[j];
    return probe;
}

#define STORE_GRADIENT(s, size, output)                                                                                \
    probe += store_gradient<size>(arguments, arguments.slots[s], row, given_row, pull, out + output);

/* Returns the row's cost, or NaN if only its gradient is not finite. */
INLINE double evaluate_item(const corrie_evaluation &arguments, int row, int &given_row, bool &blames_derivative) {
    given_row = permuted(arguments.given_row, row);
    real out[OUTPUTS], probe = 0;
    evaluate_row(arguments, row, given_row, out);
    packed<M> pull = weighted<1>(arguments.weighting, given_row, out);
    const corrie_loss_value loss = loss_of(arguments.weighting, pull);
    UNROLLED for (int k = 0; k < M; k++) pull.at[k] = IS_COST ? 1 : pull.at[k] * (real)(loss.factor * loss.factor);
    FOR_EACH_BLOCK(STORE_GRADIENT)
    const double cost = IS_COST ? out[0] : loss.rho / 2;
    blames_derivative = 0 * cost == 0;
    return cost + probe;
}

#elif SLOT == -1

/* Returns the row's cost. */
INLINE double evaluate_item(const corrie_evaluation &arguments, int row, int &given_row, bool &) {
    given_row = permuted(arguments.given_row, row);
    packed<M> plain;
    evaluate_row(arguments, row, given_row, plain.at);
    if (arguments.plain_residuals)
        store(arguments.plain_residuals, given_row, plain);
    packed<M> residual = weighted<1>(arguments.weighting, given_row, plain.at);
    const corrie_loss_value loss = loss_of(arguments.weighting, residual);
    UNROLLED for (int k = 0; k < M; k++) residual.at[k] *= (real)loss.factor;
    if (arguments.residuals)
        store(arguments.residuals, row, residual);
    return IS_COST ? plain.at[0] : loss.rho / 2;
}

#else

/* Returns 0, or NaN if a derivative that it stores is not finite. */
INLINE double evaluate_item(const corrie_evaluation &arguments, int position, int &given_row, bool &) {
    const corrie_evaluated_slot &slot = arguments.slots[SLOT];
    const int row = permuted(slot.row_at, position);
    given_row = permuted(arguments.given_row, row);
    real out[OUTPUTS];
    evaluate_row(arguments, row, given_row, out);
    packed<M *D> block = weighted<D>(arguments.weighting, given_row, out + FIRST_OUTPUT);
#if HAS_LOSS
    const real factor = (real)loss_of(arguments.weighting, weighted<1>(arguments.weighting, given_row, out)).factor;
    UNROLLED for (int e = 0; e < M * D; e++) block.at[e] *= factor;
#endif
    if (slot.fixed) {
        const unsigned char *fixed = slot.fixed + (long long)slot.index[row] * D;
        UNROLLED for (int e = 0; e < M * D; e++) block.at[e] = fixed[e % D] ? 0 : block.at[e];
    }
    store_block<M * D>(slot.jacobian, position, block.at);
    real probe = 0;
    UNROLLED for (int e = 0; e < M * D; e++) probe += 0 * block.at[e];
    return probe;
}

#endif

extern "C" __global__ void __launch_bounds__(THREADS) evaluate(corrie_evaluation arguments) {
    double cost[1] = {0};
    for (int item = blockIdx.x * THREADS + threadIdx.x; item < arguments.rows; item += gridDim.x * THREADS) {
        int given_row;
        bool blames_derivative = SLOT >= 0;
        const double term = evaluate_item(arguments, item, given_row, blames_derivative);
        if (0 * term != 0 && arguments.first_bad)
            atomicMin(arguments.first_bad, 2ULL * given_row + blames_derivative);
        cost[0] += term;
    }
    if (arguments.costs)
        write_block_sums(cost, arguments.costs);
}
