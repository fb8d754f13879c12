/* The disk cache of compiled code. Nothing that goes wrong with it is an error: it only costs a compilation. */
#ifndef CORRIE_CORE_JIT_CACHE_H
#define CORRIE_CORE_JIT_CACHE_H

#include "core/memory.h"

enum {
    CORRIE_CACHE_LIMIT = 256 << 20 /* bytes; the entries used longest ago make room */
};

/* `key` is text that holds everything on which the code depends. A miss gives NULL, as does a lack of memory, which
 * shows in the arena's status. */
void *corrie_cache_read(corrie_arena *arena, const char *key, size_t *size);
void corrie_cache_write(const char *key, const void *code, size_t size);

#endif
