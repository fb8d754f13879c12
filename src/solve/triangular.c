/* The triangular method of corrie_solver. */
#include "triangular/triangular.h"

#include "dense/reduce.h"
#include "solve/method.h"

typedef struct substitution {
    corrie_arena arena;
    const corrie_linear_system *system;
    const corrie_matrix_facts *facts;
    corrie_triangular_form form;
    corrie_triangular *triangular;
    int64_t zero_row;
} substitution;

static corrie_status create(const corrie_linear_system *system, void **state) {
    const corrie_solver_options *options = &system->options;
    corrie_arena arena = {.context = system->context};
    substitution *method = *state = corrie_host_alloc(&arena, 1, sizeof *method);
    if (!method)
        return arena.status;
    *method = (substitution){.arena = arena,
                             .system = system,
                             .facts = corrie_matrix_facts_of(system->matrix),
                             .form = {options->triangle, options->transposed, options->unit_diagonal, 0},
                             .zero_row = -1};
    CORRIE_TRY(corrie_settle_triangle(system->matrix, &method->form.triangle));
    return corrie_triangular_from_matrix(system->matrix, &method->form, &method->triangular);
}

static void destroy(void *state) {
    substitution *method = state;
    if (!method)
        return;
    corrie_triangular_destroy(method->triangular);
    corrie_arena_release(&method->arena);
}

static void predict(const void *state, corrie_method_cost *cost) {
    const substitution *method = state;
    const bool gpu = corrie_on_gpu(method->system->context);
    const double pass = (double)(method->facts->nonzeros + method->facts->rows) * (gpu ? 2e-11 : 2e-9);
    const double waits = gpu ? 2e-7 * (double)corrie_triangular_level_count(method->triangular) : 0;
    *cost =
        (corrie_method_cost){.refresh_seconds = 2 * pass,
                             .solve_seconds = pass + waits,
                             .bytes = method->facts->nonzeros * (int64_t)corrie_real_size(method->facts->precision)};
}

static corrie_status refresh(void *state) {
    substitution *method = state;
    method->zero_row = -1;
    CORRIE_TRY(corrie_triangular_follow(method->triangular, method->system->matrix));
    return corrie_triangular_check(method->triangular, &method->zero_row);
}

/* Raises *norm and *relative to each column's residual. */
static corrie_status measure_residuals(substitution *method, int64_t count, const char *b, const char *x,
                                       corrie_arena *scratch, double *norm, double *relative) {
    const size_t column_bytes = (size_t)method->facts->rows * corrie_real_size(method->facts->precision);
    corrie_vectors vectors;
    CORRIE_TRY(corrie_vectors_init(scratch->context, method->facts->rows, method->facts->precision, &vectors));
    void *residual = corrie_backend_alloc(scratch, 1, column_bytes);
    double *norms = corrie_backend_alloc(scratch, 2 * count, sizeof *norms);
    double *seen = corrie_host_alloc(scratch, 2 * count, sizeof *seen);
    CORRIE_TRY(scratch->status);
    for (int64_t k = 0; k < count; k++, b += column_bytes, x += column_bytes) {
        corrie_triangular_residual(method->triangular, b, x, residual);
        corrie_vector_norm(&vectors, residual, norms + 2 * k);
        corrie_vector_norm(&vectors, b, norms + 2 * k + 1);
    }
    CORRIE_TRY(corrie_download(scratch->context, seen, norms, (size_t)(2 * count) * sizeof *seen));
    for (int64_t k = 0; k < count; k++) {
        *norm = fmax(*norm, seen[2 * k]);
        *relative = fmax(*relative, seen[2 * k] == 0 ? 0 : seen[2 * k] / seen[2 * k + 1]);
    }
    return CORRIE_OK;
}

/* Substitution is backward stable, so the residual is measured only for a report or a tolerance. */
static corrie_status solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    substitution *method = state;
    corrie_context *context = method->system->context;
    const double tolerance = method->system->options.tolerance;
    const corrie_status status = corrie_triangular_solve_checked(method->triangular, count, b, x);
    if (status == CORRIE_SINGULAR && report)
        report->residual_norm = report->relative_residual = INFINITY;
    if (status != CORRIE_OK || (!report && tolerance == CORRIE_AUTO))
        return status;

    corrie_arena scratch = {.context = context};
    double norm = 0, relative = 0;
    const corrie_status measured = measure_residuals(method, count, b, x, &scratch, &norm, &relative);
    corrie_arena_release(&scratch);
    CORRIE_TRY(measured);
    if (report) {
        report->residual_norm = norm;
        report->relative_residual = relative;
    }
    if (tolerance != CORRIE_AUTO && relative > tolerance)
        return CORRIE_FAIL(context, CORRIE_STALLED,
                           "rounding leaves a relative residual of %.3g, above the tolerance %.3g", relative,
                           tolerance);
    return CORRIE_OK;
}

static void describe(const void *state, corrie_solver_report *report) {
    const substitution *method = state;
    report->method = CORRIE_SOLVE_TRIANGULAR;
    report->preconditioner = CORRIE_PRECONDITIONER_AUTO;
    report->method_reason = method->form.triangle == CORRIE_TRIANGLE_LOWER ? "by substitution in the lower triangle"
                                                                           : "by substitution in the upper triangle";
    report->levels = corrie_triangular_level_count(method->triangular);
    report->failed_column = method->zero_row < 0 ? -1 : method->zero_row + method->facts->index_base;
}

const corrie_linear_method corrie_method_triangular = {.create = create,
                                                       .predict = predict,
                                                       .refresh = refresh,
                                                       .solve = solve,
                                                       .describe = describe,
                                                       .destroy = destroy,
                                                       .checks_b = true};
