#include "input.h"

#include <stdio.h>
#include <stdlib.h>

#include "graph.h"

extern const char bal_model[], pose2_model[], pose3_model[];

static bool read_bundle(const char *path, bench_input *input) {
    if (!bench_bundle_read(path, &input->bundle))
        return false;
    const corrie_bundle *start = input->bundle.start;
    input->model = bal_model;
    input->residuals = start->observations[0].rows;
    input->answers[0] = corrie_host_array(input->bundle.cameras, CORRIE_FLOAT64, start->cameras.rows, 9);
    input->answers[1] = corrie_host_array(input->bundle.points, CORRIE_FLOAT64, start->points.rows, 3);
    return true;
}

static corrie_status parse_graph(const corrie_file *file, void *graph) {
    return corrie_file_read_pose_graph(file, graph);
}

static bool read_graph(const char *path, bench_input *input) {
    if (!bench_parse(path, &input->bundle, parse_graph, (void *)&input->graph))
        return false;
    const corrie_pose_graph *graph = input->graph;
    input->model = graph->dimensions == 2 ? pose2_model : pose3_model;
    input->residuals = graph->edges.information.rows + graph->sightings.information.rows;
    input->answers[0] = graph->poses.values;
    input->answers[1] = graph->landmarks.values;
    for (int k = 0; k < 2; k++)
        input->answers[k].data = calloc((size_t)(input->answers[k].rows * input->answers[k].cols) + 1, sizeof(double));
    if (!input->answers[0].data || !input->answers[1].data)
        perror(path);
    return input->answers[0].data && input->answers[1].data;
}

bool bench_input_read(const char *path, bench_input *input) {
    const bool is_graph =
        corrie_format_of_path(path) == CORRIE_FORMAT_G2O || corrie_format_of_path(path) == CORRIE_FORMAT_TORO;
    *input = (bench_input){.names = {is_graph ? "pose" : "camera", is_graph ? "landmark" : "point"}};
    return is_graph ? read_graph(path, input) : read_bundle(path, input);
}

void bench_input_free(bench_input *input) {
    for (int k = 0; input->graph && k < 2; k++)
        free(input->answers[k].data);
    corrie_pose_graph_destroy(input->graph);
    bench_bundle_free(&input->bundle);
}

static corrie_status set_part(corrie_problem *problem, const char *variable, const corrie_vertices *vertices,
                              const char *residual, const corrie_edges *edges) {
    corrie_status status = corrie_problem_set_variables(problem, variable, &vertices->values);
    if (status == CORRIE_OK)
        status = corrie_problem_set_fixed(problem, variable, &vertices->fixed);
    if (status == CORRIE_OK)
        status = corrie_problem_set_residuals(problem, residual, edges->arguments, 3, 0);
    return status == CORRIE_OK ? corrie_problem_set_weights(problem, residual, &edges->information) : status;
}

corrie_status bench_input_set(const bench_input *input, corrie_problem *problem) {
    const corrie_pose_graph *graph = input->graph;
    if (graph) {
        const corrie_status status = set_part(problem, "pose", &graph->poses, "edge", &graph->edges);
        if (status != CORRIE_OK || graph->landmarks.values.rows == 0)
            return status;
        return set_part(problem, "landmark", &graph->landmarks, "sighting", &graph->sightings);
    }
    const corrie_bundle *start = input->bundle.start;
    corrie_status status = corrie_problem_set_variables(problem, "camera", &start->cameras);
    if (status == CORRIE_OK)
        status = corrie_problem_set_variables(problem, "point", &start->points);
    return status == CORRIE_OK ? corrie_problem_set_residuals(problem, "reprojection", start->observations, 3, 0)
                               : status;
}

corrie_status bench_input_get(const bench_input *input, corrie_problem *problem) {
    corrie_status status = CORRIE_OK;
    for (int k = 0; status == CORRIE_OK && k < 2 && input->answers[k].rows > 0; k++)
        status = corrie_problem_get_variables(problem, input->names[k], &input->answers[k]);
    return status;
}

double bench_input_cost(const bench_input *input) {
    return input->graph ? bench_graph_cost(input->graph, input->answers[0].data, input->answers[1].data)
                        : bench_bundle_cost(&input->bundle);
}
