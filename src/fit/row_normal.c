#include "fit/row_normal.h"

#include <float.h>

#include "dense/cholesky.h"
#include "direct/cholesky.h"
#include "fit/row_pattern.h"
#include "krylov/cg.h"

/* Squaring J's condition number makes PCG slow, so a factorisation may cost as much as some thousands of its
 * iterations. One that takes a small part of a second is always taken. */
static const double FLOPS_PER_ENTRY = 4e5, CHEAP_FLOPS = 1e10;
static const double ROUGH_MODEL_TOLERANCE = 0.1, ACCURATE_MODEL_TOLERANCE = 1e-4;

enum {
    DEFAULT_ITERATIONS = 500,
    MOST_ALWAYS_DENSE = 256 /* unknowns */
};

/* A factorisation, with the products of J's columns that it needs. Only a sparse one lists them. */
typedef struct factorisation {
    corrie_arena arena, pattern_arena;
    bool is_ready;
    int64_t count;
    const int32_t *first, *second;
    double *products, *scaled;
    int64_t revision; /* of the J that the products are of */
    corrie_dense_cholesky *dense;
    corrie_cholesky *sparse;
} factorisation;

struct corrie_row_normal {
    corrie_arena arena;
    const corrie_rows *jacobian;
    const corrie_row_vectors *vectors;
    const corrie_row_columns *columns;
    int64_t longest_row;

    factorisation dense, sparse, *in_use;

    corrie_krylov *cg;
    double *rhs, *between; /* the latter is J S z */
};

static void release(factorisation *factors) {
    corrie_context *context = factors->arena.context;
    corrie_dense_cholesky_destroy(factors->dense);
    corrie_cholesky_destroy(factors->sparse);
    corrie_arena_release(&factors->pattern_arena);
    corrie_arena_release(&factors->arena);
    *factors = (factorisation){.arena.context = context, .pattern_arena.context = context};
}

void corrie_row_normal_destroy(corrie_row_normal *normal) {
    if (!normal)
        return;
    release(&normal->dense);
    release(&normal->sparse);
    corrie_krylov_destroy(normal->cg);
    corrie_arena_release(&normal->arena);
}

static corrie_status build(corrie_row_normal *normal, corrie_arena *scratch) {
    const corrie_rows *jacobian = normal->jacobian;
    corrie_rows on_host;
    CORRIE_TRY(corrie_rows_host_pattern(scratch, jacobian, &on_host));
    normal->longest_row = corrie_longest_row(&on_host);
    normal->rhs = corrie_backend_alloc(&normal->arena, jacobian->width, sizeof *normal->rhs);
    normal->between = corrie_backend_alloc(&normal->arena, jacobian->count, sizeof *normal->between);
    return normal->arena.status;
}

corrie_status corrie_row_normal_create(const corrie_row_columns *columns, corrie_row_normal **normal) {
    corrie_context *context = columns->context;
    corrie_arena arena = {.context = context}, scratch = arena;
    corrie_row_normal *made = corrie_host_alloc(&arena, 1, sizeof *made);
    CORRIE_TRY(arena.status);
    const factorisation none = {.arena.context = context, .pattern_arena.context = context};
    *made = (corrie_row_normal){arena, columns->jacobian, columns->vectors, columns, .dense = none, .sparse = none};
    const corrie_status status = build(made, &scratch);
    corrie_arena_release(&scratch);
    if (status == CORRIE_OK)
        *normal = made;
    else
        corrie_row_normal_destroy(made);
    return status;
}

/* Until it is prepared, its lists are on the host. */
static corrie_status order(corrie_row_normal *normal) {
    factorisation *factors = &normal->sparse;
    corrie_arena *arena = &factors->pattern_arena;
    if (factors->sparse)
        return CORRIE_OK;
    corrie_rows rows, columns;
    corrie_pattern pattern;
    int32_t *entry_rows = NULL;
    CORRIE_TRY(corrie_rows_host_pattern(arena, normal->jacobian, &rows));
    CORRIE_TRY(corrie_rows_host_pattern(arena, &normal->columns->transpose.rows, &columns));
    CORRIE_TRY(corrie_normal_pattern(arena, &rows, &columns, &pattern, &entry_rows));
    factors->count = pattern.offsets[pattern.nodes];
    factors->first = entry_rows;
    factors->second = pattern.indices;
    return corrie_cholesky_create(arena->context, &pattern, &(corrie_cholesky_settings){0}, &factors->sparse);
}

static corrie_status prepare_sparse(corrie_row_normal *normal) {
    factorisation *factors = &normal->sparse;
    corrie_arena *arena = &factors->arena;
    CORRIE_TRY(order(normal));
    factors->first = corrie_backend_clone(arena, factors->first, factors->count, sizeof *factors->first);
    factors->second = corrie_backend_clone(arena, factors->second, factors->count, sizeof *factors->second);
    factors->products = corrie_backend_alloc(arena, factors->count, sizeof *factors->products);
    factors->scaled = corrie_backend_alloc(arena, factors->count, sizeof *factors->scaled);
    CORRIE_TRY(arena->status);
    CORRIE_TRY(corrie_cholesky_prepare(factors->sparse));
    corrie_arena_release(&factors->pattern_arena);
    return CORRIE_OK;
}

static corrie_status prepare_dense(corrie_row_normal *normal) {
    factorisation *factors = &normal->dense;
    const int64_t n = normal->jacobian->width;
    factors->count = n * n;
    factors->products = corrie_backend_alloc(&factors->arena, factors->count, sizeof *factors->products);
    CORRIE_TRY(factors->arena.status);
    return corrie_dense_cholesky_create(factors->arena.context, CORRIE_DOUBLE, n, &factors->dense);
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_row_normal *normal = state;
    const corrie_row_vectors *vectors = normal->vectors;
    corrie_sum_rows(normal->arena.context,
                    &(corrie_row_sums){CORRIE_ROW_PRODUCTS, normal->jacobian->count, normal->between, *normal->jacobian,
                                       stop, .products = {x, .inner = vectors->scaling}});
    corrie_sum_rows(normal->arena.context,
                    &(corrie_row_sums){CORRIE_ROW_PRODUCTS, vectors->n, y, normal->columns->transpose.rows, stop,
                                       .products = {normal->between, .outer = vectors->scaling,
                                                    .diagonal = vectors->shares, .own = x}});
    return CORRIE_OK;
}

/* The scaling gives a unit diagonal, and so is the Jacobi preconditioner. */
static corrie_status prepare_iteration(corrie_row_normal *normal) {
    const int64_t n = normal->jacobian->width;
    const corrie_operator matrix = {n, n, CORRIE_DOUBLE, .capturable = true, .state = normal, .apply = apply};
    return normal->cg ? CORRIE_OK : corrie_cg_create(normal->arena.context, &matrix, NULL, &normal->cg);
}

corrie_status corrie_row_normal_use(corrie_row_normal *normal, corrie_linear_solver solver) {
    if (solver == CORRIE_LINEAR_PCG)
        return prepare_iteration(normal);
    const bool is_sparse = solver == CORRIE_LINEAR_SPARSE_CHOLESKY;
    factorisation *factors = normal->in_use = is_sparse ? &normal->sparse : &normal->dense;
    if (factors->is_ready)
        return CORRIE_OK;
    const corrie_status status = is_sparse ? prepare_sparse(normal) : prepare_dense(normal);
    if (status == CORRIE_OK)
        factors->is_ready = true;
    else
        release(factors);
    return status;
}

static bool is_affordable(const corrie_row_normal *normal, double flops) {
    return flops <= fmax(CHEAP_FLOPS, FLOPS_PER_ENTRY * (double)normal->jacobian->entries);
}

/* A row of J makes a dense block of J'J, so the longest bounds the work before J'J's pattern is even found. */
static corrie_status choose(corrie_row_normal *normal, bool may_iterate, corrie_linear_solver *solver,
                            const char **reason) {
    const double n = normal->jacobian->width, longest = (double)normal->longest_row;
    *solver = CORRIE_LINEAR_PCG;
    *reason = "a long row of the Jacobian would make a factorisation too costly";
    if (may_iterate && !is_affordable(normal, longest * longest * longest / 3))
        return CORRIE_OK;
    if (n <= MOST_ALWAYS_DENSE || 2 * longest >= n) {
        *solver = CORRIE_LINEAR_DENSE_CHOLESKY;
        *reason = "the normal equations are small or full";
        return CORRIE_OK;
    }
    CORRIE_TRY(order(normal));
    const bool factors =
        !may_iterate || is_affordable(normal, corrie_cholesky_predict(normal->sparse.sparse).factor_flops);
    *solver = factors ? CORRIE_LINEAR_SPARSE_CHOLESKY : CORRIE_LINEAR_PCG;
    *reason = factors ? "the normal equations are sparse" : "a factorisation would fill in too much";
    return CORRIE_OK;
}

corrie_status corrie_row_normal_choose(corrie_row_normal *normal, bool may_iterate, corrie_linear_solver *solver,
                                       const char **reason) {
    corrie_status status = choose(normal, may_iterate, solver, reason);
    if (status == CORRIE_OK)
        status = corrie_row_normal_use(normal, *solver);
    else
        release(&normal->sparse);
    if (!may_iterate || (status != CORRIE_OUT_OF_MEMORY && status != CORRIE_TOO_LARGE))
        return status;
    *solver = CORRIE_LINEAR_PCG;
    *reason = "a factorisation does not fit in memory";
    return corrie_row_normal_use(normal, *solver);
}

corrie_status corrie_row_normal_factor(corrie_row_normal *normal, double rank_tolerance) {
    corrie_context *context = normal->arena.context;
    factorisation *factors = normal->in_use;
    const corrie_row_vectors *vectors = normal->vectors;
    if (factors->revision != normal->columns->revision)
        corrie_sum_rows(context, &(corrie_row_sums){CORRIE_ROW_PAIRS, factors->count, factors->products,
                                                    normal->columns->transpose.rows,
                                                    .pairs = {factors->first, factors->second}});
    factors->revision = normal->columns->revision;

    const double lowering = rank_tolerance > 0 ? fmax(256 * DBL_EPSILON, rank_tolerance * rank_tolerance) : 0;
    corrie_scaling_pass pass = {
        CORRIE_SCALE_NORMAL, *vectors,
        .normal = {factors->first, factors->second, factors->products, factors->scaled, 1 - lowering}};
    if (factors->dense)
        pass.normal.to = corrie_dense_cholesky_clear(factors->dense, &pass.normal.stride);
    corrie_scaling_pass_each(context, factors->count, &pass);
    if (factors->dense)
        return corrie_dense_cholesky_solve(factors->dense, vectors->solution, (int32_t *)vectors->failed);
    CORRIE_TRY(corrie_cholesky_factor(factors->sparse, factors->scaled, (int32_t *)vectors->failed));
    return corrie_row_normal_invert(normal, 1, vectors->solution);
}

corrie_status corrie_row_normal_invert(corrie_row_normal *normal, int64_t count, double *columns) {
    return corrie_cholesky_solve(normal->sparse.sparse, count, columns, columns);
}

corrie_status corrie_row_normal_iterate(corrie_row_normal *normal, bool accurate, int64_t max_iterations,
                                        int64_t *iterations) {
    corrie_context *context = normal->arena.context;
    const corrie_row_vectors *vectors = normal->vectors;
    const corrie_krylov_settings settings = {
        .tolerance = 1e-14,
        .max_iterations = max_iterations == CORRIE_AUTO ? DEFAULT_ITERATIONS : max_iterations,
        .model_tolerance = accurate ? ACCURATE_MODEL_TOLERANCE : ROUGH_MODEL_TOLERANCE};
    corrie_krylov_result result = {0};
    corrie_copy(context, normal->rhs, vectors->solution, (size_t)vectors->n * sizeof *normal->rhs);
    const corrie_status status = corrie_krylov_solve(normal->cg, &settings, normal->rhs, vectors->solution, &result);
    *iterations = result.iterations;
    return corrie_row_iteration_ended(context, vectors, status);
}
