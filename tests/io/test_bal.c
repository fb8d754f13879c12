/* Reading, writing and generating bundle-adjustment problems. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"
#include "io/fixtures.h"

#define VALUES "0.1\n0.2\n0.3\n1\n2\n-9\n500\n0\n0\n1\n2\n3\n4\n5\n6\n"
static const char small[] = "1 2 2\n0 0 1.5 -2.5\n0 1 1e3 4\n" VALUES;

/* One observation's residual, by Rodrigues's formula. Returns the depth in front of the camera. */
static double reproject(const corrie_bundle *bundle, int64_t row, double *residual) {
    const double *c = (double *)bundle->cameras.data + 9L * ((int32_t *)bundle->observations[0].data)[row];
    const double *p = (double *)bundle->points.data + 3L * ((int32_t *)bundle->observations[1].data)[row];
    const double angle = sqrt(c[0] * c[0] + c[1] * c[1] + c[2] * c[2]);
    const double along = (c[0] * p[0] + c[1] * p[1] + c[2] * p[2]) * (1 - cos(angle)) / (angle * angle);
    double q[3];
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        q[i] = p[i] * cos(angle) + (c[j] * p[k] - c[k] * p[j]) * sin(angle) / angle + c[i] * along + c[3 + i];
    }
    const double r2 = (q[0] * q[0] + q[1] * q[1]) / (q[2] * q[2]);
    for (int i = 0; i < 2; i++)
        residual[i] =
            -c[6] * (1 + r2 * (c[7] + r2 * c[8])) * q[i] / q[2] - ((double *)bundle->observations[2].data)[2 * row + i];
    return -q[2];
}

static double cost_of(const corrie_bundle *bundle, double *least_depth) {
    double cost = 0, residual[2];
    *least_depth = INFINITY;
    for (int64_t row = 0; row < bundle->observations[0].rows; row++) {
        *least_depth = fmin(*least_depth, reproject(bundle, row, residual));
        cost += (residual[0] * residual[0] + residual[1] * residual[1]) / 2;
    }
    return cost;
}

static void real_files_match_their_index(void **state) {
    size_t size;
    char *index = load_bytes(test_data_path("fitting/INDEX.tsv"), &size), path[256];
    int files = 0;
    for (char *at = index; (at = strstr(at, "\nbal/")) != NULL; files++) {
        at++;
        snprintf(path, sizeof path, "fitting/%s", strsep(&at, "\t"));
        corrie_bundle *bundle = load_bundle(*state, test_data_path(path));
        assert_int_equal(bundle->cameras.rows, strtol(at, &at, 10));
        assert_int_equal(bundle->points.rows, strtol(at + 1, &at, 10));
        assert_int_equal(bundle->observations[2].rows, strtol(at + 1, &at, 10));
        double depth;
        assert_near(cost_of(bundle, &depth) / strtod(at, NULL), 1, 1e-10);
        corrie_bundle_destroy(bundle);
    }
    assert_true(files >= 3);
    free(index);
}

static void other_spellings_give_the_same_bundle(void **state) {
    static const char *const spellings[] = {
        "\xEF\xBB\xBF"
        "1 2 2\r\n0 0 1.5 -2.5\r\n0 1 1e3 4\r\n" VALUES,
        "\n\n 1\t2  2 \n\n0\t0\t+1.5\t-2.5  \n\n0 1 1D+03 4.\n" VALUES "\n\n",
        "1 2 2\r0 0 1.5 -2.5\r0 1 1E3 4\r0.1 0.2 0.3 1 2 -9 500 0 0\r1 2 3\r4 5 6",
        "1 2 2 0 0 1.5 -2.5 0.0 1.000e+00 1000 4 " VALUES,
    };
    corrie_bundle *clean, *other;
    assert_ok(*state, parse_bundle(*state, small, strlen(small), &clean));
    assert_true(((double *)clean->observations[2].data)[2] == 1000 && ((double *)clean->points.data)[5] == 6);
    for (int k = 0; k < CORRIE_COUNT_OF(spellings); k++) {
        assert_ok(*state, parse_bundle(*state, spellings[k], strlen(spellings[k]), &other));
        assert_same_bundle(clean, other);
        corrie_bundle_destroy(other);
    }
    corrie_bundle_destroy(clean);
}

static void faults_name_their_line(void **state) {
    static const refusal cases[] = {
        {"1 2 2\n0 0 1 1\n1 1 1 1\n" VALUES, CORRIE_INVALID_DATA, "in:3: expected a camera index from 0 to 0"},
        {"1 2 2\n0 -1 1 1\n0 1 1 1\n" VALUES, CORRIE_INVALID_DATA, "in:2: expected a point index from 0 to 1"},
        {"1 2 2\n0 18446744073709551616 1 1\n0 1 1 1\n" VALUES, CORRIE_INVALID_DATA, "in:2: expected a point index"},
        {"1 2 2\n0 0.5 1 1\n0 1 1 1\n" VALUES, CORRIE_SYNTAX_ERROR, "in:2: expected a point index, found \"0.5\""},
        {"1 2 2\n0 0 1 1\r\n0 1 NaN 1\n" VALUES, CORRIE_INVALID_DATA, "in:3: expected a pixel coordinate"},
        {"1 2 2\n0 0 1 1e999\n0 1 1 1\n" VALUES, CORRIE_INVALID_DATA, "not a finite number"},
        {"1 2 2\n0 0 1,5 1\n0 1 1 1\n" VALUES, CORRIE_SYNTAX_ERROR, "decimal points"},
        {"1 2 2\n0 0 1\xFF\x7F 1\n0 1 1 1\n" VALUES, CORRIE_SYNTAX_ERROR, "\"1\\xFF\\x7F\""},
        {"1 2 2\n0 0 1 1\n0 1 1 1\n" VALUES "7\n", CORRIE_SYNTAX_ERROR, "in:19: expected the end of the file"},
        {"1 2 3\n0 0 1 1\n0 1 1 1\n" VALUES, CORRIE_SYNTAX_ERROR, "in:4: expected a camera index"},
        {"9 9 2000000000\n0 0 1 1\n", CORRIE_SYNTAX_ERROR, "in:2: the file is cut off"},
        {"9 9 1000000000000\n0 0 1 1\n", CORRIE_TOO_LARGE, "in:1: a BAL file's number of observations"},
        {"1 -2 2\n", CORRIE_INVALID_DATA, "in:1: expected a BAL file's number of points"},
        {"%%MatrixMarket matrix", CORRIE_UNSUPPORTED, "Matrix Market"},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        corrie_bundle *bundle;
        assert_fails(*state, parse_bundle(*state, cases[k].text, strlen(cases[k].text), &bundle), cases[k].status,
                     cases[k].message);
        assert_null(bundle);
    }
}

static void every_truncation_is_refused(void **state) {
    corrie_bundle *bundle;
    for (size_t size = 0; size < strlen(small) - 1; size++)
        assert_fails(*state, parse_bundle(*state, small, size, &bundle), CORRIE_SYNTAX_ERROR, "in:");
}

static void scenes_are_sound(void **state) {
    static const char *const names[] = {"plaza-2", "plaza-40", "street-16", "street-300"};
    for (int k = 0; k < CORRIE_COUNT_OF(names); k++) {
        corrie_bundle *bundle, *reseeded;
        assert_ok(*state, corrie_generate_bundle(*state, names[k], 1, &bundle));
        assert_ok(*state, corrie_generate_bundle(*state, names[k], 2, &reseeded));
        const int32_t *camera = bundle->observations[0].data, *point = bundle->observations[1].data;
        const int64_t count = bundle->observations[0].rows;
        assert_true(point[0] == 0 && point[count - 1] == bundle->points.rows - 1);
        for (int64_t row = 1; row < count; row++) /* each point is seen twice or more, by distinct cameras */
            assert_true(point[row] == point[row - 1]
                            ? camera[row] > camera[row - 1]
                            : point[row] == point[row - 1] + 1 && point[row - 2] == point[row - 1]);
        double depth;
        const double cost = cost_of(bundle, &depth);
        assert_true(depth > 1);
        assert_in_range((int64_t)(cost / (double)count), 5, 150); /* the start is off by some pixels */
        assert_true(cost != cost_of(reseeded, &depth));
        corrie_bundle_destroy(bundle);
        corrie_bundle_destroy(reseeded);
    }
}

static void round_trips_are_exact_at_any_thread_count(void **state) {
    static const char *const names[] = {"a.txt", "a.txt.gz", "a.BZ2"};
    corrie_context *one = context_with_threads(1), *three = context_with_threads(3);
    corrie_bundle *bundle, *again;
    assert_ok(one, corrie_generate_bundle(one, "plaza-8", 7, &bundle));
    assert_ok(three, corrie_generate_bundle(three, "plaza-8", 7, &again));
    assert_same_bundle(bundle, again);
    corrie_bundle_destroy(again);
    make_scratch();
    for (int k = 0; k < CORRIE_COUNT_OF(names); k++) {
        const char *path = scratch_path(names[k]);
        size_t sizes[2];
        assert_ok(one, corrie_write_bundle(one, path, bundle));
        char *first = load_bytes(path, &sizes[0]);
        assert_ok(three, corrie_write_bundle(three, path, bundle));
        char *second = load_bytes(path, &sizes[1]);
        assert_true(sizes[0] == sizes[1] && memcmp(first, second, sizes[0]) == 0);
        assert_int_equal(first[0], "8\x1F"
                                   "B"[k]);
        again = load_bundle(three, path);
        assert_same_bundle(bundle, again);
        corrie_bundle_destroy(again);
        free(first);
        free(second);
    }
    remove_scratch(3);
    corrie_bundle_destroy(bundle);
    corrie_context_destroy(one);
    corrie_context_destroy(three);
    (void)state;
}

static void the_first_of_many_faults_is_named(void **state) {
    (void)state;
    enum {
        ROWS = 100000
    };
    char *text = malloc(20L * ROWS), *at = text;
    at += sprintf(at, "1 2 %d\n", ROWS);
    for (int row = 0; row < ROWS; row++)
        at += sprintf(at, "0 %d 1.25 2.5\r\n", row >= 43210 && row % 10 == 0 ? 2 : 1);
    at += sprintf(at, VALUES);
    for (int threads = 1; threads <= 4; threads++) {
        corrie_context *context = context_with_threads(threads);
        corrie_bundle *bundle;
        assert_fails(context, parse_bundle(context, text, (size_t)(at - text), &bundle), CORRIE_INVALID_DATA,
                     "in:43212: expected a point index from 0 to 1, found \"2\"");
        corrie_context_destroy(context);
    }
    free(text);
}

static void a_bad_bundle_is_not_written(void **state) {
    corrie_bundle *bundle;
    assert_ok(*state, parse_bundle(*state, small, strlen(small), &bundle));
    make_scratch();
    assert_fails(*state, corrie_write_bundle(*state, scratch_path("a.csv.gz"), bundle), CORRIE_UNSUPPORTED, "ending");
    ((int32_t *)bundle->observations[1].data)[1] = 2;
    assert_fails(*state, corrie_write_bundle(*state, scratch_path("a"), bundle), CORRIE_INVALID_DATA,
                 "the point indices: row 1");
    ((double *)bundle->points.data)[4] = NAN;
    assert_fails(*state, corrie_write_bundle(*state, scratch_path("a"), bundle), CORRIE_INVALID_DATA,
                 "the points: row 1");
    remove_scratch(0);
    corrie_bundle_destroy(bundle);
}

static corrie_status generate_write_and_read(corrie_context *context) {
    corrie_bundle *made = NULL, *read = NULL;
    corrie_file *file = NULL;
    corrie_status status = corrie_generate_bundle(context, "plaza-2", 1, &made);
    if (status == CORRIE_OK)
        status = corrie_write_bundle(context, scratch_path("a"), made);
    if (status == CORRIE_OK)
        status = corrie_file_open(context, scratch_path("a"), NULL, &file);
    if (status == CORRIE_OK)
        status = corrie_file_read_bundle(file, &read);
    corrie_file_destroy(file);
    corrie_bundle_destroy(made);
    corrie_bundle_destroy(read);
    return status;
}

static void each_allocation_may_fail(void **state) {
    make_scratch();
    test_fail_each_allocation(*state, generate_write_and_read);
    remove_scratch(1);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(real_files_match_their_index),
    cmocka_unit_test(other_spellings_give_the_same_bundle),
    cmocka_unit_test(faults_name_their_line),
    cmocka_unit_test(every_truncation_is_refused),
    cmocka_unit_test(scenes_are_sound),
    cmocka_unit_test(round_trips_are_exact_at_any_thread_count),
    cmocka_unit_test(the_first_of_many_faults_is_named),
    cmocka_unit_test(a_bad_bundle_is_not_written),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_bal = {TEST_SUITE(tests), .host_only = true};
