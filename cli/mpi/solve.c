/* The matrix and the vectors of corrie-mpi solve. */
#include <stdlib.h>

#include "../matrix.h"
#include "shared.h"

corrie_status shared_read_matrix(job *j, const char *path, corrie_triplets **entries, corrie_file_format *format,
                                 int64_t *rows) {
    corrie_file *file = NULL;
    corrie_mpi_range range = {0};
    TRY(check_device(j, corrie_mpi_file_open(j->device, path, &j->file_options, &file)));
    *format = corrie_file_get_format(file);
    j->has_read_delimited_text |= *format == CORRIE_FORMAT_DELIMITED;
    const corrie_status status = check_device(j, corrie_mpi_read_triplets(file, entries, &range));
    corrie_file_destroy(file);
    *rows = range.total;
    if (status == CORRIE_OK)
        matrix_number_from_one(*entries);
    return status;
}

corrie_status shared_create_matrix(job *j, const corrie_triplets *entries, const corrie_matrix_options *options,
                                   corrie_matrix **matrix) {
    return check_device(j,
                        corrie_mpi_matrix_from_triplets(j->device, entries->rows, entries->cols, &entries->row_indices,
                                                        &entries->col_indices, &entries->values, options, matrix));
}

int64_t shared_own_cols(const corrie_matrix *matrix) {
    corrie_mpi_range cols;
    corrie_mpi_matrix_ranges(matrix, NULL, &cols);
    return cols.count;
}

static corrie_status move(job *j, corrie_array *array, int64_t rows, void **memory) {
    const corrie_array from = *array;
    *memory = calloc((size_t)(rows * from.cols) + 1, sizeof(double));
    if (!*memory)
        return job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory");
    *array = corrie_host_array(*memory, CORRIE_FLOAT64, rows, from.cols);
    return check_device(j, corrie_mpi_move_rows(j->device, &from, array));
}

corrie_status shared_scatter(job *j, corrie_array *array, int64_t rows, void **memory) {
    double cols = (double)array->cols;
    const corrie_array one_each = corrie_host_array(&cols, CORRIE_FLOAT64, 1, 1);
    const corrie_array repeated = {&(double){cols}, CORRIE_FLOAT64, CORRIE_HOST, j->ranks->count, 1, 0, 1};
    TRY(check_device(j, corrie_mpi_move_rows(j->device, job_leads(j) ? &repeated : NULL, &one_each)));
    if (!job_leads(j))
        *array = corrie_host_array(NULL, CORRIE_FLOAT64, 0, (int64_t)cols);
    return move(j, array, rows, memory);
}

corrie_status shared_gather(job *j, corrie_array *array, int64_t rows, void **memory) {
    return move(j, array, job_leads(j) ? rows : 0, memory);
}
