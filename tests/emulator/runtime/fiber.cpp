#include "fiber.h"

#include <mutex>
#include <sys/mman.h>
#include <vector>

#include "runtime.h"

extern "C" {
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t bytes);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **stack, size_t *bytes);
void emulator_swap_stacks(void **save, void *load);
}

/* Only the registers that a callee must keep are saved. */
asm(R"(
    .pushsection .text
    .p2align 4
    .globl emulator_swap_stacks
    .hidden emulator_swap_stacks
    .type emulator_swap_stacks, @function
emulator_swap_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .size emulator_swap_stacks, . - emulator_swap_stacks
    .popsection
)");

namespace emulator {
namespace {

constexpr size_t STACK_BYTES = 512 << 10; /* the limit of a CUDA thread's local memory */
constexpr size_t GUARD_BYTES = 4096;
constexpr int SAVED_REGISTERS = 6;

/* Stacks are never unmapped: those of a host thread that ends pass to later ones. */
std::mutex orphans_mutex;
auto &orphans = *new std::vector<const void *>;

struct SpareStacks : std::vector<const void *> {
    ~SpareStacks() {
        std::lock_guard lock(orphans_mutex);
        orphans.insert(orphans.end(), begin(), end());
    }
};
thread_local SpareStacks spares;

const void *pop(std::vector<const void *> &stacks) {
    const void *stack = stacks.back();
    stacks.pop_back();
    return stack;
}

const void *take_stack() {
    if (!spares.empty())
        return pop(spares);
    std::lock_guard lock(orphans_mutex);
    if (!orphans.empty())
        return pop(orphans);
    void *pages = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, GUARD_BYTES, PROT_NONE))
        fault("there is no memory for a thread's stack");
    return (char *)pages + GUARD_BYTES;
}

} // namespace

void fiber_prepare(Fiber &fiber, void (*entry)()) {
    fiber.stack = take_stack();
    fiber.stack_bytes = STACK_BYTES;
    const size_t stagger = (uintptr_t)fiber.stack / GUARD_BYTES % 16 * 192; /* spreads the tops over the cache's sets */
    void **top = (void **)((char *)fiber.stack + STACK_BYTES - stagger);
    *--top = nullptr; /* the entry's return address, where a backtrace ends */
    *--top = (void *)entry;
    top[-1] = nullptr; /* its frame pointer */
    fiber.stack_pointer = top - SAVED_REGISTERS;
}

void fiber_entered(Fiber &starter) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(nullptr, starter.stack ? nullptr : &starter.stack,
                                        starter.stack ? nullptr : &starter.stack_bytes);
}

void fiber_switch(Fiber &from, Fiber &to) {
    if (!__sanitizer_start_switch_fiber)
        return emulator_swap_stacks(&from.stack_pointer, to.stack_pointer);
    void *fake_stack;
    __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes);
    emulator_swap_stacks(&from.stack_pointer, to.stack_pointer);
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void fiber_exit(Fiber &from, Fiber &to) {
    spares.push_back(from.stack);
    from.stack = nullptr;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(nullptr, to.stack, to.stack_bytes);
    emulator_swap_stacks(&from.stack_pointer, to.stack_pointer);
}

} // namespace emulator
