/* Models made from 'y ~ formula'. */
#include <string.h>

#include "model/evaluate.h"

static const char *const parameters[] = {"b1", "b2"};
static const char *const columns[] = {"y", "note", "Time (s)", "twice", "x", "twice", "parameters", "i", ""};

static corrie_status create(corrie_context *context, const char *formula, corrie_model **model) {
    return corrie_model_from_formula(context, formula, parameters, CORRIE_COUNT_OF(parameters), columns,
                                     CORRIE_COUNT_OF(columns), model);
}

static void only_the_columns_used_are_arguments(void **state) {
    corrie_model *model;
    assert_ok(*state, create(*state,
                             "log(y) ~ b2 * x**2\r\n + arctan(b1 * `Time (s)`) / pi\n"
                             " + sum(i * parameters for i in 0:3)\n",
                             &model));
    assert_int_equal(corrie_model_table_count(model), 2);
    assert_int_equal(corrie_model_find_table(model, "parameters"), 0);
    assert_int_equal(corrie_model_find_table(model, "data"), 1);
    const char *const used[] = {"y", "Time (s)", "x", "parameters"};
    assert_int_equal(model->residuals->argument_count, 5);
    for (int k = 0; k < 5; k++) {
        corrie_argument_info info = {.size = sizeof info};
        assert_int_equal(corrie_model_describe_argument(model, 1, k, &info), CORRIE_OK);
        assert_int_equal(info.table, k == 0 ? 0 : -1);
        if (k > 0)
            assert_string_equal(info.name, used[k - 1]);
    }
    double outputs[3];
    interpret(*state, &model->residuals->jacobian, CORRIE_DOUBLE, 1, (double[]){0.5, 3, 7, 2, 5, 10}, outputs);
    assert_near(outputs[0], 75 + 0.25 + 30 - log(7), 1e-13);
    assert_near(outputs[1], 1 / M_PI, 1e-15);
    assert_near(outputs[2], 25, 0);
    corrie_model_destroy(model);
}

static void each_side_is_taken_whole(void **state) {
    corrie_model *model;
    assert_ok(*state, create(*state, "b1 - 1 + b2 ~ 10 - b1", &model));
    double residual;
    interpret(*state, &model->residuals->value, CORRIE_DOUBLE, 1, (double[]){2, 3}, &residual);
    assert_near(residual, 4, 0);
    corrie_model_destroy(model);
}

static void mistakes_point_into_the_formula(void **state) {
    static const char *const cases[][2] = {
        {"", "1:1: expected a value"},
        {"b1 + b2", "1:8: expected an operator or the '~'"},
        {"y = b1 + b2", "1:3: expected an operator or the '~'"},
        {"y ~ b1 ~ b2", "1:8: expected an operator or the end of the formula"},
        {"y ~ b1 + b2 }", "1:13: expected an operator or the end of the formula"},
        {"y ~ b1 + (b2", "1:13: expected ')'"},
        {"Y ~ b1 + b2", "1:1: 'Y' is neither a column nor a parameter"},
        {"y ~ b1 +\n b2 * data", "2:7: 'data' is neither a column nor a parameter"},
        {"y ~ sum(b1 * j for j in 0:2) + j", "1:32: 'j' is neither"},
        {"y ~ b1 * x", "1:5: the formula does not use the parameter 'b2'"},
        {"y ~ sum(b1 * b2 for b2 in 0:2)", "1:5: the formula does not use the parameter 'b2'"},
        {"y ~ b1 + b2 * twice", "1:15: two columns are named 'twice'"},
        {"y ~ b1 + sine(b2)", "1:10: unknown function 'sine'"},
        {"[y, x] ~ [b1, b2, 1]", "1:8: the shapes real[3] and real[2] do not match"}};
    corrie_model *model;
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        assert_fails(*state, create(*state, cases[k][0], &model), CORRIE_SYNTAX_ERROR, cases[k][1]);
        assert_null(model);
    }
    assert_int_equal(corrie_model_from_formula(*state, "y ~ 2*x", columns + 4, 1, columns, 5, &model),
                     CORRIE_SYNTAX_ERROR);
    assert_string_equal(corrie_context_message(*state), "formula:1:7: 'x' is both a column and a parameter\n"
                                                        "    y ~ 2*x\n"
                                                        "          ^");
}

static void bad_lists_of_names_are_refused(void **state) {
    corrie_model *model;
    const char *const twins[] = {"a", "a", NULL};
    assert_fails(*state, corrie_model_from_formula(*state, "1 ~ a", twins, 2, NULL, 0, &model), CORRIE_SYNTAX_ERROR,
                 "given twice");
    assert_fails(*state, corrie_model_from_formula(*state, "1 ~ 2", NULL, 0, NULL, 0, &model), CORRIE_SYNTAX_ERROR,
                 "at least one parameter");
    assert_fails(*state, corrie_model_from_formula(*state, "1 ~ a", twins, 3, NULL, 0, &model), CORRIE_INVALID_ARGUMENT,
                 "parameter_names[2]");
    assert_fails(*state, corrie_model_from_formula(*state, "1 ~ a", twins, 1, NULL, -1, &model),
                 CORRIE_INVALID_ARGUMENT, "column_count");
    assert_fails(*state, create(*state, NULL, &model), CORRIE_INVALID_ARGUMENT, "'formula' is NULL");
}

/* The sum of n0, n1 and so on, of which the first are parameters and the rest columns. */
static corrie_status create_sum(corrie_context *context, int parameter_count, int column_count) {
    static char texts[1100][8], formula[1 << 14];
    static const char *names[1100];
    int length = corrie_format(formula, sizeof formula, "pi ~ 0");
    for (int k = 0; k < parameter_count + column_count; k++) {
        corrie_format(texts[k], sizeof texts[k], "n%d", k);
        names[k] = texts[k];
        length += corrie_format(formula + length, sizeof formula - (size_t)length, "+%s", names[k]);
    }
    corrie_model *model;
    const corrie_status status = corrie_model_from_formula(context, formula, names, parameter_count,
                                                           names + parameter_count, column_count, &model);
    corrie_model_destroy(model);
    return status;
}

static corrie_status create_largest(corrie_context *context) {
    return create_sum(context, 64, 1024);
}

static void limits_are_exact_and_each_allocation_may_fail(void **state) {
    assert_ok(*state, create_largest(*state));
    assert_fails(*state, create_sum(*state, 65, 1), CORRIE_TOO_LARGE, "at most 64 parameters");
    assert_fails(*state, create_sum(*state, 64, 1025), CORRIE_TOO_LARGE, "at most 1024 columns");
    test_fail_each_allocation(*state, create_largest);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(only_the_columns_used_are_arguments),
    cmocka_unit_test(each_side_is_taken_whole),
    cmocka_unit_test(mistakes_point_into_the_formula),
    cmocka_unit_test(bad_lists_of_names_are_refused),
    cmocka_unit_test(limits_are_exact_and_each_allocation_may_fail),
};

const test_suite suite_formula = {TEST_SUITE(tests), .host_only = true};
