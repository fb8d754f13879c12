/* The numbering of a problem's unknowns: the tangent components of its active variable tables, table after table and
 * row after row. Steps, gradients and the Jacobian's columns all follow it. */
#ifndef CORRIE_PROBLEM_UNKNOWNS_H
#define CORRIE_PROBLEM_UNKNOWNS_H

#include "problem/problem.h"

CORRIE_BEGIN_C

/* Each row is a "node" of the normal equations' block graph. */
typedef struct corrie_unknown_table {
    int variable, size; /* the latter is the tangent's */
    int32_t rows, first_unknown, first_node;
} corrie_unknown_table;

typedef struct corrie_unknowns {
    int table_count;
    int32_t count;
    int32_t unsplit; /* all but those of a table that is split among ranks, which come last */
    int64_t total;   /* on all ranks */
    corrie_unknown_table tables[CORRIE_MAX_TABLES];
} corrie_unknowns;

/* The table `last`, unless it is -1, is numbered after the others. */
void corrie_unknowns_number(const corrie_problem *problem, const bool *is_active, int last, corrie_unknowns *unknowns);

CORRIE_END_C

#endif
