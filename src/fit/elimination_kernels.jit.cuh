/* The elimination steps of schur.h. `lanes` threads share an eliminated variable: they walk its rows to form a sum, and
 * again, from the cache, to use it. Neighbouring variables reach neighbouring places of the images, so those scattered
 * accesses meet in the cache too. The source before this defines DE, the size of a variable, and FOR_EACH_TABLE, which
 * lists each joined table's number, residual size and number of images. */

constexpr int TRIANGLE = DE * (DE + 1) / 2;

INLINE int lower(int i, int j) {
    return i * (i + 1) / 2 + j;
}

/* A thread's part of one variable. Past the last variable it has no rows, but still takes part in sums. */
struct variable_share {
    int variable, lane, lanes;
    bool exists;

    __device__ int first(const corrie_joined_table &table) const {
        return exists ? table.start[variable] + lane : 0;
    }
    __device__ int end(const corrie_joined_table &table) const {
        return exists ? table.start[variable + 1] : 0;
    }
};

INLINE variable_share share_of(const corrie_elimination_job &job, long long block) {
    const long long variable = block * (THREADS / job.lanes) + threadIdx.x / job.lanes;
    const bool exists = variable < job.variable_count;
    return {exists ? (int)variable : 0, (int)threadIdx.x & (job.lanes - 1), job.lanes, exists};
}

template <int M, int IMAGES>
INLINE packed<M> sum_images(const corrie_joined_table &table, int row) {
    packed<M> sum = {};
    UNROLLED for (int s = 0; s < IMAGES; s++) {
        const packed<M> image = load<M>(table.image[s], permuted(table.position[s], row));
        UNROLLED for (int k = 0; k < M; k++) sum.at[k] = s == 0 ? image.at[k] : sum.at[k] + image.at[k];
    }
    return sum;
}

template <int M, int IMAGES>
INLINE void set_images(const corrie_joined_table &table, int row, const packed<M> &value) {
    UNROLLED for (int s = 0; s < IMAGES; s++) store(table.image[s], permuted(table.position[s], row), value);
}

/* t += Y'u */
template <int M>
INLINE void add_transposed(real *t, const packed<M * DE> &y, const packed<M> &u) {
    UNROLLED for (int e = 0; e < M * DE; e++) t[e % DE] += y.at[e] * u.at[e / DE];
}

/* u - Y t */
template <int M>
INLINE packed<M> less_product(packed<M> u, const packed<M * DE> &y, const real *t) {
    UNROLLED for (int e = 0; e < M * DE; e++) u.at[e / DE] -= y.at[e] * t[e % DE];
    return u;
}

/* Adds the lower triangle of E'E, and after it E'r. */
template <int M, int IMAGES>
INLINE void add_normal_equations(const corrie_joined_table table, const variable_share &share, real *sums) {
    for (int row = share.first(table), end = share.end(table); row < end; row += share.lanes) {
        const packed<M *DE> block = load_block<M * DE>(table.jacobian, row);
        add_transposed<M>(sums + TRIANGLE, block, load<M>(table.residuals, row));
        UNROLLED for (int e = 0; e < M * DE; e++) {
            UNROLLED for (int j = 0; j < DE; j++) if (j <= e % DE) sums[lower(e % DE, j)] +=
                block.at[e] * block.at[e - e % DE + j];
        }
    }
}

/* Replaces the lower triangle of L L' by W = inverse(L), a row at a time: row i of L is W's leading rows times column
 * i, and row i of W follows from W L = I. A pivot that is not positive gives NaN, which rejects the step. */
INLINE void invert_factor(real *triangle) {
    UNROLLED for (int i = 0; i < DE; i++) {
        real row[DE] = {}, pivot = triangle[lower(i, i)];
        UNROLLED for (int j = 0; j < DE; j++) {
            UNROLLED for (int k = 0; k < DE; k++) if (k <= j && j < i) row[j] +=
                triangle[lower(j, k)] * triangle[lower(i, k)];
            pivot -= row[j] * row[j];
        }
        const real inverse = 1 / sqrt(pivot);
        UNROLLED for (int k = 0; k < DE; k++) {
            real sum = 0;
            UNROLLED for (int j = 0; j < DE; j++) if (k <= j && j < i) sum -= row[j] * triangle[lower(j, k)];
            if (k <= i)
                triangle[lower(i, k)] = k == i ? inverse : sum * inverse;
        }
    }
}

/* to = W from */
INLINE void whiten(real *to, const real *w, const real *from) {
    UNROLLED for (int i = 0; i < DE; i++) {
        to[i] = 0;
        UNROLLED for (int j = 0; j < DE; j++) if (j <= i) to[i] += w[lower(i, j)] * from[j];
    }
}

template <int M, int IMAGES>
INLINE void whiten_rows(const corrie_joined_table table, const variable_share &share, const real *w, const real *t) {
    for (int row = share.first(table), end = share.end(table); row < end; row += share.lanes) {
        const packed<M *DE> block = load_block<M * DE>(table.jacobian, row);
        packed<M * DE> y;
        UNROLLED for (int k = 0; k < M; k++) whiten(y.at + k * DE, w, block.at + k * DE);
        set_images<M, IMAGES>(table, row, less_product<M>(load<M>(table.residuals, row), y, t));
        store(table.whitened, row, y);
    }
}

#define ADD_NORMAL_EQUATIONS(number, size, images) add_normal_equations<size, images>(job.tables[number], share, sums);
#define WHITEN_ROWS(number, size, images) whiten_rows<size, images>(job.tables[number], share, sums, t);

extern "C" __global__ void __launch_bounds__(THREADS) eliminate(corrie_elimination_job job) {
    const variable_share share = share_of(job, blockIdx.x);
    real *stored_scale = (real *)job.scale + (long long)share.variable * DE;
    real scale[DE], sums[TRIANGLE + DE] = {}, t[DE];
    UNROLLED for (int j = 0; j < DE; j++) scale[j] = share.exists ? (real)job.scale_memory * stored_scale[j] : 0;
    FOR_EACH_TABLE(ADD_NORMAL_EQUATIONS)
    sum_over_lanes(sums, job.lanes);
    __syncwarp(); /* every lane has read the old scale */
    UNROLLED for (int j = 0; j < DE; j++) {
        real &diagonal = sums[lower(j, j)];
        scale[j] = diagonal > scale[j] ? diagonal : scale[j];
        diagonal += diagonal > 0 ? (real)job.damping * scale[j] : 1;
    }
    invert_factor(sums);
    whiten(t, sums, sums + TRIANGLE);
    FOR_EACH_TABLE(WHITEN_ROWS)
    if (share.exists && share.lane == 0) {
        UNROLLED for (int j = 0; j < DE; j++) stored_scale[j] = scale[j];
        UNROLLED for (int e = 0; e < TRIANGLE;
                      e++)((real *)job.inverse_factors)[(long long)share.variable * TRIANGLE + e] = sums[e];
    }
}

/* t += Y' (the sum of the images, and of r if asked) */
template <int M, int IMAGES, bool WITH_RESIDUALS>
INLINE void add_images(const corrie_joined_table table, const variable_share &share, real *t) {
    for (int row = share.first(table), end = share.end(table); row < end; row += share.lanes) {
        const packed<M *DE> y = load<M * DE>(table.whitened, row);
        add_transposed<M>(t, y, sum_images<M, IMAGES>(table, row));
        if (WITH_RESIDUALS)
            add_transposed<M>(t, y, load<M>(table.residuals, row));
    }
}

template <int M, int IMAGES>
INLINE void project_rows(const corrie_joined_table table, const variable_share &share, const real *t) {
    for (int row = share.first(table), end = share.end(table); row < end; row += share.lanes)
        set_images<M, IMAGES>(table, row,
                              less_product<M>(sum_images<M, IMAGES>(table, row), load<M * DE>(table.whitened, row), t));
}

#define ADD_IMAGES(number, size, images) add_images<size, images, false>(job.tables[number], share, t);
#define PROJECT_ROWS(number, size, images) project_rows<size, images>(job.tables[number], share, t);

extern "C" __global__ void __launch_bounds__(THREADS) project(corrie_elimination_job job) {
    if (job.stop && *job.stop)
        return;
    const variable_share share = share_of(job, blockIdx.x);
    real t[DE] = {};
    FOR_EACH_TABLE(ADD_IMAGES)
    sum_over_lanes(t, job.lanes);
    FOR_EACH_TABLE(PROJECT_ROWS)
}

/* A row of J d is F x - Y t. */
template <int M, int IMAGES>
INLINE void measure_rows(const corrie_joined_table table, const variable_share &share, const real *t, double *sums) {
    for (int row = share.first(table), end = share.end(table); row < end; row += share.lanes) {
        const packed<M> change =
            less_product<M>(sum_images<M, IMAGES>(table, row), load<M * DE>(table.whitened, row), t);
        const packed<M> residual = load<M>(table.residuals, row);
        UNROLLED for (int k = 0; k < M; k++) {
            sums[0] += (double)residual.at[k] * change.at[k];
            sums[1] += (double)change.at[k] * change.at[k];
        }
    }
}

#define ADD_IMAGES_AND_RESIDUALS(number, size, images) add_images<size, images, true>(job.tables[number], share, t);
#define MEASURE_ROWS(number, size, images) measure_rows<size, images>(job.tables[number], share, t, sums);

extern "C" __global__ void __launch_bounds__(THREADS) back_substitute(corrie_elimination_job job) {
    double sums[2] = {0, 0};
    for (long long block = blockIdx.x; block * (THREADS / job.lanes) < job.variable_count; block += gridDim.x) {
        const variable_share share = share_of(job, block);
        const packed<TRIANGLE> w = load<TRIANGLE>(job.inverse_factors, share.variable);
        real t[DE] = {};
        FOR_EACH_TABLE(ADD_IMAGES_AND_RESIDUALS)
        sum_over_lanes(t, job.lanes);
        FOR_EACH_TABLE(MEASURE_ROWS)
        UNROLLED for (int j = 0; j < DE; j++) {
            real step = 0;
            UNROLLED for (int i = 0; i < DE; i++) if (j <= i) step -= w.at[lower(i, j)] * t[i];
            if (share.exists && share.lane == 0)
                ((real *)job.step)[(long long)share.variable * DE + j] = step;
        }
    }
    write_block_sums(sums, job.sums);
}
