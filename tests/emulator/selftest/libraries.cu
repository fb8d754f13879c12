/* The stand-ins for CUB and NVRTC. */
#include <cub/cub.cuh>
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

int run_library_tests() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(cub_sorts_and_scans),
        cmocka_unit_test(compiled_kernels_run),
        cmocka_unit_test(source_sees_no_system_headers),
    };
    return cmocka_run_group_tests_name("libraries", tests, nullptr, nullptr);
}
