/* The passes that make a Jacobian's rows, from a model's blocks or from callbacks. Each is written once, for one item,
 * in row_items.h. Reals are in the precision of `rows`. */
#ifndef CORRIE_PROBLEM_ROW_PASSES_H
#define CORRIE_PROBLEM_ROW_PASSES_H

#include "corrie/callbacks.h"
#include "dense/rows.h"
#include "problem/problem.h"

CORRIE_BEGIN_C

/* One residual table of a model, whose rows follow one another from `first_row` with `length` entries each. */
typedef struct corrie_table_rows {
    int64_t first_row, first_entry;
    int size, length, slot_count; /* of the active slots */
    bool on_gpu;
    const void *residuals;
    const uint64_t *uses; /* for each component and slot, a bit for each derivative that is not always 0 */
    struct {
        int size;
        int32_t first_unknown;
        const int32_t *index, *position;
        const void *jacobian;
        const uint8_t *fixed;
    } slots[CORRIE_MAX_SLOTS];
} corrie_table_rows;

/* Entry e sums the given entries from order[runs[e]] up to order[runs[e + 1]]. NULL stands for 0, 1, 2, ... */
typedef struct corrie_entry_sources {
    const int32_t *order, *runs;
} corrie_entry_sources;

/* Moves some of the variables, once or twice, to take differences. */
typedef struct corrie_probe {
    const void *x, *lower, *upper;
    const uint8_t *fixed;
    const int32_t *colours;
    double relative_step, typical_size;
    bool is_central;
    bool is_uneven; /* each variable's step is stretched by a factor of its own, from 1 to 2 */

    int32_t colour, begin, end, skipped; /* the columns that move: those of the colour in a range, less one */

    const void *residuals; /* at x */
    void *moved, *results[2];
} corrie_probe;

/* A row's entry in the columns that moved, beside its estimate. */
typedef struct corrie_comparison {
    int64_t column; /* -1 if the pattern has none */
    double given, estimated, error;
    bool has_changed; /* the row's residual, by more than rounding */
} corrie_comparison;

typedef enum corrie_row_pass_kind {
    CORRIE_LIST_MODEL_COLUMNS, /* for each scalar row of a table */
    CORRIE_GATHER_MODEL_ROWS,  /* likewise */
    CORRIE_LIST_LIVE_COLUMNS,  /* likewise */
    CORRIE_LIST_FREE_COLUMNS,  /* for each entry */
    CORRIE_FIND_COLUMN_STARTS, /* for each column, and one more */
    CORRIE_TRANSPOSE_PATTERN,  /* for each entry */
    CORRIE_TRANSPOSE_VALUES,   /* likewise */
    CORRIE_FIND_CHANGE,        /* for each variable */
    CORRIE_WEIGH_RESIDUALS,    /* for each row */
    CORRIE_WEIGH_ENTRIES,      /* for each entry */
    CORRIE_MERGE_ENTRIES,      /* likewise */
    CORRIE_SPREAD_ENTRIES,     /* likewise */
    CORRIE_MOVE_VARIABLES,     /* for each variable */
    CORRIE_TAKE_DIFFERENCES,   /* for each entry, or if they are dense for each row */
    CORRIE_RANK_ROWS,          /* for each row */
    CORRIE_COMPARE_ROW         /* once */
} corrie_row_pass_kind;

typedef struct corrie_row_pass {
    corrie_row_pass_kind kind;
    corrie_rows rows;
    union {
        corrie_table_rows table;
        struct {
            const uint8_t *fixed;
            int32_t *columns;
        } free;
        struct {
            corrie_rows to;
            const int32_t *order; /* the entry that each of the transpose's comes from; NULL if they are dense */
        } transpose;
        struct {
            const void *x;
            void *point; /* becomes x */
            uint64_t *changed;
        } change;
        struct {
            corrie_weighting weighting;
            const void *residuals;
            const uint8_t *fixed;
            double *factors, *costs;
            uint64_t *first_bad; /* may be NULL for residuals */
        } weigh;
        struct {
            corrie_entry_sources sources;
            void *given;
        } merge;
        struct {
            corrie_probe probe;
            int side;
            const void *wider; /* the entries' estimates from longer steps */
            uint64_t *worst;   /* raised to a row's error, as the bits of a float, above the complement of the row */
            int64_t row;
            corrie_comparison *comparison;
        } differences;
    };
} corrie_row_pass;

/* Queues the pass for items 0 to count - 1. */
void corrie_row_pass_each(corrie_context *context, int64_t count, const corrie_row_pass *pass);

typedef struct corrie_row_pass_steps {
    void (*each)(corrie_context *context, int64_t count, const corrie_row_pass *pass);
} corrie_row_pass_steps;

extern const corrie_row_pass_steps corrie_row_pass_cpu, corrie_row_pass_cuda;

CORRIE_END_C

#endif
