/* Reading and writing one element of an array view of any type, on the CPU and in kernels. */
#ifndef CORRIE_CORE_ELEMENT_H
#define CORRIE_CORE_ELEMENT_H

#include <float.h>

#include "core/base.h"

CORRIE_SHARED double corrie_element_get(const corrie_array *array, int64_t row, int64_t col) {
    const int64_t at = row * array->row_stride + col * array->col_stride;
    switch (array->type) {
    case CORRIE_FLOAT64:
        return ((const double *)array->data)[at];
    case CORRIE_FLOAT32:
        return ((const float *)array->data)[at];
    case CORRIE_INT32:
        return ((const int32_t *)array->data)[at];
    case CORRIE_INT64:
        return (double)((const int64_t *)array->data)[at];
    default:
        return ((const uint8_t *)array->data)[at];
    }
}

/* Integers pass through double. That is exact below 2^53, far above any size or offset that can be meant. */
CORRIE_SHARED void corrie_element_set(const corrie_array *array, int64_t row, int64_t col, double value) {
    const int64_t at = row * array->row_stride + col * array->col_stride;
    switch (array->type) {
    case CORRIE_FLOAT64:
        ((double *)array->data)[at] = value;
        break;
    case CORRIE_FLOAT32:
        ((float *)array->data)[at] = (float)value;
        break;
    case CORRIE_INT32: {
        const bool whole = value > -0x1p31 && value < 0x1p31 && (double)(int32_t)value == value;
        ((int32_t *)array->data)[at] = whole ? (int32_t)value : INT32_MIN;
        break;
    }
    case CORRIE_INT64: {
        const bool whole = value > -0x1p53 && value < 0x1p53 && (double)(int64_t)value == value;
        ((int64_t *)array->data)[at] = whole ? (int64_t)value : INT64_MIN;
        break;
    }
    default:
        ((uint8_t *)array->data)[at] = value != 0;
    }
}

CORRIE_SHARED bool corrie_is_finite(double value) {
    return value >= -DBL_MAX && value <= DBL_MAX;
}

#endif
