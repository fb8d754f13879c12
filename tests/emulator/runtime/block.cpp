/* A block's threads are fibers on one host thread. The lowest thread that can run always does, until it must wait, so
 * that warps drift as far apart as the barriers allow. A thread gets a stack when it starts, and one that exits hands
 * its stack straight to the next: without barriers a block is a plain loop. */
#include "block.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <utility>

#include "fiber.h"
#include "static_shared.h"

EMULATOR_STATE dim3 threadIdx, blockIdx, blockDim, gridDim;
alignas(128) EMULATOR_STATE char (*emulator_dynamic_shared)[];
EMULATOR_STATE unsigned emulator::lane;

namespace emulator {
namespace {

constexpr int NOBODY = -1;
constexpr long MAX_IDLE_ROUNDS = 1 << 20; /* with no thread exiting; more is taken for an endless spin */

struct Thread {
    Fiber fiber; /* has no stack before the thread starts */
    dim3 index;
};

struct Warp {
    unsigned live, ready, meeting, asleep; /* sets of lanes; the other live ones run or are at the block's barrier */
    unsigned mask[32];                     /* what each meeting lane brought */
    Collective operation[32];
    unsigned char source[32];
    Word value[32], result[32];
};

struct Block {
    const Launch *launch;
    const std::function<void()> *idle;
    Fiber host;
    int warp_count, current, live_threads;
    unsigned ready_warps;
    long idle_rounds;
    int barrier_line;
    Votes arriving, last_barrier;
    Warp warps[MAX_THREADS / 32];
    Thread threads[MAX_THREADS];
};

__attribute__((tls_model("initial-exec"))) __thread Block *running;

template <typename Visit>
void for_each_lane(unsigned lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1)
        visit(__builtin_ctz(lanes));
}

void wake(Block &block, int warp, unsigned lanes) {
    block.warps[warp].ready |= lanes;
    block.ready_warps |= unsigned(lanes != 0) << warp;
}

[[noreturn]] void report_deadlock(const Block &block) {
    const Warp *warp = std::find_if(block.warps, block.warps + block.warp_count, [](auto &w) { return w.meeting; });
    fault("deadlock: lanes %08x of warp %d wait with mask %08x, and %d threads wait at __syncthreads()", warp->meeting,
          int(warp - block.warps), warp->mask[__builtin_ctz(warp->meeting)], block.arriving.cast);
}

void wake_sleepers(Block &block) {
    for (int w = 0; w < block.warp_count; w++)
        wake(block, w, std::exchange(block.warps[w].asleep, 0));
    if (!block.ready_warps)
        report_deadlock(block);
    if (++block.idle_rounds > MAX_IDLE_ROUNDS)
        fault("deadlock: a loop around __nanosleep() does not end");
    if (*block.idle)
        (*block.idle)();
}

/* Picks the next thread and makes it the current one. */
inline int advance(Block &block) {
    if (!block.ready_warps) {
        if (block.live_threads == 0)
            return NOBODY;
        wake_sleepers(block);
    }
    const auto first = [&](unsigned set) {
        return block.launch->reversed ? 31 - __builtin_clz(set) : __builtin_ctz(set);
    };
    const int w = first(block.ready_warps), l = first(block.warps[w].ready);
    if (!(block.warps[w].ready ^= 1U << l))
        block.ready_warps ^= 1U << w;
    lane = l;
    threadIdx = block.threads[32 * w + l].index;
    return block.current = 32 * w + l;
}

Word combine(Collective operation, Word total, Word value) {
    switch (operation) {
    case Collective::add:
        return total + value;
    case Collective::min:
        return std::min<long long>(total, value);
    case Collective::max:
        return std::max<long long>(total, value);
    case Collective::bit_and:
        return total & value;
    case Collective::bit_xor:
        return total ^ value;
    default:
        return total | value;
    }
}

void compute_results(Warp &warp, Collective operation, unsigned lanes) {
    if (operation == Collective::shuffle) {
        for_each_lane(lanes, [&](int l) {
            warp.result[l] = lanes >> warp.source[l] & 1 ? warp.value[warp.source[l]] : ~Word(0);
        });
    } else if (operation == Collective::match) {
        for_each_lane(lanes, [&](int l) {
            warp.result[l] = 0;
            for_each_lane(lanes, [&](int k) { warp.result[l] |= Word(warp.value[k] == warp.value[l]) << k; });
        });
    } else if (operation != Collective::sync) {
        const auto term = [&](int l) { return operation == Collective::ballot ? warp.value[l] << l : warp.value[l]; };
        Word total = term(__builtin_ctz(lanes));
        for_each_lane(lanes & (lanes - 1), [&](int l) { total = combine(operation, total, term(l)); });
        for_each_lane(lanes, [&](int l) { warp.result[l] = total; });
    }
}

/* Ends the meeting that lane `member` is at, if all its lanes have come. Some may still be at a meeting of their own.
 */
inline void try_end_meeting(Block &block, int w, int member) {
    Warp &warp = block.warps[w];
    const unsigned lanes = warp.mask[member] & warp.live;
    if (lanes & ~warp.meeting)
        return;
    bool same = true;
    for_each_lane(lanes, [&](int l) {
        same &= warp.mask[l] == warp.mask[member] && warp.operation[l] == warp.operation[member];
    });
    if (!same)
        return;
    compute_results(warp, warp.operation[member], lanes);
    warp.meeting &= ~lanes;
    wake(block, w, lanes);
}

inline void try_end_barrier(Block &block) {
    if (block.arriving.cast == 0 || block.arriving.cast < block.live_threads)
        return;
    block.last_barrier = std::exchange(block.arriving, {});
    for (int w = 0; w < block.warp_count; w++)
        wake(block, w, block.warps[w].live);
}

/* Nobody waits for a thread that has exited. */
void retire(Block &block) {
    const int w = block.current / 32;
    block.warps[w].live ^= 1U << lane;
    block.live_threads--;
    block.idle_rounds = 0;
    for_each_lane(block.warps[w].meeting, [&](int l) { try_end_meeting(block, w, l); });
    try_end_barrier(block);
}

void run_threads() {
    Block &block = *running;
    const Launch &launch = *block.launch;
    fiber_entered(block.host);
    for (;;) {
        launch.kernel.call(launch.kernel.function, launch.arguments);
        Fiber &own = block.threads[block.current].fiber;
        retire(block);
        const int next = advance(block);
        if (next == NOBODY)
            fiber_exit(own, block.host);
        Fiber &other = block.threads[next].fiber;
        if (other.stack)
            fiber_exit(own, other);
        other.stack = std::exchange(own.stack, nullptr);
        other.stack_bytes = own.stack_bytes;
    }
}

/* Suspends `own` until it is picked again. */
inline void run_others(Block &block, Fiber &own) {
    Fiber &other = block.threads[advance(block)].fiber;
    if (&other == &own)
        return;
    if (!other.stack)
        fiber_prepare(other, run_threads);
    fiber_switch(own, other);
}

Block &current_block() {
    if (!running)
        fault("host code called a device function");
    return *running;
}

dim3 unflatten(uint64_t index, dim3 shape) {
    return dim3(index % shape.x, index / shape.x % shape.y, index / shape.x / shape.y);
}

void run_block(Block &block, int thread_count) {
    block.live_threads = thread_count;
    for (int w = 0; w < block.warp_count; w++) {
        block.warps[w].live = ~0U >> std::max(0, 32 * (w + 1) - thread_count);
        wake(block, w, block.warps[w].live);
    }
    run_others(block, block.host);
}

} // namespace

void run_blocks(const Launch &launch, uint64_t first, uint64_t end, const std::function<void()> &idle) {
    const int thread_count = launch.block.x * launch.block.y * launch.block.z;
    const uint64_t last_block = uint64_t(launch.grid.x) * launch.grid.y * launch.grid.z - 1;
    const auto block = std::make_unique<Block>();
    block->launch = &launch;
    block->idle = &idle;
    block->warp_count = (thread_count + 31) / 32;
    for (int t = 0; t < thread_count; t++)
        block->threads[t].index = unflatten(t, launch.block);

    const StaticSharedPoison poison((const void *)launch.kernel.function);
    void *shared = launch.shared_bytes ? take_device_pages(launch.shared_bytes) : nullptr;
    if (launch.shared_bytes && !shared)
        fault("there is no room for shared memory");
    emulator_dynamic_shared = (char(*)[])shared;
    blockDim = launch.block;
    gridDim = launch.grid;
    running = block.get();
    for (uint64_t turn = first; turn < end; turn++) {
        blockIdx = unflatten(launch.reversed ? last_block - turn : turn, launch.grid);
        if (shared)
            memset(shared, POISON, launch.shared_bytes);
        run_block(*block, thread_count);
    }
    running = nullptr;
    if (shared)
        return_device_pages(shared, launch.shared_bytes);
}

Word meet_warp(Collective operation, unsigned mask, Word value, unsigned source) {
    Block &block = current_block();
    const int self = block.current, l = self % 32;
    if (!(mask >> l & 1))
        fault("lane %d is not in its own mask %08x", l, mask);
    Warp &warp = block.warps[self / 32];
    warp.mask[l] = mask;
    warp.operation[l] = operation;
    warp.source[l] = source;
    warp.value[l] = value;
    warp.meeting |= 1U << l;
    try_end_meeting(block, self / 32, l);
    run_others(block, block.threads[self].fiber);
    return warp.result[l];
}

Votes meet_block(bool vote, int line) {
    Block &block = current_block();
    if (block.arriving.cast > 0 && line != block.barrier_line)
        fault("threads wait at different __syncthreads(), on lines %d and %d", block.barrier_line, line);
    block.barrier_line = line;
    block.arriving.yes += vote;
    block.arriving.cast++;
    try_end_barrier(block);
    run_others(block, block.threads[block.current].fiber);
    return block.last_barrier;
}

void yield() {
    Block &block = current_block();
    block.warps[block.current / 32].asleep |= 1U << lane;
    run_others(block, block.threads[block.current].fiber);
}

void report(const char *message) {
    fprintf(stderr, "emulator: %s\n", message);
    if (!running)
        return;
    fprintf(stderr, "emulator: in thread (%u, %u, %u) of block (%u, %u, %u)\n", threadIdx.x, threadIdx.y, threadIdx.z,
            blockIdx.x, blockIdx.y, blockIdx.z);
    const char *kernel = (const char *)running->launch->kernel.function;
    if (Dl_info place; dladdr(kernel, &place))
        fprintf(stderr, "emulator: of kernel %s (addr2line -fCe %s %#tx)\n", place.dli_sname ? place.dli_sname : "?",
                place.dli_fname, kernel - (const char *)place.dli_fbase);
}

void fault(const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    report(message);
    abort();
}

} // namespace emulator
