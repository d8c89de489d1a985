/* Internal: how a hypothesis moves, by odometry or at constant velocity, and where a view puts it. */
#ifndef RCAL_FILTER_MIXTURE_MOTION_PRIVATE_H
#define RCAL_FILTER_MIXTURE_MOTION_PRIVATE_H

#include "filter/mixture/bank_private.h"
#include "model/numeric/circle.h"

#include <math.h>

void rcal_bank_predict(rcal_bank *bank, const rcal_setup *setup, const rcal_motion *motion);
void rcal_bank_displace(rcal_bank *bank, double dx, double dy, double dheading);

/* P becomes F P F', where F is the identity but that x and y gain `by_rates` times the third and fourth
 * states, and the third gains `third_by_fourth` times the fourth. Only three rows and columns change. */
RCAL_INLINE void rcal_shear(double *covariance, size_t size, size_t width, const double by_rates[2][2],
                            double third_by_fourth) {
    double *restrict x = covariance, *restrict y = x + width, *restrict third = y + width;
    const double *restrict fourth = third + width;
    for (size_t j = 0; j < size; j++) {
        x[j] += by_rates[0][0] * third[j] + by_rates[0][1] * fourth[j];
        y[j] += by_rates[1][0] * third[j] + by_rates[1][1] * fourth[j];
        third[j] += third_by_fourth * fourth[j];
    }
    for (size_t i = 0; i < 3; i++) {
        double *row = covariance + i * width;
        row[0] += by_rates[0][0] * row[2] + by_rates[0][1] * row[3];
        row[1] += by_rates[1][0] * row[2] + by_rates[1][1] * row[3];
        row[2] += third_by_fourth * row[3];
    }
    for (size_t i = 0; i < 3; i++)
        for (size_t j = i + 1; j < size; j++)
            covariance[j * width + i] = covariance[i * width + j];
}

typedef struct {
    double x, y;
    double by_rates[2][2]; /* the derivatives of x and y by the third and fourth states */
    double variance;       /* on each axis, beyond what the state's covariance gives */
} rcal_point;

/* Without odometry an arm points along the course. The slower the robot, the less that says, so the arm
 * shrinks and what it loses becomes doubt. */
RCAL_INLINE rcal_point rcal_gliding_point(const rcal_bank *bank, rcal_hypothesis h, const rcal_view *view) {
    const double vx = h.mean[RCAL_VX], vy = h.mean[RCAL_VY], lead = view->lead;
    const double doubt =
        h.covariance[RCAL_VX * (bank->width + 1)] + h.covariance[RCAL_VY * (bank->width + 1)];
    const double slowness = 1 / sqrt(vx * vx + vy * vy + doubt), c = vx * slowness, s = vy * slowness;
    const double dx = c * view->forward - s * view->left, dy = s * view->forward + c * view->left;
    const double turn_by_vx = -s * slowness, turn_by_vy = c * slowness, lost = 1 - c * c - s * s;
    return (rcal_point){
        h.mean[RCAL_X] + lead * vx + dx,
        h.mean[RCAL_Y] + lead * vy + dy,
        {{lead - dy * turn_by_vx, -dy * turn_by_vy}, {dx * turn_by_vx, lead + dx * turn_by_vy}},
        view->variance + (view->forward * view->forward + view->left * view->left) * lost / 2};
}

RCAL_INLINE rcal_point rcal_hypothesis_point(const rcal_bank *bank, rcal_hypothesis h,
                                             const rcal_view *view) {
    if (!bank->turns)
        return rcal_gliding_point(bank, h, view);
    const rcal_direction facing = rcal_direction_of(h.mean[RCAL_HEADING]);
    const double dx = facing.c * view->forward - facing.s * view->left;
    const double dy = facing.s * view->forward + facing.c * view->left;
    return (rcal_point){h.mean[RCAL_X] + dx, h.mean[RCAL_Y] + dy, {{-dy, 0}, {dx, 0}}, view->variance};
}

/* Sets the state and the covariance to the hypothesis's at a view. */
RCAL_INLINE void rcal_hypothesis_moments(const rcal_bank *bank, rcal_hypothesis h, const rcal_view *view,
                                         rcal_moments *moments) {
    const rcal_point point = rcal_hypothesis_point(bank, h, view);
    double covariance[RCAL_STATES * RCAL_STATES];
    for (size_t i = 0; i < RCAL_STATES; i++)
        memcpy(covariance + i * RCAL_STATES, h.covariance + i * bank->width,
               RCAL_STATES * sizeof *covariance);
    rcal_shear(covariance, RCAL_STATES, RCAL_STATES, point.by_rates, bank->turns ? view->lead : 0);
    covariance[0] += point.variance;
    covariance[RCAL_STATES + 1] += point.variance;
    memcpy(moments->covariance, covariance, sizeof covariance);
    moments->state[RCAL_X] = point.x;
    moments->state[RCAL_Y] = point.y;
    moments->state[2] = h.mean[2] + (bank->turns ? view->turn + view->lead * h.mean[RCAL_BIAS] : 0);
    moments->state[3] = h.mean[3];
}

#endif
