/* IC(0) and ILU(0), against a dense elimination that drops its fill. */
#include <math.h>

#include "core/array.h"
#include "triangular/incomplete.h"
#include "triangular/triangles.h"

typedef struct factored {
    corrie_context *context;
    test_entries a;
    bool single;
    corrie_matrix *matrix;
    corrie_incomplete *incomplete;
} factored;

static factored open_factor(corrie_context *context, test_entries a, corrie_incomplete_kind kind, bool single) {
    factored f = {.context = context, .a = a, .single = single};
    corrie_matrix_options options = test_matrix_options();
    options.precision = single ? CORRIE_SINGLE : CORRIE_DOUBLE;
    assert_ok(context, test_entries_to_matrix(context, &f.a, &options, &f.matrix));
    assert_ok(context, corrie_incomplete_create(f.matrix, kind, &f.incomplete));
    return f;
}

static void close_factor(factored *f) {
    corrie_incomplete_destroy(f->incomplete);
    corrie_matrix_destroy(f->matrix);
    test_entries_free(&f->a);
}

static void renew_values(factored *f) {
    const corrie_array values = corrie_host_array(f->a.value, CORRIE_FLOAT64, f->a.count, 1);
    assert_ok(f->context, corrie_matrix_set_values(f->matrix, &values));
}

static double *precondition(factored *f, const double *b) {
    const int64_t n = f->a.rows;
    const corrie_type type = f->single ? CORRIE_FLOAT32 : CORRIE_FLOAT64;
    double *x = test_entries_vector(&f->a, n, 1);
    const corrie_array host_b = corrie_host_array(b, CORRIE_FLOAT64, n, 1),
                       host_x = corrie_host_array(x, CORRIE_FLOAT64, n, 1);
    const corrie_array in = corrie_backend_array(f->context, corrie_backend_alloc(&f->a.arena, n, 8), type, n, 1);
    const corrie_array out = corrie_backend_array(f->context, corrie_backend_alloc(&f->a.arena, n, 8), type, n, 1);
    const corrie_operator inverse = corrie_incomplete_operator(f->incomplete);
    assert_ok(f->context, corrie_array_copy(f->context, &in, &host_b));
    assert_ok(f->context, inverse.apply(inverse.state, in.data, out.data, NULL));
    assert_ok(f->context, corrie_array_copy(f->context, &host_x, &out));
    return x;
}

/* L U x, where L U is ILU(0) of A + shift diag(A). For a symmetric matrix that is IC(0)'s L L' too. */
static double *dense_product(test_entries *a, double shift, const double *x) {
    const int64_t n = a->rows;
    double *lu = corrie_host_zeros(&a->arena, n * n, sizeof *lu), *y = corrie_host_zeros(&a->arena, n, sizeof *y);
    bool *stored = corrie_host_zeros(&a->arena, n * n, sizeof *stored);
    for (int64_t k = 0; k < a->count; k++) {
        lu[a->row[k] * n + a->col[k]] += a->value[k] * (a->row[k] == a->col[k] ? 1 + shift : 1);
        stored[a->row[k] * n + a->col[k]] = true;
    }
    for (int64_t k = 0; k < n; k++) {
        for (int64_t i = k + 1; i < n; i++) {
            lu[i * n + k] /= lu[k * n + k];
            for (int64_t j = k + 1; j < n && stored[i * n + k]; j++)
                lu[i * n + j] -= stored[i * n + j] ? lu[i * n + k] * lu[k * n + j] : 0;
        }
    }
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i; j < n; j++)
            y[i] += lu[i * n + j] * x[j];
    for (int64_t i = n - 1; i >= 0; i--)
        for (int64_t j = 0; j < i; j++)
            y[i] += lu[i * n + j] * y[j];
    return y;
}

static void check_factor(factored *f) {
    assert_ok(f->context, corrie_incomplete_refresh(f->incomplete));
    assert_int_equal(corrie_incomplete_failed_row(f->incomplete), -1);
    const double *x = test_entries_vector(&f->a, f->a.rows, 2);
    const double *b = dense_product(&f->a, corrie_incomplete_shift(f->incomplete), x), *found = precondition(f, b);
    for (int64_t i = 0; i < f->a.rows; i++)
        assert_near(found[i], x[i], f->single ? 1e-4 : 1e-11);
    assert_ok(f->context, corrie_incomplete_refresh(f->incomplete));
    assert_memory_equal(precondition(f, b), found, (size_t)f->a.rows * sizeof *found);
}

static void cholesky_matches_the_dense_elimination(void **state) {
    for (int variant = 0; variant < 4; variant++) {
        const test_entries a = test_entries_grid(*state, variant & 1 ? 70 : 201, 9, variant & 1 ? 3 : 1, variant < 2);
        factored f = open_factor(*state, a, CORRIE_INCOMPLETE_CHOLESKY, variant == 2);
        check_factor(&f);
        assert_true(corrie_incomplete_shift(f.incomplete) == 0);
        close_factor(&f);
    }
}

static void lu_matches_the_dense_elimination_and_follows_new_values(void **state) {
    for (int single = 0; single < 2; single++) {
        test_entries a = test_entries_ragged(*state, 150, 150, 4);
        for (int i = 0; i < a.rows; i++)
            test_entries_add(&a, i, i, i % 2 ? 90 : -90);
        factored f = open_factor(*state, a, CORRIE_INCOMPLETE_LU, single);
        check_factor(&f);
        for (int64_t k = 0; k < f.a.count; k += 3)
            f.a.value[k] *= 2;
        renew_values(&f);
        check_factor(&f);
        close_factor(&f);
    }
}

/* Kershaw's matrix (J. Comput. Phys. 26, 1978) is positive definite, and its IC(0) has a negative last pivot. */
static test_entries kershaw(corrie_context *context) {
    test_entries a = test_entries_empty(context, 4, 4);
    for (int i = 0; i < 4; i++)
        test_entries_add(&a, i, i, 3);
    for (int i = 0; i < 4; i++) {
        test_entries_add(&a, i, (i + 1) % 4, i == 3 ? 2 : -2);
        test_entries_add(&a, (i + 1) % 4, i, i == 3 ? 2 : -2);
    }
    return a;
}

static void a_breakdown_is_shifted_or_named(void **state) {
    factored f = open_factor(*state, kershaw(*state), CORRIE_INCOMPLETE_CHOLESKY, false);
    check_factor(&f);
    assert_near(corrie_incomplete_shift(f.incomplete), 0.25, 0); /* the least that serves is 2 / sqrt(3) - 1 */
    f.a.value[2] = -1;
    renew_values(&f);
    assert_fails(*state, corrie_incomplete_refresh(f.incomplete), CORRIE_NOT_POSITIVE_DEFINITE, "of row 2 is not");
    assert_int_equal(corrie_incomplete_failed_row(f.incomplete), 2);
    f.a.value[2] = 1e-9;
    renew_values(&f);
    assert_fails(*state, corrie_incomplete_refresh(f.incomplete), CORRIE_NOT_POSITIVE_DEFINITE, "row 2, whatever");
    f.a.value[0] = f.a.value[1] = f.a.value[2] = f.a.value[3] = 5;
    renew_values(&f);
    check_factor(&f);
    assert_true(corrie_incomplete_shift(f.incomplete) == 0);
    close_factor(&f);
}

static void lu_names_a_zero_or_missing_pivot(void **state) {
    for (int missing = 0; missing < 2; missing++) {
        test_entries a = kershaw(*state);
        a.value[0] = a.value[1] = 2;
        a.col[1] = missing ? 3 : 1;
        factored f = open_factor(*state, a, CORRIE_INCOMPLETE_LU, false);
        assert_fails(*state, corrie_incomplete_refresh(f.incomplete), CORRIE_SINGULAR, "the pivot of row 1");
        assert_int_equal(corrie_incomplete_failed_row(f.incomplete), 1);
        close_factor(&f);
    }
}

static void cholesky_stays_symmetric_when_a_zero_is_stored_on_one_side(void **state) {
    test_entries a = test_entries_grid(*state, 16, 4, 1, false);
    test_entries_add(&a, 4, 1, 0);
    factored f = open_factor(*state, a, CORRIE_INCOMPLETE_CHOLESKY, false);
    test_entries_add(&f.a, 1, 4, 0);
    check_factor(&f);
    close_factor(&f);
}

static corrie_status factor_both(corrie_context *context) {
    int32_t rows[] = {0, 1, 1}, cols[] = {0, 0, 1};
    double values[] = {2, 0, 4};
    const test_entries a = {.rows = 2, .cols = 2, .count = 3, .row = rows, .col = cols, .value = values};
    corrie_matrix *matrix = NULL;
    corrie_status status = test_entries_to_matrix(context, &a, NULL, &matrix);
    for (int lu = 0; lu < 2 && status == CORRIE_OK; lu++) {
        corrie_incomplete *incomplete;
        status = corrie_incomplete_create(matrix, lu ? CORRIE_INCOMPLETE_LU : CORRIE_INCOMPLETE_CHOLESKY, &incomplete);
        status = status ? status : corrie_incomplete_refresh(incomplete);
        corrie_incomplete_destroy(incomplete);
    }
    corrie_matrix_destroy(matrix);
    return status;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, factor_both);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(cholesky_matches_the_dense_elimination),
    cmocka_unit_test(lu_matches_the_dense_elimination_and_follows_new_values),
    cmocka_unit_test(a_breakdown_is_shifted_or_named),
    cmocka_unit_test(lu_names_a_zero_or_missing_pivot),
    cmocka_unit_test(cholesky_stays_symmetric_when_a_zero_is_stored_on_one_side),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_incomplete = {TEST_SUITE(tests)};
