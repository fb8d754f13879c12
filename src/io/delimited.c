/* Reading delimited text. Every cell is read as a number if it can be, and each column notes where it first met each
 * kind of cell. Those notes then settle whether the column is one of numbers, and which decimal mark it has. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "io/layout.h"
#include "io/table.h"

/* Where a column first holds each kind of cell, or NULL. */
typedef struct column_notes {
    _Atomic(const char *) first[CORRIE_CELL_KINDS];
} column_notes;

typedef struct reader {
    const corrie_file *file;
    corrie_layout layout;
    column_notes *notes;
    double *values; /* NULL while rows are only checked */
} reader;

/* A cell that spoils its column. */
typedef struct spoiler {
    const char *at;
    corrie_column_fault *fault;
} spoiler;

/* A chunk must not end inside quotes. */
static const char *find_chunk_end(const void *data, const char *begin, const char *wanted) {
    const reader *in = data;
    if (!memchr(begin, '"', (size_t)(wanted - begin)))
        return wanted;
    while ((begin = corrie_skip_to_row(&in->layout, begin, wanted)) < wanted)
        begin = corrie_row_end(begin, in->layout.delimiter);
    return begin;
}

static int64_t count_rows(const void *data, const char *begin, const char *end) {
    const reader *in = data;
    int64_t count = 0;
    for (; (begin = corrie_skip_to_row(&in->layout, begin, end)) < end; count++)
        begin = corrie_row_end(begin, in->layout.delimiter);
    return count;
}

static void note(column_notes *notes, corrie_cell_kind kind, const char *at) {
    const char *known = atomic_load_explicit(&notes->first[kind], memory_order_relaxed);
    while ((!known || at < known) && !atomic_compare_exchange_weak(&notes->first[kind], &known, at))
        continue;
}

/* Returns the next line, or NULL after a fault. */
static const char *parse_row(const reader *in, const char *line, double *values, corrie_fault *fault) {
    const corrie_layout *layout = &in->layout;
    corrie_row row = {.at = line, .delimiter = layout->delimiter};
    int64_t cells = 0;
    bool too_long = false;
    corrie_cell cell;
    for (const char *start = line; corrie_next_cell(&row, &cell); start = row.at, cells++) {
        too_long |= cells >= layout->cols && cell.begin < cell.end;
        if (values && cells < layout->cols)
            note(&in->notes[cells], corrie_read_cell(cell, layout->decimal, &values[cells]), start);
    }
    if (row.open_quote || too_long || cells < layout->least_cells) {
        *fault = (corrie_fault){.at = row.open_quote ? row.open_quote : line, .low = row.open_quote ? 0 : cells};
        return NULL;
    }
    for (; values && cells < layout->cols; cells++)
        note(&in->notes[cells], CORRIE_CELL_EMPTY, row.at - 1);
    return row.at;
}

static void parse_chunk(const void *data, corrie_chunk *chunk) {
    const reader *in = data;
    const char *line = chunk->begin;
    for (int64_t row = chunk->first; line && row < chunk->first + chunk->count; row++)
        line = parse_row(in, corrie_skip_to_row(&in->layout, line, chunk->end),
                         in->values ? in->values + row * in->layout.cols : NULL, &chunk->fault);
}

/* `low` is the number of cells in a row of the wrong length, or 0 for a quote. */
static corrie_status refuse_row(const reader *in, const corrie_fault *fault) {
    if (fault->low == 0)
        return CORRIE_FAIL_AT(in->file, fault->at, CORRIE_SYNTAX_ERROR, "a quote opens here and is not closed");
    return CORRIE_FAIL_AT(in->file, fault->at, CORRIE_SYNTAX_ERROR, "expected a row of %lld cells, found %lld in %s",
                          (long long)in->layout.cols, (long long)fault->low,
                          corrie_excerpt_of(fault->at, corrie_next_line(fault->at) - 1).text);
}

static const char *earlier(const char *a, const char *b) {
    return !a || (b && b < a) ? b : a;
}

static const char *first_non_number(const column_notes *notes) {
    const char *first = NULL;
    for (int kind = 0; kind < CORRIE_CELL_PLAIN; kind++)
        first = earlier(first, notes->first[kind]);
    return first;
}

static const char *judge_marks(const reader *in, const column_notes *notes, const bool shown_anywhere[2],
                               const char **cause) {
    const char *const point = notes->first[CORRIE_CELL_POINT], *const comma = notes->first[CORRIE_CELL_COMMA];
    if (point && comma) {
        *cause = "has another decimal mark than an earlier cell of that column";
        return point > comma ? point : comma;
    }
    const bool own = point || comma;
    const bool points = own ? point != NULL : shown_anywhere[0], commas = own ? comma != NULL : shown_anywhere[1];
    /* Semicolons come from places where a point parts thousands. */
    const bool point_is_decimal = !commas && (points || in->layout.delimiter != ';');
    const bool comma_is_decimal = commas && !points;
    *cause = "is ambiguous: does its mark part thousands or decimals? Set `decimal` to \"point\" or \"comma\"";
    return earlier(point_is_decimal ? NULL : notes->first[CORRIE_CELL_POINT_OR_GROUP],
                   comma_is_decimal ? NULL : notes->first[CORRIE_CELL_COMMA_OR_GROUP]);
}

/* Gives the first cell that keeps a column from being numbers, or NULL, and the fault but for its line. */
static const char *judge_column(const reader *in, const column_notes *notes, const bool shown_anywhere[2],
                                corrie_column_fault *fault) {
    const char *at = first_non_number(notes);
    *fault = (corrie_column_fault){.status = CORRIE_SYNTAX_ERROR, .cause = "is not a number"};
    if (!at)
        at = judge_marks(in, notes, shown_anywhere, &fault->cause);
    else if (at == notes->first[CORRIE_CELL_EMPTY] || at == notes->first[CORRIE_CELL_MISSING])
        *fault = (corrie_column_fault){.status = CORRIE_INVALID_DATA, .cause = "is not a finite number"};
    corrie_cell cell;
    if (at && corrie_next_cell(&(corrie_row){.at = at, .delimiter = in->layout.delimiter}, &cell))
        fault->cell = corrie_excerpt_of(cell.begin, cell.end);
    return at;
}

static int by_place(const void *a, const void *b) {
    const char *const x = ((const spoiler *)a)->at, *const y = ((const spoiler *)b)->at;
    return (x > y) - (x < y);
}

static corrie_status judge_columns(const reader *in, corrie_arena *scratch, corrie_table *table) {
    spoiler *spoilers = corrie_host_alloc(scratch, table->cols, sizeof *spoilers);
    table->faults = corrie_host_alloc(&table->arena, table->cols, sizeof *table->faults);
    if (!spoilers || !table->faults)
        return CORRIE_OUT_OF_MEMORY;
    bool shown_anywhere[2] = {false, false}; /* decimal points and commas, in columns of numbers */
    for (const column_notes *notes = in->notes; notes < in->notes + table->cols; notes++) {
        const bool numeric = !notes->first[CORRIE_CELL_TEXT] && !notes->first[CORRIE_CELL_BROKEN];
        shown_anywhere[0] |= numeric && notes->first[CORRIE_CELL_POINT];
        shown_anywhere[1] |= numeric && notes->first[CORRIE_CELL_COMMA];
    }
    size_t count = 0;
    for (int64_t col = 0; col < table->cols; col++) {
        const char *at = judge_column(in, &in->notes[col], shown_anywhere, &table->faults[col]);
        if (at)
            spoilers[count++] = (spoiler){at, &table->faults[col]};
    }
    qsort(spoilers, count, sizeof *spoilers, by_place); /* so that lines are counted once */
    const char *at = in->file->begin;
    int64_t line = 1;
    for (size_t k = 0; k < count; k++) {
        for (; at < spoilers[k].at; at++)
            line += *at == '\n';
        spoilers[k].fault->line = line;
    }
    return CORRIE_OK;
}

static bool has_summary_label(const reader *in, const char *line) {
    static const char *const labels[] = {"total", "grand total", "sum", "mean", "average"};
    corrie_row row = {.at = line, .delimiter = in->layout.delimiter};
    for (corrie_cell cell; corrie_next_cell(&row, &cell);)
        for (int k = 0; k < CORRIE_COUNT_OF(labels); k++)
            if (corrie_starts_with(cell.begin, labels[k]))
                return true;
    return false;
}

/* Whether a column ends in the sum or the mean of the rest, to the digits that a spreadsheet might show. */
static bool ends_in_summary(const corrie_table *table, int64_t col) {
    const int64_t others = table->rows - 1;
    const double last = table->values[others * table->cols + col], tolerance = 1e-3 * fabs(last);
    double sum = 0;
    for (int64_t row = 0; row < others; row++)
        sum += table->values[row * table->cols + col];
    return fabs(sum - last) < tolerance || fabs(sum / (double)others - last) < tolerance;
}

/* A row of totals would pass for data, since its label stands in a column that nobody asks for. */
static corrie_status refuse_summary(const reader *in, const corrie_chunks *chunks, const corrie_table *table) {
    if (table->rows < 3)
        return CORRIE_OK;
    const corrie_chunk *chunk = corrie_chunk_of(chunks, table->rows - 1);
    const char *line = corrie_skip_to_row(&in->layout, chunk->begin, chunk->end);
    for (int64_t k = 1; k < chunk->count; k++)
        line = corrie_skip_to_row(&in->layout, corrie_row_end(line, in->layout.delimiter), chunk->end);
    if (!has_summary_label(in, line))
        return CORRIE_OK;
    for (int64_t col = 0; col < table->cols; col++)
        if (!table->faults[col].line && ends_in_summary(table, col))
            return CORRIE_FAIL_AT(
                in->file, line, CORRIE_INVALID_DATA,
                "this row holds the sum or mean of the others; remove it, or if it is data, change its label");
    return CORRIE_OK;
}

/* Copies a name as UTF-8, taking other bytes for Latin-1, and returns the place after its NUL. */
static char *copy_name(corrie_cell cell, char *to) {
    const char *at = cell.begin;
    at += at < cell.end && *at == '\'' && corrie_needs_apostrophe(at, cell.end);
    while (at < cell.end) {
        const int length = corrie_utf8_length(at, cell.end);
        to = length ? mempcpy(to, at, (size_t)length) : corrie_utf8_encode(to, (unsigned char)*at);
        at += cell.quoted && *at == '"' ? 2 : corrie_max(length, 1);
    }
    *to = 0;
    return to + 1;
}

static corrie_status read_names(const reader *in, corrie_table *table) {
    const char *const header = in->layout.header;
    table->header_line = corrie_line_of(in->file, header ? header : in->layout.body);
    if (!header)
        return CORRIE_OK;
    const int64_t length = corrie_row_end(header, in->layout.delimiter) - header;
    char *text = corrie_host_alloc(&table->arena, 2 * length + table->cols, 1);
    table->names = corrie_host_alloc(&table->arena, table->cols, sizeof(char *));
    CORRIE_TRY(table->arena.status);
    corrie_row row = {.at = header, .delimiter = in->layout.delimiter};
    for (int64_t col = 0; col < table->cols; col++) {
        corrie_cell cell = {header, header, false};
        corrie_next_cell(&row, &cell);
        table->names[col] = text;
        text = copy_name(cell, text);
    }
    return CORRIE_OK;
}

static bool is_unused(const column_notes *notes, const char *name) {
    for (int kind = CORRIE_CELL_EMPTY + 1; kind < CORRIE_CELL_KINDS; kind++)
        if (notes->first[kind])
            return false;
    return !name || !*name;
}

/* Spreadsheets save margins as columns with no name and nothing in them. */
static corrie_status drop_unused_columns(const reader *in, corrie_arena *scratch, corrie_table *table) {
    int64_t *source = corrie_host_alloc(scratch, table->cols, sizeof *source), kept = 0;
    CORRIE_TRY(scratch->status);
    for (int64_t col = 0; col < table->cols; col++) {
        if (is_unused(&in->notes[col], corrie_table_name(table, col)))
            continue;
        table->faults[kept] = table->faults[col];
        if (table->names)
            table->names[kept] = table->names[col];
        source[kept++] = col;
    }
    for (int64_t row = 0; row < table->rows && kept < table->cols; row++)
        for (int64_t col = 0; col < kept; col++)
            table->values[row * kept + col] = table->values[row * table->cols + source[col]];
    table->cols = kept;
    return CORRIE_OK;
}

corrie_status corrie_read_delimited(const corrie_file *file, corrie_arena *scratch, corrie_table *table) {
    reader in = {.file = file};
    corrie_chunks chunks;
    CORRIE_TRY(corrie_find_layout(file, scratch, &in.layout));
    CORRIE_TRY(corrie_cut_chunks(file, scratch, in.layout.body, find_chunk_end, count_rows, &in, &chunks));
    /* A long first row must not claim room for many short ones. */
    if (chunks.items <= INT32_MAX && chunks.items * in.layout.cols <= 16 * (file->end - file->begin)) {
        CORRIE_TRY(corrie_table_allocate(table, chunks.items, in.layout.cols));
        in.notes = corrie_host_zeros(scratch, table->cols, sizeof *in.notes);
        CORRIE_TRY(scratch->status);
        in.values = table->values;
    }
    const corrie_fault *fault = corrie_parse_chunks(file, &chunks, parse_chunk, &in);
    if (fault)
        return refuse_row(&in, fault);
    if (!in.values)
        return CORRIE_FAIL_AT(
            file, in.layout.body, CORRIE_TOO_LARGE,
            "%lld rows of %lld columns are past the limits: 2^31 - 1 rows, and 16 cells for each byte",
            (long long)chunks.items, (long long)in.layout.cols);
    CORRIE_TRY(read_names(&in, table));
    CORRIE_TRY(judge_columns(&in, scratch, table));
    CORRIE_TRY(refuse_summary(&in, &chunks, table));
    return drop_unused_columns(&in, scratch, table);
}
