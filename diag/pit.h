/* Whether probability integral transforms, or the ranks of simulation-based calibration, are uniform. */
#pragma once

#include "model/numeric/status.h"

#include <stddef.h>

/* The share of values inside the central interval of this mass, such as 0.9. NaN when there are none. */
double rcal_pit_coverage(const double *pit, size_t count, double mass);

enum { RCAL_ECDF_POINTS = 101 };
#define RCAL_ECDF_BAND 0.95

/* The empirical CDF minus the uniform one, from 0 to 1, with a band that holds the whole curve with
 * probability RCAL_ECDF_BAND for independent uniform values (Saeilynoja, Buerkner and Vehtari 2022). */
typedef struct {
    size_t points;
    double at[RCAL_ECDF_POINTS], difference[RCAL_ECDF_POINTS];
    double low[RCAL_ECDF_POINTS], high[RCAL_ECDF_POINTS];
    double p_value; /* of a curve that strays as far, anywhere */
} rcal_uniformity;

/* Values lie in [0, 1], and there is at least one. */
rcal_status rcal_pit_uniformity(const double *pit, size_t count, rcal_uniformity *uniformity,
                                rcal_error *error);

/* Ranks lie in 0 .. levels - 1: a rank among L draws has L + 1 levels. */
rcal_status rcal_rank_uniformity(const size_t *ranks, size_t count, size_t levels,
                                 rcal_uniformity *uniformity, rcal_error *error);
