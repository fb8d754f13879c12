/* Copies and fills, with their direction and extent checked. */
#include <cstring>

#include "runtime.h"

using namespace emulator;

namespace {

enum class Side {
    host,
    device,
    either
};

struct Direction {
    Side to, from;
};

/* In the order of cudaMemcpyKind. */
constexpr Direction DIRECTIONS[] = {{Side::host, Side::host},
                                    {Side::device, Side::host},
                                    {Side::host, Side::device},
                                    {Side::device, Side::device},
                                    {Side::either, Side::either}};

/* Page-locked memory belongs to both sides. */
bool lies_on(Side side, const void *memory, size_t pitch, size_t width, size_t height) {
    const Extent extent = extent_at(memory);
    if (!memory || (height - 1) * pitch + width > extent.bytes)
        return false;
    return side == Side::either ||
           extent.type != (side == Side::host ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered);
}

} // namespace

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
    if (width == 0 || height == 0)
        return cudaSuccess;
    if (width > to_pitch || width > from_pitch)
        return fail(cudaErrorInvalidPitchValue);
    if (!lies_on(DIRECTIONS[kind].to, to, to_pitch, width, height) ||
        !lies_on(DIRECTIONS[kind].from, from, from_pitch, width, height))
        return fail(cudaErrorInvalidValue);
    const cudaError_t error = queue(stream, [=] {
        for (size_t row = 0; row < height; row++)
            memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width);
    });
    /* CUDA is done with pageable memory when the call returns. */
    const bool pageable =
        extent_at(to).type == cudaMemoryTypeUnregistered || extent_at(from).type == cudaMemoryTypeUnregistered;
    return pageable && !is_capturing(stream) ? cudaStreamSynchronize(stream) : error;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    if (const cudaError_t error = forbid_thread_capture())
        return error;
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
    return error ? error : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemset2DAsync(void *memory, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream) {
    if (width == 0 || height == 0)
        return cudaSuccess;
    if (width > pitch || !lies_on(Side::device, memory, pitch, width, height))
        return fail(cudaErrorInvalidValue);
    return queue(stream, [=] {
        for (size_t row = 0; row < height; row++)
            memset((char *)memory + row * pitch, byte, width);
    });
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(memory, bytes, byte, bytes, 1, stream);
}

cudaError_t cudaMemset(void *memory, int byte, size_t bytes) {
    return cudaMemsetAsync(memory, byte, bytes, nullptr);
}
