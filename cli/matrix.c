#include "matrix.h"

#include "ranks.h"

static void add_one(const corrie_array *indices) {
    int32_t *index = indices->data;
    for (int64_t i = 0; i < indices->rows; i++)
        index[i]++;
}

void matrix_number_from_one(const corrie_triplets *entries) {
    add_one(&entries->row_indices);
    add_one(&entries->col_indices);
}

corrie_status matrix_read(job *j, const corrie_file *file, corrie_triplets **entries) {
    TRY(check_host(j, corrie_file_read_triplets(file, entries)));
    matrix_number_from_one(*entries);
    return CORRIE_OK;
}

void matrix_keep(corrie_triplets *entries, corrie_triangle triangle, bool with_diagonal) {
    if (triangle == CORRIE_TRIANGLE_NONE && with_diagonal)
        return;
    int32_t *rows = entries->row_indices.data, *cols = entries->col_indices.data;
    double *values = entries->values.data;
    int64_t kept = 0;
    for (int64_t k = 0; k < entries->values.rows; k++) {
        const corrie_triangle opposite = rows[k] > cols[k] ? CORRIE_TRIANGLE_UPPER : CORRIE_TRIANGLE_LOWER;
        if (rows[k] == cols[k] ? !with_diagonal : triangle == opposite)
            continue;
        rows[kept] = rows[k];
        cols[kept] = cols[k];
        values[kept++] = values[k];
    }
    entries->row_indices.rows = entries->col_indices.rows = entries->values.rows = kept;
    if (triangle != CORRIE_TRIANGLE_NONE)
        entries->symmetry = CORRIE_FILE_GENERAL;
}

corrie_status matrix_create(job *j, const corrie_triplets *entries, corrie_triangle triangle, corrie_matrix **matrix) {
    corrie_matrix_options options = j->matrix_options;
    options.index_base = 1;
    options.mirror = triangle;
    if (triangle == CORRIE_TRIANGLE_NONE && entries->symmetry == CORRIE_FILE_SYMMETRIC)
        options.mirror = CORRIE_TRIANGLE_LOWER; /* which tells the solver that it need not check the symmetry */
    if (job_is_shared(j))
        return j->ranks->create_matrix(j, entries, &options, matrix);
    return check_device(j, corrie_matrix_from_triplets(j->device, entries->rows, entries->cols, &entries->row_indices,
                                                       &entries->col_indices, &entries->values, &options, matrix));
}

void matrix_report_sizes(job *j, const corrie_matrix *matrix) {
    corrie_matrix_info info = {.size = sizeof info};
    corrie_matrix_describe(matrix, &info);
    report_integer(&j->report, "rows", info.rows);
    report_integer(&j->report, "cols", info.cols);
    report_integer(&j->report, "nonzeros", info.nonzeros);
}
