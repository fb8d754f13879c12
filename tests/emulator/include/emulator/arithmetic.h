/* Bit operations, conversions, and the maths functions that CUDA adds to C's. */
#ifndef EMULATOR_ARITHMETIC_H
#define EMULATOR_ARITHMETIC_H

inline int __popc(unsigned x) {
    return __builtin_popcount(x);
}
inline int __popcll(unsigned long long x) {
    return __builtin_popcountll(x);
}
inline int __clz(int x) {
    return x ? __builtin_clz(x) : 32;
}
inline int __clzll(long long x) {
    return x ? __builtin_clzll(x) : 64;
}
inline int __ffs(int x) {
    return __builtin_ffs(x);
}
inline int __ffsll(long long x) {
    return __builtin_ffsll(x);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned long long)a * b >> 32;
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= (x >> bit & 1) << (31 - bit);
    return reversed;
}

#define EMULATOR_BIT_CAST(name, To, From)                                                                              \
    inline To name(From x) {                                                                                           \
        return __builtin_bit_cast(To, x);                                                                              \
    }

EMULATOR_BIT_CAST(__float_as_int, int, float)
EMULATOR_BIT_CAST(__float_as_uint, unsigned, float)
EMULATOR_BIT_CAST(__int_as_float, float, int)
EMULATOR_BIT_CAST(__uint_as_float, float, unsigned)
EMULATOR_BIT_CAST(__double_as_longlong, long long, double)
EMULATOR_BIT_CAST(__longlong_as_double, double, long long)

inline int __double2hiint(double x) {
    return (int)(__double_as_longlong(x) >> 32);
}
inline int __double2loint(double x) {
    return (int)__double_as_longlong(x);
}
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double((unsigned long long)high << 32 | (unsigned)low);
}
inline float __double2float_rn(double x) {
    return (float)x;
}
inline int __float2int_rn(float x) {
    return (int)__builtin_rintf(x);
}
inline int __double2int_rn(double x) {
    return (int)__builtin_rint(x);
}
inline long long __double2ll_rn(double x) {
    return __builtin_llrint(x);
}

/* The result passes through memory, so that it is never fused with the next operation. */
#define EMULATOR_ROUNDED(name, T, operation)                                                                           \
    inline T name(T a, T b) {                                                                                          \
        volatile T result = a operation b;                                                                             \
        return result;                                                                                                 \
    }

EMULATOR_ROUNDED(__fadd_rn, float, +)
EMULATOR_ROUNDED(__fsub_rn, float, -)
EMULATOR_ROUNDED(__fmul_rn, float, *)
EMULATOR_ROUNDED(__fdiv_rn, float, /)
EMULATOR_ROUNDED(__fdividef, float, /)
EMULATOR_ROUNDED(__dadd_rn, double, +)
EMULATOR_ROUNDED(__dsub_rn, double, -)
EMULATOR_ROUNDED(__dmul_rn, double, *)
EMULATOR_ROUNDED(__ddiv_rn, double, /)

inline float __fmaf_rn(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}
inline double __fma_rn(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}
inline float __frcp_rn(float x) {
    return 1 / x;
}
inline double __drcp_rn(double x) {
    return 1 / x;
}
inline float __fsqrt_rn(float x) {
    return __builtin_sqrtf(x);
}
inline double __dsqrt_rn(double x) {
    return __builtin_sqrt(x);
}

/* Newer C libraries declare rsqrt too; the macros keep clear of them. */
#define rsqrt emulator_rsqrt
#define rsqrtf emulator_rsqrtf
inline float rsqrtf(float x) {
    return (float)(1 / __builtin_sqrt(x));
}
inline float rsqrt(float x) {
    return rsqrtf(x);
}
inline double rsqrt(double x) {
    return 1 / __builtin_sqrt(x);
}
inline void sincos(float x, float *sine, float *cosine) {
    __builtin_sincosf(x, sine, cosine);
}
inline void sincospi(double x, double *sine, double *cosine) {
    __builtin_sincos(__builtin_remainder(x, 2) * 3.14159265358979323846, sine, cosine);
}
inline void sincospif(float x, float *sine, float *cosine) {
    __builtin_sincosf((float)(__builtin_remainder(x, 2) * 3.14159265358979323846), sine, cosine);
}

/* CUDA's overloads exactly: a pair such as (int, long) is ambiguous there too. */
#define EMULATOR_MIN_MAX(Result, A, B)                                                                                 \
    inline Result min(A a, B b) {                                                                                      \
        return (Result)a < (Result)b ? (Result)a : (Result)b;                                                          \
    }                                                                                                                  \
    inline Result max(A a, B b) {                                                                                      \
        return (Result)a > (Result)b ? (Result)a : (Result)b;                                                          \
    }
#define EMULATOR_INTEGER_MIN_MAX(T)                                                                                    \
    EMULATOR_MIN_MAX(T, T, T)                                                                                          \
    EMULATOR_MIN_MAX(unsigned T, unsigned T, unsigned T)                                                               \
    EMULATOR_MIN_MAX(unsigned T, unsigned T, T)                                                                        \
    EMULATOR_MIN_MAX(unsigned T, T, unsigned T)
#define EMULATOR_REAL_MIN_MAX(Result, A, B)                                                                            \
    inline Result min(A a, B b) {                                                                                      \
        return (Result)__builtin_fmin(a, b);                                                                           \
    }                                                                                                                  \
    inline Result max(A a, B b) {                                                                                      \
        return (Result)__builtin_fmax(a, b);                                                                           \
    }

EMULATOR_INTEGER_MIN_MAX(int)
EMULATOR_INTEGER_MIN_MAX(long)
EMULATOR_INTEGER_MIN_MAX(long long)
EMULATOR_REAL_MIN_MAX(float, float, float)
EMULATOR_REAL_MIN_MAX(double, double, double)
EMULATOR_REAL_MIN_MAX(double, float, double)
EMULATOR_REAL_MIN_MAX(double, double, float)

#endif
