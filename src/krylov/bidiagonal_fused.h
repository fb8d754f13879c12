/* LSQR and LSMR in one kernel; see fused.h. Each block keeps some rows of A and some of A'. */
#ifndef CORRIE_KRYLOV_BIDIAGONAL_FUSED_H
#define CORRIE_KRYLOV_BIDIAGONAL_FUSED_H

#include "krylov/bidiagonal_steps.h"
#include "krylov/fused.h"

CORRIE_BEGIN_C

enum {
    CORRIE_FUSED_COLUMN_VECTORS = 8
};

typedef struct corrie_bidiagonal_fused {
    corrie_fused_rows rows, cols; /* the second has no blocks if the matrix does not suit */
    double *mail; /* in device memory: two pairs of numbers for each block, then one for each row and each column */
} corrie_bidiagonal_fused;

/* Its memory is the arena's. Waits. */
corrie_status corrie_bidiagonal_fused_init(corrie_arena *arena, corrie_matrix *matrix, corrie_bidiagonal_fused *fused);
corrie_status corrie_bidiagonal_fused_refresh(const corrie_bidiagonal_fused *fused, corrie_matrix *matrix);

/* Queues up to `count` iterations. NULL in a build without CUDA. */
typedef void corrie_bidiagonal_fused_run(const corrie_bidiagonal_fused *fused, const corrie_bidiagonal_work *work,
                                         int64_t count);
extern corrie_bidiagonal_fused_run *const corrie_bidiagonal_fused_iterate;

CORRIE_END_C

#endif
