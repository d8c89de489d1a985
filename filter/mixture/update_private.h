/* Internal: the Kalman update of a bank by one measurement, whose noise is a sum of Gaussians. */
#ifndef RCAL_FILTER_MIXTURE_UPDATE_PRIVATE_H
#define RCAL_FILTER_MIXTURE_UPDATE_PRIVATE_H

#include "filter/mixture/bank_private.h"

/* The errors of one parameter: a state, or one for each beacon or tag, in units of the path's sd. */
typedef struct {
    rcal_parameter_id id;
    rcal_repetition each;
    size_t first, count; /* 0 when there is no room, and the errors are added to the noise instead */
} rcal_error_states;

/* What tracks learn beside the motion. */
typedef struct {
    rcal_error_states errors[RCAL_PATH_END - RCAL_KAPPA];
    size_t count;
    size_t multipath; /* where the lasting part of each link's noise begins, in units of its sd; or 0 */
} rcal_error_layout;

/* The noise of a kind of measurement at distance 0, as the calibration gives it. */
typedef struct {
    size_t count;
    double weight[RCAL_MAX_NOISE_COMPONENTS], mean[RCAL_MAX_NOISE_COMPONENTS];
    double variance[RCAL_MAX_NOISE_COMPONENTS];
    /* Which paths a component takes to be blocked. Each weight is given that. */
    enum {
        RCAL_BLOCKED_EITHER_WAY,
        RCAL_BLOCKED_NEITHER,
        RCAL_BLOCKED_FIRST,
        RCAL_BLOCKED_SECOND
    } blocked[RCAL_MAX_NOISE_COMPONENTS];
    bool can_block;
    double sd;           /* m; of its core */
    double multipath_sd; /* m; of the part of each path's that lasts from one measurement to the next */
} rcal_noise_sum;

rcal_noise_sum rcal_noise_sum_of(const rcal_calibration *calibration, rcal_measurement_kind kind);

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
    double *scratch;                 /* room for two rows of the widest bank */
} rcal_reading;

/* Multiplies each weight by its likelihood. Returns the part of the new mass that takes the reading as wild.
 */
double rcal_bank_update(rcal_bank *bank, const rcal_reading *reading);

/* Writes at most one forecast for each hypothesis, and returns the count. */
size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_reading *reading, rcal_forecast *forecasts);

#endif
