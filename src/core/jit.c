/* The modules of a context, each known by its source. */
#include "core/jit.h"

#include <string.h>

#include "core/jit_cuda.h"

#if CORRIE_WITH_CUDA
static const corrie_jit_steps *const cuda = &corrie_jit_cuda;
#else
static const corrie_jit_steps *const cuda = NULL; /* no module is ever loaded */
#endif

struct corrie_module {
    corrie_arena arena; /* holds the module itself */
    corrie_module *next;
    char *source;
    void *cubin;
    void *library; /* NULL until it is loaded */
    corrie_status status;
};

typedef struct module_list {
    corrie_arena arena;
    corrie_module *first;
} module_list;

static const char attachment_key;

static void destroy_modules(void *state) {
    module_list *list = state;
    while (list->first) {
        corrie_module *module = list->first;
        list->first = module->next;
        if (cuda && module->library)
            cuda->unload(module->library);
        corrie_arena_release(&module->arena);
    }
    corrie_arena_release(&list->arena);
}

static corrie_status modules_of(corrie_context *context, module_list **list) {
    *list = corrie_attached(context, &attachment_key);
    if (*list)
        return CORRIE_OK;
    corrie_arena arena = {.context = context};
    *list = corrie_host_zeros(&arena, 1, sizeof **list);
    if (!*list)
        return CORRIE_OUT_OF_MEMORY;
    (*list)->arena = arena;
    return corrie_attach(context, &attachment_key, *list, destroy_modules);
}

static corrie_module *find_or_add(module_list *list, const char *source) {
    for (corrie_module *module = list->first; module; module = module->next) {
        if (strcmp(module->source, source) == 0)
            return module;
    }
    const size_t size = strlen(source) + 1;
    corrie_arena arena = {.context = list->arena.context};
    corrie_module *module = corrie_host_alloc(&arena, 1, sizeof *module + size);
    if (!module)
        return NULL;
    *module = (corrie_module){.arena = arena, .next = list->first, .source = memcpy(module + 1, source, size)};
    list->first = module;
    return module;
}

static void compile_module(corrie_context *context, corrie_module *module) {
    corrie_arena arena = {.context = context};
    void *cubin;
    size_t size;
    module->status = corrie_jit_compile(&arena, module->source, context->gpu.architecture, &cubin, &size);
    if (module->status == CORRIE_OK) {
        module->cubin = cubin;
        corrie_arena_adopt(&module->arena, &arena);
    }
    corrie_arena_release(&arena);
}

static bool is_repeat(corrie_module *const *modules, int k) {
    for (int earlier = 0; earlier < k; earlier++) {
        if (modules[earlier] == modules[k])
            return true;
    }
    return false;
}

static corrie_status load_modules(corrie_context *context, int count, const char *const *sources,
                                  corrie_module **modules) {
    module_list *list;
    CORRIE_TRY(modules_of(context, &list));
    int missing = 0;
    for (int k = 0; k < count; k++) {
        modules[k] = find_or_add(list, sources[k]);
        if (!modules[k])
            return CORRIE_OUT_OF_MEMORY;
        missing += !modules[k]->cubin;
    }
#pragma omp parallel for schedule(dynamic) num_threads(context->threads) if (missing > 1)
    for (int k = 0; k < count; k++) {
        if (!is_repeat(modules, k) && !modules[k]->cubin)
            compile_module(context, modules[k]);
    }
    for (int k = 0; k < count; k++) {
        CORRIE_TRY(modules[k]->status);
        if (cuda && !modules[k]->library)
            CORRIE_TRY(cuda->load(context, modules[k]->cubin, &modules[k]->library));
    }
    return CORRIE_OK;
}

corrie_status corrie_jit_load(corrie_context *context, int count, const char *const *sources, corrie_module **modules) {
    if (!corrie_on_gpu(context))
        return CORRIE_FAIL(context, CORRIE_NO_DEVICE, "compiled kernels need a CUDA context");
    const double start = corrie_seconds();
    const corrie_status status = load_modules(context, count, sources, modules);
    context->compile_seconds += corrie_seconds() - start;
    return status;
}

corrie_status corrie_jit_kernel(corrie_context *context, corrie_module *module, const char *name, void **kernel) {
    const double start = corrie_seconds();
    const corrie_status status = cuda ? cuda->find(context, module->library, name, kernel) : CORRIE_NO_DEVICE;
    context->compile_seconds += corrie_seconds() - start;
    return status;
}

void corrie_jit_launch(corrie_context *context, void *kernel, int64_t blocks_x, int blocks_y, int threads,
                       const void *arguments) {
    /* A grid that is too wide must be refused by CUDA, not wrap round. */
    if (cuda && blocks_x > 0 && blocks_y > 0)
        cuda->launch(context, kernel, (unsigned)corrie_min(blocks_x, UINT32_MAX), (unsigned)blocks_y, (unsigned)threads,
                     arguments);
}
