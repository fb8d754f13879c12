/* A model file, with an operand NAME=SOURCE for each table and constant. A source is a file, or one row of numbers with
 * commas between. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "task.h"

typedef struct source {
    const char *text;
    const corrie_table *table; /* NULL for a row of numbers */
    corrie_file_format format;
    corrie_array numbers;
    int64_t rows, cols;
} source;

static corrie_status open_source(job *j, task *t, const char *text, source *s) {
    *s = (source){.text = text, .format = CORRIE_FORMAT_DELIMITED, .rows = 1};
    TRY(task_new_array(j, t, 1, (int64_t)strlen(text) / 2 + 1, &s->numbers));
    double *row = s->numbers.data;
    for (const char *at = text; scan_number(&at, &row[s->cols]) && isfinite(row[s->cols++]); at++) {
        if (*at == '\0')
            return CORRIE_OK;
        if (*at != ',')
            break;
    }
    TRY(task_read_table(j, t, text, &s->table, &s->format));
    s->rows = corrie_table_rows(s->table);
    s->cols = corrie_table_cols(s->table);
    return CORRIE_OK;
}

static corrie_status view_columns(job *j, const source *s, int64_t first, int64_t count, corrie_array *view) {
    if (s->table)
        return check_host(j, corrie_table_columns(s->table, first, count, view));
    *view = corrie_host_array(element_of(&s->numbers, 0, first), CORRIE_FLOAT64, 1, count);
    return CORRIE_OK;
}

static corrie_status view_as_row(job *j, const source *s, corrie_array *view) {
    TRY(view_columns(j, s, 0, s->cols, view));
    *view = corrie_host_array(view->data, CORRIE_FLOAT64, 1, s->rows * s->cols);
    return CORRIE_OK;
}

static corrie_status read_constant(job *j, task *t, int index, const source *s) {
    corrie_constant_info info = {.size = sizeof info};
    corrie_model_describe_constant(t->model, index, &info);
    if (s->rows * s->cols != info.components)
        return job_fail(j, CORRIE_INVALID_DATA, "%s: the constant %s takes %d numbers, not %" PRId64, s->text,
                        info.name, info.components, s->rows * s->cols);
    return view_as_row(j, s, &t->constants[index]);
}

/* One column that is as long as a variable is that one variable, as a vector saved by NumPy is. */
static corrie_status read_variables(job *j, task *t, task_table *table, const source *s) {
    if (s->cols == 1 && s->rows == table->info.columns && s->rows > 1)
        return view_as_row(j, s, &table->start);
    if (s->cols != table->info.columns)
        return job_fail(j, CORRIE_INVALID_DATA, "%s: the table %s takes %d columns, not %" PRId64, s->text,
                        table->info.name, table->info.columns, s->cols);
    if (corrie_table_name(s->table, 0)) {
        table->column_names = task_alloc(j, t, s->cols, sizeof *table->column_names);
        if (!table->column_names)
            return CORRIE_OUT_OF_MEMORY;
        for (int64_t col = 0; col < s->cols; col++)
            table->column_names[col] = corrie_table_name(s->table, col);
    }
    return view_columns(j, s, 0, s->cols, &table->start);
}

static bool has_name(const source *s, int64_t col, const char *name) {
    const char *found = corrie_table_name(s->table, col);
    return found && name && strcmp(found, name) == 0;
}

static corrie_status refuse_width(job *j, const task *t, int index, const source *s) {
    const corrie_table_info *info = &t->tables[index].info;
    job_fail(j, CORRIE_INVALID_DATA, "%s: the table %s takes %d columns, not %" PRId64 ":", s->text, info->name,
             info->columns, s->cols);
    corrie_argument_info argument = {.size = sizeof argument};
    for (int i = 0; corrie_model_describe_argument(t->model, index, i, &argument) == CORRIE_OK; i++)
        job_add_to_message(j, "%s %d for %s", i ? "," : "", argument.columns, argument.name);
    if (flags_given(&j->flags, "sigma"))
        job_add_to_message(j, "; that of --sigma may come last");
    return CORRIE_INVALID_DATA;
}

/* Columns go by their place, so a header that puts an argument's name elsewhere shows a mistake. */
static corrie_status check_place(job *j, const source *s, const corrie_argument_info *argument, int64_t first) {
    for (int64_t col = 0;
         argument->table < 0 && argument->columns == 1 && !has_name(s, first, argument->name) && col < s->cols; col++)
        if (has_name(s, col, argument->name))
            return job_fail(j, CORRIE_INVALID_DATA,
                            "%s: %s heads column %" PRId64 ", but the model takes it from column %" PRId64
                            ": the columns are the arguments in order",
                            s->text, argument->name, col + 1, first + 1);
    return CORRIE_OK;
}

static corrie_status read_residuals(job *j, task *t, int index, const source *s) {
    task_table *table = &t->tables[index];
    const bool has_sigma =
        s->cols == table->info.columns + 1 && has_name(s, s->cols - 1, flags_text(&j->flags, "sigma", 0));
    if (s->cols != table->info.columns + has_sigma)
        return refuse_width(j, t, index, s);
    int64_t first = 0;
    corrie_argument_info argument = {.size = sizeof argument};
    for (int i = 0; corrie_model_describe_argument(t->model, index, i, &argument) == CORRIE_OK; i++) {
        TRY(check_place(j, s, &argument, first));
        TRY(view_columns(j, s, first, argument.columns, &table->arguments[i]));
        first += argument.columns;
    }
    corrie_array sigma;
    if (!has_sigma)
        return CORRIE_OK;
    TRY(view_columns(j, s, first, 1, &sigma));
    return task_weigh(j, t, s->text, &sigma, table);
}

/* ---- The operands ---- */

/* Tables are numbered as in the model, and constants after them. */
static const char *name_at(const task *t, int index) {
    corrie_constant_info info = {.size = sizeof info};
    if (index < t->table_count)
        return t->tables[index].info.name;
    return corrie_model_describe_constant(t->model, index - t->table_count, &info) == CORRIE_OK ? info.name : NULL;
}

/* Splits NAME=SOURCE. */
static corrie_status find_target(job *j, const task *t, const char *text, int *index, const char **rest) {
    const size_t length = strcspn(text, "=");
    const char *name;
    *rest = text + length + (text[length] == '=');
    for (*index = 0; **rest && (name = name_at(t, *index)); ++*index)
        if (strlen(name) == length && strncmp(name, text, length) == 0)
            return CORRIE_OK;
    job_fail(j, CORRIE_INVALID_ARGUMENT, "\"%s\" should be NAME=FILE, and the model's names are", text);
    for (int i = 0; (name = name_at(t, i)); i++)
        job_add_to_message(j, "%s %s", i ? "," : "", name);
    return CORRIE_INVALID_ARGUMENT;
}

static corrie_status match_operands(job *j, const task *t, const char **sources) {
    const char *text, *rest;
    int index;
    for (int i = 1; (text = flags_text(&j->flags, NULL, i)); i++) {
        TRY(find_target(j, t, text, &index, &rest));
        if (sources[index])
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s is given twice", name_at(t, index));
        sources[index] = rest;
    }
    for (int i = 0; (text = name_at(t, i)); i++)
        if (!sources[i])
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "the model's %s %s is missing: add %s=FILE",
                            i < t->table_count ? "table" : "constant", text, text);
    return CORRIE_OK;
}

static corrie_status read_source(job *j, task *t, int index, const char *text) {
    source s;
    TRY(open_source(j, t, text, &s));
    if (index >= t->table_count)
        return read_constant(j, t, index - t->table_count, &s);
    t->tables[index].path = text;
    t->tables[index].format = s.format;
    return index < t->variable_count ? read_variables(j, t, &t->tables[index], &s) : read_residuals(j, t, index, &s);
}

static corrie_status read_weights(job *j, task *t, const char *text) {
    const char *rest;
    int index;
    source s;
    TRY(find_target(j, t, text, &index, &rest));
    if (index < t->variable_count || index >= t->table_count)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--weights %s: %s is not a residual table", text,
                        name_at(t, index));
    if (t->tables[index].weights.data)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--weights %s: the table has weights already", text);
    TRY(open_source(j, t, rest, &s));
    return view_columns(j, &s, 0, s.cols, &t->tables[index].weights);
}

static corrie_status read_flags(job *j, task *t) {
    const char *text = flags_text(&j->flags, "index-base", 0);
    t->index_base = text && strcmp(text, "1") == 0;
    if (text && !t->index_base && strcmp(text, "0") != 0)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--index-base must be 0 or 1, not \"%s\"", text);
    bool has_sigma = false;
    for (int i = t->variable_count; i < t->table_count; i++)
        has_sigma |= t->tables[i].weights.data != NULL;
    if (!has_sigma && (text = flags_text(&j->flags, "sigma", 0)))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--sigma %s: no residual table has that column after its arguments",
                        text);
    for (int i = 0; (text = flags_text(&j->flags, "weights", i)); i++)
        TRY(read_weights(j, t, text));
    return CORRIE_OK;
}

bool is_model_path(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcmp(ending, ".corrie") == 0;
}

corrie_status task_read_model(job *j, task *t) {
    const char *path = flags_text(&j->flags, NULL, 0), *text = corrie_file_text(t->file);
    if (!text || corrie_file_get_format(t->file) != CORRIE_FORMAT_DELIMITED)
        return job_fail(j, CORRIE_INVALID_ARGUMENT,
                        "%s is not a model's text, and only that or a formula takes more operands", path);
    const double began = clock_seconds();
    return task_take_model(j, t, began, corrie_model_create(j->host, text, path, &t->model));
}

static corrie_status read_tables(job *j, task *t) {
    TRY(task_read_model(j, t));
    const int count = t->table_count + corrie_model_constant_count(t->model);
    const char **sources = task_alloc(j, t, count, sizeof *sources);
    if (!sources)
        return CORRIE_OUT_OF_MEMORY;
    TRY(match_operands(j, t, sources));
    j->has_read_delimited_text = false; /* the model's text is no table */
    for (int i = 0; i < count; i++)
        TRY(read_source(j, t, i, sources[i]));
    report_begin_object(&j->report, "table_rows");
    for (int i = 0; i < t->table_count; i++)
        report_integer(&j->report, t->tables[i].info.name, task_rows(&t->tables[i]));
    report_end(&j->report);
    return read_flags(j, t);
}

const task_kind model_task = {
    .noun = "a model file",
    .own_flags = (const char *const[]){"sigma", "weights", "index-base", NULL},
    .read = read_tables,
};
