/* Reading assembled Harwell-Boeing and Rutherford-Boeing matrices (Duff, Grimes and Lewis, 1992 and 1997): a title,
 * line counts, the type and sizes, Fortran formats, and then column pointers, row indices and values. Right-hand sides
 * are not read.
 *
 * Fields have fixed widths and may touch. A line with as many words as it should have fields is split at its spaces
 * instead, since many files do not keep to their own widths. */
#include <stdlib.h>

#include "core/text.h"
#include "io/scan.h"
#include "io/triplets.h"

enum {
    WIDEST_FIELD = 200,
    CARD_DATA_COLUMNS = 72 /* a sequence number may follow */
};

/* Such as (1P,4E20.12). One that is not of this simple kind has no width, and its fields are words. */
typedef struct fortran_format {
    int64_t per_line, width, decimals, scale;
} fortran_format;

/* Walks through the fields of one section. */
typedef struct cursor {
    const corrie_file *file;
    fortran_format format;
    int64_t left, left_in_line;
    const char *at, *next_line;
    bool by_words;
    const char *begin, *end; /* the latest field */
} cursor;

typedef struct header {
    bool is_pattern;
    corrie_file_symmetry symmetry;
    int64_t rows, cols, count;
    fortran_format pointers, indices, values;
    const char *body;
} header;

static const char *next_filled_line(const char *line) {
    while (*corrie_skip_blanks(line) == '\n')
        line = corrie_next_line(line);
    return line;
}

static const char *line_after(const char *at) {
    return next_filled_line(corrie_next_line(at));
}

static bool is_header_from(const char *counts) {
    const char *type = corrie_skip_blanks(line_after(counts));
    return corrie_is_digit(*corrie_skip_blanks(counts)) && corrie_word_end(type) == type + 3 &&
           strchr("rcpiq", type[0] | 0x20) && strchr("ae", type[2] | 0x20) &&
           *corrie_skip_blanks(line_after(type)) == '(';
}

const char *corrie_find_harwell_boeing(const corrie_file *file) {
    const char *first = next_filled_line(file->begin);
    if (is_header_from(line_after(first)))
        return line_after(first);
    return is_header_from(first) ? first : NULL; /* the title is blank */
}

static int64_t take_number(const char **at, int64_t otherwise) {
    char *end;
    const int64_t number = strtol(*at, &end, 10);
    const bool found = end != *at;
    *at = end;
    return found ? number : otherwise;
}

/* `text` has no blanks and no outer brackets. */
static fortran_format parse_format(const char *text) {
    fortran_format format = {.per_line = take_number(&text, 1)};
    if ((*text | 0x20) == 'p') {
        format.scale = corrie_max(-99, corrie_min(format.per_line, 99));
        text += 1 + (text[1] == ',');
        format.per_line = take_number(&text, 1);
    }
    const size_t letters = strspn(text, "IiEeDdFfGgSsNn");
    text += letters;
    format.width = take_number(&text, 0);
    if (*text == '.') {
        text++;
        format.decimals = take_number(&text, 0);
    }
    if (letters == 0 || (*text && (*text | 0x20) != 'e') || format.width < 1 || format.width > WIDEST_FIELD ||
        format.per_line < 1 || format.per_line > INT32_MAX)
        format.width = 0;
    return format;
}

static corrie_status read_format(const corrie_file *file, const char **at, fortran_format *format) {
    const char *const begin = corrie_skip_blanks(*at), *next = begin;
    char text[64] = "";
    size_t length = 0;
    for (int depth = 0; *begin == '(' && *next != '\n'; next++) {
        depth += (*next == '(') - (*next == ')');
        if (depth == 0) {
            *at = next + 1;
            *format = parse_format(text + 1);
            return CORRIE_OK;
        }
        if (!corrie_is_space(*next) && length + 1 < sizeof text)
            text[length++] = *next;
    }
    return corrie_report_fault(file, &(corrie_fault){.at = begin, .what = "a Fortran format in brackets"});
}

static corrie_status read_type(const corrie_file *file, const char *type, header *head) {
    const int field = type[0] | 0x20, shape = type[1] | 0x20;
    if (field == 'c')
        return CORRIE_FAIL_AT(file, type, CORRIE_UNSUPPORTED, "complex matrices are not supported");
    if (field == 'q')
        return CORRIE_FAIL_AT(file, type, CORRIE_UNSUPPORTED, "values in a separate file are not supported");
    if ((type[2] | 0x20) == 'e')
        return CORRIE_FAIL_AT(file, type, CORRIE_UNSUPPORTED, "elemental (unassembled) matrices are not supported");
    if (!strchr("surhz", shape))
        return corrie_report_fault(file, &(corrie_fault){.at = type, .what = "a matrix type such as RUA or RSA"});
    head->is_pattern = field == 'p';
    if (shape != 'u' && shape != 'r')
        head->symmetry = shape == 'z' ? CORRIE_FILE_SKEW_SYMMETRIC : CORRIE_FILE_SYMMETRIC;
    return CORRIE_OK;
}

static corrie_status read_header(const corrie_file *file, header *head) {
    const char *at = corrie_find_harwell_boeing(file);
    int64_t lines[5] = {0}; /* in all; of pointers, indices, values and right-hand sides */
    for (int k = 0; k < 5 && *corrie_skip_blanks(at) != '\n'; k++)
        CORRIE_TRY(corrie_read_count(file, &at, "a number of lines", INT64_MAX, &lines[k]));

    const char *const type = corrie_skip_blanks(line_after(at));
    CORRIE_TRY(read_type(file, type, head));
    at = type + 3;
    CORRIE_TRY(corrie_read_count(file, &at, "the number of rows", INT32_MAX, &head->rows));
    CORRIE_TRY(corrie_read_count(file, &at, "the number of columns", INT32_MAX, &head->cols));
    CORRIE_TRY(corrie_read_count(file, &at, "the number of entries", INT64_MAX / 4, &head->count));
    CORRIE_TRY(corrie_check_square(file, type, head->symmetry, head->rows, head->cols));

    at = line_after(at);
    CORRIE_TRY(read_format(file, &at, &head->pointers));
    CORRIE_TRY(read_format(file, &at, &head->indices));
    if (!head->is_pattern)
        CORRIE_TRY(read_format(file, &at, &head->values));
    head->body = line_after(lines[4] > 0 ? line_after(at) : at);
    if (head->cols + head->count > file->end - head->body)
        return CORRIE_FAIL_AT(file, file->end, CORRIE_SYNTAX_ERROR,
                              "the file is cut off: it is too short for the header's %lld columns and %lld entries",
                              (long long)head->cols, (long long)head->count);
    return CORRIE_OK;
}

static corrie_status start_line(cursor *walk) {
    const corrie_file *file = walk->file;
    const char *const line = walk->at = next_filled_line(walk->next_line);
    if (line == file->end)
        return CORRIE_FAIL_AT(file, line, CORRIE_SYNTAX_ERROR, "the file is cut off");
    walk->next_line = corrie_next_line(line);
    const int64_t words = corrie_count_words(line, walk->next_line), length = walk->next_line - 1 - line;
    walk->left_in_line = corrie_min(walk->left, walk->format.width ? walk->format.per_line : words);
    walk->by_words = !walk->format.width || words == walk->left_in_line;

    const int64_t span = walk->left_in_line * walk->format.width;
    if (length < span && walk->next_line == file->end && !file->ends_in_newline)
        return CORRIE_FAIL_AT(file, line, CORRIE_SYNTAX_ERROR, "the file is cut off");
    if (!walk->by_words && (length < span || (span < CARD_DATA_COLUMNS && !corrie_is_space(line[span]))))
        return CORRIE_FAIL_AT(file, line, CORRIE_SYNTAX_ERROR, "expected %lld fields of %lld characters on this line",
                              (long long)walk->left_in_line, (long long)walk->format.width);
    return CORRIE_OK;
}

static corrie_status next_field(cursor *walk) {
    if (walk->left_in_line == 0)
        CORRIE_TRY(start_line(walk));
    walk->begin = corrie_skip_blanks(walk->at);
    walk->end = walk->at = walk->by_words ? corrie_word_end(walk->begin) : walk->at + walk->format.width;
    if (walk->begin > walk->end)
        walk->begin = walk->end;
    walk->left--;
    walk->left_in_line--;
    return CORRIE_OK;
}

static corrie_status refuse_field(const cursor *walk, const char *what) {
    return CORRIE_FAIL_AT(walk->file, walk->begin, CORRIE_SYNTAX_ERROR, "expected %s, found %s", what,
                          corrie_excerpt_of(walk->begin, walk->end).text);
}

static corrie_status next_integer(cursor *walk, int64_t low, int64_t high, const char *what, int64_t *value) {
    CORRIE_TRY(next_field(walk));
    const char *at = walk->begin;
    for (*value = 0; at < walk->end && corrie_is_digit(*at); at++)
        *value = corrie_min(*value * 10 + (*at - '0'), INT64_MAX / 20);
    if (at == walk->begin || at < walk->end)
        return refuse_field(walk, what);
    if (*value < low || *value > high)
        return CORRIE_FAIL_AT(walk->file, walk->begin, CORRIE_INVALID_DATA, "expected %s from %lld to %lld, found %s",
                              what, (long long)low, (long long)high, corrie_excerpt_of(walk->begin, walk->end).text);
    return CORRIE_OK;
}

/* Fortran may write an exponent's plus as a blank and leave out its letter; a scale factor counts only without one. */
static corrie_status next_real(cursor *walk, double *value) {
    CORRIE_TRY(next_field(walk));
    char text[2 * WIDEST_FIELD + 16] = "", *to = text;
    bool has_exponent = false;
    if (walk->end - walk->begin > WIDEST_FIELD)
        return refuse_field(walk, "a value");
    for (const char *at = walk->begin; at < walk->end; at++) {
        if (*at == ' ' && ((at[-1] | 0x21) == 'e' || corrie_skip_blanks(at) >= walk->end))
            continue;
        const bool bare_sign = (*at == '+' || *at == '-') && to > text && !has_exponent;
        if (bare_sign)
            *to++ = 'e';
        has_exponent |= bare_sign || (*at | 0x21) == 'e';
        *to++ = *at;
    }
    if (!has_exponent && walk->format.scale != 0)
        to += corrie_format(to, 8, "e%d", (int)-walk->format.scale);
    if (corrie_scan_real(text, '.', value) != to)
        return refuse_field(walk, "a finite value");
    if (*value != 0 && walk->format.decimals > 0 && !strchr(text, '.'))
        return refuse_field(walk, "a decimal point (without one, Fortran and C read different values)");
    return CORRIE_OK;
}

static cursor section(const corrie_file *file, const char *line, fortran_format format, int64_t count) {
    return (cursor){.file = file, .format = format, .left = count, .next_line = line};
}

static corrie_status read_pointers(cursor *walk, const header *head, int32_t *cols) {
    int64_t start, end;
    CORRIE_TRY(next_integer(walk, 1, 1, "the first column pointer", &start));
    for (int64_t col = 0; col < head->cols; col++, start = end) {
        const int64_t least = col + 1 == head->cols ? head->count + 1 : start;
        CORRIE_TRY(next_integer(walk, least, head->count + 1, "a column pointer", &end));
        for (int64_t k = start; k < end; k++)
            cols[k - 1] = (int32_t)col;
    }
    if (head->cols == 0 && head->count > 0)
        return CORRIE_FAIL_AT(walk->file, walk->begin, CORRIE_INVALID_DATA, "there are entries, but no columns");
    return CORRIE_OK;
}

static const char *locate_entry(const void *first_index, int64_t entry) {
    cursor walk = *(const cursor *)first_index;
    while (entry >= 0 && next_field(&walk) == CORRIE_OK)
        entry--;
    return walk.begin;
}

corrie_status corrie_read_harwell_boeing(const corrie_file *file, corrie_arena *scratch, corrie_triplets **triplets) {
    header head = {0};
    CORRIE_TRY(read_header(file, &head));
    CORRIE_TRY(corrie_triplets_create(file->context, head.rows, head.cols, head.count, head.symmetry, triplets));
    int32_t *const rows = (*triplets)->row_indices.data;
    double *const values = (*triplets)->values.data;

    cursor walk = section(file, head.body, head.pointers, head.cols + 1);
    CORRIE_TRY(read_pointers(&walk, &head, (*triplets)->col_indices.data));
    const cursor first_index = walk = section(file, walk.next_line, head.indices, head.count);
    for (int64_t k = 0, row; k < head.count; k++) {
        CORRIE_TRY(next_integer(&walk, 1, head.rows, "a row index", &row));
        rows[k] = (int32_t)(row - 1);
        values[k] = 1;
    }
    walk = section(file, walk.next_line, head.values, head.count);
    for (int64_t k = 0; k < head.count && !head.is_pattern; k++)
        CORRIE_TRY(next_real(&walk, &values[k]));
    return corrie_complete_triangles(file, scratch, *triplets, locate_entry, &first_index);
}
