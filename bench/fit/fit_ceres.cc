/* Times Ceres as fit_corrie.c times Corrie: from arrays in host memory, through building the problem, to a cost within
 * 0.1% of the best known. Prints a line of JSON, which lacks "seconds" if Ceres stops short. */
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include <ceres/ceres.h>
#include <ceres/rotation.h>

#include "bundle.h"
#include "common/timing.h"

namespace {

const char usage[] = "usage: fit_ceres dense|sparse|iterative|iterative-explicit THREADS REPEATS FILE BEST_COST\n";

struct Reprojection {
    const double *pixel;

    template <typename T>
    bool operator()(const T *camera, const T *point, T *residual) const {
        T q[3];
        ceres::AngleAxisRotatePoint(camera, point, q);
        const T depth = -(q[2] + camera[5]);
        const T u = (q[0] + camera[3]) / depth, v = (q[1] + camera[4]) / depth, r2 = u * u + v * v;
        const T scale = camera[6] * (1.0 + r2 * (camera[7] + r2 * camera[8]));
        residual[0] = scale * u - pixel[0];
        residual[1] = scale * v - pixel[1];
        return true;
    }
};

struct StopAtTarget : ceres::IterationCallback {
    double target = 0, reached = 0;
    int iterations = 0;

    ceres::CallbackReturnType operator()(const ceres::IterationSummary &step) override {
        if (!step.step_is_successful || step.cost > target)
            return ceres::SOLVER_CONTINUE;
        reached = bench_seconds();
        iterations = step.iteration;
        return ceres::SOLVER_TERMINATE_SUCCESSFULLY;
    }
};

bool choose_solver(const std::string &name, ceres::Solver::Options &options) {
    options.dense_linear_algebra_library_type = ceres::LAPACK;
    options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.use_explicit_schur_complement = name == "iterative-explicit";
    if (name == "dense")
        options.linear_solver_type = ceres::DENSE_SCHUR;
    else if (name == "sparse")
        options.linear_solver_type = ceres::SPARSE_SCHUR;
    else if (name == "iterative" || options.use_explicit_schur_complement)
        options.linear_solver_type = ceres::ITERATIVE_SCHUR;
    else
        return false;
    return true;
}

/* Ceres is told to eliminate the points, which spares it the search. */
void build(const bench_bundle &bundle, ceres::Problem &problem, ceres::ParameterBlockOrdering &ordering) {
    const corrie_array *seen = bundle.start->observations;
    const auto *camera = static_cast<const int32_t *>(seen[0].data);
    const auto *point = static_cast<const int32_t *>(seen[1].data);
    const auto *pixels = static_cast<const double *>(seen[2].data);
    for (int64_t i = 0; i < bundle.start->points.rows; i++) {
        problem.AddParameterBlock(bundle.points + 3 * i, 3);
        ordering.AddElementToGroup(bundle.points + 3 * i, 0);
    }
    for (int64_t i = 0; i < bundle.start->cameras.rows; i++) {
        problem.AddParameterBlock(bundle.cameras + 9 * i, 9);
        ordering.AddElementToGroup(bundle.cameras + 9 * i, 1);
    }
    for (int64_t i = 0; i < seen[0].rows; i++)
        problem.AddResidualBlock(
            new ceres::AutoDiffCostFunction<Reprojection, 2, 9, 3>(new Reprojection{pixels + 2 * i}), nullptr,
            bundle.cameras + int64_t{9} * camera[i], bundle.points + int64_t{3} * point[i]);
}

/* The seconds to the target, or a negative number. */
double fit(const bench_bundle &bundle, ceres::Solver::Options options, StopAtTarget &stop) {
    bench_bundle_reset(&bundle);
    stop.reached = 0;
    const double began = bench_seconds();
    ceres::Problem::Options unchecked;
    unchecked.disable_all_safety_checks = true;
    ceres::Problem problem(unchecked);
    options.linear_solver_ordering = std::make_shared<ceres::ParameterBlockOrdering>();
    build(bundle, problem, *options.linear_solver_ordering);
    options.callbacks.push_back(&stop);
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    return stop.reached > 0 && bench_check_cost(bench_bundle_cost(&bundle), stop.target) ? stop.reached - began : -1;
}

void measure(const bench_bundle &bundle, const ceres::Solver::Options &options, int repeats, double best) {
    StopAtTarget stop;
    stop.target = BENCH_TARGET_RATIO * best;
    std::vector<double> seconds(repeats);
    for (double &taken : seconds) {
        taken = fit(bundle, options, stop);
        if (taken < 0) {
            std::puts("{}");
            return;
        }
    }
    std::printf("{\"version\": \"%s\", \"seconds\": %.6f, \"iterations\": %d}\n", CERES_VERSION_STRING,
                bench_median(seconds.data(), repeats), stop.iterations);
}

} // namespace

int main(int argc, char **argv) {
    ceres::Solver::Options options;
    if (argc != 6 || !choose_solver(argv[1], options) || std::atoi(argv[2]) < 1 || std::atoi(argv[3]) < 1) {
        std::fputs(usage, stderr);
        return 2;
    }
    options.num_threads = std::atoi(argv[2]);
    options.max_num_iterations = 500;
    options.logging_type = ceres::SILENT;
    bench_bundle bundle;
    const bool ok = bench_bundle_read(argv[4], &bundle);
    if (ok)
        measure(bundle, options, std::atoi(argv[3]), std::atof(argv[5]));
    bench_bundle_free(&bundle);
    return ok ? 0 : 1;
}
