#include "estimates.h"

#include <math.h>

typedef struct uncertainty {
    corrie_covariance *covariance;
    corrie_covariance_report report;
    bool has_report;
    double variance;     /* by which the covariance is scaled */
    corrie_array matrix; /* of a curve's parameters */
} uncertainty;

static void scale(const corrie_array *array, double factor) {
    for (int64_t k = 0; k < array->rows * array->cols; k++)
        ((double *)array->data)[k] *= factor;
}

static bool is_weighted(const task *t) {
    bool found = false;
    for (int i = t->variable_count; i < t->table_count; i++)
        found |= t->tables[i].weights.rows > 0;
    return found;
}

/* Gives `absence` the reason if there are no errors to be had. */
static corrie_status factor(job *j, const task *t, corrie_status outcome, uncertainty *u, const char **absence) {
    if (outcome != CORRIE_OK && outcome != CORRIE_STALLED) {
        *absence = "the fit did not reach a minimum";
        return CORRIE_OK;
    }
    const corrie_status status = corrie_covariance_create(t->problem, &u->covariance, &u->report);
    if (status == CORRIE_INVALID_DATA) { /* the fit ended where a derivative is not finite */
        *absence = corrie_context_message(j->device);
        return CORRIE_OK;
    }
    if (status >= CORRIE_INVALID_ARGUMENT)
        return check_device(j, status);
    u->has_report = true;
    if (status != CORRIE_OK)
        *absence = corrie_context_message(j->device);
    else if (is_weighted(t))
        u->variance = 1;
    else if (u->report.degrees_of_freedom > 0)
        u->variance = u->report.chi_square / (double)u->report.degrees_of_freedom;
    else
        *absence = "no degrees of freedom are left to estimate the residuals' variance";
    return CORRIE_OK;
}

static corrie_status find_errors(job *j, task *t, uncertainty *u) {
    for (task_table *table = t->tables; table < t->tables + t->variable_count; table++) {
        corrie_array errors;
        TRY(task_new_array(j, t, task_rows(table), table->info.tangent_size, &errors));
        TRY(check_device(j, corrie_covariance_standard_errors(u->covariance, table->info.name, &errors)));
        scale(&errors, sqrt(u->variance));
        table->results[RESULT_ERRORS] = errors;
    }
    if (!t->formula)
        return CORRIE_OK;
    const corrie_table_info *info = &t->tables[0].info;
    TRY(task_new_array(j, t, info->components, info->components, &u->matrix));
    TRY(check_device(j, corrie_covariance_block(u->covariance, info->name, NULL, info->name, NULL, &u->matrix)));
    scale(&u->matrix, u->variance);
    return CORRIE_OK;
}

static double value_at(const corrie_array *values, int row, int col) {
    return values->data ? *element_of(values, row, col) : NAN;
}

static void report_by_name(report *r, const task *t, const char *key, const corrie_array *values, int row) {
    report_begin_object(r, key);
    for (int i = 0; i < t->tables[0].info.components; i++)
        report_real(r, t->parameter_names[i], value_at(values, row, i));
    report_end(r);
}

static void report_parameters(job *j, const task *t, const uncertainty *u) {
    report *r = &j->report;
    const corrie_array *values = &t->tables[0].results[RESULT_VALUES], *errors = &t->tables[0].results[RESULT_ERRORS];
    for (int i = 0; !r->json && i < values->cols; i++)
        report_estimate(r, t->parameter_names[i], value_at(values, 0, i), value_at(errors, 0, i));
    if (!r->json)
        return;
    report_by_name(r, t, "parameters", values, 0);
    report_by_name(r, t, "standard_errors", errors, 0);
    if (!u->matrix.data)
        return;
    report_begin_object(r, "covariance");
    for (int i = 0; i < values->cols; i++)
        report_by_name(r, t, t->parameter_names[i], &u->matrix, i);
    report_end(r);
}

static corrie_status estimate(job *j, task *t, corrie_status outcome, uncertainty *u) {
    const char *absence = NULL;
    TRY(factor(j, t, outcome, u, &absence));
    if (u->has_report) {
        report_real(&j->report, "chi_square", u->report.chi_square);
        report_integer(&j->report, "degrees_of_freedom", u->report.degrees_of_freedom);
    }
    if (!absence)
        return find_errors(j, t, u);
    if (outcome == CORRIE_OK && flags_given(&j->flags, "standard-errors"))
        return job_fail(j, CORRIE_SINGULAR, "there are no standard errors: %s", absence);
    job_warn(j, "there are no standard errors: %s", absence);
    return CORRIE_OK;
}

corrie_status estimates_report(job *j, task *t, corrie_status outcome) {
    uncertainty u = {.report = {.size = sizeof u.report}};
    if (t->formula)
        TRY(task_fetch(j, t, &t->tables[0], RESULT_VALUES));
    const bool is_wanted =
        flags_given(&j->flags, "standard-errors") || (t->formula && !t->is_cost_formula && !j->fit_options.equations);
    const corrie_status status = is_wanted ? estimate(j, t, outcome, &u) : CORRIE_OK;
    corrie_covariance_destroy(u.covariance);
    if (t->formula)
        report_parameters(j, t, &u);
    return status;
}
