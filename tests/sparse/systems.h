/* Seeded matrices as plain triplets, with products that share nothing with the library's. */
#ifndef CORRIE_TESTS_SPARSE_SYSTEMS_H
#define CORRIE_TESTS_SPARSE_SYSTEMS_H

#include "core/memory.h"
#include "support/support.h"

/* Its arrays, and the vectors made for it, live until test_entries_free(). */
typedef struct test_entries {
    corrie_arena arena;
    int64_t rows, cols, count, capacity;
    int32_t *row, *col;
    double *value;
} test_entries;

test_entries test_entries_empty(corrie_context *context, int64_t rows, int64_t cols);
void test_entries_add(test_entries *a, int64_t row, int64_t col, double value);
void test_entries_free(test_entries *a);

/* Out of order and with repeats: most rows are short, some empty, and a few very long. */
test_entries test_entries_ragged(corrie_context *context, int64_t rows, int64_t cols, uint64_t seed);

/* Symmetric positive definite: a grid of `nodes` nodes, `width` to a line, with `unknowns` coupled unknowns each. With
 * `hub`, one node is tied to all the others. */
test_entries test_entries_grid(corrie_context *context, int64_t nodes, int width, int unknowns, bool hub);

corrie_status test_entries_to_matrix(corrie_context *context, const test_entries *a,
                                     const corrie_matrix_options *options, corrie_matrix **matrix);

double *test_entries_vector(test_entries *a, int64_t count, uint64_t seed);
double *test_entries_times(test_entries *a, bool transposed, const double *x);

/* |b - Ax| / |b|. */
double test_entries_residual(test_entries *a, const double *b, const double *x);

/* Checks y = 2 A x - y / 2, y = A x over NaN, and both with A', to the matrix's precision. */
void test_entries_check_products(corrie_context *context, test_entries *a, corrie_matrix *matrix);

corrie_matrix_options test_matrix_options(void);
corrie_matrix_info test_matrix_info(const corrie_matrix *matrix);

/* Solves with host vectors. `report` may be NULL. */
corrie_status test_solve_vector(corrie_solver *solver, int64_t rows, const double *b, double *x,
                                corrie_solver_report *report);

/* The defaults, with the method CG. */
corrie_solver_options test_cg_options(void);

#endif
