/* A matrix on the CPU whose columns are scattered.
 *
 * Row by row, a product with it would read x at random, and nearly every read would miss a core's own cache. Here the
 * rows are cut into bands whose sums fit in that cache, and a band into tiles of columns. The tiles are taken in turn,
 * so x is read in order, and the random accesses go to the sums. An entry's row and column within its tile share one
 * word, so the matrix is no larger than as CSR.
 *
 * A tile's entries are in CSR order. Each row's terms are therefore added from left to right however the bands are cut,
 * and the cut may follow the cache and the threads without changing a bit. */
#include <omp.h>
#include <string.h>
#include <unistd.h>

#include "sparse/product_cpu.h"
#include "sparse/scatter.h"

enum {
    COLUMN_BITS = 14, /* of a word; the row has the rest */
    MOST_BAND_ROWS = 1 << (32 - COLUMN_BITS),
    USUAL_BAND_ROWS = 1 << 15,
    USUAL_BANDS = 64,
    LEAST_TILE_BITS = 11, /* x for such a tile stays in the level-1 cache */
    WANTED_TILES = 4096,  /* sorting into more is slow */
    LEAST_TILE_ENTRIES = 16,
    STEP = 8, /* entries between prefetches */
    PREFETCH_ENTRIES = 256
};

typedef struct banded_storage {
    corrie_storage base;
    int64_t *offsets; /* as in CSR */
    uint32_t *words;
    void *values;
    int64_t band_count, tile_count;
    int tile_bits;
    int64_t *first_rows;  /* of each band, and their end */
    int64_t *tile_starts; /* for each band: where each of its tiles starts, their end, and a spare */
    int64_t most_rows;
    void *work; /* for each thread, 8 bytes for each of `most_rows` */
} banded_storage;

typedef struct band {
    int64_t first_row, rows;
    int64_t *tile_starts;
} band;

static band band_at(const banded_storage *storage, int64_t number) {
    const int64_t *first = storage->first_rows + number;
    return (band){first[0], first[1] - first[0], storage->tile_starts + number * (storage->tile_count + 2)};
}

static int threads_for(const banded_storage *storage) {
    return storage->base.vectors.context->threads;
}

static void *own_work(const banded_storage *storage) {
    return (char *)storage->work + omp_get_thread_num() * storage->most_rows * 8;
}

static int64_t row_in_band(uint32_t word) {
    return word >> COLUMN_BITS;
}

static int64_t column_in_tile(uint32_t word) {
    return word & ((1U << COLUMN_BITS) - 1);
}

static int tile_bits_for(const corrie_csr *csr) {
    int bits = LEAST_TILE_BITS;
    while (bits < COLUMN_BITS && csr->cols >> bits > WANTED_TILES)
        bits++;
    return bits;
}

/* The choice sets the bits, so it counts on usual bands, not on this machine's. */
static bool would_fill_tiles(const corrie_csr *csr) {
    const int64_t tiles = corrie_max(csr->rows / USUAL_BAND_ROWS, USUAL_BANDS) * (csr->cols >> tile_bits_for(csr));
    return csr->count >= LEAST_TILE_ENTRIES * tiles;
}

/* The rows whose sums take a quarter of a core's level-2 cache. The entries and x pass through the rest, and another
 * thread may share it. */
static int64_t rows_for_cache(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    const int64_t rows = sysconf(_SC_LEVEL2_CACHE_SIZE) / (4 * (int64_t)sizeof(double));
    return corrie_max(USUAL_BAND_ROWS, corrie_min(rows, MOST_BAND_ROWS / 2));
#else
    return USUAL_BAND_ROWS;
#endif
}

/* Each thread gets equally many bands of equal work, and as few as the cache allows, since each band reads all of x. A
 * band with far more rows than that is cut again. */
static corrie_status cut_into_bands(banded_storage *storage, const corrie_csr *csr) {
    const int64_t wanted_rows = rows_for_cache(), work = corrie_work_before(csr, csr->rows);
    const int64_t shares = corrie_round_up(corrie_ceil_div(csr->rows, wanted_rows), threads_for(storage));
    int64_t *first_rows = storage->first_rows =
        corrie_host_zeros(&storage->base.arena, 2 * shares + 1, sizeof(int64_t));
    CORRIE_TRY(storage->base.arena.status);
    for (int64_t share = 1, row = 0; share <= shares; share++) {
        const int64_t end = corrie_row_at_work(csr, corrie_ceil_div(work, shares) * share);
        while (row < end) {
            const int64_t rows = corrie_min(end - row, 2 * wanted_rows);
            storage->most_rows = corrie_max(storage->most_rows, rows);
            first_rows[++storage->band_count] = row += rows;
        }
    }
    return CORRIE_OK;
}

/* A counting sort by tile. The counts lie two places on, so that the cursors end as the starts. */
static void pack_band(const banded_storage *storage, const corrie_csr *csr, band at) {
    const int64_t *offsets = csr->offsets + at.first_row;
    const int bits = storage->tile_bits;
    int64_t *next = at.tile_starts + 1;
    for (int64_t entry = offsets[0], end = offsets[at.rows]; entry < end; entry++)
        next[(csr->columns[entry] >> bits) + 1]++;
    at.tile_starts[0] = next[0] = offsets[0];
    for (int64_t tile = 1; tile < storage->tile_count; tile++)
        next[tile] += next[tile - 1];
    for (int64_t row = 0; row < at.rows; row++)
        for (int64_t entry = offsets[row], end = offsets[row + 1]; entry < end; entry++) {
            const uint32_t column = (uint32_t)csr->columns[entry];
            const int64_t place = next[column >> bits]++;
            storage->words[place] = (uint32_t)row << COLUMN_BITS | (column & ((1U << bits) - 1));
            corrie_set_real(storage->values, place, corrie_real_at(csr->values, entry, csr->single), csr->single);
        }
}

static corrie_status create(corrie_storage *base, const corrie_csr *csr) {
    banded_storage *storage = (banded_storage *)base;
    corrie_arena *arena = &base->arena;
    bool scattered = false;
    CORRIE_TRY(corrie_csr_is_scattered(csr, &scattered));
    if (!scattered || base->half || !would_fill_tiles(csr))
        return CORRIE_OK;
    base->format = "column bands";
    base->updates = true;
    storage->tile_bits = tile_bits_for(csr);
    storage->tile_count = corrie_ceil_div(csr->cols, INT64_C(1) << storage->tile_bits);
    CORRIE_TRY(cut_into_bands(storage, csr));
    storage->offsets = corrie_backend_clone(arena, csr->offsets, csr->rows + 1, sizeof *csr->offsets);
    storage->words = corrie_backend_alloc(arena, csr->count, sizeof *storage->words);
    storage->values = corrie_backend_alloc(arena, csr->count, corrie_storage_real_size(base));
    storage->tile_starts =
        corrie_backend_zeros(arena, storage->band_count * (storage->tile_count + 2), sizeof(int64_t));
    storage->work = corrie_backend_alloc(arena, threads_for(storage) * storage->most_rows, 8);
    CORRIE_TRY(arena->status);
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(storage))
    for (int64_t number = 0; number < storage->band_count; number++)
        pack_band(storage, csr, band_at(storage, number));
    return CORRIE_OK;
}

/* Each row's entries come in their own order, so a cursor for each row gives their places in CSR. */
static int64_t *start_cursors(const banded_storage *storage, band at) {
    return memcpy(own_work(storage), storage->offsets + at.first_row, (size_t)at.rows * sizeof *storage->offsets);
}

static corrie_status set_values(corrie_storage *base, const corrie_csr *csr) {
    const banded_storage *storage = (banded_storage *)base;
    const bool single = base->vectors.single;
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(storage))
    for (int64_t number = 0; number < storage->band_count; number++) {
        const band at = band_at(storage, number);
        int64_t *cursors = start_cursors(storage, at);
        for (int64_t place = at.tile_starts[0], end = at.tile_starts[storage->tile_count]; place < end; place++)
            corrie_set_real(storage->values, place,
                            corrie_real_at(csr->values, cursors[row_in_band(storage->words[place])]++, single), single);
    }
    return CORRIE_OK;
}

static int32_t column_at(const banded_storage *storage, int64_t tile, int64_t place) {
    return (int32_t)((tile << storage->tile_bits) + column_in_tile(storage->words[place]));
}

static void unpack_band(const banded_storage *storage, const corrie_csr *csr, band at) {
    const bool single = storage->base.vectors.single;
    int64_t *cursors = start_cursors(storage, at);
    for (int64_t tile = 0; tile < storage->tile_count; tile++)
        for (int64_t place = at.tile_starts[tile], end = at.tile_starts[tile + 1]; place < end; place++) {
            const int64_t entry = cursors[row_in_band(storage->words[place])]++;
            if (csr->columns)
                csr->columns[entry] = column_at(storage, tile, place);
            if (csr->values)
                corrie_set_real(csr->values, entry, corrie_real_at(storage->values, place, single), single);
        }
}

static corrie_status unpack(corrie_storage *base, const corrie_csr *csr) {
    const banded_storage *storage = (banded_storage *)base;
    if (csr->offsets)
        corrie_copy(base->vectors.context, csr->offsets, storage->offsets,
                    (size_t)(base->vectors.count + 1) * sizeof *csr->offsets);
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(storage))
    for (int64_t number = 0; number < storage->band_count; number++)
        unpack_band(storage, csr, band_at(storage, number));
    return CORRIE_OK;
}

/* Meanwhile it asks for the next tile's part of x, unless few of those lines would be used. */
CORRIE_ALWAYS_INLINE void add_tile(const banded_storage *storage, const int64_t *start, const char *x, double *sums,
                                   bool single) {
    const int64_t size = single ? sizeof(float) : sizeof(double), x_bytes = size << storage->tile_bits, end = start[1];
    const uint32_t *words = storage->words;
    const void *values = storage->values;
    const int64_t lines = x_bytes / CORRIE_LINE_BYTES, steps = (end - start[0]) / STEP;
    const int64_t lines_a_step = lines <= steps * STEP ? corrie_ceil_div(lines, steps) : 0;
    int64_t place = start[0];
    for (int64_t line = 0; place + STEP <= end; place += STEP) {
        corrie_prefetch(values, (place + PREFETCH_ENTRIES) * size);
        corrie_prefetch(words, (place + PREFETCH_ENTRIES) * (int64_t)sizeof *words);
        for (const int64_t stop = corrie_min(line + lines_a_step, lines); line < stop; line++)
            corrie_prefetch(x, x_bytes + line * CORRIE_LINE_BYTES);
        for (int k = 0; k < STEP; k++)
            sums[row_in_band(words[place + k])] +=
                corrie_real_at(values, place + k, single) * corrie_real_at(x, column_in_tile(words[place + k]), single);
    }
    for (; place < end; place++)
        sums[row_in_band(words[place])] +=
            corrie_real_at(values, place, single) * corrie_real_at(x, column_in_tile(words[place]), single);
}

static void multiply_band(const banded_storage *storage, band at, const corrie_product *product) {
    const bool single = storage->base.vectors.single;
    const size_t x_bytes = corrie_storage_real_size(&storage->base) << storage->tile_bits;
    double *sums = memset(own_work(storage), 0, (size_t)at.rows * sizeof *sums);
    for (int64_t tile = 0; tile < storage->tile_count; tile++) {
        const char *x = (const char *)product->x + (size_t)tile * x_bytes;
        if (single)
            add_tile(storage, at.tile_starts + tile, x, sums, true);
        else
            add_tile(storage, at.tile_starts + tile, x, sums, false);
    }
    corrie_finish_rows(product, at.first_row, at.rows, sums, single);
}

/* The dot takes a pass of its own, whose order does not depend on the cut. */
static void multiply(corrie_storage *base, const corrie_product *given) {
    if (given->stop && *given->stop)
        return;
    const banded_storage *storage = (banded_storage *)base;
    corrie_product product = corrie_product_with_factors(given);
    product.dot = NULL;
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(storage))
    for (int64_t number = 0; number < storage->band_count; number++)
        multiply_band(storage, band_at(storage, number), &product);
    if (given->dot)
        corrie_vector_dot(&base->vectors, given->factors ? given->y : given->x, given->y, given->dot, NULL);
}

static void diagonal_blocks(corrie_storage *base, int block_size, void *blocks) {
    const banded_storage *storage = (banded_storage *)base;
    const corrie_block_target target = {blocks, base->vectors.count, block_size, base->vectors.single, false};
#pragma omp parallel for schedule(dynamic) num_threads(threads_for(storage))
    for (int64_t number = 0; number < storage->band_count; number++) {
        const band at = band_at(storage, number);
        const int64_t first = corrie_max(at.first_row - block_size, 0) >> storage->tile_bits;
        const int64_t last =
            corrie_min((at.first_row + at.rows + block_size) >> storage->tile_bits, storage->tile_count - 1);
        for (int64_t tile = first; tile <= last; tile++)
            for (int64_t place = at.tile_starts[tile]; place < at.tile_starts[tile + 1]; place++)
                corrie_keep_if_in_block(&target, (int32_t)(at.first_row + row_in_band(storage->words[place])),
                                        column_at(storage, tile, place), storage->values, place);
    }
}

/* The order of the values depends on the cut, so their squares are summed from a copy in CSR order. */
static corrie_status norm(corrie_storage *base, double *result) {
    corrie_arena scratch = {.context = base->vectors.context};
    corrie_vectors values = base->vectors;
    values.count = base->count;
    const corrie_csr csr = {.values = corrie_backend_alloc(&scratch, base->count, corrie_storage_real_size(base))};
    CORRIE_TRY(scratch.status);
    const corrie_status status = unpack(base, &csr);
    corrie_vector_norm(&values, csr.values, result);
    corrie_arena_release(&scratch);
    return status;
}

const corrie_storage_steps corrie_bands_cpu = {.size = sizeof(banded_storage),
                                               .create = create,
                                               .set_values = set_values,
                                               .unpack = unpack,
                                               .multiply = multiply,
                                               .diagonal_blocks = diagonal_blocks,
                                               .norm = norm};
