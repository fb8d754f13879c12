#include "fuzz/targets.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds, const char *promise) {
    if (holds)
        return;
    fprintf(stderr, "a promise is broken: %s\n", promise);
    abort();
}

static bool accepted(const corrie_context *context, corrie_status status) {
    require(status == CORRIE_OK || status >= CORRIE_INVALID_ARGUMENT, "a reader fails for its input, or for memory");
    require(status == CORRIE_OK || corrie_context_message(context)[0] != '\0', "a refusal has a message");
    return status == CORRIE_OK;
}

static void require_finite(const corrie_array *array) {
    const double *values = array->data;
    for (int64_t i = 0; i < array->rows && array->cols > 0; i++)
        for (int64_t k = 0; k < array->cols; k++)
            require(isfinite(values[i * array->row_stride + k * array->col_stride]), "every number is finite");
}

static void require_below(const corrie_array *indices, int64_t count) {
    const int32_t *index = indices->data;
    for (int64_t i = 0; i < indices->rows; i++)
        require(index[i * indices->row_stride] >= 0 && index[i * indices->row_stride] < count,
                "every index is in range");
}

/* ---- Open files ---- */

static bool read_bundle(corrie_context *context, const corrie_file *file) {
    corrie_bundle *bundle;
    if (!accepted(context, corrie_file_read_bundle(file, &bundle)))
        return false;
    require_finite(&bundle->cameras);
    require_finite(&bundle->points);
    require_below(&bundle->observations[0], bundle->cameras.rows);
    require_below(&bundle->observations[1], bundle->points.rows);
    require_finite(&bundle->observations[2]);
    corrie_bundle_destroy(bundle);
    return true;
}

static void check_edges(const corrie_edges *edges, const corrie_vertices *from, const corrie_vertices *to) {
    require_finite(&to->values);
    require_below(&edges->arguments[0], from->values.rows);
    require_below(&edges->arguments[1], to->values.rows);
    require_finite(&edges->arguments[2]);
    require_finite(&edges->information);
}

/* Rewriting reads the file a second time. */
static bool read_pose_graph(corrie_context *context, const corrie_file *file) {
    corrie_pose_graph *graph;
    if (!accepted(context, corrie_file_read_pose_graph(file, &graph)))
        return false;
    check_edges(&graph->edges, &graph->poses, &graph->poses);
    check_edges(&graph->sightings, &graph->poses, &graph->landmarks);
    (void)accepted(context, corrie_file_rewrite_pose_graph(file, "/dev/null", graph));
    corrie_pose_graph_destroy(graph);
    return true;
}

static bool read_regression(corrie_context *context, const corrie_file *file) {
    corrie_regression *regression;
    if (!accepted(context, corrie_file_read_regression(file, &regression)))
        return false;
    require_finite(&regression->data);
    require_finite(&regression->starts[0]);
    require_finite(&regression->starts[1]);
    corrie_model *model;
    if (accepted(context, corrie_model_from_formula(context, regression->formula, regression->parameter_names,
                                                    (int)regression->starts[0].cols, regression->column_names,
                                                    (int)regression->data.cols, &model)))
        corrie_model_destroy(model);
    corrie_regression_destroy(regression);
    return true;
}

static bool read_table(corrie_context *context, const corrie_file *file) {
    enum {
        MOST_COLUMNS_CHECKED = 64
    };
    corrie_table *table;
    if (!accepted(context, corrie_file_read_table(file, &table)))
        return false;
    for (int64_t col = 0; col < corrie_table_cols(table) && col < MOST_COLUMNS_CHECKED; col++) {
        corrie_array view;
        if (accepted(context, corrie_table_columns(table, col, 1, &view)))
            require_finite(&view);
        const char *name = corrie_table_name(table, col);
        int64_t found;
        if (name && accepted(context, corrie_table_find(table, name, &found)))
            require(found == col, "a column is found by its name");
    }
    corrie_table_destroy(table);
    return true;
}

static bool read_matrix(corrie_context *context, const corrie_file *file) {
    const bool is_table = read_table(context, file);
    corrie_triplets *entries;
    if (!accepted(context, corrie_file_read_triplets(file, &entries)))
        return is_table;
    require_below(&entries->row_indices, entries->rows);
    require_below(&entries->col_indices, entries->cols);
    require_finite(&entries->values);
    corrie_triplets_destroy(entries);
    return true;
}

/* Content of another format is left to that format's target. */
static bool read_as(corrie_context *context, const char *bytes, size_t size, unsigned formats,
                    bool (*read)(corrie_context *, const corrie_file *)) {
    corrie_file_options options;
    corrie_file_options_init(&options, sizeof options);
    options.max_file_size = 1 << 20;
    options.skip_unknown_tags = (int32_t)(size % 2);
    corrie_file *file;
    if (!accepted(context, corrie_file_open_memory(context, "input", bytes, size, &options, &file)))
        return false;
    const bool is_accepted = (formats >> corrie_file_get_format(file) & 1U) && read(context, file);
    corrie_file_destroy(file);
    return is_accepted;
}

/* ---- Targets ---- */

static bool bal(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_BAL | 1U << CORRIE_FORMAT_DELIMITED, read_bundle);
}

static bool pose_graph(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_G2O | 1U << CORRIE_FORMAT_TORO, read_pose_graph);
}

static bool nist(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_NIST, read_regression);
}

static bool matrix_market(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_MATRIX_MARKET, read_matrix);
}

static bool harwell_boeing(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_HARWELL_BOEING, read_matrix);
}

static bool npy(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_NPY, read_matrix);
}

static bool delimited(corrie_context *context, const char *bytes, size_t size) {
    return read_as(context, bytes, size, 1U << CORRIE_FORMAT_DELIMITED, read_matrix);
}

static bool has_content(corrie_context *context, const corrie_file *file) {
    (void)context;
    const char *text = corrie_file_text(file);
    require(!text || strlen(text) <= (size_t)corrie_file_size(file) + 1, "text ends within the file");
    return true;
}

static bool compressed(corrie_context *context, const char *bytes, size_t size) {
    return size > 0 && (bytes[0] == 'B' || bytes[0] == '\x1f') && read_as(context, bytes, size, ~0U, has_content);
}

/* Text with a '~' is the formula of a curve, and text that starts with '(' that of a cost. */
static corrie_status parse_model(corrie_context *context, const char *text, corrie_model **made) {
    static const char *const parameters[] = {"a", "b"}, *const columns[] = {"x", "y", "t (s)"};
    if (strchr(text, '~'))
        return corrie_model_from_formula(context, text, parameters, 2, columns, 3, made);
    if (text[0] == '(')
        return corrie_model_from_cost(context, text, parameters, 2, columns, 3, made);
    return corrie_model_create(context, text, "input", made);
}

static bool model(corrie_context *context, const char *bytes, size_t size) {
    char *text = calloc(size + 1, 1);
    require(text, "the text can be copied");
    memcpy(text, bytes, size);
    corrie_model *made;
    const corrie_status status = parse_model(context, text, &made);
    free(text);
    if (!accepted(context, status))
        return false;
    for (int table = 0; table < corrie_model_table_count(made); table++) {
        corrie_table_info info = {.size = sizeof info};
        require(corrie_model_describe_table(made, table, &info) == CORRIE_OK, "every table has a description");
        require(corrie_model_find_table(made, info.name) == table, "a table is found by its name");
    }
    corrie_model_destroy(made);
    return true;
}

const fuzz_target fuzz_targets[] = {
    {"bal", bal},
    {"pose-graph", pose_graph},
    {"nist", nist},
    {"matrix-market", matrix_market},
    {"harwell-boeing", harwell_boeing},
    {"npy", npy},
    {"delimited", delimited},
    {"compressed", compressed},
    {"model", model},
    {NULL, NULL},
};
