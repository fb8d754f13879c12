#include "minimize/objectives.h"

#include <stdlib.h>

#include "core/element.h"

static int evaluate(void *data, const corrie_array *x, const corrie_array *value, const corrie_array *gradient,
                    void *stream) {
    (void)stream;
    test_minimum *test = data;
    if (++test->calls == test->stop_at_call)
        return CORRIE_CALLBACK_STOP;
    double *point = calloc(2 * (size_t)test->n + 1, sizeof *point), *slopes = point + test->n;
    bool is_inside = true;
    for (int64_t i = 0; i < test->n; i++) {
        point[i] = corrie_element_get(x, i, 0);
        is_inside = is_inside && !(test->lower && (point[i] < test->lower[i] || point[i] > test->upper[i]));
    }
    corrie_element_set(value, 0, 0, test->function(test->data, test->n, point, slopes));
    for (int64_t i = 0; gradient && i < test->n; i++)
        corrie_element_set(gradient, i, 0, corrie_element_get(gradient, i, 0) + slopes[i]);
    free(point);
    return is_inside && (!gradient || test->objective.has_gradient) ? CORRIE_CALLBACK_GO_ON : CORRIE_CALLBACK_FAIL;
}

test_minimum test_minimum_of(corrie_context *context, test_function *function, const void *data, int64_t n) {
    test_minimum test = {context, function, data, n, .report.size = sizeof test.report};
    corrie_objective_init(&test.objective, sizeof test.objective);
    corrie_minimize_options_init(&test.options, sizeof test.options);
    return test;
}

static corrie_status solve(test_minimum *test, corrie_problem *problem, double *x) {
    const corrie_array values = corrie_host_array(x, CORRIE_FLOAT64, test->n, 1);
    const corrie_array lower = corrie_host_array(test->lower, CORRIE_FLOAT64, test->n, 1);
    const corrie_array upper = corrie_host_array(test->upper, CORRIE_FLOAT64, test->n, 1);
    const corrie_array fixed = corrie_host_array(test->fixed, CORRIE_UINT8, test->n, 1);
    CORRIE_TRY(corrie_problem_set_variables(problem, "x", &values));
    if (test->lower)
        CORRIE_TRY(corrie_problem_set_bounds(problem, "x", &lower, &upper));
    if (test->fixed)
        CORRIE_TRY(corrie_problem_set_fixed(problem, "x", &fixed));
    const corrie_status status = corrie_minimize(problem, &test->options, &test->report);
    CORRIE_TRY(corrie_problem_get_variables(problem, "x", &values));
    return status;
}

corrie_status test_minimize(test_minimum *test, double *x) {
    test->calls = 0;
    test->objective.variable_count = test->n;
    test->objective.evaluate = evaluate;
    test->objective.data = test;
    corrie_problem *problem = NULL;
    CORRIE_TRY(corrie_problem_create_from_objective(test->context, &test->objective, test->precision, &problem));
    const corrie_status status = solve(test, problem, x);
    corrie_problem_destroy(problem);
    return status;
}

double test_rosenbrock(const void *data, int64_t n, const double *x, double *gradient) {
    (void)data;
    double sum = 0;
    for (int64_t i = 0; i + 1 < n; i++) {
        const double bend = x[i + 1] - x[i] * x[i];
        sum += 100 * bend * bend + (1 - x[i]) * (1 - x[i]);
        gradient[i] -= 400 * x[i] * bend + 2 * (1 - x[i]);
        gradient[i + 1] += 200 * bend;
    }
    return sum;
}
