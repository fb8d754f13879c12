/* The nearest positive semidefinite matrix, by Jacobi's eigenvalue method (Golub and Van Loan, section 8.5). */
#include <float.h>
#include <math.h>

#include "io/pose_graph.h"

enum {
    MOST = 6,
    MOST_SWEEPS = 30
};

/* Whether elimination meets only positive pivots. It destroys `a`. */
static bool is_definite(double a[MOST][MOST], int n) {
    for (int k = 0; k < n; k++) {
        if (!(a[k][k] > 0))
            return false;
        for (int i = k + 1; i < n; i++) {
            const double factor = a[i][k] / a[k][k];
            for (int j = k + 1; j <= i; j++)
                a[i][j] -= factor * a[j][k];
        }
    }
    return true;
}

static void turn(double *p, double *q, double c, double s) {
    const double first = *p;
    *p = c * first - s * *q;
    *q = s * first + c * *q;
}

/* Makes a[p][q] zero by a rotation from both sides, which also turns the columns of v. */
static void annihilate(double a[MOST][MOST], double v[MOST][MOST], int n, int p, int q) {
    const double tau = (a[q][q] - a[p][p]) / (2 * a[p][q]), t = copysign(1, tau) / (fabs(tau) + hypot(1, tau));
    const double c = 1 / sqrt(1 + t * t), s = t * c;
    for (int k = 0; k < n; k++) {
        turn(&a[k][p], &a[k][q], c, s);
        turn(&v[k][p], &v[k][q], c, s);
    }
    for (int k = 0; k < n; k++)
        turn(&a[p][k], &a[q][k], c, s);
    a[p][q] = a[q][p] = 0;
}

/* Leaves the eigenvalues on the diagonal of `a`, whose entries are at most 1, and the vectors in the columns of v. */
static void diagonalise(double a[MOST][MOST], double v[MOST][MOST], int n) {
    bool has_turned = true;
    for (int sweep = 0; has_turned && sweep < MOST_SWEEPS; sweep++) {
        has_turned = false;
        for (int p = 0; p < n; p++)
            for (int q = p + 1; q < n; q++)
                if (fabs(a[p][q]) > DBL_EPSILON * DBL_EPSILON) {
                    annihilate(a, v, n, p, q);
                    has_turned = true;
                }
    }
}

/* Copies the matrix, divided by its largest entry, and returns that. */
static double load(const double *matrix, int n, double a[MOST][MOST]) {
    double scale = DBL_MIN;
    for (int k = 0; k < n * n; k++)
        scale = fabs(matrix[k]) > scale ? fabs(matrix[k]) : scale;
    const double inverse = 1 / scale;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[i][j] = matrix[i * n + j] * inverse;
    return scale;
}

bool corrie_clamp_information(double *matrix, int size) {
    double a[MOST][MOST];
    load(matrix, size, a);
    if (is_definite(a, size))
        return false;
    const double scale = load(matrix, size, a);
    double v[MOST][MOST] = {{0}}, least = 0;
    for (int k = 0; k < size; k++)
        v[k][k] = 1;
    diagonalise(a, v, size);
    for (int k = 0; k < size; k++)
        least = fmin(least, a[k][k]);
    for (int i = 0; least < 0 && i < size; i++)
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < size; k++)
                sum += v[i][k] * fmax(a[k][k], 0) * v[j][k];
            matrix[i * size + j] = matrix[j * size + i] = scale * sum;
        }
    return least < -4 * size * DBL_EPSILON;
}
