/* Fits of variables on each manifold, and of models with constants, against answers known in closed form. */
#include <math.h>
#include <string.h>

#include "model/evaluate.h"
#include "support/fitting.h"

enum {
    ROWS = 40,
    VARIANTS = 6 /* each method in each precision */
};

static test_problem open_variant(corrie_context *context, const char *text, int variant) {
    test_problem test = test_problem_open(context, text, variant % 2 ? CORRIE_SINGLE : CORRIE_DOUBLE);
    test.options.method = (corrie_fit_method)(CORRIE_FIT_LM + variant / 2);
    if (test.options.method == CORRIE_FIT_GAUSS_NEWTON && variant % 2 == 0)
        test.options.line_search = CORRIE_LINE_SEARCH_WOLFE;
    return test;
}

/* A quick run leaves out single precision, whose kernels would double its compiling. */
static int variant_stride(void) {
    return test_is_quick() ? 2 : 1;
}

static double tolerance_of(int variant) {
    return variant % 2 ? 2e-3 : 1e-6;
}

static void set_constant(test_problem *test, const char *name, const double *value, int size) {
    const corrie_array array = corrie_host_array(value, CORRIE_FLOAT64, 1, size);
    assert_ok(test->context, corrie_problem_set_constant(test->problem, name, &array));
}

static corrie_status set_fixed(test_problem *test, const char *table, const double *mask, int rows, int cols) {
    const corrie_array array = corrie_host_array(mask, CORRIE_FLOAT64, rows, cols);
    return corrie_problem_set_fixed(test->problem, table, &array);
}

/* A unit vector, up to its sign. */
static void assert_same_axis(const double *actual, const double *expected, int size, double tolerance) {
    double dot = 0;
    for (int k = 0; k < size; k++)
        dot += actual[k] * expected[k];
    for (int k = 0; k < size; k++)
        assert_near(copysign(1, dot) * actual[k], expected[k], tolerance);
    assert_near(corrie_square_length(size, actual), 1, tolerance * tolerance);
}

static void angles_are_averaged_across_pi(void **state) {
    for (int variant = 0; variant < VARIANTS; variant += variant_stride()) {
        test_problem test =
            open_variant(*state, "variable a: angle; residual r(x: a, seen: angle) { return wrap(x - seen) }", variant);
        double angle = 2;
        test_set_variables(&test, "a", &angle, 1, 1);
        assert_ok(*state,
                  test_set_residuals(&test, "r", (double[]){0, 3, 0, -3, 0, -2.9 + 4 * M_PI}, 3, (int[]){1, 1, 0}));
        assert_ok(*state, test_fit(&test));
        test_get_variables(&test, "a", &angle, 1, 1);
        assert_near(angle, (3 - 2 * M_PI - 3 - 2.9) / 3, tolerance_of(variant));
        test_problem_close(&test);
    }
}

/* The starts lie at the poles and on the equator, where the tangents' basis changes. */
static void unit_vectors_reach_any_direction(void **state) {
    for (int variant = 0; variant < VARIANTS; variant += variant_stride()) {
        test_problem test =
            open_variant(*state, "variable u: unit[3]; residual r(x: u, seen: unit[3]) { return x - seen }", variant);
        double x[ROWS][3] = {{0}}, rows[ROWS][4];
        uint64_t seed = 1;
        for (int i = 0; i < ROWS; i++) {
            x[i][i % 3] = i % 2 ? 2 : -3;
            rows[i][0] = i;
            for (int k = 0; k < 3; k++)
                rows[i][1 + k] = 5 * test_normal(&seed);
        }
        test_set_variables(&test, "u", x[0], ROWS, 3);
        assert_ok(*state, test_set_residuals(&test, "r", rows[0], ROWS, (int[]){1, 3, 0}));
        assert_ok(*state, test_fit(&test));
        test_get_variables(&test, "u", x[0], ROWS, 3);
        for (int i = 0; i < ROWS; i++) {
            for (int k = 0; k < 3; k++)
                assert_near(x[i][k], rows[i][1 + k] / sqrt(corrie_square_length(3, rows[i] + 1)),
                            tolerance_of(variant));
        }
        test_problem_close(&test);
    }
}

/* Two rotations about one axis have their mean halfway. The start, the identity, is given with qw < 0 and unscaled. */
static void rotations_are_averaged_at_0_and_at_pi(void **state) {
    const char *text = "variable q: so3; residual r(x: q, seen: so3) { return log(relative(seen, x)) }";
    const double angles[][2] = {{0, 0}, {-0.5, 0.5}, {1e-9, 1e-9}, {1, 2}, {M_PI - 1e-7, M_PI - 1e-7}, {M_PI, M_PI}};
    for (int variant = 0; variant < VARIANTS; variant += variant_stride()) {
        test_problem test = open_variant(*state, text, variant);
        for (int k = 0; k < CORRIE_COUNT_OF(angles); k++) {
            double q[4] = {0, 0, 0, -2}, rows[3][5];
            for (int i = 0; i < 3; i++) {
                const double half = (i < 2 ? angles[k][i] : (angles[k][0] + angles[k][1]) / 2) / 2;
                memcpy(rows[i], (double[]){0, 0.6 * sin(half), 0, -0.8 * sin(half), cos(half)}, sizeof rows[i]);
            }
            test_set_variables(&test, "q", q, 1, 4);
            assert_ok(*state, test_set_residuals(&test, "r", rows[0], 2, (int[]){1, 4, 0}));
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "q", q, 1, 4);
            assert_same_axis(q, rows[2] + 1, 4, tolerance_of(variant));
            assert_near(test.report.final_cost, pow(angles[k][1] - angles[k][0], 2) / 4, tolerance_of(variant));
        }
        test_problem_close(&test);
    }
}

/* Pose i of a helix about z that starts at the origin, which is also any pose as seen from the one i before it. */
static void helix_pose(int i, int size, double *pose) {
    const double angle = 0.4 * i, x = 3 * sin(angle), y = 3 * (1 - cos(angle));
    const double flat[] = {x, y, angle}, solid[] = {x, y, 0.1 * i, 0, 0, sin(angle / 2), cos(angle / 2)};
    memcpy(pose, size == 3 ? flat : solid, (size_t)size * sizeof *pose);
}

/* Exact edges to the next pose and to the eighth, and a noisy start. */
static void check_pose_graph(corrie_context *context, const char *text, ptrdiff_t size, int variant,
                             corrie_linear_solver solver) {
    test_problem test = open_variant(context, text, variant);
    test.options.linear_solver = solver;
    double poses[ROWS * 7], edges[2 * ROWS * 9], truth[7], fixed[ROWS] = {1}, *edge = edges;
    uint64_t seed = 2;
    for (int i = 0; i < ROWS; i++) {
        helix_pose(i, (int)size, poses + i * size);
        for (int k = 0; i > 0 && k < size; k++)
            poses[i * size + k] += 0.1 * test_normal(&seed);
        for (int gap = 1; gap <= 8 && i + gap < ROWS; gap += 7, edge += 2 + size) {
            edge[0] = i;
            edge[1] = i + gap;
            helix_pose(gap, (int)size, edge + 2);
        }
    }
    test_set_variables(&test, "pose", poses, ROWS, size);
    assert_ok(context, set_fixed(&test, "pose", fixed, ROWS, 1));
    assert_ok(context,
              test_set_residuals(&test, "edge", edges, (edge - edges) / (2 + size), (int[]){1, 1, (int)size, 0}));
    assert_ok(context, test_fit(&test));
    test_get_variables(&test, "pose", poses, ROWS, size);
    for (int i = 0; i < ROWS; i++) {
        const double *pose = poses + i * size;
        helix_pose(i, (int)size, truth);
        for (int k = 0; k < (size == 3 ? 2 : 3); k++)
            assert_near(pose[k], truth[k], tolerance_of(variant));
        if (size == 3)
            assert_near(pose[2], remainder(truth[2], 2 * M_PI), tolerance_of(variant));
        else
            assert_same_axis(pose + 3, truth + 3, 4, tolerance_of(variant));
    }
    test_problem_close(&test);
}

static void pose_graphs_recover_their_poses(void **state) {
    const corrie_linear_solver solvers[] = {CORRIE_LINEAR_AUTO, CORRIE_LINEAR_SPARSE_CHOLESKY,
                                            CORRIE_LINEAR_DENSE_CHOLESKY, CORRIE_LINEAR_PCG};
    for (int k = 0; k < (test_is_quick() ? 2 : VARIANTS * CORRIE_COUNT_OF(solvers)); k++) {
        const int variant = k / CORRIE_COUNT_OF(solvers);
        const corrie_linear_solver solver = solvers[k % CORRIE_COUNT_OF(solvers)];
        if (solver == CORRIE_LINEAR_PCG && variant / 2 != 0)
            continue;
        check_pose_graph(*state, test_pose2_model, 3, variant, solver);
        check_pose_graph(*state, test_pose3_model, 7, variant, solver);
    }
}

static const char prior_model[] =
    "variable pose: se3; constant target: se3\n"
    "residual r(x: pose) {\n"
    "    return concat(x[:3] - target[:3], log(relative(rotation(target), rotation(x))))\n"
    "}";

static void fixed_parts_of_a_pose_keep_their_bits(void **state) {
    const double start[2][7] = {{5e6 + 0.1, 0.1, 0.3, 0.6, 0, 0, 0.8}, {0.1, 0.2, 0.3, 0, 0.28, 0, -0.96}};
    const double mask[2][7] = {{1, 0, 1}, {0, 0, 0, 1, 1, 1, 1}}, target[7] = {5e6, 2, 0.5, 0.5, 0.5, 0.5, 0.5};
    for (int variant = 0; variant < VARIANTS; variant += 2) {
        test_problem test = open_variant(*state, prior_model, variant);
        test_set_variables(&test, "pose", start[0], 2, 7);
        set_constant(&test, "target", target, 7);
        assert_int_equal(set_fixed(&test, "pose", (double[7]){[4] = 1}, 1, 7), CORRIE_INVALID_DATA);
        assert_ok(*state, set_fixed(&test, "pose", mask[0], 2, 7));
        assert_ok(*state, test_set_residuals(&test, "r", (double[]){0, 1}, 2, (int[]){1, 0}));
        assert_ok(*state, test_fit(&test));
        double x[2][7];
        test_get_variables(&test, "pose", x[0], 2, 7);
        for (int i = 0; i < 2; i++) {
            for (int k = 0; k < 7; k++)
                assert_near(x[i][k], mask[i][k] ? start[i][k] : target[k], mask[i][k] ? 0 : 1e-5);
        }
        test_problem_close(&test);
    }
}

static void only_translations_take_bounds(void **state) {
    test_problem test = test_problem_open(*state, prior_model, CORRIE_DOUBLE);
    const double target[7] = {1, 2, 3, 0.6, 0, 0.8, 0};
    double x[7] = {[6] = 1}, upper[7] = {9, 1.5, 9, INFINITY, INFINITY, INFINITY, 1};
    const corrie_array bounds = corrie_host_array(upper, CORRIE_FLOAT64, 1, 7);
    test_set_variables(&test, "pose", x, 1, 7);
    set_constant(&test, "target", target, 7);
    assert_int_equal(corrie_problem_set_bounds(test.problem, "pose", NULL, &bounds), CORRIE_INVALID_DATA);
    upper[6] = INFINITY;
    assert_ok(*state, corrie_problem_set_bounds(test.problem, "pose", NULL, &bounds));
    assert_ok(*state, test_set_residuals(&test, "r", (double[]){0}, 1, (int[]){1, 0}));
    assert_ok(*state, test_fit(&test));
    test_get_variables(&test, "pose", x, 1, 7);
    assert_near(x[0], 1, 1e-5);
    assert_near(x[1], 1.5, 0);
    assert_same_axis(x + 3, target + 3, 4, 1e-5);
    test_problem_close(&test);
}

static void constants_change_between_fits(void **state) {
    const char *text = "constant gain: real; variable p: real[3]; constant mount: so3\n"
                       "residual r(x: p, d: real[3]) { return mount @ x - gain * d }";
    for (int variant = 0; variant < 2; variant++) {
        test_problem test = open_variant(*state, text, variant);
        double x[3] = {0};
        test_set_variables(&test, "p", x, 1, 3);
        assert_ok(*state, test_set_residuals(&test, "r", (double[]){0, 1, 2, 3}, 1, (int[]){1, 3, 0}));
        set_constant(&test, "mount", (double[]){3, 3, 3, 3}, 4); /* it takes x to y, y to z and z to x */
        assert_fails(*state, test_fit(&test), CORRIE_INVALID_ARGUMENT, "gain");
        for (int gain = 1; gain <= 3; gain++) {
            set_constant(&test, "gain", (double[]){gain}, 1);
            assert_ok(*state, test_fit(&test));
            test_get_variables(&test, "p", x, 1, 3);
            for (int k = 0; k < 3; k++)
                assert_near(x[k], gain * ((k + 1) % 3 + 1), tolerance_of(variant));
            if (gain > 1)
                assert_near(test.report.compile_seconds, 0, 0);
        }
        test_problem_close(&test);
    }
}

static void zero_quaternions_are_refused(void **state) {
    const char *text = "variable q: so3; constant c: so3; residual r(x: q, d: so3) { return log(x @ d @ c) }";
    test_problem test = test_problem_open(*state, text, CORRIE_DOUBLE);
    const double zeros[5] = {0};
    const corrie_array zero = corrie_host_array(zeros, CORRIE_FLOAT64, 1, 4);
    assert_int_equal(corrie_problem_set_variables(test.problem, "q", &zero), CORRIE_INVALID_DATA);
    assert_int_equal(corrie_problem_set_constant(test.problem, "c", &zero), CORRIE_INVALID_DATA);
    assert_int_equal(test_set_residuals(&test, "r", zeros, 1, (int[]){1, 4, 0}), CORRIE_INVALID_DATA);
    assert_ok(*state, test_set_residuals(&test, "r", (double[5]){[4] = 1}, 1, (int[]){1, 4, 0}));
    assert_int_equal(corrie_problem_set_data(test.problem, "r", "d", &zero), CORRIE_INVALID_DATA);
    test_problem_close(&test);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(angles_are_averaged_across_pi),         cmocka_unit_test(unit_vectors_reach_any_direction),
    cmocka_unit_test(rotations_are_averaged_at_0_and_at_pi), cmocka_unit_test(pose_graphs_recover_their_poses),
    cmocka_unit_test(fixed_parts_of_a_pose_keep_their_bits), cmocka_unit_test(only_translations_take_bounds),
    cmocka_unit_test(constants_change_between_fits),         cmocka_unit_test(zero_quaternions_are_refused),
};

const test_suite suite_fit_manifolds = {TEST_SUITE(tests)};
