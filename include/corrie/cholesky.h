/* The factor that a Cholesky solver holds: P (A + shift I) P' = L L'. docs/cholesky.md is the manual.
 *
 * Outputs are single columns, in host or device memory, and indices count from the matrix's index base. Each call first
 * refreshes the solver if the matrix has changed, and is CORRIE_UNSUPPORTED if its method is not Cholesky. */
#ifndef CORRIE_CHOLESKY_H
#define CORRIE_CHOLESKY_H

#include "corrie/solver.h"

/* Row k of P A P' is row permutation[k] of A. The array has an integer for each row. Blocks. */
CORRIE_API corrie_status corrie_solver_get_permutation(corrie_solver *solver, const corrie_array *permutation);

/* L in compressed columns, with rising rows, so that each column starts with its diagonal. `col_offsets` has an integer
 * for each column and one more. The other two need room for the report's `factor_nonzeros` entries. An entry that is
 * exactly zero is left out, so the last offset may show that fewer were written. Blocks. */
CORRIE_API corrie_status corrie_solver_get_factor(corrie_solver *solver, const corrie_array *col_offsets,
                                                  const corrie_array *row_indices, const corrie_array *values);

#endif
