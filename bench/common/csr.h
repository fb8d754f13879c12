/* The raw CSR files of problems.py, which load in the time of a copy. */
#ifndef CORRIE_BENCH_CSR_H
#define CORRIE_BENCH_CSR_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Indices start at 0, each row's columns are sorted, and a symmetric matrix holds both triangles. */
typedef struct bench_csr {
    int64_t rows, cols, nonzeros;
    int32_t *offsets; /* rows + 1 */
    int32_t *columns;
    double *values;
} bench_csr;

/* On failure, says why on standard error and leaves the matrix empty. */
bool bench_csr_read(const char *path, bench_csr *matrix);
void bench_csr_free(bench_csr *matrix);

#ifdef __cplusplus
}
#endif

#endif
