/* The content of an open file, and messages that point into it. */
#ifndef CORRIE_IO_FILE_H
#define CORRIE_IO_FILE_H

#include "core/memory.h"
#include "corrie/files.h"

enum {
    CORRIE_FILE_PADDING = 64
};

/* Bytes that grow up to a limit, with room for the padding after them. */
typedef struct corrie_bytes {
    char *data;
    int64_t size, capacity, limit;
} corrie_bytes;

struct corrie_file {
    corrie_arena arena;
    corrie_context *context;
    const char *name;
    corrie_file_options options;
    corrie_file_format format;
    int64_t size;
    bool ends_in_newline; /* before one was added */
    /* Text has no byte-order mark and no NUL, and each of its lines ends in '\n', the last too. NULs follow `end`. */
    const char *begin, *end;

    /* Of a file that ranks read together; see shares_open.c. If they have divided it, this rank's items are those from
     * `own_lines` on, and `skipped_lines` lines of the file are missing before them. */
    struct corrie_group *group;
    const char *own_lines;
    int64_t skipped_lines;
};

/* What a reader returns on all ranks, with no message, if one of them must read the whole of a divided file after all.
 */
#define CORRIE_INDIVISIBLE CORRIE_UNSUPPORTED

/* Reads `size` bytes from an offset, or fails. */
bool corrie_read_range(int descriptor, char *data, int64_t offset, int64_t size);
corrie_status corrie_cannot_read(const corrie_file *file, int error);

/* Makes room for `more` bytes, or refuses to pass the limit. */
corrie_status corrie_bytes_reserve(corrie_file *file, corrie_bytes *bytes, int64_t more);

/* Replaces gzip or bzip2 data by its content, and leaves anything else. */
corrie_status corrie_decompress(corrie_file *file, corrie_bytes *bytes);
bool corrie_is_compressed(const corrie_bytes *bytes);
bool corrie_is_bzip2(const char *at, int64_t size);

/* Decodes on all threads. CORRIE_UNSUPPORTED, with no message, leaves the data to the serial decoder. */
corrie_status corrie_decode_bzip2_blocks(corrie_file *file, const corrie_bytes *from, corrie_bytes *to);

/* Sets the file's `begin`, `end` and `format`. */
corrie_status corrie_recognise(corrie_file *file, corrie_bytes *bytes);

/* Refuses a NULL file, or a NULL place for what is read from it. */
static inline corrie_status corrie_check_read(const corrie_file *file, const void *result) {
    if (file && !result)
        corrie_set_message(file->context, "%s: the place for the result is NULL", file->name);
    else if (file && file->group)
        corrie_set_message(file->context, "%s: the ranks have opened it together, and must read it so", file->name);
    return file && result && !file->group ? CORRIE_OK : CORRIE_INVALID_ARGUMENT;
}

/* How messages call a format: "a BAL file". */
const char *corrie_format_phrase(corrie_file_format format);

/* Refuses a file of the wrong format. `wanted` is such as "a matrix". */
corrie_status corrie_refuse_format(const corrie_file *file, const char *wanted);

/* The number of the line that holds `at`, from 1. It counts them, so it is for messages only. */
int64_t corrie_line_of(const corrie_file *file, const char *at);

/* As CORRIE_FAIL(), with "PATH:LINE: " first. The line is that of `at`, and is left out if that is NULL. */
void corrie_file_message(const corrie_file *file, const char *at, const char *format, ...) CORRIE_PRINTF(3);
#define CORRIE_FAIL_AT(file, at, status, ...) (corrie_file_message(file, at, __VA_ARGS__), (status))

/* Part of a file, fit for a message: in quotes, short, and with control characters, no-break spaces and broken UTF-8 as
 * escapes. */
typedef struct corrie_excerpt {
    char text[176];
} corrie_excerpt;

corrie_excerpt corrie_excerpt_of(const char *begin, const char *end);

/* The length of the valid UTF-8 character at `at`, or 0. */
int corrie_utf8_length(const char *at, const char *end);
char *corrie_utf8_encode(char *to, uint32_t code);

#endif
