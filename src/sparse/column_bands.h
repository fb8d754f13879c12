/* A second copy of a matrix whose columns are scattered, for the CPU's products.
 *
 * Row by row, such a product reads x at random, and nearly every read misses a core's own cache. Here the rows are cut
 * into bands whose sums fit in that cache, and a band's entries are sorted by column. x is then read in order, and the
 * random accesses go to the sums. */
#ifndef CORRIE_SPARSE_COLUMN_BANDS_H
#define CORRIE_SPARSE_COLUMN_BANDS_H

#include "sparse/storage.h"

typedef struct corrie_column_bands {
    int64_t count, band_rows; /* no bands if the copy was not made */
    int32_t *columns;
    uint16_t *rows;    /* within the band */
    uint32_t *sources; /* each entry's place among the band's in the CSR */
    void *values;
    double *sums, *dots; /* for each row, and for each band */
} corrie_column_bands;

/* Leaves *bands empty if memory is short or a band has 2^32 entries. */
corrie_status corrie_column_bands_create(corrie_arena *arena, const corrie_csr *csr, corrie_column_bands *bands);

/* Takes the CSR's present values. */
void corrie_column_bands_refresh(const corrie_column_bands *bands, const corrie_csr *csr);

void corrie_column_bands_multiply(const corrie_column_bands *bands, const corrie_csr *csr,
                                  const corrie_product *product);

#endif
