/* corrie info */
#include "levels.h"
#include "matrix.h"
#include "task.h"

static void declare_flags(job *j) {
    levels_declare_flags(j);
    flags_add_field(&j->flags, corrie_ordering_option_table(), &j->ordering_options, "ordering");
    job_declare_device(j);
    flags_add_table(&j->flags, corrie_file_option_table(), &j->file_options, NULL);
}

static corrie_status refuse_ordering(job *j) {
    if (flags_given(&j->flags, "ordering"))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--ordering needs a symmetric matrix, and %s is not one",
                        flags_text(&j->flags, NULL, 0));
    return CORRIE_OK;
}

static corrie_status refuse_matrix_flags(job *j) {
    TRY(levels_refuse_flags(j));
    return refuse_ordering(j);
}

static void describe_regression(report *r, const corrie_regression *regression) {
    const corrie_array *rows[] = {&regression->starts[0], &regression->starts[1], &regression->certified_values,
                                  &regression->certified_errors};
    static const char *const keys[] = {"start_1", "start_2", "certified_values", "certified_errors"};
    for (int k = 0; k < 4; k++) {
        report_begin_object(r, keys[k]);
        for (int64_t i = 0; i < rows[k]->cols; i++)
            report_real(r, regression->parameter_names[i], *element_of(rows[k], 0, i));
        report_end(r);
    }
    report_real(r, "certified_cost", regression->certified_sum_of_squares / 2);
}

static corrie_status describe_problem(job *j, task *t) {
    TRY(refuse_matrix_flags(j));
    TRY(task_read(j, t));
    if (t->regression)
        describe_regression(&j->report, t->regression);
    TRY(job_choose_device(j, 0));
    TRY(task_set_up(j, t, CORRIE_DOUBLE));
    double cost;
    TRY(check_device(j, corrie_problem_cost(t->problem, &cost)));
    report_real(&j->report, "initial_cost", cost);
    return CORRIE_OK;
}

/* The columns that each table takes, and the numbers that each constant does. */
static corrie_status describe_model(job *j, task *t) {
    report *r = &j->report;
    TRY(refuse_matrix_flags(j));
    TRY(task_read_model(j, t));
    report_string(r, "format", "model");
    for (corrie_table_kind kind = CORRIE_VARIABLE_TABLE; kind <= CORRIE_COST_TABLE; kind++) {
        if (kind == CORRIE_COST_TABLE && !task_has_costs(t))
            break;
        report_begin_object(r, (const char *const[]){"variables", "residuals", "costs"}[kind]);
        for (int i = 0; i < t->table_count; i++)
            if (t->tables[i].info.kind == kind)
                report_integer(r, t->tables[i].info.name, t->tables[i].info.columns);
        report_end(r);
    }
    report_begin_object(r, "constants");
    corrie_constant_info info = {.size = sizeof info};
    for (int i = 0; corrie_model_describe_constant(t->model, i, &info) == CORRIE_OK; i++)
        report_integer(r, info.name, info.components);
    report_end(r);
    return CORRIE_OK;
}

/* A file that does not declare itself symmetric may still be so: exactly then can the matrix be stored by half. */
static corrie_status find_symmetry(job *j, const corrie_triplets *entries, bool *is_symmetric) {
    *is_symmetric = entries->symmetry == CORRIE_FILE_SYMMETRIC;
    if (*is_symmetric || entries->rows != entries->cols)
        return CORRIE_OK;
    corrie_matrix *half = NULL;
    j->matrix_options.half_storage = 1;
    const corrie_status status = matrix_create(j, entries, CORRIE_TRIANGLE_NONE, &half);
    j->matrix_options.half_storage = 0;
    corrie_matrix_destroy(half);
    *is_symmetric = status == CORRIE_OK;
    return status < CORRIE_NO_DEVICE ? CORRIE_OK : status;
}

static corrie_status predict_factor(job *j, corrie_matrix *matrix) {
    corrie_ordering_report predicted = {.size = sizeof predicted};
    TRY(check_device(j, corrie_matrix_order(matrix, &j->ordering_options, NULL, &predicted)));
    report_string(&j->report, "ordering",
                  choice_name(corrie_ordering_option_table(), "ordering", (int)predicted.ordering));
    report_integer(&j->report, "factor_nonzeros", predicted.factor_nonzeros);
    report_real(&j->report, "factor_flops", predicted.factor_flops);
    report_integer(&j->report, "tree_height", predicted.tree_height);
    return CORRIE_OK;
}

static corrie_status describe_matrix(job *j, const corrie_triplets *entries, corrie_matrix **matrix) {
    bool is_symmetric;
    TRY(job_choose_device(j, 0));
    TRY(find_symmetry(j, entries, &is_symmetric));
    if (!is_symmetric)
        TRY(refuse_ordering(j));
    TRY(matrix_create(j, entries, CORRIE_TRIANGLE_NONE, matrix));
    matrix_report_sizes(j, *matrix);
    report_boolean(&j->report, "symmetric", is_symmetric);

    double norm;
    TRY(check_device(j, corrie_matrix_frobenius_norm(*matrix, &norm)));
    report_real(&j->report, "frobenius_norm", norm);
    TRY(entries->rows == entries->cols ? levels_describe(j, *matrix, entries->rows) : levels_refuse_flags(j));
    return is_symmetric ? predict_factor(j, *matrix) : CORRIE_OK;
}

static corrie_status describe_matrix_file(job *j, const corrie_file *file) {
    corrie_triplets *entries = NULL;
    corrie_matrix *matrix = NULL;
    TRY(matrix_read(j, file, &entries));
    report_string(&j->report, "format", corrie_file_format_name(corrie_file_get_format(file)));
    const corrie_status status = describe_matrix(j, entries, &matrix);
    corrie_matrix_destroy(matrix);
    corrie_triplets_destroy(entries);
    return status;
}

static void describe_named_table(job *j, const corrie_table *table) {
    report *r = &j->report;
    report_string(r, "format", corrie_file_format_name(CORRIE_FORMAT_DELIMITED));
    report_integer(r, "rows", corrie_table_rows(table));
    report_integer(r, "cols", corrie_table_cols(table));
    report_begin_list(r, "columns");
    for (int64_t col = 0; col < corrie_table_cols(table); col++)
        report_string(r, NULL, corrie_table_name(table, col));
    report_end(r);
}

/* Text with a header is a table, whose columns need not all be numbers. Without one it is a dense matrix. */
static corrie_status describe_text(job *j, const corrie_file *file) {
    corrie_table *table = NULL;
    TRY(check_host(j, corrie_file_read_table(file, &table)));
    const bool has_header = corrie_table_name(table, 0) != NULL;
    if (has_header)
        describe_named_table(j, table);
    corrie_table_destroy(table);
    return has_header ? refuse_matrix_flags(j) : describe_matrix_file(j, file);
}

static corrie_status describe(job *j, task *t) {
    const char *path = flags_text(&j->flags, NULL, 0);
    TRY(job_start_light(j));
    TRY(job_check_output(j, table_formats));
    TRY(job_protect_input(j, path, flags_text(&j->flags, "output", 0)));
    TRY(job_open_file(j, path, &t->file));
    TRY(job_check_text_flags(j));
    const corrie_file_format format = corrie_file_get_format(t->file);
    t->kind = task_kind_of(format);
    if (t->kind)
        return describe_problem(j, t);
    if (flags_given(&j->flags, "skip-unknown-tags"))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--skip-unknown-tags is for a pose graph, and %s is not one", path);
    if (is_model_path(path))
        return describe_model(j, t);
    return format == CORRIE_FORMAT_DELIMITED ? describe_text(j, t->file) : describe_matrix_file(j, t->file);
}

static corrie_status run(job *j) {
    task t = {0};
    const corrie_status status = describe(j, &t);
    task_free(&t);
    return status;
}

const command info_command = {
    .name = "info",
    .operands = "FILE",
    .summary = "Say what is in a matrix, table or problem file",
    .success = "ok",
    .least_operands = 1,
    .most_operands = 1,
    .declare_flags = declare_flags,
    .run = run,
};
