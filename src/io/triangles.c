/* From what a symmetric file stores to the whole matrix.
 *
 * The formats ask for the lower triangle, but files come with the upper, with a mixture, and with both. If no position
 * is given together with its mirror image, every entry off the diagonal is mirrored. Otherwise the file is taken to
 * hold the whole matrix, whose triangles must agree to rounding; the lower is kept and mirrored. */
#include <math.h>

#include "core/group.h"
#include "io/triplets.h"

enum {
    BLOCK = 1 << 16,
    RADIX_BITS = 11
};

static const double agreement = 1e-14;

typedef struct stored {
    const corrie_file *file;
    corrie_locator *locate;
    const void *reader;
    int64_t count;
    int32_t *row, *col;
    double *value;
    double sign; /* of a mirror image */
} stored;

/* An entry off the diagonal, and the position in the lower triangle that it or its image has. */
typedef struct placed {
    uint64_t position;
    int64_t entry;
} placed;

/* Counts the entries below and above the diagonal, and in starts[b] those of both kinds before block b. */
static void count_sides(const stored *in, int64_t *starts, int64_t *lower, int64_t *upper) {
    const int64_t blocks = corrie_ceil_div(in->count, BLOCK);
    int64_t all_below = 0;
#pragma omp parallel for reduction(+ : all_below) num_threads(in->file->context->threads) if (blocks > 4)
    for (int64_t block = 0; block < blocks; block++) {
        int below = 0, above = 0;
        for (int64_t k = block * BLOCK, end = corrie_min(k + BLOCK, in->count); k < end; k++) {
            below += in->row[k] > in->col[k];
            above += in->row[k] < in->col[k];
        }
        starts[block + 1] = below + above;
        all_below += below;
    }
    starts[0] = 0;
    for (int64_t block = 0; block < blocks; block++)
        starts[block + 1] += starts[block];
    *lower = all_below;
    *upper = starts[blocks] - all_below;
}

static void mirror(const stored *in, const int64_t *starts) {
#pragma omp parallel for num_threads(in->file->context->threads) if (in->count > BLOCK)
    for (int64_t first = 0; first < in->count; first += BLOCK) {
        int64_t image = in->count + starts[first / BLOCK];
        for (int64_t k = first, end = corrie_min(first + BLOCK, in->count); k < end; k++) {
            if (in->row[k] != in->col[k]) {
                in->row[image] = in->col[k];
                in->col[image] = in->row[k];
                in->value[image++] = in->sign * in->value[k];
            }
        }
    }
}

/* A stable radix sort between two buffers. Returns the one that holds the result. */
static const placed *sort_by_position(placed *from, placed *to, int64_t count, uint64_t greatest) {
    const uint64_t mask = (1 << RADIX_BITS) - 1;
    for (int shift = 0; shift < 64 && greatest >> shift; shift += RADIX_BITS) {
        int64_t next[(1 << RADIX_BITS) + 1] = {0};
        for (int64_t k = 0; k < count; k++)
            next[(from[k].position >> shift & mask) + 1]++;
        for (uint64_t digit = 0; digit < mask; digit++)
            next[digit + 1] += next[digit];
        for (int64_t k = 0; k < count; k++)
            to[next[from[k].position >> shift & mask]++] = from[k];
        placed *const sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* The sums given for a position (side 0) and for its image (side 1). */
typedef struct pair {
    bool given[2];
    double sum[2], magnitude;
    int64_t last_entry;
} pair;

static pair sum_position(const stored *in, const placed *sorted, int64_t count, int64_t *next) {
    pair sums = {0};
    for (const uint64_t position = sorted[*next].position; *next < count && sorted[*next].position == position;) {
        const int64_t k = sums.last_entry = sorted[(*next)++].entry;
        const int side = in->row[k] < in->col[k];
        sums.given[side] = true;
        sums.sum[side] += in->value[k];
        sums.magnitude = fmax(sums.magnitude, fabs(in->value[k]));
    }
    return sums;
}

static corrie_status compare_triangles(const stored *in, const placed *sorted, int64_t count, bool *holds_both) {
    pair worst = {.last_entry = in->count};
    *holds_both = false;
    for (int64_t next = 0; next < count;) {
        const pair sums = sum_position(in, sorted, count, &next);
        *holds_both |= sums.given[0] && sums.given[1];
        if (fabs(sums.sum[0] - in->sign * sums.sum[1]) > agreement * sums.magnitude &&
            sums.last_entry < worst.last_entry)
            worst = sums;
    }
    const int64_t k = worst.last_entry;
    if (!*holds_both || k == in->count)
        return CORRIE_OK;
    const long long high = corrie_max(in->row[k], in->col[k]) + 1, low = corrie_min(in->row[k], in->col[k]) + 1;
    return CORRIE_FAIL_AT(in->file, in->locate(in->reader, k), CORRIE_INVALID_DATA,
                          "the file is marked %ssymmetric, but holds both triangles and they disagree: (%lld, %lld) is "
                          "%.17g and (%lld, %lld) is %.17g",
                          in->sign < 0 ? "skew-" : "", high, low, worst.sum[0], low, high, worst.sum[1]);
}

static corrie_status drop_repeated_triangle(stored *in, corrie_arena *scratch, int64_t order, int64_t off_diagonal) {
    placed *list = corrie_host_alloc(scratch, 2 * off_diagonal, sizeof *list);
    CORRIE_TRY(scratch->status);
    for (int64_t k = 0, used = 0; k < in->count; k++) {
        const int64_t high = corrie_max(in->row[k], in->col[k]), low = corrie_min(in->row[k], in->col[k]);
        if (high != low)
            list[used++] = (placed){(uint64_t)(high * order + low), k};
    }
    const placed *sorted = sort_by_position(list, list + off_diagonal, off_diagonal, (uint64_t)(order * order));
    bool holds_both;
    CORRIE_TRY(compare_triangles(in, sorted, off_diagonal, &holds_both));
    int64_t kept = 0;
    for (int64_t k = 0; k < in->count; k++) {
        if (!holds_both || in->row[k] >= in->col[k]) {
            in->row[kept] = in->row[k];
            in->col[kept] = in->col[k];
            in->value[kept++] = in->value[k];
        }
    }
    in->count = kept;
    return CORRIE_OK;
}

static corrie_status check_zero_diagonal(const stored *in) {
    for (int64_t k = 0; k < in->count; k++)
        if (in->row[k] == in->col[k] && in->value[k] != 0)
            return CORRIE_FAIL_AT(in->file, in->locate(in->reader, k), CORRIE_INVALID_DATA,
                                  "the file is marked skew-symmetric, but diagonal entry %d is not 0", in->row[k] + 1);
    return CORRIE_OK;
}

corrie_status corrie_complete_triangles(const corrie_file *file, corrie_arena *scratch, corrie_triplets *triplets,
                                        corrie_locator *locate, const void *reader) {
    if (triplets->symmetry == CORRIE_FILE_GENERAL)
        return CORRIE_OK;
    stored in = {.file = file,
                 .locate = locate,
                 .reader = reader,
                 .count = triplets->values.rows,
                 .row = triplets->row_indices.data,
                 .col = triplets->col_indices.data,
                 .value = triplets->values.data,
                 .sign = triplets->symmetry == CORRIE_FILE_SYMMETRIC ? 1 : -1};
    if (in.sign < 0)
        CORRIE_TRY(check_zero_diagonal(&in));
    int64_t *starts = corrie_host_alloc(scratch, in.count / BLOCK + 2, sizeof *starts), lower, upper;
    CORRIE_TRY(scratch->status);
    count_sides(&in, starts, &lower, &upper);
    double sides[] = {(double)lower, (double)upper};
    CORRIE_TRY(corrie_group_sum(file->group, sides, CORRIE_COUNT_OF(sides)));
    if (file->group && sides[0] > 0 && sides[1] > 0) /* an entry and its image may be on two ranks */
        return CORRIE_INDIVISIBLE;
    if (lower > 0 && upper > 0) {
        CORRIE_TRY(drop_repeated_triangle(&in, scratch, triplets->rows, lower + upper));
        count_sides(&in, starts, &lower, &upper);
    }
    mirror(&in, starts);
    corrie_triplets_set_count(triplets, in.count + lower + upper);
    return CORRIE_OK;
}

corrie_status corrie_check_square(const corrie_file *file, const char *at, corrie_file_symmetry symmetry, int64_t rows,
                                  int64_t cols) {
    if (symmetry == CORRIE_FILE_GENERAL || rows == cols)
        return CORRIE_OK;
    return CORRIE_FAIL_AT(file, at, CORRIE_INVALID_DATA, "a %lld x %lld matrix cannot be symmetric", (long long)rows,
                          (long long)cols);
}
