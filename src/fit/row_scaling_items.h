/* One item of each pass of row_scaling.h. */
#ifndef CORRIE_FIT_ROW_SCALING_ITEMS_H
#define CORRIE_FIT_ROW_SCALING_ITEMS_H

#include "core/atomic.h"
#include "core/element.h"
#include "dense/qr.h"
#include "fit/row_scaling.h"

CORRIE_SHARED void summarise_column(const corrie_scaling_pass *pass, int j) {
    const corrie_rows *triangle = &pass->triangle.from;
    double largest = 0, square = 0, gradient = 0;
    for (int i = 0; i <= j; i++)
        largest = fmax(largest, fabs(*corrie_qr_entry(triangle, 0, i, j)));
    const double scale = corrie_qr_scale(largest);
    for (int i = 0; i <= j; i++) {
        const double entry = *corrie_qr_entry(triangle, 0, i, j);
        square += entry * scale * (entry * scale);
        gradient += entry * *corrie_qr_entry(triangle, 0, i, triangle->width);
    }
    pass->vectors.norms[j] = scale > 0 ? sqrt(square) / scale : 0;
    pass->vectors.gradient[j] = gradient;
}

CORRIE_SHARED void zero_entry(const corrie_scaling_pass *pass, int64_t entry) {
    const corrie_rows *rows = &pass->zero.rows;
    if (pass->zero.mask[rows->columns ? rows->columns[entry] : entry % rows->width])
        corrie_set_real(rows->values, entry, 0, rows->single);
}

/* Updates D, and returns its square root. */
CORRIE_SHARED double remember_size(const corrie_scaling_pass *pass, int64_t j) {
    const bool single = pass->scale.single;
    const double last = corrie_real_at(pass->scale.reals, j, single) == 0 ? 0 : pass->vectors.sizes[j];
    const double size = fmax(pass->vectors.norms[j], sqrt(pass->scale.memory) * last);
    const double square = fmin(fmax(size * size, single ? FLT_MIN : DBL_MIN), single ? FLT_MAX : DBL_MAX);
    corrie_set_real(pass->scale.reals, j, size > 0 ? square : 0, single);
    return pass->vectors.sizes[j] = size;
}

CORRIE_SHARED void scale_column(const corrie_scaling_pass *pass, int64_t j) {
    const corrie_row_vectors *vectors = &pass->vectors;
    const double root = pass->scale.reals ? sqrt(pass->scale.damping) * remember_size(pass, j) : 0;
    const bool is_zero = vectors->norms[j] == 0;
    const double scaling = is_zero ? 0 : 1 / hypot(vectors->norms[j], root);
    vectors->scaling[j] = scaling;
    vectors->shares[j] = is_zero ? 1 : root * scaling * (root * scaling);
    vectors->solution[j] = -scaling * vectors->gradient[j];
    if (j == 0)
        *vectors->failed = UINT64_MAX;
}

CORRIE_SHARED void stack_entry(const corrie_scaling_pass *pass, int64_t item) {
    const int n = pass->vectors.n, i = (int)(item / (n + 1)), j = (int)(item % (n + 1));
    double value = 0;
    if (i < n)
        value = *corrie_qr_entry(&pass->triangle.from, 0, i, j) * (j < n ? pass->vectors.scaling[j] : -1);
    else if (i - n == j)
        value = sqrt(pass->vectors.shares[j]);
    *corrie_qr_entry(&pass->triangle.to, 0, i, j) = value;
}

CORRIE_SHARED void stack_right(const corrie_scaling_pass *pass, int64_t row) {
    const corrie_rows *jacobian = &pass->stack.jacobian;
    const int64_t j = row - jacobian->count;
    pass->stack.right[row] = j < 0 ? -corrie_real_at(jacobian->right, row, jacobian->single) : 0;
    if (j >= 0)
        pass->stack.roots[j] = sqrt(pass->vectors.shares[j]);
}

CORRIE_SHARED void substitute(const corrie_scaling_pass *pass) {
    const int n = pass->vectors.n;
    double *z = pass->vectors.solution;
    for (int i = n - 1; i >= 0; i--) {
        const double *row = corrie_qr_entry(&pass->triangle.from, 0, i, 0);
        double rest = *corrie_qr_entry(&pass->triangle.from, 0, i, n);
        for (int j = n - 1; j > i; j--)
            rest -= row[j] * z[j];
        z[i] = rest / row[i];
        if (!corrie_is_finite(z[i]) && *pass->vectors.failed == UINT64_MAX)
            *pass->vectors.failed = (uint64_t)i;
    }
}

/* With unit columns, the length of row i of the inverse is 1 over column i's distance from the span of the others. The
 * column at which it grows too long is one that depends on earlier ones. */
CORRIE_SHARED void invert_row(const corrie_scaling_pass *pass, int i) {
    const int n = pass->vectors.n;
    double *row = corrie_qr_entry(&pass->triangle.to, 0, i, 0), square = 0;
    for (int j = 0; j < n; j++) {
        double rest = j == i;
        for (int k = i; k < j; k++)
            rest -= row[k] * *corrie_qr_entry(&pass->triangle.from, 0, k, j);
        row[j] = j < i ? 0 : rest / *corrie_qr_entry(&pass->triangle.from, 0, j, j);
        square += row[j] * row[j];
        if (!(sqrt(square) <= pass->triangle.largest_inverse))
            corrie_atomic_lower(pass->vectors.failed, (uint64_t)j);
    }
}

CORRIE_SHARED void scale_product(const corrie_scaling_pass *pass, int64_t item) {
    const bool is_listed = pass->normal.first != NULL;
    const int64_t i = is_listed ? pass->normal.first[item] : item % pass->vectors.n;
    const int64_t j = is_listed ? pass->normal.second[item] : item / pass->vectors.n;
    const double *scaling = pass->vectors.scaling;
    if (i >= j)
        pass->normal.to[is_listed ? item : i + j * pass->normal.stride] =
            i == j ? pass->normal.diagonal : pass->normal.products[item] * scaling[i] * scaling[j];
}

CORRIE_SHARED void unscale_step(const corrie_scaling_pass *pass, int64_t j) {
    const corrie_row_vectors *vectors = &pass->vectors;
    const bool moves = vectors->scaling[j] != 0 && (int32_t)*vectors->failed < 0;
    corrie_set_real(pass->scale.reals, j, moves ? vectors->scaling[j] * vectors->solution[j] : 0, pass->scale.single);
}

/* A free unknown whose column is zero is a failure. */
CORRIE_SHARED void count_fixed(const corrie_scaling_pass *pass, int64_t k) {
    const int64_t j = pass->fixed.first_unknown + k;
    if (pass->fixed.fixed && pass->fixed.fixed[k])
        corrie_atomic_add(pass->fixed.count, 1);
    else if (pass->vectors.norms[j] == 0)
        corrie_atomic_lower(pass->vectors.failed, (uint64_t)j);
}

CORRIE_SHARED int64_t unknown_of(const corrie_selection *selection, int64_t k) {
    const int64_t row = selection->rows ? selection->rows[k / selection->size] : k / selection->size;
    return selection->first_unknown + row * selection->size + k % selection->size;
}

CORRIE_SHARED void inverse_entry(const corrie_scaling_pass *pass, int64_t item) {
    const int64_t n = pass->vectors.n, i = item % n,
                  j = unknown_of(&pass->inverse.across, pass->inverse.first + item / n);
    const double *inverse = pass->inverse.inverse_triangle;
    double value = inverse ? 0 : i == j;
    for (int64_t k = corrie_max(i, j); inverse && k < n; k++)
        value += inverse[i * n + k] * inverse[j * n + k];
    pass->inverse.columns[item] = value;
}

CORRIE_SHARED void take_error(const corrie_scaling_pass *pass, int64_t column) {
    const int64_t k = pass->inverse.first + column, j = unknown_of(&pass->inverse.across, k);
    const double error = pass->vectors.scaling[j] * sqrt(pass->inverse.columns[column * pass->vectors.n + j]);
    corrie_element_set(&pass->inverse.result, k / pass->inverse.across.size, k % pass->inverse.across.size, error);
}

CORRIE_SHARED void take_block_entry(const corrie_scaling_pass *pass, int64_t item) {
    const int64_t row = item % pass->inverse.down.count, column = item / pass->inverse.down.count;
    const int64_t i = unknown_of(&pass->inverse.down, row);
    const int64_t j = unknown_of(&pass->inverse.across, pass->inverse.first + column);
    const double *scaling = pass->vectors.scaling;
    corrie_element_set(&pass->inverse.result, row, pass->inverse.first + column,
                       scaling[i] * scaling[j] * pass->inverse.columns[column * pass->vectors.n + i]);
}

CORRIE_SHARED void corrie_scaling_item(const corrie_scaling_pass *pass, int64_t item) {
    switch (pass->kind) {
    case CORRIE_SUMMARISE_TRIANGLE:
        summarise_column(pass, (int)item);
        break;
    case CORRIE_ZERO_COLUMNS:
        zero_entry(pass, item);
        break;
    case CORRIE_SCALE_COLUMNS:
        scale_column(pass, item);
        break;
    case CORRIE_STACK_DAMPING:
        stack_entry(pass, item);
        break;
    case CORRIE_STACK_RIGHT:
        stack_right(pass, item);
        break;
    case CORRIE_SCALE_ENTRIES:
        ((double *)pass->entries.to.values)[item] =
            corrie_rows_value(&pass->entries.from, pass->entries.sources[item]) *
            pass->vectors.scaling[pass->entries.to.columns[item]];
        break;
    case CORRIE_SUBSTITUTE:
        substitute(pass);
        break;
    case CORRIE_INVERT_TRIANGLE:
        invert_row(pass, (int)item);
        break;
    case CORRIE_SCALE_NORMAL:
        scale_product(pass, item);
        break;
    case CORRIE_UNSCALE_STEP:
        unscale_step(pass, item);
        break;
    case CORRIE_COUNT_FIXED:
        count_fixed(pass, item);
        break;
    case CORRIE_INVERSE_COLUMNS:
        inverse_entry(pass, item);
        break;
    case CORRIE_TAKE_ERRORS:
        take_error(pass, item);
        break;
    case CORRIE_TAKE_BLOCK:
        take_block_entry(pass, item);
        break;
    }
}

#endif
