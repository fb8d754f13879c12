/* The passes that check a caller's rows and bring them to the form in which a problem holds them. */
#ifndef CORRIE_PROBLEM_ADMISSION_H
#define CORRIE_PROBLEM_ADMISSION_H

#include "model/model.h"

CORRIE_BEGIN_C

typedef enum corrie_admission_kind {
    CORRIE_NORMALISE,
    CORRIE_TANGENT_MASK,   /* from a mask of components to one of unknowns */
    CORRIE_ORDERED_BOUNDS, /* these two check `from` as lower bounds and `to` as upper ones */
    CORRIE_UNBOUNDED_ROTATIONS,
    CORRIE_ROOT_WEIGHTS,
    CORRIE_FACTOR_WEIGHTS /* `from` holds packed doubles, and is overwritten */
} corrie_admission_kind;

/* Views of back-end memory, with equal numbers of rows. */
typedef struct corrie_admission {
    corrie_admission_kind kind;
    corrie_manifold manifold;
    corrie_array from, to;
    int size;            /* of a residual */
    double slack;        /* how far a weight may be from semidefinite, relative to its largest element */
    uint64_t *first_bad; /* lowered to any row at fault */
} corrie_admission;

typedef struct corrie_admission_steps {
    void (*each)(corrie_context *context, const corrie_admission *job);
} corrie_admission_steps;

extern const corrie_admission_steps corrie_admission_cpu, corrie_admission_cuda;

CORRIE_END_C

#endif
