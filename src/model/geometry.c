/* Products of vectors, and rotations. */
#include "model/value.h"

corrie_node_id corrie_dot_nodes(corrie_graph *graph, int count, const corrie_node_id *a, const corrie_node_id *b) {
    corrie_node_id sum = NODE_ZERO;
    for (int k = 0; k < count; k++)
        sum = node_add(graph, sum, node_mul(graph, a[k], b[k]));
    return sum;
}

void corrie_cross_nodes(corrie_graph *graph, const corrie_node_id a[3], const corrie_node_id b[3],
                        corrie_node_id result[3]) {
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        result[i] = node_sub(graph, node_mul(graph, a[j], b[k]), node_mul(graph, a[k], b[j]));
    }
}

/* Rodrigues' formula: p + a w x p + b w x (w x p), where a = sin(angle) / angle and b = (1 - cos(angle)) / angle^2.
 *
 * With t = angle^2 = w.w, and the half angle's s = sinc(sqrt(t / 4)) and k = cos(sqrt(t / 4)), a = s k and b = s^2 / 2.
 * Both are entire functions of t, and nothing cancels, so no angle is special. If d is the slope of s by t / 4, then
 * that of k is -s / 2, and so da/dt = (d k - b) / 4 and db/dt = d s / 4. */
void corrie_rotate_nodes(corrie_graph *graph, const corrie_node_id w[3], const corrie_node_id p[3],
                         corrie_node_id result[3]) {
    const corrie_node_id t = corrie_dot_nodes(graph, 3, w, w), quarter = node_scale(graph, 0.25, t);
    const corrie_node_id k = corrie_graph_unary(graph, OP_COS_ROOT, quarter);
    const corrie_node_id s = corrie_graph_unary(graph, OP_SINC_ROOT, quarter);
    const corrie_node_id d = corrie_graph_unary(graph, OP_SINC_ROOT_SLOPE, quarter);
    const corrie_node_id a_value = node_mul(graph, s, k), b_value = node_scale(graph, 0.5, node_mul(graph, s, s));
    const corrie_node_id a_slope = node_scale(graph, 0.25, node_sub(graph, node_mul(graph, d, k), b_value));
    const corrie_node_id b_slope = node_scale(graph, 0.25, node_mul(graph, d, s));
    const corrie_node_id a = corrie_graph_apply(graph, OP_CHAIN, a_value, t, a_slope);
    const corrie_node_id b = corrie_graph_apply(graph, OP_CHAIN, b_value, t, b_slope);

    corrie_node_id once[3], twice[3];
    corrie_cross_nodes(graph, w, p, once);
    corrie_cross_nodes(graph, w, once, twice);
    for (int i = 0; i < 3; i++)
        result[i] = node_add(graph, node_add(graph, p[i], node_mul(graph, a, once[i])), node_mul(graph, b, twice[i]));
}
