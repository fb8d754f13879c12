#include "model/source.h"

#include "core/text.h"

enum {
    BLOCK_SIZE = 32768,
    EXCERPT_REACH = 70 /* bytes shown on each side of the caret */
};

static bool ends_line(char c) {
    return c == '\n' || c == '\r' || c == '\0';
}

static bool continues_character(char c) {
    return ((unsigned char)c & 0xc0) == 0x80;
}

static int count_characters(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++)
        count += !continues_character(*from);
    return count;
}

/* Copies the part of a line around `at`, with spaces for tabs and the like, and returns the caret's indent. */
static int copy_excerpt(const char *line, const char *at, char excerpt[2 * EXCERPT_REACH + 1]) {
    const char *from = at - corrie_min(at - line, EXCERPT_REACH), *to = at;
    while (from < at && continues_character(*from))
        from++;
    while (to - at < EXCERPT_REACH && !ends_line(*to))
        to++;
    while (to > at && continues_character(*to))
        to--;
    for (const char *c = from; c < to; c++)
        *excerpt++ = (char)((unsigned char)*c < ' ' || *c == 0x7f ? ' ' : *c);
    *excerpt = '\0';
    return count_characters(from, at);
}

void corrie_source_report(corrie_source *source, const char *at, corrie_status status, const char *format, ...) {
    if (source->status != CORRIE_OK)
        return;
    source->status = status;

    char what[CORRIE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    corrie_format_list(what, sizeof what, format, arguments);
    va_end(arguments);

    int line_number = 1;
    const char *line = source->text;
    for (const char *c = source->text; c < at; c++) {
        if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
            line_number++;
            line = c + 1;
        }
    }
    char excerpt[2 * EXCERPT_REACH + 1];
    const int indent = copy_excerpt(line, at, excerpt);
    corrie_set_message(source->arena.context, "%.400s:%d:%d: %s\n    %s\n    %*s^", source->origin, line_number,
                       count_characters(line, at) + 1, what, excerpt, indent, "");
}

void *corrie_source_alloc(corrie_source *source, size_t size) {
    size = (size_t)corrie_round_up((int64_t)size, sizeof(double));
    if (source->status != CORRIE_OK)
        return NULL;
    if (!source->spare || size > source->spare_size) {
        source->spare_size = (size_t)corrie_max(BLOCK_SIZE, (int64_t)size);
        source->spare = corrie_host_zeros(&source->arena, 1, source->spare_size);
        if (!source->spare) {
            source->status = CORRIE_OUT_OF_MEMORY;
            return NULL;
        }
    }
    void *memory = source->spare;
    source->spare += size;
    source->spare_size -= size;
    return memory;
}
