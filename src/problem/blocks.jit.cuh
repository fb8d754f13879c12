/* Small blocks in GPU memory, and sums over threads. The source before this defines `real`, and UNROLLED, which unrolls
 * a loop if the blocks are small enough for registers. */

#define INLINE static __device__ __forceinline__

constexpr int WARP = 32;
constexpr int THREADS = 128; /* in a block */

/* N reals, aligned for the widest loads that an array of them allows. */
template <int N>
struct alignas(N * sizeof(real) % 16 == 0  ? 16
               : N * sizeof(real) % 8 == 0 ? 8
                                           : 4) packed {
    real at[N];
};

template <int N>
INLINE packed<N> load(const void *array, int index) {
    return ((const packed<N> *)array)[index];
}

template <int N>
INLINE void store(void *array, int index, const packed<N> &value) {
    ((packed<N> *)array)[index] = value;
}

/* A Jacobian's blocks are cut into 16-byte pieces, and lie in tiles of 32 positions: first all their first pieces, and
 * so on. A warp that reads a block in each thread then reads whole lines. */
constexpr int PIECE = 16 / sizeof(real);

template <int N>
INLINE long long first_piece(int position) {
    return (long long)(position / WARP) * ((N + PIECE - 1) / PIECE * WARP) + position % WARP;
}

template <int N>
INLINE packed<N> load_block(const void *jacobian, int position) {
    const packed<PIECE> *pieces = (const packed<PIECE> *)jacobian + first_piece<N>(position);
    packed<N> block;
    UNROLLED for (int e = 0; e < N; e += PIECE) {
        const packed<PIECE> piece = pieces[e / PIECE * WARP];
        UNROLLED for (int k = 0; k < PIECE; k++) if (e + k < N) block.at[e + k] = piece.at[k];
    }
    return block;
}

template <int N>
INLINE real load_block_element(const void *jacobian, int position, int e) {
    return ((const packed<PIECE> *)jacobian)[first_piece<N>(position) + e / PIECE * WARP].at[e % PIECE];
}

template <int N>
INLINE void store_block(void *jacobian, int position, const real *block) {
    packed<PIECE> *pieces = (packed<PIECE> *)jacobian + first_piece<N>(position);
    UNROLLED for (int e = 0; e < N; e += PIECE) {
        packed<PIECE> piece;
        UNROLLED for (int k = 0; k < PIECE; k++) piece.at[k] = e + k < N ? block[e + k] : 0;
        pieces[e / PIECE * WARP] = piece;
    }
}

/* A permutation that is NULL is the identity. */
INLINE int permuted(const int *permutation, int k) {
    return permutation ? permutation[k] : k;
}

/* Replaces each value by its sum over `lanes` neighbouring threads. The whole warp must call it. */
template <int N, typename Scalar>
INLINE void sum_over_lanes(Scalar (&values)[N], int lanes) {
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        UNROLLED for (int k = 0; k < N; k++) values[k] += __shfl_xor_sync(0xffffffffU, values[k], distance);
    }
}

/* Writes the block's N sums to its place among the partial sums. The whole block must call it, once. */
template <int N>
INLINE void write_block_sums(double (&values)[N], double *partials) {
    __shared__ double warp_sums[THREADS / WARP][N];
    sum_over_lanes(values, WARP);
    for (int k = 0; k < N && threadIdx.x % WARP == 0; k++)
        warp_sums[threadIdx.x / WARP][k] = values[k];
    __syncthreads();
    if (threadIdx.x < N) {
        double sum = 0;
        for (int warp = 0; warp < THREADS / WARP; warp++)
            sum += warp_sums[warp][threadIdx.x];
        partials[blockIdx.x * N + threadIdx.x] = sum;
    }
}
