/* A stand-in for cuBLAS over OpenBLAS. That works on copies, because its threads may not touch device memory. */
#include <algorithm>
#include <cblas.h>
#include <cstring>
#include <vector>

#include "cublas_v2.h"
#include "emulator/queue.h"

struct cublasContext {
    cudaStream_t stream;
};

namespace {

/* A column-major matrix in device memory. Its copies have the stride tight(). */
template <typename T>
struct Operand {
    const T *values;
    int rows, cols, stride;

    Operand(const T *start, int m, int n, int leading, cublasOperation_t op = CUBLAS_OP_N)
        : values(start), rows(op ? n : m), cols(op ? m : n), stride(leading) {}

    int tight() const {
        return std::max(rows, 1);
    }

    bool valid() const {
        return rows >= 0 && cols >= 0 && stride >= tight();
    }

    std::vector<T> read() const {
        std::vector<T> copy((size_t)rows * cols);
        for (size_t j = 0; rows > 0 && j < (size_t)cols; j++)
            memcpy(&copy[j * rows], values + j * stride, rows * sizeof(T));
        return copy;
    }

    void write(const std::vector<T> &copy) const {
        for (size_t j = 0; rows > 0 && j < (size_t)cols; j++)
            memcpy((T *)values + j * stride, &copy[j * rows], rows * sizeof(T));
    }
};

CBLAS_TRANSPOSE convert(cublasOperation_t op) {
    return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

CBLAS_UPLO convert(cublasFillMode_t fill) {
    return fill == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper;
}

/* Queues `update`, which changes a copy of `result`. */
template <typename T, typename Update>
cublasStatus_t queue_update(cublasHandle_t handle, bool inputs_valid, Operand<T> result, Update update) {
    if (!inputs_valid || !result.valid())
        return CUBLAS_STATUS_INVALID_VALUE;
    const cudaError_t error = emulator::queue(handle->stream, [=] {
        std::vector<T> copy = result.read();
        update(copy.data(), result.tight());
        result.write(copy);
    });
    return error ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

template <auto blas, typename T>
cublasStatus_t gemm(EMULATOR_GEMM_PARAMETERS(T)) {
    const Operand<T> left(a, m, k, lda, op_a), right(b, k, n, ldb, op_b);
    return queue_update(handle, left.valid() && right.valid(), Operand<T>(c, m, n, ldc),
                        [=, alpha = *alpha, beta = *beta](T *result, int stride) {
                            blas(CblasColMajor, convert(op_a), convert(op_b), m, n, k, alpha, left.read().data(),
                                 left.tight(), right.read().data(), right.tight(), beta, result, stride);
                        });
}

template <auto blas, typename T>
cublasStatus_t syrk(EMULATOR_SYRK_PARAMETERS(T)) {
    const Operand<T> factor(a, n, k, lda, op);
    return queue_update(handle, factor.valid(), Operand<T>(c, n, n, ldc),
                        [=, alpha = *alpha, beta = *beta](T *result, int stride) {
                            blas(CblasColMajor, convert(fill), convert(op), n, k, alpha, factor.read().data(),
                                 factor.tight(), beta, result, stride);
                        });
}

template <auto blas, typename T>
cublasStatus_t trsm(EMULATOR_TRSM_PARAMETERS(T)) {
    const int order = side == CUBLAS_SIDE_LEFT ? m : n;
    const Operand<T> triangle(a, order, order, lda);
    return queue_update(handle, triangle.valid(), Operand<T>(b, m, n, ldb), [=, alpha = *alpha](T *result, int stride) {
        blas(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight, convert(fill), convert(op),
             diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, alpha, triangle.read().data(),
             triangle.tight(), result, stride);
    });
}

} // namespace

/* The real one allocates device memory, which a capture forbids. */
cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
    if (cudaFree(nullptr))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasContext();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t, void *workspace, size_t) {
    return (uintptr_t)workspace % 256 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) {
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm_v2(EMULATOR_GEMM_PARAMETERS(float)) {
    return gemm<cblas_sgemm>(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

cublasStatus_t cublasDgemm_v2(EMULATOR_GEMM_PARAMETERS(double)) {
    return gemm<cblas_dgemm>(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

cublasStatus_t cublasSsyrk_v2(EMULATOR_SYRK_PARAMETERS(float)) {
    return syrk<cblas_ssyrk>(handle, fill, op, n, k, alpha, a, lda, beta, c, ldc);
}

cublasStatus_t cublasDsyrk_v2(EMULATOR_SYRK_PARAMETERS(double)) {
    return syrk<cblas_dsyrk>(handle, fill, op, n, k, alpha, a, lda, beta, c, ldc);
}

cublasStatus_t cublasStrsm_v2(EMULATOR_TRSM_PARAMETERS(float)) {
    return trsm<cblas_strsm>(handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb);
}

cublasStatus_t cublasDtrsm_v2(EMULATOR_TRSM_PARAMETERS(double)) {
    return trsm<cblas_dtrsm>(handle, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb);
}
