/* The automatic choice between Cholesky and CG. */
#include <string.h>

#include "solve/direct_case.h"

static void check_choice(direct_case *c, corrie_solver_method method, const char *part_of_reason) {
    c->options.method = CORRIE_SOLVE_AUTO;
    assert_ok(c->context, direct_case_create(c));
    assert_ok(c->context, direct_case_solve(c));
    assert_int_equal(c->report.method, method);
    assert_non_null(strstr(c->report.method_reason, part_of_reason));
    assert_near(test_entries_residual(&c->a, c->b, c->x), 0, method == CORRIE_SOLVE_CG ? 1.01e-8 : 1e-12);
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

/* The matrix is so slightly indefinite that CG's trial ends before it finds out. */
static void a_factor_that_fails_after_the_trial_leaves_the_iterate(void **state) {
    if (test_is_quick())
        skip();
    direct_case c = direct_case_open(*state, long_path(*state, -1e-9), NULL);
    c.options.method = CORRIE_SOLVE_AUTO;
    c.options.tolerance = 1e-13;
    assert_ok(*state, direct_case_create(&c));
    assert_fails(*state, direct_case_solve(&c), CORRIE_NOT_POSITIVE_DEFINITE, "the pivot in column");
    const double residual = test_entries_residual(&c.a, c.b, c.x);
    assert_near(c.report.relative_residual, residual, 1e-3 * residual);

    float *kept = corrie_host_alloc(&c.a.arena, c.a.rows, sizeof *kept);
    for (int64_t i = 0; i < c.a.rows; i++)
        kept[i] = 7;
    const corrie_array b = corrie_host_array(c.b, CORRIE_FLOAT64, c.a.rows, 1);
    const corrie_array x = corrie_host_array(kept, CORRIE_FLOAT32, c.a.rows, 1);
    assert_fails(*state, corrie_solver_solve(c.solver, &b, &x, NULL), CORRIE_NOT_POSITIVE_DEFINITE, "the pivot");
    for (int64_t i = 0; i < c.a.rows; i++)
        assert_true(kept[i] == 7);
    direct_case_close(&c);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_cheap_factor_is_made_unless_an_option_decides),
    cmocka_unit_test(a_factor_past_the_memory_limit_leaves_cg),
    cmocka_unit_test(a_large_matrix_is_factored_only_if_cg_is_slow),
    cmocka_unit_test(a_factor_that_fails_after_the_trial_leaves_the_iterate),
};

const test_suite suite_automatic = {TEST_SUITE(tests)};
