#include "minimize/landscape.h"

#include "core/array.h"
#include "fit/system.h"
#include "problem/objective.h"

enum {
    TABLE_ALIGNMENT = 4 /* reals: kernels read a table in pieces of up to 16 bytes */
};

static corrie_variable_table *variables_of(const corrie_landscape *landscape, const corrie_flat_table *table) {
    return &landscape->problem->variables[table->variable];
}

static corrie_manifold manifold_of(const corrie_landscape *landscape, const corrie_flat_table *table) {
    return landscape->problem->model->variables[table->variable].manifold;
}

static size_t bytes_of(const corrie_landscape *landscape, int64_t reals) {
    return (size_t)reals * corrie_real_size(landscape->problem->precision);
}

static void *part_of(const corrie_landscape *landscape, const corrie_flat_table *table, void *vector) {
    return (char *)vector + bytes_of(landscape, table->first);
}

static void pass_over(const corrie_landscape *landscape, const corrie_flat_table *table, corrie_minimize_pass_kind kind,
                      corrie_point point) {
    const corrie_variable_table *variables = variables_of(landscape, table);
    const bool is_by_row = kind == CORRIE_PLACE_ON_MANIFOLD || kind == CORRIE_LIFT_GRADIENT;
    const corrie_minimize_pass pass = {
        kind, landscape->space, point,
        .table = {*variables, manifold_of(landscape, table), table->first, table->tangent_gradient}};
    corrie_minimize_each(landscape->ledger, is_by_row ? variables->rows : table->count, &pass, NULL);
}

/* ---- Opening ---- */

static corrie_status open_callbacks(corrie_arena *arena, corrie_landscape *landscape) {
    corrie_problem *problem = landscape->problem;
    CORRIE_TRY(corrie_callbacks_begin(problem));
    landscape->has_differences = !problem->callbacks->given.jacobian;
    landscape->differences = problem->callbacks->given.differences;
    if (problem->objective) {
        landscape->value = corrie_backend_zeros(arena, 1, sizeof(double));
        return arena->status;
    }
    corrie_fit_options options;
    corrie_fit_options_init(&options, sizeof options);
    options.linear_solver = CORRIE_LINEAR_PCG; /* which is never run, and needs no analysis */
    return corrie_system_open(problem, &options, &landscape->system);
}

static bool can_move(const corrie_problem *problem, int variable) {
    return problem->callbacks ? !problem->variables[0].all_fixed : problem->evaluator->layout.is_active[variable];
}

corrie_status corrie_landscape_open(corrie_arena *arena, corrie_problem *problem, corrie_ledger *ledger,
                                    corrie_landscape *landscape) {
    *landscape = (corrie_landscape){problem, ledger, .space.single = problem->precision == CORRIE_SINGLE};
    CORRIE_TRY(problem->callbacks ? open_callbacks(arena, landscape)
                                  : corrie_gradient_init(arena, problem, &landscape->gradient));
    corrie_space *space = &landscape->space;
    const size_t size = corrie_real_size(problem->precision);
    bool has_bounds = false;
    for (int v = 0; v < problem->model->variable_count; v++) {
        const corrie_variable_table *variables = &problem->variables[v];
        if (!can_move(problem, v))
            continue;
        corrie_flat_table *table = &landscape->tables[landscape->table_count++];
        *table = (corrie_flat_table){v, corrie_round_up(space->count, TABLE_ALIGNMENT),
                                     .count = (int64_t)variables->rows * variables->size};
        if (variables->tangent_size < variables->size)
            table->tangent_gradient =
                corrie_backend_alloc(arena, (int64_t)variables->rows * variables->tangent_size, size);
        space->count = table->first + table->count;
        has_bounds = has_bounds || variables->lower;
    }
    if (has_bounds) {
        space->lower = corrie_backend_alloc(arena, space->count, size);
        space->upper = corrie_backend_alloc(arena, space->count, size);
        space->states = corrie_backend_zeros(arena, corrie_round_up(space->count, sizeof(uint64_t)), 1);
    }
    return arena->status;
}

corrie_status corrie_landscape_fill(const corrie_landscape *landscape, void *vector, double value) {
    corrie_context *context = landscape->problem->context;
    corrie_array to = corrie_backend_array(context, vector, corrie_real_type(landscape->problem->precision),
                                           landscape->space.count, 1);
    corrie_array from = corrie_host_array(&value, CORRIE_FLOAT64, to.rows, 1);
    from.row_stride = 0;
    return corrie_array_copy(context, &to, &from);
}

corrie_status corrie_landscape_load(corrie_landscape *landscape, void *x) {
    if (landscape->space.lower && landscape->table_count > 1) {
        CORRIE_TRY(corrie_landscape_fill(landscape, landscape->space.lower, -INFINITY));
        CORRIE_TRY(corrie_landscape_fill(landscape, landscape->space.upper, INFINITY));
    }
    for (const corrie_flat_table *table = landscape->tables; table < landscape->tables + landscape->table_count;
         table++) {
        const corrie_variable_table *variables = variables_of(landscape, table);
        corrie_copy(landscape->problem->context, part_of(landscape, table, x), variables->values,
                    bytes_of(landscape, table->count));
        if (variables->lower)
            pass_over(landscape, table, CORRIE_COPY_BOUNDS, (corrie_point){0});
    }
    return CORRIE_OK;
}

/* ---- Evaluating ---- */

static void book_tally(corrie_landscape *landscape, corrie_tally *tally, double *cost) {
    corrie_ledger_book(landscape->ledger, (corrie_ledger_entry){cost, 1, 0, tally->used, false, tally->partials});
    tally->used = 0;
}

static void evaluate_model(corrie_landscape *landscape, corrie_point point, double *cost) {
    const corrie_problem *problem = landscape->problem;
    const corrie_flat_table *end = landscape->tables + landscape->table_count;
    const void *values[CORRIE_MAX_TABLES];
    void *results[CORRIE_MAX_TABLES];
    for (int v = 0; v < problem->model->variable_count; v++)
        values[v] = problem->variables[v].values;
    for (const corrie_flat_table *table = landscape->tables; table < end; table++) {
        const bool is_flat = manifold_of(landscape, table) == CORRIE_MANIFOLD_REAL;
        if (!is_flat)
            pass_over(landscape, table, CORRIE_PLACE_ON_MANIFOLD, point);
        values[table->variable] = is_flat ? part_of(landscape, table, point.x) : variables_of(landscape, table)->trial;
        results[table->variable] =
            table->tangent_gradient ? table->tangent_gradient : part_of(landscape, table, point.gradient);
    }
    problem->evaluator->tally.used = 0;
    corrie_gradient_evaluate(&landscape->gradient, values, results);
    book_tally(landscape, &problem->evaluator->tally, cost);
    for (const corrie_flat_table *table = landscape->tables; table < end; table++)
        if (table->tangent_gradient)
            pass_over(landscape, table, CORRIE_LIFT_GRADIENT, point);
}

static corrie_status evaluate_residuals(corrie_landscape *landscape, corrie_point point, double *cost) {
    corrie_system *system = landscape->system;
    CORRIE_TRY(system->steps->evaluate(system, CORRIE_JACOBIAN_AT_VALUES));
    book_tally(landscape, system->tally, cost);
    return landscape->space.count > 0 ? system->steps->gradient(system, point.gradient) : CORRIE_OK;
}

static corrie_status evaluate_objective(corrie_landscape *landscape, corrie_point point, double *cost) {
    corrie_problem *problem = landscape->problem;
    corrie_rows gradient = problem->callbacks->pattern;
    gradient.values = point.gradient;
    corrie_ledger_book(landscape->ledger,
                       (corrie_ledger_entry){cost, 1, 0, 1, landscape->space.single, landscape->value});
    if (landscape->has_differences || landscape->space.count == 0) {
        CORRIE_TRY(corrie_callbacks_start_at_values(problem));
        corrie_copy(problem->context, landscape->value, problem->callbacks->residuals, bytes_of(landscape, 1));
        return landscape->space.count > 0 ? corrie_callbacks_jacobian(problem, landscape->differences, &gradient)
                                          : CORRIE_OK;
    }
    CORRIE_TRY(corrie_objective_call(problem, point.x, landscape->value, point.gradient));
    if (problem->variables[0].fixed)
        pass_over(landscape, landscape->tables, CORRIE_ZERO_FIXED, point);
    return CORRIE_OK;
}

corrie_status corrie_landscape_evaluate(corrie_landscape *landscape, corrie_point point, double *cost) {
    corrie_problem *problem = landscape->problem;
    landscape->evaluations++;
    if (!problem->callbacks) {
        evaluate_model(landscape, point, cost);
        return CORRIE_OK;
    }
    void *accepted = problem->variables[0].values;
    if (landscape->table_count > 0)
        problem->variables[0].values = point.x;
    const corrie_status status = (problem->objective ? evaluate_objective : evaluate_residuals)(landscape, point, cost);
    problem->variables[0].values = accepted;
    return status;
}

corrie_status corrie_landscape_explain(corrie_landscape *landscape, corrie_point point, double cost) {
    corrie_problem *problem = landscape->problem;
    corrie_context *context = problem->context;
    if (!problem->callbacks)
        return corrie_evaluator_explain(problem->evaluator, CORRIE_INVALID_DATA);
    if (!problem->objective)
        return landscape->system->steps->explain(landscape->system, CORRIE_INVALID_DATA);
    if (!isfinite(cost))
        return CORRIE_FAIL(context, CORRIE_INVALID_DATA, "the objective is %g at the start", cost);
    const corrie_array gradient =
        corrie_backend_array(context, point.gradient, corrie_real_type(problem->precision), landscape->space.count, 1);
    CORRIE_TRY(corrie_array_check_finite(context, &gradient, "the gradient at the start"));
    return CORRIE_FAIL(context, CORRIE_INVALID_DATA, "the gradient's square overflows: scale the objective down");
}

/* ---- The problem's values ---- */

void corrie_landscape_accept(corrie_landscape *landscape, void *x) {
    for (corrie_flat_table *table = landscape->tables; table < landscape->tables + landscape->table_count; table++) {
        corrie_variable_table *variables = variables_of(landscape, table);
        void *old_values = variables->values;
        if (manifold_of(landscape, table) != CORRIE_MANIFOLD_REAL) {
            variables->values = variables->trial;
            variables->trial = old_values;
            continue;
        }
        if (!table->own_values)
            table->own_values = old_values;
        variables->values = part_of(landscape, table, x);
    }
}

void corrie_landscape_close(corrie_landscape *landscape) {
    for (const corrie_flat_table *table = landscape->tables; table < landscape->tables + landscape->table_count;
         table++) {
        corrie_variable_table *variables = variables_of(landscape, table);
        if (table->own_values) {
            corrie_copy(landscape->problem->context, table->own_values, variables->values,
                        bytes_of(landscape, table->count));
            variables->values = table->own_values;
        }
    }
}
