/* Putting host functions on a stream in the place of device work: for the runtime and the stand-in libraries. */
#ifndef EMULATOR_QUEUE_H
#define EMULATOR_QUEUE_H

#include <functional>

#include "../cuda_runtime_api.h"
#include "kernel.h"

namespace emulator {

/* Queues `work`, which will have access to device memory, or records it if the stream is capturing. */
EMULATOR_EXPORT cudaError_t queue(cudaStream_t stream, std::function<void()> work);

} // namespace emulator

#endif
