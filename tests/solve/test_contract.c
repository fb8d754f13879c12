/* The promises of corrie.h about callbacks, copies and streams, for matrices and solvers. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/array.h"
#include "sparse/systems.h"

#if CORRIE_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum {
    ROWS = 200
};

static corrie_context *context_on(const corrie_context *like, void *stream) {
    corrie_context_options options = test_options_like(like);
    options.use_stream = corrie_on_gpu(like);
    options.stream = stream;
    corrie_context *context = NULL;
    assert_int_equal(corrie_context_create(&options, &context), CORRIE_OK);
    return context;
}

/* A user's operator: a stored matrix in a second context on the same stream. It fails after `calls_left` calls. */
typedef struct user_operator {
    corrie_context *context;
    corrie_matrix *matrix;
    int calls_left;
} user_operator;

static int apply(void *data, const void *x, void *y, void *stream) {
    user_operator *user = data;
    const corrie_array in = corrie_backend_array(user->context, x, CORRIE_FLOAT64, ROWS, 1);
    const corrie_array out = corrie_backend_array(user->context, y, CORRIE_FLOAT64, ROWS, 1);
    if (stream != user->context->stream || user->calls_left-- <= 0)
        return 7;
    return (int)corrie_matrix_multiply(user->matrix, 1, &in, 0, &out);
}

static void solves_with_callbacks(void **state) {
    corrie_context *context = *state, *other = context_on(context, context->stream);
    test_entries a = test_entries_grid(context, ROWS, 10, 1, true), inverse = test_entries_empty(context, ROWS, ROWS);
    for (int i = 0; i < ROWS; i++)
        test_entries_add(&inverse, i, i, 1 / a.value[a.count - ROWS + i]);
    user_operator product = {other, NULL, 1000}, jacobi = {other, NULL, 1000};
    assert_ok(other, test_entries_to_matrix(other, &a, NULL, &product.matrix));
    assert_ok(other, test_entries_to_matrix(other, &inverse, NULL, &jacobi.matrix));
    corrie_matrix *matrix = NULL;
    assert_ok(context, corrie_matrix_from_callbacks(context, ROWS, ROWS, apply, apply, &product, NULL, &matrix));
    test_entries_check_products(context, &a, matrix);

    double *b = test_entries_vector(&a, ROWS, 1), x[ROWS], norm = 0;
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    corrie_solver *plain = NULL, *preconditioned = NULL;
    corrie_solver_report slow, fast;
    assert_ok(context, corrie_solver_create(matrix, &options, &plain));
    options.precondition = apply;
    options.precondition_data = &jacobi;
    assert_ok(context, corrie_solver_create(matrix, &options, &preconditioned));
    assert_ok(context, test_solve_vector(plain, ROWS, b, x, &slow));
    assert_true(test_entries_residual(&a, b, x) <= 1e-8);
    assert_ok(context, test_solve_vector(preconditioned, ROWS, b, x, &fast));
    assert_true(test_entries_residual(&a, b, x) <= 1e-8 && fast.iterations < slow.iterations);

    jacobi.calls_left = 3;
    assert_fails(context, test_solve_vector(preconditioned, ROWS, b, x, NULL), CORRIE_CALLBACK_FAILED,
                 "preconditioner's callback returned 7");
    product.calls_left = 3;
    assert_fails(context, test_solve_vector(plain, ROWS, b, x, NULL), CORRIE_CALLBACK_FAILED,
                 "matrix's callback returned 7");
    product.calls_left = 1000;
    assert_ok(context, test_solve_vector(plain, ROWS, b, x, NULL));
    assert_fails(context, corrie_matrix_frobenius_norm(matrix, &norm), CORRIE_UNSUPPORTED, "callbacks");

    corrie_solver_destroy(plain);
    corrie_solver_destroy(preconditioned);
    corrie_matrix_destroy(matrix);
    corrie_matrix_destroy(product.matrix);
    corrie_matrix_destroy(jacobi.matrix);
    corrie_context_destroy(other);
    test_entries_free(&a);
    test_entries_free(&inverse);
}

static void a_solution_must_fit_a_narrower_array(void **state) {
    test_entries a = test_entries_empty(*state, 2, 2);
    test_entries_add(&a, 0, 0, 4);
    test_entries_add(&a, 1, 1, 1e-50);
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    assert_ok(*state, test_entries_to_matrix(*state, &a, NULL, &matrix));
    assert_ok(*state, corrie_solver_create(matrix, NULL, &solver));
    double b[2] = {1, 0};
    float x[2] = {-1, -1};
    const corrie_array in = corrie_host_array(b, CORRIE_FLOAT64, 2, 1),
                       out = corrie_host_array(x, CORRIE_FLOAT32, 2, 1);
    assert_ok(*state, corrie_solver_solve(solver, &in, &out, NULL));
    assert_true(x[0] == 0.25F && x[1] == 0);
    b[1] = 1;
    assert_fails(*state, corrie_solver_solve(solver, &in, &out, NULL), CORRIE_SINGULAR, "single precision at row 1");
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    test_entries_free(&a);
}

static void borrows_nothing(void **state) {
    corrie_context *context = *state;
    corrie_arena arena = {.context = context};
    const int64_t offsets[] = {0, 1, 2};
    const int32_t columns[] = {1, 0};
    const double values[] = {2, 3};
    const corrie_array views[] = {
        corrie_backend_array(context, corrie_backend_clone(&arena, offsets, 3, sizeof *offsets), CORRIE_INT64, 3, 1),
        corrie_backend_array(context, corrie_backend_clone(&arena, columns, 2, sizeof *columns), CORRIE_INT32, 2, 1),
        corrie_backend_array(context, corrie_backend_clone(&arena, values, 2, sizeof *values), CORRIE_FLOAT64, 2, 1)};
    corrie_matrix *matrix = NULL;
    assert_ok(context, corrie_matrix_from_csr(context, 2, 2, &views[0], &views[1], &views[2], NULL, &matrix));
    for (int k = 0; k < 3; k++)
        corrie_fill_bytes(context, views[k].data, 0xff, (size_t)views[k].rows * corrie_type_size(views[k].type));
    double x[] = {5, 7};
    const corrie_array view = corrie_host_array(x, CORRIE_FLOAT64, 2, 1);
    assert_ok(context, corrie_matrix_multiply(matrix, 1, &view, 0, &view));
    assert_true(x[0] == 14 && x[1] == 15);
    corrie_matrix_destroy(matrix);
    corrie_arena_release(&arena);
}

#if CORRIE_WITH_CUDA

/* Holds up a stream until it is opened. It gives way by itself in the end, so that a wait fails and does not hang. */
typedef struct gate {
    atomic_bool open, forced;
} gate;

static void wait_at_gate(void *data) {
    gate *held = data;
    for (int naps = 0; !held->open && naps < 10000; naps++)
        usleep(1000);
    held->forced = !held->open;
}

static void open_gate(gate *held, cudaStream_t stream) {
    held->open = true;
    assert_int_equal(cudaStreamSynchronize(stream), cudaSuccess);
    assert_false(held->forced);
}

/* The first round loads the kernels, which may wait for the device. The second has the gates. */
static void keeps_to_its_stream(void **state) {
    if (!corrie_on_gpu(*state) || getenv("CUDA_LAUNCH_BLOCKING"))
        skip();
    cudaStream_t ours = NULL, theirs = NULL;
    assert_true(cudaStreamCreate(&ours) == cudaSuccess && cudaStreamCreate(&theirs) == cudaSuccess);
    corrie_context *context = context_on(*state, ours);
    test_entries a = test_entries_grid(context, ROWS, 10, 1, false);
    double *x = test_entries_vector(&a, ROWS, 1), *b = test_entries_times(&a, false, x), expected = 0, result = 0;
    for (int i = 0; i < ROWS; i++)
        expected += x[i] * b[i];
    double *source = corrie_backend_clone(&a.arena, x, ROWS, sizeof *x);
    double *work = corrie_backend_alloc(&a.arena, 2 * ROWS + 1, sizeof *work);
    const corrie_array in = corrie_device_array(work, CORRIE_FLOAT64, ROWS, 1),
                       out = corrie_device_array(work + ROWS, CORRIE_FLOAT64, ROWS, 1);
    const corrie_array dot = corrie_device_array(work + ROWS + ROWS, CORRIE_FLOAT64, 1, 1);
    const corrie_solver_options options = test_cg_options();

    for (int round = 0; round < 2; round++) {
        gate own = {round == 0, false}, other = {round == 0, false};
        corrie_matrix *matrix = NULL;
        corrie_solver *solver = NULL;
        assert_ok(context, test_entries_to_matrix(context, &a, NULL, &matrix));
        corrie_fill_bytes(context, work, 0xff, (2 * ROWS + 1) * sizeof *work);
        cudaLaunchHostFunc(ours, wait_at_gate, &own);
        cudaMemcpyAsync(work, source, ROWS * sizeof *work, cudaMemcpyDeviceToDevice, ours);
        assert_ok(context, corrie_matrix_multiply(matrix, 1, &in, 0, &out));
        assert_ok(context, corrie_dot(context, &in, &out, &dot));
        open_gate(&own, ours);
        assert_ok(context, corrie_download(context, &result, dot.data, sizeof result));
        assert_near(result / expected, 1, 1e-13);

        cudaLaunchHostFunc(theirs, wait_at_gate, &other);
        assert_ok(context, corrie_solver_create(matrix, &options, &solver));
        assert_ok(context, corrie_solver_solve(solver, &out, &in, NULL));
        corrie_solver_destroy(solver);
        corrie_matrix_destroy(matrix);
        open_gate(&other, theirs);
    }
    test_entries_free(&a);
    corrie_context_destroy(context);
    cudaStreamDestroy(ours);
    cudaStreamDestroy(theirs);
}

#endif

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(solves_with_callbacks),
    cmocka_unit_test(a_solution_must_fit_a_narrower_array),
    cmocka_unit_test(borrows_nothing),
#if CORRIE_WITH_CUDA
    cmocka_unit_test(keeps_to_its_stream),
#endif
};

const test_suite suite_contract = {TEST_SUITE(tests)};
