/* Priors: their defaults, what a user types to change them, and their terms in a log density. */
#pragma once

#include "calib/models.h"
#include "model/numeric/random.h"
#include "model/numeric/vector.h"

#include <math.h>

/* A parameter's prior, by its row. A model with no scale term has wider priors on the offsets and the noise,
 * which must absorb that error. */
rcal_prior rcal_priors_at(const rcal_priors *priors, rcal_parameter_id id, bool scaled);

/* Whether the user has set this parameter's prior. */
static inline bool rcal_priors_changed(const rcal_priors *priors, rcal_parameter_id id) {
    return priors && priors->chosen[id].kind != RCAL_PRIOR_UNSET;
}

/* "normal(0, 0.1)". */
void rcal_prior_describe(const rcal_prior *prior, char *text, size_t size);

/* The log density up to a constant, and its derivative. */
RCAL_INLINE double rcal_prior_log_density(const rcal_prior *prior, double value, double *derivative) {
    const double a = prior->a, b = prior->b;
    switch (prior->kind) {
    case RCAL_PRIOR_NORMAL:
        *derivative = (a - value) / (b * b);
        return 0.5 * (value - a) * *derivative;
    case RCAL_PRIOR_HALF_NORMAL:
        *derivative = -value / (a * a);
        return 0.5 * value * *derivative;
    case RCAL_PRIOR_GAMMA:
        *derivative = (a - 1) / value - b;
        return (a - 1) * log(value) - b * value;
    case RCAL_PRIOR_LOGNORMAL: {
        const double z = (log(value) - a) / b;
        *derivative = -(1 + z / b) / value;
        return -log(value) - 0.5 * z * z;
    }
    case RCAL_PRIOR_BETA:
        *derivative = (a - 1) / value - (b - 1) / (1 - value);
        return (a - 1) * log(value) + (b - 1) * log1p(-value);
    case RCAL_PRIOR_CAUCHY: {
        const double z = (value - a) / b;
        *derivative = -2 * z / (b * (1 + z * z));
        return -log1p(z * z);
    }
    default:
        *derivative = 0;
        return 0;
    }
}

double rcal_prior_log_constant(const rcal_prior *prior);      /* that constant */
double rcal_prior_pdf(const rcal_prior *prior, double value); /* normalised */
double rcal_prior_draw(const rcal_prior *prior, rcal_random *random);

/* A value in the prior's domain, reached from the real line by the identity, exp or the logistic. */
typedef struct {
    double value, slope;                 /* slope is d value / d free */
    double log_jacobian, d_log_jacobian; /* log slope, and its derivative by the free coordinate */
} rcal_constrained;

rcal_constrained rcal_prior_constrain(const rcal_prior *prior, double free_value);
double rcal_prior_unconstrain(const rcal_prior *prior, double value);
