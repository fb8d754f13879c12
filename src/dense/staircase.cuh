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

/* The parent's column for one that a front passes on. */
template <typename Real>
struct corrie_qr_target {
    Real *top;
    int64_t pitch;

    __device__ corrie_qr_target(const corrie_qr_forest &forest, const corrie_qr_front &front, int32_t column) {
        const corrie_qr_front *parent = forest.fronts + front.parent;
        const int32_t above = corrie_qr_parent_column(&forest, &front, column);
        top = (Real *)forest.store + corrie_qr_place(&forest, parent, 0, above);
        pitch = corrie_qr_pitch(parent, above / CORRIE_QR_PANEL);
    }

    __device__ Real &at(int32_t row) const {
        return top[row * pitch];
    }
};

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
