/* Writing delimited text. Names stay text: they are quoted where they need it, and follow an apostrophe where a
 * spreadsheet would run them as a formula or a reader take them for a number. */
#include "io/cells.h"
#include "io/table.h"

enum {
    NAME_EXTRA = 4 /* quotes, an apostrophe and a delimiter */
};

typedef struct printer {
    char delimiter;
    const corrie_array *values;
    const char *const *col_names, *const *row_names;
} printer;

static char *print_name(char *to, const char *name, char after) {
    const bool quoted = !*name || strpbrk(name, "\",;| \t\r\n") || strncmp(name, "sep=", 4) == 0;
    if (quoted)
        *to++ = '"';
    if (corrie_needs_apostrophe(name, name + strlen(name)))
        *to++ = '\'';
    for (; *name; name++) {
        if (*name == '"')
            *to++ = '"';
        *to++ = *name;
    }
    if (quoted)
        *to++ = '"';
    *to = after;
    return to + 1;
}

static int64_t room_for_names(const char *const *names, int64_t count) {
    size_t longest = strlen("name");
    for (int64_t k = 0; names && k < count; k++)
        longest = strlen(names[k]) > longest ? strlen(names[k]) : longest;
    return 2 * (int64_t)longest + NAME_EXTRA;
}

/* A record is a cell of the file, whose rows are wider than the array's by any row names. */
static int64_t width_of(const printer *out) {
    return out->values->cols + (out->row_names != NULL);
}

static char after_cell(const printer *out, int64_t k) {
    return (char)((k + 1) % width_of(out) ? out->delimiter : '\n');
}

static char *print_header(const void *data, int64_t first, int64_t end, char *to) {
    const printer *out = data;
    for (int64_t k = first; k < end; k++) {
        const int64_t col = k - (out->row_names != NULL);
        to = print_name(to, col < 0 ? "name" : out->col_names[col], after_cell(out, k));
    }
    return to;
}

static char *print_cells(const void *data, int64_t first, int64_t end, char *to) {
    const printer *out = data;
    for (int64_t k = first; k < end; k++) {
        const int64_t row = k / width_of(out), col = k % width_of(out) - (out->row_names != NULL);
        char *const cell = to;
        to = col < 0 ? print_name(to, out->row_names[row], after_cell(out, k))
                     : corrie_put_real(to, out->values, row, col, after_cell(out, k));
        /* Without a header, "1,2" could be read as one number with a decimal comma. */
        if (k == 0 && col == 0 && !out->col_names && out->delimiter == ',' && width_of(out) == 2) {
            to[0] = 0;
            if (!strpbrk(cell, ".en"))
                to = mempcpy(to - 1, ".0,", 3);
        }
    }
    return to;
}

corrie_status corrie_write_delimited(corrie_context *context, const char *path, char delimiter,
                                     const corrie_array *values, const char *const *col_names,
                                     const char *const *row_names) {
    const printer out = {delimiter, values, col_names, row_names};
    const corrie_section sections[] = {
        {col_names ? width_of(&out) : 0, room_for_names(col_names, values->cols), print_header, &out},
        {values->rows * width_of(&out), corrie_max(room_for_names(row_names, values->rows), CORRIE_REAL_TEXT),
         print_cells, &out},
    };
    return corrie_write_sections(context, path, sections, CORRIE_COUNT_OF(sections));
}
