/* Brings page-locked host memory to the GPU through two slots, on a stream of its own, so that one slot is filled while
 * the context's stream works on the other. */
#ifndef CORRIE_SPARSE_CONVEYOR_H
#define CORRIE_SPARSE_CONVEYOR_H

#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_CONVEYOR_SLOTS = 2
};

/* Start one as all zero. */
typedef struct corrie_conveyor {
    corrie_context *context;
    void *stream;
    char *slots[CORRIE_CONVEYOR_SLOTS];
    void *filled[CORRIE_CONVEYOR_SLOTS], *emptied[CORRIE_CONVEYOR_SLOTS]; /* events */
    int next;
} corrie_conveyor;

corrie_status corrie_conveyor_open(corrie_conveyor *conveyor, corrie_arena *arena, int64_t slot_bytes);

/* Waits for the copies in flight. Accepts one that was never opened, or only half. */
void corrie_conveyor_close(corrie_conveyor *conveyor);

/* Returns a slot that holds the bytes for the work queued from now until corrie_conveyor_release(). The copy may begin
 * ahead of the context's stream, so the host memory must be final. */
char *corrie_conveyor_fetch(corrie_conveyor *conveyor, const void *pinned, int64_t bytes);
void corrie_conveyor_release(corrie_conveyor *conveyor);

/* Queues a copy on the context's stream. */
void corrie_queue_download(corrie_context *context, void *pinned, const void *device, int64_t bytes);

CORRIE_END_C

#endif
