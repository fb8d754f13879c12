/* The passes that check a caller's entries and put them in order. Each treats every item alone, so it is written once,
 * and a back end supplies only the loop. An item may raise a flag; the loop keeps the first item that did. */
#ifndef CORRIE_SPARSE_PASSES_H
#define CORRIE_SPARSE_PASSES_H

#include <float.h>

#include "corrie/matrix.h"
#include "dense/reduce.h"
#include "sparse/csr.h"

CORRIE_BEGIN_C

typedef enum corrie_pass {
    CORRIE_PASS_REBASE_OFFSETS,
    CORRIE_PASS_REBASE_INDICES,
    CORRIE_PASS_CHECK_OFFSETS, /* flags an offset that is out of order */
    CORRIE_PASS_CHECK_INDICES, /* flags an index out of range */
    CORRIE_PASS_MARK_ROWS,     /* flags a row that half storage cannot keep whole */
    CORRIE_PASS_CHECK_ORDER,   /* flags a column that does not rise */
    CORRIE_PASS_MAKE_KEYS,
    CORRIE_PASS_FIND_DISTINCT, /* flags an ignored entry */
    CORRIE_PASS_COMPRESS,
    CORRIE_PASS_FIND_OFFSETS,
    CORRIE_PASS_FIND_DIAGONAL,
    CORRIE_PASS_CHUNK_NORMS,
    CORRIE_PASS_ROW_NORMS,
    CORRIE_PASS_BOUND_NORMS,
    CORRIE_PASS_CHECK_VALUES,  /* flags a value that is not finite */
    CORRIE_PASS_GATHER_VALUES, /* flags a sum that is not finite */
    CORRIE_PASS_CHECK_SYMMETRY /* flags an entry that differs from its mirror image */
} corrie_pass;

enum {
    CORRIE_PASS_CHUNK = 256
};

/* A pass reads and writes the few of these that it names. */
typedef struct corrie_pass_data {
    /* The entries as given. With `offsets`, they run along rows, or with `by_columns` along columns. */
    int64_t given_count;
    int64_t *offsets;
    int32_t *row_indices, *col_indices;
    bool by_columns, half, given_single;
    corrie_triangle mirror;
    const void *given_values;

    int32_t *indices; /* one of the two lists, with its limit */
    int64_t index_limit;
    uint8_t *starts_row;

    /* A key is row * 2^column_bits + column. An ignored entry has the row after the last. */
    int64_t key_count, *keys;
    int column_bits;
    int32_t *ranks; /* of each sorted key, among the distinct ones */

    /* Entry e sums the given entries sources[runs[e]] up to sources[runs[e + 1]]. NULL stands for 0, 1, 2, ... */
    int32_t *sources, *runs;
    corrie_csr csr;

    void *norms; /* of the rows, with the damping */
    double damping;
    double *of_chunks; /* first the norm of each chunk of entries, then the least and greatest of each of norms */
} corrie_pass_data;

/* What a flag holds until it is raised: all bytes 0x7f. */
#define CORRIE_NO_FLAG INT64_C(0x7f7f7f7f7f7f7f7f)

typedef struct corrie_assembly_steps {
    /* Lowers *flag, in back-end memory, to the first item that raises it. */
    void (*run)(corrie_context *context, corrie_pass pass, const corrie_pass_data *data, int64_t count, int64_t *flag);
} corrie_assembly_steps;

extern const corrie_assembly_steps corrie_assembly_cpu, corrie_assembly_cuda;

CORRIE_SHARED int64_t corrie_pass_lines(const corrie_pass_data *data) {
    return data->by_columns ? data->csr.cols : data->csr.rows;
}

CORRIE_SHARED bool corrie_pass_check_offset(const corrie_pass_data *data, int64_t i) {
    const int64_t offset = data->offsets[i];
    return (i == 0 ? offset != 0 : offset < data->offsets[i - 1]) || offset > data->given_count ||
           (i == corrie_pass_lines(data) && offset != data->given_count);
}

/* The offsets have not yet been found sound. */
CORRIE_SHARED bool corrie_pass_mark_row(const corrie_pass_data *data, int64_t row) {
    const int64_t first = data->offsets[row];
    if (first < 0 || first >= data->given_count || data->offsets[row + 1] <= first)
        return false;
    data->starts_row[first] = 1;
    return data->half && data->col_indices[first] < row;
}

/* Keys from `given_count` on are of mirror images. */
CORRIE_SHARED int64_t corrie_pass_key(const corrie_pass_data *data, int64_t i) {
    const bool image = i >= data->given_count;
    const int64_t entry = image ? i - data->given_count : i;
    const int64_t line = data->offsets ? corrie_row_of_entry(data->offsets, corrie_pass_lines(data), entry) : 0;
    const int64_t row = data->row_indices ? data->row_indices[entry] : line;
    const int64_t column = data->col_indices ? data->col_indices[entry] : line;
    if ((data->mirror == CORRIE_TRIANGLE_LOWER && column > row) ||
        (data->mirror == CORRIE_TRIANGLE_UPPER && column < row) || (image && column == row))
        return data->csr.rows << data->column_bits;
    const bool swap = image || (data->half && column < row);
    return swap ? column << data->column_bits | row : row << data->column_bits | column;
}

CORRIE_SHARED bool corrie_pass_is_ignored(const corrie_pass_data *data, int64_t i) {
    return i >= data->key_count || data->keys[i] >> data->column_bits == data->csr.rows;
}

CORRIE_SHARED bool corrie_pass_is_distinct(const corrie_pass_data *data, int64_t i) {
    return !corrie_pass_is_ignored(data, i) && (i == 0 || data->keys[i] != data->keys[i - 1]);
}

/* Its items are the keys that are not ignored, and one more. */
CORRIE_SHARED void corrie_pass_compress(const corrie_pass_data *data, int64_t i) {
    const bool past_end = corrie_pass_is_ignored(data, i), distinct = corrie_pass_is_distinct(data, i);
    if (!past_end && data->sources[i] >= data->given_count)
        data->sources[i] -= (int32_t)data->given_count;
    if (distinct)
        data->csr.columns[data->ranks[i]] = (int32_t)(data->keys[i] & ((INT64_C(1) << data->column_bits) - 1));
    if (data->runs && (distinct || past_end))
        data->runs[data->ranks[i]] = (int32_t)i;
}

CORRIE_SHARED bool corrie_pass_gather(const corrie_pass_data *data, int64_t entry) {
    const int64_t begin = data->runs ? data->runs[entry] : entry, end = data->runs ? data->runs[entry + 1] : entry + 1;
    double sum = -0.0;
    for (int64_t k = begin; k < end; k++)
        sum += corrie_real_at(data->given_values, data->sources ? data->sources[k] : k, data->given_single);
    corrie_set_real(data->csr.values, entry, sum, data->csr.single);
    return !(fabs(sum) <= (data->csr.single ? FLT_MAX : DBL_MAX));
}

CORRIE_SHARED double corrie_csr_at(const corrie_csr *csr, int64_t row, int64_t column) {
    const int64_t entry = corrie_csr_find(csr, row, column);
    return entry < 0 ? 0 : corrie_real_at(csr->values, entry, csr->single);
}

/* An entry that is a sum may have lost digits by cancelling, so its error is judged against the diagonal too. */
CORRIE_SHARED bool corrie_differs_from_image(double value, double image, double row_diagonal, double column_diagonal,
                                             bool single) {
    const double diagonal = sqrt(fabs(row_diagonal)) * sqrt(fabs(column_diagonal));
    return fabs(value - image) > (single ? 64 * FLT_EPSILON : 4096 * DBL_EPSILON) * fmax(fabs(value), diagonal);
}

CORRIE_SHARED bool corrie_pass_is_unsymmetric(const corrie_csr *csr, int64_t entry) {
    const int64_t i = corrie_row_of_entry(csr->offsets, csr->rows, entry), j = csr->columns[entry];
    const double value = corrie_real_at(csr->values, entry, csr->single), image = corrie_csr_at(csr, j, i);
    return value != image &&
           corrie_differs_from_image(value, image, corrie_csr_at(csr, i, i), corrie_csr_at(csr, j, j), csr->single);
}

/* With `by_chunks` it takes whole chunks at once, so that an enormous row does not hold up its thread. */
CORRIE_SHARED double corrie_pass_norm(const corrie_pass_data *data, int64_t entry, int64_t end, bool by_chunks) {
    double sums[CORRIE_SQUARE_SUMS] = {0};
    while (entry < end) {
        const bool chunk = by_chunks && entry % CORRIE_PASS_CHUNK == 0 && entry + CORRIE_PASS_CHUNK <= end;
        corrie_add_square(chunk ? data->of_chunks[entry / CORRIE_PASS_CHUNK]
                                : corrie_real_at(data->csr.values, entry, data->csr.single),
                          sums);
        entry += chunk ? CORRIE_PASS_CHUNK : 1;
    }
    return corrie_norm_of(sums);
}

CORRIE_SHARED void corrie_pass_row_norm(const corrie_pass_data *data, int64_t row) {
    const double norm = corrie_pass_norm(data, data->csr.offsets[row], data->csr.offsets[row + 1], true);
    corrie_set_real(data->norms, row, fmin(hypot(norm, data->damping), data->csr.single ? FLT_MAX : DBL_MAX),
                    data->csr.single);
}

CORRIE_SHARED void corrie_pass_bound_norms(const corrie_pass_data *data, int64_t chunk) {
    const double of_empty = data->csr.single ? (float)data->damping : data->damping;
    double least = INFINITY, greatest = 0;
    for (int64_t i = chunk * CORRIE_PASS_CHUNK; i < corrie_min((chunk + 1) * CORRIE_PASS_CHUNK, data->csr.rows); i++) {
        const double norm = corrie_real_at(data->norms, i, data->csr.single);
        least = norm > of_empty && norm < least ? norm : least;
        greatest = norm > greatest ? norm : greatest;
    }
    data->of_chunks[2 * chunk] = least;
    data->of_chunks[2 * chunk + 1] = greatest;
}

/* Returns whether the item raises the flag. */
CORRIE_SHARED bool corrie_pass_item(corrie_pass pass, const corrie_pass_data *data, int64_t i) {
    switch (pass) {
    case CORRIE_PASS_REBASE_OFFSETS:
        data->offsets[i] = corrie_max(data->offsets[i], 0) - 1;
        return false;
    case CORRIE_PASS_REBASE_INDICES:
        data->indices[i] = (int32_t)corrie_max(data->indices[i], 0) - 1;
        return false;
    case CORRIE_PASS_CHECK_OFFSETS:
        return corrie_pass_check_offset(data, i);
    case CORRIE_PASS_CHECK_INDICES:
        return data->indices[i] < 0 || data->indices[i] >= data->index_limit;
    case CORRIE_PASS_MARK_ROWS:
        return corrie_pass_mark_row(data, i);
    case CORRIE_PASS_CHECK_ORDER:
        return i > 0 && data->col_indices[i] <= data->col_indices[i - 1] && !data->starts_row[i];
    case CORRIE_PASS_MAKE_KEYS:
        data->keys[i] = corrie_pass_key(data, i);
        return false;
    case CORRIE_PASS_FIND_DISTINCT:
        data->ranks[i] = corrie_pass_is_distinct(data, i);
        return corrie_pass_is_ignored(data, i);
    case CORRIE_PASS_COMPRESS:
        corrie_pass_compress(data, i);
        return false;
    case CORRIE_PASS_FIND_OFFSETS:
        data->csr.offsets[i] =
            data->ranks[corrie_first_at_least(data->keys, 0, data->key_count, i << data->column_bits)];
        return false;
    case CORRIE_PASS_FIND_DIAGONAL:
        data->ranks[i] = corrie_csr_find(&data->csr, i, i) >= 0;
        return false;
    case CORRIE_PASS_CHUNK_NORMS:
        data->of_chunks[i] = corrie_pass_norm(data, i * CORRIE_PASS_CHUNK, (i + 1) * CORRIE_PASS_CHUNK, false);
        return false;
    case CORRIE_PASS_ROW_NORMS:
        corrie_pass_row_norm(data, i);
        return false;
    case CORRIE_PASS_BOUND_NORMS:
        corrie_pass_bound_norms(data, i);
        return false;
    case CORRIE_PASS_CHECK_VALUES:
        return !isfinite(corrie_real_at(data->given_values, i, data->given_single));
    case CORRIE_PASS_GATHER_VALUES:
        return corrie_pass_gather(data, i);
    case CORRIE_PASS_CHECK_SYMMETRY:
        return corrie_pass_is_unsymmetric(&data->csr, i);
    }
    return false;
}

CORRIE_END_C

#endif
