/* Sums over vectors in back-end memory: in double, and in an order that depends only on the length and the device. */
#ifndef CORRIE_DENSE_REDUCE_H
#define CORRIE_DENSE_REDUCE_H

#include <math.h>

#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_MOST_SUMS = 3,     /* that one pass can make */
    CORRIE_MOST_PARTS = 2048, /* that a sum is split into */
    CORRIE_SQUARE_SUMS = 3
};

/* Where the blocks of a kernel leave their parts of a sum. A context has one, as its kernels run in turn. It is all
 * zero between them. */
typedef struct corrie_sum_space {
    long long parts[CORRIE_MOST_SUMS][CORRIE_MOST_PARTS];
    unsigned arrived;
} corrie_sum_space;

/* Vectors of one length and precision. */
typedef struct corrie_vectors {
    corrie_context *context;
    int64_t count;
    bool single;
    corrie_sum_space *space; /* NULL on the CPU */
} corrie_vectors;

/* The first call on a context allocates. There is nothing to release. */
corrie_status corrie_vectors_init(corrie_context *context, int64_t count, corrie_precision precision,
                                  corrie_vectors *vectors);

/* These only queue work, and their results are in back-end memory. `stop` is as for an operator. */
void corrie_vector_dot(const corrie_vectors *vectors, const void *x, const void *y, double *dot, const int32_t *stop);
void corrie_vector_norm(const corrie_vectors *vectors, const void *x, double *norm);

/* The CORRIE_SQUARE_SUMS sums that corrie_norm_of() takes. Those of the parts of a vector can be added. */
void corrie_vector_squares(const corrie_vectors *vectors, const void *x, double *sums);

/* y = alpha x + beta y. With beta = 0, y is not read. x may be y. */
void corrie_vector_combine(const corrie_vectors *vectors, double alpha, const void *x, double beta, void *y);

/* Elements of either precision. Where `single` is a constant, the test costs nothing. */
CORRIE_SHARED double corrie_real_at(const void *vector, int64_t i, bool single) {
    return single ? ((const float *)vector)[i] : ((const double *)vector)[i];
}

CORRIE_SHARED void corrie_set_real(void *vector, int64_t i, double value, bool single) {
    if (single)
        ((float *)vector)[i] = (float)value;
    else
        ((double *)vector)[i] = value;
}

/* Blue's norm (ACM TOMS 4, 1978): the squares of tiny, ordinary and huge elements are summed apart, each scaled. */
CORRIE_SHARED void corrie_add_square(double value, double *sums) {
    const double size = fabs(value);
    const bool tiny = size<0x1p-511, huge = size> 0x1p486;
    const double raised = tiny ? size * 0x1p537 : 0, plain = tiny || huge ? 0 : size,
                 lowered = huge ? size * 0x1p-538 : 0;
    sums[0] += raised * raised;
    sums[1] += plain * plain;
    sums[2] += lowered * lowered;
}

CORRIE_SHARED double corrie_norm_of(const double *sums) {
    if (sums[2] > 0)
        return sqrt(sums[2] + sums[1] * 0x1p-538 * 0x1p-538) * 0x1p538;
    return sums[0] > 0 ? hypot(sqrt(sums[1]), sqrt(sums[0]) * 0x1p-537) : sqrt(sums[1]);
}

/* What each back end supplies. With `root`, `squares` writes the norm in place of the sums. */
typedef struct corrie_vector_steps {
    void (*dot)(const corrie_vectors *vectors, const void *x, const void *y, double *dot, const int32_t *stop);
    void (*squares)(const corrie_vectors *vectors, const void *x, bool root, double *result);
    void (*combine)(const corrie_vectors *vectors, double alpha, const void *x, double beta, void *y);
} corrie_vector_steps;

extern const corrie_vector_steps corrie_vector_cpu, corrie_vector_cuda;

CORRIE_END_C

#endif
