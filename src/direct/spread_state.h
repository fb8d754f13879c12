/* The inside of a spread factor, for the files spread*.c. */
#ifndef CORRIE_DIRECT_SPREAD_STATE_H
#define CORRIE_DIRECT_SPREAD_STATE_H

#include "direct/spread.h"

/* What this rank does in one phase. Without fronts it still gives values to the others' routes. */
typedef struct corrie_phase {
    corrie_arena part_arena; /* until it is prepared */
    corrie_part part;
    corrie_cholesky *cholesky; /* or NULL */
    corrie_forest forest;
    char *work;
    int32_t *unknowns; /* as the part's */
    corrie_route entry_route, unknown_route;
    void *vector;
} corrie_phase;

typedef struct corrie_edge {
    corrie_link link;
    const corrie_phase *at;
    corrie_front front;
} corrie_edge;

struct corrie_spread_factor {
    corrie_arena arena;
    corrie_group *group;
    corrie_cholesky_settings settings;

    /* The matrix comes by rows, or as a sum of terms. Its arrays are borrowed until the factor is prepared. */
    corrie_lower_rows rows; /* of a sum: only `starts` and `count`, which divide the vectors evenly */
    int64_t *entry_starts;  /* of each rank's rows */
    corrie_pattern sum;     /* all zero for rows */
    corrie_route term_route;

    int64_t value_count;
    void *values; /* of all phases in turn; before a sum is sent, this rank's terms */
    int phase_count, edge_count;
    corrie_phase *phases;
    corrie_edge *edges; /* by the child's phase, and then in an order that both ends share */
    corrie_swap *swaps;
};

#endif
