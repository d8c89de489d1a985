/* A range model at its posterior mode: cheap enough for a search, and the start of a fit. */
#ifndef RCAL_CALIB_FIT_ESTIMATE_H
#define RCAL_CALIB_FIT_ESTIMATE_H

#include "calib/fit/posterior.h"
#include "sampler/mode.h"

RCAL_BEGIN_C

typedef struct {
    rcal_range_state state;         /* every row, at the model's own lag, and the mode */
    rcal_range_posterior posterior; /* on condensed rows when the log is long */
    rcal_mode mode;
    size_t gradients;
    bool moved_prior; /* an offset was so far outside its default prior that the prior was centred on it */
    /* What the members above point to. */
    rcal_observations lagged, condensed;
    double *point, *tilt;
} rcal_range_estimate;

/* Borrows the rows. `start` may be null, or an estimate of a nearby model on the same rows. */
rcal_status rcal_range_estimate_create(const rcal_observations *rows, rcal_range_model model,
                                       const rcal_priors *priors, const rcal_range_estimate *start,
                                       rcal_range_estimate **estimate, rcal_error *error);
void rcal_range_estimate_free(rcal_range_estimate *estimate);

RCAL_END_C

#endif
