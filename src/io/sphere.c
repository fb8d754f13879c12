/* A pose graph on a sphere: a spiral from pole to pole, with `side` poses on each of its `side` turns. Each pose is
 * tied to the next one, and to two on the next turn. */
#include <string.h>

#include "io/generate.h"
#include "io/pose_graph.h"
#include "io/poses.h"
#include "io/random.h"

enum {
    POSE_STREAM,
    EDGE_STREAM
};

/* Standard deviations, in lengths and radians. */
static const double edge_shift = 0.02, edge_turn = 0.01, start_shift = 0.3, start_turn = 0.1;

static void true_pose(int64_t side, int64_t k, double *pose) {
    const double yaw = 2 * M_PI * (double)k / (double)side;
    const double pitch = M_PI * ((double)(k + side) / (double)(side * (side + 2)) - 0.5);
    double turned[7] = {0};
    corrie_quaternion_product((const double[]){0, 0, sin(yaw / 2), cos(yaw / 2)},
                              (const double[]){0, sin(pitch / 2), 0, cos(pitch / 2)}, turned + 3);
    corrie_pose_compose(3, turned, (const double[]){(double)side / 3, 0, 0, 0, 0, 0, 1}, pose);
}

static void disturb(const double *pose, corrie_stream stream, double shift, double turn, double *disturbed) {
    double noise[7];
    for (int i = 0; i < 6; i++)
        noise[i] = corrie_draw_normal(&stream, i < 3 ? shift : turn);
    const double angle = sqrt(noise[3] * noise[3] + noise[4] * noise[4] + noise[5] * noise[5]);
    for (int i = 3; i < 6; i++)
        noise[i] *= sin(angle / 2) / angle;
    noise[6] = cos(angle / 2);
    corrie_pose_compose(3, pose, noise, disturbed);
}

static void make_edge(const corrie_edges *edges, int64_t side, uint64_t seed, int64_t row, int64_t from, int64_t to) {
    double a[7], b[7], inverse[7], relative[7];
    true_pose(side, from, a);
    true_pose(side, to, b);
    corrie_pose_invert(3, a, inverse);
    corrie_pose_compose(3, inverse, b, relative);
    ((int32_t *)edges->arguments[0].data)[row] = (int32_t)from;
    ((int32_t *)edges->arguments[1].data)[row] = (int32_t)to;
    disturb(relative, corrie_stream_of(seed, EDGE_STREAM, row), edge_shift, edge_turn,
            (double *)edges->arguments[2].data + 7 * row);

    /* The error in rotation is a quaternion's vector part, which is half the angle. */
    double *information = memset((double *)edges->information.data + 36 * row, 0, 36 * sizeof(double));
    for (int64_t i = 0; i < 6; i++)
        information[7 * i] = round(i < 3 ? 1 / (edge_shift * edge_shift) : 4 / (edge_turn * edge_turn));
}

corrie_status corrie_make_sphere(corrie_context *context, int64_t side, uint64_t seed, corrie_pose_graph **graph) {
    const int64_t poses = side * side, gaps[] = {1, side, side + 1};
    const int64_t rows[CORRIE_RECORD_FIX] = {
        [CORRIE_RECORD_POSE] = poses, [CORRIE_RECORD_EDGE] = 3 * poses - 2 * side - 2};
    CORRIE_TRY(corrie_pose_graph_create(context, "sphere", 3, rows, graph));
    const corrie_pose_graph *made = *graph;
    *(uint8_t *)made->poses.fixed.data = 1;
#pragma omp parallel for num_threads(context->threads) if (poses > 1000)
    for (int64_t k = 0; k < poses; k++) {
        double pose[7];
        true_pose(side, k, pose);
        disturb(pose, corrie_stream_of(seed, POSE_STREAM, k), start_shift, start_turn,
                (double *)made->poses.values.data + 7 * k);
        ((int64_t *)made->poses.ids.data)[k] = k;
        for (int64_t g = 0, first = 0; g < 3 && k + gaps[g] < poses; first += poses - gaps[g++])
            make_edge(&made->edges, side, seed, first + k, k, k + gaps[g]);
    }
    return CORRIE_OK;
}
