/* A residual table's weights and loss. Host code and kernels include this file, and it heads generated source.
 *
 * With W = U'U and s = |U r|^2, a row costs rho(s) / 2, and solvers see sqrt(rho'(s)) U r and sqrt(rho'(s)) U J. That
 * gives the exact gradient. The term in rho'' is left out of the Hessian: it is never positive for these losses. */
#ifndef CORRIE_PROBLEM_WEIGHTING_JIT_CUH
#define CORRIE_PROBLEM_WEIGHTING_JIT_CUH

#ifndef CORRIE_SHARED
#define CORRIE_SHARED static __device__ __forceinline__
#elif !defined(__CUDACC_RTC__)
#include <math.h>
#endif

typedef struct corrie_weighting {
    const void *factors; /* U: `width` reals for each given row, or for all; NULL for the identity */
    int width;           /* 0, or 1 for a scalar, m for a diagonal and m * m for a matrix by rows */
    int by_row;
    int loss; /* a corrie_loss */
    double loss_scale;
} corrie_weighting;

typedef struct corrie_loss_value {
    double rho, factor; /* rho(s) and sqrt(rho'(s)) */
} corrie_loss_value;

/* An s that is not finite gives a rho that is not. */
CORRIE_SHARED corrie_loss_value corrie_apply_loss(int loss, double scale, double s) {
    const double square = scale * scale, z = s / square;
    corrie_loss_value value = {s, 1};
    if (loss == 1 && z > 1) { /* Huber */
        value.rho = square * (2 * sqrt(z) - 1);
        value.factor = 1 / sqrt(sqrt(z));
    } else if (loss == 2) { /* Cauchy */
        value.rho = square * log1p(z);
        value.factor = 1 / sqrt(1 + z);
    } else if (loss == 3) { /* soft L1 */
        value.rho = 2 * s / (sqrt(1 + z) + 1);
        value.factor = 1 / sqrt(sqrt(1 + z));
    } else if (loss == 4) { /* Tukey */
        value.rho = z < 1 ? s * (1 - z + z * z / 3) : square / 3 + 0 * s;
        value.factor = z < 1 ? 1 - z : 0;
    }
    return value;
}

#endif
