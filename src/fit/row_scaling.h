/* The passes over unknowns of the row system and of covariance. Each is written once, for one item, in
 * row_scaling_items.h.
 *
 * Every solver sees the columns of [J; sqrt(damping D)] scaled to length 1, by S. A column of zeros in J has S = 0 and
 * a 1 below it, so its unknown is parted from the rest. */
#ifndef CORRIE_FIT_ROW_SCALING_H
#define CORRIE_FIT_ROW_SCALING_H

#include "dense/rows.h"

CORRIE_BEGIN_C

/* Vectors of n doubles in back-end memory. */
typedef struct corrie_row_vectors {
    int32_t n;
    double *norms, *gradient; /* of J's columns, and J'r */
    double *sizes;            /* sqrt(D), which has the range of J where D itself may not */
    double *scaling;          /* S */
    double *shares;           /* the damping's part of the unit diagonal */
    double *solution;         /* -S J'r, and then the scaled step */
    uint64_t *failed;         /* all ones, or a column; the low half reads as an int32_t */
} corrie_row_vectors;

/* The memory is the arena's. */
corrie_status corrie_row_vectors_init(corrie_arena *arena, int32_t n, corrie_row_vectors *vectors);

/* Takes the status of an iterative solve. Every iterate lowers the model, so one cut short is still a step. A breakdown
 * counts as a failed pivot. */
corrie_status corrie_row_iteration_ended(corrie_context *context, const corrie_row_vectors *vectors,
                                         corrie_status status);

/* Chosen unknowns, for covariance: item k is component k % size of variable rows[k / size], or of variable k / size. */
typedef struct corrie_selection {
    int64_t count;
    int32_t first_unknown; /* -1 if the table has none */
    int size;
    const int32_t *rows;
} corrie_selection;

typedef enum corrie_scaling_pass_kind {
    CORRIE_SUMMARISE_TRIANGLE, /* for each unknown */
    CORRIE_ZERO_COLUMNS,       /* for each entry */
    CORRIE_SCALE_COLUMNS,      /* for each unknown */
    CORRIE_STACK_DAMPING,      /* for each entry of [R c; damping 0] */
    CORRIE_STACK_RIGHT,        /* for each row of [J; damping] */
    CORRIE_SCALE_ENTRIES,      /* for each entry of J S */
    CORRIE_SUBSTITUTE,         /* once */
    CORRIE_INVERT_TRIANGLE,    /* for each row */
    CORRIE_SCALE_NORMAL,       /* for each product of two columns */
    CORRIE_UNSCALE_STEP,       /* for each unknown */
    CORRIE_COUNT_FIXED,        /* for each unknown of a table */
    CORRIE_INVERSE_COLUMNS,    /* for each entry of some columns */
    CORRIE_TAKE_ERRORS,        /* for each of those columns */
    CORRIE_TAKE_BLOCK          /* for each of them and each chosen row */
} corrie_scaling_pass_kind;

typedef struct corrie_scaling_pass {
    corrie_scaling_pass_kind kind;
    corrie_row_vectors vectors;
    union {
        struct {
            corrie_rows from, to;
            double largest_inverse; /* a longer row of the inverse is a failure */
        } triangle;
        struct {
            corrie_rows jacobian;
            double *right, *roots; /* [-r; 0], and the diagonal below J S */
        } stack;
        struct {
            corrie_rows from, to;
            const int32_t *sources;
        } entries;
        struct {
            corrie_rows rows;
            const uint8_t *mask;
        } zero;
        struct {
            void *reals; /* D, or NULL if there is no damping; or else the step */
            bool single;
            double damping, memory;
        } scale;
        /* As for CORRIE_ROW_PAIRS; without lists, `to` is dense, with this stride. */
        struct {
            const int32_t *first, *second;
            const double *products;
            double *to, diagonal;
            int64_t stride;
        } normal;
        struct {
            int32_t first_unknown;
            const uint8_t *fixed;
            uint64_t *count;
        } fixed;
        /* `columns` holds those of the scaled inverse for items `first` onwards of `across`. Without the inverse of a
         * triangle to find them from, they start as the identity's. */
        struct {
            corrie_selection down, across;
            int64_t first;
            const double *inverse_triangle;
            double *columns;
            corrie_array result;
        } inverse;
    };
} corrie_scaling_pass;

/* Queues the pass for items 0 to count - 1. */
void corrie_scaling_pass_each(corrie_context *context, int64_t count, const corrie_scaling_pass *pass);

typedef struct corrie_scaling_steps {
    void (*each)(corrie_context *context, int64_t count, const corrie_scaling_pass *pass);
} corrie_scaling_steps;

extern const corrie_scaling_steps corrie_scaling_cpu, corrie_scaling_cuda;

CORRIE_END_C

#endif
