/* What the parts of the runtime share. */
#ifndef EMULATOR_RUNTIME_H
#define EMULATOR_RUNTIME_H

#include "emulator/queue.h"

namespace emulator {

/* The device: a small sm_90. */
constexpr int MULTIPROCESSORS = 4;
constexpr int MAX_THREADS = 1024;
constexpr size_t DEFAULT_SHARED_BYTES = 48 << 10;
constexpr size_t MAX_SHARED_BYTES = 227 << 10;
constexpr size_t MULTIPROCESSOR_SHARED_BYTES = 228 << 10;
constexpr size_t DEVICE_BYTES = size_t(4) << 30;

/* Fills memory whose content CUDA leaves undefined: NaN as a real number, -1 as an integer. */
constexpr int POISON = 0xff;

/* Returns `error`, and keeps it for cudaGetLastError(). */
cudaError_t fail(cudaError_t error);

/* Whether an environment variable is set to something other than 0. */
bool switched_on(const char *name);

/* Fails, and spoils the capture, if the stream is capturing. */
cudaError_t forbid_capture(cudaStream_t stream);

/* The same for a strict capture begun by this host thread: for calls that may wait for the whole device. */
cudaError_t forbid_thread_capture();

bool is_capturing(cudaStream_t stream);

/* Runs the work that is waiting on every stream. */
void finish_all_work();

/* The kind of the allocation that holds `pointer`, and the bytes from there to its end. */
struct Extent {
    cudaMemoryType type;
    size_t bytes;
};
Extent extent_at(const void *pointer);

/* Pages that the host cannot touch, followed by one that nothing can. `bytes` is at least 1; NULL on failure. */
void *take_device_pages(size_t bytes);
void return_device_pages(void *memory, size_t bytes);

/* While one lives, this host thread may, or may not, touch device memory. */
class DeviceAccess {
  public:
    explicit DeviceAccess(bool allowed = true);
    ~DeviceAccess();

  private:
    int previous_rights;
};

/* Forgets the attributes of a kernel whose code is unloaded. */
void forget_kernel(const void *kernel);

/* The address that names a kernel given either as a function or as a cudaKernel_t. */
const void *kernel_address(const void *kernel);

} // namespace emulator

#endif
