#ifndef EMULATOR_CUB_DEVICE_SCAN_CUH
#define EMULATOR_CUB_DEVICE_SCAN_CUH

#include "../../cuda_runtime.h"
#include "../scratch.cuh"

namespace cub {

struct DeviceScan {
    template <typename T>
    static cudaError_t ExclusiveSum(void *scratch, size_t &bytes, const T *in, T *out, int64_t count,
                                    cudaStream_t stream = 0) {
        return emulator::queue_with_scratch(scratch, bytes, stream, [=] {
            T sum = 0;
            for (int64_t i = 0; i < count; i++) {
                const T value = in[i];
                out[i] = sum;
                sum = emulator::wrapping_sum(sum, value);
            }
        });
    }

    template <typename T>
    static cudaError_t ExclusiveSum(void *scratch, size_t &bytes, T *values, int64_t count, cudaStream_t stream = 0) {
        return ExclusiveSum(scratch, bytes, values, values, count, stream);
    }
};

} // namespace cub

#endif
