/* Least squares by the scaled normal equations, S (J'J + damping D) S z = -S J'r. They are formed and solved in double
 * precision, whatever J's is. */
#ifndef CORRIE_FIT_ROW_NORMAL_H
#define CORRIE_FIT_ROW_NORMAL_H

#include "fit/row_columns.h"
#include "fit/system.h"

typedef struct corrie_row_normal corrie_row_normal;

/* `columns` is borrowed, and must be summarised before a solve. */
corrie_status corrie_row_normal_create(const corrie_row_columns *columns, corrie_row_normal **normal);
void corrie_row_normal_destroy(corrie_row_normal *normal);

/* Makes ready either kind of Cholesky, or PCG. What an earlier call made is kept. */
corrie_status corrie_row_normal_use(corrie_row_normal *normal, corrie_linear_solver solver);

/* Chooses among them from J's pattern, and makes that one ready. */
corrie_status corrie_row_normal_choose(corrie_row_normal *normal, bool may_iterate, corrie_linear_solver *solver,
                                       const char **reason);

/* Sets the solution by Cholesky. With a `rank_tolerance`, as corrie_rank_tolerance() gives, the diagonal is first
 * lowered by enough to fail a pivot if J is singular. */
corrie_status corrie_row_normal_factor(corrie_row_normal *normal, double rank_tolerance);

/* Applies the inverse of the last sparse factorisation to `count` columns, in place. */
corrie_status corrie_row_normal_invert(corrie_row_normal *normal, int64_t count, double *columns);

/* Sets the solution by PCG. `max_iterations` may be CORRIE_AUTO. Waits. */
corrie_status corrie_row_normal_iterate(corrie_row_normal *normal, bool accurate, int64_t max_iterations,
                                        int64_t *iterations);

#endif
