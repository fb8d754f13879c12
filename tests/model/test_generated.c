/* Generated CUDA: it compiles with no GPU, and on one it agrees with the interpreter. */
#include <string.h>

#include "core/jit.h"
#include "model/evaluate.h"

enum {
    ROWS = 100
};

static void check_compiles(corrie_arena *arena, const corrie_program *program, corrie_precision precision) {
    void *cubin;
    size_t size = 0;
    const int architecture = precision == CORRIE_SINGLE ? 75 : 90;
    const char *source = kernel_source(arena, program, precision);
    assert_ok(arena->context, corrie_jit_compile(arena, source, architecture, &cubin, &size));
    assert_non_null(memmem(cubin, size, "evaluate", strlen("evaluate")));
}

static void check_agrees(corrie_arena *arena, const corrie_program *program, corrie_precision precision,
                         const double *centre) {
    double *inputs = corrie_host_alloc(arena, program->input_count, ROWS * sizeof *inputs);
    double *actual = corrie_host_alloc(arena, program->output_count, ROWS * sizeof *actual);
    double *expected = corrie_host_alloc(arena, program->output_count, ROWS * sizeof *expected);
    uint64_t seed = 4;
    for (int k = 0; k < ROWS * program->input_count; k++)
        inputs[k] =
            centre[k % program->input_count] + test_uniform(&seed, 0.3, 0.7) * (test_random(&seed) % 2 ? 1 : -1);
    evaluate(arena->context, program, precision, ROWS, inputs, actual);
    interpret(arena->context, program, precision, ROWS, inputs, expected);
    for (int k = 0; k < ROWS * program->output_count; k++) {
        if (!agrees(actual[k], expected[k], precision == CORRIE_SINGLE ? 1e-4 : 1e-12))
            fail_msg("output %d is %.17g, not %.17g", k % program->output_count, actual[k], expected[k]);
    }
}

/* Takes random inputs around `centre`, and destroys the model. */
static void check_model(corrie_context *context, corrie_model *model, const double *centre) {
    corrie_arena arena = {.context = context};
    for (corrie_precision precision = CORRIE_DOUBLE; precision <= CORRIE_SINGLE; precision++) {
        if (corrie_on_gpu(context))
            check_agrees(&arena, &model->residuals->jacobian, precision, centre);
        else
            check_compiles(&arena, &model->residuals->jacobian, precision);
    }
    corrie_arena_release(&arena);
    corrie_model_destroy(model);
}

static void the_camera_model(void **state) {
    skip_without_nvrtc(*state);
    corrie_model *model;
    assert_ok(*state, corrie_model_create(*state, test_bal_model, NULL, &model));
    check_model(*state, model, (double[14]){[5] = -5}); /* the point lies well in front of the camera */
}

static void every_operation(void **state) {
    skip_without_nvrtc(*state);
    const char *body = "x = v[0]; y = v[1]\n"
                       "return [sqrt(x), cbrt(x), exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x),"
                       " sin(x), cos(y), tan(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), asinh(x),"
                       " acosh(2 + x), atanh(x), erf(x), erfc(x), tgamma(x), lgamma(y), abs(x), floor(x), ceil(x),"
                       " round(x), trunc(x), x^y, atan2(x, y), hypot(x, y), fmod(x, y), remainder(x, y),"
                       " copysign(x, y), x < y and x <= 0 or x == y, min(x, y), where(x > 0, log(x), -y), x * y - d[0],"
                       " 1 / 0, -1 / 0, 0 / 0, 1e300, 1e-300, 1e-42, -1 / 3, x]";
    check_model(*state, formula_model(*state, 2, body), (double[5]){0});
}

static void random_formulas(void **state) {
    skip_without_nvrtc(*state);
    corrie_arena arena = {.context = *state};
    corrie_text body = {.arena = &arena};
    uint64_t seed = 5;
    corrie_text_append(&body, "return [");
    for (int k = 0; k < 12; k++) {
        append_random_formula(&body, &seed, 3, 3);
        corrie_text_append(&body, ", ");
    }
    corrie_text_append(&body, "]");
    check_model(*state, formula_model(*state, 3, body.data), (double[6]){0});
    corrie_arena_release(&arena);
}

/* The two back ends agree whether or not the quaternions are normalised. */
static void poses_and_constants(void **state) {
    skip_without_nvrtc(*state);
    const char *text =
        "variable body: se3; variable flat: se2; variable ray: unit[3]; constant mount: so3\n"
        "residual r(a: body, b: body, m: flat, u: ray) {\n"
        "    return concat(log(relative(a, b)), log(m @ se2_exp(u)), se3_exp(concat(u, mount @ u)) @ u)\n"
        "}";
    corrie_model *model;
    assert_ok(*state, corrie_model_create(*state, text, NULL, &model));
    check_model(*state, model, (double[24]){[6] = 3, [13] = 3});
}

static void literals_are_exact_and_names_stay_out(void **state) {
    corrie_model *model = formula_model(*state, 1, "`*/ marker \"` = 0.1 + 0.2; return [`*/ marker \"`, 4.9e-324, pi]");
    double outputs[3];
    evaluate(*state, &model->residuals->value, CORRIE_DOUBLE, 1, (double[4]){0}, outputs);
    assert_memory_equal(outputs, ((double[]){0.30000000000000004, 0x1p-1074, 0x1.921fb54442d18p1}), sizeof outputs);
    corrie_arena arena = {.context = *state};
    assert_null(strstr(kernel_source(&arena, &model->residuals->jacobian, CORRIE_DOUBLE), "marker"));
    corrie_arena_release(&arena);
    corrie_model_destroy(model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_camera_model),
    cmocka_unit_test(every_operation),
    cmocka_unit_test(random_formulas),
    cmocka_unit_test(poses_and_constants),
    cmocka_unit_test(literals_are_exact_and_names_stay_out),
};

const test_suite suite_generated = {TEST_SUITE(tests)};
