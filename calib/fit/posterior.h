/* A range model's posterior on unconstrained coordinates, one for each parameter. */
#pragma once

#include "calib/fit/parameters.h"
#include "calib/fit/surrogate.h"
#include "sampler/mode.h"

typedef struct {
    const rcal_observations *rows; /* borrowed */
    rcal_range_model model;
    size_t dimension;
    rcal_range_parameter *parameters; /* those of the mean, then from `first_noise` those of the noise */
    size_t first_noise;
    /* These shape the coordinates, not the posterior: an sd in metres, and by slot an offset's
     * mean distance. */
    double noise_scale, *level;
    size_t first_height, height_count; /* the coordinates that rcal_range_straighten has the mean follow */
    double *bend; /* by how much, a row for each; then for each its mode, with softplus and its slope there */
    struct rcal_group_moments *moments;
    rcal_surrogate *surrogate; /* about the latest position expanded at, or null */
} rcal_range_posterior;

/* `noise_scale` is a rough sd of the innovations. */
rcal_status rcal_range_posterior_create(const rcal_observations *rows, rcal_range_model model,
                                        const rcal_priors *priors, double noise_scale,
                                        rcal_range_posterior *posterior, rcal_error *error);
void rcal_range_posterior_free(rcal_range_posterior *posterior);

/* Shears the coordinates so that a height's ridge is straight. The mode and its curvature stay as they are.
 * Without a usable mode, or memory, it does nothing. */
void rcal_range_straighten(rcal_range_posterior *posterior, const rcal_mode *mode);

/* Whether the density costs the same however many rows there are. */
bool rcal_range_has_shortcut(const rcal_observations *rows, rcal_range_model model);

rcal_density rcal_range_density(const rcal_range_posterior *posterior);
double rcal_range_log_posterior(const rcal_range_posterior *posterior,
                                const double *position); /* its value alone */

/* The posterior with its likelihood's surrogate. */
rcal_expansion rcal_range_expansion(rcal_range_posterior *posterior);

void rcal_range_to_point(const rcal_range_posterior *posterior, const double *position, double *point);
void rcal_range_to_position(const rcal_range_posterior *posterior, const double *point, double *position);

/* What the density lacks of the priors' normalisation. */
static inline double rcal_range_log_constant(const rcal_range_posterior *posterior) {
    return rcal_parameters_log_constant(posterior->parameters, posterior->dimension);
}

/* A point drawn from the priors. */
void rcal_range_prior_point(const rcal_range_posterior *posterior, rcal_random *random, double *point);
