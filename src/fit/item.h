/* What the items of every pass use. They compute in double, whatever the vectors hold. */
#ifndef CORRIE_FIT_ITEM_H
#define CORRIE_FIT_ITEM_H

#include <math.h>

#include "fit/passes.h"

typedef struct corrie_two_sums {
    double first, second;
} corrie_two_sums;

CORRIE_SHARED double get_real(corrie_precision precision, const void *reals, int64_t k) {
    return precision == CORRIE_DOUBLE ? ((const double *)reals)[k] : ((const float *)reals)[k];
}

CORRIE_SHARED void set_real(corrie_precision precision, void *reals, int64_t k, double value) {
    if (precision == CORRIE_DOUBLE)
        ((double *)reals)[k] = value;
    else
        ((float *)reals)[k] = (float)value;
}

CORRIE_SHARED void add_real(corrie_precision precision, void *reals, int64_t k, double value) {
    set_real(precision, reals, k, get_real(precision, reals, k) + value);
}

#endif
