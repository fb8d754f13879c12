/* The elimination tree of an order and the column counts of its factor, in time nearly linear in the graph's size.
 *
 * The tree is Liu's (SIAM J. Matrix Anal. Appl. 11, 1990): step i adopts the roots above its earlier neighbours. The
 * counts follow Gilbert, Ng and Peyton (same journal, 15, 1994), but row by row, so that rows are independent. */
#include "ordering/graph.h"
#include "ordering/index_set.h"

#include <omp.h>

enum {
    NONE = -1,
    SHORT_ROW = 12
};

/* The arrays are indexed by the steps as first given, except where it says otherwise. */
typedef struct tree {
    const corrie_graph *graph;
    int team;
    int32_t *step_of; /* by vertex; in postorder once the steps are renumbered */
    int32_t *order, *parent;
    int32_t *shortcut; /* an ancestor, or NONE at a root */
    uint8_t *is_open;  /* its subtree reaches before its thread's range */
    int32_t *size, *largest_child, *renumbered;
    int32_t *chain_top; /* in postorder: the highest step that is reached through last children only */
} tree;

/* The root above step j. The path to it is halved on the way. */
static inline int32_t find_root(int32_t *shortcut, int32_t j) {
    while (shortcut[j] != NONE) {
        const int32_t above = shortcut[j], next = shortcut[above];
        if (next == NONE)
            return above;
        shortcut[j] = next;
        j = next;
    }
    return j;
}

/* Adopts the roots above step i's neighbours in [begin, i) that are not open. Returns whether that was all of them. */
static inline bool adopt_roots(const tree *t, int32_t i, int32_t begin) {
    const corrie_graph *graph = t->graph;
    const int32_t v = t->order[i];
    bool complete = true;
    for (int64_t e = graph->offsets[v]; e < graph->offsets[v + 1]; e++) {
        const int32_t j = t->step_of[graph->neighbours[e]];
        if (j > i)
            continue;
        const int32_t root = j < begin ? NONE : find_root(t->shortcut, j);
        if (root == NONE || t->is_open[root])
            complete = false;
        else if (root != i)
            t->parent[root] = t->shortcut[root] = i;
    }
    return complete;
}

/* Each thread builds the subtrees that lie wholly in its range of steps. After dissection, or any order that keeps
 * subtrees together, only a few separators are left open for one thread to finish. */
static void find_parents(const tree *t) {
    const int32_t n = t->graph->vertices;
#pragma omp parallel num_threads(t->team)
    {
#pragma omp for schedule(static)
        for (int32_t i = 0; i < n; i++) {
            t->step_of[t->order[i]] = i;
            t->parent[i] = t->shortcut[i] = t->largest_child[i] = NONE;
            t->is_open[i] = false;
            t->size[i] = 1;
        }
#pragma omp for schedule(static) nowait
        for (int share = 0; share < t->team; share++) {
            const int32_t begin = corrie_share_start(n, share, t->team);
            for (int32_t i = begin, end = corrie_share_start(n, share + 1, t->team); i < end; i++)
                t->is_open[i] = !adopt_roots(t, i, begin);
        }
    }
    for (int32_t i = 0; i < n; i++) {
        if (t->is_open[i]) {
            t->is_open[i] = false;
            adopt_roots(t, i, 0);
        }
    }
}

/* A postorder in which each step's largest child comes last, so that a path to the root changes chain O(log n) times.
 */
static void find_postorder(const tree *t) {
    const int32_t n = t->graph->vertices;
    for (int32_t i = 0; i < n; i++) {
        const int32_t p = t->parent[i];
        if (p == NONE)
            continue;
        t->size[p] += t->size[i];
        if (t->largest_child[p] == NONE || t->size[i] >= t->size[t->largest_child[p]])
            t->largest_child[p] = i;
    }
    int32_t *next_free = t->shortcut, next_root = n - 1; /* the last number left for a step's other children */
    for (int32_t i = n - 1; i >= 0; i--) {
        const int32_t p = t->parent[i], child = t->largest_child[i];
        int32_t number;
        if (p != NONE && t->largest_child[p] == i) {
            number = t->renumbered[p] - 1;
            t->chain_top[number] = t->chain_top[number + 1];
        } else {
            int32_t *next = p == NONE ? &next_root : &next_free[p];
            number = *next;
            *next -= t->size[i];
            t->chain_top[number] = number;
        }
        t->renumbered[i] = number;
        next_free[i] = number - 1 - (child == NONE ? 0 : t->size[child]);
    }
}

static void renumber(const tree *t, corrie_elimination *elimination) {
#pragma omp parallel for num_threads(t->team) schedule(static)
    for (int32_t i = 0; i < t->graph->vertices; i++) {
        const int32_t number = t->renumbered[i];
        t->step_of[t->order[i]] = number;
        elimination->order[number] = t->order[i];
        elimination->parent[number] = t->parent[i] == NONE ? NONE : t->renumbered[t->parent[i]];
        elimination->below[number] = 0;
    }
}

/* The lowest common ancestor of steps a < b of one tree. */
static inline int32_t common_ancestor(const int32_t *parent, const int32_t *chain_top, int32_t a, int32_t b) {
    while (chain_top[a] < b)
        a = parent[chain_top[a]];
    return a > b ? a : b;
}

/* The steps before i that are its neighbours, rising. */
static int32_t earlier_neighbours(const tree *t, int32_t v, int32_t i, const corrie_index_set *set, int32_t *out) {
    const corrie_graph *graph = t->graph;
    int32_t count = 0;
    for (int64_t e = graph->offsets[v]; e < graph->offsets[v + 1]; e++) {
        out[count] = t->step_of[graph->neighbours[e]];
        count += out[count] < i;
    }
    if (count > SHORT_ROW) {
        for (int32_t k = 0; k < count; k++)
            corrie_index_set_add(set, out[k]);
        return corrie_index_set_drain(set, out);
    }
    for (int32_t k = 1; k < count; k++) {
        const int32_t step = out[k];
        int32_t at = k;
        for (; at > 0 && out[at - 1] > step; at--)
            out[at] = out[at - 1];
        out[at] = step;
    }
    return count;
}

/* The differences may wrap; their sums over subtrees do not. */
static inline void add_difference(int32_t *difference, int32_t amount) {
    __atomic_fetch_add(difference, amount, __ATOMIC_RELAXED);
}

/* Row i of L is the union of the paths from i's earlier neighbours up to i. Adding its weight where a path starts, and
 * taking it off where two meet and at i, makes the sum over any subtree that weight if its root is in the row. */
static void mark_row(const tree *t, const corrie_elimination *elimination, int32_t i, const corrie_index_set *set,
                     int32_t *steps) {
    const int32_t v = elimination->order[i], weight = t->graph->weights[v];
    const int32_t count = earlier_neighbours(t, v, i, set, steps);
    for (int32_t k = 0; k < count; k++) {
        const int32_t end = k == 0 ? i : common_ancestor(elimination->parent, t->chain_top, steps[k - 1], steps[k]);
        if (end != steps[k]) {
            add_difference(&elimination->below[steps[k]], weight);
            add_difference(&elimination->below[end], -weight);
        }
    }
}

static corrie_status mark_rows(const tree *t, const corrie_elimination *elimination, corrie_arena *work) {
    const int32_t n = t->graph->vertices;
    int32_t degree = 0;
#pragma omp parallel for num_threads(t->team) schedule(static) reduction(max : degree)
    for (int32_t v = 0; v < n; v++)
        degree = (int32_t)corrie_max(degree, corrie_graph_degree(t->graph, v));
    const int64_t words = corrie_index_set_words(n), room = corrie_round_up(degree, 32);
    uint64_t *sets = corrie_host_zeros(work, t->team * words, sizeof *sets);
    int32_t *steps = corrie_host_alloc(work, t->team * room, sizeof *steps);
    CORRIE_TRY(work->status);
#pragma omp parallel num_threads(t->team)
    {
        const int thread = omp_get_thread_num();
        const corrie_index_set set = corrie_index_set_in(sets + thread * words, n);
#pragma omp for schedule(dynamic, n / (8 * t->team) + 1) nowait
        for (int32_t i = 0; i < n; i++)
            mark_row(t, elimination, i, &set, steps + thread * room);
    }
    return CORRIE_OK;
}

/* `height` is all zero. */
static void sum_subtrees(corrie_elimination *elimination, int32_t *height) {
    int64_t nonzeros = 0, tallest = 0;
    double flops = 0;
    for (int32_t i = 0; i < elimination->graph.vertices; i++) {
        const int32_t p = elimination->parent[i], below = elimination->below[i];
        const int32_t width = elimination->graph.weights[elimination->order[i]], path = height[i] + width;
        nonzeros += corrie_trapezoid_entries(width, below);
        flops += corrie_trapezoid_flops(width, below);
        tallest = corrie_max(tallest, path);
        if (p != NONE) {
            elimination->below[p] = (int32_t)((uint32_t)elimination->below[p] + (uint32_t)below);
            height[p] = (int32_t)corrie_max(height[p], path);
        }
    }
    elimination->factor_nonzeros = nonzeros;
    elimination->factor_flops = flops;
    elimination->tree_height = tallest;
}

static corrie_status set_tree(corrie_elimination *elimination, corrie_arena *work) {
    const int64_t n = elimination->graph.vertices;
    int32_t *arrays = corrie_host_alloc(work, 8 * n, sizeof *arrays);
    uint8_t *is_open = corrie_host_alloc(work, n, sizeof *is_open);
    CORRIE_TRY(work->status);
    const tree t = {.graph = &elimination->graph,
                    .team = corrie_graph_team(work->context, corrie_graph_size(&elimination->graph)),
                    .step_of = arrays,
                    .order = arrays + n,
                    .parent = arrays + 2 * n,
                    .shortcut = arrays + 3 * n,
                    .is_open = is_open,
                    .size = arrays + 4 * n,
                    .largest_child = arrays + 5 * n,
                    .renumbered = arrays + 6 * n,
                    .chain_top = arrays + 7 * n};
#pragma omp parallel for num_threads(t.team) schedule(static)
    for (int32_t i = 0; i < n; i++) {
        t.order[i] = elimination->order[i];
        t.renumbered[i] = t.chain_top[i] = 0; /* so that all threads share the page faults */
    }
    find_parents(&t);
    find_postorder(&t);
    renumber(&t, elimination);
    CORRIE_TRY(mark_rows(&t, elimination, work));
#pragma omp parallel for num_threads(t.team) schedule(static)
    for (int32_t i = 0; i < n; i++)
        t.size[i] = 0;
    sum_subtrees(elimination, t.size);
    return CORRIE_OK;
}

corrie_status corrie_elimination_set_tree(corrie_elimination *elimination) {
    corrie_arena work = {.context = elimination->arena.context};
    const corrie_status status = set_tree(elimination, &work);
    corrie_arena_release(&work);
    return status;
}
