/* A g2o or TORO file, as a problem of models/pose2.corrie or models/pose3.corrie. */
#include <inttypes.h>
#include <string.h>

#include "plot.h"

extern const char pose2_model[], pose3_model[];

void report_graph(job *j, corrie_file_format format, const corrie_pose_graph *graph) {
    report *r = &j->report;
    report_string(r, "format", corrie_file_format_name(format));
    report_integer(r, "dimensions", graph->dimensions);
    report_integer(r, "vertices", graph->poses.values.rows + graph->landmarks.values.rows);
    report_integer(r, "poses", graph->poses.values.rows);
    report_integer(r, "landmarks", graph->landmarks.values.rows);
    report_integer(r, "edges", graph->edges.information.rows + graph->sightings.information.rows);
    report_integer(r, "clamped_information", graph->clamped);
    report_integer(r, "skipped_lines", graph->skipped);
    if (graph->clamped > 0)
        job_warn(j, "indefinite information matrices, whose negative eigenvalues were set to 0: %" PRId64,
                 graph->clamped);
    if (graph->skipped > 0)
        job_warn(j, "lines skipped for an unknown tag: %" PRId64, graph->skipped);
}

/* The first pose is held only if nothing else is. */
static void take_tables(job *j, task *t, int index, const corrie_vertices *vertices, const corrie_edges *edges) {
    task_table *variables = &t->tables[index], *residuals = &t->tables[t->variable_count + index];
    variables->start = vertices->values;
    if (t->graph->has_fix_lines || !flags_given(&j->flags, "fix"))
        variables->fixed = vertices->fixed;
    memcpy(residuals->arguments, edges->arguments, sizeof edges->arguments);
    residuals->weights = edges->information;
}

static corrie_status check_output(job *j, const task *t) {
    const char *path = flags_text(&j->flags, "output", 0);
    if (path && corrie_format_of_path(path) == CORRIE_FORMAT_TORO &&
        corrie_file_get_format(t->file) != CORRIE_FORMAT_TORO &&
        (t->graph->dimensions == 3 || t->graph->landmarks.values.rows > 0))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s: TORO holds only poses of two dimensions; write g2o (.g2o)",
                        path);
    return CORRIE_OK;
}

static corrie_status read_graph(job *j, task *t) {
    TRY(check_host(j, corrie_file_read_pose_graph(t->file, &t->graph)));
    report_graph(j, corrie_file_get_format(t->file), t->graph);
    TRY(check_output(j, t));
    const bool is_flat = t->graph->dimensions == 2;
    const double began = clock_seconds();
    TRY(task_take_model(j, t, began,
                        corrie_model_create(j->host, is_flat ? pose2_model : pose3_model,
                                            is_flat ? "pose2.corrie" : "pose3.corrie", &t->model)));
    take_tables(j, t, 0, &t->graph->poses, &t->graph->edges);
    if (is_flat)
        take_tables(j, t, 1, &t->graph->landmarks, &t->graph->sightings);
    return CORRIE_OK;
}

static corrie_pose_graph fitted_graph(const task *t) {
    corrie_pose_graph fitted = *t->graph;
    fitted.poses.values = t->tables[0].results[RESULT_VALUES];
    if (fitted.dimensions == 2)
        fitted.landmarks.values = t->tables[1].results[RESULT_VALUES];
    return fitted;
}

static corrie_status write_graph(job *j, task *t, const char *path) {
    (void)j;
    const corrie_pose_graph fitted = fitted_graph(t);
    return corrie_file_rewrite_pose_graph(t->file, path, &fitted);
}

static corrie_status draw_graph(job *j, task *t, svg *picture) {
    (void)j;
    const corrie_pose_graph fitted = fitted_graph(t);
    plot_graphs(picture, t->graph, &fitted);
    return CORRIE_OK;
}

const task_kind graph_task = {
    .noun = "a pose graph",
    .own_flags = (const char *const[]){"skip-unknown-tags", NULL},
    .output_formats = (const corrie_file_format[]){CORRIE_FORMAT_G2O, CORRIE_FORMAT_TORO, CORRIE_FORMAT_UNKNOWN},
    .write = write_graph,
    .read = read_graph,
    .draw = draw_graph,
};
