/* Compiling CUDA source at run time, with a cache in the context and another on disk. */
#ifndef CORRIE_CORE_JIT_H
#define CORRIE_CORE_JIT_H

#include "core/memory.h"

CORRIE_BEGIN_C

/* Loaded code. It lives as long as its context. */
typedef struct corrie_module corrie_module;

/* Loads each source, compiling on several threads those that no cache holds, and adds the time taken to the context's
 * compile_seconds. Sources include no headers. A CUDA context is needed. */
corrie_status corrie_jit_load(corrie_context *context, int count, const char *const *sources, corrie_module **modules);

/* Finds a kernel declared as `extern "C" __global__ void NAME(SOME_STRUCT arguments)`. */
corrie_status corrie_jit_kernel(corrie_context *context, corrie_module *module, const char *name, void **kernel);

/* Queues such a kernel; `arguments` points to its struct. An empty grid does nothing. */
void corrie_jit_launch(corrie_context *context, void *kernel, int64_t blocks_x, int blocks_y, int threads,
                       const void *arguments);

/* Machine code for sm_ARCHITECTURE, from the disk cache or else from NVRTC, in the arena's host memory. This needs no
 * GPU and works in any context; without NVRTC it fails with CORRIE_NO_DEVICE. */
corrie_status corrie_jit_compile(corrie_arena *arena, const char *source, int architecture, void **cubin,
                                 size_t *cubin_size);

CORRIE_END_C

#endif
