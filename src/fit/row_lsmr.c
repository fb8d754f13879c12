#include "fit/row_lsmr.h"

#include "krylov/bidiagonal.h"

/* On an ill-conditioned Jacobian the model can stand still for many iterations and then fall again, so an accurate
 * solve does not stop on it. */
static const double ROUGH_MODEL_TOLERANCE = 0.01, TOLERANCE = 1e-14;

enum {
    ROUGH_ITERATIONS = 500,
    ACCURATE_ITERATIONS = 10000
};

struct corrie_row_lsmr {
    corrie_arena arena;
    const corrie_row_columns *columns;
    double *rhs, *roots;
    corrie_krylov *krylov;
};

void corrie_row_lsmr_destroy(corrie_row_lsmr *lsmr) {
    if (!lsmr)
        return;
    corrie_krylov_destroy(lsmr->krylov);
    corrie_arena_release(&lsmr->arena);
}

/* y = J S x */
static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_row_columns *columns = ((const corrie_row_lsmr *)state)->columns;
    corrie_sum_rows(columns->context,
                    &(corrie_row_sums){CORRIE_ROW_PRODUCTS, columns->jacobian->count, y, *columns->jacobian, stop,
                                       .products = {x, .inner = columns->vectors->scaling}});
    return CORRIE_OK;
}

static corrie_status apply_transposed(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_row_columns *columns = ((const corrie_row_lsmr *)state)->columns;
    corrie_sum_rows(columns->context,
                    &(corrie_row_sums){CORRIE_ROW_PRODUCTS, columns->vectors->n, y, columns->transpose.rows, stop,
                                       .products = {x, .outer = columns->vectors->scaling}});
    return CORRIE_OK;
}

static corrie_status build(corrie_row_lsmr *lsmr) {
    const int64_t m = lsmr->columns->jacobian->count, n = lsmr->columns->jacobian->width;
    lsmr->rhs = corrie_backend_alloc(&lsmr->arena, m + n, sizeof *lsmr->rhs);
    lsmr->roots = corrie_backend_alloc(&lsmr->arena, n, sizeof *lsmr->roots);
    CORRIE_TRY(lsmr->arena.status);
    const corrie_bidiagonal_system system = {
        .matrix = {m, n, CORRIE_DOUBLE, .capturable = true, .state = lsmr, .apply = apply},
        .transposed = {n, m, CORRIE_DOUBLE, .capturable = true, .state = lsmr, .apply = apply_transposed},
        .lsmr = true,
        .damped = true,
        .damping_weights = lsmr->roots};
    return corrie_bidiagonal_create(lsmr->arena.context, &system, &lsmr->krylov);
}

corrie_status corrie_row_lsmr_create(const corrie_row_columns *columns, corrie_row_lsmr **lsmr) {
    corrie_arena arena = {.context = columns->context};
    corrie_row_lsmr *made = corrie_host_alloc(&arena, 1, sizeof *made);
    CORRIE_TRY(arena.status);
    *made = (corrie_row_lsmr){arena, .columns = columns};
    const corrie_status status = build(made);
    if (status == CORRIE_OK)
        *lsmr = made;
    else
        corrie_row_lsmr_destroy(made);
    return status;
}

corrie_status corrie_row_lsmr_solve(corrie_row_lsmr *lsmr, bool accurate, int64_t max_iterations, int64_t *iterations) {
    corrie_context *context = lsmr->arena.context;
    const corrie_row_vectors *vectors = lsmr->columns->vectors;
    const corrie_rows *jacobian = lsmr->columns->jacobian;
    const int64_t usual_limit = accurate ? ACCURATE_ITERATIONS : ROUGH_ITERATIONS;
    const corrie_krylov_settings settings = {.tolerance = TOLERANCE,
                                             .max_iterations =
                                                 max_iterations == CORRIE_AUTO ? usual_limit : max_iterations,
                                             .model_tolerance = accurate ? 0 : ROUGH_MODEL_TOLERANCE,
                                             .damping = 1};
    corrie_scaling_pass_each(
        context, jacobian->count + vectors->n,
        &(corrie_scaling_pass){CORRIE_STACK_RIGHT, *vectors, .stack = {*jacobian, lsmr->rhs, lsmr->roots}});
    corrie_krylov_result result = {0};
    const corrie_status status = corrie_krylov_solve(lsmr->krylov, &settings, lsmr->rhs, vectors->solution, &result);
    *iterations = result.iterations;
    return corrie_row_iteration_ended(context, vectors, status);
}
