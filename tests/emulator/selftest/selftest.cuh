/* What the emulator's own tests share. */
#ifndef EMULATOR_SELFTEST_CUH
#define EMULATOR_SELFTEST_CUH

#include <cuda_runtime.h>
#include <setjmp.h>
#include <stdarg.h>
#include <vector>

extern "C" {
#include <cmocka.h>
}

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

constexpr unsigned ALL = 0xffffffffU;

extern __shared__ __align__(16) char corrie_dynamic_shared[];

/* Device memory that lasts for a scope. */
template <typename T>
struct Buffer {
    T *data;
    size_t count;

    explicit Buffer(size_t length) : count(length) {
        assert_cuda(cudaMalloc(&data, count * sizeof(T)));
    }
    explicit Buffer(const std::vector<T> &values) : Buffer(values.size()) {
        assert_cuda(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() {
        cudaFree(data);
    }

    std::vector<T> read() const {
        std::vector<T> values(count);
        assert_cuda(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }

    bool holds(const std::vector<T> &values) const {
        return read() == values;
    }
};

template <typename Kernel, typename... Arguments>
cudaError_t launch(cudaLaunchConfig_t config, Kernel kernel, Arguments... arguments) {
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

int run_kernel_tests(const char *group);
int run_runtime_tests();
int run_library_tests();
int run_fault_tests();

#endif
