/* Vectors, rotations and poses whose components are nodes of a graph. */
#ifndef CORRIE_MODEL_GEOMETRY_H
#define CORRIE_MODEL_GEOMETRY_H

#include "model/graph.h"

typedef struct corrie_vector3 {
    corrie_node_id at[3];
} corrie_vector3;

static inline corrie_vector3 corrie_vector3_at(const corrie_node_id *items) {
    return (corrie_vector3){{items[0], items[1], items[2]}};
}

corrie_node_id corrie_dot_nodes(corrie_graph *graph, int count, const corrie_node_id *a, const corrie_node_id *b);
corrie_vector3 corrie_cross(corrie_graph *graph, corrie_vector3 a, corrie_vector3 b);
void corrie_normalise_nodes(corrie_graph *graph, int count, const corrie_node_id *v, corrie_node_id *result);

/* The unit vector x, whose derivative is to be that by `step` in corrie_unit_plus(). */
void corrie_unit_with_step(corrie_graph *graph, int size, const corrie_node_id *step, corrie_node_id *x);

/* p turned about the axis w by |w|. */
corrie_vector3 corrie_rotate(corrie_graph *graph, corrie_vector3 w, corrie_vector3 p);

/* Into [-pi, pi). */
corrie_node_id corrie_wrap(corrie_graph *graph, corrie_node_id angle);

/* An element of so3, se2 or se3, as a pose in space: so3 has no translation, and se2 lies in the plane z = 0.
 *
 * A rotation in space is a unit quaternion q that does not vary, with a `turn` w that carries its derivative:
 * the rotation changes as q exp(w) does at w = 0. Only w's derivative is ever used, not its value. Passing three
 * numbers through each product in place of four, by closed forms, halves the Jacobian's program. */
typedef struct corrie_pose {
    bool planar;
    corrie_vector3 translation;
    corrie_node_id angle;
    corrie_node_id q[4];
    corrie_vector3 turn;
} corrie_pose;

/* Between a pose's rotation in space and a unit quaternion that varies. */
void corrie_pose_set_quaternion(corrie_graph *graph, corrie_pose *pose, const corrie_node_id q[4]);
void corrie_pose_quaternion(corrie_graph *graph, const corrie_pose *pose, corrie_node_id q[4]);

/* The same rotation, with qw >= 0. */
corrie_pose corrie_pose_with_positive_w(corrie_graph *graph, corrie_pose pose);

/* R p; R p + t; and R' (p - t). A planar pose ignores p's last component. */
corrie_vector3 corrie_pose_rotate(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p);
corrie_vector3 corrie_pose_apply(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p);
corrie_vector3 corrie_pose_apply_inverse(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p);

/* Column k of R. */
corrie_vector3 corrie_pose_axis(corrie_graph *graph, const corrie_pose *pose, int k);

/* a b; a^-1 b; and a^-1. Angles are wrapped. */
corrie_pose corrie_pose_compose(corrie_graph *graph, const corrie_pose *a, const corrie_pose *b);
corrie_pose corrie_pose_relative(corrie_graph *graph, const corrie_pose *a, const corrie_pose *b);
corrie_pose corrie_pose_inverse(corrie_graph *graph, const corrie_pose *a);

/* A member of the group's Lie algebra. In the plane, `angular` has only its first component. */
typedef struct corrie_twist {
    corrie_vector3 linear, angular;
} corrie_twist;

/* The logarithm turns by at most pi. */
corrie_pose corrie_pose_exp(corrie_graph *graph, bool planar, corrie_twist twist);
corrie_twist corrie_pose_log(corrie_graph *graph, const corrie_pose *pose);

#endif
