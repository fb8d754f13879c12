/* A small job for each solver, from creation to destruction. They assert nothing, so any thread may run them. */
#ifndef CORRIE_TESTS_ABUSE_JOBS_H
#define CORRIE_TESTS_ABUSE_JOBS_H

#include "corrie/corrie.h"

enum {
    JOB_UNKNOWNS = 12,
    JOB_COUNT = 19
};

/* Job k, from 0, leaves its answer in x. The right one is all ones. */
corrie_status job_run(corrie_context *context, int k, double x[JOB_UNKNOWNS]);

#endif
