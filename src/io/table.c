/* Dense tables: their columns, and the choice of a format to write. */
#include "io/table.h"

#include <math.h>

#include "core/text.h"

corrie_status corrie_table_allocate(corrie_table *table, int64_t rows, int64_t cols) {
    table->rows = rows;
    table->cols = cols;
    table->values = corrie_host_alloc(&table->arena, rows * cols, sizeof(double));
    return table->arena.status;
}

void corrie_table_destroy(corrie_table *table) {
    if (table)
        corrie_arena_release(&table->arena);
}

int64_t corrie_table_rows(const corrie_table *table) {
    return table ? table->rows : 0;
}

int64_t corrie_table_cols(const corrie_table *table) {
    return table ? table->cols : 0;
}

const char *corrie_table_name(const corrie_table *table, int64_t col) {
    return table && table->names && col >= 0 && col < table->cols ? table->names[col] : NULL;
}

static corrie_excerpt quote(const char *name) {
    return corrie_excerpt_of(name, name + strlen(name));
}

static corrie_status refuse_name(const corrie_table *table, const char *name) {
    corrie_context *const context = table->arena.context;
    if (!table->faults)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s: there is no column %s: this format has no names",
                           table->file_name, quote(name).text);
    if (!table->names)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "%s:%lld: there is no column %s: no header with %lld names stands above this row (the "
                           "options header, skip_lines and delimiter say where it is)",
                           table->file_name, (long long)table->header_line, quote(name).text, (long long)table->cols);
    char known[512] = "";
    int64_t col = 0;
    for (size_t used = 0; col < table->cols && used + sizeof(corrie_excerpt) + 2 < sizeof known; col++)
        used += (size_t)corrie_format(known + used, sizeof known - used, "%s%s", col ? ", " : "",
                                      quote(table->names[col]).text);
    return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s:%lld: there is no column %s; the header has %s%s",
                       table->file_name, (long long)table->header_line, quote(name).text, known,
                       col < table->cols ? " and more" : "");
}

corrie_status corrie_table_find(const corrie_table *table, const char *name, int64_t *col) {
    if (!table)
        return CORRIE_INVALID_ARGUMENT;
    if (!name || !col)
        return CORRIE_FAIL(table->arena.context, CORRIE_INVALID_ARGUMENT, "the column's name or its place is NULL");
    *col = -1;
    for (int64_t k = 0; table->names && k < table->cols; k++) {
        if (strcmp(table->names[k], name) != 0)
            continue;
        if (*col >= 0)
            return CORRIE_FAIL(table->arena.context, CORRIE_INVALID_DATA,
                               "%s:%lld: columns %lld and %lld are both named %s", table->file_name,
                               (long long)table->header_line, (long long)*col + 1, (long long)k + 1, quote(name).text);
        *col = k;
    }
    return *col >= 0 ? CORRIE_OK : refuse_name(table, name);
}

/* Refuses the fault on the earliest line. */
static corrie_status check_cells(const corrie_table *table, int64_t first, int64_t count) {
    const corrie_column_fault *fault = NULL;
    for (const corrie_column_fault *other = table->faults + first; other < table->faults + first + count; other++)
        if (other->line && (!fault || other->line < fault->line))
            fault = other;
    if (!fault)
        return CORRIE_OK;
    const int64_t col = fault - table->faults;
    corrie_excerpt label;
    corrie_format(label.text, sizeof label.text, "%lld", (long long)col + 1);
    if (table->names && *table->names[col])
        label = quote(table->names[col]);
    return CORRIE_FAIL(table->arena.context, fault->status, "%s:%lld: %s in column %s %s", table->file_name,
                       (long long)fault->line, fault->cell.text, label.text, fault->cause);
}

static corrie_status check_finite(const corrie_table *table, int64_t first, int64_t count) {
    for (int64_t row = 0; row < table->rows && count > 0; row++)
        for (int64_t col = first; col < first + count; col++)
            if (!isfinite(table->values[row * table->cols + col]))
                return CORRIE_FAIL(table->arena.context, CORRIE_INVALID_DATA,
                                   "%s: element [%lld, %lld] is not a finite number", table->file_name, (long long)row,
                                   (long long)col);
    return CORRIE_OK;
}

corrie_status corrie_table_columns(const corrie_table *table, int64_t first, int64_t count, corrie_array *view) {
    if (!table)
        return CORRIE_INVALID_ARGUMENT;
    if (!view)
        return CORRIE_FAIL(table->arena.context, CORRIE_INVALID_ARGUMENT, "the place for the columns is NULL");
    if (first < 0 || count < 0 || count > table->cols - first)
        return CORRIE_FAIL(table->arena.context, CORRIE_INVALID_ARGUMENT,
                           "%s: it has %lld columns, but %lld were wanted after the first %lld", table->file_name,
                           (long long)table->cols, (long long)count, (long long)first);
    CORRIE_TRY(table->faults ? check_cells(table, first, count) : check_finite(table, first, count));
    *view = corrie_host_array(table->values + (table->rows ? first : 0), CORRIE_FLOAT64, table->rows, count);
    view->row_stride = table->cols;
    return CORRIE_OK;
}

static corrie_status check_names(corrie_context *context, const char *const *names, int64_t count, const char *what) {
    for (int64_t k = 0; names && k < count; k++)
        if (!names[k])
            return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the name of %s %lld is NULL", what, (long long)k);
    return CORRIE_OK;
}

corrie_status corrie_write_table(corrie_context *context, const char *path, corrie_file_format otherwise,
                                 const corrie_array *values, const char *const *col_names,
                                 const char *const *row_names) {
    CORRIE_TRY(corrie_context_check(context));
    if (!path)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the path to write is NULL");
    CORRIE_TRY(corrie_check_host_array(context, values, -1, -1, "the table"));
    CORRIE_TRY(check_names(context, col_names, values->cols, "column"));
    CORRIE_TRY(check_names(context, row_names, values->rows, "row"));
    if (corrie_path_has_ending(path, ".txt") || corrie_path_has_ending(path, ".dat"))
        return corrie_write_delimited(context, path, ' ', values, col_names, row_names);

    corrie_file_format format = corrie_format_of_path(path);
    if (format == CORRIE_FORMAT_UNKNOWN)
        format = otherwise == CORRIE_FORMAT_HARWELL_BOEING ? CORRIE_FORMAT_MATRIX_MARKET : otherwise;
    if (format == CORRIE_FORMAT_NPY)
        return corrie_write_npy(context, path, values);
    if (format == CORRIE_FORMAT_MATRIX_MARKET)
        return corrie_write_matrix_market_array(context, path, values);
    if (corrie_check_ending(context, path, CORRIE_FORMAT_DELIMITED) != CORRIE_OK)
        return CORRIE_FAIL(context, CORRIE_UNSUPPORTED,
                           "%s: the ending names %s, but a table is written as .csv, .tsv, .txt, .mtx or .npy", path,
                           corrie_format_phrase(format));
    return corrie_write_delimited(context, path, corrie_path_has_ending(path, ".tsv") ? '\t' : ',', values, col_names,
                                  row_names);
}
