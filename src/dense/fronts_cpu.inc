/* The tasks of fronts_cpu.c, for the scalar type REAL. */

#include "dense/product_cpu.inc"

/* Subtracts A B' from columns `begin` to `end` of the buffer. A has the tile's rows and B has its columns. */
static void TYPED(subtract)(const tile_job *job, int begin, int end, int k, corrie_operand a, corrie_operand b) {
    const bool large = job->blas && end - begin >= 16 && k >= 16 && job->rows * (end - begin) * k >= BLAS_PRODUCT;
    const int skipped = !job->diagonal ? 0 : large ? begin : begin / ROW_GROUP * ROW_GROUP;
    REAL *c = (REAL *)job->buffer + (size_t)begin * job->pitch + skipped;
    a.data = (const REAL *)a.data + skipped;
    b.data = (const REAL *)b.data + begin;
    const int m = job->rows - skipped, n = end - begin;
    if (large)
        corrie_blas_subtract(job->blas, job->forest->precision, m, n, k, a, b, c, job->pitch, job->diagonal);
    else
        TYPED(subtract_small)(m, n, k, a, b, c, job->pitch, job->diagonal ? begin - skipped : -1);
}

/* The panel from entry (top, left), as far as the end of that column of tiles. */
static corrie_operand TYPED(panel_at)(const tile_job *job, int top, int left) {
    const corrie_front *front = job->front;
    const int32_t packing = job->forest->packing;
    const REAL *panel = (const REAL *)job->forest->store + front->panel;
    return (corrie_operand){panel + corrie_packed_column(front->stride, packing, left) + top,
                            corrie_packed_stride(front->stride, packing, left)};
}

/* Subtracts from columns `middle` to `end` the products of the eliminated columns `begin` to `middle`. */
static void TYPED(update_columns)(const tile_job *job, corrie_operand l, int begin, int middle, int end) {
    const corrie_operand a = {(const REAL *)job->buffer + (size_t)begin * job->pitch, job->pitch};
    const corrie_operand b = {(const REAL *)l.data + (size_t)begin * l.stride, l.stride};
    TYPED(subtract)(job, middle, end, middle - begin, a, b);
}

/* Eliminates a few columns, one at a time. */
CORRIE_VECTORISED static void TYPED(eliminate_group)(tile_job *job, corrie_operand l, int begin, int end) {
    const int first = job->diagonal ? begin / LANES : 0, last = (job->rows + LANES - 1) / LANES;
    for (int j = begin; j < end; j++) {
        REAL *column = (REAL *)job->buffer + (size_t)j * job->pitch;
        const REAL *l_column = (const REAL *)l.data + (size_t)j * l.stride;
        const REAL root = job->diagonal ? (REAL)take_pivot(job, column[j], j) : l_column[j], scale = 1 / root;
        TYPED(vector) *pivot = (TYPED(vector) *)column;
        for (int i = first; i < last; i++)
            pivot[i] *= scale;
        if (job->diagonal)
            column[j] = root;
        for (int later = j + 1; later < end; later++) {
            TYPED(vector) *target = (TYPED(vector) *)((REAL *)job->buffer + (size_t)later * job->pitch);
            const REAL factor = l_column[later];
            for (int i = first; i < last; i++)
                target[i] -= pivot[i] * factor;
        }
    }
}

/* Eliminates columns `begin` to `end` by halves. `l` is the diagonal tile: the buffer itself, if that is the task. */
static void TYPED(eliminate)(tile_job *job, corrie_operand l, int begin, int end) {
    if (end - begin <= COLUMN_GROUP) {
        TYPED(eliminate_group)(job, l, begin, end);
        return;
    }
    const int middle = begin + corrie_round_up((end - begin) / 2, COLUMN_GROUP);
    TYPED(eliminate)(job, l, begin, middle);
    TYPED(update_columns)(job, l, begin, middle, end);
    TYPED(eliminate)(job, l, middle, end);
}

static void TYPED(add_child)(const tile_job *job, int index) {
    const corrie_forest *forest = job->forest;
    const corrie_child *child = forest->children + job->front->first_child + index;
    const int32_t tile = forest->tile, below = (int32_t)child->below;
    const int top = corrie_child_cut(forest->cuts, job->front, tile, index, below, job->row);
    const int bottom = corrie_child_cut(forest->cuts, job->front, tile, index, below, job->row + 1);
    const int left = corrie_child_cut(forest->cuts, job->front, tile, index, below, job->column);
    const int right = corrie_child_cut(forest->cuts, job->front, tile, index, below, job->column + 1);
    const int32_t *relative = forest->relative + child->rows;
    for (int j = left; j < right && top < bottom; j++) {
        const REAL *restrict from = (const REAL *)forest->store + child->update + corrie_update_column(below, j);
        REAL *restrict to = (REAL *)job->buffer + (ptrdiff_t)(relative[j] - job->left) * job->pitch;
        const ptrdiff_t origin = job->top;
#pragma GCC unroll 4
        for (int i = j > top ? j : top; i < bottom; i++)
            to[relative[i] - origin] += from[i];
    }
}

/* Fills the buffer with the tile's entries of the matrix, plus the shift, plus the children's updates in order. */
static void TYPED(assemble)(const tile_job *job) {
    REAL *buffer = job->buffer;
    memset(buffer, 0, (size_t)job->columns * job->pitch * sizeof(REAL));
    for (int j = 0; j < job->pivots; j++) {
        const int i = job->diagonal ? j : 0;
        REAL *to = buffer + (size_t)j * job->pitch + i;
        memcpy(to, TYPED(panel_at)(job, job->top + i, job->left + j).data, (size_t)(job->rows - i) * sizeof(REAL));
        if (job->diagonal)
            *to += (REAL)job->forest->shift;
    }
    await_counter(job->forest->counters + job->front->counter, job->front->awaited);
    for (int child = 0; child < job->front->children; child++)
        TYPED(add_child)(job, child);
}

/* Writes the tile's pivot columns to the panel, and the others to the update. */
static void TYPED(store_tile)(const tile_job *job) {
    const corrie_forest *forest = job->forest;
    for (int j = 0; j < job->columns; j++) {
        const int i = job->diagonal ? j : 0;
        const int64_t start = corrie_front_column(job->front, forest->packing, job->left + j);
        memcpy((REAL *)forest->store + (start + job->top + i), (const REAL *)job->buffer + (size_t)j * job->pitch + i,
               (size_t)(job->rows - i) * sizeof(REAL));
    }
}

static void TYPED(record_logarithms)(tile_job *job) {
    const REAL *diagonal = job->buffer;
    const size_t step = (size_t)job->pitch + 1;
    double sum = 0;
    for (int j = 0; j < job->pivots; j += 2) /* the product of two square roots of normal numbers is in range */
        sum += log((double)diagonal[j * step] * (j + 1 < job->pivots ? diagonal[(j + 1) * step] : 1));
    record_logarithm(job, sum);
}

static void TYPED(compute_tile)(tile_job *job) {
    const int32_t tile = job->forest->tile;
    job->pitch = corrie_round_up(job->rows, (int64_t)ROW_GROUP);
    job->pitch += job->pitch % 64 == 0 ? ROW_GROUP : 0; /* or its columns would share cache sets */
    TYPED(assemble)(job);
    for (int k = 0; k < job->left && k < job->front->width; k += tile) {
        await_tile(job, job->row, k / tile);
        await_tile(job, job->column, k / tile);
        const corrie_operand a = TYPED(panel_at)(job, job->top, k), b = TYPED(panel_at)(job, job->left, k);
        TYPED(subtract)(job, 0, job->columns, corrie_tile_part(k, job->front->width, tile), a, b);
    }
    if (job->pivots > 0) {
        corrie_operand l = {job->buffer, job->pitch};
        if (!job->diagonal) {
            await_tile(job, job->column, job->column);
            l = TYPED(panel_at)(job, job->left, job->left);
        }
        TYPED(eliminate)(job, l, 0, job->pivots);
        if (job->pivots < job->columns)
            TYPED(update_columns)(job, l, 0, job->pivots, job->columns);
    }
    TYPED(store_tile)(job);
    announce(job);
    if (job->diagonal && job->pivots > 0)
        TYPED(record_logarithms)(job);
}

#undef LANES
#undef ROW_GROUP
