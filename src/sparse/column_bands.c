#include "sparse/column_bands.h"

#include <string.h>

enum {
    LEAST_BAND_ROWS = 8192,
    MOST_BAND_ROWS = 65536,
    WANTED_BANDS = 32, /* enough to share out; fewer read x fewer times */
    BUCKETS = 8192,    /* entries are sorted by ranges of columns, which is all that the cache needs */
    PREFETCH_ENTRIES = 256,
    SPARE_VECTORS = 16 /* room that is left for a solver */
};

typedef struct band {
    int64_t first_row, end_row, first, end;
} band;

static band band_at(const corrie_column_bands *bands, const corrie_csr *csr, int64_t number) {
    const int64_t first_row = number * bands->band_rows, end_row = corrie_min(csr->rows, first_row + bands->band_rows);
    return (band){first_row, end_row, csr->offsets[first_row], csr->offsets[end_row]};
}

/* A counting sort. It is stable, so each row's terms are still added from left to right. */
static void sort_band(const corrie_column_bands *bands, const corrie_csr *csr, band at) {
    int shift = 0;
    while ((csr->cols - 1) >> shift >= BUCKETS)
        shift++;
    uint32_t next[BUCKETS + 1] = {0};
    for (int64_t entry = at.first; entry < at.end; entry++)
        next[(csr->columns[entry] >> shift) + 1]++;
    for (int bucket = 1; bucket < BUCKETS; bucket++)
        next[bucket] += next[bucket - 1];
    for (int64_t row = at.first_row; row < at.end_row; row++)
        for (int64_t entry = csr->offsets[row]; entry < csr->offsets[row + 1]; entry++) {
            const int64_t place = at.first + next[csr->columns[entry] >> shift]++;
            bands->columns[place] = csr->columns[entry];
            bands->rows[place] = (uint16_t)(row - at.first_row);
            bands->sources[place] = (uint32_t)(entry - at.first);
        }
}

corrie_status corrie_column_bands_create(corrie_arena *arena, const corrie_csr *csr, corrie_column_bands *bands) {
    const int64_t real_size = csr->single ? sizeof(float) : sizeof(double), room = csr->count + PREFETCH_ENTRIES;
    corrie_column_bands made = {
        .band_rows = corrie_max(LEAST_BAND_ROWS, corrie_min(MOST_BAND_ROWS, corrie_ceil_div(csr->rows, WANTED_BANDS)))};
    made.count = corrie_ceil_div(csr->rows, made.band_rows);
    for (int64_t number = 0; number < made.count; number++)
        if (band_at(&made, csr, number).end - band_at(&made, csr, number).first > UINT32_MAX)
            return CORRIE_OK;
    if (!corrie_memory_fits(arena->context,
                            room * (10 + real_size) + corrie_max(csr->rows, csr->cols) * 8 * SPARE_VECTORS))
        return CORRIE_OK;

    made.columns = corrie_backend_alloc(arena, room, sizeof *made.columns);
    made.rows = corrie_backend_alloc(arena, room, sizeof *made.rows);
    made.sources = corrie_backend_alloc(arena, csr->count, sizeof *made.sources);
    made.values = corrie_backend_alloc(arena, room, (size_t)real_size);
    made.sums = corrie_backend_alloc(arena, csr->rows, sizeof *made.sums);
    made.dots = corrie_backend_alloc(arena, made.count, sizeof *made.dots);
    CORRIE_TRY(arena->status);
    memset(made.columns + csr->count, 0, PREFETCH_ENTRIES * sizeof *made.columns);
#pragma omp parallel for schedule(dynamic) num_threads(csr->place->threads)
    for (int64_t number = 0; number < made.count; number++)
        sort_band(&made, csr, band_at(&made, csr, number));
    *bands = made;
    corrie_column_bands_refresh(bands, csr);
    return CORRIE_OK;
}

void corrie_column_bands_refresh(const corrie_column_bands *bands, const corrie_csr *csr) {
#pragma omp parallel for schedule(dynamic) num_threads(csr->place->threads) if (bands->count > 1)
    for (int64_t number = 0; number < bands->count; number++) {
        const band at = band_at(bands, csr, number);
        for (int64_t place = at.first; place < at.end; place++)
            corrie_set_real(bands->values, place,
                            corrie_real_at(csr->values, at.first + bands->sources[place], csr->single), csr->single);
    }
}

/* Returns the band's part of the dot, if that is wanted. */
CORRIE_ALWAYS_INLINE double multiply_band(corrie_column_bands bands, band at, corrie_product product, bool single) {
    const int64_t real_size = single ? sizeof(float) : sizeof(double);
    double *sums = memset(bands.sums + at.first_row, 0, (size_t)(at.end_row - at.first_row) * sizeof *sums);
    for (int64_t first = at.first; first < at.end; first += 8) {
        __builtin_prefetch((const char *)bands.values + (first + PREFETCH_ENTRIES) * real_size);
        __builtin_prefetch(bands.columns + first + PREFETCH_ENTRIES);
        __builtin_prefetch(bands.rows + first + PREFETCH_ENTRIES);
        for (int64_t entry = first, end = corrie_min(first + 8, at.end); entry < end; entry++) {
            __builtin_prefetch((const char *)product.x + bands.columns[entry + PREFETCH_ENTRIES / 2] * real_size);
            sums[bands.rows[entry]] +=
                corrie_real_at(bands.values, entry, single) * corrie_real_at(product.x, bands.columns[entry], single);
        }
    }
    double dot = 0;
    for (int64_t row = at.first_row; row < at.end_row; row++)
        dot += corrie_finish_row(&product, row, sums[row - at.first_row], single);
    return dot;
}

void corrie_column_bands_multiply(const corrie_column_bands *bands, const corrie_csr *csr,
                                  const corrie_product *product) {
#pragma omp parallel for schedule(dynamic) num_threads(csr->place->threads) if (bands->count > 1)
    for (int64_t number = 0; number < bands->count; number++) {
        const band at = band_at(bands, csr, number);
        bands->dots[number] =
            csr->single ? multiply_band(*bands, at, *product, true) : multiply_band(*bands, at, *product, false);
    }
    if (!product->dot)
        return;
    *product->dot = 0;
    for (int64_t number = 0; number < bands->count; number++)
        *product->dot += bands->dots[number];
}
