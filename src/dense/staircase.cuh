/* What the kernels of staircase.h share. */
#ifndef CORRIE_DENSE_STAIRCASE_CUH
#define CORRIE_DENSE_STAIRCASE_CUH

#include "core/launch.cuh"
#include "dense/staircase.h"

/* Where a block's row lies in its front, and the first column that is the block's own. A row past the last stands in
 * the last one's place, so that it can be loaded, and has no columns. */
struct alignas(8) corrie_qr_span {
    int32_t row, start;
};

static __device__ __forceinline__ corrie_qr_span corrie_qr_span_of(const corrie_qr_view &view, int i) {
    const int last = view.block.rows - 1;
    return {corrie_qr_row(&view, min(i, last)), i <= last ? corrie_qr_row_start(&view, i) : (int)CORRIE_QR_PANEL};
}

/* Entry (i, j) of V, given what the store holds there, for a j among the panel's columns. */
template <typename Real>
static __device__ __forceinline__ Real corrie_qr_reflection_entry(corrie_qr_span span, int i, int j, Real stored) {
    return j < span.start || j > i ? 0 : j == i ? 1 : stored;
}

/* Calls launch(begin, end, class) for a round's blocks. Launches follow each other, so a class that would leave the
 * device idle, with at most `few` blocks to a multiprocessor, joins the next. */
template <typename Launch>
static void corrie_qr_for_classes(const corrie_context *context, const corrie_qr_round *round, int few, Launch launch) {
    int32_t begin = round->blocks[0];
    for (int k = 0; k < CORRIE_QR_CLASSES; k++) {
        const int32_t end = round->blocks[k + 1];
        if (end > begin &&
            (end - begin > few * context->gpu.multiprocessors || end == round->blocks[CORRIE_QR_CLASSES])) {
            launch(begin, end, k);
            begin = end;
        }
    }
}

void corrie_qr_reflect_cuda(corrie_context *context, const corrie_qr_forest *forest, bool transposed, double *y);
void corrie_qr_substitute_back_cuda(corrie_context *context, const corrie_qr_forest *forest, const double *y,
                                    double *x);
void corrie_qr_substitute_forward_cuda(corrie_context *context, const corrie_qr_forest *forest, double *x,
                                       double *passed, double *y);

#endif
