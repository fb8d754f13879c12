/* Incomplete factorisation on the CPU, row after row. It stops at the first that fails. */
#include "triangular/incomplete_row.h"

static void factor_row(const corrie_elimination *job, int32_t row) {
    const corrie_csr *csr = &job->csr;
    const int64_t end = csr->offsets[row + 1], diagonal = corrie_csr_find(csr, row, row);
    if (diagonal < 0) {
        *job->failed_row = (uint64_t)row;
        return;
    }
    const double given = corrie_factor_value(csr, diagonal);
    for (int64_t at = csr->offsets[row]; at < diagonal; at++) {
        const int32_t other = csr->columns[at];
        const int64_t pivot = corrie_csr_find(csr, other, other);
        const double multiplier = corrie_multiplier(csr, at, corrie_factor_value(csr, pivot));
        corrie_set_real(csr->values, at, multiplier, csr->single);
        corrie_subtract_run(csr, (corrie_entry_run){at + 1, end},
                            (corrie_entry_run){pivot + 1, csr->offsets[other + 1]}, multiplier, 0, 1);
    }
    const double pivot = corrie_pivot_of(job, row, given, corrie_factor_value(csr, diagonal));
    corrie_set_real(csr->values, diagonal, pivot, csr->single);
    for (int64_t at = diagonal + 1; job->cholesky && at < end; at++)
        corrie_set_real(csr->values, at, corrie_multiplier(csr, at, pivot), csr->single);
}

static void factor(const corrie_elimination *job) {
    for (int32_t row = 0; row < job->csr.rows && *job->failed_row == UINT64_MAX; row++)
        factor_row(job, row);
}

const corrie_elimination_steps corrie_elimination_cpu = {factor};
