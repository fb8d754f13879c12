/* One item of each pass that reads the Jacobian an element at a time. Only dogleg and bounds need these. */
#ifndef CORRIE_FIT_JACOBIAN_ITEMS_H
#define CORRIE_FIT_JACOBIAN_ITEMS_H

#include "fit/item.h"

CORRIE_SHARED int64_t place_in_slot(const corrie_pass *pass, const corrie_slot_blocks *slot, int64_t row, int k,
                                    int j) {
    return corrie_jacobian_place(pass->table.on_gpu, pass->precision, pass->table.residual_size * slot->size,
                                 slot->position ? slot->position[row] : row, k * slot->size + j);
}

/* For one element of a table's residuals. */
CORRIE_SHARED corrie_two_sums measure_step(const corrie_pass *pass, int64_t item) {
    const int64_t row = item / pass->table.residual_size;
    const int k = (int)(item % pass->table.residual_size);
    double change = 0;
    for (const corrie_slot_blocks *slot = pass->table.slots; slot < pass->table.slots + pass->table.slot_count;
         slot++) {
        const int64_t first = slot->first_unknown + (int64_t)slot->index[row] * slot->size;
        for (int j = 0; j < slot->size; j++)
            change += get_real(pass->precision, slot->jacobian, place_in_slot(pass, slot, row, k, j)) *
                      get_real(pass->precision, pass->table.step, first + j);
    }
    const corrie_two_sums slope_and_curvature = {get_real(pass->precision, pass->table.residuals, item) * change,
                                                 change * change};
    return slope_and_curvature;
}

/* For one row of a table. */
CORRIE_SHARED void freeze_columns(const corrie_pass *pass, int64_t row) {
    for (const corrie_slot_blocks *slot = pass->table.slots; slot < pass->table.slots + pass->table.slot_count;
         slot++) {
        const uint8_t *frozen = pass->table.frozen + slot->first_unknown + (int64_t)slot->index[row] * slot->size;
        for (int j = 0; j < slot->size; j++)
            for (int k = 0; k < pass->table.residual_size && frozen[j]; k++)
                set_real(pass->precision, slot->jacobian, place_in_slot(pass, slot, row, k, j), 0);
    }
}

/* For one eliminated unknown. */
CORRIE_SHARED void eliminated_gradient(const corrie_pass *pass, int32_t unknown) {
    const int size = pass->eliminated.size, variable = unknown / size;
    double sum = 0;
    for (int t = 0; t < pass->eliminated.table_count; t++) {
        const corrie_joined_table *table = &pass->eliminated.tables[t];
        for (int64_t row = table->start[variable]; row < table->start[variable + 1]; row++)
            for (int k = 0; k < table->size; k++) {
                const int64_t place = corrie_jacobian_place(pass->eliminated.on_gpu, pass->precision,
                                                            table->size * size, row, k * size + unknown % size);
                sum += get_real(pass->precision, table->jacobian, place) *
                       get_real(pass->precision, table->residuals, row * table->size + k);
            }
    }
    set_real(pass->precision, pass->eliminated.gradient, unknown, sum);
}

#endif
