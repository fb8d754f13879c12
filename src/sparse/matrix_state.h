/* The inside of a matrix, for the files of this folder. */
#ifndef CORRIE_SPARSE_MATRIX_STATE_H
#define CORRIE_SPARSE_MATRIX_STATE_H

#include "sparse/assemble.h"
#include "sparse/matrix.h"
#include "sparse/storage.h"

struct corrie_matrix {
    corrie_arena arena;
    corrie_matrix_facts facts;
    corrie_vectors vectors; /* as long as a column */
    bool mirrored;
    int64_t resident_bytes;

    /* Stored entries, */
    const corrie_storage_steps *steps;
    corrie_storage *storage;
    corrie_assembly assembly;

    /* or blocks that hold them, and then only the assembly, */
    struct corrie_split *split;

    /* or callbacks. */
    corrie_apply_callback apply, apply_transposed;
    void *callback_data;

    /* Each is made when it is first needed. */
    corrie_context *host; /* for work too large for the GPU */
    corrie_matrix *transposed, *whole;

    int64_t symmetric_version; /* the last that was found symmetric */
    int64_t source_version;    /* of a derived matrix: the last that it has followed */
};

/* The body of the public calls that make a matrix from CSR or triplets. */
corrie_status corrie_matrix_from_entries(corrie_context *context, bool are_triplets, corrie_entries entries,
                                         const corrie_matrix_options *options, corrie_matrix **matrix);
corrie_status corrie_check_room_for_rows(corrie_context *place, const corrie_entries *entries);

/* Entries of checked shape, to a matrix. */
corrie_status corrie_matrix_create(corrie_context *context, const corrie_entries *entries, corrie_matrix **matrix);
corrie_status corrie_matrix_replace_values(corrie_matrix *matrix, const corrie_array *values);

#endif
