/* The inside of a table, and the readers that fill one. */
#ifndef CORRIE_IO_TABLE_H
#define CORRIE_IO_TABLE_H

#include "io/output.h"

/* Why a column of text is not one of numbers. */
typedef struct corrie_column_fault {
    int64_t line; /* 0 if nothing is wrong */
    corrie_status status;
    const char *cause; /* static text that follows the cell in the message */
    corrie_excerpt cell;
} corrie_column_fault;

struct corrie_table {
    corrie_arena arena;
    const char *file_name;
    int64_t rows, cols;
    double *values;              /* row after row */
    char **names;                /* NULL without a header */
    int64_t header_line;         /* or, without one, the line of the first row of text; else 0 */
    corrie_column_fault *faults; /* for each column; NULL unless it came from delimited text */
};

/* Sets the shape, and makes room for the values. */
corrie_status corrie_table_allocate(corrie_table *table, int64_t rows, int64_t cols);

corrie_status corrie_read_npy(const corrie_file *file, corrie_table *table);
corrie_status corrie_read_delimited(const corrie_file *file, corrie_arena *scratch, corrie_table *table);

corrie_status corrie_write_npy(corrie_context *context, const char *path, const corrie_array *values);
corrie_status corrie_write_matrix_market_array(corrie_context *context, const char *path, const corrie_array *values);
corrie_status corrie_write_delimited(corrie_context *context, const char *path, char delimiter,
                                     const corrie_array *values, const char *const *col_names,
                                     const char *const *row_names);

#endif
