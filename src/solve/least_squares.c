/* LSQR and LSMR as methods of corrie_solver.
 *
 * Scaling the columns changes nothing about a problem with one solution. Of many, it picks another than the shortest,
 * and whether there are many is not known in advance. But without it, a column far shorter than the longest has almost
 * no say in the stopping test. So by default columns are scaled only where their lengths differ that much, and never in
 * a wide matrix without damping, whose shortest solution is the point. */
#include "krylov/bidiagonal.h"
#include "krylov/bidiagonal_fused.h"
#include "solve/iterative.h"

typedef struct least_squares {
    corrie_iterative base;
    corrie_arena norms_arena;
    void *column_norms; /* or NULL */
    corrie_bidiagonal_fused fused;
} least_squares;

static corrie_status create(const corrie_linear_system *system, corrie_solver_method method, void **state) {
    CORRIE_TRY(corrie_iterative_create(system, method, sizeof(least_squares), state));
    least_squares *self = *state;
    self->norms_arena.context = system->context;
    self->base.preconditioner = CORRIE_PRECONDITIONER_NONE;
    if (system->options.preconditioner == CORRIE_PRECONDITIONER_JACOBI)
        return corrie_matrix_need_entries(corrie_matrix_own_block(system->matrix),
                                          "take the lengths of its columns from");
    return CORRIE_OK;
}

static corrie_status create_lsqr(const corrie_linear_system *system, void **state) {
    return create(system, CORRIE_SOLVE_LSQR, state);
}

static corrie_status create_lsmr(const corrie_linear_system *system, void **state) {
    return create(system, CORRIE_SOLVE_LSMR, state);
}

static void destroy(void *state) {
    if (state)
        corrie_arena_release(&((least_squares *)state)->norms_arena);
    corrie_iterative_destroy(state);
}

/* The transposed copy is sorted as it is made, and keeps a map of its entries. */
static void predict(const void *state, corrie_method_cost *cost) {
    const corrie_iterative *base = state;
    const int64_t m = base->facts->rows, n = base->facts->cols;
    *cost = corrie_iterative_cost(base, (corrie_iteration_load){2, 3, 3 * m + 11 * n, m + 7 * n});
    cost->refresh_seconds *= 10;
    cost->bytes += base->facts->nonzeros * (8 + (int64_t)corrie_real_size(base->facts->precision));
}

static bool may_scale(const corrie_iterative *base) {
    const corrie_solver_options *options = &base->system->options;
    if (options->preconditioner != CORRIE_PRECONDITIONER_AUTO)
        return options->preconditioner == CORRIE_PRECONDITIONER_JACOBI;
    return base->facts->has_entries && (base->facts->total_rows >= base->facts->total_cols || options->damping > 0);
}

/* Keeps the norms only if they are to be used. The greatest spread that is left alone is the square root of that at
 * which the usual tolerance would overlook a column altogether. */
static corrie_status choose_scaling(least_squares *self) {
    corrie_iterative *base = &self->base;
    const corrie_solver_options *options = &base->system->options;
    if (!self->column_norms) {
        corrie_arena_release(&self->norms_arena);
        self->column_norms =
            corrie_backend_alloc(&self->norms_arena, base->facts->cols, corrie_real_size(base->facts->precision));
        CORRIE_TRY(self->norms_arena.status);
    }
    double spread = 1;
    CORRIE_TRY(corrie_matrix_column_norms(base->system->matrix, options->damping, self->column_norms, &spread));
    const bool scaled = options->preconditioner == CORRIE_PRECONDITIONER_JACOBI ||
                        spread > (base->facts->precision == CORRIE_SINGLE ? 1e2 : 1e4);
    if (scaled != (base->preconditioner == CORRIE_PRECONDITIONER_JACOBI))
        corrie_iterative_drop_work(base);
    base->preconditioner = scaled ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_NONE;
    if (!scaled) {
        corrie_arena_release(&self->norms_arena);
        self->column_norms = NULL;
    }
    return CORRIE_OK;
}

static corrie_status refresh(void *state) {
    least_squares *self = state;
    corrie_iterative *base = &self->base;
    corrie_matrix *matrix = base->system->matrix;
    corrie_bidiagonal_system system = {.matrix = corrie_matrix_operator(matrix),
                                       .lsmr = base->method == CORRIE_SOLVE_LSMR,
                                       .damped = base->system->options.damping > 0,
                                       .reduction = corrie_group_reduction(base->facts->group)};
    CORRIE_TRY(corrie_matrix_transposed_operator(matrix, &system.transposed));
    if (may_scale(base))
        CORRIE_TRY(choose_scaling(self));
    if (!base->krylov) {
        corrie_iterative_drop_work(base); /* what an earlier try left */
        CORRIE_TRY(corrie_bidiagonal_fused_init(&base->work_arena, matrix, &self->fused));
        system.column_norms = self->column_norms;
        system.fused = self->fused.cols.blocks > 0 ? &self->fused : NULL;
        CORRIE_TRY(corrie_bidiagonal_create(base->system->context, &system, &base->krylov));
    }
    return corrie_bidiagonal_fused_refresh(&self->fused, matrix);
}

const corrie_linear_method corrie_method_lsqr = {.create = create_lsqr,
                                                 .predict = predict,
                                                 .refresh = refresh,
                                                 .solve = corrie_iterative_solve,
                                                 .describe = corrie_iterative_describe,
                                                 .destroy = destroy};
const corrie_linear_method corrie_method_lsmr = {.create = create_lsmr,
                                                 .predict = predict,
                                                 .refresh = refresh,
                                                 .solve = corrie_iterative_solve,
                                                 .describe = corrie_iterative_describe,
                                                 .destroy = destroy};
