/* Creating contexts, and choosing their device. */
#include "core/context.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/backend.h"
#include "core/options.h"
#include "core/text.h"

enum {
    MAX_THREADS = 1024
};

/* About what it costs a process to load the driver and open a GPU. */
static const double CUDA_START_SECONDS = 0.5;

struct corrie_attachment {
    struct corrie_attachment *next;
    const void *key;
    void *state;
    void (*destroy)(void *state);
};

static const char *const backend_names[] = {"auto", "cpu", "cuda", NULL};

static const corrie_context_options default_options = {
    .size = sizeof(corrie_context_options),
    .threads = CORRIE_AUTO,
    .memory_limit = CORRIE_AUTO,
    .expected_cpu_seconds = CORRIE_AUTO,
};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_context_options, backend), .kind = CORRIE_OPTION_CHOICE, .choices = backend_names,
     .help = "where the work runs"},
    {CORRIE_OPTION_OF(corrie_context_options, device_index), .kind = CORRIE_OPTION_INTEGER, .maximum = INT32_MAX,
     .help = "which GPU"},
    {CORRIE_OPTION_OF(corrie_context_options, threads), .kind = CORRIE_OPTION_INTEGER, .may_be_auto = 1, .minimum = 1,
     .maximum = MAX_THREADS, .help = "CPU threads"},
    {CORRIE_OPTION_OF(corrie_context_options, memory_limit), .kind = CORRIE_OPTION_BYTES, .may_be_auto = 1,
     .maximum = INFINITY, .help = "the most memory that the solver may take on its device"},
    {CORRIE_OPTION_OF(corrie_context_options, expected_cpu_seconds), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1,
     .maximum = INFINITY, .help = "a guess at the job's time on the CPU, for the automatic choice of device"},
};

static const corrie_option_table option_table = {"corrie_context_options", sizeof default_options, &default_options,
                                                 option_list, .count = CORRIE_COUNT_OF(option_list)};

const corrie_option_table *corrie_context_option_table(void) {
    return &option_table;
}

void corrie_context_options_init(corrie_context_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}

void corrie_set_message(corrie_context *context, const char *format, ...) {
    char message[CORRIE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    corrie_format_list(message, sizeof message, format, arguments);
    va_end(arguments);
#pragma omp critical(corrie_message)
    memcpy(context->message, message, strlen(message) + 1);
}

static corrie_status use_cpu(corrie_context *context) {
    context->backend = CORRIE_BACKEND_CPU;
    context->steps = &corrie_backend_cpu;
    context->stream = NULL;
    corrie_format(context->device_name, sizeof context->device_name, "cpu");
    return CORRIE_OK;
}

static corrie_status use_gpu(corrie_context *context) {
    const int index = (int)context->options.device_index;
    const char *reason = "";
    const int count = corrie_device_count(&reason);
    if (count == 0)
        return CORRIE_FAIL(context, CORRIE_NO_DEVICE, "no CUDA device: %s", reason);
    if (index >= count)
        return CORRIE_FAIL(context, CORRIE_NO_DEVICE, "no device cuda:%d: this machine has %d", index, count);
    CORRIE_TRY(corrie_cuda_open(context));
    context->backend = CORRIE_BACKEND_CUDA;
    context->steps = CORRIE_STEPS(context, corrie_backend);
    corrie_format(context->device_name, sizeof context->device_name, "cuda:%d", index);
    return CORRIE_OK;
}

static corrie_status choose_device(corrie_context *context) {
    const corrie_context_options *options = &context->options;
    char *reason = context->device_reason;
    const size_t room = sizeof context->device_reason;
    if (options->backend != CORRIE_BACKEND_AUTO) {
        corrie_format(reason, room, "asked for");
        return options->backend == CORRIE_BACKEND_CPU ? use_cpu(context) : use_gpu(context);
    }
    const double seconds = options->expected_cpu_seconds;
    if (seconds != CORRIE_AUTO && seconds < CUDA_START_SECONDS) {
        corrie_format(reason, room, "the job is too small to repay starting a GPU");
        return use_cpu(context);
    }
    if (use_gpu(context) == CORRIE_OK) {
        corrie_format(reason, room, "there is a GPU%s",
                      seconds == CORRIE_AUTO ? "" : ", and the job is big enough to repay starting it");
        return CORRIE_OK;
    }
    corrie_format(reason, room, "%s", context->message);
    context->message[0] = '\0';
    return use_cpu(context);
}

corrie_status corrie_context_create(const corrie_context_options *options, corrie_context **context) {
    if (!context)
        return CORRIE_INVALID_ARGUMENT;
    corrie_context *made = *context = calloc(1, sizeof *made);
    if (!made)
        return CORRIE_OUT_OF_MEMORY;
    CORRIE_TRY(corrie_options_read(made, &option_table, options, &made->options));
    if (!made->options.allocate != !made->options.release)
        return CORRIE_FAIL(made, CORRIE_INVALID_ARGUMENT, "an allocator needs both `allocate` and `release`");
    const int64_t threads = made->options.threads;
    made->threads = (int)(threads == CORRIE_AUTO ? corrie_min(omp_get_max_threads(), MAX_THREADS) : threads);
    return choose_device(made);
}

void corrie_context_destroy(corrie_context *context) {
    if (!context)
        return;
    const int caller_device = corrie_enter(context);
    if (corrie_on_gpu(context))
        (void)corrie_wait(context);
    while (context->attachments) {
        struct corrie_attachment *attachment = context->attachments;
        context->attachments = attachment->next;
        attachment->destroy(attachment->state);
        free(attachment);
    }
    if (corrie_on_gpu(context))
        corrie_cuda_close(context);
    (void)corrie_leave(context, caller_device, CORRIE_OK);
    free(context);
}

corrie_status corrie_context_check(corrie_context *context) {
    if (!context)
        return CORRIE_INVALID_ARGUMENT;
    if (context->backend == CORRIE_BACKEND_AUTO)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the context cannot be used, as its creation failed");
    return CORRIE_OK;
}

int corrie_enter(corrie_context *context) {
    return corrie_on_gpu(context) ? corrie_cuda_select(context->gpu.index) : -1;
}

corrie_status corrie_leave(corrie_context *context, int caller_device, corrie_status status) {
    if (corrie_on_gpu(context) && caller_device != context->gpu.index)
        corrie_cuda_select(caller_device);
    const corrie_status queued = context->queue_status;
    context->queue_status = CORRIE_OK;
    return status != CORRIE_OK ? status : queued;
}

const char *corrie_context_message(const corrie_context *context) {
    return context ? context->message : "out of memory for a context";
}

corrie_status corrie_context_wait(corrie_context *context) {
    CORRIE_TRY(corrie_context_check(context));
    const int caller_device = corrie_enter(context);
    return corrie_leave(context, caller_device, corrie_wait(context));
}

void corrie_context_describe(const corrie_context *context, corrie_context_info *info) {
    if (!context)
        return;
    const corrie_context_info ours = {
        .backend = context->backend,
        .threads = context->threads,
        .device = context->device_name,
        .reason = context->device_reason,
        .stream = context->stream,
        .memory_in_use = context->memory_in_use,
        .memory_peak = context->memory_peak,
    };
    corrie_report_write(info, &ours, sizeof ours);
}

void *corrie_attached(const corrie_context *context, const void *key) {
    for (const struct corrie_attachment *at = context->attachments; at; at = at->next)
        if (at->key == key)
            return at->state;
    return NULL;
}

corrie_status corrie_attach(corrie_context *context, const void *key, void *state, void (*destroy)(void *state)) {
    struct corrie_attachment *attachment = malloc(sizeof *attachment);
    if (!attachment) {
        destroy(state);
        return CORRIE_FAIL(context, CORRIE_OUT_OF_MEMORY, "out of host memory");
    }
    *attachment = (struct corrie_attachment){context->attachments, key, state, destroy};
    context->attachments = attachment;
    return CORRIE_OK;
}

double corrie_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
