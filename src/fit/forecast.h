/* Rough times of the linear solvers' parts, for choosing among them. They come from the problem's structure and the
 * kind of device, never from a clock or the number of threads, so the choice and the result are the same on every run.
 */
#ifndef CORRIE_FIT_FORECAST_H
#define CORRIE_FIT_FORECAST_H

#include "fit/pairs.h"

/* In seconds. */
typedef struct corrie_forecast {
    double iteration; /* one of PCG */
    double listing;   /* the pair lists, once; infinite if they would be too large */
    double forming;   /* the matrix, each step */
    double dense;     /* its dense factorisation, each step; infinite if that would pass `room` */
    double room;      /* the bytes that a factorisation which ranks repeat may take; infinite for one process */
} corrie_forecast;

/* Several ranks forecast the whole problem, and so choose as one process would, within `room`. */
corrie_status corrie_forecast_solvers(const corrie_schur *schur, corrie_forecast *forecast);

/* Ordering and analysing the sparse matrix on the host, once. */
double corrie_forecast_analysis(const corrie_pairs *pairs);

#endif
