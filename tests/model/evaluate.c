#include "model/evaluate.h"

#include <math.h>

#include "core/jit.h"
#include "core/nvrtc_library.h"

corrie_model *formula_model(corrie_context *context, int unknowns, const char *body) {
    corrie_arena arena = {.context = context};
    corrie_text text = {.arena = &arena};
    corrie_text_append(&text, "variable t: real[%d]\nresidual r(v: t, d: real[3]) {\n%s\n}", unknowns, body);
    corrie_model *model;
    assert_ok(context, corrie_model_create(context, text.data, NULL, &model));
    corrie_arena_release(&arena);
    return model;
}

void interpret(corrie_context *context, const corrie_program *program, corrie_precision precision, int rows,
               const double *inputs, double *outputs) {
    corrie_arena arena = {.context = context};
    void *registers = corrie_host_alloc(&arena, program->register_count, CORRIE_BATCH * corrie_real_size(precision));
    float *singles = registers;
    double *doubles = registers;
    corrie_program_prepare(program, precision, registers);
    for (int first = 0; first < rows; first += CORRIE_BATCH) {
        for (int k = 0; k < program->input_count * CORRIE_BATCH; k++) {
            const int64_t row = corrie_min(first + k % CORRIE_BATCH, rows - 1);
            const double input = inputs[row * program->input_count + k / CORRIE_BATCH];
            if (precision == CORRIE_SINGLE)
                singles[k] = (float)input;
            else
                doubles[k] = input;
        }
        corrie_program_run(program, precision, registers);
        for (int lane = 0; lane < CORRIE_BATCH && first + lane < rows; lane++) {
            for (int k = 0; k < program->output_count; k++) {
                const int place = program->output_registers[k] * CORRIE_BATCH + lane;
                *outputs++ = precision == CORRIE_SINGLE ? singles[place] : doubles[place];
            }
        }
    }
    corrie_arena_release(&arena);
}

void skip_without_nvrtc(corrie_context *context) {
    if (!corrie_on_gpu(context) && corrie_nvrtc_functions(context, 0, NULL, NULL) != CORRIE_OK)
        skip();
}

const char *kernel_source(corrie_arena *arena, const corrie_program *program, corrie_precision precision) {
    corrie_text text = {.arena = arena};
    corrie_program_print_cuda(program, precision, "program", &text);
    corrie_text_append(&text,
                       "struct row_data { const double *in; double *out; };\n"
                       "extern \"C\" __global__ void evaluate(row_data rows) {\n"
                       "    const int ins = %d, outs = %d;\n"
                       "    %s in[ins], out[outs];\n"
                       "    for (int k = 0; k < ins; k++) in[k] = rows.in[blockIdx.x * ins + k];\n"
                       "    program(in, out);\n"
                       "    for (int k = 0; k < outs; k++) rows.out[blockIdx.x * outs + k] = out[k];\n"
                       "}\n",
                       program->input_count, program->output_count, precision == CORRIE_SINGLE ? "float" : "double");
    return text.data;
}

void evaluate(corrie_context *context, const corrie_program *program, corrie_precision precision, int rows,
              const double *inputs, double *outputs) {
    if (!corrie_on_gpu(context)) {
        interpret(context, program, precision, rows, inputs, outputs);
        return;
    }
    corrie_arena arena = {.context = context};
    const char *source = kernel_source(&arena, program, precision);
    corrie_module *module;
    void *kernel;
    assert_ok(context, corrie_jit_load(context, 1, &source, &module));
    assert_ok(context, corrie_jit_kernel(context, module, "evaluate", &kernel));
    const int64_t output_count = (int64_t)rows * program->output_count;
    void *row_data[] = {corrie_backend_clone(&arena, inputs, (int64_t)rows * program->input_count, sizeof *inputs),
                        corrie_backend_alloc(&arena, output_count, sizeof *outputs)};
    corrie_jit_launch(context, kernel, rows, 1, 1, (const void *)row_data);
    assert_ok(context, corrie_download(context, outputs, row_data[1], (size_t)output_count * sizeof *outputs));
    corrie_arena_release(&arena);
}

void append_random_formula(corrie_text *text, uint64_t *seed, int unknowns, int depth) {
    /* Each $ is a smaller formula. Branches and kinks depend on the data alone, or lie out of reach. */
    static const char *const forms[] = {"($ + $)",
                                        "($ - $)",
                                        "($ * $)",
                                        "(-$)",
                                        "($ / (2 + $^2))",
                                        "sin($)",
                                        "cos($)",
                                        "tanh($)",
                                        "atan($)",
                                        "exp(sin($))",
                                        "log(2 + cos($))",
                                        "sqrt(1 + $^2)",
                                        "(2 + sin($))^sin($)",
                                        "sin($)^3",
                                        "(2 + cos($))^-2",
                                        "where(d[0] > 0, $, $)",
                                        "where(d[1] < 0 or d[2] < 0, $, 1)",
                                        "atan2($, 2 + sin($))",
                                        "hypot($, 1)",
                                        "norm([$, $, 1])",
                                        "abs(sin($) - 2)",
                                        "max(sin($), -2)",
                                        "dot([$, $] / (2 + sin($)), d[1:])",
                                        "rotate([$, $, 0.3], [1, $, d[0]])[1]",
                                        "cross([$, 1, $], d)[1]",
                                        "sum($ / (i + 1) for i in 0:2)",
                                        "([[$, 1], [d[0], $]] @ d[:2])[1]"};
    if (depth == 0) {
        const uint64_t kind = test_random(seed) % 6;
        if (kind == 0)
            corrie_text_append(text, "(%.1f)", test_uniform(seed, -1.1, 1.1));
        else
            corrie_text_append(text, "%c[%d]", kind == 1 ? 'd' : 'v',
                               (int)(test_random(seed) % (kind == 1 ? 3 : (uint64_t)unknowns)));
        return;
    }
    for (const char *c = forms[test_random(seed) % CORRIE_COUNT_OF(forms)]; *c; c++) {
        if (*c == '$')
            append_random_formula(text, seed, unknowns, test_random(seed) % 5 ? depth - 1 : 0);
        else
            corrie_text_append(text, "%c", *c);
    }
}

bool agrees(double actual, double expected, double tolerance) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= tolerance * fmax(1, fabs(expected));
}
