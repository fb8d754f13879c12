/* A model's text while it is being compiled: errors that point into it, and memory that lasts as long. */
#ifndef CORRIE_MODEL_SOURCE_H
#define CORRIE_MODEL_SOURCE_H

#include <string.h>

#include "core/memory.h"

enum {
    CORRIE_MAX_TEXT = 1 << 20, /* bytes */
    CORRIE_MAX_NAME = 200      /* bytes */
};

typedef struct corrie_source {
    const char *text; /* after any byte-order mark */
    const char *origin;
    corrie_status status; /* the first failure */
    corrie_arena arena;
    char *spare; /* what is left of the newest block of memory */
    size_t spare_size;
} corrie_source;

/* A piece of the text, without its back quotes. */
typedef struct corrie_name {
    const char *text;
    int length;
    uint32_t hash;
    const char *at; /* where it begins, for errors */
} corrie_name;

/* The two arguments of a "%.*s". */
#define NAME_ARGUMENTS(name) (name).length, (name).text

static inline bool corrie_name_is(corrie_name name, const char *word) {
    return strncmp(name.text, word, (size_t)name.length) == 0 && word[name.length] == '\0';
}

static inline bool corrie_names_equal(corrie_name a, corrie_name b) {
    return a.hash == b.hash && a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

/* Unless there is a failure already, records "ORIGIN:LINE:COLUMN: what", the line of text, and a caret under `at`. */
void corrie_source_report(corrie_source *source, const char *at, corrie_status status, const char *format, ...)
    CORRIE_PRINTF(4);

/* As CORRIE_FAIL, for a mistake in the text and for text past a limit. */
#define SYNTAX_ERROR(source, at, ...)                                                                                  \
    (corrie_source_report(source, at, CORRIE_SYNTAX_ERROR, __VA_ARGS__), CORRIE_SYNTAX_ERROR)
#define LIMIT_ERROR(source, at, ...) (corrie_source_report(source, at, CORRIE_TOO_LARGE, __VA_ARGS__), CORRIE_TOO_LARGE)

/* A little cleared memory, or NULL with `status` set. */
void *corrie_source_alloc(corrie_source *source, size_t size);

#endif
