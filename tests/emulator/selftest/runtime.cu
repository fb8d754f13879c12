/* Launch limits, memory, and graphs. */
#include "selftest.cuh"

static __global__ void append_digit(int *number, int digit) {
    *number = *number * 10 + digit;
}

static __global__ void do_nothing() {}

static void bad_launches_are_refused(void **) {
    const cudaLaunchConfig_t shapes[] = {
        {0, 1}, {1, 1025}, {1, dim3(32, 33)}, {1, dim3(1, 1, 65)}, {dim3(1, 65536), 1}};
    for (const cudaLaunchConfig_t &shape : shapes)
        assert_int_equal(launch(shape, do_nothing), cudaErrorInvalidConfiguration);
    assert_int_equal(launch({1, 1, 50000}, do_nothing), cudaErrorInvalidValue);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidValue);
    assert_cuda(cudaGetLastError());
    assert_cuda(cudaFuncSetAttribute(do_nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    assert_cuda(launch({1, 1, 50000}, do_nothing));
    assert_int_equal(cudaFuncSetAttribute(do_nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 228 << 10),
                     cudaErrorInvalidValue);
}

static void copies_are_checked(void **) {
    const Buffer<int> buffer(6);
    const int values[7] = {1, 2, 3, 4};
    assert_cuda(cudaMemcpy2DAsync(buffer.data, 12, values, 8, 8, 2, cudaMemcpyDefault));
    assert_true(buffer.holds({1, 2, -1, 3, 4, -1}));
    assert_int_equal(cudaMemcpy(buffer.data, values, 28, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    assert_int_equal(cudaMemcpy(buffer.data, values, 4, cudaMemcpyDeviceToDevice), cudaErrorInvalidValue);
    assert_int_equal(cudaMemset(buffer.data + 1, 0, 24), cudaErrorInvalidValue);
    assert_int_equal(cudaFree(buffer.data + 1), cudaErrorInvalidValue);
}

static cudaMemoryType type_of(const void *pointer) {
    cudaPointerAttributes attributes;
    assert_cuda(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void memory_is_tracked(void **) {
    size_t before, after, total;
    assert_cuda(cudaMemGetInfo(&before, &total));
    const Buffer<char> buffer(1000);
    assert_cuda(cudaMemGetInfo(&after, &total));
    assert_int_equal(before - after, 1000);
    void *too_much;
    assert_int_equal(cudaMalloc(&too_much, after + 1), cudaErrorMemoryAllocation);
    assert_int_equal(type_of(buffer.data + 999), cudaMemoryTypeDevice);

    char host[64];
    assert_cuda(cudaHostRegister(host, 32, 0));
    assert_int_equal(cudaHostRegister(host + 31, 8, 0), cudaErrorHostMemoryAlreadyRegistered);
    assert_true(type_of(host + 31) == cudaMemoryTypeHost && type_of(host + 32) == cudaMemoryTypeUnregistered);
    assert_cuda(cudaHostUnregister(host));
}

static void work_runs_only_when_waited_for(void **) {
    if (getenv("CUDA_LAUNCH_BLOCKING"))
        skip();
    cudaStream_t first, second;
    cudaEvent_t event;
    int *number;
    assert_cuda(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    assert_cuda(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    assert_cuda(cudaEventCreate(&event));
    assert_cuda(cudaMallocHost(&number, sizeof *number));
    *number = 0;

    assert_cuda(launch({1, 1, 0, first}, append_digit, number, 1));
    assert_cuda(cudaEventRecord(event, first));
    assert_cuda(launch({1, 1, 0, first}, append_digit, number, 2));
    assert_cuda(launch({1, 1, 0, second}, append_digit, number, 3));
    assert_cuda(cudaStreamWaitEvent(second, event));
    assert_cuda(launch({1, 1, 0, second}, append_digit, number, 4));
    assert_cuda(cudaStreamSynchronize(nullptr));
    assert_int_equal(*number, 0);
    assert_cuda(cudaStreamSynchronize(second));
    assert_int_equal(*number, 314);
    assert_cuda(cudaDeviceSynchronize());
    assert_int_equal(*number, 3142);

    cudaFreeHost(number);
    cudaEventDestroy(event);
    cudaStreamDestroy(second);
    cudaStreamDestroy(first);
}

/* Two streams, of which the first is capturing. */
struct Recording {
    cudaStream_t main, side;
    cudaEvent_t event;
    cudaGraph_t graph = nullptr;

    Recording() {
        assert_cuda(cudaStreamCreate(&main));
        assert_cuda(cudaStreamCreate(&side));
        assert_cuda(cudaEventCreate(&event));
        assert_cuda(cudaStreamBeginCapture(main, cudaStreamCaptureModeThreadLocal));
    }

    ~Recording() {
        cudaGraphDestroy(graph);
        cudaEventDestroy(event);
        cudaStreamDestroy(side);
        cudaStreamDestroy(main);
    }

    void order(cudaStream_t first, cudaStream_t then) {
        assert_cuda(cudaEventRecord(event, first));
        assert_cuda(cudaStreamWaitEvent(then, event));
    }

    cudaError_t end() {
        return cudaStreamEndCapture(main, &graph);
    }
};

static void graphs_replay_forks_and_joins(void **) {
    const Buffer<int> number(std::vector<int>{0});
    Recording recording;
    assert_cuda(launch({1, 1, 0, recording.main}, append_digit, number.data, 1));
    recording.order(recording.main, recording.side);
    assert_cuda(launch({1, 1, 0, recording.side}, append_digit, number.data, 2));
    recording.order(recording.side, recording.main);
    assert_cuda(recording.end());
    assert_true(number.holds({0}));

    cudaGraphExec_t executable;
    assert_cuda(cudaGraphInstantiate(&executable, recording.graph));
    assert_cuda(cudaGraphLaunch(executable, recording.side));
    assert_cuda(cudaGraphLaunch(executable, recording.main));
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_true(number.holds({1212}));
}

static void captures_must_be_joined(void **) {
    Recording recording;
    recording.order(recording.main, recording.side);
    assert_cuda(launch({1, 1, 0, recording.side}, do_nothing));
    assert_int_equal(recording.end(), cudaErrorStreamCaptureUnjoined);
}

static void waiting_or_allocating_spoils_a_capture(void **) {
    static void *memory;
    cudaError_t (*const offences[])(cudaStream_t) = {
        cudaStreamSynchronize,
        [](cudaStream_t stream) { return cudaMallocAsync(&memory, 8, stream); },
        [](cudaStream_t) { return cudaMallocHost(&memory, 8); },
    };
    for (const auto offend : offences) {
        Recording recording;
        assert_int_equal(offend(recording.main), cudaErrorStreamCaptureUnsupported);
        assert_int_equal(recording.end(), cudaErrorStreamCaptureInvalidated);
        assert_cuda(cudaStreamSynchronize(recording.main));
    }
}

int run_runtime_tests() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(bad_launches_are_refused),
        cmocka_unit_test(copies_are_checked),
        cmocka_unit_test(memory_is_tracked),
        cmocka_unit_test(work_runs_only_when_waited_for),
        cmocka_unit_test(graphs_replay_forks_and_joins),
        cmocka_unit_test(captures_must_be_joined),
        cmocka_unit_test(waiting_or_allocating_spoils_a_capture),
    };
    return cmocka_run_group_tests_name("runtime", tests, nullptr, nullptr);
}
