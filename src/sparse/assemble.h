/* From a caller's entries to sorted CSR. `context` reaches the caller's arrays; the work is done, and its failures are
 * recorded, in the context of the scratch arena. All of these wait. */
#ifndef CORRIE_SPARSE_ASSEMBLE_H
#define CORRIE_SPARSE_ASSEMBLE_H

#include "corrie/matrix.h"
#include "sparse/csr.h"

/* CSR lacks `row_indices`, CSC `col_indices`, and triplets `offsets`. The arrays have been checked for shape. */
typedef struct corrie_entries {
    int64_t rows, cols;
    const corrie_array *offsets, *row_indices, *col_indices, *values;
    corrie_matrix_options options;
    struct corrie_group *group; /* if these are one rank's rows of a split matrix */
} corrie_entries;

/* How the values as given become those of the CSR; see corrie_pass_data. Start one as {.arena = {.context = place}}. */
typedef struct corrie_assembly {
    corrie_arena arena;
    int64_t given_count, index_base;
    int32_t *sources, *runs;
    int64_t source_count, run_count;
    bool parked; /* the two lists are in host memory */
} corrie_assembly;

/* Bytes that assembling may take at its peak, if the entries are in order and if they are not. */
int64_t corrie_assembly_bytes(const corrie_entries *entries, bool in_order);

/* Checks the pattern, and sets all of `csr` but its values. Its arrays are in `scratch`, or are the caller's own. If
 * the entries need sorting and `sorting_bytes` do not fit, csr->offsets is left NULL. */
corrie_status corrie_assemble_pattern(corrie_context *context, const corrie_entries *entries, int64_t sorting_bytes,
                                      corrie_arena *scratch, corrie_assembly *assembly, corrie_csr *csr);

/* Checks the values, and sets csr->values likewise. Of `csr` it needs only the count and the precision. */
corrie_status corrie_assemble_values(corrie_context *context, const corrie_array *values,
                                     const corrie_assembly *assembly, corrie_arena *scratch, corrie_csr *csr);

/* Moves the lists off the GPU. They then visit it with each set of values. */
corrie_status corrie_assembly_park(corrie_assembly *assembly);

/* Refuses a square matrix that is not symmetric to within rounding. */
corrie_status corrie_csr_check_symmetric(const corrie_csr *csr, int64_t index_base, corrie_arena *scratch);

/* The rows that have a diagonal entry. */
corrie_status corrie_csr_count_diagonal(const corrie_csr *csr, corrie_arena *scratch, int64_t *count);

/* See corrie_matrix_column_norms(); `norms` is beside the CSR. */
corrie_status corrie_csr_row_norms(const corrie_csr *csr, double damping, corrie_arena *scratch, void *norms,
                                   double *spread);

#endif
