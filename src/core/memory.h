/* Memory, and moving bytes. "Back-end memory" is the GPU's in a CUDA context and the host's in a CPU context. */
#ifndef CORRIE_CORE_MEMORY_H
#define CORRIE_CORE_MEMORY_H

#include "core/context.h"

CORRIE_BEGIN_C

/* Owns allocations and frees them together. Start one as {.context = context}. After a failure `status` stays set and
 * every request returns NULL, so a run of requests needs one check at its end. Threads may each use an arena of their
 * own for host memory. */
typedef struct corrie_arena {
    corrie_context *context;
    struct corrie_allocation *newest;
    corrie_status status;
} corrie_arena;

/* Each returns `count` elements of `size` bytes, not cleared, and a valid pointer even for none. Back-end memory counts
 * towards the memory limit, and is taken and freed in stream order. Page-locked memory is slow to get. */
void *corrie_host_alloc(corrie_arena *arena, int64_t count, size_t size);
void *corrie_backend_alloc(corrie_arena *arena, int64_t count, size_t size);
void *corrie_pinned_alloc(corrie_arena *arena, int64_t count, size_t size);

void *corrie_host_zeros(corrie_arena *arena, int64_t count, size_t size);
void *corrie_backend_zeros(corrie_arena *arena, int64_t count, size_t size);

/* Back-end memory that holds a copy of host memory. */
void *corrie_backend_clone(corrie_arena *arena, const void *host, int64_t count, size_t size);

/* As realloc(), for host memory. `memory` may be NULL, and stays valid on failure. */
void *corrie_host_resize(corrie_arena *arena, void *memory, int64_t count, size_t size);

/* Frees one allocation early, in time proportional to the number of newer ones. Accepts NULL. */
void corrie_free(corrie_arena *arena, void *memory);

/* Frees everything and clears the status. The arena may lie inside its own memory, or be all zero. */
void corrie_arena_release(corrie_arena *arena);

/* Moves the allocations of `from` to `to`. */
void corrie_arena_adopt(corrie_arena *to, corrie_arena *from);

/* Bytes of back-end memory that can still be had: the smaller of what the limit leaves and what is free. Asking a GPU
 * is slow; corrie_memory_fits() asks only when the memory that the context has pooled does not settle it. */
int64_t corrie_memory_available(corrie_context *context);
bool corrie_memory_fits(corrie_context *context, int64_t bytes);

/* These queue work on the stream. A failure shows at the next wait, download or corrie_leave(). */
void corrie_fill_bytes(corrie_context *context, void *backend, int byte, size_t bytes);
void corrie_copy(corrie_context *context, void *backend_to, const void *backend_from, size_t bytes);

/* The host memory may be reused on return. Large uploads pass through page-locked buffers on several threads. */
void corrie_upload(corrie_context *context, void *backend, const void *host, size_t bytes);

/* These two wait for the stream. */
corrie_status corrie_download(corrie_context *context, void *host, const void *backend, size_t bytes);
corrie_status corrie_wait(corrie_context *context);

CORRIE_END_C

#endif
