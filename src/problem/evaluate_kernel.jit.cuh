/* One residual table's evaluation, a thread to a row. The source before this defines formula(), WITH_JACOBIAN, the
 * sizes M (of a residual), INPUTS, OUTPUTS and DATA, and FOR_EACH_SLOT, which lists each slot's number, its size, and
 * where its inputs and its outputs begin. */

template <int D>
INLINE void gather(real *inputs, const void *table, int row) {
    const packed<D> values = load<D>(table, row);
    UNROLLED for (int j = 0; j < D; j++) inputs[j] = values.at[j];
}

/* Returns 0, or NaN if a derivative that it stores is not finite. */
template <int D>
INLINE real store_jacobian(const corrie_evaluated_slot &slot, int row, real *block) {
    if (!slot.jacobian)
        return 0;
    if (slot.fixed) {
        const unsigned char *fixed = slot.fixed + (long long)slot.index[row] * D;
        UNROLLED for (int e = 0; e < M * D; e++) block[e] = fixed[e % D] ? 0 : block[e];
    }
    store_block<M * D>(slot.jacobian, permuted(slot.position, row), block);
    real probe = 0;
    UNROLLED for (int e = 0; e < M * D; e++) probe += 0 * block[e];
    return probe;
}

#define GATHER(s, size, input, output)                                                                                 \
    gather<size>(in + input, arguments.slots[s].values, arguments.slots[s].index[row]);
#define STORE(s, size, input, output) probe += store_jacobian<size>(arguments.slots[s], row, out + output);

extern "C" __global__ void __launch_bounds__(THREADS) evaluate(corrie_evaluation arguments) {
    double cost[1] = {0};
    for (int row = blockIdx.x * THREADS + threadIdx.x; row < arguments.rows; row += gridDim.x * THREADS) {
        const int given_row = permuted(arguments.given_row, row);
        real in[INPUTS], out[OUTPUTS];
        FOR_EACH_SLOT(GATHER)
#if DATA > 0
        gather<DATA>(in + INPUTS - DATA, arguments.data, given_row);
#endif
        formula(in, out);

        double square = 0;
        packed<M> residual;
        UNROLLED for (int k = 0; k < M; k++) {
            residual.at[k] = out[k];
            square += (double)out[k] * out[k];
        }
        real probe = 0;
#if WITH_JACOBIAN
        store(arguments.residuals, row, residual);
        FOR_EACH_SLOT(STORE)
#endif
        if (0 * (square + probe) != 0 && arguments.first_bad)
            atomicMin(arguments.first_bad, 2ULL * given_row + (0 * square == 0));
        cost[0] += square / 2 + probe;
    }
    write_block_sums(cost, arguments.costs);
}
