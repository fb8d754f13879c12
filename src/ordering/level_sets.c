#include "ordering/level_sets.h"

enum {
    SAMPLES = 256
};

static int32_t sample(const corrie_piece *piece, uint32_t k) {
    return piece->order[piece->begin + corrie_spread(k, piece->end - piece->begin)];
}

/* Whether two vertices taken at random have the same degree more often than not. */
static bool is_regular(const corrie_piece *piece) {
    int agreements = 0;
    for (uint32_t k = 0; k < SAMPLES; k++)
        agreements += corrie_graph_degree(piece->graph, sample(piece, k)) ==
                      corrie_graph_degree(piece->graph, sample(piece, k + 1));
    return agreements > SAMPLES / 2;
}

corrie_status corrie_distances_plan(const corrie_piece *whole, corrie_scratch *scratch, corrie_distances *distances) {
    *distances = (corrie_distances){0};
    if (!is_regular(whole))
        return CORRIE_OK;
    int32_t least = INT32_MAX;
    for (int32_t k = whole->begin, ties = 0; k < whole->end; k++) {
        const int32_t v = whole->order[k], degree = corrie_graph_degree(whole->graph, v);
        if (degree > least || degree == 0)
            continue;
        ties = degree < least ? 1 : ties + 1;
        least = degree;
        distances->count = (int)corrie_min(ties, CORRIE_MAX_LANDMARKS);
        /* A reservoir sample of the ties. */
        const int32_t slot = ties <= CORRIE_MAX_LANDMARKS ? ties - 1 : corrie_spread((uint32_t)ties, ties);
        if (slot < CORRIE_MAX_LANDMARKS)
            distances->landmarks[slot] = v;
    }
    const int64_t room = corrie_round_up(2 * (int64_t)whole->graph->vertices, 16); /* half is the search's queue */
    int32_t *memory = corrie_scratch_take(scratch, distances->count * room, sizeof *memory);
    for (int k = 0; memory && k < distances->count; k++)
        distances->from[k] = memory + k * room;
    return scratch->overflow.status;
}

/* Dense vertices are never entered. */
void corrie_distances_measure(const corrie_piece *whole, const corrie_distances *distances, int k) {
    const int32_t n = whole->graph->vertices;
    int32_t *distance = distances->from[k];
    memset(distance, CORRIE_UNREACHED, (size_t)n * sizeof *distance);
    for (int32_t dense = whole->end; dense < n; dense++)
        distance[whole->order[dense]] = 0;
    corrie_graph_search(whole->graph, distances->landmarks[k], distance, distance + n);
}

/* From opposite corners the distances add up to a constant. */
static bool are_opposite(const corrie_piece *piece, const int32_t *a, const int32_t *b) {
    const int32_t first = sample(piece, 0);
    for (uint32_t k = 1; k < SAMPLES; k++)
        if (a[sample(piece, k)] - a[first] != b[first] - b[sample(piece, k)])
            return false;
    return true;
}

void corrie_distances_prune(const corrie_piece *whole, corrie_distances *distances) {
    int kept = 0;
    for (int k = 0; k < distances->count; k++) {
        bool is_new = true;
        for (int other = 0; other < kept; other++)
            is_new = is_new && !are_opposite(whole, distances->from[k], distances->from[other]);
        distances->from[kept] = distances->from[k];
        kept += is_new;
    }
    distances->count = kept;
}

/* `histogram` has room for each of the piece's vertices. A piece that spans more distances is in several parts, and is
 * left to the multilevel search. */
static corrie_level_set best_level(const corrie_piece *piece, const int32_t *distance, int32_t *histogram) {
    const int32_t n = piece->end - piece->begin, *vertices = piece->order + piece->begin;
    const int32_t *weights = piece->graph->weights;
    corrie_level_set best = {.distance = distance};
    int32_t low = INT32_MAX, high = 0, total = 0;
    for (int32_t k = 0; k < n; k++) {
        const int32_t d = distance[vertices[k]];
        low = d < low ? d : low;
        high = d > high ? d : high;
    }
    if (high < low || high - low >= n)
        return best;
    memset(histogram, 0, (size_t)(high - low + 1) * sizeof *histogram);
    for (int32_t k = 0; k < n; k++) {
        histogram[distance[vertices[k]] - low] += weights[vertices[k]];
        total += weights[vertices[k]];
    }
    float best_cost = corrie_cut_cost(best.weights);
    for (int32_t k = 0, nearer = 0; k <= high - low; nearer += histogram[k++]) {
        const corrie_level_set set = {distance, low + k, {nearer, total - nearer - histogram[k], histogram[k]}};
        const float cost = corrie_cut_cost(set.weights);
        if (cost < best_cost) {
            best_cost = cost;
            best = set;
        }
    }
    return best;
}

corrie_status corrie_level_set_find(const corrie_piece *piece, const corrie_distances *distances, int max_chunks,
                                    corrie_scratch *scratch, corrie_level_set *best) {
    const int64_t n = piece->end - piece->begin;
    corrie_level_set sets[CORRIE_MAX_LANDMARKS];
    int32_t *histograms = corrie_scratch_take(scratch, distances->count * n, sizeof *histograms);
    CORRIE_TRY(scratch->overflow.status);
#pragma omp taskloop grainsize(1) if (corrie_chunk_count(n, max_chunks) > 1) shared(sets)
    for (int k = 0; k < distances->count; k++)
        sets[k] = best_level(piece, distances->from[k], histograms + k * n);
    *best = (corrie_level_set){0};
    for (int k = 0; k < distances->count; k++)
        if (corrie_cut_cost(sets[k].weights) < corrie_cut_cost(best->weights))
            *best = sets[k];
    return CORRIE_OK;
}

void corrie_level_set_sides(const corrie_piece *piece, const corrie_level_set *set, int max_chunks, uint8_t *side) {
    const int32_t n = piece->end - piece->begin, *vertices = piece->order + piece->begin;
    const int32_t *distance = set->distance, value = set->value;
    const int chunks = corrie_chunk_count(n / 4, max_chunks);
#pragma omp taskloop num_tasks(chunks) if (chunks > 1)
    for (int32_t k = 0; k < n; k++)
        side[k] = (uint8_t)((distance[vertices[k]] > value) + CORRIE_SEPARATOR * (distance[vertices[k]] == value));
}
