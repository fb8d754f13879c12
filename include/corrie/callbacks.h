/* Problems whose residuals come from the caller's functions. docs/callbacks.md has examples. */
#ifndef CORRIE_CALLBACKS_H
#define CORRIE_CALLBACKS_H

#include "corrie/problem.h"

/* What a callback returns. Any other value fails the call with CORRIE_CALLBACK_FAILED. To refuse a point outside the
 * function's domain, write a NaN among the residuals and go on: a fit then tries a shorter step. */
typedef enum corrie_callback_result {
    CORRIE_CALLBACK_GO_ON = 0,
    CORRIE_CALLBACK_FAIL = 1,
    CORRIE_CALLBACK_STOP = 2 /* the call ends with CORRIE_CANCELLED */
} corrie_callback_result;

/* Reads `x` and fills `result`, which starts as zeros. Both are stored row after row with no gaps, in the problem's
 * precision, and are valid only during the call. It runs on the calling thread. With device arrays it queues its work
 * on `stream`, and need not wait. It must not use the problem. */
typedef int (*corrie_callback)(void *data, const corrie_array *x, const corrie_array *result, void *stream);

typedef enum corrie_differences {
    CORRIE_FORWARD_DIFFERENCES = 0,
    CORRIE_CENTRAL_DIFFERENCES = 1 /* twice the evaluations, and more digits */
} corrie_differences;

typedef struct corrie_callbacks {
    uint64_t size;
    int64_t variable_count, residual_count; /* n and m */

    /* `residuals` fills m x 1. `jacobian` fills m x n, or with a pattern one column that has a value for each of the
     * pattern's entries, in its order. `residuals` was then last called at the same x. If it is NULL, finite
     * differences stand in. */
    corrie_callback residuals, jacobian;
    void *data; /* borrowed for the problem's life */

    /* The Jacobian's pattern in CSR form: m + 1 offsets, and a column for each entry. Both are NULL for a dense
     * Jacobian. Columns may be unsorted, and the values of repeated entries are summed. */
    const corrie_array *row_offsets, *col_indices;
    int64_t index_base; /* of both: 0 or 1 */

    corrie_location location; /* of the callbacks' arrays; the default is the host */

    /* Variable j moves by relative_step * max(|x[j]|, typical_size), and never leaves its bounds. Columns that share no
     * row move together. CORRIE_AUTO is the square root of the precision's epsilon, or for central differences its cube
     * root. `typical_size` must be positive, and is 1 by default. */
    corrie_differences differences;
    double relative_step, typical_size;
} corrie_callbacks;

CORRIE_API void corrie_callbacks_init(corrie_callbacks *callbacks, size_t size);
CORRIE_API const corrie_option_table *corrie_callbacks_option_table(void);

/* Makes a problem with a variable table "x" of n rows, all 0 at first, and a residual table "f" of m rows. Each has one
 * column. Every call of problem.h, fit.h and covariance.h applies, except those that would change the number of rows or
 * set a residual's arguments. The Jacobian holds at most 2^31 - 2 entries. Calls no callback. Blocks. */
CORRIE_API corrie_status corrie_problem_create_from_callbacks(corrie_context *context,
                                                              const corrie_callbacks *callbacks,
                                                              corrie_precision precision, corrie_problem **problem);

/* A callback problem's Jacobian at the present values, before weights and loss, shaped as `jacobian` fills it. Finite
 * differences give 0 in fixed columns, and for all but the first of repeated entries. Blocks. */
CORRIE_API corrie_status corrie_problem_get_jacobian(corrie_problem *problem, const corrie_array *jacobian);

/* The entry that differs most from central differences. An entry's error is |given - estimated| over the larger of the
 * two, once the differences' own rounding error has been allowed for. A right Jacobian stays below about 1e-6, or 1e-2
 * in single precision. A number that is not finite gives an infinite error. */
typedef struct corrie_jacobian_check {
    uint64_t size;
    int64_t row, column; /* from 0; both -1 if no entry was compared */
    double given, estimated, error;
} corrie_jacobian_check;

/* Checks a callback problem's Jacobian at the present values, fixed columns aside. A dependence that the pattern lacks
 * is found too: its `given` is 0. Without a `jacobian` callback, that is all that is checked. A wrong Jacobian is still
 * CORRIE_OK: read `error`. Blocks. */
CORRIE_API corrie_status corrie_problem_check_jacobian(corrie_problem *problem, corrie_jacobian_check *check);

#endif
