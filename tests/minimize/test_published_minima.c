/* More, Garbow and Hillstrom, "Testing unconstrained optimization software", ACM TOMS 7, 1981: each function is a sum
 * of squares, with its standard start and its published minima. Gradients come from complex steps. */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "minimize/objectives.h"

enum {
    MOST_UNKNOWNS = 12
};

typedef double complex number;

/* Residual i, counted from 1. */
typedef number residual(int i, int n, const number *x);

static number square(number x) {
    return x * x;
}

static number rosenbrock(int i, int n, const number *x) {
    (void)n;
    return i % 2 ? 10 * (x[i] - square(x[i - 1])) : 1 - x[i - 2];
}

static number freudenstein_roth(int i, int n, const number *x) {
    (void)n;
    return i == 1 ? -13 + x[0] + ((5 - x[1]) * x[1] - 2) * x[1] : -29 + x[0] + ((x[1] + 1) * x[1] - 14) * x[1];
}

static number powell_badly_scaled(int i, int n, const number *x) {
    (void)n;
    return i == 1 ? 1e4 * x[0] * x[1] - 1 : cexp(-x[0]) + cexp(-x[1]) - 1.0001;
}

static number brown_badly_scaled(int i, int n, const number *x) {
    (void)n;
    return i == 1 ? x[0] - 1e6 : i == 2 ? x[1] - 2e-6 : x[0] * x[1] - 2;
}

static number beale(int i, int n, const number *x) {
    (void)n;
    return (double[]){1.5, 2.25, 2.625}[i - 1] - x[0] * (1 - x[1] * (i > 1 ? x[1] : 1) * (i > 2 ? x[1] : 1));
}

static number jennrich_sampson(int i, int n, const number *x) {
    (void)n;
    return 2 + 2 * i - cexp(i * x[0]) - cexp(i * x[1]);
}

static number helical_valley(int i, int n, const number *x) {
    (void)n;
    const number turn = catan(x[1] / x[0]) / (2 * M_PI) + (creal(x[0]) < 0 ? 0.5 : 0);
    return i == 1 ? 10 * (x[2] - 10 * turn) : i == 2 ? 10 * (csqrt(square(x[0]) + square(x[1])) - 1) : x[2];
}

static number bard(int i, int n, const number *x) {
    (void)n;
    static const double y[] = {.14, .18, .22, .25, .29, .32, .35, .39, .37, .58, .73, .96, 1.34, 2.10, 4.39};
    return y[i - 1] - x[0] - i / ((16 - i) * x[1] + fmin(i, 16 - i) * x[2]);
}

static number gaussian(int i, int n, const number *x) {
    (void)n;
    static const double y[] = {.0009, .0044, .0175, .0540, .1295, .2420, .3521, .3989};
    return x[0] * cexp(-x[1] * square((8 - i) / 2.0 - x[2]) / 2) - y[i <= 8 ? i - 1 : 15 - i];
}

static number meyer(int i, int n, const number *x) {
    (void)n;
    static const double y[] = {34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744,
                               8261,  7030,  6005,  5147,  4427,  3820,  3307,  2872};
    return x[0] * cexp(x[1] / (45 + 5 * i + x[2])) - y[i - 1];
}

static number box(int i, int n, const number *x) {
    (void)n;
    return cexp(-0.1 * i * x[0]) - cexp(-0.1 * i * x[1]) - x[2] * (exp(-0.1 * i) - exp(-i));
}

static number powell_singular(int i, int n, const number *x) {
    (void)n;
    x += (ptrdiff_t)(i - 1) / 4 * 4;
    return (number[]){x[0] + 10 * x[1], sqrt(5) * (x[2] - x[3]), square(x[1] - 2 * x[2]),
                      sqrt(10) * square(x[0] - x[3])}[(i - 1) % 4];
}

static number wood(int i, int n, const number *x) {
    (void)n;
    return (number[]){10 * (x[1] - square(x[0])),       1 - x[0],
                      sqrt(90) * (x[3] - square(x[2])), 1 - x[2],
                      sqrt(10) * (x[1] + x[3] - 2),     (x[1] - x[3]) / sqrt(10)}[i - 1];
}

static number kowalik_osborne(int i, int n, const number *x) {
    (void)n;
    static const double y[] = {.1957, .1947, .1735, .1600, .0844, .0627, .0456, .0342, .0323, .0235, .0246};
    const double u = (double[]){4, 2, 1, .5, .25, .167, .125, .1, .0833, .0714, .0625}[i - 1];
    return y[i - 1] - x[0] * (u * u + u * x[1]) / (u * u + u * x[2] + x[3]);
}

static number brown_dennis(int i, int n, const number *x) {
    (void)n;
    const double t = i / 5.0;
    return square(x[0] + t * x[1] - exp(t)) + square(x[2] + x[3] * sin(t) - cos(t));
}

static number biggs(int i, int n, const number *x) {
    (void)n;
    const double t = 0.1 * i;
    return x[2] * cexp(-t * x[0]) - x[3] * cexp(-t * x[1]) + x[5] * cexp(-t * x[4]) - exp(-t) + 5 * exp(-10 * t) -
           3 * exp(-4 * t);
}

static number watson(int i, int n, const number *x) {
    if (i > 29)
        return i == 30 ? x[0] : x[1] - square(x[0]) - 1;
    number value = 0, slope = 0;
    for (int j = n - 1; j >= 0; j--) {
        slope = slope * (i / 29.0) + value;
        value = value * (i / 29.0) + x[j];
    }
    return slope - square(value) - 1;
}

static number penalty(int i, int n, const number *x) {
    number sum = -0.25;
    for (int j = 0; j < n; j++)
        sum += square(x[j]);
    return i <= n ? sqrt(1e-5) * (x[i - 1] - 1) : sum;
}

static number variably_dimensioned(int i, int n, const number *x) {
    number sum = 0;
    for (int j = 0; j < n; j++)
        sum += (j + 1) * (x[j] - 1);
    return i <= n ? x[i - 1] - 1 : i == n + 1 ? sum : square(sum);
}

static number broyden_tridiagonal(int i, int n, const number *x) {
    return (3 - 2 * x[i - 1]) * x[i - 1] - (i > 1 ? x[i - 2] : 0) - 2 * (i < n ? x[i] : 0) + 1;
}

static number chebyquad(int i, int n, const number *x) {
    number sum = 0;
    for (int j = 0; j < n; j++) {
        number before = 1, now = 2 * x[j] - 1;
        for (int k = 1; k < i; k++) {
            const number next = 2 * (2 * x[j] - 1) * now - before;
            before = now;
            now = next;
        }
        sum += now;
    }
    return sum / n + (i % 2 ? 0 : 1.0 / (i * i - 1));
}

typedef struct published {
    const char *name;
    residual *function;
    int n, m;
    double start[MOST_UNKNOWNS];
    double minimum, local_minimum;
    bool is_badly_scaled; /* a method may stall, but must then say so */
} published;

static const published functions[] = {
    {"Rosenbrock", rosenbrock, 2, 2, .start = {-1.2, 1}},
    {"Helical valley", helical_valley, 3, 3, .start = {-1, 0, 0}},
    {"Jennrich and Sampson", jennrich_sampson, 2, 10, {0.3, 0.4}, .minimum = 124.362},
    {"Freudenstein and Roth", freudenstein_roth, 2, 2, {0.5, -2}, .local_minimum = 48.9842},
    {"Powell badly scaled", powell_badly_scaled, 2, 2, {0, 1}, .is_badly_scaled = true},
    {"Brown badly scaled", brown_badly_scaled, 2, 3, .start = {1, 1}},
    {"Beale", beale, 2, 3, .start = {1, 1}},
    {"Bard", bard, 3, 15, {1, 1, 1}, .minimum = 8.21487e-3},
    {"Gaussian", gaussian, 3, 15, {0.4, 1, 0}, .minimum = 1.12793e-8},
    {"Meyer", meyer, 3, 16, {0.02, 4000, 250}, 87.9458, .is_badly_scaled = true},
    {"Box", box, 3, 10, .start = {0, 10, 20}},
    {"Powell singular", powell_singular, 4, 4, .start = {3, -1, 0, 1}},
    {"Wood", wood, 4, 6, .start = {-3, -1, -3, -1}},
    {"Kowalik and Osborne", kowalik_osborne, 4, 11, {0.25, 0.39, 0.415, 0.39}, .minimum = 3.07505e-4},
    {"Brown and Dennis", brown_dennis, 4, 20, {25, 5, -5, -1}, .minimum = 85822.2},
    {"Biggs", biggs, 6, 13, {1, 2, 1, 1, 1, 1}, .local_minimum = 5.65565e-3},
    {"Watson", watson, 6, 31, .minimum = 2.28767e-3},
    {"Extended Rosenbrock", rosenbrock, 10, 10, .start = {-1.2, 1, -1.2, 1, -1.2, 1, -1.2, 1, -1.2, 1}},
    {"Extended Powell", powell_singular, 12, 12, .start = {3, -1, 0, 1, 3, -1, 0, 1, 3, -1, 0, 1}},
    {"Penalty I", penalty, 10, 11, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, .minimum = 7.08765e-5},
    {"Variably dimensioned", variably_dimensioned, 10, 12, .start = {.9, .8, .7, .6, .5, .4, .3, .2, .1, 0}},
    {"Broyden tridiagonal", broyden_tridiagonal, 6, 6, .start = {-1, -1, -1, -1, -1, -1}},
    {"Chebyquad",
     chebyquad,
     8,
     8,
     {1 / 9., 2 / 9., 3 / 9., 4 / 9., 5 / 9., 6 / 9., 7 / 9., 8 / 9.},
     .minimum = 3.51687e-3},
};

static double sum_of_squares(const void *data, int64_t n, const double *x, double *gradient) {
    const published *problem = data;
    const double step = 1e-40;
    number point[MOST_UNKNOWNS], sum = 0;
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < n; k++)
            point[k] = x[k] + (j == k ? step : 0) * I;
        sum = 0;
        for (int i = 1; i <= problem->m; i++)
            sum += square(problem->function(i, (int)n, point));
        gradient[j] = cimag(sum) / step;
    }
    return creal(sum);
}

/* The minima are published to six digits. */
static bool is_near(double cost, double minimum) {
    return fabs(cost - minimum) <= 1e-5 * minimum + 1e-11;
}

static void check_method(corrie_context *context, corrie_minimize_method method, corrie_line_search search) {
    const size_t count = test_is_quick() ? 2 : sizeof functions / sizeof *functions;
    for (const published *problem = functions; problem < functions + count; problem++) {
        double x[MOST_UNKNOWNS];
        memcpy(x, problem->start, sizeof x);
        test_minimum test = test_minimum_of(context, sum_of_squares, problem, problem->n);
        test.options.method = method;
        test.options.line_search = search;
        test.options.max_iterations = 3000;
        const corrie_status status = test_minimize(&test, x);
        const double cost = test.report.final_cost;
        const bool is_found =
            is_near(cost, problem->minimum) || (problem->local_minimum > 0 && is_near(cost, problem->local_minimum));
        const bool may_stall = problem->is_badly_scaled && (is_found || method == CORRIE_MINIMIZE_POLAK_RIBIERE);
        if (status == CORRIE_OK ? !is_found
                                : !may_stall || (status != CORRIE_STALLED && status != CORRIE_ITERATION_LIMIT))
            fail_msg("%s, search %d: %s at a cost of %g", problem->name, search, corrie_status_name(status), cost);
        assert_int_equal(test.report.evaluations, test.calls);
    }
}

static void lbfgs_finds_them(void **state) {
    check_method(*state, CORRIE_MINIMIZE_LBFGSB, CORRIE_LINE_SEARCH_WOLFE);
    check_method(*state, CORRIE_MINIMIZE_LBFGSB, CORRIE_LINE_SEARCH_BRENT);
}

static void bfgs_finds_them(void **state) {
    check_method(*state, CORRIE_MINIMIZE_BFGS, CORRIE_LINE_SEARCH_WOLFE);
    check_method(*state, CORRIE_MINIMIZE_BFGS, CORRIE_LINE_SEARCH_BRENT);
}

static void polak_ribiere_finds_them_or_says_not(void **state) {
    check_method(*state, CORRIE_MINIMIZE_POLAK_RIBIERE, CORRIE_LINE_SEARCH_WOLFE);
    check_method(*state, CORRIE_MINIMIZE_POLAK_RIBIERE, CORRIE_LINE_SEARCH_BRENT);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(lbfgs_finds_them),
    cmocka_unit_test(bfgs_finds_them),
    cmocka_unit_test(polak_ribiere_finds_them_or_says_not),
};

const test_suite suite_published_minima = {TEST_SUITE(tests)};
