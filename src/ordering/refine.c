/* Improves a vertex separator by passes in the manner of Fiduccia and Mattheyses. A move gives a separator vertex to
 * one side, and pulls its neighbours on the other into the separator. A pass moves towards one side only, always by the
 * move that loses least, goes on for a while past the best cut that it has seen, and then returns to that cut. */
#include "ordering/multilevel.h"

#include <math.h>

enum {
    MAX_PASSES = 6,
    MAX_PATIENCE = 2000,
    HASTY_PASSES = 2,
    HASTY_PATIENCE = 200
};

/* The skew of a cut is the difference between its sides, as a share of the whole weight. */
static const float max_skew = 0.6f, skew_penalty = 1.5f;

/* A pass ends when it has made the cost this much worse, and has failed unless it makes it this much better. */
static const float hopeless = 1.3f, worthwhile = 0.999f;

/* The separator's share of the weight, with a penalty that grows as the sides become unequal. Of cuts with no
 * separator, the most even is the cheapest. */
static inline float cut_cost(const int32_t weights[3]) {
    const float a = (float)weights[0], b = (float)weights[1], separator = (float)weights[CORRIE_SEPARATOR];
    const float larger = a > b ? a : b, smaller = a > b ? b : a, skew = (larger - smaller) / (a + b + separator);
    if (smaller == 0 || skew > max_skew)
        return INFINITY;
    return (separator + 0.01f) / (a + b) * (1 + skew_penalty * skew * skew);
}

float corrie_cut_cost(const int32_t weights[3]) {
    return cut_cost(weights);
}

corrie_status corrie_refiner_init(corrie_refiner *refiner, int32_t vertices, corrie_scratch *scratch) {
    refiner->links = corrie_scratch_take(scratch, (int64_t)vertices + CORRIE_BUCKETS, sizeof *refiner->links);
    refiner->losses = corrie_scratch_take(scratch, vertices, sizeof *refiner->losses);
    refiner->moves = corrie_scratch_take(scratch, vertices, sizeof *refiner->moves);
    return scratch->overflow.status;
}

typedef struct pass {
    const corrie_level_vertex *vertices;
    const int32_t *neighbours;
    uint8_t *side;
    int32_t *losses; /* of a separator vertex: how much heavier its move would make the separator */
    uint8_t from;    /* the side that shrinks */
    float offset;    /* makes all but the greatest gains into scores that are not negative */
    corrie_bucket_queue queue;
} pass;

static inline void enqueue(pass *p, int32_t v, int32_t loss) {
    const float score = (float)loss + p->offset;
    p->losses[v] = loss;
    corrie_bucket_queue_add(&p->queue, v, score > 0 ? score : 0);
}

static inline int32_t loss_of(const pass *p, int32_t v) {
    const corrie_level_vertex vertex = p->vertices[v];
    int32_t loss = -vertex.weight;
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++)
        loss += p->vertices[p->neighbours[e]].weight & -(int32_t)(p->side[p->neighbours[e]] == p->from);
    return loss;
}

/* Takes u into the separator, which makes the moves of its neighbours there cheaper. */
static inline void pull(pass *p, int32_t u) {
    const corrie_level_vertex vertex = p->vertices[u];
    int32_t loss = -vertex.weight;
    p->side[u] = CORRIE_SEPARATOR;
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
        const int32_t x = p->neighbours[e];
        const uint8_t side = p->side[x];
        loss += p->vertices[x].weight & -(int32_t)(side == p->from);
        if (side == CORRIE_SEPARATOR) {
            corrie_bucket_queue_remove(&p->queue, x);
            enqueue(p, x, p->losses[x] - vertex.weight);
        }
    }
    enqueue(p, u, loss);
}

/* The list of the separator only grows meanwhile. */
static inline void move(pass *p, int32_t v, corrie_cut *cut) {
    const corrie_level_vertex vertex = p->vertices[v];
    p->side[v] = !p->from;
    cut->weights[!p->from] += vertex.weight;
    cut->weights[p->from] -= p->losses[v] + vertex.weight;
    cut->weights[CORRIE_SEPARATOR] += p->losses[v];
    for (int64_t e = vertex.start; e < vertex.start + vertex.degree; e++) {
        const int32_t u = p->neighbours[e];
        if (p->side[u] == p->from) {
            cut->separator[cut->separator_count++] = u;
            pull(p, u);
        }
    }
}

/* Undoes the moves and pulls since `best`, and drops from its list the vertices that left before. */
static void return_to(corrie_cut *best, const corrie_cut *now, const int32_t *moves, int32_t count, uint8_t from) {
    for (int32_t k = 0; k < count; k++)
        best->side[moves[k]] = CORRIE_SEPARATOR;
    for (int32_t k = best->separator_count; k < now->separator_count; k++)
        best->side[now->separator[k]] = from;
    int32_t kept = 0;
    for (int32_t k = 0; k < best->separator_count; k++) {
        const int32_t v = best->separator[k];
        best->separator[kept] = v;
        kept += best->side[v] == CORRIE_SEPARATOR;
    }
    best->separator_count = kept;
}

/* Gives up after `patience` moves that bring no better cut. Returns whether it found one. */
static bool run_pass(const corrie_level *level, const corrie_refiner *refiner, uint8_t from, int32_t patience,
                     corrie_cut *cut) {
    pass p = {level->vertices,
              level->neighbours,
              cut->side,
              refiner->losses,
              from,
              2 * (float)level->weight / (float)level->count,
              {.links = refiner->links}};
    for (int32_t k = 0; k < cut->separator_count; k++)
        enqueue(&p, cut->separator[k], loss_of(&p, cut->separator[k]));

    corrie_cut now = *cut;
    const float first_cost = cut_cost(cut->weights);
    float best_cost = first_cost;
    int32_t since_best = 0;
    while (since_best < patience || best_cost == INFINITY) {
        const int32_t v = corrie_bucket_queue_pop(&p.queue);
        if (v < 0)
            break;
        move(&p, v, &now);
        refiner->moves[since_best++] = v;
        const float cost = cut_cost(now.weights);
        if (cost < best_cost) {
            best_cost = cost;
            since_best = 0;
            *cut = now;
        } else if (now.weights[!from] > now.weights[from] && cost > hopeless * best_cost) {
            break;
        }
    }
    return_to(cut, &now, refiner->moves, since_best, from);
    return best_cost < first_cost * worthwhile;
}

/* Flattening a step in a separator takes about as many moves as it has vertices. Where that is little beside the cost
 * of having made the graph, a pass may try for longer. */
static int64_t patience_for(const corrie_level *level, int64_t separator) {
    return 4 + corrie_max(separator, corrie_min(3 * separator, level->count / 10));
}

void corrie_cut_refine(const corrie_level *level, const corrie_refiner *refiner, corrie_cut *cut) {
    const int max_passes = refiner->is_hasty ? HASTY_PASSES : MAX_PASSES;
    const int32_t max_patience = refiner->is_hasty ? HASTY_PATIENCE : MAX_PATIENCE;
    uint8_t from = cut->weights[1] > cut->weights[0];
    for (int passes = 0, failures = 0; passes < max_passes && failures < 2; passes++, from = !from) {
        const int32_t patience = (int32_t)corrie_min(max_patience, patience_for(level, cut->separator_count));
        failures = run_pass(level, refiner, from, patience, cut) ? 0 : failures + 1;
    }
}

void corrie_cut_grow(const corrie_level *level, const corrie_refiner *refiner, int32_t seed, corrie_cut *cut) {
    memset(cut->side, 1, (size_t)level->count);
    cut->side[seed] = CORRIE_SEPARATOR;
    cut->separator[0] = seed;
    cut->separator_count = 1;
    cut->weights[0] = 0;
    cut->weights[1] = level->weight - level->vertices[seed].weight;
    cut->weights[CORRIE_SEPARATOR] = level->vertices[seed].weight;
    run_pass(level, refiner, 1, INT32_MAX, cut);
}
