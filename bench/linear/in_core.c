/* Matrices that fit on the GPU, and the CPU beside it. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/timing.h"
#include "linear/bench.h"

enum {
    CALLS = 20,
    LARGE_NONZEROS = 2000000
};

static double csr_product_bytes(const problem *p) {
    return 12.0 * (double)p->host.nonzeros + 20.0 * (double)p->host.rows;
}

typedef struct conversion {
    corrie_context *context;
    const problem *p;
} conversion;

static void convert(void *data) {
    const conversion *job = data;
    corrie_matrix_destroy(problem_matrix(job->context, job->p, CORRIE_DEVICE, false));
    require_ok(job->context, corrie_context_wait(job->context));
}

void bench_products(corrie_context *gpu, const problem *const *problems, int count) {
    puts("| Product | Corrie, ms | GB/s | cuSPARSE CSR | Ratio | Sliced ELL | Ratio | Conversion, in products |\n"
         "|---|---|---|---|---|---|---|---|");
    double csr_ratios[MOST_PROBLEMS], sliced_ratios[MOST_PROBLEMS];
    for (int k = 0; k < count; k++) {
        const problem *p = problems[k];
        corrie_matrix *matrix = problem_matrix(gpu, p, CORRIE_DEVICE, false);
        const double ms = time_product(gpu, matrix, p, CALLS), csr = peer_csr_product(p),
                     sliced = peer_sliced_product(p);
        const double bytes = (double)(info_of(matrix).resident_bytes + 12 * p->host.rows); /* less offsets, plus x, y */
        corrie_matrix_destroy(matrix);
        csr_ratios[k] = csr / ms;
        sliced_ratios[k] = sliced / ms;
        printf("| %s | %.4f | %.0f | %.4f | %.2f | %.4f | %.2f | %.1f |\n", p->name, ms, bytes / ms / 1e6, csr,
               csr / ms, sliced, sliced / ms, wall_ms(convert, &(conversion){gpu, p}, 5) / ms);
    }
    printf("| As a set | | | | %.2f | | %.2f | |\n", bench_geometric_mean(csr_ratios, count),
           bench_geometric_mean(sliced_ratios, count));
}

void bench_iterations(corrie_context *gpu, const problem *const *problems, int count) {
    puts("| Jacobi-CG | Iterations | Residual | Corrie, ms each | cuSPARSE and cuBLAS | Ratio "
         "|\n|---|---|---|---|---|---|");
    double ratios[MOST_PROBLEMS];
    for (int k = 0; k < count; k++) {
        const problem *p = problems[k];
        const int64_t limit = p->host.nonzeros > LARGE_NONZEROS ? 200 : 500;
        corrie_matrix *matrix = problem_matrix(gpu, p, CORRIE_DEVICE, false);
        const iteration_result ours = time_iterations(gpu, matrix, p, limit), theirs = peer_iterations(p, limit);
        corrie_matrix_destroy(matrix);
        require(ours.residual <= fmax(1.01e-8, 10 * theirs.residual), "a residual like the peer's");
        ratios[k] = theirs.ms / ours.ms;
        printf("| %s | %lld | %.0e | %.4f | %.4f | %.2f |\n", p->name, (long long)ours.iterations, ours.residual,
               ours.ms, theirs.ms, ratios[k]);
    }
    printf("| As a set | | | | | %.2f |\n", bench_geometric_mean(ratios, count));
}

typedef struct dot_call {
    corrie_context *context;
    corrie_array x, y, result;
} dot_call;

static void dot(void *data) {
    const dot_call *call = data;
    require_ok(call->context, corrie_dot(call->context, &call->x, &call->y, &call->result));
}

static void check_dot(double *device_result, double expected) {
    double result = 0;
    download(&result, device_result, sizeof result);
    device_spoil(device_result, sizeof result);
    require(fabs(result - expected) <= 1e-11 * expected, "a correct dot product");
}

static void compare_dots(corrie_context *gpu, corrie_context *one_thread, int64_t count, double *host, double *device,
                         int64_t apart) {
    double expected = 0, *result = device_memory(NULL, sizeof *result);
    dot_call call = {one_thread, corrie_host_array(host, CORRIE_FLOAT64, count, 1),
                     corrie_host_array(host + apart, CORRIE_FLOAT64, count, 1),
                     corrie_host_array(&expected, CORRIE_FLOAT64, 1, 1)};
    const double cpu = wall_ms(dot, &call, 3);
    call = (dot_call){gpu, corrie_device_array(device, CORRIE_FLOAT64, count, 1),
                      corrie_device_array(device + apart, CORRIE_FLOAT64, count, 1),
                      corrie_device_array(result, CORRIE_FLOAT64, 1, 1)};
    printf("| %lld ", (long long)count);
    double ours = 0;
    for (int calls = 1; calls <= CALLS; calls *= CALLS) {
        ours = gpu_ms(dot, &call, calls);
        check_dot(result, expected);
        const double theirs = peer_dot(count, device, device + apart, result, calls);
        check_dot(result, expected);
        printf("| %.4f | %.4f | %.2f ", ours, theirs, theirs / ours);
    }
    printf("| %.1f |\n", cpu / ours);
    device_free(result);
}

void bench_dots(corrie_context *gpu, const problem *const *problems, int count) {
    (void)problems, (void)count;
    puts("| Dot product | One call, ms | cuBLAS | Ratio | In a row, ms | cuBLAS | Ratio | Gain over one CPU thread |\n"
         "|---|---|---|---|---|---|---|---|");
    const int64_t lengths[] = {1000, 10000, 100000, 1000000, 100000000}, longest = lengths[4];
    double *host = host_memory(2 * (size_t)longest * sizeof *host);
#pragma omp parallel for
    for (int64_t i = 0; i < 2 * longest; i++)
        host[i] = (double)((uint64_t)i * 0x9e3779b97f4a7c15U >> 11) * 0x1p-53;
    double *device = device_memory(host, 2 * (size_t)longest * sizeof *host);
    corrie_context *one_thread = open_context(CORRIE_BACKEND_CPU, 1, CORRIE_AUTO);
    for (size_t k = 0; k < sizeof lengths / sizeof *lengths; k++)
        compare_dots(gpu, one_thread, lengths[k], host, device, longest);
    corrie_context_destroy(one_thread);
    device_free(device);
    free(host);
}

void bench_half(corrie_context *gpu, const problem *const *problems, int count) {
    puts("| Half storage | MB | Share of full | Product, ms | Share of full speed |\n|---|---|---|---|---|");
    for (int k = 0; k < count; k++) {
        double bytes[2], ms[2];
        for (int half = 0; half < 2; half++) {
            corrie_matrix *matrix = problem_matrix(gpu, problems[k], CORRIE_DEVICE, half);
            bytes[half] = (double)info_of(matrix).resident_bytes;
            ms[half] = time_product(gpu, matrix, problems[k], CALLS);
            corrie_matrix_destroy(matrix);
        }
        printf("| %s | %.0f | %.2f | %.4f | %.2f |\n", problems[k]->name, bytes[1] / 1e6, bytes[1] / bytes[0], ms[1],
               ms[0] / ms[1]);
    }
}

enum {
    COPY_BYTES = 1 << 30
};

static void copy_on_threads(void *data) {
    char *memory = data;
#pragma omp parallel
    {
        const size_t share = COPY_BYTES / (size_t)omp_get_num_threads(), at = share * (size_t)omp_get_thread_num();
        memcpy(memory + COPY_BYTES + at, memory + at, share);
    }
}

/* Bytes read and written in a millisecond. */
static double copy_rate(void) {
    char *memory = host_memory(2 * (size_t)COPY_BYTES);
#pragma omp parallel for
    for (int64_t i = 0; i < COPY_BYTES; i++)
        memory[i] = (char)i;
    const double ms = wall_ms(copy_on_threads, memory, 7);
    free(memory);
    return 2.0 * COPY_BYTES / ms;
}

static double product_ms(corrie_context *context, const problem *p, int calls, int64_t iterations,
                         double *iteration_ms) {
    corrie_matrix *matrix = problem_matrix(context, p, CORRIE_HOST, false);
    const double ms = time_product(context, matrix, p, calls);
    *iteration_ms = time_iterations(context, matrix, p, iterations).ms;
    corrie_matrix_destroy(matrix);
    return ms;
}

void bench_cpu(corrie_context *gpu, const problem *const *problems, int count) {
    const double rate = copy_rate();
    printf("%d threads copy %.0f GB/s, counting reads and writes.\n\n", omp_get_max_threads(), rate / 1e6);
    puts("| CPU | Product, ms | Share of the copy rate | CG iteration, ms | GPU over one thread: product | CG "
         "|\n|---|---|---|---|---|---|");
    corrie_context *all = open_context(CORRIE_BACKEND_CPU, CORRIE_AUTO, CORRIE_AUTO);
    corrie_context *one = open_context(CORRIE_BACKEND_CPU, 1, CORRIE_AUTO);
    for (int k = 0; k < count; k++) {
        const problem *p = problems[k];
        double cg_all = 0, cg_one = 0, cg_gpu = 0;
        const double ms = product_ms(all, p, 15, 10, &cg_all), alone = product_ms(one, p, 1, 5, &cg_one);
        const double on_gpu = product_ms(gpu, p, CALLS, 5, &cg_gpu);
        printf("| %s | %.2f | %.2f | %.1f | %.0f | %.0f |\n", p->name, ms, csr_product_bytes(p) / ms / rate, cg_all,
               alone / on_gpu, cg_one / cg_gpu);
    }
    corrie_context_destroy(all);
    corrie_context_destroy(one);
}
