#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linear/bench.h"

/* A counting sort by column and then by row leaves each row in order. */
static void sort_triplets(const corrie_triplets *triplets, bench_csr *csr) {
    const int32_t *keys[] = {triplets->col_indices.data, triplets->row_indices.data};
    const size_t count = (size_t)csr->nonzeros, offset_bytes = (size_t)(csr->rows + 1) * sizeof *csr->offsets;
    int32_t *next = host_memory(offset_bytes), *by_column = host_memory(count * sizeof *by_column);
    for (int pass = 0; pass < 2; pass++) {
        memset(csr->offsets, 0, offset_bytes);
        for (size_t k = 0; k < count; k++)
            csr->offsets[keys[pass][k] + 1]++;
        for (int64_t i = 0; i < csr->rows; i++)
            csr->offsets[i + 1] += csr->offsets[i];
        memcpy(next, csr->offsets, offset_bytes);
        for (size_t k = 0; k < count; k++) {
            const int32_t entry = pass == 0 ? (int32_t)k : by_column[k], at = next[keys[pass][entry]]++;
            if (pass == 0) {
                by_column[at] = entry;
            } else {
                csr->columns[at] = keys[0][entry];
                csr->values[at] = ((const double *)triplets->values.data)[entry];
            }
        }
    }
    free(next);
    free(by_column);
}

static void read_matrix_file(const char *path, bench_csr *csr) {
    corrie_context *context = open_context(CORRIE_BACKEND_CPU, CORRIE_AUTO, CORRIE_AUTO);
    corrie_file *file = NULL;
    corrie_triplets *triplets = NULL;
    require_ok(context, corrie_file_open(context, path, NULL, &file));
    require_ok(context, corrie_file_read_triplets(file, &triplets));
    require(triplets->rows == triplets->cols && triplets->values.rows < INT32_MAX, "a square matrix of 32-bit size");
    *csr = (bench_csr){.rows = triplets->rows, .cols = triplets->cols, .nonzeros = triplets->values.rows};
    csr->offsets = host_memory((size_t)(csr->rows + 1) * sizeof *csr->offsets);
    csr->columns = host_memory((size_t)csr->nonzeros * sizeof *csr->columns);
    csr->values = host_memory((size_t)csr->nonzeros * sizeof *csr->values);
    sort_triplets(triplets, csr);
    corrie_triplets_destroy(triplets);
    corrie_file_destroy(file);
    corrie_context_destroy(context);
}

static double row_times(const bench_csr *a, int64_t row, const double *x) {
    double sum = 0;
    for (int32_t k = a->offsets[row]; k < a->offsets[row + 1]; k++)
        sum += a->values[k] * x[a->columns[k]];
    return sum;
}

void problem_load(const char *path, problem *loaded) {
    *loaded = (problem){.path = path};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *ending = strrchr(name, '.');
    (void)snprintf(loaded->name, sizeof loaded->name, "%.*s", (int)strcspn(name, "."), name);
    bench_csr *a = &loaded->host;
    if (ending && strcmp(ending, ".csr") == 0)
        require(bench_csr_read(path, a) && a->rows == a->cols, "a square matrix");
    else
        read_matrix_file(path, a);

    const size_t vector_bytes = (size_t)a->rows * sizeof(double);
    loaded->x = host_memory(vector_bytes);
    loaded->b = host_memory(vector_bytes);
    unsigned short seed[3] = {1, 2, 3};
    for (int64_t i = 0; i < a->rows; i++)
        loaded->x[i] = 2 * erand48(seed) - 1;
#pragma omp parallel for
    for (int64_t i = 0; i < a->rows; i++)
        loaded->b[i] = row_times(a, i, loaded->x);

    loaded->device = *a;
    loaded->device.offsets = device_memory(a->offsets, (size_t)(a->rows + 1) * sizeof *a->offsets);
    loaded->device.columns = device_memory(a->columns, (size_t)a->nonzeros * sizeof *a->columns);
    loaded->device.values = device_memory(a->values, (size_t)a->nonzeros * sizeof *a->values);
    loaded->device_x = device_memory(loaded->x, vector_bytes);
    loaded->device_b = device_memory(loaded->b, vector_bytes);
    loaded->device_y = device_memory(NULL, vector_bytes);
}

void problem_free(problem *loaded) {
    void *on_device[] = {loaded->device.offsets, loaded->device.columns, loaded->device.values,
                         loaded->device_x,       loaded->device_b,       loaded->device_y};
    for (size_t k = 0; k < sizeof on_device / sizeof *on_device; k++)
        device_free(on_device[k]);
    free(loaded->x);
    free(loaded->b);
    bench_csr_free(&loaded->host);
}

corrie_matrix *problem_matrix(corrie_context *context, const problem *p, corrie_location location, bool half) {
    const bench_csr *a = location == CORRIE_HOST ? &p->host : &p->device;
    const corrie_array offsets = {a->offsets, CORRIE_INT32, location, a->rows + 1, 1, 1, 1};
    const corrie_array columns = {a->columns, CORRIE_INT32, location, a->nonzeros, 1, 1, 1};
    const corrie_array values = {a->values, CORRIE_FLOAT64, location, a->nonzeros, 1, 1, 1};
    corrie_matrix_options options;
    corrie_matrix_options_init(&options, sizeof options);
    options.half_storage = half;
    corrie_matrix *matrix = NULL;
    require_ok(context,
               corrie_matrix_from_csr(context, a->rows, a->cols, &offsets, &columns, &values, &options, &matrix));
    return matrix;
}

/* |b - y| / |b|, or with `multiply` |b - Ay| / |b|. */
static double distance_from_b(const problem *p, const double *y, bool multiply) {
    const size_t bytes = (size_t)p->host.rows * sizeof *y;
    double *fetched = y ? NULL : host_memory(bytes), difference = 0, size = 0;
    if (fetched) {
        download(fetched, p->device_y, bytes);
        device_spoil(p->device_y, bytes);
        y = fetched;
    }
#pragma omp parallel for reduction(+ : difference, size)
    for (int64_t i = 0; i < p->host.rows; i++) {
        const double error = p->b[i] - (multiply ? row_times(&p->host, i, y) : y[i]);
        difference += error * error;
        size += p->b[i] * p->b[i];
    }
    free(fetched);
    return sqrt(difference / size);
}

void problem_check_product(const problem *p, const double *y) {
    require(distance_from_b(p, y, false) <= 1e-12, "a correct product");
}

double problem_residual(const problem *p, const double *y) {
    return distance_from_b(p, y, true);
}
