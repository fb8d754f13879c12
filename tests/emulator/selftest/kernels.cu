/* The device language. Nothing here depends on the order of threads. */
#include <thread>

#include "selftest.cuh"

/* Ends the program from inside a kernel, where cmocka's jumps are not safe. */
#define REQUIRE(condition) ((condition) ? (void)0 : emulator::fault("line %d: %s is false", __LINE__, #condition))

static __global__ void count_visits(int *visits) {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    visits[((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x]++;
}

static void each_thread_runs_once(void **) {
    const Buffer<int> visits(std::vector<int>(24 * 105));
    assert_cuda(launch({dim3(2, 3, 4), dim3(7, 5, 3)}, count_visits, visits.data));
    assert_true(visits.holds(std::vector<int>(24 * 105, 1)));
}

static __global__ void __launch_bounds__(1024) sum_by_halves(int *sums) {
    __shared__ int terms[1024];
    terms[threadIdx.x] = threadIdx.x + blockIdx.x;
    for (unsigned half = 512; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x >= half)
            return;
        terms[threadIdx.x] += terms[threadIdx.x + half];
    }
    sums[blockIdx.x] = terms[0];
}

static void barriers_ignore_exited_threads_on_any_host_thread(void **) {
    const Buffer<int> first(3), second(3);
    std::thread other([&] { launch({3, 1024}, sum_by_halves, second.data); });
    launch({3, 1024}, sum_by_halves, first.data);
    other.join();
    assert_true(first.holds({523776, 524800, 525824}) && second.holds(first.read()));
}

static __global__ void vote_in_block(int *finished) {
    REQUIRE(__syncthreads_count(threadIdx.x % 3 == 0 ? 5 : 0) == 24);
    REQUIRE(__syncthreads_or(threadIdx.x == 69) && !__syncthreads_or(0));
    REQUIRE(!__syncthreads_and(threadIdx.x != 40) && __syncthreads_and(2));
    atomicAdd(finished, 1);
}

static __global__ void shuffle(int *finished) {
    const int self = threadIdx.x, lane = self % 32;
    REQUIRE(__shfl_sync(ALL, self + 0.5, 35) == self - lane + 3.5);
    REQUIRE(__shfl_sync(ALL, self, -1, 8) == (self | 7));
    REQUIRE(__shfl_up_sync(ALL, self, 3, 16) == (lane % 16 < 3 ? self : self - 3));
    REQUIRE(__shfl_down_sync(ALL, (float)self, 3, 4) == (lane % 4 ? self : self + 3));
    REQUIRE(__shfl_xor_sync(ALL, (int64_t)self << 40, 5) == (int64_t)(self ^ 5) << 40);
    REQUIRE(__shfl_xor_sync(ALL, self, 8, 8) == (self & ~8)); /* only earlier segments can be read */
    for (int round = 0; round <= lane / 8; round++)
        REQUIRE(__shfl_xor_sync(0xffU << (lane & 24), self + round, 1) == (self ^ 1) + round);
    __syncwarp();
    REQUIRE(isnan(__shfl_sync(1U << lane, 1.0, lane + 1)));
    atomicAdd(finished, 1);
}

static __global__ void vote_in_warp(int *finished) {
    const int lane = threadIdx.x % 32;
    if (lane >= 6)
        return;
    REQUIRE(__ballot_sync(ALL, lane % 2) == 0x2a);
    REQUIRE(__all_sync(ALL, lane < 6) && !__all_sync(ALL, lane) && __any_sync(ALL, lane == 5) && !__any_sync(ALL, 0));
    REQUIRE(__match_any_sync(0x3f, lane / 3) == (lane < 3 ? 0x07U : 0x38U));
    REQUIRE(__reduce_add_sync(0x3f, lane - 4) == -9 && __reduce_min_sync(0x3f, lane - 4) == -4);
    REQUIRE(__reduce_max_sync(0x3f, lane - 4U) == ALL && __reduce_or_sync(0x3f, lane) == 7);
    atomicAdd(finished, 1);
}

static __global__ void use_dynamic_shared(int *finished) {
    double *values = (double *)corrie_dynamic_shared;
    REQUIRE(isnan(values[threadIdx.x]));
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    REQUIRE(values[63 - threadIdx.x] == 63 - threadIdx.x);
    atomicAdd(finished, 1);
}

static __global__ void take_turns(int *finished) {
    __shared__ volatile unsigned turn;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    while (turn != threadIdx.x * 37 % 64)
        __nanosleep(20);
    turn = turn + 1;
    atomicAdd(finished, 1);
}

static int count_finished(cudaLaunchConfig_t config, void (*kernel)(int *)) {
    const Buffer<int> finished(std::vector<int>{0});
    assert_cuda(launch(config, kernel, finished.data));
    return finished.read()[0];
}

static void threads_cooperate(void **) {
    assert_int_equal(count_finished({2, 70}, vote_in_block), 140);
    assert_int_equal(count_finished({2, 64}, shuffle), 128);
    assert_int_equal(count_finished({2, 38}, vote_in_warp), 24);
    assert_int_equal(count_finished({2, 64, 512}, use_dynamic_shared), 128);
    assert_int_equal(count_finished({2, 64}, take_turns), 128);
}

static __global__ void wait_for_the_grid(int *arrived) {
    __shared__ unsigned owner;
    unsigned &dynamic_owner = *(unsigned *)corrie_dynamic_shared;
    for (unsigned round = 1; round <= 3; round++) {
        if (threadIdx.x == 0) {
            owner = dynamic_owner = blockIdx.x;
            atomicAdd(arrived, 1);
            while (atomicAdd(arrived, 0) < (int)(round * gridDim.x))
                __nanosleep(20);
        }
        __syncthreads();
        REQUIRE(owner == blockIdx.x && dynamic_owner == blockIdx.x);
    }
}

static void cooperative_blocks_run_together(void **) {
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative, {1}};
    assert_int_equal(count_finished({8, 64, 4, 0, &cooperative, 1}, wait_for_the_grid), 24);
    assert_int_equal(launch({9, 64, 4, 0, &cooperative, 1}, wait_for_the_grid, nullptr),
                     cudaErrorCooperativeLaunchTooLarge);
}

static void intrinsics_match_their_definitions(void **) {
    assert_true(__clz(0) == 32 && __clzll(1) == 63 && __ffs(8) == 4 && __popc(ALL) == 32 && __brev(6) == 0x60000000);
    assert_true(__float_as_int(1) == 0x3f800000 && __hiloint2double(0x40000000, 0) == 2 && __double2int_rn(2.5) == 2);
    assert_true(min(-1, 2U) == 2 && max(NAN, 1.0) == 1 && rsqrt(4.0) == 0.5 && __umulhi(ALL, 2) == 1);
    unsigned counter = 2;
    assert_true(atomicInc(&counter, 2) == 2 && atomicCAS(&counter, 1, 9) == 0 && atomicDec(&counter, 5) == 0);
    assert_true(atomicMax(&counter, 7) == 5 && counter == 7);
}

int run_kernel_tests(const char *group) {
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_runs_once),
        cmocka_unit_test(barriers_ignore_exited_threads_on_any_host_thread),
        cmocka_unit_test(threads_cooperate),
        cmocka_unit_test(cooperative_blocks_run_together),
        cmocka_unit_test(intrinsics_match_their_definitions),
    };
    return cmocka_run_group_tests_name(group, tests, nullptr, nullptr);
}
