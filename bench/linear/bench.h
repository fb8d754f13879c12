/* What the sections of the benchmark share. Any failure, a wrong answer included, ends the program. */
#ifndef CORRIE_BENCH_LINEAR_BENCH_H
#define CORRIE_BENCH_LINEAR_BENCH_H

#include <stddef.h>

#include "common/csr.h"
#include "corrie/corrie.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MOST_PROBLEMS = 64
};

/* A x = b, for a seeded random x. The copies on the device are plain CSR. */
typedef struct problem {
    const char *path;
    char name[64];
    bench_csr host, device;
    double *x, *b;
    double *device_x, *device_b, *device_y;
} problem;

/* Reads raw CSR if the path ends in .csr, and otherwise any matrix file without repeated entries. */
void problem_load(const char *path, problem *loaded);
void problem_free(problem *loaded);

/* From the copy at `location`. */
corrie_matrix *problem_matrix(corrie_context *context, const problem *p, corrie_location location, bool half);

/* `y` is on the host; NULL stands for device_y, which is then spoilt for the next run. */
void problem_check_product(const problem *p, const double *y);
double problem_residual(const problem *p, const double *y);

/* All GPU work runs on the default stream. */
corrie_context *open_context(corrie_backend backend, int64_t threads, int64_t memory_limit);
corrie_matrix_info info_of(const corrie_matrix *matrix);

void require(bool holds, const char *what);
void require_ok(const corrie_context *context, corrie_status status);
void *host_memory(size_t bytes);
void *device_memory(const void *host, size_t bytes); /* a copy, unless `host` is NULL */
void device_free(void *memory);
void download(void *host, const void *device, size_t bytes);
void device_spoil(void *device, size_t bytes); /* fills it with NaN */

/* The median time of one call in milliseconds, after a warm-up. The GPU's is taken by events round `calls` in a row. */
typedef void timed_work(void *data);
double gpu_ms(timed_work *work, void *data, int calls);
double wall_ms(timed_work *work, void *data, int repeats);

/* Timed and checked: y = A x, and Jacobi-CG to 1e-8 or to an iteration limit, all of the call over its iterations. */
typedef struct iteration_result {
    double ms, residual;
    int64_t iterations;
} iteration_result;

double time_product(corrie_context *context, corrie_matrix *matrix, const problem *p, int calls);
iteration_result time_iterations(corrie_context *context, corrie_matrix *matrix, const problem *p, int64_t limit);

/* The peers. Each takes the best of its algorithms. */
double peer_csr_product(const problem *p);
double peer_sliced_product(const problem *p); /* NaN if the padding would pass 2^31 entries */
iteration_result peer_iterations(const problem *p, int64_t limit);
double peer_dot(int64_t count, const double *x, const double *y, double *result, int calls);

/* Sections. */
typedef void section(corrie_context *gpu, const problem *const *problems, int count);
section bench_products, bench_iterations, bench_dots, bench_half, bench_streaming, bench_huge, bench_cpu;

#ifdef __cplusplus
}
#endif

#endif
