/* Tells the format from the content, and brings text to one form: UTF-8 or bytes, with '\n' after every line. */
#include <string.h>

#include "io/scan.h"
#include "io/triplets.h"

enum {
    SWEEP_BLOCK = 1 << 20
};

static const struct {
    const char *magic, *advice;
} foreign[] = {
    {"PK\3\4", "a zip archive, such as .xlsx or .npz; unpack it, or save it as CSV or .npy"},
    {"\xD0\xCF\x11\xE0", "an .xls workbook; save it as CSV"},
    {"\xFD\x37zXZ", "compressed by xz; only gzip and bzip2 are read"},
    {"\x28\xB5\x2F\xFD", "compressed by zstd; only gzip and bzip2 are read"},
    {"MATLAB 5.0 MAT", "a MATLAB file; save it as Matrix Market or CSV"},
    {"MATLAB 7.3 MAT", "a MATLAB file; save it as Matrix Market or CSV"},
};

static const struct {
    const char *start;
    corrie_file_format format;
} first_words[] = {
    {"vertex_se", CORRIE_FORMAT_G2O},      {"vertex_xy ", CORRIE_FORMAT_G2O}, {"vertex_trackxyz", CORRIE_FORMAT_G2O},
    {"edge_se", CORRIE_FORMAT_G2O},        {"params_se", CORRIE_FORMAT_G2O},  {"vertex2 ", CORRIE_FORMAT_TORO},
    {"vertex3 ", CORRIE_FORMAT_TORO},      {"edge2 ", CORRIE_FORMAT_TORO},    {"edge3 ", CORRIE_FORMAT_TORO},
    {"nist/itl strd", CORRIE_FORMAT_NIST},
};

static bool has_magic(const corrie_bytes *bytes, const char *magic) {
    return bytes->size >= (int64_t)strlen(magic) && memcmp(bytes->data, magic, strlen(magic)) == 0;
}

static corrie_status refuse_foreign(const corrie_file *file, const corrie_bytes *bytes) {
    for (int k = 0; k < CORRIE_COUNT_OF(foreign); k++)
        if (has_magic(bytes, foreign[k].magic))
            return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "this is %s", foreign[k].advice);
    if (bytes->size >= 512 && memcmp(bytes->data + 257, "ustar", 5) == 0 && bytes->data[256] == 0)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "this is a tar archive; unpack it first");
    return CORRIE_OK;
}

static uint32_t utf16_unit(const corrie_bytes *bytes, int64_t offset) {
    const unsigned char *data = (const unsigned char *)bytes->data;
    const int high = data[0] == 0xFF;
    return (uint32_t)data[offset + high] << 8 | data[offset + 1 - high];
}

/* Spreadsheets' "Unicode text" and PowerShell's redirections are UTF-16 with a byte-order mark. */
static corrie_status from_utf16(corrie_file *file, corrie_bytes *bytes) {
    if (bytes->size % 2)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the UTF-16 text is cut off");
    char *const text = corrie_host_alloc(&file->arena, bytes->size / 2 * 3 + CORRIE_FILE_PADDING, 1), *to = text;
    if (!text)
        return CORRIE_OUT_OF_MEMORY;
    for (int64_t offset = 2; offset < bytes->size; offset += 2) {
        uint32_t code = utf16_unit(bytes, offset);
        if (code >> 10 == 0x36 && offset + 2 < bytes->size && utf16_unit(bytes, offset + 2) >> 10 == 0x37) {
            offset += 2;
            code = 0x10000 + ((code & 0x3FF) << 10) + (utf16_unit(bytes, offset) & 0x3FF);
        }
        to = corrie_utf8_encode(to, code >> 11 == 0x1B ? 0xFFFD : code);
    }
    corrie_free(&file->arena, bytes->data);
    *bytes = (corrie_bytes){.data = text, .size = to - text};
    return CORRIE_OK;
}

/* Ends with '\n' the lines that end in '\r' alone, blanks the '\r' of "\r\n", and returns the offset of the first NUL,
 * or `size`. A block decides nothing about its last byte, which depends on its neighbour. */
static int64_t sweep(const corrie_context *context, char *text, int64_t size) {
    for (int64_t last = SWEEP_BLOCK - 1; last < size; last += SWEEP_BLOCK)
        if (text[last] == '\r')
            text[last] = text[last + 1] == '\n' ? ' ' : '\n';
    int64_t first_nul = size;
#pragma omp parallel for reduction(min : first_nul) num_threads(context->threads) if (size > SWEEP_BLOCK)
    for (int64_t from = 0; from < size; from += SWEEP_BLOCK) {
        char *const end = text + corrie_min(from + SWEEP_BLOCK, size);
        const char *nul = memchr(text + from, 0, (size_t)(end - text - from));
        if (nul)
            first_nul = corrie_min(first_nul, nul - text);
        for (char *at = text + from; (at = memchr(at, '\r', (size_t)(end - at))) != NULL; at++)
            *at = at[1] == '\n' ? ' ' : '\n';
    }
    return first_nul;
}

/* The words on a line, or -1 if one of them is not a whole number. */
static int count_integers(const char *at) {
    int count = 0;
    for (at = corrie_skip_blanks(at); *at != '\n' && count < 9; at = corrie_skip_blanks(at), count++) {
        if (!corrie_is_digit(*at))
            return -1;
        while (corrie_is_digit(*at))
            at++;
    }
    return count;
}

/* Three counts, and then no row of three that would make them a table's. */
static bool is_bal(const corrie_file *file, const char *line) {
    if (count_integers(line) != 3)
        return false;
    const char *second = corrie_skip_space(corrie_next_line(line));
    return second == file->end ||
           (corrie_is_digit(*second) && corrie_count_words(second, corrie_next_line(second)) != 3);
}

/* g2o's tags are capitals with an underscore. */
static bool looks_like_tag(const char *word) {
    const size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:");
    return corrie_is_space(word[length]) && memchr(word, '_', length);
}

static corrie_file_format format_of_text(const corrie_file *file) {
    const char *line = corrie_skip_space(file->begin);
    if (*line == '%' && corrie_starts_with(corrie_skip_blanks(line + strspn(line, "%")), "matrixmarket"))
        return CORRIE_FORMAT_MATRIX_MARKET;
    if (corrie_find_harwell_boeing(file))
        return CORRIE_FORMAT_HARWELL_BOEING;
    if (is_bal(file, line))
        return CORRIE_FORMAT_BAL;
    for (;; line = corrie_skip_space(corrie_next_line(line))) {
        for (int k = 0; k < CORRIE_COUNT_OF(first_words); k++)
            if (corrie_starts_with(line, first_words[k].start))
                return first_words[k].format;
        if (*line != '#' && !corrie_starts_with(line, "fix ") && !looks_like_tag(line))
            return CORRIE_FORMAT_DELIMITED;
    }
}

static corrie_status recognise_text(corrie_file *file, corrie_bytes *bytes) {
    char *text = bytes->data;
    int64_t size = bytes->size;
    for (; size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0; size -= 3)
        text += 3;
    size -= size > 0 && text[size - 1] == 0x1A; /* DOS's end-of-file mark */
    memset(text + size, 0, CORRIE_FILE_PADDING);
    file->ends_in_newline = size > 0 && text[size - 1] == '\n';
    if (!file->ends_in_newline)
        text[size++] = '\n';
    file->begin = text;
    file->end = text + size;

    const int64_t first_nul = sweep(file->context, text, size);
    if (first_nul < size) {
        /* Random bytes hold a NUL early on. After this much text, it is damage. */
        if (first_nul > 4096)
            return CORRIE_FAIL_AT(file, text + first_nul, CORRIE_SYNTAX_ERROR, "the text is damaged: it holds a NUL");
        return CORRIE_OK;
    }
    if (corrie_skip_space(text) == file->end)
        return CORRIE_FAIL_AT(file, text, CORRIE_SYNTAX_ERROR, "the file is empty");
    file->format = format_of_text(file);
    return CORRIE_OK;
}

corrie_status corrie_recognise(corrie_file *file, corrie_bytes *bytes) {
    CORRIE_TRY(refuse_foreign(file, bytes));
    if (has_magic(bytes, "\x93NUMPY")) {
        memset(bytes->data + bytes->size, 0, CORRIE_FILE_PADDING);
        file->begin = bytes->data;
        file->end = bytes->data + bytes->size;
        file->format = CORRIE_FORMAT_NPY;
        return CORRIE_OK;
    }
    if (has_magic(bytes, "\xFF\xFE") || has_magic(bytes, "\xFE\xFF"))
        CORRIE_TRY(from_utf16(file, bytes));
    return recognise_text(file, bytes);
}
