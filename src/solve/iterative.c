#include "solve/iterative.h"

#include <math.h>

#include "core/text.h"

enum {
    LEAST_LIMIT = 1000,
    LEAST_LIMIT_OF_LEAST_SQUARES = 20000 /* which converges as CG would on A'A */
};

corrie_status corrie_iterative_create(const corrie_linear_system *system, corrie_solver_method method, size_t size,
                                      void **state) {
    corrie_arena arena = {.context = system->context};
    corrie_iterative *self = *state = corrie_host_zeros(&arena, 1, size);
    if (!self)
        return CORRIE_OUT_OF_MEMORY;
    *self = (corrie_iterative){.arena = arena,
                               .system = system,
                               .facts = corrie_matrix_facts_of(system->matrix),
                               .method = method,
                               .work_arena = {.context = system->context}};
    return CORRIE_OK;
}

void corrie_iterative_drop_work(corrie_iterative *self) {
    corrie_krylov_destroy(self->krylov);
    self->krylov = NULL;
    corrie_arena_release(&self->work_arena);
}

void corrie_iterative_destroy(void *state) {
    corrie_iterative *self = state;
    if (!self)
        return;
    corrie_iterative_drop_work(self);
    corrie_arena_release(&self->arena);
}

/* The rates are typical ones. */
corrie_method_cost corrie_iterative_cost(const corrie_iterative *self, corrie_iteration_load load) {
    const corrie_matrix_facts *facts = self->facts;
    const bool on_gpu = corrie_on_gpu(facts->context);
    const int64_t size = (int64_t)corrie_real_size(facts->precision);
    const double bytes_a_second = on_gpu ? 2e10 * facts->context->gpu.multiprocessors : 6e10;
    const double matrix_bytes = (double)facts->nonzeros * (double)(size + (on_gpu ? 2 : 4));
    const double matrix_seconds = matrix_bytes / (facts->streamed ? 5e10 : bytes_a_second);
    const double vector_seconds = (double)(load.elements_moved * size) / bytes_a_second;
    return (corrie_method_cost){.refresh_seconds = 3 * matrix_seconds + (on_gpu ? 1e-4 : 0),
                                .solve_seconds = load.products * matrix_seconds + vector_seconds +
                                                 (on_gpu ? 4e-6 * load.kernels : 2e-7),
                                .bytes = load.elements_kept * size};
}

static int report_progress(void *state, int64_t iteration, double relative_residual) {
    corrie_iterative *self = state;
    const corrie_linear_system *system = self->system;
    const corrie_solver_iteration now = {self->rhs, iteration, relative_residual, corrie_seconds() - self->rhs_start};
    self->cancelled =
        self->cancelled || system->options.progress(system->options.progress_data, &now, system->context->stream);
    return self->cancelled;
}

static corrie_krylov_settings settings_of(corrie_iterative *self) {
    const corrie_solver_options *options = &self->system->options;
    const bool least_squares = self->method == CORRIE_SOLVE_LSQR || self->method == CORRIE_SOLVE_LSMR;
    const double usual_tolerance = self->facts->precision == CORRIE_SINGLE ? 1e-4 : 1e-8;
    const int64_t usual_limit = corrie_max(10 * corrie_min(self->facts->total_rows, self->facts->total_cols),
                                           least_squares ? LEAST_LIMIT_OF_LEAST_SQUARES : LEAST_LIMIT);
    return (corrie_krylov_settings){
        .tolerance = options->tolerance == CORRIE_AUTO ? usual_tolerance : options->tolerance,
        .max_iterations = options->max_iterations == CORRIE_AUTO ? usual_limit : options->max_iterations,
        .use_guess = options->use_guess,
        .damping = options->damping,
        .condition_limit = options->condition_limit == CORRIE_AUTO ? 0 : options->condition_limit,
        .progress = options->progress ? report_progress : NULL,
        .progress_data = self};
}

static void keep_greatest(double *kept, double value) {
    if (isnan(value) || value > *kept)
        *kept = value;
}

static void keep_worst(corrie_solver_report *report, const corrie_krylov_result *result) {
    report->iterations = corrie_max(report->iterations, result->iterations);
    keep_greatest(&report->residual_norm, result->residual_norm);
    keep_greatest(&report->relative_residual, result->rhs_norm > 0 ? result->residual_norm / result->rhs_norm : 0);
    keep_greatest(&report->normal_residual_norm, result->normal_residual_norm);
    keep_greatest(&report->solution_norm, result->solution_norm);
    keep_greatest(&report->matrix_norm, result->norm_estimate);
    keep_greatest(&report->condition, result->condition_estimate);
}

/* A column that fails to converge does not hold up the rest. After a cancellation they only get their start. */
corrie_status corrie_iterative_solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    corrie_iterative *self = state;
    corrie_context *context = self->system->context;
    corrie_krylov_settings settings = settings_of(self);
    corrie_status first_failure = CORRIE_OK;
    char message[CORRIE_MESSAGE_SIZE];
    self->cancelled = false;
    for (self->rhs = 0; self->rhs < count; self->rhs++) {
        const int64_t bytes = self->rhs * (int64_t)corrie_real_size(self->facts->precision);
        corrie_krylov_result result;
        self->rhs_start = corrie_seconds();
        corrie_status status = corrie_krylov_solve(self->krylov, &settings, (const char *)b + bytes * self->facts->rows,
                                                   (char *)x + bytes * self->facts->cols, &result);
        if (status >= CORRIE_INVALID_ARGUMENT)
            return status;
        if (self->cancelled && status == CORRIE_ITERATION_LIMIT)
            status = CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled");
        if (report)
            keep_worst(report, &result);
        if (status != CORRIE_OK && first_failure == CORRIE_OK) {
            first_failure = status;
            corrie_format(message, sizeof message, "right-hand side %lld: %s",
                          (long long)self->rhs + self->facts->index_base, context->message);
        }
        if (self->cancelled)
            settings.max_iterations = 0;
    }
    if (first_failure != CORRIE_OK && count > 1)
        corrie_set_message(context, "%s", message);
    return first_failure;
}

void corrie_iterative_describe(const void *state, corrie_solver_report *report) {
    const corrie_iterative *self = state;
    report->method = self->method;
    report->preconditioner = self->preconditioner;
    report->method_reason = "asked for";
    report->failed_column = -1;
}
