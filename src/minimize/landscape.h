/* Any problem as a function of one flat vector x, with its gradient.
 *
 * x holds the components of the variable tables that can move, table after table. A quaternion or a unit vector lies in
 * it with any length, and an angle with any number of turns; they are put back on their manifold for each evaluation.
 * So the methods need know nothing of manifolds, and the gradient is exact along every straight line. */
#ifndef CORRIE_MINIMIZE_LANDSCAPE_H
#define CORRIE_MINIMIZE_LANDSCAPE_H

#include "corrie/minimize.h"
#include "minimize/passes.h"
#include "problem/gradient.h"

typedef struct corrie_flat_table {
    int variable;
    int64_t first, count;   /* in x */
    void *own_values;       /* of a table of reals, whose `values` meanwhile point into x; otherwise NULL */
    void *tangent_gradient; /* if its manifold has a unit part */
} corrie_flat_table;

typedef struct corrie_landscape {
    corrie_problem *problem;
    corrie_ledger *ledger;
    corrie_space space;
    int table_count;
    corrie_flat_table tables[CORRIE_MAX_TABLES];
    int64_t evaluations;

    bool has_differences; /* the gradient comes from finite differences */
    corrie_differences differences;

    corrie_gradient gradient;     /* for a model */
    struct corrie_system *system; /* for callbacks that give residuals */
    void *value;                  /* for an objective */
} corrie_landscape;

/* The memory is the arena's. The ledger need not be ready yet. */
corrie_status corrie_landscape_open(corrie_arena *arena, corrie_problem *problem, corrie_ledger *ledger,
                                    corrie_landscape *landscape);

/* Copies the problem's values into x, and its bounds into the space. */
corrie_status corrie_landscape_load(corrie_landscape *landscape, void *x);

/* Queues the evaluation of the point's gradient, which must start as zeros the first time. The cost arrives when the
 * ledger is next read. */
corrie_status corrie_landscape_evaluate(corrie_landscape *landscape, corrie_point point, double *cost);

/* Fails with CORRIE_INVALID_DATA, and names what made the first evaluation other than finite. */
corrie_status corrie_landscape_explain(corrie_landscape *landscape, corrie_point point, double cost);

/* Makes x, which was the last point evaluated, the problem's values. Until it is closed they may be x itself. */
void corrie_landscape_accept(corrie_landscape *landscape, void *x);

/* Accepts a landscape that is all zero. */
void corrie_landscape_close(corrie_landscape *landscape);

/* Sets every entry of a vector of the space. */
corrie_status corrie_landscape_fill(const corrie_landscape *landscape, void *vector, double value);

#endif
