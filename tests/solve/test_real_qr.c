/* QR on the public matrices, against their index. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/fixtures.h"
#include "solve/qr_case.h"

/* The index's columns. */
enum {
    PATH = 0,
    ROWS = 1,
    LEAST_RESIDUAL = 14,
    RIGHT_SIDE = 15,
    RANK = 16,
    FIELDS = 17
};

static corrie_triplets *load(corrie_context *context, const char *folder, const char *name) {
    char path[256];
    assert_true(snprintf(path, sizeof path, "matrices/%s%s", folder, name) > 0);
    return load_triplets(context, test_data_path(path));
}

static direct_case open_real(corrie_context *context, const char *name) {
    corrie_triplets *read = load(context, "", name);
    test_entries a = test_entries_empty(context, read->rows, read->cols);
    for (int64_t k = 0; k < read->values.rows; k++)
        test_entries_add(&a, ((const int32_t *)read->row_indices.data)[k], ((const int32_t *)read->col_indices.data)[k],
                         ((const double *)read->values.data)[k]);
    corrie_triplets_destroy(read);
    return qr_case_open(context, a, CORRIE_DOUBLE);
}

/* It is a file, or a formula. */
static void set_right_side(direct_case *c, const char *source) {
    corrie_triplets *read = strstr(source, ".mtx") ? load(c->context, "least-squares/", source) : NULL;
    for (int64_t i = 0; i < c->a.rows; i++)
        c->b[i] = read ? 0 : (double)(1 + i % 7);
    for (int64_t k = 0; read && k < read->values.rows; k++)
        c->b[((const int32_t *)read->row_indices.data)[k]] = ((const double *)read->values.data)[k];
    corrie_triplets_destroy(read);
}

static void check_least_squares(direct_case *c, char **fields) {
    const double least = strtod(fields[LEAST_RESIDUAL], NULL);
    assert_ok(c->context, qr_case_run(c));
    assert_int_equal(c->report.rank, fields[RANK][0] ? strtol(fields[RANK], NULL, 10) : c->a.cols);
    if (c->a.rows < c->a.cols) {
        assert_near(test_entries_residual(&c->a, c->b, c->x), 0, 1e-11);
        assert_near(c->report.solution_norm, 559.2908548, 1e-6);
    } else {
        assert_near(qr_case_residual_norm(c), least, 1e-6 * least);
        assert_near(c->report.residual_norm, least, 1e-6 * least);
    }
}

static void check_problem(corrie_context *context, char **fields) {
    direct_case c = open_real(context, fields[PATH]);
    set_right_side(&c, fields[RIGHT_SIDE]);
    c.options.tolerance = 1e-10;
    c.options.max_iterations = 20000;
    check_least_squares(&c, fields);
    direct_case_close(&c);
}

static void check_column_orders(corrie_context *context, char **fields) {
    direct_case c = open_real(context, fields[PATH]);
    set_right_side(&c, fields[RIGHT_SIDE]);
    int32_t *order = corrie_host_alloc(&c.a.arena, c.a.cols, sizeof *order);
    const corrie_array permutation = corrie_host_array(order, CORRIE_INT32, c.a.cols, 1);
    c.options.permutation = &permutation;
    for (uint64_t k = 0, seed = 1; k < 20; k++) {
        for (int32_t j = 0; j < c.a.cols; j++) {
            const uint64_t other = test_random(&seed) % (uint64_t)(j + 1);
            order[j] = j;
            order[j] = order[other];
            order[other] = j;
        }
        check_least_squares(&c, fields);
        assert_int_equal(c.report.ordering, CORRIE_ORDERING_GIVEN);
    }
    direct_case_close(&c);
}

static void check_square(corrie_context *context, char **fields) {
    direct_case c = open_real(context, fields[PATH]);
    double *ones = test_entries_vector(&c.a, c.a.cols, 1);
    for (int64_t j = 0; j < c.a.cols; j++)
        ones[j] = 1;
    c.b = test_entries_times(&c.a, false, ones);
    assert_ok(context, qr_case_run(&c));
    assert_int_equal(c.report.rank, c.a.cols);
    assert_near(direct_case_error(&c), 0, 1e-13);
    assert_near(qr_case_distance(&c, ones), 0, 1e-3);
    direct_case_close(&c);
}

/* Checks each matrix whose path starts so, or in a quick run the small ones. Returns their number. */
static int check_each(corrie_context *context, const char *start, void (*check)(corrie_context *, char **)) {
    size_t size;
    char *index = load_bytes(test_data_path("matrices/INDEX.tsv"), &size), *rest = index, *fields[FIELDS];
    int checked = 0;
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        for (int k = 0; k < FIELDS; k++)
            fields[k] = strsep(&line, "\t");
        if (strncmp(fields[PATH], start, strlen(start)) != 0 || strstr(fields[PATH], "_b.mtx") ||
            (test_is_quick() && strtod(fields[ROWS], NULL) > 500))
            continue;
        check(context, fields);
        checked++;
    }
    free(index);
    return checked;
}

static void reaches_each_least_residual(void **state) {
    assert_true(check_each(*state, "least-squares/", check_problem) >= 3);
}

static void finds_the_rank_under_any_column_order(void **state) {
    if (test_is_quick())
        skip();
    assert_int_equal(check_each(*state, "least-squares/Maragal_3", check_column_orders), 1);
}

static void solves_each_unsymmetric_and_indefinite_matrix(void **state) {
    assert_true(check_each(*state, "unsymmetric/", check_square) + check_each(*state, "indefinite/", check_square) > 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(reaches_each_least_residual),
    cmocka_unit_test(finds_the_rank_under_any_column_order),
    cmocka_unit_test(solves_each_unsymmetric_and_indefinite_matrix),
};

const test_suite suite_real_qr = {TEST_SUITE(tests)};
