#include "filter/mixture/motion_private.h"

#include "model/numeric/vector.h"
#include "model/truth.h"

#include <math.h>

/* P becomes F P F', where F is the identity but that x and y gain `by_rates` times the third and fourth
 * states, and the third gains `third_by_fourth` times the fourth. Only three rows and columns change. */
RCAL_INLINE void shear(double *covariance, size_t size, size_t width, const double by_rates[2][2],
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

RCAL_INLINE void add_symmetric(double *covariance, size_t width, size_t i, size_t j, double value) {
    covariance[j * width + i] = covariance[i * width + j] += value;
}

RCAL_INLINE void drive(rcal_hypothesis h, size_t size, size_t width, const rcal_motion *motion,
                       double bias_variance) {
    const double c = cos(h.mean[RCAL_HEADING]), s = sin(h.mean[RCAL_HEADING]), bias = h.mean[RCAL_BIAS];
    const double forward = motion->forward + bias * motion->forward_by_bias;
    const double left = motion->left + bias * motion->left_by_bias;
    const double dx = c * forward - s * left, dy = s * forward + c * left;
    const double by_rates[2][2] = {{-dy, c * motion->forward_by_bias - s * motion->left_by_bias},
                                   {dx, s * motion->forward_by_bias + c * motion->left_by_bias}};
    /* An unsure heading bends the step into an arc, whose depth the tangent misses. */
    const double heading_variance = h.covariance[RCAL_HEADING * (width + 1)];
    const double arc = fmin(1, heading_variance * heading_variance / 2);
    h.mean[RCAL_X] += dx;
    h.mean[RCAL_Y] += dy;
    h.mean[RCAL_HEADING] = rcal_wrap_angle(h.mean[RCAL_HEADING] + motion->turn + bias * motion->duration);
    shear(h.covariance, size, width, by_rates, motion->duration);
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
    shear(h.covariance, size, width, by_rates, 0);
    for (size_t axis = 0; axis < 2; axis++) {
        h.mean[axis] += t * h.mean[RCAL_VX + axis];
        add_symmetric(h.covariance, width, axis, axis, velocity_variance * t * t / 3);
        add_symmetric(h.covariance, width, axis, RCAL_VX + axis, velocity_variance * t / 2);
        add_symmetric(h.covariance, width, RCAL_VX + axis, RCAL_VX + axis, velocity_variance);
    }
}

RCAL_INLINE void predict_all(rcal_bank *bank, size_t size, size_t width, const rcal_setup *setup,
                             const rcal_motion *motion) {
    const double walk = bank->turns ? setup->bias_walk : setup->acceleration;
    for (size_t k = 0; k < bank->count; k++)
        if (bank->turns)
            drive(rcal_bank_at(bank, k), size, width, motion, walk * walk * motion->duration);
        else
            glide(rcal_bank_at(bank, k), size, width, motion->duration, walk * walk * motion->duration);
}

void rcal_bank_predict(rcal_bank *bank, const rcal_setup *setup, const rcal_motion *motion) {
    /* A search holds thousands of the smallest layout, which is worth unrolling. */
    if (bank->width == RCAL_STATES)
        predict_all(bank, RCAL_STATES, RCAL_STATES, setup, motion);
    else
        predict_all(bank, bank->size, bank->width, setup, motion);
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

rcal_point rcal_hypothesis_point(const rcal_bank *bank, rcal_hypothesis h, const rcal_view *view) {
    rcal_point point = {.x = h.mean[RCAL_X], .y = h.mean[RCAL_Y], .variance = view->variance};
    double c = 0, s = 0;
    const double arm_squared = view->forward * view->forward + view->left * view->left;
    if (!bank->turns) {
        point.x += view->lead * h.mean[RCAL_VX];
        point.y += view->lead * h.mean[RCAL_VY];
        point.by_rates[0][0] = point.by_rates[1][1] = view->lead;
    }
    if (arm_squared == 0)
        return point;
    if (bank->turns) {
        c = cos(h.mean[RCAL_HEADING]);
        s = sin(h.mean[RCAL_HEADING]);
    } else {
        /* The slower the robot, the less its course says of where the arm points. */
        const double vx = h.mean[RCAL_VX], vy = h.mean[RCAL_VY];
        const double doubt =
            h.covariance[RCAL_VX * (bank->width + 1)] + h.covariance[RCAL_VY * (bank->width + 1)];
        const double speed = sqrt(vx * vx + vy * vy + doubt);
        c = vx / speed;
        s = vy / speed;
    }
    const double dx = c * view->forward - s * view->left, dy = s * view->forward + c * view->left;
    point.x += dx;
    point.y += dy;
    if (bank->turns) {
        point.by_rates[0][0] = -dy;
        point.by_rates[1][0] = dx;
    }
    return point;
}

void rcal_hypothesis_moments(const rcal_bank *bank, rcal_hypothesis h, const rcal_view *view,
                             rcal_moments *moments) {
    const rcal_point point = rcal_hypothesis_point(bank, h, view);
    double covariance[RCAL_STATES * RCAL_STATES];
    double weight = 0;
    rcal_hypothesis_copy_block((rcal_hypothesis){&weight, moments->state, covariance}, RCAL_STATES, h,
                               bank->width, 0, RCAL_STATES);
    moments->state[RCAL_X] = point.x;
    moments->state[RCAL_Y] = point.y;
    if (bank->turns)
        moments->state[RCAL_HEADING] += view->turn + view->lead * h.mean[RCAL_BIAS];
    shear(covariance, RCAL_STATES, RCAL_STATES, point.by_rates, bank->turns ? view->lead : 0);
    memcpy(moments->covariance, covariance, sizeof covariance);
    moments->covariance[RCAL_X][RCAL_X] += point.variance;
    moments->covariance[RCAL_Y][RCAL_Y] += point.variance;
}
