/* What is read or derived from a matrix's entries, whatever their storage. */
#include "core/array.h"
#include "sparse/matrix_state.h"
#include "sparse/split.h"

enum {
    WITH_PATTERN = 1,
    WITH_VALUES = 2
};

/* The stored entries as CSR, in the arena's back-end memory. */
static corrie_status unpack(const corrie_matrix *matrix, int parts, corrie_arena *arena, corrie_csr *csr) {
    *csr = (corrie_csr){.place = arena->context,
                        .rows = matrix->facts.rows,
                        .cols = matrix->facts.cols,
                        .count = matrix->storage->count,
                        .single = matrix->vectors.single};
    if (parts & WITH_PATTERN) {
        csr->offsets = corrie_backend_alloc(arena, csr->rows + 1, sizeof *csr->offsets);
        csr->columns = corrie_backend_alloc(arena, csr->count, sizeof *csr->columns);
    }
    if (parts & WITH_VALUES)
        csr->values = corrie_backend_alloc(arena, csr->count, corrie_storage_real_size(matrix->storage));
    CORRIE_TRY(arena->status);
    return matrix->steps->unpack(matrix->storage, csr);
}

static int64_t unpacked_bytes(const corrie_matrix *matrix) {
    return 12 * matrix->storage->count + 8 * matrix->facts.rows + 4096;
}

static corrie_array values_of(const corrie_csr *csr) {
    return corrie_backend_array(csr->place, csr->values, csr->single ? CORRIE_FLOAT32 : CORRIE_FLOAT64, csr->count, 1);
}

/* A derived matrix is made beside the CSR, so that goes to the host unless there is room for much more. */
static corrie_status open_roomy_scratch(corrie_matrix *source, corrie_arena *scratch) {
    return corrie_matrix_open_scratch(source, 4 * unpacked_bytes(source), scratch);
}

static corrie_status derive_from_csr(corrie_matrix *source, const corrie_csr *csr, bool transposed,
                                     corrie_triangle mirror, corrie_matrix **derived) {
    const corrie_array offsets = corrie_backend_array(csr->place, csr->offsets, CORRIE_INT64, csr->rows + 1, 1);
    const corrie_array indices = corrie_backend_array(csr->place, csr->columns, CORRIE_INT32, csr->count, 1);
    const corrie_array values = values_of(csr);
    const corrie_entries entries = {.rows = transposed ? csr->cols : csr->rows,
                                    .cols = transposed ? csr->rows : csr->cols,
                                    .offsets = &offsets,
                                    .row_indices = transposed ? &indices : NULL,
                                    .col_indices = transposed ? NULL : &indices,
                                    .values = &values,
                                    .options = {.precision = source->facts.precision, .mirror = mirror}};
    CORRIE_TRY(corrie_matrix_create(source->facts.context, &entries, derived));
    (*derived)->facts.index_base = source->facts.index_base;
    (*derived)->source_version = source->facts.version;
    return CORRIE_OK;
}

corrie_status corrie_matrix_derive(corrie_matrix *source, bool transposed, corrie_triangle mirror,
                                   corrie_matrix **derived) {
    CORRIE_TRY(corrie_matrix_need_entries(source, transposed ? "transpose" : "take a triangle from"));
    corrie_arena scratch;
    CORRIE_TRY(open_roomy_scratch(source, &scratch));
    corrie_csr csr;
    corrie_status status = unpack(source, WITH_PATTERN | WITH_VALUES, &scratch, &csr);
    if (status == CORRIE_OK)
        status = source->facts.half ? derive_from_csr(source, &csr, false, CORRIE_TRIANGLE_UPPER, derived)
                                    : derive_from_csr(source, &csr, transposed, mirror, derived);
    return corrie_matrix_close_scratch(source, &scratch, status);
}

corrie_status corrie_matrix_follow(corrie_matrix *derived, corrie_matrix *source) {
    if (derived->source_version == source->facts.version)
        return CORRIE_OK;
    corrie_arena scratch;
    CORRIE_TRY(open_roomy_scratch(source, &scratch));
    corrie_csr csr;
    corrie_status status = unpack(source, WITH_VALUES, &scratch, &csr);
    const corrie_array values = values_of(&csr);
    if (status == CORRIE_OK)
        status = corrie_matrix_replace_values(derived, &values);
    if (status == CORRIE_OK)
        derived->source_version = source->facts.version;
    return corrie_matrix_close_scratch(source, &scratch, status);
}

/* A transposed copy has no atomic adds, so its product is as fast as the plain one, with the same bits every time. */
corrie_status corrie_matrix_transposed(corrie_matrix *matrix, corrie_matrix **transposed) {
    *transposed = matrix;
    if (matrix->mirrored)
        return CORRIE_OK;
    if (!matrix->transposed)
        CORRIE_TRY(corrie_matrix_derive(matrix, true, CORRIE_TRIANGLE_NONE, &matrix->transposed));
    *transposed = matrix->transposed;
    return corrie_matrix_follow(matrix->transposed, matrix);
}

/* The matrix itself, or with half storage a copy that holds both triangles. */
static corrie_status whole_of(corrie_matrix *matrix, corrie_matrix **whole) {
    CORRIE_TRY(corrie_matrix_need_entries(matrix, "read"));
    *whole = matrix;
    if (!matrix->facts.half)
        return CORRIE_OK;
    if (!matrix->whole)
        CORRIE_TRY(corrie_matrix_derive(matrix, false, CORRIE_TRIANGLE_UPPER, &matrix->whole));
    *whole = matrix->whole;
    return corrie_matrix_follow(matrix->whole, matrix);
}

static corrie_status stored_pattern(corrie_matrix *matrix, corrie_arena *arena, corrie_csr_pattern *pattern) {
    pattern->offsets = corrie_host_alloc(arena, matrix->facts.rows + 1, sizeof *pattern->offsets);
    pattern->columns = corrie_host_alloc(arena, matrix->storage->count, sizeof *pattern->columns);
    CORRIE_TRY(arena->status);
    corrie_arena on_host;
    CORRIE_TRY(corrie_matrix_open_scratch(matrix, INT64_MAX, &on_host));
    const corrie_csr csr = {.place = on_host.context, .offsets = pattern->offsets, .columns = pattern->columns};
    return matrix->steps->unpack(matrix->storage, &csr);
}

corrie_status corrie_matrix_host_pattern(corrie_matrix *matrix, corrie_arena *arena, corrie_csr_pattern *pattern) {
    corrie_matrix *whole = NULL;
    CORRIE_TRY(whole_of(matrix, &whole));
    return stored_pattern(whole, arena, pattern);
}

corrie_status corrie_matrix_to_csr(corrie_matrix *matrix, bool with_values, corrie_arena *arena, corrie_csr *csr) {
    corrie_matrix *whole = NULL;
    CORRIE_TRY(whole_of(matrix, &whole));
    return unpack(whole, with_values ? WITH_PATTERN | WITH_VALUES : WITH_PATTERN, arena, csr);
}

corrie_status corrie_matrix_copy_values(corrie_matrix *matrix, void *values) {
    if (matrix->split)
        return corrie_split_copy_values(matrix, values);
    corrie_matrix *whole = NULL;
    CORRIE_TRY(whole_of(matrix, &whole));
    return whole->steps->unpack(whole->storage, &(corrie_csr){.place = matrix->facts.context, .values = values});
}

static corrie_status row_norms(corrie_matrix *matrix, double damping, corrie_arena *scratch, void *norms,
                               double *spread) {
    corrie_csr csr;
    const size_t size = corrie_storage_real_size(matrix->storage);
    CORRIE_TRY(unpack(matrix, WITH_PATTERN | WITH_VALUES, scratch, &csr));
    void *found = scratch->context == matrix->facts.context ? norms : corrie_backend_alloc(scratch, csr.rows, size);
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(corrie_csr_row_norms(&csr, damping, scratch, found, spread));
    if (found != norms)
        corrie_upload(matrix->facts.context, norms, found, (size_t)csr.rows * size);
    return CORRIE_OK;
}

corrie_status corrie_matrix_column_norms(corrie_matrix *matrix, double damping, void *norms, double *spread) {
    if (matrix->split)
        return corrie_split_column_norms(matrix, damping, norms, spread);
    CORRIE_TRY(corrie_matrix_transposed(matrix, &matrix));
    CORRIE_TRY(whole_of(matrix, &matrix));
    corrie_arena scratch;
    CORRIE_TRY(corrie_matrix_open_scratch(matrix, unpacked_bytes(matrix) / 8 * 9 + 4096, &scratch));
    return corrie_matrix_close_scratch(matrix, &scratch, row_norms(matrix, damping, &scratch, norms, spread));
}

corrie_status corrie_matrix_check_symmetric(corrie_matrix *matrix) {
    const corrie_matrix_facts *facts = &matrix->facts;
    if (facts->total_rows != facts->total_cols)
        return CORRIE_FAIL(facts->context, CORRIE_INVALID_DATA, "the matrix is not symmetric: it is %lld x %lld",
                           (long long)facts->total_rows, (long long)facts->total_cols);
    if (matrix->split)
        return corrie_split_check_symmetric(matrix);
    CORRIE_TRY(corrie_matrix_need_entries(matrix, "compare"));
    if (matrix->mirrored || matrix->symmetric_version == facts->version)
        return CORRIE_OK;
    corrie_arena scratch;
    CORRIE_TRY(corrie_matrix_open_scratch(matrix, unpacked_bytes(matrix), &scratch));
    corrie_csr csr;
    corrie_status status = unpack(matrix, WITH_PATTERN | WITH_VALUES, &scratch, &csr);
    if (status == CORRIE_OK)
        status = corrie_csr_check_symmetric(&csr, facts->index_base, &scratch);
    if (status == CORRIE_OK)
        matrix->symmetric_version = facts->version;
    return corrie_matrix_close_scratch(matrix, &scratch, status);
}

corrie_status corrie_matrix_diagonal_blocks(corrie_matrix *matrix, int block_size, void *blocks) {
    CORRIE_TRY(corrie_matrix_need_entries(matrix, "take a diagonal from"));
    corrie_fill_bytes(matrix->facts.context, blocks, 0,
                      (size_t)(matrix->facts.rows * block_size) * corrie_storage_real_size(matrix->storage));
    matrix->steps->diagonal_blocks(matrix->storage, block_size, blocks);
    return CORRIE_OK;
}

/* With half storage, |A|^2 = 2 |U|^2 - |D|^2. */
static corrie_status frobenius_norm(corrie_matrix *matrix, corrie_arena *scratch, double *norm) {
    CORRIE_TRY(corrie_matrix_need_entries(matrix, "take a norm of"));
    CORRIE_TRY(matrix->steps->norm(matrix->storage, norm));
    if (!matrix->facts.half || *norm == 0)
        return CORRIE_OK;
    void *diagonal = corrie_backend_alloc(scratch, matrix->facts.rows, corrie_storage_real_size(matrix->storage));
    double *result = corrie_backend_alloc(scratch, 1, sizeof *result), diagonal_norm = 0;
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(corrie_matrix_diagonal_blocks(matrix, 1, diagonal));
    corrie_vector_norm(&matrix->vectors, diagonal, result);
    CORRIE_TRY(corrie_download(scratch->context, &diagonal_norm, result, sizeof diagonal_norm));
    const double ratio = diagonal_norm / *norm;
    *norm *= sqrt(2 - ratio * ratio);
    return CORRIE_OK;
}

corrie_status corrie_matrix_frobenius_norm(corrie_matrix *matrix, double *norm) {
    if (!matrix)
        return CORRIE_INVALID_ARGUMENT;
    corrie_arena scratch = {.context = matrix->facts.context};
    if (!norm)
        return CORRIE_FAIL(scratch.context, CORRIE_INVALID_ARGUMENT, "there is no place for the norm");
    const int caller_device = corrie_enter(scratch.context);
    const corrie_status status = frobenius_norm(matrix, &scratch, norm);
    corrie_arena_release(&scratch);
    return corrie_leave(scratch.context, caller_device, status);
}
