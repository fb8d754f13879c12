/* Conjugate gradients over operators that are no matrices. Each works on the host, whatever the back end. */
#include "dense/reduce.h"
#include "krylov/cg.h"
#include "support/support.h"

enum {
    ORDER = 1500
};

/* A tridiagonal matrix, with `beside` next to the diagonal; or the inverse of its diagonal. */
typedef struct band {
    corrie_context *context;
    double diagonal[ORDER], beside;
    bool inverse;
} band;

static band make_band(corrie_context *context, double least, double scale) {
    band made = {.context = context, .beside = -scale};
    uint64_t seed = 1;
    for (int i = 0; i < ORDER; i++)
        made.diagonal[i] = scale * test_uniform(&seed, least, least + 3);
    return made;
}

static void multiply(const band *a, const double *x, double *y) {
    for (int i = 0; i < ORDER; i++) {
        const double neighbours = (i > 0 ? x[i - 1] : 0) + (i + 1 < ORDER ? x[i + 1] : 0);
        y[i] = a->inverse ? x[i] / a->diagonal[i] : a->diagonal[i] * x[i] + a->beside * neighbours;
    }
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    const band *a = state;
    double in[ORDER], out[ORDER];
    (void)stop;
    CORRIE_TRY(corrie_download(a->context, in, x, sizeof in));
    multiply(a, in, out);
    corrie_upload(a->context, y, out, sizeof out);
    return CORRIE_OK;
}

static corrie_status count_sums(void *state, double *sums, int count) {
    (void)sums;
    *(int64_t *)state += count;
    return CORRIE_OK;
}

typedef struct outcome {
    corrie_status status;
    corrie_krylov_result result;
    double residual, model; /* |b - Ax| / |b| and x'Ax / 2 - b'x, from x */
    int64_t sums_reduced;
} outcome;

static void measure(const band *a, const double *b, const double *x, outcome *out) {
    double product[ORDER], residual = 0, rhs = 0;
    multiply(a, x, product);
    for (int i = 0; i < ORDER; i++) {
        residual = hypot(residual, b[i] - product[i]);
        rhs = hypot(rhs, b[i]);
        out->model += x[i] * (product[i] / 2 - b[i]);
    }
    out->residual = residual / rhs;
}

static outcome solve(band *a, bool precondition, corrie_krylov_settings settings) {
    band inverse = *a;
    inverse.inverse = true;
    const corrie_operator matrix = {.rows = ORDER, .cols = ORDER, .state = a, .apply = apply};
    const corrie_operator preconditioner = {.rows = ORDER, .cols = ORDER, .state = &inverse, .apply = apply};
    double b[ORDER], x[ORDER];
    for (int i = 0; i < ORDER; i++) {
        b[i] = a->beside * cos(i);
        x[i] = NAN;
    }
    outcome out = {0};
    corrie_arena arena = {.context = a->context};
    void *backend_b = corrie_backend_clone(&arena, b, ORDER, sizeof *b);
    void *backend_x = corrie_backend_clone(&arena, x, ORDER, sizeof *x);
    corrie_krylov *cg = NULL;
    assert_ok(a->context, corrie_cg_create(a->context, &matrix, precondition ? &preconditioner : NULL, &cg));
    corrie_cg_extend(cg, &(corrie_cg_extras){.reduction = {count_sums, &out.sums_reduced}});
    out.status = corrie_krylov_solve(cg, &settings, backend_b, backend_x, &out.result);
    assert_ok(a->context, corrie_download(a->context, x, backend_x, sizeof x));
    corrie_krylov_destroy(cg);
    corrie_arena_release(&arena);
    measure(a, b, x, &out);
    return out;
}

static void converges_at_any_scale(void **state) {
    const double scales[] = {1, 1e-150, 1e150};
    for (int k = 0; k < 6; k++) {
        band a = make_band(*state, 2.5, scales[k / 2]);
        const outcome out = solve(&a, k % 2, (corrie_krylov_settings){.tolerance = 1e-10, .max_iterations = 100});
        assert_ok(*state, out.status);
        assert_true(out.residual <= 1e-10 && out.residual > 1e-12);
        assert_near(out.result.residual_norm / out.result.rhs_norm, out.residual, 1e-14);
        assert_true(out.sums_reduced >= 3 * out.result.iterations);
    }
}

static void stops_when_the_model_is_flat(void **state) {
    band a = make_band(*state, 2, 1);
    const outcome out = solve(&a, true, (corrie_krylov_settings){.max_iterations = 100, .model_tolerance = 1e-3});
    assert_ok(*state, out.status);
    double before = 0;
    for (int64_t k = 1; k <= out.result.iterations; k++) {
        const outcome cut = solve(&a, true, (corrie_krylov_settings){.max_iterations = k});
        assert_fails(*state, cut.status, CORRIE_ITERATION_LIMIT, "limit");
        assert_int_equal((double)k * (cut.model - before) / cut.model < 1e-3, k == out.result.iterations);
        before = cut.model;
    }
    assert_near(out.model, before, 0); /* so the batches did not matter */
}

static void says_why_it_failed(void **state) {
    band indefinite = make_band(*state, 0, 1), definite = make_band(*state, 4, 1);
    const corrie_krylov_settings settings = {.max_iterations = 1000};
    assert_fails(*state, solve(&indefinite, false, settings).status, CORRIE_NOT_POSITIVE_DEFINITE, "p'Ap");
    const outcome exact = solve(&definite, true, settings);
    assert_fails(*state, exact.status, CORRIE_STALLED, "rounding");
    assert_true(exact.residual < 1e-15);
    definite.diagonal[7] = NAN;
    assert_fails(*state, solve(&definite, false, settings).status, CORRIE_STALLED, "not finite");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(converges_at_any_scale),
    cmocka_unit_test(stops_when_the_model_is_flat),
    cmocka_unit_test(says_why_it_failed),
};

const test_suite suite_cg = {TEST_SUITE(tests)};
