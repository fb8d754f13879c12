/* Conjugate gradients as a method of corrie_solver: its options, preconditioners and right-hand sides. */
#include "core/text.h"
#include "krylov/cg.h"
#include "krylov/cg_fused.h"
#include "krylov/jacobi.h"
#include "solve/method.h"

typedef struct iterative {
    corrie_arena arena;
    const corrie_linear_system *system;
    const corrie_matrix_facts *facts;
    corrie_preconditioner preconditioner;
    int block_size; /* 0 without a Jacobi preconditioner */
    int64_t failed_row;

    /* Made by the first refresh, so that a forecast takes no memory. */
    corrie_arena work_arena;
    corrie_jacobi jacobi;
    corrie_cg_fused fused;
    corrie_cg *cg;

    int64_t rhs; /* being solved */
    double rhs_start;
    bool cancelled;
} iterative;

static corrie_preconditioner default_preconditioner(const iterative *method) {
    const corrie_solver_options *options = &method->system->options;
    if (options->precondition)
        return CORRIE_PRECONDITIONER_CALLBACK;
    if (options->block_size != CORRIE_AUTO)
        return CORRIE_PRECONDITIONER_BLOCK_JACOBI;
    return method->facts->has_entries ? CORRIE_PRECONDITIONER_JACOBI : CORRIE_PRECONDITIONER_NONE;
}

static corrie_status choose_preconditioner(iterative *method) {
    corrie_context *context = method->system->context;
    const corrie_solver_options *options = &method->system->options;
    const corrie_preconditioner chosen = options->preconditioner == CORRIE_PRECONDITIONER_AUTO
                                             ? default_preconditioner(method)
                                             : options->preconditioner;
    method->preconditioner = chosen;
    if ((chosen == CORRIE_PRECONDITIONER_CALLBACK) != (options->precondition != NULL))
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "the preconditioner \"callback\" and the function `precondition` need each other");
    if (chosen != CORRIE_PRECONDITIONER_BLOCK_JACOBI && options->block_size != CORRIE_AUTO)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "`block_size` is only for block-jacobi");
    if (chosen != CORRIE_PRECONDITIONER_JACOBI && chosen != CORRIE_PRECONDITIONER_BLOCK_JACOBI)
        return CORRIE_OK;
    if (!method->facts->has_entries)
        return CORRIE_FAIL(context, CORRIE_UNSUPPORTED, "a matrix of callbacks has no diagonal for Jacobi");
    method->block_size = chosen == CORRIE_PRECONDITIONER_JACOBI ? 1 : (int)options->block_size;
    if (method->block_size == CORRIE_AUTO)
        return corrie_jacobi_block_size(method->system->matrix, &method->block_size);
    return CORRIE_OK;
}

static corrie_status create(const corrie_linear_system *system, void **state) {
    *state = NULL;
    corrie_arena arena = {.context = system->context};
    iterative *method = *state = corrie_host_alloc(&arena, 1, sizeof *method);
    if (!method)
        return arena.status;
    *method = (iterative){.arena = arena,
                          .system = system,
                          .facts = corrie_matrix_facts_of(system->matrix),
                          .failed_row = -1,
                          .work_arena = {.context = system->context}};
    return choose_preconditioner(method);
}

static void destroy(void *state) {
    iterative *method = state;
    if (!method)
        return;
    corrie_cg_destroy(method->cg);
    corrie_arena_release(&method->work_arena);
    corrie_arena_release(&method->arena);
}

/* An iteration reads the matrix once and passes over vectors a dozen times. The rates are typical ones. */
static void predict(const void *state, corrie_method_cost *cost) {
    const iterative *method = state;
    const corrie_matrix_facts *facts = method->facts;
    const bool on_gpu = corrie_on_gpu(facts->context);
    const int64_t size = (int64_t)corrie_real_size(facts->precision);
    const double bytes_a_second = on_gpu ? 2e10 * facts->context->gpu.multiprocessors : 6e10;
    const double matrix_bytes = (double)facts->nonzeros * (double)(size + (on_gpu ? 2 : 4));
    const double matrix_seconds = matrix_bytes / (facts->streamed ? 5e10 : bytes_a_second);
    const double vector_seconds = (double)(facts->rows * size * (11 + method->block_size)) / bytes_a_second;
    *cost = (corrie_method_cost){.refresh_seconds = 3 * matrix_seconds + (on_gpu ? 1e-4 : 0),
                                 .solve_seconds = matrix_seconds + vector_seconds + (on_gpu ? 4e-6 : 2e-7),
                                 .bytes = facts->rows * size * (3 + method->block_size)};
}

static corrie_status call_preconditioner(void *state, const void *x, void *y, const int32_t *stop) {
    const corrie_linear_system *system = ((const iterative *)state)->system;
    (void)stop;
    const int code = system->options.precondition(system->options.precondition_data, x, y, system->context->stream);
    if (code != 0)
        return CORRIE_FAIL(system->context, CORRIE_CALLBACK_FAILED, "the preconditioner's callback returned %d", code);
    return CORRIE_OK;
}

static corrie_status make_work(iterative *method) {
    corrie_matrix *matrix = method->system->matrix;
    const corrie_operator product = corrie_matrix_operator(matrix);
    corrie_operator preconditioner = {0};
    corrie_arena_release(&method->work_arena); /* what an earlier try left */
    if (method->block_size > 0)
        CORRIE_TRY(corrie_jacobi_init(&method->work_arena, method->facts, method->block_size, &method->jacobi));
    if (method->block_size > 1)
        preconditioner = corrie_jacobi_operator(&method->jacobi);
    else if (method->preconditioner == CORRIE_PRECONDITIONER_CALLBACK)
        preconditioner = (corrie_operator){.rows = product.rows,
                                           .cols = product.cols,
                                           .precision = product.precision,
                                           .state = method,
                                           .apply = call_preconditioner};
    if (!preconditioner.apply)
        CORRIE_TRY(corrie_cg_fused_init(&method->work_arena, matrix, &method->fused));
    CORRIE_TRY(corrie_cg_create(method->system->context, &product, preconditioner.apply ? &preconditioner : NULL,
                                &method->cg));
    corrie_cg_extend(method->cg,
                     &(corrie_cg_extras){.inverse_diagonal = method->block_size == 1 ? method->jacobi.inverse : NULL,
                                         .iterate = method->fused.blocks > 0 ? corrie_cg_fused_iterate : NULL,
                                         .iterate_state = &method->fused});
    return CORRIE_OK;
}

static corrie_status refresh(void *state) {
    iterative *method = state;
    corrie_matrix *matrix = method->system->matrix;
    method->failed_row = -1;
    if (method->facts->has_entries)
        CORRIE_TRY(corrie_matrix_check_symmetric(matrix));
    if (!method->cg)
        CORRIE_TRY(make_work(method));
    CORRIE_TRY(corrie_cg_fused_refresh(&method->fused, matrix));
    return method->block_size > 0 ? corrie_jacobi_refresh(&method->jacobi, matrix, &method->failed_row) : CORRIE_OK;
}

static int report_progress(void *state, int64_t iteration, double relative_residual) {
    iterative *method = state;
    const corrie_linear_system *system = method->system;
    const corrie_solver_iteration now = {method->rhs, iteration, relative_residual,
                                         corrie_seconds() - method->rhs_start};
    method->cancelled =
        method->cancelled || system->options.progress(system->options.progress_data, &now, system->context->stream);
    return method->cancelled;
}

static corrie_cg_settings settings_of(iterative *method) {
    const corrie_solver_options *options = &method->system->options;
    const double usual_tolerance = method->facts->precision == CORRIE_SINGLE ? 1e-4 : 1e-8;
    const int64_t usual_limit = corrie_max(10 * method->facts->rows, 1000);
    return (corrie_cg_settings){.tolerance = options->tolerance == CORRIE_AUTO ? usual_tolerance : options->tolerance,
                                .max_iterations =
                                    options->max_iterations == CORRIE_AUTO ? usual_limit : options->max_iterations,
                                .use_guess = options->use_guess,
                                .progress = options->progress ? report_progress : NULL,
                                .progress_data = method};
}

static void keep_worst(corrie_solver_report *report, const corrie_cg_result *result) {
    const double relative = result->rhs_norm > 0 ? result->residual_norm / result->rhs_norm : 0;
    report->iterations = corrie_max(report->iterations, result->iterations);
    if (isnan(relative) || result->residual_norm > report->residual_norm)
        report->residual_norm = result->residual_norm;
    if (isnan(relative) || relative > report->relative_residual)
        report->relative_residual = relative;
}

/* A column that fails to converge does not hold up the rest. After a cancellation they only get their start. */
static corrie_status solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    iterative *method = state;
    corrie_context *context = method->system->context;
    const size_t column_bytes = (size_t)method->facts->rows * corrie_real_size(method->facts->precision);
    corrie_cg_settings settings = settings_of(method);
    corrie_status first_failure = CORRIE_OK;
    char message[CORRIE_MESSAGE_SIZE];
    method->cancelled = false;
    for (method->rhs = 0; method->rhs < count; method->rhs++) {
        const size_t at = (size_t)method->rhs * column_bytes;
        corrie_cg_result result;
        method->rhs_start = corrie_seconds();
        corrie_status status = corrie_cg_solve(method->cg, &settings, (const char *)b + at, (char *)x + at, &result);
        if (status >= CORRIE_INVALID_ARGUMENT)
            return status;
        if (method->cancelled && status == CORRIE_ITERATION_LIMIT)
            status = CORRIE_FAIL(context, CORRIE_CANCELLED, "cancelled");
        if (report)
            keep_worst(report, &result);
        if (status != CORRIE_OK && first_failure == CORRIE_OK) {
            first_failure = status;
            corrie_format(message, sizeof message, "right-hand side %lld: %s",
                          (long long)method->rhs + method->facts->index_base, context->message);
        }
        if (method->cancelled)
            settings.max_iterations = 0;
    }
    if (first_failure != CORRIE_OK && count > 1)
        corrie_set_message(context, "%s", message);
    return first_failure;
}

static void describe(const void *state, corrie_solver_report *report) {
    const iterative *method = state;
    report->method = CORRIE_SOLVE_CG;
    report->preconditioner = method->preconditioner;
    report->method_reason = "asked for";
    report->failed_column = method->failed_row < 0 ? -1 : method->failed_row + method->facts->index_base;
}

const corrie_linear_method corrie_method_cg = {
    .create = create, .predict = predict, .refresh = refresh, .solve = solve, .describe = describe, .destroy = destroy};
