/* What each back end supplies for triangular solves.
 *
 * A row's level is 0 if it has no entry beside the diagonal, and otherwise one more than the greatest level among the
 * rows that those entries name. The rows of one level can be solved together. */
#ifndef CORRIE_TRIANGULAR_STEPS_H
#define CORRIE_TRIANGULAR_STEPS_H

#include "core/search.h"
#include "dense/reduce.h"
#include "triangular/triangular.h"

CORRIE_BEGIN_C

/* A row number that stands for none. It is above every row, and has all its bits set. */
#define CORRIE_NO_ROW UINT32_MAX

/* One triangle of a CSR. Its rows are solved in turn, from the first if it is lower and from the last if it is upper.
 * A row's entries are read in the same direction, so that they end at the diagonal. */
typedef struct corrie_triangle_view {
    corrie_csr csr;
    bool upper, unit;
} corrie_triangle_view;

/* The row that has this turn, and equally the turn of this row. */
CORRIE_SHARED int32_t corrie_turn(const corrie_triangle_view *view, int32_t row) {
    return view->upper ? (int32_t)view->csr.rows - 1 - row : row;
}

/* Entry k of a row, for k below `length`, is at first + k or first - k. The diagonal, if it is stored, is next. */
typedef struct corrie_row_span {
    int64_t first;
    int32_t length;
    bool has_diagonal;
} corrie_row_span;

CORRIE_SHARED corrie_row_span corrie_span_of_row(const corrie_triangle_view *view, int32_t row) {
    const int64_t begin = view->csr.offsets[row], end = view->csr.offsets[row + 1];
    const int64_t split = corrie_first_index_from(view->csr.columns, begin, end, row);
    const bool has_diagonal = split < end && view->csr.columns[split] == row;
    const corrie_row_span span = {view->upper ? end - 1 : begin,
                                  (int32_t)(view->upper ? end - split - has_diagonal : split - begin), has_diagonal};
    return span;
}

/* A sum with the roundings that it has lost (Knuth's two-sum), so that a long row is as accurate as a short one. */
typedef struct corrie_long_sum {
    double sum, lost;
} corrie_long_sum;

CORRIE_SHARED void corrie_add_to_long_sum(corrie_long_sum *total, double term) {
    const double sum = total->sum + term, taken = sum - total->sum;
    total->lost += (total->sum - (sum - taken)) + (term - taken);
    total->sum = sum;
}

/* The first row whose diagonal is zero, and the first turn whose unknown is not finite. Each may be CORRIE_NO_ROW. */
typedef struct corrie_triangular_faults {
    uint32_t zero_row, overflow_turn;
    uint32_t b_row; /* in which a checked b is not finite */
} corrie_triangular_faults;

/* One pass over the rows in turn. It finds their levels, and if `b` is not NULL it solves too. */
typedef struct corrie_row_sweep {
    const void *b;
    void *x;
    void *solution;  /* gets a copy of x if there is no fault; it may be b */
    int32_t *levels; /* by row */
    bool is_careful; /* on the GPU: divide no row by its diagonal before its sum is whole */
    int64_t level_count;
    corrie_triangular_faults faults;
} corrie_row_sweep;

/* With `residual`, x is read and not written. */
typedef struct corrie_substitution {
    int64_t count;
    const void *b;
    void *x, *residual;
    const int32_t *stop;
    bool checks_b; /* on the GPU: if b is not finite, do nothing but lower `b_row` */
} corrie_substitution;

/* The first member of each back end's own struct, which lives in the arena. */
struct corrie_triangular {
    corrie_arena arena;
    const struct corrie_triangular_steps *steps;
    corrie_triangle_view view; /* without its arrays */
    int64_t index_base, level_count;
    int32_t *sources; /* of a transpose: where each of the view's entries is among the caller's values; else NULL */
    corrie_triangular_faults *faults; /* in back-end memory */
};

typedef struct corrie_triangular_steps {
    size_t size; /* of the back end's struct, whose other members start as zero */

    /* Both wait. The second sets `level_count`. */
    corrie_status (*sweep)(const corrie_triangle_view *view, corrie_arena *scratch, corrie_row_sweep *sweep);
    corrie_status (*analyse)(corrie_triangular *triangular, const corrie_triangle_view *view, corrie_arena *scratch);

    /* Each lowers one of the faults. */
    void (*set_values)(corrie_triangular *triangular, const void *values);
    void (*substitute)(corrie_triangular *triangular, const corrie_substitution *job);
} corrie_triangular_steps;

extern const corrie_triangular_steps corrie_triangular_cpu, corrie_triangular_cuda;

/* The GPU's kernels count in 32 bits. */
static inline bool corrie_gpu_can_index(int64_t rows, int64_t entries) {
    return rows <= INT32_MAX / 2 && entries < INT32_MAX;
}

CORRIE_END_C

#endif
