#include "common/csr.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void *read_array(FILE *file, int64_t count, size_t element_size) {
    void *array = malloc((size_t)count * element_size + 1);
    if (array && fread(array, element_size, (size_t)count, file) == (size_t)count)
        return array;
    free(array);
    return NULL;
}

/* The header is believed only if it gives the file's own length. */
static bool read_header(FILE *file, bench_csr *matrix) {
    int64_t header[3];
    struct stat about;
    if (fread(header, sizeof header, 1, file) != 1 || fstat(fileno(file), &about) != 0)
        return false;
    for (int i = 0; i < 3; i++)
        if (header[i] < 0 || header[i] > INT32_MAX)
            return false;
    matrix->rows = header[0];
    matrix->cols = header[1];
    matrix->nonzeros = header[2];
    return about.st_size == (int64_t)sizeof header + 4 * (matrix->rows + 1) + 12 * matrix->nonzeros;
}

static bool read_matrix(FILE *file, bench_csr *matrix) {
    if (!read_header(file, matrix))
        return false;
    matrix->offsets = read_array(file, matrix->rows + 1, sizeof *matrix->offsets);
    matrix->columns = read_array(file, matrix->nonzeros, sizeof *matrix->columns);
    matrix->values = read_array(file, matrix->nonzeros, sizeof *matrix->values);
    return matrix->offsets && matrix->columns && matrix->values;
}

bool bench_csr_read(const char *path, bench_csr *matrix) {
    *matrix = (bench_csr){0};
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    const bool whole = read_matrix(file, matrix);
    fclose(file);
    if (!whole) {
        fprintf(stderr, "%s: not a raw CSR file of problems.py, or too large for memory\n", path);
        bench_csr_free(matrix);
    }
    return whole;
}

void bench_csr_free(bench_csr *matrix) {
    free(matrix->offsets);
    free(matrix->columns);
    free(matrix->values);
    *matrix = (bench_csr){0};
}
