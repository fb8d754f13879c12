/* From a kind of pass to its item. */
#ifndef CORRIE_FIT_PASS_ITEMS_H
#define CORRIE_FIT_PASS_ITEMS_H

#include "fit/jacobian_items.h"
#include "fit/motion_items.h"
#include "fit/schur_items.h"

CORRIE_SHARED corrie_two_sums corrie_pass_item(corrie_pass_kind kind, const corrie_pass *pass, int64_t k) {
    switch (kind) {
    case CORRIE_JOIN_IMAGES:
        return join_images(pass, k);
    case CORRIE_MEASURE_STEP:
        return measure_step(pass, k);
    case CORRIE_ADD_STEP:
        return add_step(pass, k);
    case CORRIE_RETRACT_STEP:
        return retract_step(pass, k);
    case CORRIE_HOLD_COARSE:
        return hold_coarse(pass, k);
    case CORRIE_COUNT_UNSCALED:
        return count_unscaled(pass, k);
    case CORRIE_UNEXCUSED_SQUARE:
        return unexcused_square(pass, k);
    case CORRIE_STEEPEST_DESCENT:
        return steepest_descent(pass, k);
    case CORRIE_COLLECT_RHS:
        collect_rhs(pass, (int32_t)k);
        break;
    case CORRIE_COLLECT_PRODUCT:
        collect_product(pass, (int32_t)k);
        break;
    case CORRIE_COLLECT_DIAGONAL_BLOCKS:
        collect_diagonal_blocks(pass, k);
        break;
    case CORRIE_COLLECT_MATRIX:
        collect_matrix(pass, k);
        break;
    case CORRIE_DAMP_MATRIX:
        damp_matrix(pass, (int32_t)k);
        break;
    case CORRIE_MULTIPLY_BLOCKS:
        multiply_blocks(pass, (int32_t)k);
        break;
    case CORRIE_ELIMINATED_GRADIENT:
        eliminated_gradient(pass, (int32_t)k);
        break;
    case CORRIE_FREEZE_COLUMNS:
        freeze_columns(pass, k);
        break;
    case CORRIE_CLAMP:
        clamp(pass, k);
        break;
    case CORRIE_FIND_FROZEN:
        find_frozen(pass, k);
        break;
    case CORRIE_SIZE_UNKNOWN:
        size_unknown(pass, k);
        break;
    case CORRIE_COMBINE:
        combine(pass, k);
        break;
    case CORRIE_PASS_COUNT:
        break;
    }
    const corrie_two_sums nothing = {0, 0};
    return nothing;
}

#endif
