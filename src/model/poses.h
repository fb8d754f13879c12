/* Values of the types so3, se2 and se3, and the built-in operations on them. */
#ifndef CORRIE_MODEL_POSES_H
#define CORRIE_MODEL_POSES_H

#include "model/builtins.h"

/* It ends with a null name. */
extern const corrie_builtin corrie_pose_builtins[];

corrie_shape corrie_group_shape(corrie_manifold group);

corrie_status corrie_value_of_pose(corrie_builder *builder, corrie_manifold group, const corrie_pose *pose,
                                   corrie_value *value);

/* As corrie_value_join(), for values of any type. */
corrie_status corrie_join_poses(corrie_builder *builder, int joiner, corrie_value a, corrie_value b,
                                corrie_value *result);

#endif
