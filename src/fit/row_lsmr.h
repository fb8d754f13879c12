/* Least squares by LSMR on the scaled and damped Jacobian, in double precision. */
#ifndef CORRIE_FIT_ROW_LSMR_H
#define CORRIE_FIT_ROW_LSMR_H

#include "fit/row_columns.h"

typedef struct corrie_row_lsmr corrie_row_lsmr;

/* `columns` is borrowed, and must be summarised before a solve. */
corrie_status corrie_row_lsmr_create(const corrie_row_columns *columns, corrie_row_lsmr **lsmr);
void corrie_row_lsmr_destroy(corrie_row_lsmr *lsmr);

/* Sets the solution. `max_iterations` may be CORRIE_AUTO. Waits. */
corrie_status corrie_row_lsmr_solve(corrie_row_lsmr *lsmr, bool accurate, int64_t max_iterations, int64_t *iterations);

#endif
