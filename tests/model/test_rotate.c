/* rotate(), against the power series of the matrix exponential in extended precision. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "model/evaluate.h"

/* exp([w]x) p, with w[moved] given a tiny imaginary part: the result's is then the derivative, with no cancellation. */
static void reference(const double w[3], const double p[3], int moved, double value[3], double slope[3]) {
    const long double step = 1e-100L;
    long double complex axis[3], term[3], sum[3];
    for (int i = 0; i < 3; i++) {
        axis[i] = w[i] + (i == moved ? step * I : 0);
        sum[i] = term[i] = p[i];
    }
    for (int n = 1; n < 60; n++) {
        long double complex next[3];
        for (int i = 0; i < 3; i++)
            next[i] = axis[(i + 1) % 3] * term[(i + 2) % 3] - axis[(i + 2) % 3] * term[(i + 1) % 3];
        for (int i = 0; i < 3; i++) {
            term[i] = next[i] / n;
            sum[i] += term[i];
        }
    }
    for (int i = 0; i < 3; i++) {
        value[i] = (double)creall(sum[i]);
        slope[i] = (double)(cimagl(sum[i]) / step);
    }
}

static void check_rotations(corrie_context *context, corrie_precision precision, double epsilon) {
    static const double angles[] = {0,           1e-300, 1e-160,      1e-30, 1e-20, 1e-8, 1e-5,
                                    3e-4,        1e-3,   1e-2,        0.1,   1,     2,    3,
                                    M_PI - 1e-7, M_PI,   M_PI + 1e-7, 3.162, 3.163, 5,    2 * M_PI};
    enum {
        ROWS = 10 * CORRIE_COUNT_OF(angles)
    };
    double inputs[ROWS][6], outputs[ROWS][12];
    uint64_t seed = 3;
    for (int row = 0; row < ROWS; row++) {
        double *in = inputs[row];
        for (int k = 0; k < 6; k++)
            in[k] = test_uniform(&seed, -1, 1);
        const double scale = angles[row % CORRIE_COUNT_OF(angles)] / hypot(in[0], hypot(in[1], in[2]));
        for (int k = 0; k < 6; k++) {
            in[k] *= k < 3 ? scale : 1;
            in[k] = precision == CORRIE_SINGLE ? (float)in[k] : in[k];
        }
    }
    corrie_model *model = formula_model(context, 3, "return rotate(v, d)");
    evaluate(context, &model->residuals->jacobian, precision, ROWS, *inputs, *outputs);
    for (int row = 0; row < ROWS; row++) {
        const double tolerance = epsilon * (4 + 4 * angles[row % CORRIE_COUNT_OF(angles)]);
        for (int j = 0; j < 3; j++) {
            double value[3], slope[3];
            reference(inputs[row], inputs[row] + 3, j, value, slope);
            for (int i = 0; i < 3; i++) {
                assert_near(outputs[row][i], value[i], tolerance);
                assert_near(outputs[row][3 + 3 * i + j], slope[i], tolerance);
            }
        }
    }
    corrie_model_destroy(model);
}

static void every_angle_is_accurate_in_double(void **state) {
    check_rotations(*state, CORRIE_DOUBLE, DBL_EPSILON);
}

static void every_angle_is_accurate_in_single(void **state) {
    check_rotations(*state, CORRIE_SINGLE, FLT_EPSILON);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_angle_is_accurate_in_double),
    cmocka_unit_test(every_angle_is_accurate_in_single),
};

const test_suite suite_rotate = {TEST_SUITE(tests)};
