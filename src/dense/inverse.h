/* The steps of a dense inversion. Both methods keep the right residual, A X - I, small.
 *
 * A lower triangle L is inverted by blocked substitution: Z = X' solves Z L' = I, a row of Z at a time, which is what
 * Cholesky does to the rows below a diagonal tile. An upper triangle is a lower one with its indices reversed.
 *
 * A general matrix is inverted by Gauss-Jordan elimination of W = A'. Row operations leave a small left residual, which
 * for W is A's right one. Rows never move: pivots[k] is the row that eliminated column k. */
#ifndef CORRIE_DENSE_INVERSE_H
#define CORRIE_DENSE_INVERSE_H

#include "core/element.h"
#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_INVERSE_BAND = 64,  /* rows of a column that are summed together, on the way to a norm */
    CORRIE_INVERSE_SHIFT = 128 /* L lies this many rows down in the work matrix, clear of Z's diagonal tiles */
};

typedef struct corrie_inverse_record {
    double norms[2]; /* of A and of X; not finite if an element is not */
    int32_t failure; /* INT32_MAX less the first column of W whose pivot was zero, or 0 */
    int32_t reserved;
} corrie_inverse_record;

/* All pointers are to back-end memory. */
typedef struct corrie_inversion {
    corrie_precision precision;
    int32_t n;
    int32_t order; /* n, padded with the identity to whole tiles */
    int32_t panel; /* the columns that eliminate_panel() takes */
    int32_t threads;
    bool in_strips; /* whether the work matrix is stored CORRIE_INVERSE_SHIFT rows at a time */
    int64_t stride;
    void *work;          /* W, or Z and L, column after column */
    void *pivot_rows;    /* room for the pivot rows of the widest part, `stride` apart */
    double *column_sums; /* for A and then X: for each band, `order` of them */
    const struct corrie_blas *blas;

    /* These start as zeros. */
    corrie_inverse_record *record;
    int32_t *pivots, *places; /* inverse permutations */
    int32_t *taken;           /* for each row, whether it has been a pivot */
    void *signals;            /* between the GPU's blocks */
    int64_t signal_bytes;
} corrie_inversion;

/* A copy of A into the work matrix, or of X out of it, that sums the columns' magnitudes on its way. */
typedef struct corrie_transfer {
    corrie_array to, from;                /* of the working type; to.data may be NULL, to measure only */
    const int32_t *from_rows, *from_cols; /* where each row and column is in `from`; both NULL for in order */
    bool is_result;
    bool lower, unit_diagonal;
} corrie_transfer;

/* Columns `part` to `part_end` of W have been eliminated among themselves. The rest of `begin` to `end` are to follow.
 */
typedef struct corrie_column_update {
    int32_t begin, part, part_end, end;
} corrie_column_update;

typedef struct corrie_inverse_steps {
    /* Sets order, panel, in_strips and signal_bytes. */
    corrie_status (*plan)(corrie_context *context, corrie_inversion *inversion, bool triangular);
    void (*transfer)(corrie_context *context, const corrie_inversion *inversion, const corrie_transfer *transfer);
    void (*find_norms)(corrie_context *context, const corrie_inversion *inversion);
    void (*substitute)(corrie_context *context, const corrie_inversion *inversion);

    /* Eliminates a panel's columns from each other. They then hold T, the same columns of the row operations' matrix.
     */
    void (*eliminate_panel)(corrie_context *context, const corrie_inversion *inversion, int32_t first);

    /* Moves the part's pivot rows B out of the other columns, leaving zeros, and adds T B to those columns. */
    void (*update)(corrie_context *context, const corrie_inversion *inversion, corrie_column_update columns);
} corrie_inverse_steps;

extern const corrie_inverse_steps corrie_inverse_cpu, corrie_inverse_cuda;

/* The place of a row's first element in the work matrix. */
CORRIE_SHARED int64_t corrie_work_row(const corrie_inversion *inversion, int32_t row) {
    const int32_t within = row % CORRIE_INVERSE_SHIFT;
    return inversion->in_strips ? (int64_t)(row - within) * inversion->order + within : row;
}

/* Whether an element of a transfer is read. Any other is the identity's. */
CORRIE_SHARED bool corrie_transfer_reads(const corrie_transfer *transfer, int32_t row, int32_t col) {
    return row < transfer->from.rows && col < transfer->from.cols &&
           (!transfer->lower || row >= col + transfer->unit_diagonal);
}

CORRIE_SHARED double *corrie_band_sums(const corrie_inversion *inversion, bool is_result, int32_t band) {
    const int64_t bands = corrie_ceil_div(inversion->order, CORRIE_INVERSE_BAND);
    return inversion->column_sums + (is_result * bands + band) * inversion->order;
}

CORRIE_SHARED double corrie_column_sum(const corrie_inversion *inversion, bool is_result, int32_t col) {
    double sum = 0;
    for (int32_t band = 0; band * CORRIE_INVERSE_BAND < inversion->n; band++)
        sum += corrie_band_sums(inversion, is_result, band)[col];
    return sum;
}

CORRIE_SHARED int32_t corrie_updated_count(corrie_column_update columns) {
    return columns.end - columns.begin - (columns.part_end - columns.part);
}

/* The column of W that is number `index` among those updated. */
CORRIE_SHARED int32_t corrie_updated_column(corrie_column_update columns, int32_t index) {
    const int32_t column = columns.begin + index;
    return column < columns.part ? column : column + columns.part_end - columns.part;
}

CORRIE_END_C

#endif
