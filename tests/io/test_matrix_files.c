/* Matrix Market and Harwell-Boeing files, and generated matrices. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"
#include "io/fixtures.h"

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"
#define SKEW "%%MatrixMarket matrix coordinate real skew-symmetric\n"
#define BOEING(type, formats) "A title\n 3 1 1 1\n" type " 3 3 5 0\n" formats "\n"

static const double symmetric[9] = {4, -1, 0, -1, 5, 1000, 0, 1000, 6};
static const char boeing[] = BOEING("RSA", "(4I2) (5I1) (3E9.2)") " 1 3 5 6\n12233\n 0.40E+01-0.10E+01 0.50E+01\n"
                                                                  " 0.10E+04 0.60E+01\n";

typedef struct entry {
    int64_t position;
    double value;
} entry;

static int by_position(const void *a, const void *b) {
    const int64_t x = ((const entry *)a)->position, y = ((const entry *)b)->position;
    return (x > y) - (x < y);
}

/* The distinct positions in order, with repeats summed. */
static entry *canonical(const corrie_triplets *matrix, int64_t *count) {
    const int32_t *row = matrix->row_indices.data, *col = matrix->col_indices.data;
    entry *list = calloc((size_t)matrix->values.rows + 1, sizeof *list);
    for (int64_t k = 0; k < matrix->values.rows; k++) {
        assert_true(row[k] >= 0 && row[k] < matrix->rows && col[k] >= 0 && col[k] < matrix->cols);
        list[k] = (entry){row[k] * matrix->cols + col[k], ((double *)matrix->values.data)[k]};
    }
    qsort(list, (size_t)matrix->values.rows, sizeof *list, by_position);
    *count = 0;
    for (int64_t k = 0; k < matrix->values.rows; k++) {
        if (*count > 0 && list[*count - 1].position == list[k].position)
            list[*count - 1].value += list[k].value;
        else
            list[(*count)++] = list[k];
    }
    return list;
}

static void check_against_index(corrie_context *context, char **fields) {
    char path[256];
    snprintf(path, sizeof path, "matrices/%s", fields[0]);
    if (strstr(fields[5], "complex")) {
        size_t size;
        corrie_triplets *none;
        char *bytes = load_bytes(test_data_path(path), &size);
        assert_fails(context, parse_triplets(context, bytes, size, &none), CORRIE_UNSUPPORTED, "in:1: complex");
        free(bytes);
        return;
    }
    corrie_triplets *matrix = load_triplets(context, test_data_path(path));
    int64_t count;
    entry *list = canonical(matrix, &count);
    long double squares = 0, sum = 0;
    for (int64_t k = 0; k < count; k++) {
        squares += list[k].value * list[k].value;
        sum += list[k].value;
    }
    const double norm = strtod(fields[7], NULL);
    assert_int_equal(matrix->rows, strtol(fields[1], NULL, 10));
    assert_int_equal(matrix->cols, strtol(fields[2], NULL, 10));
    assert_int_equal(count, strtol(fields[4], NULL, 10));
    assert_near(sqrt((double)squares), norm, 1e-13 * norm);
    assert_near((double)sum, strtod(fields[8], NULL), 1e-11 * norm);
    free(list);
    corrie_triplets_destroy(matrix);
}

static void real_files_match_their_index(void **state) {
    size_t size;
    char *index = load_bytes(test_data_path("matrices/INDEX.tsv"), &size), *rest = strchr(index, '\n') + 1;
    int files = 0;
    for (char *line; (line = strsep(&rest, "\n")) != NULL && *line; files++) {
        char *fields[9];
        for (int k = 0; k < CORRIE_COUNT_OF(fields); k++)
            fields[k] = strsep(&line, "\t");
        check_against_index(*state, fields);
    }
    assert_true(files > 50);
    free(index);
}

static void assert_reads_as(corrie_context *context, const char *text, const double expected[9]) {
    corrie_triplets *matrix;
    assert_ok(context, parse_triplets(context, text, strlen(text), &matrix));
    assert_true(matrix->rows == 3 && matrix->cols == 3);
    double dense[9] = {0};
    int64_t count;
    entry *list = canonical(matrix, &count);
    for (int64_t k = 0; k < count; k++)
        dense[list[k].position] = list[k].value;
    for (int k = 0; k < 9; k++)
        if (dense[k] != expected[k])
            fail_msg("element %d is %g in\n%s", k, dense[k], text);
    free(list);
    corrie_triplets_destroy(matrix);
}

static void every_form_gives_the_same_matrix(void **state) {
    static const char *const forms[] = {
        SYMMETRIC "3 3 5\n1 1 4\n2 1 -1\n2 2 5\n3 2 1000\n3 3 6\n",
        SYMMETRIC "3 3 5\n1 1 4\n1 2 -1\n2 2 5\n2 3 1000\n3 3 6\n",
        SYMMETRIC "3 3 5\n1 1 4\n1 2 -1\n2 2 5\n3 2 1000\n3 3 6\n",
        SYMMETRIC "3 3 9\n1 1 4\n1 2 -1\n2 1 -1\n2 2 5\n3 2 600\n2 3 1000.0000000000001\n3 2 400\n3 3 6\n1 3 0\n",
        GENERAL "3 3 8\n3 3 2\n1 1 4\n1 2 -1\n2 1 -1\n2 2 5\n3 2 1000\n2 3 1000\n3 3 4\n",
        "\xEF\xBB\xBF%%MATRIXMARKET Matrix COORDINATE\tInteger Hermitian \r\n\r\n%\r\n 3\t3 5 \r\n1 1 +4\r\n\r\n"
        "2 1 -1 % note\r\n% 9 9 9\r\n\t2  2  5.\r\n3.0 2e0 1D+03\r\n3 3 6",
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-1\n0\n5\n1000\n6\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n-1\n0\n-1\n5\n1000\n0\n1000\n6\n",
        "4,-1,0\n-1,5,1000\n0,1000,6\n",
        boeing,
        "\r\n 3 1 1 1 1\r\nrsa 3 3 5\r\n(4i2) (5i1) (1P,5D7.1) (5D7.1)\r\nF 1 0\r\n 1 2 4 6\r\n11223\r\n"
        " 4.0D 0-10.000 5.0+001.0D+03 6.0d+0\r\n 9.9D+9\r\n",
        BOEING("ISA", "(4(1X,I2)) (5I9) (5I9)") "1 3\n5 6\n\n1\t2\t2\t3\t3\n4 -1 5 1000 6\n",
    };
    for (int k = 0; k < CORRIE_COUNT_OF(forms); k++)
        assert_reads_as(*state, forms[k], symmetric);
}

static void orientation_and_signs_are_kept(void **state) {
    static const double skew[9] = {0, -2, 0, 2, 0, -3, 0, 3, 0}, pattern[9] = {1, 0, 0, 1, 1, 0, 0, 1, 1};
    assert_reads_as(*state, SKEW "3 3 2\n2 1 2\n2 3 -3\n", skew);
    assert_reads_as(*state, SKEW "3 3 4\n2 1 2\n2 3 -3\n3 2 3\n1 2 -2\n", skew);
    assert_reads_as(*state, "%%MatrixMarket matrix array real skew-symmetric\n3 3\n2\n0\n3\n", skew);
    assert_reads_as(*state, "%%MatrixMarket matrix array real general\n3 3\n0\n2\n0\n-2\n0\n3\n0\n-3\n0\n", skew);
    assert_reads_as(*state, "t\n3 1 1 1\nRZA 3 3 2\n(4I2) (2I2) (2F4.1)\n 1 2 3 3\n 2 3\n 2.0 3.0\n", skew);
    assert_reads_as(*state, BOEING("PUA", "(4I2) (5I1)") " 1 3 5 6\n12233\n", pattern);
}

static void faults_name_their_line(void **state) {
    static const refusal cases[] = {
        {GENERAL "3 3 1\n0 1 1\n", CORRIE_INVALID_DATA, "in:3: expected a row index from 1 to 3, found \"0\""},
        {GENERAL "%\n3 2 1\n\n1 3 1\n", CORRIE_INVALID_DATA, "in:5: expected a column index from 1 to 2"},
        {GENERAL "3 3 2\n1 1\n2 2 2\n", CORRIE_SYNTAX_ERROR, "in:3: expected a value, but the line ends"},
        {GENERAL "3 3 1\n1 1 1 0\n", CORRIE_SYNTAX_ERROR, "in:3: expected the end of the line"},
        {GENERAL "3 3 1\n1 1 1,5\n", CORRIE_SYNTAX_ERROR, "in:3: expected a value, found \"1,5\""},
        {GENERAL "3 3 1\n1 1 -inf\n", CORRIE_INVALID_DATA, "in:3: expected a value"},
        {GENERAL "3 3 1\n1 1 1\n\n2 2 2\n", CORRIE_SYNTAX_ERROR, "in:5: the file goes on"},
        {GENERAL "9 9 1000000000000\n1 1 1\n", CORRIE_SYNTAX_ERROR, "in:3: the file is cut off"},
        {GENERAL "2147483648 1 0\n", CORRIE_TOO_LARGE, "in:2: the number of rows"},
        {GENERAL "3 3\n", CORRIE_SYNTAX_ERROR, "in:2: expected the number of entries"},
        {"%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n", CORRIE_SYNTAX_ERROR, "cut off"},
        {"%%MatrixMarket matrix array real general\n2 2\n1 2\n3 4\n", CORRIE_SYNTAX_ERROR, "in:3: expected the end"},
        {"%%MatrixMarket matrix coordinate Complex general\n", CORRIE_UNSUPPORTED, "in:1: complex"},
        {"%%MatrixMarket matrix coordinate real lower\n", CORRIE_SYNTAX_ERROR, "found \"lower\""},
        {SYMMETRIC "3 2 0\n", CORRIE_INVALID_DATA, "in:2: a 3 x 2 matrix cannot be symmetric"},
        {SYMMETRIC "3 3 2\n2 1 1\n1 2 1.5\n", CORRIE_INVALID_DATA, "in:4: the file is marked symmetric"},
        {SYMMETRIC "3 3 3\n2 1 1\n1 2 1\n1 3 7\n", CORRIE_INVALID_DATA, "(3, 1) is 0 and (1, 3) is 7"},
        {SKEW "3 3 2\n2 1 1\n2 2 1\n", CORRIE_INVALID_DATA, "in:4: the file is marked skew-symmetric"},
        {BOEING("CUA", "(4I2) (5I1) (5F2.0)"), CORRIE_UNSUPPORTED, "in:3: complex"},
        {BOEING("RSE", "(4I2) (5I1) (5F2.0)"), CORRIE_UNSUPPORTED, "in:3: elemental"},
        {BOEING("PUA", "(4I2) (5I1)") " 1 5 3 6\n12233\n", CORRIE_INVALID_DATA, "in:5: expected a column pointer"},
        {BOEING("PUA", "(4I2) (5I1)") " 1 3 5 6\n12234\n", CORRIE_INVALID_DATA, "in:6: expected a row index"},
        {BOEING("PUA", "(4I2) (5I1)") " 1 3 5 6\n 12233\n", CORRIE_SYNTAX_ERROR, "in:6: expected 5 fields"},
        {BOEING("RUA", "(4I2) (5I1) (5F3.1)") " 1 3 5 6\n12233\n 10 20 30 40 50\n", CORRIE_SYNTAX_ERROR, "point"},
        {BOEING("RSA", "(4I2) (5I1) (5I1)") " 1 3 5 6\n12123\n12345\n", CORRIE_INVALID_DATA,
         "in:6: the file is marked"},
        {"t\n1 1 1 1\nRUA 9 9 1000000000000\n(1I9) (1I9) (1I9)\n1\n", CORRIE_SYNTAX_ERROR, "in:5: the file is cut off"},
        {"1 1 4.5\n2 1 1\n2 2 3\n3 3 1\n", CORRIE_SYNTAX_ERROR, "in:1: this may be a list of entries"},
        {"%%MatrixMarket\u00A0matrix\n", CORRIE_SYNTAX_ERROR, "found \"\\xA0matrix\""},
        {"hello\n", CORRIE_SYNTAX_ERROR, "no matrix file"},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        corrie_triplets *matrix;
        assert_fails(*state, parse_triplets(*state, cases[k].text, strlen(cases[k].text), &matrix), cases[k].status,
                     cases[k].message);
        assert_null(matrix);
    }
}

static void every_truncation_is_refused(void **state) {
    static const char *const texts[] = {SYMMETRIC "% note\n3 3 3\n1 1 4.5\n3 1 -1e2\n3 3 6\n", boeing};
    for (int k = 0; k < CORRIE_COUNT_OF(texts); k++) {
        for (size_t size = 0; size < strlen(texts[k]) - 1; size++) {
            corrie_triplets *matrix;
            const corrie_status status = parse_triplets(*state, texts[k], size, &matrix);
            if (status == CORRIE_OK && matrix->is_dense && matrix->rows == 1) /* a title and line counts are a table */
                corrie_triplets_destroy(matrix);
            else if (status != CORRIE_SYNTAX_ERROR)
                fail_msg("%.*s\nwas not refused as cut off", (int)size, texts[k]);
        }
    }
}

static void assert_same_matrix(const corrie_triplets *a, const corrie_triplets *b) {
    int64_t counts[2];
    entry *first = canonical(a, &counts[0]), *second = canonical(b, &counts[1]);
    assert_true(a->rows == b->rows && a->cols == b->cols && counts[0] == counts[1]);
    assert_true(memcmp(first, second, (size_t)counts[0] * sizeof *first) == 0);
    free(first);
    free(second);
}

/* A symmetric file holds one triangle, so a faithful round trip also shows that the matrix is symmetric. */
static void generated_matrices_survive_a_round_trip(void **state) {
    static const struct {
        const char *name;
        int64_t rows, count;
    } cases[] = {{"grid2d-1", 1, 1}, {"grid2d-150", 22500, 111900}, {"grid3d-5", 125, 725}, {"solid-4", 192, 9000}};
    corrie_context *threaded = context_with_threads(3);
    make_scratch();
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        corrie_triplets *matrix, *again;
        assert_ok(*state, corrie_generate_triplets(*state, cases[k].name, 5, &matrix));
        assert_ok(threaded, corrie_generate_triplets(threaded, cases[k].name, 5, &again));
        assert_int_equal(matrix->rows, cases[k].rows);
        assert_int_equal(matrix->values.rows, cases[k].count);
        assert_same_array(&matrix->values, &again->values);
        const int64_t *offsets = matrix->row_offsets.data;
        for (int64_t e = 0; e < cases[k].count; e++) {
            const int32_t row = ((int32_t *)matrix->row_indices.data)[e];
            assert_true(e >= offsets[row] && e < offsets[row + 1]);
        }
        corrie_triplets_destroy(again);
        assert_ok(threaded, corrie_write_triplets(threaded, scratch_path("a.mtx"), matrix));
        again = load_triplets(threaded, scratch_path("a.mtx"));
        assert_int_equal(again->symmetry, CORRIE_FILE_SYMMETRIC);
        assert_same_matrix(matrix, again);
        corrie_triplets_destroy(matrix);
        corrie_triplets_destroy(again);
    }
    remove_scratch(1);
    corrie_context_destroy(threaded);
}

static void generated_surveys_are_sorted_at_any_thread_count(void **state) {
    static const struct {
        const char *name;
        int64_t cols, least_rows, most_rows;
    } cases[] = {{"slopes-1", 1, 1, 1}, {"slopes-210", 44100, 88222, 88222}, {"rays-210", 44100, 131000, 134000}};
    corrie_context *threaded = context_with_threads(3);
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        corrie_triplets *matrix, *again;
        assert_ok(*state, corrie_generate_triplets(*state, cases[k].name, 5, &matrix));
        assert_ok(threaded, corrie_generate_triplets(threaded, cases[k].name, 5, &again));
        assert_int_equal(matrix->cols, cases[k].cols);
        assert_in_range(matrix->rows, cases[k].least_rows, cases[k].most_rows);
        assert_same_array(&matrix->values, &again->values);
        assert_same_array(&matrix->col_indices, &again->col_indices);
        const int64_t *offsets = matrix->row_offsets.data;
        const int32_t *rows = matrix->row_indices.data, *columns = matrix->col_indices.data;
        for (int64_t e = 0; e < matrix->values.rows; e++) {
            assert_true(e >= offsets[rows[e]] && e < offsets[rows[e] + 1] && columns[e] < matrix->cols);
            assert_true(columns[e] > (e == offsets[rows[e]] ? -1 : columns[e - 1]));
        }
        corrie_triplets_destroy(matrix);
        corrie_triplets_destroy(again);
    }
    corrie_context_destroy(threaded);
}

/* Every pivot of Gaussian elimination is positive. */
static void generated_matrices_are_positive_definite(void **state) {
    static const char *const names[] = {"grid2d-7", "grid3d-4", "solid-3"};
    for (int k = 0; k < CORRIE_COUNT_OF(names); k++) {
        corrie_triplets *matrix;
        assert_ok(*state, corrie_generate_triplets(*state, names[k], 1, &matrix));
        int64_t count;
        entry *list = canonical(matrix, &count);
        const int64_t n = matrix->rows;
        double *a = calloc((size_t)(n * n), sizeof *a);
        for (int64_t e = 0; e < count; e++)
            a[list[e].position] = list[e].value;
        for (int64_t p = 0; p < n; p++) {
            assert_true(a[p * n + p] > 1e-6);
            for (int64_t i = p + 1; i < n; i++)
                for (int64_t j = p + 1; j < n; j++)
                    a[i * n + j] -= a[i * n + p] * a[p * n + j] / a[p * n + p];
        }
        free(a);
        free(list);
        corrie_triplets_destroy(matrix);
    }
}

static void a_large_file_with_both_triangles_is_not_doubled(void **state) {
    corrie_triplets *matrix, *again;
    assert_ok(*state, corrie_generate_triplets(*state, "grid2d-130", 1, &matrix));
    matrix->symmetry = CORRIE_FILE_GENERAL;
    make_scratch();
    assert_ok(*state, corrie_write_triplets(*state, scratch_path("a"), matrix));
    size_t size;
    char *general = load_bytes(scratch_path("a"), &size), *text = malloc(size + 16);
    remove_scratch(1);
    size = (size_t)sprintf(text, "%s%s", SYMMETRIC, general + strlen(GENERAL));
    assert_ok(*state, parse_triplets(*state, text, size, &again));
    assert_same_matrix(matrix, again);
    corrie_triplets_destroy(matrix);
    corrie_triplets_destroy(again);
    free(general);
    free(text);
}

static void bad_family_names_are_refused(void **state) {
    static const refusal cases[] = {
        {"cube-3", CORRIE_INVALID_ARGUMENT, "there are plaza-N, street-N"},
        {"grid2d", CORRIE_INVALID_ARGUMENT, "from 1 to 46340"},
        {"grid2d--3", CORRIE_INVALID_ARGUMENT, "not \"-3\""},
        {"solid-99999999999999999999", CORRIE_TOO_LARGE, "solid-N"},
        {"plaza-9", CORRIE_INVALID_ARGUMENT, "a bundle, not a matrix"},
    };
    corrie_triplets *matrix;
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        assert_fails(*state, corrie_generate_triplets(*state, cases[k].text, 1, &matrix), cases[k].status,
                     cases[k].message);
    const corrie_family *family;
    assert_ok(*state, corrie_family_find(*state, "street-100", &family));
    assert_ptr_equal(family, corrie_family_at(1));
}

static corrie_status make_and_read_matrices(corrie_context *context) {
    static const char *const texts[] = {SYMMETRIC "2 2 2\n1 2 1\n2 1 1\n", boeing, "1 2\n3 4\n"};
    corrie_triplets *matrix;
    CORRIE_TRY(corrie_generate_triplets(context, "solid-2", 1, &matrix));
    corrie_triplets_destroy(matrix);
    for (int k = 0; k < CORRIE_COUNT_OF(texts); k++) {
        CORRIE_TRY(parse_triplets(context, texts[k], strlen(texts[k]), &matrix));
        corrie_triplets_destroy(matrix);
    }
    return CORRIE_OK;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, make_and_read_matrices);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(real_files_match_their_index),
    cmocka_unit_test(every_form_gives_the_same_matrix),
    cmocka_unit_test(orientation_and_signs_are_kept),
    cmocka_unit_test(faults_name_their_line),
    cmocka_unit_test(every_truncation_is_refused),
    cmocka_unit_test(generated_matrices_survive_a_round_trip),
    cmocka_unit_test(generated_surveys_are_sorted_at_any_thread_count),
    cmocka_unit_test(generated_matrices_are_positive_definite),
    cmocka_unit_test(a_large_file_with_both_triangles_is_not_doubled),
    cmocka_unit_test(bad_family_names_are_refused),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_matrix_files = {TEST_SUITE(tests), .host_only = true};
