/* The CUDA back end's copies, conversions and graphs. */
#include "core/cuda_state.cuh"
#include "core/element.h"

static int64_t free_bytes(corrie_context *) {
    size_t free = 0, total = 0;
    (void)cudaMemGetInfo(&free, &total);
    return (int64_t)free;
}

static int64_t pooled_bytes(corrie_context *context) {
    uint64_t reserved = 0, used = 0;
    (void)cudaMemPoolGetAttribute(context->cuda->pool, cudaMemPoolAttrReservedMemCurrent, &reserved);
    (void)cudaMemPoolGetAttribute(context->cuda->pool, cudaMemPoolAttrUsedMemCurrent, &used);
    return (int64_t)(reserved - used);
}

static void fill_bytes(corrie_context *context, void *memory, int byte, size_t bytes) {
    corrie_cuda_note(context, cudaMemsetAsync(memory, byte, bytes, corrie_stream(context)), "filling memory");
}

static void queue_copy(corrie_context *context, void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    corrie_cuda_note(context, cudaMemcpyAsync(to, from, bytes, kind, corrie_stream(context)), "copying memory");
}

static void copy(corrie_context *context, void *to, const void *from, size_t bytes) {
    queue_copy(context, to, from, bytes, cudaMemcpyDeviceToDevice);
}

static corrie_status wait_for_stream(corrie_context *context) {
    corrie_cuda_note(context, cudaStreamSynchronize(corrie_stream(context)), "running queued work");
    const corrie_status status = context->queue_status;
    context->queue_status = CORRIE_OK;
    return status;
}

/* Room for at most a stage's bytes, which no queued copy uses. Small copies share a stage. */
static char *take_staging(corrie_context *context, size_t bytes) {
    corrie_cuda_state *state = context->cuda;
    if (state->stage_used + bytes > CORRIE_STAGE_BYTES) {
        corrie_cuda_note(context, cudaEventRecord(state->stage_done[state->stage], corrie_stream(context)), "copying");
        state->stage = (state->stage + 1) % CORRIE_STAGES;
        state->stage_used = 0;
        corrie_cuda_note(context, cudaEventSynchronize(state->stage_done[state->stage]), "copying");
    }
    char *room = state->staging + (size_t)state->stage * CORRIE_STAGE_BYTES + state->stage_used;
    state->stage_used += (size_t)corrie_round_up((int64_t)bytes, 256);
    return room;
}

static size_t piece_at(size_t at, size_t bytes) {
    return (size_t)corrie_min(CORRIE_STAGE_BYTES, (int64_t)(bytes - at));
}

/* The driver stages pageable memory on one thread, at a fraction of the bus's speed. Here all threads fill one stage
 * while the bus empties the one before. The first pieces are short, so that the bus starts early. */
static void upload(corrie_context *context, void *device, const void *host, size_t bytes) {
    for (size_t at = 0, piece = 0; at < bytes; at += piece) {
        piece = (size_t)corrie_min((int64_t)piece_at(at, bytes), corrie_max(CORRIE_STAGE_BYTES / 8, (int64_t)at));
        char *staged = take_staging(context, piece);
        corrie_host_copy_uncached(context, staged, (const char *)host + at, piece);
        queue_copy(context, (char *)device + at, staged, piece, cudaMemcpyHostToDevice);
    }
}

static char *start_download(corrie_context *context, const void *device, size_t at, size_t bytes) {
    char *staged = take_staging(context, piece_at(at, bytes));
    queue_copy(context, staged, (const char *)device + at, piece_at(at, bytes), cudaMemcpyDeviceToHost);
    return staged;
}

static corrie_status download(corrie_context *context, void *host, const void *device, size_t bytes) {
    char *next = start_download(context, device, 0, bytes);
    for (size_t at = 0; at < bytes; at += CORRIE_STAGE_BYTES) {
        CORRIE_TRY(wait_for_stream(context));
        const char *arrived = next;
        if (at + CORRIE_STAGE_BYTES < bytes)
            next = start_download(context, device, at + CORRIE_STAGE_BYTES, bytes);
        corrie_host_copy(context, (char *)host + at, arrived, piece_at(at, bytes));
    }
    return CORRIE_OK;
}

static __global__ void convert_elements(corrie_array to, corrie_array from) {
    const int64_t k = corrie_thread_index(), row = k / to.cols, col = k % to.cols;
    if (row < to.rows)
        corrie_element_set(&to, row, col, corrie_element_get(&from, row, col));
}

static void convert(corrie_context *context, const corrie_array *to, const corrie_array *from) {
    corrie_launch_each(context, convert_elements, to->rows * to->cols, *to, *from);
}

static __global__ void mark_non_finite(corrie_array array, unsigned long long *first) {
    const int64_t k = corrie_thread_index(), row = k / array.cols;
    if (row < array.rows && !corrie_is_finite(corrie_element_get(&array, row, k % array.cols)))
        atomicMin(first, (unsigned long long)k);
}

static void find_non_finite(corrie_context *context, const corrie_array *array, uint64_t *first) {
    corrie_launch_each(context, mark_non_finite, array->rows * array->cols, *array, (unsigned long long *)first);
}

static bool is_at(const corrie_context *context, const void *memory, corrie_location location) {
    cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess) {
        (void)cudaGetLastError();
        return location == CORRIE_HOST;
    }
    if (attributes.type == cudaMemoryTypeDevice)
        return location == CORRIE_DEVICE && attributes.device == context->gpu.index;
    return location == CORRIE_HOST || attributes.type != cudaMemoryTypeUnregistered;
}

/* The caller's stream may be the default one, which cannot record, so the context's own stands in meanwhile. */
static corrie_status record(corrie_context *context, corrie_replay *replay, corrie_status (*body)(void *), void *data) {
    const char *doing = "recording a graph";
    cudaStream_t recorder = context->cuda->own_stream;
    CORRIE_TRY(corrie_cuda_check(context, cudaStreamBeginCapture(recorder, cudaStreamCaptureModeThreadLocal), doing));
    void *stream = context->stream;
    context->stream = recorder;
    corrie_status status = body(data);
    context->stream = stream;

    cudaGraph_t graph = NULL;
    const cudaError_t ended = cudaStreamEndCapture(recorder, &graph);
    if (status == CORRIE_OK)
        status = context->queue_status != CORRIE_OK ? context->queue_status : corrie_cuda_check(context, ended, doing);
    cudaGraphExec_t ready = NULL;
    if (status == CORRIE_OK)
        status = corrie_cuda_check(context, cudaGraphInstantiate(&ready, graph, 0), doing);
    if (graph)
        (void)cudaGraphDestroy(graph);
    replay->graph = ready;
    return status;
}

static corrie_status replay_graph(corrie_context *context, corrie_replay *replay, corrie_status (*body)(void *),
                                  void *data) {
    if (!replay->graph)
        CORRIE_TRY(record(context, replay, body, data));
    return corrie_cuda_check(context, cudaGraphLaunch((cudaGraphExec_t)replay->graph, corrie_stream(context)),
                             "launching a graph");
}

static void forget(corrie_replay *replay) {
    (void)cudaGraphExecDestroy((cudaGraphExec_t)replay->graph);
}

const corrie_backend_steps corrie_backend_cuda = {
    .free_bytes = free_bytes,
    .pooled_bytes = pooled_bytes,
    .fill_bytes = fill_bytes,
    .copy = copy,
    .upload = upload,
    .download = download,
    .wait = wait_for_stream,
    .convert = convert,
    .find_non_finite = find_non_finite,
    .is_at = is_at,
    .replay = replay_graph,
    .forget = forget,
};
