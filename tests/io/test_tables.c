/* Dense tables as delimited text, .npy and Matrix Market. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"
#include "io/fixtures.h"

static const double expected[3][2] = {{1.5, -2}, {2.25, 1000}, {3, 1234.5}};

static double at(const corrie_array *view, int64_t row, int64_t col) {
    return ((double *)view->data)[row * view->row_stride + col * view->col_stride];
}

/* Checks the columns x and y, or else the only two. */
static void assert_holds_expected(corrie_context *context, const char *text, size_t size,
                                  const corrie_file_options *options, bool named) {
    corrie_table *table;
    corrie_status status = parse_table(context, text, size, options, &table);
    for (int64_t k = 0, col = 0; k < 2; col = ++k) {
        corrie_array view = {0};
        if (status == CORRIE_OK && named)
            status = corrie_table_find(table, k ? "y" : "x", &col);
        if (status == CORRIE_OK)
            status = corrie_table_columns(table, col, 1, &view);
        if (status != CORRIE_OK || view.rows != 3 || (!named && corrie_table_cols(table) != 2))
            fail_msg("%s\nhas the wrong shape, or: %s", text, corrie_context_message(context));
        for (int64_t row = 0; row < corrie_min(view.rows, 3); row++)
            if (at(&view, row, 0) != expected[row][k])
                fail_msg("%s\ngave %g in row %d", text, at(&view, row, 0), (int)row);
    }
    corrie_table_destroy(table);
}

static void spreadsheet_forms_give_the_same_columns(void **state) {
    static const char *const forms[] = {
        "x,y\n1.5,-2\n2.25,1000\n3,1234.5\n",
        "\xEF\xBB\xBFx , y \r\n\r\n1.5 , -2\r\n2.25, 1D+03 \r\n,\r\n+3,1234.5",
        "x;y\n1,5;-2\n2,25;1000\n3;1234,5\n",
        "x;y;\n1.5;-2;\n2.25;1000;\n3;1234.5;\n",
        "x\ty\r1,5\t-2\r2,25\t1,0E+03\r3\t1.234,5\r",
        "x y\n1,5 -2\n2,25 1000\n3 1234,5\n",
        "   x       y\n---- -------\n 1.5      -2\n2.25\t1000\n   3  1234.5\n",
        "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"2,25\",\"1000\"\n\"3\",\"1 234,5\"\n",
        "x,y\n1.5,\xE2\x88\x92\x32\n2.25,\"1,000.0\"\n3,\"1,234.5\"\n",
        "Results of run 3\nMade on 2020-01-02, by hand\n\nx,y\n1.5,-2\n2.25,1000\n3,1234.5\n",
        "Results;;\nSample;12;\n;;\n;x;y\n;1,5;-2\n;2,25;1000\n;3;1234,5\n;;\n",
        "Results of run 3\nx y\n1.5 -2\n2.25 1000\n3 1234.5\n",
        "sep=;\nx;y\n(s);[m]\n1,5;-2\n2,25;1000\n3;1234,5\n",
        "# made by a script\n# x y\n1.5 -2\n# a note, \"open\n2.25 1000\n#9 9\n3 1234.5\n",
        "#x,y\n1.5,-2\n2.25,1000\n3,1234.5\n",
        "who,y,when,x\n\"A, \"\"B\"\"\n9,9,9,9\",-2,01.02.2020,1.5\n5\" pipe,1000,,2.25\n#3,1234.5,NaN,3\n",
        "id,x,y\na,1.5,-2\nb,2.25,1000\nmean,3,1234.5\n",
        "x,y,note\n1.5,-2\n2.25,1000,late; run 12 of 20\n3,1234.5\n",
        "| x | y |\n|---|---|\n| 1.5 | -2 |\n| 2.25 | 1000 |\n| 3 | 1234.5 |\n",
    };
    for (int k = 0; k < CORRIE_COUNT_OF(forms); k++)
        assert_holds_expected(*state, forms[k], strlen(forms[k]), NULL, true);

    char wide[128] = "\xFF\xFE";
    for (size_t k = 0; forms[4][k]; k++)
        wide[2 + 2 * k] = forms[4][k];
    assert_holds_expected(*state, wide, 2 + 2 * strlen(forms[4]), NULL, true);
}

static void tables_need_no_header(void **state) {
    static const char repeated[] = "%%MatrixMarket matrix coordinate real general\n"
                                   "3 2 7\n3 2 1234.5\n1 1 1\n2 1 2.25\n3 1 3\n1 2 -2\n2 2 1e3\n1 1 .5";
    static const char *const forms[] = {
        "1.5,-2\n2.25,1000\n3,1234.5\n",
        "1,5;-2\n2,25;1000\n3;1234,5\n",
        "A title of some words\n\n1.5 -2\n2.25 1000\n3 1234.5\n",
        "1.5,\t-2,\n2.25,\t1000,\n3,\t1234.5,\n",
        "%%MatrixMarket matrix array real general\n3 2\n1.5\n2.25\n3\n-2\n1000\n1234.5\n",
        repeated,
    };
    for (int k = 0; k < CORRIE_COUNT_OF(forms); k++)
        assert_holds_expected(*state, forms[k], strlen(forms[k]), NULL, false);
}

/* Reads a table and asks for all its columns. */
static corrie_status read_whole(corrie_context *context, const char *text, size_t size) {
    corrie_table *table;
    corrie_array view;
    CORRIE_TRY(parse_table(context, text, size, NULL, &table));
    const corrie_status status = corrie_table_columns(table, 0, corrie_table_cols(table), &view);
    corrie_table_destroy(table);
    return status;
}

static void what_is_ambiguous_or_damaged_is_refused(void **state) {
    static const refusal cases[] = {
        {"1,5\n2,25\n", CORRIE_SYNTAX_ERROR, "in:1: \"1,5\" is ambiguous"},
        {"x;y\n1;1,234\n2;5\n", CORRIE_SYNTAX_ERROR, "in:2: \"1,234\" in column \"y\" is ambiguous"},
        {"x;y\n1;2\n1;1.234\n", CORRIE_SYNTAX_ERROR, "in:3: \"1.234\" in column \"y\" is ambiguous"},
        {"x\ty\n1,5\t1.234\n", CORRIE_SYNTAX_ERROR, "in:2: \"1.234\" in column \"y\" is ambiguous"},
        {"x,y\n1.5,\"1,234\"\n", CORRIE_SYNTAX_ERROR, "in:2: \"1,234\" in column \"y\" is ambiguous"},
        {"x;y\n1;1,5\n2;2.5\n", CORRIE_SYNTAX_ERROR, "in:3: \"2.5\" in column \"y\" has another decimal mark"},
        {"x,y\n1,5,2,5\n3,5,4,5\n", CORRIE_SYNTAX_ERROR, "in:1: the header has 2 cells, but the rows have 4"},
        {"x,y\n1,2\n3\n4,5\n", CORRIE_SYNTAX_ERROR, "in:3: expected a row of 2 cells, found 1"},
        {"x,y\n1,2\n3,4,5\n4,5\n", CORRIE_SYNTAX_ERROR, "in:3: expected a row of 2 cells, found 3"},
        {"7\n1 2\n3 4\n", CORRIE_SYNTAX_ERROR, "in:1: expected a row of 2 cells"},
        {"100 200\n300 400\n500\n", CORRIE_SYNTAX_ERROR, "in:3: expected a row of 2 cells"},
        {"x,y\n1,2\n3,\"4\n5,6\n", CORRIE_SYNTAX_ERROR, "in:3: a quote opens"},
        {"x,y\n1,2\n3,\n", CORRIE_INVALID_DATA, "in:3: \"\" in column \"y\" is not a finite number"},
        {"x,y\n1,2\n#N/A,3\n", CORRIE_INVALID_DATA, "in:3: \"#N/A\" in column \"x\""},
        {"nan\n1\n2\n", CORRIE_INVALID_DATA, "in:1: \"nan\" in column 1"},
        {"1.5x\n1\n2\n", CORRIE_SYNTAX_ERROR, "in:1: \"1.5x\" in column 1 is not a number"},
        {"x,y\nabc,2\n3,4\n5,6\n", CORRIE_SYNTAX_ERROR, "in:2: \"abc\" in column \"x\""},
        {"x,y\n1,2\nx,y\n3,4\n", CORRIE_SYNTAX_ERROR, "in:3: \"x\" in column \"x\""},
        {"x,y\n1,12%\n2,1e999\n", CORRIE_SYNTAX_ERROR, "in:2: \"12%\""},
        {"$1.5\n1\n2\n", CORRIE_SYNTAX_ERROR, "in:1: \"$1.5\""},
        {"\uFF11\n1\n2\n", CORRIE_SYNTAX_ERROR, "in:1: \"\uFF11\""},
        {"id,x\na,1\nb,2.5\n\nTotal,3.5\n", CORRIE_INVALID_DATA, "in:5: this row holds the sum"},
        {"# nothing\n", CORRIE_SYNTAX_ERROR, "no rows"},
        {"%%MatrixMarket matrix coordinate real general\n1000000 1000000 0\n", CORRIE_TOO_LARGE, "too sparse"},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        assert_fails(*state, read_whole(*state, cases[k].text, strlen(cases[k].text)), cases[k].status,
                     cases[k].message);
}

static void options_settle_what_content_cannot(void **state) {
    static const struct {
        const char *text, *option, *value;
        int64_t rows, cols;
        double last;
    } cases[] = {
        {"1,5\n2,25\n", "decimal", "comma", 2, 1, 2.25}, {"1,5\n2,25\n", "delimiter", "comma", 2, 2, 25},
        {"1,5\n2,25\n", "decimal", "point", 2, 2, 25},   {"1;1.234\n", "decimal", "comma", 1, 2, 1234},
        {"1;1.234\n", "decimal", "point", 1, 2, 1.234},  {"t,2019,2020\n1,2,3\n", "header", "yes", 1, 3, 3},
        {"a;1\n2;3\n4;5\n", "header", "no", 3, 2, 5},    {"1 2 3\nt,v\nsec,volt\n1,2\n", "skip_lines", "1", 1, 2, 2},
    };
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        corrie_file_options options;
        corrie_file_options_init(&options, sizeof options);
        const corrie_option *option;
        for (int j = 0; (option = corrie_option_at(corrie_file_option_table(), j)) != NULL; j++)
            if (strcmp(option->name, cases[k].option) == 0)
                assert_int_equal(corrie_option_parse(option, cases[k].value, &options, (char[99]){0}, 99), CORRIE_OK);
        corrie_table *table;
        corrie_array view;
        assert_ok(*state, parse_table(*state, cases[k].text, strlen(cases[k].text), &options, &table));
        assert_int_equal(corrie_table_rows(table), cases[k].rows);
        assert_int_equal(corrie_table_cols(table), cases[k].cols);
        assert_ok(*state, corrie_table_columns(table, cases[k].cols - 1, 1, &view));
        assert_true(at(&view, view.rows - 1, 0) == cases[k].last);
        corrie_table_destroy(table);
    }
}

static void names_are_found_or_explained(void **state) {
    static const char text[] = "a,Temp (\xB0"
                               "C),a\n1,2,3\n";
    corrie_table *table;
    corrie_array view;
    int64_t col;
    assert_ok(*state, parse_table(*state, text, strlen(text), NULL, &table));
    assert_ok(*state, corrie_table_find(table, "Temp (\u00B0C)", &col));
    assert_int_equal(col, 1);
    assert_fails(*state, corrie_table_find(table, "a", &col), CORRIE_INVALID_DATA, "columns 1 and 3 are both");
    assert_fails(*state, corrie_table_find(table, "b", &col), CORRIE_INVALID_ARGUMENT, "the header has \"a\", \"Temp");
    assert_fails(*state, corrie_table_columns(table, 2, 2, &view), CORRIE_INVALID_ARGUMENT, "it has 3 columns");
    corrie_table_destroy(table);
}

/* Quoted cells span lines and chunks, and only the last row shows which decimal mark the others have. */
static void a_long_table_is_the_same_at_any_thread_count(void **state) {
    (void)state;
    enum {
        ROWS = 30000
    };
    char *text = malloc(40L * ROWS), *end = text + sprintf(text, "note;x;y\n");
    for (int row = 0; row < ROWS; row++)
        end += sprintf(end, "\"a\n1;2;3\nb\";%d,125;%s\n", row % 999 + 1, row >= 20000 ? "?" : "1");
    end += sprintf(end, "last;0,5;1\n");
    for (int threads = 1; threads <= 3; threads++) {
        corrie_context *context = context_with_threads(threads);
        corrie_table *table;
        corrie_array view;
        assert_ok(context, parse_table(context, text, (size_t)(end - text), NULL, &table));
        assert_ok(context, corrie_table_columns(table, 1, 1, &view));
        assert_int_equal(view.rows, ROWS + 1);
        for (int row = 0; row < ROWS; row++)
            assert_true(at(&view, row, 0) == row % 999 + 1.125);
        assert_fails(context, corrie_table_columns(table, 1, 2, &view), CORRIE_INVALID_DATA, "in:60004: \"?\"");
        corrie_table_destroy(table);
        corrie_context_destroy(context);
    }
    free(text);
}

static size_t make_npy(char *to, const char *type, const char *order, const char *shape, const void *data,
                       size_t size) {
    const int length = sprintf(to + 10, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
    memcpy(to, (char[]){(char)0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)length, 0}, 10);
    memcpy(to + 10 + length, data, size);
    return 10 + (size_t)length + size;
}

static void npy_types_and_orders_are_read(void **state) {
    static const float by_columns[6] = {1.5F, 2.25F, 3, -2, 1000, 1234.5F};
    static const struct {
        const char *type, *bytes;
        double value;
    } scalars[] = {{">f8", "\xC0\x04\0\0\0\0\0\0", -2.5},
                   {">f4", "\x3F\xC0\0\0", 1.5},
                   {"<f2", "\0\xC1", -2.5},
                   {"<f2", "\1\0", 0x1p-24},
                   {">i2", "\xFF\xFE", -2},
                   {"<u2", "\xFE\xFF", 65534},
                   {"<i4", "\xFD\xFF\xFF\xFF", -3},
                   {"|i1", "\x80", -128},
                   {"|b1", "\1", 1}};
    char bytes[256];
    assert_holds_expected(*state, bytes, make_npy(bytes, "<f8", "False", "(3, 2)", expected, 48), NULL, false);
    assert_holds_expected(*state, bytes, make_npy(bytes, "<f4", "True", "(3L, 2L)", by_columns, 24), NULL, false);
    for (int k = 0; k < CORRIE_COUNT_OF(scalars); k++) {
        corrie_table *table;
        corrie_array view;
        const size_t size =
            make_npy(bytes, scalars[k].type, "False", k ? "(1,)" : "()", scalars[k].bytes, scalars[k].type[2] & 15);
        assert_ok(*state, parse_table(*state, bytes, size, NULL, &table));
        assert_ok(*state, corrie_table_columns(table, 0, 1, &view));
        assert_true(view.rows == 1 && at(&view, 0, 0) == scalars[k].value);
        corrie_table_destroy(table);
    }
}

static void bad_npy_is_refused(void **state) {
    static const double values[2] = {1, NAN};
    static const struct {
        const char *type;
        refusal shape;
    } cases[] = {
        {"<c16", {"(1,)", CORRIE_UNSUPPORTED, "complex"}},
        {"|O", {"(2,)", CORRIE_UNSUPPORTED, "\"|O\""}},
        {"<f8", {"(2, 1, 1)", CORRIE_UNSUPPORTED, "two dimensions"}},
        {"<f8", {"(1000000, 1000000)", CORRIE_SYNTAX_ERROR, "cut off"}},
        {"<f8", {"(1000000000000,)", CORRIE_TOO_LARGE, "limit"}},
        {"<f8", {"(-2,)", CORRIE_SYNTAX_ERROR, "'shape'"}},
        {"<f8", {"(1,)", CORRIE_SYNTAX_ERROR, "goes on"}},
        {"<f8", {"(2,)", CORRIE_INVALID_DATA, "element [1, 0]"}},
    };
    char bytes[256];
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        assert_fails(
            *state, read_whole(*state, bytes, make_npy(bytes, cases[k].type, "False", cases[k].shape.text, values, 16)),
            cases[k].shape.status, cases[k].shape.message);
    const size_t whole = make_npy(bytes, "<f8", "False", "(3, 2)", expected, sizeof expected);
    for (size_t size = 6; size < whole; size++)
        assert_fails(*state, read_whole(*state, bytes, size), CORRIE_SYNTAX_ERROR, "cut off");
}

static void round_trips_are_exact(void **state) {
    static const char *const names[] = {"a.csv", "a.tsv", "a.txt", "a.mtx", "a.npy", "a.npy.gz", "a"};
    uint64_t seed = 1;
    make_scratch();
    for (int round = 0; round < 140; round++) {
        double values[20];
        for (int k = 0; k < 20; k++) {
            const double whole = (double)(test_random(&seed) % 999);
            values[k] = round % 3 ? whole / (round % 3 == 1 ? 8 : 1) : ldexp(test_normal(&seed), (int)whole - 500);
        }
        corrie_array given = corrie_host_array(values, CORRIE_FLOAT64, 1 + round % 5, 1 + round % 4), view;
        given.row_stride = 1;
        given.col_stride = 5;
        const char *path = scratch_path(names[round % 7]);
        assert_ok(*state, corrie_write_table(*state, path, CORRIE_FORMAT_HARWELL_BOEING, &given, NULL, NULL));
        corrie_table *table = load_table(*state, path);
        assert_ok(*state, corrie_table_columns(table, 0, corrie_table_cols(table), &view));
        assert_true(view.rows == given.rows && view.cols == given.cols);
        for (int64_t k = 0; k < view.rows * view.cols; k++)
            assert_true(at(&view, k / view.cols, k % view.cols) == at(&given, k / view.cols, k % view.cols));
        corrie_table_destroy(table);
    }
    remove_scratch(7);
}

static void written_names_stay_text(void **state) {
    static const char *const names[] = {"=1+1", "a,\"b\"\nc", "12", "nan", "'@x", "it's"}, *const label[] = {"-b1"};
    static const char *const files[] = {"a.tsv", "a.txt", "a.csv"};
    static const int32_t values[6] = {1, 2, 3, 4, 5, -6};
    const corrie_array row = corrie_host_array(values, CORRIE_INT32, 1, 6);
    make_scratch();
    for (int k = 0; k < CORRIE_COUNT_OF(files); k++) {
        assert_ok(*state, corrie_write_table(*state, scratch_path(files[k]), CORRIE_FORMAT_NPY, &row, names, label));
        corrie_table *table = load_table(*state, scratch_path(files[k]));
        for (int col = 0; col < 6; col++)
            assert_string_equal(corrie_table_name(table, col + 1), names[col]);
        corrie_table_destroy(table);
    }
    size_t size;
    char *text = load_bytes(scratch_path("a.csv"), &size);
    assert_string_equal(text, "name,'=1+1,\"a,\"\"b\"\"\nc\",'12,'nan,''@x,it's\n'-b1,1,2,3,4,5,-6\n");
    free(text);
    assert_fails(*state, corrie_write_table(*state, scratch_path("a.g2o"), CORRIE_FORMAT_NPY, &row, NULL, NULL),
                 CORRIE_UNSUPPORTED, "ending");
    remove_scratch(3);
}

static corrie_status read_tables(corrie_context *context) {
    static const char market[] = "%%MatrixMarket vector coordinate real general\n3 1\n2 1.5\n";
    char bytes[256];
    CORRIE_TRY(read_whole(context, "x,y\n1,2\n", 8));
    CORRIE_TRY(read_whole(context, "\xFE\xFF\0\x31", 4));
    CORRIE_TRY(read_whole(context, market, strlen(market)));
    return read_whole(context, bytes, make_npy(bytes, "<f8", "False", "(6,)", expected, sizeof expected));
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, read_tables);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(spreadsheet_forms_give_the_same_columns),
    cmocka_unit_test(tables_need_no_header),
    cmocka_unit_test(what_is_ambiguous_or_damaged_is_refused),
    cmocka_unit_test(options_settle_what_content_cannot),
    cmocka_unit_test(names_are_found_or_explained),
    cmocka_unit_test(a_long_table_is_the_same_at_any_thread_count),
    cmocka_unit_test(npy_types_and_orders_are_read),
    cmocka_unit_test(bad_npy_is_refused),
    cmocka_unit_test(round_trips_are_exact),
    cmocka_unit_test(written_names_stay_text),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_tables = {TEST_SUITE(tests), .host_only = true};
