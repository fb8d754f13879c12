/* A system of any shape on its way through QR. */
#ifndef CORRIE_TESTS_SOLVE_QR_CASE_H
#define CORRIE_TESTS_SOLVE_QR_CASE_H

#include "solve/direct_case.h"

/* It takes over `a`, whose values it rounds to the precision. b is seeded, and need not be in A's range. */
direct_case qr_case_open(corrie_context *context, test_entries a, corrie_precision precision);

/* With the present solver, or with a new one. */
corrie_status qr_case_solve(direct_case *c);
corrie_status qr_case_run(direct_case *c);

/* |A'(b - Ax) - damping^2 x|, over the same sum of magnitudes: it is 0 only at a least-squares solution. */
double qr_case_optimality(direct_case *c);

double qr_case_residual_norm(direct_case *c);

/* The greatest difference, over the greatest element of `expected`. */
double qr_case_distance(const direct_case *c, const double *expected);

#endif
