/* Finding how a table is laid out in delimited text. */
#ifndef CORRIE_IO_LAYOUT_H
#define CORRIE_IO_LAYOUT_H

#include "io/cells.h"

enum {
    CORRIE_MOST_COLUMNS = 1 << 20
};

typedef struct corrie_layout {
    char delimiter;
    corrie_decimal decimal;
    int64_t cols;
    int64_t least_cells;     /* a row may leave out the columns after these */
    bool starts_with_number; /* whether the first column is one of numbers */
    const char *header;      /* NULL if there is none */
    const char *body;
} corrie_layout;

corrie_status corrie_find_layout(const corrie_file *file, corrie_arena *scratch, corrie_layout *layout);

/* The first row from `line` on, past blank lines and comments, or else `end`. */
const char *corrie_skip_to_row(const corrie_layout *layout, const char *line, const char *end);

#endif
