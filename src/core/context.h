/* The inside of a context. */
#ifndef CORRIE_CORE_CONTEXT_H
#define CORRIE_CORE_CONTEXT_H

#include "core/base.h"

CORRIE_BEGIN_C

enum {
    CORRIE_MESSAGE_SIZE = 1024
};

/* The GPU of a CUDA context. */
typedef struct corrie_gpu {
    int index;
    int architecture; /* 90 for sm_90 */
    int multiprocessors;
    int64_t shared_memory_limit; /* the most that a block may ask for */
    int64_t l2_bytes;
} corrie_gpu;

struct corrie_context {
    corrie_context_options options;
    corrie_backend backend; /* CPU or CUDA; AUTO if creation failed */
    int threads;
    const struct corrie_backend_steps *steps;
    void *stream; /* where work is queued now: read it at each launch, as graph capture swaps it */
    corrie_gpu gpu;
    struct corrie_cuda_state *cuda;

    struct corrie_attachment *attachments;
    corrie_status queue_status; /* the first failure to queue work; the next wait reports it */
    int64_t memory_in_use, memory_peak;
    double compile_seconds; /* spent on run-time compilation so far */
    char device_name[16];
    char device_reason[160];
    char message[CORRIE_MESSAGE_SIZE];
};

/* Records the message of a failure. Threads may call it at once. An argument may be the present message. */
void corrie_set_message(corrie_context *context, const char *format, ...) CORRIE_PRINTF(2);

/* `return CORRIE_FAIL(context, status, format, ...)`: a macro, so that static analysis sees the status. */
#define CORRIE_FAIL(context, status, ...) (corrie_set_message(context, __VA_ARGS__), (status))

/* A public call that reaches the back end runs between these two, which select the context's GPU and then restore the
 * caller's. They nest. corrie_leave() returns `status`, or else any failure to queue work:
 *
 *     const int caller_device = corrie_enter(context);
 *     return corrie_leave(context, caller_device, do_the_work(context)); */
int corrie_enter(corrie_context *context);
corrie_status corrie_leave(corrie_context *context, int caller_device, corrie_status status);

/* Refuses a NULL context, and one whose creation failed. Functions that create an object start with it. */
corrie_status corrie_context_check(corrie_context *context);

/* State that a higher component keeps for the context's life, such as a library handle. `key` is the address of
 * something static in that component. corrie_attach() calls `destroy` itself if it fails. */
void *corrie_attached(const corrie_context *context, const void *key);
corrie_status corrie_attach(corrie_context *context, const void *key, void *state, void (*destroy)(void *state));

static inline bool corrie_on_gpu(const corrie_context *context) {
    return context->backend == CORRIE_BACKEND_CUDA;
}

/* The context's one of the two step tables NAME_cpu and NAME_cuda. */
#if CORRIE_WITH_CUDA
#define CORRIE_STEPS(context, name) (corrie_on_gpu(context) ? &name##_cuda : &name##_cpu)
#else
#define CORRIE_STEPS(context, name) ((void)(context), &name##_cpu)
#endif

/* A monotonic clock, for reports only. */
double corrie_seconds(void);

CORRIE_END_C

#endif
