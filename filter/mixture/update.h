/* Internal: the Kalman update of a bank by one measurement, whose noise is a sum of Gaussians. */
#pragma once

#include "filter/mixture/bank.h"
#include "filter/mixture/noise.h"

/* The errors of one parameter: a state, or one for each beacon or tag, in units of the path's sd. */
typedef struct {
    rcal_parameter_id id;
    rcal_repetition each;
    size_t first, count; /* 0 when there is no room, and the errors are added to the noise instead */
    double effect;       /* the variance that its sd adds to a usual range, in units of the multipath's */
} rcal_error_states;

/* What tracks learn beside the motion. */
typedef struct {
    rcal_error_states errors[RCAL_PATH_END - RCAL_KAPPA];
    size_t count;
    size_t multipath; /* where the lasting part of each link's noise begins, in units of its sd; or 0 */
    size_t common;    /* likewise of the part that all ranges share */
    size_t end;       /* of the last error that is no multipath */
} rcal_error_layout;

/* An observation as one bank takes it. */
typedef struct {
    const rcal_setup *setup;
    const rcal_observation *observation;
    const rcal_noise_sum *noise;
    const rcal_error_layout *layout; /* null for a bank that learns no errors */
    size_t place;                    /* the state of an unsurveyed beacon's x, which its y follows; or 0 */
    double x, y;                     /* else where it was mapped, and 0 for a surveyed one */
    double variance;                 /* m^2, from whatever has no state */
    double power;                    /* the share of it that is news, for a bank with no multipath */
    double wild_share;               /* the chance that it has nothing to do with the distance */
    double *scratch;                 /* room for three rows of the widest bank */
} rcal_reading;

/* Sums over hypotheses, by their new weights. */
typedef struct {
    double wild;  /* of the chance that the reading is wild */
    double score; /* of a track's innovation in sds, shrunk as far as the noise's tails explain it */
    double miss;  /* of the size of its innovation, in metres */
} rcal_update_sums;

/* Multiplies each weight by its likelihood. */
rcal_update_sums rcal_bank_update(rcal_bank *bank, const rcal_reading *reading);

/* Writes at most one forecast for each hypothesis, and returns the count. */
size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_reading *reading, rcal_forecast *forecasts);
