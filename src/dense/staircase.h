/* The Householder QR factorisation of a forest of fronts, whose rows are sorted by their first entries.
 *
 * A front is cut into panels of 32 columns. A panel is stored row after row, down to the last row that has begun by its
 * end, so the zeros under that staircase take neither memory nor work. R overwrites the upper triangle, and the
 * reflections what lies under it. The rows of R past the front's pivots are copied to its parent as they are finished.
 *
 * A "block" is at most 256 rows of a panel, which are reduced to a triangle by Q = I - V T V' (Schreiber and Van Loan,
 * 1989). A taller panel has several, and further blocks merge their triangles (Demmel, Grigori, Hoemmen and Langou,
 * 2012). The blocks of a "round" are independent.
 *
 * A pivot column that has almost nothing left is "dead" (Heath, 1982). Leaving it out would leave a row over, and
 * change the shape of every front above. So each pivot may have a spare row, which is zero or holds its damping. What
 * remains of a dead column is replaced by a 1 in that row, which says that its unknown is 0, and no shape changes. */
#ifndef CORRIE_DENSE_STAIRCASE_H
#define CORRIE_DENSE_STAIRCASE_H

#include <math.h>

#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_QR_PANEL = 32,
    CORRIE_QR_STRIP = 16,  /* the columns that one task applies a block to */
    CORRIE_QR_CLASSES = 4, /* a block of class k has at most CORRIE_QR_PANEL << k rows */
    CORRIE_QR_BLOCK_ROWS = CORRIE_QR_PANEL << (CORRIE_QR_CLASSES - 1)
};

typedef struct corrie_qr_front {
    int32_t first, width; /* its pivots, among the columns of R */
    int32_t order, height;
    int32_t parent, first_panel;
    int64_t below;  /* its place in the forest's `columns`, `relative` and `destination` */
    int64_t vector; /* its place in a vector that has the rows of every front */
} corrie_qr_front;

typedef struct corrie_qr_panel {
    int64_t offset; /* in the store */
    int32_t height;
    int32_t spare_row; /* that of its first pivot; the others follow */
} corrie_qr_panel;

/* Its rows are runs of 32 that start `stride` apart, and then from number `spare` on, the panel's spare rows. */
typedef struct corrie_qr_block {
    int64_t triangle; /* the place of T, whose columns are packed */
    int32_t front, panel;
    int32_t first_row, stride, rows, spare;
    bool merges;  /* each run is a triangle, under which lie another block's reflections */
    bool is_last; /* of its panel: its triangle is part of R */
} corrie_qr_block;

/* Where the blocks of each class begin, and their tasks, which count from 0 in each round. */
typedef struct corrie_qr_round {
    int32_t blocks[CORRIE_QR_CLASSES + 1], tasks[CORRIE_QR_CLASSES + 1];
} corrie_qr_round;

/* The fronts of one height in the tree, as a range of `by_level`. */
typedef struct corrie_qr_level {
    int32_t begin, end, greatest_order;
} corrie_qr_level;

/* `rounds` and `levels` are in host memory, and the other arrays in back-end memory. */
typedef struct corrie_qr_forest {
    bool single, has_spares;
    int32_t round_count, level_count;
    int64_t store_length;
    const corrie_qr_round *rounds;
    const corrie_qr_level *levels;

    const corrie_qr_front *fronts;
    const corrie_qr_panel *panels;
    const corrie_qr_block *blocks;
    const int32_t *first_task; /* of each block */
    const int32_t *by_level, *child_offsets, *children;

    /* For each column past a front's pivots: its number in R, and in the parent; and the parent's row that receives the
     * row which begins there. */
    const int32_t *columns, *relative, *destination;

    void *store, *triangles;
    double *floors; /* by column of R: it is dead if the square of its pivot is at most this */
    uint64_t *dead; /* their count. Without spare rows, the factor is of no use unless it is 0 */
} corrie_qr_forest;

/* Each queues its work. Vectors are in double precision: y has the rows of every front, x the columns of R, and
 * `passed` is work space beside `columns`. */
typedef struct corrie_staircase_steps {
    void (*factor)(corrie_context *context, const corrie_qr_forest *forest);

    /* y = Q y, or Q'y. The rows of y that fronts pass on are work space. */
    void (*reflect)(corrie_context *context, const corrie_qr_forest *forest, bool transposed, double *y);

    /* x = inverse(R) y, from the pivots' rows of y. */
    void (*substitute_back)(corrie_context *context, const corrie_qr_forest *forest, const double *y, double *x);

    /* x = inverse(R') x, which is also written to the pivots' rows of y. */
    void (*substitute_forward)(corrie_context *context, const corrie_qr_forest *forest, double *x, double *passed,
                               double *y);
} corrie_staircase_steps;

extern const corrie_staircase_steps corrie_staircase_cpu, corrie_staircase_cuda;

/* Of the first `count` columns of a front, those in a panel. */
CORRIE_SHARED int corrie_qr_share(int32_t count, int32_t panel) {
    const int32_t left = count - panel * CORRIE_QR_PANEL;
    return left < 0 ? 0 : left < CORRIE_QR_PANEL ? left : CORRIE_QR_PANEL;
}

/* The distance between a panel's rows, which is even so that entries can be loaded in pairs. */
CORRIE_SHARED int corrie_qr_pitch(const corrie_qr_front *front, int32_t panel) {
    return (corrie_qr_share(front->order, panel) + 1) & ~1;
}

/* The offset in the store of a front's entry. */
CORRIE_SHARED int64_t corrie_qr_place(const corrie_qr_forest *forest, const corrie_qr_front *front, int32_t row,
                                      int32_t column) {
    const int32_t panel = column / CORRIE_QR_PANEL;
    return forest->panels[front->first_panel + panel].offset + (int64_t)row * corrie_qr_pitch(front, panel) +
           column % CORRIE_QR_PANEL;
}

/* The number in R of a front's column. */
CORRIE_SHARED int32_t corrie_qr_column(const corrie_qr_forest *forest, const corrie_qr_front *front, int32_t column) {
    return column < front->width ? front->first + column : forest->columns[front->below + column - front->width];
}

/* The parent's numbers for a row and a column past the pivots. */
CORRIE_SHARED int32_t corrie_qr_parent_row(const corrie_qr_forest *forest, const corrie_qr_front *front, int32_t row) {
    return forest->destination[front->below + row - front->width];
}

CORRIE_SHARED int32_t corrie_qr_parent_column(const corrie_qr_forest *forest, const corrie_qr_front *front,
                                              int32_t column) {
    return forest->relative[front->below + column - front->width];
}

/* The element of x or `passed` that stands for a front's column in a forward substitution. */
CORRIE_SHARED double *corrie_qr_pending(const corrie_qr_front *front, int32_t column, double *x, double *passed) {
    return column < front->width ? x + front->first + column : passed + front->below + column - front->width;
}

/* The strips right of a panel. */
CORRIE_SHARED int32_t corrie_qr_strips(const corrie_qr_front *front, int32_t panel) {
    const int32_t right = front->order - (panel + 1) * CORRIE_QR_PANEL;
    return right > 0 ? (right + CORRIE_QR_STRIP - 1) / CORRIE_QR_STRIP : 0;
}

CORRIE_SHARED int corrie_qr_packed(int row, int column) {
    return column * (column + 1) / 2 + row;
}

/* A block, and what follows from it. */
typedef struct corrie_qr_view {
    corrie_qr_block block;
    corrie_qr_front front;
    corrie_qr_panel panel;
    int32_t corner; /* the panel's first column */
    int columns, pitch, reflections;
    int pivots;     /* the columns that this block may find dead */
    int passed_end; /* it passes on its rows from `pivots` up to this one */
} corrie_qr_view;

CORRIE_SHARED corrie_qr_view corrie_qr_view_of(const corrie_qr_forest *forest, int32_t block) {
    corrie_qr_view view;
    view.block = forest->blocks[block];
    view.front = forest->fronts[view.block.front];
    view.panel = forest->panels[view.front.first_panel + view.block.panel];
    view.corner = view.block.panel * CORRIE_QR_PANEL;
    view.columns = corrie_qr_share(view.front.order, view.block.panel);
    view.pitch = corrie_qr_pitch(&view.front, view.block.panel);
    view.reflections = view.columns < view.block.rows ? view.columns : view.block.rows;
    view.pivots = view.block.is_last ? corrie_qr_share(view.front.width, view.block.panel) : 0;
    view.passed_end = view.block.is_last ? view.reflections : 0;
    return view;
}

/* The front's number for a block's row. */
CORRIE_SHARED int32_t corrie_qr_row(const corrie_qr_view *view, int i) {
    const unsigned run = (unsigned)i / CORRIE_QR_PANEL, within = (unsigned)i % CORRIE_QR_PANEL;
    return i < view->block.spare ? view->block.first_row + (int32_t)(run * view->block.stride + within)
                                 : view->panel.spare_row + i - view->block.spare;
}

/* The offset in the store of a block's row. */
CORRIE_SHARED int64_t corrie_qr_row_place(const corrie_qr_view *view, int i) {
    return view->panel.offset + (int64_t)corrie_qr_row(view, i) * view->pitch;
}

/* The first column of a row that is the block's own. */
CORRIE_SHARED int corrie_qr_row_start(const corrie_qr_view *view, int i) {
    return view->block.merges && i < view->block.spare ? i % CORRIE_QR_PANEL : 0;
}

/* A square below this counts as 0. No column's greatest entry is far from 1. */
CORRIE_SHARED double corrie_qr_negligible(bool single) {
    return single ? 1e-32 : 1e-280;
}

/* I - tau v v' takes [alpha; x] to [beta; 0], where v = [1; scale x]. */
typedef struct corrie_qr_reflector {
    double beta, tau, scale;
} corrie_qr_reflector;

/* `square` is x'x. */
CORRIE_SHARED corrie_qr_reflector corrie_qr_reflector_of(double alpha, double square, bool single) {
    corrie_qr_reflector reflector = {alpha, 0, 0};
    if (square <= corrie_qr_negligible(single))
        return reflector;
    reflector.beta = -copysign(sqrt(alpha * alpha + square), alpha);
    const double top = alpha - reflector.beta, inverse = 1 / (reflector.beta * top);
    reflector.tau = -top * top * inverse;
    reflector.scale = reflector.beta * inverse;
    return reflector;
}

CORRIE_END_C

#endif
