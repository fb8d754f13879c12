/* Problems of callbacks: their Jacobians, the checker, and bad input. */
#include <math.h>
#include <stdlib.h>

#include "core/context.h"
#include "problem/sums.h"

/* Against the derivatives at x, the same in every variable, with repeated entries summed on both sides. */
static void check_jacobian_at(test_sums *sums, double x, double tolerance) {
    const size_t cells = (size_t)sums->m * (size_t)sums->n;
    double *values = calloc(cells + (size_t)sums->count, sizeof *values), *gap = calloc(cells, sizeof *gap);
    const corrie_array array =
        corrie_host_array(values, CORRIE_FLOAT64, sums->is_dense ? sums->m : sums->count, sums->is_dense ? sums->n : 1);
    test_sums_set_all(sums, x);
    assert_ok(sums->context, corrie_problem_get_jacobian(sums->problem, &array));
    for (int i = 0; i < sums->m; i++)
        for (int e = sums->offsets[i]; e < sums->offsets[i + 1]; e++)
            gap[i * sums->n + sums->columns[e]] +=
                (sums->is_dense ? 0 : values[e]) - sums->c[e] * (1 + sums->bend * cos(x));
    for (size_t k = 0; k < cells; k++)
        assert_near(gap[k] + (sums->is_dense ? values[k] : 0), 0, tolerance);
    free(values);
    free(gap);
}

static void differences_are_right_at_zero_and_near_it(void **state) {
    test_sums *sums = test_sums_random(*state, 23, 1);
    sums->by_differences = true;
    for (int form = 0; form < 8; form++) {
        sums->is_dense = form & 1;
        sums->callbacks.differences = form & 2 ? CORRIE_CENTRAL_DIFFERENCES : CORRIE_FORWARD_DIFFERENCES;
        sums->precision = form & 4 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        sums->callbacks.index_base = form >> 1 & 1;
        assert_ok(*state, test_sums_open(sums));
        for (int k = 0; k < 3; k++)
            check_jacobian_at(sums, (double[]){0, 1e-9, -2.5}[k], (double[]){3e-7, 1e-9, 5e-3, 3e-4}[form >> 1]);
    }
    test_sums_free(sums);
}

static void a_band_takes_as_many_evaluations_as_it_is_wide(void **state) {
    test_sums *sums = test_sums_new(*state, 200, 600);
    for (int i = 0; i < 200; i++) {
        for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < 200; j++)
            test_sums_add(sums, j, 1 + j - i / 2.0);
        test_sums_end_row(sums, 0);
    }
    sums->by_differences = true;
    assert_ok(*state, test_sums_open(sums));
    check_jacobian_at(sums, 1, 1e-5);
    assert_int_equal(sums->calls, 1 + 3);
    test_sums_free(sums);
}

static void differences_stay_inside_bounds(void **state) {
    static const double boxes[][2] = {{1, 5}, {-3, 1}, {1 - 1e-9, 1 + 1e-6}, {1 - 1e-6, 1}};
    test_sums *sums = test_sums_random(*state, 9, 2);
    sums->by_differences = true;
    for (int k = 0; k < 2 * CORRIE_COUNT_OF(boxes); k++) {
        const double *box = boxes[k / 2];
        sums->callbacks.differences = k % 2 ? CORRIE_CENTRAL_DIFFERENCES : CORRIE_FORWARD_DIFFERENCES;
        assert_ok(*state, test_sums_open(sums));
        const corrie_array lower = corrie_host_array(box, CORRIE_FLOAT64, 1, 1);
        const corrie_array upper = corrie_host_array(box + 1, CORRIE_FLOAT64, 1, 1);
        assert_ok(*state, corrie_problem_set_bounds(sums->problem, "x", &lower, &upper));
        check_jacobian_at(sums, 1, k % 2 ? 1e-8 : 3e-7);
        assert_true(sums->lowest >= box[0] && sums->highest <= box[1]);
    }
    test_sums_free(sums);
}

static corrie_jacobian_check run_checker(test_sums *sums) {
    corrie_jacobian_check check = {.size = sizeof check};
    assert_ok(sums->context, test_sums_open(sums));
    test_sums_set_all(sums, 0.7);
    assert_ok(sums->context, corrie_problem_check_jacobian(sums->problem, &check));
    return check;
}

static void the_checker_passes_a_right_jacobian_and_names_a_wrong_entry(void **state) {
    test_sums *sums = test_sums_random(*state, 31, 3);
    for (int form = 0; form < 4; form++) {
        sums->is_dense = form & 1;
        sums->precision = form & 2 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        sums->wrong_entry = -1;
        assert_near(run_checker(sums).error, 0, form & 2 ? 1e-2 : 1e-6);
        sums->wrong_entry = sums->offsets[20];
        const corrie_jacobian_check check = run_checker(sums);
        assert_int_equal(check.row, 20);
        assert_int_equal(check.column, sums->columns[sums->wrong_entry]);
        assert_near(check.given - check.estimated, 2 * (1 + sums->bend * cos(0.7)), 1e-3);
        assert_true(check.error > 0.2);
    }
    test_sums_free(sums);
}

/* In a band of width 2, an entry that is missing at an even distance hides behind one that is there. */
static void the_checker_names_an_entry_that_the_pattern_lacks(void **state) {
    for (int form = 0; form < 4; form++) {
        test_sums *sums = test_sums_new(*state, 40, 100);
        for (int i = 0; i < 40; i++) {
            test_sums_add(sums, i, 3);
            if (i == 10) {
                sums->hidden_entry = sums->count;
                test_sums_add(sums, 24 + (form & 1), 0.5);
            } else if (i < 39) {
                test_sums_add(sums, i + 1, 1);
            }
            test_sums_end_row(sums, 0);
        }
        sums->by_differences = form & 2;
        const corrie_jacobian_check check = run_checker(sums);
        assert_int_equal(check.row, 10);
        assert_int_equal(check.column, 24 + (form & 1));
        assert_true(check.given == 0 && check.error == 1);
        assert_near(check.estimated, 0.5, 1e-8);
        sums->hidden_entry = -1;
        assert_near(run_checker(sums).error, 0, 1e-6);
        test_sums_free(sums);
    }
}

static int cube(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    (void)data;
    (void)stream;
    *(double *)result->data = pow(*(const double *)x->data, 3);
    return CORRIE_CALLBACK_GO_ON;
}

static int slope_of_cube(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    (void)stream;
    corrie_problem *own = *(corrie_problem **)data;
    double cost = 0;
    assert_int_equal(corrie_problem_cost(own, &cost), CORRIE_INVALID_ARGUMENT);
    assert_int_equal(corrie_fit(own, NULL, NULL), CORRIE_INVALID_ARGUMENT);
    assert_int_equal(corrie_problem_set_variables(own, "x", x), CORRIE_INVALID_ARGUMENT);
    *(double *)result->data = 3 * pow(*(const double *)x->data, 2);
    return CORRIE_CALLBACK_GO_ON;
}

static corrie_callbacks callbacks_of_cube(corrie_problem **problem) {
    corrie_callbacks callbacks;
    corrie_callbacks_init(&callbacks, sizeof callbacks);
    callbacks.variable_count = callbacks.residual_count = 1;
    callbacks.residuals = cube;
    callbacks.jacobian = slope_of_cube;
    callbacks.data = (void *)problem;
    return callbacks;
}

static void a_derivative_of_zero_is_not_blamed_for_truncation(void **state) {
    corrie_problem *problem = NULL;
    const corrie_callbacks callbacks = callbacks_of_cube(&problem);
    corrie_jacobian_check check = {.size = sizeof check};
    assert_ok(*state, corrie_problem_create_from_callbacks(*state, &callbacks, CORRIE_DOUBLE, &problem));
    assert_ok(*state, corrie_problem_check_jacobian(problem, &check));
    assert_true(check.row == 0 && check.column == 0 && check.estimated > 0 && check.error == 0);
    corrie_problem_destroy(problem);
}

static void weights_and_a_loss_reach_the_cost_but_not_the_residuals(void **state) {
    test_sums *sums = test_sums_new(*state, 1, 2);
    test_sums_end_row(sums, 3);
    test_sums_end_row(sums, -0.25);
    assert_ok(*state, test_sums_open(sums));
    const corrie_array weights = corrie_host_array((double[]){4, 9}, CORRIE_FLOAT64, 2, 1);
    assert_ok(*state, corrie_problem_set_weights(sums->problem, "f", &weights));
    assert_ok(*state, corrie_problem_set_loss(sums->problem, "f", CORRIE_LOSS_HUBER, 1));
    double cost = 0, f[2] = {0};
    const corrie_array residuals = corrie_host_array(f, CORRIE_FLOAT64, 2, 1);
    assert_ok(*state, corrie_problem_cost(sums->problem, &cost));
    assert_near(cost, (2 * 6 - 1 + 0.75 * 0.75) / 2, 1e-14);
    assert_ok(*state, corrie_problem_get_residuals(sums->problem, "f", &residuals));
    assert_true(f[0] == 3 && f[1] == -0.25);
    test_sums_free(sums);
}

static void refuse(corrie_context *context, const corrie_callbacks *callbacks, corrie_status status,
                   const char *words) {
    corrie_problem *problem = NULL;
    assert_fails(context, corrie_problem_create_from_callbacks(context, callbacks, CORRIE_DOUBLE, &problem), status,
                 words);
    assert_null(problem);
}

static void bad_callbacks_are_refused(void **state) {
    const corrie_callbacks good = callbacks_of_cube(NULL);
    corrie_callbacks bad = good;
    refuse(*state, NULL, CORRIE_INVALID_ARGUMENT, "needs callbacks");
    refuse(*state, &(corrie_callbacks){0}, CORRIE_INVALID_ARGUMENT, "corrie_callbacks_init");
    bad.residuals = NULL;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "`residuals`");
    bad = good;
    bad.variable_count = -1;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "variable_count");
    bad.variable_count = bad.residual_count = 1000000;
    refuse(*state, &bad, CORRIE_TOO_LARGE, "give its pattern");
    bad.variable_count = INT32_MAX;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "variable_count");
    bad.variable_count = 1;
    bad.residual_count = (1 << 30) + 1;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "residual_count");
    const corrie_array ends = corrie_host_array((int32_t[]){0, INT32_MAX}, CORRIE_INT32, 2, 1);
    corrie_array many = corrie_host_array(ends.data, CORRIE_INT32, INT32_MAX, 1);
    many.row_stride = 0;
    bad.residual_count = 1;
    bad.row_offsets = &ends;
    bad.col_indices = &many;
    refuse(*state, &bad, CORRIE_TOO_LARGE, "the limit is 2^31 - 2");
    bad = good;
    bad.typical_size = 0;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "typical_size");
    bad = good;
    bad.location = CORRIE_DEVICE;
    if (!corrie_on_gpu(*state))
        refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "CUDA context");

    int32_t pattern[] = {0, 1, 1};
    const corrie_array offsets = corrie_host_array(pattern, CORRIE_INT32, 2, 1);
    const corrie_array columns = corrie_host_array(pattern + 2, CORRIE_INT32, 1, 1);
    bad = good;
    bad.col_indices = &columns;
    refuse(*state, &bad, CORRIE_INVALID_ARGUMENT, "both");
    bad.row_offsets = &offsets;
    refuse(*state, &bad, CORRIE_INVALID_DATA, "entry 0 has the column index 1");
    pattern[1] = 2;
    refuse(*state, &bad, CORRIE_INVALID_DATA, "row offset 1 is 2");
}

static void the_shape_cannot_change(void **state) {
    test_sums *sums = test_sums_random(*state, 4, 4);
    assert_ok(*state, test_sums_open(sums));
    const corrie_array five = corrie_host_array((double[5]){0}, CORRIE_FLOAT64, 5, 1);
    assert_fails(*state, corrie_problem_set_variables(sums->problem, "x", &five), CORRIE_INVALID_ARGUMENT,
                 "4 unknowns");
    assert_fails(*state, corrie_problem_add_variables(sums->problem, "x", &five), CORRIE_INVALID_ARGUMENT,
                 "4 unknowns");
    assert_fails(*state, corrie_problem_set_residuals(sums->problem, "f", &five, 1, 0), CORRIE_INVALID_ARGUMENT,
                 "callbacks");
    assert_fails(*state, corrie_problem_add_residuals(sums->problem, "f", &five, 1, 0, NULL), CORRIE_INVALID_ARGUMENT,
                 "callbacks");
    assert_fails(*state, corrie_problem_get_jacobian(sums->problem, &five), CORRIE_INVALID_ARGUMENT, "Jacobian");
    test_sums_free(sums);

    sums = test_sums_new(*state, 0, 0);
    assert_ok(*state, test_sums_open(sums));
    assert_fails(*state, corrie_problem_set_variables(sums->problem, "x", &five), CORRIE_INVALID_ARGUMENT,
                 "0 unknowns");
    assert_int_equal(run_checker(sums).row, -1);
    test_sums_free(sums);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(differences_are_right_at_zero_and_near_it),
    cmocka_unit_test(a_band_takes_as_many_evaluations_as_it_is_wide),
    cmocka_unit_test(differences_stay_inside_bounds),
    cmocka_unit_test(the_checker_passes_a_right_jacobian_and_names_a_wrong_entry),
    cmocka_unit_test(the_checker_names_an_entry_that_the_pattern_lacks),
    cmocka_unit_test(a_derivative_of_zero_is_not_blamed_for_truncation),
    cmocka_unit_test(weights_and_a_loss_reach_the_cost_but_not_the_residuals),
    cmocka_unit_test(bad_callbacks_are_refused),
    cmocka_unit_test(the_shape_cannot_change),
};

const test_suite suite_callbacks = {TEST_SUITE(tests)};
