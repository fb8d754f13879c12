/* The rules of differentiation, one operation at a time. Below, v = f(a) or f(a, b). */
#include <math.h>

#include "model/derivative.h"

static corrie_node_id square(corrie_graph *g, corrie_node_id a) {
    return node_mul(g, a, a);
}

/* 1 - a^2, in the form that stays accurate near |a| = 1. */
static corrie_node_id one_less_square(corrie_graph *g, corrie_node_id a) {
    return node_mul(g, node_sub(g, NODE_ONE, a), node_add(g, NODE_ONE, a));
}

static corrie_node_id over_root(corrie_graph *g, double numerator, corrie_node_id a) {
    return node_over(g, numerator, corrie_graph_unary(g, OP_SQRT, a));
}

/* psi(x) = psi(1 - x) - pi / tan(pi x) makes the argument positive, psi(x) = psi(x + 1) - 1 / x makes it large, and
 * then psi(x) ~ log x - 1 / (2 x) - sum of B_2n / (2n x^2n), with the Bernoulli numbers B. */
static corrie_node_id digamma(corrie_graph *g, corrie_node_id a) {
    static const double terms[] = {1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12};
    const corrie_node_id negative = corrie_graph_binary(g, OP_LESS, a, NODE_ZERO);
    const corrie_node_id cotangent = node_over(g, M_PI, corrie_graph_unary(g, OP_TAN, node_scale(g, M_PI, a)));
    corrie_node_id x = node_select(g, negative, node_sub(g, NODE_ONE, a), a);
    corrie_node_id less = node_select(g, negative, cotangent, NODE_ZERO);
    for (int k = 0; k < 10; k++) {
        less = node_add(g, less, node_over(g, 1, x));
        x = node_add(g, x, NODE_ONE);
    }
    const corrie_node_id inverse = node_over(g, 1, x);
    corrie_node_id series = NODE_ZERO;
    for (int n = CORRIE_COUNT_OF(terms) - 1; n >= 0; n--)
        series = node_mul(g, node_add(g, series, corrie_graph_constant(g, terms[n])), square(g, inverse));
    less = node_add(g, less, node_add(g, series, node_scale(g, 0.5, inverse)));
    return node_sub(g, corrie_graph_unary(g, OP_LOG, x), less);
}

static corrie_node_id gaussian(corrie_graph *g, double factor, corrie_node_id a) {
    return node_scale(g, factor, corrie_graph_unary(g, OP_EXP, node_neg(g, square(g, a))));
}

static corrie_node_id sign_of(corrie_graph *g, corrie_node_id a) {
    return corrie_graph_binary(g, OP_COPYSIGN, NODE_ONE, a);
}

static corrie_node_id unary_slope(corrie_graph *g, corrie_op op, corrie_node_id a, corrie_node_id v) {
    // clang-format off
    switch (op) {
    case OP_NEG:    return corrie_graph_constant(g, -1);
    case OP_SIN:    return corrie_graph_unary(g, OP_COS, a);
    case OP_COS:    return node_neg(g, corrie_graph_unary(g, OP_SIN, a));
    case OP_SQRT:   return node_over(g, 0.5, v);
    case OP_CBRT:   return node_over(g, 1. / 3, square(g, v));
    case OP_EXP:    return v;
    case OP_EXP2:   return node_scale(g, M_LN2, v);
    case OP_EXPM1:  return corrie_graph_unary(g, OP_EXP, a);
    case OP_LOG:    return node_over(g, 1, a);
    case OP_LOG2:   return node_over(g, M_LOG2E, a);
    case OP_LOG10:  return node_over(g, M_LOG10E, a);
    case OP_LOG1P:  return node_over(g, 1, node_add(g, NODE_ONE, a));
    case OP_TAN:    return node_add(g, NODE_ONE, square(g, v));
    case OP_ASIN:   return over_root(g, 1, one_less_square(g, a));
    case OP_ACOS:   return over_root(g, -1, one_less_square(g, a));
    case OP_ATAN:   return node_over(g, 1, node_add(g, NODE_ONE, square(g, a)));
    case OP_SINH:   return corrie_graph_unary(g, OP_COSH, a);
    case OP_COSH:   return corrie_graph_unary(g, OP_SINH, a);
    case OP_TANH:   return square(g, node_over(g, 1, corrie_graph_unary(g, OP_COSH, a)));
    case OP_ASINH:  return node_over(g, 1, corrie_graph_binary(g, OP_HYPOT, NODE_ONE, a));
    case OP_ACOSH:  return over_root(g, 1, node_mul(g, node_sub(g, a, NODE_ONE), node_add(g, a, NODE_ONE)));
    case OP_ATANH:  return node_over(g, 1, one_less_square(g, a));
    case OP_ERF:    return gaussian(g, M_2_SQRTPI, a);
    case OP_ERFC:   return gaussian(g, -M_2_SQRTPI, a);
    case OP_TGAMMA: return node_mul(g, v, digamma(g, a));
    case OP_LGAMMA: return digamma(g, a);
    default:        return sign_of(g, a); /* OP_FABS */
    }
    // clang-format on
}

/* b a^(b - 1) and v log a, each 0 where its first factor is. */
static corrie_node_id power_partial(corrie_graph *g, int which, corrie_node_id a, corrie_node_id b, corrie_node_id v) {
    if (which == 0)
        return corrie_graph_binary(g, OP_STRONG_MUL, b, corrie_graph_power(g, a, node_sub(g, b, NODE_ONE)));
    return corrie_graph_binary(g, OP_STRONG_MUL, v, corrie_graph_unary(g, OP_LOG, a));
}

/* The partial derivative by operand `which`, divided by common_scale(). */
static corrie_node_id partial(corrie_graph *g, const corrie_node *node, corrie_node_id v, int which) {
    const corrie_node_id a = node->operands[0], b = node->operands[1];
    const bool first = which == 0;
    switch (node->op) {
    case OP_ADD:
    case OP_SELECT:
        return NODE_ONE;
    case OP_SUB:
        return corrie_graph_constant(g, first ? 1 : -1);
    case OP_MUL:
        return first ? b : a;
    case OP_DIV:
    case OP_QUOTIENT:
        return first ? NODE_ONE : node_neg(g, v);
    case OP_CHAIN:
        return node->operands[2];
    case OP_POW:
        return power_partial(g, which, a, b, v);
    case OP_ATAN2:
        return first ? b : node_neg(g, a);
    case OP_HYPOT:
        return first ? a : b;
    case OP_FMOD:
    case OP_REMAINDER: /* v = a - n b for a whole number n */
        return first ? NODE_ONE : corrie_graph_unary(g, OP_ROUND, corrie_graph_binary(g, OP_DIV, node_sub(g, v, a), b));
    case OP_COPYSIGN:
        return first ? node_mul(g, sign_of(g, a), sign_of(g, b)) : NODE_ZERO;
    default:
        return unary_slope(g, node->op, a, v);
    }
}

static corrie_node_id common_scale(corrie_graph *g, const corrie_node *node, corrie_node_id v) {
    const corrie_node_id a = node->operands[0], b = node->operands[1];
    switch (node->op) {
    case OP_DIV:
    case OP_QUOTIENT:
        return node_over(g, 1, b);
    case OP_ATAN2:
        return node_over(g, 1, node_add(g, square(g, a), square(g, b)));
    case OP_HYPOT:
        return node_select(g, v, node_over(g, 1, v), NODE_ZERO);
    default:
        return NODE_ONE;
    }
}

static bool has_edge(const corrie_graph *g, const corrie_node *node, int which) {
    if (!g->nodes[node->operands[which]].varies)
        return false;
    if (node->op == OP_SELECT)
        return which > 0;
    return node->op == OP_CHAIN ? which == 1 : which < 2;
}

static bool is_steep(corrie_op op) {
    return op == OP_SQRT || op == OP_CBRT || op == OP_POW || op == OP_ASIN || op == OP_ACOS || op == OP_ACOSH;
}

static bool overflows(corrie_op op) {
    return op == OP_EXP || op == OP_EXP2 || op == OP_EXPM1 || op == OP_SINH || op == OP_COSH || op == OP_POW;
}

corrie_differential corrie_differential_of(corrie_graph *graph, corrie_node_id id) {
    const corrie_node node = graph->nodes[id];
    corrie_differential d = {
        .scale = common_scale(graph, &node, id), .steep = is_steep(node.op), .overflows = overflows(node.op)};
    for (int k = 0; k < corrie_ops[node.op].operand_count && node.varies; k++) {
        if (!has_edge(graph, &node, k))
            continue;
        corrie_edge edge = {node.operands[k], partial(graph, &node, id, k), NODE_ONE};
        if (node.op == OP_SELECT)
            edge.guard = k == 1 ? node.operands[0] : corrie_graph_binary(graph, OP_EQUAL, node.operands[0], NODE_ZERO);
        if (d.edge_count == 1 && d.edges[0].operand == edge.operand) /* as in a * a */
            d.edges[0].partial = node_add(graph, d.edges[0].partial, edge.partial);
        else if (edge.partial != NODE_ZERO)
            d.edges[d.edge_count++] = edge;
    }
    return d;
}
