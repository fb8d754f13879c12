/* What a task owns, and reading it. */
#include "task.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef struct possession {
    struct possession *older;
    corrie_table *table; /* or NULL */
    max_align_t memory[];
} possession;

typedef struct used_path {
    struct used_path *older;
    const char *path;
    bool is_output;
} used_path;

void *task_alloc(job *j, task *t, int64_t count, size_t size) {
    possession *p = calloc(1, sizeof *p + (size_t)count * size);
    if (!p) {
        job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    p->older = t->possessions;
    t->possessions = p;
    return p->memory;
}

corrie_status task_new_array(job *j, task *t, int64_t rows, int64_t cols, corrie_array *array) {
    *array = corrie_host_array(task_alloc(j, t, rows * cols, sizeof(double)), CORRIE_FLOAT64, rows, cols);
    return array->data ? CORRIE_OK : CORRIE_OUT_OF_MEMORY;
}

char *task_print(job *j, task *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = task_alloc(j, t, length + 1, 1);
    va_start(arguments, format);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void task_free(task *t) {
    corrie_problem_destroy(t->problem);
    corrie_model_destroy(t->model);
    corrie_file_destroy(t->file);
    corrie_bundle_destroy(t->bundle);
    corrie_pose_graph_destroy(t->graph);
    corrie_regression_destroy(t->regression);
    for (possession *p = t->possessions, *older; p; p = older) {
        older = p->older;
        corrie_table_destroy(p->table);
        free(p);
    }
}

bool task_has_costs(const task *t) {
    bool found = false;
    for (int i = t->variable_count; i < t->table_count; i++)
        found |= t->tables[i].info.kind == CORRIE_COST_TABLE;
    return found;
}

int64_t task_rows(const task_table *table) {
    return table->info.kind == CORRIE_VARIABLE_TABLE ? table->start.rows : table->arguments[0].rows;
}

bool scan_number(const char **text, double *number) {
    char *end;
    const double value = strtod(*text, &end);
    if (end == *text || isnan(value))
        return false;
    *number = value;
    *text = end + strspn(end, " ");
    return true;
}

/* ---- Paths ---- */

static corrie_status note_path(job *j, task *t, const char *path, bool is_output) {
    used_path *used = task_alloc(j, t, 1, sizeof *used);
    if (!used)
        return CORRIE_OUT_OF_MEMORY;
    *used = (used_path){t->paths, path, is_output};
    t->paths = used;
    return CORRIE_OK;
}

corrie_status task_note_input(job *j, task *t, const char *path) {
    return note_path(j, t, path, false);
}

corrie_status task_note_output(job *j, task *t, const char *path, const char *replaces) {
    for (const used_path *used = t->paths; used; used = used->older) {
        if (used->is_output && is_same_file(used->path, path))
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s: two results cannot both go there", path);
        if (!used->is_output && used->path != replaces)
            TRY(job_protect_input(j, used->path, path));
    }
    return note_path(j, t, path, true);
}

/* ---- Reading ---- */

corrie_status task_take_model(job *j, task *t, double began, corrie_status made) {
    TRY(check_host(j, made));
    j->seconds.compile += clock_seconds() - began;
    t->table_count = corrie_model_table_count(t->model);
    t->tables = task_alloc(j, t, t->table_count, sizeof *t->tables);
    t->constants = task_alloc(j, t, corrie_model_constant_count(t->model), sizeof *t->constants);
    if (!t->tables || !t->constants)
        return CORRIE_OUT_OF_MEMORY;
    for (int i = 0; i < t->table_count; i++) {
        task_table *table = &t->tables[i];
        table->info.size = sizeof table->info;
        corrie_model_describe_table(t->model, i, &table->info);
        t->variable_count += table->info.kind == CORRIE_VARIABLE_TABLE;
        table->format = CORRIE_FORMAT_DELIMITED;
        table->arguments = task_alloc(j, t, table->info.arguments + 1, sizeof *table->arguments);
        if (!table->arguments)
            return CORRIE_OUT_OF_MEMORY;
    }
    return CORRIE_OK;
}

corrie_status task_read_table(job *j, task *t, const char *path, const corrie_table **table,
                              corrie_file_format *format) {
    TRY(task_note_input(j, t, path));
    if (!task_alloc(j, t, 0, 1))
        return CORRIE_OUT_OF_MEMORY;
    TRY(job_refuse_shared_pipe(j, path));
    TRY(job_read_table(j, path, &t->possessions->table, format));
    j->has_read_delimited_text |= *format == CORRIE_FORMAT_BAL; /* rows of whole numbers can start like that */
    *table = t->possessions->table;
    return CORRIE_OK;
}

corrie_status task_weigh(job *j, task *t, const char *path, const corrie_array *sigma, task_table *table) {
    TRY(task_new_array(j, t, sigma->rows, 1, &table->weights));
    for (int64_t row = 0; row < sigma->rows; row++) {
        const double deviation = *element_of(sigma, row, 0), weight = 1 / (deviation * deviation);
        if (deviation <= 0 || !isfinite(weight))
            return job_fail(j, CORRIE_INVALID_DATA,
                            "%s: --sigma %s must be positive, and above 1e-154, but is %g in row %" PRId64
                            " of the data",
                            path, flags_text(&j->flags, "sigma", 0), deviation, row + 1);
        *element_of(&table->weights, row, 0) = weight;
    }
    return CORRIE_OK;
}

const task_kind *task_kind_of(corrie_file_format format) {
    if (format == CORRIE_FORMAT_G2O || format == CORRIE_FORMAT_TORO)
        return &graph_task;
    if (format == CORRIE_FORMAT_NIST)
        return &regression_task;
    return format == CORRIE_FORMAT_BAL ? &bundle_task : NULL;
}

static corrie_status refuse_other_kinds_flags(job *j, const task_kind *kind) {
    static const task_kind *const kinds[] = {&bundle_task,     &graph_task, &formula_task,
                                             &regression_task, &model_task, NULL};
    for (const task_kind *const *other = kinds; *other; other++)
        for (const char *const *name = (*other)->own_flags; name && *name; name++)
            if (flags_given(&j->flags, *name) && !is_listed(kind->own_flags, *name))
                return job_fail(j, CORRIE_INVALID_ARGUMENT, "--%s is not for %s", *name, kind->noun);
    return CORRIE_OK;
}

corrie_status task_read(job *j, task *t) {
    const double began = clock_seconds();
    TRY(refuse_other_kinds_flags(j, t->kind));
    TRY(t->kind->read(j, t));
    j->seconds.read += clock_seconds() - began - j->seconds.compile;
    return job_check_text_flags(j);
}
