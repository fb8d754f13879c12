#include "dense/qr.h"

enum {
    LEAST_SHRINKING = 4 /* a leaf has this many times the rows of its triangle */
};

static corrie_qr_cut cut_rows(const corrie_context *context, int64_t count, int32_t width) {
    const corrie_qr_cut limits = CORRIE_STEPS(context, corrie_qr)->limits(context, width);
    const int64_t least = corrie_max(corrie_ceil_div(count, limits.leaves), (int64_t)LEAST_SHRINKING * width);
    const int64_t leaf_rows = corrie_round_up(corrie_max(least, 1), limits.leaf_rows);
    return (corrie_qr_cut){corrie_max(1, corrie_ceil_div(count, leaf_rows)), leaf_rows};
}

int64_t corrie_qr_work_length(const corrie_context *context, int64_t count, int32_t width) {
    const int64_t leaves = cut_rows(context, count, width).leaves;
    return leaves == 1 ? 0 : leaves * width * (width + 1) + corrie_qr_work_length(context, leaves * width, width);
}

void corrie_qr(corrie_context *context, const corrie_rows *rows, double *work, const corrie_rows *triangle) {
    const int32_t width = rows->width;
    for (corrie_rows left = *rows; width > 0;) {
        const corrie_qr_cut cut = cut_rows(context, left.count, width);
        const corrie_rows stack = cut.leaves == 1 ? *triangle : corrie_dense_rows(work, cut.leaves * width, width);
        CORRIE_STEPS(context, corrie_qr)->reduce(context, &left, cut, &stack);
        if (cut.leaves == 1)
            return;
        work += stack.entries + stack.count;
        left = stack;
    }
}
