#include "core/jit_cuda.h"

#include "core/launch.cuh"

static corrie_status load(corrie_context *context, const void *cubin, void **library) {
    cudaLibrary_t loaded = nullptr;
    CORRIE_TRY(corrie_cuda_check(context, cudaLibraryLoadData(&loaded, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0),
                                 "loading compiled code"));
    *library = loaded;
    return CORRIE_OK;
}

static void unload(void *library) {
    (void)cudaLibraryUnload((cudaLibrary_t)library);
}

static corrie_status find(corrie_context *context, void *library, const char *name, void **kernel) {
    cudaKernel_t found = nullptr;
    CORRIE_TRY(corrie_cuda_check(context, cudaLibraryGetKernel(&found, (cudaLibrary_t)library, name),
                                 "finding a compiled kernel"));
    *kernel = found;
    /* CUDA loads a kernel when it is first needed. Asking about it keeps that out of its first launch. */
    cudaFuncAttributes attributes;
    return corrie_cuda_check(context, cudaFuncGetAttributes(&attributes, (const void *)found),
                             "loading a compiled kernel");
}

static void launch(corrie_context *context, void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned threads,
                   const void *arguments) {
    void *parameters[] = {const_cast<void *>(arguments)};
    const cudaError_t error = cudaLaunchKernel((const void *)kernel, dim3(blocks_x, blocks_y), dim3(threads),
                                               parameters, 0, corrie_stream(context));
    corrie_cuda_note(context, error, "launching a compiled kernel");
}

const corrie_jit_steps corrie_jit_cuda = {load, unload, find, launch};
