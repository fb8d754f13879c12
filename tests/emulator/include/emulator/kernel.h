/* What compiled kernels and the emulator's library know of each other. */
#ifndef EMULATOR_KERNEL_H
#define EMULATOR_KERNEL_H

#include "dim3.h"

#define EMULATOR_EXPORT __attribute__((visibility("default")))
#define EMULATOR_STATE EMULATOR_EXPORT __attribute__((tls_model("initial-exec"))) __thread

extern EMULATOR_STATE dim3 threadIdx, blockIdx, blockDim, gridDim;
extern EMULATOR_STATE char (*emulator_dynamic_shared)[];

namespace emulator {

using Word = unsigned long long;
using Size = decltype(sizeof 0);

extern EMULATOR_STATE unsigned lane;

/* A kernel with its type erased. `call` runs the current thread on an array of pointers to the arguments. */
struct Kernel {
    void (*function)();
    void (*call)(void (*function)(), void *const *arguments);
    const Size *parameter_sizes; /* ended by 0 */
};

template <typename... Parameters>
struct Signature {
    static constexpr Size sizes[] = {sizeof(Parameters)..., 0};

    template <Size... index>
    struct Indexed {
        static void call(void (*function)(), [[maybe_unused]] void *const *arguments) {
            ((void (*)(Parameters...))function)(*(Parameters *)arguments[index]...);
        }
    };
};

template <typename... Parameters>
Kernel describe(void (*kernel)(Parameters...)) {
    using Types = Signature<Parameters...>;
    return {(void (*)())kernel, Types::template Indexed<__integer_pack(sizeof...(Parameters))...>::call, Types::sizes};
}

enum class Collective : unsigned char {
    sync,
    shuffle,
    ballot,
    match,
    add,
    min,
    max,
    bit_and,
    bit_or,
    bit_xor
};

/* Waits for the lanes of `mask` that have not exited, and returns this lane's result. Only a shuffle has a `source`. */
EMULATOR_EXPORT Word meet_warp(Collective operation, unsigned mask, Word value, unsigned source = 0);

struct Votes {
    int yes, cast;
};

/* Waits for the threads of the block that have not exited, which must all come from the same line. */
EMULATOR_EXPORT Votes meet_block(bool vote, int line);

/* Lets every other thread that can run do so. */
EMULATOR_EXPORT void yield();

/* Prints the message, with the current block and thread if in a kernel, and aborts. */
[[noreturn]] EMULATOR_EXPORT void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

} // namespace emulator

#endif
