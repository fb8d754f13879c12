#include "ordering/bisection.h"
#include "ordering/dissection.h"

#include <math.h>

enum {
    /* Larger leaves save time, and on a large graph add little fill or height. */
    LEAVES = 256,
    LARGEST_LEAF = 1500,
    LEVEL_SET_LEAF = 200,
    SMALLEST_HEIR = 200, /* inherited clusters are too coarse for a smaller piece */
    MAX_DEFEATS = 2
};

/* A level set wins if it is nearly as good as a search's cut, as it spares the pieces below their searches. They trust
 * the level sets for as long as those shrink with the square root of the piece, as a good separator of any mesh does.
 */
static const float level_set_favour = 1.05f;
static const double trust_margin = 1.1;

corrie_status corrie_bisector_init(corrie_bisector *bisector, const corrie_piece *whole, corrie_scratch *memory) {
    const int32_t n = whole->end - whole->begin;
    *bisector = (corrie_bisector){.vertices = n, .memory = memory};
    bisector->leaf_size = (int32_t)corrie_max(CORRIE_SMALLEST_LEAF, corrie_min(LARGEST_LEAF, n / LEAVES));
    if (n <= bisector->leaf_size)
        return CORRIE_OK;
    return corrie_distances_plan(whole, memory, &bisector->distances);
}

static bool beats(const corrie_level_set *set, const corrie_cut *cut) {
    return corrie_cut_cost(set->weights) < level_set_favour * corrie_cut_cost(cut->weights);
}

/* The contraction is kept only if it is in the graph's own numbering, which dense vertices upset. */
static corrie_status start_search(corrie_bisector *b, const corrie_piece *whole, corrie_scratch *scratch,
                                  corrie_level *level, corrie_contraction *first, corrie_cut *cut) {
    CORRIE_TRY(corrie_level_extract(whole, CORRIE_MAX_CHUNKS, scratch, level));
    CORRIE_TRY(corrie_level_contract(level, 0, b->memory, first));
    if (level->count == whole->graph->vertices && corrie_contraction_is_compact(level, first))
        b->kept = *first;
    return corrie_cut_find(level, first, b->distances.count > 0, scratch, cut);
}

/* The distances are measured during the first search, which leaves some threads idle. Where there are any, that search
 * is hasty, and is made again with care if it wins. */
static corrie_status search_whole(corrie_bisector *b, const corrie_piece *whole, corrie_scratch *scratch,
                                  corrie_level_set *set, corrie_cut *cut) {
    for (int k = 0; k < b->distances.count; k++) {
#pragma omp task
        corrie_distances_measure(whole, &b->distances, k);
    }
    corrie_level level;
    corrie_contraction first;
    const corrie_status status = start_search(b, whole, scratch, &level, &first, cut);
#pragma omp taskwait
    if (status != CORRIE_OK || b->distances.count == 0)
        return status;
    corrie_distances_prune(whole, &b->distances);
    CORRIE_TRY(corrie_level_set_find(whole, &b->distances, CORRIE_MAX_CHUNKS, scratch, set));
    return beats(set, cut) ? CORRIE_OK : corrie_cut_find(&level, &first, false, scratch, cut);
}

static corrie_status search_piece(const corrie_bisector *b, const corrie_piece *piece, int max_chunks,
                                  corrie_scratch *scratch, corrie_cut *cut) {
    corrie_level level;
    corrie_contraction first;
    CORRIE_TRY(corrie_level_extract(piece, max_chunks, scratch, &level));
    if (b->kept.coarse.count == 0 || level.count < SMALLEST_HEIR)
        return corrie_cut_find(&level, NULL, false, scratch, cut);
    CORRIE_TRY(corrie_contraction_inherit(piece, &level, &b->kept, scratch, &first));
    return corrie_cut_find(&level, &first, false, scratch, cut);
}

static double separator_ratio(const int32_t weights[3]) {
    return weights[CORRIE_SEPARATOR] / sqrt((double)weights[0] + weights[1] + weights[CORRIE_SEPARATOR]);
}

/* Only the cut's sides and weights are set. */
static corrie_status choose_cut(corrie_bisector *b, const corrie_piece *piece, int max_chunks, corrie_lineage *lineage,
                                corrie_scratch *scratch, corrie_cut *cut) {
    const int32_t n = piece->end - piece->begin;
    corrie_level_set set = {0};
    if (n == b->vertices)
        CORRIE_TRY(search_whole(b, piece, scratch, &set, cut));
    else if (b->distances.count > 0 && lineage->defeats < MAX_DEFEATS)
        CORRIE_TRY(corrie_level_set_find(piece, &b->distances, max_chunks, scratch, &set));
    const bool is_trusted = corrie_cut_cost(set.weights) < INFINITY &&
                            separator_ratio(set.weights) <= trust_margin * lineage->trusted_ratio;
    if (n < b->vertices && n > b->leaf_size && !is_trusted)
        CORRIE_TRY(search_piece(b, piece, max_chunks, scratch, cut));
    if (!beats(&set, cut)) {
        *lineage = (corrie_lineage){.defeats = lineage->defeats + 1};
        return CORRIE_OK;
    }
    if (!is_trusted)
        lineage->trusted_ratio = separator_ratio(set.weights);
    cut->side = corrie_scratch_take(scratch, n, sizeof *cut->side);
    CORRIE_TRY(scratch->overflow.status);
    corrie_level_set_sides(piece, &set, max_chunks, cut->side);
    memcpy(cut->weights, set.weights, sizeof cut->weights);
    return CORRIE_OK;
}

corrie_status corrie_bisect(corrie_bisector *bisector, const corrie_piece *piece, corrie_lineage *lineage,
                            corrie_scratch *scratch, int32_t counts[3]) {
    const int64_t n = piece->end - piece->begin;
    if (n <= bisector->leaf_size && (n <= LEVEL_SET_LEAF || lineage->trusted_ratio == 0))
        return CORRIE_OK;
    const int max_chunks = (int)corrie_min(CORRIE_MAX_CHUNKS, 1 + n * CORRIE_MAX_CHUNKS / bisector->vertices);
    corrie_cut cut = {0};
    CORRIE_TRY(choose_cut(bisector, piece, max_chunks, lineage, scratch, &cut));
    if (corrie_cut_cost(cut.weights) == INFINITY || cut.weights[CORRIE_SEPARATOR] / 2 > cut.weights[0] + cut.weights[1])
        return CORRIE_OK;
    return corrie_piece_divide(piece, cut.side, max_chunks, scratch, counts);
}
