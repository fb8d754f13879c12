/* The Jacobi preconditioner: the inverse of the square blocks along a matrix's diagonal. */
#ifndef CORRIE_KRYLOV_JACOBI_H
#define CORRIE_KRYLOV_JACOBI_H

#include "krylov/record.h"
#include "sparse/matrix.h"

CORRIE_BEGIN_C

enum {
    CORRIE_LARGEST_JACOBI_BLOCK = 32
};

typedef struct corrie_jacobi {
    corrie_vectors vectors;
    int block_size;
    bool definite;       /* whether the blocks must be symmetric positive definite */
    void *inverse;       /* laid out as by corrie_matrix_diagonal_blocks() */
    int64_t *failed_row; /* in back-end memory */
} corrie_jacobi;

/* Its memory is the arena's. */
corrie_status corrie_jacobi_init(corrie_arena *arena, const corrie_matrix_facts *facts, int block_size, bool definite,
                                 corrie_jacobi *jacobi);

/* With `definite`, a block that is not so shows that the matrix is not: *failed_row is then its row, from 0. Waits. */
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

/* A block, where it lies. */
typedef struct corrie_jacobi_block {
    void *entries;
    int64_t first, stride;
    int size;
    bool single;
} corrie_jacobi_block;

CORRIE_SHARED double corrie_jacobi_at(const corrie_jacobi_block *a, int row, int column) {
    return corrie_real_at(a->entries, column * a->stride + a->first + row, a->single);
}

CORRIE_SHARED void corrie_jacobi_set(const corrie_jacobi_block *a, int row, int column, double value) {
    corrie_set_real(a->entries, column * a->stride + a->first + row, value, a->single);
}

CORRIE_SHARED void corrie_jacobi_swap(const corrie_jacobi_block *a, int row, int column, int other_row,
                                      int other_column) {
    const double kept = corrie_jacobi_at(a, row, column);
    corrie_jacobi_set(a, row, column, corrie_jacobi_at(a, other_row, other_column));
    corrie_jacobi_set(a, other_row, other_column, kept);
}

/* The row of the largest entry of a column, from row `first` on. */
CORRIE_SHARED int corrie_jacobi_largest(const corrie_jacobi_block *a, int first, int column) {
    int best = first;
    for (int row = first + 1; row < a->size; row++)
        best = fabs(corrie_jacobi_at(a, row, column)) > fabs(corrie_jacobi_at(a, best, column)) ? row : best;
    return best;
}

/* A step of Gauss-Jordan elimination, in place. */
CORRIE_SHARED void corrie_jacobi_eliminate(const corrie_jacobi_block *a, int k, double pivot) {
    corrie_jacobi_set(a, k, k, 1);
    for (int j = 0; j < a->size; j++)
        corrie_jacobi_set(a, k, j, corrie_jacobi_at(a, k, j) / pivot);
    for (int i = 0; i < a->size; i++) {
        if (i == k)
            continue;
        const double factor = corrie_jacobi_at(a, i, k);
        corrie_jacobi_set(a, i, k, 0);
        for (int j = 0; j < a->size; j++)
            corrie_jacobi_set(a, i, j, corrie_jacobi_at(a, i, j) - factor * corrie_jacobi_at(a, k, j));
    }
}

/* With row exchanges. A singular block says nothing about the matrix, and any regular one will precondition. So a pivot
 * that is lost in rounding becomes the largest entry that its column had, or 1. */
CORRIE_SHARED void corrie_jacobi_invert_any(const corrie_jacobi_block *a) {
    const double least = a->single ? FLT_MIN : DBL_MIN;
    double sizes[CORRIE_LARGEST_JACOBI_BLOCK];
    int sources[CORRIE_LARGEST_JACOBI_BLOCK];
    for (int k = 0; k < a->size; k++)
        sizes[k] = fabs(corrie_jacobi_at(a, corrie_jacobi_largest(a, 0, k), k));
    for (int k = 0; k < a->size; k++) {
        sources[k] = corrie_jacobi_largest(a, k, k);
        for (int j = 0; j < a->size; j++)
            corrie_jacobi_swap(a, k, j, sources[k], j);
        const double pivot = corrie_jacobi_at(a, k, k), stand_in = sizes[k] > least ? sizes[k] : 1;
        const bool lost = fabs(pivot) <= fmax(4 * corrie_epsilon(a->single) * sizes[k], least);
        corrie_jacobi_eliminate(a, k, lost ? stand_in : pivot);
    }
    for (int k = a->size - 1; k >= 0; k--)
        for (int i = 0; i < a->size; i++)
            corrie_jacobi_swap(a, i, k, i, sources[k]);
}

/* Inverts the block at row `first` in place. Returns the row at which it fails, or INT64_MAX. */
CORRIE_SHARED int64_t corrie_jacobi_invert_block(const corrie_jacobi *jacobi, int64_t first) {
    const int64_t rows = jacobi->vectors.count;
    const corrie_jacobi_block a = {jacobi->inverse, first, rows, (int)corrie_min(jacobi->block_size, rows - first),
                                   jacobi->vectors.single};
    if (!jacobi->definite) {
        corrie_jacobi_invert_any(&a);
        return INT64_MAX;
    }
    for (int k = 0; k < a.size; k++) {
        const double pivot = corrie_jacobi_at(&a, k, k);
        if (!(pivot > 0))
            return first + k;
        corrie_jacobi_eliminate(&a, k, pivot);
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
