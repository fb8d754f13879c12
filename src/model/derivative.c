/* Forward and reverse accumulation (Griewank and Walther, "Evaluating Derivatives", chapter 3). NODE_ZERO stands for a
 * derivative that is zero by structure, and never enters a product.
 *
 * Three kinds of 0 x infinity would otherwise turn a finite derivative into NaN. In a branch that is not taken,
 * anything may be infinite: a reverse pass keeps with each adjoint the condition under which it counts, and applies it
 * by selection. Then sqrt(k x) has the derivative 0 by k at x = 0, though sqrt's own slope is infinite; and so has 1 /
 * (1 + exp(x)) where exp overflows. Products that may meet such an infinity are strong. */
#include "model/derivative.h"

static corrie_node_id times(corrie_graph *graph, corrie_node_id a, corrie_node_id b, bool strong) {
    if (a == NODE_ZERO || b == NODE_ZERO)
        return NODE_ZERO;
    return corrie_graph_binary(graph, strong ? OP_STRONG_MUL : OP_MUL, a, b);
}

typedef struct derivative {
    corrie_node_id value;
    corrie_node_id guard; /* an adjoint is `value` where this holds, and 0 elsewhere */
    bool steep;           /* it may be infinite: an adjoint past a steep node, a tangent past one that overflows */
    bool needed;          /* an output depends on this node */
} derivative;

static corrie_node_id guarded(corrie_graph *graph, derivative d) {
    return node_select(graph, d.guard, d.value, NODE_ZERO);
}

static void accumulate(corrie_graph *graph, derivative *sum, derivative term) {
    if (sum->value == NODE_ZERO) {
        *sum = term;
        return;
    }
    sum->steep = sum->steep || term.steep;
    if (sum->guard == term.guard) {
        sum->value = node_add(graph, sum->value, term.value);
        return;
    }
    const corrie_node_id earlier = guarded(graph, *sum);
    sum->value = node_add(graph, earlier, guarded(graph, term));
    const bool always = sum->guard == NODE_ONE || term.guard == NODE_ONE;
    sum->guard = always ? NODE_ONE : corrie_graph_binary(graph, OP_OR, sum->guard, term.guard);
}

static corrie_node_id both(corrie_graph *graph, corrie_node_id a, corrie_node_id b) {
    if (a == NODE_ONE || b == NODE_ONE)
        return a == NODE_ONE ? b : a;
    return corrie_graph_binary(graph, OP_AND, a, b);
}

static void reverse_pass(corrie_graph *graph, corrie_node_id output, int count, derivative *adjoints) {
    for (corrie_node_id id = 0; id < count; id++)
        adjoints[id] = (derivative){.value = id == output ? NODE_ONE : NODE_ZERO, .guard = NODE_ONE};
    for (corrie_node_id id = output; id >= 0; id--) {
        const derivative adjoint = adjoints[id];
        if (adjoint.value == NODE_ZERO || !graph->nodes[id].varies)
            continue;
        const corrie_differential d = corrie_differential_of(graph, id);
        const corrie_node_id scaled = times(graph, adjoint.value, d.scale, adjoint.steep);
        for (int k = 0; k < d.edge_count; k++) {
            derivative term = {.steep = adjoint.steep || d.steep};
            term.value = times(graph, scaled, d.edges[k].partial, term.steep || d.overflows);
            term.guard = both(graph, adjoint.guard, d.edges[k].guard);
            accumulate(graph, &adjoints[d.edges[k].operand], term);
        }
    }
}

static void find_tangent(corrie_graph *graph, corrie_node_id id, derivative *tangents) {
    const corrie_node node = graph->nodes[id];
    const derivative a = tangents[node.operands[0]], b = tangents[node.operands[1]], c = tangents[node.operands[2]];
    if (a.value == NODE_ZERO && b.value == NODE_ZERO && c.value == NODE_ZERO)
        return;
    derivative *t = &tangents[id];
    t->steep = a.steep || b.steep || c.steep;
    if (node.op == OP_SELECT) {
        t->value = node_select(graph, node.operands[0], b.value, c.value);
        return;
    }
    const corrie_differential d = corrie_differential_of(graph, id);
    for (int k = 0; k < d.edge_count; k++) {
        const derivative from = tangents[d.edges[k].operand];
        t->value = node_add(graph, t->value, times(graph, from.value, d.edges[k].partial, d.steep || from.steep));
    }
    t->value = times(graph, t->value, d.scale, t->steep);
    t->steep = t->steep || d.overflows;
}

static void forward_pass(corrie_graph *graph, corrie_node_id input, int count, derivative *tangents) {
    for (corrie_node_id id = 0; id < count; id++) {
        tangents[id] = (derivative){.value = id == input ? NODE_ONE : NODE_ZERO, .needed = tangents[id].needed};
        if (id > input && tangents[id].needed && graph->nodes[id].varies)
            find_tangent(graph, id, tangents);
    }
}

static void mark_needed(const corrie_graph *graph, int output_count, const corrie_node_id *outputs, derivative *nodes) {
    for (int i = 0; i < output_count; i++)
        nodes[outputs[i]].needed = true;
    for (corrie_node_id id = graph->count - 1; id >= 0; id--) {
        for (int k = 0; k < 3 && nodes[id].needed; k++)
            nodes[graph->nodes[id].operands[k]].needed = true;
    }
}

corrie_status corrie_differentiate(corrie_graph *graph, corrie_sweep sweep, int output_count,
                                   const corrie_node_id *outputs, int input_count, const corrie_node_id *inputs,
                                   corrie_node_id *jacobian) {
    const int count = graph->count;
    derivative *nodes = corrie_host_zeros(graph->arena, count, sizeof *nodes);
    if (!nodes)
        return CORRIE_OUT_OF_MEMORY;
    if (sweep == CORRIE_REVERSE) {
        for (int i = 0; i < output_count && corrie_graph_status(graph) == CORRIE_OK; i++) {
            reverse_pass(graph, outputs[i], count, nodes);
            for (int j = 0; j < input_count; j++)
                jacobian[i * input_count + j] = guarded(graph, nodes[inputs[j]]);
        }
    } else {
        mark_needed(graph, output_count, outputs, nodes);
        for (int j = 0; j < input_count && corrie_graph_status(graph) == CORRIE_OK; j++) {
            forward_pass(graph, inputs[j], count, nodes);
            for (int i = 0; i < output_count; i++)
                jacobian[i * input_count + j] = nodes[outputs[i]].value;
        }
    }
    corrie_free(graph->arena, nodes);
    return corrie_graph_status(graph);
}
