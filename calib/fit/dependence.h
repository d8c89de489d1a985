/* Whether residuals are correlated, in time or within a placement, and what that does to intervals. */
#ifndef RCAL_CALIB_FIT_DEPENDENCE_H
#define RCAL_CALIB_FIT_DEPENDENCE_H

#include "calib/fit/blocks.h"
#include "model/calibration.h"

RCAL_BEGIN_C

enum { RCAL_FEWEST_BLOCKS = 12, RCAL_SHOWN_LAGS = 50 };

typedef struct {
    bool correlated;
    double autocorrelation[RCAL_SHOWN_LAGS + 1]; /* by lag, in ranges of one beacon */
    double period;                               /* s between those ranges; NaN in a static run */
    double inflation;                            /* ranges that are worth one independent range; 1 or more */
    double robust_sd;                            /* m; of the residuals */
    rcal_correlation correlation;                /* zero unless correlated */
    rcal_range_blocks blocks;
    double edge_loss; /* the share of the variance that correlation across the blocks' edges hides */
} rcal_dependence;

rcal_status rcal_dependence_find(const rcal_range_state *state, rcal_dependence *dependence,
                                 rcal_error *error);
void rcal_dependence_free(rcal_dependence *dependence);

/* Takes the residuals as independent, and keeps what was measured of them. */
void rcal_dependence_ignore(rcal_dependence *dependence);

/* Stretches draws of the coordinates about their mean, to the covariance that the scatter between blocks
 * implies (the open-faced sandwich of Shaby 2014). Only kappa can end up narrower. */
rcal_status rcal_dependence_widen(const rcal_dependence *dependence, const rcal_range_estimate *estimate,
                                  rcal_draws *coordinates, rcal_error *error);

RCAL_END_C

#endif
