/* The uncertainty of fitted values. docs/covariance.md says how to read it. */
#ifndef CORRIE_COVARIANCE_H
#define CORRIE_COVARIANCE_H

#include "corrie/problem.h"

/* C = (J' W J)^-1 at a problem's values, with the loss applied as in a fit. It lies in the tangent space: a variable
 * has as many rows and columns as a step of it has components. Those of fixed components are 0. Bounds play no part.
 *
 * C is not scaled, which is right if the weights are inverse variances. If the residuals' variance is unknown, multiply
 * C by chi_square / degrees_of_freedom, and standard errors by the square root of that. */
typedef struct corrie_covariance corrie_covariance;

typedef struct corrie_covariance_report {
    uint64_t size;
    double chi_square;          /* twice the cost */
    int64_t degrees_of_freedom; /* residual components less free unknowns */
} corrie_covariance_report;

/* Evaluates and factors J. If the free unknowns' columns are dependent to working precision, or one is zero, it fails
 * with CORRIE_SINGULAR and names an unknown; the report is still filled in. Later changes to the problem do not reach
 * the result, which must be destroyed before the problem is. Blocks. */
CORRIE_API corrie_status corrie_covariance_create(corrie_problem *problem, corrie_covariance **covariance,
                                                  corrie_covariance_report *report);
CORRIE_API void corrie_covariance_destroy(corrie_covariance *covariance);

/* The components of a step of one variable of the table. */
CORRIE_API corrie_status corrie_covariance_tangent_size(corrie_covariance *covariance, const char *table, int *size);

/* The square roots of C's diagonal: a row for each variable of the table, and a column for each tangent component.
 * Blocks. */
CORRIE_API corrie_status corrie_covariance_standard_errors(corrie_covariance *covariance, const char *table,
                                                           const corrie_array *errors);

/* The block of C between some variables of one table and some of another, which may be the same. Each list is one
 * column of row numbers from 0, or NULL for the whole table. `block` has a row for each tangent component of each
 * variable of the first list, in order, and likewise a column for those of the second. Blocks. */
CORRIE_API corrie_status corrie_covariance_block(corrie_covariance *covariance, const char *table,
                                                 const corrie_array *rows, const char *other_table,
                                                 const corrie_array *other_rows, const corrie_array *block);

#endif
