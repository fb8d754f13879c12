/* A non-linear least-squares problem: the tables of one model. Its cost is half the sum of the squared residuals. */
#ifndef CORRIE_PROBLEM_H
#define CORRIE_PROBLEM_H

#include "corrie/model.h"

typedef struct corrie_problem corrie_problem;

/* Every table starts empty. A residual table holds at most 2^30 rows, and a problem 2^31 - 1 unknowns. A call that
 * fails leaves the problem as it was. */
CORRIE_API corrie_status corrie_problem_create(corrie_context *context, const corrie_model *model,
                                               corrie_precision precision, corrie_problem **problem);
CORRIE_API void corrie_problem_destroy(corrie_problem *problem);

/* Sets a variable table: a row for each variable, a column for each component, all finite. With the same number of rows
 * as before, the analysis and what is fixed are kept. Blocks. */
CORRIE_API corrie_status corrie_problem_set_variables(corrie_problem *problem, const char *table,
                                                      const corrie_array *values);

/* Reads a variable table into an array of its shape. Blocks if that is a host array. */
CORRIE_API corrie_status corrie_problem_get_variables(corrie_problem *problem, const char *table,
                                                      const corrie_array *values);

/* Sets a residual table from one array per argument, in the model's order and with equal numbers of rows. An argument
 * of a variable's type is one column of row numbers that start at `index_base`, 0 or 1; they are checked against their
 * table when the problem is next evaluated. Blocks. */
CORRIE_API corrie_status corrie_problem_set_residuals(corrie_problem *problem, const char *table,
                                                      const corrie_array *arguments, int argument_count,
                                                      int index_base);

/* Replaces one data argument of a residual table, in the order of rows first given. The analysis is kept. Blocks. */
CORRIE_API corrie_status corrie_problem_set_data(corrie_problem *problem, const char *table, const char *argument,
                                                 const corrie_array *values);

/* Holds the components where `mask` is not zero at their values. The mask has the table's shape; one row stands for all
 * rows and one column for all components. NULL frees the whole table. Blocks. */
CORRIE_API corrie_status corrie_problem_set_fixed(corrie_problem *problem, const char *table, const corrie_array *mask);

/* The cost at the present values. A residual that is not finite is refused with its table and row. Blocks. */
CORRIE_API corrie_status corrie_problem_cost(corrie_problem *problem, double *cost);

#endif
