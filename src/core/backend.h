/* What the core needs of a back end. */
#ifndef CORRIE_CORE_BACKEND_H
#define CORRIE_CORE_BACKEND_H

#include "core/memory.h"
#include "core/replay.h"

CORRIE_BEGIN_C

typedef struct corrie_backend_steps {
    int64_t (*free_bytes)(corrie_context *context);
    int64_t (*pooled_bytes)(corrie_context *context); /* reserved by the context, and not in use */
    void (*fill_bytes)(corrie_context *context, void *backend, int byte, size_t bytes);
    void (*copy)(corrie_context *context, void *to, const void *from, size_t bytes);
    void (*upload)(corrie_context *context, void *backend, const void *host, size_t bytes);
    corrie_status (*download)(corrie_context *context, void *host, const void *backend, size_t bytes);
    corrie_status (*wait)(corrie_context *context);

    /* Views of back-end memory. find_non_finite() lowers *first to the row-major number of any such element. */
    void (*convert)(corrie_context *context, const corrie_array *to, const corrie_array *from);
    void (*find_non_finite)(corrie_context *context, const corrie_array *array, uint64_t *first);
    bool (*is_at)(const corrie_context *context, const void *memory, corrie_location location);

    corrie_status (*replay)(corrie_context *context, corrie_replay *replay, corrie_status (*body)(void *), void *data);
    void (*forget)(corrie_replay *replay);
} corrie_backend_steps;

extern const corrie_backend_steps corrie_backend_cpu, corrie_backend_cuda;

/* memcpy() on the context's threads. */
void corrie_host_copy(corrie_context *context, void *to, const void *from, size_t bytes);

/* The same, past the caches where the processor allows: the bus reads memory faster than it does other cores' caches.
 * `to` is aligned to 16 bytes. */
void corrie_host_copy_uncached(corrie_context *context, void *to, const void *from, size_t bytes);

/* Only a CUDA context calls these. corrie_cuda_select() returns the device that was current. */
corrie_status corrie_cuda_open(corrie_context *context);
void corrie_cuda_close(corrie_context *context);
int corrie_cuda_select(int index);
void *corrie_cuda_allocate(corrie_context *context, size_t bytes, bool pinned);
void corrie_cuda_release(corrie_context *context, void *memory, bool pinned);

CORRIE_END_C

#endif
