#include "plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_STEPS = 2000,
    MOST_EDGES = 25000
};

/* Logarithmic if the cost spans decades, with a cost of 0 at the foot of the chart. */
static void plot_history(svg *picture, const history *h) {
    chart c = {"Cost", "step", "cost", EMPTY_EXTENT, EMPTY_EXTENT, .has_whole_x = true};
    extent positive = EMPTY_EXTENT;
    for (size_t i = 0; i < h->count; i++) {
        extent_include(&c.x, (double)h->steps[i].iteration);
        extent_include(&c.y, h->steps[i].cost);
        extent_include(&positive, log10(h->steps[i].cost));
    }
    c.is_logarithmic = positive.high - positive.low > 2;
    if (c.is_logarithmic)
        c.y = positive;
    chart_begin(&c, picture);
    const size_t stride = h->count / MOST_STEPS + 1;
    for (int is_dots = 0; is_dots < 2; is_dots++) {
        chart_begin_marks(&c, DATA_COLOUR, is_dots && h->count < 100 ? 5 : 1.5);
        for (size_t i = 0; i < h->count; i++) {
            const double cost = c.is_logarithmic ? fmax(log10(h->steps[i].cost), c.y.low) : h->steps[i].cost;
            if (i % stride == 0 || i + 1 == h->count)
                (is_dots ? chart_dot : chart_line_to)(&c, (double)h->steps[i].iteration, cost);
        }
        chart_end_marks(&c);
    }
    chart_end(&c);
}

static extent extent_of(const corrie_pose_graph *graph, int axis) {
    extent e = EMPTY_EXTENT;
    for (int64_t row = 0; row < graph->poses.values.rows; row++)
        extent_include(&e, *element_of(&graph->poses.values, row, axis));
    for (int64_t row = 0; row < graph->landmarks.values.rows; row++)
        extent_include(&e, *element_of(&graph->landmarks.values, row, axis));
    return e;
}

static void draw_vertices(chart *c, const corrie_array *values, const int *axes, const char *colour, double width) {
    chart_begin_marks(c, colour, width);
    for (int64_t row = 0; row < values->rows; row++)
        chart_dot(c, *element_of(values, row, axes[0]), *element_of(values, row, axes[1]));
    chart_end_marks(c);
}

/* Of too many edges, an even sample is drawn. */
static void plot_graph(svg *picture, const corrie_pose_graph *graph, const char *title, const int *axes) {
    static const char *const names[] = {"x", "y", "z"};
    chart c = {title,
               names[axes[0]],
               names[axes[1]],
               extent_of(graph, axes[0]),
               extent_of(graph, axes[1]),
               .has_equal_scales = true};
    const corrie_array *poses = &graph->poses.values, *ends = graph->edges.arguments;
    const int32_t *from = ends[0].data, *to = ends[1].data;
    chart_begin(&c, picture);
    chart_begin_marks(&c, DATA_COLOUR, ends[0].rows > 3000 ? 0.3 : 0.8);
    for (int64_t k = 0; k < ends[0].rows; k += ends[0].rows / MOST_EDGES + 1)
        chart_segment(&c, *element_of(poses, from[k], axes[0]), *element_of(poses, from[k], axes[1]),
                      *element_of(poses, to[k], axes[0]), *element_of(poses, to[k], axes[1]));
    chart_end_marks(&c);
    draw_vertices(&c, poses, axes, DATA_COLOUR, poses->rows > 300 ? 1 : 4);
    draw_vertices(&c, &graph->landmarks.values, axes, FIT_COLOUR, 3);
    chart_end(&c);
}

/* Three dimensions are seen along the axis in which the fitted graph is thinnest. */
void plot_graphs(svg *picture, const corrie_pose_graph *before, const corrie_pose_graph *after) {
    int hidden = 2;
    for (int axis = 0; after->dimensions == 3 && axis < 2; axis++) {
        const extent candidate = extent_of(after, axis), thinnest = extent_of(after, hidden);
        if (candidate.high - candidate.low < thinnest.high - thinnest.low)
            hidden = axis;
    }
    const int axes[2] = {hidden == 0, hidden == 2 ? 1 : 2};
    plot_graph(picture, before, "Before", axes);
    plot_graph(picture, after, "After", axes);
}

corrie_status plot_plan(job *j, task *t) {
    const char *path = flags_text(&j->flags, "plot", 0);
    if (!path)
        return CORRIE_OK;
    const char *ending = strrchr(path, '.');
    if (ending && !strchr(ending, '/') && strcasecmp(ending, ".svg") != 0)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--plot %s: the picture is SVG, so its ending must be .svg", path);
    TRY(job_check_path(j, path, (const corrie_file_format[]){CORRIE_FORMAT_UNKNOWN}));
    return task_note_output(j, t, path, NULL);
}

corrie_status plot_write(job *j, task *t, const history *h) {
    const char *path = flags_text(&j->flags, "plot", 0);
    if (!path)
        return CORRIE_OK;
    for (int i = 0; t->kind->draw && i < t->variable_count; i++)
        TRY(task_fetch(j, t, &t->tables[i], RESULT_VALUES));
    svg picture;
    if (!svg_open(&picture))
        return job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the plot");
    corrie_status status = t->kind->draw ? t->kind->draw(j, t, &picture) : CORRIE_OK;
    plot_history(&picture, h);
    size_t length = 0;
    char *text = svg_close(&picture, &length);
    if (status == CORRIE_OK)
        status = text ? check_host(j, corrie_write_bytes(j->host, path, text, length))
                      : job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the plot");
    free(text);
    return status;
}
