/* Matrices under a memory limit: the GPU streams them, and the CPU says how much it needed. */
#include <math.h>

#include "sparse/systems.h"

enum {
    NODES = 150,
    UNKNOWNS = 16,
    ROWS = NODES * UNKNOWNS
};

static corrie_context *limited_context(const corrie_context *like, int64_t limit) {
    corrie_context_options options = test_options_like(like);
    options.memory_limit = limit;
    corrie_context *context = NULL;
    assert_int_equal(corrie_context_create(&options, &context), CORRIE_OK);
    return context;
}

typedef struct answers {
    double product[ROWS], norm;
    int64_t levels, iterations;
    corrie_matrix_info info;
} answers;

static void answer(corrie_context *context, test_entries *a, bool half, answers *out) {
    corrie_matrix_options storage = test_matrix_options();
    storage.half_storage = half;
    corrie_matrix *matrix = NULL;
    a->value[a->count - 1] *= 2;
    assert_ok(context, test_entries_to_matrix(context, a, &storage, &matrix));
    a->value[a->count - 1] /= 2;
    const corrie_array values = corrie_host_array(a->value, CORRIE_FLOAT64, a->count, 1);
    assert_ok(context, corrie_matrix_set_values(matrix, &values));
    out->info = test_matrix_info(matrix);
    assert_ok(context, corrie_matrix_frobenius_norm(matrix, &out->norm));
    assert_ok(context, corrie_matrix_level_sets(matrix, CORRIE_TRIANGLE_LOWER, NULL, NULL, &out->levels));

    double *b = test_entries_vector(a, ROWS, 1), *x = test_entries_vector(a, ROWS, 2);
    const corrie_array in = corrie_host_array(x, CORRIE_FLOAT64, ROWS, 1);
    const corrie_array product = corrie_host_array(out->product, CORRIE_FLOAT64, ROWS, 1);
    assert_ok(context, corrie_matrix_multiply(matrix, 1, &in, 0, &product));

    corrie_solver_options options = test_cg_options();
    options.tolerance = 1e-2;
    corrie_solver *solver = NULL;
    corrie_solver_report report;
    assert_ok(context, corrie_solver_create(matrix, &options, &solver));
    assert_ok(context, test_solve_vector(solver, ROWS, b, x, &report));
    assert_true(test_entries_residual(a, b, x) <= options.tolerance);
    out->iterations = report.iterations;
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
}

static void gives_the_same_answers(void **state) {
    if (!corrie_on_gpu(*state))
        skip();
    test_entries a = test_entries_grid(*state, NODES, 12, UNKNOWNS, false);
    for (int half = 0; half < 2; half++) {
        answers whole, streamed;
        answer(*state, &a, half, &whole);
        assert_int_equal(whole.info.streamed_bytes, 0);
        for (int quarters = 1; quarters <= 3; quarters += 2) {
            const int64_t limit = whole.info.resident_bytes / 4 * quarters;
            corrie_context *context = limited_context(*state, limit);
            answer(context, &a, half, &streamed);
            assert_true(streamed.info.streamed_bytes > 0);
            assert_true(quarters == 1 || streamed.info.resident_bytes > limit / 2);
            assert_int_equal(streamed.levels, whole.levels);
            assert_near((double)streamed.iterations, (double)whole.iterations, 1);
            assert_near(streamed.norm / whole.norm, 1, 1e-14);
            for (int i = 0; i < ROWS; i++)
                assert_near(streamed.product[i], whole.product[i], 1e-12);
            assert_int_equal(context->memory_in_use, 0);
            corrie_context_destroy(context);
        }
    }
    test_entries_free(&a);
}

static void streams_long_rows_and_transposes(void **state) {
    if (!corrie_on_gpu(*state))
        skip();
    test_entries a = test_entries_empty(*state, 90, 2000);
    for (int row = 0; row < a.rows; row++)
        for (int col = row % 7; col < a.cols; col += 1 + row % 5 * (row % 5))
            test_entries_add(&a, row, col, cos(row + 3 * col));
    corrie_context *context = limited_context(*state, 400000);
    corrie_matrix *matrix = NULL;
    assert_ok(context, test_entries_to_matrix(context, &a, NULL, &matrix));
    assert_true(test_matrix_info(matrix).streamed_bytes > 0);
    test_entries_check_products(context, &a, matrix);
    corrie_matrix_destroy(matrix);
    corrie_context_destroy(context);
    test_entries_free(&a);
}

static void says_how_much_was_needed(void **state) {
    test_entries large = test_entries_grid(*state, 20000, 100, 1, true),
                 small = test_entries_grid(*state, 9, 3, 1, false);
    corrie_context *context = limited_context(*state, 100000);
    corrie_matrix *matrix = NULL;
    assert_fails(context, test_entries_to_matrix(context, &large, NULL, &matrix), CORRIE_OUT_OF_MEMORY,
                 "bytes were needed");
    assert_ok(context, test_entries_to_matrix(context, &small, NULL, &matrix));
    test_entries_check_products(context, &small, matrix);
    corrie_matrix_destroy(matrix);
    corrie_context_destroy(context);
    test_entries_free(&large);
    test_entries_free(&small);
}

static void refuses_more_rows_than_the_host_can_hold(void **state) {
    if (corrie_on_gpu(*state))
        skip();
    corrie_context *context = limited_context(*state, INT64_C(20) << 30);
    test_entries a = test_entries_empty(*state, 2000000000, 2000000000);
    test_entries_add(&a, 0, 0, 1);
    corrie_matrix *matrix = NULL;
    assert_fails(context, test_entries_to_matrix(context, &a, NULL, &matrix), CORRIE_OUT_OF_MEMORY, "2000000000 rows");
    corrie_context_destroy(context);
    test_entries_free(&a);
}

static corrie_status stream_a_little(corrie_context *context) {
    enum {
        ORDER = 40
    };
    int32_t rows[ORDER * ORDER], cols[ORDER * ORDER];
    double values[ORDER * ORDER], norm = 0;
    for (int k = 0; k < ORDER * ORDER; k++) {
        rows[k] = k % ORDER;
        cols[k] = k / ORDER;
        values[k] = 1;
    }
    const test_entries a = {
        .rows = ORDER, .cols = ORDER, .count = CORRIE_COUNT_OF(values), .row = rows, .col = cols, .value = values};
    const corrie_array view = corrie_host_array(values, CORRIE_FLOAT64, a.count, 1);
    corrie_matrix *matrix = NULL;
    context->options.memory_limit = corrie_on_gpu(context) ? 50000 : CORRIE_AUTO;
    corrie_status status = test_entries_to_matrix(context, &a, NULL, &matrix);
    status = status ? status : corrie_matrix_set_values(matrix, &view);
    status = status ? status : corrie_matrix_frobenius_norm(matrix, &norm);
    corrie_matrix_destroy(matrix);
    assert_true(status != CORRIE_OK || fabs(norm - ORDER) < 1e-12);
    return status;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, stream_a_little);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(gives_the_same_answers),          cmocka_unit_test(streams_long_rows_and_transposes),
    cmocka_unit_test(says_how_much_was_needed),        cmocka_unit_test(refuses_more_rows_than_the_host_can_hold),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_streaming = {TEST_SUITE(tests)};
