/* Views of dense data that the caller owns. */
#ifndef CORRIE_ARRAY_H
#define CORRIE_ARRAY_H

#include <stdint.h>

#include "corrie/status.h"

typedef enum corrie_type {
    CORRIE_FLOAT64 = 0,
    CORRIE_FLOAT32 = 1,
    CORRIE_INT32 = 2,
    CORRIE_INT64 = 3,
    CORRIE_UINT8 = 4
} corrie_type;

typedef enum corrie_location {
    CORRIE_HOST = 0,
    CORRIE_DEVICE = 1 /* the memory of the context's GPU; a CPU context refuses it */
} corrie_location;

/* Element (i, j) is data[i * row_stride + j * col_stride]: strides count elements, and may be 0 or negative in an
 * input. A vector is one column. Calls convert between types; a number that is used as an index must be whole. */
typedef struct corrie_array {
    void *data;
    corrie_type type;
    corrie_location location;
    int64_t rows, cols;
    int64_t row_stride, col_stride;
} corrie_array;

/* A view of rows x cols elements stored row after row. Inputs are only ever read, so `data` may point to const. */
CORRIE_API corrie_array corrie_host_array(const void *data, corrie_type type, int64_t rows, int64_t cols);
CORRIE_API corrie_array corrie_device_array(const void *data, corrie_type type, int64_t rows, int64_t cols);

#endif
