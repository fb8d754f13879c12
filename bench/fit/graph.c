/* g2o's errors, by rotation matrices. */
#include "graph.h"

#include <math.h>

typedef struct motion {
    double r[3][3], t[3];
} motion;

static motion motion_of(int dimensions, const double *p) {
    if (dimensions == 2)
        return (motion){{{cos(p[2]), -sin(p[2]), 0}, {sin(p[2]), cos(p[2]), 0}, {0, 0, 1}}, {p[0], p[1], 0}};
    const double *q = p + 3, s = 2 / (q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    motion m = {.t = {p[0], p[1], p[2]}};
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        m.r[i][i] = 1 - s * (q[j] * q[j] + q[k] * q[k]);
        m.r[i][j] = s * (q[i] * q[j] - q[k] * q[3]);
        m.r[j][i] = s * (q[i] * q[j] + q[k] * q[3]);
    }
    return m;
}

/* a^-1 b */
static motion between(motion a, motion b) {
    motion m = {0};
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++) {
            m.t[i] += a.r[k][i] * (b.t[k] - a.t[k]);
            for (int j = 0; j < 3; j++)
                m.r[i][j] += a.r[k][i] * b.r[k][j];
        }
    return m;
}

static double weighted_square(const double *error, const double *information, int size) {
    double sum = 0;
    for (int k = 0; k < size * size; k++)
        sum += error[k / size] * information[k] * error[k % size];
    return sum;
}

static const double *row_of(const corrie_array *array, int64_t row) {
    return (const double *)array->data + row * array->cols;
}

static int64_t end_of(const corrie_edges *edges, int side, int64_t row) {
    return ((const int32_t *)edges->arguments[side].data)[row];
}

/* The quaternion's vector part is the rotation's skew part over 4 qw, which is accurate except near a half turn. */
static double edge_square(const corrie_pose_graph *graph, const double *poses, int64_t row) {
    const corrie_edges *edges = &graph->edges;
    const int d = graph->dimensions;
    const int64_t cols = graph->poses.values.cols;
    const motion e = between(motion_of(d, row_of(&edges->arguments[2], row)),
                             between(motion_of(d, poses + cols * end_of(edges, 0, row)),
                                     motion_of(d, poses + cols * end_of(edges, 1, row))));
    double error[6] = {e.t[0], e.t[1], d == 2 ? atan2(e.r[1][0], e.r[0][0]) : e.t[2]};
    for (int i = 0; d == 3 && i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        error[3 + i] = (e.r[k][j] - e.r[j][k]) / (2 * sqrt(1 + e.r[0][0] + e.r[1][1] + e.r[2][2]));
    }
    return weighted_square(error, row_of(&edges->information, row), d == 2 ? 3 : 6);
}

static double sighting_square(const corrie_edges *seen, const double *poses, const double *landmarks, int64_t row) {
    const double *landmark = landmarks + 2 * end_of(seen, 1, row), *measured = row_of(&seen->arguments[2], row);
    const motion e = between(motion_of(2, poses + 3 * end_of(seen, 0, row)), (motion){.t = {landmark[0], landmark[1]}});
    return weighted_square((const double[]){e.t[0] - measured[0], e.t[1] - measured[1]},
                           row_of(&seen->information, row), 2);
}

double bench_graph_cost(const corrie_pose_graph *graph, const double *poses, const double *landmarks) {
    double sum = 0;
    for (int64_t row = 0; row < graph->edges.information.rows; row++)
        sum += edge_square(graph, poses, row);
    for (int64_t row = 0; row < graph->sightings.information.rows; row++)
        sum += sighting_square(&graph->sightings, poses, landmarks, row);
    return sum / 2;
}
