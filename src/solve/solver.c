/* corrie_solver: all that the linear methods have in common. */
#include "core/options.h"
#include "dense/columns.h"
#include "solve/ranks.h"

struct corrie_solver {
    corrie_arena arena;
    corrie_matrix *given, *mirrored; /* the second only if one triangle is used */
    corrie_linear_system system;
    const corrie_linear_method *method;
    void *state;
    int64_t fresh_version; /* of the values that the method last took with success */
    double analysis_seconds;
    corrie_solver_report report;
    corrie_solver_ranks ranks;
};

static bool ran_but_failed(corrie_status status) {
    return status != CORRIE_OK && status < CORRIE_INVALID_ARGUMENT;
}

static void describe(corrie_solver *solver) {
    solver->method->describe(solver->state, &solver->report);
    if (solver->ranks.reason)
        solver->report.method_reason = solver->ranks.reason;
}

/* Gives all ranks of a split matrix one outcome. `solver` may be NULL after a failure of the call. */
static corrie_status conclude(corrie_matrix *matrix, corrie_solver *solver, corrie_status status) {
    corrie_group *group = corrie_matrix_facts_of(matrix)->group;
    status = corrie_group_conclude(group, status);
    if (group && solver && ran_but_failed(status))
        (void)corrie_group_first(group, &solver->report.failed_column); /* all ranks are here */
    return status;
}

static corrie_status refresh(corrie_solver *solver) {
    const double start = corrie_seconds();
    solver->fresh_version = 0;
    corrie_status status = solver->mirrored ? corrie_matrix_follow(solver->mirrored, solver->given) : CORRIE_OK;
    if (status == CORRIE_OK)
        status = solver->method->refresh(solver->state);
    if (status == CORRIE_OK)
        status = corrie_group_meet(solver->ranks.group);
    if (status == CORRIE_OK)
        solver->fresh_version = corrie_matrix_facts_of(solver->given)->version;
    solver->report = (corrie_solver_report){.failed_column = -1,
                                            .setup_seconds = solver->analysis_seconds + corrie_seconds() - start};
    describe(solver);
    return status;
}

static corrie_status set_up(corrie_solver *solver, const corrie_solver_options *options) {
    const double start = corrie_seconds();
    corrie_linear_system *system = &solver->system;
    CORRIE_TRY(corrie_options_read(system->context, corrie_solver_option_table(), options, &system->options));
    corrie_method_set allowed;
    const char *deciding;
    CORRIE_TRY(corrie_allowed_methods(system, &allowed, &deciding));
    if (corrie_matrix_facts_of(solver->given)->group)
        CORRIE_TRY(corrie_solver_ranks_begin(system, allowed, &solver->ranks));
    const bool mirrors = system->options.method == CORRIE_SOLVE_CG || system->options.method == CORRIE_SOLVE_CHOLESKY;
    if (mirrors && system->options.triangle != CORRIE_TRIANGLE_NONE && !corrie_matrix_is_mirrored(solver->given)) {
        CORRIE_TRY(corrie_matrix_derive(solver->given, false, system->options.triangle, &solver->mirrored));
        system->matrix = solver->mirrored;
    }
    solver->method = corrie_linear_method_of(system->options.method);
    CORRIE_TRY(solver->method->create(system, &solver->state));
    system->options.permutation = NULL;
    solver->analysis_seconds = corrie_seconds() - start;
    return refresh(solver);
}

corrie_status corrie_solver_create(corrie_matrix *matrix, const corrie_solver_options *options,
                                   corrie_solver **solver) {
    if (solver)
        *solver = NULL;
    if (!matrix)
        return CORRIE_INVALID_ARGUMENT;
    corrie_context *context = corrie_matrix_facts_of(matrix)->context;
    if (!solver)
        return conclude(matrix, NULL,
                        CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "there is no place for the solver"));
    corrie_arena arena = {.context = context};
    corrie_solver *made = corrie_host_alloc(&arena, 1, sizeof *made);
    if (!made)
        return conclude(matrix, NULL, arena.status);
    *made = (corrie_solver){.arena = arena, .given = matrix, .system = {.context = context, .matrix = matrix}};
    const int caller_device = corrie_enter(context);
    const corrie_status status = conclude(matrix, made, corrie_leave(context, caller_device, set_up(made, options)));
    if (status == CORRIE_OK || ran_but_failed(status))
        *solver = made;
    else
        corrie_solver_destroy(made);
    return status;
}

void corrie_solver_destroy(corrie_solver *solver) {
    if (!solver)
        return;
    corrie_context *context = solver->system.context;
    const int caller_device = corrie_enter(context);
    if (solver->method)
        solver->method->destroy(solver->state);
    corrie_matrix_destroy(solver->mirrored);
    corrie_arena_release(&solver->arena);
    (void)corrie_leave(context, caller_device, CORRIE_OK);
}

corrie_status corrie_solver_refresh(corrie_solver *solver) {
    if (!solver)
        return CORRIE_INVALID_ARGUMENT;
    const int caller_device = corrie_enter(solver->system.context);
    return conclude(solver->given, solver, corrie_leave(solver->system.context, caller_device, refresh(solver)));
}

static corrie_status open_columns(const corrie_solver *solver, const corrie_array *b, const corrie_array *x,
                                  corrie_arena *scratch, corrie_columns *rhs, corrie_columns *solution) {
    const corrie_type type = corrie_real_type(corrie_matrix_facts_of(solver->given)->precision);
    const bool use_guess = solver->system.options.use_guess;
    CORRIE_TRY(corrie_columns_open(scratch, b, type, CORRIE_COLUMNS_READ, rhs));
    CORRIE_TRY(corrie_columns_open(scratch, x, type, use_guess ? CORRIE_COLUMNS_READ : 0, solution));
    if (corrie_columns_overlap(rhs, solution))
        CORRIE_TRY(corrie_columns_open(scratch, b, type, CORRIE_COLUMNS_READ | CORRIE_COLUMNS_APART, rhs));
    if (!solver->method->checks_b)
        CORRIE_TRY(corrie_array_check_finite(scratch->context, &rhs->plain, "b"));
    return use_guess ? corrie_array_check_finite(scratch->context, &solution->plain, "the guess x") : CORRIE_OK;
}

/* A solution in double precision may overflow an array of float32. */
static corrie_status check_range(corrie_arena *scratch, const corrie_columns *solution) {
    if (solution->given->type == solution->plain.type || solution->given->type != CORRIE_FLOAT32)
        return CORRIE_OK;
    corrie_columns rounded;
    CORRIE_TRY(corrie_columns_open(scratch, &solution->plain, CORRIE_FLOAT32, CORRIE_COLUMNS_READ, &rounded));
    const corrie_status status = corrie_array_check_finite(scratch->context, &rounded.plain, "the solution x");
    return status == CORRIE_INVALID_DATA ? CORRIE_SINGULAR : status;
}

static corrie_status solve(corrie_solver *solver, const corrie_array *b, const corrie_array *x, bool with_report,
                           corrie_arena *scratch) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(solver->given);
    corrie_context *context = facts->context;
    corrie_solver_report *report = &solver->report;
    corrie_forget_residuals(report);
    report->solve_seconds = 0;
    CORRIE_TRY(corrie_array_check(context, b, facts->rows, -1, "b"));
    CORRIE_TRY(corrie_check_real_output(context, x, facts->cols, b->cols, "x"));
    CORRIE_TRY(corrie_group_check_same(facts->group, (uint64_t)b->cols, "the number of right-hand sides"));
    if (solver->fresh_version != facts->version)
        CORRIE_TRY(refresh(solver));
    if (b->cols == 0 || (facts->total_rows == 0 && facts->total_cols == 0))
        return CORRIE_OK;

    const double start = corrie_seconds();
    corrie_columns rhs, solution;
    CORRIE_TRY(open_columns(solver, b, x, scratch, &rhs, &solution));
    corrie_status status =
        solver->method->solve(solver->state, b->cols, rhs.plain.data, solution.plain.data, with_report ? report : NULL);
    describe(solver);
    /* A factor made on the way has failed, or a method taken up on the way may be half made. */
    if (report->failed_column >= 0 || (status >= CORRIE_INVALID_ARGUMENT && solver->method == &corrie_method_auto))
        solver->fresh_version = 0;
    if (status == CORRIE_OK)
        status = check_range(scratch, &solution);
    if (status == CORRIE_OK || ran_but_failed(status)) {
        CORRIE_TRY(corrie_columns_store(context, &solution));
        CORRIE_TRY(corrie_wait(context));
    }
    report->solve_seconds = corrie_seconds() - start;
    return status;
}

corrie_status corrie_solver_solve(corrie_solver *solver, const corrie_array *b, const corrie_array *x,
                                  corrie_solver_report *report) {
    if (!solver)
        return CORRIE_INVALID_ARGUMENT;
    corrie_arena scratch = {.context = solver->system.context};
    const corrie_status checked = corrie_report_check(scratch.context, report);
    if (checked != CORRIE_OK)
        return conclude(solver->given, solver, checked);
    const int caller_device = corrie_enter(scratch.context);
    corrie_status status = solve(solver, b, x, report != NULL || solver->ranks.group, &scratch);
    corrie_arena_release(&scratch);
    status = conclude(solver->given, solver, corrie_leave(scratch.context, caller_device, status));
    corrie_solver_describe(solver, report);
    return status;
}

void corrie_solver_describe(const corrie_solver *solver, corrie_solver_report *report) {
    if (solver)
        corrie_report_write(report, &solver->report, sizeof solver->report);
}

const corrie_matrix_facts *corrie_solver_facts(const corrie_solver *solver) {
    return corrie_matrix_facts_of(solver->given);
}

corrie_status corrie_solver_cholesky(corrie_solver *solver, struct corrie_cholesky **cholesky) {
    if (solver->ranks.group)
        return CORRIE_FAIL(solver->system.context, CORRIE_UNSUPPORTED, "no rank holds the whole factor");
    if (solver->fresh_version != corrie_solver_facts(solver)->version)
        CORRIE_TRY(refresh(solver));
    *cholesky = solver->method->cholesky ? solver->method->cholesky(solver->state) : NULL;
    if (!*cholesky)
        return CORRIE_FAIL(solver->system.context, CORRIE_UNSUPPORTED, "the solver holds no Cholesky factor");
    return CORRIE_OK;
}
