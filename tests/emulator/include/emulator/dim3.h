/* The shape of a grid or a block, for C and C++. */
#ifndef EMULATOR_DIM3_H
#define EMULATOR_DIM3_H

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
#endif
} dim3;

#endif
