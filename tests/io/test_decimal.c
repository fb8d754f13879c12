/* The number parser and printer against the C library's. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/decimal.h"
#include "support/support.h"

enum {
    ROOM = 2048
};

static void check_parse(const char *text) {
    static char padded[ROOM + 8];
    memcpy(padded, text, strlen(text) + 1);
    corrie_decimal_prepare();
    char *expected_end;
    const double expected = strtod(padded, &expected_end);
    double actual = 0;
    const char *end = corrie_scan_real(padded, '.', &actual);
    if (isinf(expected) || expected_end == padded)
        assert_null(end);
    else if (end != expected_end || actual != expected || signbit(actual) != signbit(expected))
        fail_msg("%s gave %a, not %a", text, actual, expected);
}

static void check_print(double value) {
    char expected[CORRIE_REAL_TEXT], actual[CORRIE_REAL_TEXT];
    corrie_decimal_prepare();
    snprintf(expected, sizeof expected, "%.17g", value);
    *corrie_print_real(actual, value) = 0;
    assert_string_equal(actual, expected);
}

static double any_finite(uint64_t *seed) {
    const uint64_t bits = test_random(seed);
    double value;
    memcpy(&value, &bits, 8);
    return isfinite(value) ? value : 1;
}

static void parses_edge_cases(void **state) {
    (void)state;
    char cases[] = "0 -0 +0.0e999999999999999999999 . - +.e1 e5 1e 1e+ 1.e2 .5 5. 1..2 --1 1e23 8.5e22 0.1 0.5 1e-400 "
                   "9007199254740993 9007199254740992.99999999999999 9007199254740995 18446744073709551616 "
                   "9999999999999999999 1.7976931348623157e308 1.7976931348623158e308 1.7976931348623159e308 1e309 "
                   "2.2250738585072014e-308 2.2250738585072011e-308 4.9e-324 2.4703282292062327e-324 "
                   "2.4703282292062328e-324 0.00000000000000000000000000000000000001e38 1e-99999999999999999999 "
                   "0000000000000000000000001.5 1.12345678 1.1234567812345678 1.5\xC3\xA9 1.25/ 1.25:";
    for (char *rest = cases, *word; (word = strsep(&rest, " ")) != NULL;)
        check_parse(word);
}

static void parses_fortran_exponents_and_decimal_commas(void **state) {
    (void)state;
    static const char text[32] = "-1,25D+03 5d-1";
    double value = 0;
    corrie_decimal_prepare();
    assert_ptr_equal(corrie_scan_real(text, ',', &value), text + 9);
    assert_true(value == -1250);
    assert_ptr_equal(corrie_scan_real(text + 10, '.', &value), text + 14);
    assert_true(value == 0.5);
}

static void parses_random_numbers(void **state) {
    (void)state;
    uint64_t seed = 1;
    char text[ROOM];
    for (int k = 0; k < (test_is_quick() ? 10000 : 150000); k++) {
        snprintf(text, sizeof text, "%.*e", k % 25, any_finite(&seed));
        check_parse(text);
        snprintf(text, sizeof text, "%.*f", k % 23, test_normal(&seed) * pow(10, k % 13 - 6));
        check_parse(text);
    }
}

/* The midpoint of two doubles, cut short, exact, and with a last digit far beyond those that a double can need. */
static void parses_ties(void **state) {
    (void)state;
    uint64_t seed = 2;
    char text[ROOM];
    for (int k = 0; k < (test_is_quick() ? 1000 : 10000); k++) {
        const double low = k % 2 ? any_finite(&seed) : test_uniform(&seed, 0, 1e18);
        const long double tie = ((long double)low + nextafter(low, 0)) / 2;
        snprintf(text, sizeof text, "%.*Le", 16 + k % 7, tie);
        check_parse(text);
        snprintf(text, sizeof text, "%.900Le", tie);
        check_parse(text);
        strchr(text, 'e')[-1] = '1';
        check_parse(text);
    }
}

static void prints_as_printf_does(void **state) {
    (void)state;
    static const double cases[] = {0, -0.0, 0.5, -1, DBL_MAX, DBL_MIN, 4.9e-324, INFINITY, -INFINITY, NAN, 0x1p-25};
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        check_print(cases[k]);
    for (int power = -320; power <= 308; power++) {
        check_print(pow(10, power));
        check_print(nextafter(pow(10, power), 0));
        check_print(-nextafter(pow(10, power), INFINITY));
    }
    for (int power = -1074; power < 1024; power++)
        check_print(ldexp(1, power));
    uint64_t seed = 3;
    for (int k = 0; k < (test_is_quick() ? 10000 : 100000); k++) {
        check_print(any_finite(&seed));
        check_print(test_normal(&seed) * pow(10, k % 27 - 7));
        check_print(ldexp((double)(test_random(&seed) >> (k % 64)), -(k % 7)));
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(parses_edge_cases),     cmocka_unit_test(parses_fortran_exponents_and_decimal_commas),
    cmocka_unit_test(parses_random_numbers), cmocka_unit_test(parses_ties),
    cmocka_unit_test(prints_as_printf_does),
};

const test_suite suite_decimal = {TEST_SUITE(tests), .host_only = true};
