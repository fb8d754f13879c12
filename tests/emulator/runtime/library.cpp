/* Loading and launching code compiled at run time. */
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

#include "cuda_runtime.h"
#include "image.h"
#include "runtime.h"
#include "static_shared.h"

using namespace emulator;

/* The object lies in an anonymous file, which stays open so that its path names no other. */
struct CUlib_st {
    int file;
    void *object;
};

namespace {

struct LoadedKernel {
    Kernel kernel;
    cudaLibrary_t library;
};

std::mutex mutex;
auto &kernels =
    *new std::map<const void *, LoadedKernel>; /* a cudaKernel_t is the address of the describing function */

std::string path_of(int file) {
    return "/proc/self/fd/" + std::to_string(file);
}

Kernel find_kernel(const void *handle) {
    std::lock_guard lock(mutex);
    const auto found = kernels.find(handle);
    return found == kernels.end() ? Kernel{} : found->second.kernel;
}

} // namespace

const void *emulator::kernel_address(const void *kernel) {
    const Kernel found = find_kernel(kernel);
    return found.function ? (const void *)found.function : kernel;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *image, cudaJitOption *, void **, unsigned,
                                cudaLibraryOption *, void **, unsigned) {
    ImageHeader header;
    if (strncmp((const char *)image, header.version, sizeof header.version) != 0)
        return fail(cudaErrorInvalidKernelImage);
    memcpy(&header, image, sizeof header);
    const int file = memfd_create("kernels", MFD_CLOEXEC);
    void *object = nullptr;
    if (write(file, (const char *)image + sizeof header, header.object_bytes) == (ssize_t)header.object_bytes)
        object = dlopen(path_of(file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!object) {
        close(file);
        return fail(cudaErrorInvalidKernelImage);
    }
    *library = new CUlib_st{file, object};
    return cudaSuccess;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
    if (!library)
        return fail(cudaErrorInvalidValue);
    finish_all_work();
    StaticSharedPoison::forget_files();
    std::lock_guard lock(mutex);
    for (auto entry = kernels.begin(); entry != kernels.end();) {
        const bool unloaded = entry->second.library == library;
        if (unloaded)
            forget_kernel((const void *)entry->second.kernel.function);
        entry = unloaded ? kernels.erase(entry) : std::next(entry);
    }
    dlclose(library->object);
    close(library->file);
    delete library;
    return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
    void *describe = dlsym(library->object, (std::string(DESCRIBE_PREFIX) + name).c_str());
    if (!describe)
        return fail(cudaErrorSymbolNotFound);
    std::lock_guard lock(mutex);
    kernels[describe].library = library;
    ((void (*)(Kernel *))describe)(&kernels[describe].kernel);
    *kernel = (cudaKernel_t)describe;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
    const Kernel found = find_kernel(kernel);
    return found.function ? launch(*config, found, arguments) : fail(cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    const cudaLaunchConfig_t config = {grid, block, shared_bytes, stream, nullptr, 0};
    return cudaLaunchKernelExC(&config, kernel, arguments);
}
