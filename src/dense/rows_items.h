/* One of the sums of rows.h. Several threads may share it, each taking every `stride`-th term from its `first`. */
#ifndef CORRIE_DENSE_ROWS_ITEMS_H
#define CORRIE_DENSE_ROWS_ITEMS_H

#include <math.h>

#include "dense/rows.h"

/* The terms of a sum: `length` entries from `start`, and for a pair the longer row's too. A negative length marks a sum
 * that is not wanted. */
typedef struct corrie_terms {
    int64_t start, length, other_start, other_length;
} corrie_terms;

CORRIE_SHARED corrie_terms terms_of_rows(const corrie_rows *rows, int64_t a, int64_t b) {
    const bool swap = corrie_rows_length(rows, a) > corrie_rows_length(rows, b);
    const int64_t shorter = swap ? b : a, longer = swap ? a : b;
    const corrie_terms terms = {corrie_rows_start(rows, shorter), corrie_rows_length(rows, shorter),
                                corrie_rows_start(rows, longer), corrie_rows_length(rows, longer)};
    return terms;
}

CORRIE_SHARED corrie_terms corrie_terms_of(const corrie_row_sums *job, int64_t item) {
    corrie_terms terms = {0, -1, 0, 0};
    if (job->kind == CORRIE_PIECE_SUMS) {
        const int width = job->pieces.x ? 2 : 1;
        const int64_t length = corrie_ceil_div(job->pieces.length, job->count / width);
        terms.start = corrie_min(item / width * length, job->pieces.length);
        terms.length = corrie_min(length, job->pieces.length - terms.start);
    } else if (job->kind != CORRIE_ROW_PAIRS) {
        terms.start = corrie_rows_start(&job->rows, item);
        terms.length = corrie_rows_length(&job->rows, item);
    } else if (job->pairs.first) {
        terms = terms_of_rows(&job->rows, job->pairs.first[item], job->pairs.second[item]);
    } else if (item % job->rows.count > item / job->rows.count) {
        terms = terms_of_rows(&job->rows, item / job->rows.count, item % job->rows.count);
    }
    return terms;
}

CORRIE_SHARED double sum_products(const corrie_row_sums *job, corrie_terms terms, int first, int stride) {
    double sum = 0;
    for (int64_t k = first; k < terms.length; k += stride) {
        const int32_t j = corrie_rows_column(&job->rows, terms.start, k);
        const double x = corrie_real_at(job->products.x, j, job->products.single);
        const double a = corrie_rows_value(&job->rows, terms.start + k);
        const double scaled = job->products.inner ? job->products.inner[j] * x : x;
        sum += job->products.magnitudes ? fabs(a * scaled) : a * scaled;
    }
    return sum;
}

CORRIE_SHARED double sum_dense_pair(const corrie_rows *rows, int64_t a, int64_t b, int64_t length, int first,
                                    int stride) {
    double sum = 0;
    for (int64_t k = first; k < length; k += stride)
        sum += corrie_rows_value(rows, a + k) * corrie_rows_value(rows, b + k);
    return sum;
}

CORRIE_SHARED double sum_sparse_pair(const corrie_rows *rows, corrie_terms terms, int first, int stride) {
    const int64_t end = terms.other_start + terms.other_length;
    int64_t at = terms.other_start;
    double sum = 0;
    for (int64_t k = terms.start + first; k < terms.start + terms.length && at < end; k += stride) {
        at = corrie_gallop(rows->columns, at, end, rows->columns[k]);
        if (at < end && rows->columns[at] == rows->columns[k])
            sum += corrie_rows_value(rows, k) * corrie_rows_value(rows, at);
    }
    return sum;
}

CORRIE_SHARED double sum_piece(const corrie_row_sums *job, int64_t item, corrie_terms terms, int first, int stride) {
    const double *y = job->pieces.y;
    double sum = 0;
    for (int64_t k = terms.start + first; k < terms.start + terms.length; k += stride) {
        if (!job->pieces.x)
            sum += y[k];
        else
            sum += y[k] * (item % 2 ? y[k] : corrie_real_at(job->pieces.x, k, job->pieces.single));
    }
    return sum;
}

CORRIE_SHARED double corrie_sum_terms(const corrie_row_sums *job, int64_t item, corrie_terms terms, int first,
                                      int stride) {
    switch (job->kind) {
    case CORRIE_ROW_PRODUCTS:
        return sum_products(job, terms, first, stride);
    case CORRIE_ROW_NORMS:
        return sum_dense_pair(&job->rows, terms.start, terms.start, terms.length, first, stride);
    case CORRIE_ROW_PAIRS:
        return job->rows.columns
                   ? sum_sparse_pair(&job->rows, terms, first, stride)
                   : sum_dense_pair(&job->rows, terms.start, terms.other_start, terms.length, first, stride);
    default:
        return sum_piece(job, item, terms, first, stride);
    }
}

CORRIE_SHARED void corrie_store_sum(const corrie_row_sums *job, int64_t item, double sum) {
    if (job->kind == CORRIE_ROW_PRODUCTS && job->products.outer)
        sum *= job->products.outer[item];
    if (job->kind == CORRIE_ROW_PRODUCTS && job->products.diagonal)
        sum += job->products.magnitudes ? fabs(job->products.diagonal[item] * job->products.own[item])
                                        : job->products.diagonal[item] * job->products.own[item];
    job->sums[item] = job->kind == CORRIE_ROW_NORMS ? sqrt(sum) : sum;
}

#endif
