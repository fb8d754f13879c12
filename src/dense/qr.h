/* The QR factorisation of a system with few columns and any number of rows (Demmel, Grigori, Hoemmen and Langou, 2012).
 *
 * The rows are cut into leaves. Each leaf starts from R = 0 and takes in a tile of rows at a time, by Householder
 * reflections of [R; tile]. The leaves' triangles, stacked, are a much shorter system, and so on until one is left. The
 * cuts depend only on the shape and the device. Q is not kept, and all arithmetic is in double precision. */
#ifndef CORRIE_DENSE_QR_H
#define CORRIE_DENSE_QR_H

#include <math.h>

#include "dense/rows.h"

CORRIE_BEGIN_C

enum {
    CORRIE_QR_MAX_WIDTH = 128
};

/* The doubles of back-end work space that corrie_qr() needs: none for up to 4 rows a column. */
int64_t corrie_qr_work_length(const corrie_context *context, int64_t count, int32_t width);

/* Queues the reduction of [A b] to [R c], with R upper triangular, R'R = A'A and R'c = A'b. `triangle` is square, from
 * corrie_dense_rows(). A column of zeros leaves zeros in its row and column of R. */
void corrie_qr(corrie_context *context, const corrie_rows *rows, double *work, const corrie_rows *triangle);

typedef struct corrie_qr_cut {
    int64_t leaves, leaf_rows;
} corrie_qr_cut;

typedef struct corrie_qr_steps {
    /* The most leaves that are of use, and the fewest rows that are worth one. */
    corrie_qr_cut (*limits)(const corrie_context *context, int32_t width);
    void (*reduce)(corrie_context *context, const corrie_rows *rows, corrie_qr_cut cut, const corrie_rows *triangles);
} corrie_qr_steps;

extern const corrie_qr_steps corrie_qr_cpu, corrie_qr_cuda;

/* Entry (i, j) of [R c] in a stack of triangles. */
CORRIE_SHARED double *corrie_qr_entry(const corrie_rows *triangles, int64_t leaf, int i, int j) {
    const int64_t row = leaf * triangles->width + i;
    return j < triangles->width ? (double *)triangles->values + row * triangles->width + j
                                : (double *)triangles->right + row;
}

/* Writes every `stride`-th entry of a row, from the `first`, into a cleared tile whose columns lie `pitch` apart. */
CORRIE_SHARED void corrie_qr_load_row(const corrie_rows *rows, int64_t row, int first, int stride, double *tile,
                                      int pitch) {
    const int64_t start = corrie_rows_start(rows, row), length = corrie_rows_length(rows, row);
    for (int64_t k = first; k < length; k += stride) {
        const double value = corrie_rows_value(rows, start + k);
        if (value != 0)
            tile[(int64_t)corrie_rows_column(rows, start, k) * pitch] = value;
    }
    if (first == 0)
        tile[(int64_t)rows->width * pitch] = corrie_real_at(rows->right, row, rows->single);
}

/* A column whose squared norm is outside this range is scaled before it becomes a reflection. */
CORRIE_SHARED bool corrie_qr_is_safe(double square) {
    return square > 1e-60 && square < 1e60;
}

/* That scale: a power of two, or 0 if there is nothing to reflect. */
CORRIE_SHARED double corrie_qr_scale(double largest) {
    return largest > 1e-300 && largest < 1e307 ? ldexp(1.0, -ilogb(largest)) : 0;
}

/* The reflection that takes [alpha; x] to [beta; 0], where square = x'x. */
typedef struct corrie_reflection {
    double alpha, beta;
} corrie_reflection;

CORRIE_SHARED corrie_reflection corrie_reflection_of(double alpha, double square) {
    const corrie_reflection reflection = {alpha, -copysign(sqrt(alpha * alpha + square), alpha)};
    return reflection;
}

/* Reflects another column [*top; a], given dot = x'a, and returns the multiple of x that a must lose. This form of the
 * new top does not cancel when x is far larger than alpha, as under heavy damping. */
CORRIE_SHARED double corrie_reflect(corrie_reflection reflection, double dot, double *top) {
    const double old_top = *top;
    *top = (reflection.alpha * old_top + dot) / reflection.beta;
    return (old_top - *top) / (reflection.alpha - reflection.beta);
}

CORRIE_END_C

#endif
