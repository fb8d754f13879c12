/* bench_inverse [N...]: inverses of matrices that lie on the GPU, in double precision. A time runs from the call until
 * the result is there. The peers' copy of the matrix, identity and work space are made outside it. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/timing.h"
#include "corrie/corrie.h"

#define CHECK(call) check((int)(call), #call)

enum {
    MOST_RUNS = 31,
    MOST_SIZES = 16
};

static const double peak_flops = 58e12;

typedef struct problem {
    int n;
    bool triangular;
    double *a, *x, *scratch, *ones; /* the matrices lie column after column */
    void *work, *host_work;
    size_t work_bytes, host_work_bytes;
    int *pivots, *info;
} problem;

typedef struct outcome {
    double seconds, residual;
} outcome;

static corrie_context *context;
static cublasHandle_t blas;
static cusolverDnHandle_t solver;

static void check(int status, const char *call) {
    if (status == 0)
        return;
    fprintf(stderr, "%s failed with %d %s\n", call, status, context ? corrie_context_message(context) : "");
    exit(1);
}

static size_t matrix_bytes(const problem *p) {
    return sizeof(double) * p->n * p->n;
}

static void *device_memory(size_t bytes) {
    void *memory = NULL;
    CHECK(cudaMalloc(&memory, bytes + 1));
    return memory;
}

/* Entries are uniform in (-1, 1). A triangle's diagonal is sqrt(n), or its inverse would overflow. */
static void fill(const problem *p) {
    const size_t n = (size_t)p->n;
    double *a = malloc(matrix_bytes(p));
    CHECK(!a);
    uint64_t state = n;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            const double value = (double)(state >> 11) * 0x1p-52 - 1;
            a[j * n + i] = !p->triangular || i > j ? value : i == j ? sqrt((double)n) : 0;
        }
    CHECK(cudaMemcpy(p->a, a, matrix_bytes(p), cudaMemcpyHostToDevice));
    for (size_t i = 0; i < n; i++)
        a[i] = 1;
    CHECK(cudaMemcpy(p->ones, a, sizeof(double) * n, cudaMemcpyHostToDevice));
    free(a);
}

static problem make_problem(int n, bool triangular) {
    problem p = {.n = n, .triangular = triangular};
    p.a = device_memory(matrix_bytes(&p));
    p.x = device_memory(matrix_bytes(&p));
    p.scratch = device_memory(matrix_bytes(&p));
    p.ones = device_memory(sizeof(double) * (size_t)n);
    p.pivots = device_memory(sizeof(int) * ((size_t)n + 1));
    p.info = p.pivots + n;
    fill(&p);
    int count = 0;
    CHECK(cusolverDnDgetrf_bufferSize(solver, n, n, p.a, n, &count));
    CHECK(cusolverDnXtrtri_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, CUBLAS_DIAG_NON_UNIT, n, CUDA_R_64F, p.x, n,
                                      &p.work_bytes, &p.host_work_bytes));
    p.work = device_memory(p.work_bytes + sizeof(double) * (size_t)count);
    p.host_work = malloc(p.host_work_bytes + 1);
    return p;
}

static void destroy_problem(const problem *p) {
    void *const memory[] = {p->a, p->x, p->scratch, p->ones, p->pivots, p->work};
    for (size_t k = 0; k < sizeof memory / sizeof *memory; k++)
        CHECK(cudaFree(memory[k]));
    free(p->host_work);
}

static void set_identity(const problem *p, double *a) {
    CHECK(cudaMemset(a, 0, matrix_bytes(p)));
    CHECK(cublasDcopy(blas, p->n, p->ones, 1, a, p->n + 1));
}

static void by_corrie(const problem *p) {
    corrie_inverse_options options;
    corrie_inverse_options_init(&options, sizeof options);
    options.triangle = p->triangular ? CORRIE_TRIANGLE_LOWER : CORRIE_TRIANGLE_NONE;
    const corrie_array a = {p->a, CORRIE_FLOAT64, CORRIE_DEVICE, p->n, p->n, 1, p->n};
    const corrie_array x = {p->x, CORRIE_FLOAT64, CORRIE_DEVICE, p->n, p->n, 1, p->n};
    CHECK(corrie_invert(context, &a, &x, &options, NULL));
}

static void by_trtri(const problem *p) {
    CHECK(cusolverDnXtrtri(solver, CUBLAS_FILL_MODE_LOWER, CUBLAS_DIAG_NON_UNIT, p->n, CUDA_R_64F, p->x, p->n, p->work,
                           p->work_bytes, p->host_work, p->host_work_bytes, p->info));
    CHECK(cudaStreamSynchronize(NULL));
}

static void by_trsm(const problem *p) {
    CHECK(cublasDtrsm(blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, p->n, p->n,
                      &(double){1}, p->a, p->n, p->x, p->n));
    CHECK(cudaStreamSynchronize(NULL));
}

static void by_getrf(const problem *p) {
    CHECK(cusolverDnDgetrf(solver, p->n, p->n, p->scratch, p->n, p->work, p->pivots, p->info));
    CHECK(cusolverDnDgetrs(solver, CUBLAS_OP_N, p->n, p->n, p->scratch, p->n, p->pivots, p->x, p->n, p->info));
    CHECK(cudaStreamSynchronize(NULL));
}

/* The Frobenius norm of A X - I. */
static double residual_of(const problem *p) {
    double norm = 0;
    set_identity(p, p->scratch);
    CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, p->n, p->n, p->n, &(double){1}, p->a, p->n, p->x, p->n,
                      &(double){-1}, p->scratch, p->n));
    CHECK(cublasDnrm2_64(blas, (int64_t)p->n * p->n, p->scratch, 1, &norm));
    CHECK(!(norm < 1e-3));
    return norm;
}

/* The first run warms up. Every run's answer is checked. */
static outcome measure(const problem *p, void (*method)(const problem *)) {
    const int runs = p->n > 8192 ? 3 : p->n > 2048 ? 9 : MOST_RUNS;
    double seconds[MOST_RUNS + 1], residual = 0;
    for (int run = 0; run <= runs; run++) {
        set_identity(p, p->x);
        CHECK(cudaMemcpy(method == by_trtri ? p->x : p->scratch, p->a, matrix_bytes(p), cudaMemcpyDeviceToDevice));
        CHECK(cudaDeviceSynchronize());
        const double began = bench_seconds();
        method(p);
        seconds[run] = bench_seconds() - began;
        residual = fmax(residual, residual_of(p));
    }
    return (outcome){bench_median(seconds + 1, runs), residual};
}

/* Prints a row, and returns its ratio. */
static double compare(int n, bool triangular) {
    const problem p = make_problem(n, triangular);
    const outcome own = measure(&p, by_corrie);
    outcome peer = measure(&p, triangular ? by_trsm : by_getrf);
    printf("| %d | %.3g | %.3g |", n, 1e3 * own.seconds, 1e3 * peer.seconds);
    if (triangular) {
        const outcome other = measure(&p, by_trtri);
        printf(" %.3g |", 1e3 * other.seconds);
        peer = other.seconds < peer.seconds ? other : peer;
    }
    const double flops = pow(n, 3) * (triangular ? 1.0 / 3 : 2);
    printf(" %.2f | %.2g%% | %.1e / %.1e |\n", peer.seconds / own.seconds, 100 * flops / peak_flops / own.seconds,
           own.residual, peer.residual);
    fflush(stdout);
    destroy_problem(&p);
    return peer.seconds / own.seconds;
}

int main(int argc, char **argv) {
    int sizes[MOST_SIZES] = {256, 1024, 4096, 16384};
    const int count = argc == 1 ? 4 : argc > MOST_SIZES ? MOST_SIZES : argc - 1;
    for (int k = 0; argc > 1 && k < count; k++) {
        sizes[k] = (int)strtol(argv[k + 1], NULL, 10);
        CHECK(sizes[k] < 1);
    }
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CUDA;
    CHECK(corrie_context_create(&options, &context));
    CHECK(cublasCreate(&blas));
    CHECK(cusolverDnCreate(&solver));
    corrie_device_info device = {.size = sizeof device};
    CHECK(corrie_device_describe(0, &device));
    printf("%s; times in ms\n", device.name);

    for (int triangular = 1; triangular >= 0; triangular--) {
        double ratios[MOST_SIZES];
        printf("\n| n | Corrie | %s | Ratio | Share of the limit | Residuals |\n|---:|---:|---:|---:|---:|---:|%s\n",
               triangular ? "`trsm` | `trtri`" : "`getrf` + `getrs`", triangular ? "---:|" : "");
        for (int k = 0; k < count; k++)
            ratios[k] = compare(sizes[k], triangular);
        printf("\nGeometric mean: %.2f\n", bench_geometric_mean(ratios, count));
    }
    CHECK(cusolverDnDestroy(solver));
    CHECK(cublasDestroy(blas));
    corrie_context_destroy(context);
    return 0;
}
