/* The public ordering of a matrix. */
#include "core/base.h"
#include "support/support.h"

#include <stdio.h>

enum {
    N = 200
};

/* An arrow that points up: row 0 is joined to every other. Only the lower triangle is given. */
static corrie_status make_arrow(corrie_context *context, int64_t cols, int32_t base, corrie_matrix **matrix) {
    int32_t i[2 * N], j[2 * N];
    double values[2 * N];
    for (int32_t k = 0; k < 2 * N; k++) {
        i[k] = base + k % N;
        j[k] = base + (k < N ? k : 0);
        values[k] = 1;
    }
    const corrie_array rows = corrie_host_array(i, CORRIE_INT32, CORRIE_COUNT_OF(i), 1);
    const corrie_array columns = corrie_host_array(j, CORRIE_INT32, CORRIE_COUNT_OF(j), 1);
    const corrie_array entries = corrie_host_array(values, CORRIE_FLOAT64, CORRIE_COUNT_OF(values), 1);
    corrie_matrix_options options;
    corrie_matrix_options_init(&options, sizeof options);
    options.index_base = base;
    return corrie_matrix_from_triplets(context, N, cols, &rows, &columns, &entries, &options, matrix);
}

static corrie_ordering_options options_for(corrie_ordering_method ordering) {
    corrie_ordering_options options;
    corrie_ordering_options_init(&options, sizeof options);
    options.ordering = ordering;
    return options;
}

static void an_arrow_is_turned_round(void **state) {
    corrie_matrix *matrix;
    assert_ok(*state, make_arrow(*state, N, 0, &matrix));
    corrie_ordering_report report = {.size = sizeof report};
    corrie_ordering_options options = options_for(CORRIE_ORDERING_NATURAL);
    assert_ok(*state, corrie_matrix_order(matrix, &options, NULL, &report));
    assert_int_equal(report.ordering, CORRIE_ORDERING_NATURAL);
    assert_int_equal(report.factor_nonzeros, N * (N + 1) / 2);
    assert_int_equal(report.tree_height, N);
    assert_near(report.factor_flops, N * (N + 1) * (2 * N + 1) / 6.0, 1e-6);

    int64_t order[N] = {0};
    const corrie_array permutation = corrie_host_array(order, CORRIE_INT64, N, 1);
    for (int32_t base = 0; base < 2; base++) {
        corrie_matrix_destroy(matrix);
        assert_ok(*state, make_arrow(*state, N, base, &matrix));
        options = options_for(CORRIE_ORDERING_AUTO);
        assert_ok(*state, corrie_matrix_order(matrix, &options, &permutation, NULL));
        assert_int_equal(order[N - 1], base);
        options.ordering = CORRIE_ORDERING_GIVEN;
        assert_ok(*state, corrie_matrix_order(matrix, &options, &permutation, &report));
        assert_int_equal(report.factor_nonzeros, 2 * N - 1);
    }
    corrie_matrix_destroy(matrix);
}

static void bad_arguments_are_refused(void **state) {
    corrie_matrix *matrix;
    assert_ok(*state, make_arrow(*state, N + 1, 0, &matrix));
    assert_fails(*state, corrie_matrix_order(matrix, NULL, NULL, NULL), CORRIE_INVALID_ARGUMENT, "square");
    corrie_matrix_destroy(matrix);

    assert_ok(*state, make_arrow(*state, N, 0, &matrix));
    double order[N];
    for (int k = 0; k < N; k++)
        order[k] = k;
    corrie_array permutation = corrie_host_array(order, CORRIE_FLOAT64, N, 1);
    const corrie_ordering_options given = options_for(CORRIE_ORDERING_GIVEN);
    assert_fails(*state, corrie_matrix_order(matrix, &given, NULL, NULL), CORRIE_INVALID_ARGUMENT, "permutation");
    const double wrong[] = {3, -1, N, 7.5, 1e30};
    for (int k = 0; k < 5; k++) {
        order[7] = wrong[k];
        assert_fails(*state, corrie_matrix_order(matrix, &given, &permutation, NULL), CORRIE_INVALID_DATA,
                     k == 0 ? "offsets 3 and 7" : "offset 7");
    }
    permutation.type = CORRIE_UINT8;
    assert_fails(*state, corrie_matrix_order(matrix, NULL, &permutation, NULL), CORRIE_INVALID_ARGUMENT, "type");
    permutation = corrie_host_array(order, CORRIE_FLOAT64, N - 1, 1);
    assert_fails(*state, corrie_matrix_order(matrix, NULL, &permutation, NULL), CORRIE_INVALID_ARGUMENT, "permutation");
    const corrie_ordering_options unknown = options_for((corrie_ordering_method)9);
    assert_fails(*state, corrie_matrix_order(matrix, &unknown, NULL, NULL), CORRIE_INVALID_ARGUMENT, "ordering");
    corrie_matrix_destroy(matrix);
}

/* The counts are of METIS 5.1's orders, with its default options. */
static void real_matrices_fill_about_as_with_metis(void **state) {
    static const struct {
        const char *name;
        double nonzeros;
    } cases[] = {{"1138_bus", 3550}, {"bcsstk14", 117132}, {"nos7", 22039}, {"nasa4704", 276098}};
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++) {
        char path[64];
        snprintf(path, sizeof path, "matrices/spd/%s.mtx.gz", cases[k].name);
        corrie_file *file;
        corrie_triplets *t;
        corrie_matrix *matrix;
        corrie_ordering_report report = {.size = sizeof report};
        assert_ok(*state, corrie_file_open(*state, test_data_path(path), NULL, &file));
        assert_ok(*state, corrie_file_read_triplets(file, &t));
        assert_ok(*state, corrie_matrix_from_triplets(*state, t->rows, t->cols, &t->row_indices, &t->col_indices,
                                                      &t->values, NULL, &matrix));
        assert_ok(*state, corrie_matrix_order(matrix, NULL, NULL, &report));
        assert_true((double)report.factor_nonzeros <= 1.1 * cases[k].nonzeros);
        corrie_matrix_destroy(matrix);
        corrie_triplets_destroy(t);
        corrie_file_destroy(file);
    }
}

static corrie_status order_an_arrow(corrie_context *context) {
    int32_t order[N] = {0};
    const corrie_array permutation = corrie_host_array(order, CORRIE_INT32, N, 1);
    corrie_matrix *matrix = NULL;
    corrie_status status = make_arrow(context, N, 0, &matrix);
    if (status == CORRIE_OK)
        status = corrie_matrix_order(matrix, NULL, &permutation, NULL);
    corrie_matrix_destroy(matrix);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, order_an_arrow);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(an_arrow_is_turned_round),
    cmocka_unit_test(bad_arguments_are_refused),
    cmocka_unit_test(real_matrices_fill_about_as_with_metis),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_matrix_order = {TEST_SUITE(tests)};
