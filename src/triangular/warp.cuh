/* What the triangular kernels share. The whole warp calls each function that has "warp" in its name. */
#ifndef CORRIE_TRIANGULAR_WARP_CUH
#define CORRIE_TRIANGULAR_WARP_CUH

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

/* A load that sees what another block has stored. */
template <typename Value>
static __device__ __forceinline__ Value look(const Value *at) {
    return *(const volatile Value *)at;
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

/* Division is slow, and every level waits for one. So the reciprocal is found before the wait, and one step of Newton's
 * method then rounds the quotient as division would. A diagonal whose reciprocal is out of range is divided by. */
template <typename Real>
struct divisor {
    Real diagonal, reciprocal;
    bool extreme;

    __device__ __forceinline__ void set(Real value) {
        const Real limit = sizeof(Real) == sizeof(float) ? (Real)0x1p120 : (Real)0x1p1000;
        diagonal = value;
        reciprocal = 1 / value;
        extreme = !(fabs(value) < limit && fabs(reciprocal) < limit);
    }

    __device__ __forceinline__ Real divide(Real sum) const {
        if (extreme)
            return sum / diagonal;
        const Real quotient = sum * reciprocal;
        return fma(fma(-quotient, diagonal, sum), reciprocal, quotient);
    }
};

/* Lowers a fault. Most calls change nothing, and a look first keeps them from queueing for the address. */
static __device__ __forceinline__ void lower_fault(uint32_t *fault, int at) {
    if ((uint32_t)at < look(fault))
        atomicMin(fault, (uint32_t)at);
}

#endif
