/* Fits on the row system: callbacks with every solver, and models by QR. */
#include <math.h>
#include <string.h>

#include "core/context.h"
#include "problem/sums.h"
#include "support/fitting.h"

static const corrie_linear_solver solvers[] = {CORRIE_LINEAR_DENSE_QR,
                                               CORRIE_LINEAR_DENSE_CHOLESKY,
                                               CORRIE_LINEAR_SPARSE_CHOLESKY,
                                               CORRIE_LINEAR_SPARSE_QR,
                                               CORRIE_LINEAR_PCG,
                                               CORRIE_LINEAR_LSMR};

enum {
    SOLVERS = CORRIE_COUNT_OF(solvers),
    FACTORISATIONS = SOLVERS - 2
};

static void fit_anew(test_sums *sums, corrie_linear_solver solver) {
    assert_ok(sums->context, test_sums_open(sums));
    sums->options.linear_solver = solver;
    assert_ok(sums->context, test_sums_fit(sums));
}

static void every_form_reaches_the_root(void **state) {
    test_sums *sums = test_sums_random(*state, 13, 1);
    for (int form = 0; form < 8 * SOLVERS; form += test_is_quick() ? 3 : 1) {
        const int s = form / 8;
        sums->is_dense = form & 1;
        sums->by_differences = form & 2;
        sums->precision = form & 4 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        sums->callbacks.location = corrie_on_gpu(*state) && form % 5 < 2 ? CORRIE_DEVICE : CORRIE_HOST;
        sums->options.method = (corrie_fit_method)(CORRIE_FIT_LM + (s < FACTORISATIONS ? form % 3 : form % 3 / 2 * 2));
        sums->options.equations = 1;
        fit_anew(sums, solvers[s]);
        assert_int_equal(sums->report.linear_solver, solvers[s]);
        assert_near(test_sums_error(sums), 0, form & 4 ? 1e-5 : 1e-10);
    }
    test_sums_free(sums);
}

static void one_problem_changes_solver_and_repeats_its_bits(void **state) {
    test_sums *sums = test_sums_random(*state, 40, 2);
    sums->shift[5] = 1;
    assert_ok(*state, test_sums_open(sums));
    double x[SOLVERS][40];
    for (int k = 0; k < 2 * SOLVERS; k++) {
        test_sums_set_all(sums, 0);
        sums->calls = 0;
        sums->options.linear_solver = solvers[k % SOLVERS];
        assert_ok(*state, test_sums_fit(sums));
        assert_int_equal(sums->calls, 1 + sums->report.iterations);
        if (k < SOLVERS)
            memcpy(x[k], test_sums_x(sums), sizeof x[k]);
        assert_memory_equal(test_sums_x(sums), x[k % SOLVERS], sizeof x[0]);
        assert_near(x[k % SOLVERS][4], x[0][4], 1e-6);
    }
    test_sums_free(sums);
}

/* Lauchli's matrix: a row of ones above 1e-10 times the identity. J'J rounds to a matrix of ones. */
static void qr_solves_what_normal_equations_cannot(void **state) {
    test_sums *sums = test_sums_new(*state, 5, 10);
    for (int j = 0; j < 5; j++)
        test_sums_add(sums, j, 1);
    test_sums_end_row(sums, 0);
    for (int j = 0; j < 5; j++) {
        test_sums_add(sums, j, 1e-10);
        test_sums_end_row(sums, 0);
    }
    sums->options.method = CORRIE_FIT_GAUSS_NEWTON;
    fit_anew(sums, CORRIE_LINEAR_AUTO);
    assert_int_equal(sums->report.linear_solver, CORRIE_LINEAR_DENSE_QR);
    assert_near(test_sums_error(sums), 0, 1e-9);
    test_sums_set_all(sums, 0);
    sums->options.linear_solver = CORRIE_LINEAR_DENSE_CHOLESKY;
    assert_fails(*state, test_sums_fit(sums), CORRIE_SINGULAR, "singular");
    test_sums_free(sums);
}

static void columns_of_wildly_different_scale(void **state) {
    test_sums *sums = test_sums_random(*state, 6, 3);
    sums->bend = 0;
    for (int e = 0; e < sums->count; e++)
        sums->c[e] *= pow(1e50, sums->columns[e] - 3);
    for (int j = 0; j < 6; j++)
        sums->root[j] /= pow(1e50, j - 3);
    for (int s = 0; s < SOLVERS; s++) {
        fit_anew(sums, solvers[s]);
        for (int j = 0; j < 6; j++)
            assert_near(test_sums_x(sums)[j] / sums->root[j], 1, 1e-10);
    }
    test_sums_free(sums);
}

/* Differences around a ring, which leave a common shift free, and one variable more that nothing uses. */
static void a_free_gauge_stops_only_gauss_newton(void **state) {
    test_sums *sums = test_sums_new(*state, 21, 40);
    for (int i = 0; i < 20; i++) {
        test_sums_add(sums, i, 1 + i / 7.0);
        test_sums_add(sums, (i + 1) % 20, -(1 + i / 7.0));
        test_sums_end_row(sums, 0);
    }
    const corrie_array first = corrie_host_array((uint8_t[21]){1}, CORRIE_UINT8, 21, 1);
    for (int s = 0; s < SOLVERS; s++) {
        sums->options.method = CORRIE_FIT_LM;
        fit_anew(sums, solvers[s]);
        assert_true(sums->report.final_cost < 1e-20 && test_sums_x(sums)[20] == 0);
        if (s >= FACTORISATIONS)
            continue;
        test_sums_set_all(sums, 2);
        sums->options.method = CORRIE_FIT_GAUSS_NEWTON;
        assert_fails(*state, test_sums_fit(sums), CORRIE_SINGULAR, "singular");
        assert_true(test_sums_x(sums)[7] == 2);
        assert_ok(*state, corrie_problem_set_fixed(sums->problem, "x", &first));
        assert_ok(*state, test_sums_fit(sums));
        assert_true(test_sums_x(sums)[0] == 2);
        assert_near(test_sums_x(sums)[7], sums->root[7] - sums->root[0] + 2, 1e-12);
    }
    test_sums_free(sums);
}

/* Rows x0 - 1 and x0 + x1 - 3, with x0 held to 0.5 by its bound, and starting on the other one. */
static void a_minimum_on_a_bound(void **state) {
    test_sums *sums = test_sums_new(*state, 2, 3);
    sums->root[1] = 2;
    test_sums_add(sums, 0, 1);
    test_sums_end_row(sums, 0);
    test_sums_add(sums, 0, 1);
    test_sums_add(sums, 1, 1);
    test_sums_end_row(sums, 0);
    const corrie_array lower = corrie_host_array((double[]){0}, CORRIE_FLOAT64, 1, 1);
    const corrie_array upper = corrie_host_array((double[]){0.5, 9}, CORRIE_FLOAT64, 2, 1);
    for (int k = 0; k < 2 * SOLVERS; k++) {
        sums->by_differences = k % 2;
        sums->options.linear_solver = solvers[k / 2];
        assert_ok(*state, test_sums_open(sums));
        assert_ok(*state, corrie_problem_set_bounds(sums->problem, "x", &lower, &upper));
        assert_ok(*state, test_sums_fit(sums));
        assert_true(test_sums_x(sums)[0] == 0.5 && sums->lowest >= 0);
        assert_near(test_sums_x(sums)[1], 2.5, 1e-7);
    }
    test_sums_free(sums);
}

/* Readings of 1, 1.5 and 100 with weights 1, 4 and 1. Under Huber's loss the outlier pulls with a force of 1. */
static void weights_and_a_loss_move_the_minimum(void **state) {
    test_sums *sums = test_sums_new(*state, 1, 3);
    for (int i = 0; i < 3; i++) {
        test_sums_add(sums, 0, 1);
        test_sums_end_row(sums, (double[]){0, -0.5, -99}[i]);
    }
    const corrie_array weights = corrie_host_array((double[]){1, 4, 1}, CORRIE_FLOAT64, 3, 1);
    assert_ok(*state, test_sums_open(sums));
    assert_ok(*state, corrie_problem_set_weights(sums->problem, "f", &weights));
    assert_ok(*state, test_sums_fit(sums));
    assert_near(test_sums_x(sums)[0], (1 + 4 * 1.5 + 100) / 6, 1e-7);
    assert_ok(*state, corrie_problem_set_loss(sums->problem, "f", CORRIE_LOSS_HUBER, 1));
    assert_ok(*state, test_sums_fit(sums));
    assert_near(test_sums_x(sums)[0], (1 + 4 * 1.5 + 1) / 5, 1e-5);
    assert_ok(*state, corrie_problem_set_loss(sums->problem, "f", CORRIE_LOSS_NONE, 1));
    sums->options.equations = 1;
    assert_fails(*state, test_sums_fit(sums), CORRIE_NOT_A_ROOT, "not a root");
    test_sums_free(sums);
}

static void what_is_not_finite_is_refused_at_the_start_and_rejected_later(void **state) {
    test_sums *sums = test_sums_new(*state, 1, 1);
    test_sums_add(sums, 0, 1);
    test_sums_end_row(sums, 0);
    sums->bend = 0.9;
    sums->domain = 1.5;
    assert_ok(*state, test_sums_open(sums));
    test_sums_set_all(sums, 2);
    assert_fails(*state, test_sums_fit(sums), CORRIE_INVALID_DATA, "table 'f', row 0 (counted from 0): the residual");
    test_sums_set_all(sums, -3); /* where the slope is small, and the first step far too long */
    assert_ok(*state, test_sums_fit(sums));
    assert_true(sums->highest > 10);
    assert_near(test_sums_error(sums), 0, 1e-12);

    sums->by_differences = true;
    assert_ok(*state, test_sums_open(sums));
    test_sums_set_all(sums, 1.5);
    assert_fails(*state, test_sums_fit(sums), CORRIE_INVALID_DATA, "table 'f', row 0 (counted from 0): a derivative");

    sums->by_differences = false;
    sums->domain = 0; /* so that every step is rejected, however short */
    assert_ok(*state, test_sums_open(sums));
    assert_fails(*state, test_sums_fit(sums), CORRIE_STALLED, "no step lowers the cost");
    test_sums_free(sums);
}

static void a_callback_may_stop_or_fail_at_any_call(void **state) {
    test_sums *sums = test_sums_random(*state, 3, 4);
    sums->by_differences = true;
    for (sums->last_call = 1; sums->last_call < 11; sums->last_call++) {
        const bool stops = sums->last_call % 2;
        sums->last_result = stops ? CORRIE_CALLBACK_STOP : -7;
        assert_ok(*state, test_sums_open(sums));
        assert_fails(*state, test_sums_fit(sums), stops ? CORRIE_CANCELLED : CORRIE_CALLBACK_FAILED,
                     stops ? "cancelled by the `residuals` callback" : "failed with -7");
        assert_int_equal(sums->calls, sums->last_call);
        double cost = 0;
        assert_ok(*state, corrie_problem_cost(sums->problem, &cost));
        assert_true(sums->last_call < 5 || cost == sums->report.final_cost);
        assert_ok(*state, test_sums_fit(sums));
        assert_near(test_sums_error(sums), 0, 1e-12);
    }
    test_sums_free(sums);
}

static void nothing_free_and_too_few_rows(void **state) {
    test_sums *sums = test_sums_new(*state, 3, 3);
    const corrie_array all = corrie_host_array((uint8_t[]){1}, CORRIE_UINT8, 1, 1);
    for (int s = 0; s < SOLVERS; s++)
        fit_anew(sums, solvers[s]);
    for (int j = 0; j < 3; j++)
        test_sums_add(sums, j, 1 + j);
    test_sums_end_row(sums, 0);
    for (int s = 0; s < SOLVERS; s++) {
        fit_anew(sums, solvers[s]);
        assert_true(sums->report.final_cost < 1e-25);
        test_sums_set_all(sums, 5e6);
        assert_ok(*state, corrie_problem_set_fixed(sums->problem, "x", &all));
        assert_ok(*state, test_sums_fit(sums));
        assert_true(sums->report.iterations == 0 && test_sums_x(sums)[1] == 5e6);
        assert_ok(*state, corrie_problem_set_fixed(sums->problem, "x", NULL));
        assert_ok(*state, test_sums_fit(sums));
        assert_true(sums->report.final_cost < 1e-15);
    }
    test_sums_free(sums);
}

static void the_solver_is_chosen_from_the_pattern(void **state) {
    enum {
        N = 5000
    };
    for (int n = 200; n <= 600; n += 400) {
        test_sums *sums = test_sums_random(*state, n, 5);
        fit_anew(sums, CORRIE_LINEAR_AUTO);
        assert_int_equal(sums->report.linear_solver,
                         n == 200 ? CORRIE_LINEAR_DENSE_CHOLESKY : CORRIE_LINEAR_SPARSE_CHOLESKY);
        assert_near(test_sums_error(sums), 0, 1e-10);
        sums->options.linear_solver = CORRIE_LINEAR_DENSE_QR;
        assert_fails(*state, test_sums_fit(sums), CORRIE_TOO_LARGE, "at most 128 unknowns");
        test_sums_free(sums);
    }
    /* Two columns that every row uses are no trouble to a factorisation, but a row that uses every column is. */
    test_sums *sums = test_sums_new(*state, N, 4 * N);
    for (int i = 0; i < N; i++) {
        test_sums_add(sums, i, 1);
        test_sums_add(sums, 0, 0.01);
        test_sums_add(sums, 1, i % 3 * 0.01);
        test_sums_end_row(sums, 0);
    }
    sums->options.method = CORRIE_FIT_GAUSS_NEWTON;
    fit_anew(sums, CORRIE_LINEAR_AUTO);
    assert_true(sums->report.linear_solver == CORRIE_LINEAR_SPARSE_CHOLESKY && sums->report.iterations <= 3);
    assert_near(test_sums_error(sums), 0, 1e-10);
    for (int j = 0; j < N; j++)
        test_sums_add(sums, j, 0.01);
    test_sums_end_row(sums, 0);
    sums->options.method = CORRIE_FIT_LM;
    sums->options.equations = 1;
    fit_anew(sums, CORRIE_LINEAR_AUTO);
    assert_int_equal(sums->report.linear_solver, CORRIE_LINEAR_PCG);
    assert_near(test_sums_error(sums), 0, 1e-9);
    test_sums_free(sums);
}

static void a_dense_jacobian_of_many_columns_gives_the_exact_step(void **state) {
    enum {
        M = 530,
        N = 131
    };
    test_sums *sums = test_sums_new(*state, N, M * N);
    uint64_t seed = 8;
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++)
            test_sums_add(sums, j, test_normal(&seed));
        test_sums_end_row(sums, 0);
    }
    sums->is_dense = true;
    sums->options.method = CORRIE_FIT_GAUSS_NEWTON;
    sums->options.equations = 1;
    for (int single = 0; single < 2; single++) {
        sums->precision = single ? CORRIE_SINGLE : CORRIE_DOUBLE;
        sums->options.residual_tolerance = single ? 1e-3 : 1e-11;
        fit_anew(sums, CORRIE_LINEAR_AUTO);
        assert_true(sums->report.linear_solver == CORRIE_LINEAR_DENSE_CHOLESKY && sums->report.iterations == 1);
    }
    test_sums_free(sums);
}

/* Unsorted rows, vector residuals, a variable twice in a row, and a fixed table. */
static void a_model_gets_the_same_first_step_by_qr_as_by_blocks(void **state) {
    static const char text[] = "variable a: real[3]\nvariable b: real[2]\nvariable c: real\n"
                               "residual r(p: a, q: a, s: b, k: c, z: real) {\n"
                               "  return [p[0] * q[1] + s[0] - z, p[2] + 2 * q[2] * s[1] * k, q[0] - p[1] + z] }\n"
                               "residual prior(s: b, z: real) { return s - z }";
    double a[4][3], b[7][2], rows[70][5], priors[7][2], costs[2];
    uint64_t seed = 6;
    for (int k = 0; k < 14; k++)
        a[k % 4][k % 3] = b[k % 7][k % 2] = test_uniform(&seed, 0.5, 1.5);
    for (int i = 0; i < 70; i++) {
        memcpy(rows[i], (double[]){i % 4, i / 3 % 4, i * 5 % 7, 0, test_normal(&seed)}, sizeof rows[i]);
        memcpy(priors[i % 7], (double[]){i % 7, 1}, sizeof priors[0]);
    }
    for (int k = 0; k < 4; k++) {
        test_problem test = test_problem_open(*state, text, k < 2 ? CORRIE_DOUBLE : CORRIE_SINGLE);
        test_set_variables(&test, "a", a[0], 4, 3);
        test_set_variables(&test, "b", b[0], 7, 2);
        test_set_variables(&test, "c", (double[]){0.5}, 1, 1);
        const corrie_array all = corrie_host_array((uint8_t[]){1}, CORRIE_UINT8, 1, 1);
        assert_ok(*state, corrie_problem_set_fixed(test.problem, "c", &all));
        assert_ok(*state, test_set_residuals(&test, "r", rows[0], 70, (int[]){1, 1, 1, 1, 1, 0}));
        assert_ok(*state, test_set_residuals(&test, "prior", priors[0], 7, (int[]){1, 1, 0}));
        test.options.linear_solver = solvers[k % 2];
        test.options.method = CORRIE_FIT_GAUSS_NEWTON;
        test.options.max_iterations = 1;
        assert_fails(*state, test_fit(&test), CORRIE_ITERATION_LIMIT, "");
        assert_true(test.report.final_cost < test.report.initial_cost);
        costs[k % 2] = test.report.final_cost;
        if (k % 2)
            assert_near(costs[0] / costs[1], 1, k < 2 ? 1e-12 : 1e-4);
        test_problem_close(&test);
    }
}

static corrie_status use_every_part(corrie_context *context) {
    test_sums *sums = test_sums_random(context, 3, 7);
    corrie_jacobian_check check = {.size = sizeof check};
    corrie_covariance *covariance = NULL;
    double errors[3];
    const corrie_array array = corrie_host_array(errors, CORRIE_FLOAT64, 3, 1);
    sums->by_differences = true;
    sums->options.tolerance = 1;
    corrie_status status = test_sums_open(sums);
    for (int s = 0; s < SOLVERS && status == CORRIE_OK; s++) {
        sums->options.linear_solver = solvers[s];
        status = test_sums_fit(sums);
    }
    if (status == CORRIE_OK)
        status = corrie_problem_check_jacobian(sums->problem, &check);
    if (status == CORRIE_OK)
        status = corrie_covariance_create(sums->problem, &covariance, NULL);
    if (status == CORRIE_OK)
        status = corrie_covariance_standard_errors(covariance, "x", &array);
    corrie_covariance_destroy(covariance);
    test_sums_free(sums);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, use_every_part);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_form_reaches_the_root),
    cmocka_unit_test(one_problem_changes_solver_and_repeats_its_bits),
    cmocka_unit_test(qr_solves_what_normal_equations_cannot),
    cmocka_unit_test(columns_of_wildly_different_scale),
    cmocka_unit_test(a_free_gauge_stops_only_gauss_newton),
    cmocka_unit_test(a_minimum_on_a_bound),
    cmocka_unit_test(weights_and_a_loss_move_the_minimum),
    cmocka_unit_test(what_is_not_finite_is_refused_at_the_start_and_rejected_later),
    cmocka_unit_test(a_callback_may_stop_or_fail_at_any_call),
    cmocka_unit_test(nothing_free_and_too_few_rows),
    cmocka_unit_test(the_solver_is_chosen_from_the_pattern),
    cmocka_unit_test(a_dense_jacobian_of_many_columns_gives_the_exact_step),
    cmocka_unit_test(a_model_gets_the_same_first_step_by_qr_as_by_blocks),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_fit_rows = {TEST_SUITE(tests)};
