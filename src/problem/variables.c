/* A problem's variable tables: their values, what is fixed, and their bounds. */
#include <math.h>

#include "core/text.h"
#include "problem/change.h"
#include "problem/indexing.h"

static corrie_status check_rows(const corrie_change *change, const corrie_variable_table *table, int64_t rows) {
    const corrie_problem *problem = change->problem;
    if (problem->callbacks && rows != table->rows)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "the callbacks take %d unknowns, not %lld",
                           table->rows, (long long)rows);
    int64_t components = (rows - table->rows) * table->size;
    for (int v = 0; v < problem->model->variable_count; v++)
        components += (int64_t)problem->variables[v].rows * problem->variables[v].size;
    if (components > INT32_MAX)
        return CORRIE_FAIL(problem->context, CORRIE_TOO_LARGE,
                           "the problem would have %lld unknowns: the limit is 2^31 - 1", (long long)components);
    return CORRIE_OK;
}

/* Frees what the new table no longer uses. */
static void replace_table(corrie_change *change, corrie_variable_table *table, const corrie_variable_table *made) {
    corrie_problem *problem = change->problem;
    if (made->rows != table->rows || made->all_fixed != table->all_fixed)
        corrie_problem_forget_analysis(problem);
    if (made->fixed != table->fixed)
        problem->triangularity = CORRIE_PERHAPS_TRIANGULAR;
    void *const old[] = {table->values, table->trial, table->fixed, table->lower, table->upper};
    const void *const kept[] = {made->values, made->trial, made->fixed, made->lower, made->upper};
    for (int k = 0; k < CORRIE_COUNT_OF(old); k++)
        if (old[k] != kept[k])
            corrie_free(&problem->arena, old[k]);
    *table = *made;
    corrie_arena_adopt(&problem->arena, &change->scratch);
}

/* Replaces *data by a copy with more rows, which hold `filler`. NULL stays NULL. */
static corrie_status lengthen(corrie_change *change, corrie_array old, int64_t rows, double filler, void **data) {
    if (!old.data)
        return CORRIE_OK;
    corrie_array longer = old;
    *data = longer.data = corrie_backend_alloc(&change->scratch, rows * old.cols, corrie_type_size(old.type));
    CORRIE_TRY(change->scratch.status);
    corrie_copy(change->problem->context, longer.data, old.data,
                (size_t)(old.rows * old.cols) * corrie_type_size(old.type));
    longer = corrie_rows_of(longer, old.rows, rows - old.rows);
    return corrie_fill(change, &longer, filler);
}

static corrie_status carry_over(corrie_change *change, const corrie_variable_table *table,
                                corrie_variable_table *made) {
    const corrie_problem *problem = change->problem;
    corrie_copy(problem->context, made->values, table->values,
                (size_t)table->rows * table->size * corrie_real_size(problem->precision));
    const corrie_array mask =
        corrie_backend_array(problem->context, table->fixed, CORRIE_UINT8, table->rows, table->tangent_size);
    void *fixed = NULL;
    CORRIE_TRY(lengthen(change, mask, made->rows, 0, &fixed));
    made->fixed = fixed;
    made->all_fixed = table->all_fixed && made->rows == table->rows;
    CORRIE_TRY(lengthen(change, corrie_reals_view(problem, table->lower, table->rows, table->size), made->rows,
                        -INFINITY, &made->lower));
    return lengthen(change, corrie_reals_view(problem, table->upper, table->rows, table->size), made->rows, INFINITY,
                    &made->upper);
}

static corrie_status set_variables(corrie_change *change) {
    corrie_problem *problem = change->problem;
    int v = 0;
    CORRIE_TRY(corrie_find_variable_table(change, &v));
    corrie_variable_table *table = &problem->variables[v], made = *table;
    corrie_format(change->label, sizeof change->label, "table '%s'", change->table);
    CORRIE_TRY(corrie_array_check(problem->context, change->arrays, -1, table->size, change->label));
    const int64_t first = change->appends ? table->rows : 0, rows = first + change->arrays->rows;
    CORRIE_TRY(check_rows(change, table, rows));

    if (rows != table->rows)
        made = (corrie_variable_table){(int32_t)rows, table->size, table->tangent_size,
                                       .trial = corrie_new_reals(change, rows, table->size).data};
    const corrie_array values = corrie_new_reals(change, rows, table->size);
    CORRIE_TRY(change->scratch.status);
    made.values = values.data;
    if (change->appends)
        CORRIE_TRY(carry_over(change, table, &made));
    const corrie_array added = corrie_rows_of(values, first, rows - first);
    CORRIE_TRY(corrie_copy_values(change, &added, change->arrays, problem->model->variables[v].manifold));
    replace_table(change, table, &made);
    return CORRIE_OK;
}

static corrie_status get_variables(corrie_change *change) {
    int v = 0;
    CORRIE_TRY(corrie_find_variable_table(change, &v));
    const corrie_variable_table *table = &change->problem->variables[v];
    CORRIE_TRY(corrie_check_result_array(change, table->rows, table->size));
    const corrie_array values = corrie_reals_view(change->problem, table->values, table->rows, table->size);
    return corrie_array_copy(change->problem->context, change->arrays, &values);
}

/* Setting the first rows would drop a mask or bounds given before them. */
static corrie_status find_table_with_rows(corrie_change *change, const char *what, int *v) {
    CORRIE_TRY(corrie_find_variable_table(change, v));
    corrie_format(change->label, sizeof change->label, "%s of table '%s'", what, change->table);
    if (change->problem->variables[*v].rows == 0 && (change->arrays || change->extra))
        return CORRIE_FAIL(change->problem->context, CORRIE_INVALID_ARGUMENT,
                           "table '%s' has no rows: set its variables before %s", change->table, what);
    return CORRIE_OK;
}

static corrie_array new_mask(corrie_change *change, int64_t rows, int cols) {
    return corrie_backend_array(change->problem->context, corrie_backend_alloc(&change->scratch, rows * cols, 1),
                                CORRIE_UINT8, rows, cols);
}

static corrie_status copy_mask(corrie_change *change, corrie_manifold manifold, corrie_variable_table *made) {
    corrie_context *context = change->problem->context;
    const corrie_array tangent = new_mask(change, made->rows, made->tangent_size);
    const corrie_array given = made->size == made->tangent_size ? tangent : new_mask(change, made->rows, made->size);
    int32_t *any_free = corrie_backend_zeros(&change->scratch, 1, sizeof *any_free), found = 0;
    CORRIE_TRY(change->scratch.status);
    CORRIE_TRY(corrie_spread(change, &given, change->arrays));
    if (given.data != tangent.data) {
        CORRIE_TRY(corrie_admit(change, (corrie_admission){CORRIE_TANGENT_MASK, manifold, given, .to = tangent},
                                "a quaternion or a unit vector is fixed whole or not at all"));
        corrie_free(&change->scratch, given.data);
    }
    made->fixed = tangent.data;
    corrie_index_each(context, tangent.rows * tangent.cols,
                      &(corrie_index_job){CORRIE_FIND_FREE, .find_free = {made->fixed, any_free}});
    CORRIE_TRY(corrie_download(context, &found, any_free, sizeof found));
    corrie_free(&change->scratch, any_free);
    made->all_fixed = !found;
    return CORRIE_OK;
}

static corrie_status set_fixed(corrie_change *change) {
    int v = 0;
    CORRIE_TRY(find_table_with_rows(change, "the mask", &v));
    corrie_variable_table *table = &change->problem->variables[v], made = *table;
    made.fixed = NULL;
    made.all_fixed = false;
    if (change->arrays)
        CORRIE_TRY(copy_mask(change, change->problem->model->variables[v].manifold, &made));
    replace_table(change, table, &made);
    return CORRIE_OK;
}

static corrie_status copy_bounds(corrie_change *change, corrie_manifold manifold, corrie_variable_table *made) {
    const corrie_array lower = corrie_new_reals(change, made->rows, made->size),
                       upper = corrie_new_reals(change, made->rows, made->size);
    CORRIE_TRY(change->scratch.status);
    CORRIE_TRY(change->arrays ? corrie_spread(change, &lower, change->arrays) : corrie_fill(change, &lower, -INFINITY));
    CORRIE_TRY(change->extra ? corrie_spread(change, &upper, change->extra) : corrie_fill(change, &upper, INFINITY));
    made->lower = lower.data;
    made->upper = upper.data;
    CORRIE_TRY(corrie_admit(change, (corrie_admission){CORRIE_ORDERED_BOUNDS, manifold, lower, .to = upper},
                            "no finite number lies between a lower bound and its upper bound"));
    if (manifold == CORRIE_MANIFOLD_REAL)
        return CORRIE_OK;
    return corrie_admit(change, (corrie_admission){CORRIE_UNBOUNDED_ROTATIONS, manifold, lower, .to = upper},
                        "angles, quaternions and unit vectors take no bounds");
}

static corrie_status set_bounds(corrie_change *change) {
    int v = 0;
    CORRIE_TRY(find_table_with_rows(change, "the bounds", &v));
    corrie_variable_table *table = &change->problem->variables[v], made = *table;
    made.lower = made.upper = NULL;
    if (change->arrays || change->extra)
        CORRIE_TRY(copy_bounds(change, change->problem->model->variables[v].manifold, &made));
    replace_table(change, table, &made);
    return CORRIE_OK;
}

corrie_status corrie_problem_set_variables(corrie_problem *problem, const char *table, const corrie_array *values) {
    return corrie_change_run(set_variables, (corrie_change){problem, table, .arrays = values});
}

corrie_status corrie_problem_add_variables(corrie_problem *problem, const char *table, const corrie_array *values) {
    return corrie_change_run(set_variables, (corrie_change){problem, table, .arrays = values, .appends = true});
}

corrie_status corrie_problem_get_variables(corrie_problem *problem, const char *table, const corrie_array *values) {
    return corrie_change_run(get_variables, (corrie_change){problem, table, .arrays = values, .only_reads = true});
}

corrie_status corrie_problem_set_fixed(corrie_problem *problem, const char *table, const corrie_array *mask) {
    return corrie_change_run(set_fixed, (corrie_change){problem, table, .arrays = mask});
}

corrie_status corrie_problem_set_bounds(corrie_problem *problem, const char *table, const corrie_array *lower,
                                        const corrie_array *upper) {
    return corrie_change_run(set_bounds, (corrie_change){problem, table, .arrays = lower, .extra = upper});
}
