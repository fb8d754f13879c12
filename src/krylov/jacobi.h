/* The Jacobi preconditioner: the inverse of the square blocks along a symmetric matrix's diagonal. */
#ifndef CORRIE_KRYLOV_JACOBI_H
#define CORRIE_KRYLOV_JACOBI_H

#include "dense/reduce.h"
#include "sparse/matrix.h"

CORRIE_BEGIN_C

typedef struct corrie_jacobi {
    corrie_vectors vectors;
    int block_size;
    void *inverse;       /* laid out as by corrie_matrix_diagonal_blocks() */
    int64_t *failed_row; /* in back-end memory */
} corrie_jacobi;

/* Its memory is the arena's. */
corrie_status corrie_jacobi_init(corrie_arena *arena, const corrie_matrix_facts *facts, int block_size,
                                 corrie_jacobi *jacobi);

/* A block that is not positive definite shows that the matrix is not: *failed_row is then its row, from 0. Waits. */
corrie_status corrie_jacobi_refresh(const corrie_jacobi *jacobi, corrie_matrix *matrix, int64_t *failed_row);

corrie_operator corrie_jacobi_operator(corrie_jacobi *jacobi);

/* The number of unknowns that share each node of the matrix's graph, if that is from 2 to 8; otherwise 4. Waits. */
corrie_status corrie_jacobi_block_size(corrie_matrix *matrix, int *block_size);

typedef struct corrie_jacobi_steps {
    /* Lowers *failed_row to the first row whose pivot is not positive. */
    void (*invert)(const corrie_jacobi *jacobi);
    void (*apply_dot)(const corrie_jacobi *jacobi, const void *x, void *y, double *dot, const int32_t *stop);
} corrie_jacobi_steps;

extern const corrie_jacobi_steps corrie_jacobi_cpu, corrie_jacobi_cuda;

/* Inverts the block at row `first` in place, by Gauss-Jordan elimination, which needs no pivoting here. Returns the row
 * at which it fails, or INT64_MAX. */
CORRIE_SHARED int64_t corrie_jacobi_invert_block(const corrie_jacobi *jacobi, int64_t first) {
    const int64_t rows = jacobi->vectors.count, size = corrie_min(jacobi->block_size, rows - first);
    const bool single = jacobi->vectors.single;
    void *a = jacobi->inverse;
    for (int64_t k = 0; k < size; k++) {
        const double pivot = corrie_real_at(a, k * rows + first + k, single);
        if (!(pivot > 0))
            return first + k;
        corrie_set_real(a, k * rows + first + k, 1, single);
        for (int64_t at = first + k; at < size * rows; at += rows)
            corrie_set_real(a, at, corrie_real_at(a, at, single) / pivot, single);
        for (int64_t i = 0; i < size; i++) {
            if (i == k)
                continue;
            const double factor = corrie_real_at(a, k * rows + first + i, single);
            corrie_set_real(a, k * rows + first + i, 0, single);
            for (int64_t at = first; at < size * rows; at += rows)
                corrie_set_real(a, at + i,
                                corrie_real_at(a, at + i, single) - factor * corrie_real_at(a, at + k, single), single);
        }
    }
    return INT64_MAX;
}

/* Sets y[row], and returns x[row] y[row]. */
CORRIE_SHARED double corrie_jacobi_apply_row(const corrie_jacobi *jacobi, const void *x, void *y, int32_t row) {
    const int64_t rows = jacobi->vectors.count, first = row - row % jacobi->block_size;
    const int size = (int)corrie_min(jacobi->block_size, rows - first);
    const bool single = jacobi->vectors.single;
    double sum = 0;
    for (int k = 0; k < size; k++)
        sum += corrie_real_at(jacobi->inverse, k * rows + row, single) * corrie_real_at(x, first + k, single);
    const double own = corrie_real_at(x, row, single);
    corrie_set_real(y, row, sum, single);
    return own * sum;
}

CORRIE_END_C

#endif
