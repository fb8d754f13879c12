/* What source compiled at run time sees. As under NVRTC, there are maths functions but no system headers. */
#ifndef EMULATOR_NVRTC_PRELUDE_H
#define EMULATOR_NVRTC_PRELUDE_H

#include "device.h"

using size_t = emulator::Size;
using ptrdiff_t = long;

extern "C" int printf(const char *format, ...);
extern "C" void *memcpy(void *to, const void *from, size_t bytes);
extern "C" void *memset(void *to, int byte, size_t bytes);
extern "C" void sincos(double x, double *sine, double *cosine);
extern "C" void sincosf(float x, float *sine, float *cosine);

#define EMULATOR_MATHS(name, arguments, doubles, floats)                                                               \
    extern "C" double name doubles;                                                                                    \
    extern "C" float name##f floats;                                                                                   \
    inline float name floats {                                                                                         \
        return name##f arguments;                                                                                      \
    }
#define EMULATOR_UNARY(name) EMULATOR_MATHS(name, (x), (double x), (float x))
#define EMULATOR_BINARY(name) EMULATOR_MATHS(name, (x, y), (double x, double y), (float x, float y))

// clang-format off
EMULATOR_UNARY(sqrt) EMULATOR_UNARY(cbrt) EMULATOR_UNARY(fabs)
EMULATOR_UNARY(exp) EMULATOR_UNARY(exp2) EMULATOR_UNARY(exp10) EMULATOR_UNARY(expm1)
EMULATOR_UNARY(log) EMULATOR_UNARY(log2) EMULATOR_UNARY(log10) EMULATOR_UNARY(log1p)
EMULATOR_UNARY(sin) EMULATOR_UNARY(cos) EMULATOR_UNARY(tan)
EMULATOR_UNARY(asin) EMULATOR_UNARY(acos) EMULATOR_UNARY(atan)
EMULATOR_UNARY(sinh) EMULATOR_UNARY(cosh) EMULATOR_UNARY(tanh)
EMULATOR_UNARY(asinh) EMULATOR_UNARY(acosh) EMULATOR_UNARY(atanh)
EMULATOR_UNARY(erf) EMULATOR_UNARY(erfc) EMULATOR_UNARY(tgamma) EMULATOR_UNARY(lgamma)
EMULATOR_UNARY(floor) EMULATOR_UNARY(ceil) EMULATOR_UNARY(trunc)
EMULATOR_UNARY(round) EMULATOR_UNARY(rint) EMULATOR_UNARY(nearbyint)
EMULATOR_BINARY(pow) EMULATOR_BINARY(atan2) EMULATOR_BINARY(hypot) EMULATOR_BINARY(copysign)
EMULATOR_BINARY(fmin) EMULATOR_BINARY(fmax) EMULATOR_BINARY(fdim)
EMULATOR_BINARY(fmod) EMULATOR_BINARY(remainder) EMULATOR_BINARY(nextafter)
EMULATOR_MATHS(fma, (x, y, z), (double x, double y, double z), (float x, float y, float z))
EMULATOR_MATHS(ldexp, (x, n), (double x, int n), (float x, int n))

template <typename T> T abs(T x) { return x <= 0 ? 0 - x : x; }
template <typename T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <typename T> bool isinf(T x) { return __builtin_isinf(x); }
template <typename T> bool isnan(T x) { return __builtin_isnan(x); }
template <typename T> bool signbit(T x) { return __builtin_signbit(x); }
// clang-format on

/* GCC's LeakSanitizer misreads a loaded library's thread storage that starts 16 bytes into a page. This prevents it. */
__attribute__((used, aligned(64))) static thread_local char emulator_storage_alignment;

#endif
