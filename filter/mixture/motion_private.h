/* Internal: how a hypothesis moves, by odometry or at constant velocity. */
#ifndef RCAL_FILTER_MIXTURE_MOTION_PRIVATE_H
#define RCAL_FILTER_MIXTURE_MOTION_PRIVATE_H

#include "filter/mixture/bank_private.h"

/* Where a view puts a hypothesis. */
typedef struct {
    double x, y;
    double by_rates[2][2]; /* the derivatives of x and y by the third and fourth states */
    double variance;       /* on each axis, beyond what the state's covariance gives */
} rcal_point;

void rcal_bank_predict(rcal_bank *bank, const rcal_setup *setup, const rcal_motion *motion);
void rcal_bank_displace(rcal_bank *bank, double dx, double dy, double dheading);

rcal_point rcal_hypothesis_point(const rcal_bank *bank, rcal_hypothesis hypothesis, const rcal_view *view);

/* The mean and covariance of the first RCAL_STATES at a view. */
void rcal_hypothesis_moments(const rcal_bank *bank, rcal_hypothesis hypothesis, const rcal_view *view,
                             rcal_moments *moments);

#endif
