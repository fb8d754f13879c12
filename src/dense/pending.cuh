/* Values that show their own arrival. One that is pending has all its bits set, a NaN that is never published, so a
 * single load carries both the flag and the value, and no fence is needed. */
#ifndef CORRIE_DENSE_PENDING_CUH
#define CORRIE_DENSE_PENDING_CUH

#include <math.h>

#include "core/launch.cuh"

static __device__ __forceinline__ bool is_pending(double value) {
    return __double_as_longlong(value) == -1;
}

static __device__ __forceinline__ bool is_pending(float value) {
    return __float_as_int(value) == -1;
}

template <typename Real>
static __device__ __forceinline__ void publish(Real *at, Real value) {
    *(volatile Real *)at = is_pending(value) ? (Real)NAN : value;
}

static __device__ __forceinline__ int lane_index() {
    return threadIdx.x % CORRIE_WARP;
}

#endif
