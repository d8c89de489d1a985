#include "filter/mixture/motion_private.h"

#include "model/truth/truth.h"

#include <math.h>

RCAL_INLINE void add_symmetric(double *covariance, size_t width, size_t i, size_t j, double value) {
    covariance[j * width + i] = covariance[i * width + j] += value;
}

/* x and y gain (dx, dy) times the error of the odometry's scale. */
RCAL_INLINE void stretch(rcal_hypothesis h, size_t size, size_t width, double dx, double dy) {
    const double step[2] = {dx, dy}, *scale = h.covariance + RCAL_SCALE_STATE * width;
    for (size_t axis = 0; axis < 2; axis++) {
        h.mean[axis] += step[axis] * h.mean[RCAL_SCALE_STATE];
        h.covariance[axis * (width + 1)] +=
            step[axis] * (2 * scale[axis] + step[axis] * scale[RCAL_SCALE_STATE]);
        for (size_t j = 0; j < size; j++)
            if (j != axis)
                add_symmetric(h.covariance, width, axis, j, step[axis] * scale[j]);
    }
}

RCAL_INLINE void drive(rcal_hypothesis h, size_t size, size_t width, bool scaled, const rcal_motion *motion,
                       double bias_variance) {
    const rcal_direction facing = rcal_direction_of(h.mean[RCAL_HEADING]);
    const double c = facing.c, s = facing.s, bias = h.mean[RCAL_BIAS];
    const double forward = motion->forward + bias * motion->forward_by_bias;
    const double left = motion->left + bias * motion->left_by_bias;
    const double dx = c * forward - s * left, dy = s * forward + c * left;
    const double by_rates[2][2] = {{-dy, c * motion->forward_by_bias - s * motion->left_by_bias},
                                   {dx, s * motion->forward_by_bias + c * motion->left_by_bias}};
    /* An unsure heading bends the step into an arc, whose depth the tangent misses. */
    const double heading_variance = h.covariance[RCAL_HEADING * (width + 1)];
    const double arc = heading_variance < sqrt(2) ? heading_variance * heading_variance / 2 : 1;
    h.mean[RCAL_X] += dx;
    h.mean[RCAL_Y] += dy;
    h.mean[RCAL_HEADING] = rcal_wrap_angle(h.mean[RCAL_HEADING] + motion->turn + bias * motion->duration);
    rcal_shear(h.covariance, size, width, by_rates, motion->duration);
    if (scaled)
        stretch(h, size, width, dx, dy);
    const double(*q)[3] = motion->covariance;
    add_symmetric(h.covariance, width, 0, 0,
                  c * c * q[0][0] - 2 * c * s * q[0][1] + s * s * q[1][1] + arc * dx * dx);
    add_symmetric(h.covariance, width, 1, 1,
                  s * s * q[0][0] + 2 * c * s * q[0][1] + c * c * q[1][1] + arc * dy * dy);
    add_symmetric(h.covariance, width, 0, 1,
                  c * s * (q[0][0] - q[1][1]) + (c * c - s * s) * q[0][1] + arc * dx * dy);
    add_symmetric(h.covariance, width, 0, 2, c * q[0][2] - s * q[1][2]);
    add_symmetric(h.covariance, width, 1, 2, s * q[0][2] + c * q[1][2]);
    add_symmetric(h.covariance, width, 2, 2, q[2][2]);
    add_symmetric(h.covariance, width, 3, 3, bias_variance);
}

RCAL_INLINE void glide(rcal_hypothesis h, size_t size, size_t width, double t, double velocity_variance) {
    const double by_rates[2][2] = {{t, 0}, {0, t}};
    rcal_shear(h.covariance, size, width, by_rates, 0);
    for (size_t axis = 0; axis < 2; axis++) {
        h.mean[axis] += t * h.mean[RCAL_VX + axis];
        add_symmetric(h.covariance, width, axis, axis, velocity_variance * t * t / 3);
        add_symmetric(h.covariance, width, axis, RCAL_VX + axis, velocity_variance * t / 2);
        add_symmetric(h.covariance, width, RCAL_VX + axis, RCAL_VX + axis, velocity_variance);
    }
}

/* A robot that is surely faster than the calibration's ever was, at root two times its rms speed, changes its
 * velocity faster too. This is the factor in the variance; its limit keeps a wrong hypothesis from feeding on
 * its own noise. */
RCAL_INLINE double haste(rcal_hypothesis h, size_t width, double usual_speed) {
    const double most = 100, vx = h.mean[RCAL_VX], vy = h.mean[RCAL_VY];
    const double doubt = h.covariance[RCAL_VX * (width + 1)] + h.covariance[RCAL_VY * (width + 1)];
    const double ratio = (vx * vx + vy * vy - doubt) / (2 * usual_speed * usual_speed);
    return ratio < 1 ? 1 : ratio < most ? ratio : most;
}

RCAL_INLINE void predict_all(rcal_bank *bank, size_t size, size_t width, const rcal_setup *setup,
                             const rcal_motion *motion) {
    const double walk = bank->turns ? setup->bias_walk : setup->acceleration;
    for (size_t k = 0; k < bank->count; k++)
        if (bank->turns)
            drive(rcal_bank_at(bank, k), size, width, width > RCAL_STATES && bank->map > RCAL_SCALE_STATE,
                  motion, walk * walk * motion->duration);
        else
            glide(rcal_bank_at(bank, k), size, width, motion->duration,
                  walk * walk * motion->duration * haste(rcal_bank_at(bank, k), width, setup->speed_sd));
}

RCAL_KERNEL static void predict_kernel(rcal_bank *bank, const rcal_setup *setup, const rcal_motion *motion) {
    /* A search holds thousands of the smallest layout, which is worth unrolling. */
    if (bank->width == RCAL_STATES)
        predict_all(bank, RCAL_STATES, RCAL_STATES, setup, motion);
    else
        predict_all(bank, bank->size, bank->width, setup, motion);
}

void rcal_bank_predict(rcal_bank *bank, const rcal_setup *setup, const rcal_motion *motion) {
    if (bank->count > 0)
        predict_kernel(bank, setup, motion);
}

void rcal_bank_displace(rcal_bank *bank, double dx, double dy, double dheading) {
    for (size_t k = 0; k < bank->count; k++) {
        double *mean = rcal_bank_at(bank, k).mean;
        mean[RCAL_X] += dx;
        mean[RCAL_Y] += dy;
        if (bank->turns)
            mean[RCAL_HEADING] += dheading;
    }
}
