/* The special instructions that the dense kernels use, each with a portable form. */
#ifndef CORRIE_DENSE_INSTRUCTIONS_CUH
#define CORRIE_DENSE_INSTRUCTIONS_CUH

#include "core/launch.cuh"

/* c += a b' for one warp, where c and a are 16 x 8 and b is 8 x 8. With g = lane / 4 and t = lane % 4, a lane holds
 *
 *     c: (g, 2t) (g, 2t + 1) (g + 8, 2t) (g + 8, 2t + 1)
 *     a: (g, p)  (g + 8, p)  (g, q)      (g + 8, q)
 *     b: (g, p)  (g, q)
 *
 * The hardware has p = t and q = t + 4. A sum does not care for the order of its terms, so p = 2t and q = 2t + 1 serves
 * too, and that lets a result be the next product's `a` with no exchange between lanes. At most 4 warps a block. */
template <typename Real>
static __device__ __forceinline__ void multiply_add_portable(Real (&c)[4], const Real (&a)[4], const Real (&b)[2]) {
    __shared__ Real operands[4][24][8];
    Real(*rows)[8] = operands[threadIdx.x / CORRIE_WARP];
    const int g = threadIdx.x % CORRIE_WARP / 4, t = threadIdx.x % 4;
    for (int half = 0; half < 2; half++) {
        rows[g][t + 4 * half] = a[2 * half];
        rows[g + 8][t + 4 * half] = a[2 * half + 1];
        rows[g + 16][t + 4 * half] = b[half];
    }
    __syncwarp();
    for (int k = 0; k < 8; k++)
        for (int e = 0; e < 4; e++)
            c[e] += rows[g + e / 2 * 8][k] * rows[16 + 2 * t + e % 2][k];
    __syncwarp();
}

static __device__ __forceinline__ void multiply_add(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
    for (int e = 0; e < 4; e++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(c[e % 2 * 2]), "+d"(c[e % 2 * 2 + 1])
            : "d"(a[e]), "d"(b[e / 2]));
#else
    multiply_add_portable(c, a, b);
#endif
}

#if __CUDA_ARCH__ >= 800
static __device__ __forceinline__ void multiply_add_tf32(float (&c)[4], const unsigned (&a)[4],
                                                         const unsigned (&b)[2]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* The tensor cores read only the top 19 bits, so adding half of the last of those rounds to nearest. That carry would
 * turn a NaN into -0, so the low part is rounded by a product, which adds about as much and keeps a NaN. */
static __device__ __forceinline__ void split_tf32(float x, unsigned &high, unsigned &low) {
    high = (__float_as_uint(x) + 0x1000U) & 0xffffe000U;
    low = __float_as_uint((x - __uint_as_float(high)) * 1.00035f);
}
#endif

/* Three products of 11-bit parts give nearly the accuracy of single precision. The tensor cores round towards zero, so
 * the long sum is kept outside them (Ootomo and Yokota, 2022). */
static __device__ __forceinline__ void multiply_add(float (&c)[4], const float (&a)[4], const float (&b)[2]) {
#if __CUDA_ARCH__ >= 800
    unsigned a_high[4], a_low[4], b_high[2], b_low[2];
    float sum[4] = {};
    for (int e = 0; e < 4; e++)
        split_tf32(a[e], a_high[e], a_low[e]);
    for (int e = 0; e < 2; e++)
        split_tf32(b[e], b_high[e], b_low[e]);
    multiply_add_tf32(sum, a_low, b_high);
    multiply_add_tf32(sum, a_high, b_low);
    multiply_add_tf32(sum, a_high, b_high);
    for (int e = 0; e < 4; e++)
        c[e] += sum[e];
#else
    multiply_add_portable(c, a, b);
#endif
}

/* 1 / sqrt(x) for a normal, positive x, without the branches that other arguments would need. */
static __device__ __forceinline__ double inverse_root(double x) {
#if __CUDA_ARCH__ >= 750
    double y;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x * y, y, 1.0);
    return fma(y * error, fma(0.375, error, 0.5), y);
#else
    return 1 / sqrt(x);
#endif
}

static __device__ __forceinline__ float inverse_root(float x) {
    const float y = rsqrtf(x);
    return fmaf(0.5f * y, fmaf(-x * y, y, 1.0f), y);
}

/* Starts copying 16 aligned bytes to shared memory, past the L1 cache; or, if not `present`, zeros with no read. */
static __device__ __forceinline__ void start_copy(void *shared, const void *global, bool present) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((unsigned)__cvta_generic_to_shared(shared)),
                 "l"(global), "r"(present ? 16 : 0)
                 : "memory");
#else
    *(int4 *)shared = present ? __ldcg((const int4 *)global) : int4{};
#endif
}

static __device__ __forceinline__ void end_copy_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until at most `Pending` of this thread's groups of copies are unfinished. */
template <int Pending>
static __device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

static __device__ __forceinline__ void prefetch(const void *global) {
#if __CUDA_ARCH__ >= 750
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#else
    (void)global;
#endif
}

/* Reads a counter, after which all that was written before its increments can be read. */
static __device__ __forceinline__ int32_t acquire_counter(const int32_t *counter) {
    int32_t value;
#if __CUDA_ARCH__ >= 750
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
#else
    value = *(const volatile int32_t *)counter;
    __threadfence();
#endif
    return value;
}

/* Orders the block's earlier writes, up to its last barrier, before this thread's later increments of counters. */
static __device__ __forceinline__ void release_writes() {
#if __CUDA_ARCH__ >= 750
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
    __threadfence();
#endif
}

#endif
