/* CUDA's device language in C++. Nothing here includes a system header, because NVRTC has none. */
#ifndef EMULATOR_DEVICE_H
#define EMULATOR_DEVICE_H

#include "kernel.h"

#ifndef __global__
#define __global__
#endif
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __noinline__ /* empty, as system headers use it as an attribute's name */
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? (void)0 : emulator::fault("an assumption is false: %s", #condition))

/* A host thread runs one block at a time, so its own storage is the block's. */
#define __shared__ thread_local

/* Turns the array's declaration into that of a pointer to an array, so that each launch has its exact size. */
#define corrie_dynamic_shared (*emulator_dynamic_shared)

constexpr int warpSize = 32;

#include "arithmetic.h"
#include "atomics.h"
#include "collectives.h"
#include "vectors.h"

#endif
