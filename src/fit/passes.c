#include "fit/passes.h"

enum {
    ITEMS_PER_PIECE = 1024
};

void corrie_pass_each(corrie_context *context, int64_t count, const corrie_pass *pass) {
    CORRIE_STEPS(context, corrie_pass)->run(context, count, pass, 0, NULL);
}

void corrie_pass_sum(corrie_tally *tally, corrie_sum first, int64_t count, const corrie_pass *pass) {
    const int pieces = corrie_tally_pieces(count, ITEMS_PER_PIECE);
    double *partials = corrie_tally_take(tally, first, 2, pieces);
    CORRIE_STEPS(tally->context, corrie_pass)->run(tally->context, count, pass, pieces, partials);
}

void corrie_invert_blocks(const corrie_schur *schur, const corrie_unknown_table *table, double *blocks) {
    const corrie_block_inversion job = {*table, schur->precision, schur->damping, blocks};
    CORRIE_STEPS(schur->context, corrie_pass)->invert(schur->context, &job);
}
