/* The elimination tree of an order and the column counts of its factor, in time nearly linear in the graph's size.
 *
 * The tree is Liu's (SIAM J. Matrix Anal. Appl. 11, 1990): step i adopts the roots above its earlier neighbours. The
 * counts follow Gilbert, Ng and Peyton (same journal, 15, 1994), but row by row, so that rows are independent. */
#include "ordering/index_set.h"
#include "ordering/traversal.h"

#include <omp.h>

enum {
    NONE = -1,
    SHORT_ROW = 12,
    FLOP_PARTS = 64
};

/* The arrays are indexed by the steps as first given, except where it says otherwise. */
typedef struct tree {
    const corrie_graph *graph;
    const corrie_elimination *result;
    int team;
    int32_t *step_of; /* by vertex; in postorder once the steps are renumbered */
    int32_t *order, *parent;
    int32_t *shortcut; /* an ancestor, or NONE at a root */
    uint8_t *is_open;  /* its subtree reaches before its thread's range */
    int32_t *size, *largest_child, *renumbered;
    int32_t *next_root; /* one number: the last that is left for a root */

    /* In postorder. The last two take the place of `size` and `largest_child`. */
    int32_t *chain_top; /* the highest step that is reached through last children only */
    int32_t *width, *height;
} tree;

/* The root above step j. The path to it is halved on the way, which threads may do at once while no root changes. */
static inline int32_t find_root(int32_t *shortcut, int32_t j) {
    for (;;) {
        const int32_t above = __atomic_load_n(&shortcut[j], __ATOMIC_RELAXED);
        if (above == NONE)
            return j;
        const int32_t next = __atomic_load_n(&shortcut[above], __ATOMIC_RELAXED);
        if (next == NONE)
            return above;
        __atomic_store_n(&shortcut[j], next, __ATOMIC_RELAXED);
        j = next;
    }
}

/* Builds the subtrees that lie wholly in [begin, end). Returns the room that list_open_roots() may need. */
static int64_t adopt_closed_roots(const tree *t, int32_t begin, int32_t end) {
    const corrie_graph graph = *t->graph;
    int64_t room = 0;
    for (int32_t i = begin; i < end; i++) {
        const int32_t v = t->order[i];
        bool is_open = false;
        for (int64_t e = graph.offsets[v], last = graph.offsets[v + 1]; e < last; e++) {
            const int32_t j = t->step_of[graph.neighbours[e]];
            if (j > i)
                continue;
            const int32_t root = j < begin ? NONE : find_root(t->shortcut, j);
            if (root == NONE || t->is_open[root])
                is_open = true;
            else if (root != i)
                t->parent[root] = t->shortcut[root] = i;
        }
        t->is_open[i] = is_open;
        room += is_open ? corrie_graph_degree(&graph, v) + 1 : 0;
    }
    return room;
}

/* Lists each open step i as ~i, followed by the roots that it has yet to adopt from. Returns the list's end. */
static int32_t *list_open_roots(const tree *t, int32_t begin, int32_t end, int32_t *out) {
    const corrie_graph graph = *t->graph;
    for (int32_t i = begin; i < end; i++) {
        if (!t->is_open[i])
            continue;
        *out++ = ~i;
        for (int64_t e = graph.offsets[t->order[i]], last = graph.offsets[t->order[i] + 1]; e < last; e++) {
            const int32_t j = t->step_of[graph.neighbours[e]], root = j < i ? find_root(t->shortcut, j) : i;
            if (root != i && root != out[-1])
                *out++ = root;
        }
    }
    return out;
}

static void adopt_listed_roots(const tree *t, const int32_t *list, const int32_t *end) {
    for (int32_t i = NONE; list < end; list++) {
        i = *list < 0 ? ~*list : i;
        const int32_t root = *list < 0 ? i : find_root(t->shortcut, *list);
        if (root != i)
            t->parent[root] = t->shortcut[root] = i;
    }
}

/* Each thread builds the subtrees that lie wholly in its range of steps. After dissection, or any order that keeps
 * subtrees together, only a few separators are left open for one thread to finish. */
static corrie_status find_parents(const tree *t, corrie_arena *work) {
    const int32_t n = t->graph->vertices, team = t->team;
    int64_t *starts = corrie_host_zeros(work, team + 1, sizeof *starts);
    int32_t **ends = corrie_host_alloc(work, team, sizeof *ends);
    CORRIE_TRY(work->status);
#pragma omp parallel num_threads(team)
    {
#pragma omp for schedule(static)
        for (int32_t i = 0; i < n; i++) {
            t->order[i] = t->result->order[i];
            t->step_of[t->order[i]] = i;
            t->parent[i] = t->shortcut[i] = t->largest_child[i] = NONE;
            t->renumbered[i] = t->chain_top[i] = 0; /* so that all threads share the page faults */
            t->is_open[i] = false;
            t->size[i] = 1;
        }
#pragma omp for schedule(static) nowait
        for (int k = 0; k < team; k++)
            starts[k + 1] = adopt_closed_roots(t, corrie_share_start(n, k, team), corrie_share_start(n, k + 1, team));
    }
    for (int k = 0; k < team; k++)
        starts[k + 1] += starts[k];
    int32_t *lists = corrie_host_alloc(work, starts[team], sizeof *lists);
    CORRIE_TRY(work->status);
#pragma omp parallel for num_threads(team) schedule(static)
    for (int k = 0; k < team; k++)
        ends[k] =
            list_open_roots(t, corrie_share_start(n, k, team), corrie_share_start(n, k + 1, team), lists + starts[k]);
    for (int k = 0; k < team; k++)
        adopt_listed_roots(t, lists + starts[k], ends[k]);
    return CORRIE_OK;
}

static void measure_subtrees(const void *data, int32_t begin, int32_t end) {
    const tree *t = data;
    for (int32_t i = begin; i < end; i++) {
        const int32_t p = t->parent[i];
        if (p == NONE)
            continue;
        t->size[p] += t->size[i];
        if (t->largest_child[p] == NONE || t->size[i] >= t->size[t->largest_child[p]])
            t->largest_child[p] = i;
    }
}

/* A postorder in which each step's largest child comes last, so that a path to the root changes chain O(log n) times.
 */
static void number_subtrees(const void *data, int32_t begin, int32_t end) {
    const tree *t = data;
    int32_t *next_free = t->shortcut; /* the last number left for a step's other children */
    for (int32_t i = end - 1; i >= begin; i--) {
        const int32_t p = t->parent[i], child = t->largest_child[i];
        int32_t number;
        if (p != NONE && t->largest_child[p] == i) {
            number = t->renumbered[p] - 1;
            t->chain_top[number] = t->chain_top[number + 1];
        } else {
            int32_t *next = p == NONE ? t->next_root : &next_free[p];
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
        t->width[number] = t->height[number] = t->graph->weights[t->order[i]];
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
static inline void add_difference(const tree *t, int32_t *difference, int32_t amount) {
    if (t->team > 1)
        __atomic_fetch_add(difference, amount, __ATOMIC_RELAXED);
    else
        *difference = (int32_t)((uint32_t)*difference + (uint32_t)amount);
}

/* Row i of L is the union of the paths from i's earlier neighbours up to i. Adding its weight where a path starts, and
 * taking it off where two meet and at i, makes the sum over any subtree that weight if its root is in the row. */
static void mark_row(const tree *t, const corrie_elimination *elimination, int32_t i, const corrie_index_set *set,
                     int32_t *steps) {
    const int32_t v = elimination->order[i], weight = t->width[i];
    const int32_t count = earlier_neighbours(t, v, i, set, steps);
    for (int32_t k = 0; k < count; k++) {
        const int32_t end = k == 0 ? i : common_ancestor(elimination->parent, t->chain_top, steps[k - 1], steps[k]);
        if (end != steps[k]) {
            add_difference(t, &elimination->below[steps[k]], weight);
            add_difference(t, &elimination->below[end], -weight);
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

/* Turns the differences into counts. Each height starts as the step's own width. */
static void sum_subtrees(const void *data, int32_t begin, int32_t end) {
    const tree *t = data;
    const corrie_elimination *e = t->result;
    for (int32_t i = begin; i < end; i++) {
        const int32_t p = e->parent[i];
        if (p != NONE) {
            e->below[p] = (int32_t)((uint32_t)e->below[p] + (uint32_t)e->below[i]);
            t->height[p] = (int32_t)corrie_max(t->height[p], t->height[i] + t->width[p]);
        }
    }
}

/* The flops are summed in a fixed number of parts, so that their rounding does not depend on the threads. */
static void predict(const tree *t, corrie_elimination *elimination) {
    const int32_t n = t->graph->vertices;
    int64_t nonzeros = 0, tallest = 0;
    double flops[FLOP_PARTS];
#pragma omp parallel for num_threads(t->team) schedule(static) reduction(+ : nonzeros) reduction(max : tallest)
    for (int part = 0; part < FLOP_PARTS; part++) {
        double sum = 0;
        for (int32_t i = corrie_share_start(n, part, FLOP_PARTS), end = corrie_share_start(n, part + 1, FLOP_PARTS);
             i < end; i++) {
            nonzeros += corrie_trapezoid_entries(t->width[i], elimination->below[i]);
            sum += corrie_trapezoid_flops(t->width[i], elimination->below[i]);
            tallest = corrie_max(tallest, t->height[i]);
        }
        flops[part] = sum;
    }
    elimination->factor_nonzeros = nonzeros;
    elimination->tree_height = tallest;
    elimination->factor_flops = 0;
    for (int part = 0; part < FLOP_PARTS; part++)
        elimination->factor_flops += flops[part];
}

static corrie_status set_tree(corrie_elimination *elimination, corrie_arena *work) {
    const int64_t n = elimination->graph.vertices;
    int32_t *arrays = corrie_host_alloc(work, 8 * n, sizeof *arrays), next_root = (int32_t)n - 1;
    uint8_t *is_open = corrie_host_alloc(work, n, sizeof *is_open);
    CORRIE_TRY(work->status);
    const tree t = {.graph = &elimination->graph,
                    .result = elimination,
                    .team = corrie_graph_team(work->context, corrie_graph_size(&elimination->graph)),
                    .step_of = arrays,
                    .order = arrays + n,
                    .parent = arrays + 2 * n,
                    .shortcut = arrays + 3 * n,
                    .is_open = is_open,
                    .size = arrays + 4 * n,
                    .largest_child = arrays + 5 * n,
                    .renumbered = arrays + 6 * n,
                    .next_root = &next_root,
                    .chain_top = arrays + 7 * n,
                    .width = arrays + 4 * n,
                    .height = arrays + 5 * n};
    const int traversal_team = corrie_graph_team(work->context, 2 * n);
    corrie_traversal traversal;
    CORRIE_TRY(find_parents(&t, work));
    CORRIE_TRY(corrie_traversal_init(&traversal, t.parent, (int32_t)n, traversal_team, work));
    corrie_traversal_up(&traversal, measure_subtrees, &t);
    corrie_traversal_down(&traversal, number_subtrees, &t);
    renumber(&t, elimination);

    CORRIE_TRY(mark_rows(&t, elimination, work));
    CORRIE_TRY(corrie_traversal_init(&traversal, elimination->parent, (int32_t)n, traversal_team, work));
    corrie_traversal_up(&traversal, sum_subtrees, &t);
    predict(&t, elimination);
    return CORRIE_OK;
}

corrie_status corrie_elimination_set_tree(corrie_elimination *elimination) {
    corrie_arena work = {.context = elimination->arena.context};
    const corrie_status status = set_tree(elimination, &work);
    corrie_arena_release(&work);
    return status;
}
