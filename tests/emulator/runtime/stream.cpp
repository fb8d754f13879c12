/* Streams, events and graphs. A graph is the list of its work in the order of capture. */
#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "backlog.h"

using namespace emulator;

/* For each stream of a capture, how many of its pieces of work come before a point. */
using Progress = std::map<cudaStream_t, int>;

struct CUgraph_st {
    std::vector<std::function<void()>> work;
};

struct CUgraphExec_st {
    std::shared_ptr<const CUgraph_st> graph; /* shared with launches that have yet to run */
};

struct Capture {
    CUgraph_st graph;
    cudaStream_t origin;
    Progress queued; /* has an entry for every stream that takes part */
    bool spoiled;
};

struct CUstream_st {
    std::shared_ptr<Backlog> backlog;
    std::shared_ptr<Capture> capture;
    Progress seen;
};

using Clock = std::chrono::steady_clock;

/* Where an event was last recorded outside a capture, and when the stream got there. */
struct Mark {
    std::shared_ptr<Backlog> backlog;
    uint64_t position;
    std::shared_ptr<Clock::time_point> time;
};

struct CUevent_st {
    bool timed, captured;
    Mark mark;
    std::weak_ptr<Capture> capture;
    Progress seen;
};

namespace {

thread_local std::weak_ptr<Capture> strict_capture;

bool is_built_in(cudaStream_t stream) {
    return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

Capture *capture_of(cudaStream_t stream) {
    return is_built_in(stream) ? nullptr : stream->capture.get();
}

const std::shared_ptr<Backlog> &backlog_of(cudaStream_t stream) {
    static const auto &built_in = *new std::shared_ptr<Backlog>(new Backlog(Backlog::Kind::default_stream));
    return is_built_in(stream) ? built_in : stream->backlog;
}

cudaError_t spoil(Capture *capture, cudaError_t error) {
    if (!capture)
        return cudaSuccess;
    capture->spoiled = true;
    return fail(error);
}

cudaError_t wait_for_mark(cudaStream_t stream, const Mark &mark) {
    if (!mark.backlog)
        return cudaSuccess;
    if (Capture *capture = capture_of(stream))
        return spoil(capture, cudaErrorStreamCaptureIsolation);
    return queue(stream, [mark] { mark.backlog->run_until(mark.position); });
}

} // namespace

cudaError_t emulator::forbid_capture(cudaStream_t stream) {
    return spoil(capture_of(stream), cudaErrorStreamCaptureUnsupported);
}

cudaError_t emulator::forbid_thread_capture() {
    return spoil(strict_capture.lock().get(), cudaErrorStreamCaptureUnsupported);
}

bool emulator::is_capturing(cudaStream_t stream) {
    return capture_of(stream);
}

void emulator::finish_all_work() {
    Backlog::finish_all();
}

cudaError_t emulator::queue(cudaStream_t stream, std::function<void()> work) {
    if (Capture *capture = capture_of(stream)) {
        if (capture->spoiled)
            return fail(cudaErrorStreamCaptureInvalidated);
        capture->graph.work.push_back(std::move(work));
        stream->seen[stream] = ++capture->queued[stream];
    } else {
        backlog_of(stream)->add(std::move(work));
    }
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    const auto kind = flags & cudaStreamNonBlocking ? Backlog::Kind::independent : Backlog::Kind::blocking;
    *stream = new CUstream_st{std::make_shared<Backlog>(kind), nullptr, {}};
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (is_built_in(stream))
        return fail(cudaErrorInvalidResourceHandle);
    if (stream->capture)
        fault("a stream was destroyed during its capture");
    stream->backlog->finish();
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (const cudaError_t error = forbid_capture(stream))
        return error;
    backlog_of(stream)->finish();
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void *), void *data) {
    return queue(stream, [=] {
        const DeviceAccess none(false);
        function(data);
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = new CUevent_st();
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!event)
        return fail(cudaErrorInvalidResourceHandle);
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!event)
        return fail(cudaErrorInvalidResourceHandle);

    event->captured = capture_of(stream);
    event->capture.reset();
    if (event->captured) {
        event->capture = stream->capture;
        event->seen = stream->seen;
    } else {
        const auto time = std::make_shared<Clock::time_point>();
        event->mark = {backlog_of(stream), backlog_of(stream)->add([time] { *time = Clock::now(); }), time};
    }
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    if (!event)
        return fail(cudaErrorInvalidResourceHandle);
    spoil(event->capture.lock().get(), cudaErrorCapturedEvent);
    if (event->captured)
        return fail(cudaErrorCapturedEvent);
    if (event->mark.backlog)
        event->mark.backlog->run_until(event->mark.position);
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (const cudaEvent_t event : {start, end})
        if (!event || !event->timed || !event->mark.backlog || event->captured)
            return fail(cudaErrorInvalidResourceHandle);
    for (const cudaEvent_t event : {start, end})
        if (!event->mark.backlog->has_reached(event->mark.position))
            return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(*end->mark.time - *start->mark.time).count();
    return cudaSuccess;
}

/* Waiting for a captured event draws a stream into the capture (a fork), or orders it within one (a join). */
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    if (!event)
        return fail(cudaErrorInvalidResourceHandle);
    if (!event->captured)
        return wait_for_mark(stream, event->mark);
    const auto capture = event->capture.lock();
    if (!capture || is_built_in(stream))
        return fail(cudaErrorInvalidValue);
    if (stream->capture && stream->capture != capture)
        return spoil(capture.get(), cudaErrorStreamCaptureMerge);
    stream->capture = capture;
    capture->queued.try_emplace(stream, 0);
    for (const auto &[other, count] : event->seen)
        stream->seen[other] = std::max(stream->seen[other], count);
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
    if (is_built_in(stream))
        return fail(cudaErrorStreamCaptureUnsupported);
    if (stream->capture)
        return fail(cudaErrorIllegalState);
    stream->capture = std::make_shared<Capture>(Capture{{}, stream, {{stream, 0}}, false});
    if (mode != cudaStreamCaptureModeRelaxed)
        strict_capture = stream->capture;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    *graph = nullptr;
    if (!capture_of(stream))
        return fail(cudaErrorIllegalState);
    const auto capture = stream->capture;
    if (capture->origin != stream)
        return spoil(capture.get(), cudaErrorStreamCaptureUnmatched);
    Progress seen = stream->seen;
    bool joined = true;
    for (const auto &[member, count] : capture->queued) {
        joined &= seen[member] == count;
        member->capture.reset();
        member->seen.clear();
    }
    if (capture->spoiled || !joined)
        return fail(capture->spoiled ? cudaErrorStreamCaptureInvalidated : cudaErrorStreamCaptureUnjoined);
    *graph = new CUgraph_st(std::move(capture->graph));
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    const Capture *capture = capture_of(stream);
    *status = cudaStreamCaptureStatusNone;
    if (capture)
        *status = capture->spoiled ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long) {
    if (!graph)
        return fail(cudaErrorInvalidValue);
    *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
    return executable ? forbid_capture(stream) : fail(cudaErrorInvalidValue);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    if (const cudaError_t error = cudaGraphUpload(executable, stream))
        return error;
    return queue(stream, [graph = executable->graph] {
        for (const auto &work : graph->work)
            work();
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    if (!graph)
        return fail(cudaErrorInvalidValue);
    delete graph;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    if (!executable)
        return fail(cudaErrorInvalidValue);
    delete executable;
    return cudaSuccess;
}
