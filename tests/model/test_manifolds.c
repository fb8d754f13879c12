/* Manifolds and their operations: values against plain C and identities, derivatives against finite differences. */
#include <string.h>

#include "model/evaluate.h"

enum {
    MOST_INPUTS = 64,
    MOST_OUTPUTS = 64 * 48
};

static corrie_model *model_of(corrie_context *context, const char *text) {
    corrie_model *model;
    assert_ok(context, corrie_model_create(context, text, NULL, &model));
    return model;
}

/* Data come before some of the variables, to show that inputs are not in the order of the arguments. */
static corrie_model *model_of_every_type(corrie_context *context, const char *expression) {
    static char text[1 << 16];
    corrie_format(text, sizeof text,
                  "variable A: se3; variable Q: so3; variable M: se2; variable U: unit[3]; variable W: real[3]\n"
                  "variable T: angle; variable C: unit[2]; constant scale: real; constant k: so3\n"
                  "function lift(x: so3, p) { return se3(scale * p, k @ x) }\n"
                  "residual r(a: A, z: se3, b: A, q: Q, m: M, y: se2, n: M, u: U, w: W, t: T, c: C) { return %s }",
                  expression);
    return model_of(context, text);
}

/* In radians. */
static const double special_angles[] = {0, 1e-200, 1e-20, 1e-9, 1e-4, 0.1, 1.9, M_PI - 1e-2};

/* A rotation by `angle` about a random axis, with either sign. A rotation vector has that length too. */
static void random_value(uint64_t *seed, corrie_manifold manifold, int size, double angle, double *x) {
    for (int k = 0; k < size; k++)
        x[k] = test_uniform(seed, -1, 1);
    const double sign = test_random(seed) % 2 ? 1 : -1;
    const bool quaternion = manifold == CORRIE_MANIFOLD_SO3 || manifold == CORRIE_MANIFOLD_SE3;
    if (manifold == CORRIE_MANIFOLD_UNIT) {
        x[size - 1] *= angle;
        assert_true(corrie_manifold_normalise(manifold, size, x));
    } else if (quaternion || (manifold == CORRIE_MANIFOLD_REAL && size == 3)) {
        double *v = x + (manifold == CORRIE_MANIFOLD_SE3 ? 3 : 0);
        const double factor = (quaternion ? sin(angle / 2) : angle) / sqrt(corrie_square_length(3, v));
        for (int k = 0; k < 3; k++)
            v[k] *= factor;
        if (quaternion)
            v[3] = sign * cos(angle / 2);
    } else if (manifold != CORRIE_MANIFOLD_REAL) {
        x[size - 1] = sign * angle;
    }
}

/* A negative angle stands for a new random one in each value. */
static void random_inputs(uint64_t *seed, const corrie_model *model, int residual, double angle, double *inputs) {
    const corrie_model_residual *r = &model->residuals[residual];
    for (int data = 0; data < 2; data++) {
        for (const corrie_model_argument *a = r->arguments; a < r->arguments + r->argument_count; a++) {
            if ((a->variable < 0) != data)
                continue;
            random_value(seed, a->manifold, a->size, angle < 0 ? test_uniform(seed, 0, 3) : angle, inputs);
            inputs += a->size;
        }
    }
    for (const corrie_model_constant *c = model->constants; c < model->constants + model->constant_count; c++)
        random_value(seed, c->manifold, c->size, test_uniform(seed, 0, 3), inputs + c->place);
}

/* Central differences of fourth order, by component j of the step of the variable whose inputs start at `first`. */
static void difference(corrie_context *context, const corrie_model_residual *r, const corrie_model_variable *v,
                       int first, int j, const double *inputs, double *slopes) {
    const double length = 1e-5, offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
    const int count = r->value.input_count;
    double moved[4 * MOST_INPUTS], values[4 * CORRIE_MAX_RESIDUAL_SIZE];
    for (ptrdiff_t s = 0; s < 4; s++) {
        double step[MOST_INPUTS] = {0}, *x = moved + s * count + first;
        step[j] = offsets[s] * length;
        memcpy(moved + s * count, inputs, (size_t)count * sizeof *inputs);
        corrie_manifold_plus(v->manifold, v->size, x, step, x);
    }
    interpret(context, &r->value, CORRIE_DOUBLE, 4, moved, values);
    for (int i = 0; i < r->size; i++) {
        slopes[i] = 0;
        for (int s = 0; s < 4; s++)
            slopes[i] += weights[s] * values[s * r->size + i] / (12 * length);
    }
}

static void check_derivatives(corrie_context *context, const corrie_model *model, int residual, const double *inputs,
                              const char *what) {
    const corrie_model_residual *r = &model->residuals[residual];
    static double exact[MOST_OUTPUTS], single[MOST_OUTPUTS];
    interpret(context, &r->jacobian, CORRIE_DOUBLE, 1, inputs, exact);
    interpret(context, &r->jacobian, CORRIE_SINGLE, 1, inputs, single);
    int first = 0, block = r->size;
    for (int slot = 0; slot < r->slot_count; slot++) {
        const corrie_model_variable *v = &model->variables[r->slot_variable[slot]];
        for (int j = 0; j < v->tangent_size; j++) {
            double slopes[CORRIE_MAX_RESIDUAL_SIZE];
            difference(context, r, v, first, j, inputs, slopes);
            for (int i = 0; i < r->size; i++) {
                const int k = block + i * v->tangent_size + j;
                if (!isfinite(exact[k]) || !agrees(exact[k], slopes[i], 1e-8) || !agrees(single[k], exact[k], 2e-5))
                    fail_msg("derivative (%d, %d) of slot %d is %.12g, or %.7g, not %.12g, in %s", i, j, slot, exact[k],
                             single[k], slopes[i], what);
            }
        }
        first += v->size;
        block += r->size * v->tangent_size;
    }
    assert_int_equal(block, r->jacobian.output_count);
}

static void each_operation_has_its_derivative(void **state) {
    static const char *const expressions[] = {
        "concat(a, q, m, u, t, c, a - z, dot(q, k), wrap(t + 7))",
        "concat(a @ b, z @ a, a @ z, a @ w, q @ u, rotate(q, w), rotate(t, c), k @ q @ q)",
        "concat(relative(a, b), relative(a, z), relative(z, a), relative(a, w), relative(q, k))",
        "concat(inverse(a), inverse(q))",
        "concat(m @ n, m @ c, relative(m, n), relative(y, m), relative(m, c), inverse(m))",
        "concat(log(a), log(q), log(m), quaternion(a), translation(b), rotation(b), rotation(n))",
        "concat(so3_exp(w), se2_exp(concat(c, t)), se3_exp(concat(u, w)), se3_exp(concat(u, 3 * w)) @ u)",
        "concat(matrix(a), matrix(q), matrix(m), matrix(t))",
        "concat(so3(2 * q + k / 2) @ u, se2(c, t) @ c, lift(q, w) @ u, unit(w + 5), where(z[0] > 0, a, z) @ u)",
        "sum(log(a)) + sum(a @ b @ u) + sum(se3_exp(concat(u, w))) + sum(log(m))"};
    uint64_t seed = 1;
    for (int k = 0; k < CORRIE_COUNT_OF(expressions); k++) {
        corrie_model *model = model_of_every_type(*state, expressions[k]);
        for (int round = 0; round < 2 * CORRIE_COUNT_OF(special_angles); round++) {
            double inputs[MOST_INPUTS];
            random_inputs(&seed, model, 0, round % 2 ? special_angles[round / 2] : -1, inputs);
            check_derivatives(*state, model, 0, inputs, expressions[k]);
        }
        corrie_model_destroy(model);
    }
}

/* A and Q stand for a smaller se3 and so3, V for a real[3], and M for an se2. The first forms of each hold no others.
 */
static void append_random_expression(corrie_text *text, uint64_t *seed, char type, int depth) {
    enum {
        LEAVES = 3,
        FORMS = 9
    };
    static const char types[] = "AQVM";
    static const char *const forms[][FORMS] = {
        {"a", "b", "z", "(A @ A)", "inverse(A)", "relative(A, A)", "se3(V, Q)", "se3_exp(concat(V, V))",
         "where(z[0] > 0, A, A)"},
        {"q", "k", "rotation(a)", "(Q @ Q)", "inverse(Q)", "relative(Q, Q)", "so3_exp(V)", "so3(concat(V, 2))",
         "rotation(A)"},
        {"u", "w", "[1, 0, 0]", "(A @ V)", "(Q @ V)", "relative(A, V)", "log(Q)", "log(A)[:3]", "log(M)"},
        {"m", "n", "y", "(M @ M)", "inverse(M)", "relative(M, M)", "se2_exp(V)", "se2(M @ c, t)", "se2(V[1:], V[0])"}};
    for (const char *c = forms[strchr(types, type) - types][test_random(seed) % (depth ? FORMS : LEAVES)]; *c; c++) {
        if (strchr(types, *c))
            append_random_expression(text, seed, *c, depth - 1);
        else
            corrie_text_append(text, "%c", *c);
    }
}

static void random_formulas_agree_with_differences(void **state) {
    uint64_t seed = 2;
    for (int round = 0; round < (test_is_quick() ? 40 : 400); round++) {
        corrie_arena arena = {.context = *state};
        corrie_text text = {.arena = &arena};
        append_random_expression(&text, &seed, "AQVM"[round % 4], 3);
        corrie_model *model = model_of_every_type(*state, text.data);
        double inputs[MOST_INPUTS];
        random_inputs(&seed, model, 0, -1, inputs);
        check_derivatives(*state, model, 0, inputs, text.data);
        corrie_model_destroy(model);
        corrie_arena_release(&arena);
    }
}

/* Each is 0. They tie every operation to rotate() by a vector, which has its own tests, and to products of matrices. */
static void identities_hold(void **state) {
    static const char *const expressions[] = {
        "concat(so3_exp(w) @ u - rotate(w, u), rotate(q, u) - q @ u, matrix(q) @ u - q @ u, rotate(log(q), u) - q @ u)",
        "concat(matrix(a @ b) - matrix(a) @ matrix(b), matrix(a) @ concat(w, 1) - concat(a @ w, 1))",
        "concat(matrix(m @ n) - matrix(m) @ matrix(n), matrix(m) @ concat(c, 1) - concat(m @ c, 1))",
        "concat(a @ relative(a, b) - b, a @ relative(a, w) - w, inverse(a) @ b - relative(a, b), log(q @ inverse(q)))",
        "concat(matrix(m @ relative(m, n)) - matrix(n), m @ relative(m, c) - c, inverse(m) @ m)",
        "concat(rotate(t, c) - rotate([0, 0, t], concat(c, 0))[:2], matrix(t) @ c - rotate(t, c))",
        "concat(se3(translation(a), rotation(a)) - a, se2(translation(m), rotation(m)) - m, so3(3 * q) - q)",
        "concat(quaternion(q) - sign(q[3]) * q, log(so3(-q)) - log(q), unit(5 * u) - u, wrap(t / 2 - 4 * pi) - t / 2)",
        "concat(log(se3_exp(concat(u, w))) - concat(u, w), matrix(se3_exp(log(a))) - matrix(a), se2_exp(log(m)) - m)",
        "matrix(se3_exp(concat(u, w))) - matrix(se3_exp(concat(u, w) / 2) @ se3_exp(concat(u, w) / 2))",
        "matrix(se2_exp(concat(c, t)))[:2, 2] - translation(se3_exp(concat(c, 0, 0, 0, t)))[:2]",
        "translation(se3_exp(concat(u, 0, 0, 0))) - u"};
    uint64_t seed = 3;
    for (int k = 0; k < CORRIE_COUNT_OF(expressions); k++) {
        corrie_model *model = model_of_every_type(*state, expressions[k]);
        const corrie_program *program = &model->residuals->jacobian;
        for (int round = 0; round < 4 * CORRIE_COUNT_OF(special_angles); round++) {
            const corrie_precision precision = round % 2 ? CORRIE_SINGLE : CORRIE_DOUBLE;
            static double inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
            random_inputs(&seed, model, 0, round % 4 < 2 ? special_angles[round / 4] : -1, inputs);
            interpret(*state, program, precision, 1, inputs, outputs);
            for (int i = 0; i < program->output_count; i++) { /* the derivatives are 0 too */
                if (!agrees(outputs[i], 0, precision == CORRIE_SINGLE ? 1e-5 : 2e-14))
                    fail_msg("output %d of %s is %g in round %d", i, expressions[k], outputs[i], round);
            }
        }
        corrie_model_destroy(model);
    }
}

/* About z by the angle 2 h, the derivative is [h cot h, -h, 0; h, h cot h, 0; 0, 0, 1]. */
static void the_logarithm_keeps_its_digits_at_0_and_at_pi(void **state) {
    corrie_model *model = model_of(*state, "variable r: so3; residual f(q: r) { return log(q) }");
    const double halves[] = {0, 1e-30, 1e-18, 1e-8, 1e-3, 1, M_PI_2 - 1e-4, M_PI_2 - 1e-9, M_PI_2};
    for (int k = 0; k < 4 * CORRIE_COUNT_OF(halves); k++) {
        const double h = halves[k / 4], sign = k % 2 ? -1 : 1, diagonal = h > 0 ? h / tan(h) : 1;
        const double expected[] = {0, 0, 2 * h, diagonal, -h, 0, h, diagonal, 0, 0, 0, 1};
        const bool single = k % 4 >= 2;
        double outputs[12];
        interpret(*state, &model->residuals->jacobian, single ? CORRIE_SINGLE : CORRIE_DOUBLE, 1,
                  (double[]){0, 0, sign * sin(h), sign * cos(h)}, outputs);
        for (int i = 0; i < 12; i++)
            assert_near(outputs[i], expected[i], (single ? 5e-7 : 1e-15) * (i == 2 ? h : 1));
    }
    corrie_model_destroy(model);
}

/* a^-1 b for x y angle. */
static void relative_in_plane(const double *a, const double *b, double *result) {
    const double x = b[0] - a[0], y = b[1] - a[1];
    result[0] = cos(a[2]) * x + sin(a[2]) * y;
    result[1] = cos(a[2]) * y - sin(a[2]) * x;
    result[2] = atan2(sin(b[2] - a[2]), cos(b[2] - a[2]));
}

static void multiply(const double *a, const double *b, double *result) {
    result[0] = a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1];
    result[1] = a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2];
    result[2] = a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0];
    result[3] = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2];
}

/* a^-1 b for x y z qx qy qz qw, with qw >= 0. */
static void relative_in_space(const double *a, const double *b, double *result) {
    const double conjugate[] = {-a[3], -a[4], -a[5], a[6]};
    double half_turned[4];
    multiply(conjugate, (double[]){b[0] - a[0], b[1] - a[1], b[2] - a[2], 0}, half_turned);
    multiply(half_turned, a + 3, result);
    multiply(conjugate, b + 3, result + 3);
    for (int k = 3; k < 7; k++)
        result[k] *= copysign(1, result[6]);
}

static void check_pose_graph_model(corrie_context *context, const char *text, ptrdiff_t size,
                                   void (*relative)(const double *, const double *, double *)) {
    corrie_model *model = model_of(context, text);
    uint64_t seed = 4;
    for (int round = 0; round < 100; round++) {
        const int table = round % model->residual_count;
        const corrie_model_residual *r = &model->residuals[table];
        double inputs[MOST_INPUTS] = {0}, between[7] = {0}, expected[7] = {0}, actual[6];
        random_inputs(&seed, model, table, round < 2 ? 0 : -1, inputs);
        relative(inputs, inputs + size, between);
        if (table == 0)
            relative(inputs + 2 * size, between, expected);
        for (int i = 0; table == 1 && i < r->size; i++)
            expected[i] = between[i] - inputs[size + r->size + i];
        interpret(context, &r->value, CORRIE_DOUBLE, 1, inputs, actual);
        for (int i = 0; i < r->size; i++)
            assert_near(actual[i], expected[i], 1e-14);
        check_derivatives(context, model, table, inputs, r->name);
    }
    assert_in_range(model->residuals->jacobian.operation_count, 1, size == 3 ? 50 : 320);
    corrie_model_destroy(model);
}

static void the_bundled_models_give_the_errors_of_g2o(void **state) {
    check_pose_graph_model(*state, test_pose2_model, 3, relative_in_plane);
    check_pose_graph_model(*state, test_pose3_model, 7, relative_in_space);
}

static void steps_follow_the_convention(void **state) {
    (void)state;
    const double r = M_SQRT1_2, pose[] = {-0.0, 2, 3, 0, 0, r, r};
    double x[7];
    corrie_manifold_plus(CORRIE_MANIFOLD_SE3, 7, pose, (double[]){0, 1, 0, M_PI_2, 0, 0}, x);
    assert_memory_equal(x, ((double[]){-0.0, 3, 3}), 3 * sizeof *x);
    for (int k = 3; k < 7; k++) /* a quarter turn about z, times one about x on the right */
        assert_near(x[k], 0.5, 1e-15);
    corrie_manifold_plus(CORRIE_MANIFOLD_SE3, 7, pose, (double[6]){0}, x);
    assert_memory_equal(x, pose, sizeof pose);
    corrie_manifold_plus(CORRIE_MANIFOLD_SE2, 3, (double[]){1, 2, 7}, (double[]){1, 1, 0}, x);
    assert_memory_equal(x, ((double[]){2, 3, 7}), 3 * sizeof *x);
    corrie_manifold_plus(CORRIE_MANIFOLD_ANGLE, 1, (double[]){3}, (double[]){1}, x);
    assert_near(x[0], 4 - 2 * M_PI, 1e-15);
    corrie_manifold_plus(CORRIE_MANIFOLD_UNIT, 3, (double[]){0.6, 0, -0.8}, (double[]){0.3, 0.4}, x);
    assert_near(0.6 * x[0] - 0.8 * x[2], cos(0.5), 1e-15);
    assert_near(corrie_square_length(3, x), 1, 2e-15);
}

static void normalising_takes_any_scale_and_happens_once(void **state) {
    (void)state;
    assert_false(corrie_manifold_normalise(CORRIE_MANIFOLD_SE3, 7, (double[7]){1, 2, 3}));
    assert_true(corrie_manifold_normalise(CORRIE_MANIFOLD_SE2, 3, (double[3]){0}));
    uint64_t seed = 5;
    for (int exponent = -1060; exponent < 1020; exponent++) {
        double x[7], again[7];
        for (int k = 0; k < 7; k++)
            x[k] = ldexp(test_uniform(&seed, 1, 2), exponent);
        assert_true(corrie_manifold_normalise(CORRIE_MANIFOLD_SE3, 7, x));
        assert_true(x[0] >= ldexp(1, exponent) && x[0] <= ldexp(2, exponent));
        assert_near(corrie_square_length(4, x + 3), 1, 1e-15);
        memcpy(again, x, sizeof x);
        assert_true(corrie_manifold_normalise(CORRIE_MANIFOLD_SE3, 7, again));
        assert_memory_equal(again, x, sizeof x);
    }
}

static void constants_follow_the_data_and_can_be_hidden(void **state) {
    corrie_model *model = model_of(*state, "constant g: real[2]; variable t: real\n"
                                           "function f(x) { return x * pi }\n"
                                           "residual one(x: t, d: real) { return concat(f(x), g * d) }\n"
                                           "residual two(g: t) { return [g, pi] }\n"
                                           "constant pi: real");
    double outputs[3];
    interpret(*state, &model->residuals[0].value, CORRIE_DOUBLE, 1, (double[]){2, 3, 5, 7, 11}, outputs);
    assert_memory_equal(outputs, ((double[]){22, 15, 21}), sizeof outputs);
    interpret(*state, &model->residuals[1].value, CORRIE_DOUBLE, 1, (double[]){2, 5, 7, 11}, outputs);
    assert_memory_equal(outputs, ((double[]){2, 11}), 2 * sizeof *outputs);
    corrie_model_destroy(model);
}

static void types_and_constants_are_described(void **state) {
    corrie_model *model = model_of_every_type(*state, "t");
    static const struct {
        const char *type;
        int components, tangent_size;
    } tables[] = {{"se3", 7, 6},  {"so3", 4, 3},   {"se2", 3, 3},  {"unit", 3, 2},
                  {"real", 3, 3}, {"angle", 1, 1}, {"unit", 2, 1}, {"real", 1, 0}};
    for (int k = 0; k < CORRIE_COUNT_OF(tables); k++) {
        corrie_table_info info = {.size = sizeof info};
        assert_int_equal(corrie_model_describe_table(model, k, &info), CORRIE_OK);
        assert_string_equal(corrie_manifold_name(info.manifold), tables[k].type);
        assert_int_equal(info.components, tables[k].components);
        assert_int_equal(info.tangent_size, tables[k].tangent_size);
    }
    corrie_argument_info argument = {.size = sizeof argument};
    assert_int_equal(corrie_model_describe_argument(model, 7, 1, &argument), CORRIE_OK);
    assert_true(argument.table == -1 && argument.manifold == CORRIE_MANIFOLD_SE3 && argument.columns == 7);
    corrie_constant_info constant = {.size = sizeof constant};
    assert_int_equal(corrie_model_constant_count(model), 2);
    assert_int_equal(corrie_model_find_constant(model, "A"), -1);
    assert_int_equal(corrie_model_describe_constant(model, corrie_model_find_constant(model, "k"), &constant),
                     CORRIE_OK);
    assert_true(constant.manifold == CORRIE_MANIFOLD_SO3 && constant.components == 4);
    assert_int_equal(corrie_model_describe_constant(model, 2, &constant), CORRIE_INVALID_ARGUMENT);
    corrie_model_destroy(model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_operation_has_its_derivative),
    cmocka_unit_test(random_formulas_agree_with_differences),
    cmocka_unit_test(identities_hold),
    cmocka_unit_test(the_logarithm_keeps_its_digits_at_0_and_at_pi),
    cmocka_unit_test(the_bundled_models_give_the_errors_of_g2o),
    cmocka_unit_test(steps_follow_the_convention),
    cmocka_unit_test(normalising_takes_any_scale_and_happens_once),
    cmocka_unit_test(constants_follow_the_data_and_can_be_hidden),
    cmocka_unit_test(types_and_constants_are_described),
};

const test_suite suite_manifolds = {TEST_SUITE(tests), .host_only = true};
