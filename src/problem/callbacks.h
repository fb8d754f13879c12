/* The inside of a problem that is given by callbacks. */
#ifndef CORRIE_PROBLEM_CALLBACKS_H
#define CORRIE_PROBLEM_CALLBACKS_H

#include "corrie/callbacks.h"
#include "problem/evaluator.h"
#include "problem/row_passes.h"

CORRIE_BEGIN_C

/* Arrays are in back-end memory, unless their comment says otherwise. */
typedef struct corrie_callback_state {
    corrie_arena arena;
    corrie_model *model;
    corrie_callbacks given; /* without its pattern */
    bool is_calling;

    /* The Jacobian's shape, with rising columns and no repeats, and how it comes from the entries as given. */
    corrie_rows pattern;
    corrie_entry_sources sources;
    int64_t given_count;

    int32_t colour_count; /* 0 until differences are first taken */
    int32_t *colours;     /* of each column; NULL if each has its own */

    /* `residuals` are those at `point`, if `is_known`. That holds within one public call at most, as the caller's data
     * may change between calls. */
    bool is_known;
    void *point, *residuals;

    double *factors, *costs;    /* of each row, from its weight and the loss */
    uint64_t *flag;             /* for any pass */
    uint64_t *first_bad;        /* as an evaluation's */
    void *host_x, *host_result; /* in host memory, for host callbacks of a GPU's problem */
} corrie_callback_state;

/* Destroys the problem's model too. Accepts NULL. */
void corrie_callbacks_destroy(corrie_callback_state *callbacks);

/* As corrie_problem_cost(). */
corrie_status corrie_callbacks_cost(corrie_problem *problem, double *cost);

/* Writes the residuals at the values, before weights and loss, to back-end reals. */
corrie_status corrie_callbacks_residuals(corrie_problem *problem, void *residuals);

/* Begins a public call: refuses a problem that has no callbacks or is inside one, and forgets the known residuals. */
corrie_status corrie_callbacks_begin(corrie_problem *problem);

/* Within a call, makes the residuals at the values the known ones. */
corrie_status corrie_callbacks_visit_values(corrie_problem *problem);

/* As corrie_callbacks_begin(), and then makes the residuals at the values the known ones. */
corrie_status corrie_callbacks_start_at_values(corrie_problem *problem);

/* What it means that the callback of that name returned `result`. */
corrie_status corrie_callback_status(corrie_context *context, const char *name, int result);

/* Calls `residuals`, on back-end reals. */
corrie_status corrie_call_residuals(corrie_problem *problem, const void *x, void *residuals);

/* Writes the Jacobian at the known point, before weights and loss, to rows with the shape of `pattern`. */
corrie_status corrie_callbacks_jacobian(corrie_problem *problem, corrie_differences differences,
                                        const corrie_rows *rows);

/* As corrie_evaluate(). Only a Jacobian needs `differences` and `rows`, which has the shape of `pattern`. */
corrie_status corrie_callbacks_evaluate(corrie_problem *problem, corrie_evaluation_kind kind, corrie_tally *tally,
                                        corrie_differences differences, const corrie_rows *rows);

/* As corrie_evaluator_explain(). */
corrie_status corrie_callbacks_explain(corrie_problem *problem, corrie_status status);

CORRIE_END_C

#endif
