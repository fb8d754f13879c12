/* Descriptions of the option structs. One table per struct drives validation, command-line flags and help. */
#ifndef CORRIE_OPTIONS_H
#define CORRIE_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "corrie/status.h"

typedef enum corrie_option_kind {
    CORRIE_OPTION_INTEGER = 0, /* int64_t */
    CORRIE_OPTION_REAL = 1,    /* double */
    CORRIE_OPTION_CHOICE = 2,  /* a 32-bit enum, whose value k is named choices[k] */
    CORRIE_OPTION_FLAG = 3,    /* int32_t, 0 or 1 */
    CORRIE_OPTION_BYTES = 4    /* int64_t; as text it may end in K, M, G or T, which are powers of 1024 */
} corrie_option_kind;

/* The value of a number that the library should choose for itself. As text it is "auto". */
#define CORRIE_AUTO (-1)

/* Only the library makes these, and they may grow: reach them through corrie_option_at(). */
typedef struct corrie_option {
    const char *name; /* the struct member's */
    const char *help;
    corrie_option_kind kind;
    int32_t may_be_auto;
    size_t offset;
    double minimum, maximum;    /* of a number, inclusive */
    const char *const *choices; /* ends with NULL */
} corrie_option;

typedef struct corrie_option_table corrie_option_table;

/* The table's fields in turn, then NULL. Pointers and callbacks are not listed. */
CORRIE_API const corrie_option *corrie_option_at(const corrie_option_table *table, int index);

/* Sets a field of initialised options from text, in any locale. On failure the options are unchanged and `message`
 * says what is allowed. */
CORRIE_API corrie_status corrie_option_parse(const corrie_option *option, const char *text, void *options,
                                             char *message, size_t message_size);

#endif
