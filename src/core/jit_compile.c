/* From source to machine code: the disk cache, or else NVRTC. */
#include "core/jit.h"
#include "core/jit_cache.h"
#include "core/nvrtc_library.h"
#include "core/text.h"

#ifndef CORRIE_TOOLKIT_VERSION
#define CORRIE_TOOLKIT_VERSION "none"
#endif

/* As much of nvrtc.h as is used, since a build for the CPU has no toolkit. */
enum {
    NVRTC_SUCCESS = 0,
    NVRTC_ERROR_OUT_OF_MEMORY = 1,
    NVRTC_ERROR_INVALID_OPTION = 5
};

typedef struct nvrtc_program nvrtc_program;

typedef struct nvrtc {
    int (*create)(nvrtc_program **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(nvrtc_program *program, int option_count, const char *const *options);
    int (*log_size)(nvrtc_program *program, size_t *size);
    int (*log)(nvrtc_program *program, char *log);
    int (*cubin_size)(nvrtc_program *program, size_t *size);
    int (*cubin)(nvrtc_program *program, char *cubin);
    int (*destroy)(nvrtc_program **program);
    const char *(*error_string)(int error);
} nvrtc;

static const char *const nvrtc_names[] = {"nvrtcCreateProgram",  "nvrtcCompileProgram", "nvrtcGetProgramLogSize",
                                          "nvrtcGetProgramLog",  "nvrtcGetCUBINSize",   "nvrtcGetCUBIN",
                                          "nvrtcDestroyProgram", "nvrtcGetErrorString"};

typedef struct compilation {
    corrie_arena *arena;
    const char *source;
    int architecture;
    const char *const *options;
    int option_count;
    nvrtc api;
    nvrtc_program *program;
} compilation;

static corrie_status explain(const compilation *c, int error) {
    size_t size = 0;
    char *log = NULL;
    if (c->program && c->api.log_size(c->program, &size) == NVRTC_SUCCESS)
        log = corrie_host_zeros(c->arena, (int64_t)size + 1, 1);
    CORRIE_TRY(c->arena->status);
    if (log)
        (void)c->api.log(c->program, log);
    corrie_set_message(
        c->arena->context, "NVRTC cannot compile for sm_%d (%s)%s: %s", c->architecture, c->api.error_string(error),
        error == NVRTC_ERROR_INVALID_OPTION ? ", as this CUDA toolkit does not suit that GPU" : "", log ? log : "");
    corrie_free(c->arena, log);
    return error == NVRTC_ERROR_OUT_OF_MEMORY ? CORRIE_OUT_OF_MEMORY : CORRIE_DEVICE_ERROR;
}

static corrie_status compile_program(compilation *c, void **cubin, size_t *size) {
    int error = c->api.create(&c->program, c->source, "corrie.cu", 0, NULL, NULL);
    if (error == NVRTC_SUCCESS)
        error = c->api.compile(c->program, c->option_count, c->options);
    if (error == NVRTC_SUCCESS)
        error = c->api.cubin_size(c->program, size);
    if (error != NVRTC_SUCCESS)
        return explain(c, error);
    *cubin = corrie_host_alloc(c->arena, (int64_t)*size, 1);
    CORRIE_TRY(c->arena->status);
    error = c->api.cubin(c->program, *cubin);
    return error == NVRTC_SUCCESS ? CORRIE_OK : explain(c, error);
}

static corrie_status find_or_compile(compilation *c, const char *key, void **cubin, size_t *size) {
    CORRIE_TRY(c->arena->status);
    *cubin = corrie_cache_read(c->arena, key, size);
    if (*cubin || c->arena->status != CORRIE_OK)
        return c->arena->status;
    CORRIE_TRY(corrie_nvrtc_functions(c->arena->context, CORRIE_COUNT_OF(nvrtc_names), nvrtc_names, &c->api));
    const corrie_status status = compile_program(c, cubin, size);
    if (c->program)
        (void)c->api.destroy(&c->program);
    if (status == CORRIE_OK)
        corrie_cache_write(key, *cubin, *size);
    return status;
}

corrie_status corrie_jit_compile(corrie_arena *arena, const char *source, int architecture, void **cubin,
                                 size_t *cubin_size) {
    char target[40];
    corrie_format(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    /* --minimal leaves out the declarations of textures and the device runtime, which take long to parse. */
    const char *const options[] = {target, "--std=c++17", "--minimal"};
    compilation c = {.arena = arena,
                     .source = source,
                     .architecture = architecture,
                     .options = options,
                     .option_count = CORRIE_COUNT_OF(options)};

    /* The build's toolkit stands for NVRTC's version, to learn which would mean loading it. */
    corrie_text key = {.arena = arena};
    corrie_text_append(&key, "toolkit %s\n", CORRIE_TOOLKIT_VERSION);
    for (int k = 0; k < c.option_count; k++)
        corrie_text_append(&key, "%s\n", options[k]);
    corrie_text_append(&key, "%s", source);
    const corrie_status status = find_or_compile(&c, key.data, cubin, cubin_size);
    corrie_free(arena, key.data);
    return status;
}
