/* Atomic updates of integers, on the CPU and in kernels. None of their results depends on the order of threads. */
#ifndef CORRIE_CORE_ATOMIC_H
#define CORRIE_CORE_ATOMIC_H

#include "core/base.h"

CORRIE_SHARED void corrie_atomic_add(uint64_t *total, uint64_t value) {
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)total, value);
#else
    __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
#endif
}

/* Most calls change nothing, and a plain look first keeps them from queueing for the address. */
CORRIE_SHARED void corrie_atomic_lower(uint64_t *least, uint64_t value) {
    uint64_t seen = *(volatile uint64_t *)least;
#ifdef __CUDA_ARCH__
    if (value < seen)
        atomicMin((unsigned long long *)least, value);
#else
    while (value < seen && !__atomic_compare_exchange_n(least, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
#endif
}

CORRIE_SHARED void corrie_atomic_raise(uint64_t *greatest, uint64_t value) {
    uint64_t seen = *(volatile uint64_t *)greatest;
#ifdef __CUDA_ARCH__
    if (value > seen)
        atomicMax((unsigned long long *)greatest, value);
#else
    while (value > seen &&
           !__atomic_compare_exchange_n(greatest, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
#endif
}

#endif
