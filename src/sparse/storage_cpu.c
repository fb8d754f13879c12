/* The CPU keeps CSR, split into parts of equal work that depend on the pattern alone. */
#include <stdlib.h>
#include <string.h>

#include "sparse/column_bands.h"

enum {
    MOST_PARTS = 1024,
    LEAST_PART_WORK = 8192,
    ROW_WORK = 2, /* a row costs about as much as two entries */
    PREFETCH_ENTRIES = 384,
    PREFETCH_FACTORS = 64,
    SAMPLE_ROWS = 128,
    FAR_COLUMNS = 32768 /* x this far from where the last row read is not in a core's own cache */
};

/* What would hold up a part's product. */
typedef enum row_kind {
    EVEN_ROWS,
    UNEVEN_ROWS,   /* the ends of its loops, which cannot be predicted */
    SCATTERED_ROWS /* its reads of x */
} row_kind;

typedef struct cpu_storage {
    corrie_storage base;
    corrie_csr csr;
    int64_t parts;
    int64_t first_rows[MOST_PARTS + 1];
    row_kind kinds[MOST_PARTS];
    corrie_column_bands bands; /* products use these, if there are any */
} cpu_storage;

static void split_rows(cpu_storage *storage, const corrie_csr *csr) {
    const int64_t work = csr->count + ROW_WORK * csr->rows;
    storage->parts = corrie_max(1, corrie_min(work / LEAST_PART_WORK, MOST_PARTS));
    int64_t row = 0;
    for (int64_t part = 1; part < storage->parts; part++) {
        while (csr->offsets[row] + ROW_WORK * row < work / storage->parts * part)
            row++;
        storage->first_rows[part] = row;
    }
    storage->first_rows[storage->parts] = csr->rows;
}

/* Compares each of the first rows with the one before. */
static row_kind kind_of_rows(const corrie_csr *csr, int64_t first, int64_t end) {
    int64_t rows = 0, uneven = 0, entries = 0, far = 0;
    for (int64_t row = first + 1; row < end && rows < SAMPLE_ROWS; row++, rows++) {
        const int64_t *at = csr->offsets + row, length = at[1] - at[0], last_length = at[0] - at[-1];
        uneven += length != last_length;
        for (int64_t k = 0; k < corrie_min(corrie_min(length, last_length), 8); k++, entries++)
            far += abs(csr->columns[at[0] + k] - csr->columns[at[-1] + k]) > FAR_COLUMNS;
    }
    if (2 * far > entries)
        return SCATTERED_ROWS;
    return 4 * uneven > rows ? UNEVEN_ROWS : EVEN_ROWS;
}

/* Copies the arrays that both have. */
static void copy_csr(const cpu_storage *storage, const corrie_csr *to, const corrie_csr *from, const int64_t *offsets) {
    const size_t size = corrie_storage_real_size(&storage->base);
#pragma omp parallel for schedule(static) num_threads(storage->csr.place->threads) if (storage->parts > 2)
    for (int64_t part = 0; part < storage->parts; part++) {
        const int64_t first = storage->first_rows[part], end = storage->first_rows[part + 1];
        const size_t begin = (size_t)offsets[first], count = (size_t)offsets[end] - begin;
        if (to->offsets && from->offsets)
            memcpy(to->offsets + first, offsets + first,
                   (size_t)(end - first + (part + 1 == storage->parts)) * sizeof *offsets);
        if (to->columns && from->columns)
            memcpy(to->columns + begin, from->columns + begin, count * sizeof *to->columns);
        if (to->values)
            memcpy((char *)to->values + begin * size, (const char *)from->values + begin * size, count * size);
    }
}

static corrie_status create(corrie_storage *base, const corrie_csr *csr) {
    cpu_storage *storage = (cpu_storage *)base;
    base->format = "csr";
    base->updates = !base->half;
    storage->csr = *csr;
    storage->csr.offsets = corrie_backend_alloc(&base->arena, csr->rows + 1, sizeof *csr->offsets);
    storage->csr.columns = corrie_backend_alloc(&base->arena, csr->count + PREFETCH_ENTRIES, sizeof *csr->columns);
    storage->csr.values =
        corrie_backend_alloc(&base->arena, csr->count + PREFETCH_ENTRIES, corrie_storage_real_size(base));
    CORRIE_TRY(base->arena.status);
    const size_t size = corrie_storage_real_size(base); /* products read a little past the end */
    memset(storage->csr.columns + csr->count, 0, PREFETCH_ENTRIES * sizeof *csr->columns);
    memset((char *)storage->csr.values + (size_t)csr->count * size, 0, PREFETCH_ENTRIES * size);
    split_rows(storage, csr);
    int64_t scattered = 0;
    for (int64_t part = 0; part < storage->parts; part++) {
        storage->kinds[part] = kind_of_rows(csr, storage->first_rows[part], storage->first_rows[part + 1]);
        scattered += storage->kinds[part] == SCATTERED_ROWS;
    }
    copy_csr(storage, &storage->csr, csr, csr->offsets);
    if (2 * scattered > storage->parts && !base->half)
        CORRIE_TRY(corrie_column_bands_create(&base->arena, &storage->csr, &storage->bands));
    if (storage->bands.count > 0)
        base->format = "column bands";
    return CORRIE_OK;
}

static corrie_status set_values(corrie_storage *base, const corrie_csr *csr) {
    const cpu_storage *storage = (cpu_storage *)base;
    copy_csr(storage, &storage->csr, &(corrie_csr){.values = csr->values}, storage->csr.offsets);
    corrie_column_bands_refresh(&storage->bands, &storage->csr);
    return CORRIE_OK;
}

static corrie_status unpack(corrie_storage *base, const corrie_csr *csr) {
    const cpu_storage *storage = (cpu_storage *)base;
    copy_csr(storage, csr, &storage->csr, storage->csr.offsets);
    return CORRIE_OK;
}

CORRIE_ALWAYS_INLINE double term(const corrie_csr *csr, int64_t entry, const void *x, bool single) {
    return corrie_real_at(csr->values, entry, single) * corrie_real_at(x, csr->columns[entry], single);
}

/* The hardware's own prefetching stops at each page, and a core then has too few reads in flight. */
CORRIE_ALWAYS_INLINE void prefetch(const corrie_csr *csr, int64_t entry, bool single) {
    __builtin_prefetch((const char *)csr->values + (entry + PREFETCH_ENTRIES) * (single ? 4 : 8));
    __builtin_prefetch(csr->columns + entry + PREFETCH_ENTRIES);
}

CORRIE_ALWAYS_INLINE void prefetch_factors(const corrie_csr *csr, int64_t entry, int count, const void *x,
                                           bool single) {
    for (int k = 0; k < count; k++)
        __builtin_prefetch((const char *)x + (int64_t)csr->columns[entry + PREFETCH_FACTORS + k] * (single ? 4 : 8));
}

/* The term, or 0 from `end` on, without a branch. */
CORRIE_ALWAYS_INLINE double term_before(const corrie_csr *csr, int64_t entry, int64_t end, const void *x, bool single) {
    union {
        double value;
        int64_t bits;
    } kept = {term(csr, entry, x, single)};
    kept.bits &= -(int64_t)(entry < end);
    return kept.value;
}

/* Uneven rows always end with a step of four, so that rows of similar length take the same branches. */
CORRIE_ALWAYS_INLINE double row_times(const corrie_csr *csr, int64_t row, const void *x, bool single, row_kind kind) {
    int64_t entry = csr->offsets[row];
    const int64_t end = csr->offsets[row + 1];
    double even = 0, odd = 0;
    for (; entry + 4 + (kind == UNEVEN_ROWS) <= end; entry += 4) {
        prefetch(csr, entry, single);
        if (kind == SCATTERED_ROWS)
            prefetch_factors(csr, entry, 4, x, single);
        even += term(csr, entry, x, single) + term(csr, entry + 2, x, single);
        odd += term(csr, entry + 1, x, single) + term(csr, entry + 3, x, single);
    }
    if (kind == UNEVEN_ROWS) {
        even += term_before(csr, entry, end, x, single) + term_before(csr, entry + 2, end, x, single);
        odd += term_before(csr, entry + 1, end, x, single) + term_before(csr, entry + 3, end, x, single);
        return even + odd;
    }
    for (; entry < end; entry++) {
        if (kind == SCATTERED_ROWS)
            prefetch_factors(csr, entry, 1, x, single);
        even += term(csr, entry, x, single);
    }
    return even + odd;
}

/* Returns the rows' part of the dot, if that is wanted. */
CORRIE_ALWAYS_INLINE double multiply_rows(corrie_csr csr, corrie_product product, int64_t first, int64_t end,
                                          bool single, row_kind kind) {
    double dot = 0;
    for (int64_t row = first; row < end; row++)
        dot += corrie_finish_row(&product, row, row_times(&csr, row, product.x, single, kind), single);
    return dot;
}

CORRIE_ALWAYS_INLINE double multiply_kind(const cpu_storage *storage, const corrie_product *product, int64_t part,
                                          row_kind kind) {
    const int64_t first = storage->first_rows[part], end = storage->first_rows[part + 1];
    return storage->csr.single ? multiply_rows(storage->csr, *product, first, end, true, kind)
                               : multiply_rows(storage->csr, *product, first, end, false, kind);
}

CORRIE_VECTORISED static double multiply_part(const cpu_storage *storage, const corrie_product *product, int64_t part) {
    if (storage->kinds[part] == SCATTERED_ROWS)
        return multiply_kind(storage, product, part, SCATTERED_ROWS);
    if (storage->kinds[part] == UNEVEN_ROWS)
        return multiply_kind(storage, product, part, UNEVEN_ROWS);
    return multiply_kind(storage, product, part, EVEN_ROWS);
}

/* Adds to y[j], for j from `first` up to `end`, what the mirror images of the entries in those columns give. Each y[j]
 * gets its terms in the order of the rows, however the columns are shared out. */
static void add_mirrored(const corrie_csr *csr, const corrie_product *product, int64_t first, int64_t end) {
    const bool single = csr->single;
    for (int64_t row = 0; row < end; row++) {
        const int64_t row_begin = csr->offsets[row];
        const double weight = product->alpha * corrie_real_at(product->x, row, single);
        const int64_t least = corrie_max(first, row + 1);
        for (int64_t entry = csr->offsets[row + 1] - 1; entry >= row_begin && csr->columns[entry] >= least; entry--) {
            const int64_t column = csr->columns[entry];
            if (column < end)
                corrie_set_real(product->y, column,
                                corrie_real_at(product->y, column, single) +
                                    weight * corrie_real_at(csr->values, entry, single),
                                single);
        }
    }
}

static void multiply_lower_triangle(const cpu_storage *storage, const corrie_product *product) {
    const int64_t shares = corrie_min(storage->csr.place->threads, storage->parts);
#pragma omp parallel for schedule(static) num_threads(storage->csr.place->threads) if (storage->parts > 2)
    for (int64_t share = 0; share < shares; share++)
        add_mirrored(&storage->csr, product, storage->first_rows[storage->parts * share / shares],
                     storage->first_rows[storage->parts * (share + 1) / shares]);
    if (product->dot)
        corrie_vector_dot(&storage->base.vectors, product->x, product->y, product->dot, NULL);
}

static void multiply(corrie_storage *base, const corrie_product *given) {
    const cpu_storage *storage = (cpu_storage *)base;
    corrie_product own = *given;
    const corrie_product *product = &own;
    if (own.factors) {
        own.alpha = own.factors[0];
        own.beta = own.factors[1];
    }
    if (product->stop && *product->stop)
        return;
    if (storage->bands.count > 0) {
        corrie_column_bands_multiply(&storage->bands, &storage->csr, product);
        return;
    }
    double dots[MOST_PARTS];
#pragma omp parallel for schedule(dynamic, 2) num_threads(storage->csr.place->threads) if (storage->parts > 2)
    for (int64_t part = 0; part < storage->parts; part++)
        dots[part] = multiply_part(storage, product, part);
    if (base->half) {
        multiply_lower_triangle(storage, product);
    } else if (product->dot) {
        *product->dot = 0;
        for (int64_t part = 0; part < storage->parts; part++)
            *product->dot += dots[part];
    }
}

static void diagonal_blocks(corrie_storage *base, int block_size, void *blocks) {
    const cpu_storage *storage = (cpu_storage *)base;
    const corrie_csr *csr = &storage->csr;
    const corrie_block_target target = {blocks, csr->rows, block_size, csr->single, base->half};
#pragma omp parallel for schedule(static) num_threads(csr->place->threads) if (storage->parts > 2)
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t entry = csr->offsets[row]; entry < csr->offsets[row + 1]; entry++)
            corrie_keep_if_in_block(&target, (int32_t)row, csr->columns[entry], csr->values, entry);
}

static corrie_status norm(corrie_storage *base, double *result) {
    corrie_vectors values = base->vectors;
    values.count = base->count;
    corrie_vector_norm(&values, ((cpu_storage *)base)->csr.values, result);
    return CORRIE_OK;
}

const corrie_storage_steps corrie_storage_cpu = {.size = sizeof(cpu_storage),
                                                 .create = create,
                                                 .set_values = set_values,
                                                 .unpack = unpack,
                                                 .multiply = multiply,
                                                 .diagonal_blocks = diagonal_blocks,
                                                 .norm = norm};
