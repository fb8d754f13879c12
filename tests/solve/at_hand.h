/* A system for tests of the iterative methods: its triplets, its matrix, and host vectors. */
#ifndef CORRIE_TESTS_SOLVE_AT_HAND_H
#define CORRIE_TESTS_SOLVE_AT_HAND_H

#include "sparse/systems.h"

typedef struct system_at_hand {
    test_entries a;
    corrie_matrix *matrix;
    double *b, *x;
    corrie_solver_report report;
} system_at_hand;

/* b and x are random. The system takes over the entries. */
system_at_hand open_system(corrie_context *context, test_entries a, const corrie_matrix_options *options);
void close_system(system_at_hand *system);

corrie_status solve_with(system_at_hand *system, corrie_solver *solver);

/* With a solver of its own. */
corrie_status solve_system(system_at_hand *system, corrie_solver_options options);

double system_residual(system_at_hand *system);

/* Gives the matrix the present values of the entries. */
void renew_values(corrie_context *context, system_at_hand *system);

corrie_solver_options options_for_method(corrie_solver_method method);

/* A file in the public data's folder of matrices. */
test_entries read_entries(corrie_context *context, const char *name);

/* The entries of a test problem. */
test_entries generate_entries(corrie_context *context, const char *name);

/* A field of a line of that folder's index, and all after it. */
const char *index_field(const char *line, int field);

#endif
