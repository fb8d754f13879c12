/* Dense Cholesky, checked by residuals at sizes on each side of its tiles' edges. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "core/array.h"
#include "dense/cholesky.h"
#include "support/support.h"

/* Symmetric, with eigenvalues from about 1 to 5, and NaN above the diagonal, where nothing may be read. */
static double *random_matrix(int n, uint64_t seed) {
    double *a = malloc(((size_t)n * n + 1) * sizeof *a);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            a[i + (size_t)j * n] = i < j ? NAN : i == j ? 3 : (float)(test_uniform(&seed, -1, 1) / sqrt(n));
    return a;
}

/* Solves in place, and returns the failed column. */
static int32_t solve(corrie_context *context, corrie_dense_cholesky *cholesky, corrie_precision precision, int n,
                     const double *a, double *x) {
    const corrie_type type = corrie_real_type(precision);
    corrie_arena arena = {.context = context};
    int64_t stride;
    corrie_array matrix = corrie_backend_array(context, corrie_dense_cholesky_clear(cholesky, &stride), type, n, n);
    matrix.row_stride = stride;
    const corrie_array vector = corrie_backend_array(context, corrie_backend_alloc(&arena, n, 8), type, n, 1);
    const corrie_array given = corrie_host_array(a, CORRIE_FLOAT64, n, n);
    const corrie_array answer = corrie_host_array(x, CORRIE_FLOAT64, n, 1);
    int32_t *flag = corrie_backend_alloc(&arena, 1, sizeof *flag), failed;
    assert_ok(context, corrie_array_copy(context, &matrix, &given));
    assert_ok(context, corrie_array_copy(context, &vector, &answer));
    assert_ok(context, corrie_dense_cholesky_solve(cholesky, vector.data, flag));
    assert_ok(context, corrie_array_copy(context, &answer, &vector));
    assert_ok(context, corrie_download(context, &failed, flag, sizeof failed));
    corrie_arena_release(&arena);
    return failed;
}

static void check_solution(corrie_context *context, corrie_dense_cholesky *cholesky, corrie_precision precision, int n,
                           const double *a) {
    double *x = malloc(((size_t)n + 1) * sizeof *x);
    for (int i = 0; i < n; i++)
        x[i] = i % 7 - 3;
    assert_int_equal(solve(context, cholesky, precision, n, a, x), -1);
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += (i >= j ? a[i + (size_t)j * n] : a[j + (size_t)i * n]) * x[j];
        assert_near(sum, i % 7 - 3, precision == CORRIE_SINGLE ? 2e-5 : 5e-14);
    }
    free(x);
}

static void solves_at_awkward_sizes(void **state) {
    const int sizes[] = {0, 1, 2, 7, 8, 9, 31, 33, 63, 64, 65, 129, 200, 441, 1025};
    for (int k = 0; k < CORRIE_COUNT_OF(sizes) - (test_is_quick() ? 2 : 0); k++) {
        double *a = random_matrix(sizes[k], k + 1);
        for (corrie_precision precision = CORRIE_DOUBLE; precision <= CORRIE_SINGLE; precision++) {
            corrie_dense_cholesky *cholesky;
            assert_ok(*state, corrie_dense_cholesky_create(*state, precision, sizes[k], &cholesky));
            check_solution(*state, cholesky, precision, sizes[k], a);
            corrie_dense_cholesky_destroy(cholesky);
        }
        free(a);
    }
}

static void names_the_first_bad_pivot_and_recovers(void **state) {
    enum {
        N = 150
    };
    const int columns[] = {0, 7, 63, 64, 100, 149};
    const double pivots[] = {0, -1, NAN, INFINITY, -INFINITY, 1e-3};
    double *a = random_matrix(N, 5);
    corrie_dense_cholesky *cholesky;
    assert_ok(*state, corrie_dense_cholesky_create(*state, CORRIE_DOUBLE, N, &cholesky));
    for (int k = 0; k < CORRIE_COUNT_OF(columns); k++) {
        double x[N] = {1}, *diagonal = a + (size_t)columns[k] * (N + 1);
        *diagonal = pivots[k];
        assert_int_equal(solve(*state, cholesky, CORRIE_DOUBLE, N, a, x), columns[k]);
        *diagonal = 3;
    }
    check_solution(*state, cholesky, CORRIE_DOUBLE, N, a);
    corrie_dense_cholesky_destroy(cholesky);
    free(a);
}

/* The matrix is large enough to be given to OpenBLAS. */
static void the_programs_openblas_threads_are_restored(void **state) {
    void *library = corrie_on_gpu(*state) || test_is_quick() ? NULL : dlopen("libopenblas.so.0", RTLD_LAZY);
    if (!library) {
        skip();
        return;
    }
    int (*get_threads)(void) = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    void (*set_threads)(int) = (void (*)(int))dlsym(library, "openblas_set_num_threads");
    const int n = 1500, before = get_threads();
    double *a = random_matrix(n, 1);
    corrie_dense_cholesky *cholesky;
    assert_ok(*state, corrie_dense_cholesky_create(*state, CORRIE_DOUBLE, n, &cholesky));
    set_threads(2);
    const int chosen = get_threads(); /* a serial build stays at 1 */
    check_solution(*state, cholesky, CORRIE_DOUBLE, n, a);
    assert_int_equal(get_threads(), chosen);
    set_threads(before);
    corrie_dense_cholesky_destroy(cholesky);
    free(a);
}

static corrie_status create_one(corrie_context *context) {
    corrie_dense_cholesky *cholesky;
    const corrie_status status = corrie_dense_cholesky_create(context, CORRIE_DOUBLE, 70, &cholesky);
    corrie_dense_cholesky_destroy(cholesky);
    return status;
}

static void survives_each_failed_allocation(void **state) {
    test_fail_each_allocation(*state, create_one);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(solves_at_awkward_sizes),
    cmocka_unit_test(names_the_first_bad_pivot_and_recovers),
    cmocka_unit_test(the_programs_openblas_threads_are_restored),
    cmocka_unit_test(survives_each_failed_allocation),
};

const test_suite suite_dense_cholesky = {TEST_SUITE(tests)};
