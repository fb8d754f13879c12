/* The level sets of `corrie info`. */
#ifndef CORRIE_CLI_LEVELS_H
#define CORRIE_CLI_LEVELS_H

#include "job.h"

void levels_declare_flags(job *j);

/* Refuses those flags, for an input that is not a square matrix. */
corrie_status levels_refuse_flags(job *j);

/* Reports the level sets of a square matrix, and writes them if -o is given. */
corrie_status levels_describe(job *j, corrie_matrix *matrix, int64_t rows);

#endif
