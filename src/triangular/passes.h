/* Light passes over a CSR. Each treats every item alone, so it is written once, and a back end supplies the loop. */
#ifndef CORRIE_TRIANGULAR_PASSES_H
#define CORRIE_TRIANGULAR_PASSES_H

#include "core/atomic.h"
#include "triangular/steps.h"

CORRIE_BEGIN_C

typedef enum corrie_pattern_pass {
    CORRIE_FIND_SIDES,        /* by row: raises flags[0] for an entry below the diagonal, and flags[1] for one above */
    CORRIE_FIND_UNMIRRORED,   /* by entry: raises flags[0] if the pattern lacks its mirror image */
    CORRIE_TRANSPOSE_OFFSETS, /* by row of `to`, and one more */
    CORRIE_TRANSPOSE_ENTRIES, /* by entry, with values if `to` has them */
    CORRIE_SHIFT_DIAGONAL     /* by row: lowers flags[0] to it, unless its diagonal is positive */
} corrie_pattern_pass;

typedef struct corrie_pattern_job {
    corrie_pattern_pass pass;
    corrie_csr from, to;
    const int32_t *sorted_columns, *sources; /* of the entries of `from`, sorted by column */
    double shift;                            /* the share of itself that is added to the diagonal */
    uint64_t *flags;
} corrie_pattern_job;

typedef struct corrie_pattern_steps {
    void (*each)(corrie_context *context, int64_t count, const corrie_pattern_job *job);
} corrie_pattern_steps;

extern const corrie_pattern_steps corrie_pattern_cpu, corrie_pattern_cuda;

static inline void corrie_run_pattern_pass(const corrie_pattern_job *job, int64_t count) {
    CORRIE_STEPS(job->from.place, corrie_pattern)->each(job->from.place, count, job);
}

CORRIE_SHARED void corrie_find_sides(const corrie_pattern_job *job, int64_t row) {
    const int64_t begin = job->from.offsets[row], end = job->from.offsets[row + 1];
    if (begin < end && job->from.columns[begin] < row)
        corrie_atomic_raise(job->flags, 1);
    if (begin < end && job->from.columns[end - 1] > row)
        corrie_atomic_raise(job->flags + 1, 1);
}

CORRIE_SHARED void corrie_find_unmirrored(const corrie_pattern_job *job, int64_t entry) {
    const corrie_csr *csr = &job->from;
    if (corrie_csr_find(csr, csr->columns[entry], corrie_row_of_entry(csr->offsets, csr->rows, entry)) < 0)
        corrie_atomic_raise(job->flags, 1);
}

CORRIE_SHARED void corrie_transpose_entry(const corrie_pattern_job *job, int64_t entry) {
    const corrie_csr *from = &job->from;
    const int32_t source = job->sources[entry];
    job->to.columns[entry] = (int32_t)corrie_row_of_entry(from->offsets, from->rows, source);
    if (job->to.values)
        corrie_set_real(job->to.values, entry, corrie_real_at(from->values, source, from->single), from->single);
}

CORRIE_SHARED void corrie_shift_diagonal(const corrie_pattern_job *job, int64_t row) {
    const corrie_csr *csr = &job->from;
    const int64_t at = corrie_csr_find(csr, row, row);
    const double diagonal = at < 0 ? 0 : corrie_real_at(csr->values, at, csr->single);
    if (diagonal > 0)
        corrie_set_real(csr->values, at, diagonal + job->shift * diagonal, csr->single);
    else
        corrie_atomic_lower(job->flags, (uint64_t)row);
}

CORRIE_SHARED void corrie_pattern_item(const corrie_pattern_job *job, int64_t item) {
    switch (job->pass) {
    case CORRIE_FIND_SIDES:
        corrie_find_sides(job, item);
        break;
    case CORRIE_FIND_UNMIRRORED:
        corrie_find_unmirrored(job, item);
        break;
    case CORRIE_TRANSPOSE_OFFSETS:
        job->to.offsets[item] = corrie_first_index_from(job->sorted_columns, 0, job->from.count, item);
        break;
    case CORRIE_TRANSPOSE_ENTRIES:
        corrie_transpose_entry(job, item);
        break;
    case CORRIE_SHIFT_DIAGONAL:
        corrie_shift_diagonal(job, item);
    }
}

CORRIE_END_C

#endif
