/* Solves that fail on one rank, and must end alike on all. */
#include <math.h>
#include <stdio.h>

#include "matrices.h"

static void refuses_one_ranks_bad_matrix(const ranks *r) {
    char place[32];
    snprintf(place, sizeof place, "(on rank %d)", r->count - 1);
    entries a = definite_matrix(GRID, 64), own = own_rows(r, &a);
    corrie_matrix *matrix = NULL;
    own.col[0] += is_last(r) ? 1000 : 0;
    assert_fails(r->context, create_matrix(r->context, &own, CORRIE_DOUBLE, &matrix), CORRIE_INVALID_DATA, place);
    assert_null(matrix);
    own.cols += is_last(r) ? 1000 : 0;
    assert_fails(r->context, create_matrix(r->context, &own, CORRIE_DOUBLE, &matrix), CORRIE_INVALID_ARGUMENT,
                 "number of columns");

    put_entry(&a, 63, 0, 1);
    matrix = split_matrix(r, &a, CORRIE_DOUBLE);
    corrie_solver *solver = NULL;
    double norm;
    for (corrie_solver_method method = CORRIE_SOLVE_CG; method <= CORRIE_SOLVE_CHOLESKY; method++) {
        const corrie_solver_options options = solver_options_for(method);
        assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_INVALID_DATA,
                     "(63, 0) differs");
    }
    corrie_solver_options options = solver_options_for(CORRIE_SOLVE_QR);
    assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_UNSUPPORTED, "on several ranks");
    options = solver_options_for(is_last(r) ? CORRIE_SOLVE_LSQR : CORRIE_SOLVE_GMRES);
    assert_fails(r->context, corrie_solver_create(matrix, &options, &solver), CORRIE_INVALID_ARGUMENT,
                 "differ in their options");
    assert_fails(r->context, corrie_matrix_frobenius_norm(matrix, &norm), CORRIE_UNSUPPORTED, "no rank has all");
    corrie_matrix_destroy(matrix);
}

static void refuses_more_rows_than_the_limit_in_all(const ranks *r) {
    const entries own = room_for(1 << 30, 1, 0);
    corrie_matrix *matrix = NULL;
    assert_fails(r->context, create_matrix(r->context, &own, CORRIE_DOUBLE, &matrix), CORRIE_TOO_LARGE,
                 "rows: the limit is 2^31 - 1");
    assert_null(matrix);
}

static int cancel_at_third(void *data, const corrie_solver_iteration *iteration, void *stream) {
    (void)data, (void)stream;
    return iteration->iteration >= 3;
}

static int fail_if_asked(void *data, const void *x, void *y, void *stream) {
    (void)x, (void)y, (void)stream;
    return *(const bool *)data ? 7 : 0;
}

static void stops_all_ranks_for_one(const ranks *r) {
    const entries a = definite_matrix(GRID, 64);
    corrie_matrix *matrix = split_matrix(r, &a, CORRIE_DOUBLE);
    double *b = random_values(a.rows, 7), *x = test_memory(a.rows, sizeof *x);
    corrie_solver_report report;
    corrie_solver_options options = solver_options_for(CORRIE_SOLVE_CG);
    options.progress = is_last(r) ? cancel_at_third : NULL;
    assert_fails(r->context, solve_parts(matrix, &options, 1, b, x, &report), CORRIE_CANCELLED, "cancelled");
    assert_int_equal(report.iterations, 4);

    bool fails = is_last(r); /* while the others go on to a product, and wait for its halo */
    options = solver_options_for(CORRIE_SOLVE_BICGSTAB);
    options.precondition = fail_if_asked;
    options.precondition_data = &fails;
    assert_fails(r->context, solve_parts(matrix, &options, 1, b, x, &report), CORRIE_CALLBACK_FAILED, "returned 7");

    b[63] = NAN;
    for (corrie_solver_method method = CORRIE_SOLVE_CG; method <= CORRIE_SOLVE_CHOLESKY; method++) {
        options = solver_options_for(method);
        assert_fails(r->context, solve_parts(matrix, &options, 1, b, x, &report), CORRIE_INVALID_DATA, "(on rank ");
    }

    b[63] = 1; /* a rank of the caller's gives up, and skips two calls */
    for (int k = 0; k < 2 && !is_last(r); k++)
        assert_fails(r->context, solve_parts(matrix, &options, 1, b, x, &report), CORRIE_FILE_ERROR,
                     "no input (on rank ");
    assert_fails(r->context, corrie_mpi_agree(r->context, is_last(r) ? CORRIE_FILE_ERROR : CORRIE_OK, "no input"),
                 CORRIE_FILE_ERROR, "no input (on rank ");
    assert_ok(r->context, solve_parts(matrix, &options, 1, b, x, &report));
    corrie_matrix_destroy(matrix);
}

typedef struct solve_job {
    entries own;
    corrie_solver_options options;
    double *b, *x;
} solve_job;

static corrie_status create_and_solve(const ranks *r, const void *data) {
    const solve_job *job = data;
    corrie_matrix *matrix = NULL;
    corrie_solver_report report;
    corrie_status status = create_matrix(r->context, &job->own, CORRIE_DOUBLE, &matrix);
    if (status == CORRIE_OK)
        status = solve_parts(matrix, &job->options, 1, job->b, job->x, &report);
    corrie_matrix_destroy(matrix);
    return status;
}

static void solve_survives_each_failed_allocation(const ranks *r) {
    static const corrie_solver_method methods[] = {CORRIE_SOLVE_AUTO, CORRIE_SOLVE_CHOLESKY, CORRIE_SOLVE_LSQR};
    for (size_t k = 0; k < sizeof methods / sizeof *methods; k++) {
        const entries a = methods[k] == CORRIE_SOLVE_LSQR ? general_matrix(20, 3) : definite_matrix(GRID, k ? 100 : 4);
        const solve_job job = {own_rows(r, &a), solver_options_for(methods[k]), random_values(a.rows, 9),
                               test_memory(a.cols, 8)};
        fail_each_allocation_on_a_rank(r, create_and_solve, &job);
    }
}

const ranks_test failing_tests[] = {
    RANKS_TEST(refuses_one_ranks_bad_matrix, 2, 99),
    RANKS_TEST(refuses_more_rows_than_the_limit_in_all, 2, 99),
    RANKS_TEST(stops_all_ranks_for_one, 2, 99),
    RANKS_TEST(solve_survives_each_failed_allocation, 3, 3),
    {0},
};
