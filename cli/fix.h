/* --fix: which values of a problem's variable tables to hold. */
#ifndef CORRIE_CLI_FIX_H
#define CORRIE_CLI_FIX_H

#include "job.h"

typedef struct variable_table {
    const char *name;
    int64_t rows, cols;
} variable_table;

/* Applies every --fix: TABLE, TABLE[ROWS] or TABLE[ROWS,COMPONENTS], or several of these with commas between. ROWS and
 * COMPONENTS are each a number from 0, or FIRST:END, which stops before END and may lack either side. */
corrie_status fix_variables(job *j, corrie_problem *problem, const variable_table *tables, int table_count);

#endif
