/* Small things that every part of the library uses. */
#ifndef CORRIE_CORE_BASE_H
#define CORRIE_CORE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "corrie/context.h"

#ifdef __cplusplus
#define CORRIE_BEGIN_C extern "C" {
#define CORRIE_END_C }
#else
#define CORRIE_BEGIN_C
#define CORRIE_END_C
#endif

/* Marks a function in a header that both CPU code and kernels call. */
#ifdef __CUDACC__
#define CORRIE_SHARED static inline __host__ __device__
#else
#define CORRIE_SHARED static inline
#endif

/* Compiles a function for several instruction sets, of which the loader picks one. Put it on the function that an
 * OpenMP loop calls, not on the one that holds the loop. */
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define CORRIE_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CORRIE_VECTORISED
#endif

#define CORRIE_ALWAYS_INLINE static inline __attribute__((always_inline))
#define CORRIE_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CORRIE_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Returns from the calling function if `call` fails. */
#define CORRIE_TRY(call)                                                                                               \
    do {                                                                                                               \
        const corrie_status tried = (call);                                                                            \
        if (tried != CORRIE_OK)                                                                                        \
            return tried;                                                                                              \
    } while (0)

CORRIE_SHARED int64_t corrie_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

CORRIE_SHARED int64_t corrie_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

CORRIE_SHARED int64_t corrie_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

CORRIE_SHARED int64_t corrie_round_up(int64_t a, int64_t multiple) {
    return corrie_ceil_div(a, multiple) * multiple;
}

CORRIE_SHARED size_t corrie_type_size(corrie_type type) {
    if (type == CORRIE_UINT8)
        return 1;
    return type == CORRIE_FLOAT64 || type == CORRIE_INT64 ? 8 : 4;
}

CORRIE_SHARED corrie_type corrie_real_type(corrie_precision precision) {
    return precision == CORRIE_SINGLE ? CORRIE_FLOAT32 : CORRIE_FLOAT64;
}

CORRIE_SHARED size_t corrie_real_size(corrie_precision precision) {
    return corrie_type_size(corrie_real_type(precision));
}

#endif
