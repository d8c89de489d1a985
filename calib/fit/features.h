/* Coordinates in which a range model's log-likelihood is nearly quadratic, one for each slot.
 *
 * A parameter of the mean is its own feature, but a height is squared. Sizes of the noise are those at the
 * usual distance: sigma becomes the variance of an innovation, a least delay stays as it is, and any other
 * becomes its logarithm. Correlation becomes two coefficients of an ARMA(1, 1) series at the usual step: the
 * share that fades, and the first impulse response. */
#pragma once

#include "calib/fit/observations.h"

typedef struct {
    const rcal_observations *rows;
    rcal_range_model model;
    const rcal_group *usual; /* a series of the commonest kind */
    size_t sigma, span;      /* the slots of its white noise, and of the correlation's length or time; or 0 */
    size_t noise_count, noise[RCAL_RADIO_END]; /* the fitted slots that are not a path's or a beacon's */
} rcal_features;

rcal_features rcal_features_of(const rcal_observations *rows, rcal_range_model model);

static inline bool rcal_is_noise_slot(size_t slot) {
    return slot < RCAL_KAPPA || (slot >= RCAL_PATH_END && slot < RCAL_RADIO_END);
}

/* Each reads and writes the fitted slots of the noise alone. */
void rcal_features_from_point(const rcal_features *features, const double *point, double *feature);
void rcal_features_to_point(const rcal_features *features, const double *feature, double *point);

/* A small change of a noise feature that stays within its domain. */
double rcal_features_step(const rcal_features *features, const double *feature, size_t slot);

/* The derivative of each noise slot by each noise feature, as [feature][slot] over `noise`. */
void rcal_features_jacobian(const rcal_features *features, const double *feature,
                            double (*jacobian)[RCAL_RADIO_END]);

/* Adds to `gradient` the partials by the noise's slots, given those by its features. */
void rcal_features_pull_back(const rcal_features *features, const double *point, const double *by_feature,
                             double *gradient);
