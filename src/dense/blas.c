#include "dense/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* CBLAS's constants. */
enum {
    COLUMN_MAJOR = 102,
    PLAIN = 111,
    TRANSPOSED = 112,
    LOWER = 122
};

struct corrie_blas {
    void (*dgemm)(int, int, int, int, int, int, double, const void *, int, const void *, int, double, void *, int);
    void (*sgemm)(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *, int);
    void (*dsyrk)(int, int, int, int, int, double, const void *, int, double, void *, int);
    void (*ssyrk)(int, int, int, int, int, float, const void *, int, float, void *, int);
    int (*get_threads)(void);
    void (*set_threads)(int);
    const char *(*core_name)(void);
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static corrie_blas library;
static bool sought, usable;
static int borrowers, programs_threads;

static bool open_library(void) {
    static const char *const names[] = {"cblas_dgemm",
                                        "cblas_sgemm",
                                        "cblas_dsyrk",
                                        "cblas_ssyrk",
                                        "openblas_get_num_threads",
                                        "openblas_set_num_threads",
                                        "openblas_get_corename"};
    void *handle = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return false;
    for (int k = 0; k < CORRIE_COUNT_OF(names); k++) {
        void *address = dlsym(handle, names[k]);
        if (!address)
            return false;
        memcpy((char *)&library + (size_t)k * sizeof address, (const void *)&address, sizeof address);
    }
    /* On a processor newer than itself, OpenBLAS falls back to kernels for the oldest, which are slower than ours. */
    return strcmp(library.core_name(), "Prescott") != 0;
}

const corrie_blas *corrie_blas_borrow(void) {
    pthread_mutex_lock(&lock);
    if (!sought)
        usable = open_library();
    sought = true;
    if (usable && borrowers++ == 0) {
        programs_threads = library.get_threads();
        library.set_threads(1);
    }
    pthread_mutex_unlock(&lock);
    return usable ? &library : NULL;
}

void corrie_blas_return(const corrie_blas *blas) {
    if (!blas)
        return;
    pthread_mutex_lock(&lock);
    if (--borrowers == 0)
        blas->set_threads(programs_threads);
    pthread_mutex_unlock(&lock);
}

void corrie_blas_subtract(const corrie_blas *blas, corrie_precision precision, int m, int n, int k, corrie_operand a,
                          corrie_operand b, void *c, int c_stride, bool lower) {
    const bool single = precision == CORRIE_SINGLE;
    if (lower && m == n && single)
        blas->ssyrk(COLUMN_MAJOR, LOWER, PLAIN, n, k, -1, a.data, a.stride, 1, c, c_stride);
    else if (lower && m == n)
        blas->dsyrk(COLUMN_MAJOR, LOWER, PLAIN, n, k, -1, a.data, a.stride, 1, c, c_stride);
    else if (single)
        blas->sgemm(COLUMN_MAJOR, PLAIN, TRANSPOSED, m, n, k, -1, a.data, a.stride, b.data, b.stride, 1, c, c_stride);
    else
        blas->dgemm(COLUMN_MAJOR, PLAIN, TRANSPOSED, m, n, k, -1, a.data, a.stride, b.data, b.stride, 1, c, c_stride);
}
