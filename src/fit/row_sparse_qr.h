/* Least squares by sparse QR of the scaled and damped Jacobian, in double precision. */
#ifndef CORRIE_FIT_ROW_SPARSE_QR_H
#define CORRIE_FIT_ROW_SPARSE_QR_H

#include "fit/row_columns.h"

typedef struct corrie_row_sparse_qr corrie_row_sparse_qr;

/* Analyses J's pattern, and refuses a factor that cannot fit. `columns` is borrowed, and must be summarised before a
 * solve. Waits. */
corrie_status corrie_row_sparse_qr_create(const corrie_row_columns *columns, corrie_row_sparse_qr **qr);
void corrie_row_sparse_qr_destroy(corrie_row_sparse_qr *qr);

/* Sets the solution, or fails if the least singular value is within `rank_tolerance`, which may be 0. Waits. */
corrie_status corrie_row_sparse_qr_solve(corrie_row_sparse_qr *qr, double rank_tolerance);

#endif
