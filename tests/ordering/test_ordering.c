/* The orderings: their fill against known answers, their shape on awkward graphs, and their independence of threads. */
#include "ordering/patterns.h"

#include <math.h>
#include <stdlib.h>

#include "ordering/multilevel.h"

static const corrie_ordering_method methods[] = {CORRIE_ORDERING_AUTO, CORRIE_ORDERING_MINIMUM_DEGREE,
                                                 CORRIE_ORDERING_DISSECTION};

/* Returns the elimination's figures, having checked that it has each vertex once. */
static corrie_elimination predict(corrie_context *context, const corrie_pattern *pattern,
                                  corrie_ordering_method method) {
    corrie_elimination elimination;
    assert_ok(context, corrie_elimination_find(context, pattern, method, NULL, &elimination));
    uint8_t *seen = test_calloc((size_t)elimination.graph.vertices + 1, 1);
    for (int32_t step = 0; step < elimination.graph.vertices; step++) {
        assert_in_range(elimination.order[step], 0, elimination.graph.vertices - 1);
        assert_int_equal(seen[elimination.order[step]]++, 0);
    }
    test_free(seen);
    corrie_elimination_release(&elimination);
    return elimination;
}

/* Frees the graph. */
static void check_no_fill(corrie_context *context, test_graph *graph, int64_t nonzeros, int64_t height) {
    const corrie_pattern pattern = test_graph_pattern(graph, false);
    for (int k = 0; k < CORRIE_COUNT_OF(methods); k++) {
        const corrie_elimination found = predict(context, &pattern, methods[k]);
        assert_int_equal(found.factor_nonzeros, nonzeros);
        assert_int_equal(found.tree_height, height);
    }
    test_graph_free(graph);
}

static int32_t large_size(void) {
    return test_is_quick() ? 10000 : 100000;
}

static void diagonals_stars_cliques_and_pairs_have_no_fill(void **state) {
    const int32_t n = large_size();
    test_graph graph = {.nodes = n};
    check_no_fill(*state, &graph, n, 1);

    graph.nodes = n;
    for (int32_t v = 0; v < n; v++)
        test_graph_join(&graph, n / 3, v);
    check_no_fill(*state, &graph, 2 * (int64_t)n - 1, 2);

    graph.nodes = 300;
    test_graph_add_clique(&graph, 0, 300);
    check_no_fill(*state, &graph, 300 * 301 / 2, 300);

    graph.nodes = 3 * n;
    for (int32_t k = 0; k < n; k++)
        test_graph_add_grid(&graph, 3 * k, 2, 1, 1);
    check_no_fill(*state, &graph, 4 * (int64_t)n, 2);
}

static void minimum_degree_leaves_a_tree_without_fill(void **state) {
    uint64_t seed = 1;
    test_graph graph = {.nodes = 5000};
    for (int32_t v = 1; v < graph.nodes; v++)
        test_graph_join(&graph, v, (int32_t)(test_random(&seed) % (uint64_t)v));
    test_graph_shuffle(&graph, &seed);
    const corrie_pattern pattern = test_graph_pattern(&graph, true);
    assert_int_equal(predict(*state, &pattern, CORRIE_ORDERING_MINIMUM_DEGREE).factor_nonzeros, 2 * graph.nodes - 1);
    test_graph_free(&graph);
}

/* No column of a dissected path has more than two entries below the diagonal. */
static void a_path_and_a_ring_get_shallow_trees(void **state) {
    test_graph graph = {.nodes = large_size()};
    test_graph_add_grid(&graph, 0, graph.nodes, 1, 1);
    corrie_pattern pattern = test_graph_pattern(&graph, true);
    const corrie_elimination path = predict(*state, &pattern, CORRIE_ORDERING_DISSECTION);
    assert_true(path.factor_nonzeros <= 3 * (int64_t)graph.nodes && path.tree_height < graph.nodes / 100);
    test_graph_free(&graph);

    const int32_t reach = 20;
    graph.nodes = 1500;
    for (int32_t k = 0; k < graph.nodes * reach; k++)
        test_graph_join(&graph, k / reach, (k / reach + 1 + k % reach) % graph.nodes);
    pattern = test_graph_pattern(&graph, true);
    assert_true(predict(*state, &pattern, CORRIE_ORDERING_DISSECTION).tree_height <= 11 * (int64_t)reach);
    test_graph_free(&graph);
}

/* A k x k grid whose squares each have a diagonal, drawn at random, and so no regularity to lean on. */
static test_graph triangulated_grid(int32_t k, uint64_t *seed) {
    test_graph graph = {.nodes = k * k};
    test_graph_add_grid(&graph, 0, k, k, 1);
    for (int32_t v = 0; v < k * (k - 1); v++) {
        const int32_t flip = (int32_t)(test_random(seed) % 2);
        if (v % k < k - 1)
            test_graph_join(&graph, v + flip, v + k + 1 - flip);
    }
    return graph;
}

/* George's dissection by rows and columns serves any such mesh, at 829 k^3 / 84 multiplications and a height of 3k. */
static void meshes_cost_no_more_than_the_textbook_dissection(void **state) {
    const int32_t k = test_is_quick() ? 100 : 200;
    uint64_t seed = 2;
    for (int shuffled = 0; shuffled < 2; shuffled++) {
        test_graph graph = triangulated_grid(k, &seed);
        if (shuffled)
            test_graph_shuffle(&graph, &seed);
        const corrie_pattern pattern = test_graph_pattern(&graph, false);
        const corrie_elimination found = predict(*state, &pattern, CORRIE_ORDERING_AUTO);
        assert_int_equal(found.ordering, CORRIE_ORDERING_DISSECTION);
        assert_true(found.factor_flops < 2 * 829 / 84.0 * pow(k, 3) && found.tree_height < 4 * (int64_t)k);
        test_graph_free(&graph);
    }
}

/* Planes along the axes would give a height of 7 k^2 / 3. */
static void a_cube_is_cut_better_than_along_its_axes(void **state) {
    const int32_t k = 24;
    uint64_t seed = 3;
    test_graph graph = {.nodes = k * k * k};
    test_graph_add_grid(&graph, 0, k, k, k);
    test_graph_shuffle(&graph, &seed);
    const corrie_pattern pattern = test_graph_pattern(&graph, true);
    const corrie_elimination dissected = predict(*state, &pattern, CORRIE_ORDERING_AUTO);
    assert_true(dissected.tree_height < 7 * k * k / 3);
    assert_true(dissected.factor_flops < 0.7 * predict(*state, &pattern, CORRIE_ORDERING_MINIMUM_DEGREE).factor_flops);
    test_graph_free(&graph);
}

/* It is large enough to be renumbered inside. Its order, given back as columns, must leave the same factor. */
static void a_scattered_graph_keeps_its_own_numbers(void **state) {
    const int32_t reach = 16;
    uint64_t seed = 9;
    test_graph graph = {.nodes = 8000};
    for (int32_t k = 0; k < (graph.nodes - reach) * reach; k++)
        test_graph_join(&graph, k / reach, k / reach + 1 + k % reach);
    test_graph_shuffle(&graph, &seed);
    const corrie_pattern pattern = test_graph_pattern(&graph, false);
    corrie_elimination found, again;
    assert_ok(*state, corrie_elimination_find(*state, &pattern, CORRIE_ORDERING_AUTO, NULL, &found));
    assert_non_null(found.members);
    int32_t *given = test_calloc((size_t)graph.nodes, sizeof *given);
    for (int32_t step = 0; step < graph.nodes; step++)
        given[step] = corrie_elimination_column(&found, found.order[step], 0);
    assert_ok(*state, corrie_elimination_find(*state, &pattern, CORRIE_ORDERING_GIVEN, given, &again));
    assert_int_equal(again.factor_nonzeros, found.factor_nonzeros);
    assert_true(found.factor_nonzeros < 3 * (int64_t)reach * graph.nodes);
    test_free(given);
    corrie_elimination_release(&again);
    corrie_elimination_release(&found);
    test_graph_free(&graph);
}

static void twins_become_one_vertex(void **state) {
    uint64_t seed = 4;
    test_graph graph = {.nodes = 400};
    test_graph_add_grid(&graph, 0, 20, 20, 1);
    test_graph_copy_nodes(&graph, 3);
    test_graph_shuffle(&graph, &seed);
    const corrie_pattern pattern = test_graph_pattern(&graph, false);
    assert_int_equal(predict(*state, &pattern, CORRIE_ORDERING_AUTO).graph.vertices, 400);
    test_graph_free(&graph);
}

/* Frees the graph. */
static bool contracts_compactly(corrie_context *context, test_graph *graph) {
    const corrie_pattern pattern = test_graph_pattern(graph, false);
    corrie_elimination natural;
    assert_ok(context, corrie_elimination_find(context, &pattern, CORRIE_ORDERING_NATURAL, NULL, &natural));
    for (int32_t v = 0; v < graph->nodes; v++)
        natural.order[v] = v;
    const corrie_piece whole = {&natural.graph, natural.order, natural.order, 0, graph->nodes, graph->nodes};
    corrie_scratch scratch = {.overflow = {.context = context}};
    corrie_level level;
    corrie_contraction first;
    assert_ok(context, corrie_level_extract(&whole, 1, &scratch, &level));
    assert_ok(context, corrie_level_contract(&level, 0, &scratch, &first));
    const bool is_compact = corrie_contraction_is_compact(&level, &first);
    corrie_scratch_release(&scratch);
    corrie_elimination_release(&natural);
    test_graph_free(graph);
    return is_compact;
}

/* Each vertex has two of a few hubs, which are not quite dense enough to be set aside. Pieces that inherited the hubs'
 * clusters would take more than quadratic time. */
static void clusters_round_hubs_are_not_inherited(void **state) {
    const int32_t n = 10000, hubs = 25;
    uint64_t seed = 6;
    test_graph graph = {.nodes = n};
    for (int32_t k = 2 * hubs; k < 2 * n; k++)
        test_graph_join(&graph, k / 2, (int32_t)(test_random(&seed) % (uint64_t)hubs));
    const corrie_pattern pattern = test_graph_pattern(&graph, false);
    assert_true(predict(*state, &pattern, CORRIE_ORDERING_AUTO).factor_nonzeros <= 3 * n + hubs * hubs);
    assert_false(contracts_compactly(*state, &graph));

    graph = triangulated_grid(100, &seed);
    assert_true(contracts_compactly(*state, &graph));
}

static test_graph network(int32_t nodes, uint64_t *seed) {
    test_graph graph = {.nodes = nodes};
    test_graph_add_random(&graph, 3 * (int64_t)nodes, 3, seed);
    return graph;
}

static void the_default_takes_minimum_degree_on_a_network(void **state) {
    uint64_t seed = 5;
    test_graph graph = network(8000, &seed);
    const corrie_pattern pattern = test_graph_pattern(&graph, false);
    const corrie_elimination chosen = predict(*state, &pattern, CORRIE_ORDERING_AUTO);
    assert_int_equal(chosen.ordering, CORRIE_ORDERING_MINIMUM_DEGREE);
    assert_true(chosen.factor_flops < predict(*state, &pattern, CORRIE_ORDERING_DISSECTION).factor_flops);
    test_graph_free(&graph);
}

/* The CPU takes minimum degree on a small graph, unless that leaves much work and dissection less. */
static void the_default_suits_the_back_end(void **state) {
    corrie_context *context = *state, gpu = *context;
    gpu.backend = CORRIE_BACKEND_CUDA; /* ordering never reaches the device */
    test_graph graph = {.nodes = 1000};
    test_graph_add_grid(&graph, 0, 100, 10, 1);
    corrie_pattern pattern = test_graph_pattern(&graph, true);
    assert_int_equal(predict(context, &pattern, CORRIE_ORDERING_AUTO).ordering, CORRIE_ORDERING_MINIMUM_DEGREE);
    assert_int_equal(predict(&gpu, &pattern, CORRIE_ORDERING_AUTO).ordering, CORRIE_ORDERING_DISSECTION);
    test_graph_free(&graph);

    graph.nodes = 11 * 11 * 11;
    test_graph_add_grid(&graph, 0, 11, 11, 11);
    pattern = test_graph_pattern(&graph, true);
    const corrie_elimination cube = predict(context, &pattern, CORRIE_ORDERING_AUTO);
    assert_int_equal(cube.ordering, CORRIE_ORDERING_DISSECTION);
    assert_int_equal(cube.factor_nonzeros, predict(context, &pattern, CORRIE_ORDERING_DISSECTION).factor_nonzeros);
    test_graph_free(&graph);
}

/* With its hub first, a star fills completely. */
static void counts_pass_32_bits(void **state) {
    const int64_t n = 3000, size = 500, columns = n * size;
    uint64_t seed = 6;
    test_graph graph = {.nodes = (int32_t)n};
    test_graph_draw_sizes(&graph, 1, &seed);
    for (int32_t v = 0; v < n; v++) {
        test_graph_join(&graph, 0, v);
        graph.sizes[v] = (int32_t)size;
    }
    const corrie_pattern pattern = test_graph_pattern(&graph, true);
    assert_int_equal(predict(*state, &pattern, CORRIE_ORDERING_NATURAL).factor_nonzeros, columns * (columns + 1) / 2);

    corrie_elimination elimination;
    graph.sizes[1] = INT32_MAX;
    assert_fails(*state, corrie_elimination_find(*state, &pattern, CORRIE_ORDERING_AUTO, NULL, &elimination),
                 CORRIE_TOO_LARGE, "columns");
    corrie_elimination_release(&elimination);
    test_graph_free(&graph);
}

/* Frees the graph. */
static void check_any_threads(const corrie_context *like, test_graph *graph) {
    const corrie_pattern pattern = test_graph_pattern(graph, false);
    const int threads[] = {1, 2, 7};
    corrie_context *contexts[3];
    corrie_elimination found[3];
    for (int k = 0; k < 3; k++) {
        corrie_context_options options = test_options_like(like);
        options.threads = threads[k];
        assert_int_equal(corrie_context_create(&options, &contexts[k]), CORRIE_OK);
        assert_ok(contexts[k], corrie_elimination_find(contexts[k], &pattern, CORRIE_ORDERING_AUTO, NULL, &found[k]));
        const size_t bytes = (size_t)found[0].graph.vertices * sizeof(int32_t);
        assert_memory_equal(found[k].order, found[0].order, bytes);
        assert_memory_equal(found[k].parent, found[0].parent, bytes);
        assert_memory_equal(found[k].below, found[0].below, bytes);
        assert_true(found[k].factor_flops == found[0].factor_flops && found[k].tree_height == found[0].tree_height);
    }
    for (int k = 0; k < 3; k++) {
        corrie_elimination_release(&found[k]);
        corrie_context_destroy(contexts[k]);
    }
    test_graph_free(graph);
}

static void the_order_is_the_same_on_any_threads(void **state) {
    uint64_t seed = 7;
    test_graph graph = triangulated_grid(test_is_quick() ? 150 : 320, &seed);
    check_any_threads(*state, &graph);

    graph = triangulated_grid(130, &seed);
    test_graph_draw_sizes(&graph, 9, &seed);
    test_graph_shuffle(&graph, &seed);
    check_any_threads(*state, &graph);

    graph.nodes = 30000;
    test_graph_add_grid(&graph, 0, 40, 25, 20);
    test_graph_add_grid(&graph, 20000, 100, 90, 1);
    check_any_threads(*state, &graph);

    graph = network(8000, &seed);
    check_any_threads(*state, &graph);
}

static corrie_status order_and_free(corrie_context *context, test_graph *graph) {
    const corrie_pattern pattern = test_graph_pattern(graph, true);
    corrie_elimination elimination;
    const corrie_status status = corrie_elimination_find(context, &pattern, CORRIE_ORDERING_AUTO, NULL, &elimination);
    corrie_elimination_release(&elimination);
    test_graph_free(graph);
    return status;
}

static corrie_status order_a_lattice(corrie_context *context) {
    test_graph graph = {.nodes = 65 * 65};
    test_graph_add_grid(&graph, 0, 65, 65, 1);
    return order_and_free(context, &graph);
}

/* Its hierarchies outgrow their space, and minimum degree is tried too. */
static corrie_status order_a_network(corrie_context *context) {
    uint64_t seed = 8;
    test_graph graph = network(2500, &seed);
    return order_and_free(context, &graph);
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, order_a_lattice);
    test_fail_each_allocation(*state, order_a_network);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(diagonals_stars_cliques_and_pairs_have_no_fill),
    cmocka_unit_test(minimum_degree_leaves_a_tree_without_fill),
    cmocka_unit_test(a_path_and_a_ring_get_shallow_trees),
    cmocka_unit_test(meshes_cost_no_more_than_the_textbook_dissection),
    cmocka_unit_test(a_cube_is_cut_better_than_along_its_axes),
    cmocka_unit_test(a_scattered_graph_keeps_its_own_numbers),
    cmocka_unit_test(twins_become_one_vertex),
    cmocka_unit_test(clusters_round_hubs_are_not_inherited),
    cmocka_unit_test(the_default_takes_minimum_degree_on_a_network),
    cmocka_unit_test(the_default_suits_the_back_end),
    cmocka_unit_test(counts_pass_32_bits),
    cmocka_unit_test(the_order_is_the_same_on_any_threads),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_ordering = {TEST_SUITE(tests), .host_only = true};
