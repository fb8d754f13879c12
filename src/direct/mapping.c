/* The tree is cut where its subtrees have become light enough to be dealt evenly, heaviest first, each to the rank with
 * the least work so far. A supernode above the cut stays with its heaviest child, whose update then need not travel,
 * unless that rank has had more than its share: so even a chain is divided. */
#include "direct/mapping.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_CUTS = 4,          /* that are tried, each at half the weight of the one before */
    FLOPS_PER_ENTRY = 500,  /* an entry of L takes about as long to assemble and store */
    CRUMBS_IN_A_SHARE = 256 /* a lighter subtree is not worth a message, and stays with its parent */
};

static const double FIRST_CUT = 1.1, EVEN = 1.15, OVERLOADED = 1.2, UNDERLOADED = 0.8;

typedef struct subtree {
    double weight;
    int32_t root;
} subtree;

typedef struct mapper {
    const corrie_symbolic *symbolic;
    int ranks;
    int32_t *part_of;
    double *weights; /* of each supernode's subtree */
    double *loads;   /* of each rank */
    subtree *subtrees;
    double share, cut;
} mapper;

static void weigh(mapper *self) {
    const corrie_symbolic *symbolic = self->symbolic;
    for (int32_t s = 0; s < symbolic->supernodes; s++) {
        const int64_t width = symbolic->first[s + 1] - symbolic->first[s];
        const int64_t below = symbolic->row_offsets[s + 1] - symbolic->row_offsets[s];
        self->weights[s] += corrie_trapezoid_flops((double)width, (double)below) +
                            FLOPS_PER_ENTRY * (double)corrie_trapezoid_entries(width, below);
        if (symbolic->parent[s] >= 0)
            self->weights[symbolic->parent[s]] += self->weights[s];
        else
            self->share += self->weights[s] / self->ranks;
    }
}

/* Whether a supernode is given a part, and does not take its parent's. */
static bool is_placed(const mapper *self, int32_t s) {
    const int32_t parent = self->symbolic->parent[s];
    return parent < 0 || (self->weights[parent] > self->cut && self->weights[s] * CRUMBS_IN_A_SHARE >= self->share);
}

static int least_loaded(const mapper *self) {
    int least = 0;
    for (int rank = 1; rank < self->ranks; rank++)
        least = self->loads[rank] < self->loads[least] ? rank : least;
    return least;
}

static int heaviest_first(const void *a, const void *b) {
    const subtree *one = a, *other = b;
    return one->weight != other->weight ? (one->weight < other->weight ? 1 : -1) : one->root - other->root;
}

/* Returns whether the loads came out even. */
static bool deal_subtrees(const mapper *self) {
    size_t count = 0;
    for (int32_t s = 0; s < self->symbolic->supernodes; s++)
        if (self->weights[s] <= self->cut && is_placed(self, s))
            self->subtrees[count++] = (subtree){self->weights[s], s};
    qsort(self->subtrees, count, sizeof *self->subtrees, heaviest_first);
    for (int rank = 0; rank < self->ranks; rank++)
        self->loads[rank] = 0;
    double total = 0, greatest = 0;
    for (const subtree *next = self->subtrees; next < self->subtrees + count; next++) {
        const int rank = self->part_of[next->root] = least_loaded(self);
        self->loads[rank] += next->weight;
        total += next->weight;
        greatest = fmax(greatest, self->loads[rank]);
    }
    return greatest <= EVEN * total / self->ranks;
}

static void place_above_cut(const mapper *self, int32_t s) {
    const int32_t *const first = self->symbolic->children + self->symbolic->child_offsets[s];
    const int32_t *const end = self->symbolic->children + self->symbolic->child_offsets[s + 1];
    const int least = least_loaded(self);
    int rank = least, phase = 0;
    double weight = self->weights[s], heaviest = 0;
    for (const int32_t *child = first; child < end; child++) {
        if (!is_placed(self, *child))
            continue;
        weight -= self->weights[*child];
        if (self->weights[*child] > heaviest) {
            heaviest = self->weights[*child];
            rank = self->part_of[*child] % self->ranks;
        }
    }
    if (self->loads[rank] + weight > OVERLOADED * self->share && self->loads[least] < UNDERLOADED * self->share)
        rank = least;
    for (const int32_t *child = first; child < end; child++)
        if (is_placed(self, *child))
            phase =
                corrie_max(phase, self->part_of[*child] / self->ranks + (self->part_of[*child] % self->ranks != rank));
    self->loads[rank] += weight;
    self->part_of[s] = phase * self->ranks + rank;
}

/* Returns the number of phases. */
static int map(mapper *self) {
    const corrie_symbolic *symbolic = self->symbolic;
    weigh(self);
    self->cut = FIRST_CUT * self->share;
    for (int cuts = 1; !deal_subtrees(self) && cuts < MOST_CUTS; cuts++)
        self->cut /= 2;
    for (int32_t s = 0; s < symbolic->supernodes; s++)
        if (self->weights[s] > self->cut)
            place_above_cut(self, s);
    int phases = 0;
    for (int32_t s = symbolic->supernodes - 1; s >= 0; s--) {
        if (!is_placed(self, s))
            self->part_of[s] = self->part_of[symbolic->parent[s]];
        phases = corrie_max(phases, self->part_of[s] / self->ranks + 1);
    }
    return phases;
}

corrie_status corrie_mapping_find(corrie_arena *arena, const corrie_symbolic *symbolic, int ranks,
                                  corrie_mapping *mapping) {
    *mapping = (corrie_mapping){ranks, .part_of = corrie_host_alloc(arena, symbolic->supernodes, sizeof(int32_t))};
    CORRIE_TRY(arena->status);
    corrie_arena scratch = {.context = arena->context};
    mapper self = {.symbolic = symbolic,
                   .ranks = ranks,
                   .part_of = mapping->part_of,
                   .weights = corrie_host_zeros(&scratch, symbolic->supernodes, sizeof(double)),
                   .loads = corrie_host_alloc(&scratch, ranks, sizeof(double)),
                   .subtrees = corrie_host_alloc(&scratch, symbolic->supernodes, sizeof(subtree))};
    const corrie_status status = scratch.status;
    if (status == CORRIE_OK)
        mapping->phases = map(&self);
    corrie_arena_release(&scratch);
    return status;
}
