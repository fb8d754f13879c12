/* CG to 1e-8 with Jacobi and with IC(0): iterations, and milliseconds to set up and to solve. */
#include <stdio.h>

#include "triangular/bench.h"

/* Prints its columns, and gives the report. The first solver only warms up. */
static corrie_solver_report run_cg(corrie_context *gpu, corrie_matrix *matrix, const problem *p,
                                   corrie_preconditioner preconditioner) {
    const corrie_array b = corrie_device_array(p->device_b, CORRIE_FLOAT64, p->host.rows, 1);
    const corrie_array x = corrie_device_array(p->device_y, CORRIE_FLOAT64, p->host.rows, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = CORRIE_SOLVE_CG;
    options.preconditioner = preconditioner;
    corrie_solver_report report = {.size = sizeof report};
    for (int run = 0; run < 2; run++) {
        corrie_solver *solver = NULL;
        options.max_iterations = run == 0 ? 10 : CORRIE_AUTO;
        require_ok(gpu, corrie_solver_create(matrix, &options, &solver));
        const corrie_status status = corrie_solver_solve(solver, &b, &x, &report);
        require_ok(gpu, run == 0 && status == CORRIE_ITERATION_LIMIT ? CORRIE_OK : status);
        corrie_solver_destroy(solver);
    }
    require(problem_residual(p, NULL) <= 1.01e-8, "a solution");
    printf(" %lld | %.3g | %.4g |", (long long)report.iterations, 1e3 * report.setup_seconds,
           1e3 * report.solve_seconds);
    return report;
}

void bench_preconditioners(corrie_context *gpu, char *const *paths, int count) {
    printf("| Matrix | Jacobi: iterations | Set-up | Solve | IC(0): iterations | Set-up | Solve | Shift | Share of "
           "iterations | Share of time |\n|---|---|---|---|---|---|---|---|---|---|\n");
    for (int k = 0; k < count; k++) {
        problem p;
        problem_load(paths[k], &p);
        corrie_matrix *matrix = problem_matrix(gpu, &p, CORRIE_DEVICE, false);
        printf("| %s |", p.name);
        const corrie_solver_report jacobi = run_cg(gpu, matrix, &p, CORRIE_PRECONDITIONER_JACOBI);
        const corrie_solver_report ic0 = run_cg(gpu, matrix, &p, CORRIE_PRECONDITIONER_IC0);
        printf(" %.2g | %.2f | %.2f |\n", ic0.preconditioner_shift, (double)ic0.iterations / (double)jacobi.iterations,
               (ic0.setup_seconds + ic0.solve_seconds) / (jacobi.setup_seconds + jacobi.solve_seconds));
        corrie_matrix_destroy(matrix);
        problem_free(&p);
    }
    printf("\n");
}
