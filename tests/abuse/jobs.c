#include "abuse/jobs.h"

#include "core/base.h"

enum {
    N = JOB_UNKNOWNS
};

static corrie_array column(const double *values) {
    return corrie_host_array(values, CORRIE_FLOAT64, N, 1);
}

/* ---- Linear: 4 on the diagonal, -1 below it, and `above` above it ---- */

static const struct linear_job {
    corrie_solver_method method;
    corrie_preconditioner preconditioner;
    double above;
} linear_jobs[] = {
    {CORRIE_SOLVE_CG, CORRIE_PRECONDITIONER_AUTO, -1},
    {CORRIE_SOLVE_CG, CORRIE_PRECONDITIONER_IC0, -1},
    {CORRIE_SOLVE_CHOLESKY, CORRIE_PRECONDITIONER_AUTO, -1},
    {CORRIE_SOLVE_AUTO, CORRIE_PRECONDITIONER_AUTO, 0},
    {CORRIE_SOLVE_BICGSTAB, CORRIE_PRECONDITIONER_BLOCK_JACOBI, 2},
    {CORRIE_SOLVE_GMRES, CORRIE_PRECONDITIONER_ILU0, 2},
    {CORRIE_SOLVE_LSQR, CORRIE_PRECONDITIONER_AUTO, 2},
    {CORRIE_SOLVE_LSMR, CORRIE_PRECONDITIONER_JACOBI, 2},
    {CORRIE_SOLVE_AUTO, CORRIE_PRECONDITIONER_AUTO, 2},
};

static double entry(int row, int col, double above) {
    return col == row ? 4 : col == row - 1 ? -1 : col == row + 1 ? above : 0;
}

static corrie_status solve(corrie_context *context, const struct linear_job *job, double *x) {
    int32_t rows[3 * N], cols[3 * N], count = 0;
    double values[3 * N], b[N] = {0};
    for (int k = 0; k < N * N; k++) {
        const double value = entry(k / N, k % N, job->above);
        if (value == 0)
            continue;
        rows[count] = k / N;
        cols[count] = k % N;
        values[count++] = value;
        b[k / N] += value;
    }
    const corrie_array row_view = corrie_host_array(rows, CORRIE_INT32, count, 1),
                       col_view = corrie_host_array(cols, CORRIE_INT32, count, 1);
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT64, count, 1), b_view = column(b),
                       x_view = column(x);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = job->method;
    options.preconditioner = job->preconditioner;
    corrie_matrix *matrix;
    CORRIE_TRY(corrie_matrix_from_triplets(context, N, N, &row_view, &col_view, &value_view, NULL, &matrix));
    corrie_solver *solver;
    corrie_status status = corrie_solver_create(matrix, &options, &solver);
    if (status == CORRIE_OK)
        status = corrie_solver_solve(solver, &b_view, &x_view, NULL);
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    return status;
}

/* x is the diagonal of A times its inverse. */
static corrie_status invert(corrie_context *context, bool is_triangle, double *x) {
    double a[N * N], inverse[N * N];
    for (int k = 0; k < N * N; k++)
        a[k] = entry(k / N, k % N, is_triangle ? 0 : 2);
    const corrie_array a_view = corrie_host_array(a, CORRIE_FLOAT64, N, N),
                       inverse_view = corrie_host_array(inverse, CORRIE_FLOAT64, N, N);
    corrie_inverse_options options;
    corrie_inverse_options_init(&options, sizeof options);
    options.triangle = is_triangle ? CORRIE_TRIANGLE_LOWER : CORRIE_TRIANGLE_NONE;
    CORRIE_TRY(corrie_invert(context, &a_view, &inverse_view, &options, NULL));
    for (int i = 0; i < N; i++) {
        x[i] = 0;
        for (int k = 0; k < N; k++)
            x[i] += a[i * N + k] * inverse[k * N + i];
    }
    return CORRIE_OK;
}

/* ---- Non-linear: each unknown is tied to the one before ---- */

static const char chain[] = "variable x: real\nresidual link(a: x, b: x) { return 3 * a + a^2 - b - 3 }";

static const corrie_linear_solver fit_jobs[] = {CORRIE_LINEAR_DENSE_QR, CORRIE_LINEAR_PCG,
                                                CORRIE_LINEAR_SPARSE_CHOLESKY, CORRIE_LINEAR_SPARSE_QR,
                                                CORRIE_LINEAR_AUTO};

static corrie_status descend(corrie_problem *problem, int k) {
    if (k < CORRIE_COUNT_OF(fit_jobs)) {
        corrie_fit_options options;
        corrie_fit_options_init(&options, sizeof options);
        options.linear_solver = fit_jobs[k];
        options.equations = 1;
        return corrie_fit(problem, &options, NULL);
    }
    corrie_minimize_options options;
    corrie_minimize_options_init(&options, sizeof options);
    options.method = (corrie_minimize_method)(k - CORRIE_COUNT_OF(fit_jobs));
    options.tolerance = 1e-5;
    return corrie_minimize(problem, &options, NULL);
}

static corrie_status set_up_and_descend(corrie_problem *problem, int k, double *x) {
    int32_t own[N], before[N];
    for (int i = 0; i < N; i++) {
        own[i] = i;
        before[i] = i > 0 ? i - 1 : 0;
        x[i] = 1.25;
    }
    const corrie_array x_view = column(x), links[] = {corrie_host_array(own, CORRIE_INT32, N, 1),
                                                      corrie_host_array(before, CORRIE_INT32, N, 1)};
    CORRIE_TRY(corrie_problem_set_variables(problem, "x", &x_view));
    CORRIE_TRY(corrie_problem_set_residuals(problem, "link", links, 2, 0));
    CORRIE_TRY(descend(problem, k));
    return corrie_problem_get_variables(problem, "x", &x_view);
}

static corrie_status solve_chain(corrie_context *context, int k, double *x) {
    corrie_model *model;
    CORRIE_TRY(corrie_model_create(context, chain, NULL, &model));
    corrie_problem *problem;
    corrie_status status = corrie_problem_create(context, model, CORRIE_DOUBLE, &problem);
    if (status == CORRIE_OK)
        status = set_up_and_descend(problem, k, x);
    corrie_problem_destroy(problem);
    corrie_model_destroy(model);
    return status;
}

corrie_status job_run(corrie_context *context, int k, double x[JOB_UNKNOWNS]) {
    enum {
        LINEAR = CORRIE_COUNT_OF(linear_jobs),
        INVERSES = 2,
        MINIMISERS = 3
    };
    _Static_assert(JOB_COUNT == LINEAR + INVERSES + CORRIE_COUNT_OF(fit_jobs) + MINIMISERS, "every job is counted");
    if (k < LINEAR)
        return solve(context, &linear_jobs[k], x);
    return k < LINEAR + INVERSES ? invert(context, k == LINEAR, x) : solve_chain(context, k - LINEAR - INVERSES, x);
}
