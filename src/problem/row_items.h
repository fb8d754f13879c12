/* One item of each pass of row_passes.h. */
#ifndef CORRIE_PROBLEM_ROW_ITEMS_H
#define CORRIE_PROBLEM_ROW_ITEMS_H

#include "core/element.h"
#include "problem/difference_items.h"
#include "problem/layout.h"

CORRIE_SHARED int32_t first_column(const corrie_table_rows *table, int slot, int32_t row) {
    return table->slots[slot].first_unknown + table->slots[slot].index[row] * table->slots[slot].size;
}

CORRIE_SHARED void list_model_columns(const corrie_row_pass *pass, int64_t item) {
    const corrie_table_rows *table = &pass->table;
    int64_t entry = table->first_entry + item * table->length;
    for (int s = 0; s < table->slot_count; s++)
        for (int k = 0; k < table->slots[s].size; k++)
            pass->rows.columns[entry++] = first_column(table, s, (int32_t)(item / table->size)) + k;
    pass->rows.offsets[table->first_row + item + 1] = entry;
}

CORRIE_SHARED double block_entry(const corrie_row_pass *pass, int slot, int32_t row, int component, int k) {
    const corrie_table_rows *table = &pass->table;
    const int size = table->slots[slot].size;
    const int64_t position = table->slots[slot].position ? table->slots[slot].position[row] : row;
    const int64_t place = corrie_jacobian_place(table->on_gpu, pass->rows.single ? CORRIE_SINGLE : CORRIE_DOUBLE,
                                                table->size * size, position, component * size + k);
    return corrie_real_at(table->slots[slot].jacobian, place, pass->rows.single);
}

/* The first slot that holds a variable takes the derivatives of all that do. This gives a bit for each of them. */
CORRIE_SHARED unsigned sharers_of(const corrie_table_rows *table, int slot, int32_t row) {
    unsigned sharers = 0;
    for (int other = 0; other < table->slot_count; other++)
        if (other == slot || (table->slots[other].first_unknown == table->slots[slot].first_unknown &&
                              table->slots[other].index[row] == table->slots[slot].index[row]))
            sharers |= 1U << other;
    return sharers & ((1U << slot) - 1) ? 0 : sharers;
}

CORRIE_SHARED void list_live_columns(const corrie_row_pass *pass, int64_t item) {
    const corrie_table_rows *table = &pass->table;
    const int32_t row = (int32_t)(item / table->size);
    int64_t entry = table->first_entry + item * table->length;
    for (int s = 0; s < table->slot_count; s++) {
        const unsigned sharers = sharers_of(table, s, row);
        uint64_t uses = 0;
        for (int other = s; sharers >> other; other++)
            uses |= sharers >> other & 1 ? table->uses[item % table->size * table->slot_count + other] : 0;
        const uint8_t *fixed = table->slots[s].fixed;
        for (int k = 0; k < table->slots[s].size; k++) {
            const int32_t unknown = first_column(table, s, row) + k;
            const bool is_live = uses >> k & 1 && !(fixed && fixed[unknown - table->slots[s].first_unknown]);
            pass->rows.columns[entry++] = is_live ? unknown : pass->rows.width;
        }
    }
}

CORRIE_SHARED void gather_model_row(const corrie_row_pass *pass, int64_t item) {
    const corrie_table_rows *table = &pass->table;
    const bool single = pass->rows.single;
    const int32_t row = (int32_t)(item / table->size);
    int64_t entry = table->first_entry + item * table->length;
    for (int s = 0; s < table->slot_count; s++) {
        const unsigned sharers = sharers_of(table, s, row);
        for (int k = 0; k < table->slots[s].size; k++) {
            double sum = 0;
            for (int other = s; sharers >> other; other++)
                sum += sharers >> other & 1 ? block_entry(pass, other, row, (int)(item % table->size), k) : 0;
            corrie_set_real(pass->rows.values, entry++, sum, single);
        }
    }
    corrie_set_real(pass->rows.right, table->first_row + item, corrie_real_at(table->residuals, item, single), single);
}

CORRIE_SHARED void find_change(const corrie_row_pass *pass, int64_t j) {
    const bool single = pass->rows.single;
    const double x = corrie_real_at(pass->change.x, j, single);
    if (x != corrie_real_at(pass->change.point, j, single))
        corrie_atomic_raise(pass->change.changed, 1);
    corrie_set_real(pass->change.point, j, x, single);
}

CORRIE_SHARED void weigh_residual(const corrie_row_pass *pass, int64_t row) {
    const corrie_weighting *weighting = &pass->weigh.weighting;
    const bool single = pass->rows.single;
    const double weight =
        weighting->factors ? corrie_real_at(weighting->factors, weighting->by_row ? row : 0, single) : 1;
    const double residual = weight * corrie_real_at(pass->weigh.residuals, row, single);
    const corrie_loss_value loss = corrie_apply_loss(weighting->loss, weighting->loss_scale, residual * residual);
    pass->weigh.costs[row] = loss.rho / 2;
    pass->weigh.factors[row] = weight * loss.factor;
    if (pass->rows.right)
        corrie_set_real(pass->rows.right, row, residual * loss.factor, single);
    if (pass->weigh.first_bad && !corrie_is_finite(loss.rho))
        corrie_atomic_lower(pass->weigh.first_bad, 2 * (uint64_t)row);
}

CORRIE_SHARED int64_t row_of(const corrie_rows *rows, int64_t entry) {
    return rows->offsets ? corrie_row_of_entry(rows->offsets, rows->count, entry) : entry / rows->width;
}

CORRIE_SHARED void transpose_value(const corrie_row_pass *pass, int64_t entry) {
    const corrie_rows *rows = &pass->rows;
    const int64_t source =
        pass->transpose.order ? pass->transpose.order[entry] : entry % rows->count * rows->width + entry / rows->count;
    corrie_set_real(pass->transpose.to.values, entry, corrie_rows_value(rows, source), rows->single);
}

CORRIE_SHARED void weigh_entry(const corrie_row_pass *pass, int64_t entry) {
    const corrie_rows *rows = &pass->rows;
    const uint8_t *fixed = pass->weigh.fixed;
    if (fixed && fixed[rows->columns ? rows->columns[entry] : entry % rows->width])
        corrie_set_real(rows->values, entry, 0, rows->single);
    else if (pass->weigh.weighting.factors || pass->weigh.weighting.loss)
        corrie_set_real(rows->values, entry, corrie_rows_value(rows, entry) * pass->weigh.factors[row_of(rows, entry)],
                        rows->single);
    if (corrie_is_finite(corrie_rows_value(rows, entry)))
        return;
    pass->weigh.costs[row_of(rows, entry)] = NAN;
    corrie_atomic_lower(pass->weigh.first_bad, 2 * (uint64_t)row_of(rows, entry) + 1);
}

CORRIE_SHARED void merge_entry(const corrie_row_pass *pass, int64_t entry) {
    const corrie_entry_sources sources = pass->merge.sources;
    const int64_t end = sources.runs ? sources.runs[entry + 1] : entry + 1;
    double sum = 0;
    for (int64_t k = sources.runs ? sources.runs[entry] : entry; k < end; k++)
        sum += corrie_real_at(pass->merge.given, sources.order[k], pass->rows.single);
    corrie_set_real(pass->rows.values, entry, sum, pass->rows.single);
}

CORRIE_SHARED void spread_entry(const corrie_row_pass *pass, int64_t entry) {
    const corrie_entry_sources sources = pass->merge.sources;
    const int64_t first = sources.runs ? sources.runs[entry] : entry;
    corrie_set_real(pass->merge.given, sources.order ? sources.order[first] : first,
                    corrie_rows_value(&pass->rows, entry), pass->rows.single);
}

CORRIE_SHARED void corrie_row_item(const corrie_row_pass *pass, int64_t item) {
    switch (pass->kind) {
    case CORRIE_LIST_MODEL_COLUMNS:
        list_model_columns(pass, item);
        break;
    case CORRIE_GATHER_MODEL_ROWS:
        gather_model_row(pass, item);
        break;
    case CORRIE_LIST_LIVE_COLUMNS:
        list_live_columns(pass, item);
        break;
    case CORRIE_LIST_FREE_COLUMNS:
        pass->free.columns[item] =
            pass->free.fixed[pass->rows.columns[item]] ? pass->rows.width : pass->rows.columns[item];
        break;
    case CORRIE_FIND_COLUMN_STARTS: /* the transpose's columns hold the sorted keys for now */
        pass->transpose.to.offsets[item] =
            corrie_gallop(pass->transpose.to.columns, 0, pass->rows.entries, (int32_t)item);
        break;
    case CORRIE_TRANSPOSE_PATTERN:
        pass->transpose.to.columns[item] = (int32_t)row_of(&pass->rows, pass->transpose.order[item]);
        break;
    case CORRIE_TRANSPOSE_VALUES:
        transpose_value(pass, item);
        break;
    case CORRIE_FIND_CHANGE:
        find_change(pass, item);
        break;
    case CORRIE_WEIGH_RESIDUALS:
        weigh_residual(pass, item);
        break;
    case CORRIE_WEIGH_ENTRIES:
        weigh_entry(pass, item);
        break;
    case CORRIE_MERGE_ENTRIES:
        merge_entry(pass, item);
        break;
    case CORRIE_SPREAD_ENTRIES:
        spread_entry(pass, item);
        break;
    case CORRIE_MOVE_VARIABLES:
        move_variable(pass, (int32_t)item);
        break;
    case CORRIE_TAKE_DIFFERENCES:
        take_difference(pass, item);
        break;
    case CORRIE_RANK_ROWS:
        rank_row(pass, item);
        break;
    case CORRIE_COMPARE_ROW:
        *pass->differences.comparison = compare_row(pass, pass->differences.row);
        break;
    }
}

#endif
