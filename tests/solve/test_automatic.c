/* The automatic choice of a method. */
#include <math.h>
#include <string.h>

#include "solve/direct_case.h"

static void check_choice(direct_case *c, corrie_solver_method method, const char *part_of_reason) {
    c->options.method = CORRIE_SOLVE_AUTO;
    assert_ok(c->context, direct_case_create(c));
    assert_ok(c->context, direct_case_solve(c));
    assert_int_equal(c->report.method, method);
    if (!strstr(c->report.method_reason, part_of_reason))
        fail_msg("the reason is: %s", c->report.method_reason);
    const bool iterates = method == CORRIE_SOLVE_CG || method == CORRIE_SOLVE_GMRES;
    assert_near(test_entries_residual(&c->a, c->b, c->x), 0, iterates ? 1.01e-8 : 1e-12);
}

static void a_cheap_factor_is_made_unless_an_option_decides(void **state) {
    direct_case c = direct_case_open(*state, direct_case_laplacian(*state, 10, 0), NULL);
    check_choice(&c, CORRIE_SOLVE_CHOLESKY, "predicted to take only");
    c.options.preconditioner = CORRIE_PRECONDITIONER_JACOBI;
    check_choice(&c, CORRIE_SOLVE_CG, "`preconditioner`");
    c.options.single_factor = 1;
    assert_fails(*state, direct_case_create(&c), CORRIE_INVALID_ARGUMENT, "`preconditioner` is for cg");
    c.options.preconditioner = CORRIE_PRECONDITIONER_AUTO;
    check_choice(&c, CORRIE_SOLVE_CHOLESKY, "`single_factor`");
    direct_case_close(&c);

    corrie_matrix_options half = test_matrix_options();
    half.half_storage = 1;
    c = direct_case_open(*state, direct_case_laplacian(*state, 10, 0), &half);
    check_choice(&c, CORRIE_SOLVE_CG, "half storage");
    direct_case_close(&c);
}

static void a_factor_past_the_memory_limit_leaves_cg(void **state) {
    corrie_context_options options = test_options_like(*state);
    options.memory_limit = 1200 << 10;
    corrie_context *context;
    assert_ok(*state, corrie_context_create(&options, &context));
    direct_case c = direct_case_open(context, direct_case_laplacian(context, 55, -4), NULL);
    check_choice(&c, CORRIE_SOLVE_CG, "which is not free");
    direct_case_close(&c);
    corrie_context_destroy(context);
}

/* A path with the diagonal 2 + shift, whose condition number is about 4 / shift. */
static test_entries long_path(corrie_context *context, double shift) {
    const int n = 300000;
    test_entries a = test_entries_empty(context, n, n);
    for (int i = 0; i < n; i++) {
        test_entries_add(&a, i, i, 2 + shift);
        if (i > 0) {
            test_entries_add(&a, i, i - 1, -1);
            test_entries_add(&a, i - 1, i, -1);
        }
    }
    return a;
}

static void a_large_matrix_is_factored_only_if_cg_is_slow(void **state) {
    if (test_is_quick())
        skip();
    direct_case c = direct_case_open(*state, long_path(*state, 1), NULL);
    check_choice(&c, CORRIE_SOLVE_CG, "predicted for Cholesky's ordering");
    direct_case_close(&c);

    c = direct_case_open(*state, long_path(*state, 0), NULL);
    c.options.tolerance = 1e-13;
    check_choice(&c, CORRIE_SOLVE_CHOLESKY, "CG converged slowly");
    c.options.max_iterations = 5;
    assert_ok(*state, direct_case_create(&c));
    assert_fails(*state, direct_case_solve(&c), CORRIE_ITERATION_LIMIT, "");
    assert_int_equal(c.report.method, CORRIE_SOLVE_CG);
    direct_case_close(&c);
}

/* The first unknown is held at 2 by a penalty, and the rest have a right-hand side of 1. */
static direct_case open_with_penalty(corrie_context *context, test_entries a, double penalty,
                                     const corrie_matrix_options *options) {
    test_entries_add(&a, 0, 0, penalty);
    direct_case c = direct_case_open(context, a, options);
    for (int i = 0; i < a.rows; i++)
        c.b[i] = i == 0 ? 2 * penalty : 1;
    c.options.method = CORRIE_SOLVE_AUTO;
    return c;
}

/* Far from its ends, the path's solution is 1 / shift. One step of CG gives a third of that. */
static void a_penalty_row_does_not_hide_the_others(void **state) {
    if (test_is_quick())
        skip();
    direct_case c = open_with_penalty(*state, long_path(*state, 1), 1e14, NULL);
    check_choice(&c, CORRIE_SOLVE_CHOLESKY, "only the heaviest rows");
    assert_near(c.x[c.a.rows / 2], 1, 1e-12);
    direct_case_close(&c);

    c = open_with_penalty(*state, long_path(*state, 1), 1e8, NULL);
    check_choice(&c, CORRIE_SOLVE_CG, "costs less");
    assert_near(c.x[c.a.rows / 2], 1, 1e-6);
    direct_case_close(&c);
}

static void without_a_factor_a_penalty_row_stalls_the_solve(void **state) {
    corrie_matrix_options half = test_matrix_options();
    half.half_storage = 1;
    direct_case c = open_with_penalty(*state, direct_case_laplacian(*state, 10, -1), 1e14, &half);
    assert_ok(*state, direct_case_create(&c));
    assert_fails(*state, direct_case_solve(&c), CORRIE_STALLED, "heavy rows");
    assert_int_equal(c.report.method, CORRIE_SOLVE_CG);
    c.options.tolerance = 1e-8;
    check_choice(&c, CORRIE_SOLVE_CG, "half storage");
    direct_case_close(&c);
}

static void going_on_for_light_rows_keeps_to_the_limit(void **state) {
    corrie_matrix_options half = test_matrix_options();
    half.half_storage = 1;
    direct_case c = open_with_penalty(*state, direct_case_laplacian(*state, 10, -1), 1e7, &half);
    check_choice(&c, CORRIE_SOLVE_CG, "half storage");
    c.options.max_iterations = c.report.iterations - 3;
    assert_ok(*state, direct_case_create(&c));
    assert_fails(*state, direct_case_solve(&c), CORRIE_ITERATION_LIMIT, "");
    assert_int_equal(c.report.iterations, c.options.max_iterations);
    direct_case_close(&c);
}

/* The matrix is so slightly indefinite that CG's trial ends before it finds out. */
static void a_factor_that_fails_after_the_trial_gives_way_to_qr(void **state) {
    if (test_is_quick())
        skip();
    direct_case c = direct_case_open(*state, long_path(*state, -1e-9), NULL);
    c.options.tolerance = 1e-12;
    check_choice(&c, CORRIE_SOLVE_QR, "not positive definite");
    direct_case_close(&c);
}

/* A band matrix with `below` and `above` beside a diagonal of 4. A zero is not stored. */
static test_entries band(corrie_context *context, int rows, int cols, double below, double above) {
    test_entries a = test_entries_empty(context, rows, cols);
    for (int i = 0; i < rows; i++)
        for (int k = i - 1; k <= i + 1; k++) {
            const double value = k < i ? below : k > i ? above : 4;
            if (k >= 0 && k < cols && value != 0)
                test_entries_add(&a, i, k, value);
        }
    return a;
}

static void the_kind_of_matrix_decides(void **state) {
    static const struct {
        double below, above;
        corrie_solver_method method;
        const char *reason;
    } cases[] = {
        {1, 0, CORRIE_SOLVE_TRIANGULAR, "lower triangular"},
        {0, 1, CORRIE_SOLVE_TRIANGULAR, "upper triangular"},
        {1, 1, CORRIE_SOLVE_CHOLESKY, "predicted to take only"},
        {3, 3, CORRIE_SOLVE_QR, "not positive definite"},
        {1, 2, CORRIE_SOLVE_QR, "not symmetric"},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        direct_case c = direct_case_open(*state, band(*state, 33, 33, cases[k].below, cases[k].above), NULL);
        check_choice(&c, cases[k].method, cases[k].reason);
        direct_case_close(&c);
    }
}

static void an_option_for_iterating_leaves_gmres(void **state) {
    direct_case c = direct_case_open(*state, band(*state, 33, 33, 1, 2), NULL);
    c.options.preconditioner = CORRIE_PRECONDITIONER_ILU0;
    check_choice(&c, CORRIE_SOLVE_GMRES, "not symmetric, and `preconditioner`");
    direct_case_close(&c);

    /* CG finds out on the way that this one is indefinite. */
    c = direct_case_open(*state, band(*state, 20, 20, 3, 3), NULL);
    c.options.use_guess = 1;

    check_choice(&c, CORRIE_SOLVE_GMRES, "not positive definite");
    direct_case_close(&c);
}

static void new_values_may_change_the_kind(void **state) {
    direct_case c = direct_case_open(*state, band(*state, 33, 33, 1, 1), NULL);
    check_choice(&c, CORRIE_SOLVE_CHOLESKY, "");
    c.a.value[1] = -1;
    direct_case_update(&c);
    assert_ok(*state, direct_case_solve(&c));
    assert_int_equal(c.report.method, CORRIE_SOLVE_QR);
    assert_near(test_entries_residual(&c.a, c.b, c.x), 0, 1e-13);
    assert_null(strstr(c.report.method_reason, "earlier"));
    c.a.value[1] = 1;
    direct_case_update(&c);
    assert_ok(*state, direct_case_solve(&c));
    assert_non_null(strstr(c.report.method_reason, "with earlier values the matrix is not symmetric"));
    direct_case_close(&c);
}

/* Each unknown is about 2.3 times the one before. */
static void a_nearly_singular_triangle_has_not_converged(void **state) {
    test_entries a = band(*state, 70, 70, 9.1, 0);
    for (int64_t k = 0; k < a.count; k++)
        a.value[k] *= 1.1; /* or division by 4 would be exact */
    direct_case c = direct_case_open(*state, a, NULL);
    for (int i = 0; i < 70; i++)
        c.b[i] = 1;
    c.options.method = CORRIE_SOLVE_AUTO;
    assert_ok(*state, direct_case_create(&c));
    assert_fails(*state, direct_case_solve(&c), CORRIE_STALLED, "rounding leaves a relative residual");
    direct_case_close(&c);
}

/* The Laplacian of a weighted path. Rounding gives Cholesky's last pivot either sign. */
static void a_tolerance_does_not_hide_a_singular_matrix(void **state) {
    const int n = 20;
    for (int trial = 1; trial <= 12; trial++) {
        test_entries a = test_entries_empty(*state, n, n);
        for (int i = 1; i < n; i++)
            for (int k = 0; k < 4; k++)
                test_entries_add(&a, i - k / 2, i - k % 2, (k % 3 ? -1 : 1) * (2 + sin(i * trial)));
        direct_case c = direct_case_open(*state, a, NULL);
        c.options.method = CORRIE_SOLVE_AUTO;
        c.options.tolerance = 1e-8;
        for (int i = 0; i < n; i++)
            c.b[i] = 1;
        assert_ok(*state, direct_case_create(&c));
        assert_fails(*state, direct_case_solve(&c), CORRIE_SINGULAR, "singular");
        direct_case_close(&c);
    }
}

/* The least residual is orthogonal to A's columns. */
static void a_rectangle_means_least_squares(void **state) {
    test_entries a = band(*state, 21, 20, 1, 2);
    corrie_matrix *matrix;
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    double *b = test_entries_vector(&a, 21, 5), x[20] = {0};
    const corrie_array b_view = corrie_host_array(b, CORRIE_FLOAT64, 21, 1),
                       x_view = corrie_host_array(x, CORRIE_FLOAT64, 20, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    corrie_solver *solver;
    for (options.use_guess = 1; options.use_guess >= 0; options.use_guess--) {
        corrie_solver_report report = {.size = sizeof report};
        assert_ok(*state, corrie_solver_create(matrix, &options, &solver));
        assert_ok(*state, corrie_solver_solve(solver, &b_view, &x_view, &report));
        assert_int_equal(report.method, options.use_guess ? CORRIE_SOLVE_LSMR : CORRIE_SOLVE_QR);
        double *r = test_entries_times(&a, false, x);
        for (int i = 0; i < 21; i++)
            r[i] -= b[i];
        const double *slope = test_entries_times(&a, true, r);
        for (int k = 0; k < 20; k++)
            assert_near(slope[k], 0, options.use_guess ? 1e-6 : 1e-13);
        corrie_solver_destroy(solver);
    }
    options.use_guess = 0;
    options.shift = 1;
    assert_fails(*state, corrie_solver_create(matrix, &options, &solver), CORRIE_INVALID_ARGUMENT,
                 "`shift` is for cholesky, and the matrix is not square");
    options.method = CORRIE_SOLVE_CHOLESKY;
    assert_fails(*state, corrie_solver_create(matrix, &options, &solver), CORRIE_UNSUPPORTED, "21 x 20");
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

static int multiply_by_band(void *data, const void *x, void *y, void *stream) {
    (void)stream;
    const test_entries *a = data;
    memset(y, 0, (size_t)a->rows * sizeof(double));
    for (int64_t k = 0; k < a->count; k++)
        ((double *)y)[a->row[k]] += a->value[k] * ((const double *)x)[a->col[k]];
    return 0;
}

static void unsymmetric_callbacks_reach_gmres(void **state) {
    if (corrie_on_gpu(*state))
        skip();
    direct_case c = direct_case_open(*state, band(*state, 50, 50, -9, 9), NULL);
    corrie_matrix_destroy(c.matrix);
    assert_ok(*state, corrie_matrix_from_callbacks(*state, 50, 50, multiply_by_band, NULL, &c.a, NULL, &c.matrix));
    check_choice(&c, CORRIE_SOLVE_GMRES, "only by its products");
    direct_case_close(&c);
}

/* A solve that has failed is tried again. */
static corrie_status solve_an_indefinite_system(corrie_context *context, bool use_guess) {
    static const int32_t rows[] = {0, 0, 1, 1}, cols[] = {0, 1, 0, 1};
    static const double values[] = {1, 2, 2, 1};
    const double b[] = {-1, 1};
    double x[2] = {0};
    const corrie_array row_view = corrie_host_array(rows, CORRIE_INT32, 4, 1),
                       col_view = corrie_host_array(cols, CORRIE_INT32, 4, 1);
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT64, 4, 1),
                       x_view = corrie_host_array(x, CORRIE_FLOAT64, 2, 1);
    const corrie_array b_view = corrie_host_array(b, CORRIE_FLOAT64, 2, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.use_guess = use_guess;
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    corrie_status status = corrie_matrix_from_triplets(context, 2, 2, &row_view, &col_view, &value_view, NULL, &matrix);
    if (status == CORRIE_OK)
        status = corrie_solver_create(matrix, &options, &solver);
    if (status == CORRIE_OK)
        status = corrie_solver_solve(solver, &b_view, &x_view, NULL);
    bool solved = status == CORRIE_OK;
    if (!solved && solver) {
        char message[CORRIE_MESSAGE_SIZE];
        memcpy(message, context->message, sizeof message);
        solved = corrie_solver_solve(solver, &b_view, &x_view, NULL) == CORRIE_OK;
        memcpy(context->message, message, sizeof message);
    }
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    if (solved)
        assert_near(fabs(x[0] - 1) + fabs(x[1] + 1), 0, 1e-7);
    return status;
}

static corrie_status go_from_cholesky_to_qr(corrie_context *context) {
    return solve_an_indefinite_system(context, false);
}

static corrie_status go_from_cg_to_gmres(corrie_context *context) {
    return solve_an_indefinite_system(context, true);
}

static void each_allocation_may_fail_on_the_way(void **state) {
    test_fail_each_allocation(*state, go_from_cholesky_to_qr);
    test_fail_each_allocation(*state, go_from_cg_to_gmres);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_cheap_factor_is_made_unless_an_option_decides),
    cmocka_unit_test(a_factor_past_the_memory_limit_leaves_cg),
    cmocka_unit_test(a_large_matrix_is_factored_only_if_cg_is_slow),
    cmocka_unit_test(a_penalty_row_does_not_hide_the_others),
    cmocka_unit_test(without_a_factor_a_penalty_row_stalls_the_solve),
    cmocka_unit_test(going_on_for_light_rows_keeps_to_the_limit),
    cmocka_unit_test(a_factor_that_fails_after_the_trial_gives_way_to_qr),
    cmocka_unit_test(the_kind_of_matrix_decides),
    cmocka_unit_test(an_option_for_iterating_leaves_gmres),
    cmocka_unit_test(new_values_may_change_the_kind),
    cmocka_unit_test(a_nearly_singular_triangle_has_not_converged),
    cmocka_unit_test(a_tolerance_does_not_hide_a_singular_matrix),
    cmocka_unit_test(a_rectangle_means_least_squares),
    cmocka_unit_test(unsymmetric_callbacks_reach_gmres),
    cmocka_unit_test(each_allocation_may_fail_on_the_way),
};

const test_suite suite_automatic = {TEST_SUITE(tests)};
