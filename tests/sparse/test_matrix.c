/* Making matrices, and their products, against sums over the triplets. */
#include <math.h>

#include "core/array.h"
#include "sparse/matrix.h"
#include "sparse/systems.h"

static void check_matrix(corrie_context *context, test_entries *a, const corrie_matrix_options *options) {
    corrie_matrix *matrix = NULL;
    assert_ok(context, test_entries_to_matrix(context, a, options, &matrix));
    test_entries_check_products(context, a, matrix);
    for (int64_t k = 0; k < a->count; k++)
        a->value[k] *= 1 + 0.25 * ((a->row[k] + a->col[k]) % 3);
    const corrie_array values = corrie_host_array(a->value, CORRIE_FLOAT64, a->count, 1);
    assert_ok(context, corrie_matrix_set_values(matrix, &values));
    test_entries_check_products(context, a, matrix);
    corrie_matrix_destroy(matrix);
}

static void multiplies_at_awkward_sizes(void **state) {
    const int64_t sizes[][2] = {{0, 0},    {0, 5},   {5, 0},   {1, 1},       {1, 1025},
                                {1025, 1}, {31, 33}, {33, 31}, {1025, 1025}, {65, 70000}};
    corrie_matrix_options options = test_matrix_options();
    for (int k = 0; k < CORRIE_COUNT_OF(sizes); k++) {
        test_entries a = test_entries_ragged(*state, sizes[k][0], sizes[k][1], (uint64_t)k);
        for (int single = 0; single < (sizes[k][1] < 2000 ? 2 : 1); single++) {
            options.precision = single ? CORRIE_SINGLE : CORRIE_DOUBLE;
            check_matrix(*state, &a, &options);
        }
        test_entries_free(&a);
    }
    test_entries none = test_entries_empty(*state, 40, 7);
    check_matrix(*state, &none, NULL);
    test_entries_free(&none);
}

/* Rows that repeat along the diagonal, with gaps: every length of batch, near and far columns, and some long rows. */
static void multiplies_by_stencils(void **state) {
    for (int width = 1; width <= 40; width += width < 10 ? 1 : 10) {
        test_entries a = test_entries_empty(*state, 135, 200 + (width % 2 ? 0 : 70000));
        for (int row = 0; row < a.rows; row++)
            for (int k = 0; k < (row % 50 == 49 ? row % 3 * width / 2 : width); k++)
                test_entries_add(&a, row, k == 1 ? a.cols - a.rows + row : row + k, cos(row * 41 + k));
        corrie_matrix *matrix = NULL;
        assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
        double *x = test_entries_vector(&a, a.cols, 1), y[135] = {0};
        x[0] = INFINITY; /* only the first row may feel it */
        const double *expected = test_entries_times(&a, false, x);
        const corrie_array in = corrie_host_array(x, CORRIE_FLOAT64, a.cols, 1),
                           out = corrie_host_array(y, CORRIE_FLOAT64, a.rows, 1);
        assert_ok(*state, corrie_matrix_multiply(matrix, 1, &in, 0, &out));
        assert_true(y[0] == INFINITY);
        for (int row = 1; row < a.rows; row++)
            assert_near(y[row], expected[row], 1e-13);
        corrie_matrix_destroy(matrix);
        test_entries_free(&a);
    }
}

static void multiplies_by_scattered_rows(void **state) {
    test_entries a = test_entries_empty(*state, 100, 200000);
    for (int row = 0; row < a.rows; row++)
        for (int k = 0; k < row % 11; k++)
            test_entries_add(&a, row, row % 2 * 190000 + 7 * k, cos(row + k));
    corrie_matrix *matrix = NULL;
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    double *x = test_entries_vector(&a, a.cols, 1), y[100] = {0};
    const double *expected = test_entries_times(&a, false, x);
    const corrie_array in = corrie_host_array(x, CORRIE_FLOAT64, a.cols, 1),
                       out = corrie_host_array(y, CORRIE_FLOAT64, a.rows, 1);
    assert_ok(*state, corrie_matrix_multiply(matrix, 1, &in, 0, &out));
    for (int row = 0; row < a.rows; row++)
        assert_near(y[row], expected[row], 1e-13);
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

/* Large enough for the CPU to cut it into bands. */
static void solves_with_scattered_columns(void **state) {
    if (test_is_quick() && corrie_on_gpu(*state))
        skip();
    const int n = 400001;
    test_entries a = test_entries_empty(*state, n, n);
    uint64_t seed = 9;
    for (int row = 0; row < n; row++) {
        test_entries_add(&a, row, row, 1);
        for (int k = 0; k < 3; k++) {
            const int col = (int)(test_random(&seed) % n);
            test_entries_add(&a, row, col, 0.03125);
            test_entries_add(&a, col, row, 0.03125);
        }
    }
    corrie_matrix_options options = test_matrix_options();
    for (int single = 1; single >= 0; single--) {
        options.precision = single ? CORRIE_SINGLE : CORRIE_DOUBLE;
        check_matrix(*state, &a, &options);
    }
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    const corrie_solver_options cg = test_cg_options();
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    if (!corrie_on_gpu(*state))
        assert_string_equal(test_matrix_info(matrix).storage, "column bands");
    assert_ok(*state, corrie_solver_create(matrix, &cg, &solver));
    double *expected = test_entries_vector(&a, n, 1), *x = test_entries_vector(&a, n, 2);
    assert_ok(*state, test_solve_vector(solver, n, test_entries_times(&a, false, expected), x, NULL));
    for (int row = 0; row < n; row++)
        assert_near(x[row], expected[row], 1e-5);
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

static void mirrors_a_triangle(void **state) {
    corrie_matrix_options options = test_matrix_options();
    for (int k = 0; k < 6; k++) {
        test_entries a = test_entries_grid(*state, k % 3 ? 100 : 1200, 10, k % 3 + 1, true);
        options.mirror = (corrie_triangle)(k % 3);
        options.half_storage = k / 3;
        options.precision = k == 4 ? CORRIE_SINGLE : CORRIE_DOUBLE;
        check_matrix(*state, &a, &options);
        test_entries_free(&a);
    }
}

static void reports_the_whole_matrix_in_either_storage(void **state) {
    test_entries a = test_entries_grid(*state, 108, 12, 1, false);
    double expected_norm = 0;
    for (int64_t k = 0; k < a.count; k++)
        expected_norm = hypot(expected_norm, a.value[k] *= 1e200);
    corrie_matrix_options options = test_matrix_options();
    for (options.half_storage = 0; options.half_storage < 2; options.half_storage++) {
        corrie_matrix *matrix = NULL;
        double norm = 0;
        int64_t levels = 0;
        assert_ok(*state, test_entries_to_matrix(*state, &a, &options, &matrix));
        assert_ok(*state, corrie_matrix_frobenius_norm(matrix, &norm));
        assert_ok(*state, corrie_matrix_level_sets(matrix, CORRIE_TRIANGLE_LOWER, NULL, NULL, &levels));
        assert_near(norm / expected_norm, 1, 1e-14);
        assert_int_equal(levels, 12 + 9 - 1);
        assert_int_equal(test_matrix_info(matrix).nonzeros, a.count);
        corrie_csr_pattern pattern;
        assert_ok(*state, corrie_matrix_host_pattern(matrix, &a.arena, &pattern));
        assert_int_equal(pattern.offsets[a.rows], a.count);
        corrie_matrix_destroy(matrix);
    }
    test_entries_free(&a);
}

/* The entries, as the library holds them, in CSR order. */
static void check_entries(corrie_context *context, corrie_matrix *matrix, int count, const int32_t *columns,
                          const double *values) {
    corrie_arena arena = {.context = context};
    corrie_csr_pattern pattern;
    double *stored = corrie_backend_alloc(&arena, count, sizeof *stored), seen[8];
    assert_int_equal(test_matrix_info(matrix).nonzeros, count);
    assert_ok(context, corrie_matrix_host_pattern(matrix, &arena, &pattern));
    assert_ok(context, corrie_matrix_copy_values(matrix, stored));
    assert_ok(context, corrie_download(context, seen, stored, (size_t)count * sizeof *seen));
    assert_memory_equal(pattern.columns, columns, (size_t)count * sizeof *columns);
    assert_memory_equal(seen, values, (size_t)count * sizeof *values);
    corrie_arena_release(&arena);
    corrie_matrix_destroy(matrix);
}

static void takes_every_layout(void **state) {
    corrie_context *context = *state;
    const int64_t offsets[] = {1, 5, 5, 7}, indices[] = {3, 1, 3, 3, 2, 1};
    const double values[] = {1e16, 4, 1, -1e16, 0, 6}; /* the repeats cancel only in this order */
    corrie_arena arena = {.context = context};
    const corrie_array offset_view = corrie_host_array(offsets, CORRIE_INT64, 4, 1);
    const corrie_array index_view =
        corrie_backend_array(context, corrie_backend_clone(&arena, indices, 6, sizeof *indices), CORRIE_INT64, 6, 1);
    const corrie_array value_view =
        corrie_backend_array(context, corrie_backend_clone(&arena, values, 6, sizeof *values), CORRIE_FLOAT64, 6, 1);
    corrie_matrix_options options = test_matrix_options();
    options.index_base = 1;
    corrie_matrix *matrix = NULL;
    assert_ok(context,
              corrie_matrix_from_csr(context, 3, 3, &offset_view, &index_view, &value_view, &options, &matrix));
    check_entries(context, matrix, 4, (int32_t[]){0, 2, 0, 1}, (double[]){4, 0, 6, 0});
    assert_ok(context,
              corrie_matrix_from_csc(context, 3, 3, &offset_view, &index_view, &value_view, &options, &matrix));
    check_entries(context, matrix, 4, (int32_t[]){0, 2, 2, 0}, (double[]){4, 6, 0, 0});
    options.mirror = CORRIE_TRIANGLE_LOWER;
    assert_ok(context,
              corrie_matrix_from_csr(context, 3, 3, &offset_view, &index_view, &value_view, &options, &matrix));
    check_entries(context, matrix, 5, (int32_t[]){0, 2, 2, 0, 1}, (double[]){4, 6, 0, 6, 0});
    corrie_arena_release(&arena);
}

static void check_refusal(corrie_context *context, const int32_t *offsets, const double *columns, const double *values,
                          const corrie_matrix_options *options, const char *message) {
    const corrie_array offset_view = corrie_host_array(offsets, CORRIE_INT32, 3, 1);
    const corrie_array column_view = corrie_host_array(columns, CORRIE_FLOAT64, 3, 1);
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT64, 3, 1);
    corrie_matrix *matrix = NULL;
    assert_fails(context,
                 corrie_matrix_from_csr(context, 2, 2, &offset_view, &column_view, &value_view, options, &matrix),
                 CORRIE_INVALID_DATA, message);
    assert_null(matrix);
}

static void refuses_bad_entries_by_position(void **state) {
    const int32_t offsets[] = {0, 2, 3};
    const double columns[] = {0, 1, 1}, values[] = {1, 2, 3};
    check_refusal(*state, (int32_t[]){1, 2, 3}, columns, values, NULL, "row offset 0 is 1");
    check_refusal(*state, (int32_t[]){0, -7, 3}, columns, values, NULL, "row offset 1 is -7");
    check_refusal(*state, (int32_t[]){0, 9999, 3}, columns, values, NULL, "row offset 1 is 9999");
    check_refusal(*state, (int32_t[]){0, 1, 2}, columns, values, NULL, "row offset 2 is 2");
    check_refusal(*state, offsets, (double[]){0, 2, 1}, values, NULL, "entry 1 has the column index 2");
    check_refusal(*state, offsets, (double[]){0, 1, 0.5}, values, NULL, "entry 2 has the column index 0.5");
    check_refusal(*state, offsets, (double[]){0x1p32, 1, 1}, values, NULL, "index 4294967296");
    check_refusal(*state, offsets, columns, (double[]){1, 2, NAN}, NULL, "entry 2 has the value nan");
    check_refusal(*state, offsets, (double[]){1, 1, 0}, (double[]){INFINITY, 2, 3}, NULL, "entry 0 has the value inf");
    check_refusal(*state, offsets, (double[]){1, 1, 0}, (double[]){1e308, 1e308, 3}, NULL, "summed with its repeats");
    corrie_matrix_options options = test_matrix_options();
    options.precision = CORRIE_SINGLE;
    check_refusal(*state, offsets, columns, (double[]){1, 1e40, 3}, &options, "entry 1 is too large for single");
    options.half_storage = 1;
    check_refusal(*state, offsets, columns, values, &options, "entry (0, 1) differs from entry (1, 0)");
}

static void refuses_what_is_too_large_before_any_work(void **state) {
    const int32_t zero = 0;
    corrie_array huge = corrie_host_array(&zero, CORRIE_INT32, INT64_C(3) << 30, 1);
    huge.row_stride = 0;
    corrie_matrix *matrix = NULL;
    assert_fails(*state, corrie_matrix_from_triplets(*state, 1, 1, &huge, &huge, &huge, NULL, &matrix),
                 CORRIE_TOO_LARGE, "too many to sort");
    assert_fails(*state, corrie_matrix_from_triplets(*state, INT64_C(1) << 31, 1, &huge, &huge, &huge, NULL, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 1 rows");
    assert_fails(*state, corrie_matrix_from_csr(*state, 1, 1, NULL, &huge, &huge, NULL, &matrix),
                 CORRIE_INVALID_ARGUMENT, "row_offsets");
}

static void keeps_old_values_if_new_ones_are_refused(void **state) {
    test_entries a = test_entries_ragged(*state, 50, 50, 1);
    corrie_matrix *matrix = NULL;
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    double *spoilt = test_entries_vector(&a, a.count, 2);
    spoilt[17] = NAN;
    corrie_array values = corrie_host_array(spoilt, CORRIE_FLOAT64, a.count, 1);
    assert_fails(*state, corrie_matrix_set_values(matrix, &values), CORRIE_INVALID_DATA, "entry 17");
    values.rows--;
    assert_fails(*state, corrie_matrix_set_values(matrix, &values), CORRIE_INVALID_ARGUMENT, "values");
    test_entries_check_products(*state, &a, matrix);
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

static void multiplies_in_place_and_by_several_columns(void **state) {
    test_entries a = test_entries_ragged(*state, 70, 70, 4);
    corrie_matrix *matrix = NULL;
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    double *x = test_entries_vector(&a, 140, 1);
    const double *expected[] = {test_entries_times(&a, false, x), test_entries_times(&a, false, x + 70)};
    corrie_array view =
        corrie_backend_array(*state, corrie_backend_clone(&a.arena, x, 140, sizeof *x), CORRIE_FLOAT64, 70, 2);
    view.row_stride = 1;
    view.col_stride = 70;
    assert_ok(*state, corrie_matrix_multiply(matrix, 1, &view, 0, &view));
    assert_ok(*state, corrie_download(*state, x, view.data, 140 * sizeof *x));
    for (int i = 0; i < 140; i++)
        assert_near(x[i], expected[i / 70][i % 70], 1e-12);
    view.type = CORRIE_INT64;
    assert_fails(*state, corrie_matrix_multiply(matrix, 1, &view, 0, &view), CORRIE_INVALID_ARGUMENT, "y must hold");
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

static void sums_vectors_at_any_scale(void **state) {
    const int64_t counts[] = {0, 1, 31, 33, 1025, 40001};
    const double scales[] = {1, 1e-170, 1e170};
    test_entries holder = test_entries_empty(*state, 0, 0);
    for (int k = 0; k < 3 * CORRIE_COUNT_OF(counts); k++) {
        const int64_t count = counts[k / 3];
        double *x = test_entries_vector(&holder, count, 1), dot = 0, squares = 0, result = NAN;
        float *y = corrie_host_alloc(&holder.arena, count, sizeof *y);
        for (int64_t i = 0; i < count; i++) {
            y[i] = (float)(i % 7);
            dot += x[i] * y[i];
            squares += x[i] * x[i];
            x[i] *= scales[k % 3];
        }
        const corrie_array x_view = corrie_host_array(x, CORRIE_FLOAT64, count, 1);
        const corrie_array y_view = corrie_host_array(y, CORRIE_FLOAT32, count, 1);
        const corrie_array out = corrie_host_array(&result, CORRIE_FLOAT64, 1, 1);
        assert_ok(*state, corrie_dot(*state, &x_view, &y_view, &out));
        assert_near(result / scales[k % 3], dot, 1e-10);
        assert_ok(*state, corrie_norm(*state, &x_view, &out));
        assert_near(result / scales[k % 3], sqrt(squares), 1e-11);
        assert_ok(*state, corrie_dot(*state, &y_view, &y_view, &out));
        const double exact = result;
        assert_ok(*state, corrie_norm(*state, &y_view, &out));
        assert_near(result, sqrt(exact), 0);
    }
    test_entries_free(&holder);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(multiplies_at_awkward_sizes),
    cmocka_unit_test(multiplies_by_stencils),
    cmocka_unit_test(multiplies_by_scattered_rows),
    cmocka_unit_test(solves_with_scattered_columns),
    cmocka_unit_test(mirrors_a_triangle),
    cmocka_unit_test(reports_the_whole_matrix_in_either_storage),
    cmocka_unit_test(takes_every_layout),
    cmocka_unit_test(refuses_bad_entries_by_position),
    cmocka_unit_test(refuses_what_is_too_large_before_any_work),
    cmocka_unit_test(keeps_old_values_if_new_ones_are_refused),
    cmocka_unit_test(multiplies_in_place_and_by_several_columns),
    cmocka_unit_test(sums_vectors_at_any_scale),
};

const test_suite suite_matrix = {TEST_SUITE(tests)};
