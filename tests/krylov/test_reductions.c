/* Every method over vectors that are split among processes. One run records what its hook is given. A second, with no
 * elements at all, is handed those sums, as a process without rows would be, and must make the same calls. */
#include "dense/reduce.h"
#include "krylov/bidiagonal.h"
#include "krylov/cg.h"
#include "krylov/unsymmetric.h"
#include "support/support.h"

enum {
    ORDER = 12,
    RESTART = 5,
    TAPE = 8000
};

typedef enum method_kind {
    CG,
    BICGSTAB,
    GMRES,
    LSQR,
    LSMR
} method_kind;

typedef struct process {
    corrie_context *context;
    int count; /* of its elements */
    double *tape;
    int played;
    bool broken; /* its products are not finite */
} process;

static double diagonal_at(int i) {
    return 1 + 0.1 * i;
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    const process *self = state;
    double elements[ORDER];
    (void)stop;
    CORRIE_TRY(corrie_download(self->context, elements, x, (size_t)self->count * sizeof *elements));
    for (int i = 0; i < self->count; i++)
        elements[i] *= self->broken && self->played > 40 ? NAN : diagonal_at(i);
    corrie_upload(self->context, y, elements, (size_t)self->count * sizeof *elements);
    return CORRIE_OK;
}

static corrie_status combine(void *state, double *sums, int count) {
    process *self = state;
    double *entry = self->tape + self->played;
    self->played += count + 1;
    assert_true(self->played <= TAPE);
    if (self->count > 0) {
        entry[0] = count;
        return corrie_download(self->context, entry + 1, sums, (size_t)count * sizeof *sums);
    }
    assert_true(entry[0] == count);
    corrie_upload(self->context, sums, entry + 1, (size_t)count * sizeof *sums);
    return CORRIE_OK;
}

static corrie_krylov *create(process *self, method_kind kind, const void *weights) {
    const corrie_operator matrix = {.rows = self->count, .cols = self->count, .state = self, .apply = apply};
    const corrie_square_system square = {.matrix = matrix, .reduction = {combine, self}};
    const corrie_bidiagonal_system any = {matrix, matrix, kind == LSMR, true, weights, NULL, square.reduction, NULL};
    corrie_krylov *krylov = NULL;
    if (kind == CG) {
        assert_ok(self->context, corrie_cg_create(self->context, &matrix, NULL, &krylov));
        corrie_cg_extend(krylov, &(corrie_cg_extras){.reduction = square.reduction});
    } else if (kind == BICGSTAB) {
        assert_ok(self->context, corrie_bicgstab_create(self->context, &square, &krylov));
    } else if (kind == GMRES) {
        assert_ok(self->context, corrie_gmres_create(self->context, &square, RESTART, &krylov));
    } else {
        assert_ok(self->context, corrie_bidiagonal_create(self->context, &any, &krylov));
    }
    return krylov;
}

/* b, the guess and the damping's weights are all 1, 2, 3, ... */
static corrie_status solve(process *self, method_kind kind, const corrie_krylov_settings *settings, double *x,
                           corrie_krylov_result *result) {
    for (int i = 0; i < ORDER; i++)
        x[i] = i + 1;
    corrie_arena arena = {.context = self->context};
    const void *b = corrie_backend_clone(&arena, x, self->count, sizeof *x);
    void *solution = corrie_backend_clone(&arena, x, self->count, sizeof *x);
    corrie_krylov *krylov = create(self, kind, b);
    const corrie_status status = corrie_krylov_solve(krylov, settings, b, solution, result);
    assert_ok(self->context, corrie_download(self->context, x, solution, (size_t)self->count * sizeof *x));
    corrie_krylov_destroy(krylov);
    corrie_arena_release(&arena);
    return status;
}

static void a_process_without_rows_keeps_step(void **state) {
    static double tape[TAPE];
    for (method_kind kind = CG; kind <= LSMR; kind++) {
        const corrie_krylov_settings settings = {
            .tolerance = 1e-10, .max_iterations = 60, .use_guess = true, .damping = kind >= LSQR ? 0.1 : 0};
        process full = {*state, ORDER, tape, 0, false}, empty = {*state, 0, tape, 0, false};
        corrie_krylov_result first, second;
        double x[ORDER];
        assert_ok(*state, solve(&full, kind, &settings, x, &first));
        for (int i = 0; i < ORDER; i++) {
            const double a = diagonal_at(i), damping = settings.damping * (i + 1);
            assert_near(x[i], a * (i + 1) / (a * a + damping * damping), 1e-8);
        }
        assert_ok(*state, solve(&empty, kind, &settings, x, &second));
        assert_int_equal(empty.played, full.played);
        assert_memory_equal(&first, &second, sizeof first);
    }
}

static void a_product_that_is_not_finite_spares_x(void **state) {
    static double tape[TAPE];
    for (method_kind kind = CG; kind <= LSMR; kind++) {
        process broken = {*state, ORDER, tape, 0, true};
        corrie_krylov_result result;
        double x[ORDER];
        const corrie_krylov_settings settings = {.tolerance = 1e-14, .max_iterations = 60, .damping = 0.1};
        assert_fails(*state, solve(&broken, kind, &settings, x, &result), CORRIE_STALLED, "not finite");
        for (int i = 0; i < ORDER; i++)
            assert_true(isfinite(x[i]));
    }
}

/* Half the sum of the squares of all rows, less that at x = 0. */
static double model_at(const double *x, double damping) {
    double sum = 0;
    for (int i = 0; i < ORDER; i++)
        sum += pow(diagonal_at(i) * x[i] - (i + 1), 2) + pow(damping * (i + 1) * x[i], 2) - (i + 1) * (i + 1);
    return sum / 2;
}

static void least_squares_stops_where_the_model_is_flat(void **state) {
    static double tape[TAPE];
    for (method_kind kind = LSQR; kind <= LSMR; kind++) {
        corrie_krylov_settings settings = {.max_iterations = 60, .model_tolerance = 1e-4, .damping = 0.1};
        corrie_krylov_result result, cut;
        double x[ORDER], before = 0;
        assert_ok(*state, solve(&(process){*state, ORDER, tape, 0, false}, kind, &settings, x, &result));
        const double last = model_at(x, settings.damping);
        settings.model_tolerance = 0;
        for (int64_t k = settings.max_iterations = 1; k <= result.iterations; settings.max_iterations = ++k) {
            assert_int_equal(solve(&(process){*state, ORDER, tape, 0, false}, kind, &settings, x, &cut),
                             CORRIE_ITERATION_LIMIT);
            const double now = model_at(x, settings.damping);
            assert_int_equal((double)k * (now - before) / now < 1e-4, k == result.iterations);
            before = now;
        }
        assert_near(before, last, 1e-12);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_process_without_rows_keeps_step),
    cmocka_unit_test(a_product_that_is_not_finite_spares_x),
    cmocka_unit_test(least_squares_stops_where_the_model_is_flat),
};

const test_suite suite_reductions = {TEST_SUITE(tests)};
