/* What the kernels of staircase.h share. */
#ifndef CORRIE_DENSE_STAIRCASE_CUH
#define CORRIE_DENSE_STAIRCASE_CUH

#include "core/launch.cuh"
#include "dense/staircase.h"

/* Entry (i, j) of V, given what the store holds there. */
template <typename Real>
static __device__ __forceinline__ Real corrie_qr_reflection_entry(const corrie_qr_view &view, int i, int j,
                                                                  Real stored) {
    return corrie_qr_is_stored(&view, i, j) ? stored : i == j && j < view.reflections ? 1 : 0;
}

/* Calls launch(begin, end, class) for a round's blocks. Launches follow each other, so a class that would leave the
 * device idle, with at most `few` blocks to a multiprocessor, joins the next. */
template <typename Launch>
static void corrie_qr_for_classes(const corrie_context *context, const corrie_qr_round *round, int few, Launch launch) {
    int32_t begin = round->blocks[0];
    for (int k = 0; k < CORRIE_QR_CLASSES; k++) {
        const int32_t end = round->blocks[k + 1];
        if (end > begin && (end - begin > few * context->gpu.multiprocessors || k == CORRIE_QR_CLASSES - 1)) {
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
