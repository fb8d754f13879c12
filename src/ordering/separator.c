/* The multilevel search for a cut. */
#include "ordering/multilevel.h"

#include <math.h>

enum {
    COARSEST = 60,  /* vertices */
    MAX_DEPTH = 64, /* of a hierarchy, and so of the recursion */
    SEEDS = 2,
    /* The largest pieces, which leave threads idle and whose cuts matter most, get independent searches from a graph a
     * tenth their size. */
    TRIALS = 4,
    TRIAL_SHRINKAGE = 10,
    SMALLEST_FOR_TRIALS = 100000
};

typedef struct search {
    corrie_scratch *scratch;
    corrie_refiner refiner;
    uint32_t variant;
    int32_t trial_size; /* trials start from the first graph with no more vertices; 0 for none */
} search;

static corrie_status make_cut(corrie_cut *cut, int32_t vertices, corrie_scratch *scratch) {
    *cut = (corrie_cut){0};
    cut->side = corrie_scratch_take(scratch, vertices, sizeof *cut->side);
    cut->separator = corrie_scratch_take(scratch, vertices, sizeof *cut->separator);
    return scratch->overflow.status;
}

static void copy_cut(corrie_cut *to, const corrie_cut *from, int32_t vertices) {
    memcpy(to->side, from->side, (size_t)vertices);
    memcpy(to->separator, from->separator, (size_t)from->separator_count * sizeof *to->separator);
    memcpy(to->weights, from->weights, sizeof to->weights);
    to->separator_count = from->separator_count;
}

/* A stretch of the vertices in the order in which they were reached. */
typedef struct component {
    int32_t begin, end, weight;
} component;

/* Lists the vertices that `root` reaches from reached[begin] on, by breadth, and gives them to a side. */
static component reach(const corrie_level *level, int32_t root, int32_t begin, int32_t *reached, uint8_t *side,
                       uint8_t to) {
    component found = {begin, begin + 1, 0};
    reached[begin] = root;
    side[root] = to;
    for (int32_t k = begin; k < found.end; k++) {
        const corrie_level_vertex vertex = level->vertices[reached[k]];
        found.weight += vertex.weight;
        for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
            const int32_t u = level->neighbours[e];
            if (side[u] == CORRIE_SEPARATOR) {
                side[u] = to;
                reached[found.end++] = u;
            }
        }
    }
    return found;
}

/* Cuts between components, with no separator, and returns the heaviest. The first ones go to side 0, which keeps the
 * vertices' order, until it has half the weight. */
static component cut_between_components(const corrie_level *level, int32_t *reached, corrie_cut *cut) {
    component heaviest = {0}, last = {0};
    memset(cut->side, CORRIE_SEPARATOR, (size_t)level->count);
    for (int32_t v = 0; v < level->count; v++) {
        if (cut->side[v] != CORRIE_SEPARATOR)
            continue;
        last = reach(level, v, last.end, reached, cut->side, 0);
        const uint8_t to = 2 * (int64_t)cut->weights[0] + last.weight > level->weight;
        for (int32_t k = last.begin; k < last.end; k++)
            cut->side[reached[k]] = to;
        cut->weights[to] += last.weight;
        if (last.weight > heaviest.weight)
            heaviest = last;
    }
    return heaviest;
}

/* The best of several cuts grown in the heaviest component, the first of them from its far end. */
static corrie_status cut_coarsest(const corrie_level *level, const search *s, corrie_cut *cut) {
    corrie_cut trial;
    int32_t *reached = corrie_scratch_take(s->scratch, level->count, sizeof *reached);
    CORRIE_TRY(make_cut(&trial, level->count, s->scratch));
    const component heaviest = cut_between_components(level, reached, cut);
    for (uint32_t k = 0; k < SEEDS; k++) {
        if (cut->separator_count == 0 && corrie_cut_cost(cut->weights) < INFINITY)
            break;
        const int32_t back = corrie_spread(s->variant * SEEDS + k, heaviest.end - heaviest.begin);
        corrie_cut_grow(level, &s->refiner, reached[heaviest.end - 1 - back], &trial);
        if (corrie_cut_cost(trial.weights) < INFINITY)
            corrie_cut_refine(level, &s->refiner, &trial);
        if (corrie_cut_cost(trial.weights) < corrie_cut_cost(cut->weights))
            copy_cut(cut, &trial, level->count);
    }
    return CORRIE_OK;
}

static void project(const corrie_level *fine, const corrie_contraction *contraction, const corrie_cut *coarse,
                    corrie_cut *cut) {
    const int chunks = corrie_chunk_count(fine->count / 8, fine->max_chunks);
    const int32_t *coarse_of = contraction->coarse_of;
    const uint8_t *from = coarse->side;
    uint8_t *to = cut->side;
#pragma omp taskloop num_tasks(chunks) if (chunks > 1)
    for (int32_t v = 0; v < fine->count; v++)
        to[v] = from[coarse_of[v]];
    for (int32_t k = 0; k < coarse->separator_count; k++)
        for (int32_t v = contraction->first_member[coarse->separator[k]]; v >= 0; v = contraction->next_member[v])
            cut->separator[cut->separator_count++] = v;
    memcpy(cut->weights, coarse->weights, sizeof cut->weights);
}

static corrie_status cut_level(const corrie_level *level, const search *s, int depth, corrie_cut *cut);

static corrie_status run_trial(const corrie_level *level, uint32_t variant, int depth, corrie_scratch *scratch,
                               corrie_cut *cut) {
    search s = {.scratch = scratch, .variant = variant};
    corrie_level alone = *level;
    alone.max_chunks = level->max_chunks / TRIALS;
    CORRIE_TRY(corrie_refiner_init(&s.refiner, level->count, scratch));
    CORRIE_TRY(make_cut(cut, level->count, scratch));
    return cut_level(&alone, &s, depth, cut);
}

static corrie_status best_of_trials(const corrie_level *level, const search *s, int depth, corrie_cut *cut) {
    corrie_scratch scratches[TRIALS];
    corrie_cut cuts[TRIALS];
    corrie_status statuses[TRIALS], status = CORRIE_OK;
#pragma omp taskloop grainsize(1) shared(scratches, cuts, statuses)
    for (int t = 0; t < TRIALS; t++) {
        scratches[t] = corrie_scratch_lend(s->scratch, t, t + 1, TRIALS);
        statuses[t] = run_trial(level, (uint32_t)t, depth, &scratches[t], &cuts[t]);
    }
    for (int t = 0; t < TRIALS; t++) {
        if (statuses[t] != CORRIE_OK)
            status = statuses[t];
        else if (corrie_cut_cost(cuts[t].weights) < corrie_cut_cost(cut->weights))
            copy_cut(cut, &cuts[t], level->count);
        corrie_scratch_release(&scratches[t]);
    }
    return status;
}

/* Cuts the coarser graph, and improves that cut on the finer. */
static corrie_status cut_through(const corrie_level *level, const corrie_contraction *contraction, const search *s,
                                 int depth, corrie_cut *cut) {
    if (contraction->coarse.count > level->count - level->count / 8)
        return cut_coarsest(level, s, cut);
    corrie_cut coarse;
    CORRIE_TRY(make_cut(&coarse, contraction->coarse.count, s->scratch));
    CORRIE_TRY(cut_level(&contraction->coarse, s, depth + 1, &coarse));
    if (corrie_cut_cost(coarse.weights) == INFINITY) /* contraction can hide every cut of a graph with many edges */
        return cut_coarsest(level, s, cut);
    project(level, contraction, &coarse, cut);
    corrie_cut_refine(level, &s->refiner, cut);
    return CORRIE_OK;
}

/* *cut is newly made. If its cost ends infinite, only its weights mean anything. */
static corrie_status cut_level(const corrie_level *level, const search *s, int depth, corrie_cut *cut) {
    if (level->count <= COARSEST || level->edges == 0 || depth == MAX_DEPTH)
        return cut_coarsest(level, s, cut);
    if (level->count <= s->trial_size)
        return best_of_trials(level, s, depth, cut);
    corrie_contraction contraction;
    CORRIE_TRY(corrie_level_contract(level, s->variant, s->scratch, &contraction));
    return cut_through(level, &contraction, s, depth, cut);
}

corrie_status corrie_cut_find(const corrie_level *level, const corrie_contraction *first, bool is_hasty,
                              corrie_scratch *scratch, corrie_cut *cut) {
    const bool has_trials = !is_hasty && level->count > SMALLEST_FOR_TRIALS && level->max_chunks >= TRIALS;
    search s = {.scratch = scratch,
                .refiner.is_hasty = is_hasty,
                .trial_size = has_trials ? level->count / TRIAL_SHRINKAGE : 0};
    CORRIE_TRY(corrie_refiner_init(&s.refiner, level->count, scratch));
    CORRIE_TRY(make_cut(cut, level->count, scratch));
    return first ? cut_through(level, first, &s, 0, cut) : cut_level(level, &s, 0, cut);
}
