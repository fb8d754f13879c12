/* The part of cuBLAS that the emulator supplies. Scalars are always passed in host memory. */
#ifndef EMULATOR_CUBLAS_V2_H
#define EMULATOR_CUBLAS_V2_H

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_EXECUTION_FAILED = 13
} cublasStatus_t;
typedef enum {
    CUBLAS_OP_N,
    CUBLAS_OP_T
} cublasOperation_t;
typedef enum {
    CUBLAS_FILL_MODE_LOWER,
    CUBLAS_FILL_MODE_UPPER
} cublasFillMode_t;
typedef enum {
    CUBLAS_SIDE_LEFT,
    CUBLAS_SIDE_RIGHT
} cublasSideMode_t;
typedef enum {
    CUBLAS_DIAG_NON_UNIT,
    CUBLAS_DIAG_UNIT
} cublasDiagType_t;
typedef enum {
    CUBLAS_DEFAULT_MATH = 0,
    CUBLAS_PEDANTIC_MATH = 2,
    CUBLAS_TF32_TENSOR_OP_MATH = 3
} cublasMath_t;
typedef struct cublasContext *cublasHandle_t;

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle);
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle);
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);

#define EMULATOR_GEMM_PARAMETERS(T)                                                                                    \
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const T *alpha,        \
        const T *a, int lda, const T *b, int ldb, const T *beta, T *c, int ldc
#define EMULATOR_SYRK_PARAMETERS(T)                                                                                    \
    cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t op, int n, int k, const T *alpha, const T *a,      \
        int lda, const T *beta, T *c, int ldc
#define EMULATOR_TRSM_PARAMETERS(T)                                                                                    \
    cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t op,                         \
        cublasDiagType_t diagonal, int m, int n, const T *alpha, const T *a, int lda, T *b, int ldb

cublasStatus_t cublasSgemm_v2(EMULATOR_GEMM_PARAMETERS(float));
cublasStatus_t cublasDgemm_v2(EMULATOR_GEMM_PARAMETERS(double));
cublasStatus_t cublasSsyrk_v2(EMULATOR_SYRK_PARAMETERS(float));
cublasStatus_t cublasDsyrk_v2(EMULATOR_SYRK_PARAMETERS(double));
cublasStatus_t cublasStrsm_v2(EMULATOR_TRSM_PARAMETERS(float));
cublasStatus_t cublasDtrsm_v2(EMULATOR_TRSM_PARAMETERS(double));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
