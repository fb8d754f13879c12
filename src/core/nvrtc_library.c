#include "core/nvrtc_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A build with a toolkit takes only libraries of that major version: others may not suit the driver that it needs. */
#ifdef CORRIE_TOOLKIT_MAJOR
static const int majors[] = {CORRIE_TOOLKIT_MAJOR};
#else
static const int majors[] = {13, 12};
#define CORRIE_TOOLKIT_LIBRARIES NULL
#endif

static void *open_under(const char *root, const char *folder, const char *soname) {
    char path[PATH_MAX];
    if (!root || !*root || snprintf(path, sizeof path, "%s%s/%s", root, folder, soname) >= (int)sizeof path)
        return NULL;
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static void *open_in_listed_folders(const char *soname) {
    void *handle = NULL;
    for (const char *list = secure_getenv("CORRIE_LIBRARY_PATH"); list && *list && !handle;) {
        const size_t length = strcspn(list, ":");
        char folder[PATH_MAX];
        if (length < sizeof folder && snprintf(folder, sizeof folder, "%.*s", (int)length, list) > 0)
            handle = open_under(folder, "", soname);
        list += length + (list[length] == ':');
    }
    return handle;
}

static void *open_in_toolkits(const char *soname) {
    const char *const roots[] = {secure_getenv("CUDA_PATH"), secure_getenv("CUDA_HOME"), "/usr/local/cuda"};
    for (int k = 0; k < CORRIE_COUNT_OF(roots); k++) {
        void *handle = open_under(roots[k], "/lib64", soname);
        if (!handle)
            handle = open_under(roots[k], "/lib", soname);
        if (handle)
            return handle;
    }
    return open_under(CORRIE_TOOLKIT_LIBRARIES, "", soname);
}

static void *open_library(corrie_context *context) {
    char reason[256] = "";
    for (int k = 0; k < CORRIE_COUNT_OF(majors); k++) {
        char soname[64];
        (void)snprintf(soname, sizeof soname, "libnvrtc.so.%d", majors[k]);
        /* A process keeps the first copy that it opens, so the listed one, which PyTorch would want, comes first. */
        void *handle = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
        if (!handle)
            handle = open_in_listed_folders(soname);
        if (!handle)
            handle = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
        if (!handle && k == 0)
            (void)snprintf(reason, sizeof reason, "%s", dlerror());
        if (!handle)
            handle = open_in_toolkits(soname);
        if (handle)
            return handle;
    }
    corrie_set_message(
        context,
        "cannot open libnvrtc (%s): install the CUDA %d toolkit, and if it is not in /usr/local/cuda, name "
        "its folder in CUDA_PATH; or, for the Python package, run pip install 'corrie[cu%d]'",
        reason, majors[0], majors[0]);
    return NULL;
}

/* NVRTC opens a second library by its bare name, which off the loader's path works only if that is already open. */
static void open_builtins(void *nvrtc) {
    void *address = dlsym(nvrtc, "nvrtcVersion");
    int (*version)(int *major, int *minor);
    memcpy((void *)&version, (const void *)&address, sizeof address);
    Dl_info info;
    int major, minor;
    if (!address || version(&major, &minor) != 0 || !dladdr(address, &info))
        return;
    const char *slash = strrchr(info.dli_fname, '/');
    char path[PATH_MAX];
    if (slash && snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - info.dli_fname),
                          info.dli_fname, major, minor) < (int)sizeof path)
        (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

corrie_status corrie_nvrtc_functions(corrie_context *context, int count, const char *const *names, void *functions) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *opened;

    pthread_mutex_lock(&lock);
    if (!opened) {
        opened = open_library(context);
        if (opened)
            open_builtins(opened);
    }
    void *handle = opened;
    pthread_mutex_unlock(&lock);
    if (!handle)
        return CORRIE_NO_DEVICE;

    for (int k = 0; k < count; k++) {
        void *address = dlsym(handle, names[k]);
        if (!address)
            return CORRIE_FAIL(context, CORRIE_NO_DEVICE, "libnvrtc lacks %s: install a newer CUDA toolkit", names[k]);
        memcpy((char *)functions + (size_t)k * sizeof address, (const void *)&address, sizeof address);
    }
    return CORRIE_OK;
}
