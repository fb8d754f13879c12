/* Corrie, from CSR in host memory to a checked solution there. */
#include "corrie/corrie.h"

#include <string.h>

#include "common/timing.h"
#include "qr/measure.h"

const char qr_settings[] = "cpu|cuda";

static corrie_context *context;

static void require_ok(corrie_status status) {
    qr_require(status == CORRIE_OK, context ? corrie_context_message(context) : corrie_status_name(status));
}

bool qr_start(const char *setting) {
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = strcmp(setting, "cpu") == 0 ? CORRIE_BACKEND_CPU : CORRIE_BACKEND_CUDA;
    if (options.backend == CORRIE_BACKEND_CUDA && strcmp(setting, "cuda") != 0)
        return false;
    require_ok(corrie_context_create(&options, &context));
    return true;
}

void qr_solve(const bench_csr *a, const double *b, double *x, qr_figures *figures) {
    const corrie_array offsets = corrie_host_array(a->offsets, CORRIE_INT32, a->rows + 1, 1);
    const corrie_array columns = corrie_host_array(a->columns, CORRIE_INT32, a->nonzeros, 1);
    const corrie_array values = corrie_host_array(a->values, CORRIE_FLOAT64, a->nonzeros, 1);
    const corrie_array rhs = corrie_host_array(b, CORRIE_FLOAT64, a->rows, 1);
    const corrie_array solution = corrie_host_array(x, CORRIE_FLOAT64, a->cols, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = CORRIE_SOLVE_QR;
    corrie_solver_report report = {.size = sizeof report};
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;

    const double start = bench_seconds();
    require_ok(corrie_matrix_from_csr(context, a->rows, a->cols, &offsets, &columns, &values, NULL, &matrix));
    require_ok(corrie_solver_create(matrix, &options, &solver));
    require_ok(corrie_solver_solve(solver, &rhs, &solution, &report));
    const double solved = bench_seconds();
    require_ok(corrie_solver_refresh(solver));
    const double refactored = bench_seconds();
    require_ok(corrie_solver_solve(solver, &rhs, &solution, &report));
    const double end = bench_seconds();
    corrie_context_info info = {.size = sizeof info};
    corrie_context_describe(context, &info);
    *figures = (qr_figures){solved - start, refactored - solved, end - refactored, (double)report.factor_nonzeros,
                            (double)info.memory_in_use};
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
}
