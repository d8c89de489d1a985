/* A log density on unconstrained coordinates: all that the sampler knows of a model. */
#ifndef RCAL_MODEL_DENSITY_H
#define RCAL_MODEL_DENSITY_H

#include "model/numeric/status.h"

#include <stddef.h>

RCAL_BEGIN_C

typedef struct {
    size_t dimension;
    /* Returns the log density, up to a constant, and fills `gradient`. A result that is not finite means
     * that the point cannot be evaluated. Threads call it at once, so it must not change `context`. */
    double (*evaluate)(const void *context, const double *position, double *gradient);
    const void *context;
} rcal_density;

RCAL_END_C

#endif
