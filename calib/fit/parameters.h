/* The parameters of a range model on some rows, and their joint prior. */
#pragma once

#include "calib/fit/observations.h"
#include "calib/fit/priors.h"

typedef struct {
    char name[RCAL_NAME_SIZE]; /* the slot's, but for "sigma_white" beside a correlated part */
    size_t slot;
    rcal_parameter_id id;
    rcal_prior prior; /* of the point's value, to which a draw adds the slot's origin */
    /* For a surveyed coordinate: how many slots from its own share its Cauchy distribution, and whether that
     * widens with the whole survey's errors. */
    size_t cauchy_size;
    bool pooled;
} rcal_range_parameter;

/* Lists a model's parameters on these rows; `parameters` may be null. Returns how many there are. */
size_t rcal_range_parameters(const rcal_observations *rows, rcal_range_model model, const rcal_priors *priors,
                             rcal_range_parameter *parameters);

/* The log prior of a point, less rcal_parameters_log_constant. Adds its partials to `gradient`, by slot. */
double rcal_parameters_log_prior(const rcal_range_parameter *parameters, size_t count, const double *point,
                                 double *gradient);
double rcal_parameters_log_constant(const rcal_range_parameter *parameters, size_t count);

/* Draws these parameters' slots of a point. */
void rcal_parameters_draw(const rcal_range_parameter *parameters, size_t count, rcal_random *random,
                          double *point);
