/* One item of a corrie_gradient_job. There are fewer than 2^31 variables and rows, but a run's items may be more. */
#ifndef CORRIE_PROBLEM_GRADIENT_ITEMS_H
#define CORRIE_PROBLEM_GRADIENT_ITEMS_H

#include "dense/reduce.h"
#include "problem/gradient.h"

/* Level 0 is the parts themselves. */
CORRIE_SHARED double sum_of_range(const corrie_gradient_job *job, const corrie_gradient_source *source, int level,
                                  int32_t begin, int32_t end, int component) {
    double sum = 0;
    if (level > 0) {
        const double *runs = source->levels[level - 1] + component;
        for (int32_t k = begin; k < end; k++)
            sum += runs[(int64_t)k * job->size];
        return sum;
    }
    const int32_t *row_at = source->row_at;
    const void *parts = source->parts;
    for (int32_t k = begin; k < end; k++)
        sum += corrie_real_at(parts, (int64_t)(row_at ? row_at[k] : k) * job->size + component, job->single);
    return sum;
}

CORRIE_SHARED double sum_of_segment(const corrie_gradient_job *job, const corrie_gradient_source *source,
                                    int32_t variable, int component) {
    int32_t begin = source->start[variable], end = source->start[variable + 1];
    double sum = 0;
    int level = 0;
    for (; end - begin > 2 * CORRIE_GRADIENT_RUN; level++) {
        const int32_t first_run = (begin + CORRIE_GRADIENT_RUN - 1) / CORRIE_GRADIENT_RUN,
                      end_run = end / CORRIE_GRADIENT_RUN;
        sum += sum_of_range(job, source, level, begin, first_run * CORRIE_GRADIENT_RUN, component);
        sum += sum_of_range(job, source, level, end_run * CORRIE_GRADIENT_RUN, end, component);
        begin = first_run;
        end = end_run;
    }
    return sum + sum_of_range(job, source, level, begin, end, component);
}

CORRIE_SHARED void corrie_gradient_item(const corrie_gradient_job *job, int64_t item) {
    const int32_t owner = (int32_t)(job->size == 1 ? item : item / job->size);
    const int component = (int)(item - (int64_t)owner * job->size);
    if (!job->result) {
        const int32_t begin = owner * CORRIE_GRADIENT_RUN;
        job->sources->levels[job->level][item] =
            sum_of_range(job, job->sources, job->level, begin, begin + CORRIE_GRADIENT_RUN, component);
        return;
    }
    double sum = 0;
    for (int k = 0; k < job->source_count; k++)
        sum += sum_of_segment(job, &job->sources[k], owner, component);
    corrie_set_real(job->result, item, sum, job->single);
}

#endif
