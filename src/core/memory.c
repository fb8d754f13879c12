/* Arenas, the memory limit, and the way to each back end's copies. */
#include "core/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/backend.h"
#include "core/overcommit.h"

enum {
    HOST_ALIGNMENT = 64,
    HUGE_PAGE = 2 << 20,
    TRIFLING_BYTES = 16 << 20 /* any host has so many, and asking takes longer than a small factorisation */
};

typedef enum memory_kind {
    HOST_MEMORY,
    DEVICE_MEMORY,
    PINNED_MEMORY
} memory_kind;

/* Host memory follows its record, in one block. */
typedef struct corrie_allocation {
    _Alignas(HOST_ALIGNMENT) struct corrie_allocation *older;
    void *memory;
    size_t bytes;
    memory_kind kind;
    bool counted; /* towards the memory limit */
} allocation;

static void *take_host(const corrie_context *context, size_t bytes) {
    const corrie_context_options *options = &context->options;
    if (options->allocate)
        return options->allocate(options->allocator_data, bytes, CORRIE_HOST, NULL);
    /* Huge pages spare a large array most of its page faults, which otherwise cost more than filling it. */
    const bool large = bytes >= 2 * (size_t)HUGE_PAGE;
    void *memory = NULL;
    if (!corrie_promise_host_bytes(bytes))
        return NULL;
    if (posix_memalign(&memory, large ? HUGE_PAGE : HOST_ALIGNMENT, bytes) != 0) {
        corrie_return_host_bytes(bytes);
        return NULL;
    }
    if (large)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static size_t host_block_bytes(memory_kind kind, size_t bytes) {
    return sizeof(allocation) + (kind == HOST_MEMORY ? bytes : 0);
}

static void release_record(const corrie_context *context, allocation *record) {
    const corrie_context_options *options = &context->options;
    const size_t bytes = host_block_bytes(record->kind, record->bytes);
    if (options->release) {
        options->release(options->allocator_data, record, bytes, CORRIE_HOST, NULL);
    } else {
        corrie_return_host_bytes(bytes);
        free(record);
    }
}

static void *take_from_gpu(corrie_context *context, memory_kind kind, size_t bytes) {
    const corrie_context_options *options = &context->options;
    if (kind == DEVICE_MEMORY && options->allocate)
        return options->allocate(options->allocator_data, bytes, CORRIE_DEVICE, context->stream);
    return corrie_cuda_allocate(context, bytes, kind == PINNED_MEMORY);
}

static void release(corrie_context *context, allocation *record) {
    const corrie_context_options *options = &context->options;
    if (record->counted)
        __atomic_sub_fetch(&context->memory_in_use, (int64_t)record->bytes, __ATOMIC_RELAXED);
    if (record->kind == DEVICE_MEMORY && options->release)
        options->release(options->allocator_data, record->memory, record->bytes, CORRIE_DEVICE, context->stream);
    else if (record->kind != HOST_MEMORY)
        corrie_cuda_release(context, record->memory, record->kind == PINNED_MEMORY);
    release_record(context, record);
}

static void count_in_use(corrie_context *context, int64_t bytes) {
    const int64_t in_use = __atomic_add_fetch(&context->memory_in_use, bytes, __ATOMIC_RELAXED);
#pragma omp critical(corrie_memory_peak)
    context->memory_peak = corrie_max(context->memory_peak, in_use);
}

static int64_t left_by_limit(const corrie_context *context) {
    const int64_t limit = context->options.memory_limit;
    return limit == CORRIE_AUTO ? INT64_MAX : limit - __atomic_load_n(&context->memory_in_use, __ATOMIC_RELAXED);
}

static void *refuse(corrie_arena *arena, const char *where, double bytes, bool counted) {
    corrie_context *context = arena->context;
    if (counted)
        corrie_set_message(context, "out of memory %s: %.0f more bytes were needed, with %lld in use", where, bytes,
                           (long long)context->memory_in_use);
    else
        corrie_set_message(context, "out of memory %s: %.0f bytes were needed", where, bytes);
    arena->status = CORRIE_OUT_OF_MEMORY;
    return NULL;
}

static void *take(corrie_arena *arena, memory_kind kind, bool counted, int64_t count, size_t size) {
    corrie_context *context = arena->context;
    if (arena->status != CORRIE_OK)
        return NULL;
    const char *where = kind == DEVICE_MEMORY ? "on the GPU" : "on the host";
    const double wanted = (double)count * (double)size;
    if (count < 0 || wanted > 0x1p60)
        return refuse(arena, where, wanted, counted);
    const size_t bytes = wanted > 0 ? (size_t)count * size : 1;
    if (counted && (int64_t)bytes > left_by_limit(context))
        return refuse(arena, "under the memory limit", wanted, counted);

    allocation *record = take_host(context, host_block_bytes(kind, bytes));
    if (!record)
        return refuse(arena, "on the host", wanted, counted);
    void *memory = kind == HOST_MEMORY ? record + 1 : take_from_gpu(context, kind, bytes);
    *record = (allocation){arena->newest, memory, bytes, kind, counted};
    if (!memory) {
        release_record(context, record);
        return refuse(arena, where, wanted, counted);
    }
    if (counted)
        count_in_use(context, (int64_t)bytes);
    arena->newest = record;
    return memory;
}

void *corrie_host_alloc(corrie_arena *arena, int64_t count, size_t size) {
    return take(arena, HOST_MEMORY, false, count, size);
}

void *corrie_backend_alloc(corrie_arena *arena, int64_t count, size_t size) {
    return take(arena, corrie_on_gpu(arena->context) ? DEVICE_MEMORY : HOST_MEMORY, true, count, size);
}

void *corrie_pinned_alloc(corrie_arena *arena, int64_t count, size_t size) {
    return take(arena, corrie_on_gpu(arena->context) ? PINNED_MEMORY : HOST_MEMORY, false, count, size);
}

void *corrie_host_zeros(corrie_arena *arena, int64_t count, size_t size) {
    void *memory = corrie_host_alloc(arena, count, size);
    if (memory)
        corrie_backend_cpu.fill_bytes(arena->context, memory, 0, (size_t)count * size);
    return memory;
}

void *corrie_backend_zeros(corrie_arena *arena, int64_t count, size_t size) {
    void *memory = corrie_backend_alloc(arena, count, size);
    if (memory)
        corrie_fill_bytes(arena->context, memory, 0, (size_t)count * size);
    return memory;
}

void *corrie_backend_clone(corrie_arena *arena, const void *host, int64_t count, size_t size) {
    void *memory = corrie_backend_alloc(arena, count, size);
    if (memory)
        corrie_upload(arena->context, memory, host, (size_t)count * size);
    return memory;
}

void *corrie_host_resize(corrie_arena *arena, void *memory, int64_t count, size_t size) {
    void *resized = corrie_host_alloc(arena, count, size);
    if (resized && memory) {
        const size_t old_bytes = ((const allocation *)memory - 1)->bytes, new_bytes = (size_t)count * size;
        corrie_host_copy(arena->context, resized, memory, old_bytes < new_bytes ? old_bytes : new_bytes);
        corrie_free(arena, memory);
    }
    return resized; // NOLINT(clang-analyzer-unix.Malloc): it cannot be the block that was freed
}

void corrie_free(corrie_arena *arena, void *memory) {
    if (!memory)
        return;
    for (allocation **link = &arena->newest; *link; link = &(*link)->older) {
        allocation *record = *link;
        if (record->memory == memory) {
            *link = record->older;
            release(arena->context, record);
            return;
        }
    }
}

void corrie_arena_release(corrie_arena *arena) {
    corrie_context *context = arena->context;
    allocation *record = arena->newest;
    arena->newest = NULL;
    arena->status = CORRIE_OK;
    while (record) {
        allocation *older = record->older;
        release(context, record);
        record = older;
    }
}

void corrie_arena_adopt(corrie_arena *to, corrie_arena *from) {
    allocation **end = &from->newest;
    while (*end)
        end = &(*end)->older;
    *end = to->newest;
    to->newest = from->newest;
    from->newest = NULL;
}

int64_t corrie_memory_available(corrie_context *context) {
    return corrie_min(left_by_limit(context),
                      context->steps->free_bytes(context) + context->steps->pooled_bytes(context));
}

bool corrie_memory_fits(corrie_context *context, int64_t bytes) {
    if (bytes > left_by_limit(context))
        return false;
    if (!corrie_on_gpu(context) && bytes <= TRIFLING_BYTES)
        return true;
    return bytes <= context->steps->pooled_bytes(context) || bytes <= corrie_memory_available(context);
}

void corrie_fill_bytes(corrie_context *context, void *backend, int byte, size_t bytes) {
    if (bytes > 0)
        context->steps->fill_bytes(context, backend, byte, bytes);
}

void corrie_copy(corrie_context *context, void *backend_to, const void *backend_from, size_t bytes) {
    if (bytes > 0 && backend_to != backend_from)
        context->steps->copy(context, backend_to, backend_from, bytes);
}

void corrie_upload(corrie_context *context, void *backend, const void *host, size_t bytes) {
    if (bytes > 0)
        context->steps->upload(context, backend, host, bytes);
}

corrie_status corrie_download(corrie_context *context, void *host, const void *backend, size_t bytes) {
    return bytes > 0 ? context->steps->download(context, host, backend, bytes) : corrie_wait(context);
}

corrie_status corrie_wait(corrie_context *context) {
    return context->steps->wait(context);
}

corrie_status corrie_replay_run(corrie_context *context, corrie_replay *replay, corrie_status (*body)(void *data),
                                void *data) {
    return context->steps->replay(context, replay, body, data);
}

void corrie_replay_release(corrie_context *context, corrie_replay *replay) {
    if (replay->graph)
        context->steps->forget(replay);
    replay->graph = NULL;
}
