/* A curve fit: a formula over a table's named columns, or one of NIST's regressions. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "plot.h"
#include "selection.h"

/* Named columns: those of a table, or else of an array. */
typedef struct columns {
    const char *path;
    const corrie_table *table;
    corrie_array array;
    const char *const *names;
    int64_t rows;
    int count;
} columns;

typedef struct parameters {
    const char **names;
    double *values;
    int count;
} parameters;

/* Makes room for `known` parameters, and for as many more as --start can name. */
static corrie_status make_parameters(job *j, task *t, int64_t known, parameters *p) {
    const char *text;
    for (int i = 0; (text = flags_text(&j->flags, "start", i)); i++)
        for (; (text = strchr(text, '=')); text++)
            known++;
    p->names = task_alloc(j, t, known, sizeof *p->names);
    p->values = task_alloc(j, t, known, sizeof *p->values);
    return p->names && p->values ? CORRIE_OK : CORRIE_OUT_OF_MEMORY;
}

/* Appends NAME=VALUE,NAME=VALUE... */
static corrie_status scan_starts(job *j, task *t, const char *text, parameters *p) {
    for (const char *at = text;; at++) {
        const name_span name = scan_name(&at);
        double value = 0;
        if (name.length == 0 || *at++ != '=' || !scan_number(&at, &value) || !isfinite(value) || (*at && *at != ','))
            return job_fail(j, CORRIE_INVALID_ARGUMENT,
                            "--start %s: expected names with finite values, such as a=2,b=1e-4", text);
        if (find_name(p->names, p->count, name) >= 0)
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "--start gives %.*s twice", name.length, name.text);
        p->values[p->count] = value;
        p->names[p->count] = task_print(j, t, "%.*s", name.length, name.text);
        if (!p->names[p->count++])
            return CORRIE_OUT_OF_MEMORY;
        if (*at == '\0')
            return CORRIE_OK;
    }
}

static corrie_status view_column(job *j, const columns *c, const char *name, corrie_array *view) {
    int64_t col = find_name(c->names, c->count, (name_span){name, (int)strlen(name)});
    if (c->table && !flags_given(&j->flags, "columns"))
        TRY(check_host(j, corrie_table_find(c->table, name, &col)));
    if (col < 0)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "there is no column \"%s\"", name);
    if (c->table)
        return check_host(j, corrie_table_columns(c->table, col, 1, view));
    *view = c->array;
    view->data = element_of(&c->array, 0, col);
    view->cols = 1;
    return CORRIE_OK;
}

/* A formula's fault is often a column whose name is not quite as the user thinks, so the names are shown. */
static corrie_status add_column_names(job *j, const columns *c, corrie_status status) {
    enum {
        MOST_SHOWN = 20
    };
    for (int col = 0; c->path && status < CORRIE_NO_DEVICE && col < c->count && col <= MOST_SHOWN; col++) {
        if (col == 0)
            job_add_to_message(j, "\nthe columns of %s are", c->path);
        job_add_to_message(j, col < MOST_SHOWN ? " `%.40s`" : " and more%.0s", c->names[col]);
    }
    return status;
}

static corrie_status make_curve(job *j, task *t, const parameters *p, const columns *c) {
    static const int32_t only_row = 0;
    const double began = clock_seconds();
    const corrie_status status =
        task_take_model(j, t, began,
                        (t->is_cost_formula ? corrie_model_from_cost : corrie_model_from_formula)(
                            j->host, t->formula, p->names, p->count, c->names, c->count, &t->model));
    if (status != CORRIE_OK)
        return add_column_names(j, c, status);
    t->parameter_names = p->names;
    t->tables[0].start = corrie_host_array(p->values, CORRIE_FLOAT64, 1, p->count);
    task_table *data = &t->tables[1];
    data->arguments[0] = corrie_host_array(&only_row, CORRIE_INT32, c->rows, 1);
    data->arguments[0].row_stride = 0;
    corrie_argument_info argument = {.size = sizeof argument};
    for (int i = 1; corrie_model_describe_argument(t->model, 1, i, &argument) == CORRIE_OK; i++)
        TRY(view_column(j, c, argument.name, &data->arguments[i]));
    report_string(&j->report, "formula", t->formula);
    if (c->path || !t->is_cost_formula)
        report_integer(&j->report, "observations", c->rows);
    if (c->rows == 0)
        return job_fail(j, CORRIE_INVALID_DATA, "%s: there are no rows of data",
                        flags_text(&j->flags, NULL, c->table != NULL));
    return CORRIE_OK;
}

/* ---- A formula and a table ---- */

static corrie_status scan_column_names(job *j, task *t, const char *text, const char **names, int count) {
    const char *at = text;
    for (int col = 0; col < count; col++, at++) {
        const name_span name = scan_name(&at);
        if (*at != (col + 1 < count ? ',' : '\0'))
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "--columns %s: expected %d names, with commas between", text,
                            count);
        names[col] = task_print(j, t, "%.*s", name.length, name.text);
        if (!names[col])
            return CORRIE_OUT_OF_MEMORY;
    }
    return CORRIE_OK;
}

static corrie_status read_columns(job *j, task *t, columns *c) {
    corrie_file_format format;
    TRY(task_read_table(j, t, c->path, &c->table, &format));
    c->rows = corrie_table_rows(c->table);
    if (corrie_table_cols(c->table) > INT32_MAX)
        return job_fail(j, CORRIE_TOO_LARGE, "%s: a table may have at most %d columns", c->path, INT32_MAX);
    c->count = (int)corrie_table_cols(c->table);
    const char *given = flags_text(&j->flags, "columns", 0);
    if (!given && !corrie_table_name(c->table, 0))
        return job_fail(j, CORRIE_INVALID_ARGUMENT,
                        "%s: no header names its %d columns; name them with --columns, or say where the header is with "
                        "--skip-lines and --header yes",
                        c->path, c->count);
    const char **names = task_alloc(j, t, c->count, sizeof *names);
    if (!names)
        return CORRIE_OUT_OF_MEMORY;
    c->names = names;
    for (int col = 0; col < c->count; col++)
        names[col] = corrie_table_name(c->table, col);
    return given ? scan_column_names(j, t, given, names, c->count) : CORRIE_OK;
}

/* Without a table, the formula is one equation in its parameters. */
static corrie_status read_formula(job *j, task *t) {
    columns c = {.path = flags_text(&j->flags, NULL, 1), .rows = 1};
    parameters p = {0};
    t->formula = flags_text(&j->flags, NULL, 0);
    const char *text = flags_text(&j->flags, NULL, 2);
    if (text)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "\"%s\" is one operand too many: a formula takes one table", text);
    if (!flags_given(&j->flags, "start"))
        return job_fail(j, CORRIE_INVALID_ARGUMENT,
                        "a formula needs its parameters' first values, such as --start a=2,b=1e-4");
    if (!c.path && flags_given(&j->flags, "columns"))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--columns needs a table");
    TRY(make_parameters(j, t, 0, &p));
    for (int i = 0; (text = flags_text(&j->flags, "start", i)); i++)
        TRY(scan_starts(j, t, text, &p));
    if (c.path)
        TRY(read_columns(j, t, &c));
    TRY(make_curve(j, t, &p, &c));
    corrie_array sigma;
    if (!(text = flags_text(&j->flags, "sigma", 0)))
        return CORRIE_OK;
    const char *end = text;
    const name_span quoted = scan_name(&end);
    if (*text == '`' && *end == '\0' && !(text = task_print(j, t, "%.*s", quoted.length, quoted.text)))
        return CORRIE_OUT_OF_MEMORY;
    TRY(view_column(j, &c, text, &sigma));
    return task_weigh(j, t, c.path, &sigma, &t->tables[1]);
}

/* ---- NIST ---- */

/* --start is 1 or 2, or gives values that replace those of the first start. */
static corrie_status choose_start(job *j, task *t, parameters *p) {
    const char *text = flags_text(&j->flags, "start", 0);
    const bool is_second = text && strcmp(text, "2") == 0;
    memcpy(p->values, t->regression->starts[is_second].data, (size_t)p->count * sizeof *p->values);
    parameters given = {p->names + p->count, p->values + p->count, 0};
    for (int i = is_second || (text && strcmp(text, "1") == 0); (text = flags_text(&j->flags, "start", i)); i++) {
        if (!strchr(text, '='))
            return job_fail(j, CORRIE_INVALID_ARGUMENT,
                            "--start %s: a NIST file takes one of 1 and 2, or values such as b1=500", text);
        TRY(scan_starts(j, t, text, &given));
    }
    for (int i = 0; i < given.count; i++) {
        const int found = find_name(p->names, p->count, (name_span){given.names[i], (int)strlen(given.names[i])});
        if (found < 0)
            return job_fail(j, CORRIE_INVALID_ARGUMENT, "--start: the file has no parameter %s", given.names[i]);
        p->values[found] = given.values[i];
    }
    return CORRIE_OK;
}

static corrie_status read_regression(job *j, task *t) {
    TRY(check_host(j, corrie_file_read_regression(t->file, &t->regression)));
    const corrie_regression *r = t->regression;
    report_string(&j->report, "format", corrie_file_format_name(CORRIE_FORMAT_NIST));
    t->formula = r->formula;
    parameters p = {.count = (int)r->certified_values.cols};
    TRY(make_parameters(j, t, p.count, &p));
    for (int i = 0; i < p.count; i++)
        p.names[i] = r->parameter_names[i];
    TRY(choose_start(j, t, &p));
    const columns c = {.array = r->data, .names = r->column_names, .rows = r->data.rows, .count = (int)r->data.cols};
    const corrie_status status = make_curve(j, t, &p, &c);
    if (status != CORRIE_OK && !t->model)
        job_add_to_message(j, "\nthis is the model of %s", flags_text(&j->flags, NULL, 0));
    return status;
}

/* A row for each parameter: its value, and its standard error if there is one. */
static corrie_status write_parameters(job *j, task *t, const char *path) {
    const corrie_array *results = t->tables[0].results;
    corrie_array rows;
    TRY(task_new_array(j, t, results[RESULT_VALUES].cols, results[RESULT_ERRORS].data ? 2 : 1, &rows));
    for (int64_t row = 0; row < rows.rows; row++)
        for (int64_t col = 0; col < rows.cols; col++)
            *element_of(&rows, row, col) = *element_of(&results[col ? RESULT_ERRORS : RESULT_VALUES], 0, row);
    return corrie_write_table(j->host, path, CORRIE_FORMAT_DELIMITED, &rows,
                              (const char *const[]){"value", "standard_error"}, t->parameter_names);
}

const task_kind formula_task = {
    .noun = "a formula",
    .own_flags = (const char *const[]){"start", "sigma", "columns", NULL},
    .output_formats = table_formats,
    .write = write_parameters,
    .read = read_formula,
    .draw = plot_curve,
};

const task_kind regression_task = {
    .noun = "a NIST file",
    .own_flags = (const char *const[]){"start", NULL},
    .output_formats = table_formats,
    .write = write_parameters,
    .read = read_regression,
    .draw = plot_curve,
};
