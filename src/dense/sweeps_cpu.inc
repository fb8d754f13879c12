/* The tasks of sweeps_cpu.c, for a factor of type STORED and vectors of type REAL, which is as wide as BITS. */

static inline REAL TYPED(await_value)(const REAL *at) {
    BITS bits;
    for (int turns = 0; (bits = __atomic_load_n((const BITS *)at, __ATOMIC_RELAXED)) == -1;)
        corrie_pause(&turns);
    REAL value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void TYPED(publish)(REAL *at, REAL value) {
    const REAL plain = isnan(value) ? NAN : value;
    BITS bits;
    memcpy(&bits, &plain, sizeof bits);
    __atomic_store_n((BITS *)at, bits, __ATOMIC_RELAXED);
}

static inline const STORED *TYPED(panel_column)(const sweep_job *job, int j) {
    const corrie_front *front = job->front;
    return (const STORED *)job->forest->store + front->panel +
           corrie_packed_column(front->stride, job->forest->packing, j);
}

/* Adds what the children pass to the rows of tiles `first` to `end`. */
static inline void TYPED(add_children)(const sweep_job *job, int first, int end, REAL *w) {
    const corrie_forest *forest = job->forest;
    const REAL *passed = (const REAL *)job->work + 2 * (size_t)forest->columns;
    for (int index = 0; index < job->front->children; index++) {
        const corrie_child *child = forest->children + job->front->first_child + index;
        const int32_t below = (int32_t)child->below, top = first * forest->tile;
        const int64_t from =
            child->rows + corrie_child_cut(forest->cuts, job->front, forest->tile, index, below, first);
        const int64_t to = child->rows + corrie_child_cut(forest->cuts, job->front, forest->tile, index, below, end);
        for (int64_t i = from; i < to; i++)
            w[forest->relative[i] - top] += TYPED(await_value)(passed + i);
    }
}

CORRIE_VECTORISED static void TYPED(forward)(const sweep_job *job, int first, int end) {
    const corrie_forest *forest = job->forest;
    const corrie_front *front = job->front;
    const int top = first * forest->tile, rows = corrie_tile_part(top, front->order, (end - first) * forest->tile);
    const int pivots = corrie_tile_part(top, front->width, rows);
    REAL *y = (REAL *)job->work + front->first, w[LONGEST];
    REAL *passed = (REAL *)job->work + 2 * (size_t)forest->columns + front->rows;
    for (int i = 0; i < rows; i++)
        w[i] = i < pivots ? ((const REAL *)job->b)[corrie_callers_column(forest, front->first + top + i)] : 0;
    TYPED(add_children)(job, first, end, w);
    for (int j = 0; j < top && j < front->width; j++) {
        const STORED *l = TYPED(panel_column)(job, j) + top;
        const REAL solved = TYPED(await_value)(y + j);
#pragma omp simd
        for (int i = 0; i < rows; i++)
            w[i] -= l[i] * solved;
    }
    for (int j = 0; j < pivots; j++) {
        const STORED *l = TYPED(panel_column)(job, top + j) + top;
        const REAL solved = w[j] / l[j];
        TYPED(publish)(y + top + j, solved);
#pragma omp simd
        for (int i = j + 1; i < rows; i++)
            w[i] -= l[i] * solved;
    }
    for (int i = pivots; i < rows; i++)
        TYPED(publish)(passed + (top + i - front->width), w[i]);
}

CORRIE_ALWAYS_INLINE REAL TYPED(dot)(const STORED *l, const REAL *z, int begin, int end) {
    REAL sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = begin; i < end; i++)
        sum += l[i] * z[i];
    return sum;
}

/* Rows are taken from the last upwards, which is the order in which their solutions appear. */
CORRIE_VECTORISED static void TYPED(backward)(const sweep_job *job, int first, int end) {
    const corrie_forest *forest = job->forest;
    const corrie_front *front = job->front;
    const int left = first * forest->tile, pivots = corrie_tile_part(left, front->width, (end - first) * forest->tile);
    const REAL *y = (const REAL *)job->work + front->first + left;
    REAL *z = (REAL *)job->work + forest->columns, w[LONGEST], known[LONGEST];
    for (int j = 0; j < pivots; j++)
        w[j] = TYPED(await_value)(y + j);
    for (int bottom = front->order, top; bottom > left + pivots; bottom = top) {
        top = corrie_max((bottom - 1) & -LONGEST, left + pivots);
        const int count = bottom - top;
        for (int i = 0; i < count; i++)
            known[i] = TYPED(await_value)(z + corrie_front_row(forest, front, top + i));
        for (int j = 0; j < pivots; j++)
            w[j] -= TYPED(dot)(TYPED(panel_column)(job, left + j) + top, known, 0, count);
    }
    for (int j = pivots - 1; j >= 0; j--) {
        const STORED *l = TYPED(panel_column)(job, left + j) + left;
        const int32_t column = front->first + left + j;
        w[j] = (w[j] - TYPED(dot)(l, w, j + 1, pivots)) / l[j];
        TYPED(publish)(z + column, w[j]);
        ((REAL *)job->x)[corrie_callers_column(forest, column)] = w[j];
    }
}
