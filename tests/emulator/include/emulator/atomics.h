/* Atomics, fences, and loads and stores with cache hints. */
#ifndef EMULATOR_ATOMICS_H
#define EMULATOR_ATOMICS_H

namespace emulator {

/* Keeps an argument out of type deduction, so that it converts as it does for CUDA's overloads. */
template <typename T>
struct Exactly {
    using Type = T;
};

/* Kernels of different host threads do run at once, so this is a real atomic. */
template <typename T, typename Change>
T update(T *address, Change change) {
    T old, changed;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do
        changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
}

template <typename T>
T wrapping_sum(T a, T b) {
    return (T)((unsigned long long)a + (unsigned long long)b);
}
inline float wrapping_sum(float a, float b) {
    return a + b;
}
inline double wrapping_sum(double a, double b) {
    return a + b;
}

} // namespace emulator

#define EMULATOR_ATOMIC(name, result)                                                                                  \
    template <typename T>                                                                                              \
    T name(T *address, typename emulator::Exactly<T>::Type value) {                                                    \
        return emulator::update(address, [value]([[maybe_unused]] T old) -> T { return result; });                     \
    }

EMULATOR_ATOMIC(atomicAdd, emulator::wrapping_sum(old, value))
EMULATOR_ATOMIC(atomicAdd_block, emulator::wrapping_sum(old, value))
EMULATOR_ATOMIC(atomicSub, (unsigned)old - (unsigned)value)
EMULATOR_ATOMIC(atomicExch, value)
EMULATOR_ATOMIC(atomicMin, (value < old ? value : old))
EMULATOR_ATOMIC(atomicMax, (value > old ? value : old))
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, (old | value))
EMULATOR_ATOMIC(atomicXor, (old ^ value))
EMULATOR_ATOMIC(atomicInc, (old >= value ? 0 : old + 1))
EMULATOR_ATOMIC(atomicDec, (old == 0 || old > value ? value : old - 1))

template <typename T>
T atomicCAS(T *address, typename emulator::Exactly<T>::Type expected, typename emulator::Exactly<T>::Type value) {
    return __sync_val_compare_and_swap(address, expected, value);
}

inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
}
inline void __threadfence_block() {
    __threadfence();
}
inline void __threadfence_system() {
    __threadfence();
}

#define EMULATOR_LOAD(name)                                                                                            \
    template <typename T>                                                                                              \
    T name(const T *address) {                                                                                         \
        return *address;                                                                                               \
    }
#define EMULATOR_STORE(name)                                                                                           \
    template <typename T>                                                                                              \
    void name(T *address, typename emulator::Exactly<T>::Type value) {                                                 \
        *address = value;                                                                                              \
    }

EMULATOR_LOAD(__ldg)
EMULATOR_LOAD(__ldca)
EMULATOR_LOAD(__ldcg)
EMULATOR_LOAD(__ldcs)
EMULATOR_LOAD(__ldcv)
EMULATOR_LOAD(__ldlu)
EMULATOR_STORE(__stcg)
EMULATOR_STORE(__stcs)
EMULATOR_STORE(__stwb)
EMULATOR_STORE(__stwt)

#endif
