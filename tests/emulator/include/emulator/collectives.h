/* Barriers, shuffles and votes. */
#ifndef EMULATOR_COLLECTIVES_H
#define EMULATOR_COLLECTIVES_H

#include "kernel.h"

namespace emulator {

template <typename T>
Word to_word(T value) {
    static_assert(sizeof(T) <= sizeof(Word), "lanes exchange at most 8 bytes");
    Word word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
}

template <typename T>
T shuffle(unsigned mask, T value, unsigned source, unsigned width) {
    if (width - 1 > 31 || (width & (width - 1)))
        fault("a shuffle has width %u", width);
    const Word word = meet_warp(Collective::shuffle, mask, to_word(value), source);
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

} // namespace emulator

inline void __syncthreads(int line = __builtin_LINE()) {
    emulator::meet_block(false, line);
}
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) {
    return emulator::meet_block(vote, line).yes;
}
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) {
    return emulator::meet_block(vote, line).yes > 0;
}
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
    return emulator::meet_block(!vote, line).yes == 0;
}
inline void __syncwarp(unsigned mask = ~0U) {
    emulator::meet_warp(emulator::Collective::sync, mask, 0);
}
inline void __nanosleep(unsigned) {
    emulator::yield();
}
[[noreturn]] inline void __trap() {
    emulator::fault("__trap() was called");
}

/* Kernels run in order, so a dependent launch has nothing to wait for. */
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

/* CUDA promises no convergence, and there is none here. */
inline unsigned __activemask() {
    return 1U << emulator::lane;
}

/* A warp is cut into segments of `width` lanes. A lane whose source lies past its segment keeps its own value. */
template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return emulator::shuffle(mask, value, (emulator::lane & -width) | (source & (width - 1)), width);
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    const unsigned own = emulator::lane, step = distance % 32;
    return emulator::shuffle(mask, value, (own & (width - 1)) >= step ? own - step : own, width);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
    const unsigned own = emulator::lane, other = own + distance % 32;
    return emulator::shuffle(mask, value, other <= (own | (width - 1)) ? other : own, width);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
    const unsigned own = emulator::lane, other = own ^ (flipped & 31);
    return emulator::shuffle(mask, value, other <= (own | (width - 1)) ? other : own, width);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return emulator::meet_warp(emulator::Collective::ballot, mask, vote != 0);
}
inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, !vote) == 0;
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
    return emulator::meet_warp(emulator::Collective::match, mask, emulator::to_word(value));
}

template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int *same) {
    const unsigned equal = __match_any_sync(mask, value);
    *same = equal == __ballot_sync(mask, 1);
    return *same ? mask : 0;
}

/* Both signs widen to a signed word without changing their order. */
#define EMULATOR_REDUCTION(name, operation, T)                                                                         \
    inline T __reduce_##name##_sync(unsigned mask, T value) {                                                          \
        return (T)emulator::meet_warp(emulator::Collective::operation, mask, (long long)value);                        \
    }

EMULATOR_REDUCTION(add, add, int)
EMULATOR_REDUCTION(min, min, int)
EMULATOR_REDUCTION(max, max, int)
EMULATOR_REDUCTION(add, add, unsigned)
EMULATOR_REDUCTION(min, min, unsigned)
EMULATOR_REDUCTION(max, max, unsigned)
EMULATOR_REDUCTION(and, bit_and, unsigned)
EMULATOR_REDUCTION(or, bit_or, unsigned)
EMULATOR_REDUCTION(xor, bit_xor, unsigned)

#endif
