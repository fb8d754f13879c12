/* Errors, and the description of the one device. */
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime.h"

using namespace emulator;

namespace {

thread_local cudaError_t last_error;

/* As in CUDA, a list that does not start with device 0 hides it. */
bool device_is_visible() {
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    return !list || list[0] == '0';
}

cudaError_t check_device(int device) {
    if (!device_is_visible())
        return fail(cudaErrorNoDevice);
    return device == 0 ? cudaSuccess : fail(cudaErrorInvalidDevice);
}

int attribute_value(cudaDeviceAttr attribute) {
    switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
        return MAX_THREADS;
    case cudaDevAttrMaxSharedMemoryPerBlock:
        return DEFAULT_SHARED_BYTES;
    case cudaDevAttrWarpSize:
        return 32;
    case cudaDevAttrMultiProcessorCount:
        return MULTIPROCESSORS;
    case cudaDevAttrMemoryClockRate:
        return 1000000;
    case cudaDevAttrGlobalMemoryBusWidth:
        return 64;
    case cudaDevAttrL2CacheSize:
        return 4 << 20;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
        return 2 * MAX_THREADS;
    case cudaDevAttrComputeCapabilityMajor:
        return 9;
    case cudaDevAttrComputeCapabilityMinor:
        return 0;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
        return MULTIPROCESSOR_SHARED_BYTES;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
        return MAX_SHARED_BYTES;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrMemoryPoolsSupported:
        return 1;
    }
    fault("device attribute %d is unknown", attribute);
}

} // namespace

cudaError_t emulator::fail(cudaError_t error) {
    return last_error = error;
}

bool emulator::switched_on(const char *name) {
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

cudaError_t cudaGetLastError() {
    return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaPeekAtLastError() {
    return last_error;
}

const char *cudaGetErrorName(cudaError_t error) {
#define NAME_CASE(name, number, text)                                                                                  \
    case name:                                                                                                         \
        return #name;
    switch (error) { EMULATOR_ERRORS(NAME_CASE) }
    return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
#define TEXT_CASE(name, number, text)                                                                                  \
    case name:                                                                                                         \
        return text;
    switch (error) { EMULATOR_ERRORS(TEXT_CASE) }
    return "unrecognized error code";
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    return cudaRuntimeGetVersion(version);
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = device_is_visible();
    return check_device(0);
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return check_device(0);
}

cudaError_t cudaSetDevice(int device) {
    return check_device(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    *value = attribute_value(attribute);
    return check_device(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    *properties = {"Emulated GPU", DEVICE_BYTES, DEFAULT_SHARED_BYTES, MAX_SHARED_BYTES, MULTIPROCESSOR_SHARED_BYTES};
    properties->major = attribute_value(cudaDevAttrComputeCapabilityMajor);
    properties->minor = attribute_value(cudaDevAttrComputeCapabilityMinor);
    properties->multiProcessorCount = MULTIPROCESSORS;
    properties->warpSize = attribute_value(cudaDevAttrWarpSize);
    properties->maxThreadsPerBlock = MAX_THREADS;
    properties->maxThreadsPerMultiProcessor = attribute_value(cudaDevAttrMaxThreadsPerMultiProcessor);
    properties->l2CacheSize = attribute_value(cudaDevAttrL2CacheSize);
    properties->memoryBusWidth = attribute_value(cudaDevAttrGlobalMemoryBusWidth);
    properties->cooperativeLaunch = properties->memoryPoolsSupported = 1;
    return check_device(device);
}

cudaError_t cudaDeviceSynchronize() {
    finish_all_work();
    return forbid_thread_capture();
}
