/* A clock, and the statistics that the benchmarks report. */
#ifndef CORRIE_BENCH_TIMING_H
#define CORRIE_BENCH_TIMING_H

#ifdef __cplusplus
extern "C" {
#endif

/* Wall-clock seconds since an arbitrary moment. */
double bench_seconds(void);

/* Both give NaN for a count of 0. The median sorts `values`. */
double bench_median(double *values, int count);
double bench_geometric_mean(const double *values, int count);

#ifdef __cplusplus
}
#endif

#endif
