/* Reading Matrix Market files (Boisvert, Pozo and Remington, 1996): a banner, a line of sizes, and an entry to a line.
 * Comments and blank lines may stand anywhere after the banner. */
#include "io/scan.h"
#include "io/triplets.h"

typedef struct reader {
    bool is_vector, is_array, is_pattern;
    corrie_file_symmetry symmetry;
    int64_t rows, cols, count;
    int64_t below; /* of an array: column j starts at row j + below, or at row 0 if this is -1 */
    corrie_chunks chunks;
    int32_t *row, *col; /* NULL while entries are only checked */
    double *value;
} reader;

/* Reads one of the banner's words, which is any of `words`, and gives its place among them. */
static corrie_status read_keyword(const corrie_file *file, const char **at, const char *const *words,
                                  const char *expected, int *choice) {
    const char *word = corrie_skip_blanks(*at);
    *at = corrie_word_end(word);
    for (*choice = 0; words[*choice]; ++*choice)
        if (corrie_starts_with(word, words[*choice]))
            return CORRIE_OK;
    if (corrie_starts_with(word, "complex "))
        return CORRIE_FAIL_AT(file, word, CORRIE_UNSUPPORTED, "complex matrices are not supported");
    return corrie_report_fault(file, &(corrie_fault){.at = word, .what = expected});
}

static corrie_status read_banner(const corrie_file *file, const char **at, reader *in) {
    static const char *const objects[] = {"matrix ", "vector ", NULL};
    static const char *const layouts[] = {"coordinate ", "array ", NULL};
    static const char *const fields[] = {"pattern ", "real ", "double ", "integer ", "unsigned-integer ", NULL};
    static const char *const symmetries[] = {"general ", "symmetric ", "skew-symmetric ", "hermitian ", NULL};
    int object, layout, field, symmetry;
    *at = corrie_skip_blanks(*at + strspn(*at, "%")) + strlen("MatrixMarket");
    CORRIE_TRY(read_keyword(file, at, objects, "\"matrix\" or \"vector\"", &object));
    CORRIE_TRY(read_keyword(file, at, layouts, "\"coordinate\" or \"array\"", &layout));
    CORRIE_TRY(read_keyword(file, at, fields, "\"real\", \"integer\" or \"pattern\"", &field));
    CORRIE_TRY(read_keyword(file, at, symmetries, "\"general\", \"symmetric\" or \"skew-symmetric\"", &symmetry));
    in->is_vector = object == 1;
    in->is_array = layout == 1;
    in->is_pattern = field == 0;
    in->symmetry = symmetry == 3 ? CORRIE_FILE_SYMMETRIC : (corrie_file_symmetry)symmetry;
    if (in->is_array && in->is_pattern)
        return CORRIE_FAIL_AT(file, *at, CORRIE_SYNTAX_ERROR, "an array cannot be a pattern");
    *at = corrie_next_line(*at);
    return CORRIE_OK;
}

/* The first word that is in no comment. */
CORRIE_ALWAYS_INLINE const char *next_entry(const char *at) {
    for (at = corrie_skip_space(at); __builtin_expect(*at == '%', 0);)
        at = corrie_skip_space(corrie_next_line(at));
    return at;
}

/* Moves past the end of a line, which may hold a comment but no more words. */
CORRIE_ALWAYS_INLINE bool take_line_end(const char **at, corrie_fault *fault) {
    if (__builtin_expect(**at == '\n', 1)) {
        ++*at;
        return true;
    }
    const char *rest = corrie_skip_blanks(*at);
    if (*rest != '\n' && *rest != '%') {
        *fault = (corrie_fault){.at = rest, .what = "the end of the line"};
        return false;
    }
    *at = *rest == '\n' ? rest + 1 : corrie_next_line(rest);
    return true;
}

static corrie_status read_sizes(const corrie_file *file, const char **at, reader *in) {
    const char *const line = *at = next_entry(*at);
    in->cols = 1;
    CORRIE_TRY(corrie_read_count(file, at, "the number of rows", INT32_MAX, &in->rows));
    if (!in->is_vector)
        CORRIE_TRY(corrie_read_count(file, at, "the number of columns", INT32_MAX, &in->cols));
    if (!in->is_array)
        CORRIE_TRY(corrie_read_count(file, at, "the number of entries", INT64_MAX / 4, &in->count));
    corrie_fault fault;
    if (!take_line_end(at, &fault))
        return corrie_report_fault(file, &fault);
    CORRIE_TRY(corrie_check_square(file, line, in->symmetry, in->rows, in->cols));
    in->below = in->symmetry == CORRIE_FILE_GENERAL ? -1 : in->symmetry == CORRIE_FILE_SKEW_SYMMETRIC;
    if (in->is_array)
        in->count = in->below < 0 ? in->rows * in->cols : in->rows * (in->rows + 1 - 2 * in->below) / 2;
    return CORRIE_OK;
}

/* The number of lines, or -1 if one of them does not start at once with a word that is no comment. */
CORRIE_VECTORISED static int64_t count_plain_lines(const unsigned char *text, int64_t size) {
    int64_t count = 1, k = 1;
    unsigned char odd = text[0] <= '%';
    for (; k + 192 <= size && !odd; k += 192) {
        unsigned char some = 0;
        for (int j = 0; j < 192; j++) {
            const unsigned char starts = text[k + j - 1] == '\n';
            some += starts;
            odd |= starts & (text[k + j] <= '%');
        }
        count += some;
    }
    for (; k < size && !odd; k++) {
        count += text[k - 1] == '\n';
        odd = text[k - 1] == '\n' && text[k] <= '%';
    }
    return odd ? -1 : count;
}

static int64_t count_entries(const void *unused, const char *begin, const char *end) {
    (void)unused;
    int64_t count = count_plain_lines((const unsigned char *)begin, end - begin);
    if (count >= 0)
        return count;
    for (count = 0; begin < end; begin = corrie_next_line(begin)) {
        begin = corrie_skip_blanks(begin);
        count += *begin != '\n' && *begin != '%';
    }
    return count;
}

static const char *locate_entry(const void *data, int64_t entry) {
    const corrie_chunk *chunk = corrie_chunk_of(&((const reader *)data)->chunks, entry);
    const char *at = next_entry(chunk->begin);
    for (int64_t k = chunk->first; k < entry; k++)
        at = next_entry(corrie_next_line(at));
    return at;
}

/* Moves from the end of a word to the next word of the line, or to its end. */
CORRIE_ALWAYS_INLINE const char *next_word(const char *at) {
    return __builtin_expect(*at == ' ' && at[1] > ' ', 1) ? at + 1 : corrie_skip_blanks(at);
}

static void parse_coordinates(const void *data, corrie_chunk *chunk) {
    const reader in = *(const reader *)data;
    corrie_fault *const fault = &chunk->fault;
    const char *at = chunk->begin;
    for (int64_t k = chunk->first, end = k + chunk->count; k < end; k++) {
        int64_t row, col = 1;
        double value = 1;
        at = next_entry(at);
        if (!corrie_take_integer(&at, 1, in.rows, "a row index", &row, fault))
            return;
        at = next_word(at);
        if (!in.is_vector && !corrie_take_integer(&at, 1, in.cols, "a column index", &col, fault))
            return;
        at = next_word(at);
        if ((!in.is_pattern && !corrie_take_real(&at, "a value", &value, fault)) || !take_line_end(&at, fault))
            return;
        if (in.value) {
            in.row[k] = (int32_t)(row - 1);
            in.col[k] = (int32_t)(col - 1);
            in.value[k] = value;
        }
    }
}

static void parse_array(const void *data, corrie_chunk *chunk) {
    const reader *in = data;
    const char *at = chunk->begin;
    for (int64_t k = chunk->first, end = k + chunk->count; k < end; k++) {
        double value;
        at = next_entry(at);
        if (!corrie_take_real(&at, "a value", &value, &chunk->fault) || !take_line_end(&at, &chunk->fault))
            return;
        if (in->value)
            in->value[k] = value;
    }
}

/* An array lists its columns in turn. */
static void number_array(const reader *in) {
    for (int64_t col = 0, k = 0; k < in->count; col++) {
        for (int64_t row = in->below < 0 ? 0 : col + in->below; row < in->rows; row++, k++) {
            in->row[k] = (int32_t)row;
            in->col[k] = (int32_t)col;
        }
    }
}

static corrie_status refuse_count(const corrie_file *file, const reader *in) {
    const bool too_few = in->chunks.total < in->count;
    CORRIE_TRY(corrie_leave_to_holder(file, &in->chunks, in->count));
    return CORRIE_FAIL_AT(file, too_few ? file->end : locate_entry(in, in->count - in->chunks.skipped),
                          CORRIE_SYNTAX_ERROR, "%s: the header promises %lld entries, and it holds %lld",
                          too_few ? "the file is cut off" : "the file goes on past its last entry",
                          (long long)in->count, (long long)in->chunks.total);
}

bool corrie_starts_coordinates(const corrie_file *file) {
    reader in = {0};
    const char *at = corrie_skip_space(file->begin);
    return file->format == CORRIE_FORMAT_MATRIX_MARKET && read_banner(file, &at, &in) == CORRIE_OK && !in.is_array &&
           read_sizes(file, &at, &in) == CORRIE_OK;
}

corrie_status corrie_read_matrix_market(const corrie_file *file, corrie_arena *scratch, corrie_triplets **triplets) {
    reader in = {0};
    const char *at = corrie_skip_space(file->begin);
    CORRIE_TRY(read_banner(file, &at, &in));
    CORRIE_TRY(read_sizes(file, &at, &in));
    CORRIE_TRY(corrie_cut_chunks(file, scratch, at, NULL, count_entries, NULL, &in.chunks));
    if (in.is_array && in.chunks.items == in.rows * in.cols) { /* both triangles, whatever the banner says */
        in.count = in.chunks.items;
        in.below = -1;
    }
    if (in.chunks.total == in.count) {
        CORRIE_TRY(corrie_triplets_create(file->context, in.rows, in.cols, in.chunks.items, in.symmetry, triplets));
        (*triplets)->is_dense = in.is_array;
        in.row = (*triplets)->row_indices.data;
        in.col = (*triplets)->col_indices.data;
        in.value = (*triplets)->values.data;
    }
    const corrie_fault *fault =
        corrie_parse_chunks(file, &in.chunks, in.is_array ? parse_array : parse_coordinates, &in);
    if (fault)
        return corrie_report_fault(file, fault);
    if (!in.value)
        return refuse_count(file, &in);
    if (in.is_array)
        number_array(&in);
    return corrie_complete_triangles(file, scratch, *triplets, locate_entry, &in);
}
