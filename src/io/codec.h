/* Lets zlib and libbz2 take their memory from an arena, which is their `opaque` pointer. */
#ifndef CORRIE_IO_CODEC_H
#define CORRIE_IO_CODEC_H

#define ZLIB_CONST
#include <bzlib.h>
#include <zlib.h>

#include "core/memory.h"

static inline void *corrie_zlib_alloc(void *arena, unsigned count, unsigned size) {
    return corrie_host_alloc(arena, count, size);
}

static inline void *corrie_bzip2_alloc(void *arena, int count, int size) {
    return corrie_host_alloc(arena, count, (size_t)size);
}

static inline void corrie_codec_free(void *arena, void *memory) {
    corrie_free(arena, memory);
}

static inline z_stream corrie_zlib_stream(corrie_arena *arena) {
    return (z_stream){.zalloc = corrie_zlib_alloc, .zfree = corrie_codec_free, .opaque = arena};
}

static inline bz_stream corrie_bzip2_stream(corrie_arena *arena) {
    return (bz_stream){.bzalloc = corrie_bzip2_alloc, .bzfree = corrie_codec_free, .opaque = arena};
}

#endif
