/* The mode of a density, and the Gaussian that fits it there (the Laplace approximation). */
#ifndef RCAL_SAMPLER_MODE_H
#define RCAL_SAMPLER_MODE_H

#include "model/density.h"
#include "model/numeric/status.h"

#include <stdbool.h>

RCAL_BEGIN_C

/* The search holds a few square matrices of this side. */
enum { RCAL_MAX_DIMENSION = 4096 };

typedef struct {
    size_t dimension;
    double *position; /* the highest point found */
    double log_density;
    /* The search ended at a peak whose Hessian is negative definite. Otherwise `covariance` is the
     * diagonal of rough squared scales, and `log_evidence` is NaN. */
    bool usable;
    double *covariance;  /* dimension by dimension: the inverse of minus the Hessian */
    double log_evidence; /* the log of the Gaussian's integral, with the density's own constant */
    size_t gradients;    /* evaluations of the density */
} rcal_mode;

/* Climbs from `initial`, or from the origin when it is null. `scales` may be null, or hold a rough
 * posterior sd for each coordinate, which saves one Hessian (`dimension` gradients, on threads).
 * Fails when the density cannot be evaluated at the start; finding no peak is a result. */
rcal_status rcal_mode_find(const rcal_density *density, const double *initial, const double *scales,
                           rcal_mode *mode, rcal_error *error);

/* A cheap density that `expand` fits to the real one at a position, with the same gradient and Hessian there.
 * `expand` returns false when it cannot. */
typedef struct {
    bool (*expand)(void *context, const double *position);
    void *context;
    rcal_density density;
} rcal_expansion;

/* The same search, with each Hessian measured on the expansion, which may be null. */
rcal_status rcal_mode_find_expanding(const rcal_density *density, const rcal_expansion *expansion,
                                     const double *initial, const double *scales, rcal_mode *mode,
                                     rcal_error *error);
void rcal_mode_free(rcal_mode *mode);

RCAL_END_C

#endif
