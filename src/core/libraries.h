/* CUDA's large shared libraries, opened on first use so that one build starts on machines without them. */
#ifndef CORRIE_CORE_LIBRARIES_H
#define CORRIE_CORE_LIBRARIES_H

#include "core/context.h"

CORRIE_BEGIN_C

typedef enum corrie_library {
    CORRIE_LIBRARY_NVRTC,
    CORRIE_LIBRARY_CUBLAS
} corrie_library;

/* Looks up `count` exported names ("cublasCreate_v2") and stores their addresses in `functions`, which is an array or a
 * struct of that many function pointers. A copy that is already open is taken. Otherwise the library is sought in the
 * folders of CORRIE_LIBRARY_PATH, on the loader's path, then under CUDA_PATH, CUDA_HOME, /usr/local/cuda and the
 * toolkit of the build, and stays open for the life of the process. Threads may call this at once. A missing library or
 * function fails with CORRIE_NO_DEVICE. */
corrie_status corrie_library_functions(corrie_context *context, corrie_library library, int count,
                                       const char *const *names, void *functions);

CORRIE_END_C

#endif
