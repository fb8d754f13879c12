/* Reading, writing and generating pose graphs. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/fixtures.h"
#include "io/pose_graph.h"

#define I3 " 1 0 0 1 0 1\n"
#define I6 " 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1\n"
#define TWO_POSES "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 1 0 0\n"

static const char flat[] =
    "VERTEX_SE2 9223372036854775807 0.5 1 7\nVERTEX_SE2 -4 1 2 3\nVERTEX_XY -4 8 9\nVERTEX_XY 5 6 7\n"
    "FIX 5 -4\nEDGE_SE2 -4 9223372036854775807 1 2 4 10 1 2 20 3 30\nEDGE_SE2_XY -4 5 3 4 5 1 6\n";

static corrie_pose_graph *graph_of(corrie_context *context, const char *text) {
    corrie_pose_graph *graph;
    assert_ok(context, parse_pose_graph(context, text, strlen(text), false, &graph));
    return graph;
}

static corrie_pose_graph *load(corrie_context *context, const char *path) {
    size_t size;
    char *text = load_bytes(path, &size);
    corrie_pose_graph *graph;
    assert_ok(context, parse_pose_graph(context, text, size, false, &graph));
    free(text);
    return graph;
}

static void assert_values(const corrie_array *array, const double *expected, int64_t count) {
    assert_int_equal(array->rows * array->cols, count);
    for (int64_t k = 0; k < count; k++)
        assert_near(((const double *)array->data)[k], expected[k], 1e-14);
}

static void assert_same_graph(const corrie_pose_graph *a, const corrie_pose_graph *b) {
    const corrie_vertices *vertices[] = {&a->poses, &b->poses, &a->landmarks, &b->landmarks};
    const corrie_edges *edges[] = {&a->edges, &b->edges, &a->sightings, &b->sightings};
    for (int k = 0; k < 4; k += 2) {
        assert_same_array(&vertices[k]->values, &vertices[k + 1]->values);
        assert_same_array(&vertices[k]->ids, &vertices[k + 1]->ids);
        assert_same_array(&vertices[k]->fixed, &vertices[k + 1]->fixed);
        assert_same_array(&edges[k]->information, &edges[k + 1]->information);
        for (int i = 0; i < 3; i++)
            assert_same_array(&edges[k]->arguments[i], &edges[k + 1]->arguments[i]);
    }
}

static void records_reach_their_tables(void **state) {
    corrie_pose_graph *g = graph_of(*state, flat);
    assert_values(&g->poses.values, (const double[]){0.5, 1, 7, 1, 2, 3}, 6);
    assert_memory_equal(g->poses.ids.data, ((const int64_t[]){INT64_MAX, -4}), 16);
    assert_memory_equal(g->poses.fixed.data, "\0\1", 2);
    assert_memory_equal(g->landmarks.fixed.data, "\1\1", 2);
    assert_int_equal(*(int32_t *)g->edges.arguments[0].data, 1);
    assert_int_equal(*(int32_t *)g->edges.arguments[1].data, 0);
    assert_int_equal(*(int32_t *)g->sightings.arguments[1].data, 1);
    assert_values(&g->edges.information, (const double[]){10, 1, 2, 1, 20, 3, 2, 3, 30}, 9);
    assert_values(&g->sightings.information, (const double[]){5, 1, 1, 6}, 4);
    corrie_pose_graph *toro = graph_of(*state, "EDGE2 0 1 1 2 4 10 1 20 30 2 3\n");
    assert_same_array(&toro->edges.information, &g->edges.information);
    assert_memory_equal(toro->poses.fixed.data, "\1\0", 2);
    corrie_pose_graph_destroy(toro);
    corrie_pose_graph_destroy(g);
}

static void other_spellings_give_the_same_graph(void **state) {
    corrie_pose_graph *clean = graph_of(*state, flat);
    corrie_pose_graph *other =
        graph_of(*state, "\xEF\xBB\xBF# a map\r\n\r\nfix 5\r\n  edge_se2_xy\t-4 +5 3 4 5 1 6  \r\nVertex_SE2 "
                         "9223372036854775807 .5 1 7\r\n"
                         "FIX -4 # both\r\nVERTEX_XY -4 8 9\r\nVERTEX_SE2 -4 1 2 3 # last\r\nVERTEX_XY 5 6 7\r\n"
                         "EDGE_SE2 -4 9223372036854775807 1 2 4 1D+01 1 2 20 3 30");
    assert_same_graph(clean, other);
    corrie_pose_graph_destroy(clean);
    corrie_pose_graph_destroy(other);
}

static void missing_vertices_follow_the_odometry(void **state) {
    corrie_pose_graph *g =
        graph_of(*state, "EDGE_SE2 10 30 9 9 0" I3 "EDGE_SE2 30 20 -2 0 0" I3 "EDGE_SE2 10 20 1 0 1.5707963267948966" I3
                         "EDGE_SE2 10 20 5 5 0" I3 "EDGE_SE2 50 40 1 0 0" I3
                         "EDGE_SE2_XY 20 7 1 0 1 0 1\nEDGE_SE2_XY 10 7 4 4 1 0 1\n");
    assert_values(&g->poses.values, (const double[]){0, 0, 0, 1, 0, M_PI_2, 1, 2, M_PI_2, 0, 0, 0, -1, 0, 0}, 15);
    assert_values(&g->landmarks.values, (const double[]){1, 1}, 2);
    corrie_pose_graph_destroy(g);

    const double h = -M_SQRT1_2;
    g = graph_of(*state, "EDGE_SE3:QUAT 0 1 1 0 0 0 0 -3 -3" I6 "EDGE_SE3:QUAT 2 1 -2 0 -1 0 0 0 1" I6);
    assert_values(&g->poses.values, (const double[]){0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, h, h, 1, 2, 1, 0, 0, h, h},
                  21);
    corrie_pose_graph_destroy(g);
}

/* Q D Q, where Q is a reflection, has the eigenvalues D. */
static void reflect(const double *u, const double *d, int n, double *matrix) {
    double square = 0;
    for (int k = 0; k < n; k++)
        square += u[k] * u[k];
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += ((i == k) - 2 * u[i] * u[k] / square) * d[k] * ((j == k) - 2 * u[j] * u[k] / square);
            matrix[i * n + j] = matrix[j * n + i] = sum;
        }
}

static void negative_eigenvalues_become_zero(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 600; trial++) {
        const int n = 2 + trial % 5;
        const double scale = pow(10, test_uniform(&seed, -150, 150));
        double u[6], d[6], kept[6], matrix[36], expected[36];
        bool is_indefinite = false;
        for (int k = 0; k < n; k++) {
            u[k] = test_normal(&seed);
            d[k] = scale * (double)((int)(test_random(&seed) % 6) - 1);
            kept[k] = fmax(d[k], 0);
            is_indefinite |= d[k] < 0;
        }
        reflect(u, d, n, matrix);
        reflect(u, kept, n, expected);
        assert_int_equal(corrie_clamp_information(matrix, n), is_indefinite);
        for (int k = 0; k < n * n; k++)
            assert_near(matrix[k], expected[k], 1e-13 * scale);
    }
}

static void faults_name_their_line(void **state) {
    static const refusal cases[] = {
        {TWO_POSES "EDGE_SE2 0 2 1 0 0" I3, CORRIE_INVALID_DATA, "in:3: the edge names pose 2"},
        {TWO_POSES "VERTEX_XY 3 0 0\nEDGE_SE2_XY 0 1 1 0 1 0 1", CORRIE_INVALID_DATA,
         "in:4: the edge names landmark 1"},
        {TWO_POSES "\nVERTEX_SE2 0 0 0 0", CORRIE_INVALID_DATA, "in:4: pose 0 is already on line 1"},
        {TWO_POSES "FIX 0 2", CORRIE_INVALID_DATA, "in:3: FIX names vertex 2"},
        {TWO_POSES "FIX\n", CORRIE_SYNTAX_ERROR, "in:3: expected a vertex's id"},
        {TWO_POSES "EDGE_SE2 0 1 1 0 0 1 0 0 1 0\nFIX 0", CORRIE_SYNTAX_ERROR, "in:3: expected an entry"},
        {TWO_POSES "EDGE_SE2 0 1 1 0 0 0" I3, CORRIE_SYNTAX_ERROR, "in:3: expected the end of the line"},
        {TWO_POSES "EDGE_SE2 0 1 nan 0 0" I3, CORRIE_INVALID_DATA, "not a finite number"},
        {TWO_POSES "VERTEX_SE2 2 1,5 0 0", CORRIE_SYNTAX_ERROR, "decimal points"},
        {TWO_POSES "VERTEX_SE2 9223372036854775808 0 0 0", CORRIE_SYNTAX_ERROR, "below 2^63"},
        {TWO_POSES "VERTEX_SE3:QUAT 2 0 0 0 0 0 0 1", CORRIE_UNSUPPORTED, "in:3: records of two and of three"},
        {TWO_POSES "EDGE_PRIOR 0 1", CORRIE_UNSUPPORTED, "in:3: the tag \"EDGE_PRIOR\" is unknown"},
        {"VERTEX3 0 0 0 0 0 0 0", CORRIE_UNSUPPORTED, "in:1: the tag \"VERTEX3\""},
        {"VERTEX_SE3:QUAT 2 0 0 0 0 0 0 0", CORRIE_SYNTAX_ERROR, "in:1: expected a quaternion"},
        {"EDGE_SE2 0 1 1e308 0 0" I3 "EDGE_SE2 1 2 1e308 0 0" I3, CORRIE_INVALID_DATA, "overflow"},
        {"x,y\n1,2\n", CORRIE_UNSUPPORTED, "not a pose graph"},
    };
    for (const refusal *c = cases; c < cases + CORRIE_COUNT_OF(cases); c++) {
        corrie_pose_graph *graph;
        assert_fails(*state, parse_pose_graph(*state, c->text, strlen(c->text), false, &graph), c->status, c->message);
        assert_null(graph);
    }
}

static void unknown_tags_are_skipped_on_request(void **state) {
    static const char text[] = "VERTEX_CAM 7 1\n" TWO_POSES "FIX 7\nEDGE_CAM 0 7\n",
                      nothing[] = "VERTEX3 0 0 0 0 0 0 0";
    corrie_pose_graph *graph;
    assert_fails(*state, parse_pose_graph(*state, nothing, strlen(nothing), true, &graph), CORRIE_UNSUPPORTED,
                 "no vertex or edge");
    assert_ok(*state, parse_pose_graph(*state, text, strlen(text), true, &graph));
    assert_int_equal(graph->skipped, 2);
    assert_memory_equal(graph->poses.fixed.data, "\1\0", 2);
    corrie_pose_graph_destroy(graph);
}

/* The format has no counts, so a cut behind a whole record leaves a smaller graph. */
static void a_cut_inside_a_record_is_refused(void **state) {
    for (size_t size = 1; size < strlen(flat); size++) {
        const char *line = memrchr(flat, '\n', size);
        const bool is_in_last_word = flat[size - 1] != ' ' && flat[size + strcspn(flat + size, " \n")] == '\n';
        const bool may_be_whole =
            flat[size - 1] == '\n' || is_in_last_word || (line && strncmp(line, "\nFIX 5", 6) == 0);
        corrie_pose_graph *graph;
        const corrie_status status = parse_pose_graph(*state, flat, size, false, &graph);
        assert_true(status == CORRIE_OK ? may_be_whole : status / 100 == 2);
        corrie_pose_graph_destroy(graph);
    }
}

static void round_trips_are_exact_at_any_thread_count(void **state) {
    corrie_context *other = context_with_threads(3);
    corrie_pose_graph *graphs[2] = {graph_of(*state, flat)}, *again;
    assert_ok(*state, corrie_generate_pose_graph(*state, "sphere-40", 5, &graphs[1]));
    assert_ok(other, corrie_generate_pose_graph(other, "sphere-40", 5, &again));
    assert_same_graph(graphs[1], again);
    corrie_pose_graph_destroy(again);
    make_scratch();
    for (int k = 0; k < 2; k++) {
        assert_ok(*state, corrie_write_pose_graph(*state, scratch_path("a.gz"), graphs[k]));
        again = load(other, scratch_path("a.gz"));
        assert_same_array(&graphs[k]->poses.ids, &again->poses.ids);
        assert_values(&again->poses.values, graphs[k]->poses.values.data,
                      again->poses.values.rows * again->poses.values.cols);
        assert_ok(other, corrie_write_pose_graph(other, scratch_path("a.gz"), again));
        corrie_pose_graph *third = load(*state, scratch_path("a.gz"));
        assert_same_graph(k == 0 ? graphs[k] : again, third);
        assert_fails(*state, corrie_write_pose_graph(*state, scratch_path("b.graph"), again), CORRIE_UNSUPPORTED,
                     "TORO holds only");
        *(int32_t *)again->edges.arguments[1].data = -1;
        assert_fails(*state, corrie_write_pose_graph(*state, scratch_path("b"), again), CORRIE_INVALID_DATA,
                     "second vertices");
        corrie_pose_graph_destroy(third);
        corrie_pose_graph_destroy(again);
        corrie_pose_graph_destroy(graphs[k]);
    }
    remove_scratch(1);
    corrie_context_destroy(other);
}

static const char annotated[] =
    "# map\nVERTEX_XY 4 1 2 # door\nEDGE_SE2  0 1 1.50 0 0 1 0 0 -1 0 1\nEDGE_SE2_XY 0 4 1 2 1 0 1\n";

static corrie_status read_change_and_rewrite(corrie_context *context) {
    corrie_file *file = NULL;
    corrie_pose_graph *graph = NULL, *made = NULL;
    corrie_status status = corrie_file_open_memory(context, "in", annotated, strlen(annotated), NULL, &file);
    if (status == CORRIE_OK)
        status = corrie_file_read_pose_graph(file, &graph);
    if (status == CORRIE_OK) {
        *(double *)graph->landmarks.values.data = 0.1;
        status = corrie_file_rewrite_pose_graph(file, scratch_path("a"), graph);
    }
    if (status == CORRIE_OK)
        status = corrie_generate_pose_graph(context, "sphere-2", 1, &made);
    if (status == CORRIE_OK)
        status = corrie_write_pose_graph(context, scratch_path("b"), made);
    corrie_pose_graph_destroy(made);
    corrie_pose_graph_destroy(graph);
    corrie_file_destroy(file);
    return status;
}

static void a_copy_changes_only_the_vertices(void **state) {
    make_scratch();
    assert_ok(*state, read_change_and_rewrite(*state));
    size_t size;
    char *text = load_bytes(scratch_path("a"), &size);
    assert_string_equal(text,
                        "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 1.5 0 0\n# map\nVERTEX_XY 4 0.10000000000000001 2 # door\n"
                        "EDGE_SE2  0 1 1.50 0 0 1 0 0 -1 0 1\nEDGE_SE2_XY 0 4 1 2 1 0 1\n");
    free(text);
    remove_scratch(2);
}

static void each_allocation_may_fail(void **state) {
    make_scratch();
    test_fail_each_allocation(*state, read_change_and_rewrite);
    remove_scratch(2);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(records_reach_their_tables),
    cmocka_unit_test(other_spellings_give_the_same_graph),
    cmocka_unit_test(missing_vertices_follow_the_odometry),
    cmocka_unit_test(negative_eigenvalues_become_zero),
    cmocka_unit_test(faults_name_their_line),
    cmocka_unit_test(unknown_tags_are_skipped_on_request),
    cmocka_unit_test(a_cut_inside_a_record_is_refused),
    cmocka_unit_test(round_trips_are_exact_at_any_thread_count),
    cmocka_unit_test(a_copy_changes_only_the_vertices),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_pose_graphs = {TEST_SUITE(tests), .host_only = true};
