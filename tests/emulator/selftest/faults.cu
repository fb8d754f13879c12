/* Faulty programs, which the emulator must expose. */
#include <signal.h>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftest.cuh"

/* Runs `program` in a child process, which must fail and print `message`. */
template <typename Program>
static void assert_dies(const char *message, Program program) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core = {};
        setrlimit(RLIMIT_CORE, &no_core);
        dup2(ends[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL);
        program();
        cudaDeviceSynchronize();
        _exit(0);
    }
    close(ends[1]);
    std::string output;
    char piece[512];
    for (ssize_t length; (length = read(ends[0], piece, sizeof piece)) > 0;)
        output.append(piece, length);
    close(ends[0]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status == 0 || output.find(message) == std::string::npos)
        fail_msg("status %d and no '%s' in: %s", status, message, output.c_str());
}

static __global__ void skip_a_warp_barrier() {
    if (threadIdx.x != 3)
        __syncwarp();
    __syncthreads();
}

static __global__ void use_two_barriers() {
    if (threadIdx.x < 32)
        __syncthreads();
    else
        __syncthreads();
}

static __global__ void leave_own_lane_out() {
    __syncwarp(1);
}

static __global__ void spin_for_ever() {
    for (;;)
        __nanosleep(20);
}

static void bad_synchronisation_is_reported(void **) {
    assert_dies("deadlock: lanes fffffff7 of warp 0", [] { launch({1, 64}, skip_a_warp_barrier); });
    assert_dies("different __syncthreads()", [] { launch({1, 64}, use_two_barriers); });
    assert_dies("lane 1 is not in its own mask", [] { launch({1, 2}, leave_own_lane_out); });
    assert_dies("does not end", [] { launch({1, 1}, spin_for_ever); });
    assert_dies("addr2line", [] { launch({1, 2}, leave_own_lane_out); });
}

static __global__ void broadcast_without_a_barrier(int *values) {
    int &shared = *(int *)corrie_dynamic_shared;
    if (threadIdx.x == 0)
        shared = 7;
    values[threadIdx.x] = shared;
}

static void reverse_order_exposes_a_missing_barrier(void **) {
    const Buffer<int> values(2);
    assert_cuda(launch({1, 2, 4}, broadcast_without_a_barrier, values.data));
    assert_true(values.holds({7, 7}));
    setenv("CORRIE_EMULATOR_REVERSE", "1", 1);
    assert_cuda(launch({1, 2, 4}, broadcast_without_a_barrier, values.data));
    unsetenv("CORRIE_EMULATOR_REVERSE");
    assert_true(values.holds({7, -1}));
}

static __global__ void read_before_writing(int *value) {
    __shared__ int shared[2];
    *value = shared[threadIdx.x];
    shared[threadIdx.x] = 7;
}

static void static_shared_memory_starts_poisoned(void **) {
    const Buffer<int> value(std::vector<int>{0});
    for (int run = 0; run < 2; run++) {
        assert_cuda(launch({1, 1}, read_before_writing, value.data));
        assert_true(value.holds({-1}));
    }
}

static __global__ void write_own_element(int *values) {
    (values ? values : (int *)corrie_dynamic_shared)[threadIdx.x] = 1;
}

static void overruns_are_caught(void **) {
    assert_dies("in thread (64, 0, 0)", [] { launch({1, 65}, write_own_element, Buffer<int>(64).data); });
    assert_dies("in thread (64, 0, 0)", [] { launch({1, 65, 256}, write_own_element, nullptr); });
#ifdef __SANITIZE_ADDRESS__
    assert_dies("AddressSanitizer", [] { launch({1, 4}, write_own_element, Buffer<int>(3).data); });
#endif
}

static void the_host_cannot_touch_device_memory(void **) {
    const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    if (key < 0 || getenv("CORRIE_EMULATOR_OPEN_MEMORY"))
        skip();
    pkey_free(key);
    assert_dies("host code touched device memory", [] { *(volatile int *)Buffer<int>(1).data = 1; });
}

int run_fault_tests() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(bad_synchronisation_is_reported),
        cmocka_unit_test(reverse_order_exposes_a_missing_barrier),
        cmocka_unit_test(static_shared_memory_starts_poisoned),
        cmocka_unit_test(overruns_are_caught),
        cmocka_unit_test(the_host_cannot_touch_device_memory),
    };
    return cmocka_run_group_tests_name("faults", tests, nullptr, nullptr);
}
