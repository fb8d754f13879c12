/* Finding, on the host, an order in which a pattern is lower triangular. */
#ifndef CORRIE_FIT_PEEL_H
#define CORRIE_FIT_PEEL_H

#include "dense/rows.h"

/* `columns` is the transpose of the pattern, on the host and without repeats. Gives each column a place; if any order
 * makes the pattern triangular, this one does. */
corrie_status corrie_peel(corrie_arena *scratch, const corrie_rows *columns, int32_t *places);

#endif
