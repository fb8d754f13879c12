/* The CUDA entry points of a build without CUDA: there are no devices, so no CUDA context ever reaches the rest. */
#include "core/backend.h"

#if !CORRIE_WITH_CUDA

int corrie_device_count(const char **reason) {
    if (reason)
        *reason = "this build of Corrie has no CUDA back end";
    return 0;
}

corrie_status corrie_device_describe(int index, corrie_device_info *info) {
    (void)index, (void)info;
    return CORRIE_NO_DEVICE;
}

corrie_status corrie_cuda_open(corrie_context *context) {
    (void)context;
    return CORRIE_NO_DEVICE;
}

void corrie_cuda_close(corrie_context *context) {
    (void)context;
}

int corrie_cuda_select(int index) {
    return index;
}

void *corrie_cuda_allocate(corrie_context *context, size_t bytes, bool pinned) {
    (void)context, (void)bytes, (void)pinned;
    return NULL;
}

void corrie_cuda_release(corrie_context *context, void *memory, bool pinned) {
    (void)context, (void)memory, (void)pinned;
}

#endif
