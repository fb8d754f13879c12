/* Parsing a file's text on several threads.
 *
 * The text is cut into chunks of whole lines. A first pass counts each chunk's items. That checks the header's promise
 * before anything is allocated, and tells each chunk where its items go, so that a second pass parses straight into
 * the final arrays. The chunks do not depend on the number of threads, and the first fault in the file is reported. */
#ifndef CORRIE_IO_SCAN_H
#define CORRIE_IO_SCAN_H

#include "io/decimal.h"
#include "io/file.h"

CORRIE_ALWAYS_INLINE bool corrie_is_space(char c) {
    return (unsigned char)(c - 1) < ' ';
}

/* Skips to the next word, or to the end of the text. */
CORRIE_ALWAYS_INLINE const char *corrie_skip_space(const char *at) {
    while (corrie_is_space(*at))
        at++;
    return at;
}

/* Skips to the next word, or to the end of the line. */
CORRIE_ALWAYS_INLINE const char *corrie_skip_blanks(const char *at) {
    while (corrie_is_space(*at) && *at != '\n')
        at++;
    return at;
}

static inline const char *corrie_word_end(const char *at) {
    while ((unsigned char)*at > ' ')
        at++;
    return at;
}

static inline const char *corrie_next_line(const char *at) {
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* Whether the text starts with `lower` in any letter case. A space there stands for any white space. */
bool corrie_starts_with(const char *at, const char *lower);

/* What stopped a parser: a word that should have been `what`. */
typedef struct corrie_fault {
    const char *at; /* NULL if nothing did */
    const char *what;
    bool is_integer;
    int64_t low, high; /* an integer's range */
} corrie_fault;

corrie_status corrie_report_fault(const corrie_file *file, const corrie_fault *fault);

/* A whole number in any spelling, such as +3 or 3.0e0. Returns its end, or NULL. */
const char *corrie_scan_whole(const char *at, int64_t *value);

/* These read the word at *at and move past it, or record a fault. */
CORRIE_ALWAYS_INLINE bool corrie_take_integer(const char **at, int64_t low, int64_t high, const char *what,
                                              int64_t *value, corrie_fault *fault) {
    uint64_t digits = 0;
    const char *end = corrie_scan_digits(*at, &digits);
    *value = (int64_t)digits;
    if (__builtin_expect(end == *at || end - *at > 18 || !corrie_is_space(*end), 0)) {
        int64_t whole = 0;
        end = corrie_scan_whole(*at, &whole);
        *value = whole;
    }
    if (__builtin_expect(!end || *value < low || *value > high, 0)) {
        *fault = (corrie_fault){*at, what, true, low, high};
        return false;
    }
    *at = end;
    return true;
}

CORRIE_ALWAYS_INLINE bool corrie_take_real(const char **at, const char *what, double *value, corrie_fault *fault) {
    const char *end = corrie_scan_real(*at, '.', value);
    if (__builtin_expect(!end || !corrie_is_space(*end), 0)) {
        *fault = (corrie_fault){.at = *at, .what = what};
        return false;
    }
    *at = end;
    return true;
}

/* Reads the next word of the line as a count of at most `most`. */
corrie_status corrie_read_count(const corrie_file *file, const char **at, const char *what, int64_t most,
                                int64_t *count);

typedef struct corrie_chunk {
    const char *begin, *end;
    int64_t first, count; /* its items */
    corrie_fault fault;
} corrie_chunk;

typedef struct corrie_chunks {
    corrie_chunk *list;
    int64_t count, items;
    int64_t skipped, total; /* the items of earlier ranks, if ranks have divided the file, and those of all */
} corrie_chunks;

/* Counts the items of [begin, end). `data` is the reader's. */
typedef int64_t corrie_counter(const void *data, const char *begin, const char *end);
typedef void corrie_parser(const void *data, corrie_chunk *chunk);

int64_t corrie_count_words(const char *begin, const char *end);

/* Where a chunk from `begin` may end: at the line `wanted`, or at a later one. */
typedef const char *corrie_cutter(const void *data, const char *begin, const char *wanted);

/* The first pass, over the text from `begin`. Without `cut`, a chunk may end at any line. */
corrie_status corrie_cut_chunks(const corrie_file *file, corrie_arena *arena, const char *begin, corrie_cutter *cut,
                                corrie_counter *count, const void *data, corrie_chunks *chunks);

/* The second pass. Returns the first fault, or NULL. */
const corrie_fault *corrie_parse_chunks(const corrie_file *file, const corrie_chunks *chunks, corrie_parser *parse,
                                        const void *data);

/* Before a refusal at an item of the whole file, or at its end: the rank that holds the place goes on to make it, and
 * the others get its failure here. */
corrie_status corrie_leave_to_holder(const corrie_file *file, const corrie_chunks *chunks, int64_t item);

/* The chunk that holds an item. */
const corrie_chunk *corrie_chunk_of(const corrie_chunks *chunks, int64_t item);

#endif
