/* Working memory that is used as a stack. Dissection goes through thousands of short-lived graphs: taking them from one
 * block, which a task divides among its children, needs no lock and touches no fresh page. */
#ifndef CORRIE_ORDERING_SCRATCH_H
#define CORRIE_ORDERING_SCRATCH_H

#include "core/memory.h"

/* What does not fit in [next, end) comes from the arena, whose status tells of a failure. */
typedef struct corrie_scratch {
    char *next, *end;
    corrie_arena overflow;
} corrie_scratch;

/* `count` elements, not cleared. */
static inline void *corrie_scratch_take(corrie_scratch *scratch, int64_t count, size_t size) {
    const int64_t bytes = corrie_round_up(count * (int64_t)size, 64);
    if (!scratch->next || bytes > scratch->end - scratch->next)
        return corrie_host_alloc(&scratch->overflow, count, size);
    scratch->next += bytes;
    return scratch->next - bytes;
}

/* A scratch of its own in the part of the free space from `from` to `to`, out of `whole`. The owner takes nothing more
 * until that one has been released. */
static inline corrie_scratch corrie_scratch_lend(const corrie_scratch *owner, int64_t from, int64_t to, int64_t whole) {
    corrie_scratch part = {.overflow = {.context = owner->overflow.context}};
    if (owner->next) {
        const int64_t lines = (owner->end - owner->next) / 64;
        part.next = owner->next + 64 * (int64_t)((double)from / (double)whole * (double)lines);
        part.end = owner->next + 64 * (int64_t)((double)to / (double)whole * (double)lines);
    }
    return part;
}

static inline void corrie_scratch_release(corrie_scratch *scratch) {
    corrie_arena_release(&scratch->overflow);
}

#endif
