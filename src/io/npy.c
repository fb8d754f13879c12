/* NumPy's .npy format: a magic string, a version, the length of a header that is a Python dictionary, and the data. */
#include <math.h>

#include "core/text.h"
#include "io/scan.h"
#include "io/table.h"

enum {
    LONGEST_HEADER = 10000, /* NumPy's own limit */
    HEADER_ALIGNMENT = 64
};

typedef struct description {
    char kind; /* 'f', 'i', 'u' or 'b' */
    int bytes;
    bool big_endian, by_columns;
    int64_t shape[2];
} description;

/* What follows a quoted key and its colon, or "". */
static const char *value_of(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    if (!at || (at[strlen(key)] != '\'' && at[strlen(key)] != '"'))
        return "";
    at = corrie_skip_space(at + strlen(key) + 1);
    return *at == ':' ? corrie_skip_space(at + 1) : "";
}

static corrie_status refuse_header(const corrie_file *file, const char *key) {
    return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the .npy header has no valid '%s'", key);
}

static corrie_status read_type(const corrie_file *file, const char *text, description *array) {
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
    if (*text == '[')
        return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "structured arrays are not supported");
    const char *end = *text == '\'' || *text == '"' ? strchr(text + 1, *text) : NULL;
    if (!end)
        return refuse_header(file, "descr");
    const char *const type = text + 1 + (strchr("<>|=", text[1]) != NULL);
    if (*type == 'c')
        return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "complex arrays are not supported");
    for (int k = 0; k < CORRIE_COUNT_OF(known); k++) {
        if (end == type + 2 && memcmp(type, known[k], 2) == 0) {
            *array = (description){.kind = type[0], .bytes = type[1] - '0', .big_endian = text[1] == '>'};
            return CORRIE_OK;
        }
    }
    return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "the type %s is not supported; save the array as float64",
                          corrie_excerpt_of(text + 1, end).text);
}

static corrie_status read_shape(const corrie_file *file, const char *at, int64_t *shape) {
    if (*at != '(')
        return refuse_header(file, "shape");
    shape[0] = shape[1] = 1;
    at = corrie_skip_space(at + 1);
    for (int axis = 0; *at != ')'; axis++) {
        if (!corrie_is_digit(*at))
            return refuse_header(file, "shape");
        if (axis == 2)
            return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "the array has more than two dimensions");
        for (shape[axis] = 0; corrie_is_digit(*at) && shape[axis] <= INT32_MAX; at++)
            shape[axis] = shape[axis] * 10 + (*at - '0');
        if (shape[axis] > INT32_MAX)
            return CORRIE_FAIL_AT(file, NULL, CORRIE_TOO_LARGE, "a dimension is past the limit of %d", INT32_MAX);
        at += strspn(at, "L, ");
    }
    return CORRIE_OK;
}

static corrie_status read_header(const corrie_file *file, description *array, const char **data) {
    const int version = (unsigned char)file->begin[6], start = version == 1 ? 10 : 12;
    uint32_t length = 0;
    memcpy(&length, file->begin + 8, (size_t)start - 8);
    if (file->end - file->begin < start + (int64_t)length)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR, "the file is cut off in its header");
    if (version < 1 || version > 3)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_UNSUPPORTED, "version %d of the .npy format is not known", version);
    if (length > LONGEST_HEADER)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_TOO_LARGE, "the header is past the limit of %d bytes", LONGEST_HEADER);
    char dictionary[LONGEST_HEADER + 1] = "";
    memcpy(dictionary, file->begin + start, length);
    *data = file->begin + start + length;

    CORRIE_TRY(read_type(file, value_of(dictionary, "descr"), array));
    const char *order = value_of(dictionary, "fortran_order");
    array->by_columns = corrie_starts_with(order, "true");
    if (!array->by_columns && !corrie_starts_with(order, "false"))
        return refuse_header(file, "fortran_order");
    return read_shape(file, value_of(dictionary, "shape"), array->shape);
}

static double from_half(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size = exponent == 31 ? NAN : ldexp(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

/* It reads eight bytes, which the file's padding allows. */
static double decode(const description *array, const char *element) {
    const int spare = 64 - 8 * array->bytes;
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } word;
    memcpy(&word.bits, element, 8);
    const uint64_t leading = array->big_endian ? __builtin_bswap64(word.bits) >> spare << spare : word.bits << spare;
    word.bits = leading >> spare;
    if (array->kind != 'f')
        return array->kind == 'i' ? (double)((int64_t)leading >> spare) : (double)word.bits;
    if (array->bytes == 2)
        return from_half(word.bits);
    return array->bytes == 4 ? word.narrow : word.wide;
}

corrie_status corrie_read_npy(const corrie_file *file, corrie_table *table) {
    description array;
    const char *data;
    CORRIE_TRY(read_header(file, &array, &data));
    const int64_t rows = array.shape[0], cols = array.shape[1], count = rows * cols, held = file->end - data;
    if (held / array.bytes != count || held % array.bytes != 0)
        return CORRIE_FAIL_AT(file, NULL, CORRIE_SYNTAX_ERROR,
                              "the file %s: the header promises %lld x %lld elements, and it holds %lld",
                              held / array.bytes < count ? "is cut off" : "goes on past its array", (long long)rows,
                              (long long)cols, (long long)(held / array.bytes));
    CORRIE_TRY(corrie_table_allocate(table, rows, cols));
#pragma omp parallel for num_threads(file->context->threads) if (count > 100000)
    for (int64_t k = 0; k < count; k++)
        table->values[k] = decode(&array, data + array.bytes * (array.by_columns ? k % cols * rows + k / cols : k));
    return CORRIE_OK;
}

static char *copy_elements(const void *data, int64_t first, int64_t end, char *to) {
    const corrie_array *array = data;
    const int64_t size = (int64_t)corrie_type_size(array->type);
    for (int64_t k = first; k < end; k++) {
        const int64_t offset = k / array->cols * array->row_stride + k % array->cols * array->col_stride;
        to = mempcpy(to, (const char *)array->data + offset * size, (size_t)size);
    }
    return to;
}

corrie_status corrie_write_npy(corrie_context *context, const char *path, const corrie_array *values) {
    static const char *const types[] = {[CORRIE_FLOAT64] = "<f8",
                                        [CORRIE_FLOAT32] = "<f4",
                                        [CORRIE_INT32] = "<i4",
                                        [CORRIE_INT64] = "<i8",
                                        [CORRIE_UINT8] = "|u1"};
    enum {
        SIZE = 2 * HEADER_ALIGNMENT
    };
    char header[SIZE + 1] = "\x93NUMPY\1", dictionary[SIZE], cols[CORRIE_INTEGER_TEXT] = "";
    if (values->cols != 1)
        corrie_format(cols, sizeof cols, " %lld", (long long)values->cols);
    corrie_format(dictionary, sizeof dictionary, "{'descr': '%s', 'fortran_order': False, 'shape': (%lld,%s), }",
                  types[values->type], (long long)values->rows, cols);
    header[8] = SIZE - 10;
    corrie_format(header + 10, sizeof header - 10, "%-*s\n", SIZE - 11, dictionary);
    const corrie_section sections[] = {corrie_bytes_section(header, SIZE),
                                       {values->rows * values->cols, 8, copy_elements, values}};
    return corrie_write_sections(context, path, sections, CORRIE_COUNT_OF(sections));
}
