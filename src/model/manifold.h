/* The types of variables, and steps in their tangent spaces. The Jacobian programs of a model are the derivatives of
 * its residuals by the step of corrie_manifold_plus(), at a step of 0.
 *
 * A value is its additive components, if any, and then its curved part, if any: an angle, a quaternion (x y z w) or a
 * unit vector. Its tangent is laid out in the same way. `size` always counts the components of the whole value. */
#ifndef CORRIE_MODEL_MANIFOLD_H
#define CORRIE_MODEL_MANIFOLD_H

#include <float.h>
#include <math.h>

#include "core/base.h"
#include "corrie/model.h"

/* The number of leading components to which a step is simply added: component k is tangent k, and may take bounds. */
CORRIE_SHARED int corrie_manifold_additive_size(corrie_manifold manifold, int size) {
    if (manifold == CORRIE_MANIFOLD_REAL)
        return size;
    if (manifold == CORRIE_MANIFOLD_SE3)
        return 3;
    return manifold == CORRIE_MANIFOLD_SE2 ? 2 : 0;
}

/* Whether the curved part is a quaternion or a unit vector, which has one component more than its tangent. */
CORRIE_SHARED bool corrie_manifold_has_unit_part(corrie_manifold manifold) {
    return manifold == CORRIE_MANIFOLD_UNIT || manifold == CORRIE_MANIFOLD_SO3 || manifold == CORRIE_MANIFOLD_SE3;
}

CORRIE_SHARED int corrie_manifold_tangent_size(corrie_manifold manifold, int size) {
    return corrie_manifold_has_unit_part(manifold) ? size - 1 : size;
}

CORRIE_SHARED double corrie_square_length(int count, const double *x) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += x[k] * x[k];
    return sum;
}

CORRIE_SHARED bool corrie_normalise_vector(int count, double *x) {
    if (fabs(corrie_square_length(count, x) - 1) <= (count + 4) * DBL_EPSILON)
        return true;
    double largest = 0;
    for (int k = 0; k < count; k++)
        largest = fmax(largest, fabs(x[k]));
    if (largest == 0)
        return false;
    for (int k = 0; k < count; k++) /* so that the squares neither overflow nor vanish */
        x[k] /= largest;
    const double length = sqrt(corrie_square_length(count, x));
    for (int k = 0; k < count; k++)
        x[k] /= length;
    return true;
}

/* Scales a finite value's quaternion or unit vector to length 1, unless it has that to rounding. False if it is zero.
 * All else, angles included, stays as it is. */
CORRIE_SHARED bool corrie_manifold_normalise(corrie_manifold manifold, int size, double *x) {
    const int first = corrie_manifold_additive_size(manifold, size);
    return !corrie_manifold_has_unit_part(manifold) || corrie_normalise_vector(size - first, x + first);
}

/* q exp(step): the rotation by the vector `step`, and then that by q. */
CORRIE_SHARED void corrie_quaternion_plus(const double *q, const double *step, double *result) {
    const double half = 0.5 * sqrt(corrie_square_length(3, step));
    const double scale = half > 0 ? 0.5 * sin(half) / half : 0.5;
    const double x = scale * step[0], y = scale * step[1], z = scale * step[2], w = cos(half);
    const double qx = q[0], qy = q[1], qz = q[2], qw = q[3];
    result[0] = qw * x + qx * w + qy * z - qz * y;
    result[1] = qw * y + qy * w + qz * x - qx * z;
    result[2] = qw * z + qz * w + qx * y - qy * x;
    result[3] = qw * w - qx * x - qy * y - qz * z;
}

/* Along a great circle, by the angle |step|. The tangents at x are the columns, less the last, of the reflection
 * I - v v' / (1 + |x[last]|), where v = x + sign(x[last]) e[last]. That last column is parallel to x. */
CORRIE_SHARED void corrie_unit_plus(int size, const double *x, const double *step, double *result) {
    const int last = size - 1;
    const double angle = sqrt(corrie_square_length(last, step));
    const double cosine = cos(angle), sinc = angle > 0 ? sin(angle) / angle : 1;
    double along = 0;
    for (int k = 0; k < last; k++)
        along += x[k] * step[k];
    const double reflected = along / (1 + fabs(x[last]));
    for (int k = 0; k < last; k++)
        result[k] = cosine * x[k] + sinc * (step[k] - reflected * x[k]);
    result[last] = cosine * x[last] - sinc * copysign(1.0, x[last]) * along;
}

/* result = x moved by `step`, which has the tangent's size; `result` may be `x`. An additive component or a curved
 * part whose step is zero keeps its bits. Otherwise an angle is wrapped into [-pi, pi], and a unit part normalised. */
CORRIE_SHARED void corrie_manifold_plus(corrie_manifold manifold, int size, const double *x, const double *step,
                                        double *result) {
    const int first = corrie_manifold_additive_size(manifold, size);
    for (int k = 0; k < first; k++)
        result[k] = step[k] == 0 ? x[k] : x[k] + step[k];
    bool moves = false;
    for (int k = first; k < corrie_manifold_tangent_size(manifold, size); k++)
        moves = moves || step[k] != 0;
    if (!moves) {
        for (int k = first; k < size; k++)
            result[k] = x[k];
    } else if (!corrie_manifold_has_unit_part(manifold)) {
        result[first] = remainder(x[first] + step[first], 2 * M_PI);
    } else {
        if (manifold == CORRIE_MANIFOLD_UNIT)
            corrie_unit_plus(size, x, step, result);
        else
            corrie_quaternion_plus(x + first, step + first, result + first);
        corrie_normalise_vector(size - first, result + first);
    }
}

#endif
