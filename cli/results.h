/* The files that a fit writes: -o, --standard-errors and --residuals.
 *
 * A flag that stands for one table names its file. For several, a path whose ending names a format gets each table's
 * name before that ending, and any other path is a folder with a file for each. */
#ifndef CORRIE_CLI_RESULTS_H
#define CORRIE_CLI_RESULTS_H

#include "task.h"

/* Settles the paths, and checks that each can be written. */
corrie_status results_plan(job *j, task *t);

/* The tables are all written beside their places before any takes its place. */
corrie_status results_write(job *j, task *t);

#endif
