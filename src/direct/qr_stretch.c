#include "direct/qr_stretch.h"

#include <stdlib.h>

#include "direct/qr_passes.h"

enum {
    PIECE = 32,
    SHORTEST = 512,    /* a shorter row only makes a front of ordinary size */
    LENGTH_PER_ROW = 8 /* each stretched row widens every front, so many of them are no better than a dense block */
};

static int64_t length_of(const corrie_row_lists *rows, int32_t i) {
    return rows->offsets[i + 1] - rows->offsets[i];
}

int64_t corrie_stretch_threshold(const corrie_row_lists *rows) {
    int64_t count = 0, longest = 0;
    for (int32_t i = 0; i < rows->rows; i++) {
        count += length_of(rows, i) >= SHORTEST;
        longest = corrie_max(longest, length_of(rows, i));
    }
    const int64_t threshold = corrie_max(SHORTEST, LENGTH_PER_ROW * count), entries = rows->offsets[rows->rows];
    const bool has_room = entries + 4 * (entries / PIECE) + rows->rows + rows->cols < INT32_MAX;
    return longest >= threshold && has_room ? threshold : 0;
}

corrie_status corrie_stretch_leave_out(corrie_arena *arena, const corrie_row_lists *rows, int64_t threshold,
                                       corrie_row_lists *sparse) {
    *sparse = (corrie_row_lists){rows->rows, rows->cols, corrie_host_zeros(arena, rows->rows + 1LL, sizeof(int64_t)),
                                 corrie_host_alloc(arena, rows->offsets[rows->rows], sizeof(int32_t))};
    CORRIE_TRY(arena->status);
    for (int32_t i = 0; i < rows->rows; i++) {
        const int64_t length = length_of(rows, i) < threshold ? length_of(rows, i) : 0;
        memcpy(sparse->indices + sparse->offsets[i], rows->indices + rows->offsets[i],
               (size_t)length * sizeof(int32_t));
        sparse->offsets[i + 1] = sparse->offsets[i] + length;
    }
    return CORRIE_OK;
}

typedef struct builder {
    const corrie_row_lists *given;
    corrie_stretch *stretch;
    int32_t *position; /* of each column, in the order of the other rows */
    int64_t *keys;     /* room for a row */
    int64_t entries;
} builder;

static int by_key(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void add_entry(builder *b, int32_t column, int64_t origin, double weight) {
    b->stretch->rows.indices[b->entries] = column;
    b->stretch->entry_origin[b->entries] = (int32_t)origin;
    b->stretch->entry_weight[b->entries++] = weight;
}

static void end_row(builder *b, int32_t origin, double weight) {
    const int32_t row = b->stretch->rows.rows++;
    b->stretch->rows.offsets[row + 1] = b->entries;
    b->stretch->row_origin[row] = origin;
    b->stretch->row_weight[row] = weight;
    b->stretch->pieces[row] = row;
}

static void cut_row(builder *b, int32_t i) {
    const int64_t start = b->given->offsets[i], length = length_of(b->given, i);
    const double root = sqrt((double)corrie_ceil_div(length, PIECE));
    int32_t *cols = &b->stretch->rows.cols;
    for (int64_t k = 0; k < length; k++)
        b->keys[k] = (int64_t)b->position[b->given->indices[start + k]] << 32 | (start + k);
    qsort(b->keys, (size_t)length, sizeof *b->keys, by_key);
    for (int64_t begin = 0; begin < length; begin += PIECE) {
        const int64_t end = corrie_min(begin + PIECE, length);
        for (int64_t k = begin; k < end; k++)
            b->keys[k] &= INT32_MAX;
        qsort(b->keys + begin, (size_t)(end - begin), sizeof *b->keys, by_key);
        for (int64_t k = begin; k < end; k++)
            add_entry(b, b->given->indices[b->keys[k]], b->keys[k], root);
        if (begin > 0)
            add_entry(b, *cols - 1, -1, -1);
        if (end < length)
            add_entry(b, (*cols)++, -1, 1);
        end_row(b, i, 1 / root);
    }
}

corrie_status corrie_stretch_rows(corrie_arena *arena, const corrie_row_lists *rows, int64_t threshold,
                                  const corrie_elimination *sparse_order, corrie_stretch *stretch) {
    int64_t links = 0;
    for (int32_t i = 0; i < rows->rows; i++)
        links += length_of(rows, i) >= threshold ? (length_of(rows, i) - 1) / PIECE : 0;
    const int64_t height = rows->rows + links, entries = rows->offsets[rows->rows] + 2 * links;
    *stretch = (corrie_stretch){arena->context, rows->rows, rows->cols, .rows = {.cols = rows->cols}};
    stretch->rows.offsets = corrie_host_zeros(arena, height + 1, sizeof(int64_t));
    stretch->rows.indices = corrie_host_alloc(arena, entries, sizeof(int32_t));
    stretch->entry_origin = corrie_host_alloc(arena, entries, sizeof(int32_t));
    stretch->entry_weight = corrie_host_alloc(arena, entries, sizeof(double));
    stretch->row_origin = corrie_host_alloc(arena, height, sizeof(int32_t));
    stretch->row_weight = corrie_host_alloc(arena, height, sizeof(double));
    stretch->pieces = corrie_host_alloc(arena, height, sizeof(int32_t));
    stretch->first_piece = corrie_host_zeros(arena, rows->rows + 1LL, sizeof(int64_t));
    builder b = {rows, stretch, corrie_host_alloc(arena, rows->cols, sizeof(int32_t)),
                 .keys = corrie_host_alloc(arena, rows->cols, sizeof(int64_t))};
    CORRIE_TRY(arena->status);
    for (int32_t step = 0, next = 0; step < sparse_order->graph.vertices; step++)
        for (int32_t k = 0, v = sparse_order->order[step]; k < sparse_order->graph.weights[v]; k++)
            b.position[corrie_elimination_column(sparse_order, v, k)] = next++;
    for (int32_t i = 0; i < rows->rows; i++) {
        if (length_of(rows, i) >= threshold) {
            cut_row(&b, i);
        } else {
            for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++)
                add_entry(&b, rows->indices[k], k, 1);
            end_row(&b, i, 1);
        }
        stretch->first_piece[i + 1] = stretch->rows.rows;
    }
    corrie_free(arena, b.keys);
    corrie_free(arena, b.position);
    return CORRIE_OK;
}

int64_t corrie_stretch_bytes(const corrie_stretch *stretch) {
    const corrie_row_lists *rows = &stretch->rows;
    return 24 * rows->offsets[rows->rows] + 40 * (rows->rows + 1LL) + 32LL * rows->cols;
}

corrie_status corrie_stretch_upload(corrie_arena *arena, const corrie_stretch *on_host, corrie_stretch *uploaded) {
    const int64_t height = on_host->rows.rows, width = on_host->rows.cols, entries = on_host->rows.offsets[height];
    *uploaded = *on_host;
    uploaded->rows.offsets = corrie_backend_clone(arena, on_host->rows.offsets, height + 1, sizeof(int64_t));
    uploaded->rows.indices = corrie_backend_clone(arena, on_host->rows.indices, entries, sizeof(int32_t));
    uploaded->entry_origin = corrie_backend_clone(arena, on_host->entry_origin, entries, sizeof(int32_t));
    uploaded->entry_weight = corrie_backend_clone(arena, on_host->entry_weight, entries, sizeof(double));
    uploaded->row_origin = corrie_backend_clone(arena, on_host->row_origin, height, sizeof(int32_t));
    uploaded->row_weight = corrie_backend_clone(arena, on_host->row_weight, height, sizeof(double));
    uploaded->pieces = corrie_backend_clone(arena, on_host->pieces, height, sizeof(int32_t));
    uploaded->first_piece =
        corrie_backend_clone(arena, on_host->first_piece, on_host->given_rows + 1LL, sizeof(int64_t));
    uploaded->values = corrie_backend_alloc(arena, entries, sizeof(double));
    uploaded->by_row = corrie_backend_alloc(arena, height, sizeof(double));
    uploaded->damping = corrie_backend_alloc(arena, width, sizeof(double));
    uploaded->lengths = corrie_backend_alloc(arena, width, sizeof(double));
    uploaded->by_column = corrie_backend_alloc(arena, width, sizeof(double));
    uploaded->tail = corrie_backend_alloc(arena, width, sizeof(double));
    return arena->status;
}

double *corrie_stretch_pad(const corrie_stretch *stretch, const double *given, double *padded) {
    if (!given)
        return NULL;
    corrie_copy(stretch->context, padded, given, (size_t)stretch->given_cols * sizeof *padded);
    corrie_fill_bytes(stretch->context, padded + stretch->given_cols, 0,
                      (size_t)(stretch->rows.cols - stretch->given_cols) * sizeof *padded);
    return padded;
}

corrie_sparse_qr_values corrie_stretch_values(const corrie_stretch *stretch, const corrie_sparse_qr_values *given) {
    const int32_t links = stretch->rows.cols - stretch->given_cols;
    const int64_t entries = given->rows.entries + 2LL * links;
    corrie_qr_gather(stretch->context, entries, stretch->entry_weight, given->rows.values, stretch->entry_origin,
                     stretch->values);
    /* The new columns' lengths are taken as 1, which is what an index of -1 gathers. */
    corrie_copy(stretch->context, stretch->lengths, given->lengths, (size_t)stretch->given_cols * sizeof(double));
    corrie_fill_bytes(stretch->context, stretch->tail, 0xff, (size_t)links * sizeof(int32_t));
    corrie_qr_gather(stretch->context, links, NULL, NULL, (const int32_t *)stretch->tail,
                     stretch->lengths + stretch->given_cols);
    return (corrie_sparse_qr_values){{stretch->rows.rows, entries, stretch->rows.cols, false, stretch->rows.offsets,
                                      stretch->rows.indices, .values = stretch->values},
                                     corrie_stretch_pad(stretch, given->damping, stretch->damping),
                                     stretch->lengths,
                                     given->tolerance};
}

void corrie_stretch_spread(const corrie_stretch *stretch, const double *b) {
    corrie_qr_gather(stretch->context, stretch->rows.rows, stretch->row_weight, b, stretch->row_origin,
                     stretch->by_row);
}

void corrie_stretch_collect(const corrie_stretch *stretch, double *x) {
    const corrie_rows pieces = {stretch->given_rows,  stretch->rows.rows, stretch->rows.rows,           false,
                                stretch->first_piece, stretch->pieces,    .values = stretch->row_weight};
    corrie_sum_rows(stretch->context, &(corrie_row_sums){CORRIE_ROW_PRODUCTS, stretch->given_rows, x, pieces,
                                                         .products = {.x = stretch->by_row}});
}
