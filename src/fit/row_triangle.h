/* Newton steps, J d = -r, where J is triangular once its fixed and unused columns and its empty rows are dropped, and
 * the rest are permuted.
 *
 * Each unknown gets a place, and a row is the equation of its unknown with the last place. J is triangular in that
 * order if every unknown that is used has exactly one equation. The matrix that is solved has a row for each place,
 * which for an unknown without an equation is the identity's. */
#ifndef CORRIE_FIT_ROW_TRIANGLE_H
#define CORRIE_FIT_ROW_TRIANGLE_H

#include "problem/jacobian_rows.h"

typedef struct corrie_row_triangle corrie_row_triangle;

/* Analyses J's pattern. *triangle is NULL if it is not triangular. `jacobian` is borrowed. Waits. */
corrie_status corrie_row_triangle_create(const corrie_jacobian_rows *jacobian, corrie_row_triangle **triangle);
void corrie_row_triangle_destroy(corrie_row_triangle *triangle);

/* Queues the solution of (J + shift G) d = -r, which is not finite if that has a zero on its diagonal. `frozen` may be
 * NULL; the unknowns that it marks must have columns of zeros, and their equations are dropped. */
void corrie_row_triangle_solve(corrie_row_triangle *triangle, double shift, const uint8_t *frozen, void *step);

/* Sets G, which a shift needs, to J's present diagonal. */
corrie_status corrie_row_triangle_mark_diagonal(corrie_row_triangle *triangle);

/* After a shifted solve, and an evaluation at its step: the distance of the new residuals from r + J d, over |r|.
 * Waits. */
corrie_status corrie_row_triangle_miss(corrie_row_triangle *triangle, double *miss);

#endif
