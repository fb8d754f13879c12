/* What the rest of the library may ask of a matrix. However it is stored, it is seen here whole: both triangles, with
 * repeats summed and the columns of each row in rising order. Call these between corrie_enter() and corrie_leave(). */
#ifndef CORRIE_SPARSE_MATRIX_H
#define CORRIE_SPARSE_MATRIX_H

#include "core/group.h"
#include "corrie/matrix.h"
#include "sparse/csr.h"

CORRIE_BEGIN_C

/* The fields that others may read. */
typedef struct corrie_matrix_facts {
    corrie_context *context;
    int64_t rows, cols, nonzeros;
    int64_t index_base; /* add it to every row or column in a message */
    corrie_precision precision;
    bool has_entries; /* false for callbacks: only the products then work, and the rest is CORRIE_UNSUPPORTED */
    bool streamed;    /* part of it lives on the host */
    bool half;
    int64_t version; /* rises with each change of values */

    /* With a group, the matrix is split among ranks (split.h), and the sizes above are this rank's. It has products,
     * column norms, values and a test of symmetry, and refuses the rest. */
    corrie_group *group;
    int64_t total_rows, total_cols;
} corrie_matrix_facts;

const corrie_matrix_facts *corrie_matrix_facts_of(const corrie_matrix *matrix);

/* Row i has the columns from columns[offsets[i]] up to columns[offsets[i + 1]]. Both count from 0. */
typedef struct corrie_csr_pattern {
    int64_t *offsets;
    int32_t *columns;
} corrie_csr_pattern;

/* The pattern, in the arena's host memory. Waits. */
corrie_status corrie_matrix_host_pattern(corrie_matrix *matrix, corrie_arena *arena, corrie_csr_pattern *pattern);

/* The pattern, and perhaps the values, in the back-end memory of the arena, which is in the matrix's context or from
 * corrie_matrix_open_scratch(). With full storage in the matrix's context it does not wait. */
corrie_status corrie_matrix_to_csr(corrie_matrix *matrix, bool with_values, corrie_arena *arena, corrie_csr *csr);

/* Writes the present values in the pattern's order, and the matrix's precision, to back-end memory. With full storage
 * it is one pass, and does not wait. */
corrie_status corrie_matrix_copy_values(corrie_matrix *matrix, void *values);

/* CORRIE_INVALID_DATA, naming an entry, unless A is square and equals A' to within rounding. A missing entry counts as
 * zero, so the pattern itself need not be symmetric. The answer is kept until the values change. Waits. */
corrie_status corrie_matrix_check_symmetric(corrie_matrix *matrix);

/* It stays valid for the matrix's life, across changes of values. */
corrie_operator corrie_matrix_operator(corrie_matrix *matrix);

/* The same for A'. Unless A is mirrored or made of callbacks, this makes a copy, which the matrix keeps; call it again
 * after a change of values, to bring the copy up to date. Waits if it has work to do. */
corrie_status corrie_matrix_transposed_operator(corrie_matrix *matrix, corrie_operator *transposed);

/* That copy, up to date, or the matrix itself if it is mirrored. */
corrie_status corrie_matrix_transposed(corrie_matrix *matrix, corrie_matrix **transposed);

/* norms[j] = hypot(|column j|, damping), in back-end memory and the matrix's precision. *spread is the greatest over
 * the least of a column that is not empty, or at most 1 if all are. It reads that copy. Waits. */
corrie_status corrie_matrix_column_norms(corrie_matrix *matrix, double damping, void *norms, double *spread);

/* y = alpha A x + beta y, on plain vectors of the matrix's precision in back-end memory. */
corrie_status corrie_matrix_product(corrie_matrix *matrix, double alpha, const void *x, double beta, void *y);

/* The square blocks along the diagonal of a square matrix, into back-end memory: blocks[k * rows + i] is the entry in
 * row i and the k-th column of that row's block. The last block may be smaller; what it lacks is 0. */
corrie_status corrie_matrix_diagonal_blocks(corrie_matrix *matrix, int block_size, void *blocks);

/* A new matrix: `source`, transposed or not, and then made symmetric from a triangle if one is named. Waits. */
corrie_status corrie_matrix_derive(corrie_matrix *source, bool transposed, corrie_triangle mirror,
                                   corrie_matrix **derived);

/* Gives it the source's present values, if they have changed. Waits if so. */
corrie_status corrie_matrix_follow(corrie_matrix *derived, corrie_matrix *source);

/* The matrix itself, or this rank's square block of a split one, whose `index_base` counts from the whole's first row.
 */
corrie_matrix *corrie_matrix_own_block(corrie_matrix *matrix);

/* Whether the matrix is symmetric by construction. */
bool corrie_matrix_is_mirrored(const corrie_matrix *matrix);

/* Starts an arena for `bytes` of work: in the matrix's context if they fit there, and otherwise on the host. */
corrie_status corrie_matrix_open_scratch(corrie_matrix *matrix, int64_t bytes, corrie_arena *scratch);

/* Releases it, and returns `status`, whose message it passes on from the host to the matrix's context. */
corrie_status corrie_matrix_close_scratch(corrie_matrix *matrix, corrie_arena *scratch, corrie_status status);

/* Refuses a matrix of callbacks, or a split one. `need` ends the sentence "... has no entries to". */
corrie_status corrie_matrix_need_entries(const corrie_matrix *matrix, const char *need);

CORRIE_END_C

#endif
