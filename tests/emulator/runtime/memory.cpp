/* Allocating device and page-locked memory, and knowing what a pointer points into. */
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "runtime.h"

using namespace emulator;

/* A pool keeps nothing back. Its count is shared because allocations may outlive it. */
struct CUmemPoolHandle_st {
    std::shared_ptr<uint64_t> used = std::make_shared<uint64_t>(0);
    uint64_t release_threshold = 0;
};

namespace {

enum class Origin {
    device,
    pinned,
    registered
};

struct Allocation {
    size_t bytes;
    Origin origin;
    std::shared_ptr<uint64_t> pool_used;
};

std::mutex mutex;
auto &allocations = *new std::map<const char *, Allocation>;
size_t device_bytes_used;

cudaError_t allocate_device(void **memory, size_t bytes, cudaMemPool_t pool) {
    *memory = nullptr;
    if (bytes == 0)
        return cudaSuccess;
    std::lock_guard lock(mutex);
    if (bytes > DEVICE_BYTES - device_bytes_used || !(*memory = take_device_pages(bytes)))
        return fail(cudaErrorMemoryAllocation);
    allocations[(char *)*memory] = {bytes, Origin::device, pool ? pool->used : nullptr};
    device_bytes_used += bytes;
    if (pool)
        *pool->used += bytes;
    return cudaSuccess;
}

/* Forgets an allocation, and gives its size. */
cudaError_t strike_off(void *memory, Origin origin, size_t *bytes) {
    std::lock_guard lock(mutex);
    const auto found = allocations.find((char *)memory);
    if (found == allocations.end() || found->second.origin != origin)
        return fail(origin == Origin::registered ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue);
    const Allocation &allocation = found->second;
    if (allocation.pool_used)
        *allocation.pool_used -= allocation.bytes;
    if (origin == Origin::device)
        device_bytes_used -= allocation.bytes;
    *bytes = allocation.bytes;
    allocations.erase(found);
    return cudaSuccess;
}

/* As in CUDA, this waits for the device. */
cudaError_t release(void *memory, Origin origin) {
    if (const cudaError_t error = forbid_thread_capture(); error || !memory)
        return error;
    finish_all_work();
    size_t bytes;
    if (const cudaError_t error = strike_off(memory, origin, &bytes))
        return error;
    if (origin == Origin::device)
        return_device_pages(memory, bytes);
    else if (origin == Origin::pinned)
        free(memory);
    return cudaSuccess;
}

} // namespace

Extent emulator::extent_at(const void *pointer) {
    std::lock_guard lock(mutex);
    const auto after = allocations.upper_bound((const char *)pointer);
    if (after != allocations.begin()) {
        const auto &[start, allocation] = *std::prev(after);
        const size_t offset = (const char *)pointer - start;
        if (offset < allocation.bytes)
            return {allocation.origin == Origin::device ? cudaMemoryTypeDevice : cudaMemoryTypeHost,
                    allocation.bytes - offset};
    }
    return {cudaMemoryTypeUnregistered, SIZE_MAX};
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    const cudaError_t error = forbid_thread_capture();
    return error ? error : allocate_device(memory, bytes, nullptr);
}

cudaError_t cudaFree(void *memory) {
    return release(memory, Origin::device);
}

cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    const cudaError_t error = forbid_capture(stream);
    return error ? error : allocate_device(memory, bytes, pool);
}

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream) {
    return cudaMallocFromPoolAsync(memory, bytes, nullptr, stream);
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
    if (const cudaError_t error = forbid_capture(stream); error || !memory)
        return error;
    size_t bytes;
    if (const cudaError_t error = strike_off(memory, Origin::device, &bytes))
        return error;
    return queue(stream, [=] { return_device_pages(memory, bytes); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    if (properties->allocType != cudaMemAllocationTypePinned ||
        properties->location.type != cudaMemLocationTypeDevice || properties->location.id != 0)
        return fail(cudaErrorInvalidValue);
    *pool = new CUmemPoolHandle_st;
    return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    if (!pool)
        return fail(cudaErrorInvalidValue);
    delete pool;
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    if (!pool || attribute != cudaMemPoolAttrReleaseThreshold)
        return fail(cudaErrorInvalidValue);
    memcpy(&pool->release_threshold, value, sizeof(uint64_t));
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void *value) {
    if (!pool)
        return fail(cudaErrorInvalidValue);
    std::lock_guard lock(mutex);
    memcpy(value, attribute == cudaMemPoolAttrReleaseThreshold ? &pool->release_threshold : pool->used.get(),
           sizeof(uint64_t));
    return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) {
    return pool ? cudaSuccess : fail(cudaErrorInvalidValue);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    std::lock_guard lock(mutex);
    *available = DEVICE_BYTES - device_bytes_used;
    *total = DEVICE_BYTES;
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) {
    *memory = nullptr;
    if (const cudaError_t error = forbid_thread_capture(); error || bytes == 0)
        return error;
    if (bytes > DEVICE_BYTES || posix_memalign(memory, 256, bytes))
        return fail(cudaErrorMemoryAllocation);
    memset(*memory, POISON, bytes);
    std::lock_guard lock(mutex);
    allocations[(char *)*memory] = {bytes, Origin::pinned, nullptr};
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    return cudaHostAlloc(memory, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *memory) {
    return release(memory, Origin::pinned);
}

cudaError_t cudaHostRegister(void *memory, size_t bytes, unsigned) {
    if (!memory || bytes == 0)
        return fail(cudaErrorInvalidValue);
    std::lock_guard lock(mutex);
    const auto after = allocations.lower_bound((char *)memory + bytes);
    if (after != allocations.begin() && std::prev(after)->first + std::prev(after)->second.bytes > memory)
        return fail(cudaErrorHostMemoryAlreadyRegistered);
    allocations[(char *)memory] = {bytes, Origin::registered, nullptr};
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *memory) {
    return release(memory, Origin::registered);
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned) {
    if (extent_at(host).type != cudaMemoryTypeHost)
        return fail(cudaErrorInvalidValue);
    *device = host;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    const cudaMemoryType type = extent_at(pointer).type;
    const bool known = type != cudaMemoryTypeUnregistered;
    *attributes = {type, known ? 0 : -2, known ? (void *)pointer : nullptr,
                   type == cudaMemoryTypeDevice ? nullptr : (void *)pointer};
    return cudaSuccess;
}
