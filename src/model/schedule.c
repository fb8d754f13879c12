/* From a graph to a program: drop what the outputs do not need, fuse products into the sums that use them, and give
 * each value a register that it holds until its last use. Instructions keep the order of the nodes. */
#include <string.h>

#include "model/graph.h"

/* A node on its way to becoming an instruction. */
typedef struct step {
    corrie_op op;
    corrie_node_id operands[CORRIE_MAX_OPERANDS];
    corrie_node_id same_as; /* the node that computes its value */
    int32_t uses;           /* that are still to come; an output's never come */
    int32_t home;           /* its register */
} step;

typedef struct scheduler {
    const corrie_graph *graph;
    step *steps;
    int32_t *free_registers; /* a stack, so that the next to be used is still in the cache */
    int free_count;
    corrie_program *program;
} scheduler;

/* Replaces the operations that exist only for their derivatives. */
static void copy_nodes(const corrie_graph *graph, step *steps) {
    for (corrie_node_id id = 0; id < graph->count; id++) {
        corrie_node node = graph->nodes[id];
        if (node.op == OP_QUOTIENT)
            node = (corrie_node){.op = OP_MUL, .operands = {node.operands[0], node.operands[2]}};
        const bool copies = node.op == OP_CHAIN || node.op == OP_FROZEN;
        steps[id] = (step){.op = node.op, .same_as = copies ? steps[node.operands[0]].same_as : id};
        for (int k = 0; k < corrie_ops[node.op].operand_count; k++)
            steps[id].operands[k] = steps[node.operands[k]].same_as;
    }
}

/* Whether an instruction is needed at this node. A family's stands at its first member. */
static bool is_computed(const step *s) {
    if (s->op == OP_INPUT || s->op == OP_CONSTANT || corrie_op_family(s->op) != s->op)
        return false;
    for (int k = 0; k < corrie_op_family_size(s->op); k++) {
        if (s[k].uses > 0)
            return true;
    }
    return false;
}

/* Returns the number of operations. */
static int count_uses(step *steps, int count) {
    int operations = 0;
    for (corrie_node_id id = count - 1; id >= 0; id--) {
        if (!is_computed(&steps[id]))
            continue;
        operations++;
        for (int k = 0; k < corrie_ops[steps[id].op].operand_count; k++)
            steps[steps[id].operands[k]].uses++;
    }
    return operations;
}

/* Takes over the factors of a product that nothing else uses. */
static bool absorb_product(step *product, corrie_node_id factors[2]) {
    if (product->op != OP_MUL || product->uses != 1)
        return false;
    product->uses = 0;
    memcpy(factors, product->operands, 2 * sizeof *factors);
    return true;
}

static void fuse_sum(step *steps, step *sum) {
    const bool adds = sum->op == OP_ADD;
    const corrie_node_id left = sum->operands[0], right = sum->operands[1];
    if (absorb_product(&steps[left], sum->operands)) {
        sum->operands[2] = right;
        if (absorb_product(&steps[right], sum->operands + 2))
            sum->op = adds ? OP_MUL_ADD_MUL : OP_MUL_SUB_MUL;
        else
            sum->op = adds ? OP_MUL_ADD : OP_MUL_SUB;
    } else if (absorb_product(&steps[right], sum->operands)) {
        sum->operands[2] = left;
        sum->op = adds ? OP_MUL_ADD : OP_SUB_MUL;
    }
}

/* Fuses, and counts the instructions and constants that remain. */
static void fuse(scheduler *s) {
    for (corrie_node_id id = s->graph->count - 1; id >= 0; id--) {
        step *next = &s->steps[id];
        if ((next->op == OP_ADD || next->op == OP_SUB) && next->uses > 0)
            fuse_sum(s->steps, next);
        s->program->instruction_count += is_computed(next);
        s->program->constant_count += next->op == OP_CONSTANT && next->uses > 0;
    }
}

static void place_leaves(scheduler *s, double *constants) {
    s->program->register_count = s->program->input_count;
    for (corrie_node_id id = 0; id < s->graph->count; id++) {
        step *leaf = &s->steps[id];
        if (leaf->op == OP_INPUT) {
            leaf->home = (int32_t)s->graph->nodes[id].value;
        } else if (leaf->op == OP_CONSTANT && leaf->uses > 0) {
            leaf->home = s->program->register_count++;
            *constants++ = s->graph->nodes[id].value;
        }
    }
}

static void release_if_unused(scheduler *s, const step *value) {
    if (value->uses == 0 && value->op != OP_INPUT && value->op != OP_CONSTANT)
        s->free_registers[s->free_count++] = value->home;
}

static corrie_instruction emit(scheduler *s, step *next) {
    corrie_instruction instruction = {.op = next->op};
    const int result_count = corrie_op_family_size(next->op);
    for (int k = 0; k < result_count; k++) {
        next[k].home = s->free_count > 0 ? s->free_registers[--s->free_count] : s->program->register_count++;
        instruction.results[k] = next[k].home;
    }
    for (int k = 0; k < corrie_ops[next->op].operand_count; k++) {
        step *operand = &s->steps[next->operands[k]];
        instruction.operands[k] = operand->home;
        operand->uses--;
        release_if_unused(s, operand);
    }
    for (int k = 0; k < result_count; k++)
        release_if_unused(s, &next[k]);
    return instruction;
}

static corrie_status schedule(scheduler *s, const corrie_node_id *outputs, corrie_arena *arena) {
    corrie_program *program = s->program;
    copy_nodes(s->graph, s->steps);
    for (int k = 0; k < program->output_count; k++)
        s->steps[s->steps[outputs[k]].same_as].uses++;
    program->operation_count = count_uses(s->steps, s->graph->count);
    fuse(s);

    corrie_instruction *instructions = corrie_host_alloc(arena, program->instruction_count, sizeof *instructions);
    double *constants = corrie_host_alloc(arena, program->constant_count, sizeof *constants);
    int32_t *output_registers = corrie_host_alloc(arena, program->output_count, sizeof *output_registers);
    CORRIE_TRY(arena->status);
    program->instructions = instructions;
    program->constants = constants;
    program->output_registers = output_registers;

    place_leaves(s, constants);
    for (corrie_node_id id = 0; id < s->graph->count; id++) {
        if (is_computed(&s->steps[id]))
            *instructions++ = emit(s, &s->steps[id]);
    }
    for (int k = 0; k < program->output_count; k++)
        output_registers[k] = s->steps[s->steps[outputs[k]].same_as].home;
    return CORRIE_OK;
}

corrie_status corrie_graph_schedule(const corrie_graph *graph, int output_count, const corrie_node_id *outputs,
                                    corrie_arena *arena, corrie_program *program) {
    *program = (corrie_program){.input_count = graph->input_count, .output_count = output_count};
    corrie_arena scratch = {.context = arena->context};
    scheduler s = {.graph = graph, .program = program};
    s.steps = corrie_host_zeros(&scratch, graph->count, sizeof *s.steps);
    s.free_registers = corrie_host_alloc(&scratch, graph->count, sizeof *s.free_registers);
    const corrie_status status = scratch.status == CORRIE_OK ? schedule(&s, outputs, arena) : scratch.status;
    corrie_arena_release(&scratch);
    return status;
}
