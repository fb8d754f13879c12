/* Switching stacks on x86-64, and telling AddressSanitizer of it. */
#ifndef EMULATOR_FIBER_H
#define EMULATOR_FIBER_H

#include <cstddef>

namespace emulator {

struct Fiber {
    void *stack_pointer = nullptr; /* saved while it is suspended */
    const void *stack = nullptr;
    size_t stack_bytes = 0;
};

/* Gives a fiber a stack, on which the next switch to it calls `entry`. That must call fiber_entered() first, and end
 * with fiber_exit(). */
void fiber_prepare(Fiber &fiber, void (*entry)());

/* Stores the bounds of the stack that started this fiber in `starter`, unless it has some. */
void fiber_entered(Fiber &starter);

void fiber_switch(Fiber &from, Fiber &to);

/* Switches for the last time, and frees the stack. */
void fiber_exit(Fiber &from, Fiber &to);

} // namespace emulator

#endif
