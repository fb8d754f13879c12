#include <string.h>

#include "dense/qr.h"

enum {
    TILE_LENGTH = 64 * (CORRIE_QR_MAX_WIDTH + 1), /* doubles */
    MOST_TILE_ROWS = 256,
    ROW_MULTIPLE = 8,
    MOST_LEAVES = 256,
    LEAST_LEAF_ROWS = 2048
};

CORRIE_ALWAYS_INLINE double dot(const double *x, const double *y, int length) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; i++)
        sum += x[i] * y[i];
    return sum;
}

static double rescale(double alpha, double *x, int length) {
    double largest = fabs(alpha);
    for (int i = 0; i < length; i++)
        largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
    const double scale = corrie_qr_scale(largest);
    for (int i = 0; i < length; i++)
        x[i] *= scale;
    return scale;
}

/* The tile's columns have `length` rows, and lie one after another. */
CORRIE_VECTORISED static void absorb(const corrie_rows *triangles, int64_t leaf, double *tile, int length) {
    for (int k = 0; k < triangles->width; k++) {
        double *x = tile + (int64_t)k * length, *diagonal = corrie_qr_entry(triangles, leaf, k, k);
        double square = dot(x, x, length), scale = 1;
        if (!corrie_qr_is_safe(*diagonal * *diagonal + square)) {
            scale = rescale(*diagonal, x, length);
            if (scale == 0)
                continue;
            square = dot(x, x, length);
        }
        const corrie_reflection reflection = corrie_reflection_of(*diagonal * scale, square);
        *diagonal = reflection.beta / scale;
        for (int j = k + 1; j <= triangles->width; j++) {
            double *a = tile + (int64_t)j * length;
            const double multiple =
                corrie_reflect(reflection, dot(x, a, length), corrie_qr_entry(triangles, leaf, k, j));
#pragma omp simd
            for (int i = 0; i < length; i++)
                a[i] -= multiple * x[i];
        }
    }
}

static void reduce_leaf(const corrie_rows *rows, int64_t begin, int64_t end, const corrie_rows *triangles,
                        int64_t leaf) {
    _Alignas(64) double tile[TILE_LENGTH];
    const int width = rows->width;
    const int64_t tile_rows =
        corrie_min(MOST_TILE_ROWS, (int64_t)TILE_LENGTH / (width + 1) / ROW_MULTIPLE * ROW_MULTIPLE);
    memset(corrie_qr_entry(triangles, leaf, 0, 0), 0, sizeof(double) * (size_t)width * (size_t)width);
    memset(corrie_qr_entry(triangles, leaf, 0, width), 0, sizeof(double) * (size_t)width);
    for (; begin < end; begin += tile_rows) {
        const int64_t count = corrie_min(tile_rows, end - begin);
        const int length = (int)corrie_round_up(count, ROW_MULTIPLE);
        memset(tile, 0, sizeof(double) * (size_t)length * (size_t)(width + 1));
        for (int64_t i = 0; i < count; i++)
            corrie_qr_load_row(rows, begin + i, 0, 1, tile + i, length);
        absorb(triangles, leaf, tile, length);
    }
}

static void reduce(corrie_context *context, const corrie_rows *rows, corrie_qr_cut cut, const corrie_rows *triangles) {
#pragma omp parallel for num_threads(context->threads) schedule(dynamic) if (cut.leaves > 1)
    for (int64_t leaf = 0; leaf < cut.leaves; leaf++)
        reduce_leaf(rows, leaf * cut.leaf_rows, corrie_min((leaf + 1) * cut.leaf_rows, rows->count), triangles, leaf);
}

static corrie_qr_cut limits(const corrie_context *context, int32_t width) {
    (void)context;
    (void)width;
    return (corrie_qr_cut){MOST_LEAVES, LEAST_LEAF_ROWS};
}

const corrie_qr_steps corrie_qr_cpu = {limits, reduce};
