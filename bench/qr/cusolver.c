/* cuSOLVER's csrlsvqr, for square matrices, from arrays on the device. The setting is its ordering. */
#define DISABLE_CUSOLVER_DEPRECATED
#include <cuda_runtime_api.h>
#include <cusolverSp.h>
#include <string.h>

#include "common/timing.h"
#include "qr/measure.h"

const char qr_settings[] = "symrcm|symamd|metis";

static cusolverSpHandle_t handle;
static cusparseMatDescr_t general;
static int ordering;

bool qr_start(const char *setting) {
    ordering = strcmp(setting, "symrcm") == 0 ? 1 : strcmp(setting, "symamd") == 0 ? 2 : 3;
    if (ordering == 3 && strcmp(setting, "metis") != 0)
        return false;
    qr_require(cusolverSpCreate(&handle) == CUSOLVER_STATUS_SUCCESS, "cuSOLVER does not start");
    qr_require(cusparseCreateMatDescr(&general) == CUSPARSE_STATUS_SUCCESS, "cuSPARSE does not start");
    return true;
}

static void *upload(const void *host, int64_t count, size_t size) {
    void *device = NULL;
    qr_require(cudaMalloc(&device, (size_t)count * size) == cudaSuccess, "out of memory");
    qr_require(cudaMemcpy(device, host, (size_t)count * size, cudaMemcpyHostToDevice) == cudaSuccess, "a copy failed");
    return device;
}

void qr_solve(const bench_csr *a, const double *b, double *x, qr_figures *figures) {
    qr_require(a->rows == a->cols, "csrlsvqr takes only square matrices");
    void *arrays[] = {upload(a->values, a->nonzeros, sizeof(double)), upload(a->offsets, a->rows + 1, sizeof(int32_t)),
                      upload(a->columns, a->nonzeros, sizeof(int32_t)), upload(b, a->rows, sizeof *b),
                      upload(x, a->cols, sizeof *x)};
    int singular = 0;
    const double start = bench_seconds();
    const cusolverStatus_t status =
        cusolverSpDcsrlsvqr(handle, (int)a->rows, (int)a->nonzeros, general, arrays[0], arrays[1], arrays[2], arrays[3],
                            0, ordering, arrays[4], &singular);
    qr_require(status == CUSOLVER_STATUS_SUCCESS && cudaDeviceSynchronize() == cudaSuccess, "csrlsvqr has failed");
    *figures = (qr_figures){.first_solution = bench_seconds() - start};
    qr_require(cudaMemcpy(x, arrays[4], (size_t)a->cols * sizeof *x, cudaMemcpyDeviceToHost) == cudaSuccess,
               "a copy failed");
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        (void)cudaFree(arrays[k]);
}
