/* Searching a rising array of indices. */
#ifndef CORRIE_CORE_SEARCH_H
#define CORRIE_CORE_SEARCH_H

#include "core/base.h"

/* The first position from `begin` up to `end` whose index is at least `value`, or else `end`. */
CORRIE_SHARED int64_t corrie_first_index_from(const int32_t *rising, int64_t begin, int64_t end, int64_t value) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (rising[middle] < value)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

#endif
