/* Any matrix file reads as a table, and any table as a matrix. */
#include <math.h>

#include "io/table.h"
#include "io/triplets.h"

enum {
    /* A sparse file becomes a table of at most this many elements, or this many for each entry. */
    DENSE_ELEMENTS = 1 << 25,
    DENSE_PER_ENTRY = 64
};

static bool holds_matrix(const corrie_file *file) {
    return file->format == CORRIE_FORMAT_MATRIX_MARKET || file->format == CORRIE_FORMAT_HARWELL_BOEING;
}

static corrie_status scatter(const corrie_file *file, const corrie_triplets *matrix, corrie_table *table) {
    const int64_t count = matrix->values.rows, limit = corrie_max(DENSE_ELEMENTS, DENSE_PER_ENTRY * count);
    if (matrix->rows * matrix->cols > limit)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_TOO_LARGE,
                              "a %lld x %lld matrix with %lld entries is too sparse to read as a dense table; the "
                              "limit is %lld elements",
                              (long long)matrix->rows, (long long)matrix->cols, (long long)count, (long long)limit);
    CORRIE_TRY(corrie_table_allocate(table, matrix->rows, matrix->cols));
    memset(table->values, 0, (size_t)(matrix->rows * matrix->cols) * sizeof(double));
    const int32_t *rows = matrix->row_indices.data, *cols = matrix->col_indices.data;
    const double *values = matrix->values.data;
    for (int64_t k = 0; k < count; k++) {
        double *element = &table->values[rows[k] * matrix->cols + cols[k]];
        *element = *element == 0 ? values[k] : *element + values[k]; /* keeps the sign of a zero */
    }
    return CORRIE_OK;
}

static corrie_status read_matrix(const corrie_file *file, corrie_arena *scratch, corrie_triplets **triplets) {
    return file->format == CORRIE_FORMAT_MATRIX_MARKET ? corrie_read_matrix_market(file, scratch, triplets)
                                                       : corrie_read_harwell_boeing(file, scratch, triplets);
}

static corrie_status fill_table(const corrie_file *file, corrie_arena *scratch, corrie_table *table) {
    if (file->format == CORRIE_FORMAT_NPY)
        return corrie_read_npy(file, table);
    if (holds_matrix(file)) {
        corrie_triplets *matrix = NULL;
        corrie_status status = read_matrix(file, scratch, &matrix);
        if (status == CORRIE_OK)
            status = scatter(file, matrix, table);
        corrie_triplets_destroy(matrix);
        return status;
    }
    /* The start of a table can look like that of a BAL file or a pose graph, so those are tried too. */
    if (file->format == CORRIE_FORMAT_UNKNOWN || file->format == CORRIE_FORMAT_NIST)
        return corrie_refuse_format(file, "a table or a matrix");
    const corrie_status status = corrie_read_delimited(file, scratch, table);
    if (file->format != CORRIE_FORMAT_DELIMITED && status == CORRIE_SYNTAX_ERROR)
        return CORRIE_FAIL(file->context, status, "%s; it starts like %s", file->context->message,
                           corrie_format_phrase(file->format));
    return status;
}

corrie_status corrie_file_read_table(const corrie_file *file, corrie_table **table) {
    CORRIE_TRY(corrie_check_read(file, table));
    *table = NULL;
    corrie_arena arena = {.context = file->context}, scratch = arena;
    const size_t name_size = strlen(file->name) + 1;
    corrie_table *made = corrie_host_alloc(&arena, 1, sizeof *made + name_size);
    CORRIE_TRY(arena.status);
    *made = (corrie_table){.arena = arena, .file_name = memcpy(made + 1, file->name, name_size)};
    const corrie_status status = fill_table(file, &scratch, made);
    corrie_arena_release(&scratch);
    if (status == CORRIE_OK)
        *table = made;
    else
        corrie_table_destroy(made);
    return status;
}

/* Text of three columns whose first two could be indices may be meant as a sparse matrix. */
static bool may_list_entries(const corrie_table *table) {
    bool whole = table->cols == 3 && table->rows > 3;
    for (int64_t k = 0; whole && k < 3 * table->rows; k++)
        whole = k % 3 == 2 || (table->values[k] >= 0 && table->values[k] == floor(table->values[k]));
    return whole;
}

static corrie_status gather(const corrie_file *file, const corrie_table *table, corrie_triplets **triplets) {
    corrie_array view;
    CORRIE_TRY(corrie_table_columns(table, 0, table->cols, &view));
    if (table->faults && table->rows == 0)
        return CORRIE_FAIL_AT(file, file->end, CORRIE_SYNTAX_ERROR, "this is no matrix file, and no table of numbers");
    if (table->faults && may_list_entries(table))
        return CORRIE_FAIL_AT(file, file->begin, CORRIE_SYNTAX_ERROR,
                              "this may be a list of entries or a dense matrix of 3 columns; a Matrix Market banner, "
                              "such as \"%%%%MatrixMarket matrix coordinate real general\", and sizes would say which");
    const int64_t count = table->rows * table->cols;
    CORRIE_TRY(corrie_triplets_create(file->context, table->rows, table->cols, count, CORRIE_FILE_GENERAL, triplets));
    (*triplets)->is_dense = 1;
    memcpy((*triplets)->values.data, view.data, (size_t)count * sizeof(double));
    for (int64_t k = 0; k < count; k++) {
        ((int32_t *)(*triplets)->row_indices.data)[k] = (int32_t)(k / table->cols);
        ((int32_t *)(*triplets)->col_indices.data)[k] = (int32_t)(k % table->cols);
    }
    return CORRIE_OK;
}

corrie_status corrie_file_read_triplets(const corrie_file *file, corrie_triplets **triplets) {
    CORRIE_TRY(corrie_check_read(file, triplets));
    *triplets = NULL;
    corrie_arena scratch = {.context = file->context};
    corrie_table *table = NULL;
    corrie_status status =
        holds_matrix(file) ? read_matrix(file, &scratch, triplets) : corrie_file_read_table(file, &table);
    if (table)
        status = gather(file, table, triplets);
    corrie_table_destroy(table);
    corrie_arena_release(&scratch);
    if (status != CORRIE_OK) {
        corrie_triplets_destroy(*triplets);
        *triplets = NULL;
    }
    return status;
}
