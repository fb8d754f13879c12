/* The calls into CUDA that jit.c makes. */
#ifndef CORRIE_CORE_JIT_CUDA_H
#define CORRIE_CORE_JIT_CUDA_H

#include "core/context.h"

CORRIE_BEGIN_C

typedef struct corrie_jit_steps {
    corrie_status (*load)(corrie_context *context, const void *cubin, void **library);
    void (*unload)(void *library);
    corrie_status (*find)(corrie_context *context, void *library, const char *name, void **kernel);
    void (*launch)(corrie_context *context, void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned threads,
                   const void *arguments);
} corrie_jit_steps;

extern const corrie_jit_steps corrie_jit_cuda;

CORRIE_END_C

#endif
