/* Delimited text: its rows, its cells, and what a cell holds. */
#ifndef CORRIE_IO_CELLS_H
#define CORRIE_IO_CELLS_H

#include "io/scan.h"

/* Walks through one row, which may span lines inside quotes. Start one as {.at = line, .delimiter = ...}; a delimiter
 * of ' ' stands for any run of blanks. */
typedef struct corrie_row {
    const char *at; /* once it has ended, the next line */
    char delimiter;
    bool ended;
    const char *open_quote; /* a quote that is not properly closed */
} corrie_row;

/* Without its quotes, and without blanks at either end. */
typedef struct corrie_cell {
    const char *begin, *end;
    bool quoted;
} corrie_cell;

bool corrie_next_cell(corrie_row *row, corrie_cell *cell);

/* The line after the row that starts at `line`. */
const char *corrie_row_end(const char *line, char delimiter);

/* Whether a line has no cell with anything in it, or only rules off other lines. */
bool corrie_is_filler(const char *line, char delimiter);

/* The kinds from CORRIE_CELL_PLAIN on are numbers. */
typedef enum corrie_cell_kind {
    CORRIE_CELL_EMPTY,
    CORRIE_CELL_MISSING,        /* NaN, inf, N/A and the like */
    CORRIE_CELL_TEXT,           /* anything else that does not start like a number */
    CORRIE_CELL_BROKEN,         /* or that does */
    CORRIE_CELL_PLAIN,          /* 12 or 1e3 */
    CORRIE_CELL_POINT,          /* shows that the decimal mark is the point: 1.5 or 1,234,567 */
    CORRIE_CELL_COMMA,          /* shows that it is the comma */
    CORRIE_CELL_POINT_OR_GROUP, /* 1.234: its value is read with a decimal point, but it could be 1234 */
    CORRIE_CELL_COMMA_OR_GROUP,
    CORRIE_CELL_KINDS
} corrie_cell_kind;

/* With a given decimal mark, every number is plain. */
corrie_cell_kind corrie_read_cell(corrie_cell cell, corrie_decimal decimal, double *value);

/* Whether text must be written after an apostrophe: a spreadsheet would take it for a formula, or a reader for a
 * number, a gap or a comment. */
bool corrie_needs_apostrophe(const char *begin, const char *end);

#endif
