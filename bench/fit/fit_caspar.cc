/* Times SymForce's Caspar as fit_corrie.c times Corrie, with the settings of each of its two BAL examples. Prints a
 * line of JSON for each file, with the faster; it lacks "seconds" if Caspar stops short of the target with both.
 *
 * In Caspar's favour, the arrays already have its layout and precision, and its memory is allocated before the clock
 * starts. CASPAR_REAL is the type that its code was generated for. */
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "bundle.h"
#include "common/timing.h"
#include "solver.h"

namespace {

using Reals = std::vector<CASPAR_REAL>;

/* A camera is a quaternion (qx qy qz qw) and then the six other numbers. */
Reals cameras_for_caspar(const double *camera, int64_t count) {
    Reals all;
    for (int64_t i = 0; i < count; i++, camera += 9) {
        const double angle = std::hypot(camera[0], camera[1], camera[2]);
        const double scale = angle > 0 ? std::sin(angle / 2) / angle : 0.5;
        for (int k = 0; k < 3; k++)
            all.push_back(scale * camera[k]);
        all.push_back(std::cos(angle / 2));
        all.insert(all.end(), camera + 3, camera + 9);
    }
    return all;
}

void cameras_from_caspar(const Reals &all, double *camera) {
    for (const CASPAR_REAL *q = all.data(); q < all.data() + all.size(); q += 10, camera += 9) {
        const double sine = std::hypot(double{q[0]}, double{q[1]}, double{q[2]});
        const double scale = sine > 0 ? 2 * std::atan2(sine, double{q[3]}) / sine : 2;
        for (int k = 0; k < 3; k++)
            camera[k] = scale * q[k];
        std::copy(q + 4, q + 10, camera + 3);
    }
}

Reals reals_of(const corrie_array &array) {
    const auto *first = static_cast<const double *>(array.data);
    return Reals(first, first + array.rows * array.cols);
}

struct Scene {
    const bench_bundle &bundle;
    const corrie_bundle &start = *bundle.start;
    Reals cameras = cameras_for_caspar(static_cast<const double *>(start.cameras.data), start.cameras.rows);
    Reals points = reals_of(start.points), pixels = reals_of(start.observations[2]);
};

struct Run {
    double seconds, setup_seconds;
    caspar::SolveResult result;
};

/* Leaves the answer in the bundle. */
Run fit(const Scene &scene, const caspar::SolverParams<double> &settings) {
    const size_t cameras = scene.start.cameras.rows, points = scene.start.points.rows;
    const corrie_array *seen = scene.start.observations;
    caspar::GraphSolver solver(settings, cameras, points, seen->rows);
    cudaDeviceSynchronize();
    const double began = bench_seconds();
    solver.SetCameraNodesFromStackedHost(scene.cameras.data(), 0, cameras);
    solver.SetPointNodesFromStackedHost(scene.points.data(), 0, points);
    solver.SetReprojectionCameraIndicesFromHost(static_cast<const unsigned *>(seen[0].data), seen->rows);
    solver.SetReprojectionPointIndicesFromHost(static_cast<const unsigned *>(seen[1].data), seen->rows);
    solver.SetReprojectionPixelDataFromStackedHost(scene.pixels.data(), 0, seen->rows);
    solver.finish_indices();
    const double ready = bench_seconds();
    const caspar::SolveResult result = solver.solve(false, true);
    const Run run = {bench_seconds() - began, ready - began, result};

    Reals answer(scene.cameras.size());
    solver.GetCameraNodesToStackedHost(answer.data(), 0, cameras);
    cameras_from_caspar(answer, scene.bundle.cameras);
    answer.resize(scene.points.size());
    solver.GetPointNodesToStackedHost(answer.data(), 0, points);
    std::copy(answer.begin(), answer.end(), scene.bundle.points);
    return run;
}

/* The run of median time among those that reached the target, after one to warm up. Caspar's sums are atomic, so its
 * runs differ. It is judged by its own cost, which in single precision can be a thousandth under the true one. */
bool median_run(const Scene &scene, const caspar::SolverParams<double> &settings, int repeats, Run &median) {
    const double target = settings.score_exit_value;
    if (fit(scene, settings).result.final_score > target * BENCH_TARGET_RATIO)
        return false;
    std::vector<Run> runs;
    for (int k = 0; k < repeats; k++) {
        const Run run = fit(scene, settings);
        if (run.result.final_score <= target && bench_check_cost(bench_bundle_cost(&scene.bundle), 1.002 * target))
            runs.push_back(run);
    }
    if (runs.empty())
        return false;
    std::sort(runs.begin(), runs.end(), [](const Run &a, const Run &b) { return a.seconds < b.seconds; });
    median = runs[runs.size() / 2];
    return true;
}

void print(const Run &run) {
    std::printf("{\"seconds\": %.6f, \"iterations\": %zu, \"history\": [[%.6f, %.10g]", run.seconds,
                run.result.iterations.size(), run.setup_seconds, run.result.initial_score);
    for (const caspar::IterationData &step : run.result.iterations)
        std::printf(", [%.6f, %.10g]", run.setup_seconds + step.dt_tot, step.score_best);
    std::puts("]}");
}

void measure(const bench_bundle &bundle, int repeats, double best) {
    const Scene scene{bundle};
    caspar::SolverParams<double> settings;
    settings.score_exit_value = BENCH_TARGET_RATIO * best;
    settings.solver_iter_max = 200;
    settings.pcg_rel_error_exit = 1e-2;
    Run fastest = {INFINITY, 0, {}}, run;
    for (const int inner_iterations : {10, 20}) {
        settings.pcg_iter_max = inner_iterations;
        if (median_run(scene, settings, repeats, run) && run.seconds < fastest.seconds)
            fastest = run;
    }
    if (std::isfinite(fastest.seconds))
        print(fastest);
    else
        std::puts("{\"stops_short\": true}");
    std::fflush(stdout);
}

} // namespace

int main(int argc, char **argv) {
    if (argc < 4 || argc % 2 != 0 || std::atoi(argv[1]) < 1) {
        std::fprintf(stderr, "usage: %s REPEATS FILE BEST_COST [FILE BEST_COST]...\n", argv[0]);
        return 2;
    }
    for (int i = 2; i < argc; i += 2) {
        bench_bundle bundle;
        const bool ok = bench_bundle_read(argv[i], &bundle);
        if (ok)
            measure(bundle, std::atoi(argv[1]), std::atof(argv[i + 1]));
        bench_bundle_free(&bundle);
        if (!ok)
            return 1;
    }
    return 0;
}
