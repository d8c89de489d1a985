/* A range model's posterior on unconstrained coordinates, one for each parameter. */
#ifndef RCAL_CALIB_FIT_POSTERIOR_H
#define RCAL_CALIB_FIT_POSTERIOR_H

#include "calib/fit/likelihood.h"
#include "calib/fit/priors.h"
#include "model/density.h"
#include "model/numeric/draws.h"

RCAL_BEGIN_C

typedef struct {
    char name[RCAL_NAME_SIZE]; /* with several runs an offset is "beta[ID@RUN]", counting runs from 1 */
    size_t slot;
    rcal_prior prior;
} rcal_range_parameter;

typedef struct {
    const rcal_observations *rows; /* borrowed */
    rcal_range_model model;
    size_t dimension;
    rcal_range_parameter *parameters; /* the mean's terms, the offsets, the heights, then the noise */
    size_t first_offset, first_noise; /* among the parameters */
    double noise_scale, total_weight; /* m, and rows: they shape the coordinates, not the posterior */
    struct rcal_group_moments *moments;
    const double *tilt; /* borrowed, by slot, or null: a linear term added to the log-likelihood */
} rcal_range_posterior;

/* Lists a model's parameters on these rows; `parameters` may be null. Returns how many there are. */
size_t rcal_range_parameters(const rcal_observations *rows, rcal_range_model model, const rcal_priors *priors,
                             rcal_range_parameter *parameters);

/* `noise_scale` is a rough sd of the residuals. */
rcal_status rcal_range_posterior_create(const rcal_observations *rows, rcal_range_model model,
                                        const rcal_priors *priors, double noise_scale,
                                        rcal_range_posterior *posterior, rcal_error *error);
void rcal_range_posterior_free(rcal_range_posterior *posterior);

/* Whether the density costs the same however many rows there are. */
bool rcal_range_has_shortcut(rcal_range_model model);

rcal_density rcal_range_density(const rcal_range_posterior *posterior);

void rcal_range_to_point(const rcal_range_posterior *posterior, const double *position, double *point);
void rcal_range_to_position(const rcal_range_posterior *posterior, const double *point, double *position);

/* Turns a gradient by slot, which it overwrites, into one by coordinate. */
void rcal_range_pull_back(const rcal_range_posterior *posterior, const double *position, double *by_slot,
                          double *gradient);

/* A point drawn from the priors. */
void rcal_range_prior_point(const rcal_range_posterior *posterior, rcal_random *random, double *point);

RCAL_END_C

#endif
