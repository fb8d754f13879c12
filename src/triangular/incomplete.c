/* IC(0) and ILU(0). Both factors lie in the matrix's own pattern, each in its triangle; incomplete_row.h has the
 * mathematics. The shift after a breakdown is Manteuffel's (Math. Comp. 34, 1980): some shift makes the matrix
 * diagonally dominant, and IC(0) of such a matrix exists. */
#include "triangular/incomplete.h"

#include "triangular/incomplete_row.h"
#include "triangular/passes.h"

static const double FIRST_SHIFT = 0x1p-10;

struct corrie_incomplete {
    corrie_arena arena;
    const corrie_matrix_facts *facts;
    corrie_matrix *given, *mirrored; /* the second only where IC(0) meets a zero that is stored on one side alone */
    corrie_elimination elimination;  /* its values exist only during a refresh */
    corrie_triangular *lower, *upper;
    void *between; /* the two solves */
    double shift;
    int64_t failed_row;
};

static corrie_matrix *source_of(const corrie_incomplete *self) {
    return self->mirrored ? self->mirrored : self->given;
}

/* Runs a pass whose flag starts with all its bytes set to `byte`. */
static corrie_status flag_of_pass(corrie_incomplete *self, corrie_pattern_job job, int64_t count, int byte,
                                  uint64_t *flag) {
    job.from = self->elimination.csr;
    job.flags = self->elimination.failed_row;
    corrie_fill_bytes(self->arena.context, job.flags, byte, sizeof *flag);
    corrie_run_pattern_pass(&job, count);
    return corrie_download(self->arena.context, flag, job.flags, sizeof *flag);
}

static corrie_status read_pattern(corrie_incomplete *self) {
    corrie_csr *csr = &self->elimination.csr;
    CORRIE_TRY(corrie_matrix_to_csr(self->given, false, &self->arena, csr));
    if (!self->elimination.cholesky || self->facts->half || corrie_matrix_is_mirrored(self->given))
        return CORRIE_OK;
    uint64_t unmirrored = 0;
    CORRIE_TRY(flag_of_pass(self, (corrie_pattern_job){.pass = CORRIE_FIND_UNMIRRORED}, csr->count, 0, &unmirrored));
    if (!unmirrored)
        return CORRIE_OK;
    corrie_free(&self->arena, csr->offsets);
    corrie_free(&self->arena, csr->columns);
    CORRIE_TRY(corrie_matrix_derive(self->given, false, CORRIE_TRIANGLE_LOWER, &self->mirrored));
    return corrie_matrix_to_csr(self->mirrored, false, &self->arena, csr);
}

static corrie_status schedule_rows(corrie_incomplete *self) {
    corrie_elimination *job = &self->elimination;
    int32_t *order = corrie_backend_alloc(&self->arena, job->csr.rows, sizeof *order);
    job->work = corrie_backend_alloc(&self->arena, job->csr.rows + 1, sizeof *job->work);
    CORRIE_TRY(self->arena.status);
    job->order = order;
    int64_t level_count = 0;
    CORRIE_TRY(corrie_triangular_levels(&job->csr, CORRIE_TRIANGLE_LOWER, job->work, &level_count));
    return corrie_order_by_level(self->arena.context, job->csr.rows, job->work, level_count, order);
}

static corrie_status analyse(corrie_incomplete *self) {
    corrie_elimination *job = &self->elimination;
    CORRIE_TRY(corrie_matrix_need_entries(self->given, "factor"));
    job->failed_row = corrie_backend_alloc(&self->arena, 1, sizeof *job->failed_row);
    self->between = corrie_backend_alloc(&self->arena, self->facts->rows, corrie_real_size(self->facts->precision));
    CORRIE_TRY(self->arena.status);
    CORRIE_TRY(read_pattern(self));
    const corrie_triangular_form lower = {.triangle = CORRIE_TRIANGLE_LOWER, .unit_diagonal = !job->cholesky};
    const corrie_triangular_form upper = {.triangle = CORRIE_TRIANGLE_UPPER};
    CORRIE_TRY(corrie_triangular_create(&job->csr, &lower, &self->lower));
    CORRIE_TRY(corrie_triangular_create(&job->csr, &upper, &self->upper));
    return corrie_on_gpu(self->arena.context) ? schedule_rows(self) : CORRIE_OK;
}

corrie_status corrie_incomplete_create(corrie_matrix *matrix, corrie_incomplete_kind kind,
                                       corrie_incomplete **incomplete) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    corrie_arena arena = {.context = facts->context};
    corrie_incomplete *self = *incomplete = corrie_host_alloc(&arena, 1, sizeof *self);
    if (!self)
        return arena.status;
    *self = (corrie_incomplete){.arena = arena,
                                .facts = facts,
                                .given = matrix,
                                .elimination = {.cholesky = kind == CORRIE_INCOMPLETE_CHOLESKY},
                                .failed_row = -1};
    const corrie_status status = analyse(self);
    if (status != CORRIE_OK) {
        corrie_incomplete_destroy(self);
        *incomplete = NULL;
    }
    return status;
}

void corrie_incomplete_destroy(corrie_incomplete *incomplete) {
    if (!incomplete)
        return;
    corrie_triangular_destroy(incomplete->lower);
    corrie_triangular_destroy(incomplete->upper);
    corrie_matrix_destroy(incomplete->mirrored);
    corrie_arena_release(&incomplete->arena);
}

static long long failed_row_as_given(const corrie_incomplete *self) {
    return self->failed_row + self->facts->index_base;
}

static corrie_status shift_diagonal(corrie_incomplete *self) {
    const corrie_pattern_job job = {.pass = CORRIE_SHIFT_DIAGONAL, .shift = self->shift};
    uint64_t row = UINT64_MAX;
    CORRIE_TRY(flag_of_pass(self, job, self->facts->rows, 0xff, &row));
    self->failed_row = (int64_t)row;
    if (self->failed_row < 0)
        return CORRIE_OK;
    return CORRIE_FAIL(self->arena.context, CORRIE_NOT_POSITIVE_DEFINITE,
                       "the matrix is not positive definite: the diagonal entry of row %lld is not positive",
                       failed_row_as_given(self));
}

/* A breakdown only sets the failed row. */
static corrie_status try_to_factor(corrie_incomplete *self) {
    corrie_context *context = self->arena.context;
    const corrie_elimination *job = &self->elimination;
    CORRIE_TRY(corrie_matrix_copy_values(source_of(self), job->csr.values));
    if (job->cholesky)
        CORRIE_TRY(shift_diagonal(self));
    corrie_fill_bytes(context, job->failed_row, 0xff, sizeof *job->failed_row);
    CORRIE_STEPS(context, corrie_elimination)->factor(job);
    return corrie_download(context, &self->failed_row, job->failed_row, sizeof self->failed_row);
}

/* Scaled to a unit diagonal, a positive definite matrix has no entry above 1, so a shift of n makes it dominant. */
static corrie_status factor(corrie_incomplete *self) {
    corrie_context *context = self->arena.context;
    if (self->mirrored)
        CORRIE_TRY(corrie_matrix_follow(self->mirrored, self->given));
    CORRIE_TRY(try_to_factor(self));
    if (self->failed_row >= 0 && !self->elimination.cholesky)
        return CORRIE_FAIL(context, CORRIE_SINGULAR,
                           "ILU(0) breaks down: the pivot of row %lld is zero, missing or not finite",
                           failed_row_as_given(self));
    while (self->failed_row >= 0) {
        if (self->shift >= (double)self->facts->rows)
            return CORRIE_FAIL(context, CORRIE_NOT_POSITIVE_DEFINITE,
                               "the matrix is not positive definite: IC(0) breaks down at row %lld, whatever the shift",
                               failed_row_as_given(self));
        self->shift = self->shift == 0 ? FIRST_SHIFT : 2 * self->shift;
        CORRIE_TRY(try_to_factor(self));
    }
    corrie_triangular_set_values(self->lower, self->elimination.csr.values);
    corrie_triangular_set_values(self->upper, self->elimination.csr.values);
    return CORRIE_OK;
}

corrie_status corrie_incomplete_refresh(corrie_incomplete *incomplete) {
    corrie_csr *csr = &incomplete->elimination.csr;
    corrie_arena scratch = {.context = incomplete->arena.context};
    incomplete->shift = 0;
    incomplete->failed_row = -1;
    csr->values = corrie_backend_alloc(&scratch, csr->count, corrie_real_size(incomplete->facts->precision));
    const corrie_status status = csr->values ? factor(incomplete) : scratch.status;
    corrie_arena_release(&scratch);
    csr->values = NULL;
    return status;
}

double corrie_incomplete_shift(const corrie_incomplete *incomplete) {
    return incomplete->shift;
}

int64_t corrie_incomplete_failed_row(const corrie_incomplete *incomplete) {
    return incomplete->failed_row;
}

static corrie_status apply(void *state, const void *x, void *y, const int32_t *stop) {
    corrie_incomplete *self = state;
    corrie_triangular_solve(self->lower, x, self->between, stop);
    corrie_triangular_solve(self->upper, self->between, y, stop);
    return CORRIE_OK;
}

corrie_operator corrie_incomplete_operator(corrie_incomplete *incomplete) {
    const corrie_matrix_facts *facts = incomplete->facts;
    return (corrie_operator){.rows = facts->rows,
                             .cols = facts->cols,
                             .precision = facts->precision,
                             .capturable = true,
                             .state = incomplete,
                             .apply = apply};
}
