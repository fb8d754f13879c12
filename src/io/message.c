/* Messages that name a place in a file and quote from it. */
#include <string.h>

#include "core/text.h"
#include "io/file.h"

enum {
    EXCERPT_CHARACTERS = 40
};

int64_t corrie_line_of(const corrie_file *file, const char *at) {
    const int64_t length = corrie_min(at - file->begin, file->end - file->begin - 1);
    int64_t line = file->own_lines && at >= file->own_lines ? 1 + file->skipped_lines : 1;
    for (int64_t k = 0; k < length; k++)
        line += file->begin[k] == '\n';
    return line;
}

void corrie_file_message(const corrie_file *file, const char *at, const char *format, ...) {
    char cause[CORRIE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    corrie_format_list(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (at)
        corrie_set_message(file->context, "%s:%lld: %s", file->name, (long long)corrie_line_of(file, at), cause);
    else
        corrie_set_message(file->context, "%s: %s", file->name, cause);
}

int corrie_utf8_length(const char *at, const char *end) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char first = (unsigned char)*at;
    if (first < 0x80)
        return 1;
    const int length = 2 + (first >= 0xE0) + (first >= 0xF0);
    if (first < 0xC0 || first > 0xF4 || end - at < length)
        return 0;
    uint32_t code = first & (0x7FU >> length);
    for (int k = 1; k < length; k++) {
        if ((at[k] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[k] & 0x3F);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

char *corrie_utf8_encode(char *to, uint32_t code) {
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? 0xFF80U >> more | code >> 6 * more : code);
    for (int k = more - 1; k >= 0; k--)
        *to++ = (char)(0x80 | (code >> 6 * k & 0x3F));
    return to;
}

corrie_excerpt corrie_excerpt_of(const char *begin, const char *end) {
    corrie_excerpt excerpt = {"\""};
    char *to = excerpt.text + 1;
    for (int count = 0; begin < end && count < EXCERPT_CHARACTERS; count++) {
        const int length = corrie_utf8_length(begin, end);
        const unsigned char first = (unsigned char)*begin;
        if (length == 0 || first < ' ' || first == 0x7F || (first == 0xC2 && (unsigned char)begin[1] <= 0xA0))
            to += corrie_format(to, 5, "\\x%02X", length ? (unsigned char)begin[length - 1] : first);
        else
            to = mempcpy(to, begin, (size_t)length);
        begin += length ? length : 1;
    }
    corrie_format(to, 5, "%s\"", begin < end ? "..." : "");
    return excerpt;
}
