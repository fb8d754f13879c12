/* The stand-ins for CUB, NVRTC and cuBLAS. */
#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <nvrtc.h>
#include <string>

#include "selftest.cuh"

static void cub_sorts_and_scans(void **) {
    const Buffer<int> keys({7, 1, 3, 5, 2}), values({0, 1, 2, 3, 4}), sorted_keys(5), sorted(5);
    size_t bytes;
    assert_cuda(cub::DeviceScan::ExclusiveSum(nullptr, bytes, keys.data, keys.data, 5));
    const Buffer<char> scratch(bytes);
    assert_cuda(cub::DeviceRadixSort::SortPairs(scratch.data, bytes, keys.data, sorted_keys.data, values.data,
                                                sorted.data, 5, 0, 2));
    assert_true(sorted_keys.holds({1, 5, 2, 7, 3}) && sorted.holds({1, 3, 4, 0, 2}));
    assert_cuda(cub::DeviceScan::ExclusiveSum(scratch.data, bytes, keys.data, keys.data, 5));
    assert_true(keys.holds({0, 7, 8, 11, 16}));
}

/* The image, or else the log. */
static std::string compile(const char *source, nvrtcResult expected) {
    const char *const options[] = {"--gpu-architecture=sm_90", "-DCOUNT=4"};
    nvrtcProgram program;
    assert_int_equal(nvrtcCreateProgram(&program, source, "test", 0, nullptr, nullptr), NVRTC_SUCCESS);
    assert_int_equal(nvrtcCompileProgram(program, 2, options), expected);
    size_t bytes;
    (expected ? nvrtcGetProgramLogSize : nvrtcGetCUBINSize)(program, &bytes);
    std::string result(bytes, 0);
    (expected ? nvrtcGetProgramLog : nvrtcGetCUBIN)(program, result.data());
    nvrtcDestroyProgram(&program);
    return result;
}

static const char REVERSE_SOURCE[] = R"(
    typedef long long int64_t;
    struct job { double *values; int64_t power; };
    extern "C" __global__ void __launch_bounds__(COUNT, 1) reverse(const __grid_constant__ job arguments) {
        __shared__ double powers[COUNT];
        powers[threadIdx.x] = pow(arguments.values[threadIdx.x], (double)arguments.power);
        __syncthreads();
        arguments.values[threadIdx.x] = powers[COUNT - 1 - threadIdx.x];
    }
    #if COUNT > 4
    extern "C" __global__ void absent(job arguments) {}
    #endif
)";

static cudaError_t load(cudaLibrary_t *library, const std::string &image) {
    return cudaLibraryLoadData(library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
}

static void compiled_kernels_run(void **) {
    std::string image = compile(REVERSE_SOURCE, NVRTC_SUCCESS);
    cudaLibrary_t library;
    cudaKernel_t kernel;
    assert_cuda(load(&library, image));
    assert_int_equal(cudaLibraryGetKernel(&kernel, library, "absent"), cudaErrorSymbolNotFound);
    assert_cuda(cudaLibraryGetKernel(&kernel, library, "reverse"));

    const Buffer<double> values({1, 2, 3, 4});
    struct {
        double *values;
        int64_t power;
    } job = {values.data, 2};
    void *arguments[] = {&job};
    assert_cuda(cudaLaunchKernel(kernel, 1, 4, arguments, 0, nullptr));
    assert_true(values.holds({16, 9, 4, 1}));
    assert_cuda(cudaLibraryUnload(library));
    assert_int_equal(cudaLaunchKernel(kernel, 1, 4, arguments, 0, nullptr), cudaErrorInvalidDeviceFunction);

    image[12] ^= 1; /* as if from another version */
    assert_int_equal(load(&library, image), cudaErrorInvalidKernelImage);
}

static void source_sees_no_system_headers(void **) {
    assert_non_null(strstr(compile("double x = INFINITY;", NVRTC_ERROR_COMPILATION).c_str(), "INFINITY"));
}

static void cublas_multiplies_and_solves(void **) {
    cublasHandle_t handle;
    assert_int_equal(cublasCreate_v2(&handle), 0);
    const double one = 1, zero = 0;
    const Buffer<double> lower({2, 1, 99, 0, 4}), product({9, 9, 9, 9}); /* 2 by 2, with strides 3 and 2 */
    assert_int_equal(
        cublasDsyrk_v2(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 2, 2, &one, lower.data, 3, &zero, product.data, 2),
        0);
    assert_true(product.holds({4, 2, 9, 17}));
    assert_int_equal(cublasDgemm_v2(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, lower.data, 3, lower.data, 3,
                                    &zero, product.data, 2),
                     0);
    assert_true(product.holds({4, 2, 2, 17}));
    assert_int_equal(cublasDtrsm_v2(handle, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                                    CUBLAS_DIAG_NON_UNIT, 2, 2, &one, lower.data, 3, product.data, 2),
                     0);
    assert_true(product.holds({2, 1, 0, 4}));
    assert_int_equal(
        cublasDsyrk_v2(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 2, 2, &one, lower.data, 1, &zero, product.data, 2),
        CUBLAS_STATUS_INVALID_VALUE);
    cublasDestroy_v2(handle);
}

int run_library_tests() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(cub_sorts_and_scans),
        cmocka_unit_test(compiled_kernels_run),
        cmocka_unit_test(source_sees_no_system_headers),
        cmocka_unit_test(cublas_multiplies_and_solves),
    };
    return cmocka_run_group_tests_name("libraries", tests, nullptr, nullptr);
}
