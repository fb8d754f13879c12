/* Reading growable option structs, and writing growable reports. */
#ifndef CORRIE_CORE_OPTIONS_H
#define CORRIE_CORE_OPTIONS_H

#include "core/context.h"

CORRIE_BEGIN_C

struct corrie_option_table {
    const char *struct_name;
    size_t size;
    const void *defaults; /* a whole struct */
    const corrie_option *options;
    int count;
    size_t reserved_offset; /* of an int32_t that must be 0, or 0 if the struct has none */
};

/* Choices that several tables have. */
extern const char *const corrie_precision_names[], *const corrie_triangle_names[];

/* Begins the initialiser of a corrie_option. */
#define CORRIE_OPTION_OF(type, member) .name = #member, .offset = offsetof(type, member)

/* The body of a public initialiser: `size` is that of the caller's struct, which may be older or newer than ours. */
void corrie_options_init(const corrie_option_table *table, void *options, size_t size);

/* Fills our struct, `options`, from the caller's (which may be NULL) and the defaults, and validates each field. */
corrie_status corrie_options_read(corrie_context *context, const corrie_option_table *table, const void *given,
                                  void *options);

/* Refuses a report whose size was not set. Accepts NULL. */
corrie_status corrie_report_check(corrie_context *context, const void *given);

/* Copies as much of our report as the caller's has room for. Accepts NULL. */
void corrie_report_write(void *given, const void *report, size_t size);

CORRIE_END_C

#endif
