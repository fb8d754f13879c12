/* The layout of a table is found from a sample of its first rows.
 *
 * The sample is split at each delimiter in turn. The best is one under which the rows have a header, and then the one
 * that puts the most digits into numbers in rows of equal length. The columns that mostly hold numbers then tell rows
 * of data from the header and titles above them. A line that might be damaged data is kept as data, where it causes a
 * message, rather than skipped. */
#include "io/layout.h"

enum {
    SAMPLE_ROWS = 256,
    SAMPLE_BYTES = 1 << 20, /* but never fewer rows than this: */
    LEAST_SAMPLE_ROWS = 4
};

typedef struct sampled_row {
    const char *line, *end;
    int64_t cells, filled; /* the second leaves out empty cells at the end */
    int64_t digits;        /* in its numbers */
    bool has_text;
} sampled_row;

typedef struct sample {
    corrie_layout layout;
    int count;
    sampled_row rows[SAMPLE_ROWS];
    int64_t cols, digits; /* the commonest length of the rows with numbers, and the digits in such rows */
    bool has_header;      /* of several cells */
    bool has_stray_delimiter;
} sample;

typedef enum row_role {
    DATA,
    DOUBTFUL,
    TEXT
} row_role;

static bool is_comment(const corrie_layout *layout, const char *line) {
    const char *at = corrie_skip_blanks(line);
    if (*at != '#' && *at != '%')
        return false;
    if (corrie_is_space(at[1]))
        return true;
    /* "#12" may be a label, and "#N/A" is a missing number. */
    corrie_row row = {.at = at, .delimiter = layout->delimiter};
    corrie_cell cell;
    double unused;
    return layout->starts_with_number && corrie_next_cell(&row, &cell) &&
           corrie_read_cell(cell, layout->decimal, &unused) != CORRIE_CELL_MISSING;
}

const char *corrie_skip_to_row(const corrie_layout *layout, const char *line, const char *end) {
    while (line < end && !corrie_is_digit(*line) &&
           (corrie_is_filler(line, layout->delimiter) || is_comment(layout, line)))
        line = corrie_next_line(line);
    return line;
}

static sampled_row measure_row(sample *split, const char *line) {
    sampled_row measured = {.line = line};
    corrie_row row = {.at = line, .delimiter = split->layout.delimiter};
    bool stray = false;
    corrie_cell cell = {line, line, false};
    while (corrie_next_cell(&row, &cell)) {
        double unused;
        const corrie_cell_kind kind = corrie_read_cell(cell, split->layout.decimal, &unused);
        measured.cells++;
        measured.filled = kind == CORRIE_CELL_EMPTY ? measured.filled : measured.cells;
        measured.has_text |= kind == CORRIE_CELL_TEXT;
        for (const char *at = cell.begin; at < cell.end; at++) {
            measured.digits += kind >= CORRIE_CELL_PLAIN && corrie_is_digit(*at);
            stray |= kind < CORRIE_CELL_PLAIN && !cell.quoted && strchr(",;|", *at);
        }
    }
    /* Where there is no other delimiter, "100 200" is two numbers. */
    if (measured.cells == 1 && !cell.quoted && memchr(cell.begin, ' ', (size_t)(cell.end - cell.begin)))
        measured.digits = 0;
    measured.end = row.at;
    split->has_stray_delimiter = stray; /* of the last row, which is no title */
    return measured;
}

static void take_sample(const corrie_file *file, const char *start, char delimiter, sample *split) {
    *split = (sample){.layout = {.delimiter = delimiter, .decimal = file->options.decimal}};
    for (const char *line = start; split->count < SAMPLE_ROWS; line = split->rows[split->count++].end) {
        line = corrie_skip_to_row(&split->layout, line, file->end);
        if (line == file->end || (split->count >= LEAST_SAMPLE_ROWS && line - split->rows[0].line > SAMPLE_BYTES))
            break;
        split->rows[split->count] = measure_row(split, line);
    }
    const sampled_row *const rows = split->rows;
    split->cols = rows[0].cells;
    for (int k = 0; k < split->count; k++) {
        int64_t digits = 0;
        for (int other = k; other < split->count; other++)
            digits += rows[other].cells == rows[k].cells ? rows[other].digits : 0;
        if (digits > split->digits) {
            split->digits = digits;
            split->cols = rows[k].cells;
        }
    }
    for (int k = 0; k < split->count && split->cols > 1; k++)
        split->has_header |= rows[k].cells == split->cols && rows[k].digits == 0 && rows[k].has_text &&
                             (k + 1 < split->count ? rows[k + 1].cells == split->cols : k == 0);
}

static bool is_better(const sample *a, const sample *b) {
    /* Text such as "run 12 of 20,3.5" holds numbers between spaces. */
    if (a->layout.delimiter == ' ' && a->has_stray_delimiter && b->digits > 0)
        return false;
    if ((a->digits > 0) != (b->digits > 0))
        return a->digits > 0;
    if (a->has_header != b->has_header)
        return a->has_header;
    return a->digits > b->digits || (a->digits == b->digits && b->cols == 1 && a->cols > 2);
}

/* Leaves the best sample in `best`. `trial` is working space. */
static corrie_status choose_delimiter(const corrie_file *file, const char *start, sample *best, sample *trial) {
    take_sample(file, start, '\t', best);
    const int64_t digits_without_commas = best->cols == 1 ? best->digits : 0;
    for (const char *delimiter = ";|, "; *delimiter; delimiter++) {
        take_sample(file, start, *delimiter, trial);
        /* Rows such as "1,5", which are also whole numbers in pairs. */
        if (*delimiter == ',' && trial->cols == 2 && !trial->has_header && trial->digits > 0 &&
            trial->digits == digits_without_commas && file->options.decimal != CORRIE_DECIMAL_COMMA) {
            if (file->options.decimal == CORRIE_DECIMAL_POINT) {
                *best = *trial;
                continue;
            }
            const sampled_row *row = trial->rows;
            while (row->digits == 0)
                row++;
            return CORRIE_FAIL_AT(file, row->line, CORRIE_SYNTAX_ERROR,
                                  "%s is ambiguous: two columns, or one number with a comma in it? Set "
                                  "`delimiter` to \"comma\" for two, or to \"tab\" for one",
                                  corrie_excerpt_of(row->line, row->end - 1).text);
        }
        if (is_better(trial, best))
            *best = *trial;
    }
    return CORRIE_OK;
}

/* votes[col] > 0 where most rows of the commonest length hold a number. */
static void vote_on_columns(const sample *split, int *votes) {
    for (int k = 0; k < split->count; k++) {
        if (split->rows[k].cells != split->cols || split->rows[k].digits == 0)
            continue;
        corrie_row row = {.at = split->rows[k].line, .delimiter = split->layout.delimiter};
        corrie_cell cell;
        for (int64_t col = 0; corrie_next_cell(&row, &cell); col++) {
            double unused;
            const corrie_cell_kind kind = corrie_read_cell(cell, split->layout.decimal, &unused);
            votes[col] += kind >= CORRIE_CELL_PLAIN ? 2 : -(kind >= CORRIE_CELL_TEXT);
        }
    }
}

static row_role role_of(const sample *split, const int *votes, const sampled_row *sampled) {
    int64_t numbers = 0, words = 0, broken = 0, gaps = 0;
    bool starts_with_word = false;
    corrie_row row = {.at = sampled->line, .delimiter = split->layout.delimiter};
    corrie_cell cell;
    for (int64_t col = 0; col < split->cols && corrie_next_cell(&row, &cell); col++) {
        double unused;
        const corrie_cell_kind kind = corrie_read_cell(cell, split->layout.decimal, &unused);
        if (votes[col] > 0) {
            numbers += kind >= CORRIE_CELL_PLAIN;
            gaps += kind < CORRIE_CELL_TEXT;
            words += kind == CORRIE_CELL_TEXT;
            broken += kind == CORRIE_CELL_BROKEN;
            starts_with_word |= col == 0 && kind == CORRIE_CELL_TEXT;
        }
    }
    const bool fits = sampled->cells == split->cols;
    if (numbers > 0 && words + broken == 0)
        return gaps == 0 && (fits || sampled->filled > 1) ? DATA : DOUBTFUL;
    if (numbers > 0)
        return !fits && starts_with_word ? TEXT : DOUBTFUL;
    return words > 0 || (sampled->has_text && sampled->filled == 1) ? TEXT : DOUBTFUL;
}

/* Whether every cell is empty or in brackets, as "(m/s)" and "[kg]" are. */
static bool holds_units(const sampled_row *sampled, char delimiter) {
    corrie_row row = {.at = sampled->line, .delimiter = delimiter};
    for (corrie_cell cell; corrie_next_cell(&row, &cell);)
        if (cell.begin < cell.end && !(strchr("([", *cell.begin) && strchr(")]", cell.end[-1])))
            return false;
    return true;
}

/* The names in a comment just above the rows, as NumPy writes them, or NULL. */
static const char *header_in_comment(sample *split, const char *from, const char *body) {
    const char *last = NULL;
    for (const char *line = from; line < body; line = corrie_next_line(line))
        if (strchr("#%", *corrie_skip_blanks(line)))
            last = corrie_skip_blanks(line) + 1;
    if (!last)
        return NULL;
    const sampled_row names = measure_row(split, last);
    return names.cells == split->cols && names.digits == 0 && names.has_text ? last : NULL;
}

/* Gives the sample's first row of data, and the row that may be its header, or -1. */
static void find_rows(const corrie_file *file, const sample *split, const int *votes, int *first, int *header) {
    const corrie_file_options *options = &file->options;
    const bool from_top = options->skip_lines != CORRIE_AUTO;
    *first = 0;
    if (!from_top && split->digits > 0) {
        while (*first + 1 < split->count && role_of(split, votes, &split->rows[*first]) != DATA)
            ++*first;
        while (*first > 0 && role_of(split, votes, &split->rows[*first - 1]) != TEXT)
            --*first;
    }
    *header = *first - 1;
    if (*header > 0 && holds_units(&split->rows[*header], split->layout.delimiter))
        --*header;
    if (options->header == CORRIE_HEADER_NO) {
        *first = *header >= 0 && split->rows[*header].cells == split->cols ? *header : *first;
        *header = -1;
    } else if (options->header == CORRIE_HEADER_YES && (*header < 0 || split->rows[*header].cells < split->cols)) {
        *header = (*first)++;
    } else if (*header < 0 && (split->digits ? role_of(split, votes, split->rows) == TEXT : split->rows->has_text)) {
        *header = (*first)++;
        while (split->digits > 0 && *first < split->count && role_of(split, votes, &split->rows[*first]) == TEXT)
            ++*first; /* units, under a header whose place was given */
    }
}

/* Takes the header if it fits the rows. One that does not is a title, unless it looks too much like a header. */
static corrie_status take_header(const corrie_file *file, const sampled_row *names, corrie_layout *layout) {
    const bool spaced = layout->delimiter == ' ';
    if (spaced ? names->cells == layout->cols : names->cells >= layout->least_cells) {
        const bool commented = *names->line == '#' && names->line[1] != layout->delimiter; /* "#x,y" */
        layout->header = names->line + commented;
        layout->cols = corrie_max(layout->cols, names->filled);
    } else if (file->options.header == CORRIE_HEADER_YES ||
               (!spaced && names->cells > 1 && names->end == layout->body)) {
        return CORRIE_FAIL_AT(file, names->line, CORRIE_SYNTAX_ERROR,
                              "the header has %lld cells, but the rows have %lld; if it is a title, set `skip_lines`",
                              (long long)names->cells, (long long)layout->cols);
    }
    return CORRIE_OK;
}

static corrie_status place_rows(const corrie_file *file, corrie_arena *scratch, const char *start, sample *split) {
    corrie_layout *const layout = &split->layout;
    int *votes = corrie_host_zeros(scratch, split->cols, sizeof *votes), first, header;
    CORRIE_TRY(scratch->status);
    vote_on_columns(split, votes);
    layout->cols = layout->least_cells = split->cols;
    while (layout->delimiter != ' ' && split->digits > 0 && layout->least_cells > 1 &&
           votes[layout->least_cells - 1] <= 0)
        layout->least_cells--;
    layout->starts_with_number = votes[0] > 0;

    find_rows(file, split, votes, &first, &header);
    layout->body = first < split->count ? split->rows[first].line : split->rows[split->count - 1].end;
    if (file->options.header != CORRIE_HEADER_NO)
        layout->header = header_in_comment(split, start, layout->body);
    return header >= 0 ? take_header(file, &split->rows[header], layout) : CORRIE_OK;
}

/* Skips the lines that the options say, and Excel's "sep=;", which gives the delimiter. */
static const char *skip_preface(const corrie_file *file, char *delimiter) {
    const char *start = file->begin;
    *delimiter = "\0,;\t| "[file->options.delimiter];
    if (corrie_starts_with(start, "sep=") && strchr(",;\t|", start[4]) && *corrie_skip_blanks(start + 5) == '\n') {
        *delimiter = (char)(*delimiter ? *delimiter : start[4]);
        if (file->options.skip_lines <= 0)
            return corrie_next_line(start);
    }
    for (int64_t k = 0; k < file->options.skip_lines && start < file->end; k++)
        start = corrie_next_line(start);
    return start;
}

corrie_status corrie_find_layout(const corrie_file *file, corrie_arena *scratch, corrie_layout *layout) {
    char delimiter;
    const char *const start = skip_preface(file, &delimiter);
    sample *samples = corrie_host_alloc(scratch, 2, sizeof *samples);
    CORRIE_TRY(scratch->status);
    if (delimiter)
        take_sample(file, start, delimiter, samples);
    else
        CORRIE_TRY(choose_delimiter(file, start, samples, samples + 1));
    if (samples->count == 0)
        return CORRIE_FAIL_AT(file, file->end, CORRIE_SYNTAX_ERROR, "the table has no rows");
    CORRIE_TRY(place_rows(file, scratch, start, samples));
    *layout = samples->layout;
    if (layout->cols > CORRIE_MOST_COLUMNS)
        return CORRIE_FAIL_AT(file, layout->body, CORRIE_TOO_LARGE, "%lld columns are past the limit of %d",
                              (long long)layout->cols, CORRIE_MOST_COLUMNS);
    return CORRIE_OK;
}
