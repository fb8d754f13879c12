/* From a task's tables to a problem on the device, and back. */
#include <math.h>
#include <string.h>

#include "selection.h"

/* A fault in a table that has a file of its own is told with that file's name. */
static corrie_status check_table(job *j, const task_table *table, corrie_status status) {
    if (status != CORRIE_OK && table->path)
        return job_fail(j, status, "%s: %s", table->path, corrie_context_message(j->device));
    return check_device(j, status);
}

static corrie_status set_table(job *j, const task *t, const task_table *table) {
    const char *name = table->info.name;
    if (task_rows(table) == 0)
        return CORRIE_OK;
    if (table->info.kind == CORRIE_VARIABLE_TABLE)
        return check_table(j, table, corrie_problem_set_variables(t->problem, name, &table->start));
    TRY(check_table(
        j, table,
        corrie_problem_set_residuals(t->problem, name, table->arguments, table->info.arguments, t->index_base)));
    return table->weights.data ? check_device(j, corrie_problem_set_weights(t->problem, name, &table->weights))
                               : CORRIE_OK;
}

static corrie_status set_constants(job *j, const task *t) {
    corrie_constant_info info = {.size = sizeof info};
    for (int i = 0; corrie_model_describe_constant(t->model, i, &info) == CORRIE_OK; i++)
        TRY(check_device(j, corrie_problem_set_constant(t->problem, info.name, &t->constants[i])));
    return CORRIE_OK;
}

static bool is_named(const char *name, const char *text, size_t length) {
    return strlen(name) == length && strncmp(name, text, length) == 0;
}

/* Reads NAME[:SCALE]. */
static corrie_status read_loss(job *j, const char *text, corrie_loss *loss, double *scale) {
    const size_t length = strcspn(text, ":");
    *loss = CORRIE_LOSS_NONE;
    while (corrie_loss_name(*loss) && !is_named(corrie_loss_name(*loss), text, length))
        ++*loss;
    if (is_named("soft_l1", text, length)) /* as SciPy spells it */
        *loss = CORRIE_LOSS_SOFT_L1;
    if (!corrie_loss_name(*loss))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--loss %s: the losses are none, huber, cauchy, soft-l1 and tukey",
                        text);
    const char *at = text + length + 1;
    *scale = 1;
    if (text[length] && !(scan_number(&at, scale) && *at == '\0' && *scale > 0 && isfinite(*scale)))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--loss %s: the scale must be a positive number", text);
    return CORRIE_OK;
}

/* Applies [TABLE=]NAME[:SCALE], and marks the tables that it reaches. */
static corrie_status set_loss(job *j, const task *t, const char *text, bool *has_loss) {
    const char *sign = strchr(text, '=');
    corrie_loss loss;
    double scale = 1;
    TRY(read_loss(j, sign ? sign + 1 : text, &loss, &scale));
    bool is_used = false;
    for (int i = t->variable_count; i < t->table_count; i++) {
        const char *name = t->tables[i].info.name;
        if (sign ? !is_named(name, text, (size_t)(sign - text)) : t->tables[i].info.kind == CORRIE_COST_TABLE)
            continue;
        if (has_loss[i])
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "--loss %s: the table %s has a loss already", text, name);
        is_used = has_loss[i] = true;
        TRY(check_device(j, corrie_problem_set_loss(t->problem, name, loss, scale)));
    }
    return is_used ? CORRIE_OK
                   : job_fail(j, CORRIE_INVALID_ARGUMENT, "--loss %s: %s", text,
                              sign ? "no residual table has that name" : "there is no residual table");
}

static corrie_status set_losses(job *j, task *t) {
    bool *has_loss = task_alloc(j, t, t->table_count, sizeof *has_loss);
    if (!has_loss)
        return CORRIE_OUT_OF_MEMORY;
    const char *text;
    for (int i = 0; (text = flags_text(&j->flags, "loss", i)); i++)
        TRY(set_loss(j, t, text, has_loss));
    return CORRIE_OK;
}

corrie_status task_set_up(job *j, task *t, corrie_precision precision) {
    const double began = clock_seconds();
    TRY(check_device(j, corrie_problem_create(j->device, t->model, precision, &t->problem)));
    for (int i = 0; i < t->table_count; i++)
        TRY(set_table(j, t, &t->tables[i]));
    TRY(set_constants(j, t));
    TRY(set_losses(j, t));
    TRY(fix_variables(j, t));
    TRY(bound_variables(j, t));
    j->seconds.setup += clock_seconds() - began;
    return CORRIE_OK;
}

corrie_status task_fetch(job *j, task *t, task_table *table, result_kind kind) {
    corrie_array *result = &table->results[kind];
    if (result->data)
        return CORRIE_OK;
    TRY(task_new_array(j, t, task_rows(table), table->info.components, result));
    return check_device(j, (kind == RESULT_VALUES ? corrie_problem_get_variables : corrie_problem_get_residuals)(
                               t->problem, table->info.name, result));
}
