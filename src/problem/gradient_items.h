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

CORRIE_SHARED double sum_of_segment(const corrie_gradient_job *job, const corrie_gradient_source *source, int32_t begin,
                                    int32_t end, int component) {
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

enum {
    SOURCES_AT_ONCE = 4
};

/* On a mesh a variable has one row or so in each source. The first of each are fetched side by side, so that a GPU
 * thread does not wait for memory again for every source. */
CORRIE_SHARED double sum_of_sources(const corrie_gradient_job *job, int first, int32_t variable, int component) {
    const corrie_gradient_source *sources[SOURCES_AT_ONCE];
    int32_t begin[SOURCES_AT_ONCE], end[SOURCES_AT_ONCE], row[SOURCES_AT_ONCE];
    for (int k = 0; k < SOURCES_AT_ONCE; k++) {
        const bool exists = first + k < job->source_count;
        sources[k] = job->sources + first + (exists ? k : 0);
        begin[k] = sources[k]->start[variable];
        end[k] = sources[k]->start[variable + exists];
    }
    for (int k = 0; k < SOURCES_AT_ONCE; k++) {
        row[k] = begin[k] < end[k] ? begin[k] : 0;
        row[k] = sources[k]->row_at ? sources[k]->row_at[row[k]] : row[k];
    }
    double sum = 0;
    bool has_more = false;
    for (int k = 0; k < SOURCES_AT_ONCE; k++) {
        const double part = corrie_real_at(sources[k]->parts, (int64_t)row[k] * job->size + component, job->single);
        sum += begin[k] < end[k] ? part : 0;
        has_more = has_more || begin[k] + 1 < end[k];
    }
    for (int k = first; has_more && k < corrie_min(first + SOURCES_AT_ONCE, job->source_count); k++) {
        const int32_t *start = job->sources[k].start + variable;
        sum += sum_of_segment(job, &job->sources[k], start[0] + 1, start[1], component);
    }
    return sum;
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
    for (int k = 0; k < job->source_count; k += SOURCES_AT_ONCE)
        sum += sum_of_sources(job, k, owner, component);
    corrie_set_real(job->result, item, sum, job->single);
}

#endif
