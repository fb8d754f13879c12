#include "core/launch.cuh"
#include "sparse/conveyor.h"

static const char doing[] = "streaming a matrix";

static corrie_status make_event(corrie_context *context, void **event) {
    return corrie_cuda_check(context, cudaEventCreateWithFlags((cudaEvent_t *)event, cudaEventDisableTiming), doing);
}

corrie_status corrie_conveyor_open(corrie_conveyor *conveyor, corrie_arena *arena, int64_t slot_bytes) {
    corrie_context *context = conveyor->context = arena->context;
    CORRIE_TRY(corrie_cuda_check(
        context, cudaStreamCreateWithFlags((cudaStream_t *)&conveyor->stream, cudaStreamNonBlocking), doing));
    for (int slot = 0; slot < CORRIE_CONVEYOR_SLOTS; slot++) {
        conveyor->slots[slot] = (char *)corrie_backend_alloc(arena, slot_bytes, 1);
        CORRIE_TRY(arena->status);
        CORRIE_TRY(make_event(context, &conveyor->filled[slot]));
        CORRIE_TRY(make_event(context, &conveyor->emptied[slot]));
        corrie_conveyor_release(conveyor); /* the slot is ours only from this point of the context's stream */
    }
    return CORRIE_OK;
}

void corrie_conveyor_close(corrie_conveyor *conveyor) {
    if (!conveyor->stream)
        return;
    cudaStreamSynchronize((cudaStream_t)conveyor->stream);
    cudaStreamDestroy((cudaStream_t)conveyor->stream);
    for (int slot = 0; slot < CORRIE_CONVEYOR_SLOTS; slot++) {
        if (conveyor->filled[slot])
            cudaEventDestroy((cudaEvent_t)conveyor->filled[slot]);
        if (conveyor->emptied[slot])
            cudaEventDestroy((cudaEvent_t)conveyor->emptied[slot]);
    }
}

char *corrie_conveyor_fetch(corrie_conveyor *conveyor, const void *pinned, int64_t bytes) {
    corrie_context *context = conveyor->context;
    const int slot = conveyor->next;
    const cudaStream_t copies = (cudaStream_t)conveyor->stream;
    const cudaEvent_t filled = (cudaEvent_t)conveyor->filled[slot];
    corrie_cuda_note(context, cudaStreamWaitEvent(copies, (cudaEvent_t)conveyor->emptied[slot], 0), doing);
    corrie_cuda_note(
        context, cudaMemcpyAsync(conveyor->slots[slot], pinned, (size_t)bytes, cudaMemcpyHostToDevice, copies), doing);
    corrie_cuda_note(context, cudaEventRecord(filled, copies), doing);
    corrie_cuda_note(context, cudaStreamWaitEvent(corrie_stream(context), filled, 0), doing);
    return conveyor->slots[slot];
}

void corrie_conveyor_release(corrie_conveyor *conveyor) {
    corrie_context *context = conveyor->context;
    corrie_cuda_note(context, cudaEventRecord((cudaEvent_t)conveyor->emptied[conveyor->next], corrie_stream(context)),
                     doing);
    conveyor->next = (conveyor->next + 1) % CORRIE_CONVEYOR_SLOTS;
}

void corrie_queue_download(corrie_context *context, void *pinned, const void *device, int64_t bytes) {
    corrie_cuda_note(
        context, cudaMemcpyAsync(pinned, device, (size_t)bytes, cudaMemcpyDeviceToHost, corrie_stream(context)), doing);
}
