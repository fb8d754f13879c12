/* A caller's array as plain columns in back-end memory, one after another: the array itself if it is so, or a copy. */
#ifndef CORRIE_DENSE_COLUMNS_H
#define CORRIE_DENSE_COLUMNS_H

#include "core/array.h"

typedef struct corrie_columns {
    corrie_array plain;
    const corrie_array *given;
} corrie_columns;

enum {
    CORRIE_COLUMNS_READ = 1, /* the present values are needed */
    CORRIE_COLUMNS_APART = 2 /* a copy is needed */
};

/* `array` has been checked. */
corrie_status corrie_columns_open(corrie_arena *scratch, const corrie_array *array, corrie_type type, int needs,
                                  corrie_columns *columns);

/* Writes a copy back. */
corrie_status corrie_columns_store(corrie_context *context, const corrie_columns *columns);

static inline void *corrie_column(const corrie_columns *columns, int64_t k) {
    return (char *)columns->plain.data + (size_t)(k * columns->plain.rows) * corrie_type_size(columns->plain.type);
}

bool corrie_columns_overlap(const corrie_columns *first, const corrie_columns *second);

/* As corrie_array_check_output(), and that the array holds real numbers. */
corrie_status corrie_check_real_output(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                       const char *what);

#endif
