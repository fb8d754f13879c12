/* NVRTC, opened on first use so that one build starts on machines without it. */
#ifndef CORRIE_CORE_NVRTC_LIBRARY_H
#define CORRIE_CORE_NVRTC_LIBRARY_H

#include "core/context.h"

CORRIE_BEGIN_C

/* Looks up `count` exported names ("nvrtcVersion") and stores their addresses in `functions`, which is an array or a
 * struct of that many function pointers. A copy that is already open is taken. Otherwise the library is sought in the
 * folders of CORRIE_LIBRARY_PATH, on the loader's path, then under CUDA_PATH, CUDA_HOME, /usr/local/cuda and the
 * toolkit of the build, and stays open for the life of the process. Threads may call this at once. A missing library or
 * function fails with CORRIE_NO_DEVICE. */
corrie_status corrie_nvrtc_functions(corrie_context *context, int count, const char *const *names, void *functions);

CORRIE_END_C

#endif
