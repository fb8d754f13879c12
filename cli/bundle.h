/* A bundle-adjustment file as a problem of models/bal.corrie. */
#ifndef CORRIE_CLI_BUNDLE_H
#define CORRIE_CLI_BUNDLE_H

#include "job.h"

typedef struct bundle_problem {
    corrie_bundle *tables;
    corrie_model *model;
    corrie_problem *problem;
} bundle_problem;

void bundle_report_sizes(job *j, const corrie_bundle *tables);

/* Makes the model and the problem from `tables`, on the job's device, and counts the time. */
corrie_status bundle_set_up(job *j, corrie_precision precision, bundle_problem *b);

/* Brings the problem's variables back into `tables`. */
corrie_status bundle_fetch(job *j, const bundle_problem *b);

void bundle_free(const bundle_problem *b);

#endif
