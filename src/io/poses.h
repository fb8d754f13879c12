/* Rigid motions in the form of a pose graph's rows: x y angle, or x y z qx qy qz qw. Results may not overlap inputs. */
#ifndef CORRIE_IO_POSES_H
#define CORRIE_IO_POSES_H

#include <math.h>

static inline void corrie_quaternion_product(const double *a, const double *b, double *product) {
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        product[i] = a[3] * b[i] + a[i] * b[3] + a[j] * b[k] - a[k] * b[j];
    }
    product[3] = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2];
}

/* Where a point that is given in the pose's frame lies. */
static inline void corrie_pose_apply(int dimensions, const double *pose, const double *point, double *moved) {
    if (dimensions == 2) {
        moved[0] = pose[0] + cos(pose[2]) * point[0] - sin(pose[2]) * point[1];
        moved[1] = pose[1] + sin(pose[2]) * point[0] + cos(pose[2]) * point[1];
        return;
    }
    double half[4], turned[4];
    corrie_quaternion_product(pose + 3, (const double[]){point[0], point[1], point[2], 0}, half);
    corrie_quaternion_product(half, (const double[]){-pose[3], -pose[4], -pose[5], pose[6]}, turned);
    for (int i = 0; i < 3; i++)
        moved[i] = pose[i] + turned[i];
}

static inline void corrie_pose_compose(int dimensions, const double *a, const double *b, double *product) {
    corrie_pose_apply(dimensions, a, b, product);
    if (dimensions == 2)
        product[2] = remainder(a[2] + b[2], 2 * M_PI);
    else
        corrie_quaternion_product(a + 3, b + 3, product + 3);
}

static inline void corrie_pose_invert(int dimensions, const double *pose, double *inverse) {
    if (dimensions == 2)
        corrie_pose_compose(2, (const double[]){0, 0, -pose[2]}, (const double[]){-pose[0], -pose[1], 0}, inverse);
    else
        corrie_pose_compose(3, (const double[]){0, 0, 0, -pose[3], -pose[4], -pose[5], pose[6]},
                            (const double[]){-pose[0], -pose[1], -pose[2], 0, 0, 0, 1}, inverse);
}

#endif
