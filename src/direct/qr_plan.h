/* From the supernodes of A'A to the fronts, panels and blocks of dense/staircase.h, in host memory. */
#ifndef CORRIE_DIRECT_QR_PLAN_H
#define CORRIE_DIRECT_QR_PLAN_H

#include "dense/staircase.h"
#include "direct/symbolic.h"
#include "ordering/columns.h"

/* A row of A enters the front of its first column in R's order, which "leads" it. */
typedef struct corrie_qr_leads {
    int32_t *lead;   /* by row; -1 if it is empty */
    int32_t *number; /* by row: its place among the rows with that lead */
    int32_t *count;  /* by column of R: the rows that it leads */
} corrie_qr_leads;

corrie_status corrie_qr_find_leads(corrie_arena *arena, const corrie_row_lists *rows, const corrie_row_lists *columns,
                                   const int32_t *position, corrie_qr_leads *leads);

typedef struct corrie_qr_plan {
    corrie_arena arena;
    bool has_spares;
    int32_t panel_count, block_count, round_count;
    int64_t store_length, triangles_length, vector_length;
    double flops;

    corrie_qr_front *fronts;
    corrie_qr_panel *panels;
    int32_t *destination;
    int32_t *start;     /* by panel: the round of its first blocks */
    int32_t *first_row; /* by column of R: the front's row for the first that it leads */

    corrie_qr_block *blocks;
    int32_t *first_task;
    corrie_qr_round *rounds;
    corrie_qr_level *levels;
} corrie_qr_plan;

/* Shapes the fronts, and counts the blocks and rounds, in memory like that of `symbolic`. There are spare rows if they
 * are asked for, or if a front would have too few rows. Release plan->arena whether or not this succeeds. */
corrie_status corrie_qr_plan_shape(const corrie_symbolic *symbolic, const int32_t *lead_counts, bool with_spares,
                                   corrie_qr_plan *plan);

/* Lists the blocks by rounds, and the fronts by levels. */
corrie_status corrie_qr_plan_schedule(const corrie_symbolic *symbolic, corrie_qr_plan *plan);

#endif
