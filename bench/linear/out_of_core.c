/* Matrices that are streamed from the host. */
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/timing.h"
#include "linear/bench.h"

enum {
    ITERATIONS = 10,
    EQUAL_BLOCKS = 8
};

typedef struct upload {
    char *pinned, *device;
    size_t block_bytes;
} upload;

static void upload_blocks(void *data) {
    const upload *job = data;
    for (size_t block = 0; block < EQUAL_BLOCKS; block++)
        cudaMemcpyAsync(job->device, job->pinned + block * job->block_bytes, job->block_bytes, cudaMemcpyHostToDevice,
                        NULL);
}

/* With nothing resident, a product takes at least as long as these copies. */
static double upload_ms(int64_t bytes) {
    upload job = {.block_bytes = (size_t)bytes / EQUAL_BLOCKS};
    require(cudaMallocHost((void **)&job.pinned, (size_t)bytes) == cudaSuccess, "enough page-locked memory");
    job.device = device_memory(NULL, job.block_bytes);
    const double ms = gpu_ms(upload_blocks, &job, 1);
    device_free(job.device);
    cudaFreeHost(job.pinned);
    return ms;
}

static void stream_problem(corrie_context *gpu, const problem *p) {
    corrie_matrix *whole = problem_matrix(gpu, p, CORRIE_DEVICE, false);
    const int64_t bytes = info_of(whole).resident_bytes;
    const double residual = time_iterations(gpu, whole, p, ITERATIONS).residual, all_ms = upload_ms(bytes);
    corrie_matrix_destroy(whole);
    for (int quarters = 1; quarters <= 3; quarters += 2) {
        corrie_context *context = open_context(CORRIE_BACKEND_CUDA, CORRIE_AUTO, bytes / 4 * quarters);
        corrie_matrix *matrix = problem_matrix(context, p, CORRIE_HOST, false);
        const double streamed = (double)info_of(matrix).streamed_bytes, ms = time_product(context, matrix, p, 2);
        require(fabs(time_iterations(context, matrix, p, ITERATIONS).residual / residual - 1) < 1e-10,
                "the same answer");
        printf("| %s | %d/4 | %.0f | %.2f | %.1f | %.2f | %.2f |\n", p->name, quarters, streamed / 1e6, ms,
               streamed / ms / 1e6, streamed / ms / ((double)bytes / all_ms), all_ms);
        corrie_matrix_destroy(matrix);
        corrie_context_destroy(context);
    }
}

void bench_streaming(corrie_context *gpu, const problem *const *problems, int count) {
    puts("| Out of core | Limit | Streamed, MB | Product, ms | GB/s | Share of the upload rate | Equal blocks, none "
         "resident, ms |\n"
         "|---|---|---|---|---|---|---|");
    for (int k = 0; k < count; k++)
        stream_problem(gpu, problems[k]);
}

/* A band of small whole numbers, so that its product is exact in single precision. */
enum {
    HUGE_ROWS = 1 << 24,
    HUGE_WIDTH = 131
};

static int64_t first_column(int64_t row) {
    return row + HUGE_WIDTH <= HUGE_ROWS ? row : HUGE_ROWS - HUGE_WIDTH;
}

static float whole_number(int64_t seed) {
    return (float)((uint64_t)seed * 0x9e3779b97f4a7c15U >> 58) - 32;
}

static corrie_matrix *huge_matrix(corrie_context *context, const float *x, float *expected) {
    const int64_t count = (int64_t)HUGE_ROWS * HUGE_WIDTH;
    int64_t *offsets = host_memory((HUGE_ROWS + 1) * sizeof *offsets);
    int32_t *columns = host_memory((size_t)count * sizeof *columns);
    float *values = host_memory((size_t)count * sizeof *values);
    offsets[HUGE_ROWS] = count;
#pragma omp parallel for
    for (int64_t row = 0; row < HUGE_ROWS; row++) {
        offsets[row] = row * HUGE_WIDTH;
        float sum = 0;
        for (int64_t k = 0, at = offsets[row]; k < HUGE_WIDTH; k++, at++) {
            columns[at] = (int32_t)(first_column(row) + k);
            values[at] = whole_number(at);
            sum += values[at] * x[columns[at]];
        }
        expected[row] = sum;
    }
    const corrie_array offset_view = corrie_host_array(offsets, CORRIE_INT64, HUGE_ROWS + 1, 1);
    const corrie_array column_view = corrie_host_array(columns, CORRIE_INT32, count, 1);
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT32, count, 1);
    corrie_matrix_options options;
    corrie_matrix_options_init(&options, sizeof options);
    options.precision = CORRIE_SINGLE;
    corrie_matrix *matrix = NULL;
    const double start = bench_seconds();
    require_ok(context, corrie_matrix_from_csr(context, HUGE_ROWS, HUGE_ROWS, &offset_view, &column_view, &value_view,
                                               &options, &matrix));
    printf("%lld non-zeros in single precision: made in %.1f s", (long long)info_of(matrix).nonzeros,
           bench_seconds() - start);
    free(offsets);
    free(columns);
    free(values);
    return matrix;
}

typedef struct huge_product {
    corrie_context *context;
    corrie_matrix *matrix;
    corrie_array x, y;
} huge_product;

static void multiply(void *data) {
    const huge_product *job = data;
    require_ok(job->context, corrie_matrix_multiply(job->matrix, 1, &job->x, 0, &job->y));
}

void bench_huge(corrie_context *gpu, const problem *const *problems, int count) {
    (void)gpu, (void)problems, (void)count;
    const size_t bytes = HUGE_ROWS * sizeof(float);
    float *x = host_memory(bytes), *expected = host_memory(bytes);
    for (int64_t i = 0; i < HUGE_ROWS; i++)
        x[i] = whole_number(i * i);
    huge_product job = {.context = open_context(CORRIE_BACKEND_CUDA, CORRIE_AUTO, INT64_C(8) << 30)};
    job.matrix = huge_matrix(job.context, x, expected);
    job.x = corrie_device_array(device_memory(x, bytes), CORRIE_FLOAT32, HUGE_ROWS, 1);
    job.y = corrie_device_array(device_memory(NULL, bytes), CORRIE_FLOAT32, HUGE_ROWS, 1);
    const double ms = gpu_ms(multiply, &job, 1);
    download(x, job.y.data, bytes);
    for (int64_t i = 0; i < HUGE_ROWS; i++)
        require(x[i] == expected[i], "an exact product");
    const corrie_matrix_info info = info_of(job.matrix);
    printf("; %.1f GB resident and %.1f GB streamed; an exact product in %.1f ms.\n", (double)info.resident_bytes / 1e9,
           (double)info.streamed_bytes / 1e9, ms);
    device_free(job.x.data);
    device_free(job.y.data);
    corrie_matrix_destroy(job.matrix);
    corrie_context_destroy(job.context);
    free(x);
    free(expected);
}
