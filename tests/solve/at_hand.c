#include "solve/at_hand.h"

#include <stdio.h>

system_at_hand open_system(corrie_context *context, test_entries a, const corrie_matrix_options *options) {
    system_at_hand system = {.a = a};
    system.b = test_entries_vector(&system.a, a.rows, 1);
    system.x = test_entries_vector(&system.a, a.cols, 2);
    assert_ok(context, test_entries_to_matrix(context, &system.a, options, &system.matrix));
    return system;
}

void close_system(system_at_hand *system) {
    corrie_matrix_destroy(system->matrix);
    test_entries_free(&system->a);
}

corrie_status solve_with(system_at_hand *system, corrie_solver *solver) {
    const corrie_array b = corrie_host_array(system->b, CORRIE_FLOAT64, system->a.rows, 1);
    const corrie_array x = corrie_host_array(system->x, CORRIE_FLOAT64, system->a.cols, 1);
    system->report.size = sizeof system->report;
    return corrie_solver_solve(solver, &b, &x, &system->report);
}

corrie_status solve_system(system_at_hand *system, corrie_solver_options options) {
    corrie_solver *solver = NULL;
    corrie_status status = corrie_solver_create(system->matrix, &options, &solver);
    system->report.size = sizeof system->report;
    corrie_solver_describe(solver, &system->report);
    if (status == CORRIE_OK)
        status = solve_with(system, solver);
    corrie_solver_destroy(solver);
    return status;
}

double system_residual(system_at_hand *system) {
    return test_entries_residual(&system->a, system->b, system->x);
}

void renew_values(corrie_context *context, system_at_hand *system) {
    const corrie_array values = corrie_host_array(system->a.value, CORRIE_FLOAT64, system->a.count, 1);
    assert_ok(context, corrie_matrix_set_values(system->matrix, &values));
}

corrie_solver_options options_for_method(corrie_solver_method method) {
    corrie_solver_options options = test_cg_options();
    options.method = method;
    return options;
}

static test_entries take_triplets(corrie_context *context, corrie_triplets *triplets) {
    test_entries a = test_entries_empty(context, triplets->rows, triplets->cols);
    for (int64_t k = 0; k < triplets->values.rows; k++)
        test_entries_add(&a, ((int32_t *)triplets->row_indices.data)[k], ((int32_t *)triplets->col_indices.data)[k],
                         ((double *)triplets->values.data)[k]);
    corrie_triplets_destroy(triplets);
    return a;
}

test_entries read_entries(corrie_context *context, const char *name) {
    char relative[600];
    assert_true(snprintf(relative, sizeof relative, "matrices/%s", name) > 0);
    corrie_file *file = NULL;
    corrie_triplets *read = NULL;
    assert_ok(context, corrie_file_open(context, test_data_path(relative), NULL, &file));
    assert_ok(context, corrie_file_read_triplets(file, &read));
    corrie_file_destroy(file);
    return take_triplets(context, read);
}

test_entries generate_entries(corrie_context *context, const char *name) {
    corrie_triplets *made = NULL;
    assert_ok(context, corrie_generate_triplets(context, name, 1, &made));
    return take_triplets(context, made);
}

const char *index_field(const char *line, int field) {
    for (int tabs = 0; *line && tabs < field; line++)
        tabs += *line == '\t';
    return line;
}
