/* Chooses an ordering, runs it, and predicts the factor. */
#include "ordering/dissection.h"

#include <math.h>

/* Meshes take minimum degree about ten operations an edge. Graphs that take far more are nearly dense by then. */
enum {
    PATIENCE = 100,
    PATIENCE_AS_RIVAL = 20
};

enum {
    SMALL_GRAPH = 10000 /* vertices and edges */
};

const char *const corrie_ordering_names[] = {"auto", "minimum-degree", "dissection", "natural", "given", NULL};

static corrie_status count_columns(corrie_context *context, const corrie_pattern *pattern, int32_t *columns) {
    int64_t total = pattern->sizes ? 0 : pattern->nodes;
    for (int32_t v = 0; pattern->sizes && v < pattern->nodes; v++)
        total += pattern->sizes[v];
    if (total > INT32_MAX)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "the matrix has %lld columns; at most %d can be ordered",
                           (long long)total, INT32_MAX);
    *columns = (int32_t)total;
    return CORRIE_OK;
}

/* Copies the caller's order, or makes the natural one. */
static corrie_status take_order(corrie_elimination *elimination, const int32_t *given) {
    const int32_t n = elimination->graph.vertices;
    int32_t *step_of = elimination->parent;
    for (int32_t k = 0; k < n; k++) {
        elimination->order[k] = given ? given[k] : k;
        step_of[k] = -1;
    }
    for (int32_t k = 0; given && k < n; k++) {
        if (given[k] < 0 || given[k] >= n)
            return CORRIE_FAIL(elimination->arena.context, CORRIE_INVALID_DATA,
                               "the permutation's element at offset %d is out of range", k);
        if (step_of[given[k]] >= 0)
            return CORRIE_FAIL(elimination->arena.context, CORRIE_INVALID_DATA,
                               "the permutation's elements at offsets %d and %d are the same", step_of[given[k]], k);
        step_of[given[k]] = k;
    }
    return CORRIE_OK;
}

/* Puts last the vertices that touch most of the graph, or far more of it than others do. They would end up there
 * anyway, and would slow every step before. The piece of the rest borrows `parent` for its positions. */
static corrie_piece set_dense_aside(corrie_elimination *elimination) {
    const corrie_graph *graph = &elimination->graph;
    const int32_t n = graph->vertices;
    const double mean = (double)graph->offsets[n] / fmax(n, 1);
    const int32_t limit = (int32_t)fmax(32, fmin(0.75 * n, fmax(10 * sqrt(n), 5 * mean)));
    corrie_piece piece = {graph, elimination->order, elimination->parent, 0, n, n};
    int32_t dense = 0;
#pragma omp parallel for num_threads(corrie_graph_team(elimination->arena.context, n)) reduction(+ : dense)
    for (int32_t v = 0; v < n; v++) {
        piece.order[v] = piece.position[v] = v;
        dense += corrie_graph_degree(graph, v) > limit;
    }
    piece.horizon = piece.end = n - dense;
    for (int32_t v = 0, next = 0, next_dense = piece.end; dense > 0 && v < n; v++) {
        piece.position[v] = corrie_graph_degree(graph, v) > limit ? next_dense++ : next++;
        piece.order[piece.position[v]] = v;
    }
    return piece;
}

static corrie_status order_greedily(corrie_elimination *elimination, double patience) {
    const corrie_piece piece = set_dense_aside(elimination);
    corrie_scratch scratch = {.overflow = {.context = elimination->arena.context}};
    const corrie_status status = corrie_minimum_degree(&piece, patience, &scratch);
    corrie_scratch_release(&scratch);
    return status;
}

static corrie_status order_by_dissection(corrie_elimination *elimination) {
    corrie_context *context = elimination->arena.context;
    const corrie_piece piece = set_dense_aside(elimination);
    corrie_status status = CORRIE_OK;
#pragma omp parallel num_threads(corrie_graph_team(context, 16 * corrie_graph_size(piece.graph)))
#pragma omp master
    status = corrie_dissect(context, &piece);
    return status;
}

static corrie_status allocate_steps(corrie_elimination *elimination) {
    const int32_t n = elimination->graph.vertices;
    elimination->order = corrie_host_alloc(&elimination->arena, n, sizeof *elimination->order);
    elimination->parent = corrie_host_alloc(&elimination->arena, n, sizeof *elimination->parent);
    elimination->below = corrie_host_alloc(&elimination->arena, n, sizeof *elimination->below);
    return elimination->arena.status;
}

static corrie_status find_order(corrie_elimination *elimination, const int32_t *given, double patience) {
    switch (elimination->ordering) {
    case CORRIE_ORDERING_MINIMUM_DEGREE:
        return order_greedily(elimination, patience);
    case CORRIE_ORDERING_DISSECTION:
        return order_by_dissection(elimination);
    default:
        return take_order(elimination, elimination->ordering == CORRIE_ORDERING_GIVEN ? given : NULL);
    }
}

/* A GPU's time is the height of the tree, which dissection keeps low. The CPU's is the work, and on a small graph most
 * of that is the ordering itself. */
static corrie_ordering_method first_choice(const corrie_elimination *elimination) {
    const corrie_graph *graph = &elimination->graph;
    const bool is_quick = !corrie_on_gpu(elimination->arena.context) && corrie_graph_size(graph) <= SMALL_GRAPH;
    return is_quick || graph->vertices <= CORRIE_SMALLEST_LEAF ? CORRIE_ORDERING_MINIMUM_DEGREE
                                                               : CORRIE_ORDERING_DISSECTION;
}

/* Whether the first choice has left enough work to repay trying the other. Dissection follows only where the columns
 * are longer than those of a mesh in two dimensions, about sqrt(n). Minimum degree, which suits networks but runs on
 * one thread, follows only where the separators are heavier than those of a mesh in three. */
static bool deserves_second_try(const corrie_elimination *elimination) {
    const double n = elimination->graph.vertices;
    if (n <= CORRIE_SMALLEST_LEAF)
        return false;
    const double width = elimination->columns / n;
    const double work = elimination->factor_flops / (double)corrie_graph_size(&elimination->graph);
    if (elimination->ordering == CORRIE_ORDERING_MINIMUM_DEGREE)
        return elimination->factor_flops > width * width * width * n * n && work > 300;
    return (double)elimination->tree_height > 3 * width * cbrt(n * n) && work > 3e4 * width * width * width;
}

/* Takes the other ordering instead, if that leaves less work. */
static corrie_status try_rival(corrie_elimination *elimination) {
    corrie_elimination rival = *elimination;
    rival.arena = (corrie_arena){.context = elimination->arena.context};
    rival.ordering = elimination->ordering == CORRIE_ORDERING_DISSECTION ? CORRIE_ORDERING_MINIMUM_DEGREE
                                                                         : CORRIE_ORDERING_DISSECTION;
    corrie_status status = allocate_steps(&rival);
    if (status == CORRIE_OK)
        status = find_order(&rival, NULL, PATIENCE_AS_RIVAL);
    if (status == CORRIE_OK)
        status = corrie_elimination_set_tree(&rival);
    if (status == CORRIE_OK && rival.factor_flops < elimination->factor_flops) {
        corrie_arena_adopt(&rival.arena, &elimination->arena);
        *elimination = rival;
    } else {
        corrie_arena_release(&rival.arena);
    }
    return status;
}

corrie_status corrie_elimination_find(corrie_context *context, const corrie_pattern *pattern,
                                      corrie_ordering_method ordering, const int32_t *given,
                                      corrie_elimination *elimination) {
    *elimination = (corrie_elimination){.arena = {.context = context}, .ordering = ordering};
    if (ordering == CORRIE_ORDERING_GIVEN && !given)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the ordering \"given\" needs a permutation");
    const bool is_fixed = ordering == CORRIE_ORDERING_GIVEN || ordering == CORRIE_ORDERING_NATURAL;
    CORRIE_TRY(count_columns(context, pattern, &elimination->columns));
    CORRIE_TRY(corrie_elimination_set_graph(elimination, pattern, !is_fixed));
    if (!is_fixed)
        CORRIE_TRY(corrie_elimination_localise(elimination));
    CORRIE_TRY(allocate_steps(elimination));

    if (ordering == CORRIE_ORDERING_AUTO)
        elimination->ordering = first_choice(elimination);
    CORRIE_TRY(find_order(elimination, given, PATIENCE));
    CORRIE_TRY(corrie_elimination_set_tree(elimination));
    return ordering == CORRIE_ORDERING_AUTO && deserves_second_try(elimination) ? try_rival(elimination) : CORRIE_OK;
}

void corrie_elimination_release(corrie_elimination *elimination) {
    corrie_arena_release(&elimination->arena);
}
