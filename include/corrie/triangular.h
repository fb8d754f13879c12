/* The level sets of a triangle, and a solve in the same pass. For repeated solves, use a corrie_solver with the method
 * CORRIE_SOLVE_TRIANGULAR. docs/triangular.md is the manual.
 *
 * A row's level is the matrix's index base if the triangle has no entry in it beside the diagonal. Otherwise it is one
 * more than the greatest level among the rows that those entries name. Stored zeros count. The rows of one level can be
 * solved together. */
#ifndef CORRIE_TRIANGULAR_H
#define CORRIE_TRIANGULAR_H

#include "corrie/matrix.h"

/* The level sets of one triangle of a square matrix; with CORRIE_TRIANGLE_NONE, the matrix must be triangular. `levels`
 * gets each row's level. `order` gets the rows by rising level, and within a level by rising number. Both are single
 * columns of integers, and count from the matrix's index base. Any of the three outputs may be NULL. Blocks. */
CORRIE_API corrie_status corrie_matrix_level_sets(corrie_matrix *matrix, corrie_triangle triangle,
                                                  const corrie_array *levels, const corrie_array *order,
                                                  int64_t *level_count);

typedef struct corrie_triangular_options {
    uint64_t size;
    corrie_triangle triangle; /* the other's entries are ignored; NONE: the matrix must be triangular */
    int32_t transposed;       /* solve with that triangle's transpose, and give the transpose's level sets */
    int32_t unit_diagonal;    /* take the diagonal as ones, whatever is stored */
    int32_t reserved;         /* 0 */
} corrie_triangular_options;

CORRIE_API void corrie_triangular_options_init(corrie_triangular_options *options, size_t size);
CORRIE_API const corrie_option_table *corrie_triangular_option_table(void);

/* Solves T x = b and finds the level sets, as above, in one pass that needs no analysis before it. b and x are single
 * columns, and may be the same array. A diagonal entry that is zero or missing, or a solution that overflows, is
 * CORRIE_SINGULAR: the message names the row, and no output is written. Blocks. */
CORRIE_API corrie_status corrie_solve_triangular(corrie_matrix *matrix, const corrie_triangular_options *options,
                                                 const corrie_array *b, const corrie_array *x,
                                                 const corrie_array *levels, const corrie_array *order,
                                                 int64_t *level_count);

#endif
