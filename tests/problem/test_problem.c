/* Setting a problem's tables. */
#include <math.h>

#include "core/array.h"
#include "problem/problem.h"
#include "support/fitting.h"

static const int widths[] = {1, 1, 2, 0};

/* At the start its residuals are (0, 2) and (5, 7), and its cost is 39. */
static test_problem open_example(corrie_context *context, corrie_precision precision) {
    test_problem test = test_problem_open(
        context, "variable v: real[2]\nresidual f(weight: real, x: v, z: real[2]) { return weight * x - z }",
        precision);
    test_set_variables(&test, "v", (double[]){3, 4, 1, 2}, 2, 2);
    assert_ok(context, test_set_residuals(&test, "f", (double[]){1, 1, 1, 0, 2, 0, 1, 1}, 2, widths));
    return test;
}

static double cost_of(const test_problem *test) {
    double cost = NAN;
    assert_ok(test->context, corrie_problem_cost(test->problem, &cost));
    return cost;
}

static void new_data_and_values_keep_the_analysis(void **state) {
    test_problem test = open_example(*state, CORRIE_DOUBLE);
    assert_near(cost_of(&test), 39, 0);
    assert_ok(*state, test_fit(&test));
    const void *evaluator = test.problem->evaluator, *solver = test.problem->solver_state;
    const corrie_array targets = corrie_host_array((float[]){5, 6, 14, 16}, CORRIE_FLOAT32, 2, 2);
    assert_ok(*state, corrie_problem_set_data(test.problem, "f", "z", &targets));
    test_set_variables(&test, "v", (double[]){0, 0, 0, 0}, 2, 2);
    assert_true(test.problem->evaluator == evaluator && test.problem->solver_state == solver);
    assert_ok(*state, test_fit(&test));
    double x[4];
    test_get_variables(&test, "v", x, 2, 2);
    for (int k = 0; k < 4; k++)
        assert_near(x[k], (k + 2) % 4 + 5, 1e-13);
    test_problem_close(&test);
}

static void arrays_may_be_on_the_device_and_indices_start_at_one(void **state) {
    corrie_context *context = *state;
    test_problem test = open_example(context, CORRIE_DOUBLE);
    corrie_arena arena = {.context = context};
    const int64_t *held = corrie_backend_clone(&arena, (int64_t[]){2, 1}, 2, sizeof(int64_t));
    const corrie_array numbers = corrie_backend_array(context, held, CORRIE_INT64, 2, 1);
    const corrie_array arguments[] = {numbers, numbers, {(void *)held, CORRIE_INT64, numbers.location, 2, 2, 0, 1}};
    assert_ok(context, corrie_problem_set_residuals(test.problem, "f", arguments, 3, 1));
    assert_near(cost_of(&test), (0 + 9 + 1 + 9) / 2.0, 0);

    const corrie_array output = corrie_backend_array(context, corrie_backend_alloc(&arena, 4, 4), CORRIE_FLOAT32, 2, 2);
    assert_ok(context, corrie_problem_get_variables(test.problem, "v", &output));
    float x[4];
    assert_ok(context, corrie_download(context, x, output.data, sizeof x));
    assert_true(x[0] == 3 && x[3] == 2);
    corrie_arena_release(&arena);
    test_problem_close(&test);
}

static void a_mask_of_one_row_fixes_a_component_everywhere(void **state) {
    test_problem test = open_example(*state, CORRIE_DOUBLE);
    const corrie_array mask = corrie_host_array((double[]){0, 1}, CORRIE_FLOAT64, 1, 2);
    assert_ok(*state, corrie_problem_set_fixed(test.problem, "v", &mask));
    assert_ok(*state, test_fit(&test));
    double x[4];
    test_get_variables(&test, "v", x, 2, 2);
    assert_true(x[1] == 4 && x[3] == 2);
    assert_near(x[0], 0.5, 1e-7);
    test_problem_close(&test);
}

static void a_refused_call_changes_nothing(void **state) {
    corrie_context *context = *state;
    test_problem test = open_example(context, CORRIE_SINGLE);
    corrie_problem *problem = test.problem;
    corrie_array bad = corrie_host_array((double[]){0, 0, 1e60, 0}, CORRIE_FLOAT64, 2, 2);
    assert_fails(context, corrie_problem_set_variables(problem, "v", &bad), CORRIE_INVALID_DATA,
                 "table 'v' is not finite in single precision at row 1, column 0");
    assert_fails(context, corrie_problem_set_data(problem, "f", "z", &bad), CORRIE_INVALID_DATA,
                 "argument 'z' of table 'f'");
    assert_fails(context, corrie_problem_set_data(problem, "f", "x", &bad), CORRIE_INVALID_ARGUMENT,
                 "no data argument 'x'");
    assert_fails(context, corrie_problem_set_variables(problem, "w", &bad), CORRIE_INVALID_ARGUMENT,
                 "no variable table 'w'");
    assert_fails(context, corrie_problem_set_residuals(problem, "f", &bad, 1, 0), CORRIE_INVALID_ARGUMENT,
                 "takes 3 arrays");
    assert_fails(context, test_set_residuals(&test, "f", (double[]){1, 0, NAN, 0}, 1, widths), CORRIE_INVALID_DATA,
                 "row 0, column 0");
    bad.rows = 1LL << 31;
    bad.row_stride = 0;
    assert_fails(context, corrie_problem_set_variables(problem, "v", &bad), CORRIE_TOO_LARGE, "unknowns");
    assert_fails(context, corrie_problem_set_residuals(problem, "f", (corrie_array[]){bad, bad, bad}, 3, 0),
                 CORRIE_TOO_LARGE, "2^30");
    assert_fails(context, corrie_problem_set_fixed(problem, "v", &bad), CORRIE_INVALID_ARGUMENT, "rows, not 2");
    assert_near(cost_of(&test), 39, 0);
    test_problem_close(&test);
}

static void row_numbers_are_checked_against_their_table(void **state) {
    static const struct {
        double index;
        const char *message;
    } cases[] = {{2, "row 1 (counted from 0): 'x' is 2, but table 'v' has 2 rows"},
                 {-1, "'x' is -1"},
                 {0.5, "not a 32-bit whole number"},
                 {0x1p32, "not a 32-bit whole number"}};
    test_problem test = open_example(*state, CORRIE_DOUBLE);
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        assert_ok(*state, test_set_residuals(&test, "f", (double[]){1, 0, 0, 0, 1, cases[k].index, 0, 0}, 2, widths));
        assert_fails(*state, test_fit(&test), CORRIE_INVALID_DATA, cases[k].message);
    }
    test_problem_close(&test);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(new_data_and_values_keep_the_analysis),
    cmocka_unit_test(arrays_may_be_on_the_device_and_indices_start_at_one),
    cmocka_unit_test(a_mask_of_one_row_fixes_a_component_everywhere),
    cmocka_unit_test(a_refused_call_changes_nothing),
    cmocka_unit_test(row_numbers_are_checked_against_their_table),
};

const test_suite suite_problem = {TEST_SUITE(tests)};
