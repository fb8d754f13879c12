#include "model/graph.h"

#include <math.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_NODE = -1,
    FIRST_CAPACITY = 1024,
    MAX_PRODUCT_POWER = 16
};

static uint64_t value_bits(const corrie_node *node) {
    uint64_t bits;
    memcpy(&bits, &node->value, sizeof bits);
    return bits;
}

static bool same_node(const corrie_node *a, const corrie_node *b) {
    return a->op == b->op && memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           value_bits(a) == value_bits(b);
}

/* The bucket that holds this node, or the empty one where it belongs. */
static corrie_node_id *find_bucket(const corrie_graph *graph, const corrie_node *node) {
    uint64_t hash = value_bits(node) + node->op;
    for (int k = 0; k < 3; k++)
        hash = ((hash ^ hash >> 32) + (uint64_t)node->operands[k]) * 0x9e3779b97f4a7c15U;
    const uint64_t mask = 2 * (uint64_t)graph->capacity - 1;
    uint64_t place = hash >> 32 & mask;
    while (graph->buckets[place] != NO_NODE && !same_node(&graph->nodes[graph->buckets[place]], node))
        place = (place + 1) & mask;
    return &graph->buckets[place];
}

static void fill_buckets(corrie_graph *graph) {
    memset(graph->buckets, 0xff, 2 * (size_t)graph->capacity * sizeof *graph->buckets);
    for (corrie_node_id id = 0; id < graph->count; id++)
        *find_bucket(graph, &graph->nodes[id]) = id;
}

static bool grow(corrie_graph *graph, int capacity) {
    corrie_node *nodes = corrie_host_resize(graph->arena, graph->nodes, capacity, sizeof *nodes);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    corrie_node_id *buckets = corrie_host_resize(graph->arena, graph->buckets, 2 * (int64_t)capacity, sizeof *buckets);
    if (!buckets)
        return false;
    graph->buckets = buckets;
    graph->capacity = capacity;
    fill_buckets(graph);
    return true;
}

static corrie_node_id intern(corrie_graph *graph, corrie_node node) {
    if (corrie_graph_status(graph) != CORRIE_OK || (graph->count == graph->capacity && !grow(graph, 2 * graph->count)))
        return NODE_ZERO;
    corrie_node_id *bucket = find_bucket(graph, &node);
    if (*bucket != NO_NODE)
        return *bucket;
    if (graph->count == CORRIE_MAX_NODES) {
        graph->full = true;
        return NODE_ZERO;
    }
    graph->nodes[graph->count] = node;
    *bucket = graph->count++;
    return *bucket;
}

corrie_status corrie_graph_init(corrie_graph *graph, corrie_arena *arena) {
    *graph = (corrie_graph){.arena = arena};
    if (!grow(graph, FIRST_CAPACITY))
        return CORRIE_OUT_OF_MEMORY;
    corrie_graph_constant(graph, 0);
    corrie_graph_constant(graph, 1);
    return CORRIE_OK;
}

corrie_status corrie_graph_status(const corrie_graph *graph) {
    return graph->full ? CORRIE_TOO_LARGE : graph->arena->status;
}

void corrie_graph_truncate(corrie_graph *graph, int count) {
    graph->count = count;
    graph->full = false;
    fill_buckets(graph);
}

corrie_node_id corrie_graph_input(corrie_graph *graph, bool varies) {
    return intern(graph, (corrie_node){.op = OP_INPUT, .value = graph->input_count++, .varies = varies});
}

corrie_node_id corrie_graph_step(corrie_graph *graph) {
    return intern(graph, (corrie_node){.op = OP_STEP, .value = graph->count, .varies = true});
}

corrie_node_id corrie_graph_constant(corrie_graph *graph, double value) {
    return intern(graph, (corrie_node){.op = OP_CONSTANT, .value = value == 0 ? 0 : value});
}

/* An operation on constants, by the interpreter, so that operations are defined in one place. */
static corrie_node_id fold(corrie_graph *graph, corrie_op op, const corrie_node_id operands[3]) {
    alignas(64) double registers[3 + CORRIE_MAX_RESULTS][CORRIE_BATCH];
    for (int k = 0; k < 3; k++) {
        for (int i = 0; i < CORRIE_BATCH; i++)
            registers[k][i] = graph->nodes[operands[k]].value;
    }
    const corrie_instruction instruction = {corrie_op_family(op), {3, 4, 5}, {0, 1, 2, 0}};
    const corrie_program program = {.instruction_count = 1, .instructions = &instruction};
    corrie_program_run(&program, CORRIE_DOUBLE, registers);
    return corrie_graph_constant(graph, registers[3 + op - instruction.op][0]);
}

/* x if this node is -x. */
static corrie_node_id negated(const corrie_graph *graph, corrie_node_id id) {
    return graph->nodes[id].op == OP_NEG ? graph->nodes[id].operands[0] : NO_NODE;
}

static bool equals(const corrie_graph *graph, corrie_node_id id, double value) {
    return corrie_graph_is_constant(graph, id) && graph->nodes[id].value == value;
}

/* Minus signs move outwards through products, until a sum absorbs them or two cancel. */
static corrie_node_id simplify_sum(corrie_graph *graph, corrie_op op, corrie_node_id a, corrie_node_id b) {
    const corrie_op other = op == OP_ADD ? OP_SUB : OP_ADD;
    if (b == NODE_ZERO)
        return a;
    if (a == NODE_ZERO)
        return op == OP_ADD ? b : node_neg(graph, b);
    if (negated(graph, b) != NO_NODE)
        return corrie_graph_binary(graph, other, a, negated(graph, b));
    if (negated(graph, a) == NO_NODE)
        return NO_NODE;
    return op == OP_ADD ? node_sub(graph, b, negated(graph, a))
                        : node_neg(graph, node_add(graph, negated(graph, a), b));
}

/* Whether dividing by this node is exactly multiplying by its reciprocal, in either precision. */
static bool is_power_of_two(const corrie_graph *graph, corrie_node_id id) {
    int exponent = 0;
    return corrie_graph_is_constant(graph, id) && fabs(frexp(graph->nodes[id].value, &exponent)) == 0.5 &&
           abs(exponent) < 100;
}

static corrie_node_id simplify_product(corrie_graph *graph, corrie_op op, corrie_node_id a, corrie_node_id b) {
    if (b == NODE_ONE)
        return a;
    if (equals(graph, b, -1))
        return node_neg(graph, a);
    if (op != OP_DIV && (a == NODE_ONE || equals(graph, a, -1)))
        return simplify_product(graph, op, b, a);
    if (negated(graph, a) != NO_NODE)
        return node_neg(graph, corrie_graph_binary(graph, op, negated(graph, a), b));
    if (negated(graph, b) != NO_NODE)
        return node_neg(graph, corrie_graph_binary(graph, op, a, negated(graph, b)));
    if (op == OP_DIV && is_power_of_two(graph, b))
        return node_scale(graph, 1 / graph->nodes[b].value, a);
    return NO_NODE;
}

/* A simpler equal of an operation, if there is one. 0 * x and x - x stay, since x may not be finite. */
static corrie_node_id simplify(corrie_graph *graph, corrie_op op, corrie_node_id a, corrie_node_id b,
                               corrie_node_id c) {
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return simplify_sum(graph, op, a, b);
    case OP_MUL:
    case OP_STRONG_MUL:
    case OP_DIV:
        return simplify_product(graph, op, a, b);
    case OP_NEG:
        return negated(graph, a);
    case OP_SELECT:
        if (corrie_graph_is_constant(graph, a))
            return a == NODE_ZERO ? c : b;
        return b == c ? b : NO_NODE;
    case OP_FROZEN:
        return graph->nodes[a].varies ? NO_NODE : a;
    case OP_CHAIN:
        return graph->nodes[b].varies ? NO_NODE : a;
    case OP_QUOTIENT:
        if (negated(graph, a) != NO_NODE)
            return node_neg(graph, corrie_graph_apply(graph, op, negated(graph, a), b, c));
        return graph->nodes[b].varies ? NO_NODE : corrie_graph_binary(graph, OP_DIV, a, b);
    default:
        return NO_NODE;
    }
}

corrie_node_id corrie_graph_apply(corrie_graph *graph, corrie_op op, corrie_node_id a, corrie_node_id b,
                                  corrie_node_id c) {
    if (corrie_graph_status(graph) != CORRIE_OK)
        return NODE_ZERO;
    const corrie_node_id simpler = simplify(graph, op, a, b, c);
    if (simpler != NO_NODE)
        return simpler;

    const bool swap = corrie_ops[op].commutes && a > b;
    corrie_node node = {.op = op, .operands = {swap ? b : a, swap ? a : b, c}};
    bool constant = true;
    for (int k = op == OP_SELECT ? 1 : 0; k < 3; k++) {
        constant = constant && corrie_graph_is_constant(graph, node.operands[k]);
        node.varies = node.varies || (graph->nodes[node.operands[k]].varies && !corrie_ops[op].flat);
    }
    if (constant && op != OP_SELECT)
        return fold(graph, op, node.operands);

    /* A family is made at once, so its members are neighbours. */
    for (int k = 0; corrie_op_family_size(op) > 1 && k < corrie_op_family_size(op); k++) {
        corrie_node member = node;
        member.op = (corrie_op)(corrie_op_family(op) + k);
        intern(graph, member);
    }
    return intern(graph, node);
}

static corrie_node_id product_power(corrie_graph *graph, corrie_node_id a, int exponent) {
    if (exponent == 0)
        return NODE_ONE;
    const corrie_node_id half = product_power(graph, a, exponent / 2);
    const corrie_node_id square = node_mul(graph, half, half);
    return exponent % 2 ? node_mul(graph, square, a) : square;
}

corrie_node_id corrie_graph_power(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    if (corrie_graph_is_constant(graph, b) && !corrie_graph_is_constant(graph, a)) {
        const double exponent = graph->nodes[b].value;
        if (exponent == 0.5)
            return corrie_graph_unary(graph, OP_SQRT, a);
        if (fabs(exponent) <= MAX_PRODUCT_POWER && exponent == floor(exponent))
            return product_power(graph, exponent < 0 ? node_over(graph, 1, a) : a, abs((int)exponent));
    }
    return corrie_graph_binary(graph, OP_POW, a, b);
}
