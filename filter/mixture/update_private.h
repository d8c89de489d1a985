/* Internal: the Kalman update of a bank by one range, whose noise is a sum of Gaussians. */
#ifndef RCAL_FILTER_MIXTURE_UPDATE_PRIVATE_H
#define RCAL_FILTER_MIXTURE_UPDATE_PRIVATE_H

#include "filter/mixture/bank_private.h"

/* A beacon as one bank sees it. Each index is of a state, or 0 when the bank has none for it. */
typedef struct {
    const rcal_site *site;
    double x, y;     /* unless it has a place */
    size_t place;    /* its x; its y follows */
    size_t kappa;    /* the error of the calibration's kappa; such a bank has the curve's and the tag's too */
    size_t offset;   /* the error of its offset */
    size_t colour;   /* the correlated part of its noise, in units of that part's sd */
    double variance; /* m^2 of its range, from whatever has no state */
} rcal_target;

/* The noise at distance 0, as the calibration gives it. */
typedef struct {
    rcal_noise_component components[RCAL_MAX_NOISE_COMPONENTS];
    size_t count;
    double colour_sd; /* m; of the part that lasts from one range to the next */
} rcal_noise_sum;

rcal_noise_sum rcal_noise_sum_of(const rcal_calibration *calibration);

typedef struct {
    const rcal_setup *setup;
    const rcal_noise_sum *noise;
    const rcal_observation *observation;
    double wild_share; /* the chance that the range has nothing to do with the distance */
    double *scratch;   /* room for two rows of the widest bank */
} rcal_reading;

/* Multiplies each weight by its likelihood. Returns the part of the new mass that takes the range as wild. */
double rcal_bank_update(rcal_bank *bank, const rcal_target *target, const rcal_reading *reading);

/* Writes at most one forecast for each hypothesis, and returns the count. */
size_t rcal_bank_forecast(const rcal_bank *bank, const rcal_target *target, const rcal_setup *setup,
                          const rcal_noise_sum *noise, const rcal_view *tag, rcal_forecast *forecasts);

/* Lets a state of stationary variance `variance` forget all but `kept` of itself (Ornstein-Uhlenbeck). */
void rcal_bank_relax(rcal_bank *bank, size_t state, double kept, double variance);

#endif
