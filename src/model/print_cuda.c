/* Prints a program as a CUDA function. Register k becomes the variable rk, so no text of the user's appears. */
#include <math.h>

#include "model/operation.h"
#include "model/program.h"

typedef struct printer {
    corrie_text *text;
    bool single;
    const char *real;
    const char *suffix; /* of literals and of C's functions */
} printer;

/* 17 digits identify a double, and 9 a float. */
static void print_number(const printer *p, double value) {
    if (p->single)
        value = (float)value;
    if (isnan(value))
        corrie_text_append(p->text, "__int_as_float(0x7fc00000)");
    else if (isinf(value))
        corrie_text_append(p->text, "%s__int_as_float(0x7f800000)", value < 0 ? "-" : "");
    else
        corrie_text_append(p->text, "%.*e%s", p->single ? 8 : 16, value, p->suffix);
}

static void print_formula(const printer *p, const corrie_instruction *instruction) {
    corrie_text_append(p->text, "    r%d = ", instruction->results[0]);
    for (const char *c = corrie_ops[instruction->op].formula; *c; c++) {
        if (*c >= 'A' && *c <= 'D')
            corrie_text_append(p->text, "r%d", instruction->operands[*c - 'A']);
        else if (*c == 'R')
            corrie_text_append(p->text, "%s", p->real);
        else
            corrie_text_append(p->text, "%c", *c);
    }
    corrie_text_append(p->text, ";\n");
}

static void print_call(const printer *p, const corrie_instruction *instruction) {
    const corrie_op_info *info = &corrie_ops[instruction->op];
    corrie_text_append(p->text, "    r%d = %s%s(r%d", instruction->results[0], info->name, p->suffix,
                       instruction->operands[0]);
    if (info->operand_count == 2)
        corrie_text_append(p->text, ", r%d", instruction->operands[1]);
    corrie_text_append(p->text, ");\n");
}

static void print_sine_family(const printer *p, const corrie_instruction *instruction) {
    corrie_text_append(p->text, "    { %s s, c; sincos%s(r%d, &s, &c); r%d = s; r%d = c; }\n", p->real, p->suffix,
                       instruction->operands[0], instruction->results[0], instruction->results[1]);
}

static void print_series(const printer *p, corrie_op op, int x, int result) {
    const int terms = p->single ? CORRIE_SERIES_TERMS_SINGLE : CORRIE_SERIES_TERMS_DOUBLE;
    corrie_text_append(p->text, "    r%d = ", result);
    for (int n = 0; n < terms; n++) {
        if (n > 0)
            corrie_text_append(p->text, " + r%d * (", x);
        print_number(p, corrie_series_coefficient(op, n));
    }
    for (int n = 1; n < terms; n++)
        corrie_text_append(p->text, ")");
    corrie_text_append(p->text, ";\n");
}

/* Past the series' range, sincospi() stands in for sincos(), whose exact reduction would cost the kernel a stack frame
 * and gain nothing on an argument that is already rounded. */
static void print_root_family(const printer *p, const corrie_instruction *instruction) {
    const int x = instruction->operands[0];
    const int32_t *results = instruction->results;
    for (int k = 0; k < corrie_op_family_size(OP_COS_ROOT); k++)
        print_series(p, (corrie_op)(OP_COS_ROOT + k), x, results[k]);
    corrie_text_append(p->text, "    if (r%d > ", x);
    print_number(p, CORRIE_SERIES_LIMIT);
    corrie_text_append(p->text, ") {\n        %s q = rsqrt%s(r%d), s, c;\n        sincospi%s(r%d * q * ", p->real,
                       p->suffix, x, p->suffix, x);
    print_number(p, M_1_PI);
    corrie_text_append(p->text, ", &s, &c);\n        r%d = c; r%d = s * q; r%d = (c - s * q) * q * q / 2;\n    }\n",
                       results[0], results[1], results[2]);
}

static void print_instruction(const printer *p, const corrie_instruction *instruction) {
    if (instruction->op == OP_SIN)
        print_sine_family(p, instruction);
    else if (instruction->op == OP_COS_ROOT)
        print_root_family(p, instruction);
    else if (corrie_ops[instruction->op].name)
        print_call(p, instruction);
    else
        print_formula(p, instruction);
}

static void print_registers(const printer *p, const corrie_program *program) {
    for (int k = 0; k < program->register_count; k++) {
        corrie_text_append(p->text, "    [[maybe_unused]] %s r%d", p->real, k);
        if (k < program->input_count) {
            corrie_text_append(p->text, " = in[%d]", k);
        } else if (k < program->input_count + program->constant_count) {
            corrie_text_append(p->text, " = ");
            print_number(p, program->constants[k - program->input_count]);
        }
        corrie_text_append(p->text, ";\n");
    }
}

void corrie_program_print_cuda(const corrie_program *program, corrie_precision precision, const char *name,
                               corrie_text *source) {
    const bool single = precision == CORRIE_SINGLE;
    const printer p = {source, single, single ? "float" : "double", single ? "f" : ""};
    corrie_text_append(source, "static __device__ __forceinline__ void %s(const %s *in, %s *out) {\n", name, p.real,
                       p.real);
    print_registers(&p, program);
    for (int k = 0; k < program->instruction_count; k++)
        print_instruction(&p, &program->instructions[k]);
    for (int k = 0; k < program->output_count; k++)
        corrie_text_append(source, "    out[%d] = r%d;\n", k, program->output_registers[k]);
    corrie_text_append(source, "}\n");
}
