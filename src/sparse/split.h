/* A matrix whose rows are split among a group of ranks. Its columns, and so the vectors that it multiplies, are split
 * as the rows are if it is square, and otherwise evenly. Its facts count this rank's rows, columns and entries.
 *
 * A rank keeps two ordinary matrices: its *own block*, in its own columns, and the *border*, which has the other
 * entries. The border's rows are only the "edge" rows that have such entries, and its columns only the "ghost" columns
 * that they name. The ghosts of x travel while the own block is multiplied. */
#ifndef CORRIE_SPARSE_SPLIT_H
#define CORRIE_SPARSE_SPLIT_H

#include "core/route.h"
#include "core/slices.h"
#include "sparse/assemble.h"
#include "sparse/matrix.h"
#include "sparse/storage.h"

typedef struct corrie_split {
    corrie_matrix *own, *border;
    int64_t *row_starts, *col_starts; /* by rank */
    int64_t total_nonzeros;

    /* In host memory. */
    uint8_t *is_in_border; /* of each entry, in the order of the whole rows */
    int32_t *edge_rows;
    int64_t *ghost_columns;

    /* In back-end memory. */
    int32_t *backend_edge_rows;
    void *ghosts, *edge_y, *edge_x;
    double *edge_dot;
    corrie_route halo;
} corrie_split;

/* Makes the matrix whose rows are the ranks' entries, one rank after another. The arrays are not yet checked. */
corrie_status corrie_split_create(corrie_context *context, bool are_triplets, corrie_entries entries,
                                  const corrie_matrix_options *options, corrie_matrix **matrix);

/* This rank's rows and columns. The matrix need not be split. */
void corrie_split_ranges(const corrie_matrix *matrix, corrie_range *rows, corrie_range *cols);

/* The lower triangle of this rank's rows, in host memory. */
typedef struct corrie_lower_rows {
    const int64_t *starts; /* of each rank's rows */
    int64_t count;
    int64_t *offsets;
    int32_t *columns; /* of the whole matrix, rising */
    int32_t *places;  /* of each entry among corrie_matrix_copy_values() */
} corrie_lower_rows;

corrie_status corrie_split_lower_rows(corrie_matrix *matrix, corrie_arena *arena, corrie_lower_rows *rows);

/* ---- What the functions of matrix.h do with a split matrix ---- */

corrie_status corrie_split_check_options(corrie_context *context, const corrie_matrix_options *given);
corrie_status corrie_split_fill(corrie_matrix *matrix, const corrie_entries *entries);
corrie_status corrie_split_replace_values(corrie_matrix *matrix, const corrie_array *values);
corrie_status corrie_split_product(corrie_matrix *matrix, bool transposed, const corrie_product *product);
corrie_operator corrie_split_operator(corrie_matrix *matrix, bool transposed);
corrie_status corrie_split_check_symmetric(corrie_matrix *matrix);
corrie_status corrie_split_column_norms(corrie_matrix *matrix, double damping, void *norms, double *spread);

/* The own block's, and then the border's. */
corrie_status corrie_split_copy_values(corrie_matrix *matrix, void *values);

#endif
