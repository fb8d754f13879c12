/* A residual table's weights and loss. */
#include "problem/weights.h"

#include <math.h>

#include "core/text.h"
#include "problem/evaluator.h"

static corrie_status refuse_cost_table(const corrie_problem *problem, const char *table) {
    const int t = corrie_model_find_table(problem->model, table) - problem->model->variable_count;
    if (problem->model->residuals[t].is_cost)
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT,
                           "'%s' is a cost table, which takes no weights and no loss: put them in its formula", table);
    return CORRIE_OK;
}

static corrie_status check_weights(corrie_change *change, const corrie_array *given, int64_t rows, int64_t size) {
    corrie_context *context = change->problem->context;
    CORRIE_TRY(refuse_cost_table(change->problem, change->table));
    corrie_format(change->label, sizeof change->label, "the weights of table '%s'", change->table);
    CORRIE_TRY(corrie_array_check(context, given, given->rows == 1 ? 1 : rows, -1, change->label));
    if (given->cols != 1 && given->cols != size && given->cols != size * size)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "%s have %lld columns: give 1, or %lld for a diagonal, or %lld for a matrix", change->label,
                           (long long)given->cols, (long long)size, (long long)(size * size));
    return CORRIE_OK;
}

/* Factors are found in double, as an information matrix may be too ill-conditioned for single precision. */
static corrie_status factor(corrie_change *change, const corrie_array *given, int size, corrie_array *factors) {
    corrie_context *context = change->problem->context;
    *factors = corrie_new_reals(change, given->rows, given->cols);
    void *memory = corrie_backend_alloc(&change->scratch, given->rows * given->cols, sizeof(double));
    CORRIE_TRY(change->scratch.status);
    const corrie_array weights = corrie_backend_array(context, memory, CORRIE_FLOAT64, given->rows, given->cols);
    CORRIE_TRY(corrie_copy_values(change, &weights, given, CORRIE_MANIFOLD_REAL));
    const bool is_matrix = given->cols > size;
    const corrie_admission job = {is_matrix ? CORRIE_FACTOR_WEIGHTS : CORRIE_ROOT_WEIGHTS, .from = weights,
                                  .to = *factors, .size = size, .slack = given->type == CORRIE_FLOAT32 ? 1e-5 : 1e-9};
    CORRIE_TRY(corrie_admit(
        change, job, is_matrix ? "the matrix is not symmetric and positive semidefinite" : "a weight is negative"));
    corrie_free(&change->scratch, memory);
    return CORRIE_OK;
}

static corrie_status fill_with_identity(corrie_change *change, const corrie_array *factors, int size) {
    if (factors->cols <= size)
        return corrie_fill(change, factors, 1);
    CORRIE_TRY(corrie_fill(change, factors, 0));
    corrie_array diagonal = *factors;
    diagonal.cols = size;
    diagonal.col_stride = size + 1;
    return corrie_fill(change, &diagonal, 1);
}

corrie_status corrie_weights_extend(corrie_change *change, int size, int64_t old_rows, int64_t added_rows,
                                    const corrie_array *given, corrie_weighting *weighting) {
    if (!given && !weighting->by_row)
        return CORRIE_OK;
    if (given)
        CORRIE_TRY(check_weights(change, given, added_rows, size));
    const int width = given ? (int)given->cols : weighting->width;
    if (weighting->factors && width != weighting->width)
        return CORRIE_FAIL(change->problem->context, CORRIE_INVALID_ARGUMENT,
                           "%s have %d columns so far, and the new ones %d", change->label, weighting->width, width);
    const corrie_array all = corrie_new_reals(change, old_rows + added_rows, width);
    CORRIE_TRY(change->scratch.status);
    const corrie_array before = corrie_rows_of(all, 0, old_rows), after = corrie_rows_of(all, old_rows, added_rows);
    const corrie_array old =
        corrie_reals_view(change->problem, weighting->factors, weighting->by_row ? old_rows : 1, width);
    CORRIE_TRY(old.data ? corrie_spread(change, &before, &old) : fill_with_identity(change, &before, size));
    corrie_array added = {0};
    if (given)
        CORRIE_TRY(factor(change, given, size, &added));
    CORRIE_TRY(given ? corrie_spread(change, &after, &added) : fill_with_identity(change, &after, size));
    corrie_free(&change->scratch, added.data);
    *weighting = (corrie_weighting){all.data, width, true, weighting->loss, weighting->loss_scale};
    return CORRIE_OK;
}

void corrie_weights_replace(corrie_problem *problem, corrie_residual_table *table, const corrie_weighting *weighting) {
    const corrie_weighting *old = &table->weighting;
    if (problem->evaluator && (old->width != weighting->width || !old->loss != !weighting->loss))
        problem->evaluator->is_prepared = false;
    if (old->width != weighting->width)
        problem->triangularity = CORRIE_PERHAPS_TRIANGULAR;
    if (old->factors != weighting->factors)
        corrie_free(&problem->arena, (void *)old->factors);
    table->weighting = *weighting;
}

static corrie_status set_weights(corrie_change *change) {
    corrie_problem *problem = change->problem;
    int t = 0;
    CORRIE_TRY(corrie_find_residual_table(change, &t));
    corrie_residual_table *table = &problem->residuals[t];
    const corrie_array *given = change->arrays;
    corrie_array factors = {0};
    if (given) {
        CORRIE_TRY(check_weights(change, given, table->rows, problem->model->residuals[t].size));
        CORRIE_TRY(factor(change, given, problem->model->residuals[t].size, &factors));
    }
    const corrie_weighting made = {factors.data, (int)factors.cols, given && given->rows != 1, table->weighting.loss,
                                   table->weighting.loss_scale};
    corrie_weights_replace(problem, table, &made);
    corrie_arena_adopt(&problem->arena, &change->scratch);
    return CORRIE_OK;
}

corrie_status corrie_problem_set_weights(corrie_problem *problem, const char *table, const corrie_array *weights) {
    return corrie_change_run(set_weights, (corrie_change){problem, table, .arrays = weights});
}

const char *corrie_loss_name(corrie_loss loss) {
    static const char *const names[] = {"none", "huber", "cauchy", "soft-l1", "tukey"};
    return (unsigned)loss < CORRIE_COUNT_OF(names) ? names[loss] : NULL;
}

corrie_status corrie_problem_set_loss(corrie_problem *problem, const char *table, corrie_loss loss, double scale) {
    if (!problem)
        return CORRIE_INVALID_ARGUMENT;
    CORRIE_TRY(corrie_problem_check_idle(problem));
    int t = 0;
    CORRIE_TRY(corrie_find_residual_table(&(corrie_change){problem, .table = table ? table : ""}, &t));
    if (!corrie_loss_name(loss))
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT, "there is no loss number %d", (int)loss);
    if (loss != CORRIE_LOSS_NONE)
        CORRIE_TRY(refuse_cost_table(problem, problem->model->residuals[t].name));
    if (loss != CORRIE_LOSS_NONE && !(scale >= 1e-150 && scale <= 1e150))
        return CORRIE_FAIL(problem->context, CORRIE_INVALID_ARGUMENT,
                           "a loss's scale must be from 1e-150 to 1e150, not %g", scale);
    corrie_weighting made = problem->residuals[t].weighting;
    made.loss = (int)loss;
    made.loss_scale = loss == CORRIE_LOSS_NONE ? 1 : scale;
    corrie_weights_replace(problem, &problem->residuals[t], &made);
    return CORRIE_OK;
}
