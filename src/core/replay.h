/* Recording a fixed run of GPU work once and replaying it as a CUDA graph, which removes the gaps between launches. */
#ifndef CORRIE_CORE_REPLAY_H
#define CORRIE_CORE_REPLAY_H

#include "core/context.h"

CORRIE_BEGIN_C

/* Start one as all zero. */
typedef struct corrie_replay {
    void *graph;
} corrie_replay;

/* Queues the work of `body`. On the GPU the first call records it and later calls replay the record, so the body must
 * not wait, allocate, or depend on host values that change. On the CPU the body is simply called. */
corrie_status corrie_replay_run(corrie_context *context, corrie_replay *replay, corrie_status (*body)(void *data),
                                void *data);

/* Forgets the record. */
void corrie_replay_release(corrie_context *context, corrie_replay *replay);

CORRIE_END_C

#endif
