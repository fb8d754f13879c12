/* The derivatives of rotations follow Sola, Deray and Atchuthan, "A micro Lie theory for state estimation in robotics"
 * (2018). Nodes that nothing uses cost nothing, so rotations are treated as poses. */
#include "model/geometry.h"

#include <math.h>

/* A product in which NODE_ZERO stands for a component that is absent. */
static corrie_node_id times(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    return a == NODE_ZERO || b == NODE_ZERO ? NODE_ZERO : node_mul(graph, a, b);
}

/* `value`, with the derivative of `source`. */
static corrie_node_id varying_as(corrie_graph *graph, corrie_node_id value, corrie_node_id source) {
    return corrie_graph_apply(graph, OP_CHAIN, value, source, NODE_ONE);
}

static corrie_vector3 each_pair(corrie_graph *graph, corrie_op op, corrie_vector3 a, corrie_vector3 b) {
    for (int i = 0; i < 3; i++)
        a.at[i] = corrie_graph_apply(graph, op, a.at[i], b.at[i], op == OP_CHAIN ? NODE_ONE : NODE_ZERO);
    return a;
}

static corrie_vector3 frozen(corrie_graph *graph, corrie_vector3 a) {
    for (int i = 0; i < 3; i++)
        a.at[i] = corrie_graph_unary(graph, OP_FROZEN, a.at[i]);
    return a;
}

static corrie_vector3 scaled(corrie_graph *graph, corrie_node_id factor, corrie_vector3 a) {
    for (int i = 0; i < 3; i++)
        a.at[i] = times(graph, factor, a.at[i]);
    return a;
}

corrie_node_id corrie_dot_nodes(corrie_graph *graph, int count, const corrie_node_id *a, const corrie_node_id *b) {
    corrie_node_id sum = NODE_ZERO;
    for (int k = 0; k < count; k++)
        sum = node_add(graph, sum, node_mul(graph, a[k], b[k]));
    return sum;
}

corrie_vector3 corrie_cross(corrie_graph *graph, corrie_vector3 a, corrie_vector3 b) {
    corrie_vector3 result;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        result.at[i] = node_sub(graph, node_mul(graph, a.at[j], b.at[k]), node_mul(graph, a.at[k], b.at[j]));
    }
    return result;
}

void corrie_normalise_nodes(corrie_graph *graph, int count, const corrie_node_id *v, corrie_node_id *result) {
    const corrie_node_id length = corrie_graph_unary(graph, OP_SQRT, corrie_dot_nodes(graph, count, v, v));
    for (int k = 0; k < count; k++)
        result[k] = corrie_graph_apply(graph, OP_QUOTIENT, v[k], length, node_over(graph, 1, length));
}

void corrie_unit_with_step(corrie_graph *graph, int size, const corrie_node_id *step, corrie_node_id *x) {
    const int last = size - 1;
    const corrie_node_id along = corrie_dot_nodes(graph, last, x, step);
    const corrie_node_id divisor = node_add(graph, NODE_ONE, corrie_graph_unary(graph, OP_FABS, x[last]));
    const corrie_node_id reflected = node_mul(graph, along, node_over(graph, 1, divisor));
    const corrie_node_id sign = corrie_graph_binary(graph, OP_COPYSIGN, NODE_ONE, x[last]);
    for (int k = 0; k < last; k++)
        x[k] = varying_as(graph, x[k], node_sub(graph, step[k], node_mul(graph, reflected, x[k])));
    x[last] = varying_as(graph, x[last], node_neg(graph, node_mul(graph, sign, along)));
}

corrie_node_id corrie_wrap(corrie_graph *graph, corrie_node_id angle) {
    const corrie_node_id turns =
        node_add(graph, node_scale(graph, 0.5 / M_PI, angle), corrie_graph_constant(graph, 0.5));
    return node_sub(graph, angle, node_scale(graph, 2 * M_PI, corrie_graph_unary(graph, OP_FLOOR, turns)));
}

/* Functions of a = (angle / 2)^2: k = cos(sqrt(a)), s = sinc(sqrt(a)), and d = ds/da = (k - s) / (2 a). They are
 * entire, and every coefficient below is made of them without cancellation, so that no angle is special. */
typedef struct half_angle {
    corrie_node_id a, k, s, d;
} half_angle;

/* These have no derivatives. */
static half_angle half_angle_values(corrie_graph *graph, corrie_node_id square_of_angle) {
    const corrie_node_id a = node_scale(graph, 0.25, square_of_angle);
    return (half_angle){a, corrie_graph_unary(graph, OP_COS_ROOT, a), corrie_graph_unary(graph, OP_SINC_ROOT, a),
                        corrie_graph_unary(graph, OP_SINC_ROOT_SLOPE, a)};
}

/* dd/da = -(6 d + s) / (4 a), or its Taylor series where that cancels. */
static corrie_node_id sinc_root_curvature(corrie_graph *graph, half_angle h) {
    const corrie_node_id a = corrie_graph_unary(graph, OP_FROZEN, h.a);
    corrie_node_id series = NODE_ZERO;
    for (int n = CORRIE_SERIES_TERMS_DOUBLE - 1; n > 0; n--) {
        const double coefficient = n * corrie_series_coefficient(OP_SINC_ROOT_SLOPE, n);
        series = node_add(graph, times(graph, series, a), corrie_graph_constant(graph, coefficient));
    }
    const corrie_node_id sum = node_add(graph, node_scale(graph, 6, h.d), h.s);
    const corrie_node_id small =
        corrie_graph_binary(graph, OP_LESS, a, corrie_graph_constant(graph, CORRIE_SERIES_LIMIT));
    return node_select(graph, small, series, node_mul(graph, sum, node_over(graph, -0.25, a)));
}

static half_angle half_angle_of(corrie_graph *graph, corrie_node_id square_of_angle) {
    const half_angle h = half_angle_values(graph, square_of_angle);
    return (half_angle){h.a, corrie_graph_apply(graph, OP_CHAIN, h.k, h.a, node_scale(graph, -0.5, h.s)),
                        corrie_graph_apply(graph, OP_CHAIN, h.s, h.a, h.d),
                        corrie_graph_apply(graph, OP_CHAIN, h.d, h.a, sinc_root_curvature(graph, h))};
}

/* p + first w x p + second w x (w x p) */
static corrie_vector3 cross_polynomial(corrie_graph *graph, corrie_vector3 w, corrie_node_id first,
                                       corrie_node_id second, corrie_vector3 p) {
    const corrie_vector3 once = corrie_cross(graph, w, p), twice = corrie_cross(graph, w, once);
    for (int i = 0; i < 3; i++) {
        const corrie_node_id sum = node_add(graph, p.at[i], node_mul(graph, first, once.at[i]));
        p.at[i] = node_add(graph, sum, node_mul(graph, second, twice.at[i]));
    }
    return p;
}

/* Rodrigues' formula, whose coefficients are a = sin(angle) / angle = s k and b = (1 - cos(angle)) / angle^2 = s^2 / 2.
 * Their slopes by t = angle^2 are (d k - b) / 4 and d s / 4. */
corrie_vector3 corrie_rotate(corrie_graph *graph, corrie_vector3 w, corrie_vector3 p) {
    const corrie_node_id t = corrie_dot_nodes(graph, 3, w.at, w.at);
    const half_angle h = half_angle_values(graph, t);
    const corrie_node_id a = node_mul(graph, h.s, h.k), b = node_scale(graph, 0.5, node_mul(graph, h.s, h.s));
    const corrie_node_id a_slope = node_scale(graph, 0.25, node_sub(graph, node_mul(graph, h.d, h.k), b));
    const corrie_node_id b_slope = node_scale(graph, 0.25, node_mul(graph, h.d, h.s));
    return cross_polynomial(graph, w, corrie_graph_apply(graph, OP_CHAIN, a, t, a_slope),
                            corrie_graph_apply(graph, OP_CHAIN, b, t, b_slope), p);
}

/* a b, or with `conjugate` a* b. */
static void quaternion_product(corrie_graph *graph, const corrie_node_id a[4], bool conjugate,
                               const corrie_node_id b[4], corrie_node_id result[4]) {
    const corrie_vector3 u = scaled(graph, corrie_graph_constant(graph, conjugate ? -1 : 1), corrie_vector3_at(a));
    const corrie_vector3 cross = corrie_cross(graph, u, corrie_vector3_at(b));
    for (int i = 0; i < 3; i++) {
        const corrie_node_id sum = node_add(graph, times(graph, a[3], b[i]), times(graph, b[3], u.at[i]));
        result[i] = node_add(graph, sum, cross.at[i]);
    }
    result[3] = node_sub(graph, times(graph, a[3], b[3]), corrie_dot_nodes(graph, 3, u.at, b));
}

/* dq = q dw / 2 */
void corrie_pose_quaternion(corrie_graph *graph, const corrie_pose *pose, corrie_node_id q[4]) {
    const corrie_node_id turn[4] = {pose->turn.at[0], pose->turn.at[1], pose->turn.at[2], NODE_ZERO};
    corrie_node_id half[4], change[4];
    for (int i = 0; i < 4; i++)
        half[i] = node_scale(graph, 0.5, pose->q[i]);
    quaternion_product(graph, half, false, turn, change);
    for (int i = 0; i < 4; i++)
        q[i] = varying_as(graph, pose->q[i], change[i]);
}

/* dw = 2 q* dq */
void corrie_pose_set_quaternion(corrie_graph *graph, corrie_pose *pose, const corrie_node_id q[4]) {
    corrie_node_id twice[4], turn[4];
    for (int i = 0; i < 4; i++) {
        pose->q[i] = corrie_graph_unary(graph, OP_FROZEN, q[i]);
        twice[i] = node_scale(graph, 2, pose->q[i]);
    }
    quaternion_product(graph, twice, true, q, turn);
    pose->turn = corrie_vector3_at(turn);
}

corrie_pose corrie_pose_with_positive_w(corrie_graph *graph, corrie_pose pose) {
    const corrie_node_id negative = corrie_graph_binary(graph, OP_LESS, pose.q[3], NODE_ZERO);
    const corrie_node_id sign = node_select(graph, negative, corrie_graph_constant(graph, -1), NODE_ONE);
    for (int i = 0; i < 4; i++)
        pose.q[i] = node_mul(graph, sign, pose.q[i]);
    return pose;
}

/* R(q)'s entry (i, j). The graph shares the products between entries. */
static corrie_node_id rotation_entry(corrie_graph *graph, const corrie_node_id q[4], int i, int j) {
    const corrie_node_id twice[3] = {node_scale(graph, 2, q[0]), node_scale(graph, 2, q[1]),
                                     node_scale(graph, 2, q[2])};
    const int next = (i + 1) % 3, last = (i + 2) % 3;
    if (i == j)
        return node_sub(graph, NODE_ONE,
                        node_add(graph, node_mul(graph, twice[next], q[next]), node_mul(graph, twice[last], q[last])));
    const corrie_node_id even = node_mul(graph, twice[corrie_min(i, j)], q[corrie_max(i, j)]);
    return corrie_graph_binary(graph, j == next ? OP_SUB : OP_ADD, even, node_mul(graph, twice[3 - i - j], q[3]));
}

/* R p or R' p. In space, R does not vary here. */
static corrie_vector3 matrix_times(corrie_graph *graph, const corrie_pose *pose, bool transposed, corrie_vector3 p) {
    corrie_vector3 result = {{NODE_ZERO}};
    if (pose->planar) {
        const corrie_node_id c = corrie_graph_unary(graph, OP_COS, pose->angle);
        const corrie_node_id s = node_scale(graph, transposed ? -1 : 1, corrie_graph_unary(graph, OP_SIN, pose->angle));
        result.at[0] = node_sub(graph, times(graph, c, p.at[0]), times(graph, s, p.at[1]));
        result.at[1] = node_add(graph, times(graph, s, p.at[0]), times(graph, c, p.at[1]));
        return result;
    }
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            const corrie_node_id entry = rotation_entry(graph, pose->q, transposed ? j : i, transposed ? i : j);
            result.at[i] = node_add(graph, result.at[i], times(graph, entry, p.at[j]));
        }
    }
    return result;
}

/* p, with the derivative dp + dw x p or dp - dw x p. */
static corrie_vector3 turning(corrie_graph *graph, corrie_vector3 p, corrie_op sign, corrie_vector3 turn) {
    return each_pair(graph, OP_CHAIN, p, each_pair(graph, sign, p, corrie_cross(graph, turn, frozen(graph, p))));
}

/* d(R p) = R (dp + dw x p) */
corrie_vector3 corrie_pose_rotate(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p) {
    return matrix_times(graph, pose, false, pose->planar ? p : turning(graph, p, OP_ADD, pose->turn));
}

corrie_vector3 corrie_pose_apply(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p) {
    return each_pair(graph, OP_ADD, corrie_pose_rotate(graph, pose, p), pose->translation);
}

/* d(R' p) = R' dp - dw x R' p */
corrie_vector3 corrie_pose_apply_inverse(corrie_graph *graph, const corrie_pose *pose, corrie_vector3 p) {
    const corrie_vector3 local = matrix_times(graph, pose, true, each_pair(graph, OP_SUB, p, pose->translation));
    return pose->planar ? local : turning(graph, local, OP_SUB, pose->turn);
}

corrie_vector3 corrie_pose_axis(corrie_graph *graph, const corrie_pose *pose, int k) {
    corrie_vector3 axis = {{NODE_ZERO}};
    axis.at[k] = NODE_ONE;
    return corrie_pose_rotate(graph, pose, axis);
}

/* dw = R(b)' dw(a) + dw(b) */
corrie_pose corrie_pose_compose(corrie_graph *graph, const corrie_pose *a, const corrie_pose *b) {
    corrie_pose result = {.planar = a->planar, .translation = corrie_pose_apply(graph, a, b->translation)};
    if (a->planar) {
        result.angle = corrie_wrap(graph, node_add(graph, a->angle, b->angle));
    } else {
        quaternion_product(graph, a->q, false, b->q, result.q);
        result.turn = each_pair(graph, OP_ADD, matrix_times(graph, b, true, a->turn), b->turn);
    }
    return result;
}

/* dw = dw(b) - R(a^-1 b)' dw(a). The translations are subtracted before they are turned, which keeps the digits of
 * poses that lie close together and far from the origin. */
corrie_pose corrie_pose_relative(corrie_graph *graph, const corrie_pose *a, const corrie_pose *b) {
    corrie_pose result = {.planar = a->planar, .translation = corrie_pose_apply_inverse(graph, a, b->translation)};
    if (a->planar) {
        result.angle = corrie_wrap(graph, node_sub(graph, b->angle, a->angle));
    } else {
        quaternion_product(graph, a->q, true, b->q, result.q);
        result.turn = each_pair(graph, OP_SUB, b->turn, matrix_times(graph, &result, true, a->turn));
    }
    return result;
}

/* dw = -R(a) dw(a) */
corrie_pose corrie_pose_inverse(corrie_graph *graph, const corrie_pose *a) {
    const corrie_vector3 zero = {{NODE_ZERO}};
    corrie_pose result = {.planar = a->planar, .translation = corrie_pose_apply_inverse(graph, a, zero)};
    if (a->planar) {
        result.angle = corrie_wrap(graph, node_neg(graph, a->angle));
    } else {
        for (int i = 0; i < 4; i++)
            result.q[i] = i < 3 ? node_neg(graph, a->q[i]) : a->q[i];
        result.turn = each_pair(graph, OP_SUB, zero, matrix_times(graph, a, false, a->turn));
    }
    return result;
}

/* (x + i y) (real + i imaginary) */
static corrie_vector3 complex_times(corrie_graph *graph, corrie_node_id real, corrie_node_id imaginary,
                                    corrie_vector3 p) {
    const corrie_vector3 across = {{node_neg(graph, p.at[1]), p.at[0], NODE_ZERO}};
    return each_pair(graph, OP_ADD, scaled(graph, real, p), scaled(graph, imaginary, across));
}

/* The translation is V times the linear part. In the plane, V = (e^(i angle) - 1) / (i angle) = s k + i angle s^2 / 2.
 * In space, its coefficients are (1 - cos(angle)) / angle^2 = s^2 / 2 and (angle - sin(angle)) / angle^3 =
 * (s^2 + 2 k d) / 4. */
corrie_pose corrie_pose_exp(corrie_graph *graph, bool planar, corrie_twist twist) {
    const corrie_vector3 w = twist.angular;
    const half_angle h = half_angle_of(graph, corrie_dot_nodes(graph, planar ? 1 : 3, w.at, w.at));
    const corrie_node_id first = node_scale(graph, 0.5, node_mul(graph, h.s, h.s));
    corrie_pose pose = {.planar = planar};
    if (planar) {
        pose.angle = corrie_wrap(graph, w.at[0]);
        pose.translation =
            complex_times(graph, node_mul(graph, h.s, h.k), node_mul(graph, first, w.at[0]), twist.linear);
        return pose;
    }
    const corrie_node_id second = node_scale(graph, 0.5, node_add(graph, first, node_mul(graph, h.k, h.d)));
    const corrie_vector3 v = scaled(graph, node_scale(graph, 0.5, h.s), w);
    corrie_pose_set_quaternion(graph, &pose, (corrie_node_id[]){v.at[0], v.at[1], v.at[2], h.k});
    pose.translation = cross_polynomial(graph, w, first, second, twist.linear);
    return pose;
}

/* (1 - (angle / 2) cot(angle / 2)) / angle^2 = -d / (2 s) */
static corrie_node_id inverse_coefficient(corrie_graph *graph, half_angle h) {
    return node_scale(graph, -0.5, corrie_graph_binary(graph, OP_DIV, h.d, h.s));
}

/* With q = (v, w) and w >= 0, the rotation vector is r = 2 atan2(|v|, w) v / |v|. Its derivative is
 * dw + r x dw / 2 + c r x (r x dw), where c is inverse_coefficient(). */
static corrie_vector3 rotation_vector(corrie_graph *graph, const corrie_pose *pose) {
    const corrie_pose p = corrie_pose_with_positive_w(graph, *pose);
    const corrie_node_id sine = corrie_graph_unary(graph, OP_SQRT, corrie_dot_nodes(graph, 3, p.q, p.q));
    const corrie_node_id half = corrie_graph_binary(graph, OP_ATAN2, sine, p.q[3]);
    const corrie_node_id ratio = node_select(graph, sine, corrie_graph_binary(graph, OP_DIV, half, sine), NODE_ONE);
    const corrie_vector3 r = scaled(graph, node_scale(graph, 2, ratio), corrie_vector3_at(p.q));
    const corrie_node_id c =
        inverse_coefficient(graph, half_angle_values(graph, corrie_dot_nodes(graph, 3, r.at, r.at)));
    return each_pair(graph, OP_CHAIN, r, cross_polynomial(graph, r, corrie_graph_constant(graph, 0.5), c, p.turn));
}

/* The inverse of V is k / s - i angle / 2 in the plane, and has the coefficients -1/2 and c in space. */
corrie_twist corrie_pose_log(corrie_graph *graph, const corrie_pose *pose) {
    const corrie_vector3 w =
        pose->planar ? (corrie_vector3){{corrie_wrap(graph, pose->angle)}} : rotation_vector(graph, pose);
    const half_angle h = half_angle_of(graph, corrie_dot_nodes(graph, pose->planar ? 1 : 3, w.at, w.at));
    const corrie_node_id minus_half = corrie_graph_constant(graph, -0.5);
    if (!pose->planar)
        return (corrie_twist){cross_polynomial(graph, w, minus_half, inverse_coefficient(graph, h), pose->translation),
                              w};
    const corrie_node_id real = corrie_graph_binary(graph, OP_DIV, h.k, h.s);
    return (corrie_twist){complex_times(graph, real, node_mul(graph, minus_half, w.at[0]), pose->translation), w};
}
