/* CUB's two-call protocol: a call without scratch memory only asks for its size. */
#ifndef EMULATOR_CUB_SCRATCH_CUH
#define EMULATOR_CUB_SCRATCH_CUH

#include "../emulator/queue.h"

namespace emulator {

inline cudaError_t queue_with_scratch(void *scratch, size_t &bytes, cudaStream_t stream, std::function<void()> work) {
    constexpr size_t needed = 256;
    if (!scratch) {
        bytes = needed;
        return cudaSuccess;
    }
    if (bytes < needed)
        return cudaErrorInvalidValue;
    const cudaError_t error = cudaMemsetAsync(scratch, 0xff, needed, stream);
    return error ? error : queue(stream, std::move(work));
}

} // namespace emulator

#endif
