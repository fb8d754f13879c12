/* CG, BiCGStab and GMRES as methods of corrie_solver, with their preconditioners. */
#include "krylov/cg.h"
#include "krylov/cg_fused.h"
#include "krylov/jacobi.h"
#include "krylov/unsymmetric.h"
#include "solve/iterative.h"
#include "triangular/incomplete.h"

enum {
    USUAL_RESTART = 50,
    LEAST_USUAL_RESTART = 2,
    SPARE_BYTES = 1024, /* for the rounding of an allocation */
    OTHER_VECTORS = 7   /* than the basis, that GMRES must leave room for, with b and x */
};

typedef struct square_method {
    corrie_iterative base;
    int block_size; /* 0 without a Jacobi preconditioner */
    int restart;    /* 0 but for GMRES */
    bool restart_lowered;
    int64_t failed_row;
    corrie_jacobi jacobi;
    corrie_incomplete *incomplete;
    corrie_cg_fused fused;
} square_method;

static bool is_cg(const square_method *self) {
    return self->base.method == CORRIE_SOLVE_CG;
}

/* What the preconditioner is made from. Ranks leave out the entries that couple them. */
static corrie_matrix *own_block(const square_method *self) {
    return corrie_matrix_own_block(self->base.system->matrix);
}

static bool is_incomplete(const square_method *self) {
    return self->base.preconditioner == CORRIE_PRECONDITIONER_IC0 ||
           self->base.preconditioner == CORRIE_PRECONDITIONER_ILU0;
}

static corrie_preconditioner default_preconditioner(const corrie_iterative *base) {
    const corrie_solver_options *options = &base->system->options;
    if (options->precondition)
        return CORRIE_PRECONDITIONER_CALLBACK;
    if (options->block_size != CORRIE_AUTO)
        return CORRIE_PRECONDITIONER_BLOCK_JACOBI;
    return base->facts->has_entries ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_NONE;
}

static corrie_status choose_preconditioner(square_method *self) {
    const corrie_linear_system *system = self->base.system;
    const corrie_solver_options *options = &system->options;
    const corrie_preconditioner chosen = options->preconditioner == CORRIE_PRECONDITIONER_AUTO
                                             ? default_preconditioner(&self->base)
                                             : options->preconditioner;
    self->base.preconditioner = chosen;
    if ((chosen == CORRIE_PRECONDITIONER_CALLBACK) != (options->precondition != NULL))
        return CORRIE_FAIL(system->context, CORRIE_INVALID_ARGUMENT,
                           "the preconditioner \"callback\" and the function `precondition` need each other");
    if (chosen != CORRIE_PRECONDITIONER_BLOCK_JACOBI && options->block_size != CORRIE_AUTO)
        return CORRIE_FAIL(system->context, CORRIE_INVALID_ARGUMENT, "`block_size` is only for block-jacobi");
    if (is_incomplete(self))
        return corrie_matrix_need_entries(own_block(self), "factor");
    if (chosen != CORRIE_PRECONDITIONER_JACOBI && chosen != CORRIE_PRECONDITIONER_BLOCK_JACOBI)
        return CORRIE_OK;
    if (!self->base.facts->has_entries)
        return CORRIE_FAIL(system->context, CORRIE_UNSUPPORTED, "a matrix of callbacks has no diagonal for Jacobi");
    self->block_size = chosen == CORRIE_PRECONDITIONER_JACOBI ? 1 : (int)options->block_size;
    return self->block_size == CORRIE_AUTO ? corrie_jacobi_block_size(own_block(self), &self->block_size) : CORRIE_OK;
}

static corrie_status create(const corrie_linear_system *system, corrie_solver_method method, void **state) {
    CORRIE_TRY(corrie_iterative_create(system, method, sizeof(square_method), state));
    square_method *self = *state;
    const int64_t restart = system->options.restart == CORRIE_AUTO ? USUAL_RESTART : system->options.restart;
    self->restart =
        method == CORRIE_SOLVE_GMRES ? (int)corrie_max(1, corrie_min(restart, self->base.facts->total_rows)) : 0;
    self->failed_row = -1;
    return choose_preconditioner(self);
}

static corrie_status create_cg(const corrie_linear_system *system, void **state) {
    return create(system, CORRIE_SOLVE_CG, state);
}

static corrie_status create_bicgstab(const corrie_linear_system *system, void **state) {
    return create(system, CORRIE_SOLVE_BICGSTAB, state);
}

static corrie_status create_gmres(const corrie_linear_system *system, void **state) {
    return create(system, CORRIE_SOLVE_GMRES, state);
}

static void destroy(void *state) {
    if (state)
        corrie_incomplete_destroy(((square_method *)state)->incomplete);
    corrie_iterative_destroy(state);
}

/* Incomplete factors are counted as two more products, whatever their levels. */
static void predict(const void *state, corrie_method_cost *cost) {
    const square_method *self = state;
    const int64_t n = self->base.facts->rows, blocks = self->block_size;
    corrie_iteration_load load = {1, 1, n * (11 + blocks), n * (3 + blocks)};
    if (self->base.method == CORRIE_SOLVE_BICGSTAB)
        load = (corrie_iteration_load){2, 6, n * (25 + 2 * blocks), n * (9 + blocks)};
    else if (self->base.method == CORRIE_SOLVE_GMRES)
        load = (corrie_iteration_load){1, 4, n * (8 + self->restart + blocks), n * (4 + self->restart + blocks)};
    if (is_incomplete(self)) {
        load.products *= 3;
        load.elements_kept += 4 * self->base.facts->nonzeros;
    }
    *cost = corrie_iterative_cost(&self->base, load);
}

static corrie_status call_preconditioner(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_linear_system *system = ((const corrie_iterative *)state)->system;
    (void)stop;
    const int code = system->options.precondition(system->options.precondition_data, x, y, system->context->stream);
    if (code != 0)
        return CORRIE_FAIL(system->context, CORRIE_CALLBACK_FAILED, "the preconditioner's callback returned %d", code);
    return CORRIE_OK;
}

/* Leaves *op alone if there is none, or only a diagonal. */
static corrie_status make_preconditioner(square_method *self, corrie_operator *op) {
    corrie_iterative *base = &self->base;
    const corrie_incomplete_kind kind =
        base->preconditioner == CORRIE_PRECONDITIONER_IC0 ? CORRIE_INCOMPLETE_CHOLESKY : CORRIE_INCOMPLETE_LU;
    if (is_incomplete(self) && !self->incomplete)
        CORRIE_TRY(corrie_incomplete_create(own_block(self), kind, &self->incomplete));
    if (self->block_size > 0)
        CORRIE_TRY(corrie_jacobi_init(&base->work_arena, base->facts, self->block_size, is_cg(self), &self->jacobi));
    if (self->incomplete)
        *op = corrie_incomplete_operator(self->incomplete);
    else if (self->block_size > 1)
        *op = corrie_jacobi_operator(&self->jacobi);
    else if (base->preconditioner == CORRIE_PRECONDITIONER_CALLBACK)
        *op = (corrie_operator){.rows = base->facts->rows,
                                .cols = base->facts->cols,
                                .precision = base->facts->precision,
                                .state = base,
                                .apply = call_preconditioner};
    return CORRIE_OK;
}

static corrie_status make_cg(square_method *self, const corrie_square_system *system) {
    corrie_iterative *base = &self->base;
    if (!system->preconditioner)
        CORRIE_TRY(corrie_cg_fused_init(&base->work_arena, base->system->matrix, &self->fused));
    CORRIE_TRY(corrie_cg_create(base->system->context, &system->matrix, system->preconditioner, &base->krylov));
    corrie_cg_extend(base->krylov,
                     &(corrie_cg_extras){.inverse_diagonal = system->inverse_diagonal,
                                         .reduction = system->reduction,
                                         .iterate = self->fused.rows.blocks > 0 ? corrie_cg_fused_iterate : NULL,
                                         .iterate_state = &self->fused});
    return CORRIE_OK;
}

/* A restart that was not asked for gives way to the memory that there is. */
static corrie_status make_gmres(square_method *self, const corrie_square_system *system) {
    corrie_context *context = self->base.system->context;
    const int64_t vector_bytes =
        system->matrix.rows * (int64_t)corrie_real_size(system->matrix.precision) + SPARE_BYTES;
    if (self->base.system->options.restart == CORRIE_AUTO && self->restart > LEAST_USUAL_RESTART &&
        !corrie_memory_fits(context, (self->restart + OTHER_VECTORS) * vector_bytes)) {
        const int64_t fitting = corrie_memory_available(context) / vector_bytes - OTHER_VECTORS;
        self->restart = (int)corrie_max(LEAST_USUAL_RESTART, corrie_min(fitting, self->restart));
        self->restart_lowered = true;
    }
    int64_t least = self->restart;
    CORRIE_TRY(corrie_group_first(self->base.facts->group, &least));
    self->restart_lowered = self->restart_lowered || least < self->restart;
    self->restart = (int)least;
    return corrie_gmres_create(context, system, self->restart, &self->base.krylov);
}

static corrie_status make_work(square_method *self) {
    corrie_iterative *base = &self->base;
    corrie_iterative_drop_work(base); /* what an earlier try left */
    corrie_operator preconditioner = {0};
    CORRIE_TRY(make_preconditioner(self, &preconditioner));
    const corrie_square_system system = {.matrix = corrie_matrix_operator(base->system->matrix),
                                         .preconditioner = preconditioner.apply ? &preconditioner : NULL,
                                         .inverse_diagonal = self->block_size == 1 ? self->jacobi.inverse : NULL,
                                         .reduction = corrie_group_reduction(base->facts->group)};
    if (base->method == CORRIE_SOLVE_BICGSTAB)
        return corrie_bicgstab_create(base->system->context, &system, &base->krylov);
    return is_cg(self) ? make_cg(self, &system) : make_gmres(self, &system);
}

static corrie_status refresh(void *state) {
    square_method *self = state;
    corrie_matrix *matrix = self->base.system->matrix;
    self->failed_row = -1;
    if (self->base.facts->has_entries && (is_cg(self) || self->base.preconditioner == CORRIE_PRECONDITIONER_IC0))
        CORRIE_TRY(corrie_matrix_check_symmetric(matrix));
    if (!self->base.krylov)
        CORRIE_TRY(make_work(self));
    CORRIE_TRY(corrie_fused_rows_refresh(&self->fused.rows, matrix));
    if (self->block_size > 0)
        return corrie_jacobi_refresh(&self->jacobi, own_block(self), &self->failed_row);
    if (!self->incomplete)
        return CORRIE_OK;
    const corrie_status status = corrie_incomplete_refresh(self->incomplete);
    self->failed_row = corrie_incomplete_failed_row(self->incomplete);
    return status;
}

/* Queues the norms of the scaled b, the scaled residual and x. Jacobi with blocks of one row may be applied in place.
 */
static corrie_status measure_scaled(square_method *self, const void *b, const void *x, void *work, double *norms) {
    const corrie_operator scaling = corrie_jacobi_operator(&self->jacobi);
    const corrie_vectors *vectors = &self->jacobi.vectors;
    CORRIE_TRY(scaling.apply(scaling.state, b, work, NULL));
    corrie_vector_norm(vectors, work, norms);
    CORRIE_TRY(corrie_matrix_product(self->base.system->matrix, 1, x, 0, work));
    corrie_vector_combine(vectors, 1, b, -1, work);
    CORRIE_TRY(scaling.apply(scaling.state, work, work, NULL));
    corrie_vector_norm(vectors, work, norms + 1);
    corrie_vector_norm(vectors, x, norms + 2);
    return CORRIE_OK;
}

static corrie_status scaled_residual(void *state, int64_t count, const void *b, const void *x, double *ratio) {
    square_method *self = state;
    corrie_context *context = self->base.system->context;
    const int64_t bytes = self->base.facts->rows * (int64_t)corrie_real_size(self->base.facts->precision);
    *ratio = 0;
    if (self->block_size != 1 || !corrie_memory_fits(context, bytes + SPARE_BYTES))
        return CORRIE_OK;
    corrie_arena scratch = {.context = context};
    void *work = corrie_backend_alloc(&scratch, bytes, 1);
    double *queued = corrie_backend_alloc(&scratch, 3, sizeof *queued), norms[3] = {0};
    corrie_status status = scratch.status;
    for (int64_t k = 0; k < count && status == CORRIE_OK; k++) {
        status = measure_scaled(self, (const char *)b + k * bytes, (const char *)x + k * bytes, work, queued);
        if (status == CORRIE_OK)
            status = corrie_download(context, norms, queued, sizeof norms);
        *ratio = fmax(*ratio, norms[1] > 0 ? norms[1] / (norms[0] + norms[2]) : 0);
    }
    corrie_arena_release(&scratch);
    return status;
}

static void describe(const void *state, corrie_solver_report *report) {
    const square_method *self = state;
    corrie_iterative_describe(state, report);
    if (self->restart_lowered)
        report->method_reason = "asked for; it restarts sooner than usual, for want of memory";
    if (self->failed_row >= 0)
        report->failed_column = self->failed_row + corrie_matrix_facts_of(own_block(self))->index_base;
    report->preconditioner_shift = self->incomplete ? corrie_incomplete_shift(self->incomplete) : 0;
}

const corrie_linear_method corrie_method_cg = {.create = create_cg,
                                               .predict = predict,
                                               .refresh = refresh,
                                               .solve = corrie_iterative_solve,
                                               .scaled_residual = scaled_residual,
                                               .describe = describe,
                                               .destroy = destroy};
const corrie_linear_method corrie_method_bicgstab = {.create = create_bicgstab,
                                                     .predict = predict,
                                                     .refresh = refresh,
                                                     .solve = corrie_iterative_solve,
                                                     .describe = describe,
                                                     .destroy = destroy};
const corrie_linear_method corrie_method_gmres = {.create = create_gmres,
                                                  .predict = predict,
                                                  .refresh = refresh,
                                                  .solve = corrie_iterative_solve,
                                                  .describe = describe,
                                                  .destroy = destroy};
