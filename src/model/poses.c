#include "model/poses.h"

#include "model/manifold.h"

static const corrie_shape scalar = {0, 1, 1};

static corrie_shape vector(int size) {
    return (corrie_shape){1, size, 1};
}

corrie_shape corrie_group_shape(corrie_manifold group) {
    if (group == CORRIE_MANIFOLD_SE2)
        return vector(3);
    return vector(group == CORRIE_MANIFOLD_SO3 ? 4 : 7);
}

/* The components of the points that a group moves, and of its translation. */
static int point_size(corrie_manifold group) {
    return group == CORRIE_MANIFOLD_SE2 ? 2 : 3;
}

static int translation_size(corrie_manifold group) {
    return corrie_manifold_additive_size(group, corrie_group_shape(group).rows);
}

static bool is_plain(corrie_value value, corrie_shape shape) {
    return !corrie_is_group(value.group) && corrie_shapes_equal(value.shape, shape);
}

static corrie_vector3 padded(const corrie_node_id *items, int count) {
    corrie_vector3 v = {{NODE_ZERO}};
    memcpy(v.at, items, (size_t)count * sizeof *items);
    return v;
}

static corrie_status make_vector(corrie_builder *builder, const corrie_node_id *items, int count, corrie_value *value) {
    CORRIE_TRY(corrie_value_make(builder, vector(count), value));
    memcpy(value->items, items, (size_t)count * sizeof *items);
    return CORRIE_OK;
}

/* Of a value of a group, or of an angle. */
static corrie_pose pose_of(corrie_graph *graph, corrie_value value) {
    if (value.pose)
        return *value.pose;
    const int first = corrie_is_group(value.group) ? translation_size(value.group) : 0;
    corrie_pose pose = {.planar = !corrie_manifold_has_unit_part(value.group),
                        .translation = padded(value.items, first)};
    if (pose.planar)
        pose.angle = value.items[first];
    else
        corrie_pose_set_quaternion(graph, &pose, value.items + first);
    return pose;
}

corrie_status corrie_value_of_pose(corrie_builder *builder, corrie_manifold group, const corrie_pose *pose,
                                   corrie_value *value) {
    enum {
        STEPS = 200 /* about what an operation on poses takes */
    };
    CORRIE_TRY(corrie_builder_spend(builder, STEPS));
    CORRIE_TRY(corrie_value_make(builder, corrie_group_shape(group), value));
    corrie_pose *kept = corrie_source_alloc(builder->source, sizeof *kept);
    if (!kept)
        return CORRIE_OUT_OF_MEMORY;
    const int first = translation_size(group);
    *kept = *pose;
    kept->translation = padded(pose->translation.at, first);
    value->group = group;
    value->pose = kept;
    memcpy(value->items, pose->translation.at, (size_t)first * sizeof *value->items);
    if (pose->planar)
        value->items[first] = pose->angle;
    else
        corrie_pose_quaternion(builder->graph, pose, value->items + first);
    return CORRIE_OK;
}

/* a b, or a^-1 b, where b is of a's type or is a point. */
static corrie_status act(corrie_builder *builder, corrie_value a, bool inverse, corrie_value b, corrie_value *result) {
    corrie_graph *graph = builder->graph;
    const corrie_pose left = pose_of(graph, a);
    const int size = point_size(a.group);
    if (b.group == a.group) {
        const corrie_pose right = pose_of(graph, b);
        const corrie_pose product = (inverse ? corrie_pose_relative : corrie_pose_compose)(graph, &left, &right);
        return corrie_value_of_pose(builder, a.group, &product, result);
    }
    if (!is_plain(b, vector(size))) {
        const corrie_type_name given = corrie_name_type(b.shape, b.group);
        return SYNTAX_ERROR(builder->source, builder->at, "an %s acts on another or on a real[%d], not on %s",
                            corrie_manifold_name(a.group), size, given.text);
    }
    const corrie_vector3 p =
        (inverse ? corrie_pose_apply_inverse : corrie_pose_apply)(graph, &left, padded(b.items, size));
    return make_vector(builder, p.at, size, result);
}

corrie_status corrie_join_poses(corrie_builder *builder, int joiner, corrie_value a, corrie_value b,
                                corrie_value *result) {
    if (corrie_is_group(a.group) && joiner == '@')
        return act(builder, a, false, b, result);
    if (corrie_is_group(a.group) && joiner == '*' && (b.group == a.group || is_plain(b, vector(point_size(a.group)))))
        return SYNTAX_ERROR(builder->source, builder->at,
                            "rotations and poses are composed and applied by '@', not '*'");
    if (corrie_is_group(b.group) && joiner == '@' && a.shape.rank < 2)
        return SYNTAX_ERROR(builder->source, builder->at, "the rotation or pose goes on the left of '@'");
    return corrie_value_join(builder, joiner, a, b, result);
}

/* Checks that the first argument belongs to a group. */
static corrie_status first_pose(const corrie_call *c, corrie_pose *pose) {
    if (!corrie_is_group(c->arguments[0].group))
        return corrie_wrong_argument(c, 0, "so3, se2 or se3");
    *pose = pose_of(c->graph, c->arguments[0]);
    return CORRIE_OK;
}

static corrie_status relative(const corrie_call *c, corrie_value *result) {
    corrie_pose pose;
    CORRIE_TRY(first_pose(c, &pose));
    return act(c->builder, c->arguments[0], true, c->arguments[1], result);
}

static corrie_status inverse(const corrie_call *c, corrie_value *result) {
    corrie_pose pose;
    CORRIE_TRY(first_pose(c, &pose));
    pose = corrie_pose_inverse(c->graph, &pose);
    return corrie_value_of_pose(c->builder, c->arguments[0].group, &pose, result);
}

static corrie_status translation(const corrie_call *c, corrie_value *result) {
    const corrie_value x = c->arguments[0];
    if (x.group != CORRIE_MANIFOLD_SE2 && x.group != CORRIE_MANIFOLD_SE3)
        return corrie_wrong_argument(c, 0, "se2 or se3");
    return make_vector(c->builder, x.items, point_size(x.group), result);
}

static corrie_status rotation(const corrie_call *c, corrie_value *result) {
    corrie_pose pose;
    CORRIE_TRY(first_pose(c, &pose));
    return pose.planar ? corrie_value_scalar(c->builder, pose.angle, result)
                       : corrie_value_of_pose(c->builder, CORRIE_MANIFOLD_SO3, &pose, result);
}

static corrie_status quaternion(const corrie_call *c, corrie_value *result) {
    if (!corrie_manifold_has_unit_part(c->arguments[0].group))
        return corrie_wrong_argument(c, 0, "so3 or se3");
    const corrie_pose pose = corrie_pose_with_positive_w(c->graph, pose_of(c->graph, c->arguments[0]));
    CORRIE_TRY(corrie_value_make(c->builder, vector(4), result));
    corrie_pose_quaternion(c->graph, &pose, result->items);
    return CORRIE_OK;
}

/* A pose's is homogeneous. */
static corrie_status matrix(const corrie_call *c, corrie_value *result) {
    const corrie_value x = c->arguments[0];
    if (!corrie_is_group(x.group) && !is_plain(x, scalar))
        return corrie_wrong_argument(c, 0, "an angle, so3, se2 or se3");
    const corrie_pose pose = pose_of(c->graph, x);
    const int axes = pose.planar ? 2 : 3;
    const int size = axes + (x.group == CORRIE_MANIFOLD_SE2 || x.group == CORRIE_MANIFOLD_SE3);
    CORRIE_TRY(corrie_value_make(c->builder, (corrie_shape){2, size, size}, result));
    result->items[size * size - 1] = NODE_ONE;
    for (int j = 0; j < size; j++) {
        const corrie_vector3 column = j < axes ? corrie_pose_axis(c->graph, &pose, j) : pose.translation;
        for (int i = 0; i < axes; i++)
            result->items[i * size + j] = column.at[i];
    }
    return CORRIE_OK;
}

static corrie_status rotate(const corrie_call *c, corrie_value *result) {
    const corrie_value r = c->arguments[0];
    const bool by_vector = is_plain(r, vector(3));
    if (!by_vector && !is_plain(r, scalar) && r.group != CORRIE_MANIFOLD_SO3)
        return corrie_wrong_argument(c, 0, "real[3], so3 or an angle");
    const int size = r.shape.rank == 0 ? 2 : 3;
    if (!is_plain(c->arguments[1], vector(size)))
        return corrie_wrong_argument(c, 1, size == 2 ? "real[2]" : "real[3]");
    corrie_vector3 p = padded(c->arguments[1].items, size);
    if (by_vector) {
        p = corrie_rotate(c->graph, corrie_vector3_at(r.items), p);
    } else {
        const corrie_pose pose = pose_of(c->graph, r);
        p = corrie_pose_rotate(c->graph, &pose, p);
    }
    return make_vector(c->builder, p.at, size, result);
}

static corrie_status make_so3(const corrie_call *c, corrie_value *result) {
    if (!corrie_shapes_equal(c->arguments[0].shape, vector(4)))
        return corrie_wrong_argument(c, 0, "real[4]");
    CORRIE_TRY(corrie_value_make(c->builder, vector(4), result));
    corrie_normalise_nodes(c->graph, 4, c->arguments[0].items, result->items);
    result->group = CORRIE_MANIFOLD_SO3;
    return CORRIE_OK;
}

/* From a translation and a rotation. */
static corrie_status make_pose(const corrie_call *c, corrie_manifold group, corrie_value *result) {
    const bool planar = group == CORRIE_MANIFOLD_SE2;
    if (!is_plain(c->arguments[0], vector(point_size(group))))
        return corrie_wrong_argument(c, 0, planar ? "real[2]" : "real[3]");
    if (planar ? !is_plain(c->arguments[1], scalar) : c->arguments[1].group != CORRIE_MANIFOLD_SO3)
        return corrie_wrong_argument(c, 1, planar ? "an angle" : "so3");
    corrie_pose pose = pose_of(c->graph, c->arguments[1]);
    pose.translation = padded(c->arguments[0].items, point_size(group));
    return corrie_value_of_pose(c->builder, group, &pose, result);
}

static corrie_status make_se2(const corrie_call *c, corrie_value *result) {
    return make_pose(c, CORRIE_MANIFOLD_SE2, result);
}

static corrie_status make_se3(const corrie_call *c, corrie_value *result) {
    return make_pose(c, CORRIE_MANIFOLD_SE3, result);
}

static int twist_size(corrie_manifold group) {
    return corrie_manifold_tangent_size(group, corrie_group_shape(group).rows);
}

static corrie_status exponential(const corrie_call *c, corrie_manifold group, corrie_value *result) {
    const corrie_value v = c->arguments[0];
    const int first = translation_size(group), size = twist_size(group);
    if (!is_plain(v, vector(size)))
        return corrie_wrong_argument(c, 0, size == 3 ? "real[3]" : "real[6]");
    const corrie_twist twist = {padded(v.items, first), padded(v.items + first, size - first)};
    const corrie_pose pose = corrie_pose_exp(c->graph, group == CORRIE_MANIFOLD_SE2, twist);
    return corrie_value_of_pose(c->builder, group, &pose, result);
}

static corrie_status so3_exp(const corrie_call *c, corrie_value *result) {
    return exponential(c, CORRIE_MANIFOLD_SO3, result);
}

static corrie_status se2_exp(const corrie_call *c, corrie_value *result) {
    return exponential(c, CORRIE_MANIFOLD_SE2, result);
}

static corrie_status se3_exp(const corrie_call *c, corrie_value *result) {
    return exponential(c, CORRIE_MANIFOLD_SE3, result);
}

/* Of plain numbers, the natural logarithm. */
static corrie_status logarithm(const corrie_call *c, corrie_value *result) {
    const corrie_value x = c->arguments[0];
    if (!corrie_is_group(x.group))
        return corrie_value_map(c->builder, (corrie_scalar_rule){.op = OP_LOG}, 1, &x, result);
    const corrie_pose pose = pose_of(c->graph, x);
    const corrie_twist twist = corrie_pose_log(c->graph, &pose);
    const int first = translation_size(x.group), size = twist_size(x.group);
    CORRIE_TRY(corrie_value_make(c->builder, vector(size), result));
    for (int k = 0; k < size; k++)
        result->items[k] = k < first ? twist.linear.at[k] : twist.angular.at[k - first];
    return CORRIE_OK;
}

const corrie_builtin corrie_pose_builtins[] = {
    {"relative", 2, 2, relative, {0}}, {"inverse", 1, 1, inverse, {0}},       {"translation", 1, 1, translation, {0}},
    {"rotation", 1, 1, rotation, {0}}, {"quaternion", 1, 1, quaternion, {0}}, {"matrix", 1, 1, matrix, {0}},
    {"rotate", 2, 2, rotate, {0}},     {"so3", 1, 1, make_so3, {0}},          {"se2", 2, 2, make_se2, {0}},
    {"se3", 2, 2, make_se3, {0}},      {"so3_exp", 1, 1, so3_exp, {0}},       {"se2_exp", 1, 1, se2_exp, {0}},
    {"se3_exp", 1, 1, se3_exp, {0}},   {"log", 1, 1, logarithm, {0}},         {0},
};
