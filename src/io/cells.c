#include "io/cells.h"

enum {
    LONGEST_GROUPED = 120
};

static const char unicode_minus[] = "\xE2\x88\x92";

/* The length of a no-break, thin or narrow no-break space at `at`, or 0. */
static int wide_space_at(const char *at) {
    if (memcmp(at, "\xC2\xA0", 2) == 0)
        return 2;
    return memcmp(at, "\xE2\x80\x89", 3) == 0 || memcmp(at, "\xE2\x80\xAF", 3) == 0 ? 3 : 0;
}

static corrie_cell trimmed(const char *begin, const char *end, bool quoted) {
    while (begin < end && (corrie_is_space(*begin) || (end - begin >= 2 && wide_space_at(begin) == 2)))
        begin += corrie_is_space(*begin) ? 1 : 2;
    while (begin < end && (corrie_is_space(end[-1]) || (end - begin >= 2 && wide_space_at(end - 2) == 2)))
        end -= corrie_is_space(end[-1]) ? 1 : 2;
    return (corrie_cell){begin, end, quoted};
}

static const char *skip_padding(const char *at, char delimiter) {
    while (corrie_is_space(*at) && *at != '\n' && (*at != delimiter || delimiter == ' '))
        at++;
    return at;
}

static const char *cell_end(const char *at, char delimiter) {
    if (delimiter == ' ')
        return corrie_word_end(at);
    while (*at != delimiter && *at != '\n')
        at++;
    return at;
}

/* Reads a cell in quotes, inside which two stand for one, and returns its end. If they do not enclose the whole cell it
 * returns NULL: they are then part of its text. */
static const char *take_quoted(corrie_row *row, const char *open, corrie_cell *cell) {
    const char *close = strchr(open + 1, '"');
    while (close && close[1] == '"')
        close = strchr(close + 2, '"');
    if (close) {
        const char *end = row->delimiter == ' ' ? close + 1 : skip_padding(close + 1, row->delimiter);
        if (cell_end(end, row->delimiter) == end) {
            *cell = trimmed(open + 1, close, true);
            return end;
        }
    }
    if (!row->open_quote && (!close || memchr(open, '\n', (size_t)(close - open))))
        row->open_quote = open;
    return NULL;
}

bool corrie_next_cell(corrie_row *row, corrie_cell *cell) {
    if (row->ended)
        return false;
    const char *const begin = skip_padding(row->at, row->delimiter);
    const char *end = *begin == '"' ? take_quoted(row, begin, cell) : NULL;
    if (!end) {
        end = cell_end(begin, row->delimiter);
        *cell = trimmed(begin, end, false);
    }
    if (row->delimiter == ' ')
        end = corrie_skip_blanks(end);
    row->ended = *end == '\n';
    row->at = end + (row->ended || row->delimiter != ' ');
    return true;
}

const char *corrie_row_end(const char *line, char delimiter) {
    const char *const next = corrie_next_line(line);
    if (!memchr(line, '"', (size_t)(next - line)))
        return next;
    corrie_row row = {.at = line, .delimiter = delimiter};
    for (corrie_cell cell; corrie_next_cell(&row, &cell);)
        continue;
    return row.at;
}

bool corrie_is_filler(const char *line, char delimiter) {
    bool ruled = false;
    for (const char *at = line; *at != '\n'; at++) {
        const bool rule = (*at == '-' || *at == '=') && at[1] == *at && at[2] == *at;
        ruled |= rule && (delimiter == ' ' || delimiter == '|' || at == line);
        if (*at == '"' && at[1] == '"')
            at++;
        else if (!corrie_is_space(*at) && *at != delimiter && !(ruled && strchr("-=+:", *at)))
            return false;
    }
    return true;
}

static bool is_missing(corrie_cell cell) {
    static const char *const words[] = {"nan", "-nan", "inf",  "-inf", "+inf", "infinity", "-infinity", "na",
                                        "n/a", "null", "none", "-",    "--",   "?",        "."};
    for (int k = 0; k < CORRIE_COUNT_OF(words); k++)
        if (cell.end - cell.begin == (int64_t)strlen(words[k]) && corrie_starts_with(cell.begin, words[k]))
            return true;
    /* A spreadsheet's errors: #N/A, #DIV/0!, #NAME? and ####. */
    return cell.end - cell.begin > 3 && *cell.begin == '#' &&
           (strchr("!?#", cell.end[-1]) || corrie_starts_with(cell.begin, "#n/a"));
}

/* The length of a mark between groups of thousands at `at`, or 0. */
static int group_mark_at(const char *at, char mark) {
    if (*at == (mark == '.' ? ',' : '.') || *at == ' ' || *at == '\'' || *at == '\xA0')
        return 1;
    return memcmp(at, "\xE2\x80\x99", 3) == 0 ? 3 : wide_space_at(at);
}

/* Reads a number such as -1,234,567.8, or one with a Unicode minus. */
static bool read_grouped(corrie_cell cell, char mark, double *value) {
    if (cell.end - cell.begin > LONGEST_GROUPED)
        return false;
    char text[LONGEST_GROUPED + 9] = "", *to = text;
    const char *at = cell.begin;
    if (cell.end - at > 3 && memcmp(at, unicode_minus, 3) == 0) {
        *to++ = '-';
        at += 3;
    } else if (*at == '-' || *at == '+') {
        *to++ = *at++;
    }
    const char *const first = at;
    while (corrie_is_digit(*at))
        *to++ = *at++;
    const char *const first_mark = at;
    const int length = at > first && at - first <= 3 && *first != '0' ? group_mark_at(at, mark) : 0;
    while (length && cell.end - at >= length + 3 && memcmp(at, first_mark, (size_t)length) == 0 &&
           strspn(at + length, "0123456789") == 3) {
        to = mempcpy(to, at + length, 3);
        at += length + 3;
    }
    if (at > first_mark && at < cell.end && *at != mark)
        return false;
    to = mempcpy(to, at, (size_t)(cell.end - at));
    return corrie_scan_real(text, mark, value) == to;
}

/* A point may end a number, as in Fortran's "12.", but a comma there is a delimiter. */
static bool read_with_mark(corrie_cell cell, char mark, double *value) {
    if (cell.end[-1] == ',' || *cell.begin == ',')
        return false;
    return corrie_scan_real(cell.begin, mark, value) == cell.end || read_grouped(cell, mark, value);
}

/* Whether a digit, plain or full-width, comes first but for signs, brackets and currency symbols. */
static bool starts_like_number(corrie_cell cell) {
    static const char *const wide_signs[] = {unicode_minus, "\u20AC", "\u00A3", "\u00A5"};
    const char *at = cell.begin;
    while (at < cell.end && strchr("+-.,($<>~ ", *at))
        at++;
    for (int k = 0; k < CORRIE_COUNT_OF(wide_signs); k++)
        if (strncmp(at, wide_signs[k], strlen(wide_signs[k])) == 0)
            at += strlen(wide_signs[k]);
    at += at < cell.end && *at == ' ';
    return at < cell.end && (corrie_is_digit(*at) || (strncmp(at, "\xEF\xBC", 2) == 0 && (uint8_t)(at[2] - 0x90) < 10));
}

static corrie_cell_kind kind_of_text(corrie_cell cell) {
    if (is_missing(cell))
        return CORRIE_CELL_MISSING;
    return starts_like_number(cell) ? CORRIE_CELL_BROKEN : CORRIE_CELL_TEXT;
}

corrie_cell_kind corrie_read_cell(corrie_cell cell, corrie_decimal decimal, double *value) {
    if (cell.begin == cell.end)
        return CORRIE_CELL_EMPTY;
    if (decimal != CORRIE_DECIMAL_AUTO)
        return read_with_mark(cell, decimal == CORRIE_DECIMAL_POINT ? '.' : ',', value) ? CORRIE_CELL_PLAIN
                                                                                        : kind_of_text(cell);
    /* The last point or comma is the decimal mark, or else it parts groups of three. */
    const char *last = cell.end - 1;
    while (last > cell.begin && *last != '.' && *last != ',')
        last--;
    if (*last != '.' && *last != ',')
        return read_with_mark(cell, '.', value) ? CORRIE_CELL_PLAIN : kind_of_text(cell);
    const bool point = *last == '.';
    double other;
    const bool as_decimal = read_with_mark(cell, *last, value);
    const bool as_group = cell.end - last == 4 && read_grouped(cell, point ? ',' : '.', &other);
    if (as_decimal && as_group)
        return point ? CORRIE_CELL_POINT_OR_GROUP : CORRIE_CELL_COMMA_OR_GROUP;
    if (!as_decimal && !as_group)
        return kind_of_text(cell);
    if (as_group)
        *value = other;
    return point == as_decimal ? CORRIE_CELL_POINT : CORRIE_CELL_COMMA;
}

bool corrie_needs_apostrophe(const char *begin, const char *end) {
    while (begin < end && *begin == '\'')
        begin++;
    return begin < end && (corrie_is_space(*begin) || strchr("=+-@#%", *begin) ||
                           kind_of_text((corrie_cell){begin, end, false}) != CORRIE_CELL_TEXT);
}
