#include "fit/forecast.h"

#include <math.h>

/* An H100, and one CPU core. Only their ratios matter. */
typedef struct machine {
    double launch_seconds, bytes_per_second;
    double seconds_per_listed_pair, seconds_per_formed_pair, pair_multiplications_per_second;
    double seconds_per_dense_column, dense_flops_per_second;
} machine;

static const machine gpu = {3e-6, 2.4e12, 1.2e-10, 3e-11, 2e12, 3.5e-7, 2e13};
static const machine cpu = {2e-7, 1.2e10, 3e-8, 1e-8, 8e9, 1e-7, 4e10};

static const double ANALYSIS_SECONDS = 2e-4, ANALYSIS_SECONDS_PER_BLOCK = 2.5e-8;

/* A factorisation that every rank repeats may take these bytes, or this share of what a rank has to itself. */
static const double TRIFLING_BYTES = 16 << 20, REPEATED_SHARE = 1.0 / 3;

static double reals_of_an_iteration(const corrie_schur *schur) {
    double reals = 0;
    for (const corrie_kept_slot *slot = schur->slots; slot < schur->slots + schur->slot_count; slot++)
        reals += (double)slot->table->rows * slot->table->size * (2 * slot->unknowns->size + 5);
    for (int t = 0; t < schur->elimination.table_count; t++)
        reals += (double)schur->joined[t].rows * schur->joined[t].size * schur->elimination.variable_size;
    return reals;
}

corrie_status corrie_forecast_solvers(const corrie_schur *schur, corrie_forecast *forecast) {
    const machine *device = corrie_on_gpu(schur->context) ? &gpu : &cpu;
    const corrie_pair_forecast own = corrie_pairs_forecast(schur);
    double sums[] = {own.pairs, own.multiplications, own.is_too_large, reals_of_an_iteration(schur)};
    CORRIE_TRY(corrie_group_sum(schur->group, sums, CORRIE_COUNT_OF(sums)));
    const corrie_pair_forecast lists = {sums[0], sums[1], sums[2] > 0};
    const double bytes = sums[3] * (double)corrie_real_size(schur->precision);
    const int launches = 3 * schur->slot_count + schur->kept_count + 5;
    const double n = schur->size;
    const double room = schur->group ? fmax(TRIFLING_BYTES, REPEATED_SHARE * bytes / schur->group->ranks) : INFINITY;
    const bool dense_fits = n * n * (double)corrie_real_size(schur->precision) <= room;
    *forecast = (corrie_forecast){
        .iteration = launches * device->launch_seconds + bytes / device->bytes_per_second,
        .listing =
            lists.is_too_large ? INFINITY : 40 * device->launch_seconds + lists.pairs * device->seconds_per_listed_pair,
        .forming = 4 * device->launch_seconds + lists.pairs * device->seconds_per_formed_pair +
                   lists.multiplications / device->pair_multiplications_per_second,
        .dense = dense_fits ? n * device->seconds_per_dense_column + n * n * n / 3 / device->dense_flops_per_second
                            : INFINITY,
        .room = room,
    };
    return CORRIE_OK;
}

double corrie_forecast_analysis(const corrie_pairs *pairs) {
    double seconds = ANALYSIS_SECONDS;
    for (int k = 0; k < pairs->list_count; k++)
        seconds += pairs->lists[k].segments.count * ANALYSIS_SECONDS_PER_BLOCK;
    return seconds;
}
