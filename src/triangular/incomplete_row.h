/* One row of an incomplete factorisation, for both back ends.
 *
 * Row i subtracts l(i,k) times the upper part of row k, for each of its entries k left of the diagonal in rising order,
 * and drops whatever falls outside its own pattern. So it needs the same rows as it does in a solve with L.
 *
 * IC(0) is the same, but for ending with the division of the row's upper part by the root of its pivot. That leaves L
 * and L' side by side, so no transpose is needed, and as products commute they are equal to the last bit. */
#ifndef CORRIE_TRIANGULAR_INCOMPLETE_ROW_H
#define CORRIE_TRIANGULAR_INCOMPLETE_ROW_H

#include "core/atomic.h"
#include "core/element.h"
#include "triangular/steps.h"

CORRIE_BEGIN_C

/* All in back-end memory. */
typedef struct corrie_elimination {
    corrie_csr csr; /* its values are overwritten */
    bool cholesky;
    const int32_t *order; /* the rows by level; NULL on the CPU */
    uint64_t *failed_row; /* lowered to each row whose pivot is unusable */

    /* On the GPU, a word for each row and one for a ticket. The step sets them. */
    int32_t *work;
} corrie_elimination;

typedef struct corrie_elimination_steps {
    void (*factor)(const corrie_elimination *job);
} corrie_elimination_steps;

extern const corrie_elimination_steps corrie_elimination_cpu, corrie_elimination_cuda;

/* Other blocks write the values, so no load may be served from a block's own cache. */
CORRIE_SHARED double corrie_factor_value(const corrie_csr *csr, int64_t at) {
    return csr->single ? ((const volatile float *)csr->values)[at] : ((const volatile double *)csr->values)[at];
}

typedef struct corrie_entry_run {
    int64_t begin, end;
} corrie_entry_run;

/* own -= multiplier * other, where their columns meet. The shorter run is walked, by `team` threads of which this is
 * `member`, and the longer is searched; so an enormous row costs its neighbours little. */
CORRIE_SHARED void corrie_subtract_run(const corrie_csr *csr, corrie_entry_run own, corrie_entry_run other,
                                       double multiplier, int member, int team) {
    const bool walk_own = own.end - own.begin < other.end - other.begin;
    const corrie_entry_run walked = walk_own ? own : other;
    corrie_entry_run searched = walk_own ? other : own;
    for (int64_t at = walked.begin + member; at < walked.end; at += team) {
        const int32_t column = csr->columns[at];
        if (searched.begin < searched.end && csr->columns[searched.begin] < column)
            searched.begin = corrie_first_index_from(csr->columns, searched.begin, searched.end, column);
        if (searched.begin == searched.end || csr->columns[searched.begin] != column)
            continue;
        const int64_t to = walk_own ? at : searched.begin, from = walk_own ? searched.begin : at;
        corrie_set_real(csr->values, to, corrie_factor_value(csr, to) - multiplier * corrie_factor_value(csr, from),
                        csr->single);
        searched.begin++;
    }
}

/* The entry at `at` over the pivot, rounded as it will be stored. */
CORRIE_SHARED double corrie_multiplier(const corrie_csr *csr, int64_t at, double pivot) {
    const double quotient = corrie_factor_value(csr, at) / pivot;
    return csr->single ? (float)quotient : quotient;
}

/* The pivot to store for a row whose diagonal entry has gone from `given` to `reduced`. One that is unusable is
 * reported. For IC(0) that includes one that is lost in the rounding of the entry. */
CORRIE_SHARED double corrie_pivot_of(const corrie_elimination *job, int32_t row, double given, double reduced) {
    const double noise = job->cholesky ? 16 * (job->csr.single ? FLT_EPSILON : DBL_EPSILON) * given : 0;
    if (!corrie_is_finite(reduced) || !((job->cholesky ? reduced : fabs(reduced)) > noise))
        corrie_atomic_lower(job->failed_row, (uint64_t)row);
    const double pivot = job->cholesky ? sqrt(reduced) : reduced;
    return job->csr.single ? (float)pivot : pivot;
}

CORRIE_END_C

#endif
