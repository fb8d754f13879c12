/* The GPU's format. A matrix is a list of panels, each a run of rows in one block of memory that can be moved whole.
 *
 * A panel is cut into slices of 32 rows, a warp to each, and nothing is padded. A column is stored as its distance from
 * the slice's anchor, in 16 bits if all those of the slice fit. The pattern decides between two kinds of slice.
 *
 * A plain slice is in CSR order. The warp reads its entries side by side, and each lane then adds up one row's terms.
 *
 * A stencil slice is for rows that repeat one another along the diagonal, as in a grid or a mesh of blocks. The lane is
 * taken off each distance, and rows that then agree share the list of the first, their leader. So they cost little more
 * than their values. A lane reads its own row: the values hold the first entry of every row, then the second of every
 * row that has one, and so on. Half storage has only this kind, as a mirror image needs its entry's row.
 *
 * A row that would hold up its slice is left out of it, and cut into segments, a warp to each. Its entries follow the
 * slice's, in order and with plain columns. */
#ifndef CORRIE_SPARSE_PANEL_H
#define CORRIE_SPARSE_PANEL_H

#include "sparse/storage.h"

CORRIE_BEGIN_C

enum {
    CORRIE_SLICE_ROWS = 32,
    CORRIE_LONGEST_SHORT_ROW = 128,
    CORRIE_SEGMENT_ENTRIES = 512,
    CORRIE_LONG_ROW = 255 /* in place of a length */
};

/* Positions in a panel count values, or 32-bit words of indices. */
typedef struct __attribute__((aligned(16))) corrie_slice {
    int32_t first_value, first_word;
    int32_t anchor;
    uint32_t count : 16; /* of its entries, without those of long rows */
    uint32_t width : 8;  /* the most in one row */
    uint32_t narrow : 1, stencil : 1;
} corrie_slice;

typedef struct __attribute__((aligned(2))) corrie_slice_row {
    uint8_t length, leader;
} corrie_slice_row;

typedef struct __attribute__((aligned(16))) corrie_segment {
    int32_t first_value, first_word;
    int32_t count;
    int32_t row;                /* in the panel */
    int32_t first_part, parts;  /* the segments of that row */
    int32_t first_csr_position; /* in the panel */
} corrie_segment;

typedef struct corrie_panel {
    int64_t first_row, first_entry;
    int32_t rows, count;
    int32_t slice_count, segment_count, word_count;
    bool single;
    bool resident; /* or else in page-locked host memory */
    char *memory;
} corrie_panel;

/* The arrays of a panel, in the order in which they lie. A product reads all but the last. */
typedef struct corrie_panel_view {
    void *values;
    corrie_slice *slices;
    corrie_slice_row *slice_rows;
    corrie_segment *segments;
    int32_t *words;
    int32_t *offsets; /* of the rows as CSR */
    int32_t first_row, rows, count, slice_count, segment_count, word_count;
} corrie_panel_view;

/* Bytes from the start of a panel to each array after the values, and to its end. */
typedef struct corrie_panel_layout {
    int64_t slices, slice_rows, segments, words, offsets, end;
} corrie_panel_layout;

static inline corrie_panel_layout corrie_panel_layout_of(const corrie_panel *panel) {
    corrie_panel_layout at;
    at.slices = corrie_round_up((int64_t)panel->count * (panel->single ? 4 : 8), 32);
    at.slice_rows = at.slices + corrie_round_up(panel->slice_count * (int64_t)sizeof(corrie_slice), 32);
    at.segments = at.slice_rows + panel->slice_count * (int64_t)(CORRIE_SLICE_ROWS * sizeof(corrie_slice_row));
    at.words = corrie_round_up(at.segments + panel->segment_count * (int64_t)sizeof(corrie_segment), 128);
    at.offsets = at.words + (panel->word_count + (int64_t)CORRIE_LONGEST_SHORT_ROW) *
                                (int64_t)sizeof(int32_t); /* lists are over-read */
    at.end = at.offsets + (panel->rows + INT64_C(1)) * (int64_t)sizeof(int32_t);
    return at;
}

/* `memory` is the panel's own, or a copy of it. */
static inline corrie_panel_view corrie_panel_view_of(const corrie_panel *panel, char *memory) {
    const corrie_panel_layout at = corrie_panel_layout_of(panel);
    const corrie_panel_view view = {memory,
                                    (corrie_slice *)(memory + at.slices),
                                    (corrie_slice_row *)(memory + at.slice_rows),
                                    (corrie_segment *)(memory + at.segments),
                                    (int32_t *)(memory + at.words),
                                    (int32_t *)(memory + at.offsets),
                                    (int32_t)panel->first_row,
                                    panel->rows,
                                    panel->count,
                                    panel->slice_count,
                                    panel->segment_count,
                                    panel->word_count};
    return view;
}

/* What measuring a panel leaves for packing it, in device memory. `offsets` and `columns` are the panel's part of the
 * CSR: the offsets as in the whole matrix, and the columns from its first entry. */
typedef struct corrie_panel_plan {
    const int64_t *offsets;
    const int32_t *columns;
    corrie_slice *slices;
    corrie_slice_row *slice_rows;
    int64_t *sizes; /* of each slice and one more: segments * 2^32 + words. Packing needs them scanned */
} corrie_panel_plan;

/* Where the warps of a long row leave their sums: one of each for every segment. Both are 0 between products. */
typedef struct corrie_row_parts {
    long long *sums;
    unsigned *arrived;
} corrie_row_parts;

/* All of these only queue work, on device memory. */
void corrie_panel_measure(const corrie_storage *storage, const corrie_panel *panel, const corrie_panel_plan *plan);
void corrie_panel_pack(const corrie_storage *storage, const corrie_panel *panel, const corrie_panel_plan *plan,
                       const corrie_panel_view *view);

/* Between the panel and its part of a CSR. */
void corrie_panel_set_values(const corrie_storage *storage, const corrie_panel_view *view, const void *values);
void corrie_panel_unpack(const corrie_storage *storage, const corrie_panel_view *view, int64_t first_entry,
                         int64_t *offsets, int32_t *columns, void *values); /* into those that are not NULL */
void corrie_panel_get_blocks(const corrie_storage *storage, const corrie_panel_view *view,
                             const corrie_block_target *target);

/* The panel's rows of a product. The panel at row 0 sets the dot, and later ones add to it. With half storage it only
 * adds to y, and beta is not used. */
void corrie_panel_multiply(const corrie_storage *storage, const corrie_panel_view *view, const corrie_row_parts *parts,
                           const corrie_product *product);

CORRIE_END_C

#endif
