/* Compressed sparse rows: the form in which a matrix enters and leaves its storage. */
#ifndef CORRIE_SPARSE_CSR_H
#define CORRIE_SPARSE_CSR_H

#include "core/memory.h"

/* Offsets and columns count from 0, and the columns of a row rise. The arrays are in the back-end memory of `place`,
 * which for a matrix too large for its GPU is a CPU context. */
typedef struct corrie_csr {
    corrie_context *place;
    int64_t rows, cols, count;
    bool single;
    int64_t *offsets;
    int32_t *columns;
    void *values;
} corrie_csr;

/* The first position from `begin` up to `end` whose element is at least `value`, or else `end`. */
CORRIE_SHARED int64_t corrie_first_at_least(const int64_t *rising, int64_t begin, int64_t end, int64_t value) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (rising[middle] < value)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

CORRIE_SHARED int64_t corrie_row_of_entry(const int64_t *offsets, int64_t rows, int64_t entry) {
    return corrie_first_at_least(offsets, 1, rows, entry + 1) - 1;
}

/* The position of an entry, or -1. */
CORRIE_SHARED int64_t corrie_csr_find(const corrie_csr *csr, int64_t row, int64_t column) {
    int64_t begin = csr->offsets[row], end = csr->offsets[row + 1];
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (csr->columns[middle] == column)
            return middle;
        if (csr->columns[middle] < column)
            begin = middle + 1;
        else
            end = middle;
    }
    return -1;
}

#endif
