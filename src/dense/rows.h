/* A least-squares system [A b] held row after row, dense or sparse, and sums along its rows. Every sum is taken in
 * double precision and in a fixed order. */
#ifndef CORRIE_DENSE_ROWS_H
#define CORRIE_DENSE_ROWS_H

#include "dense/reduce.h"

CORRIE_BEGIN_C

/* The arrays are in back-end memory. A sparse row may name a column again, but only its first value is not zero. */
typedef struct corrie_rows {
    int64_t count, entries;
    int32_t width;
    bool single;
    int64_t *offsets; /* count + 1; NULL if the rows are dense */
    int32_t *columns; /* NULL likewise */
    void *values, *right;
} corrie_rows;

/* Dense rows in double precision: `memory` holds the values, and then the right-hand side. */
static inline corrie_rows corrie_dense_rows(double *memory, int64_t count, int32_t width) {
    const corrie_rows rows = {count, count * width, width, false, NULL, NULL, memory, memory + count * width};
    return rows;
}

CORRIE_SHARED int64_t corrie_rows_start(const corrie_rows *rows, int64_t row) {
    return rows->offsets ? rows->offsets[row] : row * rows->width;
}

CORRIE_SHARED int64_t corrie_rows_length(const corrie_rows *rows, int64_t row) {
    return rows->offsets ? rows->offsets[row + 1] - rows->offsets[row] : rows->width;
}

/* The column of the k-th entry of the row that begins at `start`. */
CORRIE_SHARED int32_t corrie_rows_column(const corrie_rows *rows, int64_t start, int64_t k) {
    return rows->columns ? rows->columns[start + k] : (int32_t)k;
}

CORRIE_SHARED double corrie_rows_value(const corrie_rows *rows, int64_t entry) {
    return corrie_real_at(rows->values, entry, rows->single);
}

/* The first place from `at` whose column is at least `column`. Doubling strides make a near one cheap to find. */
CORRIE_SHARED int64_t corrie_gallop(const int32_t *columns, int64_t at, int64_t end, int32_t column) {
    int64_t reach = 1;
    for (; at + reach <= end && columns[at + reach - 1] < column; reach *= 2)
        at += reach;
    for (reach /= 2; reach > 0; reach /= 2)
        if (at + reach <= end && columns[at + reach - 1] < column)
            at += reach;
    return at;
}

typedef enum corrie_row_sum_kind {
    CORRIE_ROW_PRODUCTS, /* of each row with x */
    CORRIE_ROW_NORMS,
    CORRIE_ROW_PAIRS, /* the products of rows with rows, whose columns must not fall */
    CORRIE_PIECE_SUMS /* of a vector cut into pieces; needs no rows */
} corrie_row_sum_kind;

typedef struct corrie_row_sums {
    corrie_row_sum_kind kind;
    int64_t count; /* of sums */
    double *sums;
    corrie_rows rows;
    const int32_t *stop; /* as for an operator */
    union {
        /* sums = outer .* (A (inner .* x)) + diagonal .* own. Each of the four may be NULL. */
        struct {
            const void *x;
            bool single;
            bool magnitudes; /* every term counts as its magnitude */
            const double *inner, *outer, *diagonal, *own;
        } products;
        /* Without lists, sum i * rows.count + j is of rows i and j, and only those with j > i need be set. */
        struct {
            const int32_t *first, *second;
        } pairs;
        /* Each piece gives the sum of y or, if there is an x, the two sums x'y and y'y. */
        struct {
            int64_t length;
            const double *y;
            const void *x;
            bool single;
        } pieces;
    };
} corrie_row_sums;

/* Queues the sums. */
void corrie_sum_rows(corrie_context *context, const corrie_row_sums *job);

typedef struct corrie_row_sum_steps {
    void (*sum)(corrie_context *context, const corrie_row_sums *job, int64_t usual_length);

    /* CORRIE_ROW_PAIRS of dense rows without lists, which is a product of matrices. It may set more than it must. */
    void (*all_pairs)(corrie_context *context, const corrie_rows *rows, double *sums);
} corrie_row_sum_steps;

extern const corrie_row_sum_steps corrie_row_sum_cpu, corrie_row_sum_cuda;

CORRIE_END_C

#endif
