/* First values for vertices that a file does not list. Poses follow a spanning forest that prefers the odometry, the
 * edges between consecutive poses. The first pose of each tree is the identity. */
#include <string.h>

#include "io/pose_graph.h"
#include "io/poses.h"

enum {
    FORWARD,
    BACKWARD,
    OTHER,
    PREFERENCES
};

/* An arc is twice an edge's row, plus 1 if it runs against the edge. */
typedef struct forest {
    const corrie_pose_graph *graph;
    const int32_t *ends[2];
    int32_t *leader;               /* for each pose, a step towards the lowest of its tree */
    int64_t *first_arc, *next_arc; /* the arcs that leave a pose, as a list that ends with -1 */
    int64_t *stack;
} forest;

static int32_t find_root(int32_t *leader, int32_t pose) {
    while (leader[pose] != pose)
        pose = leader[pose] = leader[leader[pose]];
    return pose;
}

static int preference_of(int32_t from, int32_t to) {
    if (to - from == 1)
        return FORWARD;
    return from - to == 1 ? BACKWARD : OTHER;
}

static void join(const forest *f, int64_t edge) {
    const int32_t a = find_root(f->leader, f->ends[0][edge]), b = find_root(f->leader, f->ends[1][edge]);
    if (a == b)
        return;
    f->leader[corrie_max(a, b)] = (int32_t)corrie_min(a, b);
    for (int side = 0; side < 2; side++) {
        f->next_arc[2 * edge + side] = f->first_arc[f->ends[side][edge]];
        f->first_arc[f->ends[side][edge]] = 2 * edge + side;
    }
}

/* Places the pose at the arc's head, and returns it. */
static int32_t follow(const forest *f, int64_t arc) {
    const int64_t edge = arc >> 1, side = arc & 1, cols = f->graph->poses.values.cols;
    const int32_t from = f->ends[side][edge], to = f->ends[1 - side][edge];
    const double *measured = (const double *)f->graph->edges.arguments[2].data + edge * cols;
    double *poses = f->graph->poses.values.data, inverse[7];
    corrie_pose_invert(f->graph->dimensions, measured, inverse);
    corrie_pose_compose(f->graph->dimensions, poses + from * cols, side ? inverse : measured, poses + to * cols);
    return to;
}

static void place_tree(const forest *f, int32_t root) {
    static const double identity[7] = {[6] = 1};
    const int64_t cols = f->graph->poses.values.cols;
    memcpy((double *)f->graph->poses.values.data + root * cols, identity, (size_t)cols * sizeof(double));
    int64_t waiting = 0, came_by = -1;
    for (int32_t pose = root;; pose = follow(f, came_by)) {
        for (int64_t arc = f->first_arc[pose]; arc >= 0; arc = f->next_arc[arc])
            if (arc != (came_by ^ 1))
                f->stack[waiting++] = arc;
        if (waiting == 0)
            return;
        came_by = f->stack[--waiting];
    }
}

corrie_status corrie_place_poses(corrie_arena *scratch, const corrie_pose_graph *graph) {
    const int64_t poses = graph->poses.values.rows, edges = graph->edges.information.rows;
    forest f = {.graph = graph, .ends = {graph->edges.arguments[0].data, graph->edges.arguments[1].data}};
    f.leader = corrie_host_alloc(scratch, poses, sizeof *f.leader);
    f.first_arc = corrie_host_alloc(scratch, poses, sizeof *f.first_arc);
    f.next_arc = corrie_host_alloc(scratch, 2 * edges, sizeof *f.next_arc);
    f.stack = corrie_host_alloc(scratch, poses, sizeof *f.stack);
    CORRIE_TRY(scratch->status);
    for (int32_t pose = 0; pose < poses; pose++) {
        f.leader[pose] = pose;
        f.first_arc[pose] = -1;
    }
    for (int preference = 0; preference < PREFERENCES; preference++)
        for (int64_t edge = 0; edge < edges; edge++)
            if (preference_of(f.ends[0][edge], f.ends[1][edge]) == preference)
                join(&f, edge);
    for (int32_t pose = 0; pose < poses; pose++)
        if (f.leader[pose] == pose)
            place_tree(&f, pose);
    return CORRIE_OK;
}

/* Backwards, so that a landmark's first sighting is the one that stays. */
void corrie_place_landmarks(const corrie_pose_graph *graph) {
    const corrie_array *seen = graph->sightings.arguments;
    const int32_t *pose = seen[0].data, *landmark = seen[1].data;
    const double *poses = graph->poses.values.data, *measured = seen[2].data;
    double *landmarks = graph->landmarks.values.data;
    for (int64_t k = seen[0].rows - 1; k >= 0; k--)
        corrie_pose_apply(2, poses + 3L * pose[k], measured + 2 * k, landmarks + 2L * landmark[k]);
}
