/* What the triangular kernels share. The whole warp calls each function that has "warp" in its name. */
#ifndef CORRIE_TRIANGULAR_WARP_CUH
#define CORRIE_TRIANGULAR_WARP_CUH

#include <type_traits>

#include "dense/pending.cuh"

static __device__ __forceinline__ unsigned warp_or(unsigned bits) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    return __reduce_or_sync(CORRIE_ALL_LANES, bits);
#else
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        bits |= __shfl_xor_sync(CORRIE_ALL_LANES, bits, distance);
    return bits;
#endif
}

static __device__ __forceinline__ int warp_max(int value) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    return __reduce_max_sync(CORRIE_ALL_LANES, value);
#else
    for (int distance = CORRIE_WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(CORRIE_ALL_LANES, value, distance));
    return value;
#endif
}

static __device__ __forceinline__ int lowest_bit(unsigned bits) {
    return __ffs((int)bits) - 1;
}

/* A load that sees what another block has stored, and such a store. `volatile` would ask for the host to see it too. */
template <typename Value>
static __device__ __forceinline__ Value look(const Value *at) {
#if __CUDA_ARCH__ >= 750
    Value value;
    if constexpr (sizeof value == 8)
        asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=d"(value) : "l"(at) : "memory");
    else if constexpr (std::is_same_v<Value, float>)
        asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=f"(value) : "l"(at) : "memory");
    else
        asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
#else
    return *(const volatile Value *)at;
#endif
}

template <typename Value>
static __device__ __forceinline__ void show(Value *at, Value value) {
#if __CUDA_ARCH__ >= 750
    if constexpr (sizeof value == 8)
        asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(at), "d"(value) : "memory");
    else if constexpr (std::is_same_v<Value, float>)
        asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(at), "f"(value) : "memory");
    else
        asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(at), "r"(value) : "memory");
#else
    *(volatile Value *)at = value;
#endif
}

/* Each instruction between a poll and the next store costs every level a few cycles. So an unknown's top 32 bits alone
 * say whether it is pending, and a result is kept from looking so by one instruction, which leaves a NaN a NaN. */
constexpr unsigned PENDING_TOP = 0xffffffffU;

static __device__ __forceinline__ unsigned top_of(double value) {
    return (unsigned)__double2hiint(value);
}

static __device__ __forceinline__ unsigned top_of(float value) {
    return (unsigned)__float_as_int(value);
}

static __device__ __forceinline__ double settled(double value) {
    return __hiloint2double((int)min(top_of(value), PENDING_TOP - 1), __double2loint(value));
}

static __device__ __forceinline__ float settled(float value) {
    return __int_as_float((int)min(top_of(value), PENDING_TOP - 1));
}

static __device__ __forceinline__ void prefetch([[maybe_unused]] const void *at) {
#if __CUDA_ARCH__ >= 750
    asm volatile("prefetch.global.L1 [%0];" ::"l"(at));
#endif
}

/* For a spin loop whose answer is due at once. The GPU's warps take turns without it, and sooner. */
static __device__ __forceinline__ void give_way() {
#ifndef __CUDA_ARCH__
    __nanosleep(0);
#endif
}

template <typename Real>
static __device__ __forceinline__ Real pending_value() {
    return sizeof(Real) == sizeof(float) ? (Real)__int_as_float(-1) : (Real)__longlong_as_double(-1);
}

/* Whether products with the number, and with its reciprocal, are as accurate as division. */
template <typename Real>
static __device__ __forceinline__ bool is_moderate(Real value) {
    const Real limit = sizeof(Real) == sizeof(float) ? (Real)0x1p120 : (Real)0x1p1000;
    return fabs(value) < limit && fabs(value) > 1 / limit;
}

/* Division is slow, and every level waits for one. So the reciprocal is found before the wait, and one step of Newton's
 * method then rounds the quotient as division would. A warp is CAREFUL unless all its diagonals are moderate. */
template <typename Real>
struct divisor {
    Real diagonal, reciprocal;

    template <bool CAREFUL>
    __device__ __forceinline__ Real divide(Real sum) const {
        const Real rough = sum * reciprocal;
        return CAREFUL && !is_moderate(diagonal) ? sum / diagonal : fma(fma(-rough, diagonal, sum), reciprocal, rough);
    }
};

/* Lowers a fault. Most calls change nothing, and a look first keeps them from queueing for the address. */
static __device__ __forceinline__ void lower_fault(uint32_t *fault, int at) {
    if ((uint32_t)at < look(fault))
        atomicMin(fault, (uint32_t)at);
}

#endif
