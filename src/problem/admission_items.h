/* One row of each pass of admission.h. Each returns whether the row is sound. */
#ifndef CORRIE_PROBLEM_ADMISSION_ITEMS_H
#define CORRIE_PROBLEM_ADMISSION_ITEMS_H

#include "core/atomic.h"
#include "core/element.h"
#include "problem/admission.h"

CORRIE_SHARED bool normalise_row(const corrie_admission *job, int64_t row) {
    double value[CORRIE_MAX_VARIABLE_SIZE] = {0};
    const int size = (int)job->from.cols;
    for (int j = 0; j < size; j++)
        value[j] = corrie_element_get(&job->from, row, j);
    const bool is_sound = corrie_manifold_normalise(job->manifold, size, value);
    for (int j = 0; j < size; j++)
        corrie_element_set(&job->to, row, j, value[j]);
    return is_sound;
}

CORRIE_SHARED bool mask_tangent(const corrie_admission *job, int64_t row) {
    const int first_curved = corrie_manifold_additive_size(job->manifold, (int)job->from.cols);
    bool is_whole = true;
    for (int j = 0; j < job->from.cols; j++) {
        const double is_fixed = corrie_element_get(&job->from, row, j);
        is_whole = is_whole && (j <= first_curved || is_fixed == corrie_element_get(&job->from, row, first_curved));
        if (j < job->to.cols)
            corrie_element_set(&job->to, row, j, is_fixed);
    }
    return is_whole;
}

CORRIE_SHARED bool check_bounds(const corrie_admission *job, int64_t row) {
    const int first_curved = corrie_manifold_additive_size(job->manifold, (int)job->from.cols);
    for (int j = 0; j < job->from.cols; j++) {
        const double lower = corrie_element_get(&job->from, row, j), upper = corrie_element_get(&job->to, row, j);
        const bool is_sound = job->kind == CORRIE_ORDERED_BOUNDS
                                  ? lower <= upper && lower <= DBL_MAX && upper >= -DBL_MAX
                                  : j < first_curved || (lower < -DBL_MAX && upper > DBL_MAX);
        if (!is_sound)
            return false;
    }
    return true;
}

CORRIE_SHARED bool root_weights(const corrie_admission *job, int64_t row) {
    for (int j = 0; j < job->from.cols; j++) {
        const double weight = corrie_element_get(&job->from, row, j);
        if (weight < 0)
            return false;
        corrie_element_set(&job->to, row, j, sqrt(weight));
    }
    return true;
}

CORRIE_SHARED double largest_magnitude(const double *values, int count) {
    double largest = 0;
    for (int k = 0; k < count; k++)
        largest = fmax(largest, fabs(values[k]));
    return largest;
}

/* W = U'U by Cholesky's method with the largest pivot first, which also serves a singular W: each row u of U takes u u'
 * from W, and what is left at the end shows whether W was symmetric and semidefinite. No element of such a matrix
 * exceeds its largest pivot, and holding them to that keeps rounding errors from being divided by each other. */
CORRIE_SHARED bool factor_weight(const corrie_admission *job, int64_t row) {
    const int m = job->size;
    double *w = (double *)job->from.data + row * m * m, u[CORRIE_MAX_RESIDUAL_SIZE];
    const double largest = largest_magnitude(w, m * m);
    uint64_t used = 0;
    for (int k = 0; k < m; k++) {
        int p = -1;
        for (int i = 0; i < m; i++)
            if (!(used >> i & 1) && (p < 0 || w[i * m + i] > w[p * m + p]))
                p = i;
        const double pivot = p < 0 ? 0 : w[p * m + p], inverse_root = pivot > 0 ? 1 / sqrt(pivot) : 0;
        for (int j = 0; j < m; j++) {
            u[j] = pivot > 0 && !(used >> j & 1) ? fmax(-pivot, fmin(pivot, w[p * m + j])) * inverse_root : 0;
            corrie_element_set(&job->to, row, (int64_t)k * m + j, u[j]);
        }
        for (int i = 0; i < m; i++)
            for (int j = 0; j < m && u[i] != 0; j++)
                w[i * m + j] -= u[i] * u[j];
        used |= p < 0 ? 0 : (uint64_t)1 << p;
    }
    return largest_magnitude(w, m * m) <= job->slack * largest;
}

CORRIE_SHARED bool admit_row(const corrie_admission *job, int64_t row) {
    switch (job->kind) {
    case CORRIE_NORMALISE:
        return normalise_row(job, row);
    case CORRIE_TANGENT_MASK:
        return mask_tangent(job, row);
    case CORRIE_ROOT_WEIGHTS:
        return root_weights(job, row);
    case CORRIE_FACTOR_WEIGHTS:
        return factor_weight(job, row);
    default:
        return check_bounds(job, row);
    }
}

CORRIE_SHARED void corrie_admission_item(const corrie_admission *job, int64_t row) {
    if (!admit_row(job, row))
        corrie_atomic_lower(job->first_bad, (uint64_t)row);
}

#endif
